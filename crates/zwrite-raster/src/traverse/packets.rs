//! From an instance's packets to set-up: fetching and projecting their triangles, and leaving out the triangles of
//! other passes.

use zwrite_core::geometry::Style;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_core::{ExactTriangle, Point};

use super::transform::Transform;
use crate::bvh::WIDTH;
use crate::bvh::packet::Packet;
use crate::coverage;
use crate::coverage::Sink;
use crate::instance::{Instance, Pass};
use crate::screen::batch::Batch;
use crate::screen::cull::Cull;
use crate::screen::frustum::Frustum;
use crate::screen::window::Window;
use crate::setup::lines::draw_lines;
use crate::setup::triangles::TriangleSetup;

/// An instance together with its transform in one view.
pub(super) struct ViewInstance<'a> {
    /// The instance's index in the view's list.
    pub index: u32,
    pub instance: &'a Instance<'a>,
    pub transform: &'a Transform,
}

/// A packet that has survived culling.
pub(super) struct VisiblePacket<'a> {
    /// The triangles' corners.
    pub corners: &'a Packet,
    /// The triangles' indices in the mesh.
    pub indices: &'a [i32; WIDTH],
    /// A bit for each triangle that has anything to draw.
    pub contents: u16,
    /// Whether every corner is beyond the near plane and within the guard band, so that nothing needs clipping.
    pub well_inside: bool,
}

impl<'a> ViewInstance<'a> {
    /// The corners and the triangle indices of one packet. If the BVH does not keep the corners, they are fetched into
    /// `spare`.
    #[inline(always)]
    pub(super) fn packet<'b, L: Lanes>(&self, l: L, index: u32, spare: &'b mut Packet) -> (&'b Packet, &'a [i32; WIDTH])
    where
        'a: 'b,
    {
        let bvh = self.instance.bvh;
        let index = index as usize;
        let indices = &bvh.order().packets[index];
        if bvh.has_exact_packets() {
            return (&bvh.packets[index], indices);
        }
        match &bvh.points {
            Some(points) => spare.gather_points(l, points, index, self.transform.exact_anchor()),
            None => self.gather(l, indices, spare),
        }
        (spare, indices)
    }

    /// Fetches the corners of some triangles from the mesh.
    #[inline(always)]
    pub(super) fn gather<L: Lanes>(&self, l: L, indices: &[i32; WIDTH], packet: &mut Packet) {
        l.apart(
            #[inline(always)]
            || self.transform.gather(l, self.instance.geometry, indices, packet),
        );
    }

    /// Projects a packet, and draws its triangles, lines or splats into `sink`. `set_up` and `spare` are scratch space.
    #[inline(always)]
    pub(super) fn draw<L: Lanes>(
        &self,
        l: L,
        packet: VisiblePacket,
        pass: Pass,
        view: (&Frustum, &Window),
        (sink, set_up, spare): (&mut impl Sink, &mut TriangleSetup<L>, &mut Packet),
    ) {
        let contents = packet.contents;
        let corners = self.transform.prepare(l, self.instance.geometry, (packet.corners, packet.indices), spare);
        let batch = PacketBatch { owner: self, pass, packet: VisiblePacket { corners, ..packet } };
        let style = self.instance.geometry.style();
        if style == Style::Triangles {
            return set_up.draw(l, &batch, contents, view, sink);
        }
        let present = u64::from(contents) & !batch.left_out(contents.into(), 0, Cull::None);
        l.apart(
            #[inline(always)]
            || match style {
                Style::Points(_) => coverage::splats(l, &batch, present, self.transform.splat, view, sink),
                _ => draw_lines(l, &batch, present as u16, style, view, sink),
            },
        );
    }
}

/// A packet as set-up sees it in one pass.
struct PacketBatch<'a> {
    owner: &'a ViewInstance<'a>,
    pass: Pass,
    packet: VisiblePacket<'a>,
}

impl PacketBatch<'_> {
    /// A bit for each of `lanes` that is in none of the pass's groups, or is culled by the side that it shows. `back`
    /// has a bit for each back face. The bits outside `lanes` mean nothing.
    #[inline(always)]
    fn left_out(&self, lanes: u64, back: u64, cull: Cull) -> u64 {
        let groups = self.owner.instance.groups;
        let mut left_out = cull.lanes(back);
        let depends_on_material = groups.present & !self.pass.groups != 0 || cull == Cull::Material;
        if depends_on_material {
            for lane in Bits(lanes) {
                let is_back = back >> lane & 1 != 0;
                let is_drawn = groups.draws(self.packet.indices[lane] as usize, is_back, self.pass.groups, cull);
                left_out |= u64::from(!is_drawn) << lane;
            }
        }
        left_out
    }
}

impl Batch for PacketBatch<'_> {
    #[inline(always)]
    fn corners<L: Lanes>(&self, l: L, first: usize) -> [Point<L::F>; 3] {
        self.owner.transform.corners(l, self.owner.instance.geometry, self.packet.corners, first)
    }

    #[inline(always)]
    fn triangles(&self) -> &[i32; WIDTH] {
        self.packet.indices
    }

    #[inline(always)]
    fn owner(&self) -> u32 {
        self.owner.index
    }

    #[inline(always)]
    fn mirrors(&self) -> bool {
        self.owner.transform.mirrors
    }

    #[inline(always)]
    fn culled(&self, lanes: u64, back: u64) -> u64 {
        self.left_out(lanes, back, self.pass.cull)
    }

    #[inline(always)]
    fn is_reliable(&self) -> bool {
        !self.owner.transform.overflows
    }

    #[inline(always)]
    fn min_fast_w(&self) -> f32 {
        self.owner.transform.min_fast_w
    }

    #[inline(always)]
    fn is_well_inside(&self) -> bool {
        self.packet.well_inside
    }

    #[inline(always)]
    fn exact(&self, lane: usize) -> ExactTriangle {
        let corners = self.owner.instance.geometry.triangle(self.packet.indices[lane] as usize);
        self.owner.transform.project_exactly(corners)
    }
}
