//! The depth buffers of one tile under multisample anti-aliasing (MSAA).
//!
//! Each sample position of a pixel makes a *grid* of samples: the pixel grid, shifted by that position's offset. Every
//! grid has a [`Tile`] of its own. A BVH is walked once for all grids and a triangle is set up once, and only coverage
//! and the depth test are done for each.

use super::buffer::Tile;

/// The most grids that are drawn together: 16 samples a pixel, and the pixel's centre.
pub const MAX_GRIDS: usize = 17;

/// The tiles of some grids, one of which is selected to take fragments. Between triangles that is the first.
pub struct Grids<'a> {
    /// The selected tile.
    pub(crate) tile: &'a mut Tile,
    /// The index of the selected tile's grid.
    pub(crate) selected: usize,
    /// The tiles by their grid, with a gap for the selected one.
    others: [Option<&'a mut Tile>; MAX_GRIDS],
}

impl<'a> Grids<'a> {
    /// Takes from 1 to [`MAX_GRIDS`] tiles of the same rectangle.
    pub fn new(tiles: &'a mut [Tile]) -> Self {
        assert!(tiles.len() <= MAX_GRIDS);
        let (first, rest) = tiles.split_first_mut().expect("there is a tile");
        let mut grids = Self::from(first);
        for (slot, tile) in grids.others[1..].iter_mut().zip(rest) {
            *slot = Some(tile);
        }
        grids
    }

    /// The tile of one grid.
    #[inline(always)]
    pub fn tile(&mut self, grid: usize) -> &mut Tile {
        match &mut self.others[grid] {
            Some(tile) => tile,
            None => self.tile,
        }
    }

    /// The same tiles, for a shorter time.
    pub(crate) fn reborrow(&mut self) -> Grids<'_> {
        let others = self.others.each_mut().map(Option::as_deref_mut);
        Grids { tile: self.tile, selected: self.selected, others }
    }

    /// Makes a grid's tile the one that takes fragments.
    #[inline(always)]
    pub(crate) fn select(&mut self, grid: usize) {
        if let Some(tile) = self.others[grid].take() {
            self.others[self.selected] = Some(std::mem::replace(&mut self.tile, tile));
            self.selected = grid;
        }
    }
}

impl<'a> From<&'a mut Tile> for Grids<'a> {
    #[inline]
    fn from(tile: &'a mut Tile) -> Self {
        Self { tile, selected: 0, others: Default::default() }
    }
}
