//! Sixteen triangles laid out so that a vector load takes one coordinate of many.

use fearless_simd::{f32x4, f64x4, prelude::*};
use glam::DVec3;

use super::WIDTH;
use crate::geometry::{Coordinates, Geometry};
use crate::lanes::Lanes;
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
            Coordinates::Narrow(values) => self.transpose(
                geometry.faces(),
                triangles,
                #[inline(always)]
                |at| f32x4::from_slice(l, &values[at..at + 4]),
            ),
            Coordinates::Wide(values) => {
                let origin = f64x4::from_slice(l, &origin.extend(0.0).to_array());
                self.transpose(
                    geometry.faces(),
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
    fn transpose<L: Lanes>(&mut self, faces: &[[u32; 3]], triangles: &[i32; WIDTH], load: impl Fn(usize) -> f32x4<L>) {
        for (group, four) in triangles.as_chunks::<4>().0.iter().enumerate() {
            let (a, b) = (&faces[four[0] as u32 as usize], &faces[four[1] as u32 as usize]);
            let (c, d) = (&faces[four[2] as u32 as usize], &faces[four[3] as u32 as usize]);
            for corner in 0..3 {
                let (ac_xy, ac_z) = load(3 * a[corner] as usize).interleave(load(3 * c[corner] as usize));
                let (bd_xy, bd_z) = load(3 * b[corner] as usize).interleave(load(3 * d[corner] as usize));
                let (x, y) = ac_xy.interleave(bd_xy);
                for (axis, values) in [x, y, ac_z.zip_low(bd_z)].into_iter().enumerate() {
                    values.store_slice(&mut self.0[corner][axis][4 * group..][..4]);
                }
            }
        }
    }

    /// Starts to fetch what the packets after the first of `packets` will gather: faces early, and then their vertices.
    #[inline(always)]
    pub(crate) fn prefetch(geometry: &Geometry, packets: &[[i32; WIDTH]]) {
        let faces = |packet: usize| packets.get(packet).into_iter().flatten().map(|&t| &geometry.faces()[t as usize]);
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
