//! Set-up of lines: a mesh's segments, or its triangles' edges for a wireframe.
//!
//! A line is clipped in `f64`, and drawn as a parallelogram of two triangles. As in OpenGL, one that is nearer level
//! than upright covers its width in each column, and any other covers that in each row.
//!
//! A segment's depth changes only along it. A wireframe's lines lie in their triangles' planes, so that they tie with
//! the same triangles drawn filled, and do not z-fight with them.

use glam::{DVec2, DVec3, DVec4, Vec4Swizzles};
use zwrite_core::ExactTriangle;
use zwrite_core::geometry::Style;
use zwrite_core::simd::{Bits, Lanes};

use super::clip::{clip_segment, key_gradient, with_gradient};
use crate::coverage::Sink;
use crate::screen::batch::Batch;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::PrimitiveId;
use crate::screen::frustum::Frustum;
use crate::screen::snap::SUBPIXELS;
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;

/// A triangle gives its edges their depth only up to this slope across them, which is 80° from head-on. The part of a line
/// that overhangs a steeper one would stand far out in front, and show through other surfaces.
const STEEPEST_SLOPE: f64 = 5.7;

/// Gives the sink the lines of the batch's faces that are in the mask `present`.
#[inline(always)]
pub(crate) fn draw_lines<L: Lanes>(
    l: L,
    batch: &impl Batch,
    present: u16,
    style: Style,
    (frustum, window): (&Frustum, &Window),
    sink: &mut impl Sink,
) {
    let mut halves = Vec::new();
    for index in Bits(present.into()) {
        let face = batch.exact(index);
        let is_back = style.has_planes() && is_clockwise(&face) ^ batch.mirrors();
        let is_culled = if style.has_planes() { batch.culled(1 << index, u64::from(is_back) << index) } else { 0 };
        if is_culled >> index & 1 == 0 {
            let source = PrimitiveId::new(batch.owner(), batch.triangles()[index], is_back);
            set_up(&face, style, source, (frustum, window), &mut halves);
        }
    }
    for half in halves {
        sink.triangle(l, half, window);
    }
}

/// The corners as homogeneous points (x, y, w, k).
fn points(face: &ExactTriangle) -> [DVec4; 3] {
    face.corners.map(|corner| DVec4::new(corner.x, corner.y, corner.w, corner.k))
}

/// Whether a triangle goes round clockwise on the image. This holds for corners behind the eye too.
fn is_clockwise(face: &ExactTriangle) -> bool {
    let [a, b, c] = points(face).map(DVec4::truncate);
    a.dot((b - a).cross(c - a)) > 0.0
}

/// Appends the two halves of each of a face's lines that may touch the window.
#[inline(never)]
fn set_up(
    face: &ExactTriangle,
    style: Style,
    source: PrimitiveId,
    (frustum, window): (&Frustum, &Window),
    halves: &mut Vec<LargeTriangle>,
) {
    let Some(width) = style.line_width().map(f64::from) else { return };
    let corners = points(face);
    let edges = if style.has_planes() { 3 } else { 1 };
    for edge in 0..edges {
        let Some(ends) = clip_segment([corners[edge], corners[(edge + 1) % 3]], frustum) else { continue };
        let Some(line) = Line::new(ends).filter(|line| line.may_touch(width, window)) else { continue };
        let in_triangle = if style.has_planes() { line.plane_of_triangle(corners, frustum) } else { None };
        let plane = in_triangle.unwrap_or_else(|| line.own_plane(frustum));
        halves.extend(line.halves(width).map(|corners| LargeTriangle { corners, plane, source }));
    }
}

/// A segment on the image.
struct Line {
    /// The x, y and key of each end, in the order of their keys.
    ends: [DVec3; 2],
    /// The axis along which the line is longer: 0 for x and 1 for y.
    major_axis: usize,
}

