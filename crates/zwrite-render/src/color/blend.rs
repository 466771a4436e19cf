//! Order-independent transparency with a list of fragments for each pixel, after the A-buffer (Carpenter, 1984).
//!
//! Each triangle is shaded once a pixel. Each sample then sorts the triangles by its own depths and composites them
//! from the front with Porter and Duff's "over", so the result is right however the surfaces intersect.

use zwrite_core::Buckets;
use zwrite_core::interrupt::Pace;
use zwrite_raster::{Fragment, PrimitiveId, STRIDE, TieBreaker, is_near_tie};

use super::MAX_SAMPLES;
use super::canvas::Canvas;
use crate::camera::optics::TileView;
use crate::shading::{ShadeSample, Shading};

/// What drawing the blended surfaces leaves for the opaque ones.
#[derive(Default)]
pub(super) struct Blended {
    /// By sample and then by place, the share of light that the blended surfaces let through. It is empty if the tile
    /// has none of them.
    pub transmittance: Vec<Vec<f32>>,
    /// How many fragments were shaded.
    pub shaded: u64,
}

/// Adds the blended surfaces to the canvas. `tile_views` and `fragments` have an entry for each sample of a pixel.
pub(super) fn draw(
    shading: Shading,
    tile_views: &[TileView],
    fragments: &[Vec<Fragment>],
    canvas: &mut Canvas,
) -> Blended {
    debug_assert!(fragments.len() == tile_views.len() && fragments.len() <= MAX_SAMPLES);
    if fragments.iter().all(Vec::is_empty) {
        return Blended::default();
    }
    let places = tile_views[0].rect.height * STRIDE;
    let layers = Layers::new(tile_views, &mut sort_by_pixel(fragments, places));
    let colors = shading.shade_samples(&layers.shade_samples);

    let mut transmittance = vec![vec![1.0; places]; tile_views.len()];
    let mut tie_breakers: Vec<_> = tile_views.iter().map(|view| view.tie_breaker(shading.view_scene)).collect();
    let mut order = Vec::new();
    let mut weights = Vec::new();
    let mut remaining_colors = &colors[..];
    let mut pace = Pace::default();
    for pixel in layers.layers.chunk_by(|a, b| a.place == b.place) {
        pace.count(pixel.len());
        let place = pixel[0].place as usize;
        let colors;
        (colors, remaining_colors) = remaining_colors.split_at(pixel.len());
        weights.clear();
        weights.resize(pixel.len(), 0.0);
        // Each sample starts from the order of the one before, which is nearly always right already.
        order.clear();
        order.extend(0..pixel.len());
        for (sample, transmittance) in transmittance.iter_mut().enumerate() {
            layers.sort_front_to_back(pixel, sample, &tile_views[sample], &mut tie_breakers[sample], &mut order);
            for &layer in order.iter().filter(|&&layer| pixel[layer].covers(sample)) {
                let alpha = colors[layer][3];
                weights[layer] += transmittance[place] * alpha;
                transmittance[place] *= 1.0 - alpha;
            }
        }
        for (&color, &weight) in colors.iter().zip(&weights) {
            canvas.add(place, color, weight);
        }
    }
    Blended { transmittance, shaded: layers.layers.len() as u64 }
}

/// All fragments, each with the index of its sample, in the order of their pixels.
fn sort_by_pixel(fragments: &[Vec<Fragment>], places: usize) -> Vec<(Fragment, u32)> {
    let pairs = fragments.iter().zip(0..).flat_map(|(fragments, sample)| {
        fragments.iter().map(move |fragment| (fragment.place as usize, (*fragment, sample)))
    });
    Buckets::new(places, pairs).into_values()
}

/// One triangle in one pixel.
struct Layer {
    place: u32,
    /// A bit for each sample that the triangle covers.
    coverage: u32,
    /// The index in [`Layers::keys`] of the triangle's depth key at the first sample.
    first_key: usize,
    primitive: PrimitiveId,
}

