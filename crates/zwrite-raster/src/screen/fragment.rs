//! Fragments, and the primitive IDs that say which triangle each comes from, singly and a vector at a time.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};

/// The triangle that a fragment comes from. The lesser ID wins at equal depth: a front face before a back face,
/// then the earlier instance, then the earlier triangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Zeroable)]
pub struct PrimitiveId {
    /// The instance's index in the low 31 bits, with the top bit set for a back face.
    pub owner: u32,
    /// The triangle's index in its mesh.
    pub triangle: i32,
}

impl PrimitiveId {
    /// The bit of `owner` that marks a back face. As the top bit, it sorts back faces after all front faces.
    const BACK: u32 = 1 << 31;

    /// The ID of an instance's triangle, seen from one side. `instance` must be below 2³¹.
    #[inline(always)]
    pub fn new(instance: u32, triangle: i32, back: bool) -> Self {
        debug_assert!(instance < Self::BACK);
        let side = if back { Self::BACK } else { 0 };
        Self { owner: instance | side, triangle }
    }

    /// The instance's index in the view's list.
    #[inline(always)]
    pub fn instance(self) -> usize {
        (self.owner & !Self::BACK) as usize
    }

    /// Whether the triangle shows its back.
    #[inline(always)]
    pub fn is_back(self) -> bool {
        self.owner & Self::BACK != 0
    }

    /// The triangle's index in its mesh.
    #[inline(always)]
    pub fn triangle(self) -> usize {
        self.triangle as u32 as usize
    }
}

/// What all the fragments of one triangle have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FragmentSource {
    /// The triangle's primitive ID.
    pub source: PrimitiveId,
    /// The magnitude below which a key is *grazing*: the triangle is seen so nearly edge-on there that rounding, by
    /// moving it sideways, can change the key by more than a near tie spans. This is 0 where ties are not settled.
    pub grazing_key: f32,
    /// Whether the primitive is known to be a point of a cloud. Near ties between points are many, and need no
    /// tie-breaker.
    pub is_point: bool,
}

impl FragmentSource {
    /// The origin of a triangle's fragments, from the `slope` of its depth plane and the `grazing_scale` of the window.
    #[inline(always)]
    pub(crate) fn new(source: PrimitiveId, slope: [f32; 2], grazing_scale: f32) -> Self {
        let steepness = slope[0].abs() + slope[1].abs();
        Self { source, grazing_key: steepness * grazing_scale, is_point: false }
    }
}

/// One [`PrimitiveId`] in each lane of a vector.
#[derive(Clone, Copy)]
pub struct PrimitiveIds<L: Lanes> {
    /// The bits of each lane's [`PrimitiveId::owner`].
    pub owners: L::I,
    /// Each lane's triangle index in its mesh.
    pub triangles: L::I,
}

impl<L: Lanes> PrimitiveIds<L> {
    /// Broadcasts `source` to every lane.
    #[inline(always)]
    pub fn splat(l: L, source: PrimitiveId) -> Self {
        Self { owners: l.int(source.owner as i32), triangles: l.int(source.triangle) }
    }

    /// The owners of an instance's triangles, of which those in the mask `back` show their backs.
    #[inline(always)]
    pub(crate) fn owners(l: L, instance: u32, back: u64) -> L::I {
        L::M::from_bitmask(l, back).select(l.int((instance | PrimitiveId::BACK) as i32), l.int(instance as i32))
    }

