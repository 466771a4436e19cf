//! The vertex stage: fetching a vector of triangles and projecting their corners, in `f32` or in `f64`.

use std::slice;

use fearless_simd::prelude::*;
use glam::DVec3;
use zwrite_core::geometry::Primitives;
use zwrite_core::simd::Lanes;
use zwrite_core::{Point, three, unrolled};

use super::Transform;
use crate::bvh::WIDTH;
use crate::bvh::packet::Packet;

/// The coordinates of a packet's corners, by corner, then axis, then triangle.
type Corners<T> = [[[T; WIDTH]; 3]; 3];

/// A vector of triangles, ready to be interpolated across.
pub struct Projected<L: Lanes> {
    /// The triangles' corners on the image.
    pub corners: [Point<L::F>; 3],
    /// The edges from the first corner to the second and to the third, in the mesh's coordinates.
    pub edges: [[L::F; 3]; 2],
}

impl Transform {
    /// Fetches the vertices of `triangles` into a packet. Vertices that are kept in `f64` are measured from the anchor
    /// as they are fetched.
    #[inline(always)]
    pub fn gather<L: Lanes>(&self, l: L, geometry: &Primitives, triangles: &[i32; WIDTH], packet: &mut Packet) {
        Packet::gather::<L, 1>(l, geometry, slice::from_ref(triangles), self.exact_anchor(), slice::from_mut(packet));
    }

    /// Returns the packet to hand to [`corners`](Self::corners). That is `packet` itself or, if the map needs `f64`,
    /// its projection, which is written to `spare`. `triangles` are the packet's triangle indices in the mesh.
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
                if geometry.vertices().are_f64() {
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

    /// Fetches and projects a vector of triangles. `indices` are their indices in the mesh, and `faces` their vertex
    /// indices, by corner.
    #[inline(always)]
    pub fn triangles<L: Lanes>(&self, l: L, geometry: &Primitives, indices: &L::I, faces: &[L::I; 3]) -> Projected<L> {
        if self.needs_f64 {
            return l.apart(
                #[inline(always)]
                || self.triangles_in_f64(l, geometry, indices, faces),
            );
        }
        let vertices = three!(i => geometry.vertices().gather(l, &faces[i], self.exact_anchor()));
        let anchor = self.anchor_of_gathered(geometry);
        let offsets = three!(i => three!(axis => vertices[i][axis] - anchor[axis]));
        Projected {
            corners: three!(i => self.homogeneous(l, self.project_in_f32::<L>(offsets[i]))),
            edges: unrolled!(1 2, i => three!(axis => vertices[i][axis] - vertices[0][axis])),
        }
    }

    /// Does the work of [`triangles`](Self::triangles) for a map that needs `f64`.
    #[inline(always)]
    fn triangles_in_f64<L: Lanes>(
        &self,
        l: L,
        geometry: &Primitives,
        indices: &L::I,
        faces: &[L::I; 3],
    ) -> Projected<L> {
        if geometry.vertices().are_f64() {
            return self.first_vector_in_f64(l, geometry, &exact_corners(geometry, indices.as_slice()));
        }
        let mut corners: Corners<f32> = [[[0.0; WIDTH]; 3]; 3];
        for corner in 0..3 {
            let vertices = geometry.vertices().gather(l, &faces[corner], DVec3::ZERO);
            for axis in 0..3 {
                vertices[axis].store_slice(&mut corners[corner][axis][..L::N]);
            }
        }
        self.first_vector_in_f64(l, geometry, &corners)
    }

    /// Projects the first vector of a packet's triangles in `f64`.
    #[inline(always)]
    fn first_vector_in_f64<L: Lanes, T: Copy + Into<f64>>(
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
            edges: unrolled!(0 1, edge => three!(axis => l.floats(&edges[edge][axis], 0))),
        }
    }

    /// What to subtract from fetched vertices to measure them from the anchor. Vertices that are kept in `f64` have had
    /// it subtracted already.
    #[inline(always)]
    fn anchor_of_gathered(&self, geometry: &Primitives) -> [f32; 3] {
        if geometry.vertices().are_f64() { [0.0; 3] } else { self.anchor }
    }

    /// The (x, y, depth) of points that are measured from the anchor. The result reaches the output, so no step is
    /// fused.
    #[inline(always)]
    fn project_in_f32<L: Lanes>(&self, [x, y, z]: [L::F; 3]) -> [L::F; 3] {
        let rows = &self.rows;
        three!(i => (x * rows[i][0] + y * rows[i][1]) + (z * rows[i][2] + rows[i][3]))
    }

    /// Writes the (x, y, depth) of the first `count` triangles, whose corners are in the mesh's coordinates. The
    /// compiler vectorises the inner loop.
    #[inline(always)]
    fn project_in_f64<T: Copy + Into<f64>>(&self, corners: &Corners<T>, count: usize, projected: &mut Packet) {
        let anchor = self.exact_anchor();
        let map = self.exact;
        for ([x, y, z], projected) in corners.iter().zip(&mut projected.0) {
            for lane in 0..count {
                let vertex = DVec3::new(x[lane].into(), y[lane].into(), z[lane].into());
                let point = map.transform_point3(vertex - anchor);
                projected[0][lane] = point.x as f32;
                projected[1][lane] = point.y as f32;
                projected[2][lane] = point.z as f32;
            }
        }
    }

    /// Points in homogeneous form, so that one division by w gives both the pixel and the key.
    #[inline(always)]
    fn homogeneous<L: Lanes>(&self, l: L, [x, y, depth]: [L::F; 3]) -> Point<L::F> {
        if self.orthographic {
            Point { x, y, w: l.float(1.0), k: -depth }
        } else {
            Point { x, y, w: depth, k: l.float(1.0) }
        }
    }
}

/// The corners of up to a packet of triangles, as they are stored.
#[inline(always)]
fn exact_corners(geometry: &Primitives, triangles: &[i32]) -> Corners<f64> {
    debug_assert!(triangles.len() <= WIDTH);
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
