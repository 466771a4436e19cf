//! Oriented bounding boxes (OBBs) round packets, which matter most where those are as small as a pixel.
//!
//! The packets of one node lie nearly in a plane, and an upright box around a tilted packet covers three or four times
//! as many samples as the packet does. So each of the lowest nodes gets axes of its own, along its surface.

use fearless_simd::prelude::*;
use glam::{DVec3, Mat3, Vec3};
use zwrite_core::simd::{Bits, Kernel, Lanes, max3, min3};
use zwrite_core::three;

use super::WIDTH;
use super::node::Node;
use super::packet::Packet;

/// The triangles of each packet whose normals are summed: every fourth.
const SAMPLED_TRIANGLES: u64 = 0x1111;
/// How far boxes are grown, as a share of the node's largest coordinate. A coordinate is a difference, three products
/// and two sums of terms up to √3 times that, which is about five ulps. The rest covers axes that are rounded too.
const MARGIN: f32 = 32.0 * f32::EPSILON;

/// The axes of a node's boxes: they bound `axes · (point − centre)`.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Frame {
    pub centre: Vec3,
    /// A rotation.
    pub axes: Mat3,
}

/// Gives a run of the lowest nodes their own axes, and boxes in those.
pub(super) struct Orient<'a> {
    /// All the mesh's packets.
    pub packets: &'a [Packet],
    /// The run's first node.
    pub first: usize,
    pub nodes: &'a mut [Node],
}

/// A point on a node's surface, and axes of which the last is the surface's mean normal.
fn surface_axes(node: &Node, packets: &[Packet]) -> (Vec3, [Vec3; 3]) {
    let mut normal = DVec3::ZERO;
    let mut centre = Vec3::ZERO;
    for child in Bits(node.filled().into()) {
        for lane in Bits(u64::from(node.contents[child]) & SAMPLED_TRIANGLES) {
            let [a, b, c] = packets[child].0.map(|corner| Vec3::from(corner.map(|axis| axis[lane])));
            let own = (b - a).as_dvec3().cross((c - a).as_dvec3());
            normal += own * own.dot(normal).signum();
            centre = a;
        }
    }
    // Packets were split along the mesh's axes, so their sides run across the axis that the surface lies along.
    let normal = normal.normalize_or(DVec3::Z).as_vec3();
    let tangent = normal.cross(Vec3::AXES[normal.abs().min_position()]).normalize();
    (centre, [tangent, normal.cross(tangent), normal])
}

impl Kernel for Orient<'_> {
    type Output = Vec<Frame>;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Vec<Frame> {
        let mut frames = Vec::with_capacity(self.nodes.len());
        for (index, node) in (self.first..).zip(self.nodes) {
            let packets = &self.packets[index * WIDTH..];
            let (centre, axes) = surface_axes(node, packets);
            for child in Bits(node.filled().into()) {
                let mut low = [l.float(f32::INFINITY); 3];
                let mut high = [l.float(f32::NEG_INFINITY); 3];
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
                    node.low[axis][child] = low[axis].reduce_min();
                    node.high[axis][child] = high[axis].reduce_max();
                }
            }
            let coordinates = node.low.iter().chain(&node.high).flatten();
            let margin = MARGIN * coordinates.fold(0.0, |largest: f32, value| largest.max(value.abs()));
            node.low.iter_mut().flatten().for_each(|low| *low -= margin);
            node.high.iter_mut().flatten().for_each(|high| *high += margin);
            frames.push(Frame { centre, axes: Mat3::from_cols(axes[0], axes[1], axes[2]).transpose() });
        }
        frames
    }
}
