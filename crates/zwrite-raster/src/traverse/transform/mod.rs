//! The model-view-projection transform: from a mesh's own coordinates to the image, without losing precision on the
//! way.
//!
//! This file builds the [`Transform`]. `vertices` applies it to vectors of triangles, `boxes` to the nodes of a BVH,
//! and `exact` to single triangles in `f64`. Measuring vertices from the eye is known as *relative to eye* rendering
//! (Cozzi and Ring, *3D Engine Design for Virtual Globes*, 2011).

mod boxes;
mod exact;
mod vertices;

use glam::{DAffine3, DVec3, Vec3};
use zwrite_core::geometry::{SplatSize, Style};
use zwrite_core::{Projection, three};

use crate::bvh::Bvh;
use crate::instance::Instance;
use crate::screen::frustum::LEAST_W;
use boxes::BoxPlacement;
pub(crate) use boxes::{BoxTransform, ROUNDING};
pub use vertices::Projected;

/// A pose whose axes span a volume this many times less than their lengths' product is too sheared for `f32`. The
/// limit is empirical: such a pose can lose about three bits to cancellation.
const MOST_SHEAR_FOR_F32: f64 = 8.0;
/// The greatest homogeneous coordinate that is worked with in `f32`. It leaves a factor of 34 below `f32::MAX` for
/// sums.
const MOST_COORDINATE_FOR_F32: f64 = 1e37;
/// The least and the greatest row of the map that is worked with in `f32`. Each is about 10⁸ inside the normal range.
const ROW_SUMS_FOR_F32: [f64; 2] = [1e-30, 1e30];

/// One instance's map to (x, y, depth), where x and y are those of a [`Point`](zwrite_core::Point).
///
/// Vertices are first measured from an *anchor*, which is the eye in the mesh's coordinates, rounded to `f32`. That
/// subtraction is exact for nearby vertices, so rounding in `f32` stays in proportion to a vertex's distance from the
/// eye, however large its coordinates are. For an ordinary camera that is a small share of a pixel. For an orthographic
/// camera, a very long or very wide lens, or a sheared pose it is not, and vertices are then projected in `f64`.
///
/// Both the anchor and that choice depend on the pose and the camera alone, so meshes that share vertices and a pose
/// meet without cracks.
#[derive(Clone, Copy, Debug)]
pub struct Transform {
    /// The point that vertices are measured from, in the mesh's coordinates.
    anchor: [f32; 3],
    /// The rows that give x, y and depth from a vertex's offset from the anchor. The last column is the translation.
    rows: [[f32; 4]; 3],
    /// The map that `rows` is rounded from.
    exact: DAffine3,
    /// The eye, measured from the anchor.
    eye: Vec3,
    /// The least and the greatest length that the pose gives one of the mesh's axes.
    scales: [f32; 2],
    orthographic: bool,
    /// Whether vertices are projected in `f64`.
    needs_f64: bool,
    /// The least w at which set-up's fast path may take a vertex. Below it, the anchor's own distance from the eye
    /// would dominate the vertex's rounding.
    pub(crate) min_fast_w: f32,
    /// The key at `min_fast_w`.
    pub(crate) most_fast_key: f32,
    /// Whether the map turns front faces into back faces.
    pub mirrors: bool,
    /// Whether `f32` could overflow, so that nothing may be culled and all must be set up in `f64`.
    pub(crate) overflows: bool,
    /// What culling needs beside `rows`.
    boxes: BoxPlacement,
    /// Half a splat's side, in pixels, is the greater of `splat[0]` and `splat[1] / w`.
    pub(crate) splat: [f32; 2],
}

impl Transform {
    /// The map of an instance under a projection.
    pub fn new(projection: &Projection, Instance { to_camera, bvh, geometry, .. }: &Instance) -> Self {
        let eye = to_camera.inverse().translation;
        let anchor = eye.as_vec3().as_dvec3();
        let anchor_in_camera = to_camera.transform_point3(anchor);
        let exact = map_from_anchor(projection, to_camera, anchor_in_camera);

        let conditioning = projection.conditioning();
        let scales = DVec3::from(three!(axis => to_camera.matrix3.col(axis).length()));
        let is_sheared = scales.element_product() > MOST_SHEAR_FOR_F32 * to_camera.matrix3.determinant().abs();
        let needs_f64 = projection.orthographic || conditioning.needs_f64 || is_sheared;
        let anchor_distance = anchor_in_camera.abs().max_element() as f32;
        let min_fast_w = if needs_f64 { LEAST_W } else { anchor_distance.max(LEAST_W) };

        let map = AnchoredMap { eye, anchor, exact, needs_f64, cancellation: conditioning.cancellation };
        let splat = Splat::new(geometry.style(), projection, &exact);
        Self {
            anchor: anchor.as_vec3().into(),
            rows: map.rows_with(exact.translation),
            exact,
            eye: (eye - anchor).as_vec3(),
            scales: [scales.min_element() as f32, scales.max_element() as f32],
            orthographic: projection.orthographic,
            needs_f64,
            min_fast_w,
            most_fast_key: 1.0 / min_fast_w,
            mirrors: exact.matrix3.determinant() < 0.0,
            overflows: !map.fits_f32(bvh),
            boxes: BoxPlacement::new(projection, bvh, &map, splat.reach_in_mesh),
            splat: splat.half_side,
        }
    }

