//! The plain z-buffer: every fragment that is the nearest so far is shaded, and may later be drawn over.

use zwrite_raster::Pass;

use super::sheet::Sheet;
use super::soup::TriangleSoup;

pub(super) fn draw(soup: &TriangleSoup, pass: Pass, sheet: &mut Sheet) -> usize {
    soup.fragments(pass, |fragment| sheet.put_if_nearer(fragment));
    sheet.depth_bytes()
}
