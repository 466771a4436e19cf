//! From what each sample of a tile sees to the outputs, once a pixel, while the tile is in cache.

use bytemuck::cast_slice_mut;
use zwrite_raster::{Kernel, Lanes, STRIDE, Tile, simd_library::prelude::*};

use crate::Output;
use crate::facet::{Facet, Recent};
use crate::optics::Sight;
use crate::stage::Stage;
use crate::target::TargetTile;
use crate::vector::V3;

/// Writes one tile of the outputs that need no material, and counts its covered pixels.
pub(crate) struct Resolve<'a, 'b> {
    pub stage: &'a Stage<'a>,
    pub sight: &'a Sight<'a>,
    pub tile: &'a Tile,
    pub target: &'a mut TargetTile<'b>,
}

impl Kernel for Resolve<'_, '_> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> usize {
        let Self { stage, sight, tile, target } = self;
        let (rect, empty, projection, rays) = (tile.rect(), tile.empty_key(), sight.projection, sight.rays);
        let depth = move |key: f32| if key > empty { projection.depth(key) } else { 0.0 };
        let (mut covered, mut facets) = (0, None);
        for y in 0..rect.height {
            let keys = tile.keys(y);
            let hits = keys.iter().map(|&key| u32::from(key > empty)).sum::<u32>();
            covered += hits as usize;
            let (ray, ids) = (move |x: usize| sight.ray(y * STRIDE + x), &stage.prepared.snapshot.ids);
            let mut surface = SurfaceRows::default();
            for (output, bytes) in target.row(y) {
                match output {
                    Output::Color => {}
                    _ if hits == 0 => bytes.fill(output.blank_byte()),
                    Output::Albedo | Output::ShadingNormal => bytes.fill(0),
                    Output::Depth if sight.warp.is_some() => along_rays(l, sight, tile, y, bytes, Measure::Depth),
                    Output::Depth => fill(bytes, keys.iter().map(|&key| depth(key))),
                    Output::Mask => fill(bytes, keys.iter().map(|&key| u8::from(key > empty))),
                    Output::Distance if projection.orthographic => fill(bytes, keys.iter().map(|&key| depth(key))),
                    Output::Distance => along_rays(l, sight, tile, y, bytes, Measure::Distance),
                    Output::CameraXyz => {
                        let point = |x, key| rays.point(ray(x), depth(key).into()).as_vec3().to_array();
                        fill(
                            bytes,
                            keys.iter().enumerate().map(|(x, &key)| if key > empty { point(x, key) } else { [0.0; 3] }),
                        );
                    }
                    Output::ObjectId => {
                        fill(bytes, tile.row_sources(y).map(|seen| seen.map_or(0, |seen| ids[seen.instance()])))
                    }
                    Output::TriangleId => {
                        fill(bytes, tile.row_sources(y).map(|seen| seen.map_or(-1, |seen| seen.triangle() as i32)))
                    }
                    Output::Normal => surface.normal = cast_slice_mut(bytes),
                    Output::Barycentric => surface.barycentric = cast_slice_mut(bytes),
                    Output::ObjectXyz => surface.object_xyz = cast_slice_mut(bytes),
                }
            }
            let weighted = !(surface.barycentric.is_empty() && surface.object_xyz.is_empty());
            if !weighted && surface.normal.is_empty() {
                continue;
            }
            let facets = facets.get_or_insert_with(Recent::new);
            for (x, source) in tile.row_sources(y).enumerate() {
                let Some(source) = source else {
                    surface.set(x, [[0.0; 3]; 3]);
                    continue;
                };
                let facet = facets.get(source, || {
                    Facet::new(&stage.instances[source.instance()], source.triangle(), projection.orthographic)
                });
                let mut values = [facet.normal.as_vec3().to_array(), [0.0; 3], [0.0; 3]];
                if weighted {
                    let weights = facet.weights(ray(x), || rays.point(ray(x), depth(keys[x]).into()));
                    let [a, b, c] = facet.own;
                    values[1] = weights.as_vec3().into();
                    values[2] = (a + (b - a) * weights.y + (c - a) * weights.z).as_vec3().into();
                }
                surface.set(x, values);
            }
        }
        covered
    }
}

#[derive(PartialEq)]
enum Measure {
    Depth,
    Distance,
}

/// Writes a row of what grows in step with depth along each sample's own ray.
#[inline(always)]
fn along_rays<L: Lanes>(l: L, sight: &Sight, tile: &Tile, y: usize, bytes: &mut [u8], measure: Measure) {
    let (to_ray, mut row) = (sight.ray_rows, [0.0; STRIDE]);
    for x in (0..tile.rect().width).step_by(L::N) {
        let (position, keys) = (sight.positions(l, y * STRIDE + x), tile.run(l, y * STRIDE + x));
        let ray = V3::<L>::of_pixel(position, &to_ray);
        let gain = if measure == Measure::Depth { ray.0[2] } else { ray.dot(ray).sqrt() };
        (keys.simd_gt(tile.empty_key()) & gain.simd_gt(0.0))
            .select(gain / keys, l.float(0.0))
            .store_slice(&mut row[x..x + L::N]);
    }
    bytes.copy_from_slice(bytemuck::cast_slice(&row[..tile.rect().width]));
}

#[inline(always)]
fn fill<T: bytemuck::Pod>(bytes: &mut [u8], values: impl Iterator<Item = T>) {
    for (pixel, value) in cast_slice_mut(bytes).iter_mut().zip(values) {
        *pixel = value;
    }
}

/// One row of the outputs that need the triangle's corners. Those that were not asked for are empty.
#[derive(Default)]
struct SurfaceRows<'a> {
    normal: &'a mut [[f32; 3]],
    barycentric: &'a mut [[f32; 3]],
    object_xyz: &'a mut [[f32; 3]],
}

impl SurfaceRows<'_> {
    #[inline(always)]
    fn set(&mut self, x: usize, values: [[f32; 3]; 3]) {
        for (row, value) in [&mut self.normal, &mut self.barycentric, &mut self.object_xyz].into_iter().zip(values) {
            if let Some(pixel) = row.get_mut(x) {
                *pixel = value;
            }
        }
    }
}
