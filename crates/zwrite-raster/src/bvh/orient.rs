//! Tighter boxes round packets, which matter most where those are as small as a pixel.
//!
//! The packets of one node lie nearly in a plane, and an upright box around a tilted packet covers three or four times
//! as many samples as the packet does. So each of the lowest nodes gets axes of its own, along its surface.

use fearless_simd::prelude::*;
use glam::{DVec3, Mat3, Vec3};
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch, max3, min3};
use zwrite_core::{parallel, three};

use super::packet::Packet;
use super::{Bvh, Node, WIDTH};

/// Nodes that a thread takes at a time.
const CHUNK: usize = 64;

/// The axes of a node's boxes: they bound `axes · (point − centre)`.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Frame {
    pub centre: Vec3,
    /// A rotation.
    pub axes: Mat3,
}

impl Bvh {
    /// Gives the lowest nodes their own axes. The nodes above must have been fitted already, and the packets kept.
    pub(super) fn turn(&mut self) {
        let (nodes, packets) = (&mut self.levels[0], &self.packets);
        let frames = parallel::map(nodes.chunks_mut(CHUNK).enumerate(), |(chunk, nodes)| {
            dispatch(Turn { packets, first: chunk * CHUNK, nodes })
        });
        self.frames = frames.concat();
    }
}

struct Turn<'a> {
    packets: &'a [Packet],
    first: usize,
    nodes: &'a mut [Node],
}

impl Kernel for Turn<'_> {
    type Output = Vec<Frame>;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Vec<Frame> {
        let mut frames = Vec::with_capacity(self.nodes.len());
        for (index, node) in (self.first..).zip(self.nodes) {
            let children = Bits(node.filled().into());
            let (mut normal, mut centre) = (DVec3::ZERO, Vec3::ZERO);
            let packets = &self.packets[index * WIDTH..];
            for child in children.clone() {
                for lane in Bits(u64::from(node.contents[child]) & 0x1111) {
                    let [a, b, c] = packets[child].0.map(|corner| Vec3::from(corner.map(|axis| axis[lane])));
                    let own = (b - a).as_dvec3().cross((c - a).as_dvec3());
                    (normal, centre) = (normal + own * own.dot(normal).signum(), a);
                }
            }
            // Packets were split along the mesh's axes, so their sides run across the axis that the surface lies along.
            let normal = normal.normalize_or(DVec3::Z).as_vec3();
            let tangent = normal.cross(Vec3::AXES[normal.abs().min_position()]).normalize();
            let axes = [tangent, normal.cross(tangent), normal];

            for child in children {
                let (mut low, mut high) = ([l.float(f32::INFINITY); 3], [l.float(f32::NEG_INFINITY); 3]);
                for first in (0..WIDTH).step_by(L::N) {
                    let corners = packets[child].load(l, first);
                    let drawn = L::M::from_bitmask(l, u64::from(node.contents[child]) >> first);
                    let corners = three!(i => three!(axis => corners[i][axis] - centre[axis]));
                    for (axis, along) in axes.into_iter().enumerate() {
                        let values =
                            three!(i => corners[i][0] * along.x + corners[i][1] * along.y + corners[i][2] * along.z);
                        low[axis] = drawn.select(low[axis].min(min3(values)), low[axis]);
                        high[axis] = drawn.select(high[axis].max(max3(values)), high[axis]);
                    }
                }
                for axis in 0..3 {
                    (node.low[axis][child], node.high[axis][child]) = (low[axis].reduce_min(), high[axis].reduce_max());
                }
            }
            // Rounding here is in proportion to the whole node, not to each box.
            let reach =
                node.low.iter().chain(&node.high).flatten().fold(0.0, |reach: f32, value| reach.max(value.abs()));
            node.low.iter_mut().flatten().for_each(|low| *low -= 32.0 * f32::EPSILON * reach);
            node.high.iter_mut().flatten().for_each(|high| *high += 32.0 * f32::EPSILON * reach);
            frames.push(Frame { centre, axes: Mat3::from_cols(axes[0], axes[1], axes[2]).transpose() });
        }
        frames
    }
}
