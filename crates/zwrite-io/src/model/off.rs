//! OFF, and its variants with normals (N), colours (C) and texture coordinates (ST).

use std::sync::Arc;

use zwrite_core::geometry::Vertices;
use zwrite_scene::{Attribute, Surface};

use super::parts::{Parts, brightest, linear_colors};
use super::polygons::Polygons;
use crate::error::Parsed;
use crate::file;
use crate::text::Scanner;

pub(super) fn read(bytes: &[u8]) -> Parsed<Parts> {
    let decoded = file::text(bytes);
    let mut text = Scanner::new(decoded.as_bytes());
    text.more();
    // The keyword is optional, and ModelNet's files run it into the first count.
    let keyword = text.clone().keyword();
    let prefix = keyword.split_once("off").map(|(prefix, _)| prefix);
    for &byte in text.rest().iter().take(prefix.map_or(0, |prefix| prefix.len() + 3)) {
        text.take(byte);
    }
    let prefix = prefix.unwrap_or_default();
    if !prefix.chars().all(|letter| "stcn".contains(letter)) || text.clone().keyword() == "binary" {
        return Err(text.fault("only OFF files that are text, with three coordinates, can be read"));
    }
    text.more();
    let [vertex_count, face_count] = [text.count()?, text.count()?];
    text.end_line();
    if vertex_count.saturating_add(face_count) > text.rest().len() {
        return Err(text.fault(format!(
            "it promises {vertex_count} vertices and {face_count} faces, more than the file can hold: it is truncated"
        )));
    }

    let four = |[a, b, c]: [f64; 3]| [a as f32, b as f32, c as f32, 0.0];
    let mut positions = Vec::new();
    let mut normals = Vec::new();
    let mut colors = Vec::new();
    for _ in 0..vertex_count {
        text.more();
        positions.push(text.numbers::<3>()?);
        if prefix.contains('n') {
            normals.push(four(text.numbers()?));
        }
        if prefix.contains('c') {
            colors.push(four(text.numbers()?));
        }
        text.end_line();
    }
    let mut polygons = Polygons::default();
    let mut face_colors = Vec::new();
    for _ in 0..face_count {
        text.more();
        let size = text.count()?;
        for _ in 0..size {
            let vertex = text.count()?;
            if vertex >= vertex_count {
                return Err(
                    text.fault(format!("a face refers to vertex {vertex}, but there are only {vertex_count} vertices"))
                );
            }
            polygons.corners.push(vertex as u32);
        }
        polygons.sizes.push(size as u32);
        if let [Some(r), Some(g), Some(b)] = [(); 3].map(|()| text.try_number()) {
            face_colors.push(four([r, g, b]));
        }
        text.end_line();
    }

    let vertices = Vertices::from(&positions);
    let cut = polygons.cut(&vertices)?;
    let mut surface = Surface {
        normals: (!normals.is_empty()).then(|| Arc::new(Attribute { values: normals, corners: None })),
        ..Surface::default()
    };
    if !colors.is_empty() || face_count > 0 && face_colors.len() == face_count {
        let corners = colors.is_empty().then(|| cut.face_rows(face_count));
        let values = if colors.is_empty() { face_colors } else { colors };
        let full = brightest(&values);
        surface.colors = Some(Arc::new(Attribute { corners, ..linear_colors(values, full) }));
    }
    Ok(Parts { vertices, faces: cut.by_corner(polygons.corners), surface })
}
