//! Triangles in the order given: each is binned to the tiles that it touches, and each tile then draws its own.

use fearless_simd::prelude::*;
use zwrite_core::interrupt::{Pace, checkpoint, paced};
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch, gather_four, gather_rows, max3, min3};
use zwrite_core::{ExactTriangle, Point, parallel, three};

use crate::bvh::WIDTH;
use crate::depth::tested::Tested;
use crate::screen::batch::Batch;
use crate::screen::cull::Cull;
use crate::screen::frustum::{Frustum, outside};
use crate::screen::tiling::{Rect, Tiling};
use crate::screen::window::Window;
use crate::setup::triangles::SetUp;

/// Triangles that a thread bins at a time.
const CHUNK: usize = 1 << 13;
/// Packets that a tile draws from one checkpoint to the next.
const PACKETS_A_CHECKPOINT: usize = 64;

/// Triangles between homogeneous points.
#[derive(Clone, Copy)]
pub struct Triangles<'a> {
    /// x, y, k and w.
    pub positions: &'a [[f32; 4]],
    pub faces: &'a [[u32; 3]],
    /// For x and for y, what they and w are multiplied by to give a [`Point`].
    pub viewport: [[f32; 2]; 2],
    /// A triangle's corners in full precision, where more is known than `positions`.
    pub exact: Option<&'a (dyn Fn(usize) -> ExactTriangle + Sync)>,
    pub frustum: Frustum,
    pub cull: Cull,
    /// The only pixels that are drawn.
    pub scissor: Rect,
}

impl Triangles<'_> {
    #[inline(always)]
    pub fn point<L: Lanes>(&self, [x, y, k, w]: [L::F; 4]) -> Point<L::F> {
        Point {
            x: x * self.viewport[0][0] + w * self.viewport[0][1],
            y: y * self.viewport[1][0] + w * self.viewport[1][1],
            w,
            k,
        }
    }

    /// The corners of a vector of triangles, and which of those are finite.
    #[inline(always)]
    fn corners<L: Lanes>(&self, l: L, triangles: &L::I) -> ([Point<L::F>; 3], u64) {
        let faces = gather_rows(l, self.faces, triangles);
        let corners = three!(i => self.point::<L>(gather_four::<L, 4>(l, self.positions.as_flattened(), &faces[i])));
        let sizes = three!(i => corners[i].x.abs() + corners[i].y.abs() + corners[i].w.abs() + corners[i].k.abs());
        (corners, (sizes[0] + sizes[1] + sizes[2]).simd_lt(f32::MAX).to_bitmask())
    }

    /// Draws some of them, which are finite, on the samples of `rect`.
    pub fn draw(&self, owner: u32, triangles: &[[u32; 2]], rect: Rect, sink: &mut Tested) {
        if let Some(rect) = rect.within(self.scissor) {
            dispatch(Draw { all: self, owner, triangles, window: Window::new(rect, None), sink });
        }
    }
}

/// For each tile, the triangles that may touch it, in order, each as its list and its row in that.
pub struct Bins(Vec<Binned>);

/// The same for a chunk of the triangles: the tiles' entries one after the other, and where each tile's end.
struct Binned {
    entries: Vec<[u32; 2]>,
    ends: Vec<u32>,
}

impl Bins {
    pub fn new(lists: &[Triangles], tiling: &Tiling) -> Self {
        // Short lists share a chunk, and long ones are cut.
        let (mut chunks, mut room) = (Vec::new(), 0);
        for (list, triangles) in lists.iter().enumerate() {
            let mut rows = 0..triangles.faces.len();
            while !rows.is_empty() {
                if room == 0 {
                    room = CHUNK;
                    chunks.push(Vec::new());
                }
                let taken = rows.len().min(room);
                chunks.last_mut().into_iter().for_each(|parts| parts.push((list, rows.start..rows.start + taken)));
                (rows.start, room) = (rows.start + taken, room - taken);
            }
        }
        Self(parallel::map(chunks, |parts| dispatch(Bin { lists, parts, tiling })))
    }

    /// One tile's triangles, in runs from one list each.
    pub fn runs(&self, tile: usize) -> impl Iterator<Item = &[[u32; 2]]> {
        let own = self.0.iter().map(move |binned| {
            &binned.entries
                [tile.checked_sub(1).map_or(0, |before| binned.ends[before]) as usize..binned.ends[tile] as usize]
        });
        own.flat_map(|entries| entries.chunk_by(|a, b| a[0] == b[0]))
    }
}

struct Bin<'a> {
    lists: &'a [Triangles<'a>],
    parts: Vec<(usize, std::ops::Range<usize>)>,
    tiling: &'a Tiling,
}

