//! Triangle set-up, one triangle a lane: divide, snap, cull, and form edges and a depth plane.
//!
//! Each step is taken for all vectors of a batch before the next. A step is one long chain of results that wait for
//! each other and ends in a branch, so this way the processor has other work while it waits.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes, max3, min3, park};
use zwrite_core::three;

use super::clip;
use super::divide::Divided;
use super::polygon::Polygon;
use crate::bvh::WIDTH;
use crate::coverage::edges::Edges;
use crate::coverage::short::{Short, Waiting};
use crate::coverage::{Boxes, Sink};
use crate::screen::batch::Batch;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::frustum::{Frustum, passes_by};
use crate::screen::snap::{HALF_STEP, snap, snapped_from};
use crate::screen::window::Window;

/// Coordinates fit 16 bits, and edge functions 32, for triangles of fewer pixels across than this.
const SHORT: f32 = 127.0;

/// Room to set up one batch after another.
pub(crate) struct SetUp<L: Lanes> {
    vectors: [Vector<L>; 4],
    waiting: Waiting,
}

impl<L: Lanes> SetUp<L> {
    #[inline(always)]
    pub(crate) fn new(l: L) -> Self {
        Self { vectors: [Vector::blank(l); 4], waiting: Waiting::zeroed() }
    }

    /// Draws the triangles that `present` has bits for, on the samples of `window`.
    #[inline(always)]
    pub(crate) fn draw(
        &mut self,
        l: L,
        batch: &impl Batch,
        present: u16,
        (frustum, window): (&Frustum, &Window),
        sink: &mut impl Sink,
    ) {
        let vectors = &mut self.vectors[..WIDTH / L::N];
        for (i, vector) in vectors.iter_mut().enumerate() {
            let present = u64::from(present) >> (i * L::N) & ((1 << L::N) - 1);
            (vector.first, vector.live, vector.divided.careful) = (i * L::N, 0, 0);
            if present != 0 {
                vector.divided = Divided::new(l, batch.corners(l, i * L::N), present, batch, (frustum, window));
                vector.bound(window);
            }
        }
        for vector in vectors.iter_mut().filter(|vector| vector.live != 0) {
            vector.form_edges(l, batch, window);
        }
        for vector in vectors.iter_mut().filter(|vector| vector.live != 0) {
            vector.form_plane(l, frustum, sink);
        }
        for vector in vectors.iter().filter(|vector| vector.live | vector.divided.careful != 0) {
            park(vector);
            vector.cover(l, batch, (frustum, window), sink, &mut self.waiting);
        }
    }
}

/// A vector of triangles. Each step fills in what later ones need.
#[derive(Clone, Copy)]
struct Vector<L: Lanes> {
    /// Its first lane's place in the batch.
    first: usize,
    divided: Divided<L>,
    /// Bits for those that the fast path has yet to draw, those that have 32-bit edges, and those that show their back.
    live: u64,
    short: u64,
    back: u64,
    /// The last column and row of each box, and the area of the box round its corners.
    last: [L::F; 2],
    box_area: L::F,
    boxes: Boxes<L>,
    edges: Edges<L>,
    plane: DepthPlane<L::F>,
}

impl<L: Lanes> Vector<L> {
    #[inline(always)]
    fn blank(l: L) -> Self {
        let (zero, none) = (l.float(0.0), l.int(0));
        Self {
            first: 0,
            divided: Divided { x: [zero; 3], y: [zero; 3], key: [zero; 3], fast: [0; 3], careful: 0 },
            live: 0,
            short: 0,
            back: 0,
            last: [zero; 2],
            box_area: zero,
            boxes: Boxes { first: [zero; 2], size: [none; 2], start: none },
            edges: Edges::new(l, [none; 3], [none; 3]).0,
            plane: DepthPlane::default().splat(l),
        }
    }

    /// Drops the triangles whose box holds no sample of the window.
    #[inline(always)]
    fn bound(&mut self, window: &Window) {
        let (Divided { x, y, fast, .. }, slop) = (self.divided, HALF_STEP + window.reach);
        let (least, most) = ([min3(x), min3(y)], [max3(x), max3(y)]);
        let first = [(least[0] - slop).ceil().max(window.first[0]), (least[1] - slop).ceil().max(window.first[1])];
        let last = [(most[0] + slop).floor().min(window.last[0]), (most[1] + slop).floor().min(window.last[1])];
        let (width, height) = (most[0] - least[0], most[1] - least[1]);
        (self.boxes.first, self.last, self.box_area) = (first, last, width * height);
        self.live = (first[0].simd_le(last[0]) & first[1].simd_le(last[1])).to_bitmask() & fast[0] & fast[1] & fast[2];
        self.short = width.max(height).simd_lt(SHORT - 2.0 * window.reach).to_bitmask();
    }

