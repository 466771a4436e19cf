//! Frustum culling: where a vector of bounding boxes falls on the image, and how near each can come.
//!
//! A box is projected as a centre and half sides, so that its reach along any direction is one dot product (Arvo,
//! "Transforming Axis-Aligned Bounding Boxes", *Graphics Gems*, 1990). Every answer errs towards "may be seen", by more
//! than rounding and snapping can add, so culling never changes a pixel. For the same reason these steps may be fused.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::{three, unrolled};

use super::transform::{BoxTransform, ROUNDING};
use crate::bvh::Node;
use crate::screen::depth_plane::OVERSHOOT;
use crate::screen::tie_margin::MOST_NEAR_SHARE;
use crate::screen::window::Window;

/// The share by which a box's nearest key is raised. A fragment's key may pass its corners' by [`OVERSHOOT`], it may
/// still tie with a key [`MOST_NEAR_SHARE`] greater, and both it and the bound are rounded.
const KEY_MARGIN: f32 = OVERSHOOT + MOST_NEAR_SHARE + ROUNDING;
/// Twice the 1/512 pixel that snapping can move a vertex by.
const SNAPPING: f32 = 1.0 / 256.0;
/// A box counts as in front of the eye if its nearest depth is more than this share of its centre's. The subtraction
/// that gives the nearest depth then loses at most ten bits, so its sign is sure.
const LEAST_NEAREST_SHARE: f32 = 1.0 / 1024.0;
/// The least depth that is divided by, which keeps the quotient finite.
const LEAST_DEPTH: f32 = 1e-30;
/// A box is tested against the window's planes if it is fewer than this many of its half depths from the eye. The
/// value is empirical, and affects only speed.
const DEEP_BOX_DISTANCE: f32 = 8.0;
/// The window's planes are moved out by half a pixel, and by this share of the window's last coordinate. That is an
/// empirical margin for the cancellation in forming a plane's normal.
const PLANE_ROUNDING: f32 = 1.0 / 1024.0;

/// The screen-space bounds of a vector of boxes, as seen through a window.
pub(super) struct Footprints<L: Lanes> {
    /// A bit for each box that may hold a sample.
    pub seen: u64,
    /// The first sample that each box may hold, along x and y.
    pub first: [L::F; 2],
    /// The last sample that each box may hold, along x and y.
    pub last: [L::F; 2],
    /// Along x and along y, the least and the greatest of the pixels whose samples each box may hold, before they are rounded to whole
    /// ones. They mean nothing where `key` is `f32::MAX`.
    pub extent: [[L::F; 2]; 2],
    /// No fragment from the box has a greater key, or is nearly tied with a greater key. This is `f32::MAX` for a box
    /// that reaches behind the eye, and `radius` and `margin` then mean nothing.
    pub key: L::F,
    /// The greatest depth of any point of the box.
    pub farthest: L::F,
    /// No point of the box lands further than this from its centre along x or y, in pixels.
    pub radius: L::F,
    /// The error of [weak perspective](super::transform::Transform::weak_perspective) about any of the box's samples:
    /// how far it can put a vertex from where set-up does, in pixels.
    pub margin: L::F,
}

impl<L: Lanes> Footprints<L> {
    /// For each box, a bit for each of the window's grids on which it may hold a sample.
    #[inline(always)]
    pub(super) fn grids(&self, l: L, window: &Window) -> L::I {
        let mut grids = l.int(0);
        for offset in window.offsets.iter().rev() {
            // The extent allows for any offset, so this takes that back and allows for one.
            let [across, down] = unrolled!(0 1, axis => {
                let [least, most] = self.extent[axis];
                (least + (window.spread - offset[axis])).ceil().simd_le(most - (window.spread + offset[axis]))
            });
            // A true lane of a mask is −1.
            grids = grids + grids - (across & down).to_vector();
        }
        grids
    }

    /// No fragment from each box has a lesser key.
    #[inline(always)]
    pub(super) fn least_key(&self, l: L, orthographic: bool) -> L::F {
        let key = if orthographic { -self.farthest } else { l.float(1.0) / self.farthest };
        key - key.abs() * KEY_MARGIN
    }
}

