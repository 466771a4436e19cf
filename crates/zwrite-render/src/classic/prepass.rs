//! The depth pre-pass, or early-Z pass: draw everything for depth alone, then again, shading only the visible fragments.
//!
//! A GPU knows those by their equal depth. Coplanar faces would pass that test together, so here the first pass keeps
//! each pixel's primitive ID beside its depth.

use zwrite_raster::{Fragment, Pass, PrimitiveId};

use super::forward_target::ForwardTarget;
use super::soup::TriangleSoup;

/// Draws in two passes, so that each covered pixel is shaded once. Returns the bytes of working memory.
pub(super) fn draw(soup: &TriangleSoup, pass: Pass, forward: &mut ForwardTarget) -> usize {
    let mut depth_buffer = vec![(forward.empty_key, PrimitiveId::default()); forward.width * forward.height];
    soup.for_each_fragment(pass, |fragment| {
        forward.test_depth(&mut depth_buffer[fragment.place as usize], fragment);
    });
    soup.for_each_fragment(pass, |fragment| {
        let (key, visible) = depth_buffer[fragment.place as usize];
        if fragment.source == visible {
            forward.put(Fragment { key, ..fragment });
        }
    });
    size_of_val(&depth_buffer[..])
}
