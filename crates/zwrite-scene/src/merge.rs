//! Several posed shapes as one.

use std::sync::Arc;

use glam::{DAffine3, DMat3, Vec3};
use rustc_hash::FxHashMap;
use zwrite_core::geometry::{GeometryError, MAX_TRIANGLES};
use zwrite_core::interrupt::checkpoint;
use zwrite_core::memory;

use crate::{Attribute, Material, Mesh, SceneError, Shape, Smoothing, Surface};

/// Places in [`Surface::attributes`].
const NORMALS: usize = 0;
const TANGENTS: usize = 1;
const COLORS: usize = 2;

impl Mesh {
    /// One new mesh from shapes under maps, which may flatten them. Point clouds are left out if there are triangles.
    #[doc(hidden)]
    pub fn merged(parts: &[(&Shape, DAffine3)]) -> Result<Mesh, SceneError> {
        let only_points = parts.iter().all(|(shape, _)| shape.splat_size().is_some());
        let parts: Vec<_> = parts.iter().filter(|(shape, _)| only_points || shape.splat_size().is_none()).collect();
        let triangles: usize = parts.iter().map(|(shape, _)| shape.faces().len()).sum();
        let vertex_count: usize = parts.iter().map(|(shape, _)| shape.vertices().len()).sum();
        if triangles > MAX_TRIANGLES || u32::try_from(vertex_count).is_err() {
            return Err(GeometryError::TooManyTriangles(triangles.max(vertex_count)).into());
        }
        let (mut vertices, mut faces) = (Vec::with_capacity(vertex_count), Vec::with_capacity(triangles));
        for (shape, map) in &parts {
            checkpoint();
            faces.extend(wound(shape.faces(), map, vertices.len()));
            vertices.extend(shape.vertices().iter().map(|vertex| map.transform_point3(vertex.into()).to_array()));
        }

        let mut surface = Surface::default();
        let smoothings = || parts.iter().map(|(shape, _)| shape.surface().smoothing);
        surface.smoothing =
            smoothings().next().filter(|&first| smoothings().all(|other| other == first)).unwrap_or_default();
        let smoothing = surface.smoothing;
        for (kind, merged) in surface.attributes_mut().into_iter().enumerate() {
            *merged = attribute(&parts, kind, smoothing).map(Arc::new);
        }
        let (mut rows, mut face_materials) = (FxHashMap::default(), Vec::new());
        for (shape, _) in &parts {
            let mut row_of = |material: &Arc<Material>| {
                *rows.entry(Arc::as_ptr(material)).or_insert_with(|| {
                    surface.materials.push(material.clone());
                    surface.materials.len() as u32 - 1
                })
            };
            let own: Vec<u32> = shape.surface().materials.iter().map(&mut row_of).collect();
            face_materials.extend((0..shape.geometry().len()).map(|face| own[shape.surface().material_of(face)]));
        }
        surface.face_materials = Some(Arc::new(face_materials));
        match parts.first().and_then(|(shape, _)| shape.splat_size()) {
            Some(size) => Mesh::point_cloud(&vertices, size, surface),
            None => Mesh::with_surface(&vertices, faces, surface),
        }
    }
}

/// Rows counted from `first`. A mirrored triangle is wound the other way, so that its front stays its front.
fn wound(rows: &[[u32; 3]], map: &DAffine3, first: usize) -> impl Iterator<Item = [u32; 3]> {
    let mirrors = map.matrix3.determinant() < 0.0;
    rows.iter().map(move |&[a, b, c]| if mirrors { [a, c, b] } else { [a, b, c] }.map(|row| first as u32 + row))
}

/// One of a shape's attributes. A flat shape gets its faces' normals if the mesh that it joins is smoothed.
fn own_attribute(shape: &Shape, kind: usize, smoothing: Smoothing) -> Option<Arc<Attribute>> {
    let would_be_smoothed = shape.surface().smoothing == Smoothing::Flat && smoothing != Smoothing::Flat;
    let face_normal = |face: usize| {
        let [a, b, c] = shape.geometry().triangle(face);
        (b - a).cross(c - a).normalize_or_zero().as_vec3().to_array()
    };
    match shape.surface().attributes()[kind] {
        None if kind == NORMALS && would_be_smoothed && shape.splat_size().is_none() => {
            Some(Arc::new(Attribute::per_face(&memory::made(shape.faces().len(), face_normal))))
        }
        given => given.clone(),
    }
}

/// One of the parts' attributes, by its place in [`Surface::attributes`].
fn attribute(parts: &[&(&Shape, DAffine3)], kind: usize, smoothing: Smoothing) -> Option<Attribute> {
    let given: Vec<_> = parts.iter().map(|(shape, _)| own_attribute(shape, kind, smoothing)).collect();
    let all = || given.iter().flatten();
    all().next()?;
    let mut merged = Attribute { values: Vec::new(), corners: all().any(|own| own.corners.is_some()).then(Vec::new) };
    // A part without colours is white.
    let absent = if kind == COLORS { [1.0; 4] } else { [0.0; 4] };
    for ((shape, map), own) in parts.iter().zip(given) {
        checkpoint();
        let missing = || Arc::new(Attribute { values: vec![absent; shape.vertices().len()], corners: None });
        let own = own.unwrap_or_else(missing);
        if let Some(corners) = &mut merged.corners {
            corners.extend(wound(own.rows(shape.faces()), map, merged.values.len()));
        }
        match kind {
            NORMALS => merged.values.extend(turned(&own.values, map.matrix3.inverse().transpose(), map)),
            TANGENTS => merged.values.extend(turned(&own.values, map.matrix3, map)),
            _ => merged.values.extend(&own.values),
        }
    }
    Some(merged)
}

/// Unit directions after `turn`. The fourth value is a handedness, which flips if `map` mirrors.
fn turned(values: &[[f32; 4]], turn: DMat3, map: &DAffine3) -> impl Iterator<Item = [f32; 4]> {
    let sign = map.matrix3.determinant().signum() as f32;
    values.iter().map(move |value| {
        let direction = (turn * Vec3::from_slice(value).as_dvec3()).normalize_or_zero();
        direction.as_vec3().extend(value[3] * sign).into()
    })
}
