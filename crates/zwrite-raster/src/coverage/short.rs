//! A vector of triangles whose edge functions fit 32 bits, and the choice of a routine for each.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;

use super::edges::Edges;
use super::narrow::{NARROW, narrow};
use super::small::{SMALL, small};
use super::warped::{WARPED_SMALL, warped_narrow, warped_small};
use super::{Boxes, Sink};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::{Origin, PrimitiveId};
use crate::screen::warp::Warp;

/// Triangles that have been set up.
pub(crate) struct Short<'a, L: Lanes> {
    pub boxes: &'a Boxes<L>,
    pub edges: &'a Edges<L>,
    pub plane: &'a DepthPlane<L::F>,
    /// Their instance, their rows in its mesh, and a bit for each that shows its back.
    pub owner: u32,
    pub rows: &'a [i32],
    pub back: u64,
    pub warp: Option<&'a Warp>,
    pub grazing_scale: f32,
}

/// Small triangles give their fragments all mixed up, so where order matters those wait here for their triangle's turn.
#[derive(bytemuck::Zeroable)]
pub(crate) struct Waiting {
    /// By lane, each one's place and key.
    fragments: [[(u32, f32); WARPED_SMALL * WARPED_SMALL]; 16],
    counts: [usize; 16],
}

impl Waiting {
    /// Gives the sink one lane's fragments.
    #[inline(always)]
    pub(crate) fn hand_over(&self, lane: usize, origin: Origin, sink: &mut impl Sink) {
        for &(place, key) in &self.fragments[lane][..self.counts[lane]] {
            sink.sample(place as usize, key, origin);
        }
    }
}

impl<L: Lanes> Short<'_, L> {
    #[inline(always)]
    pub(crate) fn origin(&self, lane: usize) -> Origin {
        let source = PrimitiveId::new(self.owner, self.rows[lane], self.back >> lane & 1 != 0);
        Origin::new(source, [self.plane.slope[0][lane], self.plane.slope[1][lane]], self.grazing_scale)
    }

    /// Those of `lanes` that are small, and those that are narrow or small.
    #[inline(always)]
    pub(crate) fn classes(&self, lanes: u64) -> (u64, u64) {
        let ([width, height], side) = (self.boxes.size, if self.warp.is_some() { WARPED_SMALL } else { SMALL });
        (lanes & width.max(height).simd_le(side as i32).to_bitmask(), lanes & width.simd_le(NARROW as i32).to_bitmask())
    }

    /// Covers the small triangles in `lanes`. If the sink needs order, their fragments are left `waiting`.
    #[inline(always)]
    pub(crate) fn cover_small<S: Sink>(&self, l: L, lanes: u64, sink: &mut S, waiting: &mut Waiting) {
        if lanes == 0 {
            return;
        }
        if S::ORDERED {
            waiting.counts = [0; 16];
        }
        let take = std::convert::identity(
            #[inline(always)]
            |lane: usize, place: usize, key: f32| {
                if S::ORDERED {
                    waiting.fragments[lane][waiting.counts[lane]] = (place as u32, key);
                    waiting.counts[lane] += 1;
                } else {
                    sink.sample(place, key, self.origin(lane));
                }
            },
        );
        let Self { boxes, edges, plane, .. } = self;
        match self.warp {
            None => small(l, lanes, boxes, edges, plane, take),
            Some(warp) => warped_small(l, lanes, boxes, edges, plane, warp, take),
        }
    }

    /// Covers the narrow triangle in `lane`.
    #[inline(always)]
    pub(crate) fn cover_narrow(&self, l: L, lane: usize, sink: &mut impl Sink) {
        let Self { boxes, edges, plane, .. } = self;
        match self.warp {
            None => narrow(l, lane, boxes, edges, plane, sink, self.origin(lane)),
            Some(warp) => warped_narrow(l, lane, (boxes, edges), &plane.lane::<L>(lane), warp, sink, self.origin(lane)),
        }
    }
}
