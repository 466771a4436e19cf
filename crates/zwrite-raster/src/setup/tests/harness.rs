//! Runs set-up and coverage on plain lists of triangles, records every fragment, and has the fill rule's reference.

use std::cell::Cell;
use std::ops::RangeInclusive;

use fearless_simd::Fallback;
use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_core::{ExactTriangle, Point};

use crate::bvh::WIDTH;
use crate::coverage::wide::wide;
use crate::coverage::{Sink, splats};
use crate::screen::batch::Batch;
use crate::screen::cull::Cull;
use crate::screen::fragment::{FragmentSource, PrimitiveId};
use crate::screen::frustum::Frustum;
use crate::screen::tiling::{BAND, Rect, STRIDE};
use crate::screen::triangle::LargeTriangle;
use crate::screen::warp::Warp;
use crate::screen::window::Window;
use crate::setup::triangles::TriangleSetup;
use crate::tile::buffer::Tile;

/// The lanes that the tests run on.
pub(crate) const SCALAR: Fallback = Fallback::new();

/// The homogeneous corners of a triangle.
pub(crate) type Triangle = [Point<f32>; 3];

/// The point at a position in pixels, with a key and a w of 1.
pub(crate) fn on_screen([x, y]: [f32; 2], key: f32) -> Point<f32> {
    Point { x, y, w: 1.0, k: key }
}

/// Whether a triangle covers a sample by the top-left rule, in plain integers. Both are in 1/256 pixel.
pub(crate) fn covers(corners: [[i32; 2]; 3], sample: [i32; 2]) -> bool {
    let [a, b, c] = corners.map(|corner| corner.map(i64::from));
    let sample = sample.map(i64::from);
    let side = |from: [i64; 2], to: [i64; 2], point: [i64; 2]| {
        (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
    };
    let clockwise_edges = match side(a, b, c).signum() {
        0 => return false,
        1 => [(a, b), (b, c), (c, a)],
        _ => [(a, c), (c, b), (b, a)],
    };
    clockwise_edges.into_iter().all(|(from, to)| {
        let is_left = to[1] < from[1];
        let is_top = to[1] == from[1] && to[0] > from[0];
        let side = side(from, to, sample);
        side > 0 || (side == 0 && (is_left || is_top))
    })
}

/// One recorded fragment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hit {
    /// The column and row in the image.
    pub pixel: [usize; 2],
    pub key: f32,
    pub source: PrimitiveId,
}

/// The state of a draw.
#[derive(Clone, Copy)]
pub(crate) struct Draw<'a> {
    /// The pixels of the tile, which are also the window.
    pub rect: Rect,
    pub frustum: Frustum,
    pub warp: Option<&'a Warp>,
    pub cull: Cull,
    pub mirrors: bool,
    /// Whether every triangle goes to the wide routine, whatever its size.
    pub all_wide: bool,
    /// If this is set, each triangle's first corner is drawn as a splat with this half side.
    pub splat: Option<[f32; 2]>,
}

impl Draw<'_> {
    /// A draw to one tile of an image of 256×256 pixels, with a near plane at the key 16.
    pub(crate) fn to(rect: Rect) -> Self {
        let frustum = Frustum::new([256, 256], [f32::NEG_INFINITY, 16.0], 0.0);
        Self { rect, frustum, warp: None, cull: Cull::None, mirrors: false, all_wide: false, splat: None }
    }

    /// The window's pixels, row by row.
    pub(crate) fn pixels(&self) -> impl Iterator<Item = [usize; 2]> {
        self.rect.rows().flat_map(|y| self.rect.columns().map(move |x| [x, y]))
    }

    /// The position of a pixel's sample.
    pub(crate) fn sample(&self, [x, y]: [usize; 2]) -> [f32; 2] {
        self.warp.map_or([x as f32, y as f32], |warp| warp.position(y * STRIDE + x))
    }

    /// Every fragment, sorted by triangle, row and column.
    pub(crate) fn hits(&self, triangles: &[Triangle]) -> Vec<Hit> {
        let mut hits = self.record::<Fallback, false>(SCALAR, triangles);
        hits.sort_by_key(|hit| (hit.source.triangle(), hit.pixel[1], hit.pixel[0]));
        hits
    }

    /// Checks that the triangles together cover every sample of the window exactly once.
    #[track_caller]
    pub(crate) fn assert_watertight(&self, triangles: &[Triangle]) {
        let mut counts = vec![0; self.rect.width * self.rect.height];
        for Hit { pixel: [x, y], .. } in self.hits(triangles) {
            counts[(y - self.rect.y) * self.rect.width + x - self.rect.x] += 1;
        }
        for (pixel, count) in self.pixels().zip(counts) {
            assert_eq!(count, 1, "at {pixel:?}");
        }
    }

    /// Every fragment, in the order in which the sink is given them.
    pub(crate) fn record<L: Lanes, const ORDERED: bool>(&self, l: L, triangles: &[Triangle]) -> Vec<Hit> {
        let window = Window::new(self.rect, self.warp);
        let view = (&self.frustum, &window);
        Tile::with(|tile| {
            tile.clear(self.rect, 0.0);
            let mut sink = Recorder::<ORDERED> { tile, draw: self, hits: Vec::new(), open_block: Cell::default() };
            let mut set_up = TriangleSetup::new(l);
            for (number, triangles) in triangles.chunks(WIDTH).enumerate() {
                let indices = std::array::from_fn(|i| (number * WIDTH + i) as i32);
                let batch = ListBatch { triangles, indices, draw: self };
                let present = u16::MAX >> (WIDTH - triangles.len());
                match self.splat {
                    Some(half_side) => splats(l, &batch, present.into(), half_side, view, &mut sink),
                    None => set_up.draw(l, &batch, present, view, &mut sink),
                }
            }
            sink.hits
        })
    }
}