/// Projects the vector of `node`'s children that starts at `first_child`.
#[inline(always)]
pub(super) fn footprints<L: Lanes>(
    l: L,
    node: &Node,
    first_child: usize,
    transform: &BoxTransform,
    window: &Window,
) -> Footprints<L> {
    // A triangle or a splat can cover a pixel's sample from this many pixels away.
    let padding = SNAPPING + window.reach + transform.splat_pixels;
    let whole_window = Footprints {
        seen: (1 << L::N) - 1,
        first: [l.float(window.first[0]), l.float(window.first[1])],
        last: [l.float(window.last[0]), l.float(window.last[1])],
        extent: [[l.float(0.0); 2]; 2],
        key: l.float(f32::MAX),
        farthest: l.float(f32::MAX),
        radius: l.float(f32::MAX),
        margin: l.float(f32::MAX),
    };
    if transform.overflows {
        return whole_window;
    }
    let boxes = ViewBoxes::new(l, node, first_child, transform);
    if transform.orthographic {
        boxes.orthographic(l, whole_window, window, padding)
    } else {
        boxes.perspective(l, whole_window, window, padding)
    }
}

/// A vector of boxes that have been transformed, but not yet divided by their depth.
struct ViewBoxes<'a, L: Lanes> {
    /// The rows that give x, y and depth.
    rows: &'a [[f32; 4]; 3],
    /// The half sides in the node's axes, grown to allow for rounding.
    half_sides: [L::F; 3],
    /// The (x, y, depth) of the centre.
    centre: [L::F; 3],
    /// How far the box reaches from its centre in depth.
    half_depth: L::F,
    /// The least depth.
    nearest: L::F,
    /// The greatest depth.
    farthest: L::F,
    /// How many pixels, at w = 1, rounding can move a vertex that is projected straight from the BVH's coordinates.
    vertex_rounding: L::F,
}

impl<'a, L: Lanes> ViewBoxes<'a, L> {
    #[inline(always)]
    fn new(l: L, node: &Node, first_child: usize, transform: &'a BoxTransform) -> Self {
        let low = three!(axis => l.floats(&node.low[axis], first_child) - transform.anchor[axis]);
        let high = three!(axis => l.floats(&node.high[axis], first_child) - transform.anchor[axis]);
        let middle = three!(axis => (low[axis] + high[axis]) * 0.5);

        // Rounding is in proportion to the distance from the anchor, so it acts like a move by a share of that.
        let distance = three!(axis => high[axis].max(-low[axis]));
        let slack = distance[0].max(distance[1]).max(distance[2]) * transform.rounding + transform.slack;
        let half_sides = three!(axis => high[axis] - middle[axis] + slack);

        let rows = &transform.rows;
        let centre = three!(i => apply_row(l, rows[i], middle));
        let half_depth = extent::<L>(half_sides, three!(axis => l.float(rows[2][axis])));
        Self {
            rows,
            half_sides,
            centre,
            half_depth,
            nearest: centre[2] - half_depth,
            farthest: centre[2] + half_depth,
            vertex_rounding: slack.max(transform.anchor_reach * ROUNDING) * transform.gain,
        }
    }

    /// Narrows `whole_window` to each box's footprint under an orthographic projection, which is linear.
    #[inline(always)]
    fn orthographic(&self, l: L, whole_window: Footprints<L>, window: &Window, padding: f32) -> Footprints<L> {
        let Self { rows, centre, nearest, .. } = *self;
        let Footprints { mut first, mut last, extent: mut reached, .. } = whole_window;
        let mut radius = l.float(0.0);
        for axis in 0..2 {
            let half_width = extent::<L>(self.half_sides, three!(i => l.float(rows[axis][i])));
            let rounding = (centre[axis].abs() + rows[axis][3].abs()) * ROUNDING;
            let reach = half_width + (rounding + padding);
            radius = radius.max(reach);
            reached[axis] = [centre[axis] - reach, centre[axis] + reach];
            first[axis] = reached[axis][0].ceil().max(first[axis]);
            last[axis] = reached[axis][1].floor().min(last[axis]);
        }
        let seen = self.farthest.simd_gt(0.0) & holds_a_sample::<L>(first, last);
        let key = nearest.abs() * KEY_MARGIN - nearest;

        // Weak perspective is exact here, but for the rounding of the translation less the sample.
        let translation = rows[0][3].abs().max(rows[1][3].abs()) + window.last[0].max(window.last[1]);
        let margin = self.vertex_rounding + (translation * ROUNDING + padding - window.spread);
        Footprints {
            seen: seen.to_bitmask(),
            first,
            last,
            extent: reached,
            key,
            farthest: self.farthest,
            radius,
            margin,
        }
    }

