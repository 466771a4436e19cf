//! A node of the BVH.

use bytemuck::Zeroable;
use glam::Vec3;
use zwrite_core::simd::Bits;

use super::WIDTH;

/// The boxes of 16 children, by axis and then by child. A child with nothing to draw has a box of zeros.
#[derive(Clone, Copy, Debug, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Node {
    pub low: [[f32; WIDTH]; 3],
    pub high: [[f32; WIDTH]; 3],
    /// For each child, a bit for each of its own children or triangles that has anything to draw.
    pub contents: [u16; WIDTH],
}

impl Node {
    /// The parent of up to 16 nodes.
    pub(super) fn over(children: &[Node]) -> Node {
        let mut parent = Node::zeroed();
        for (place, child) in children.iter().enumerate() {
            parent.contents[place] = child.filled();
            let filled = Bits(parent.contents[place].into());
            for axis in 0..3 {
                parent.low[axis][place] = filled.clone().map(|i| child.low[axis][i]).reduce(f32::min).unwrap_or(0.0);
                parent.high[axis][place] = filled.clone().map(|i| child.high[axis][i]).reduce(f32::max).unwrap_or(0.0);
            }
        }
        parent
    }

    /// A bit for each child that has anything to draw.
    pub(super) fn filled(&self) -> u16 {
        (0..WIDTH).fold(0, |bits, child| bits | u16::from(self.contents[child] != 0) << child)
    }

    /// The least and greatest corner of one child's box.
    pub(super) fn corners(&self, child: usize) -> [Vec3; 2] {
        [&self.low, &self.high].map(|corner| Vec3::from_array(corner.map(|axis| axis[child])))
    }

    /// The sum of the sides of the children's boxes.
    pub(super) fn sum_of_sides(&self) -> f32 {
        self.high.as_flattened().iter().zip(self.low.as_flattened()).map(|(high, low)| high - low).sum()
    }
}
