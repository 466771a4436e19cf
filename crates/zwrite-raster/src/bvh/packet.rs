//! Sixteen triangles laid out so that a vector load takes one coordinate of many.

use fearless_simd::prelude::*;
use glam::DVec3;
use zwrite_core::geometry::{Primitives, Vertices};
use zwrite_core::memory::prefetch;
use zwrite_core::simd::Lanes;

use super::WIDTH;

/// The coordinates of a packet's triangles: by corner, then axis, then triangle.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Packet(pub [[[f32; WIDTH]; 3]; 3]);

impl Packet {
    /// Fetches up to `MOST` packets of `triangles`. Vertices that are kept in `f64` are measured from `origin`; those
    /// in `f32` are not.
    #[inline(always)]
    pub(crate) fn gather<L: Lanes, const MOST: usize>(
        l: L,
        primitives: &Primitives,
        triangles: &[[i32; WIDTH]],
        origin: DVec3,
        packets: &mut [Packet],
    ) {
        // All faces are read before any vertex, so that the processor waits for many at once.
        let mut faces = [[[0; WIDTH]; 3]; MOST];
        for (faces, triangles) in faces.iter_mut().zip(triangles) {
            for first in (0..WIDTH).step_by(L::N) {
                for (corner, indices) in faces.iter_mut().zip(primitives.faces_at(l, &l.ints(triangles, first))) {
                    indices.store_slice(&mut corner[first..][..L::N]);
                }
            }
        }
        let corners: &mut [[[f32; WIDTH]; 3]] = bytemuck::cast_slice_mut(packets);
        primitives.vertices().gather_all(
            l,
            faces[..triangles.len()].as_flattened().as_flattened(),
            origin,
            #[inline(always)]
            |first, values| {
                for (axis, values) in corners[first / WIDTH].iter_mut().zip(values) {
                    values.store_slice(&mut axis[first % WIDTH..][..L::N]);
                }
            },
        );
    }

    /// Fetches packet `index` of points that are in order, as `gather` does. Only the first corner is filled.
    #[inline(always)]
    pub(crate) fn gather_points<L: Lanes>(&mut self, l: L, points: &Vertices, index: usize, origin: DVec3) {
        for first in (0..WIDTH).step_by(L::N) {
            let values = points.gather(l, &(l.ramp() + (index * WIDTH + first) as i32), origin);
            for axis in 0..3 {
                values[axis].store_slice(&mut self.0[0][axis][first..][..L::N]);
            }
        }
    }

    /// Starts to fetch what gathering these triangles will first read.
    #[inline(always)]
    pub(crate) fn prefetch_faces(primitives: &Primitives, triangles: &[i32; WIDTH]) {
        for &triangle in triangles {
            primitives.faces().get(triangle as usize).into_iter().for_each(prefetch);
        }
    }

    /// One vector of triangles, by corner and then axis.
    #[inline(always)]
    pub(crate) fn load<L: Lanes>(&self, l: L, first: usize) -> [[L::F; 3]; 3] {
        zwrite_core::three!(corner => zwrite_core::three!(axis => l.floats(&self.0[corner][axis], first)))
    }
}
