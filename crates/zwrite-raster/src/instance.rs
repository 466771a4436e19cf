//! Meshes in poses, and which of their triangles a pass draws.

use glam::DAffine3;

use crate::bvh::Bvh;
use crate::screen::cull::Cull;
use zwrite_core::geometry::Primitives;

/// A mesh in a pose.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    /// The mesh.
    pub geometry: &'a Primitives,
    /// Its tree.
    pub bvh: &'a Bvh,
    /// From the mesh's coordinates to the camera's; invertible.
    pub to_camera: DAffine3,
    /// The groups that its triangles are in.
    pub groups: &'a Groups<'a>,
}

/// Sorts a mesh's triangles into up to seven groups, one bit each, which mean whatever the caller likes.
#[derive(Clone, Debug)]
pub struct Groups<'a> {
    /// Each triangle's material, unless all have the first.
    materials: Option<&'a [u32]>,
    /// Each material's group, with `ONE_SIDED`.
    bits: Vec<u8>,
    /// The groups that any material is in.
    pub present: u8,
}

impl<'a> Groups<'a> {
    const ONE_SIDED: u8 = 1 << 7;

    /// From each triangle's material, and each material's group and whether it is one-sided.
    pub fn new(materials: Option<&'a [u32]>, traits: impl IntoIterator<Item = (u8, bool)>) -> Self {
        let bits: Vec<u8> =
            traits.into_iter().map(|(group, one_sided)| group | if one_sided { Self::ONE_SIDED } else { 0 }).collect();
        Self { materials, present: bits.iter().fold(0, |present, bits| present | bits) & !Self::ONE_SIDED, bits }
    }

    /// Whether a triangle is in one of `groups`, and shows a side that its material draws.
    #[inline(always)]
    pub fn draws(&self, triangle: usize, back: bool, groups: u8, cull: Cull) -> bool {
        let bits = self.bits[self.materials.map_or(0, |materials| materials[triangle] as usize)];
        bits & groups & !Self::ONE_SIDED != 0 && !(back && cull == Cull::Material && bits & Self::ONE_SIDED != 0)
    }
}

/// What one pass over a tile draws.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pass {
    /// The groups.
    pub groups: u8,
    /// Which faces are left out.
    pub cull: Cull,
    /// Whether fragments behind what the tile holds are wanted too.
    pub hidden_too: bool,
    /// Turns frustum and occlusion culling off. The picture is the same, which is what this is here to test.
    pub draw_everything: bool,
}

impl Pass {
    #[inline(always)]
    pub(crate) fn tests_occlusion(&self) -> bool {
        !(self.hidden_too || self.draw_everything)
    }
}
