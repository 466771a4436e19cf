//! The fast path of triangle set-up, with one triangle a lane: divide, bound, snap, cull, and form the edge functions
//! and the depth plane.
//!
//! Each step is taken for all vectors of a batch before the next. A step is one long chain of dependent instructions
//! that ends in a branch, so this way the processor has other work while it waits.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes, max3, min3, park};
use zwrite_core::{four, three, unrolled};

use super::clip::clip;
use super::divide::ScreenTriangles;
use super::polygon::Polygon;
use crate::bvh::WIDTH;
use crate::coverage::Sink;
use crate::coverage::boxes::{SampleBoxes, in_range};
use crate::coverage::edges::EdgeFunctions;
use crate::coverage::short::{DeferredFragments, ShortTriangles, SizeClasses};
use crate::coverage::tiny::{TINY_EXTENT, tiny};
use crate::screen::batch::Batch;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::frustum::{Frustum, separated_from_window};
use crate::screen::snap::{HALF_STEP, SUBPIXELS, snap, snap_relative};
use crate::screen::window::Window;

/// A triangle is *short* if its box, widened by the window's reach on both sides, is less than this many pixels across.
///
/// Coordinates of under 128 pixels fit an `i16` in 1/256 pixel, and their edge functions fit an `i32`. One pixel is
/// left for snapping.
const SHORT_EXTENT: f32 = 127.0;

/// The most vectors in a batch, which is when a vector has four lanes.
const MOST_VECTORS: usize = WIDTH / 4;

/// The working memory of triangle set-up, which is reused from one batch to the next.
pub(crate) struct TriangleSetup<L: Lanes> {
    vectors: [TriangleVector<L>; MOST_VECTORS],
    deferred: DeferredFragments,
}

impl<L: Lanes> TriangleSetup<L> {
    /// Working memory that holds no triangles.
    #[inline(always)]
    pub(crate) fn new(l: L) -> Self {
        Self { vectors: [TriangleVector::blank(l); MOST_VECTORS], deferred: DeferredFragments::zeroed() }
    }

    /// Sets up the batch's triangles that are in the mask `present`, and gives the sink their fragments within
    /// `window`.
    #[inline(always)]
    pub(crate) fn draw<S: Sink>(
        &mut self,
        l: L,
        batch: &impl Batch,
        present: u16,
        (frustum, window): (&Frustum, &Window),
        sink: &mut S,
    ) {
        let vectors = &mut self.vectors[..WIDTH / L::N];
        let all_lanes = (1 << L::N) - 1;
        for (i, vector) in vectors.iter_mut().enumerate() {
            let offset = i * L::N;
            let present = (u64::from(present) >> offset) & all_lanes;
            vector.offset = offset;
            vector.live = 0;
            vector.screen.needs_clipper = 0;
            if present != 0 {
                vector.screen = ScreenTriangles::divide(l, batch.corners(l, offset), present, batch, (frustum, window));
                vector.find_boxes(window, S::is_multisampled(window));
            }
        }
        for vector in vectors.iter_mut().filter(|vector| vector.live != 0) {
            vector.form_edges(l, batch, window, S::is_multisampled(window));
        }
        for vector in vectors.iter_mut().filter(|vector| vector.live != 0) {
            vector.form_plane(l, frustum, sink);
        }
        for vector in vectors.iter_mut().filter(|vector| vector.live | vector.screen.needs_clipper != 0) {
            park(vector);
            if S::ORDERED {
                vector.cover_in_order(l, batch, (frustum, window), sink, &mut self.deferred);
            } else {
                vector.cover_in_any_order(l, batch, (frustum, window), sink, &mut self.deferred);
            }
        }
    }
}

/// The first and the last pixel of the window whose sample may lie between `least` and `most`, once those are snapped.
/// Samples lie up to `reach` from their pixels.
#[inline(always)]
fn pixels_between<L: Lanes>(least: [L::F; 2], most: [L::F; 2], reach: f32, window: &Window) -> [[L::F; 2]; 2] {
    let slack = HALF_STEP + reach;
    let first = unrolled!(0 1, axis => (least[axis] - slack).ceil().max(window.first[axis]));
    let last = unrolled!(0 1, axis => (most[axis] + slack).floor().min(window.last[axis]));
    [first, last]
}