    /// The point that vertices are measured from, in the mesh's coordinates.
    #[inline(always)]
    pub(crate) fn exact_anchor(&self) -> DVec3 {
        Vec3::from(self.anchor).as_dvec3()
    }
}

/// The map from a vertex's offset from the anchor to its (x, y, depth).
#[inline(always)]
fn map_from_anchor(projection: &Projection, to_camera: &DAffine3, anchor_in_camera: DVec3) -> DAffine3 {
    let mut intrinsics = projection.intrinsics;
    let mut principal_point = DVec3::ZERO;
    if projection.orthographic {
        // Without perspective, the principal point is added as it is, and not in proportion to depth.
        principal_point = intrinsics.z_axis - DVec3::Z;
        intrinsics.z_axis = DVec3::Z;
    }
    DAffine3 { matrix3: intrinsics * to_camera.matrix3, translation: intrinsics * anchor_in_camera + principal_point }
}

/// A [`Transform`] while it is being built, in full precision.
struct AnchoredMap {
    /// The eye, in the mesh's coordinates.
    eye: DVec3,
    /// The eye rounded to `f32`.
    anchor: DVec3,
    /// The map from an offset from the anchor to (x, y, depth).
    exact: DAffine3,
    /// Whether vertices are projected in `f64`.
    needs_f64: bool,
    /// The factor by which an off-centre principal point magnifies rounding.
    cancellation: f64,
}

impl AnchoredMap {
    /// The map's rows in `f32`, with `translation` as their last column.
    #[inline(always)]
    fn rows_with(&self, translation: DVec3) -> [[f32; 4]; 3] {
        three!(row => self.exact.matrix3.row(row).extend(translation[row]).as_vec4().to_array())
    }

    /// The most that x, y and depth can change by when a point moves by up to one unit along each of the mesh's axes.
    #[inline(always)]
    fn row_sums(&self) -> DVec3 {
        self.exact.matrix3.abs() * DVec3::ONE
    }

    /// Whether the map, and everything in a BVH that it is applied to, stays well within the range of `f32`.
    #[inline(always)]
    fn fits_f32(&self, bvh: &Bvh) -> bool {
        let row_sums = self.row_sums();
        let farthest_offset = (self.anchor - bvh.origin).length() + f64::from(bvh.radius);
        row_sums.max_element() * farthest_offset < MOST_COORDINATE_FOR_F32
            && row_sums.max_element() < ROW_SUMS_FOR_F32[1]
            && row_sums.min_element() > ROW_SUMS_FOR_F32[0]
    }
}

/// The size of the squares that a point cloud is drawn with, or the width of lines. It is zero for filled
/// triangles.
struct Splat {
    /// Half a side, in pixels, is the greater of `half_side[0]` and `half_side[1] / w`.
    half_side: [f32; 2],
    /// How far a square of a fixed size in the world reaches from its point along any of the mesh's axes.
    reach_in_mesh: f32,
}

impl Splat {
    #[inline(always)]
    fn new(style: Style, projection: &Projection, map: &DAffine3) -> Self {
        match style {
            Style::Triangles => Self { half_side: [0.0; 2], reach_in_mesh: 0.0 },
            Style::Lines(width) | Style::Wireframe(width) => Self { half_side: [width / 2.0, 0.0], reach_in_mesh: 0.0 },
            Style::Points(SplatSize::Pixels(side)) => {
                Self { half_side: [side.max(1.0) / 2.0, 0.0], reach_in_mesh: 0.0 }
            }
            Style::Points(SplatSize::World(side)) => {
                let half = f64::from(side) / 2.0 * projection.focal();
                let reach = map.matrix3.inverse().abs() * DVec3::new(half, half, 0.0);
                Self { half_side: [0.5, half as f32], reach_in_mesh: reach.max_element() as f32 }
            }
        }
    }
}
