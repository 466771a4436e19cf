//! Rectangles of pixels, and how an image is cut into tiles.

use std::ops::Range;

pub(crate) const MAX_TILE_WIDTH: usize = 256;
pub(crate) const MAX_TILE_HEIGHT: usize = 256;
/// A sample is known by its *place*, which grows by one along a row and by this down a column.
/// The margin lets a vector start at any column, and keeps the rows from falling into
/// the same cache sets.
pub const STRIDE: usize = MAX_TILE_WIDTH + 16;
pub(crate) const SAMPLES: usize = STRIDE * MAX_TILE_HEIGHT;
/// Rows in a band.
pub(crate) const BAND: usize = 8;
/// Fewer leave threads idle at the end of a view; more are smaller, and cost more in all.
const TILES_A_THREAD: usize = 6;
/// What a tile may take of a core's own cache.
const CACHE_BYTES: usize = 400 << 10;

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    /// The leftmost column.
    pub x: usize,
    /// The top row.
    pub y: usize,
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Rect {
    /// A whole image.
    pub fn of_size([width, height]: [usize; 2]) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    /// Its columns.
    pub fn columns(&self) -> Range<usize> {
        self.x..self.x + self.width
    }

    /// The part of it that is inside `other`, if there is any.
    pub fn within(&self, other: Rect) -> Option<Rect> {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let right = self.x.saturating_add(self.width).min(other.x.saturating_add(other.width));
        let bottom = self.y.saturating_add(self.height).min(other.y.saturating_add(other.height));
        (x < right && y < bottom).then(|| Rect { x, y, width: right - x, height: bottom - y })
    }

    /// Its rows.
    pub fn rows(&self) -> Range<usize> {
        self.y..self.y + self.height
    }
}

/// An image cut into tiles, which are numbered row by row.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// The image's width and height.
    pub image: [usize; 2],
    /// A tile's width and height. Those of the last column and row may be smaller.
    pub tile: [usize; 2],
}

impl Tiling {
    /// Tiles as large as stay in cache, but enough of them to keep `threads` threads evenly busy.
    ///
    /// A triangle is set up again by every tile that its packet touches, so small tiles cost more in total.
    /// `planes` is how many words a pixel takes while its tile is worked on.
    pub fn new(width: usize, height: usize, threads: usize, planes: usize) -> Self {
        let mut tiling = Self { image: [width, height], tile: [MAX_TILE_WIDTH, MAX_TILE_HEIGHT] };
        let too_large = |tile: [usize; 2]| tile[0] * tile[1] * planes * 4 > CACHE_BYTES;
        while (threads > 1 && tiling.count() < TILES_A_THREAD * threads || too_large(tiling.tile))
            && tiling.tile != [32, 32]
        {
            tiling.tile[usize::from(tiling.tile[0] == tiling.tile[1])] /= 2;
        }
        tiling
    }

    /// Tiles in a row of tiles.
    pub fn across(&self) -> usize {
        self.image[0].div_ceil(self.tile[0])
    }

    /// Tiles in all.
    pub fn count(&self) -> usize {
        self.across() * self.image[1].div_ceil(self.tile[1])
    }

    /// The pixels of one tile.
    pub fn rect(&self, index: usize) -> Rect {
        let (x, y) = (index % self.across() * self.tile[0], index / self.across() * self.tile[1]);
        Rect { x, y, width: self.tile[0].min(self.image[0] - x), height: self.tile[1].min(self.image[1] - y) }
    }

    /// The square of twice a tile's distance from the middle of the image.
    pub fn offset_from_middle(&self, index: usize) -> usize {
        let Rect { x, y, width, height } = self.rect(index);
        (2 * x + width).abs_diff(self.image[0]).pow(2) + (2 * y + height).abs_diff(self.image[1]).pow(2)
    }

    /// The tiles that hold any pixel from `first` to `last`.
    #[inline(always)]
    pub fn touching(&self, first: [usize; 2], last: [usize; 2]) -> impl Iterator<Item = usize> + use<> {
        let (across, columns) = (self.across(), first[0] / self.tile[0]..=last[0] / self.tile[0]);
        (first[1] / self.tile[1]..=last[1] / self.tile[1])
            .flat_map(move |y| columns.clone().map(move |x| y * across + x))
    }
}
