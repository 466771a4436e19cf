//! Micro-triangle culling, for packets about as small as a pixel, most of whose triangles cover no sample.
//!
//! A rough test with no division finds the few triangles that may cover one, and only those are compacted into full
//! packets for set-up. Such packets are seldom in cache, so the work is a software pipeline: each packet is prefetched,
//! tested a few steps later, and compacted a step after that.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes, max3, min3};
use zwrite_core::three;

use super::bounds::apply_row;
use crate::bvh::packet::Packet;
use crate::bvh::{Bvh, WIDTH};
use crate::screen::window::{CENTRES, Window};

/// A packet is micro-culled if its box reaches less far than this from its centre, in pixels.
///
/// Both values are empirical. The pipeline also hides the wait for memory, so it pays sooner for a BVH that is not in
/// cache. They must stay under 2, so that the box holds at most 4×4 samples.
#[inline(always)]
pub(super) fn micro_radius(bvh: &Bvh, window: &Window) -> f32 {
    if bvh.is_cached() { 1.0 + window.spread } else { 1.75 }
}

/// A packet is micro-culled only if the rough test errs by less than this many pixels. The value is empirical, and
/// affects only speed: with a wider margin too many triangles would pass.
pub(super) const MOST_MICRO_MARGIN: f32 = 0.125;
/// How many steps before its test a packet is prefetched. One packet a step is as fast as memory takes requests.
const PREFETCH_LEAD: usize = 4;
/// The queue has room for one node's packets, beside the `PREFETCH_LEAD + 1` that may still be in the pipeline.
const QUEUE: usize = 2 * WIDTH;

/// A packet that is queued for micro-culling.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct MicroPacket {
    /// The affine map from the packet's coordinates to pixels, counted from a sample.
    pub rows: [[f32; 4]; 2],
    /// How many pixels from where `rows` puts a vertex set-up may put it.
    pub margin: f32,
    /// The packet's index in the BVH.
    pub index: u32,
    /// A bit for each grid on which the packet could show.
    pub grids: u32,
    /// A bit for each triangle that has anything to draw and, once the packet is tested, that passed.
    pub contents: u16,
}

/// Triangles that passed the test, compacted into one packet.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Survivors {
    /// The triangles' corners.
    pub packet: Packet,
    /// The triangles' indices in the mesh.
    pub indices: [i32; WIDTH],
}

/// The pipeline. Both arrays are ring buffers, whose counters only grow and are wrapped where they are used.
#[derive(Zeroable)]
pub(super) struct MicroCuller {
    queue: [MicroPacket; QUEUE],
    /// Packets that have been queued.
    pushed: usize,
    /// Packets that have been prefetched.
    prefetched: usize,
    /// Packets that have been tested.
    tested: usize,
    /// Packets whose survivors have been copied out.
    compacted: usize,
    survivors: [Survivors; 2],
    /// Lanes of `survivors` that have been filled.
    filled: usize,
    /// Lanes of `survivors` that have been handed on, which is a whole number of packets.
    taken: usize,
}

impl MicroCuller {
    /// Queues a packet if it is `wanted`, without a branch. At most one node's packets may be pushed before
    /// [`next_packet`](Self::next_packet) has again returned `None`.
    #[inline(always)]
    pub(super) fn push_if(&mut self, wanted: bool, packet: MicroPacket) {
        debug_assert!(self.pushed - self.compacted < QUEUE);
        self.queue[self.pushed % QUEUE] = packet;
        self.pushed += usize::from(wanted);
    }

    /// Runs the pipeline until it has a full packet to draw, and returns that with a bit for each of its triangles.
    /// When `draining`, nothing more will be pushed, so the pipeline is emptied and the last packet need not be full.
    #[inline(always)]
    pub(super) fn next_packet<L: Lanes>(
        &mut self,
        l: L,
        bvh: &Bvh,
        offsets: &[[f32; 2]],
        draining: bool,
    ) -> Option<(&mut Survivors, u16)> {
        if self.prefetched < self.pushed || draining && self.compacted < self.pushed {
            l.apart(
                #[inline(always)]
                || match offsets {
                    // The commonest case is compiled for itself.
                    [[0.0, 0.0]] => self.advance(l, bvh, CENTRES, draining),
                    _ => self.advance(l, bvh, offsets, draining),
                },
            );
        }
        let first = self.taken;
        let count = self.filled - self.taken;
        let least_count = if draining { 1 } else { WIDTH };
        if count < least_count {
            return None;
        }
        self.taken += WIDTH;
        self.filled = self.filled.max(self.taken);
        let contents = u16::MAX >> WIDTH.saturating_sub(count);
        Some((&mut self.survivors[first / WIDTH % 2], contents))
    }

