//! Large triangles wait until nothing nearer is left to draw, so that the Hi-Z finds more of each hidden.

use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::Lanes;

use super::sink::Sink;
use super::wide::wide;
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;

/// How many deferred triangles are drawn from one checkpoint to the next.
const DEFERRED_A_CHECKPOINT: usize = 256;

/// Covers a whole triangle now if the sink needs order or the triangle could hide nothing, and otherwise later.
#[inline(always)]
pub(crate) fn draw_or_defer<L: Lanes, S: Sink>(l: L, triangle: LargeTriangle, window: &Window, sink: &mut S) {
    if S::ORDERED || triangle.is_sliver() {
        return wide(l, &triangle, window, sink);
    }
    sink.tile().deferred.push(triangle, triangle.plane.greatest_within(window));
}

/// Covers the triangles that have been deferred, if they could hide something at `key`.
#[inline(always)]
pub(crate) fn draw_deferred<L: Lanes>(l: L, key: f32, window: &Window, sink: &mut impl Sink) {
    while let Some(triangle) = sink.tile().deferred.pop_nearer(key) {
        if sink.tile().deferred.len() % DEFERRED_A_CHECKPOINT == DEFERRED_A_CHECKPOINT - 1 {
            checkpoint();
        }
        wide(l, &triangle, window, sink);
    }
}
