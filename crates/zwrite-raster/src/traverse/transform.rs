//! From a mesh's own coordinates to the image, without losing precision on the way.

use std::slice;

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use glam::{DAffine3, DVec3, Vec3, Vec4};
use zwrite_core::geometry::SplatSize;
use zwrite_core::simd::Lanes;
use zwrite_core::{ExactTriangle, Point, Projection, three};

use super::bounds::ROUNDING;
use crate::bvh::WIDTH;
use crate::bvh::orient::Frame;
use crate::bvh::packet::Packet;
use crate::instance::Instance;
use crate::screen::frustum::LEAST_W;
use zwrite_core::geometry::Primitives;

/// A pose whose axes span a volume this many times less than their lengths' product is too sheared for `f32`.
const MOST_SHEAR_FOR_F32: f64 = 8.0;
/// The share of a mesh's coordinates by which the rounding of some sixteen `f64` steps can move a vertex.
const F64_ROUNDING: f64 = 16.0 * f64::EPSILON;
/// From this many times its rounding away, a point is placed to within a microradian.
const SURE_DISTANCE: f64 = 1e6;

/// The coordinates of a packet's corners, by corner, then axis, then triangle.
type Corners<T> = [[[T; WIDTH]; 3]; 3];

/// One instance's map to (x, y, depth), where x and y are those of a [`Point`].
///
/// Vertices are first measured from an anchor next to the eye. That subtraction is exact for those nearby, so rounding
/// in `f32` stays in proportion to a vertex's distance from the eye, however large its coordinates are. For an ordinary
/// camera that is a small share of a pixel. For an orthographic one, a very long or very wide lens, or a sheared pose
/// it is not, and vertices are then projected in `f64`.
///
/// Both the anchor and that choice depend on the pose and the camera alone, so meshes that share vertices and a pose
/// meet without cracks.
#[derive(Clone, Copy, Debug)]
pub struct Transform {
    /// In the mesh's coordinates.
    anchor: [f32; 3],
    /// Rows x, y and depth; the last column is added.
    rows: [[f32; 4]; 3],
    /// The same map in full precision, from the anchor.
    exact: DAffine3,
    /// The eye, measured from the anchor.
    eye: Vec3,
    /// The least and the greatest length that the pose gives one of the mesh's axes.
    scales: [f32; 2],
    orthographic: bool,
    /// Whether vertices are projected in `f64`.
    needs_f64: bool,
    /// The least w at which the fast path may take a vertex. A nearer one is nearer to the eye than the anchor is.
    pub(crate) least_fast_w: f32,
    /// The key at that w.
    pub(crate) most_fast_key: f32,
    /// Whether the map turns front faces into back faces.
    pub mirrors: bool,
    /// Whether `f32` could overflow, so that nothing may be culled and all must be set up in `f64`.
    pub(crate) overflows: bool,
    /// The rows of x, y and w from the tree's own coordinates. They lose precision far from its origin.
    tree_rows: [[f32; 4]; 3],
    /// The point that boxes are measured from, in the tree's coordinates, and its (x, y, depth).
    box_anchor: [f32; 3],
    box_translation: [f32; 3],
    /// What to add to a box's half sides for the rounding that does not depend on its place.
    box_slack: f32,
    /// What to add to them for each unit of the box's distance from the anchor.
    box_rounding: f32,
    /// At w = 1, no step of one unit along each of the mesh's axes moves a point of the image by more pixels.
    gain: f32,
    /// Half a splat's side is the greater of the first, and the second over w.
    pub(crate) splat: [f32; 2],
}