    /// Snaps the short triangles, forms their edges, and drops those that are culled or cover nothing.
    #[inline(always)]
    fn form_edges(&mut self, l: L, batch: &impl Batch, window: &Window) {
        let (Divided { x, y, .. }, first, short) = (self.divided, self.boxes.first, self.short);
        // A long triangle's box may reach into the window where the triangle does not.
        if self.live & !short != 0 {
            std::hint::cold_path();
            self.live &= !passes_by(l, x, y, window).to_bitmask();
        }
        let (edges, turn) = Edges::new(l, snapped_from::<L>(x, first[0]), snapped_from::<L>(y, first[1]));
        let back = turn.simd_gt(0).to_bitmask() ^ if batch.mirrors() { u64::MAX } else { 0 };
        let culled = batch.culled((self.live & short) << self.first, back << self.first) >> self.first;
        let mut dropped = turn.simd_eq(0).to_bitmask() | culled;
        // Most triangles far smaller than a pixel miss the one sample in their box, and need no plane.
        if window.warp.is_none() {
            let single = first[0].simd_eq(self.last[0]) & first[1].simd_eq(self.last[1]);
            dropped |= single.to_bitmask() & edges.miss_first_sample();
        }
        (self.edges, self.back, self.live) = (edges, back, self.live & !(short & dropped));
    }

    /// The depth plane, from the unsnapped corners. Triangles for which `f32` gets it wrong take the careful path.
    #[inline(always)]
    fn form_plane(&mut self, l: L, frustum: &Frustum, sink: &mut impl Sink) {
        let (Divided { x, y, key, .. }, first) = (self.divided, self.boxes.first);
        self.boxes.size = zwrite_core::unrolled!(0 1, axis => (self.last[axis] - first[axis]).to_int::<L::I>() + 1);
        self.boxes.start = sink.places(l, first);
        let (mut plane, sound) = DepthPlane::through(l, [x, y, key], self.box_area, frustum.keys);
        sink.bias(l, &mut plane);
        self.divided.careful |= self.live & !sound;
        (self.plane, self.live) = (plane, self.live & sound);
    }

    /// Hands each triangle to the routine for its size.
    #[inline(always)]
    fn cover<S: Sink>(
        &self,
        l: L,
        batch: &impl Batch,
        (frustum, window): (&Frustum, &Window),
        sink: &mut S,
        waiting: &mut Waiting,
    ) {
        let Self { divided: Divided { x, y, careful, .. }, boxes, edges, plane, live, .. } = self;
        let (live, careful) = (*live, *careful);
        let (owner, rows) = (batch.owner(), &batch.triangles()[self.first..][..L::N]);
        let Window { warp, grazing_scale, .. } = *window;
        let triangles = Short { boxes, edges, plane, owner, rows, back: self.back, warp, grazing_scale };
        let (small, narrow) = triangles.classes(if sink.takes_whole_triangles() { 0 } else { live & self.short });
        triangles.cover_small(l, small, sink, waiting);
        for lane in Bits(if S::ORDERED { live } else { live & !small } | careful) {
            let lane = lane % L::N;
            park(self);
            if S::ORDERED && small >> lane & 1 != 0 {
                waiting.hand_over(lane, triangles.origin(lane), sink);
            } else if narrow >> lane & 1 != 0 {
                triangles.cover_narrow(l, lane, sink);
            } else {
                let polygon = if careful >> lane & 1 == 0 {
                    Some(Polygon::triangle(three!(i => [snap(x[i][lane]), snap(y[i][lane])]), plane.lane::<L>(lane)))
                } else {
                    self.clipped(l, lane, batch, frustum, sink)
                };
                if let Some(polygon) = &polygon {
                    polygon.draw(l, self.first + lane, batch, window, sink);
                }
            }
        }
    }

    /// One lane's triangle by the careful path.
    #[inline(always)]
    fn clipped(&self, l: L, lane: usize, batch: &impl Batch, frustum: &Frustum, sink: &impl Sink) -> Option<Polygon> {
        let Divided { x, y, fast, .. } = &self.divided;
        let fast = three!(i => (fast[i] >> lane & 1 != 0).then_some([x[i][lane], y[i][lane]]));
        let mut polygon = clip::clip(batch.exact(self.first + lane), fast, frustum)?;
        let mut plane = polygon.plane.splat(l);
        plane.allow_overshoot::<L>(frustum.keys);
        sink.bias(l, &mut plane);
        polygon.plane = plane.lane::<L>(0);
        Some(polygon)
    }
}
