//! Triangle set-up, one triangle a lane: divide, snap, cull, and form edges and a depth plane.

use fearless_simd::prelude::*;

use crate::clip::{self, Corner, Polygon};
use crate::coverage::{self, Edges, Sink, Wide};
use crate::fragment::Source;
use crate::lanes::{Bits, Lanes, max3, min3};
use crate::plane::{OVERSHOOT, Plane};
use crate::projection::Point;
use crate::three;
use crate::window::Window;

/// Vertices are snapped to this many steps a pixel.
pub(crate) const SUBPIXELS: f32 = 256.0;
/// How far snapping can move a vertex, in pixels.
const HALF_STEP: f32 = 0.5 / SUBPIXELS;
/// Edge functions fit 32 bits for triangles of fewer pixels across than this.
const SHORT: f32 = 127.0;
/// A plane is set up in `f64` if `f32` could lose more than about this many units in the last place of a key.
const MOST_CONDITION: f32 = 16.0;

/// Which faces are left out. A front face goes round counter-clockwise as seen on the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Cull {
    /// Draw both sides.
    #[default]
    None,
    /// Leave out back faces.
    Back,
    /// Leave out front faces.
    Front,
    /// Leave out the back faces of one-sided materials.
    Material,
}

impl Cull {
    /// The lanes to leave out whatever their material, when `back` says which show their back.
    #[inline(always)]
    pub(crate) fn lanes(self, back: u64) -> u64 {
        match self {
            Self::None | Self::Material => 0,
            Self::Back => back,
            Self::Front => !back,
        }
    }
}

/// What is drawn of a whole image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frustum {
    pub size: [f32; 2],
    /// The least and the greatest key: triangles are clipped to these.
    pub keys: [f32; 2],
    /// The pixels within which `f32` places a vertex well enough: the image, and as much again all round.
    band: [[f32; 2]; 2],
    /// How far that reaches past the image.
    pub margin: f32,
}

impl Frustum {
    /// `focal` is the focal length in pixels, or 0 if it is not known.
    pub(crate) fn new(size: [usize; 2], keys: [f32; 2], focal: f32) -> Self {
        let size = size.map(|side| side as f32);
        let margin = size[0].max(size[1]).max(focal.min(1024.0));
        Self { size, keys, margin, band: [[-margin; 2], size.map(|side| side + margin)] }
    }

    /// Whether the fast path can take points whose values lie between `least` and `most`: x, y and key.
    #[inline(always)]
    fn holds<L: Lanes>(&self, least: [L::F; 3], most: [L::F; 3], w: L::F) -> L::M {
        let across = least[0].simd_ge(self.band[0][0]) & most[0].simd_le(self.band[1][0]);
        let down = least[1].simd_ge(self.band[0][1]) & most[1].simd_le(self.band[1][1]);
        across & down & least[2].simd_ge(self.keys[0]) & most[2].simd_le(self.keys[1]) & w.simd_ge(1e-30)
    }
}

/// What set-up asks about the triangles in its lanes, beside their corners.
pub(crate) trait Batch {
    /// The lanes' triangle numbers.
    fn triangles(&self) -> &[i32];
    /// The instance or draw that they belong to.
    fn owner(&self) -> u32;
    /// Whether front faces go round clockwise.
    #[inline(always)]
    fn mirrors(&self) -> bool {
        false
    }
    /// Of the lanes in `lanes`, those to leave out when `back` says which show their back.
    fn culled(&self, lanes: u64, back: u64) -> u64;
    /// Whether the corners in `f32` can be used at all.
    #[inline(always)]
    fn is_reliable(&self) -> bool {
        true
    }
    /// Whether every corner is known to be one that the fast path can take.
    #[inline(always)]
    fn is_well_inside(&self) -> bool {
        false
    }
    /// One lane's corners in full precision.
    fn exact(&self, lane: usize) -> [Point<f64>; 3];
}

