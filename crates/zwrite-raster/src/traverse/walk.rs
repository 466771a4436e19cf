//! One tile's traversal of one instance's BVH, nearest child first.
//!
//! A box is culled if it holds no sample of the tile, or if its nearest point is strictly behind every sample that it
//! holds. Testing a hierarchy of boxes against the depth buffer, from front to back, is the method of Greene, Kass and
//! Miller, "Hierarchical Z-Buffer Visibility" (SIGGRAPH 1993).

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::geometry::Style;
use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::{Bits, Lanes, park};

use super::bounds::{Footprints, footprints};
use super::micro_cull::{MOST_MICRO_MARGIN, MicroCuller, MicroPacket, micro_radius};
use super::packets::{ViewInstance, VisiblePacket};
use crate::bvh::WIDTH;
use crate::bvh::packet::Packet;
use crate::coverage::{Sink, draw_deferred};
use crate::instance::Pass;
use crate::screen::frustum::Frustum;
use crate::screen::window::Window;
use crate::setup::triangles::TriangleSetup;

/// The stack's size. 2³¹ triangles make seven levels of nodes, and at most 16 children of each level wait at once.
const STACK: usize = 128;
/// How many turns before its own a node or a packet is prefetched.
const PREFETCH_LEAD: usize = 2;
/// Nodes from one checkpoint to the next. Their triangles take a tenth of a second if each fills the tile.
const NODES_A_CHECKPOINT: u32 = 64;
/// The rank of a child that is not stacked. No other child counts it as farther away.
const UNRANKED: i32 = i32::MAX;

/// A node or a packet that waits for its turn.
#[derive(Clone, Copy, Zeroable)]
struct Visit {
    /// The samples of the tile that the box may hold: the first column and row, then the last.
    samples: [u8; 4],
    /// The key of the box's nearest point.
    key: f32,
    /// The index of the node in its level, or of the packet in the BVH.
    index: u32,
    /// A bit for each child or triangle that has anything to draw.
    contents: u16,
    /// 0 for a packet, 1 for a node over packets, and so on.
    height: u8,
    /// Whether the box is beyond the near plane and within the guard band.
    well_inside: bool,
}

/// The footprints of one node's children.
#[derive(Zeroable)]
struct Children {
    /// A bit for each child that may hold a sample.
    seen: u64,
    /// A bit for each child that is beyond the near plane and within the guard band.
    well_inside: u64,
    /// A bit for each child that is a packet to be micro-culled.
    micro: u64,
    /// Each child's [`Visit::samples`], as the bytes of a little-endian integer.
    samples: [i32; WIDTH],
    /// The key of each child's nearest point.
    keys: [f32; WIDTH],
    /// Integers that are all different and sort nearly as the keys do, or [`UNRANKED`].
    ranks: [i32; WIDTH],
    /// Each child's [`MicroPacket::margin`].
    margins: [f32; WIDTH],
    /// Each child's [`MicroPacket::grids`], under MSAA.
    grids: [i32; WIDTH],
}

impl Children {
    /// Keeps the footprints of the vector of children from `first_child` on. `to_stack` has a bit for each to be
    /// ranked.
    #[inline(always)]
    fn store<L: Lanes>(&mut self, l: L, first_child: usize, found: &Footprints<L>, to_stack: u64, corner: [f32; 2]) {
        let lanes = first_child..first_child + L::N;
        let first = pack_sample::<L>(found.first, corner);
        let last = pack_sample::<L>(found.last, corner);
        (first | last << 16).store_slice(&mut self.samples[lanes.clone()]);
        found.key.store_slice(&mut self.keys[lanes.clone()]);
        found.margin.store_slice(&mut self.margins[lanes.clone()]);

        // Flipping a negative float's magnitude makes its bits sort as it does. The child's index in the low bits then
        // keeps equal keys apart.
        let bits: L::I = found.key.bitcast();
        let sortable = bits ^ (bits >> 31 & i32::MAX);
        let rank = sortable & !(WIDTH as i32 - 1) | (l.ramp() + first_child as i32);
        L::M::from_bitmask(l, to_stack).select(rank, l.int(UNRANKED)).store_slice(&mut self.ranks[lanes]);
    }

