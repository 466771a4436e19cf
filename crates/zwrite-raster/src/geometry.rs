//! A mesh's triangles, checked once and never changed, with the tree that draws them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use glam::DVec3;

use crate::lanes::Lanes;
use crate::parallel;
use crate::picks::pick_rows;
use crate::tree::{Order, Tree};
use crate::vertices::Vertices;

/// The most triangles in a mesh: their numbers must fit the `triangle_id` output.
pub const MAX_TRIANGLES: usize = i32::MAX as usize;
/// Coordinates beyond this count as not finite, which leaves room to project the others in `f32`.
pub const MAX_COORDINATE: f64 = 1e30;
/// A mesh gets the better, slower-built tree once it has been drawn this often. Building it costs about as much as
/// the quick tree loses in a few dozen views, and a mesh that gets this far is usually drawn for much longer.
const DRAWS_FOR_BEST_TREE: usize = 8;

/// Why arrays do not make a mesh.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum GeometryError {
    #[error("faces[{face}] refers to vertex {index}, but there are only {vertices} vertices")]
    IndexOutOfRange { face: usize, index: u32, vertices: usize },
    #[error("a mesh can have {MAX_TRIANGLES} faces or points, not {0}")]
    TooManyTriangles(usize),
    #[error("a point's size must be finite and above 0")]
    SplatSize,
    #[error("vertices has {given} rows, but the mesh has {expected}")]
    VertexCount { given: usize, expected: usize },
}

/// 0 if there are none.
pub(crate) fn largest_index(indices: &[u32]) -> u32 {
    const CHUNK: usize = 1 << 18;
    let largest = |indices: &[u32]| indices.iter().fold(0, |largest, &index| index.max(largest));
    if indices.len() <= CHUNK { largest(indices) } else { largest(&parallel::map(indices.chunks(CHUNK), largest)) }
}

/// Whether a point can be drawn.
#[inline]
pub(crate) fn is_finite(point: DVec3) -> bool {
    point.abs().cmple(DVec3::splat(MAX_COORDINATE)).all()
}

/// The side of the square that each point of a cloud is drawn as. It is never less than a pixel, so no point vanishes.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum SplatSize {
    /// In pixels.
    Pixels(f32),
    /// In the world's units, so that nearer points are larger.
    World(f32),
}

impl Default for SplatSize {
    fn default() -> Self {
        Self::Pixels(2.0)
    }
}

/// Vertices and the triangles between them, or a cloud of points. A point counts as a triangle with one corner thrice.
#[derive(Debug)]
pub struct Geometry {
    vertices: Vertices,
    faces: Arc<Vec<[u32; 3]>>,
    splat_size: Option<SplatSize>,
    /// The order of the tree that these faces had with earlier vertices.
    inherited: Option<Order>,
    /// That tree itself, until its memory is taken for this one.
    outdated: ArcSwapOption<Tree>,
    /// Built without a lock and published whole, so that a `fork` can come at any time.
    tree: ArcSwapOption<Tree>,
    /// Draws of these faces, with any vertices.
    draws: AtomicUsize,
}

impl Geometry {
    /// Checks that every face refers to existing vertices.
    pub fn new(vertices: Vertices, faces: Vec<[u32; 3]>) -> Result<Self, GeometryError> {
        if faces.len() > MAX_TRIANGLES {
            return Err(GeometryError::TooManyTriangles(faces.len()));
        }
        let indices = faces.as_flattened();
        if largest_index(indices) as usize >= vertices.len()
            && let Some(at) = indices.iter().position(|&index| index as usize >= vertices.len())
        {
            return Err(GeometryError::IndexOutOfRange { face: at / 3, index: indices[at], vertices: vertices.len() });
        }
        Ok(Self {
            vertices,
            faces: Arc::new(faces),
            splat_size: None,
            inherited: None,
            outdated: None.into(),
            tree: None.into(),
            draws: 0.into(),
        })
    }

    /// Checks the number of points and their size.
    pub fn point_cloud(points: Vertices, size: SplatSize) -> Result<Self, GeometryError> {
        let (SplatSize::Pixels(side) | SplatSize::World(side)) = size;
        if !(side > 0.0 && side.is_finite()) {
            return Err(GeometryError::SplatSize);
        }
        if points.len() > MAX_TRIANGLES {
            return Err(GeometryError::TooManyTriangles(points.len()));
        }
        Ok(Self { splat_size: Some(size), ..Self::new(points, Vec::new())? })
    }

    /// How large its points are drawn, if it is a point cloud.
    #[inline]
    pub fn splat_size(&self) -> Option<SplatSize> {
        self.splat_size
    }

