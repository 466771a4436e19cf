//! The early-Z pass: draw everything for depth alone, then again, shading only the fragments that have won.
//!
//! A GPU knows those by their equal depth. Coplanar faces would pass that test together, so here the first pass keeps
//! each pixel's source beside its depth.

use zwrite_raster::{Fragment, Pass, PrimitiveId};

use super::sheet::Sheet;
use super::soup::TriangleSoup;

pub(super) fn draw(soup: &TriangleSoup, pass: Pass, sheet: &mut Sheet) -> usize {
    let mut nearest = vec![(sheet.empty, PrimitiveId::default()); sheet.width * sheet.height];
    soup.fragments(pass, |fragment| {
        sheet.test_depth(&mut nearest[fragment.place as usize], fragment);
    });
    soup.fragments(pass, |fragment| {
        let (key, source) = nearest[fragment.place as usize];
        if fragment.source == source {
            sheet.put(Fragment { key, ..fragment });
        }
    });
    size_of_val(&nearest[..])
}
