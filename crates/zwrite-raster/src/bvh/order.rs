//! Puts neighbouring triangles next to each other: quickly for a first image, or well for many.

use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};
use zwrite_core::geometry::{Primitives, Vertices, is_finite};
use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::{Kernel, Lanes, at_least, dispatch, sortable};
use zwrite_core::{memory, parallel, three};

use super::WIDTH;

/// Items that a thread takes at a time.
const CHUNK: usize = 1 << 15;

/// A mesh's triangle numbers, in packets.
#[derive(Clone, Debug)]
pub(crate) struct Order {
    /// The last packet is filled up with its last triangle.
    pub packets: Arc<Vec<[i32; WIDTH]>>,
    /// A point amid the triangles.
    pub inner_point: DVec3,
    /// The looseness of the first tree that was fitted to this order.
    pub first_looseness: Option<f32>,
    best: bool,
}

impl Order {
    pub(crate) fn is_best(&self) -> bool {
        self.best
    }

    /// `triangles` has room for whole packets, and its first `count` are set.
    fn new(mut triangles: Vec<i32>, count: usize, [low, high]: [DVec3; 2], best: bool) -> Self {
        if let Some(&last) = triangles[..count].last() {
            triangles[count..].fill(last);
        }
        let packets = Arc::new(bytemuck::cast_vec(triangles));
        Self { packets, inner_point: low.midpoint(high), first_looseness: None, best }
    }

    /// One counting sort, by the Morton cell of each triangle's first vertex.
    pub(crate) fn quick(primitives: &Primitives) -> Self {
        let (vertices, count) = (primitives.vertices(), primitives.len());
        let [low, high] = rough_bounds(primitives);
        // A surface fills few of a grid's cells, so there are about as many cells as triangles.
        let bits = (count.max(1).ilog2() / 3).min(7);
        let scale = (f64::from(1 << bits) / (high - low).max_element()) as f32;
        let mut cells = vec![0; vertices.len().next_multiple_of(WIDTH)];
        parallel::for_each(cells.chunks_mut(CHUNK).enumerate(), |(chunk, cells)| {
            dispatch(Cells { vertices, first: chunk * CHUNK, low, scale, bits, cells });
        });

        // Each thread counts its share of the faces, and then writes them after the earlier threads' in each cell.
        let share = count.div_ceil(parallel::available().min(8)).max(CHUNK);
        let mut counted = parallel::map((0..count).step_by(share), |first| {
            let cells: Vec<i32> =
                (first..count.min(first + share)).map(|face| cells[primitives.face(face)[0] as usize]).collect();
            let mut counts = vec![0u32; 1 << (3 * bits)];
            cells.iter().for_each(|&cell| counts[cell as usize] += 1);
            (cells, counts)
        });
        let mut start = 0;
        for cell in 0..1 << (3 * bits) {
            counted.iter_mut().for_each(|(_, counts)| start += std::mem::replace(&mut counts[cell], start));
        }
        let triangles: Vec<AtomicI32> = memory::zeroed(count.next_multiple_of(WIDTH));

        parallel::for_each(counted.into_iter().enumerate(), |(i, (mut cells, mut starts))| {
            // Finding every place first lets the processor wait for many of the scattered writes at once.
            for cell in &mut cells {
                let start = &mut starts[*cell as usize];
                (*cell, *start) = (*start as i32, *start + 1);
            }
            for (triangle, place) in (i * share..).zip(cells) {
                triangles[place as usize].store(triangle as i32, Relaxed);
            }
        });
        let triangles = triangles.into_iter().map(AtomicI32::into_inner).collect();
        Self::new(triangles, count, [low, high], false)
    }

