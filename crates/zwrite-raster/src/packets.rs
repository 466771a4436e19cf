//! From an instance's packets to set-up: fetching and projecting their triangles, and leaving out those of other
//! passes.

use crate::batch::Batch;
use crate::coverage::{self, Sink, Waiting};
use crate::cull::Cull;
use crate::divide::Divided;
use crate::frustum::Frustum;
use crate::instance::{Instance, Pass};
use crate::lanes::{Bits, Lanes};
use crate::projection::{Point, Transform};
use crate::setup;
use crate::three;
use crate::tree::{Packet, WIDTH};
use crate::window::Window;

/// An instance as one view has it.
pub(crate) struct Posed<'a> {
    /// Its place in the view's list.
    pub owner: u32,
    pub instance: &'a Instance<'a>,
    pub transform: &'a Transform,
}

/// A packet to draw.
pub(crate) struct Triangles<'a> {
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
        let (tree, index) = (self.instance.tree, index as usize);
        let rows = &tree.order().packets[index];
        if tree.has_exact_packets() {
            return (&tree.packets[index], rows);
        }
        match &tree.points {
            Some(points) => spare.gather_points(l, points, index, self.transform.anchor.map(f64::from).into()),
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
        Triangles { packet, rows, contents, well_inside }: Triangles,
        pass: Pass,
        view: (&Frustum, &Window),
        (sink, waiting): (&mut impl Sink, &mut Waiting),
    ) {
        let (anchor, mut first) = (self.transform.anchor_of_packets(self.instance.geometry), 0);
        while first < WIDTH {
            let present = u64::from(contents) >> first & ((1 << L::N) - 1);
            if present != 0 {
                let corners = packet.load(l, first);
                let corners = three!(i => self.transform.project(l, three!(axis => corners[i][axis] - anchor[axis])));
                let batch = Part { posed: self, pass, well_inside, rows: &rows[first..] };
                if self.instance.geometry.splat_size().is_some() {
                    let present = present & !batch.left_out(present, 0, Cull::None);
                    coverage::splats(l, corners[0], self.transform.splat, present, &batch, view, sink);
                } else {
                    setup::draw(l, &Divided::new(l, corners, present, &batch, view), &batch, view, (sink, waiting));
                }
            }
            first += L::N;
        }
    }
}

/// A vector's worth of a packet.
struct Part<'a> {
    posed: &'a Posed<'a>,
    pass: Pass,
    well_inside: bool,
    rows: &'a [i32],
}

impl Part<'_> {
    #[inline(always)]
    fn left_out(&self, lanes: u64, back: u64, cull: Cull) -> u64 {
        let (groups, mut left_out) = (self.posed.instance.groups, cull.lanes(back));
        if groups.present & !self.pass.groups != 0 || cull == Cull::Material {
            for lane in Bits(lanes) {
                let drawn = groups.draws(self.rows[lane] as usize, back >> lane & 1 != 0, self.pass.groups, cull);
                left_out |= u64::from(!drawn) << lane;
            }
        }
        left_out
    }
}

impl Batch for Part<'_> {
    #[inline(always)]
    fn triangles(&self) -> &[i32] {
        self.rows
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
    fn is_well_inside(&self) -> bool {
        self.well_inside
    }

    #[inline(always)]
    fn exact(&self, lane: usize) -> [Point<f64>; 3] {
        let corners = self.posed.instance.geometry.triangle(self.rows[lane] as usize);
        corners.map(|corner| self.posed.transform.project_exactly(corner))
    }
}