/// A batch of triangles that have already been projected.
struct ListBatch<'a> {
    triangles: &'a [Triangle],
    indices: [i32; WIDTH],
    draw: &'a Draw<'a>,
}

impl Batch for ListBatch<'_> {
    fn corners<L: Lanes>(&self, l: L, first: usize) -> [Point<L::F>; 3] {
        std::array::from_fn(|corner| {
            let [x, y, w, k] = l.gather(|lane| {
                // Lanes past the end repeat the first triangle, so that drawing one by mistake would show.
                let point = self.triangles.get(first + lane).unwrap_or(&self.triangles[0])[corner];
                [point.x, point.y, point.w, point.k]
            });
            Point { x, y, w, k }
        })
    }

    fn triangles(&self) -> &[i32; WIDTH] {
        &self.indices
    }

    fn owner(&self) -> u32 {
        0
    }

    fn mirrors(&self) -> bool {
        self.draw.mirrors
    }

    fn culled(&self, _: u64, back: u64) -> u64 {
        self.draw.cull.lanes(back)
    }

    fn exact(&self, index: usize) -> ExactTriangle {
        let widen = |Point { x, y, w, k }: Point<f32>| Point { x: x.into(), y: y.into(), w: w.into(), k: k.into() };
        ExactTriangle { corners: self.triangles[index].map(widen), edge_on_from: None }
    }
}

/// A sink with no depth test, which keeps every fragment.
struct Recorder<'a, const ORDERED: bool> {
    tile: &'a mut Tile,
    draw: &'a Draw<'a>,
    hits: Vec<Hit>,
    /// The number of hits before the block that is being drawn, and the range of keys in each of its columns.
    open_block: Cell<(usize, Vec<RangeInclusive<f32>>)>,
}

impl<const ORDERED: bool> Sink for Recorder<'_, ORDERED> {
    const ORDERED: bool = ORDERED;
    const MULTISAMPLES: bool = false;

    fn tile(&mut self) -> &mut Tile {
        self.tile
    }

    fn select(&mut self, grid: usize) {
        assert_eq!(grid, 0);
    }

    fn tile_of(&mut self, grid: usize) -> &mut Tile {
        self.select(grid);
        self.tile
    }

    fn sample(&mut self, place: usize, key: f32, origin: FragmentSource) {
        let rect = self.draw.rect;
        assert!(place % STRIDE < rect.width && place / STRIDE < rect.height, "{place} is outside the window");
        self.hits.push(Hit { pixel: [rect.x + place % STRIDE, rect.y + place / STRIDE], key, source: origin.source });
    }

    fn run<L: Lanes>(&mut self, _: L, place: usize, keys: L::F, covered: L::M, origin: FragmentSource) {
        for lane in Bits(covered.to_bitmask()) {
            self.sample(place + lane, keys[lane], origin);
        }
    }

    fn triangle<L: Lanes>(&mut self, l: L, triangle: LargeTriangle, window: &Window) {
        wide(l, &triangle, window, self);
    }

    fn takes_whole_triangles(&self) -> bool {
        self.draw.all_wide
    }

    /// Hides nothing, but notes the range of keys that the block is said to have.
    fn hides<L: Lanes>(&self, _: L, block: usize, place: usize, keys: [L::F; 2], _: FragmentSource) -> bool {
        assert_eq!(block, place / STRIDE / BAND * STRIDE + place % STRIDE);
        let ranges = (0..L::N).map(|lane| keys[0][lane]..=keys[1][lane]).collect();
        self.open_block.set((self.hits.len(), ranges));
        false
    }

    /// Checks that the block's fragments were within the range that the Hi-Z test was given.
    fn settle<L: Lanes>(&mut self, _: L, _: usize, place: usize) {
        let (earlier_hits, ranges) = self.open_block.take();
        for hit in &self.hits[earlier_hits..] {
            let range = &ranges[hit.pixel[0] - self.draw.rect.x - place % STRIDE];
            assert!(range.contains(&hit.key), "{hit:?} is outside {range:?}");
        }
    }
}
