//! From an instance's packets to set-up: fetching and projecting their triangles, and leaving out those of other
//! passes.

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
use crate::setup::triangles::SetUp;

/// An instance as one view has it.
pub(crate) struct Posed<'a> {
    /// Its place in the view's list.
    pub owner: u32,
    pub instance: &'a Instance<'a>,
    pub transform: &'a Transform,
}

/// A packet to draw.
pub struct Triangles<'a> {
    pub packet: &'a Packet,
    /// Their rows in the mesh.
    pub rows: &'a [i32; WIDTH],
    /// A bit for each that has anything to draw.
    pub contents: u16,
    /// Whether all are beyond the near plane and within the band where `f32` serves.
    pub well_inside: bool,
}

impl<'a> Posed<'a> {
    /// One packet of the tree and its triangles' rows. If the tree does not keep it, it is gathered into `spare`.
    #[inline(always)]
    pub(crate) fn packet<'b, L: Lanes>(&self, l: L, index: u32, spare: &'b mut Packet) -> (&'b Packet, &'a [i32; WIDTH])
    where
        'a: 'b,
    {
        let (bvh, index) = (self.instance.bvh, index as usize);
        let rows = &bvh.order().packets[index];
        if bvh.has_exact_packets() {
            return (&bvh.packets[index], rows);
        }
        match &bvh.points {
            Some(points) => spare.gather_points(l, points, index, self.transform.exact_anchor()),
            None => self.gather(l, rows, spare),
        }
        (spare, rows)
    }

    #[inline(always)]
    pub(crate) fn gather<L: Lanes>(&self, l: L, rows: &[i32; WIDTH], packet: &mut Packet) {
        l.apart(
            #[inline(always)]
            || self.transform.gather(l, self.instance.geometry, rows, packet),
        );
    }

    #[inline(always)]
    pub(crate) fn draw<L: Lanes>(
        &self,
        l: L,
        triangles: Triangles,
        pass: Pass,
        view: (&Frustum, &Window),
        (sink, set_up, spare): (&mut impl Sink, &mut SetUp<L>, &mut Packet),
    ) {
        let contents = triangles.contents;
        let packet = self.transform.prepare(l, self.instance.geometry, (triangles.packet, triangles.rows), spare);
        let batch = Part { posed: self, pass, triangles: Triangles { packet, ..triangles } };
        if self.instance.geometry.splat_size().is_some() {
            let present = u64::from(contents) & !batch.left_out(contents.into(), 0, Cull::None);
            coverage::splats(l, &batch, present, self.transform.splat, view, sink);
        } else {
            set_up.draw(l, &batch, contents, view, sink);
        }
    }
}

/// A packet in one pass.
struct Part<'a> {
    posed: &'a Posed<'a>,
    pass: Pass,
    triangles: Triangles<'a>,
}

impl Part<'_> {
    #[inline(always)]
    fn left_out(&self, lanes: u64, back: u64, cull: Cull) -> u64 {
        let (groups, mut left_out) = (self.posed.instance.groups, cull.lanes(back));
        if groups.present & !self.pass.groups != 0 || cull == Cull::Material {
            for lane in Bits(lanes) {
                let drawn =
                    groups.draws(self.triangles.rows[lane] as usize, back >> lane & 1 != 0, self.pass.groups, cull);
                left_out |= u64::from(!drawn) << lane;
            }
        }
        left_out
    }
}

impl Batch for Part<'_> {
    #[inline(always)]
    fn corners<L: Lanes>(&self, l: L, first: usize) -> [Point<L::F>; 3] {
        self.posed.transform.corners(l, self.posed.instance.geometry, self.triangles.packet, first)
    }

    #[inline(always)]
    fn triangles(&self) -> &[i32; WIDTH] {
        self.triangles.rows
    }

    #[inline(always)]
    fn owner(&self) -> u32 {
        self.posed.owner
    }

    #[inline(always)]
    fn mirrors(&self) -> bool {
        self.posed.transform.mirrors
    }

    #[inline(always)]
    fn culled(&self, lanes: u64, back: u64) -> u64 {
        self.left_out(lanes, back, self.pass.cull)
    }

    #[inline(always)]
    fn is_reliable(&self) -> bool {
        !self.posed.transform.overflows
    }

    #[inline(always)]
    fn least_fast_w(&self) -> f32 {
        self.posed.transform.least_fast_w
    }

    #[inline(always)]
    fn is_well_inside(&self) -> bool {
        self.triangles.well_inside
    }

    #[inline(always)]
    fn exact(&self, index: usize) -> ExactTriangle {
        let corners = self.posed.instance.geometry.triangle(self.triangles.rows[index] as usize);
        self.posed.transform.project_exactly(corners)
    }
}