    /// Its triangles, or its points.
    #[inline]
    pub fn len(&self) -> usize {
        if self.splat_size.is_some() { self.vertices.len() } else { self.faces.len() }
    }

    /// Whether it has nothing to draw.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The vertex numbers of one triangle or point. Panics if there is no such triangle.
    #[inline(always)]
    pub fn face(&self, index: usize) -> [u32; 3] {
        if self.splat_size.is_some() { [index as u32; 3] } else { self.faces[index] }
    }

    /// The same faces between other vertices. Its tree is refitted, not rebuilt, unless the shape has changed much.
    pub fn with_vertices(&self, vertices: Vertices) -> Result<Self, GeometryError> {
        if vertices.len() != self.vertices.len() {
            return Err(GeometryError::VertexCount { given: vertices.len(), expected: self.vertices.len() });
        }
        let outdated = self.tree.load_full().or_else(|| self.outdated.load_full());
        let inherited = outdated.as_ref().map(|tree| tree.order().clone()).or_else(|| self.inherited.clone());
        let draws = self.draws.load(Relaxed).into();
        Ok(Self {
            vertices,
            faces: self.faces.clone(),
            splat_size: self.splat_size,
            inherited,
            outdated: outdated.into(),
            tree: None.into(),
            draws,
        })
    }

    /// The vertices.
    pub fn vertices(&self) -> &Vertices {
        &self.vertices
    }

    /// Three vertex numbers a triangle.
    pub fn faces(&self) -> &[[u32; 3]] {
        &self.faces
    }

    /// The corners of one triangle. Panics if there is no such triangle.
    #[inline]
    pub fn triangle(&self, index: usize) -> [DVec3; 3] {
        let face = self.face(index);
        crate::three!(i => self.vertices.get(face[i] as usize).into())
    }

    /// The vertex numbers of a vector of triangles or points, by corner.
    #[inline(always)]
    pub fn faces_at<L: Lanes>(&self, l: L, triangles: &L::I) -> [L::I; 3] {
        if self.splat_size.is_some() { [*triangles; 3] } else { pick_rows(l, &self.faces, triangles) }
    }

    /// Whether a triangle is finite and has an area, or a point is finite.
    pub fn is_drawable(&self, index: usize) -> bool {
        let [a, b, c] = self.triangle(index);
        [a, b, c].into_iter().all(is_finite) && (self.splat_size.is_some() || (b - a).cross(c - a) != DVec3::ZERO)
    }

    /// For each vertex, whether it is a corner of a finite triangle.
    pub fn used_vertices(&self) -> Vec<bool> {
        let finite: Vec<bool> = self.vertices.iter().map(|vertex| is_finite(vertex.into())).collect();
        if self.splat_size.is_some() {
            return finite;
        }
        let mut used = vec![false; finite.len()];
        for face in self.faces.iter().filter(|face| face.iter().all(|&index| finite[index as usize])) {
            face.iter().for_each(|&index| used[index as usize] = true);
        }
        used
    }

    /// The tree, if it is built and is the right one for `draws` more draws.
    pub fn ready_tree(&self, draws: usize) -> Option<Arc<Tree>> {
        let often = self.draws.load(Relaxed).saturating_add(draws) >= DRAWS_FOR_BEST_TREE;
        let tree = self.tree.load_full().filter(|tree| tree.order().is_best() || !often)?;
        if !tree.order().is_best() {
            self.draws.fetch_add(draws, Relaxed);
        }
        Some(tree)
    }

    /// The tree for `draws` more draws, built now if need be. Every tree gives the same picture.
    pub fn tree(&self, draws: usize) -> Arc<Tree> {
        if let Some(tree) = self.ready_tree(draws) {
            return tree;
        }
        let often = self.draws.fetch_add(draws, Relaxed).saturating_add(draws) >= DRAWS_FOR_BEST_TREE;
        let refitted = self.inherited.clone().filter(|order| order.is_best() || !often);
        let outdated = self.outdated.swap(None).and_then(Arc::into_inner);
        let refitted = refitted.map(|order| Tree::fit(self, order, outdated)).filter(|tree| !tree.has_decayed());
        let tree = Arc::new(refitted.unwrap_or_else(|| {
            // A shape that has just torn its tree apart may well do so again: it must earn the best one anew.
            let torn = self.inherited.as_ref().is_some_and(Order::is_best) && draws < DRAWS_FOR_BEST_TREE;
            if torn {
                self.draws.store(draws, Relaxed);
            }
            Tree::fit(self, if often && !torn { Order::best(self) } else { Order::quick(self) }, None)
        }));
        self.tree.store(Some(tree.clone()));
        tree
    }
}
