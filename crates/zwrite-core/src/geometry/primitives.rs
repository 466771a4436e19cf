//! A mesh's triangles, or a cloud's points, checked once and never changed.

use std::sync::Arc;

use glam::DVec3;

use super::vertices::Vertices;
use crate::cache::Identity;
use crate::simd::Lanes;
use crate::simd::gather_rows;
use crate::{memory, parallel};

/// The most triangles in a mesh: their numbers must fit the `triangle_id` output.
pub const MAX_TRIANGLES: usize = i32::MAX as usize;
/// Coordinates beyond this count as not finite, which leaves room to project the others in `f32`.
pub const MAX_COORDINATE: f64 = 1e30;

/// The greatest width of a line, in pixels.
const MAX_LINE_WIDTH: f32 = 1024.0;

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
    #[error("a line's width must be above 0 and at most {MAX_LINE_WIDTH} pixels")]
    LineWidth,
    #[error("segments[{segment}] refers to vertex {index}, but there are only {vertices} vertices")]
    SegmentOutOfRange { segment: usize, index: u32, vertices: usize },
    #[error("only triangles have a wireframe")]
    NoTriangles,
    #[error("vertices has {given} rows, but the mesh has {expected}")]
    VertexCount { given: usize, expected: usize },
}

/// The largest of some indices, or 0 if there are none.
pub fn largest_index(indices: &[u32]) -> u32 {
    const CHUNK: usize = 1 << 18;
    let largest = |indices: &[u32]| indices.iter().fold(0, |largest, &index| index.max(largest));
    if indices.len() <= CHUNK { largest(indices) } else { largest(&parallel::map(indices.chunks(CHUNK), largest)) }
}

/// Whether a point can be drawn.
#[inline]
pub fn is_finite(point: DVec3) -> bool {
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

/// What is drawn of a mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// Filled triangles.
    Triangles,
    /// Each vertex, as a square.
    Points(SplatSize),
    /// Segments, this many pixels wide.
    Lines(f32),
    /// The edges of triangles, as lines this many pixels wide.
    Wireframe(f32),
}

impl Style {
    /// The width of the lines in pixels, if those are what is drawn.
    #[inline]
    pub fn line_width(self) -> Option<f32> {
        match self {
            Self::Lines(width) | Self::Wireframe(width) => Some(width),
            Self::Triangles | Self::Points(_) => None,
        }
    }

    /// Whether the faces are triangles, which have a plane and two sides.
    #[inline]
    pub fn has_planes(self) -> bool {
        matches!(self, Self::Triangles | Self::Wireframe(_))
    }
}

/// Vertices and the triangles or segments between them, or a cloud of points. A segment counts as a triangle with its
/// second end twice, and a point as one with one corner thrice.
#[derive(Debug)]
pub struct Primitives {
    vertices: Vertices,
    faces: Arc<Vec<[u32; 3]>>,
    style: Style,
    identity: Identity,
    topology: Identity,
}

fn checked_width(width: f32) -> Result<f32, GeometryError> {
    if width > 0.0 && width <= MAX_LINE_WIDTH { Ok(width) } else { Err(GeometryError::LineWidth) }
}

impl Primitives {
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
            style: Style::Triangles,
            identity: Identity::default(),
            topology: Identity::default(),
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
        Ok(Self { style: Style::Points(size), ..Self::new(points, Vec::new())? })
    }

    /// Checks that every segment joins existing vertices, and the lines' width in pixels.
    pub fn lines(vertices: Vertices, segments: &[[u32; 2]], width: f32) -> Result<Self, GeometryError> {
        let style = Style::Lines(checked_width(width)?);
        match Self::new(vertices, memory::mapped(segments, |&[start, end]| [start, end, end])) {
            Ok(faces) => Ok(Self { style, ..faces }),
            Err(GeometryError::IndexOutOfRange { face, index, vertices }) => {
                Err(GeometryError::SegmentOutOfRange { segment: face, index, vertices })
            }
            Err(error) => Err(error),
        }
    }

    /// The same triangles, of which only the edges are drawn, `width` pixels wide.
    pub fn wireframe(&self, width: f32) -> Result<Self, GeometryError> {
        if !self.style.has_planes() {
            return Err(GeometryError::NoTriangles);
        }
        Ok(Self { style: Style::Wireframe(checked_width(width)?), ..self.with_vertices(self.vertices.clone())? })
    }

    /// What is drawn.
    #[inline]
    pub fn style(&self) -> Style {
        self.style
    }

    /// How large the points are drawn, if this is a point cloud.
    #[inline]
    pub fn splat_size(&self) -> Option<SplatSize> {
        if let Style::Points(size) = self.style { Some(size) } else { None }
    }

    /// The number of triangles, or of points.
    #[inline]
    pub fn len(&self) -> usize {
        if self.splat_size().is_some() { self.vertices.len() } else { self.faces.len() }
    }

    /// Whether there is nothing to draw.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The vertex numbers of one triangle or point. Panics if there is no such triangle.
    #[inline(always)]
    pub fn face(&self, index: usize) -> [u32; 3] {
        if self.splat_size().is_some() { [index as u32; 3] } else { self.faces[index] }
    }

    /// Makes primitives with these faces and other vertices.
    pub fn with_vertices(&self, vertices: Vertices) -> Result<Self, GeometryError> {
        if vertices.len() != self.vertices.len() {
            return Err(GeometryError::VertexCount { given: vertices.len(), expected: self.vertices.len() });
        }
        Ok(Self {
            vertices,
            faces: self.faces.clone(),
            style: self.style,
            identity: Identity::default(),
            topology: self.topology.clone(),
        })
    }

    /// What caches know these primitives by.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// What caches know the faces by. [`with_vertices`](Self::with_vertices) keeps this.
    pub fn topology(&self) -> &Identity {
        &self.topology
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
        if self.splat_size().is_some() { [*triangles; 3] } else { gather_rows(l, &self.faces, triangles) }
    }

    /// Whether a triangle is finite and has an area, a segment is finite and has a length, or a point is finite.
    pub fn is_drawable(&self, index: usize) -> bool {
        let [a, b, c] = self.triangle(index);
        let has_extent = match self.style {
            Style::Points(_) => true,
            Style::Lines(_) => a != b || a != c,
            Style::Triangles | Style::Wireframe(_) => (b - a).cross(c - a) != DVec3::ZERO,
        };
        has_extent && [a, b, c].into_iter().all(is_finite)
    }

    /// For each vertex, whether it is a corner of a finite triangle.
    pub fn used_vertices(&self) -> Vec<bool> {
        let finite: Vec<bool> = self.vertices.iter().map(|vertex| is_finite(vertex.into())).collect();
        if self.splat_size().is_some() {
            return finite;
        }
        let mut used = vec![false; finite.len()];
        for face in self.faces.iter().filter(|face| face.iter().all(|&index| finite[index as usize])) {
            face.iter().for_each(|&index| used[index as usize] = true);
        }
        used
    }
}
