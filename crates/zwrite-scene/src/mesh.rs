//! Meshes: a handle that can be given new vertices, and the unchanging shapes behind it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::{ArcSwap, ArcSwapOption};
use glam::DVec3;
use zwrite_core::cache::Lazy;
use zwrite_core::geometry::{Primitives, SplatSize, Style, Vertices, bounds};

use crate::normals::Fans;
use crate::{Attribute, SceneError, Smoothing, Surface, normals};

/// Triangles, lines or a cloud of points, that any number of objects in any number of scenes can share.
///
/// This is a handle: its clones are the same mesh, and all see [`set_vertices`](Self::set_vertices).
#[derive(Clone, Debug)]
pub struct Mesh(Arc<ArcSwap<Shape>>);

/// A mesh as it was at one moment.
#[derive(Debug)]
pub struct Shape {
    geometry: Primitives,
    surface: Surface,
    // These are worked out when they are first needed.
    extent: Lazy<Extent>,
    normals: Lazy<Attribute>,
    /// The fans that normals were last made from, which all the shapes of a mesh that deforms share.
    fans: Option<Arc<ArcSwapOption<Fans>>>,
}

/// The vertices that are drawn, and their bounds.
#[derive(Debug)]
pub(crate) struct Extent {
    pub used: Vec<bool>,
    pub bounds: Option<[DVec3; 2]>,
}

/// How many times any mesh in the process has been given a new shape.
static CHANGES: AtomicU64 = AtomicU64::new(0);

/// A number that stays the same for as long as every mesh keeps its shape.
pub(crate) fn changes() -> u64 {
    CHANGES.load(Ordering::Acquire)
}

impl Mesh {
    /// From `[f32; 3]` or `[f64; 3]` vertices, which are kept exactly, and three vertex numbers a triangle.
    pub fn new(vertices: impl Into<Vertices>, faces: impl Into<Vec<[u32; 3]>>) -> Result<Self, SceneError> {
        Self::with_surface(vertices, faces, Surface::default())
    }

    /// Makes a mesh as [`new`](Self::new) does, with normals, colours, uvs or materials.
    pub fn with_surface(
        vertices: impl Into<Vertices>,
        faces: impl Into<Vec<[u32; 3]>>,
        surface: Surface,
    ) -> Result<Self, SceneError> {
        Shape::new(Primitives::new(vertices.into(), faces.into())?, surface).map(|shape| Arc::new(shape).into())
    }

    /// A cloud of points, each drawn as a square that faces the camera, at one depth. The surface's attributes have one
    /// value a point. Without normals, the points show their colours unlit.
    pub fn point_cloud(points: impl Into<Vertices>, size: SplatSize, surface: Surface) -> Result<Self, SceneError> {
        Shape::new(Primitives::point_cloud(points.into(), size)?, surface).map(|shape| Arc::new(shape).into())
    }

    /// Line segments between pairs of vertices, `width` pixels wide. The surface's attributes have one value a vertex.
    /// Without normals, the lines show their colours unlit.
    pub fn lines(
        vertices: impl Into<Vertices>,
        segments: &[[u32; 2]],
        width: f32,
        surface: Surface,
    ) -> Result<Self, SceneError> {
        Shape::new(Primitives::lines(vertices.into(), segments, width)?, surface).map(|shape| Arc::new(shape).into())
    }

    /// A mesh of any style, from faces in the form of [`Shape::faces`].
    pub fn in_style(
        style: Style,
        vertices: impl Into<Vertices>,
        faces: Vec<[u32; 3]>,
        surface: Surface,
    ) -> Result<Self, SceneError> {
        match style {
            Style::Triangles => Self::with_surface(vertices, faces, surface),
            Style::Points(size) => Self::point_cloud(vertices, size, surface),
            Style::Lines(width) => {
                let segments: Vec<_> = faces.into_iter().map(|[start, end, _]| [start, end]).collect();
                Self::lines(vertices, &segments, width, surface)
            }
            Style::Wireframe(width) => Self::with_surface(vertices, faces, surface)?.wireframe(width),
        }
    }

    /// A new mesh that shows only the edges of this one's triangles, `width` pixels wide, with the same surface.
    pub fn wireframe(&self, width: f32) -> Result<Self, SceneError> {
        let shape = self.shape();
        Ok(Arc::new(Shape::of_fitted(shape.geometry.wireframe(width)?, shape.surface.clone())).into())
    }

    /// Moves the vertices and keeps the faces. Renders that have begun keep the old ones.
    ///
    /// Normals and tangents would no longer fit, so they are dropped, and made anew when an output needs them.
    pub fn set_vertices(&self, vertices: impl Into<Vertices>) -> Result<(), SceneError> {
        self.set_vertices_and_normals(vertices, None)
    }

