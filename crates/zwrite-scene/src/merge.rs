//! Bakes several transformed shapes into one mesh.

use std::sync::Arc;

use glam::{DAffine3, DMat3, Vec3};
use rustc_hash::FxHashMap;
use zwrite_core::geometry::{GeometryError, MAX_TRIANGLES, Style};
use zwrite_core::interrupt::checkpoint;
use zwrite_core::memory;

use crate::{Attribute, Material, Mesh, SceneError, Shape, Smoothing, Surface};

/// A shape, and the transform from its coordinates to the merged mesh's.
type Part<'a> = (&'a Shape, DAffine3);

/// The index of the normals in [`Surface::attributes`].
const NORMALS: usize = 0;
/// The index of the tangents in [`Surface::attributes`].
const TANGENTS: usize = 1;
/// The index of the colours in [`Surface::attributes`].
const COLORS: usize = 2;

impl Mesh {
    /// Makes one new mesh of several shapes, each under its own transform, with their attributes and materials.
    ///
    /// Faces keep their order, and their fronts stay their fronts under a transform that mirrors. Unlike a
    /// [`Pose`](crate::Pose), a transform may be singular. Only one kind of shape is kept, with the size or width
    /// of its first: filled triangles if there are any, or else wireframes, or else lines, or else points.
    ///
    /// It is an error if the result has more triangles or vertices than a mesh can hold.
    pub fn merged(parts: &[(&Shape, DAffine3)]) -> Result<Mesh, SceneError> {
        let styles = parts.iter().map(|(shape, _)| shape.style());
        let style = styles.min_by_key(|&style| precedence(style)).unwrap_or(Style::Triangles);
        let is_kept = |(shape, _): &Part| precedence(shape.style()) == precedence(style);
        let parts: Vec<Part> = parts.iter().copied().filter(is_kept).collect();

        let face_count: usize = parts.iter().map(|(shape, _)| shape.faces().len()).sum();
        let vertex_count: usize = parts.iter().map(|(shape, _)| shape.vertices().len()).sum();
        if face_count > MAX_TRIANGLES || u32::try_from(vertex_count).is_err() {
            return Err(GeometryError::TooManyTriangles(face_count.max(vertex_count)).into());
        }
        let mut vertices = Vec::with_capacity(vertex_count);
        let mut faces = Vec::with_capacity(face_count);
        for (shape, transform) in &parts {
            checkpoint();
            faces.extend(rebased_faces(shape.faces(), transform, vertices.len()));
            vertices.extend(shape.vertices().iter().map(|vertex| transform.transform_point3(vertex.into()).to_array()));
        }

        let surface = merge_surfaces(&parts);
        Mesh::in_style(style, &vertices, faces, surface)
    }
}

/// Where styles are mixed, the least of these is kept.
pub(crate) fn precedence(style: Style) -> u8 {
    match style {
        Style::Triangles => 0,
        Style::Wireframe(_) => 1,
        Style::Lines(_) => 2,
        Style::Points(_) => 3,
    }
}

/// Adds `base` to every index. Under a transform that mirrors, the winding is reversed so that fronts stay fronts.
fn rebased_faces(faces: &[[u32; 3]], transform: &DAffine3, base: usize) -> impl Iterator<Item = [u32; 3]> {
    let mirrors = transform.matrix3.determinant() < 0.0;
    faces.iter().map(move |&[a, b, c]| {
        let wound = if mirrors { [a, c, b] } else { [a, b, c] };
        wound.map(|index| base as u32 + index)
    })
}

fn merge_surfaces(parts: &[Part]) -> Surface {
    let smoothing = common_smoothing(parts);
    let mut surface = Surface { smoothing, ..Surface::default() };
    for (kind, attribute) in surface.attributes_mut().into_iter().enumerate() {
        *attribute = merge_attribute(parts, kind, smoothing).map(Arc::new);
    }
    let (materials, face_materials) = merge_materials(parts);
    Surface { materials, face_materials: Some(Arc::new(face_materials)), ..surface }
}

