//! Blended surfaces, in the right order at each sample, however they intersect.

use zwrite_core::interrupt::{Pace, paced};
use zwrite_raster::{Fragment, PrimitiveId, STRIDE, is_near_tie};

use super::canvas::Canvas;
use crate::camera::optics::TileView;
use crate::shading::{ShadeSample, Shading};

/// One triangle in one pixel.
struct Layer {
    place: u32,
    /// The samples that it covers, and where its keys at them start in a list.
    samples: u32,
    first_key: usize,
    source: PrimitiveId,
}

impl Layer {
    /// Where it is shaded, given its keys. As for opaque surfaces, that is the pixel's centre if it covers every
    /// sample, and otherwise the first that it does.
    #[inline]
    fn spot(&self, tile_views: &[TileView], keys: &[f32]) -> ShadeSample {
        let first = self.samples.trailing_zeros() as usize;
        let (offset, key) = if self.samples.count_ones() as usize == tile_views.len() {
            ([0.0; 2], keys.iter().sum::<f32>() * (1.0 / keys.len() as f32))
        } else {
            (tile_views[first].offset, keys[first])
        };
        let ([x, y], own) = (tile_views[0].position(self.place as usize), tile_views[0].offset);
        ShadeSample { position: [x + (offset[0] - own[0]), y + (offset[1] - own[1])], key, source: self.source }
    }
}

/// Adds each sample's blended fragments to the canvas, from the front. Gives, for each sample by place, the share of
/// light that they let through, and how many were shaded.
pub(super) fn draw(
    shading: Shading,
    tile_views: &[TileView],
    fragments: &[Vec<Fragment>],
    canvas: &mut Canvas,
) -> (Vec<Vec<f32>>, u64) {
    if fragments.iter().all(Vec::is_empty) {
        return (Vec::new(), 0);
    }
    let (count, places) = (tile_views.len(), tile_views[0].rect.height * STRIDE);
    let mut through = vec![vec![1.0; places]; count];

    // A counting sort by pixel.
    let mut ends = vec![0u32; places];
    fragments.iter().flatten().for_each(|fragment| ends[fragment.place as usize] += 1);
    let total = ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut sorted = vec![(Fragment::default(), 0u32); total as usize];
    for (sample, fragments) in (0..).zip(fragments) {
        for fragment in paced(fragments) {
            sorted[ends[fragment.place as usize] as usize] = (*fragment, sample);
            ends[fragment.place as usize] += 1;
        }
    }

    let fewest_layers = sorted.len() / count;
    let mut layers = Vec::with_capacity(fewest_layers);
    let mut spots = Vec::with_capacity(fewest_layers);
    let mut keys = Vec::with_capacity(sorted.len());
    let mut pace = Pace::default();
    for pixel in sorted.chunk_by_mut(|a, b| a.0.place == b.0.place) {
        pace.count(pixel.len());
        pixel.sort_unstable_by_key(|(fragment, _)| fragment.source);
        for own in pixel.chunk_by(|a, b| a.0.source == b.0.source) {
            let mut layer = Layer { place: own[0].0.place, samples: 0, first_key: keys.len(), source: own[0].0.source };
            keys.resize(keys.len() + count, 0.0);
            for (fragment, sample) in own {
                (keys[layer.first_key + *sample as usize], layer.samples) = (fragment.key, layer.samples | 1 << sample);
            }
            spots.push(layer.spot(tile_views, &keys[layer.first_key..]));
            layers.push(layer);
        }
    }
    let colors = shading.spots(&spots);
    let mut colors = &colors[..];

    let (mut order, mut shares) = (Vec::new(), Vec::new());
    let mut judges: Vec<_> = tile_views.iter().map(|tile_view| tile_view.tie_breaker(shading.view_scene)).collect();
    for pixel in layers.chunk_by(|a, b| a.place == b.place) {
        pace.count(pixel.len());
        let place = pixel[0].place as usize;
        order.clear();
        order.extend(0..pixel.len());
        shares.clear();
        shares.resize(pixel.len(), 0.0);
        for (sample, through) in through.iter_mut().enumerate() {
            // The last sample's order is nearly always right for this one too. Layers are listed in the tie rule's
            // order.
            let key = |layer: usize| keys[pixel[layer].first_key + sample];
            order.sort_unstable_by(|&a, &b| key(b).total_cmp(&key(a)).then(a.cmp(&b)));
            let covers = |layer: usize| pixel[layer].samples >> sample & 1 != 0;
            let near_ties = order.chunk_by_mut(|&a, &b| is_near_tie(key(a), key(b)));
            for tied in near_ties.filter(|tied| tied.len() > 1 && tied.iter().all(|&layer| covers(layer))) {
                let sources = tied.iter().map(|&layer| pixel[layer].source);
                let settled = judges[sample].front_to_back(tile_views[sample].position(place), sources);
                for (layer, source) in tied.iter_mut().zip(settled) {
                    *layer = pixel.partition_point(|layer| layer.source < source);
                }
            }
            for &layer in order.iter().filter(|&&layer| covers(layer)) {
                shares[layer] += through[place] * colors[layer][3];
                through[place] *= 1.0 - colors[layer][3];
            }
        }
        colors.iter().zip(&shares).for_each(|(color, &share)| canvas.add(place, *color, share));
        colors = &colors[pixel.len()..];
    }
    (through, layers.len() as u64)
}
