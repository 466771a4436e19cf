//! Wavefront OBJ. The text is read twice on all threads: first to count, so that each part knows its vertices' numbers.

use std::collections::HashMap;
use std::sync::Arc;

use zwrite_core::geometry::Vertices;
use zwrite_core::parallel;
use zwrite_scene::{Attribute, Surface};

use super::mtl;
use super::parts::{Parts, brightest, linear_colors};
use super::polygons::Polygons;
use crate::assets::Assets;
use crate::error::Parsed;
use crate::file;
use crate::text::Scanner;

/// Counts of positions, texture coordinates and normals, in the order that a face's corner names them.
type Counts = [usize; 3];

/// What a run of lines holds.
#[derive(Default)]
struct Part {
    positions: Vec<[f64; 3]>,
    /// As many as there are positions, up to the last that has one. Those that have none are NaN.
    colors: Vec<[f32; 4]>,
    /// Texture coordinates and normals.
    values: [Vec<[f32; 4]>; 2],
    /// Each corner's position, and its texture coordinates and normal if the file has any. A corner that names none has
    /// the row after the last.
    corners: [Vec<u32>; 3],
    sizes: Vec<u32>,
    /// The faces at which a material starts.
    materials: Vec<(usize, String)>,
    libraries: Vec<String>,
    has_lines: bool,
}

fn count(mut text: Scanner) -> Counts {
    let mut counts = [0; 3];
    while text.more() {
        match text.word() {
            b"v" => counts[0] += 1,
            b"vt" => counts[1] += 1,
            b"vn" => counts[2] += 1,
            _ => {}
        }
        text.end_line();
    }
    counts
}

impl Part {
    /// `before` are the counts of the earlier parts.
    fn read(mut text: Scanner, before: Counts, totals: Counts) -> Parsed<Self> {
        let mut part = Self::default();
        while text.more() {
            match text.word() {
                b"v" => {
                    part.positions.push(text.numbers()?);
                    if let Some(red) = text.try_number()
                        && let [Some(green), Some(blue)] = [text.try_number(), text.try_number()]
                    {
                        part.colors.resize(part.positions.len() - 1, [f32::NAN; 4]);
                        part.colors.push([red as f32, green as f32, blue as f32, 1.0]);
                    }
                }
                b"vt" => {
                    let u = text.number()?;
                    let v = text.try_number().unwrap_or(0.0);
                    // OBJ's v runs up the image.
                    part.values[0].push([u as f32, 1.0 - v as f32, 0.0, 0.0]);
                }
                b"vn" => part.values[1].push([0, 1, 2, 3].map(|_| text.try_number().unwrap_or(0.0) as f32)),
                b"f" => part.face(&mut text, before, totals)?,
                b"usemtl" => part.materials.push((part.sizes.len(), text.name())),
                b"mtllib" => part.libraries.push(text.name()),
                b"l" | b"surf" | b"curv" => part.has_lines = true,
                // Such a line would otherwise be passed over in silence, and a face or vertex lost.
                [b'v' | b'f', b',' | b';', ..] | b"V" | b"F" => {
                    return Err(text.fault("expected v or f in lower case, and then a space"));
                }
                _ => {}
            }
            text.end_line();
        }
        Ok(part)
    }

    #[inline]
    fn face(&mut self, text: &mut Scanner, before: Counts, totals: Counts) -> Parsed<()> {
        let so_far = [self.positions.len(), self.values[0].len(), self.values[1].len()];
        let mut size = 0;
        while text.peek().is_some() {
            for kind in 0..3 {
                let given = if kind == 0 || text.take(b'/') { text.try_integer() } else { None };
                let row =
                    given.map(|given| if given < 0 { (before[kind] + so_far[kind]) as i64 + given } else { given - 1 });
                match (row.filter(|&row| (0..totals[kind] as i64).contains(&row)), given) {
                    (Some(row), _) => self.corners[kind].push(row as u32),
                    (None, None) if kind == 0 => return Err(text.expected("a vertex number")),
                    (None, Some(given)) if kind == 0 => {
                        return Err(text.fault(format!(
                            "a face refers to vertex {given}, but there are {}, numbered from 1",
                            totals[0]
                        )));
                    }
                    (None, _) => self.corners[kind].extend((totals[kind] > 0).then_some(totals[kind] as u32)),
                }
            }
            size += 1;
        }
        // A face of fewer corners draws nothing, but one that ends the file in mid-line has been cut short.
        if size < 3 && text.rest().is_empty() {
            return Err(text.expected("a face's third corner"));
        }
        self.sizes.push(size);
        Ok(())
    }
}