    /// Splits the triangles in two along their longest axis, again and again, always between two subtrees.
    pub(crate) fn best(primitives: &Primitives) -> Self {
        let (count, bounds) = (primitives.len(), rough_bounds(primitives));
        let mut items = memory::reserve(count);
        items.resize(count, Item::default());
        parallel::for_each(items.chunks_mut(CHUNK).enumerate(), |(chunk, items)| {
            for (item, triangle) in items.iter_mut().zip(chunk * CHUNK..) {
                let [a, b, c] = primitives.triangle(triangle);
                let centre = (a.min(b).min(c).midpoint(a.max(b).max(c)) - bounds[0]).as_vec3();
                *item =
                    Item { centre: if centre.is_finite() { centre } else { Vec3::ZERO }, triangle: triangle as i32 };
            }
        });

        let mut parts = vec![&mut items[..]];
        while parts.len() < 8 * parallel::available() && parts.iter().all(|part| part.len() > CHUNK / 8) {
            parts = parallel::map(parts, split).into_iter().flatten().collect();
        }
        parallel::for_each(parts, split_all);

        let mut triangles = memory::zeroed(count.next_multiple_of(WIDTH));
        triangles.iter_mut().zip(items).for_each(|(triangle, item)| *triangle = item.triangle);
        Self::new(triangles, count, bounds, true)
    }
}

/// Finds the Morton cells of a run of vertices, in a grid of `1 << bits` a side.
struct Cells<'a> {
    vertices: &'a Vertices,
    first: usize,
    /// The grid's corner, and its cells in a unit.
    low: DVec3,
    scale: f32,
    bits: u32,
    cells: &'a mut [i32],
}

impl Kernel for Cells<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { vertices, first, low, scale, bits, cells } = self;
        let corner = if vertices.are_wide() { Vec3::ZERO } else { low.as_vec3() };
        for (cells, first) in cells.chunks_exact_mut(L::N).zip((first..).step_by(L::N)) {
            // Lanes past the last vertex take that again.
            let first = first.min(vertices.len() - 1);
            let indices = l.ramp().min((vertices.len() - 1 - first).min(L::N) as i32) + first as i32;
            let points = vertices.gather(l, &indices, low);
            let [x, y, z] = three!(axis => {
                let along = at_least::<L>((points[axis] - corner[axis]) * scale, l.float(0.0));
                // Two zeros go after each bit.
                let place = along.min(((1 << bits) - 1) as f32).to_int::<L::I>();
                let place = (place | place << 8) & 0xf00f;
                let place = (place | place << 4) & 0xc_30c3;
                (place | place << 2) & 0x24_9249
            });
            (x | y << 1 | z << 2).store_slice(cells);
        }
    }
}

/// The bounds of a thousand or so triangles from all over the mesh.
fn rough_bounds(primitives: &Primitives) -> [DVec3; 2] {
    let count = primitives.len();
    let corners = (0..count).step_by(count / 1024 + 1).flat_map(|triangle| primitives.triangle(triangle));
    let boxes = corners.filter(|&corner| is_finite(corner)).map(|corner| [corner; 2]);
    boxes.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
}

#[derive(Clone, Copy, Default)]
struct Item {
    centre: Vec3,
    triangle: i32,
}

fn split_all(items: &mut [Item]) {
    if items.len() > CHUNK {
        checkpoint();
    }
    // Halving a packet once more keeps each half together for the narrower vectors.
    if items.len() > WIDTH / 2 {
        split(items).into_iter().for_each(split_all);
    }
}

/// Splits near the middle, after a whole number of the largest subtrees that the items fill.
fn split(items: &mut [Item]) -> [&mut [Item]; 2] {
    let subtree = WIDTH.pow((items.len() - 1).ilog(WIDTH)).max(WIDTH / 2);
    let middle = items.len().div_ceil(subtree) / 2 * subtree;
    let sample = items.iter().step_by(items.len() / 64 + 1);
    let (low, high) =
        sample.fold((Vec3::MAX, Vec3::MIN), |(low, high), item| (low.min(item.centre), high.max(item.centre)));
    let axis = (high - low).max_position();
    items.select_nth_unstable_by_key(middle, |item| sortable(item.centre[axis]));
    items.split_at_mut(middle).into()
}
