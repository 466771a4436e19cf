//! From what each sample of a tile sees to the outputs, once a pixel, while the tile is in cache.

use bytemuck::cast_slice_mut;
use zwrite_raster::{Instance, Kernel, Lanes, Projection, Rays, Tile};

use crate::Output;
use crate::facet::{Facet, Recent};
use crate::target::TargetTile;

/// What all of a view's tiles share.
pub(crate) struct Sight<'a> {
    pub projection: Projection,
    pub rays: Rays,
    pub instances: &'a [Instance<'a>],
    /// Each instance's object ID.
    pub ids: &'a [u32],
}

/// Writes one tile, and counts its covered pixels.
pub(crate) struct Resolve<'a, 'b> {
    pub sight: &'a Sight<'a>,
    pub tile: &'a Tile,
    pub target: &'a mut TargetTile<'b>,
}

impl Kernel for Resolve<'_, '_> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) -> usize {
        let Self { sight, tile, target } = self;
        let (rect, empty, projection, rays) = (tile.rect(), tile.empty_key(), sight.projection, sight.rays);
        let depth = move |key: f32| if key > empty { projection.depth(key) } else { 0.0 };
        let (mut covered, mut facets) = (0, None);
        for y in 0..rect.height {
            let keys = tile.keys(y);
            let hits = keys.iter().map(|&key| u32::from(key > empty)).sum::<u32>();
            covered += hits as usize;
            let ray = move |x: usize| rays.through(f64::from((rect.x + x) as i32), (rect.y + y) as f64);
            let mut surface = SurfaceRows::default();
            for (output, bytes) in target.row(y) {
                match output {
                    _ if hits == 0 => bytes.fill(output.blank_byte()),
                    Output::Depth => fill(bytes, keys.iter().map(|&key| depth(key))),
                    Output::Mask => fill(bytes, keys.iter().map(|&key| u8::from(key > empty))),
                    Output::Distance => {
                        let distance = |(x, &key)| (f64::from(depth(key)) * rays.distance_per_depth(ray(x))) as f32;
                        fill(bytes, keys.iter().enumerate().map(distance));
                    }
                    Output::CameraXyz => {
                        let point = |x, key| rays.point(ray(x), depth(key).into()).as_vec3().to_array();
                        fill(
                            bytes,
                            keys.iter().enumerate().map(|(x, &key)| if key > empty { point(x, key) } else { [0.0; 3] }),
                        );
                    }
                    Output::ObjectId => {
                        fill(bytes, tile.sources(y).map(|seen| seen.map_or(0, |seen| sight.ids[seen.instance()])))
                    }
                    Output::TriangleId => {
                        fill(bytes, tile.sources(y).map(|seen| seen.map_or(-1, |seen| seen.triangle() as i32)))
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
            for (x, source) in tile.sources(y).enumerate() {
                let Some(source) = source else {
                    surface.set(x, [[0.0; 3]; 3]);
                    continue;
                };
                let facet = facets.get(source, || {
                    Facet::new(&sight.instances[source.instance()], source.triangle(), projection.orthographic)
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
