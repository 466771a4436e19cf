//! PLY, in all three encodings and with properties of any type.

use std::sync::Arc;

use glam::DVec3;
use zwrite_raster::{Vertices, memory};
use zwrite_scene::{Attribute, Finish, Material, Slot, Surface};

use super::Parts;
use super::ply_header::{Binary, Element, Header, Type, Values};
use super::polygons::Polygons;
use crate::assets::Assets;
use crate::error::{Parsed, fault};
use crate::file;
use crate::text::Scanner;

/// Where in a row of numbers each property that is used goes.
const POSITION: usize = 0;
const NORMAL: usize = 3;
const COLOR: usize = 6;
const UV: usize = 9;
const TEXTURE: usize = 11;
const UNUSED: usize = 12;

fn column(name: &str) -> usize {
    match name.trim_start_matches("diffuse_").trim_start_matches("texture_") {
        "x" => POSITION,
        "y" => POSITION + 1,
        "z" => POSITION + 2,
        "nx" | "normal_x" => NORMAL,
        "ny" | "normal_y" => NORMAL + 1,
        "nz" | "normal_z" => NORMAL + 2,
        "red" | "r" => COLOR,
        "green" | "g" => COLOR + 1,
        "blue" | "b" => COLOR + 2,
        "u" | "s" => UV,
        "v" | "t" => UV + 1,
        "texnumber" => TEXTURE,
        _ => UNUSED,
    }
}

/// What the rows of the vertices, or of the faces, hold.
#[derive(Default)]
struct Rows {
    positions: Vec<[f64; 3]>,
    normals: Vec<[f32; 4]>,
    colors: Vec<[f32; 4]>,
    color_type: Option<Type>,
    /// One a vertex, or one a face's corner.
    uvs: Vec<[f32; 4]>,
    textures: Vec<u32>,
    polygons: Polygons,
}

impl Rows {
    fn read(&mut self, element: &Element, values: &mut impl Values) -> Parsed<()> {
        if element.properties.is_empty() {
            return Ok(());
        }
        if element.count > values.room(&element.properties) {
            return Err(fault!(
                "the header promises {} of {}, more than the file can hold: it is truncated",
                element.count,
                element.name
            ));
        }
        let columns: Vec<usize> = element
            .properties
            .iter()
            .map(|property| if property.length.is_some() { UNUSED } else { column(&property.name) })
            .collect();
        let has = |first: usize, count: usize| (first..first + count).all(|wanted| columns.contains(&wanted));
        let (positions, normals, colors, uvs, textures) =
            (has(POSITION, 3), has(NORMAL, 3), has(COLOR, 3), has(UV, 2), has(TEXTURE, 1));
        self.color_type = columns.iter().position(|&column| column == COLOR).map(|at| element.properties[at].kind);
        let list = |names: &[&str]| {
            element
                .properties
                .iter()
                .position(|property| property.length.is_some() && names.contains(&property.name.as_str()))
        };
        let (corners, corner_uvs) = (list(&["vertex_indices", "vertex_index"]), list(&["texcoord"]));
        match element.name.as_str() {
            "vertex" if !positions => return Err(fault!("its vertices have no x, y and z")),
            "vertex" => self.positions = memory::reserve(element.count),
            "face" if corners.is_none() && element.count > 0 => return Err(fault!("its faces have no vertex_indices")),
            "face" => {
                self.polygons =
                    Polygons { corners: memory::reserve(3 * element.count), sizes: memory::reserve(element.count) }
            }
            _ => {}
        }

        let (mut row, strips) = ([0.0; UNUSED + 1], element.name == "tristrips");
        if corners.is_some() && !strips {
            let taken = values.plain_triangles(&element.properties, element.count, &mut self.polygons.corners);
            self.polygons.sizes.resize(taken, 3);
        }
        for _ in self.polygons.sizes.len()..element.count {
            values.start_row();
            for (i, (property, &column)) in element.properties.iter().zip(&columns).enumerate() {
                let Some(length) = property.length else {
                    row[column] = values.number(property.kind)?;
                    continue;
                };
                let length = values.index(length)?;
                if Some(i) == corners && strips {
                    self.strips((0..length).map(|_| values.number(property.kind)).collect::<Parsed<_>>()?);
                } else if Some(i) == corners {
                    for _ in 0..length {
                        self.polygons.corners.push(values.index(property.kind)?.try_into().unwrap_or(u32::MAX));
                    }
                    self.polygons.sizes.push(length as u32);
                } else if Some(i) == corner_uvs && length % 2 == 0 {
                    for _ in 0..length / 2 {
                        self.uvs.push([
                            values.number(property.kind)? as f32,
                            1.0 - values.number(property.kind)? as f32,
                            0.0,
                            0.0,
                        ]);
                    }
                } else {
                    (0..length).try_for_each(|_| values.number(property.kind).map(drop))?;
                }
            }
            values.end_row();
            let four = |first: usize| [row[first] as f32, row[first + 1] as f32, row[first + 2] as f32, 0.0];
            if positions {
                self.positions.push([row[0], row[1], row[2]]);
            }
            if normals {
                self.normals.push(four(NORMAL));
            }
            if colors {
                self.colors.push(four(COLOR));
            }
            if uvs {
                self.uvs.push([row[UV] as f32, 1.0 - row[UV + 1] as f32, 0.0, 0.0]);
            }
            if textures {
                self.textures.push(row[TEXTURE] as u32);
            }
            if corner_uvs.is_some() {
                self.uvs.resize(self.polygons.corners.len(), [0.0; 4]);
            }
        }
        Ok(())
    }

