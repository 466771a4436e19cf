//! One tile's walk down one instance's tree, nearest child first.
//!
//! A box is dropped if it holds no sample of the tile, or if its nearest point is strictly behind every sample that it
//! holds.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::{Bits, Lanes, park};

use super::bounds::footprints;
use super::micro_cull::{FINE_MARGIN, Fine, Sifter, fine_radius};
use super::packets::{Posed, Triangles};
use crate::bvh::WIDTH;
use crate::bvh::packet::Packet;
use crate::coverage::Sink;
use crate::instance::Pass;
use crate::screen::frustum::Frustum;
use crate::screen::window::Window;
use crate::setup::triangles::SetUp;
use crate::tile::buffer::Tile;

/// Room for the siblings that wait at each of a tree's at most seven levels.
const STACK: usize = 128;
/// How many turns before its own a node or a packet is fetched.
const AHEAD: usize = 2;
/// Nodes from one checkpoint to the next. Their triangles take a tenth of a second if each fills the tile.
const NODES_A_CHECKPOINT: u32 = 64;

/// A node or a packet that waits for its turn.
#[derive(Clone, Copy, Zeroable)]
struct Visit {
    /// Its samples in the tile: the first column and row, then the last.
    samples: [u8; 4],
    key: f32,
    index: u32,
    /// Its children or triangles that have anything to draw.
    contents: u16,
    /// 0 for a packet, 1 for a node over packets, and so on.
    height: u8,
    /// Whether its box is beyond the near plane and within the band where `f32` serves.
    well_inside: bool,
}

/// What is known of a node's children, by child.
#[derive(Zeroable)]
struct Children {
    /// Bits for those that may hold a sample, those that are well inside, and those to be sifted.
    seen: u64,
    well_inside: u64,
    fine: u64,
    /// As in a [`Visit`].
    samples: [i32; WIDTH],
    keys: [f32; WIDTH],
    /// Integers that sort as the keys do, and are all different; the greatest for those that are not to be stacked.
    ranks: [i32; WIDTH],
    /// As in a [`Fine`].
    margins: [f32; WIDTH],
}

/// What a tile's walks share.
pub(crate) struct Walker<'a, L: Lanes> {
    frustum: &'a Frustum,
    pass: Pass,
    pub window: Window<'a>,
    children: Children,
    stack: [Visit; STACK],
    sifter: Sifter,
    gathered: Packet,
    projected: Packet,
    set_up: SetUp<L>,
    nodes_visited: u32,
}

