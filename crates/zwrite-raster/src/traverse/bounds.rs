//! Where a vector of boxes falls on the image. Every answer errs towards "may be seen", by more than rounding and
//! snapping can add, so culling never changes a pixel.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::three;

use super::transform::BoxTransform;
use crate::bvh::Node;
use crate::screen::depth_plane::OVERSHOOT;
use crate::screen::tie_margin::MOST_NEAR_SHARE;
use crate::screen::window::Window;

/// The share of a value that is allowed for the rounding of a few `f32` steps.
pub(crate) const ROUNDING: f32 = 16.0 * f32::EPSILON;
/// The share of its nearest key by which a box's fragments can pass that key, or contend with greater ones.
const KEY_MARGIN: f32 = OVERSHOOT + MOST_NEAR_SHARE + ROUNDING;
/// Twice what snapping can move a vertex by, in pixels.
const SNAPPING: f32 = 1.0 / 256.0;

/// The boxes of a vector of children, as seen through a window.
pub(crate) struct Footprints<L: Lanes> {
    /// The lanes whose box may hold a sample.
    pub seen: u64,
    /// The samples that each may hold, along x and y.
    pub first: [L::F; 2],
    pub last: [L::F; 2],
    /// No point of the box has a greater key, or is nearly tied with one.
    pub key: L::F,
    /// Where that key is finite, no point of the box lands further than this from its centre along x or y.
    pub radius: L::F,
    /// There too, how far from where set-up puts a vertex it lands if its w is taken to be 1/key, in pixels from any of
    /// the box's samples.
    pub margin: L::F,
}

/// Projects the children of `node` from `child` on.
#[inline(always)]
pub(crate) fn footprints<L: Lanes>(
    l: L,
    node: &Node,
    child: usize,
    transform: &BoxTransform,
    window: &Window,
) -> Footprints<L> {
    let slop = SNAPPING + window.reach + transform.splat_pixels;
    let whole_first = [l.float(window.first[0]), l.float(window.first[1])];
    let whole_last = [l.float(window.last[0]), l.float(window.last[1])];
    if transform.overflows {
        return Footprints {
            seen: (1 << L::N) - 1,
            first: whole_first,
            last: whole_last,
            key: l.float(f32::MAX),
            radius: l.float(f32::MAX),
            margin: l.float(f32::MAX),
        };
    }
    let low = three!(axis => l.floats(&node.low[axis], child) - transform.anchor[axis]);
    let high = three!(axis => l.floats(&node.high[axis], child) - transform.anchor[axis]);
    let centre = three!(axis => (low[axis] + high[axis]) * 0.5);
    let reach = three!(axis => high[axis].max(-low[axis]));
    let slack = reach[0].max(reach[1]).max(reach[2]) * transform.rounding + transform.slack;
    let half = three!(axis => high[axis] - centre[axis] + slack);

    let (rows, projected) = (&transform.rows, three!(i => along(l, transform.rows[i], centre)));
    let thickness = extent::<L>(half, three!(axis => l.float(rows[2][axis])));
    let (nearest, farthest) = (projected[2] - thickness, projected[2] + thickness);
    let rounding = slack.max(transform.anchor_reach * ROUNDING) * transform.gain;
    let mut seen = farthest.simd_gt(0.0);
    let (mut first, mut last, mut widest) = (whole_first, whole_last, l.float(0.0));
    if transform.orthographic {
        for axis in 0..2 {
            let radius = extent::<L>(half, three!(i => l.float(rows[axis][i])));
            let radius = radius + ((projected[axis].abs() + rows[axis][3].abs()) * ROUNDING + slop);
            widest = widest.max(radius);
            first[axis] = (projected[axis] - radius).ceil().max(first[axis]);
            last[axis] = (projected[axis] + radius).floor().min(last[axis]);
        }
        seen &= first[0].simd_le(last[0]) & first[1].simd_le(last[1]);
        let key = nearest.abs() * KEY_MARGIN - nearest;
        let offset = rows[0][3].abs().max(rows[1][3].abs()) + window.last[0].max(window.last[1]);
        let margin = rounding + (offset * ROUNDING + slop);
        return Footprints { seen: seen.to_bitmask(), first, last, key, radius: widest, margin };
    }

    // A point d from the centre lands (row − middle·depth row)·d / depth from where the centre does.
    let in_front = nearest.simd_gt(projected[2].abs() * (1.0 / 1024.0) + 1e-30);
    let (scale, key) = (l.float(1.0) / projected[2], l.float(1.0 + KEY_MARGIN) / nearest);
    let middle = [projected[0] * scale, projected[1] * scale];
    let (mut sides, mut doubt) = ([half; 2], [scale; 2]);
    for axis in 0..2 {
        sides[axis] = three!(i => middle[axis].mul_sub(l.float(rows[2][i]), l.float(rows[axis][i])) * half[i]);
        doubt[axis] = middle[axis].abs().mul_add(l.float(2.0 * ROUNDING), l.float(slop));
        let radius = (sides[axis][0].abs() + sides[axis][1].abs() + sides[axis][2].abs()).mul_add(key, doubt[axis]);
        widest = widest.max(radius);
        first[axis] = in_front.select((middle[axis] - radius).ceil().max(first[axis]), first[axis]);
        last[axis] = in_front.select((middle[axis] + radius).floor().min(last[axis]), last[axis]);
    }
    seen &= first[0].simd_le(last[0]) & first[1].simd_le(last[1]);

    // Where the rectangle holds at most 2×2 samples, the box's own outline often holds none.
    let few = seen & in_front & (last[0] - first[0]).max(last[1] - first[1]).simd_le(1.0);
    if few.to_bitmask().count_ones() as usize > L::N / 4 {
        let offsets = [first[0] - middle[0], last[0] - middle[0], first[1] - middle[1], last[1] - middle[1]];
        let reach = (-offsets[0]).max(offsets[1]).max((-offsets[2]).max(offsets[3]));
        let margin = doubt[0].max(doubt[1]) * farthest + reach * thickness;
        let sides = [three!(i => sides[0][i] * scale), three!(i => sides[1][i] * scale)];
        seen &= !few | hexagon_holds::<L>(l, sides, margin * scale, offsets);
    }

    // That bound is loose for a box that is deep for its distance, so such boxes also face the window's four planes.
    if (seen & (thickness * 8.0).simd_gt(nearest)).any_true() {
        for axis in 0..2 {
            let margin = 0.5 + slop + window.last[axis] * (1.0 / 1024.0);
            for (side, sign) in [(window.first[axis] - margin, 1.0), (window.last[axis] + margin, -1.0)] {
                let normal = three!(i => l.float(rows[axis][i] - side * rows[2][i]));
                seen &= ((projected[axis] - projected[2] * side) * sign + extent::<L>(half, normal)).simd_ge(0.0);
            }
        }
    }
    let margin =
        rounding.mul_add(key, farthest.mul_sub(key, l.float(1.0)).mul_add(widest * 2.0, doubt[0].max(doubt[1])));
    Footprints {
        seen: seen.to_bitmask(),
        first,
        last,
        key: in_front.select(key, l.float(f32::MAX)),
        radius: widest,
        margin,
    }
}

