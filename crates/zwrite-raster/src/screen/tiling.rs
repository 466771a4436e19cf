//! Rectangles of pixels, and how an image is cut into tiles.

use std::ops::Range;

/// The most columns in a tile.
pub(crate) const MAX_TILE_WIDTH: usize = 256;
/// The most rows in a tile.
pub(crate) const MAX_TILE_HEIGHT: usize = 256;
/// The row stride of a tile's buffers. A sample's *place* in them is `row * STRIDE + column`, counted from the tile's
/// corner.
///
/// The padding of 16 lets the widest vector start at any column, and keeps the rows from falling into the same cache
/// sets.
pub const STRIDE: usize = MAX_TILE_WIDTH + 16;
/// The number of places in a tile's buffers, padding included.
pub(crate) const SAMPLES: usize = STRIDE * MAX_TILE_HEIGHT;
/// The number of rows in a band, which is the height of a Hi-Z block.
pub(crate) const BAND: usize = 8;
/// The number of tiles wanted for each thread, an empirical balance. Fewer leave threads idle at the end of a view, and
/// more are smaller and repeat more set-up.
const TILES_PER_THREAD: usize = 6;
/// The most bytes that a tile's buffers may take. This is an empirical limit that leaves room for geometry in an L2
/// cache of 512 KiB.
const CACHE_BYTES: usize = 400 << 10;
/// Tiles are not halved beyond this width and height.
const SMALLEST_TILE: [usize; 2] = [32, 32];

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    /// The leftmost column.
    pub x: usize,
    /// The top row.
    pub y: usize,
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Rect {
    /// The rectangle of a whole image of this width and height.
    pub fn of_size([width, height]: [usize; 2]) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    /// The range of the rectangle's columns.
    pub fn columns(&self) -> Range<usize> {
        self.x..self.x + self.width
    }

    /// The intersection with `other`, or `None` if that is empty.
    pub fn within(&self, other: Rect) -> Option<Rect> {
        let x = self.x.max(other.x);
        let y = self.y.max(other.y);
        let right = self.x.saturating_add(self.width).min(other.x.saturating_add(other.width));
        let bottom = self.y.saturating_add(self.height).min(other.y.saturating_add(other.height));
        (x < right && y < bottom).then(|| Rect { x, y, width: right - x, height: bottom - y })
    }

    /// The range of the rectangle's rows.
    pub fn rows(&self) -> Range<usize> {
        self.y..self.y + self.height
    }
}

/// An image cut into tiles, which are numbered row by row.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// The image's width and height.
    pub image: [usize; 2],
    /// A tile's width and height. The tiles of the last column and row may be smaller.
    pub tile: [usize; 2],
}

impl Tiling {
    /// Chooses tiles as large as stay in cache, but enough of them to keep `threads` threads evenly busy.
    ///
    /// A triangle is set up again by every tile that its packet touches, so small tiles cost more in total.
    /// `planes` is how many 32-bit words a pixel takes while its tile is worked on.
    pub fn new(width: usize, height: usize, threads: usize, planes: usize) -> Self {
        let mut tiling = Self { image: [width, height], tile: [MAX_TILE_WIDTH, MAX_TILE_HEIGHT] };
        while tiling.tile != SMALLEST_TILE {
            let [tile_width, tile_height] = tiling.tile;
            let too_few = threads > 1 && tiling.count() < TILES_PER_THREAD * threads;
            let too_large = tile_width * tile_height * planes * size_of::<f32>() > CACHE_BYTES;
            if !too_few && !too_large {
                break;
            }
            // A square loses height first, since long rows suit vectors.
            let halved_axis = if tile_width == tile_height { 1 } else { 0 };
            tiling.tile[halved_axis] /= 2;
        }
        tiling
    }

    /// The number of tiles in a row of tiles.
    pub fn across(&self) -> usize {
        self.image[0].div_ceil(self.tile[0])
    }

    /// The number of tiles in the image.
    pub fn count(&self) -> usize {
        self.across() * self.image[1].div_ceil(self.tile[1])
    }