/// The place and key of each fragment of each lane's small triangle.
#[derive(bytemuck::Zeroable)]
pub(crate) struct Waiting {
    fragments: [[(u32, f32); coverage::WARPED_SMALL * coverage::WARPED_SMALL]; 16],
    counts: [usize; 16],
}

impl Waiting {
    #[inline(always)]
    fn push(&mut self, lane: usize, place: usize, key: f32) {
        self.fragments[lane][self.counts[lane]] = (place as u32, key);
        self.counts[lane] += 1;
    }
}

/// Gives a closure a place where it may carry an attribute.
#[inline(always)]
fn always_inline<F: FnMut(usize, usize, f32)>(closure: F) -> F {
    closure
}

/// Draws the triangles in the lanes that `present` has bits for, on the samples of `window`.
#[inline(always)]
pub(crate) fn draw<L: Lanes, S: Sink>(
    l: L,
    corners: [Point<L::F>; 3],
    present: u64,
    batch: &impl Batch,
    (frustum, window): (&Frustum, &Window),
    (sink, waiting): (&mut S, &mut Waiting),
) {
    // Divide.
    let scale = three!(i => l.float(1.0) / corners[i].w);
    let x = three!(i => corners[i].x * scale[i]);
    let y = three!(i => corners[i].y * scale[i]);
    let (least, most) = ([min3(x), min3(y)], [max3(x), max3(y)]);
    let fast = if batch.is_well_inside() {
        present
    } else if batch.is_reliable() {
        let (key, w) = (three!(i => corners[i].k * scale[i]), min3(three!(i => corners[i].w)));
        frustum.holds::<L>([least[0], least[1], min3(key)], [most[0], most[1], max3(key)], w).to_bitmask() & present
    } else {
        0
    };

    // Drop the triangles whose box holds no sample of the window.
    let slop = HALF_STEP + window.reach;
    let first = [(least[0] - slop).ceil().max(window.first[0]), (least[1] - slop).ceil().max(window.first[1])];
    let last = [(most[0] + slop).floor().min(window.last[0]), (most[1] + slop).floor().min(window.last[1])];
    let mut live = (first[0].simd_le(last[0]) & first[1].simd_le(last[1])).to_bitmask() & fast;
    let mut careful = present & !fast;
    if careful != 0 && batch.is_reliable() {
        careful &= !outside(l, &corners, frustum, window).to_bitmask();
    }
    if live | careful == 0 {
        return;
    }

    // A long triangle's box may reach into the window where the triangle does not.
    let (width, height) = (most[0] - least[0], most[1] - least[1]);
    let short = width.max(height).simd_lt(SHORT - 2.0 * window.reach).to_bitmask();
    if live & !short != 0 {
        live &= !passes_by(l, x, y, window).to_bitmask();
    }

    // Snap, and form the edges of the short triangles.
    let pixel = [first[0].to_int::<L::I>(), first[1].to_int::<L::I>()];
    let (edges, area) = Edges::new(l, snapped_from::<L>(x, first[0]), snapped_from::<L>(y, first[1]));
    let back = area.simd_gt(0).to_bitmask() ^ if batch.mirrors() { u64::MAX } else { 0 };
    live &= !(short & (area.simd_eq(0).to_bitmask() | batch.culled(live & short, back)));

    // Most triangles far smaller than a pixel miss the one sample in their box, and need no plane.
    let single = short & (first[0].simd_eq(last[0]) & first[1].simd_eq(last[1])).to_bitmask();
    if window.warp.is_none() {
        live &= !(single & edges.miss_first_sample());
    }
    if live | careful == 0 {
        return;
    }

    let key = three!(i => corners[i].k * scale[i]);
    // Start from the topmost corner, so that coincident triangles get the same plane however they are wound.
    let second = y[1].simd_lt(y[0]) | y[1].simd_eq(y[0]) & x[1].simd_lt(x[0]);
    let (top_x, top_y) = (second.select(x[1], x[0]), y[0].min(y[1]));
    let third = y[2].simd_lt(top_y) | y[2].simd_eq(top_y) & x[2].simd_lt(top_x);
    let [px, py, pkey] = three!(a => {
        let values = [x, y, key][a];
        three!(i => third.select(values[(i + 2) % 3], second.select(values[(i + 1) % 3], values[i])))
    });

    // The depth plane, from the unsnapped corners.
    let [dx, dy, dkey] = three!(a => {
        let values = [px, py, pkey][a];
        [values[1] - values[0], values[2] - values[0]]
    });
    let inverse_area = l.float(1.0) / (dx[0] * dy[1] - dx[1] * dy[0]);
    let slope =
        [(dkey[0] * dy[1] - dkey[1] * dy[0]) * inverse_area, (dx[0] * dkey[1] - dx[1] * dkey[0]) * inverse_area];
    let (least, most) = (min3(key), max3(key));
    let (range, smaller) = (most - least, least.abs().min(most.abs()));
    let sound = ((width * height * inverse_area).abs() * range).simd_le(smaller * MOST_CONDITION).to_bitmask();
    let overshoot = (range * 0.125).min(smaller * OVERSHOOT);
    let (least, most) = ((least - overshoot).max(frustum.keys[0]), (most + overshoot).min(frustum.keys[1]));
    let mut plane = Plane { origin: [px[0], py[0]], key: pkey[0], slope, least, most };
    careful |= live & !sound;
    live &= sound;
    sink.bias(l, &mut plane);

    // Hand each to the routine for its size.
    let size = [(last[0] - first[0]).to_int::<L::I>() + 1, (last[1] - first[1]).to_int::<L::I>() + 1];
    let boxes = coverage::Boxes { first, size, start: sink.places(l, pixel) };
    let (owner, triangles) = (batch.owner(), &batch.triangles()[..L::N]);
    let source = |lane: usize, back: u64| Source::new(owner, triangles[lane], back >> lane & 1 != 0);
    let (lanes, side) = (if sink.takes_whole_triangles() { 0 } else { live & short }, size[0].max(size[1]));
    let most = if window.warp.is_some() { coverage::WARPED_SMALL } else { coverage::SMALL };
    let small = lanes & side.simd_le(most as i32).to_bitmask();
    let narrow = if window.warp.is_some() { 0 } else { lanes & size[0].simd_le(coverage::NARROW as i32).to_bitmask() };
    // Small triangles give their fragments all mixed up, so where order matters those wait for their triangle's turn.
    if small != 0 {
        if S::ORDERED {
            waiting.counts = [0; 16];
        }
        let take = always_inline(
            #[inline(always)]
            |lane: usize, place: usize, key: f32| {
                if S::ORDERED { waiting.push(lane, place, key) } else { sink.sample(place, key, source(lane, back)) }
            },
        );
        match window.warp {
            None => coverage::small(l, small, &boxes, &edges, &plane, take),
            Some(warp) => coverage::warped_small(l, small, &boxes, &edges, &plane, warp, take),
        }
    }
    for lane in Bits(if S::ORDERED { live } else { live & !small } | careful) {
        let lane = lane % L::N;
        if S::ORDERED && small >> lane & 1 != 0 {
            for &(place, key) in &waiting.fragments[lane][..waiting.counts[lane]] {
                sink.sample(place as usize, key, source(lane, back));
            }
            continue;
        }
        if narrow >> lane & 1 != 0 {
            coverage::narrow(l, lane, &boxes, &edges, &plane.lane::<L>(lane), sink, source(lane, back));
            continue;
        }
        let polygon = if careful >> lane & 1 == 0 {
            Polygon::triangle(three!(i => [snap(x[i][lane]), snap(y[i][lane])]), plane.lane::<L>(lane), false)
        } else {
            let exact = batch.exact(lane);
            let corners = three!(i => {
                let point = [x[i], y[i], key[i]];
                let fast = batch.is_reliable() && frustum.holds::<L>(point, point, corners[i].w).test(lane);
                Corner { exact: exact[i], fast: fast.then_some(three!(a => point[a][lane])) }
            });
            let Some(mut polygon) = clip::clip(corners, frustum) else { continue };
            let mut plane = polygon.plane.splat(l);
            sink.bias(l, &mut plane);
            polygon.plane = plane.lane::<L>(0);
            polygon
        };
        let turn = polygon.fan().map(coverage::area).sum::<i64>().signum();
        let back = u64::from((turn > 0) ^ polygon.reversed ^ batch.mirrors()) << lane;
        if turn != 0 && batch.culled(1 << lane, back) >> lane & 1 == 0 {
            // Snapping can fold a sliver of the fan over, and the rest covers that already.
            for corners in polygon.fan().filter(|&corners| coverage::area(corners).signum() == turn) {
                sink.triangle(l, Wide { corners, plane: polygon.plane, source: source(lane, back) }, window);
            }
        }
    }
}