impl Kernel for Bin<'_> {
    type Output = Binned;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Binned {
        let (mut found, mut ends) = (Vec::with_capacity(CHUNK), vec![0; self.tiling.count()]);
        let across = self.tiling.across() as i32;
        let mut pace = Pace::default();
        for (list, rows) in self.parts {
            let (triangles, window) = (&self.lists[list], Window::new(self.lists[list].scissor, None));
            for first in rows.clone().step_by(L::N) {
                let (corners, finite) = triangles.corners(l, &(l.ramp() + first as i32).min(rows.end as i32 - 1));
                let present = finite & ((1 << (rows.end - first).min(L::N)) - 1);
                // One that reaches behind the eye may be anywhere.
                let in_front = min3(three!(i => corners[i].w)).simd_gt(1e-30);
                let mut live = !outside(l, &corners, &triangles.frustum, &window);
                let mut tiles = [[l.int(0); 2]; 2];
                for axis in 0..2 {
                    let values = three!(i => [corners[i].x, corners[i].y][axis] / corners[i].w);
                    let start = in_front.select(
                        (min3(values) - 1.0 / 32.0).ceil().max(window.first[axis]),
                        l.float(window.first[axis]),
                    );
                    let stop = in_front
                        .select((max3(values) + 1.0 / 32.0).floor().min(window.last[axis]), l.float(window.last[axis]));
                    live &= start.simd_le(stop);
                    let shift = self.tiling.tile[axis].ilog2();
                    tiles[axis] = [start.to_int::<L::I>() >> shift, stop.to_int::<L::I>() >> shift];
                }
                let [[left, right], [top, bottom]] = tiles;
                let (corners, alone) = (top * across + left, (left.simd_eq(right) & top.simd_eq(bottom)).to_bitmask());
                for lane in Bits(live.to_bitmask() & present) {
                    let (lane, entry) = (lane % L::N, [list as u32, (first + lane) as u32]);
                    if alone >> lane & 1 != 0 {
                        found.push((corners[lane] as u32, entry));
                        continue;
                    }
                    for y in top[lane]..bottom[lane] + 1 {
                        pace.count((right[lane] - left[lane] + 1) as usize);
                        found.extend((left[lane]..right[lane] + 1).map(|x| ((y * across + x) as u32, entry)));
                    }
                }
            }
        }
        // A counting sort by tile, which keeps the order within each.
        found.iter().for_each(|&(tile, _)| ends[tile as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut entries = vec![[0; 2]; found.len()];
        for (tile, entry) in paced(found) {
            entries[ends[tile as usize] as usize] = entry;
            ends[tile as usize] += 1;
        }
        Binned { entries, ends }
    }
}

struct Draw<'a, 'b> {
    all: &'a Triangles<'a>,
    owner: u32,
    triangles: &'a [[u32; 2]],
    window: Window<'a>,
    sink: &'a mut Tested<'b>,
}

impl Kernel for Draw<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let mut set_up = SetUp::new(l);
        for (packet, entries) in self.triangles.chunks(WIDTH).enumerate() {
            if packet % PACKETS_A_CHECKPOINT == PACKETS_A_CHECKPOINT - 1 {
                checkpoint();
            }
            let mut rows = [entries[0][1] as i32; WIDTH];
            rows.iter_mut().zip(entries).for_each(|(row, entry)| *row = entry[1] as i32);
            let batch = Rows { all: self.all, owner: self.owner, rows };
            let present = u16::MAX >> (WIDTH - entries.len());
            set_up.draw(l, &batch, present, (&self.all.frustum, &self.window), self.sink);
        }
    }
}

/// A packet's worth of a list.
struct Rows<'a> {
    all: &'a Triangles<'a>,
    owner: u32,
    rows: [i32; WIDTH],
}

impl Batch for Rows<'_> {
    #[inline(always)]
    fn corners<L: Lanes>(&self, l: L, first: usize) -> [Point<L::F>; 3] {
        self.all.corners(l, &l.ints(&self.rows, first)).0
    }

    #[inline(always)]
    fn triangles(&self) -> &[i32; WIDTH] {
        &self.rows
    }

    #[inline(always)]
    fn owner(&self) -> u32 {
        self.owner
    }

    #[inline(always)]
    fn culled(&self, _: u64, back: u64) -> u64 {
        self.all.cull.lanes(back)
    }

    #[inline(always)]
    fn exact(&self, index: usize) -> ExactTriangle {
        let (row, [across, down]) = (self.rows[index] as usize, self.all.viewport.map(|row| row.map(f64::from)));
        let widened = |vertex: u32| {
            let [x, y, k, w] = self.all.positions[vertex as usize].map(f64::from);
            Point { x: x * across[0] + w * across[1], y: y * down[0] + w * down[1], w, k }
        };
        let as_given = || ExactTriangle { corners: self.all.faces[row].map(widened), edge_on_from: None };
        self.all.exact.map_or_else(as_given, |exact| exact(row))
    }
}