    /// Triangle strips, with −1 between them.
    fn strips(&mut self, indices: Vec<f64>) {
        for strip in indices.split(|&index| index < 0.0) {
            for (i, three) in strip.windows(3).enumerate() {
                self.polygons.corners.extend([three[i % 2], three[1 - i % 2], three[2]].map(|index| index as u32));
                self.polygons.sizes.push(3);
            }
        }
    }

    fn colors(&mut self) -> Option<Attribute> {
        let values = Some(std::mem::take(&mut self.colors)).filter(|values| !values.is_empty())?;
        let full = match self.color_type? {
            Type::F32 | Type::F64 => super::brightest(&values),
            Type::U16 if values.as_flattened().iter().any(|&channel| channel > 255.0) => 65535.0,
            _ => 255.0,
        };
        Some(super::colors(values, full))
    }
}

fn read_elements(header: &Header, mut values: impl Values) -> Parsed<[Rows; 2]> {
    let [mut vertices, mut faces] = <[Rows; 2]>::default();
    let used =
        |element: &Element| element.count > 0 && ["vertex", "face", "tristrips"].contains(&element.name.as_str());
    for element in &header.elements[..header.elements.iter().rposition(used).map_or(0, |last| last + 1)] {
        let rows = match element.name.as_str() {
            "vertex" => &mut vertices,
            _ if used(element) => &mut faces,
            _ => &mut Rows::default(),
        };
        *rows = Rows::default();
        rows.read(element, &mut values)?;
    }
    Ok([vertices, faces])
}

pub(super) fn read(bytes: &[u8], assets: &mut Assets) -> Parsed<Parts> {
    // Values may be binary, so only a file that says it is UTF-16 is decoded.
    let decoded = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]).then(|| file::text(bytes));
    let mut text = Scanner::new(decoded.as_deref().map_or(bytes, str::as_bytes));
    let header = Header::read(&mut text)?;
    let [mut points, mut faces] = match header.big_endian {
        None => read_elements(&header, text),
        Some(false) => read_elements(&header, Binary::<false>(text.rest())),
        Some(true) => read_elements(&header, Binary::<true>(text.rest())),
    }?;

    // Text that is declared float is kept as float, unless it lies so far out that this would lose its shape.
    let floats = header
        .elements
        .iter()
        .flat_map(|element| &element.properties)
        .any(|property| property.name == "x" && property.kind == Type::F32);
    let bounds = || zwrite_scene::bounds(points.positions.iter().map(|&point| DVec3::from(point)));
    if header.big_endian.is_none()
        && floats
        && bounds().is_some_and(|[low, high]| low.abs().max(high.abs()).max_element() <= 16.0 * low.distance(high))
    {
        points.positions.as_flattened_mut().iter_mut().for_each(|value| *value = f64::from(*value as f32));
    }
    let vertices = Vertices::from(&std::mem::take(&mut points.positions));
    let cut = faces.polygons.cut(&vertices)?;
    let given = |values: Vec<[f32; 4]>, corners| (!values.is_empty()).then_some(Attribute { values, corners });
    let count = faces.polygons.sizes.len();
    let by_face =
        |colors| Attribute { corners: Some(cut.by_face((0..count as u32).map(|face| [face; 3]).collect())), ..colors };
    let mut surface = Surface {
        colors: points
            .colors()
            .or_else(|| faces.colors().filter(|colors| colors.values.len() == count).map(by_face))
            .map(Arc::new),
        ..Surface::default()
    };
    surface.normals = given(points.normals, None).map(Arc::new);
    let corners = (faces.uvs.len() == faces.polygons.corners.len() && count > 0)
        .then(|| cut.by_corner((0..faces.uvs.len() as u32).collect()));
    surface.uvs[0] = if corners.is_some() { given(faces.uvs, corners) } else { given(points.uvs, None) }.map(Arc::new);

    let textures: Vec<_> =
        header.textures.iter().filter(|_| surface.uvs[0].is_some()).map(|name| assets.texture(name, None)).collect();
    if textures.iter().any(Option::is_some) {
        surface.colors = None;
        for texture in textures {
            let plain = Material::new(if texture.is_some() { Finish::white() } else { Finish::default() })?;
            surface.materials.push(Arc::new(
                texture.into_iter().fold(plain, |material, texture| material.with_map(Slot::Color, texture)),
            ));
        }
        surface.face_materials =
            (faces.textures.len() == count && count > 0).then(|| Arc::new(cut.by_face(faces.textures)));
    }
    Ok(Parts { vertices, faces: cut.by_corner(faces.polygons.corners), surface })
}
