//! Vertex positions, in the precision that they were given in.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use glam::DVec3;

use crate::simd::Gather;
use crate::simd::Lanes;
use crate::{memory, parallel};

/// Vertex positions, kept exactly as given: in `f32` when that loses nothing, else in `f64`.
#[derive(Clone, Debug)]
pub struct Vertices(Coordinates);

/// The x, y and z of each vertex, then one spare value so that the last vertex too can be loaded as a vector of four.
#[derive(Clone, Debug)]
enum Coordinates {
    F32(Vec<f32>),
    F64(Vec<f64>),
}

/// A copy of `values` with the spare value after it.
fn with_spare<T: Copy + Default + Send + Sync>(values: &[T]) -> Vec<T> {
    let mut copy = memory::copied(values);
    copy.push(T::default());
    copy
}

/// Whether every value survives rounding to `f32`. NaN counts as surviving.
fn all_fit_f32(values: &[f64]) -> bool {
    /// Values are tested this many at a time with no branch, so that the loop is vectorised and can still stop early.
    const CHUNK: usize = 1024;
    let fits = |value: f64| (f64::from(value as f32) == value) | value.is_nan();
    values.chunks(CHUNK).all(|chunk| chunk.iter().fold(true, |all, &value| all & fits(value)))
}

impl From<&[[f32; 3]]> for Vertices {
    fn from(vertices: &[[f32; 3]]) -> Self {
        Self(Coordinates::F32(with_spare(vertices.as_flattened())))
    }
}

impl From<&[[f64; 3]]> for Vertices {
    fn from(vertices: &[[f64; 3]]) -> Self {
        let values = vertices.as_flattened();
        if !all_fit_f32(values) {
            return Self(Coordinates::F64(with_spare(values)));
        }
        let mut narrowed = memory::reserve(values.len() + 1);
        narrowed.extend(values.iter().map(|&value| value as f32).chain([0.0]));
        Self(Coordinates::F32(narrowed))
    }
}

impl<T> From<&Vec<T>> for Vertices
where
    Self: for<'a> From<&'a [T]>,
{
    fn from(vertices: &Vec<T>) -> Self {
        vertices.as_slice().into()
    }
}

impl<T, const N: usize> From<&[T; N]> for Vertices
where
    Self: for<'a> From<&'a [T]>,
{
    fn from(vertices: &[T; N]) -> Self {
        vertices.as_slice().into()
    }
}

impl Vertices {
    /// The number of vertices.
    pub fn len(&self) -> usize {
        match &self.0 {
            Coordinates::F32(values) => values.len() / 3,
            Coordinates::F64(values) => values.len() / 3,
        }
    }

    /// Whether there are no vertices.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The position of one vertex. Panics if there is no such vertex.
    #[inline(always)]
    pub fn get(&self, index: usize) -> [f64; 3] {
        match &self.0 {
            Coordinates::F32(values) => values.as_chunks::<3>().0[index].map(f64::from),
            Coordinates::F64(values) => values.as_chunks::<3>().0[index],
        }
    }

    /// The coordinates as they are stored, in the machine's byte order, and whether they are `f64`.
    pub fn bytes(&self) -> (&[u8], bool) {
        match &self.0 {
            Coordinates::F32(values) => (bytemuck::cast_slice(&values[..values.len() - 1]), false),
            Coordinates::F64(values) => (bytemuck::cast_slice(&values[..values.len() - 1]), true),
        }
    }

    /// Gathers a vector of vertices, as x, y and z. Panics if an index is out of range.
    ///
    /// Vertices stored in `f64` have `origin` subtracted before they are rounded, so that they keep their precision
    /// near it. Vertices stored in `f32` are returned as they are, and `origin` is ignored.
    #[inline(always)]
    pub fn gather<L: Lanes>(&self, l: L, indices: &L::I, origin: DVec3) -> [L::F; 3] {
        let mut gathered = l.spread([0.0; 3]);
        self.gather_all(
            l,
            indices.as_slice(),
            origin,
            #[inline(always)]
            |_, [x, y, z, _]| gathered = [x, y, z],
        );
        gathered
    }

