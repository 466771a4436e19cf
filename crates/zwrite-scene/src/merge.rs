//! Several posed shapes as one.

use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;
use glam::DAffine3;
use zwrite_raster::{GeometryError, MAX_TRIANGLES};

use crate::{Mesh, Pose, SceneError, Shape};

/// Remembers a scene's last merge, so that adding one scene to another many times holds one copy of it.
#[derive(Debug, Default)]
pub(crate) struct Merged(ArcSwapOption<LastMerge>);

#[derive(Debug)]
struct LastMerge {
    parts: Vec<(Weak<Shape>, Pose)>,
    whole: Weak<Shape>,
}

impl Clone for Merged {
    fn clone(&self) -> Self {
        Self(self.0.load_full().into())
    }
}

impl Merged {
    pub(crate) fn mesh(&self, parts: Vec<(Arc<Shape>, Pose)>) -> Result<Mesh, SceneError> {
        if let [(shape, pose)] = &parts[..]
            && *pose == Pose::IDENTITY
        {
            return Ok(shape.clone().into());
        }
        let unchanged = |last: &Arc<LastMerge>| {
            let before = last.parts.iter().map(|(shape, pose)| (shape.as_ptr(), pose));
            before.eq(parts.iter().map(|(shape, pose)| (Arc::as_ptr(shape), pose)))
        };
        if let Some(whole) = self.0.load_full().filter(unchanged).and_then(|last| last.whole.upgrade()) {
            return Ok(whole.into());
        }
        let mesh = merge(&parts.iter().map(|(shape, pose)| (&**shape, pose.affine())).collect::<Vec<_>>())?;
        let parts = parts.iter().map(|(shape, pose)| (Arc::downgrade(shape), *pose)).collect();
        self.0.store(Some(Arc::new(LastMerge { parts, whole: Arc::downgrade(&mesh.shape()) })));
        Ok(mesh)
    }
}

impl Mesh {
    /// A new mesh with `map` applied to its vertices. The map may flatten it.
    #[doc(hidden)]
    pub fn transformed(&self, map: DAffine3) -> Result<Mesh, SceneError> {
        merge(&[(&self.shape(), map)])
    }
}

fn merge(parts: &[(&Shape, DAffine3)]) -> Result<Mesh, SceneError> {
    let triangles: usize = parts.iter().map(|(shape, _)| shape.faces().len()).sum();
    let vertex_count = parts.iter().map(|(shape, _)| shape.vertices().len()).sum();
    if triangles > MAX_TRIANGLES || u32::try_from(vertex_count).is_err() {
        return Err(GeometryError::TooManyTriangles(triangles.max(vertex_count)).into());
    }
    let (mut vertices, mut faces) = (Vec::with_capacity(vertex_count), Vec::with_capacity(triangles));
    let mut one_sided = Vec::new();
    for (shape, map) in parts {
        let (first_vertex, first_face) = (vertices.len() as u32, faces.len());
        vertices.extend(shape.vertices().iter().map(|vertex| map.transform_point3(vertex.into()).to_array()));
        // A mirrored triangle is wound the other way, so that its front stays its front.
        let mirrors = map.matrix3.determinant() < 0.0;
        let wound = shape.faces().iter().map(|&[a, b, c]| if mirrors { [a, c, b] } else { [a, b, c] });
        faces.extend(wound.map(|face| face.map(|index| first_vertex + index)));
        one_sided.extend(shape.one_sided().iter().map(|run| first_face + run.start..first_face + run.end));
    }
    Mesh::with_one_sided(&vertices, faces, one_sided)
}
