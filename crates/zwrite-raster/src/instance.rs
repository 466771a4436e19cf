//! Meshes in poses, and which of their triangles a pass draws.

use glam::DAffine3;
use zwrite_core::geometry::Primitives;

use crate::bvh::Bvh;
use crate::screen::cull::Cull;
use crate::screen::tiling::Rect;

/// A mesh in a pose.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    /// The mesh's triangles or points.
    pub geometry: &'a Primitives,
    /// The BVH over `geometry`.
    pub bvh: &'a Bvh,
    /// The map from the mesh's coordinates to the camera's. It must be invertible.
    pub to_camera: DAffine3,
    /// The groups that the mesh's triangles are in.
    pub groups: &'a Groups<'a>,
}

/// Sorts a mesh's triangles, by material, into up to seven groups, such as opaque and blended. Each group is one of the
/// low seven bits of a byte, and means whatever the caller likes.
#[derive(Clone, Debug)]
pub struct Groups<'a> {
    /// The material index of each triangle, or `None` if all have material 0.
    materials: Option<&'a [u32]>,
    /// For each material, its group's bit, with `ONE_SIDED` set if its back faces may be culled.
    flags: Vec<u8>,
    /// A bit for each group that any material is in.
    pub present: u8,
}

impl<'a> Groups<'a> {
    const ONE_SIDED: u8 = 1 << 7;

    /// `materials` gives each triangle's material index, and `traits` gives each material's group and whether it is
    /// one-sided.
    pub fn new(materials: Option<&'a [u32]>, traits: impl IntoIterator<Item = (u8, bool)>) -> Self {
        let flags_of = |(group, one_sided): (u8, bool)| {
            debug_assert!(group & Self::ONE_SIDED == 0, "there are only seven groups");
            if one_sided { group | Self::ONE_SIDED } else { group }
        };
        let flags: Vec<u8> = traits.into_iter().map(flags_of).collect();
        let present = flags.iter().fold(0, |union, flags| union | flags) & !Self::ONE_SIDED;
        Self { materials, flags, present }
    }

    /// Whether a triangle is in one of `groups`, and shows a side that its material draws.
    #[inline(always)]
    pub fn draws(&self, triangle: usize, back: bool, groups: u8, cull: Cull) -> bool {
        let material = self.materials.map_or(0, |materials| materials[triangle] as usize);
        let flags = self.flags[material];
        let is_in_group = flags & groups & !Self::ONE_SIDED != 0;
        let is_culled = back && cull == Cull::Material && flags & Self::ONE_SIDED != 0;
        is_in_group && !is_culled
    }
}

/// What one pass over a tile draws.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pass {
    /// A bit for each of the [`Groups`] that is drawn.
    pub groups: u8,
    /// Which faces are culled by the side that they show.
    pub cull: Cull,
    /// Whether fragments behind what the tile holds are wanted too.
    pub hidden_too: bool,
    /// Turns frustum and occlusion culling off, so that tests can show that culling changes no pixel.
    pub draw_everything: bool,
    /// The only pixels of the image that are drawn, if not all of the tile's. They must start at a multiple of 16
    /// columns within the tile, which must be at most 248 rows tall. Only [`draw_runs`](crate::View::draw_runs) takes this.
    pub scissor: Option<Rect>,
}

impl Pass {
    /// Whether boxes that are hidden by what the tile holds may be skipped.
    #[inline(always)]
    pub(crate) fn tests_occlusion(&self) -> bool {
        // A box's samples are counted from the scissor's corner, and a tile's from its own.
        !(self.hidden_too || self.draw_everything || self.scissor.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triangle_is_drawn_by_its_group_and_its_side() {
        let groups = Groups::new(Some(&[1, 0]), [(0b001, false), (0b100, true)]);
        assert_eq!(groups.present, 0b101);
        assert!(groups.draws(0, false, 0b100, Cull::Material));
        assert!(!groups.draws(0, false, !0b100, Cull::Material));
        assert!(!groups.draws(0, true, 0b100, Cull::Material));
        assert!(groups.draws(0, true, 0b100, Cull::None));
        assert!(groups.draws(1, true, 0b001, Cull::Material));
    }
}