    /// How many of the children to be stacked are farther away than `child`.
    #[inline(always)]
    fn count_farther<L: Lanes>(&self, l: L, child: usize) -> usize {
        let mut count = 0;
        for first_other in (0..WIDTH).step_by(L::N) {
            count += l.ints(&self.ranks, first_other).simd_lt(self.ranks[child]).to_bitmask().count_ones() as usize;
        }
        count
    }
}

/// A sample's column in the low byte and its row in the next, both counted from the tile's `corner`.
#[inline(always)]
fn pack_sample<L: Lanes>([x, y]: [L::F; 2], [left, top]: [f32; 2]) -> L::I {
    ((x - left) + (y - top) * 256.0).to_int::<L::I>()
}

/// A bit for each of the `boxes` that lies wholly in front of the layer that has been peeled off.
#[inline(always)]
fn peeled_off<L: Lanes>(
    l: L,
    found: &Footprints<L>,
    boxes: u64,
    orthographic: bool,
    corner: [f32; 2],
    sink: &mut impl Sink,
) -> u64 {
    let least_keys = found.least_key(l, orthographic);
    let mut peeled = 0;
    for lane in Bits(boxes) {
        let in_tile = |pixel: &[L::F; 2]| [0, 1].map(|axis| (pixel[axis][lane] - corner[axis]) as usize);
        let corners = [in_tile(&found.first), in_tile(&found.last)];
        peeled |= u64::from(sink.is_peeled_off(l, corners, least_keys[lane])) << lane;
    }
    peeled
}

/// The state that all of one tile's traversals share.
pub(super) struct Walker<'a, L: Lanes> {
    frustum: &'a Frustum,
    pass: Pass,
    /// The tile's samples.
    window: Window<'a>,
    /// The children of the node that was visited last.
    children: Children,
    stack: [Visit; STACK],
    micro_culler: MicroCuller,
    /// Room for a packet that the BVH does not keep.
    gathered: Packet,
    /// Room for a packet that is projected in `f64`.
    projected: Packet,
    set_up: TriangleSetup<L>,
    nodes_visited: u32,
}

impl<'a, L: Lanes> Walker<'a, L> {
    #[inline(always)]
    pub(super) fn new(l: L, frustum: &'a Frustum, pass: Pass, window: Window<'a>) -> Self {
        debug_assert!(
            (0..2).all(|axis| window.last[axis] - window.first[axis] <= f32::from(u8::MAX)),
            "a sample's column and row must each fit a byte"
        );
        Self {
            frustum,
            pass,
            window,
            children: Children::zeroed(),
            stack: Zeroable::zeroed(),
            micro_culler: MicroCuller::zeroed(),
            gathered: Packet::zeroed(),
            projected: Packet::zeroed(),
            set_up: TriangleSetup::new(l),
            nodes_visited: 0,
        }
    }

    /// Draws all of an instance that could show in the tile.
    ///
    /// Packets come either from the micro-culler or from the stack. Both meet at one call to draw them, since all of
    /// set-up and coverage is inlined there.
    #[inline(always)]
    pub(super) fn walk<S: Sink>(&mut self, l: L, object: &ViewInstance, sink: &mut S) {
        let offsets = S::offsets(&self.window);
        let bvh = object.instance.bvh;
        let mut root = Some(Visit { contents: bvh.contents, height: bvh.levels.len() as u8, ..Visit::zeroed() });
        let mut stacked = 0;
        loop {
            let draining = stacked == 0 && root.is_none();
            let packet = if let Some((survivors, contents)) = self.micro_culler.next_packet(l, bvh, offsets, draining) {
                if !bvh.has_exact_packets() {
                    // The rounded corners served for the test alone. Unused lanes fetch the first triangle again.
                    let first = survivors.indices[0];
                    survivors.indices[contents.count_ones() as usize..].fill(first);
                    object.gather(l, &survivors.indices, &mut survivors.packet);
                }
                VisiblePacket { corners: &survivors.packet, indices: &survivors.indices, contents, well_inside: true }
            } else if draining {
                return;
            } else {
                let Some(visit) = root.take().or_else(
                    #[inline(always)]
                    || self.pop_unoccluded(l, object, &mut stacked, sink),
                ) else {
                    continue;
                };
                if visit.height > 0 {
                    self.count_node();
                    self.project_children(l, object, visit, sink);
                    self.queue_micro_children(l, object, visit, sink);
                    stacked += self.stack_children(l, object, visit, stacked);
                    continue;
                }
                let (corners, indices) = object.packet(l, visit.index, &mut self.gathered);
                VisiblePacket { corners, indices, contents: visit.contents, well_inside: visit.well_inside }
            };
            let target = (&mut *sink, &mut self.set_up, &mut self.projected);
            object.draw(l, packet, self.pass, (self.frustum, &self.window), target);
        }
    }