    /// Steps all three stages until a packet of survivors is full or the work runs out.
    #[inline(always)]
    fn advance<L: Lanes>(&mut self, l: L, bvh: &Bvh, offsets: &[[f32; 2]], draining: bool) {
        let lead = if draining { 0 } else { PREFETCH_LEAD };
        while self.filled - self.taken < WIDTH && self.has_work(draining) {
            if self.prefetched < self.pushed {
                bvh.prefetch(0, self.queue[self.prefetched % QUEUE].index as usize);
                self.prefetched += 1;
            }
            // Compacting branches on a test's result, so it takes that of an earlier step, which is known by now.
            let tested_earlier = self.tested;
            if self.tested + lead < self.prefetched {
                let queued = &mut self.queue[self.tested % QUEUE];
                queued.contents &= may_cover(l, queued, &bvh.packets[queued.index as usize], offsets);
                self.tested += 1;
            }
            if self.compacted < tested_earlier {
                self.compact(bvh);
            }
        }
    }

    /// Whether a packet has yet to enter the pipeline or, when `draining`, to leave it.
    #[inline(always)]
    fn has_work(&self, draining: bool) -> bool {
        let done = if draining { self.compacted } else { self.prefetched };
        done < self.pushed
    }

    /// Copies out the survivors of the oldest tested packet.
    #[inline(always)]
    fn compact(&mut self, bvh: &Bvh) {
        let MicroPacket { index, contents, .. } = self.queue[self.compacted % QUEUE];
        let packet = &bvh.packets[index as usize];
        let indices = &bvh.order().packets[index as usize];
        for lane in Bits(contents.into()) {
            debug_assert!(lane < WIDTH && self.filled - self.taken < 2 * WIDTH);
            let lane = lane % WIDTH;
            let survivors = &mut self.survivors[self.filled / WIDTH % 2];
            let slot = self.filled % WIDTH;
            for (to, from) in survivors.packet.0.as_flattened_mut().iter_mut().zip(packet.0.as_flattened()) {
                to[slot] = from[lane];
            }
            survivors.indices[slot] = indices[lane];
            self.filled += 1;
        }
        self.compacted += 1;
    }
}

/// A bit for each triangle of a packet that may come within the margin of a sample, on the grids at `offsets`.
#[inline(always)]
pub(super) fn may_cover<L: Lanes>(l: L, queued: &MicroPacket, packet: &Packet, offsets: &[[f32; 2]]) -> u16 {
    let margin = l.float(queued.margin);
    let mut passed = 0;
    for first_lane in (0..WIDTH).step_by(L::N) {
        let corners = packet.load(l, first_lane);
        let x = three!(i => apply_row(l, queued.rows[0], corners[i]));
        let y = three!(i => apply_row(l, queued.rows[1], corners[i]));
        let low = [min3(x) - margin, min3(y) - margin];
        let high = [max3(x) + margin, max3(y) + margin];
        // Moving a sample by the margin changes an edge function by at most margin·(|dx| + |dy|), and no edge is wider
        // or taller than the bounding rectangle.
        let tolerance = ((high[0] - low[0]) + (high[1] - low[1])) * margin;

        for grid in Bits(if offsets.len() == 1 { 1 } else { queued.grids.into() }) {
            let [right, down] = offsets[grid];
            // The rectangle's first sample, and how far the rectangle reaches past that.
            let sample = [(low[0] - right).ceil() + right, (low[1] - down).ceil() + down];
            let past_sample = [high[0] - sample[0], high[1] - sample[1]];

            // The edge functions at that sample. Inside the triangle, all are at least zero or all are at most zero.
            let x = three!(i => x[i] - sample[0]);
            let y = three!(i => y[i] - sample[1]);
            let edges = three!(i => x[i].mul_sub(y[(i + 1) % 3], y[i] * x[(i + 1) % 3]));
            let is_inside = (-min3(edges)).min(max3(edges)).simd_le(tolerance);

            // A rectangle that holds more than one sample simply passes.
            let holds_any = past_sample[0].min(past_sample[1]).simd_ge(0.0);
            let holds_several = past_sample[0].max(past_sample[1]).simd_ge(1.0);
            passed |= (holds_any & (is_inside | holds_several)).to_bitmask() << first_lane;
        }
    }
    passed as u16
}
