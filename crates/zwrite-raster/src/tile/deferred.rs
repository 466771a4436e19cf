//! The queue of large triangles that wait for their turn to be drawn.

use std::collections::BinaryHeap;

use zwrite_core::simd::sortable;

use crate::screen::triangle::LargeTriangle;

/// A priority queue of triangles, nearest first.
#[derive(Default)]
pub(crate) struct DeferredTriangles {
    triangles: Vec<LargeTriangle>,
    /// Each entry has a triangle's nearest key, as an integer that sorts the same way, in its high 32 bits, and the
    /// triangle's index in `triangles` in its low 32.
    heap: BinaryHeap<i64>,
}

impl DeferredTriangles {
    /// Adds a triangle whose nearest key is `key`.
    #[inline(always)]
    pub(crate) fn push(&mut self, triangle: LargeTriangle, key: f32) {
        debug_assert!(u32::try_from(self.triangles.len()).is_ok());
        self.heap.push(i64::from(sortable(key)) << 32 | self.triangles.len() as i64);
        self.triangles.push(triangle);
    }

    /// Takes the nearest triangle, if its key is at least `key`.
    #[inline(always)]
    pub(crate) fn pop_nearer(&mut self, key: f32) -> Option<LargeTriangle> {
        if self.heap.peek()? >> 32 < i64::from(sortable(key)) {
            return None;
        }
        let triangle = self.triangles[self.heap.pop()? as u32 as usize];
        if self.heap.is_empty() {
            self.triangles.clear();
        }
        Some(triangle)
    }

    /// How many triangles are waiting.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.heap.len()
    }
}