    /// Counts a node, and now and then lets the draw be interrupted.
    #[inline(always)]
    fn count_node(&mut self) {
        self.nodes_visited = self.nodes_visited.wrapping_add(1);
        if self.nodes_visited.is_multiple_of(NODES_A_CHECKPOINT) {
            checkpoint();
        }
    }

    /// Occlusion culling: pops the stack until it finds a box that the tile's depths do not hide.
    #[inline(always)]
    fn pop_unoccluded(&self, l: L, object: &ViewInstance, stacked: &mut usize, sink: &mut impl Sink) -> Option<Visit> {
        loop {
            *stacked = stacked.checked_sub(1)?;
            debug_assert!(*stacked < STACK);
            let visit = self.stack[*stacked % STACK];
            if object.instance.bvh.needs_prefetch() {
                self.prefetch_next(object, *stacked);
            }
            draw_deferred(l, visit.key, &self.window, sink);
            let [left, top, right, bottom] = visit.samples.map(usize::from);
            if !self.pass.tests_occlusion()
                || sink.could_show(l, &self.window, [[left, top], [right, bottom]], visit.key)
            {
                return Some(visit);
            }
        }
    }

    /// Prefetches what is soon to come off the stack and, if the next is a packet to be gathered, its faces.
    #[inline(always)]
    fn prefetch_next(&self, object: &ViewInstance, stacked: usize) {
        let bvh = object.instance.bvh;
        let waiting = &self.stack[..stacked];
        if let Some(later) = waiting.iter().nth_back(PREFETCH_LEAD - 1) {
            bvh.prefetch(later.height.into(), later.index as usize);
        }
        if let Some(Visit { height: 0, index, .. }) = waiting.last()
            && !bvh.has_exact_packets()
            && bvh.points.is_none()
        {
            Packet::prefetch_faces(object.instance.geometry, &bvh.order().packets[*index as usize]);
        }
    }

    /// Frustum culling: finds where the children of a node fall on the window, and sorts them into classes.
    #[inline(always)]
    fn project_children<S: Sink>(&mut self, l: L, object: &ViewInstance, parent: Visit, sink: &mut S) {
        let bvh = object.instance.bvh;
        let node = &bvh.levels[usize::from(parent.height) - 1][parent.index as usize];
        let is_over_packets = parent.height == 1;
        let frame = bvh.frames.get(parent.index as usize).filter(|_| is_over_packets);
        let transform = object.transform.for_boxes_in(frame);
        let is_filled = object.instance.geometry.style() == Style::Triangles;
        let can_micro_cull = is_over_packets
            && is_filled
            && !bvh.packets.is_empty()
            && self.window.warp.is_none()
            && !self.pass.draw_everything;
        let most_fast_key = self.frustum.keys[1].min(object.transform.most_fast_key);

        let children = &mut self.children;
        children.seen = 0;
        children.well_inside = 0;
        children.micro = 0;
        for first_child in (0..WIDTH).step_by(L::N) {
            let contents = u64::from(parent.contents) >> first_child & ((1 << L::N) - 1);
            if contents == 0 {
                children.ranks[first_child..first_child + L::N].fill(UNRANKED);
                continue;
            }
            park(&transform);
            let found = footprints(l, node, first_child, &transform, &self.window);
            let mut seen = if self.pass.draw_everything { contents } else { contents & found.seen };
            if sink.peels() {
                seen &= !peeled_off(l, &found, seen, transform.orthographic, self.window.first, sink);
            }

            // A box that holds a sample reaches at most twice its radius past the image.
            let needs_no_clip = found.radius.simd_lt(self.frustum.margin / 2.0) & found.key.simd_lt(most_fast_key);
            let well_inside = needs_no_clip.to_bitmask() & found.seen;
            let is_tiny =
                found.radius.simd_lt(micro_radius(bvh, &self.window)) & found.margin.simd_lt(MOST_MICRO_MARGIN);
            let mut micro = if can_micro_cull { seen & well_inside & is_tiny.to_bitmask() } else { 0 };
            if S::is_multisampled(&self.window) && micro != 0 {
                let grids = found.grids(l, &self.window);
                grids.store_slice(&mut children.grids[first_child..][..L::N]);
                seen &= !(micro & grids.simd_eq(0).to_bitmask());
                micro &= seen;
            }

            children.seen |= seen << first_child;
            children.well_inside |= well_inside << first_child;
            children.micro |= micro << first_child;
            children.store(l, first_child, &found, seen & !micro, self.window.first);
        }
    }