    /// Moves the vertices as [`set_vertices`](Self::set_vertices) does, with the normals that go with them.
    pub fn set_vertices_and_normals(
        &self,
        vertices: impl Into<Vertices>,
        normals: Option<Attribute>,
    ) -> Result<(), SceneError> {
        let old = self.shape();
        let geometry = old.geometry.with_vertices(vertices.into())?;
        let surface = Surface { normals: normals.map(Arc::new), tangents: None, ..old.surface.clone() };
        let shape = if surface.normals.is_some() {
            Shape::new(geometry, surface)?
        } else {
            Shape::of_fitted(geometry, surface)
        };
        self.replace(Shape { fans: Some(old.fans.clone().unwrap_or_default()), ..shape });
        Ok(())
    }

    /// Drops the mesh's own normals, and has them made in this way.
    pub fn set_smoothing(&self, smoothing: Smoothing) {
        let old = self.shape();
        let geometry = old.geometry.with_vertices(old.vertices().clone()).expect("these are its own vertices");
        self.replace(Shape::of_fitted(geometry, Surface { normals: None, smoothing, ..old.surface.clone() }));
    }

    fn replace(&self, shape: Shape) {
        self.0.store(Arc::new(shape));
        CHANGES.fetch_add(1, Ordering::Release);
    }

    /// The vertices, faces and surface as they are now.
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
    fn new(geometry: Primitives, surface: Surface) -> Result<Self, SceneError> {
        let surface = surface.fitted(geometry.vertices().len(), geometry.len())?;
        Ok(Self::of_fitted(geometry, surface))
    }

    fn of_fitted(geometry: Primitives, surface: Surface) -> Self {
        Self { geometry, surface, extent: Lazy::default(), normals: Lazy::default(), fans: None }
    }

    /// The vertices, or the points.
    pub fn vertices(&self) -> &Vertices {
        self.geometry.vertices()
    }

    /// Three vertex numbers a triangle; none for a point cloud. A segment has its second end twice.
    pub fn faces(&self) -> &[[u32; 3]] {
        self.geometry.faces()
    }

    /// What is drawn.
    pub fn style(&self) -> Style {
        self.geometry.style()
    }

    /// How many triangles there are, which is none for points and lines.
    pub fn triangle_count(&self) -> usize {
        if self.style().has_planes() { self.faces().len() } else { 0 }
    }

    /// How large the points are drawn, if this is a point cloud.
    pub fn splat_size(&self) -> Option<SplatSize> {
        self.geometry.splat_size()
    }

    /// The materials and vertex attributes. There is always at least one material.
    #[inline]
    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    /// The vertices and faces, as the rasteriser takes them.
    pub fn geometry(&self) -> &Primitives {
        &self.geometry
    }

    /// What [`shading_normals`](Self::shading_normals) gives, if that takes no work.
    pub fn ready_normals(&self) -> Option<Option<Arc<Attribute>>> {
        let as_given = self.surface.smoothing == Smoothing::Flat || !self.style().has_planes();
        if as_given { Some(self.surface.normals.clone()) } else { self.normals.get().map(Some) }
    }

    /// The normals to shade with, made now if need be. Without any, triangles are flat.
    pub fn shading_normals(&self) -> Option<Arc<Attribute>> {
        if let Some(ready) = self.ready_normals() {
            return ready;
        }
        let given = &self.surface.normals;
        Some(self.normals.get_or_build(|| match given {
            Some(given) if given.values.iter().all(normals::is_usable) => given.clone(),
            _ => {
                let fans = Fans::of(&self.geometry, self.fans.as_ref().and_then(|kept| kept.load_full()));
                self.fans.iter().for_each(|kept| kept.store(Some(fans.clone())));
                Arc::new(normals::generate(&self.geometry, &fans, self.surface.smoothing, given.as_deref()))
            }
        }))
    }

    /// The least and greatest corner of the box around what is drawn.
    pub fn bounds(&self) -> Option<[[f64; 3]; 2]> {
        self.extent().bounds.map(|bounds| bounds.map(Into::into))
    }

    pub(crate) fn extent(&self) -> Arc<Extent> {
        self.extent.get_or_build(|| {
            let used = self.geometry.used_vertices();
            Arc::new(Extent { bounds: bounds(self.points(&used)), used })
        })
    }

    /// The vertices that `used` marks.
    pub(crate) fn points(&self, used: &[bool]) -> impl Iterator<Item = DVec3> {
        self.vertices().iter().zip(used).filter(|(_, used)| **used).map(|(vertex, _)| vertex.into())
    }
}
