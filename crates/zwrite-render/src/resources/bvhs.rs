//! When each mesh gets which BVH.
//!
//! A first image should come quickly, so it uses the quick BVH. The refined one draws up to four times as fast, but takes
//! as long to build as ten to twenty frames. So once a mesh has been drawn a few times, each frame that draws it works on
//! the refined BVH for part of its own time, and no frame stalls. New vertices refit the last BVH.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use zwrite_core::cache::{Cache, Entry, Lazy, WeakIdentity};
use zwrite_core::geometry::Primitives;
use zwrite_core::parallel;
use zwrite_raster::{Bvh, Fitter, Order, Sorter};

/// Refining begins once a mesh's faces have been drawn this often.
const DRAWS_TO_START_REFINING: usize = 4;
/// A first call that draws a mesh this often builds the refined BVH and no other.
const DRAWS_TO_SKIP_QUICK: usize = 8;
/// A later call that draws a mesh this often takes longer than refining does, and so finishes that before it starts.
const DRAWS_TO_REFINE_AT_ONCE: usize = 32;
/// The quick BVH of a mesh with more triangles is at its worst, with packets far smaller than a pixel. Such a mesh is
/// refined from its second draw, and each frame may take as long as the first did.
const HUGE_TRIANGLES: usize = 4_000_000;
/// The triangles that each thread takes through one step of refining, which is under half a millisecond.
const STEP_TRIANGLES: usize = 8192;
/// A huge mesh takes this many steps for a pass over its triangles. Small steps would leave long runs to one thread.
const STEPS_A_HUGE_PASS: usize = 2;

/// What is kept for a mesh's faces, whatever their vertices.
#[derive(Default)]
struct Faces {
    draws: AtomicUsize,
    /// The best order so far, which new vertices are fitted to.
    order: ArcSwapOption<Order>,
    sorter: Mutex<Option<Sorter>>,
    /// The BVH of vertices that are gone, until its memory is taken for the next.
    spare: ArcSwapOption<Bvh>,
}

/// What is kept for a mesh's faces with one set of vertices.
struct Kept {
    faces: Arc<Faces>,
    vertices: WeakIdentity,
    bvh: Lazy<Bvh>,
    /// How long the first BVH took to build, in microseconds.
    build_time: AtomicU64,
    fitter: Mutex<Option<Fitter>>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        if !self.vertices.exists() {
            self.faces.spare.store(self.bvh.get());
        }
    }
}

/// Work that is under way, unless another thread is at it. Nobody waits for these locks, so a `fork` can come at any time.
fn unless_busy<T>(work: &Mutex<Option<T>>) -> Option<MutexGuard<'_, Option<T>>> {
    match work.try_lock() {
        Ok(guard) => Some(guard),
        // Each step takes the work out first, so one that unwound has left nothing half done.
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// One mesh's place in a cache.
pub(crate) struct MeshBvh<'a> {
    primitives: &'a Primitives,
    kept: Entry<Kept>,
    /// How often the call draws the mesh.
    draws: usize,
    /// Whether these vertices had no BVH before the call.
    is_new: bool,
}

impl<'a> MeshBvh<'a> {
    pub(crate) fn find(cache: &Arc<Cache>, primitives: &'a Primitives, draws: usize) -> Self {
        let kept = cache.owned(primitives.identity(), &[], || Kept {
            faces: cache.owned(primitives.topology(), &[], Faces::default).shared(),
            vertices: primitives.identity().downgrade(),
            bvh: Lazy::default(),
            build_time: AtomicU64::new(0),
            fitter: Mutex::default(),
        });
        kept.faces.draws.fetch_add(draws.min(DRAWS_TO_START_REFINING), Relaxed);
        let is_new = kept.bvh.get().is_none();
        Self { primitives, kept, draws, is_new }
    }

    /// What [`get`](Self::get) gives, if that takes no work.
    pub(crate) fn ready(&self) -> Option<Arc<Bvh>> {
        self.kept.bvh.get().filter(|bvh| bvh.order().is_refined() || self.draws < DRAWS_TO_REFINE_AT_ONCE)
    }

