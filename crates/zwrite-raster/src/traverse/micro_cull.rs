//! Packets about as small as a pixel, most of whose triangles cover no sample.
//!
//! A rough test finds the few triangles that may, and only those are gathered into full packets for set-up. Such
//! packets are seldom in cache, so each passes along a queue: it is fetched, later tested, and later still picked over.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes, max3, min3};
use zwrite_core::three;

use super::bounds::along;
use crate::bvh::packet::Packet;
use crate::bvh::{Bvh, WIDTH};

/// A packet is sifted if its box reaches no further than this from its centre, in pixels. Sifting also hides the wait
/// for memory, so it pays sooner for a tree that is not in cache. Such a box holds at most 4×4 samples.
#[inline(always)]
pub(crate) fn fine_radius(bvh: &Bvh) -> f32 {
    if bvh.is_cached() { 1.0 } else { 1.75 }
}

/// Its test must also be right to within this, in pixels.
pub(crate) const FINE_MARGIN: f32 = 0.125;
/// How many steps before its test a packet is fetched. One a step is as fast as memory takes requests.
const LAG: usize = 4;
/// Room for those, and for one more node's.
const QUEUE: usize = 2 * WIDTH;

/// A packet in the queue.
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Fine {
    /// From its coordinates to pixels, counted from a sample.
    pub rows: [[f32; 4]; 2],
    /// How far from there set-up may put a vertex.
    pub margin: f32,
    pub index: u32,
    /// Its triangles that have anything to draw and, after the test, that passed.
    pub contents: u16,
}

/// Triangles that passed.
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Kept {
    pub packet: Packet,
    pub rows: [i32; WIDTH],
}

/// Both arrays are rings, whose counts run on past their ends.
#[derive(Zeroable)]
pub(crate) struct Sifter {
    queue: [Fine; QUEUE],
    pushed: usize,
    fetched: usize,
    tested: usize,
    picked: usize,
    kept: [Kept; 2],
    held: usize,
    taken: usize,
}

impl Sifter {
    /// Must not be called for more than one node's packets between two runs.
    #[inline(always)]
    pub(crate) fn push_if(&mut self, wanted: bool, fine: Fine) {
        self.queue[self.pushed % QUEUE] = fine;
        self.pushed += usize::from(wanted);
    }

    /// Moves the queue along, to its end if nothing more will come, but stops when it has a packet to draw. That comes
    /// with a bit for each of its triangles.
    #[inline(always)]
    pub(crate) fn run<L: Lanes>(&mut self, l: L, bvh: &Bvh, ending: bool) -> Option<(&mut Kept, u16)> {
        if self.fetched < self.pushed || ending && self.picked < self.pushed {
            l.apart(
                #[inline(always)]
                || self.advance(l, bvh, ending),
            );
        }
        let (first, count) = (self.taken, self.held - self.taken);
        if count < if ending { 1 } else { WIDTH } {
            return None;
        }
        self.taken += WIDTH;
        self.held = self.held.max(self.taken);
        Some((&mut self.kept[first / WIDTH % 2], u16::MAX >> WIDTH.saturating_sub(count)))
    }

    #[inline(always)]
    fn advance<L: Lanes>(&mut self, l: L, bvh: &Bvh, ending: bool) {
        while self.held - self.taken < WIDTH && if ending { self.picked } else { self.fetched } < self.pushed {
            if self.fetched < self.pushed {
                bvh.prefetch(0, self.queue[self.fetched % QUEUE].index as usize);
                self.fetched += 1;
            }
            // Picking branches on a test's result, so it takes the last step's, which is long since known.
            let known = self.tested;
            if self.tested + if ending { 0 } else { LAG } < self.fetched {
                let fine = &mut self.queue[self.tested % QUEUE];
                fine.contents &= may_cover(l, fine, &bvh.packets[fine.index as usize]);
                self.tested += 1;
            }
            if self.picked < known {
                self.gather(bvh);
            }
        }
    }

    /// Keeps the triangles that passed the oldest test.
    #[inline(always)]
    fn gather(&mut self, bvh: &Bvh) {
        let Fine { index, contents, .. } = self.queue[self.picked % QUEUE];
        let (packet, rows) = (&bvh.packets[index as usize], &bvh.order().packets[index as usize]);
        for lane in Bits(contents.into()) {
            let (kept, lane, slot) = (&mut self.kept[self.held / WIDTH % 2], lane % WIDTH, self.held % WIDTH);
            for (to, from) in kept.packet.0.as_flattened_mut().iter_mut().zip(packet.0.as_flattened()) {
                to[slot] = from[lane];
            }
            kept.rows[slot] = rows[lane];
            self.held += 1;
        }
        self.picked += 1;
    }
}

/// A bit for each triangle that comes within the margin of a sample.
#[inline(always)]
fn may_cover<L: Lanes>(l: L, fine: &Fine, packet: &Packet) -> u16 {
    let (margin, mut passed) = (l.float(fine.margin), 0);
    for lane in (0..WIDTH).step_by(L::N) {
        let corners = packet.load(l, lane);
        let (x, y) = (three!(i => along(l, fine.rows[0], corners[i])), three!(i => along(l, fine.rows[1], corners[i])));
        let (least, most) = ([min3(x) - margin, min3(y) - margin], [max3(x) + margin, max3(y) + margin]);
        let first = [least[0].ceil(), least[1].ceil()];
        let room = [most[0] - first[0], most[1] - first[1]];

        // The first sample of its box is tested against its edges. A box that holds more than one simply passes.
        let (x, y) = (three!(i => x[i] - first[0]), three!(i => y[i] - first[1]));
        let edges = three!(i => x[i].mul_sub(y[(i + 1) % 3], y[i] * x[(i + 1) % 3]));
        let doubt = ((most[0] - least[0]) + (most[1] - least[1])) * margin;
        let inside = (-min3(edges)).min(max3(edges)).simd_le(doubt);
        let covers = room[0].min(room[1]).simd_ge(0.0) & (inside | room[0].max(room[1]).simd_ge(1.0));
        passed |= covers.to_bitmask() << lane;
    }
    passed as u16
}
