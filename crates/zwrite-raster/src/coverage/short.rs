//! A vector of *short* triangles, whose edge functions fit 32 bits, and the choice of a coverage routine for each.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;

use super::boxes::SampleBoxes;
use super::edges::EdgeFunctions;
use super::narrow::{NARROW, narrow};
use super::sink::Sink;
use super::small::{SMALL, small};
use super::warped::{WARPED_SMALL, warped_narrow, warped_small};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::{FragmentSource, PrimitiveId, PrimitiveIds};
use crate::screen::warp::Warp;

/// Short triangles that have been set up, one a lane.
pub(crate) struct ShortTriangles<'a, L: Lanes> {
    /// The samples in each triangle's bounding box.
    pub boxes: &'a SampleBoxes<L>,
    /// Each triangle's edge functions, measured from its box's first sample.
    pub edges: &'a EdgeFunctions<L>,
    /// Each triangle's depth plane.
    pub plane: &'a DepthPlane<L::F>,
    /// The index of the instance or draw that the triangles belong to.
    pub owner: u32,
    /// Each triangle's index in its mesh.
    pub indices: &'a [i32],
    /// The mask of back faces.
    pub back: u64,
    /// The samples' positions, if a lens has moved them off the pixel grid.
    pub warp: Option<&'a Warp>,
    /// The window's factor from a plane's slope to its grazing key.
    pub grazing_scale: f32,
}

/// The fragments of a vector of small triangles, sorted by triangle.
///
/// The small routines interleave the fragments of all lanes. For a sink that needs order, the fragments wait here until
/// it is their triangle's turn.
#[derive(bytemuck::Zeroable)]
pub(crate) struct DeferredFragments {
    /// For each lane, the place and the key of each fragment.
    fragments: [[(u32, f32); WARPED_SMALL * WARPED_SMALL]; 16],
    /// The number of fragments in each lane.
    counts: [usize; 16],
}

impl DeferredFragments {
    /// Gives the sink the fragments of the triangle in `lane`.
    #[inline(always)]
    pub(crate) fn hand_over(&self, lane: usize, origin: FragmentSource, sink: &mut impl Sink) {
        for &(place, key) in &self.fragments[lane][..self.counts[lane]] {
            sink.sample(place as usize, key, origin);
        }
    }
}

/// Masks of the triangles that suit each routine.
pub(crate) struct SizeClasses {
    /// The triangles that the small routine can cover.
    pub small: u64,
    /// The triangles that the narrow routine can cover, which include the small ones.
    pub narrow: u64,
}

impl<L: Lanes> ShortTriangles<'_, L> {
    /// What the depth test needs to know of the triangle in `lane`.
    #[inline(always)]
    pub(crate) fn origin(&self, lane: usize) -> FragmentSource {
        let is_back = self.back >> lane & 1 != 0;
        let source = PrimitiveId::new(self.owner, self.indices[lane], is_back);
        FragmentSource::new(source, [self.plane.slope[0][lane], self.plane.slope[1][lane]], self.grazing_scale)
    }

    /// Sorts the triangles in the mask `lanes` by the size of their boxes.
    #[inline(always)]
    pub(crate) fn classify(&self, lanes: u64) -> SizeClasses {
        let [width, height] = self.boxes.size;
        let small_side = if self.warp.is_some() { WARPED_SMALL } else { SMALL };
        SizeClasses {
            small: lanes & width.max(height).simd_le(small_side as i32).to_bitmask(),
            narrow: lanes & width.simd_le(NARROW as i32).to_bitmask(),
        }
    }

    /// Covers the small triangles in the mask `lanes`. If the sink needs order, their fragments go to `deferred`
    /// instead.
    #[inline(always)]
    pub(crate) fn cover_small<S: Sink>(&self, l: L, lanes: u64, sink: &mut S, deferred: &mut DeferredFragments) {
        if lanes == 0 {
            return;
        }
        if S::ORDERED {
            deferred.counts = [0; 16];
        }
        // What the lanes' fragments have in common is worked out a vector at a time, and read back for each.
        let owners = PrimitiveIds::<L>::owners(l, self.owner, self.back);
        let grazing_keys = (self.plane.slope[0].abs() + self.plane.slope[1].abs()) * self.grazing_scale;
        let indices = l.ints(self.indices, 0);
        // A closure can carry an attribute only where it is an argument.
        let emit = std::convert::identity(
            #[inline(always)]
            |lane: usize, place: usize, key: f32| {
                if S::ORDERED {
                    deferred.fragments[lane][deferred.counts[lane]] = (place as u32, key);
                    deferred.counts[lane] += 1;
                } else {
                    let source = PrimitiveId { owner: owners[lane] as u32, triangle: indices[lane] };
                    sink.sample(
                        place,
                        key,
                        FragmentSource { source, grazing_key: grazing_keys[lane], is_point: false },
                    );
                }
            },
        );
        let Self { boxes, edges, plane, .. } = self;
        match self.warp {
            None => small(l, lanes, boxes, edges, plane, emit),
            Some(warp) => warped_small(l, lanes, boxes, edges, plane, warp, emit),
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
