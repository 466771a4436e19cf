//! PLY, in all three encodings and with properties of any type.

mod header;
mod rows;
mod values;

use std::sync::Arc;

use glam::DVec3;
use zwrite_core::geometry::Vertices;
use zwrite_scene::{Attribute, Finish, Material, Slot, Surface, Texture};

use super::parts::Parts;
use crate::assets::Assets;
use crate::error::Parsed;
use crate::file;
use crate::text::Scanner;
use header::{Element, Header, Type};
use rows::Rows;
use values::{Binary, Values};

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
    if points.are_splats {
        assets.warn("it holds Gaussian splats, which are drawn as points in their own colours".into());
    }
    let vertices = match points.plain_vertices.take() {
        Some(vertices) => vertices,
        None => vertices(&header, std::mem::take(&mut points.positions)),
    };
    let cut = faces.polygons.cut(&vertices)?;
    let face_count = faces.polygons.sizes.len();

    let colors = points.colors().or_else(|| {
        let colors = faces.colors().filter(|colors| colors.values.len() == face_count)?;
        Some(Attribute { corners: Some(cut.face_rows(face_count)), ..colors })
    });
    let given = |values: Vec<[f32; 4]>, corners| (!values.is_empty()).then(|| Arc::new(Attribute { values, corners }));
    let uvs = if face_count > 0 && faces.uvs.len() == faces.polygons.corners.len() {
        let corners = cut.by_corner((0..faces.uvs.len() as u32).collect());
        given(faces.uvs, Some(corners))
    } else {
        given(points.uvs, None)
    };
    let textures: Vec<_> = match uvs {
        Some(_) => header.textures.iter().map(|name| assets.texture(name, None)).collect(),
        None => Vec::new(),
    };

    let mut surface = Surface { normals: given(points.normals, None), uvs: [uvs, None], ..Surface::default() };
    if textures.iter().any(Option::is_some) {
        surface.materials = textures.into_iter().map(material).collect::<Parsed<_>>()?;
        if face_count > 0 && faces.textures.len() == face_count {
            surface.face_materials = Some(Arc::new(cut.by_face(faces.textures)));
        }
    } else {
        surface.colors = colors.map(Arc::new);
    }
    Ok(Parts { vertices, faces: cut.by_corner(faces.polygons.corners), surface })
}

/// The vertices' rows and the faces'. What comes after both is not read.
fn read_elements(header: &Header, mut values: impl Values) -> Parsed<[Rows; 2]> {
    let [mut vertices, mut faces] = <[Rows; 2]>::default();
    let used =
        |element: &Element| element.count > 0 && ["vertex", "face", "tristrips"].contains(&element.name.as_str());
    let end = header.elements.iter().rposition(used).map_or(0, |last| last + 1);
    for element in &header.elements[..end] {
        let rows = Rows::read(element, &mut values)?;
        if element.name == "vertex" {
            vertices = rows;
        } else if used(element) {
            faces = rows;
        }
    }
    Ok([vertices, faces])
}

/// Text that is declared float is kept as float, unless it lies so far out that this would lose its shape.
fn vertices(header: &Header, mut positions: Vec<[f64; 3]>) -> Vertices {
    let mut properties = header.elements.iter().flat_map(|element| &element.properties);
    if header.big_endian.is_none()
        && properties.any(|property| property.name == "x" && property.kind == Type::F32)
        && let Some([low, high]) = zwrite_core::geometry::bounds(positions.iter().map(|&point| DVec3::from(point)))
        && low.abs().max(high.abs()).max_element() <= 16.0 * low.distance(high)
    {
        positions.as_flattened_mut().iter_mut().for_each(|value| *value = f64::from(*value as f32));
    }
    Vertices::from(&positions)
}

fn material(texture: Option<Texture>) -> Parsed<Arc<Material>> {
    Ok(Arc::new(match texture {
        Some(texture) => Material::new(Finish::white())?.with_map(Slot::Color, texture),
        None => Material::new(Finish::default())?,
    }))
}