    /// The pixels of the tile with this index, which must be below [`count`](Self::count).
    pub fn rect(&self, index: usize) -> Rect {
        debug_assert!(index < self.count());
        let x = index % self.across() * self.tile[0];
        let y = index / self.across() * self.tile[1];
        Rect { x, y, width: self.tile[0].min(self.image[0] - x), height: self.tile[1].min(self.image[1] - y) }
    }

    /// A sort key that grows with a tile's distance from the middle of the image: the square of twice that distance.
    pub fn centre_distance_key(&self, index: usize) -> usize {
        let Rect { x, y, width, height } = self.rect(index);
        let doubled_dx = (2 * x + width).abs_diff(self.image[0]);
        let doubled_dy = (2 * y + height).abs_diff(self.image[1]);
        doubled_dx.pow(2) + doubled_dy.pow(2)
    }

    /// Binning: the indices, in order, of the tiles that overlap the box of pixels from `first` to `last` inclusive.
    #[inline(always)]
    pub fn touching(&self, first: [usize; 2], last: [usize; 2]) -> impl Iterator<Item = usize> + use<> {
        let across = self.across();
        let columns = first[0] / self.tile[0]..=last[0] / self.tile[0];
        let rows = first[1] / self.tile[1]..=last[1] / self.tile[1];
        rows.flat_map(move |y| columns.clone().map(move |x| y * across + x))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_tiling(random: &mut fastrand::Rng) -> Tiling {
        Tiling::new(random.usize(1..400), random.usize(1..400), random.usize(1..9), random.usize(1..20))
    }

    #[test]
    fn every_pixel_is_in_exactly_one_tile() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let tiling = random_tiling(&mut random);
            let [width, height] = tiling.image;
            let mut counts = vec![0u8; width * height];
            for rect in (0..tiling.count()).map(|index| tiling.rect(index)) {
                assert_eq!(rect.within(Rect::of_size(tiling.image)), Some(rect));
                for y in rect.rows() {
                    rect.columns().for_each(|x| counts[y * width + x] += 1);
                }
            }
            assert!(counts.iter().all(|&count| count == 1), "{tiling:?}");
        }
    }

    #[test]
    fn binning_finds_exactly_the_tiles_that_a_box_overlaps() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let tiling = random_tiling(&mut random);
            let first = tiling.image.map(|side| random.usize(..side));
            let last = [0, 1].map(|axis| random.usize(first[axis]..tiling.image[axis]));
            let bounds =
                Rect { x: first[0], y: first[1], width: last[0] - first[0] + 1, height: last[1] - first[1] + 1 };
            let overlapped = (0..tiling.count()).filter(|&index| tiling.rect(index).within(bounds).is_some());
            assert!(tiling.touching(first, last).eq(overlapped), "{bounds:?} in {tiling:?}");
        }
    }

    #[test]
    fn tiles_shrink_for_the_cache_and_for_threads_down_to_a_limit() {
        assert_eq!(Tiling::new(640, 480, 1, 1).tile, [256, 256]);
        assert_eq!(Tiling::new(640, 480, 1, 3).tile, [256, 128]);
        assert_eq!(Tiling::new(640, 480, 1, 4).tile, [128, 128]);
        assert_eq!(Tiling::new(640, 480, 4, 1).tile, [128, 64]);
        assert_eq!(Tiling::new(640, 480, 1000, 1000).tile, [32, 32]);
    }

    #[test]
    fn the_offset_from_the_middle_is_symmetric() {
        let tiling = Tiling { image: [3, 3], tile: [1, 1] };
        let offsets: Vec<_> = (0..9).map(|index| tiling.centre_distance_key(index)).collect();
        assert_eq!(offsets, [8, 4, 8, 4, 0, 4, 8, 4, 8]);
    }

    #[test]
    fn intersection_excludes_touching_sides_and_survives_huge_rectangles() {
        let rect = Rect { x: 2, y: 3, width: 4, height: 5 };
        assert_eq!(rect.within(Rect { x: 6, ..rect }), None);
        let huge = Rect { x: 3, y: 1, width: usize::MAX, height: usize::MAX };
        assert_eq!(rect.within(huge), Some(Rect { x: 3, width: 3, ..rect }));
    }
}
