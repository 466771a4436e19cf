//! From a mesh's own coordinates to the image, without losing precision on the way.

use std::slice;

use fearless_simd::{f32x4, prelude::*};
use glam::{DAffine3, DMat3, DVec3, Vec3, Vec4};

use crate::geometry::Geometry;
use crate::instance::Instance;
use crate::lanes::Lanes;
use crate::primitives::SplatSize;
use crate::three;
use crate::tree::{Frame, Packet, WIDTH};

/// How points in camera axes (x right, y down, z forward) land on an image. Pixel centres have whole coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    /// The image's width and height.
    pub size: [usize; 2],
    /// K. It takes (x/z, y/z, 1) to a pixel, or (x, y, 1) if `orthographic`. Its last row may be any unit
    /// vector, along which depth is then measured: each tile of a lens looks its own way.
    pub intrinsics: DMat3,
    /// Whether rays are parallel.
    pub orthographic: bool,
    /// The least z that is drawn; above zero.
    pub near: f64,
    /// The greatest z that is drawn; may be infinite.
    pub far: f64,
}

impl Projection {
    /// Its pixels' rays.
    pub fn rays(&self) -> Rays {
        let mut inverse = self.intrinsics.inverse();
        if self.intrinsics.row(2) == DVec3::Z {
            (inverse.x_axis.z, inverse.y_axis.z, inverse.z_axis.z) = (0.0, 0.0, 1.0);
        }
        Rays { inverse, orthographic: self.orthographic }
    }

    /// About how many pixels a unit spans at depth 1.
    pub fn focal(&self) -> f64 {
        self.intrinsics.determinant().abs().sqrt()
    }

    /// The key of a depth.
    #[inline(always)]
    pub fn key(&self, depth: f32) -> f32 {
        if self.orthographic { -depth } else { 1.0 / depth }
    }

    /// The depth of a key.
    #[inline(always)]
    pub fn depth(&self, key: f32) -> f32 {
        self.key(key)
    }

    /// The key of a pixel where nothing is hit. Just behind `far`, it does the far plane's clipping.
    pub fn empty_key(&self) -> f32 {
        self.key(self.far as f32).next_down().max(if self.orthographic { f32::MIN } else { 0.0 })
    }
}

/// The rays of a [`Projection`]'s pixels.
#[derive(Clone, Copy, Debug)]
pub struct Rays {
    /// K's inverse.
    pub inverse: DMat3,
    orthographic: bool,
}

impl Rays {
    /// The ray through an image point, as its point at depth 1.
    #[inline(always)]
    pub fn through(&self, u: f64, v: f64) -> DVec3 {
        self.inverse.x_axis * u + (self.inverse.y_axis * v + self.inverse.z_axis)
    }

    /// A ray's point at `depth`, in camera axes.
    #[inline(always)]
    pub fn point(&self, ray: DVec3, depth: f64) -> DVec3 {
        if self.orthographic { ray.with_z(depth) } else { ray * depth }
    }

    /// How far a ray travels for each unit of depth.
    #[inline(always)]
    pub fn distance_per_depth(&self, ray: DVec3) -> f64 {
        if self.orthographic { 1.0 } else { ray.length() }
    }
}

/// A homogeneous point: it lies at (x/w, y/w) on the image, with the key k/w.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the sentence above explains the fields")]
pub struct Point<T> {
    pub x: T,
    pub y: T,
    pub w: T,
    pub k: T,
}

/// One instance's map to (x, y, depth), where x and y are those of a [`Point`].
///
/// Vertices are first measured from an anchor next to the eye. That subtraction is exact for those nearby, so rounding
/// stays in proportion to a vertex's distance from the eye, however large its coordinates are. The anchor depends on
/// the pose alone, so meshes that share vertices and a pose meet without cracks.
#[derive(Clone, Copy, Debug)]
pub struct Transform {
    /// In the mesh's coordinates.
    pub anchor: [f32; 3],
    /// Rows x, y and depth; the last column is added.
    pub rows: [[f32; 4]; 3],
    /// The same map in full precision, from the anchor.
    exact: DAffine3,
    pub(crate) orthographic: bool,
    /// Whether the map turns front faces into back faces.
    pub mirrors: bool,
    /// Whether `f32` could overflow, so that nothing may be culled and all must be set up in `f64`.
    pub overflows: bool,
    /// The rows of x, y and w from the tree's own coordinates. They lose precision far from its origin.
    tree_rows: [[f32; 4]; 3],
    /// The anchor, measured from the origin of the tree's boxes.
    box_anchor: [f32; 3],
    /// What to add to a box's half sides for the rounding that does not depend on its place.
    box_slack: f32,
    /// At w = 1, no step of one unit along each of the mesh's axes moves a point of the image by more pixels.
    gain: f32,
    /// Half a splat's side is the greater of the first, and the second over w.
    pub splat: [f32; 2],
}