/// One of the parts' lists, joined. Each part's is freed as it is taken.
fn joined<T>(parts: &mut [Part], list: impl Fn(&mut Part) -> &mut Vec<T>) -> Vec<T> {
    let mut all = zwrite_core::memory::reserve(parts.iter_mut().map(|part| list(part).len()).sum());
    parts.iter_mut().for_each(|part| all.extend(std::mem::take(list(part))));
    all
}

fn read_parts(text: &str) -> Parsed<(Vec<Part>, Counts)> {
    let scanners = Scanner::new(text.as_bytes()).parts();
    let mut before = Vec::new();
    let mut totals = [0; 3];
    for counts in parallel::map(scanners.clone(), count) {
        before.push(totals);
        totals = std::array::from_fn(|kind| totals[kind] + counts[kind]);
    }
    let parts = parallel::map(scanners.into_iter().zip(before), |(text, before)| Part::read(text, before, totals));
    Ok((parts.into_iter().collect::<Parsed<_>>()?, totals))
}

/// The vertices' colours, if any has one. The others are white.
fn colors(parts: &mut [Part]) -> Option<Attribute> {
    if parts.iter().all(|part| part.colors.is_empty()) {
        return None;
    }
    parts.iter_mut().for_each(|part| part.colors.resize(part.positions.len(), [f32::NAN; 4]));
    let mut colors = joined(parts, |part| &mut part.colors);
    let full = brightest(&colors);
    colors.iter_mut().filter(|color| color[0].is_nan()).for_each(|color| *color = [full; 4]);
    Some(linear_colors(colors, full))
}

/// The materials' names in the order of their first use, after an empty one, and each face's row among them. There are
/// no rows if the file uses no material.
fn material_rows(parts: &[Part]) -> (Vec<String>, Vec<u32>) {
    let mut names = vec![String::new()];
    let mut rows = HashMap::from([("", 0)]);
    let mut face_rows = Vec::new();
    let mut faces_before = 0;
    let mut current = 0;
    for part in parts {
        for (first, name) in &part.materials {
            face_rows.resize(faces_before + first, current);
            current = *rows.entry(name).or_insert_with(|| {
                names.push(name.clone());
                names.len() as u32 - 1
            });
        }
        faces_before += part.sizes.len();
    }
    face_rows.resize(if names.len() > 1 { faces_before } else { 0 }, current);
    (names, face_rows)
}

pub(super) fn read(bytes: &[u8], assets: &mut Assets) -> Parsed<Parts> {
    let (mut parts, totals) = read_parts(&file::text(bytes))?;
    let mut surface = Surface { colors: colors(&mut parts).map(Arc::new), ..Surface::default() };
    let (names, face_materials) = material_rows(&parts);
    let vertices = Vertices::from(&joined(&mut parts, |part| &mut part.positions));
    if parts.iter().all(|part| part.sizes.is_empty()) {
        if parts.iter().any(|part| part.has_lines) {
            assets.warn("it has lines or curves but no faces, so only its vertices are drawn, as points".into());
        }
        let normals =
            Some(joined(&mut parts, |part| &mut part.values[1])).filter(|normals| normals.len() == vertices.len());
        surface.normals = normals.map(|values| Arc::new(Attribute { values, corners: None }));
        return Ok(Parts { vertices, faces: Vec::new(), surface });
    }

    let polygons = Polygons {
        corners: joined(&mut parts, |part| &mut part.corners[0]),
        sizes: joined(&mut parts, |part| &mut part.sizes),
    };
    let cut = polygons.cut(&vertices)?;
    let [uvs, normals] = [1, 2].map(|kind| {
        let mut values = joined(&mut parts, |part| &mut part.values[kind - 1]);
        let corners = joined(&mut parts, |part| &mut part.corners[kind]);
        let missing = corners.iter().filter(|&&row| row as usize == totals[kind]).count();
        values.extend((missing > 0).then_some([0.0; 4]));
        (missing < corners.len()).then(|| Arc::new(Attribute { values, corners: Some(cut.by_corner(corners)) }))
    });
    (surface.uvs[0], surface.normals) = (uvs, normals);
    if !face_materials.is_empty() {
        let libraries = joined(&mut parts, |part| &mut part.libraries);
        surface.materials = mtl::materials(&libraries, &names, surface.colors.is_some(), assets)?;
        surface.face_materials = Some(Arc::new(cut.by_face(face_materials)));
    }
    Ok(Parts { vertices, faces: cut.by_corner(polygons.corners), surface })
}
