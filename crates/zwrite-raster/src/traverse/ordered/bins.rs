//! Binning: for each tile, the triangles whose bounding rectangles touch it, in the order given.

use std::ops::Range;

use fearless_simd::prelude::*;
use zwrite_core::interrupt::Pace;
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch, max3, min3};
use zwrite_core::{Buckets, Point, parallel, three};

use super::Triangles;
use crate::screen::frustum::{LEAST_W, outside};
use crate::screen::tiling::Tiling;
use crate::screen::window::Window;

/// Triangles that a thread bins at a time.
const CHUNK: usize = 1 << 13;
/// The pixels by which a triangle's rectangle is widened. Snapping moves a corner by up to 1/512 pixel, and on the
/// largest image, of 2¹⁴ pixels, each rounding moves it by up to 1/2048. The rest is an empirical margin.
const PADDING: f32 = 1.0 / 32.0;

/// A binned triangle: the index of its list, then its index in that list.
type Entry = [u32; 2];
/// The bins of one chunk of triangles, with a bucket for each tile.
type BinnedChunk = Buckets<Entry>;
/// The index of a list, and a range of its triangles.
type Part = (usize, Range<usize>);

/// For each tile, the triangles that may touch it, in order.
pub struct Bins(Vec<BinnedChunk>);

impl Bins {
    /// Bins the triangles of some lists. Triangles that are not finite, or lie outside their list's scissor, are
    /// dropped.
    pub fn new(lists: &[Triangles], tiling: &Tiling) -> Self {
        Self(parallel::map(chunks_of(lists), |parts| dispatch(BinChunk { lists, parts, tiling })))
    }

    /// One tile's triangles, in runs from one list each. An entry is the index of a list, then of a triangle in it.
    pub fn runs(&self, tile: usize) -> impl Iterator<Item = &[[u32; 2]]> {
        self.0.iter().flat_map(move |chunk| chunk.get(tile).chunk_by(|a, b| a[0] == b[0]))
    }
}

/// Cuts some lists into chunks of [`CHUNK`] triangles. Short lists share a chunk, and long ones span several.
fn chunks_of(lists: &[Triangles]) -> Vec<Vec<Part>> {
    let mut chunks = Vec::new();
    let mut room = 0;
    for (list, triangles) in lists.iter().enumerate() {
        let mut start = 0;
        while start < triangles.faces.len() {
            if room == 0 {
                room = CHUNK;
                chunks.push(Vec::new());
            }
            let count = (triangles.faces.len() - start).min(room);
            let newest = chunks.len() - 1;
            chunks[newest].push((list, start..start + count));
            start += count;
            room -= count;
        }
    }
    chunks
}

/// Bins one chunk of triangles.
struct BinChunk<'a> {
    lists: &'a [Triangles<'a>],
    parts: Vec<Part>,
    tiling: &'a Tiling,
}

impl Kernel for BinChunk<'_> {
    type Output = BinnedChunk;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> BinnedChunk {
        let mut pairs = Vec::with_capacity(CHUNK);
        let across = self.tiling.across() as i32;
        let mut pace = Pace::default();
        for (list, range) in self.parts {
            let triangles = &self.lists[list];
            let scissor = Window::new(triangles.scissor, None);
            for first in range.clone().step_by(L::N) {
                let indices = (l.ramp() + first as i32).min(range.end as i32 - 1);
                let (corners, finite) = triangles.corners(l, &indices);
                let present = finite & ((1 << (range.end - first).min(L::N)) - 1);
                let in_frustum = !outside(l, &corners, &triangles.frustum, &scissor);
                let TileRanges { holds_a_sample, columns: [left, right], rows: [top, bottom] } =
                    TileRanges::new(l, &corners, &scissor, self.tiling);

                let first_tile = top * across + left;
                let in_one_tile = (left.simd_eq(right) & top.simd_eq(bottom)).to_bitmask();
                for lane in Bits((in_frustum & holds_a_sample).to_bitmask() & present) {
                    debug_assert!(lane < L::N);
                    let lane = lane % L::N;
                    let entry = [list as u32, (first + lane) as u32];
                    if in_one_tile >> lane & 1 != 0 {
                        pairs.push((first_tile[lane] as u32, entry));
                        continue;
                    }
                    for y in top[lane]..bottom[lane] + 1 {
                        pace.count((right[lane] - left[lane] + 1) as usize);
                        pairs.extend((left[lane]..right[lane] + 1).map(|x| ((y * across + x) as u32, entry)));
                    }
                }
            }
        }
        Buckets::new(self.tiling.count(), pairs.iter().map(|&(tile, entry)| (tile as usize, entry)))
    }
}

/// The tiles that the bounding rectangles of a vector of triangles touch.
struct TileRanges<L: Lanes> {
    /// The lanes whose rectangle holds a sample inside the scissor. The other lanes' ranges mean nothing.
    holds_a_sample: L::M,
    /// The first and the last column of tiles.
    columns: [L::I; 2],
    /// The first and the last row of tiles.
    rows: [L::I; 2],
}

impl<L: Lanes> TileRanges<L> {
    #[inline(always)]
    fn new(l: L, corners: &[Point<L::F>; 3], scissor: &Window, tiling: &Tiling) -> Self {
        // A triangle that reaches behind the eye may be anywhere.
        let in_front = min3(three!(i => corners[i].w)).simd_gt(LEAST_W);
        let mut holds_a_sample = L::M::splat(l, true);
        let mut ranges = [[l.int(0); 2]; 2];
        for axis in 0..2 {
            let pixels = three!(i => [corners[i].x, corners[i].y][axis] / corners[i].w);
            let first = (min3(pixels) - PADDING).ceil().max(scissor.first[axis]);
            let last = (max3(pixels) + PADDING).floor().min(scissor.last[axis]);
            let first = in_front.select(first, l.float(scissor.first[axis]));
            let last = in_front.select(last, l.float(scissor.last[axis]));
            holds_a_sample &= first.simd_le(last);

            debug_assert!(tiling.tile[axis].is_power_of_two());
            let shift = tiling.tile[axis].ilog2();
            ranges[axis] = [first.to_int::<L::I>() >> shift, last.to_int::<L::I>() >> shift];
        }
        Self { holds_a_sample, columns: ranges[0], rows: ranges[1] }
    }
}