/// What the triangles of a vector have in common on all grids.
struct AllGrids<L: Lanes> {
    /// The least x and y of the snapped corners.
    least: [L::F; 2],
    /// The greatest x and y of the snapped corners.
    most: [L::F; 2],
    /// The first pixel of the box that holds the samples of every grid.
    first: [L::F; 2],
    /// The edge functions, measured from that pixel's centre.
    edges: EdgeFunctions<L>,
    /// The origin of the depth plane.
    origin: [L::F; 2],
}

/// A vector of triangles on its way through set-up. Each step fills in what later steps need.
#[derive(Clone, Copy)]
struct TriangleVector<L: Lanes> {
    /// The index in the batch of the triangle in lane 0.
    offset: usize,
    /// The corners after the perspective divide.
    screen: ScreenTriangles<L>,
    /// The mask of triangles that the fast path has yet to draw.
    live: u64,
    /// The mask of short triangles. `back` and `edges` have a meaning only for these.
    short: u64,
    /// The mask of tiny triangles, under MSAA.
    tiny: u64,
    /// The mask of back faces.
    back: u64,
    /// The last column and row of each box.
    last: [L::F; 2],
    /// The area of each triangle's whole bounding box, before it is cut to the window.
    box_area: L::F,
    boxes: SampleBoxes<L>,
    edges: EdgeFunctions<L>,
    plane: DepthPlane<L::F>,
}

impl<L: Lanes> TriangleVector<L> {
    /// A vector that holds no triangles.
    #[inline(always)]
    fn blank(l: L) -> Self {
        let floats = l.float(0.0);
        let ints = l.int(0);
        Self {
            offset: 0,
            screen: ScreenTriangles {
                x: [floats; 3],
                y: [floats; 3],
                key: [floats; 3],
                fast: [0; 3],
                needs_clipper: 0,
            },
            live: 0,
            short: 0,
            tiny: 0,
            back: 0,
            last: [floats; 2],
            box_area: floats,
            boxes: SampleBoxes { first: [floats; 2], size: [ints; 2], start: ints },
            edges: EdgeFunctions::new(l, [ints; 3], [ints; 3]).0,
            plane: DepthPlane::default().splat(l),
        }
    }

    /// Finds each triangle's bounding box, and drops the triangles whose box holds no sample of the window.
    #[inline(always)]
    fn find_boxes(&mut self, window: &Window, is_multisampled: bool) {
        let ScreenTriangles { x, y, fast, .. } = self.screen;
        let least = [min3(x), min3(y)];
        let most = [max3(x), max3(y)];
        let [first, last] = pixels_between::<L>(least, most, window.reach, window);
        let width = most[0] - least[0];
        let height = most[1] - least[1];
        let has_samples = (first[0].simd_le(last[0]) & first[1].simd_le(last[1])).to_bitmask();

        self.boxes.first = first;
        self.last = last;
        self.box_area = width * height;
        self.live = has_samples & fast[0] & fast[1] & fast[2];
        self.short = width.max(height).simd_lt(SHORT_EXTENT - 2.0 * window.reach).to_bitmask();
        if is_multisampled {
            self.tiny = width.max(height).simd_lt(TINY_EXTENT).to_bitmask();
        }
    }

    /// Snaps the short triangles, forms their edge functions, and drops the ones that are culled or cover nothing.
    #[inline(always)]
    fn form_edges(&mut self, l: L, batch: &impl Batch, window: &Window, is_multisampled: bool) {
        let ScreenTriangles { x, y, .. } = self.screen;
        let first = self.boxes.first;
        let short = self.short;
        // A long triangle's box may reach into the window where the triangle does not.
        if self.live & !short != 0 {
            std::hint::cold_path();
            self.live &= !separated_from_window(l, x, y, window).to_bitmask();
        }

        let snapped_x = snap_relative::<L>(x, first[0]);
        let snapped_y = snap_relative::<L>(y, first[1]);
        let (edges, doubled_area) = EdgeFunctions::new(l, snapped_x, snapped_y);

        let clockwise = doubled_area.simd_gt(0).to_bitmask();
        let back = clockwise ^ if batch.mirrors() { u64::MAX } else { 0 };
        let culled = batch.culled((self.live & short) << self.offset, back << self.offset) >> self.offset;
        let degenerate = doubled_area.simd_eq(0).to_bitmask();
        let mut dropped = degenerate | culled;
        // Most triangles far smaller than a pixel miss the one sample in their box, and need no plane.
        if window.warp.is_none() && !is_multisampled {
            let has_one_sample = first[0].simd_eq(self.last[0]) & first[1].simd_eq(self.last[1]);
            dropped |= has_one_sample.to_bitmask() & edges.miss_first_sample();
        }

        self.edges = edges;
        self.back = back;
        self.live &= !(short & dropped);
    }

