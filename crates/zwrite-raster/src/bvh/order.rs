//! An order of a mesh's triangles, and the quick one: a counting sort along the Morton curve (Lauterbach and others,
//! 2009).

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};
use zwrite_core::geometry::{Primitives, Vertices, is_finite};
use zwrite_core::simd::{Kernel, Lanes, at_least, dispatch};
use zwrite_core::{memory, parallel, three};

use super::WIDTH;

/// Vertices or triangles that a thread takes at a time.
const CHUNK: usize = 1 << 15;
/// The Morton grid has at most this many bits an axis, so that its counters stay in cache.
const MOST_BITS: u32 = 7;
/// Each thread that sorts has a counter for every cell, so more threads than this cost more than they gain.
const MOST_SORTING_THREADS: usize = 8;
/// About how many triangles are looked at to find the grid's bounds.
const BOUNDS_SAMPLE: usize = 1024;

/// A mesh's triangle numbers, in packets, with neighbours in space near each other.
#[derive(Clone, Debug)]
pub struct Order {
    /// The last packet is filled up with its last triangle.
    pub(crate) packets: Arc<Vec<[i32; WIDTH]>>,
    /// A point amid the triangles.
    pub(super) inner_point: DVec3,
    /// The looseness of the first BVH that was fitted to this order.
    pub(super) first_looseness: Option<f32>,
    is_refined: bool,
}

impl Order {
    /// Whether a [`Sorter`](super::Sorter) made the order.
    pub fn is_refined(&self) -> bool {
        self.is_refined
    }

    /// From the first `count` of `triangles`.
    pub(super) fn new(mut triangles: Vec<i32>, count: usize, inner_point: DVec3, is_refined: bool) -> Self {
        let last = triangles[..count].last().copied().unwrap_or(0);
        triangles.truncate(count);
        triangles.resize(count.next_multiple_of(WIDTH), last);
        Self { packets: Arc::new(bytemuck::cast_vec(triangles)), inner_point, first_looseness: None, is_refined }
    }

    /// Sorts the triangles by the Morton cell of each one's first vertex.
    pub fn quick(primitives: &Primitives) -> Self {
        let vertices = primitives.vertices();
        let count = primitives.len();
        let [low, high] = rough_bounds(primitives);
        // A surface fills few of a grid's cells, so there are about as many cells as triangles.
        let bits = (count.max(1).ilog2() / 3).min(MOST_BITS);
        let scale = (f64::from(1 << bits) / (high - low).max_element()) as f32;
        let mut cells = vec![0; vertices.len().next_multiple_of(WIDTH)];
        parallel::for_each(cells.chunks_mut(CHUNK).enumerate(), |(chunk, cells)| {
            dispatch(MortonCells { vertices, first: chunk * CHUNK, low, scale, bits, cells });
        });
        let triangles = counting_sort(count, 1 << (3 * bits), |triangle| cells[primitives.face(triangle)[0] as usize]);
        Self::new(triangles, count, low.midpoint(high), false)
    }
}

/// The numbers up to `count`, sorted by their cells, and then zeros up to a whole packet.
fn counting_sort(count: usize, cell_count: usize, cell_of: impl Fn(usize) -> i32 + Sync) -> Vec<i32> {
    // Each thread counts its share of the triangles, and then writes them after the earlier threads' in each cell.
    let share = count.div_ceil(parallel::available().min(MOST_SORTING_THREADS)).max(CHUNK);
    let mut counted = parallel::map((0..count).step_by(share), |first| {
        let cells: Vec<i32> = (first..count.min(first + share)).map(&cell_of).collect();
        let mut counts = vec![0u32; cell_count];
        cells.iter().for_each(|&cell| counts[cell as usize] += 1);
        (cells, counts)
    });
    let mut start = 0;
    for cell in 0..cell_count {
        for (_, counts) in &mut counted {
            start += std::mem::replace(&mut counts[cell], start);
        }
    }
    let sorted: Vec<AtomicI32> = memory::zeroed(count.next_multiple_of(WIDTH));
    parallel::for_each(counted.into_iter().enumerate(), |(thread, (mut places, mut starts))| {
        // Turning every cell into a place first lets the processor wait for many of the scattered writes at once.
        for place in &mut places {
            let start = &mut starts[*place as usize];
            *place = *start as i32;
            *start += 1;
        }
        for (triangle, place) in (thread * share..).zip(places) {
            sorted[place as usize].store(triangle as i32, Relaxed);
        }
    });
    sorted.into_iter().map(AtomicI32::into_inner).collect()
}

/// Finds the Morton codes of a run of vertices, in a grid of `1 << bits` cells a side.
struct MortonCells<'a> {
    vertices: &'a Vertices,
    first: usize,
    /// The grid's least corner.
    low: DVec3,
    /// The cells in a unit of length.
    scale: f32,
    bits: u32,
    cells: &'a mut [i32],
}

impl Kernel for MortonCells<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { vertices, first, low, scale, bits, cells } = self;
        let corner = if vertices.are_f64() { Vec3::ZERO } else { low.as_vec3() };
        for (cells, first) in cells.chunks_exact_mut(L::N).zip((first..).step_by(L::N)) {
            // Lanes past the last vertex take that again.
            let first = first.min(vertices.len() - 1);
            let indices = l.ramp().min((vertices.len() - 1 - first).min(L::N) as i32) + first as i32;
            let points = vertices.gather(l, &indices, low);
            let [x, y, z] = three!(axis => {
                let along = at_least::<L>((points[axis] - corner[axis]) * scale, l.float(0.0));
                let place = along.min(((1 << bits) - 1) as f32).to_int::<L::I>();
                // These steps put two zeros after each bit.
                let place = (place | place << 8) & 0xf00f;
                let place = (place | place << 4) & 0xc_30c3;
                (place | place << 2) & 0x24_9249
            });
            (x | y << 1 | z << 2).store_slice(cells);
        }
    }
}

/// The bounds of some triangles from all over the mesh.
fn rough_bounds(primitives: &Primitives) -> [DVec3; 2] {
    let count = primitives.len();
    let corners = (0..count).step_by(count / BOUNDS_SAMPLE + 1).flat_map(|triangle| primitives.triangle(triangle));
    zwrite_core::geometry::bounds(corners.filter(|&corner| is_finite(corner))).unwrap_or_default()
}