/// The smoothing that all the parts have, or the default if they differ.
fn common_smoothing(parts: &[Part]) -> Smoothing {
    let mut smoothings = parts.iter().map(|(shape, _)| shape.surface().smoothing);
    let first = smoothings.next().unwrap_or_default();
    if smoothings.all(|other| other == first) { first } else { Smoothing::default() }
}

/// Returns the parts' distinct materials, and each face's index among them.
fn merge_materials(parts: &[Part]) -> (Vec<Arc<Material>>, Vec<u32>) {
    let mut materials = Vec::new();
    let mut indices = FxHashMap::default();
    let mut index_of = |material: &Arc<Material>| {
        *indices.entry(Arc::as_ptr(material)).or_insert_with(|| {
            materials.push(material.clone());
            materials.len() as u32 - 1
        })
    };
    let mut face_materials = Vec::new();
    for (shape, _) in parts {
        let surface = shape.surface();
        let new_indices: Vec<u32> = surface.materials.iter().map(&mut index_of).collect();
        face_materials.extend((0..shape.geometry().len()).map(|face| new_indices[surface.material_of(face)]));
    }
    (materials, face_materials)
}

/// A shape's attribute at index `kind` of [`Surface::attributes`]. A flat-shaded shape without normals gets its face
/// normals if the merged mesh is smoothed, so that it stays flat.
fn part_attribute(shape: &Shape, kind: usize, merged_smoothing: Smoothing) -> Option<Arc<Attribute>> {
    let would_be_smoothed = shape.surface().smoothing == Smoothing::Flat && merged_smoothing != Smoothing::Flat;
    let face_normal = |face: usize| {
        let [a, b, c] = shape.geometry().triangle(face);
        (b - a).cross(c - a).normalize_or_zero().as_vec3().to_array()
    };
    match shape.surface().attributes()[kind] {
        None if kind == NORMALS && would_be_smoothed && shape.style().has_planes() => {
            Some(Arc::new(Attribute::per_face(&memory::made(shape.faces().len(), face_normal))))
        }
        given => given.clone(),
    }
}

/// Joins the parts' attributes at index `kind` of [`Surface::attributes`], if any part has one.
fn merge_attribute(parts: &[Part], kind: usize, smoothing: Smoothing) -> Option<Attribute> {
    let attributes: Vec<_> = parts.iter().map(|(shape, _)| part_attribute(shape, kind, smoothing)).collect();
    if attributes.iter().all(Option::is_none) {
        return None;
    }
    let is_indexed = attributes.iter().flatten().any(|attribute| attribute.corners.is_some());
    let mut merged = Attribute { values: Vec::new(), corners: is_indexed.then(Vec::new) };
    // A part without colours is white. A part without normals gets zeros, which are later replaced by generated ones.
    let filler = if kind == COLORS { [1.0; 4] } else { [0.0; 4] };
    for ((shape, transform), attribute) in parts.iter().zip(attributes) {
        checkpoint();
        let filled = || Arc::new(Attribute { values: vec![filler; shape.vertices().len()], corners: None });
        let attribute = attribute.unwrap_or_else(filled);
        if let Some(corners) = &mut merged.corners {
            corners.extend(rebased_faces(attribute.rows(shape.faces()), transform, merged.values.len()));
        }
        let linear = transform.matrix3;
        let handedness = linear.determinant().signum() as f32;
        let values = &attribute.values;
        match kind {
            NORMALS => merged.values.extend(transformed_directions(values, linear.inverse().transpose(), handedness)),
            TANGENTS => merged.values.extend(transformed_directions(values, linear, handedness)),
            _ => merged.values.extend(values),
        }
    }
    Some(merged)
}

/// Multiplies directions by `matrix` and normalises them. The fourth number, which for a tangent is the bitangent's
/// sign, is multiplied by `handedness`.
fn transformed_directions(values: &[[f32; 4]], matrix: DMat3, handedness: f32) -> impl Iterator<Item = [f32; 4]> {
    values.iter().map(move |value| {
        let direction = (matrix * Vec3::from_slice(value).as_dvec3()).normalize_or_zero();
        direction.as_vec3().extend(value[3] * handedness).into()
    })
}