    /// Queues for micro-culling the tiny packets that the tile's depths do not hide. Packets this small seldom hide
    /// each other, so they need no order.
    #[inline(always)]
    fn queue_micro_children<S: Sink>(&mut self, l: L, object: &ViewInstance, parent: Visit, sink: &mut S) {
        if self.children.micro == 0 {
            return;
        }
        let node = &object.instance.bvh.levels[0][parent.index as usize];
        let hidden_too = !self.pass.tests_occlusion();
        for child in Bits(self.children.micro) {
            debug_assert!(child < WIDTH);
            let child = child % WIDTH;
            let [left, top, right, bottom] = self.children.samples[child].to_le_bytes();
            let key = self.children.keys[child];
            let sample = [self.window.first[0] + f32::from(left), self.window.first[1] + f32::from(top)];
            let first = [left.into(), top.into()];
            let last = [right.into(), bottom.into()];
            let mut grids = 0;
            if S::is_multisampled(&self.window) {
                for grid in Bits(self.children.grids[child] as u64) {
                    grids |= u32::from(hidden_too | sink.tile_of(grid).could_show_in_4x4(l, first, last, key)) << grid;
                }
            } else {
                grids = u32::from(hidden_too | sink.tile().could_show_in_4x4(l, first, last, key));
            }
            let packet = MicroPacket {
                rows: object.transform.weak_perspective(l, sample, key),
                margin: self.children.margins[child],
                index: parent.index * WIDTH as u32 + child as u32,
                grids,
                contents: node.contents[child],
            };
            self.micro_culler.push_if(grids != 0, packet);
        }
    }

    /// Pushes the other children that may hold a sample on top of the `stacked` entries, nearest on top, and returns
    /// how many they are.
    #[inline(always)]
    fn stack_children(&mut self, l: L, object: &ViewInstance, parent: Visit, stacked: usize) -> usize {
        let bvh = object.instance.bvh;
        let children = &self.children;
        let height = parent.height - 1;
        let node = &bvh.levels[usize::from(height)][parent.index as usize];
        let to_stack = children.seen & !children.micro;
        let count = to_stack.count_ones() as usize;
        debug_assert!(stacked + count <= STACK);
        for child in Bits(to_stack) {
            debug_assert!(child < WIDTH);
            let child = child % WIDTH;
            self.stack[(stacked + children.count_farther(l, child)) % STACK] = Visit {
                samples: children.samples[child].to_le_bytes(),
                key: children.keys[child],
                index: parent.index * WIDTH as u32 + child as u32,
                contents: node.contents[child],
                height,
                well_inside: children.well_inside >> child & 1 != 0,
            };
        }
        if bvh.needs_prefetch() {
            for slot in (stacked + count.saturating_sub(PREFETCH_LEAD)..stacked + count).rev() {
                bvh.prefetch(height.into(), self.stack[slot % STACK].index as usize);
            }
        }
        count
    }
}
