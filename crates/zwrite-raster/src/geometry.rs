//! Primitives with the tree that draws them, which is built when it is first needed.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arc_swap::ArcSwapOption;
use zwrite_core::geometry::{GeometryError, Primitives, SplatSize, Vertices};

use crate::bvh::Bvh;
use crate::bvh::order::Order;

/// A mesh gets the better, slower-built tree once it has been drawn this often. Building it costs about as much as
/// the quick tree loses in a few dozen views, and a mesh that gets this far is usually drawn for much longer.
const DRAWS_FOR_BEST_TREE: usize = 8;

/// [`Primitives`] that are ready to be drawn.
#[derive(Debug)]
pub struct Geometry {
    primitives: Primitives,
    /// The order of the tree that these faces had with earlier vertices.
    inherited: Option<Order>,
    /// That tree itself, until its memory is taken for this one.
    outdated: ArcSwapOption<Bvh>,
    /// Built without a lock and published whole, so that a `fork` can come at any time.
    bvh: ArcSwapOption<Bvh>,
    /// Draws of these faces, with any vertices.
    draws: AtomicUsize,
}

impl Deref for Geometry {
    type Target = Primitives;

    #[inline(always)]
    fn deref(&self) -> &Primitives {
        &self.primitives
    }
}

impl Geometry {
    fn of(primitives: Primitives) -> Self {
        Self { primitives, inherited: None, outdated: None.into(), bvh: None.into(), draws: 0.into() }
    }

    /// Checks that every face refers to existing vertices.
    pub fn new(vertices: Vertices, faces: Vec<[u32; 3]>) -> Result<Self, GeometryError> {
        Primitives::new(vertices, faces).map(Self::of)
    }

    /// Checks the number of points and their size.
    pub fn point_cloud(points: Vertices, size: SplatSize) -> Result<Self, GeometryError> {
        Primitives::point_cloud(points, size).map(Self::of)
    }

    /// The same faces between other vertices. Its tree is refitted, not rebuilt, unless the shape has changed much.
    pub fn with_vertices(&self, vertices: Vertices) -> Result<Self, GeometryError> {
        let primitives = self.primitives.with_vertices(vertices)?;
        let outdated = self.bvh.load_full().or_else(|| self.outdated.load_full());
        let inherited = outdated.as_ref().map(|bvh| bvh.order().clone()).or_else(|| self.inherited.clone());
        Ok(Self {
            inherited,
            outdated: outdated.into(),
            draws: self.draws.load(Relaxed).into(),
            ..Self::of(primitives)
        })
    }

    /// The tree, if it is built and is the right one for `draws` more draws.
    pub fn ready_bvh(&self, draws: usize) -> Option<Arc<Bvh>> {
        let often = self.draws.load(Relaxed).saturating_add(draws) >= DRAWS_FOR_BEST_TREE;
        let bvh = self.bvh.load_full().filter(|bvh| bvh.order().is_best() || !often)?;
        if !bvh.order().is_best() {
            self.draws.fetch_add(draws, Relaxed);
        }
        Some(bvh)
    }

    /// The tree for `draws` more draws, built now if need be. Every tree gives the same picture.
    pub fn bvh(&self, draws: usize) -> Arc<Bvh> {
        if let Some(bvh) = self.ready_bvh(draws) {
            return bvh;
        }
        let often = self.draws.fetch_add(draws, Relaxed).saturating_add(draws) >= DRAWS_FOR_BEST_TREE;
        let refitted = self.inherited.clone().filter(|order| order.is_best() || !often);
        let outdated = self.outdated.swap(None).and_then(Arc::into_inner);
        let refitted = refitted.map(|order| Bvh::fit(self, order, outdated)).filter(|bvh| !bvh.has_decayed());
        let bvh = Arc::new(refitted.unwrap_or_else(|| {
            // A shape that has just torn its tree apart may well do so again: it must earn the best one anew.
            let torn = self.inherited.as_ref().is_some_and(Order::is_best) && draws < DRAWS_FOR_BEST_TREE;
            if torn {
                self.draws.store(draws, Relaxed);
            }
            Bvh::fit(self, if often && !torn { Order::best(self) } else { Order::quick(self) }, None)
        }));
        self.bvh.store(Some(bvh.clone()));
        bvh
    }
}