impl Transform {
    /// The map of an instance under a projection.
    pub fn new(projection: &Projection, Instance { to_camera, bvh, geometry, .. }: &Instance) -> Self {
        let eye = to_camera.inverse().translation;
        let anchor = eye.as_vec3().as_dvec3();
        let anchor_in_camera = to_camera.transform_point3(anchor);
        let mut intrinsics = projection.intrinsics;
        let mut principal_point = DVec3::ZERO;
        if projection.orthographic {
            principal_point = std::mem::replace(&mut intrinsics.z_axis, DVec3::Z) - DVec3::Z;
        }
        let exact = DAffine3 {
            matrix3: intrinsics * to_camera.matrix3,
            translation: intrinsics * anchor_in_camera + principal_point,
        };
        let conditioning = projection.conditioning();
        let scales = DVec3::from(three!(axis => to_camera.matrix3.col(axis).length()));
        let is_sheared = scales.element_product() > MOST_SHEAR_FOR_F32 * to_camera.matrix3.determinant().abs();
        let needs_f64 = projection.orthographic || conditioning.needs_f64 || is_sheared;

        let anchor_in_tree = anchor - bvh.origin;
        let gain = exact.matrix3.abs() * DVec3::ONE;
        let widest = projection.size[0].max(projection.size[1]) as f64;
        let reach = gain.max_element() * (anchor_in_tree.length() + f64::from(bvh.radius));

        // Boxes grow by a share of their distance from their anchor. Under the cameras that need `f64` that would be
        // many pixels, so a mesh that lies away from the eye has its boxes measured from its own middle.
        let mut box_anchor = anchor_in_tree;
        let mut box_translation = exact.translation;
        let mut anchor_slack = ROUNDING * anchor.distance(eye) as f32;
        if needs_f64 {
            let (middle, half_sides) = bvh.bounds();
            if middle.distance(eye) > 2.0 * half_sides.length() {
                box_anchor = (middle - bvh.origin).as_vec3().as_dvec3();
                box_translation = exact.transform_point3(box_anchor - anchor_in_tree);
                anchor_slack = 0.0;
            }
        }
        // `ROUNDING` has room for a cancellation of four.
        let cancellation = if projection.orthographic { 1.0 } else { (conditioning.cancellation / 4.0).max(1.0) };

        // A square that faces the camera lies within `splat_slack` of the mesh's units of its point.
        let (splat, splat_slack) = match geometry.splat_size() {
            None => ([0.0; 2], 0.0),
            Some(SplatSize::Pixels(side)) => ([side.max(1.0) / 2.0, 0.0], 0.0),
            Some(SplatSize::World(side)) => {
                let half = f64::from(side) / 2.0 * projection.focal();
                let reach = exact.matrix3.inverse().abs() * DVec3::new(half, half, 0.0);
                ([0.5, half as f32], reach.max_element() as f32)
            }
        };
        let rows =
            |translation: DVec3| three!(row => exact.matrix3.row(row).extend(translation[row]).as_vec4().to_array());
        let mut tree_rows = rows(exact.transform_point3(-anchor_in_tree));
        if projection.orthographic {
            tree_rows[2] = [0.0, 0.0, 0.0, 1.0];
        }
        let anchor_distance = anchor_in_camera.abs().max_element() as f32;
        let least_fast_w = if needs_f64 { LEAST_W } else { anchor_distance.max(LEAST_W) };
        Self {
            anchor: anchor.as_vec3().into(),
            rows: rows(exact.translation),
            exact,
            eye: (eye - anchor).as_vec3(),
            scales: [scales.min_element() as f32, scales.max_element() as f32],
            orthographic: projection.orthographic,
            needs_f64,
            least_fast_w,
            most_fast_key: 1.0 / least_fast_w,
            mirrors: exact.matrix3.determinant() < 0.0,
            overflows: !(reach < 1e37 && gain.max_element() < 1e30 && gain.min_element() > 1e-30),
            tree_rows,
            box_anchor: box_anchor.as_vec3().into(),
            box_translation: box_translation.as_vec3().into(),
            box_slack: bvh.slack + splat_slack + anchor_slack,
            box_rounding: ROUNDING * cancellation as f32,
            gain: (gain.x.max(gain.y) + if projection.orthographic { 0.0 } else { gain.z * widest }) as f32,
            splat,
        }
    }

    /// The same map for boxes in a node's own axes.
    #[inline(always)]
    pub(crate) fn for_boxes_in(&self, frame: Option<&Frame>) -> BoxTransform {
        let mut rows = three!(i => Vec4::from(self.rows[i]).truncate());
        let mut anchor = Vec3::from(self.box_anchor);
        if let Some(Frame { centre, axes }) = frame {
            rows = three!(i => axes * rows[i]);
            anchor = axes * (anchor - centre);
        }
        BoxTransform {
            rows: three!(i => rows[i].extend(self.box_translation[i]).into()),
            anchor: anchor.into(),
            slack: self.box_slack,
            rounding: self.box_rounding,
            gain: self.gain,
            anchor_reach: Vec3::from(self.box_anchor).abs().max_element(),
            splat_pixels: self.splat[0],
            orthographic: self.orthographic,
            overflows: self.overflows,
        }
    }

    /// The map from the tree's coordinates to pixels from `sample`, for points whose key is about `key`.
    #[inline(always)]
    pub(crate) fn rows_around<L: Lanes>(&self, l: L, sample: [f32; 2], key: f32) -> [[f32; 4]; 2] {
        let [x, y, w] = three!(i => f32x4::from_slice(l, &self.tree_rows[i]));
        let scale = if self.orthographic { 1.0 } else { key };
        [((x - w * sample[0]) * scale).to_array(), ((y - w * sample[1]) * scale).to_array()]
    }