    /// The BVH to draw with, which is built now if need be.
    pub(crate) fn get(&self) -> Arc<Bvh> {
        let bvh = self.kept.bvh.get_or_build(|| {
            let start = Instant::now();
            let bvh = self.record(self.build());
            self.kept.build_time.store(start.elapsed().as_micros() as u64, Relaxed);
            bvh
        });
        if self.draws >= DRAWS_TO_REFINE_AT_ONCE {
            while self.refine(usize::MAX) {}
        }
        self.kept.bvh.get().unwrap_or(bvh)
    }

    fn build(&self) -> Bvh {
        let faces = &self.kept.faces;
        let earlier = faces.order.load_full();
        let skips_quick = self.draws >= DRAWS_TO_SKIP_QUICK;
        if let Some(order) = earlier.filter(|order| order.is_refined() || !skips_quick) {
            let spare = faces.spare.swap(None).and_then(Arc::into_inner);
            let refitted = Bvh::fit(self.primitives, Order::clone(&order), spare);
            if !refitted.has_decayed() {
                return refitted;
            }
            // A shape that has just torn its BVH apart may well do so again, so it must earn a refined one anew.
            faces.draws.store(self.draws.min(DRAWS_TO_START_REFINING), Relaxed);
            unless_busy(&faces.sorter).into_iter().for_each(|mut sorter| *sorter = None);
        }
        let quick = Order::quick(self.primitives);
        let order = if skips_quick { Sorter::new(quick).finish(self.primitives) } else { quick };
        Bvh::fit(self.primitives, order, None)
    }

    /// Makes a new BVH's order the one for later vertices, and counts its memory.
    fn record(&self, bvh: Bvh) -> Arc<Bvh> {
        self.kept.faces.order.store(Some(Arc::new(bvh.order().clone())));
        self.kept.set_bytes(bvh.bytes());
        Arc::new(bvh)
    }

    /// Works on the refined BVH, if the mesh has earned one. The call finished drawing at `drawn`, and can spare
    /// `spare_time` after that.
    pub(crate) fn refine_after(&self, drawn: Instant, spare_time: Duration) {
        let draws = self.kept.faces.draws.load(Relaxed);
        let (deadline, step) = if self.primitives.len() > HUGE_TRIANGLES && !self.is_new {
            let build_time = Duration::from_micros(self.kept.build_time.load(Relaxed));
            (drawn + spare_time.max(build_time), self.primitives.len() / STEPS_A_HUGE_PASS)
        } else if draws >= DRAWS_TO_START_REFINING {
            (drawn + spare_time, STEP_TRIANGLES * parallel::available())
        } else {
            return;
        };
        let mut start = Instant::now();
        while start < deadline && self.refine(step) {
            let end = Instant::now();
            // The next step will take about as long as this one did.
            if end + (end - start) > deadline {
                break;
            }
            start = end;
        }
    }

    /// Does one step of refining, and says whether this thread can do another.
    fn refine(&self, triangles: usize) -> bool {
        let Some(current) = self.kept.bvh.get().filter(|bvh| !bvh.order().is_refined()) else { return false };
        match self.kept.faces.order.load_full().filter(|order| order.is_refined()) {
            Some(order) => self.fit(&order, &current, triangles),
            None => self.sort(&current, triangles),
        }
    }

    fn sort(&self, current: &Bvh, triangles: usize) -> bool {
        let Some(mut place) = unless_busy(&self.kept.faces.sorter) else { return false };
        let mut sorter = place.take().unwrap_or_else(|| Sorter::new(current.order().clone()));
        match sorter.step(self.primitives, triangles) {
            Some(order) => self.kept.faces.order.store(Some(Arc::new(order))),
            None => *place = Some(sorter),
        }
        true
    }

    fn fit(&self, order: &Order, current: &Bvh, triangles: usize) -> bool {
        let Some(mut place) = unless_busy(&self.kept.fitter) else { return false };
        let mut fitter = place.take().unwrap_or_else(|| Fitter::new(self.primitives, order.clone(), None));
        if !fitter.step(self.primitives, triangles) {
            *place = Some(fitter);
            return true;
        }
        let refined = fitter.into_bvh(self.primitives);
        if refined.has_decayed() {
            // The order was made for very different vertices, so refining starts again from these.
            self.kept.faces.order.store(Some(Arc::new(current.order().clone())));
        } else {
            self.kept.bvh.set(self.record(refined));
        }
        true
    }
}