/// A coordinate in 1/256 pixel.
#[inline(always)]
pub(crate) fn snap(value: f32) -> i32 {
    (value * SUBPIXELS).round_ties_even() as i32
}

/// The same for coordinates that are near a pixel, counted from there.
#[inline(always)]
fn snapped_from<L: Lanes>(values: [L::F; 3], pixel: L::F) -> [L::I; 3] {
    // A sum near this is rounded to a whole number, which stands in the float's lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let shift = pixel * -SUBPIXELS + ROUNDER;
    three!(i => (values[i] * SUBPIXELS + shift).bitcast::<L::I>() - ROUNDER.to_bits() as i32)
}

/// The triangles that the line along one of their edges keeps more than a pixel from the window.
#[inline(always)]
fn passes_by<L: Lanes>(l: L, x: [L::F; 3], y: [L::F; 3], window: &Window) -> L::M {
    let centre = [0, 1].map(|axis| window.first[axis].midpoint(window.last[axis]));
    let half = [0, 1].map(|axis| window.last[axis] - centre[axis] + window.reach + 1.0);
    let mut apart = L::M::splat(l, false);
    for i in 0..3 {
        let (next, other) = ((i + 1) % 3, (i + 2) % 3);
        let (dx, dy) = (x[next] - x[i], y[next] - y[i]);
        // Across this edge, the triangle reaches from 0 to `tip`.
        let tip = dx * (y[other] - y[i]) - dy * (x[other] - x[i]);
        let middle = dy * (x[i] - centre[0]) - dx * (y[i] - centre[1]);
        let reach = dx.abs() * half[1] + dy.abs() * half[0];
        apart |= (middle - reach).simd_gt(tip.max(0.0)) | (middle + reach).simd_lt(tip.min(0.0));
    }
    apart
}

/// The triangles that lie wholly beyond one side of the window, or behind the near plane. This needs no division, so it
/// holds for corners behind the eye.
#[inline(always)]
pub(crate) fn outside<L: Lanes>(l: L, corners: &[Point<L::F>; 3], frustum: &Frustum, window: &Window) -> L::M {
    let mut beyond = [L::M::splat(l, true); 5];
    for corner in corners {
        // A pixel for snapping, and plenty for the rounding of x, y and w.
        let doubt = corner.w.abs() * (1.0 + window.reach) + (corner.x.abs() + corner.y.abs()) * (1.0 / 256.0);
        for (axis, value) in [corner.x, corner.y].into_iter().enumerate() {
            beyond[2 * axis] &= (value + doubt).simd_lt(corner.w * window.first[axis]);
            beyond[2 * axis + 1] &= (value - doubt).simd_gt(corner.w * window.last[axis]);
        }
        beyond[4] &= (corner.w + (corner.x.abs() + corner.y.abs()) * (1.0 / 256.0 / frustum.band[1][0])).simd_lt(0.0);
    }
    beyond[0] | beyond[1] | beyond[2] | beyond[3] | beyond[4]
}