    /// Gathers a packet. Vertices that are kept in `f64` are measured from the anchor as they are gathered.
    #[inline(always)]
    pub fn gather<L: Lanes>(&self, l: L, geometry: &Primitives, triangles: &[i32; WIDTH], packet: &mut Packet) {
        Packet::gather::<L, 1>(l, geometry, slice::from_ref(triangles), self.exact_anchor(), slice::from_mut(packet));
    }

    /// The packet to hand to [`corners`](Self::corners): this one or, if the map needs `f64`, its projection, which is
    /// written to `spare`. `triangles` are the packet's rows in the mesh.
    #[inline(always)]
    pub fn prepare<'a, L: Lanes>(
        &self,
        l: L,
        geometry: &Primitives,
        (packet, triangles): (&'a Packet, &[i32; WIDTH]),
        spare: &'a mut Packet,
    ) -> &'a Packet {
        if !self.needs_f64 {
            return packet;
        }
        l.apart(
            #[inline(always)]
            || {
                if geometry.vertices().are_wide() {
                    self.project_in_f64(&exact_corners(geometry, triangles), WIDTH, spare);
                } else {
                    self.project_in_f64(&packet.0, WIDTH, spare);
                }
            },
        );
        spare
    }

    /// The projected corners of the vector of triangles from `first` on, in a packet from [`prepare`](Self::prepare).
    #[inline(always)]
    pub fn corners<L: Lanes>(&self, l: L, geometry: &Primitives, packet: &Packet, first: usize) -> [Point<L::F>; 3] {
        let mut corners = packet.load(l, first);
        if !self.needs_f64 {
            let anchor = self.anchor_of_gathered(geometry);
            corners = three!(i => self.project_in_f32::<L>(three!(axis => corners[i][axis] - anchor[axis])));
        }
        three!(i => self.homogeneous(l, corners[i]))
    }

    /// A vector of triangles, given by their rows in the mesh and by their vertex numbers.
    #[inline(always)]
    pub fn triangles<L: Lanes>(&self, l: L, geometry: &Primitives, rows: &L::I, faces: &[L::I; 3]) -> Projected<L> {
        if self.needs_f64 {
            return l.apart(
                #[inline(always)]
                || self.triangles_in_f64(l, geometry, rows, faces),
            );
        }
        let picked = three!(i => geometry.vertices().gather(l, &faces[i], self.exact_anchor()));
        let anchor = self.anchor_of_gathered(geometry);
        let offsets = three!(i => three!(axis => picked[i][axis] - anchor[axis]));
        Projected {
            corners: three!(i => self.homogeneous(l, self.project_in_f32::<L>(offsets[i]))),
            edges: zwrite_core::unrolled!(1 2, i => three!(axis => picked[i][axis] - picked[0][axis])),
        }
    }

    #[inline(always)]
    fn triangles_in_f64<L: Lanes>(&self, l: L, geometry: &Primitives, rows: &L::I, faces: &[L::I; 3]) -> Projected<L> {
        if geometry.vertices().are_wide() {
            return self.projected(l, geometry, &exact_corners(geometry, rows.as_slice()));
        }
        let mut corners: Corners<f32> = [[[0.0; WIDTH]; 3]; 3];
        for corner in 0..3 {
            let picked = geometry.vertices().gather(l, &faces[corner], DVec3::ZERO);
            for axis in 0..3 {
                picked[axis].store_slice(&mut corners[corner][axis][..L::N]);
            }
        }
        self.projected(l, geometry, &corners)
    }

    /// The first vector of some triangles, projected in `f64`.
    #[inline(always)]
    fn projected<L: Lanes, T: Copy + Into<f64>>(
        &self,
        l: L,
        geometry: &Primitives,
        corners: &Corners<T>,
    ) -> Projected<L> {
        let mut packet: Packet = bytemuck::Zeroable::zeroed();
        self.project_in_f64(corners, L::N, &mut packet);
        let mut edges = [[[0.0; WIDTH]; 3]; 2];
        for edge in 0..2 {
            for axis in 0..3 {
                for lane in 0..L::N {
                    let length = corners[edge + 1][axis][lane].into() - corners[0][axis][lane].into();
                    edges[edge][axis][lane] = length as f32;
                }
            }
        }
        Projected {
            corners: self.corners(l, geometry, &packet, 0),
            edges: zwrite_core::unrolled!(0 1, edge => three!(axis => l.floats(&edges[edge][axis], 0))),
        }
    }

    /// What to take from gathered vertices to measure them from the anchor. Those kept in `f64` already are.
    #[inline(always)]
    fn anchor_of_gathered(&self, geometry: &Primitives) -> [f32; 3] {
        if geometry.vertices().are_wide() { [0.0; 3] } else { self.anchor }
    }

    /// The (x, y, depth) of points that are measured from the anchor.
    #[inline(always)]
    fn project_in_f32<L: Lanes>(&self, [x, y, z]: [L::F; 3]) -> [L::F; 3] {
        let rows = &self.rows;
        three!(i => (x * rows[i][0] + y * rows[i][1]) + (z * rows[i][2] + rows[i][3]))
    }

    /// Writes the (x, y, depth) of the first `count` triangles, whose corners are in the mesh's coordinates. The
    /// compiler vectorises the inner loop.
    #[inline(always)]
    fn project_in_f64<T: Copy + Into<f64>>(&self, corners: &Corners<T>, count: usize, projected: &mut Packet) {
        let (anchor, map) = (self.exact_anchor(), self.exact);
        for ([x, y, z], projected) in corners.iter().zip(&mut projected.0) {
            for lane in 0..count {
                let point = map.transform_point3(DVec3::new(x[lane].into(), y[lane].into(), z[lane].into()) - anchor);
                projected[0][lane] = point.x as f32;
                projected[1][lane] = point.y as f32;
                projected[2][lane] = point.z as f32;
            }
        }
    }

    #[inline(always)]
    fn homogeneous<L: Lanes>(&self, l: L, [x, y, depth]: [L::F; 3]) -> Point<L::F> {
        if self.orthographic {
            Point { x, y, w: l.float(1.0), k: -depth }
        } else {
            Point { x, y, w: depth, k: l.float(1.0) }
        }
    }

    #[inline(always)]
    pub(crate) fn exact_anchor(&self) -> DVec3 {
        Vec3::from(self.anchor).as_dvec3()
    }

    /// A triangle in the mesh's coordinates, projected in full precision.
    pub fn project_exactly(&self, triangle: [DVec3; 3]) -> ExactTriangle {
        let offsets = triangle.map(|corner| corner - self.exact_anchor());
        let corners = offsets.map(|offset| {
            let DVec3 { x, y, z } = self.exact.transform_point3(offset);
            if self.orthographic { Point { x, y, w: 1.0, k: -z } } else { Point { x, y, w: z, k: 1.0 } }
        });
        let edge_on_from = if self.orthographic { None } else { self.edge_on_from(offsets) };
        ExactTriangle { corners, edge_on_from }
    }

    /// See [`ExactTriangle::edge_on_from`]. The corners are measured from the anchor.
    fn edge_on_from(&self, [a, b, c]: [DVec3; 3]) -> Option<f64> {
        let eye = self.eye.as_dvec3();
        let largest_coordinate = (self.exact_anchor().abs() + a.abs().max(b.abs()).max(c.abs())).max_element();
        // The eye's offset from the anchor is kept only in `f32`.
        let rounding = F64_ROUNDING * largest_coordinate + f64::from(f32::EPSILON) * eye.length();
        let [least_scale, greatest_scale] = self.scales.map(f64::from);
        let rounding_in_world = rounding * greatest_scale;
        let normal = (b - a).cross(c - a);
        let is_edge_on = normal.dot(a - eye).abs() * least_scale <= rounding_in_world * normal.length();
        is_edge_on.then_some(SURE_DISTANCE * rounding_in_world)
    }
}

