use std::ops::Range;
use std::sync::Arc;

use arc_swap::{ArcSwap, ArcSwapOption};
use glam::DVec3;
use zwrite_raster::{Geometry, Vertices};

use crate::SceneError;

/// Triangles that any number of objects, in any number of scenes, can share.
///
/// This is a handle: its clones are the same mesh, and all see [`set_vertices`](Self::set_vertices).
#[derive(Clone, Debug)]
pub struct Mesh(Arc<ArcSwap<Shape>>);

/// A mesh as it was at one moment.
#[derive(Debug)]
pub struct Shape {
    geometry: Geometry,
    /// Runs of triangles that have a one-sided material, in order.
    one_sided: Arc<[Range<usize>]>,
    /// The vertices of finite triangles, and their bounds; found when first needed.
    extent: ArcSwapOption<Extent>,
}

#[derive(Debug)]
pub(crate) struct Extent {
    pub used: Vec<bool>,
    pub bounds: Option<[DVec3; 2]>,
}

impl Mesh {
    /// From `[f32; 3]` or `[f64; 3]` vertices, which are kept exactly, and three vertex numbers a triangle.
    pub fn new(vertices: impl Into<Vertices>, faces: impl Into<Vec<[u32; 3]>>) -> Result<Self, SceneError> {
        Self::with_one_sided(vertices, faces, Vec::new())
    }

    /// The same, with runs of triangles, in order, whose backs `Cull::Material` leaves out.
    #[doc(hidden)]
    pub fn with_one_sided(
        vertices: impl Into<Vertices>,
        faces: impl Into<Vec<[u32; 3]>>,
        one_sided: Vec<Range<usize>>,
    ) -> Result<Self, SceneError> {
        let geometry = Geometry::new(vertices.into(), faces.into())?;
        Ok(Arc::new(Shape { geometry, one_sided: one_sided.into(), extent: None.into() }).into())
    }

    /// Moves the vertices and keeps the faces. Renders that have begun keep the old ones.
    pub fn set_vertices(&self, vertices: impl Into<Vertices>) -> Result<(), SceneError> {
        let old = self.shape();
        let geometry = old.geometry.with_vertices(vertices.into())?;
        self.0.store(Arc::new(Shape { geometry, one_sided: old.one_sided.clone(), extent: None.into() }));
        Ok(())
    }

    /// Its vertices and faces as they are now.
    pub fn shape(&self) -> Arc<Shape> {
        self.0.load_full()
    }

    /// A number that all clones of this mesh share, and no other living mesh has.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }
}

impl From<Arc<Shape>> for Mesh {
    /// A new mesh, which shares the shape's memory until its vertices are set.
    fn from(shape: Arc<Shape>) -> Self {
        Self(Arc::new(ArcSwap::new(shape)))
    }
}

impl Shape {
    /// The vertices.
    pub fn vertices(&self) -> &Vertices {
        self.geometry.vertices()
    }

    /// Three vertex numbers a triangle.
    pub fn faces(&self) -> &[[u32; 3]] {
        self.geometry.faces()
    }

    #[doc(hidden)]
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// Whether a triangle's material is one-sided.
    pub fn is_one_sided(&self, triangle: usize) -> bool {
        let run = self.one_sided.partition_point(|run| run.end <= triangle);
        self.one_sided.get(run).is_some_and(|run| run.contains(&triangle))
    }

    pub(crate) fn one_sided(&self) -> &[Range<usize>] {
        &self.one_sided
    }

    pub(crate) fn extent(&self) -> Arc<Extent> {
        self.extent.load_full().unwrap_or_else(|| {
            let used = self.geometry.used_vertices();
            let bounds = bounds(self.points(&used));
            let extent = Arc::new(Extent { used, bounds });
            self.extent.store(Some(extent.clone()));
            extent
        })
    }

    /// The vertices that `used` marks.
    pub(crate) fn points(&self, used: &[bool]) -> impl Iterator<Item = DVec3> {
        self.vertices().iter().zip(used).filter(|(_, used)| **used).map(|(vertex, _)| vertex.into())
    }
}

/// The least and greatest corner of the box around some points.
pub(crate) fn bounds(points: impl IntoIterator<Item = DVec3>) -> Option<[DVec3; 2]> {
    points.into_iter().map(|point| [point; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// The eight corners of a box.
pub(crate) fn corners(bounds: [DVec3; 2]) -> [DVec3; 8] {
    std::array::from_fn(|i| DVec3::new(bounds[i & 1].x, bounds[i >> 1 & 1].y, bounds[i >> 2].z))
}