impl Layer {
    #[inline]
    fn covers(&self, sample: usize) -> bool {
        self.coverage >> sample & 1 != 0
    }

    /// Where the layer is shaded, given its key at each sample. As for opaque surfaces, that is the pixel's centre if
    /// it covers every sample, and otherwise the first sample that it covers.
    #[inline]
    fn shade_sample(&self, tile_views: &[TileView], keys: &[f32]) -> ShadeSample {
        let first_covered = self.coverage.trailing_zeros() as usize;
        let (offset, key) = if self.coverage.count_ones() as usize == tile_views.len() {
            ([0.0; 2], keys.iter().sum::<f32>() * (1.0 / keys.len() as f32))
        } else {
            (tile_views[first_covered].offset, keys[first_covered])
        };
        // Shading takes positions on the first sample's grid.
        let [x, y] = tile_views[0].position(self.place as usize);
        let grid_offset = tile_views[0].offset;
        let position = [x + (offset[0] - grid_offset[0]), y + (offset[1] - grid_offset[1])];
        ShadeSample { position, key, source: self.primitive }
    }
}

/// The layers of a tile, sorted by pixel and, within a pixel, by primitive ID.
struct Layers {
    layers: Vec<Layer>,
    /// Where each layer is shaded.
    shade_samples: Vec<ShadeSample>,
    /// Each layer's depth key at every sample, with 0 at the samples that it does not cover.
    keys: Vec<f32>,
}

impl Layers {
    /// Merges the fragments that one triangle has in one pixel. `fragments` must be sorted by pixel.
    fn new(tile_views: &[TileView], fragments: &mut [(Fragment, u32)]) -> Self {
        let samples = tile_views.len();
        let fewest_layers = fragments.len() / samples;
        let mut layers = Vec::with_capacity(fewest_layers);
        let mut shade_samples = Vec::with_capacity(fewest_layers);
        let mut keys = Vec::with_capacity(fragments.len());
        let mut pace = Pace::default();
        for pixel in fragments.chunk_by_mut(|a, b| a.0.place == b.0.place) {
            pace.count(pixel.len());
            pixel.sort_unstable_by_key(|(fragment, _)| fragment.source);
            for of_triangle in pixel.chunk_by(|a, b| a.0.source == b.0.source) {
                let (first, _) = of_triangle[0];
                let mut layer =
                    Layer { place: first.place, coverage: 0, first_key: keys.len(), primitive: first.source };
                keys.resize(keys.len() + samples, 0.0);
                for &(fragment, sample) in of_triangle {
                    keys[layer.first_key + sample as usize] = fragment.key;
                    layer.coverage |= 1 << sample;
                }
                shade_samples.push(layer.shade_sample(tile_views, &keys[layer.first_key..]));
                layers.push(layer);
            }
        }
        Self { layers, shade_samples, keys }
    }

    /// Sorts `order`, which indexes the layers of one pixel, from the nearest to the farthest at one sample. Layers
    /// whose keys differ by no more than rounding are put in order by the tie breaker.
    #[inline]
    fn sort_front_to_back(
        &self,
        pixel: &[Layer],
        sample: usize,
        tile_view: &TileView,
        tie_breaker: &mut TieBreaker,
        order: &mut [usize],
    ) {
        let key = |layer: usize| self.keys[pixel[layer].first_key + sample];
        order.sort_unstable_by(|&a, &b| key(b).total_cmp(&key(a)).then(a.cmp(&b)));
        for tied in order.chunk_by_mut(|&a, &b| is_near_tie(key(a), key(b))) {
            if tied.len() > 1 && tied.iter().all(|&layer| pixel[layer].covers(sample)) {
                let position = tile_view.position(pixel[0].place as usize);
                let settled = tie_breaker.front_to_back(position, tied.iter().map(|&layer| pixel[layer].primitive));
                for (layer, primitive) in tied.iter_mut().zip(settled) {
                    *layer = pixel.partition_point(|layer| layer.primitive < primitive);
                }
            }
        }
    }
}