/// One row of a map, applied to points. It is fused where that is quicker, so it serves for culling alone.
#[inline(always)]
pub(crate) fn along<L: Lanes>(l: L, row: [f32; 4], [x, y, z]: [L::F; 3]) -> L::F {
    x.mul_add(l.float(row[0]), y.mul_add(l.float(row[1]), z.mul_add(l.float(row[2]), l.float(row[3]))))
}

/// How far boxes with these half sides reach from their centres along `direction`.
#[inline(always)]
fn extent<L: Lanes>(half: [L::F; 3], direction: [L::F; 3]) -> L::F {
    half[0].mul_add(direction[0].abs(), half[1].mul_add(direction[1].abs(), half[2] * direction[2].abs()))
}

/// Whether the outline of a box, whose half sides land on the image as `sides`, comes within `margin` of any of four
/// samples. `offsets` are their two x and two y, from the box's centre.
#[inline(always)]
fn hexagon_holds<L: Lanes>(l: L, [x, y]: [[L::F; 3]; 2], margin: L::F, offsets: [L::F; 4]) -> L::M {
    let areas = three!(i => x[i].mul_sub(y[(i + 1) % 3], y[i] * x[(i + 1) % 3]).abs());
    let mut beyond = [l.float(f32::MIN); 4];
    for i in 0..3 {
        let limit = margin.mul_add(x[i].abs() + y[i].abs(), areas[i] + areas[(i + 2) % 3]);
        for sample in 0..4 {
            let past = x[i].mul_sub(offsets[2 + sample / 2], y[i] * offsets[sample % 2]).abs() - limit;
            beyond[sample] = if i == 0 { past } else { beyond[sample].max(past) };
        }
    }
    beyond[0].min(beyond[1]).min(beyond[2].min(beyond[3])).simd_le(0.0)
}