    /// The ID in one lane.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> PrimitiveId {
        PrimitiveId { owner: self.owners[lane] as u32, triangle: self.triangles[lane] }
    }

    /// The lanes that hold the same ID as that lane of `other`.
    #[inline(always)]
    pub fn equal(&self, other: Self) -> L::M {
        self.owners.simd_eq(other.owners) & self.triangles.simd_eq(other.triangles)
    }

    /// The lanes whose ID is greater than `other`, and so loses to it at equal depth.
    #[inline(always)]
    pub(crate) fn greater_than(&self, other: PrimitiveId) -> L::M {
        // Flipping the sign bit makes the signed comparison order the owners as unsigned numbers.
        let later_owner = (self.owners ^ i32::MIN).simd_gt(other.owner as i32 ^ i32::MIN);
        let same_owner = self.owners.simd_eq(other.owner as i32);
        later_owner | (same_owner & self.triangles.simd_gt(other.triangle))
    }

    /// The lanes whose triangle belongs to `instance`, whichever side it shows.
    #[inline(always)]
    pub fn of_instance(&self, instance: usize) -> L::M {
        (self.owners & !PrimitiveId::BACK as i32).simd_eq(instance as i32)
    }

    /// Selects the IDs of `self` in the `chosen` lanes, and the IDs of `other` elsewhere.
    #[inline(always)]
    pub fn or(self, chosen: L::M, other: Self) -> Self {
        Self {
            owners: chosen.select(self.owners, other.owners),
            triangles: chosen.select(self.triangles, other.triangles),
        }
    }
}

/// One triangle's depth at one sample that it covers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fragment {
    /// The sample's place in its tile.
    pub place: u32,
    /// The triangle's depth key at the sample.
    pub key: f32,
    /// The triangle's primitive ID.
    pub source: PrimitiveId,
}

/// Fragments of one triangle along a row, at most a vector of them.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Run {
    /// Each lane's depth key, in the form that the tile stores.
    pub keys: [f32; 16],
    /// The mask of lanes that have a fragment. Only the lowest 16 bits may be set.
    pub lanes: u64,
    /// The place of lane 0's sample in the tile.
    pub place: u32,
    /// The index of the grid that the samples lie on.
    pub grid: u32,
    /// The triangle's primitive ID.
    pub source: PrimitiveId,
    /// The magnitude below which the triangle's keys are grazing, as [`tie_reach`](crate::tie_reach) takes it.
    pub grazing_key: f32,
}

impl Run {
    /// The run's fragments, from left to right.
    #[inline(always)]
    pub fn fragments(&self) -> impl Iterator<Item = Fragment> {
        debug_assert!(self.lanes >> self.keys.len() == 0);
        Bits(self.lanes).map(|lane| Fragment {
            place: self.place + lane as u32,
            key: self.keys[lane % 16],
            source: self.source,
        })
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    #[test]
    fn an_id_keeps_its_parts() {
        for back in [false, true] {
            let id = PrimitiveId::new(i32::MAX as u32, 7, back);
            assert_eq!((id.instance(), id.triangle(), id.is_back()), (i32::MAX as usize, 7, back));
        }
    }

    #[test]
    fn scalar_and_vector_ids_sort_by_side_then_instance_then_triangle() {
        let l = Fallback::new();
        let ascending = [(0, 5, false), (0, 6, false), (9, 0, false), (0, 0, true), (0, 5, true), (9, 0, true)]
            .map(|(instance, triangle, back)| PrimitiveId::new(instance, triangle, back));
        for (i, &id) in ascending.iter().enumerate() {
            let ids = PrimitiveIds::splat(l, id);
            assert_eq!(ids.lane(3), id);
            for (j, &other) in ascending.iter().enumerate() {
                assert_eq!(id.cmp(&other), i.cmp(&j));
                assert_eq!(ids.greater_than(other).all_true(), i > j);
                assert_eq!(ids.equal(PrimitiveIds::splat(l, other)).all_true(), i == j);
                assert_eq!(ids.of_instance(other.instance()).all_true(), id.instance() == other.instance());
            }
        }
    }

    #[test]
    fn a_run_yields_the_fragments_of_its_set_lanes() {
        let keys = std::array::from_fn(|lane| lane as f32);
        let run = Run { keys, lanes: 1 << 15 | 1 << 2, place: 100, ..bytemuck::Zeroable::zeroed() };
        let fragments: Vec<_> = run.fragments().map(|fragment| (fragment.place, fragment.key)).collect();
        assert_eq!(fragments, [(102, 2.0), (115, 15.0)]);
    }
}