    /// Narrows `whole_window` to each box's footprint under perspective.
    ///
    /// Let the centre land on the pixel m. A point d from the centre lands on (x + row·d) / (w + depth_row·d), which is
    /// m + (row − m·depth_row)·d / depth. The numerator is greatest at a corner, and the depth is at least `nearest`.
    #[inline(always)]
    fn perspective(&self, l: L, whole_window: Footprints<L>, window: &Window, padding: f32) -> Footprints<L> {
        let Self { rows, half_sides, centre, half_depth, nearest, farthest, .. } = *self;
        let Footprints { mut first, mut last, extent: mut reached, .. } = whole_window;
        let in_front = nearest.simd_gt(centre[2].abs() * LEAST_NEAREST_SHARE + LEAST_DEPTH);
        let inverse_depth = l.float(1.0) / centre[2];
        let key = l.float(1.0 + KEY_MARGIN) / nearest;
        let pixel = [centre[0] * inverse_depth, centre[1] * inverse_depth];

        // Along x and y: the numerator for each half side, and the pixels that rounding and `padding` add.
        let mut sides = [[l.float(0.0); 3]; 2];
        let mut error = [l.float(0.0); 2];
        let mut radius = l.float(0.0);
        for axis in 0..2 {
            sides[axis] = three!(i => pixel[axis].mul_sub(l.float(rows[2][i]), l.float(rows[axis][i])) * half_sides[i]);
            // Both the centre's pixel and a vertex's are rounded.
            error[axis] = pixel[axis].abs().mul_add(l.float(2.0 * ROUNDING), l.float(padding));
            let numerator = sides[axis][0].abs() + sides[axis][1].abs() + sides[axis][2].abs();
            let reach = numerator.mul_add(key, error[axis]);
            radius = radius.max(reach);
            reached[axis] = [pixel[axis] - reach, pixel[axis] + reach];
            first[axis] = in_front.select(reached[axis][0].ceil().max(first[axis]), first[axis]);
            last[axis] = in_front.select(reached[axis][1].floor().min(last[axis]), last[axis]);
        }
        let mut seen = farthest.simd_gt(0.0) & holds_a_sample::<L>(first, last);

        // Where the rectangle holds at most 2×2 samples, the box's silhouette often holds none. That test pays once
        // more than a quarter of the lanes can gain from it.
        let is_tiny = seen & in_front & (last[0] - first[0]).max(last[1] - first[1]).simd_le(1.0);
        if is_tiny.to_bitmask().count_ones() as usize > L::N / 4 {
            let columns = [first[0] - pixel[0], last[0] - pixel[0]];
            let sample_rows = [first[1] - pixel[1], last[1] - pixel[1]];
            // A point that lands within `error` of a sample at offset s has the numerator (s ± error)·depth. That is
            // within error·farthest + |s|·half_depth of s times the centre's depth.
            let greatest_offset = (-columns[0]).max(columns[1]).max((-sample_rows[0]).max(sample_rows[1]));
            let margin = error[0].max(error[1]) * farthest + greatest_offset * half_depth;
            let sides = [three!(i => sides[0][i] * inverse_depth), three!(i => sides[1][i] * inverse_depth)];
            seen &= !is_tiny | silhouette_holds::<L>(l, sides, margin * inverse_depth, columns, sample_rows);
        }

        // The rectangle is loose for a box that is deep for its distance, so such boxes face the window's planes too.
        if (seen & (half_depth * DEEP_BOX_DISTANCE).simd_gt(nearest)).any_true() {
            seen = self.cull_by_side_planes(l, seen, window, padding);
        }

        // Weak perspective scales a vertex's offset from a sample by depth·key, which is from 1 to farthest·key. The
        // offset is at most twice the radius.
        let scale_error = farthest.mul_sub(key, l.float(1.0));
        // Each grid is tested at its own offset, so the spread of those is no error.
        let pixel_error = error[0].max(error[1]) - window.spread;
        let margin = self.vertex_rounding.mul_add(key, scale_error.mul_add(radius * 2.0, pixel_error));
        let key = in_front.select(key, l.float(f32::MAX));
        Footprints {
            seen: seen.to_bitmask(),
            first,
            last,
            extent: reached,
            key,
            farthest: self.farthest,
            radius,
            margin,
        }
    }