impl Line {
    /// Divides the ends of a clipped segment by w, unless they land on one point.
    fn new(ends: [DVec4; 2]) -> Option<Self> {
        let [mut start, mut end] = ends.map(|end| end.xyw() / end.z);
        // An edge then gets the same bits from both of its triangles.
        if [end.z, end.x, end.y] < [start.z, start.x, start.y] {
            std::mem::swap(&mut start, &mut end);
        }
        let extent = (end - start).truncate().abs();
        let is_drawn = extent.max_element() > 0.0 && start.is_finite() && end.is_finite();
        is_drawn.then_some(Self { ends: [start, end], major_axis: usize::from(extent.y > extent.x) })
    }

    /// Whether the line's bounding box may hold a sample of the window.
    fn may_touch(&self, width: f64, window: &Window) -> bool {
        let reach = width / 2.0 + f64::from(window.reach + 1.0 / SUBPIXELS);
        (0..2).all(|axis| {
            let [start, end] = self.ends.map(|end| end[axis]);
            start.min(end) - reach <= window.last[axis].into() && start.max(end) + reach >= window.first[axis].into()
        })
    }

    /// The two snapped triangles that the line covers.
    fn halves(&self, width: f64) -> [[[i32; 2]; 3]; 2] {
        let snap =
            |pixels: DVec2| (pixels * f64::from(SUBPIXELS)).to_array().map(|value| value.round_ties_even() as i32);
        let [start, end] = self.ends.map(|end| snap(end.truncate()));
        let aside = snap(DVec2::AXES[1 - self.major_axis] * (width / 2.0));
        let moved = |[x, y]: [i32; 2], sign: i32| [x + sign * aside[0], y + sign * aside[1]];
        [[moved(start, -1), moved(start, 1), moved(end, 1)], [moved(start, -1), moved(end, 1), moved(end, -1)]]
    }

    /// A plane that is flat at the farther end's key, and keeps to the keys from `least` to `most`.
    fn flat_plane(&self, [least, most]: [f64; 2], frustum: &Frustum) -> DepthPlane<f32> {
        let origin = [0, 1].map(|axis| (self.ends[0][axis] as f32).max(0.0).min(frustum.size[axis]));
        let [least, most] = [least, most].map(|key| (key as f32).max(frustum.keys[0]).min(frustum.keys[1]));
        DepthPlane { origin, key: least, slope: [0.0; 2], least, most }
    }

    /// The plane whose keys change only along the major axis.
    fn own_plane(&self, frustum: &Frustum) -> DepthPlane<f32> {
        let [start, end] = self.ends;
        let slope = (end.z - start.z) / (end[self.major_axis] - start[self.major_axis]);
        let gradient = (DVec3::AXES[self.major_axis] * slope).with_z(start.z - slope * start[self.major_axis]);
        let flat = self.flat_plane([start.z, end.z], frustum);
        with_gradient(flat, gradient).unwrap_or(flat)
    }

    /// The plane of the triangle that the line is an edge of, unless that is seen nearly edge-on.
    fn plane_of_triangle(&self, corners: [DVec4; 3], frustum: &Frustum) -> Option<DepthPlane<f32>> {
        // A triangle that passes the eye has keys up to the near plane's.
        let keys = corners.map(|corner| if corner.z > 0.0 { corner.w / corner.z } else { f64::INFINITY });
        let least = keys.into_iter().fold(self.ends[0].z, f64::min);
        let most = keys.into_iter().fold(self.ends[1].z, f64::max);
        let gradient = key_gradient(corners);
        let [constant, share] = frustum.unit_slope.map(f64::from);
        let steepest = STEEPEST_SLOPE * (constant + share * self.ends[0].z.midpoint(self.ends[1].z));
        let is_gentle = gradient[1 - self.major_axis].abs() <= steepest;
        with_gradient(self.flat_plane([least, most], frustum), gradient).filter(|_| is_gentle)
    }
}
