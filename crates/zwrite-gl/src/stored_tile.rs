//! A framebuffer's tile between draws, and the kernels that copy it to and from the rasteriser's working tile.
//!
//! A framebuffer keeps no primitive IDs, so the working tile's plane of `owners` holds its RGBA bytes.

use zwrite_core::simd::{Kernel, Lanes};
use zwrite_raster::{Rect, STRIDE, Tile};

use crate::storage::{DepthFormat, DepthTile};

/// One tile's depths and colours between draws.
#[derive(Clone, Default)]
pub(crate) struct StoredTile {
    /// The depths, in the framebuffer's format.
    pub depth: DepthTile,
    /// The RGBA bytes, row by row without gaps. It is empty while the whole tile has the clear colour.
    pub colors: Vec<i32>,
}

/// The kernel that brings what some draws need into a working tile, whose `rect` must be set.
pub(crate) struct Load<'a> {
    pub stored: &'a StoredTile,
    pub tile: &'a mut Tile,
    /// The depth format, if depths are to be loaded.
    pub depth: Option<DepthFormat>,
    /// The framebuffer's clear colour, if colours are to be loaded.
    pub clear_color: Option<i32>,
}

impl Kernel for Load<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) {
        let Rect { width, height, .. } = self.tile.rect;
        match &self.depth {
            Some(format) => self.stored.depth.load(format, [width, height], &mut self.tile.planes.keys),
            None => self.tile.clear(self.tile.rect, 0.0),
        }
        let Some(clear_color) = self.clear_color else { return };
        debug_assert!(self.stored.colors.is_empty() || self.stored.colors.len() == width * height);
        let mut stored_rows = self.stored.colors.chunks(width);
        for row in self.tile.planes.owners.chunks_mut(STRIDE).take(height) {
            match stored_rows.next() {
                Some(stored_row) => row[..width].copy_from_slice(stored_row),
                None => row[..width].fill(clear_color),
            }
        }
    }
}

/// The kernel that saves what some draws may have changed in a working tile.
pub(crate) struct Store<'a> {
    pub stored: &'a mut StoredTile,
    pub tile: &'a Tile,
    /// The depth format, if depths are to be saved.
    pub depth: Option<DepthFormat>,
    /// Whether colours are to be saved.
    pub colors: bool,
}

impl Kernel for Store<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) {
        let Rect { width, height, .. } = self.tile.rect;
        if let Some(format) = &self.depth {
            self.stored.depth.store(format, [width, height], &self.tile.planes.keys);
        }
        if self.colors {
            self.stored.colors.clear();
            self.stored.colors.reserve_exact(width * height);
            let rows = self.tile.planes.owners.chunks(STRIDE).take(height);
            rows.for_each(|row| self.stored.colors.extend_from_slice(&row[..width]));
        }
    }
}
