//! Single rays against a tree, for questions about points that are not on a pixel grid.

use glam::{DVec3, Vec3};
use zwrite_core::simd::Bits;

use super::{Bvh, WIDTH};

impl Bvh {
    /// Whether `hit` is true of any triangle whose box the segment between two points may pass through.
    pub fn any_along(&self, from: DVec3, to: DVec3, mut hit: impl FnMut(usize) -> bool) -> bool {
        let (from, to) = ((from - self.origin).as_vec3(), (to - self.origin).as_vec3());
        let slack = self.slack + 32.0 * f32::EPSILON * from.abs().max(to.abs()).max_element();
        self.descend(self.levels.len(), 0, self.contents, (from, to, slack), &mut hit)
    }

    fn descend(
        &self,
        height: usize,
        index: usize,
        contents: u16,
        segment: (Vec3, Vec3, f32),
        hit: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        if height == 0 {
            return Bits(contents.into()).any(|lane| hit(self.order().packets[index][lane] as usize));
        }
        let (node, (mut from, mut to, slack)) = (&self.levels[height - 1][index], segment);
        if let Some(frame) = self.frames.get(index).filter(|_| height == 1) {
            (from, to) = (frame.axes * (from - frame.centre), frame.axes * (to - frame.centre));
        }
        let (mut enter, mut leave) = ([0.0f32; WIDTH], [1.0f32; WIDTH]);
        for axis in 0..3 {
            let scale = (1.0 / (to[axis] - from[axis])).clamp(-1e30, 1e30);
            for child in 0..WIDTH {
                let (a, b) = (
                    (node.low[axis][child] - slack - from[axis]) * scale,
                    (node.high[axis][child] + slack - from[axis]) * scale,
                );
                let (near, far) = if a < b { (a, b) } else { (b, a) };
                enter[child] = if near > enter[child] { near } else { enter[child] };
                leave[child] = if far < leave[child] { far } else { leave[child] };
            }
        }
        let crossed = (0..WIDTH).fold(0, |crossed, child| crossed | u16::from(enter[child] <= leave[child]) << child);
        Bits((crossed & contents).into())
            .any(|child| self.descend(height - 1, index * WIDTH + child, node.contents[child], segment, hit))
    }
}