    /// Forms the depth planes from the unsnapped corners. Triangles whose plane is ill conditioned go to the clipper.
    #[inline(always)]
    fn form_plane(&mut self, l: L, frustum: &Frustum, sink: &mut impl Sink) {
        let ScreenTriangles { x, y, key, .. } = self.screen;
        let first = self.boxes.first;
        self.boxes.size = unrolled!(0 1, axis => (self.last[axis] - first[axis]).to_int::<L::I>() + 1);
        self.boxes.start = sink.places(l, first);

        let (mut plane, well_conditioned) = DepthPlane::through(l, [x, y, key], self.box_area, frustum.keys);
        sink.bias(l, &mut plane);
        self.screen.needs_clipper |= self.live & !well_conditioned;
        self.plane = plane;
        self.live &= well_conditioned;
    }

    /// The short triangles, as the coverage routines take them.
    #[inline(always)]
    fn short_triangles<'a>(&'a self, batch: &'a impl Batch, window: &Window<'a>) -> ShortTriangles<'a, L> {
        ShortTriangles {
            boxes: &self.boxes,
            edges: &self.edges,
            plane: &self.plane,
            owner: batch.owner(),
            indices: &batch.triangles()[self.offset..][..L::N],
            back: self.back,
            warp: window.warp,
            grazing_scale: window.grazing_scale,
        }
    }

    /// Hands each triangle in turn to the coverage routine for its size.
    #[inline(always)]
    fn cover_in_order(
        &self,
        l: L,
        batch: &impl Batch,
        view: (&Frustum, &Window),
        sink: &mut impl Sink,
        deferred: &mut DeferredFragments,
    ) {
        let triangles = self.short_triangles(batch, view.1);
        let short = if sink.takes_whole_triangles() { 0 } else { self.live & self.short };
        let SizeClasses { small, narrow } = triangles.classify(short);
        triangles.cover_small(l, small, sink, deferred);
        for lane in Bits(self.live | self.screen.needs_clipper) {
            let lane = in_range::<L>(lane);
            park(self);
            if small >> lane & 1 != 0 {
                deferred.hand_over(lane, triangles.origin(lane), sink);
            } else if narrow >> lane & 1 != 0 {
                triangles.cover_narrow(l, lane, sink);
            } else {
                self.cover_large(l, lane, batch, view, sink);
            }
        }
    }

    /// Hands the triangles to the coverage routines one size after another, on every grid.
    #[inline(always)]
    fn cover_in_any_order<S: Sink>(
        &mut self,
        l: L,
        batch: &impl Batch,
        (frustum, window): (&Frustum, &Window),
        sink: &mut S,
        deferred: &mut DeferredFragments,
    ) {
        let at_most_narrow = self.short_triangles(batch, window).classify(self.live & self.short).narrow;
        for lane in Bits(self.live & !at_most_narrow | self.screen.needs_clipper) {
            park(self);
            self.cover_large(l, in_range::<L>(lane), batch, (frustum, window), sink);
        }
        if at_most_narrow == 0 {
            return;
        }
        if S::is_multisampled(window) && window.warp.is_none() && at_most_narrow & !self.tiny == 0 {
            let least = [min3(self.screen.x), min3(self.screen.y)];
            return tiny(l, &self.short_triangles(batch, window), at_most_narrow, least, window, sink);
        }
        let all_grids = if S::is_multisampled(window) { Some(self.on_all_grids()) } else { None };
        for (grid, &offset) in S::offsets(window).iter().enumerate().rev() {
            let mut lanes = at_most_narrow;
            if let Some(all_grids) = &all_grids {
                park(all_grids);
                sink.select(grid);
                lanes &= self.move_to_grid(l, all_grids, offset, window, sink);
            }
            let triangles = self.short_triangles(batch, window);
            let small = triangles.classify(lanes).small;
            triangles.cover_small(l, small, sink, deferred);
            for lane in Bits(lanes & !small) {
                park(self);
                triangles.cover_narrow(l, in_range::<L>(lane), sink);
            }
        }
    }

    /// Keeps what [`move_to_grid`](Self::move_to_grid) starts from.
    #[inline(always)]
    fn on_all_grids(&self) -> AllGrids<L> {
        let ScreenTriangles { x, y, .. } = self.screen;
        // Snapped coordinates less a grid's offset are exact, so no rounding can take a sample out of its box.
        let extremes = [min3(x), min3(y), max3(x), max3(y)];
        let [left, top, right, bottom] = four!(i => (extremes[i] * SUBPIXELS).round_ties_even() * (1.0 / SUBPIXELS));
        AllGrids {
            least: [left, top],
            most: [right, bottom],
            first: self.boxes.first,
            edges: self.edges,
            origin: self.plane.origin,
        }
    }

    /// Moves the boxes, the edge functions and the planes so that the samples at `offset` from the pixels' centres
    /// have whole coordinates. Returns the mask of the triangles whose box holds any of those.
    #[inline(always)]
    fn move_to_grid(
        &mut self,
        l: L,
        all: &AllGrids<L>,
        offset: [f32; 2],
        window: &Window,
        sink: &mut impl Sink,
    ) -> u64 {
        let least = unrolled!(0 1, axis => all.least[axis] - offset[axis]);
        let most = unrolled!(0 1, axis => all.most[axis] - offset[axis]);
        let [first, last] = pixels_between::<L>(least, most, window.warp_reach(), window);
        let size = unrolled!(0 1, axis => (last[axis] - first[axis]).to_int::<L::I>() + 1);
        self.boxes = SampleBoxes { first, size, start: sink.places(l, first) };
        self.edges = all.edges.moved_by(l, unrolled!(0 1, axis => first[axis] - all.first[axis] + offset[axis]));
        self.plane.origin = unrolled!(0 1, axis => all.origin[axis] - offset[axis]);
        size[0].min(size[1]).simd_gt(0).to_bitmask()
    }

    /// Hands the sink the triangle in `lane` as a whole, by way of the clipper if it needs that.
    #[inline(always)]
    fn cover_large(
        &self,
        l: L,
        lane: usize,
        batch: &impl Batch,
        (frustum, window): (&Frustum, &Window),
        sink: &mut impl Sink,
    ) {
        let polygon = if self.screen.needs_clipper >> lane & 1 == 0 {
            Some(self.unclipped(lane))
        } else {
            self.clipped(l, lane, batch, frustum, sink)
        };
        if let Some(polygon) = &polygon {
            polygon.draw(l, self.offset + lane, batch, window, sink);
        }
    }

    /// The triangle in `lane`, snapped, with the plane that the fast path has formed.
    #[inline(always)]
    fn unclipped(&self, lane: usize) -> Polygon {
        let ScreenTriangles { x, y, .. } = &self.screen;
        Polygon::triangle(three!(i => [snap(x[i][lane]), snap(y[i][lane])]), self.plane.lane::<L>(lane))
    }

    /// What the clipper leaves of the triangle in `lane`, with the same overshoot and depth bias as on the fast path.
    #[inline(always)]
    fn clipped(&self, l: L, lane: usize, batch: &impl Batch, frustum: &Frustum, sink: &impl Sink) -> Option<Polygon> {
        let ScreenTriangles { x, y, fast, .. } = &self.screen;
        let fast_positions = three!(i => (fast[i] >> lane & 1 != 0).then_some([x[i][lane], y[i][lane]]));
        let mut polygon = clip(batch.exact(self.offset + lane), fast_positions, frustum)?;
        let mut plane = polygon.plane.splat(l);
        plane.allow_overshoot::<L>(frustum.keys);
        sink.bias(l, &mut plane);
        polygon.plane = plane.lane::<L>(0);
        Some(polygon)
    }
}
