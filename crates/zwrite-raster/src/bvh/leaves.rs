//! The boxes of packets, and which of their triangles can be drawn.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use glam::DVec3;
use zwrite_core::geometry::{MAX_COORDINATE, Primitives, Vertices};
use zwrite_core::simd::{Bits, Kernel, Lanes, max3, min3};
use zwrite_core::three;

use super::WIDTH;
use super::node::Node;
use super::order::Order;
use super::packet::Packet;

/// A sum of magnitudes below this proves that each coordinate is finite, whatever the rounding.
const SURELY_FINITE: f32 = 0.1 * MAX_COORDINATE as f32;

/// Fills a run of the lowest nodes, and their packets if those are kept.
pub(super) struct Leaves<'a> {
    pub primitives: &'a Primitives,
    /// A cloud's points, in order.
    pub points: Option<&'a Vertices>,
    pub order: &'a Order,
    /// The run's first packet.
    pub first: usize,
    pub origin: DVec3,
    pub nodes: &'a mut [Node],
    /// Empty if the packets are not kept.
    pub packets: &'a mut [Packet],
}

impl Kernel for Leaves<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let mut spare = [Packet::zeroed(); WIDTH];
        let mut kept = self.packets.chunks_mut(WIDTH);
        let all = self.order.packets[self.first..].chunks(WIDTH).zip((self.first..).step_by(WIDTH));
        for (node, (triangles, first)) in self.nodes.iter_mut().zip(all) {
            let packets = kept.next().unwrap_or(&mut spare[..triangles.len()]);
            if let Some(points) = self.points {
                for (index, packet) in (first..).zip(&mut *packets) {
                    packet.gather_points(l, points, index, self.origin);
                    packet.0 = [packet.0[0]; 3];
                }
            } else {
                Packet::gather::<L, WIDTH>(l, self.primitives, triangles, self.origin, packets);
            }
            for (child, (packet, triangles)) in packets.iter().zip(triangles).enumerate() {
                let present = (1u64 << (self.primitives.len() - (first + child) * WIDTH).min(WIDTH)) - 1;
                let (drawn, [low, high]) = bound(l, self.primitives, packet, triangles);
                if drawn & present != 0 {
                    node.contents[child] = (drawn & present) as u16;
                    for axis in 0..3 {
                        node.low[axis][child] = low[axis].reduce_min();
                        node.high[axis][child] = high[axis].reduce_max();
                    }
                }
            }
        }
    }
}

/// A bit for each of a packet's triangles that can be drawn, and vectors whose least and greatest lanes bound those.
#[inline(always)]
fn bound<L: Lanes>(l: L, primitives: &Primitives, packet: &Packet, triangles: &[i32; WIDTH]) -> (u64, [[L::F; 3]; 2]) {
    let mut low = [l.float(f32::INFINITY); 3];
    let mut high = [l.float(f32::NEG_INFINITY); 3];
    let mut contents = 0;
    for first in (0..WIDTH).step_by(L::N) {
        let corners = packet.load(l, first);
        let mut drawn = if primitives.splat_size().is_some() {
            (corners[0][0].abs() + corners[0][1].abs() + corners[0][2].abs()).simd_lt(SURELY_FINITE).to_bitmask()
        } else {
            surely_drawable(l, corners, primitives.vertices().are_f64()).to_bitmask()
        };
        let mut least = three!(axis => min3(three!(corner => corners[corner][axis])));
        let mut most = three!(axis => max3(three!(corner => corners[corner][axis])));
        if drawn != (1 << L::N) - 1 {
            for lane in Bits(!drawn & ((1 << L::N) - 1)) {
                drawn |= u64::from(primitives.is_drawable(triangles[first + lane] as usize)) << lane;
            }
            let mask = L::M::from_bitmask(l, drawn);
            least = three!(axis => mask.select(least[axis], low[axis]));
            most = three!(axis => mask.select(most[axis], high[axis]));
        }
        low = three!(axis => low[axis].min(least[axis]));
        high = three!(axis => high[axis].max(most[axis]));
        contents |= drawn << first;
    }
    (contents, [low, high])
}

/// The triangles that [`Primitives::is_drawable`] is sure to accept, which is nearly all.
///
/// A triangle has an area if its normal is larger than its rounding. Each product in the normal is off by three half
/// ulps, two for its edges and one for itself, and all products together are at most `size`². Corners that were `rounded`
/// from `f64` add an ulp of `reach + size` to each edge, and so twice that times `size`. Eight ulps cover both.
#[inline(always)]
fn surely_drawable<L: Lanes>(l: L, [a, b, c]: [[L::F; 3]; 3], rounded: bool) -> L::M {
    let ab = three!(i => b[i] - a[i]);
    let ac = three!(i => c[i] - a[i]);
    let normal = three!(i => (ab[(i + 1) % 3] * ac[(i + 2) % 3] - ab[(i + 2) % 3] * ac[(i + 1) % 3]).abs());
    let sides = three!(i => ab[i].abs() + ac[i].abs());
    let size = sides[0] + sides[1] + sides[2];
    let reach = a[0].abs() + a[1].abs() + a[2].abs();
    let rounding =
        (size + if rounded { reach } else { l.float(0.0) }) * size * (8.0 * f32::EPSILON) + f32::MIN_POSITIVE;
    // A NaN or an infinity fails both comparisons.
    (normal[0] + normal[1] + normal[2]).simd_gt(rounding) & (size + reach).simd_lt(SURELY_FINITE)
}
