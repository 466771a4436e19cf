//! Questions to a BVH that are not about a grid of pixels: what lies along a ray, and what lies in a region.

use glam::{DVec3, Vec3};
use zwrite_core::simd::Bits;

use super::node::Node;
use super::orient::Frame;
use super::{Bvh, WIDTH};

/// How far boxes are grown for a segment, as a share of its largest coordinate. This is an empirical margin for rounding
/// its ends to `f32`, turning them into a node's axes, and the slab test, each of which costs a few ulps.
const SEGMENT_MARGIN: f32 = 32.0 * f32::EPSILON;
/// Stands for one over zero in the slab test, where an infinity times zero would be NaN.
const STEEPEST: f32 = 1e30;

/// A line segment from a BVH's origin.
#[derive(Clone, Copy)]
struct Segment {
    from: Vec3,
    to: Vec3,
    /// How far each box is grown.
    margin: f32,
}

impl Segment {
    /// A bit for each of a node's boxes that the segment passes through, by the slab test (Kay and Kajiya, 1986).
    fn crossed(&self, node: &Node) -> u16 {
        let mut enter = [0.0f32; WIDTH];
        let mut leave = [1.0f32; WIDTH];
        for axis in 0..3 {
            let scale = (1.0 / (self.to[axis] - self.from[axis])).clamp(-STEEPEST, STEEPEST);
            for child in 0..WIDTH {
                let at_low = (node.low[axis][child] - self.margin - self.from[axis]) * scale;
                let at_high = (node.high[axis][child] + self.margin - self.from[axis]) * scale;
                let [near, far] = if at_low < at_high { [at_low, at_high] } else { [at_high, at_low] };
                enter[child] = if near > enter[child] { near } else { enter[child] };
                leave[child] = if far < leave[child] { far } else { leave[child] };
            }
        }
        (0..WIDTH).fold(0, |crossed, child| crossed | u16::from(enter[child] <= leave[child]) << child)
    }
}

impl Bvh {
    /// Whether `hit` is true of any triangle whose box the segment between two points may pass through.
    pub fn any_along(&self, from: DVec3, to: DVec3, mut hit: impl FnMut(usize) -> bool) -> bool {
        let [from, to] = [from, to].map(|end| (end - self.origin).as_vec3());
        let margin = self.slack + SEGMENT_MARGIN * from.abs().max(to.abs()).max_element();
        let crossed = |node: &Node, frame: Option<&Frame>| {
            let [from, to] = [from, to].map(|end| frame.map_or(end, |frame| frame.axes * (end - frame.centre)));
            Segment { from, to, margin }.crossed(node)
        };
        self.any(self.levels.len(), 0, self.contents, &crossed, &mut hit)
    }

    /// Whether `hit` is true of any triangle that may lie in a region. `may_touch` is given the centre and the half
    /// sides of upright boxes.
    pub fn any_within(&self, may_touch: impl Fn(DVec3, DVec3) -> bool, mut hit: impl FnMut(usize) -> bool) -> bool {
        let touched = |node: &Node, frame: Option<&Frame>| {
            let is_touched = |&child: &usize| {
                let [low, high] = node.corners(child).map(|corner| corner.as_dvec3());
                frame.is_some()
                    || may_touch(self.origin + low.midpoint(high), (high - low) / 2.0 + f64::from(self.slack))
            };
            Bits(node.filled().into()).filter(is_touched).fold(0, |bits, child| bits | 1 << child)
        };
        self.any(self.levels.len(), 0, self.contents, &touched, &mut hit)
    }

    /// Goes down from a node, or a packet at height 0, into the children that are both in `contents` and `chosen`.
    fn any(
        &self,
        height: usize,
        index: usize,
        contents: u16,
        chosen: &impl Fn(&Node, Option<&Frame>) -> u16,
        hit: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        if height == 0 {
            return Bits(contents.into()).any(|lane| hit(self.order.packets[index][lane] as usize));
        }
        let node = &self.levels[height - 1][index];
        let frame = self.frames.get(index).filter(|_| height == 1);
        let mut children = Bits((chosen(node, frame) & contents).into());
        children.any(|child| self.any(height - 1, index * WIDTH + child, node.contents[child], chosen, hit))
    }
}
