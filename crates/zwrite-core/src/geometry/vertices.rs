//! Vertex positions, in the precision that they were given in.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use glam::DVec3;

use crate::simd::gather::Gather;
use crate::simd::lanes::Lanes;
use crate::{memory, parallel};

/// Vertex positions, kept exactly as given: in `f32` when that loses nothing, else in `f64`.
#[derive(Clone, Debug)]
pub struct Vertices(Coordinates);

/// x, y, z of each vertex, then one spare value so that the last vertex too can be loaded as a vector of four.
#[derive(Clone, Debug)]
enum Coordinates {
    Narrow(Vec<f32>),
    Wide(Vec<f64>),
}

fn with_spare<T: Copy + Default + Send + Sync>(values: &[T]) -> Vec<T> {
    let mut copy = memory::copied(values);
    copy.push(T::default());
    copy
}

impl From<&[[f32; 3]]> for Vertices {
    fn from(vertices: &[[f32; 3]]) -> Self {
        Self(Coordinates::Narrow(with_spare(vertices.as_flattened())))
    }
}

impl From<&[[f64; 3]]> for Vertices {
    fn from(vertices: &[[f64; 3]]) -> Self {
        let values = vertices.as_flattened();
        let narrow = |some: &[f64]| {
            some.iter().fold(true, |all, &value| all & ((f64::from(value as f32) == value) | value.is_nan()))
        };
        Self(if values.chunks(1024).all(narrow) {
            let mut narrowed = memory::reserve(values.len() + 1);
            narrowed.extend(values.iter().map(|&value| value as f32).chain([0.0]));
            Coordinates::Narrow(narrowed)
        } else {
            Coordinates::Wide(with_spare(values))
        })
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
    /// How many there are.
    pub fn len(&self) -> usize {
        match &self.0 {
            Coordinates::Narrow(values) => values.len() / 3,
            Coordinates::Wide(values) => values.len() / 3,
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One vertex. Panics if there is no such vertex.
    #[inline(always)]
    pub fn get(&self, index: usize) -> [f64; 3] {
        match &self.0 {
            Coordinates::Narrow(values) => values.as_chunks::<3>().0[index].map(f64::from),
            Coordinates::Wide(values) => values.as_chunks::<3>().0[index],
        }
    }

    /// Their coordinates as they are kept, in the machine's byte order, and whether those are `f64`.
    pub fn bytes(&self) -> (&[u8], bool) {
        match &self.0 {
            Coordinates::Narrow(values) => (bytemuck::cast_slice(&values[..values.len() - 1]), false),
            Coordinates::Wide(values) => (bytemuck::cast_slice(&values[..values.len() - 1]), true),
        }
    }

    /// A vector of vertices, by axis. Those that are kept in `f64` are measured from `origin`, so that they lose
    /// nothing near it; those in `f32` are as they are.
    #[inline(always)]
    pub fn gather<L: Lanes>(&self, l: L, indices: &L::I, origin: DVec3) -> [L::F; 3] {
        let mut picked = l.spread([0.0; 3]);
        self.gather_all(
            l,
            indices.as_slice(),
            origin,
            #[inline(always)]
            |_, [x, y, z, _]| picked = [x, y, z],
        );
        picked
    }

    /// The same for many vectors. `take` is given each one's place among the indices, and a fourth axis of no meaning.
    #[inline(always)]
    pub fn gather_all<L: Lanes>(&self, l: L, indices: &[i32], origin: DVec3, take: impl FnMut(usize, [L::F; 4])) {
        match &self.0 {
            Coordinates::Narrow(values) => Gather::<_, 3, 4>::new(l, values, indices).gather(l, |row| *row, take),
            Coordinates::Wide(values) => {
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

    /// The vertices with these numbers.
    pub fn reordered(&self, order: &[i32]) -> Self {
        Self(match &self.0 {
            Coordinates::Narrow(values) => Coordinates::Narrow(reordered(values, order)),
            Coordinates::Wide(values) => Coordinates::Wide(reordered(values, order)),
        })
    }

    /// Starts to fetch `count` vertices from `first` on.
    #[inline(always)]
    pub fn prefetch(&self, first: usize, count: usize) {
        match &self.0 {
            Coordinates::Narrow(values) => memory::prefetch(&values[3 * first..][..3 * count]),
            Coordinates::Wide(values) => memory::prefetch(&values[3 * first..][..3 * count]),
        }
    }

    /// Whether they are kept in `f64`.
    #[inline(always)]
    pub fn are_wide(&self) -> bool {
        matches!(self.0, Coordinates::Wide(_))
    }

    /// Every vertex in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = [f64; 3]> {
        (0..self.len()).map(|index| self.get(index))
    }
}

fn reordered<T: bytemuck::Pod + Send + Sync>(values: &[T], order: &[i32]) -> Vec<T> {
    const CHUNK: usize = 1 << 14;
    let (vertices, mut copy) = (values.as_chunks::<3>().0, memory::zeroed(3 * order.len() + 1));
    parallel::for_each(copy.as_chunks_mut().0.chunks_mut(CHUNK).zip(order.chunks(CHUNK)), |(copies, order)| {
        copies.iter_mut().zip(order).for_each(|(copy, &index)| *copy = vertices[index as usize]);
    });
    copy
}
