//! Turns a tile's visibility buffer into the G-buffer's outputs, while the tile is in cache.

use std::ops::Range;

use bytemuck::{Pod, cast_slice_mut};
use fearless_simd::prelude::*;
use zwrite_core::memory;
use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_raster::{STRIDE, Tile};

use super::facet::ResolveFacets;
use crate::camera::optics::TileView;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::vector::V3;
use crate::view::view_scene::ViewScene;

/// An output's rows are prefetched this many ahead of the one that is written. The figure is empirical.
const PREFETCH_ROWS: usize = 2;

/// Writes one tile of every output that is not shaded, and counts its covered pixels.
pub(crate) fn draw(view_scene: &ViewScene, tile_view: &TileView, tile: &Tile, target: &mut TargetTile) -> u64 {
    let covered = dispatch(Resolve { view_scene, tile_view, tile, target });
    let [normal, barycentric, object_xyz] = target.rows([Output::Normal, Output::Barycentric, Output::ObjectXyz]);
    if !(normal.is_empty() && barycentric.is_empty() && object_xyz.is_empty()) {
        dispatch(ResolveFacets { view_scene, tile_view, tile, normal, barycentric, object_xyz });
    }
    covered
}

/// The kernel that writes the outputs which need only depth keys and primitive IDs, and blanks the others.
struct Resolve<'a, 'b> {
    view_scene: &'a ViewScene<'a>,
    tile_view: &'a TileView<'a>,
    tile: &'a Tile,
    target: &'a mut TargetTile<'b>,
}

impl Kernel for Resolve<'_, '_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> u64 {
        let Self { view_scene, tile_view, tile, target } = self;
        let mut covered = 0;
        let mut spans = Vec::with_capacity(tile.rect().height);
        for y in 0..tile.rect().height {
            let (span, hits) = covered_span(l, tile, y);
            spans.push(span);
            covered += hits;
        }
        for (output, mut rows) in target.images_of(|output| !output.is_shaded()) {
            for (y, columns) in spans.iter().enumerate() {
                if let Some(row) = rows.get(y + PREFETCH_ROWS) {
                    memory::prefetch(&row[..]);
                }
                let (before, rest) = rows[y].split_at_mut(columns.start * output.pixel_bytes());
                let (inside, after) = rest.split_at_mut(columns.len() * output.pixel_bytes());
                for blank in [before, after].into_iter().filter(|blank| !blank.is_empty()) {
                    blank.fill(output.blank_byte());
                }
                Span { view_scene, tile_view, tile, y, columns: columns.clone() }.write(l, output, inside);
            }
        }
        covered
    }
}

/// The columns of a row from the first vector that sees anything to the last, and how many of its samples see anything.
#[inline(always)]
fn covered_span<L: Lanes>(l: L, tile: &Tile, y: usize) -> (Range<usize>, u64) {
    let keys = tile.padded_keys(y);
    let empty = tile.empty_key();
    debug_assert!(keys.len().is_multiple_of(L::N));
    let mut counts = l.int(0);
    for keys in keys.chunks_exact(L::N) {
        // A true lane of a mask is −1.
        counts -= l.floats(keys, 0).simd_gt(empty).to_vector();
    }
    let hits = counts.reduce_sum() as u64;
    if hits == 0 {
        return (0..0, 0);
    }
    let mut start = 0;
    while !l.floats(keys, start).simd_gt(empty).any_true() {
        start += L::N;
    }
    let mut end = keys.len();
    while !l.floats(keys, end - L::N).simd_gt(empty).any_true() {
        end -= L::N;
    }
    (start..end.min(tile.rect().width), hits)
}

/// Part of a row of a tile.
struct Span<'a> {
    view_scene: &'a ViewScene<'a>,
    tile_view: &'a TileView<'a>,
    tile: &'a Tile,
    y: usize,
    columns: Range<usize>,
}

impl Span<'_> {
    /// Writes the span's pixels of one output. An output that a later step fills in is cleared to zero.
    #[inline(always)]
    fn write<L: Lanes>(&self, l: L, output: Output, bytes: &mut [u8]) {
        let Self { view_scene, tile_view, tile, y, .. } = *self;
        let keys = &tile.keys(y)[self.columns.clone()];
        let empty = tile.empty_key();
        let projection = tile_view.projection;
        let depths = keys.iter().map(|&key| if key > empty { projection.depth(key) } else { 0.0 });
        let primitives = tile.row_ids(y, self.columns.clone());
        let object_ids = &view_scene.prepared.snapshot.objects.ids;
        match output {
            Output::Depth | Output::Distance if projection.orthographic => fill(bytes, depths),
            Output::Depth if tile_view.warp.is_none() => fill(bytes, depths),
            Output::Depth | Output::Distance => self.write_along_rays(l, output, cast_slice_mut(bytes)),
            Output::CameraXyz => {
                let point = |(place, &key): (usize, &f32)| {
                    let point = tile_view.rays.point(tile_view.ray(place), projection.depth(key).into());
                    if key > empty { point.as_vec3().to_array() } else { [0.0; 3] }
                };
                fill(bytes, (y * STRIDE + self.columns.start..).zip(keys).map(point));
            }
            Output::Mask => fill(bytes, keys.iter().map(|&key| u8::from(key > empty))),
            Output::ObjectId => fill(bytes, primitives.map(|hit| hit.map_or(0, |hit| object_ids[hit.instance()]))),
            Output::TriangleId => fill(bytes, primitives.map(|hit| hit.map_or(-1, |hit| hit.triangle() as i32))),
            _ => bytes.fill(0),
        }
    }

    /// Writes distance, or the depth behind a lens, whose pieces measure their keys along axes of their own. Either is
    /// the projection's depth times a factor that depends on the sample's ray.
    #[inline(always)]
    fn write_along_rays<L: Lanes>(&self, l: L, output: Output, row: &mut [f32]) {
        let Self { tile_view, tile, y, .. } = *self;
        let pixel_to_ray = tile_view.pixel_to_ray;
        let places = (y * STRIDE + self.columns.start..).step_by(L::N);
        for (pixels, place) in row.chunks_mut(L::N).zip(places) {
            let ray = V3::<L>::of_pixel(tile_view.positions(l, place), &pixel_to_ray);
            let per_depth = if output == Output::Depth { ray.0[2] } else { ray.dot(ray).sqrt() };
            // A ray that goes sideways or backwards has no depth.
            let is_defined = tile.hits(l, place) & per_depth.simd_gt(0.0);
            let values = is_defined.select(per_depth / tile.run(l, place), l.float(0.0));
            if pixels.len() == L::N {
                values.store_slice(pixels);
            } else {
                pixels.copy_from_slice(&values.as_slice()[..pixels.len()]);
            }
        }
    }
}

/// Writes `values` to the pixels that `bytes` holds.
#[inline(always)]
fn fill<T: Pod>(bytes: &mut [u8], values: impl Iterator<Item = T>) {
    for (pixel, value) in cast_slice_mut(bytes).iter_mut().zip(values) {
        *pixel = value;
    }
}
