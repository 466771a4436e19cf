//! The shader's lists of fragments and of their results, each as a structure of arrays.

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::simd::Lanes;

/// Four arrays of one length, in one allocation.
#[derive(Default)]
struct Columns {
    values: Vec<f32>,
    /// The length of each. Its type tells the compiler that multiples of it cannot overflow.
    length: u32,
}

impl Columns {
    /// Makes each array at least `length` long, and keeps its values.
    #[cold]
    fn grow(&mut self, length: usize) {
        // The extra cache line keeps the arrays from falling into the same cache sets.
        let length = length.next_power_of_two() + 16;
        let mut values = vec![0.0; 4 * length];
        for i in 0..4 {
            values[i * length..][..self.len()].copy_from_slice(&self.values[i * self.len()..][..self.len()]);
        }
        *self = Self { values, length: length.try_into().expect("a batch has fewer than 2³¹ fragments") };
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.length as usize
    }

    #[inline(always)]
    fn load<L: Lanes>(&self, l: L, at: usize) -> [L::F; 4] {
        let values = &self.values[at..][..3 * self.len() + L::N];
        four!(i => l.floats(values, i * self.len()))
    }

    #[inline(always)]
    fn store<L: Lanes>(&mut self, at: usize, vectors: [L::F; 4]) {
        if at + L::N > self.len() {
            self.grow(at + L::N);
        }
        let length = self.len();
        let values = &mut self.values[at..][..3 * length + L::N];
        for i in 0..4 {
            vectors[i].store_slice(&mut values[i * length..][..L::N]);
        }
    }
}

/// Fragments, each as its x and y on the image, its depth key and the bits of its triangle's index.
#[derive(Default)]
pub(super) struct Packed(Columns);

impl Packed {
    /// The vector of fragments from index `at` on.
    #[inline(always)]
    pub(super) fn load<L: Lanes>(&self, l: L, at: usize) -> [L::F; 4] {
        self.0.load(l, at)
    }

    /// The triangles of the vector of fragments from index `at` on.
    #[inline(always)]
    pub(super) fn triangles<L: Lanes>(&self, l: L, at: usize) -> L::I {
        l.floats(&self.0.values, 3 * self.0.len() + at).bitcast()
    }

    /// Writes a vector of fragments from index `at` on. The list grows as needed.
    #[inline(always)]
    pub(super) fn store<L: Lanes>(&mut self, at: usize, fragments: [L::F; 4]) {
        self.0.store::<L>(at, fragments);
    }

    /// Replaces the triangles of the vector of fragments from index `at` on.
    #[inline(always)]
    pub(super) fn set_triangles<L: Lanes>(&mut self, at: usize, triangles: L::I) {
        let first = 3 * self.0.len() + at;
        triangles.bitcast::<L::F>().store_slice(&mut self.0.values[first..][..L::N]);
    }

    /// Fills a vector from index `end` on with the fragment before it, so that spare lanes are safe to shade.
    #[inline(always)]
    pub(super) fn repeat_last<L: Lanes>(&mut self, l: L, end: usize) {
        let last = four!(i => self.0.values[i * self.0.len() + end - 1]);
        self.store::<L>(end, l.spread(last));
    }
}

/// For each output, the four numbers of each fragment.
#[derive(Default)]
pub(super) struct Results(Vec<Columns>);

impl Results {
    /// Makes room for `outputs` results of `fragments` fragments.
    pub(super) fn make_room(&mut self, outputs: usize, fragments: usize) {
        self.0.resize_with(self.0.len().max(outputs), Columns::default);
        self.0[..outputs]
            .iter_mut()
            .filter(|output| output.len() < fragments)
            .for_each(|output| output.grow(fragments));
    }

    /// One output of the vector of fragments from index `at` on.
    #[inline(always)]
    pub(super) fn load<L: Lanes>(&self, l: L, output: usize, at: usize) -> [L::F; 4] {
        self.0[output].load(l, at)
    }

    /// Writes one output of the vector of fragments from index `at` on.
    #[inline(always)]
    pub(super) fn store<L: Lanes>(&mut self, output: usize, at: usize, values: [L::F; 4]) {
        self.0[output].store::<L>(at, values);
    }
}
