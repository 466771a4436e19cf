//! The early-Z pass: draw everything for depth alone, then again, shading only where depth is equal.
//!
//! It relies on a fragment having the same depth, to the bit, both times.

use zwrite_raster::{Pass, Soup, is_near_tie};

use super::Sheet;

pub(super) fn draw(soup: &Soup, pass: Pass, sheet: &mut Sheet) -> usize {
    let mut nearest = vec![sheet.empty; sheet.width * sheet.height];
    soup.fragments(pass, |fragment| {
        let held = &mut nearest[fragment.place as usize];
        *held = held.max(fragment.key);
    });
    soup.fragments(pass, |fragment| {
        if is_near_tie(fragment.key, nearest[fragment.place as usize]) {
            // Only the tie rule is left to settle.
            sheet.put_if_nearer(fragment);
        }
    });
    size_of_val(&nearest[..])
}