#[cfg(test)]
mod tests {
    use glam::DVec3;
    use zwrite_core::geometry::SplatSize;

    use super::*;

    /// A triangle whose normal is along (1, 1, 1).
    const VERTICES: [[f64; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

    fn triangle(surface: Surface) -> Arc<Shape> {
        Mesh::with_surface(&VERTICES[..], vec![[0, 1, 2]], surface).unwrap().shape()
    }

    fn uniform(value: [f32; 4]) -> Option<Arc<Attribute>> {
        Some(Arc::new(Attribute::per_vertex(&[value; 3])))
    }

    fn merged_in_place(shapes: &[&Shape]) -> Arc<Shape> {
        let parts: Vec<Part> = shapes.iter().map(|&shape| (shape, DAffine3::IDENTITY)).collect();
        Mesh::merged(&parts).unwrap().shape()
    }

    #[test]
    fn normals_and_tangents_follow_the_surface_through_a_mirror_and_an_uneven_scale() {
        let normals = uniform([1.0, 1.0, 1.0, 0.0]);
        let tangents = uniform([-1.0, 1.0, 0.0, 1.0]);
        let shape = triangle(Surface { normals, tangents, ..Surface::default() });
        let mirror = DAffine3::from_scale(DVec3::new(-2.0, 3.0, 0.5));
        let merged = Mesh::merged(&[(&shape, DAffine3::IDENTITY), (&shape, mirror)]).unwrap().shape();
        assert_eq!(merged.faces(), [[0, 1, 2], [3, 5, 4]]);

        let [a, b, c] = merged.geometry().triangle(1);
        let normal = merged.surface().normals.as_ref().unwrap().values[3];
        assert!(Vec3::from_slice(&normal).abs_diff_eq((b - a).cross(c - a).normalize().as_vec3(), f32::EPSILON));
        let tangent = merged.surface().tangents.as_ref().unwrap().values[3];
        assert!(Vec3::from_slice(&tangent).abs_diff_eq((c - a).normalize().as_vec3(), f32::EPSILON));
        assert_eq!(tangent[3], -1.0);
    }

    #[test]
    fn a_part_without_colours_is_white_and_shared_materials_are_listed_once() {
        let plain = triangle(Surface::default());
        let red = triangle(Surface { colors: uniform([1.0, 0.0, 0.0, 1.0]), ..Surface::default() });
        let merged = merged_in_place(&[&plain, &red, &plain]);
        let surface = merged.surface();
        assert_eq!(surface.colors.as_ref().unwrap().values[2..4], [[1.0; 4], [1.0, 0.0, 0.0, 1.0]]);
        assert_eq!(surface.materials.len(), 2);
        assert_eq!([0, 1, 2].map(|face| surface.material_of(face)), [0, 1, 0]);
        assert!(surface.normals.is_none());
    }

    #[test]
    fn a_flat_part_keeps_its_face_normals_in_a_smoothed_mesh() {
        let flat = triangle(Surface { smoothing: Smoothing::Flat, ..Surface::default() });
        let merged = merged_in_place(&[&triangle(Surface::default()), &flat]);
        assert_eq!(merged.surface().smoothing, Smoothing::Auto);
        let normals = merged.surface().normals.as_ref().unwrap();
        assert_eq!(normals.rows(merged.faces()), [[0, 1, 2], [3, 3, 3]]);
        assert!(Vec3::from_slice(&normals.values[3]).abs_diff_eq(Vec3::ONE.normalize(), f32::EPSILON));
        assert!(merged_in_place(&[&flat, &flat]).surface().normals.is_none());
    }

    #[test]
    fn point_clouds_are_kept_only_without_triangles() {
        let cloud = Mesh::point_cloud(&VERTICES[..2], SplatSize::Pixels(2.0), Surface::default()).unwrap().shape();
        assert_eq!(merged_in_place(&[&cloud, &cloud]).vertices().len(), 4);
        let mixed = merged_in_place(&[&cloud, &triangle(Surface::default())]);
        assert_eq!(mixed.vertices().len(), 3);
        assert!(mixed.splat_size().is_none());
    }
}
