//! From what each sample of a tile sees to the outputs that need no material, while the tile is in cache.

use std::ops::Range;

use bytemuck::{Pod, cast_slice_mut};
use fearless_simd::prelude::*;
use zwrite_core::memory;
use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_raster::{STRIDE, Tile};

use super::facet::Facets;
use super::looks;
use crate::camera::optics::TileView;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::vector::V3;
use crate::view::view_scene::ViewScene;

/// Rows of an output are fetched this far ahead of their writing.
const AHEAD: usize = 2;

/// Writes one tile of every output but colour, and counts its covered pixels.
pub(crate) fn draw(view_scene: &ViewScene, tile_view: &TileView, tile: &Tile, target: &mut TargetTile) -> u64 {
    let covered = dispatch(Resolve { view_scene, tile_view, tile, target });
    let [normal, barycentric, object_xyz] = target.rows([Output::Normal, Output::Barycentric, Output::ObjectXyz]);
    if !(normal.is_empty() && barycentric.is_empty() && object_xyz.is_empty()) {
        dispatch(Facets { view_scene, tile_view, tile, normal, barycentric, object_xyz });
    }
    looks::draw(view_scene, tile_view, tile, target);
    covered
}

/// Writes the outputs that need no triangle's corners, and blanks the others.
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
        let (Self { view_scene, tile_view, tile, target }, mut covered) = (self, 0);
        let mut spans = Vec::with_capacity(tile.rect().height);
        for y in 0..tile.rect().height {
            let (span, hits) = covered_span(l, tile, y);
            spans.push(span);
            covered += hits;
        }
        for (output, mut rows) in target.images().filter(|image| image.0 != Output::Color) {
            for (y, span) in spans.iter().enumerate() {
                rows.get(y + AHEAD).into_iter().for_each(|row| memory::prefetch(&row[..]));
                let (before, rest) = rows[y].split_at_mut(span.start * output.pixel_bytes());
                let (bytes, after) = rest.split_at_mut(span.len() * output.pixel_bytes());
                for blank in [before, after].into_iter().filter(|blank| !blank.is_empty()) {
                    blank.fill(output.blank_byte());
                }
                Row { view_scene, tile_view, tile, y, span: span.clone() }.write(l, output, bytes);
            }
        }
        covered
    }
}

/// The columns of a row from the first vector that sees anything to the last, and how many samples do.
#[inline(always)]
fn covered_span<L: Lanes>(l: L, tile: &Tile, y: usize) -> (Range<usize>, u64) {
    let (keys, empty, mut counts) = (tile.padded_keys(y), tile.empty_key(), l.int(0));
    for keys in keys.chunks_exact(L::N) {
        counts -= l.floats(keys, 0).simd_gt(empty).to_vector();
    }
    let (hits, mut span) = (counts.reduce_sum() as u64, 0..keys.len());
    if hits == 0 {
        return (0..0, 0);
    }
    while !l.floats(keys, span.start).simd_gt(empty).any_true() {
        span.start += L::N;
    }
    while !l.floats(keys, span.end - L::N).simd_gt(empty).any_true() {
        span.end -= L::N;
    }
    (span.start..span.end.min(tile.rect().width), hits)
}

/// Part of a row of a tile.
struct Row<'a> {
    view_scene: &'a ViewScene<'a>,
    tile_view: &'a TileView<'a>,
    tile: &'a Tile,
    y: usize,
    span: Range<usize>,
}

impl Row<'_> {
    #[inline(always)]
    fn write<L: Lanes>(&self, l: L, output: Output, bytes: &mut [u8]) {
        let Self { view_scene, tile_view, tile, y, .. } = *self;
        let (keys, empty, projection) = (&tile.keys(y)[self.span.clone()], tile.empty_key(), tile_view.projection);
        let depths = keys.iter().map(|&key| if key > empty { projection.depth(key) } else { 0.0 });
        let (sources, ids) = (tile.row_sources(y, self.span.clone()), &view_scene.prepared.snapshot.objects.ids);
        match output {
            Output::Depth | Output::Distance if projection.orthographic => fill(bytes, depths),
            Output::Depth if tile_view.warp.is_none() => fill(bytes, depths),
            Output::Depth | Output::Distance => self.along_rays(l, output, cast_slice_mut(bytes)),
            Output::CameraXyz => {
                let point = |(place, &key): (usize, &f32)| {
                    let point = tile_view.rays.point(tile_view.ray(place), projection.depth(key).into());
                    if key > empty { point.as_vec3().to_array() } else { [0.0; 3] }
                };
                fill(bytes, (y * STRIDE + self.span.start..).zip(keys).map(point));
            }
            Output::Mask => fill(bytes, keys.iter().map(|&key| u8::from(key > empty))),
            Output::ObjectId => fill(bytes, sources.map(|seen| seen.map_or(0, |seen| ids[seen.instance()]))),
            Output::TriangleId => fill(bytes, sources.map(|seen| seen.map_or(-1, |seen| seen.triangle() as i32))),
            _ => bytes.fill(0),
        }
    }

    /// Writes what grows in step with depth along each sample's own ray.
    #[inline(always)]
    fn along_rays<L: Lanes>(&self, l: L, output: Output, row: &mut [f32]) {
        let Self { tile_view, tile, y, .. } = *self;
        let (to_ray, zero) = (tile_view.ray_rows, l.float(0.0));
        for (pixels, place) in row.chunks_mut(L::N).zip((y * STRIDE + self.span.start..).step_by(L::N)) {
            let ray = V3::<L>::of_pixel(tile_view.positions(l, place), &to_ray);
            let gain = if output == Output::Depth { ray.0[2] } else { ray.dot(ray).sqrt() };
            let values = (tile.hits(l, place) & gain.simd_gt(0.0)).select(gain / tile.run(l, place), zero);
            if pixels.len() == L::N {
                values.store_slice(pixels);
            } else {
                pixels.copy_from_slice(&values.as_slice()[..pixels.len()]);
            }
        }
    }
}

#[inline(always)]
fn fill<T: Pod>(bytes: &mut [u8], values: impl Iterator<Item = T>) {
    for (pixel, value) in cast_slice_mut(bytes).iter_mut().zip(values) {
        *pixel = value;
    }
}
