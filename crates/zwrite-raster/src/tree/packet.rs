//! Sixteen triangles laid out so that a vector load takes one coordinate of many.

use fearless_simd::{f32x4, f64x4, prelude::*};
use glam::DVec3;

use super::WIDTH;
use crate::geometry::{Coordinates, Geometry};
use crate::lanes::{Lanes, transpose};
use crate::memory::prefetch;

/// Coordinates by corner, then axis, then triangle.
#[derive(Clone, Copy, Debug, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Packet(pub [[[f32; WIDTH]; 3]; 3]);

impl Packet {
    /// Fetches `triangles`. Vertices that are kept in `f64` are measured from `origin`; those in `f32` are not.
    #[inline(always)]
    pub(crate) fn gather<L: Lanes>(&mut self, l: L, geometry: &Geometry, triangles: &[i32; WIDTH], origin: DVec3) {
        match &geometry.vertices().0 {
            Coordinates::Narrow(values) => self.fill(
                geometry,
                triangles,
                #[inline(always)]
                |at| f32x4::from_slice(l, &values[at..at + 4]),
            ),
            Coordinates::Wide(values) => {
                let origin = f64x4::from_slice(l, &origin.extend(0.0).to_array());
                self.fill(
                    geometry,
                    triangles,
                    #[inline(always)]
                    |at| {
                        let (xy, z) = (f64x4::from_slice(l, &values[at..at + 4]) - origin).split();
                        xy.narrow(z)
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn fill<L: Lanes>(&mut self, geometry: &Geometry, triangles: &[i32; WIDTH], load: impl Fn(usize) -> f32x4<L>) {
        for (group, four) in triangles.as_chunks::<4>().0.iter().enumerate() {
            let faces = crate::four!(i => geometry.face(four[i] as u32 as usize));
            for corner in 0..3 {
                let [x, y, z, _] = transpose(crate::four!(i => load(3 * faces[i][corner] as usize)));
                for (axis, values) in [x, y, z].into_iter().enumerate() {
                    values.store_slice(&mut self.0[corner][axis][4 * group..][..4]);
                }
            }
        }
    }

    /// Starts to fetch what the packets after the first of `packets` will gather: faces early, and then their vertices.
    #[inline(always)]
    pub(crate) fn prefetch(geometry: &Geometry, packets: &[[i32; WIDTH]]) {
        let faces =
            |packet: usize| packets.get(packet).into_iter().flatten().filter_map(|&t| geometry.faces().get(t as usize));
        faces(4).for_each(prefetch);
        if let Coordinates::Narrow(values) = &geometry.vertices().0 {
            faces(2).for_each(|face| prefetch(&values[3 * face[0] as usize]));
        }
    }

    /// One vector of triangles, by corner and then axis.
    #[inline(always)]
    pub(crate) fn load<L: Lanes>(&self, l: L, first: usize) -> [[L::F; 3]; 3] {
        crate::three!(corner => crate::three!(axis => l.floats(&self.0[corner][axis], first)))
    }
}