    /// Gathers many vectors of vertices, as [`gather`](Self::gather) does one. `take` is called for each vector with
    /// the position of its first index in `indices`, and with x, y, z and a fourth column that has no meaning.
    #[inline(always)]
    pub fn gather_all<L: Lanes>(&self, l: L, indices: &[i32], origin: DVec3, take: impl FnMut(usize, [L::F; 4])) {
        match &self.0 {
            Coordinates::F32(values) => Gather::<_, 3, 4>::new(l, values, indices).gather(l, |row| *row, take),
            Coordinates::F64(values) => {
                let origin = f64x4::from_slice(l, &origin.extend(0.0).to_array());
                Gather::<_, 3, 4>::new(l, values, indices).gather(
                    l,
                    #[inline(always)]
                    |row| {
                        let (xy, z) = (f64x4::from_slice(l, row) - origin).split();
                        xy.narrow(z).to_array()
                    },
                    take,
                );
            }
        }
    }

    /// A copy whose vertex `i` is vertex `order[i]` of these. Panics if an index is out of range.
    pub fn reordered(&self, order: &[i32]) -> Self {
        Self(match &self.0 {
            Coordinates::F32(values) => Coordinates::F32(reordered(values, order)),
            Coordinates::F64(values) => Coordinates::F64(reordered(values, order)),
        })
    }

    /// Starts to load `count` vertices, from `first` on, into the cache.
    #[inline(always)]
    pub fn prefetch(&self, first: usize, count: usize) {
        match &self.0 {
            Coordinates::F32(values) => memory::prefetch(&values[3 * first..][..3 * count]),
            Coordinates::F64(values) => memory::prefetch(&values[3 * first..][..3 * count]),
        }
    }

    /// Whether the coordinates are stored in `f64`.
    #[inline(always)]
    pub fn are_f64(&self) -> bool {
        matches!(self.0, Coordinates::F64(_))
    }

    /// The position of every vertex, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = [f64; 3]> {
        (0..self.len()).map(|index| self.get(index))
    }
}

/// The coordinates of the vertices that `order` lists, followed by the spare value.
fn reordered<T: bytemuck::Pod + Send + Sync>(values: &[T], order: &[i32]) -> Vec<T> {
    /// The vertices that a thread copies at a time: an empirical size, enough to outweigh handing out the task.
    const CHUNK: usize = 1 << 14;
    let vertices = values.as_chunks::<3>().0;
    let mut copy = memory::zeroed(3 * order.len() + 1);
    let tasks = copy.as_chunks_mut().0.chunks_mut(CHUNK).zip(order.chunks(CHUNK));
    parallel::for_each(tasks, |(copies, order)| {
        copies.iter_mut().zip(order).for_each(|(copy, &index)| *copy = vertices[index as usize]);
    });
    copy
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    const SCALAR: Fallback = Fallback::new();

    #[test]
    fn f64_is_kept_only_if_f32_would_lose_something() {
        let mut positions = vec![[0.5, f64::INFINITY, f64::NAN]; 1000];
        let narrowed = Vertices::from(&positions);
        assert!(!narrowed.are_f64());
        assert_eq!(narrowed.bytes().0.len(), 1000 * 3 * 4);

        positions[999] = [1.0, 2.0, 0.1];
        let kept = Vertices::from(&positions);
        assert!(kept.are_f64());
        assert_eq!(kept.len(), 1000);
        assert_eq!(kept.get(999), [1.0, 2.0, 0.1]);
    }

    #[test]
    fn only_f64_vertices_are_gathered_relative_to_the_origin() {
        let indices = SCALAR.ints(&[1, 0, 1, 1], 0);
        let origin = DVec3::new(1e9, 0.0, -1.0);
        let first_lane = |vertices: Vertices| vertices.gather(SCALAR, &indices, origin).map(|axis| axis[0]);
        assert_eq!(first_lane(Vertices::from(&[[0.0; 3], [1e9 + 0.25, 2.0, 3.0]])), [0.25, 2.0, 4.0]);
        assert_eq!(first_lane(Vertices::from(&[[0.0; 3], [1.0f32, 2.0, 3.0]])), [1.0, 2.0, 3.0]);
    }

    #[test]
    #[should_panic(expected = "out of range")]
    fn the_spare_value_is_not_a_vertex() {
        Vertices::from(&[[0.0f32; 3]; 3]).gather(SCALAR, &SCALAR.ramp(), DVec3::ZERO);
    }

    #[test]
    fn reordering_may_repeat_and_drop_vertices() {
        let reordered = Vertices::from(&[[0.1; 3], [0.2; 3], [0.3; 3]]).reordered(&[2, 2, 0, 2]);
        assert_eq!(reordered.iter().collect::<Vec<_>>(), [[0.3; 3], [0.3; 3], [0.1; 3], [0.3; 3]]);
        assert_eq!(reordered.gather(SCALAR, &SCALAR.ramp(), DVec3::ZERO)[2][3], 0.3);
    }
}
