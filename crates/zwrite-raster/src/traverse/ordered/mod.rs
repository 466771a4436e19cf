//! Triangles in the order given, as a GPU draws them. Each is binned to the tiles that it touches, and each tile then
//! draws its own. This is *sort-middle* rendering (Molnar, Cox, Ellsworth and Fuchs, "A Sorting Classification of
//! Parallel Rendering", 1994).

mod bins;

use fearless_simd::prelude::*;
use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::{Kernel, Lanes, dispatch, gather_four, gather_rows};
use zwrite_core::{ExactTriangle, Point, three};

use crate::bvh::WIDTH;
use crate::depth::tested::OrderedSink;
use crate::screen::batch::Batch;
use crate::screen::cull::Cull;
use crate::screen::frustum::Frustum;
use crate::screen::tiling::Rect;
use crate::screen::window::Window;
use crate::setup::triangles::TriangleSetup;
pub use bins::Bins;

/// Packets that a tile draws from one checkpoint to the next.
const PACKETS_A_CHECKPOINT: usize = 64;

/// An indexed list of triangles between homogeneous points.
#[derive(Clone, Copy)]
pub struct Triangles<'a> {
    /// Each vertex's x, y, k and w, before the viewport transform. Its key is k/w.
    pub positions: &'a [[f32; 4]],
    /// Each triangle's three indices into `positions`.
    pub faces: &'a [[u32; 3]],
    /// The viewport transform's scale and offset for x, and then for y.
    pub viewport: [[f32; 2]; 2],
    /// Gives a triangle's corners in full precision, where more is known than `positions`.
    pub exact: Option<&'a (dyn Fn(usize) -> ExactTriangle + Sync)>,
    /// The volume that triangles are clipped to.
    pub frustum: Frustum,
    /// Which faces are culled by the side that they show.
    pub cull: Cull,
    /// The only pixels that are drawn.
    pub scissor: Rect,
}

impl Triangles<'_> {
    /// Applies the viewport transform to a vector of positions.
    #[inline(always)]
    pub fn point<L: Lanes>(&self, [x, y, k, w]: [L::F; 4]) -> Point<L::F> {
        Point {
            x: x * self.viewport[0][0] + w * self.viewport[0][1],
            y: y * self.viewport[1][0] + w * self.viewport[1][1],
            w,
            k,
        }
    }

    /// The corners of a vector of triangles, and a bit for each triangle whose corners are finite.
    #[inline(always)]
    fn corners<L: Lanes>(&self, l: L, triangles: &L::I) -> ([Point<L::F>; 3], u64) {
        let faces = gather_rows(l, self.faces, triangles);
        let corners = three!(i => self.point::<L>(gather_four::<L, 4>(l, self.positions.as_flattened(), &faces[i])));
        let sizes = three!(i => corners[i].x.abs() + corners[i].y.abs() + corners[i].w.abs() + corners[i].k.abs());
        let finite = (sizes[0] + sizes[1] + sizes[2]).simd_lt(f32::MAX).to_bitmask();
        (corners, finite)
    }

    /// One triangle's corners in `f64`, from `positions`.
    #[inline(always)]
    fn widened(&self, triangle: usize) -> ExactTriangle {
        let [across, down] = self.viewport.map(|row| row.map(f64::from));
        let corners = self.faces[triangle].map(|vertex| {
            let [x, y, k, w] = self.positions[vertex as usize].map(f64::from);
            Point { x: x * across[0] + w * across[1], y: y * down[0] + w * down[1], w, k }
        });
        ExactTriangle { corners, edge_on_from: None }
    }

    /// Draws one of the [`Bins::runs`] of this list on the samples of `rect`. The fragments' primitive IDs have `owner`
    /// as their instance.
    pub fn draw(&self, owner: u32, entries: &[[u32; 2]], rect: Rect, sink: &mut OrderedSink) {
        if let Some(rect) = rect.within(self.scissor) {
            dispatch(DrawEntries { list: self, owner, entries, window: Window::new(rect, None), sink });
        }
    }
}

/// Draws some of a list's triangles in order, a packet at a time.
struct DrawEntries<'a, 'b> {
    list: &'a Triangles<'a>,
    owner: u32,
    entries: &'a [[u32; 2]],
    window: Window<'a>,
    sink: &'a mut OrderedSink<'b>,
}

impl Kernel for DrawEntries<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let mut set_up = TriangleSetup::new(l);
        for (packet, entries) in self.entries.chunks(WIDTH).enumerate() {
            if packet % PACKETS_A_CHECKPOINT == PACKETS_A_CHECKPOINT - 1 {
                checkpoint();
            }
            // Unused lanes fetch the first triangle again.
            let mut indices = [entries[0][1] as i32; WIDTH];
            for (index, &[_, triangle]) in indices.iter_mut().zip(entries) {
                *index = triangle as i32;
            }
            let batch = ListBatch { list: self.list, owner: self.owner, indices };
            let present = u16::MAX >> (WIDTH - entries.len());
            set_up.draw(l, &batch, present, (&self.list.frustum, &self.window), self.sink);
        }
    }
}

/// A packet's worth of a list, as set-up sees it.
struct ListBatch<'a> {
    list: &'a Triangles<'a>,
    owner: u32,
    /// The triangles' indices in the list.
    indices: [i32; WIDTH],
}

impl Batch for ListBatch<'_> {
    #[inline(always)]
    fn corners<L: Lanes>(&self, l: L, first: usize) -> [Point<L::F>; 3] {
        self.list.corners(l, &l.ints(&self.indices, first)).0
    }

    #[inline(always)]
    fn triangles(&self) -> &[i32; WIDTH] {
        &self.indices
    }

    #[inline(always)]
    fn owner(&self) -> u32 {
        self.owner
    }

    #[inline(always)]
    fn culled(&self, _: u64, back: u64) -> u64 {
        self.list.cull.lanes(back)
    }

    #[inline(always)]
    fn exact(&self, lane: usize) -> ExactTriangle {
        let triangle = self.indices[lane] as usize;
        match self.list.exact {
            Some(exact) => exact(triangle),
            None => self.list.widened(triangle),
        }
    }
}