/// The corners of up to a packet of triangles, as they are stored.
#[inline(always)]
fn exact_corners(geometry: &Primitives, triangles: &[i32]) -> Corners<f64> {
    let mut corners = [[[0.0; WIDTH]; 3]; 3];
    for (lane, &triangle) in triangles.iter().enumerate().take(WIDTH) {
        let face = geometry.face(triangle as usize);
        for corner in 0..3 {
            let vertex = geometry.vertices().get(face[corner] as usize);
            for axis in 0..3 {
                corners[corner][axis][lane] = vertex[axis];
            }
        }
    }
    corners
}

/// A vector of triangles, ready to be interpolated across.
pub struct Projected<L: Lanes> {
    /// Their corners on the image.
    pub corners: [Point<L::F>; 3],
    /// From the first corner to the second and to the third, in the mesh's coordinates.
    pub edges: [[L::F; 3]; 2],
}

/// What [`Transform`] is to vertices, for one node's boxes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoxTransform {
    pub anchor: [f32; 3],
    pub rows: [[f32; 4]; 3],
    pub slack: f32,
    /// The share of its distance from the anchor by which a box grows.
    pub rounding: f32,
    pub gain: f32,
    /// How far the anchor is from the tree's origin along any axis.
    pub anchor_reach: f32,
    /// How far past its point a splat reaches, in pixels, beside what `slack` allows for.
    pub splat_pixels: f32,
    pub orthographic: bool,
    pub overflows: bool,
}
