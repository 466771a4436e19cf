//! Boxes around triangles that are already in order, from the packets up.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use glam::DVec3;
use zwrite_core::geometry::{MAX_COORDINATE, Primitives, Vertices};
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch, max3, min3};
use zwrite_core::{memory, parallel, three};

use super::order::Order;
use super::packet::Packet;
use super::{Bvh, Node, WIDTH};

/// Nodes that a thread takes at a time.
const CHUNK: usize = 32;
const SURELY_FINITE: f32 = 0.1 * MAX_COORDINATE as f32;
/// Smaller meshes have few nodes to turn, and the least have only the root, which keeps the mesh's own axes.
const WORTH_TURNING: usize = 4096;
/// Larger ones are often drawn with packets as small as a pixel, so turning and sifting pay whatever their vertices.
const LARGE: usize = 500_000;

impl Bvh {
    /// Its packets are written over those of `outdated`, if that has as many.
    pub(crate) fn fit(primitives: &Primitives, mut order: Order, outdated: Option<Self>) -> Self {
        let wide = primitives.vertices().are_wide();
        let origin = if wide { order.inner_point } else { DVec3::ZERO };
        let mut nodes: Vec<Node> = memory::made(order.packets.len().div_ceil(WIDTH).max(1), |_| Node::zeroed());
        // Ready-made packets pay when they are drawn again and again.
        let refitted = order.first_looseness.is_some();
        let large = primitives.faces().len() > LARGE;
        let keep = order.is_best() && (large || !wide) && primitives.splat_size().is_none();
        let count = if keep { order.packets.len() } else { 0 };
        let packets = outdated.map(|bvh| bvh.packets).filter(|packets| packets.len() == count);
        let mut packets = packets.unwrap_or_else(|| memory::made(count, |_| Packet::zeroed()));

        let points = primitives.splat_size().map(|_| primitives.vertices().reordered(order.packets.as_flattened()));

        let mut kept = packets.chunks_mut(CHUNK * WIDTH);
        let chunks = nodes.chunks_mut(CHUNK).enumerate().map(|(i, nodes)| (i, nodes, kept.next().unwrap_or_default()));
        parallel::for_each(chunks, |(chunk, nodes, packets)| {
            dispatch(Leaves {
                primitives,
                points: points.as_ref(),
                order: &order,
                first: chunk * CHUNK * WIDTH,
                origin,
                nodes,
                packets,
            });
        });
        let drawn: usize = nodes.iter().flat_map(|node| node.contents).map(|bits| bits.count_ones() as usize).sum();
        let girth: f32 = nodes.iter().map(Node::girth).sum();

        let mut levels = vec![nodes];
        let root = loop {
            let below = &levels[levels.len() - 1];
            let above: Vec<Node> = below.chunks(WIDTH).map(Node::over).collect();
            if below.len() == 1 {
                break above[0];
            }
            levels.push(above);
        };
        let radius = (0..3).map(|axis| root.low[axis][0].abs().max(root.high[axis][0].abs())).fold(0.0, f32::max);
        let extent = [root.low, root.high].map(|corner| corner.map(|axis| axis[0]).into());
        let looseness = girth / root.girth();
        order.first_looseness.get_or_insert(looseness);
        let slack = if wide { 4.0 * f32::EPSILON * radius } else { 0.0 };
        let skipped = primitives.len() - drawn;
        let (frames, contents) = (Vec::new(), root.contents[0]);
        let mut bvh = Self {
            order,
            levels,
            frames,
            contents,
            packets,
            exact_packets: keep && !wide,
            points,
            origin,
            radius,
            extent,
            slack,
            looseness,
            skipped,
        };
        // Vertices that have moved once are likely to again, before turning has paid.
        if keep && (large || !refitted && primitives.faces().len() > WORTH_TURNING) {
            bvh.turn();
        }
        bvh
    }
}

impl Node {
    /// The parent of up to 16 nodes.
    fn over(children: &[Node]) -> Node {
        let mut parent = Node::zeroed();
        for (i, child) in children.iter().enumerate() {
            let filled = child.filled();
            parent.contents[i] = filled;
            for axis in 0..3 {
                parent.low[axis][i] = Bits(filled.into()).map(|j| child.low[axis][j]).reduce(f32::min).unwrap_or(0.0);
                parent.high[axis][i] = Bits(filled.into()).map(|j| child.high[axis][j]).reduce(f32::max).unwrap_or(0.0);
            }
        }
        parent
    }

    /// A bit for each child that has anything to draw.
    pub(super) fn filled(&self) -> u16 {
        (0..WIDTH).fold(0, |bits, child| bits | u16::from(self.contents[child] != 0) << child)
    }

    /// The sum of its boxes' sides.
    fn girth(&self) -> f32 {
        self.high.as_flattened().iter().zip(self.low.as_flattened()).map(|(high, low)| high - low).sum()
    }
}

/// Fills a run of the lowest nodes, and their packets if those are kept.
struct Leaves<'a> {
    primitives: &'a Primitives,
    points: Option<&'a Vertices>,
    order: &'a Order,
    /// The run's first packet.
    first: usize,
    origin: DVec3,
    nodes: &'a mut [Node],
    packets: &'a mut [Packet],
}

impl Kernel for Leaves<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let (mut spare, mut kept) = ([Packet::zeroed(); WIDTH], self.packets.chunks_mut(WIDTH));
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
                        (node.low[axis][child], node.high[axis][child]) =
                            (low[axis].reduce_min(), high[axis].reduce_max());
                    }
                }
            }
        }
    }
}

/// A bit for each of a packet's triangles that can be drawn, and vectors whose least and greatest lanes bound those.
#[inline(always)]
fn bound<L: Lanes>(l: L, primitives: &Primitives, packet: &Packet, triangles: &[i32; WIDTH]) -> (u64, [[L::F; 3]; 2]) {
    let (mut low, mut high, mut contents) = ([l.float(f32::INFINITY); 3], [l.float(f32::NEG_INFINITY); 3], 0);
    for first in (0..WIDTH).step_by(L::N) {
        let corners = packet.load(l, first);
        let mut drawn = if primitives.splat_size().is_some() {
            (corners[0][0].abs() + corners[0][1].abs() + corners[0][2].abs()).simd_lt(SURELY_FINITE).to_bitmask()
        } else {
            surely_drawable(l, corners, primitives.vertices().are_wide()).to_bitmask()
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
#[inline(always)]
fn surely_drawable<L: Lanes>(l: L, [a, b, c]: [[L::F; 3]; 3], rounded: bool) -> L::M {
    let (ab, ac) = (three!(i => b[i] - a[i]), three!(i => c[i] - a[i]));
    let normal = three!(i => (ab[(i + 1) % 3] * ac[(i + 2) % 3] - ab[(i + 2) % 3] * ac[(i + 1) % 3]).abs());
    let sides = three!(i => ab[i].abs() + ac[i].abs());
    let (size, reach) = (sides[0] + sides[1] + sides[2], a[0].abs() + a[1].abs() + a[2].abs());
    let doubt = (size + if rounded { reach } else { l.float(0.0) }) * size * (8.0 * f32::EPSILON) + f32::MIN_POSITIVE;
    // A NaN or an infinity fails both comparisons.
    (normal[0] + normal[1] + normal[2]).simd_gt(doubt) & (size + reach).simd_lt(SURELY_FINITE)
}
