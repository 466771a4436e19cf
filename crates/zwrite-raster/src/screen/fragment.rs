//! What triangles give samples, one at a time and a vector at a time.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};

/// The triangle that a fragment comes from. The lesser source wins at equal depth: a front face before a back face,
/// then the earlier instance, then the earlier triangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Zeroable)]
pub struct PrimitiveId {
    /// The instance, with `BACK` set for a back face.
    pub owner: u32,
    pub triangle: i32,
}

impl PrimitiveId {
    const BACK: u32 = 1 << 31;

    /// A triangle of an instance, seen from one side.
    #[inline(always)]
    pub fn new(instance: u32, triangle: i32, back: bool) -> Self {
        Self { owner: instance | if back { Self::BACK } else { 0 }, triangle }
    }

    /// The instance's place in the view's list.
    #[inline(always)]
    pub fn instance(self) -> usize {
        (self.owner & !Self::BACK) as usize
    }

    /// Whether the triangle shows its back.
    #[inline(always)]
    pub fn is_back(self) -> bool {
        self.owner & Self::BACK != 0
    }

    /// The triangle's row in its mesh.
    #[inline(always)]
    pub fn triangle(self) -> usize {
        self.triangle as u32 as usize
    }
}

/// What all the fragments of one triangle have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub source: PrimitiveId,
    /// Keys of less magnitude than this are grazing: the triangle is seen so nearly edge-on there that rounding, by
    /// moving it sideways, can change them by more than a near tie spans. It is 0 where ties are not settled.
    pub grazing_key: f32,
    /// Whether it is known to be a point of a cloud. Near ties between those are many, and need no judge.
    pub is_point: bool,
}

impl Origin {
    /// `slope` is that of the triangle's plane, and `grazing_scale` that of its window.
    #[inline(always)]
    pub(crate) fn new(source: PrimitiveId, slope: [f32; 2], grazing_scale: f32) -> Self {
        Self { source, grazing_key: (slope[0].abs() + slope[1].abs()) * grazing_scale, is_point: false }
    }
}

/// A source a lane.
#[derive(Clone, Copy)]
pub struct PrimitiveIds<L: Lanes> {
    pub owners: L::I,
    /// Their rows in their meshes.
    pub triangles: L::I,
}

impl<L: Lanes> PrimitiveIds<L> {
    /// `source` in every lane.
    #[inline(always)]
    pub fn splat(l: L, source: PrimitiveId) -> Self {
        Self { owners: l.int(source.owner as i32), triangles: l.int(source.triangle) }
    }

    /// One lane's.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> PrimitiveId {
        PrimitiveId { owner: self.owners[lane] as u32, triangle: self.triangles[lane] }
    }

    /// The lanes that are the same in `other`.
    #[inline(always)]
    pub fn equal(&self, other: Self) -> L::M {
        self.owners.simd_eq(other.owners) & self.triangles.simd_eq(other.triangles)
    }

    /// The lanes in which `other` is the lesser source.
    #[inline(always)]
    pub(crate) fn lose_to(&self, other: PrimitiveId) -> L::M {
        // Owners count as unsigned.
        let later_owner = (self.owners ^ i32::MIN).simd_gt(other.owner as i32 ^ i32::MIN);
        later_owner | self.owners.simd_eq(other.owner as i32) & self.triangles.simd_gt(other.triangle)
    }

    /// The lanes that are of one instance.
    #[inline(always)]
    pub fn of_instance(&self, instance: usize) -> L::M {
        (self.owners & !PrimitiveId::BACK as i32).simd_eq(instance as i32)
    }

    /// These in the `chosen` lanes, and `other` elsewhere.
    #[inline(always)]
    pub fn or(self, chosen: L::M, other: Self) -> Self {
        Self {
            owners: chosen.select(self.owners, other.owners),
            triangles: chosen.select(self.triangles, other.triangles),
        }
    }
}

/// What one triangle gives one sample.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fragment {
    /// The sample's place in its tile.
    pub place: u32,
    /// Its key.
    pub key: f32,
    /// Its triangle.
    pub source: PrimitiveId,
}

/// Fragments of one triangle along a row, at most a vector of them.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Run {
    /// As the tile would hold them.
    pub keys: [f32; 16],
    /// The lanes that have a fragment.
    pub lanes: u64,
    /// The first lane's place.
    pub place: u32,
    /// Their triangle.
    pub source: PrimitiveId,
    /// What [`tie_reach`](crate::tie_reach) needs to know of it.
    pub grazing_key: f32,
}

impl Run {
    /// One by one.
    #[inline(always)]
    pub fn fragments(&self) -> impl Iterator<Item = Fragment> {
        Bits(self.lanes).map(|lane| Fragment {
            place: self.place + lane as u32,
            key: self.keys[lane % 16],
            source: self.source,
        })
    }
}