impl Transform {
    /// The map of an instance under a projection.
    pub fn new(projection: &Projection, Instance { to_camera, tree, geometry, .. }: &Instance) -> Self {
        let eye = to_camera.inverse().translation;
        let anchor = eye.as_vec3();
        let mut intrinsics = projection.intrinsics;
        let mut centre = DVec3::ZERO;
        if projection.orthographic {
            centre = std::mem::replace(&mut intrinsics.z_axis, DVec3::Z) - DVec3::Z;
        }
        let exact = DAffine3 {
            matrix3: intrinsics * to_camera.matrix3,
            translation: intrinsics * to_camera.transform_point3(anchor.as_dvec3()) + centre,
        };
        let box_anchor = anchor.as_dvec3() - tree.origin;
        let gain = exact.matrix3.abs() * DVec3::ONE;
        let widest = projection.size[0].max(projection.size[1]) as f64;
        let reach = gain.max_element() * (box_anchor.length() + f64::from(tree.radius));
        // A square that faces the camera lies within this many of the mesh's units of its point.
        let (splat, splat_reach) = match geometry.splat_size() {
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
        let mut tree_rows = rows(exact.transform_point3(-box_anchor));
        if projection.orthographic {
            tree_rows[2] = [0.0, 0.0, 0.0, 1.0];
        }
        Self {
            tree_rows,
            splat,
            gain: (gain.x.max(gain.y) + if projection.orthographic { 0.0 } else { gain.z * widest }) as f32,
            anchor: anchor.into(),
            rows: rows(exact.translation),
            exact,
            orthographic: projection.orthographic,
            mirrors: exact.matrix3.determinant() < 0.0,
            overflows: !(reach < 1e37 && gain.max_element() < 1e30 && gain.min_element() > 1e-30),
            box_anchor: box_anchor.as_vec3().into(),
            box_slack: tree.slack + splat_reach + 16.0 * f32::EPSILON * anchor.as_dvec3().distance(eye) as f32,
        }
    }

    /// The same map for boxes in a node's own axes.
    #[inline(always)]
    pub(crate) fn for_boxes_in(&self, frame: Option<&Frame>) -> BoxTransform {
        let (mut rows, mut anchor) = (self.rows, self.box_anchor);
        if let Some(Frame { centre, axes }) = frame {
            rows = three!(i => (axes * Vec4::from(rows[i]).truncate()).extend(rows[i][3]).into());
            anchor = (axes * (Vec3::from(anchor) - centre)).into();
        }
        BoxTransform {
            rows,
            anchor,
            slack: self.box_slack,
            gain: self.gain,
            anchor_reach: Vec3::from(self.box_anchor).abs().max_element(),
            splat_pixels: self.splat[0],
            orthographic: self.orthographic,
            overflows: self.overflows,
        }
    }

    /// Points that are measured from the anchor, projected.
    #[inline(always)]
    pub fn project<L: Lanes>(&self, l: L, points: [L::F; 3]) -> Point<L::F> {
        let ([x, y, z], rows) = (points, &self.rows);
        let [x, y, depth] = three!(i => (x * rows[i][0] + y * rows[i][1]) + (z * rows[i][2] + rows[i][3]));
        if self.orthographic {
            Point { x, y, w: l.float(1.0), k: -depth }
        } else {
            Point { x, y, w: depth, k: l.float(1.0) }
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
    pub(crate) fn gather<L: Lanes>(&self, l: L, geometry: &Geometry, triangles: &[i32; WIDTH], packet: &mut Packet) {
        let origin = DVec3::from(self.anchor.map(f64::from));
        Packet::gather::<L, 1>(l, geometry, slice::from_ref(triangles), origin, slice::from_mut(packet));
    }

    /// What to take from a packet's coordinates to measure them from the anchor.
    #[inline(always)]
    pub(crate) fn anchor_of_packets(&self, geometry: &Geometry) -> [f32; 3] {
        if geometry.vertices().are_wide() { [0.0; 3] } else { self.anchor }
    }

    /// A vector of vertices, measured from the anchor.
    #[inline(always)]
    pub fn offsets<L: Lanes>(&self, l: L, geometry: &Geometry, indices: &L::I) -> [L::F; 3] {
        let picked = geometry.vertices().pick(l, indices, DVec3::from(self.anchor.map(f64::from)));
        if geometry.vertices().are_wide() { picked } else { three!(axis => picked[axis] - self.anchor[axis]) }
    }

    /// A vertex as it is stored, projected in full precision.
    pub(crate) fn project_exactly(&self, vertex: DVec3) -> Point<f64> {
        let DVec3 { x, y, z } = self.exact.transform_point3(vertex - DVec3::from(self.anchor.map(f64::from)));
        if self.orthographic { Point { x, y, w: 1.0, k: -z } } else { Point { x, y, w: z, k: 1.0 } }
    }
}

/// What [`Transform`] is to vertices, for one node's boxes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoxTransform {
    pub anchor: [f32; 3],
    pub rows: [[f32; 4]; 3],
    pub slack: f32,
    pub gain: f32,
    /// How far the anchor is from the tree's origin along any axis.
    pub anchor_reach: f32,
    /// How far past its point a splat reaches, in pixels, beside what `slack` allows for.
    pub splat_pixels: f32,
    pub orthographic: bool,
    pub overflows: bool,
}
