//! Coverage of triangles smaller than a pixel, on all the grids of MSAA.
//!
//! Such a triangle can cover only one sample of each grid, and mostly covers none. So several grids are tested with no
//! branch between them, and only the covered samples are visited.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes, MAX_LANES};
use zwrite_core::unrolled;

use super::short::ShortTriangles;
use super::sink::Sink;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::snap::HALF_STEP;
use crate::screen::window::Window;

/// A triangle is *tiny* if its box is less than this many pixels across. The rest of a pixel is left for snapping, which
/// adds up to 1/256, and for rounding, which in an image of the greatest size adds up to 1/512.
pub(crate) const TINY_EXTENT: f32 = 0.99;

/// The grids that are tested together, whose lanes fill up to 64 bits.
const GRIDS_AT_ONCE: usize = 64 / MAX_LANES;

/// Covers the tiny triangles in the mask `lanes`. `least` is the least x and y of each one's corners, and the
/// triangles' boxes are those of all grids together.
#[inline(always)]
pub(crate) fn tiny<L: Lanes, S: Sink>(
    l: L,
    triangles: &ShortTriangles<L>,
    lanes: u64,
    least: [L::F; 2],
    window: &Window,
    sink: &mut S,
) {
    debug_assert!(window.warp.is_none() && !S::ORDERED);
    let ShortTriangles { boxes, edges, plane, .. } = *triangles;
    for (group, offsets) in window.offsets.chunks(GRIDS_AT_ONCE).enumerate() {
        let mut keys = [l.float(0.0); GRIDS_AT_ONCE];
        let mut places = [l.int(0); GRIDS_AT_ONCE];
        let mut covered = 0;
        for (grid, offset) in offsets.iter().enumerate() {
            let pixel =
                unrolled!(0 1, axis => (least[axis] - (offset[axis] + HALF_STEP)).ceil().max(window.first[axis]));
            let in_window = (pixel[0].simd_le(window.last[0]) & pixel[1].simd_le(window.last[1])).to_bitmask();
            let at_sample = edges.moved_by(l, unrolled!(0 1, axis => pixel[axis] - boxes.first[axis] + offset[axis]));
            covered |= (lanes & in_window & !at_sample.miss_first_sample()) << (grid * L::N);

            let on_grid = DepthPlane { origin: unrolled!(0 1, axis => plane.origin[axis] - offset[axis]), ..*plane };
            keys[grid] = on_grid.keys::<L>(on_grid.row(pixel[1]), on_grid.column(pixel[0]));
            places[grid] = sink.places(l, pixel);
        }
        for bit in Bits(covered) {
            let lane = bit % L::N;
            // The remainder changes nothing, and spares the bounds checks.
            let grid = bit / L::N % GRIDS_AT_ONCE;
            sink.select(group * GRIDS_AT_ONCE + grid);
            sink.sample(places[grid][lane] as usize, keys[grid][lane], triangles.origin(lane));
        }
    }
    sink.select(0);
}