    /// Takes from `seen` the boxes that lie wholly outside one of the four planes through the eye and the window's
    /// sides. The plane through the column c is x − c·depth = 0. No division is needed, so a box may reach behind the
    /// eye.
    #[inline(always)]
    fn cull_by_side_planes(&self, l: L, mut seen: L::M, window: &Window, padding: f32) -> L::M {
        let Self { rows, centre, .. } = *self;
        for axis in 0..2 {
            let margin = 0.5 + padding + window.last[axis] * PLANE_ROUNDING;
            for (side, inwards) in [(window.first[axis] - margin, 1.0), (window.last[axis] + margin, -1.0)] {
                let normal = three!(i => l.float(rows[axis][i] - side * rows[2][i]));
                let centre_inside = (centre[axis] - centre[2] * side) * inwards;
                seen &= (centre_inside + extent::<L>(self.half_sides, normal)).simd_ge(0.0);
            }
        }
        seen
    }
}

/// Applies one row of an affine map to points. It is fused where that is quicker, so it serves for culling alone.
#[inline(always)]
pub(super) fn apply_row<L: Lanes>(l: L, row: [f32; 4], [x, y, z]: [L::F; 3]) -> L::F {
    x.mul_add(l.float(row[0]), y.mul_add(l.float(row[1]), z.mul_add(l.float(row[2]), l.float(row[3]))))
}

/// How far boxes with these half sides reach from their centres along `direction`.
#[inline(always)]
fn extent<L: Lanes>([x, y, z]: [L::F; 3], direction: [L::F; 3]) -> L::F {
    x.mul_add(direction[0].abs(), y.mul_add(direction[1].abs(), z * direction[2].abs()))
}

/// The lanes whose rectangle of samples is not empty.
#[inline(always)]
fn holds_a_sample<L: Lanes>(first: [L::F; 2], last: [L::F; 2]) -> L::M {
    first[0].simd_le(last[0]) & first[1].simd_le(last[1])
}

/// Whether a box's silhouette comes within `margin`, along x and y, of any of the four samples in two `columns` and two
/// `rows`, which are counted from the box's centre.
///
/// The box's half sides land on the image as the vectors g₀, g₁ and g₂, whose coordinates are `x` and `y`. They span a
/// hexagon, and this is the separating axis test on its three edge directions. Across gᵢ the hexagon reaches
/// |gᵢ×gᵢ₊₁| + |gᵢ×gᵢ₊₂|, the margin adds margin·(|xᵢ| + |yᵢ|), and the sample s lies at gᵢ×s.
#[inline(always)]
fn silhouette_holds<L: Lanes>(l: L, [x, y]: [[L::F; 3]; 2], margin: L::F, columns: [L::F; 2], rows: [L::F; 2]) -> L::M {
    let areas = three!(i => x[i].mul_sub(y[(i + 1) % 3], y[i] * x[(i + 1) % 3]).abs());
    let mut separations = [l.float(f32::MIN); 4];
    for i in 0..3 {
        let limit = margin.mul_add(x[i].abs() + y[i].abs(), areas[i] + areas[(i + 2) % 3]);
        for sample in 0..4 {
            let separation = x[i].mul_sub(rows[sample / 2], y[i] * columns[sample % 2]).abs() - limit;
            separations[sample] = if i == 0 { separation } else { separations[sample].max(separation) };
        }
    }
    separations[0].min(separations[1]).min(separations[2].min(separations[3])).simd_le(0.0)
}
