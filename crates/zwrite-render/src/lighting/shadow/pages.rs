//! The pages of virtual shadow maps, and those that one shader has at hand.

use std::sync::Arc;

use fearless_simd::prelude::*;
use rustc_hash::FxHashMap;
use zwrite_core::simd::{Gather, Lanes, MAX_LANES};

/// The most pages that a shader keeps alive, which take up to 2 MiB.
const MOST_HELD: usize = 128;

/// The depth key that the light sees at each texel, row by row, and then [`spare_keys`] more.
pub(crate) type Page = Vec<f32>;

/// The texels along a side of a page, for an image of this many pixels. Pages overlap by a border of one texel, so that
/// a filter needs only one.
///
/// Every page has its own walk through the BVHs, and much of a page is wasted where an image ends or changes its map.
/// The sizes are an empirical balance of the two.
pub(crate) fn page_side(pixels: usize) -> usize {
    if pixels <= 256 * 256 { 32 } else { 64 }
}

/// The keys at the end of a page that let a filter start at any texel.
pub(crate) fn spare_keys(side: usize) -> usize {
    2 * side + 4
}

/// For each of a filter's three rows and for each lane, the keys of three texels and a spare one.
pub(crate) type Taps = [[[f32; 4]; MAX_LANES]; 3];

/// Names a page among those of one view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PageId {
    /// The number of the light.
    pub light: u32,
    /// The bits of the texels' size, which is a power of two, with the number of the cube's face in the lowest three.
    pub map: i32,
    /// The page's column and row in that map.
    pub at: [i32; 2],
}

/// Draws one light's pages. A page is the same whenever it is drawn, and on whichever thread.
pub(crate) trait PageSource: Sync {
    /// The page, which is drawn now unless it has been lately.
    fn page(&self, id: PageId) -> Arc<Page>;
}

/// The pages that one shader has used lately, each in a slot.
#[derive(Default)]
pub(crate) struct HeldPages {
    pages: Vec<Arc<Page>>,
    slots: FxHashMap<PageId, usize>,
}

impl HeldPages {
    /// Lets go of all pages.
    pub(crate) fn clear(&mut self) {
        self.pages.clear();
        self.slots.clear();
    }

    /// The slot of each of the `lanes`' pages, which are given as the fields of a [`PageId`]. At least one lane must be
    /// set, and the others get a slot too. No earlier slot is valid afterwards.
    #[inline(always)]
    pub(super) fn slots_of<L: Lanes>(
        &mut self,
        l: L,
        (light, maps, [columns, rows]): (u32, L::I, [L::I; 2]),
        mut lanes: u64,
        source: &dyn PageSource,
    ) -> L::I {
        if self.pages.len() + MAX_LANES > MOST_HELD {
            self.clear();
        }
        let mut slots = l.int(0);
        let mut has_slot = L::M::splat(l, false);
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % L::N;
            let id = PageId { light, map: maps[lane], at: [columns[lane], rows[lane]] };
            let on_page = maps.simd_eq(id.map) & columns.simd_eq(id.at[0]) & rows.simd_eq(id.at[1]);
            slots = has_slot.select(slots, l.int(self.slot_of(id, source) as i32));
            has_slot |= on_page;
            lanes &= !on_page.to_bitmask();
        }
        slots
    }

    /// The key of one texel for each lane, in the page of its slot. `side` is that of the pages, a power of two.
    #[inline(always)]
    pub(super) fn read_texels<L: Lanes>(&self, l: L, side: usize, slots: L::I, texels: L::I) -> L::F {
        // A lane that needs no answer may have any index.
        let texels = texels & (side * side - 1) as i32;
        let mut keys = l.float(0.0);
        let mut waiting = (1u64 << L::N) - 1;
        // Mostly all lanes are on one page.
        while waiting != 0 {
            let slot = slots[waiting.trailing_zeros() as usize % L::N];
            let page = Gather::<_, 1, 1>::new(l, &self.pages[slot as usize], texels.as_slice());
            let read = L::F::from_fn(
                l,
                #[inline(always)]
                |lane| page.get(lane)[0],
            );
            keys = slots.simd_eq(slot).select(read, keys);
            waiting &= !slots.simd_eq(slot).to_bitmask();
        }
        keys
    }

    /// The slot of a page, which comes from `source` if it is not held.
    #[inline(always)]
    fn slot_of(&mut self, id: PageId, source: &dyn PageSource) -> usize {
        match self.slots.get(&id) {
            Some(&slot) => slot,
            None => self.hold(id, source),
        }
    }

    #[cold]
    fn hold(&mut self, id: PageId, source: &dyn PageSource) -> usize {
        self.pages.push(source.page(id));
        self.slots.insert(id, self.pages.len() - 1);
        self.pages.len() - 1
    }

    /// Copies three rows of four keys for each lane, from its first texel on in the page of its slot. `side` is
    /// that of the pages, a power of two.
    #[inline(always)]
    pub(super) fn read_taps(&self, side: usize, slots: &[i32], first_texels: &[i32], taps: &mut Taps) {
        for (lane, (&slot, &first)) in slots.iter().zip(first_texels).enumerate() {
            // A lane that needs no answer may have any index.
            let keys = &self.pages[slot as usize][first as usize & (side * side - 1)..][..spare_keys(side)];
            for row in 0..3 {
                taps[row][lane].copy_from_slice(&keys[row * side..][..4]);
            }
        }
    }
}
