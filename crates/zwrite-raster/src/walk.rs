//! One tile's walk down one instance's tree, nearest child first.
//!
//! A box is dropped if it holds no sample of the tile, or if its nearest point is strictly behind every sample that it
//! holds. That is read straight from the tile's keys, so there is no depth pyramid to keep up.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use crate::bounds::footprints;
use crate::coverage::{self, Sink};
use crate::instance::{Instance, Pass};
use crate::lanes::{Bits, Lanes};
use crate::projection::{Point, Transform};
use crate::setup::{self, Batch, Cull, Frustum, Waiting};
use crate::three;
use crate::tree::{Packet, WIDTH};
use crate::window::Window;

/// Room for the siblings that wait at each of a tree's at most seven levels.
const STACK: usize = 128;
/// A mesh with no more triangles than this stays in cache, and gains nothing from prefetching.
const CACHED_TRIANGLES: usize = 100_000;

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

/// What a tile's walks share.
pub(crate) struct Walker<'a> {
    frustum: &'a Frustum,
    pass: Pass,
    pub window: Window<'a>,
    stack: [Visit; STACK],
    gathered: Packet,
    waiting: Waiting,
    /// Packets that reached set-up.
    pub packets: usize,
}

impl<'a> Walker<'a> {
    #[inline(always)]
    pub(crate) fn new(frustum: &'a Frustum, pass: Pass, window: Window<'a>) -> Self {
        Self {
            frustum,
            pass,
            window,
            stack: Zeroable::zeroed(),
            gathered: Packet::zeroed(),
            waiting: Waiting::zeroed(),
            packets: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn walk<L: Lanes>(
        &mut self,
        l: L,
        (owner, instance): (u32, &Instance),
        transform: &Transform,
        sink: &mut impl Sink,
    ) {
        let tree = instance.tree;
        let height = tree.levels.len() as u8;
        let (mut visit, mut waiting) = (Visit { contents: tree.contents, height, ..Visit::zeroed() }, 0);
        loop {
            if visit.height > 0 {
                waiting += self.push_children(l, instance, transform, visit, waiting);
            } else {
                self.draw_packet(l, (owner, instance), transform, visit, sink);
            }
            loop {
                let Some(top) = waiting.checked_sub(1) else { return };
                (visit, waiting) = (self.stack[top % STACK], top);
                let [left, top, right, bottom] = visit.samples.map(usize::from);
                sink.draw_nearer(l, visit.key, &self.window);
                if !self.pass.tests_occlusion() || sink.tile().could_show(l, [left, top], [right, bottom], visit.key) {
                    break;
                }
            }
        }
    }

    /// Stacks the children that may hold a sample above the `waiting` others, nearest on top, and counts them.
    #[inline(always)]
    fn push_children<L: Lanes>(
        &mut self,
        l: L,
        instance: &Instance,
        transform: &Transform,
        parent: Visit,
        waiting: usize,
    ) -> usize {
        let node = &instance.tree.levels[usize::from(parent.height) - 1][parent.index as usize];
        let transform =
            &transform.for_boxes_in(instance.tree.frames.get(parent.index as usize).filter(|_| parent.height == 1));
        let (mut samples, mut keys, mut ranks, mut seen) = ([0; WIDTH], [0.0; WIDTH], [i32::MAX; WIDTH], 0);
        let mut well_inside = 0;
        for child in (0..WIDTH).step_by(L::N) {
            let contents = u64::from(parent.contents) >> child & ((1 << L::N) - 1);
            if contents == 0 {
                continue;
            }
            let found = footprints(l, node, child, transform, &self.window);
            let contents = if self.pass.draw_everything { contents } else { contents & found.seen };
            seen |= contents << child;
            let inside = found.radius.simd_lt(self.frustum.margin / 2.0) & found.key.simd_lt(self.frustum.keys[1]);
            well_inside |= (inside.to_bitmask() & found.seen) << child;
            let [left, top] = self.window.first;
            let first = ((found.first[0] - left) + (found.first[1] - top) * 256.0).to_int::<L::I>();
            let last = ((found.last[0] - left) + (found.last[1] - top) * 256.0).to_int::<L::I>();
            (first | last << 16).store_slice(&mut samples[child..][..L::N]);
            found.key.store_slice(&mut keys[child..][..L::N]);
            // Integers that sort as the keys do, made distinct by the child's number.
            let bits: L::I = found.key.bitcast();
            let rank = (bits ^ (bits >> 31 & i32::MAX)) & !15 | (l.ramp() + child as i32);
            L::M::from_bitmask(l, contents).select(rank, l.int(i32::MAX)).store_slice(&mut ranks[child..][..L::N]);
        }
        for child in Bits(seen) {
            let child = child % WIDTH;
            let mut farther = 0;
            for other in (0..WIDTH).step_by(L::N) {
                farther += l.ints(&ranks, other).simd_lt(ranks[child]).to_bitmask().count_ones() as usize;
            }
            self.stack[(waiting + farther) % STACK] = Visit {
                samples: samples[child].to_le_bytes(),
                key: keys[child],
                index: parent.index * WIDTH as u32 + child as u32,
                contents: node.contents[child],
                height: parent.height - 1,
                well_inside: well_inside >> child & 1 != 0,
            };
        }
        if instance.geometry.len() > CACHED_TRIANGLES {
            let children = Bits(seen).map(|child| parent.index as usize * WIDTH + child);
            children.for_each(|index| instance.tree.prefetch(usize::from(parent.height) - 1, index));
        }
        seen.count_ones() as usize
    }

    #[inline(always)]
    fn draw_packet<L: Lanes>(
        &mut self,
        l: L,
        (owner, instance): (u32, &Instance),
        transform: &Transform,
        visit: Visit,
        sink: &mut impl Sink,
    ) {
        self.packets += 1;
        let triangles = &instance.tree.order().packets[visit.index as usize];
        let (packet, anchor) = match instance.tree.packets.get(visit.index as usize) {
            Some(packet) => (packet, transform.anchor),
            None => {
                let anchor = transform.gather(l, instance.geometry, triangles, &mut self.gathered);
                (&self.gathered, anchor)
            }
        };
        let mut first = 0;
        while first < WIDTH {
            let present = u64::from(visit.contents) >> first & ((1 << L::N) - 1);
            if present != 0 {
                let corners = packet.load(l, first);
                let corners = three!(i => transform.project(l, three!(axis => corners[i][axis] - anchor[axis])));
                let batch = Triangles {
                    owner,
                    instance,
                    transform,
                    pass: self.pass,
                    well_inside: visit.well_inside,
                    triangles: &triangles[first..],
                };
                if instance.geometry.splat_size().is_some() {
                    let present = present & !batch.left_out(present, 0, Cull::None);
                    coverage::splats(
                        l,
                        corners[0],
                        transform.splat,
                        present,
                        &batch,
                        (self.frustum, &self.window),
                        sink,
                    );
                } else {
                    setup::draw(l, corners, present, &batch, (self.frustum, &self.window), (sink, &mut self.waiting));
                }
            }
            first += L::N;
        }
    }
}

/// A vector's worth of a packet.
struct Triangles<'a> {
    owner: u32,
    instance: &'a Instance<'a>,
    transform: &'a Transform,
    pass: Pass,
    well_inside: bool,
    triangles: &'a [i32],
}

impl Triangles<'_> {
    #[inline(always)]
    fn left_out(&self, lanes: u64, back: u64, cull: Cull) -> u64 {
        let mut left_out = cull.lanes(back);
        if self.instance.groups.present & !self.pass.groups != 0 || cull == Cull::Material {
            for lane in Bits(lanes) {
                let drawn = self.instance.groups.draws(
                    self.triangles[lane] as usize,
                    back >> lane & 1 != 0,
                    self.pass.groups,
                    cull,
                );
                left_out |= u64::from(!drawn) << lane;
            }
        }
        left_out
    }
}

impl Batch for Triangles<'_> {
    #[inline(always)]
    fn triangles(&self) -> &[i32] {
        self.triangles
    }

    #[inline(always)]
    fn owner(&self) -> u32 {
        self.owner
    }

    #[inline(always)]
    fn mirrors(&self) -> bool {
        self.transform.mirrors
    }

    #[inline(always)]
    fn culled(&self, lanes: u64, back: u64) -> u64 {
        self.left_out(lanes, back, self.pass.cull)
    }

    #[inline(always)]
    fn is_reliable(&self) -> bool {
        !self.transform.overflows
    }

    #[inline(always)]
    fn is_well_inside(&self) -> bool {
        self.well_inside
    }

    #[inline(always)]
    fn exact(&self, lane: usize) -> [Point<f64>; 3] {
        self.instance
            .geometry
            .triangle(self.triangles[lane] as usize)
            .map(|vertex| self.transform.project_exactly(vertex))
    }
}
