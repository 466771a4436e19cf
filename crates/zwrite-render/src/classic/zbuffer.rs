//! The plain z-buffer (Catmull, 1974; Straßer, 1974). Every fragment that is the nearest so far is shaded, and may
//! later be drawn over.

use zwrite_raster::Pass;

use super::forward_target::ForwardTarget;
use super::soup::TriangleSoup;

/// Depth-tests and shades every fragment, in the scene's order. Returns the bytes of working memory.
pub(super) fn draw(soup: &TriangleSoup, pass: Pass, forward: &mut ForwardTarget) -> usize {
    soup.for_each_fragment(pass, |fragment| forward.put_if_nearer(fragment));
    forward.depth_bytes()
}
