//! STL, as text with any number of solids, or binary under any header.

use zwrite_core::geometry::Vertices;
use zwrite_core::{memory, parallel};
use zwrite_scene::Surface;

use super::parts::Parts;
use crate::error::{Parsed, fault};
use crate::file;
use crate::text::Scanner;

const HEADER: usize = 84;
const FACET: usize = 50;

pub(super) fn read(bytes: &[u8]) -> Parsed<Parts> {
    let promised = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|&count| u32::from_le_bytes(count) as usize);
    // Binary files often start with "solid" too, but text holds no NUL, and does not fit its own "count".
    let start = file::text(&bytes[..bytes.len().min(1024)]);
    let is_text =
        start.trim_start().to_lowercase().starts_with("solid") && !start.trim_end_matches('\0').contains('\0');
    let vertices = match promised {
        Some(count) if !is_text || bytes.len() == HEADER + FACET * count => binary(&bytes[HEADER..], count)?,
        _ if is_text => text(Scanner::new(file::text(bytes).as_bytes()))?,
        _ => {
            return Err(fault!(
                "it is not text that starts with \"solid\", and is too short to be binary: it is truncated"
            ));
        }
    };
    let count = u32::try_from(vertices.len()).map_err(|_| fault!("it has more than {} vertices", u32::MAX))?;
    let mut faces = memory::reserve(vertices.len() / 3);
    faces.extend((0..count / 3).map(|face| [3 * face, 3 * face + 1, 3 * face + 2]));
    Ok(Parts { vertices, faces, surface: Surface::default() })
}

fn binary(bytes: &[u8], promised: usize) -> Parsed<Vertices> {
    let facets = bytes.as_chunks::<FACET>().0;
    // Writers that cannot go back leave the count at 0.
    let count = if promised == 0 { facets.len() } else { promised };
    let facets = facets.get(..count).ok_or_else(|| {
        fault!("it promises {promised} triangles but holds {}: it is truncated, or no STL file", facets.len())
    })?;
    let mut corners: Vec<[f32; 9]> = memory::reserve(count);
    corners
        .extend(facets.iter().map(|facet| std::array::from_fn(|i| f32::from_le_bytes(facet[12..].as_chunks().0[i]))));
    Ok(bytemuck::cast_slice::<_, [f32; 3]>(&corners).into())
}

/// What a run of lines holds.
#[derive(Default)]
struct Part {
    vertices: Vec<[f64; 3]>,
    /// How many end in it.
    facets: usize,
    /// Whether the last thing in it is the end of a solid, unless it holds nothing.
    closed: Option<bool>,
}

impl Part {
    fn read(mut text: Scanner) -> Parsed<Self> {
        let mut part = Self::default();
        while text.more() {
            let word = text.word();
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
            if is("vertex") {
                part.vertices.push(text.numbers()?);
                part.closed = Some(false);
            } else if is("endfacet") {
                part.facets += 1;
            } else if is("facet") {
                part.closed = Some(false);
            } else if is("solid") || is("endsolid") || is("end") {
                part.closed = Some(!is("solid"));
                text.end_line();
            }
        }
        Ok(part)
    }
}

fn text(text: Scanner) -> Parsed<Vertices> {
    let parts: Vec<Part> = parallel::map(text.parts(), Part::read).into_iter().collect::<Parsed<_>>()?;
    if parts.iter().rev().find_map(|part| part.closed) != Some(true) {
        return Err(fault!("the file ends before endsolid: it is truncated"));
    }
    let mut vertices = memory::reserve(parts.iter().map(|part| part.vertices.len()).sum());
    parts.iter().for_each(|part| vertices.extend_from_slice(&part.vertices));
    let facets: usize = parts.iter().map(|part| part.facets).sum();
    if vertices.len() != 3 * facets {
        return Err(fault!("it has {facets} facets but {} vertices, and each needs three", vertices.len()));
    }
    Ok((&vertices).into())
}