impl<'a, L: Lanes> Walker<'a, L> {
    #[inline(always)]
    pub(crate) fn new(l: L, frustum: &'a Frustum, pass: Pass, window: Window<'a>) -> Self {
        let (children, stack, sifter, gathered, projected) = Zeroable::zeroed();
        Self {
            frustum,
            pass,
            window,
            children,
            stack,
            sifter,
            gathered,
            projected,
            set_up: SetUp::new(l),
            nodes_visited: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn walk(&mut self, l: L, posed: &Posed, sink: &mut impl Sink) {
        let bvh = posed.instance.bvh;
        let root = Visit { contents: bvh.contents, height: bvh.levels.len() as u8, ..Visit::zeroed() };
        let (mut visit, mut stacked) = (Some(root), 0);
        loop {
            let ending = stacked == 0 && visit.is_none();
            let triangles = if let Some((kept, contents)) = self.sifter.run(l, bvh, ending) {
                if !bvh.has_exact_packets() {
                    let first = kept.rows[0];
                    kept.rows[contents.count_ones() as usize..].fill(first);
                    posed.gather(l, &kept.rows, &mut kept.packet);
                }
                Triangles { packet: &kept.packet, rows: &kept.rows, contents, well_inside: true }
            } else if ending {
                return;
            } else {
                let Some(visit) = visit.take().or_else(
                    #[inline(always)]
                    || self.pop(l, posed, &mut stacked, sink),
                ) else {
                    continue;
                };
                if visit.height > 0 {
                    self.nodes_visited = self.nodes_visited.wrapping_add(1);
                    if self.nodes_visited.is_multiple_of(NODES_A_CHECKPOINT) {
                        checkpoint();
                    }
                    self.project_children(l, posed, visit);
                    self.queue_fine_children(l, posed, visit, sink.tile());
                    stacked += self.stack_children(l, posed, visit, stacked);
                    continue;
                }
                let (packet, rows) = posed.packet(l, visit.index, &mut self.gathered);
                Triangles { packet, rows, contents: visit.contents, well_inside: visit.well_inside }
            };
            let room = (&mut *sink, &mut self.set_up, &mut self.projected);
            posed.draw(l, triangles, self.pass, (self.frustum, &self.window), room);
        }
    }

    /// Takes from the stack until it finds what could show.
    #[inline(always)]
    fn pop(&self, l: L, posed: &Posed, stacked: &mut usize, sink: &mut impl Sink) -> Option<Visit> {
        loop {
            *stacked = stacked.checked_sub(1)?;
            let visit = self.stack[*stacked % STACK];
            if !posed.instance.bvh.is_cached() {
                self.fetch_ahead(posed, *stacked);
            }
            sink.draw_nearer(l, visit.key, &self.window);
            let [left, top, right, bottom] = visit.samples.map(usize::from);
            if !self.pass.tests_occlusion() || sink.tile().could_show(l, [left, top], [right, bottom], visit.key) {
                return Some(visit);
            }
        }
    }

    /// Starts to fetch what is soon to come off the stack and, if the next is a packet to be gathered, its faces.
    #[inline(always)]
    fn fetch_ahead(&self, posed: &Posed, stacked: usize) {
        let (bvh, waiting) = (posed.instance.bvh, &self.stack[..stacked]);
        if let Some(later) = waiting.iter().nth_back(AHEAD - 1) {
            bvh.prefetch(later.height.into(), later.index as usize);
        }
        if let Some(Visit { height: 0, index, .. }) = waiting.last()
            && !bvh.has_exact_packets()
            && bvh.points.is_none()
        {
            Packet::prefetch_faces(posed.instance.geometry, &bvh.order().packets[*index as usize]);
        }
    }

    /// Finds where the children of a node fall on the window.
    #[inline(always)]
    fn project_children(&mut self, l: L, posed: &Posed, parent: Visit) {
        let (bvh, children, [left, top]) = (posed.instance.bvh, &mut self.children, self.window.first);
        let node = &bvh.levels[usize::from(parent.height) - 1][parent.index as usize];
        let transform =
            posed.transform.for_boxes_in(bvh.frames.get(parent.index as usize).filter(|_| parent.height == 1));
        let sifts =
            parent.height == 1 && !bvh.packets.is_empty() && self.window.warp.is_none() && !self.pass.draw_everything;
        let most_fast_key = self.frustum.keys[1].min(posed.transform.most_fast_key);
        (children.seen, children.well_inside, children.fine) = (0, 0, 0);
        for child in (0..WIDTH).step_by(L::N) {
            let (contents, lanes) = (u64::from(parent.contents) >> child & ((1 << L::N) - 1), child..child + L::N);
            if contents == 0 {
                children.ranks[lanes].fill(i32::MAX);
                continue;
            }
            park(&transform);
            let found = footprints(l, node, child, &transform, &self.window);
            let seen = if self.pass.draw_everything { contents } else { contents & found.seen };
            let inside = found.radius.simd_lt(self.frustum.margin / 2.0) & found.key.simd_lt(most_fast_key);
            let well_inside = inside.to_bitmask() & found.seen;
            let fine = found.radius.simd_lt(fine_radius(bvh)) & found.margin.simd_lt(FINE_MARGIN);
            let fine = if sifts { seen & well_inside & fine.to_bitmask() } else { 0 };
            children.seen |= seen << child;
            children.well_inside |= well_inside << child;
            children.fine |= fine << child;

            let first = ((found.first[0] - left) + (found.first[1] - top) * 256.0).to_int::<L::I>();
            let last = ((found.last[0] - left) + (found.last[1] - top) * 256.0).to_int::<L::I>();
            (first | last << 16).store_slice(&mut children.samples[lanes.clone()]);
            found.key.store_slice(&mut children.keys[lanes.clone()]);
            found.margin.store_slice(&mut children.margins[lanes.clone()]);
            let bits: L::I = found.key.bitcast();
            let rank = (bits ^ (bits >> 31 & i32::MAX)) & !15 | (l.ramp() + child as i32);
            L::M::from_bitmask(l, seen & !fine).select(rank, l.int(i32::MAX)).store_slice(&mut children.ranks[lanes]);
        }
    }

    /// Packets this small seldom hide each other, so they need no order.
    #[inline(always)]
    fn queue_fine_children(&mut self, l: L, posed: &Posed, parent: Visit, tile: &Tile) {
        if self.children.fine == 0 {
            return;
        }
        let (node, hidden_too) = (&posed.instance.bvh.levels[0][parent.index as usize], !self.pass.tests_occlusion());
        for child in Bits(self.children.fine) {
            let child = child % WIDTH;
            let ([left, top, right, bottom], key) =
                (self.children.samples[child].to_le_bytes(), self.children.keys[child]);
            let sample = [self.window.first[0] + f32::from(left), self.window.first[1] + f32::from(top)];
            let fine = Fine {
                rows: posed.transform.rows_around(l, sample, key),
                margin: self.children.margins[child],
                index: parent.index * WIDTH as u32 + child as u32,
                contents: node.contents[child],
            };
            let (first, last) = ([left.into(), top.into()], [right.into(), bottom.into()]);
            self.sifter.push_if(hidden_too | tile.could_show_in_few(l, first, last, key), fine);
        }
    }

    /// Stacks the other children that may hold a sample above those that are `stacked`, nearest on top, and counts
    /// them.
    #[inline(always)]
    fn stack_children(&mut self, l: L, posed: &Posed, parent: Visit, stacked: usize) -> usize {
        let (bvh, children, height) = (posed.instance.bvh, &self.children, parent.height - 1);
        let (node, chosen) = (&bvh.levels[usize::from(height)][parent.index as usize], children.seen & !children.fine);
        for child in Bits(chosen) {
            let (child, mut farther) = (child % WIDTH, 0);
            for other in (0..WIDTH).step_by(L::N) {
                farther +=
                    l.ints(&children.ranks, other).simd_lt(children.ranks[child]).to_bitmask().count_ones() as usize;
            }
            self.stack[(stacked + farther) % STACK] = Visit {
                samples: children.samples[child].to_le_bytes(),
                key: children.keys[child],
                index: parent.index * WIDTH as u32 + child as u32,
                contents: node.contents[child],
                height,
                well_inside: children.well_inside >> child & 1 != 0,
            };
        }
        let count = chosen.count_ones() as usize;
        if !bvh.is_cached() {
            for place in (stacked + count.saturating_sub(AHEAD)..stacked + count).rev() {
                bvh.prefetch(height.into(), self.stack[place % STACK].index as usize);
            }
        }
        count
    }
}
