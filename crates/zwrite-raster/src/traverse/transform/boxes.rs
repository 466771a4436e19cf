//! The transform as culling applies it to a BVH's boxes, with the margins that allow for rounding.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use glam::{Vec3, Vec4};
use zwrite_core::simd::Lanes;
use zwrite_core::{Projection, three};

use super::{AnchoredMap, Transform};
use crate::bvh::Bvh;
use crate::bvh::orient::Frame;

/// The share of a value that is allowed for rounding in `f32`.
///
/// One operation errs by at most ε/2, so this covers 32 in a row. Projecting a vertex or a box's centre takes about
/// eight: rounding the matrix, subtracting the anchor, a dot product and the division. The factor of four that is left
/// is an empirical margin for cancellation within the dot product.
pub(crate) const ROUNDING: f32 = 16.0 * f32::EPSILON;
/// The cancellation that [`ROUNDING`] has room for.
const CANCELLATION_ALLOWED: f64 = 4.0;

/// The part of a [`Transform`] that only culling uses.
#[derive(Clone, Copy, Debug)]
pub(super) struct BoxPlacement {
    /// The rows that give x, y and w from the BVH's own coordinates. They lose precision far from its origin.
    bvh_rows: [[f32; 4]; 3],
    /// The point that boxes are measured from, in the BVH's coordinates.
    anchor: [f32; 3],
    /// The (x, y, depth) of that point.
    translation: [f32; 3],
    /// See [`BoxTransform::slack`].
    slack: f32,
    /// See [`BoxTransform::rounding`].
    rounding: f32,
    /// See [`BoxTransform::gain`].
    gain: f32,
}

impl BoxPlacement {
    /// `splat_reach` is how far a point's square reaches from it, in the mesh's units.
    #[inline(always)]
    pub(super) fn new(projection: &Projection, bvh: &Bvh, map: &AnchoredMap, splat_reach: f32) -> Self {
        let vertex_anchor = map.anchor - bvh.origin;
        let mut anchor = vertex_anchor;
        let mut translation = map.exact.translation;
        let mut anchor_slack = ROUNDING * map.anchor.distance(map.eye) as f32;
        // Boxes grow by a share of their distance from their anchor. Under the cameras that need `f64` that would be
        // many pixels, so a mesh that lies away from the eye has its boxes measured from its own middle.
        if map.needs_f64 {
            let (middle, half_sides) = bvh.bounds();
            if middle.distance(map.eye) > 2.0 * half_sides.length() {
                anchor = (middle - bvh.origin).as_vec3().as_dvec3();
                translation = map.exact.transform_point3(anchor - vertex_anchor);
                anchor_slack = 0.0;
            }
        }

        let mut bvh_rows = map.rows_with(map.exact.transform_point3(-vertex_anchor));
        if projection.orthographic {
            bvh_rows[2] = [0.0, 0.0, 0.0, 1.0];
        }

        let excess_cancellation =
            if projection.orthographic { 1.0 } else { (map.cancellation / CANCELLATION_ALLOWED).max(1.0) };

        // A pixel is x/w, so a step moves it by (dx − pixel·dw)/w, and the pixel is at most the image's longer side.
        let row_sums = map.row_sums();
        let longer_side = projection.size[0].max(projection.size[1]) as f64;
        let gain_through_w = if projection.orthographic { 0.0 } else { row_sums.z * longer_side };
        Self {
            bvh_rows,
            anchor: anchor.as_vec3().into(),
            translation: translation.as_vec3().into(),
            slack: bvh.slack + splat_reach + anchor_slack,
            rounding: ROUNDING * excess_cancellation as f32,
            gain: (row_sums.x.max(row_sums.y) + gain_through_w) as f32,
        }
    }
}

/// The map from one node's boxes to the image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoxTransform {
    /// The point that the boxes are measured from, in the node's axes.
    pub anchor: [f32; 3],
    /// The rows that give x, y and depth from an offset from the anchor. The last column is the translation.
    pub rows: [[f32; 4]; 3],
    /// What is added to every box's half sides, for splats and for the rounding that does not depend on its position.
    pub slack: f32,
    /// The share of its distance from the anchor by which a box's half sides also grow.
    pub rounding: f32,
    /// The most pixels that a point of the image moves by at w = 1, for up to one unit along each of the mesh's axes.
    pub gain: f32,
    /// How far the anchor is from the BVH's origin along any axis.
    pub anchor_reach: f32,
    /// How far past its point a splat reaches, in pixels, beside what `slack` allows for.
    pub splat_pixels: f32,
    /// Whether there is no perspective divide.
    pub orthographic: bool,
    /// Whether `f32` could overflow, so that no box may be culled.
    pub overflows: bool,
}

impl Transform {
    /// The map for a node's boxes, which are oriented along `frame` or else along the mesh's own axes.
    #[inline(always)]
    pub(crate) fn for_boxes_in(&self, frame: Option<&Frame>) -> BoxTransform {
        let mut rows = three!(i => Vec4::from(self.rows[i]).truncate());
        let mut anchor = Vec3::from(self.boxes.anchor);
        if let Some(Frame { centre, axes }) = frame {
            rows = three!(i => axes * rows[i]);
            anchor = axes * (anchor - centre);
        }
        BoxTransform {
            rows: three!(i => rows[i].extend(self.boxes.translation[i]).into()),
            anchor: anchor.into(),
            slack: self.boxes.slack,
            rounding: self.boxes.rounding,
            gain: self.boxes.gain,
            anchor_reach: Vec3::from(self.boxes.anchor).abs().max_element(),
            splat_pixels: self.splat[0],
            orthographic: self.orthographic,
            overflows: self.overflows,
        }
    }

    /// An affine map from the BVH's coordinates to pixels, counted from `sample`, for points whose key is about `key`.
    ///
    /// A point's true offset is (x − w·sample)/w. This map multiplies by `key` in place of dividing by w, which is
    /// known as weak perspective.
    #[inline(always)]
    pub(crate) fn weak_perspective<L: Lanes>(&self, l: L, sample: [f32; 2], key: f32) -> [[f32; 4]; 2] {
        let [x, y, w] = three!(i => f32x4::from_slice(l, &self.boxes.bvh_rows[i]));
        let scale = if self.orthographic { 1.0 } else { key };
        [((x - w * sample[0]) * scale).to_array(), ((y - w * sample[1]) * scale).to_array()]
    }
}
