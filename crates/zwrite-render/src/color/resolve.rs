//! Shades the fragments of a tile, and resolves them to pixels.
//!
//! Each sample composites its fragments from the front with Porter and Duff's "over", and a pixel is the mean of its
//! samples in linear light. Both come to one weight for each fragment.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_core::three;
use zwrite_raster::{Rect, STRIDE, Tile};
use zwrite_scene::fixed_function::Blending;

use super::MAX_SAMPLES;
use super::fragments::{FragmentFinder, Fragments};
use super::pixels::PixelWriter;
use crate::camera::optics::TileView;
use crate::lighting::Illumination;
use crate::request::output::Output;
use crate::shading::shader::Shader;
use crate::shading::{ShadeOutput, Shading};
use crate::view::view_scene::ViewScene;
use crate::visibility::stacks::Stacks;

/// The most vectors of fragments that wait to be resolved, beside those of one vector of pixels. Sparse vectors fill a
/// batch slowly, and would leave the cache.
const MOST_WAITING: usize = 512;

/// A sample that lets less light through than this is taken to let none.
const LEAST_TRANSMITTANCE: f32 = 1e-20;

/// The statistics of one tile's colour.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    /// The pixels that show anything but the background.
    pub covered: u64,
    /// The fragments that were shaded.
    pub shaded: u64,
}

/// What a part of a tile sees.
pub(crate) struct Visible<'a> {
    /// The pixels, counted from the tile's corner. They start at a multiple of 16 columns.
    pub part: Rect,
    /// The opaque surface of each sample, by grid.
    pub tiles: &'a [Tile],
    /// The blended surfaces in front of those.
    pub stacks: Option<&'a Stacks>,
}

/// Shades what is visible, and writes all of the writer's outputs. Those that are not lit need a single grid and no
/// stacks, and those that are need the `illumination`.
pub(crate) fn draw(
    view_scene: &ViewScene,
    tile_view: &TileView,
    illumination: Option<&Illumination>,
    visible: Visible,
    writer: &mut PixelWriter,
) -> Counts {
    let mut outputs = Vec::new();
    let mut result_of = Vec::new();
    for output in (0..writer.len()).map(|index| writer.output(index)) {
        debug_assert!(output.is_lit() || visible.tiles.len() == 1 && visible.stacks.is_none());
        let shaded = match output {
            Output::Albedo => ShadeOutput::Albedo,
            Output::ShadingNormal => ShadeOutput::Normal,
            _ => ShadeOutput::Lit,
        };
        let earlier = outputs.iter().position(|&earlier| earlier == shaded);
        result_of.push(earlier.unwrap_or(outputs.len()));
        outputs.extend(earlier.is_none().then_some(shaded));
    }
    if outputs.is_empty() {
        return Counts::default();
    }
    let illumination = illumination.filter(|_| outputs.contains(&ShadeOutput::Lit));
    let shader = Shader::new(Shading { view_scene, tile_view, outputs: &outputs, illumination });
    let samples = visible.tiles.len();
    let fixed = illumination.and_then(|illumination| illumination.fixed.as_ref());
    let blending = fixed.map_or(Blending::Over, |fixed| fixed.scene.blending);
    let resolver = Resolver { shader, writer, result_of: &result_of, samples, blending, counts: Counts::default() };
    // The two commonest numbers of samples are compiled for themselves.
    match samples {
        1 => dispatch(ShadePart::<1> { tile_view, visible, resolver }),
        4 => dispatch(ShadePart::<4> { tile_view, visible, resolver }),
        _ => dispatch(ShadePart::<MAX_SAMPLES> { tile_view, visible, resolver }),
    }
}

/// The kernel of [`draw`].
struct ShadePart<'a, 'b, const SAMPLES: usize> {
    tile_view: &'a TileView<'a>,
    visible: Visible<'a>,
    resolver: Resolver<'a, 'b>,
}

impl<const SAMPLES: usize> Kernel for ShadePart<'_, '_, SAMPLES> {
    type Output = Counts;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Counts {
        let Self { tile_view, visible: Visible { part, tiles, stacks }, mut resolver } = self;
        let mut finder = FragmentFinder::<L, SAMPLES>::new(l, tile_view, tiles, stacks);
        let mut fragments = Vec::with_capacity(MOST_WAITING + MAX_SAMPLES);
        // Each vector of pixels that waits, as its first column and its row, with the end of its fragments.
        let mut waiting = Vec::with_capacity(MOST_WAITING);
        let right = part.x + part.width;
        for y in part.rows() {
            let mut first_blank = part.x;
            for x in part.columns().step_by(L::N) {
                let before = fragments.len();
                finder.queue(l, y * STRIDE + x, &mut resolver.shader, &mut fragments);
                if fragments.len() == before {
                    continue;
                }
                if first_blank < x {
                    resolver.writer.write_blank([first_blank, y], x - first_blank);
                }
                first_blank = x + L::N;
                waiting.push(([x, y], fragments.len()));
                if resolver.shader.is_full() || fragments.len() >= MOST_WAITING {
                    resolver.flush(l, &mut waiting, &mut fragments);
                }
            }
            if first_blank < right {
                resolver.writer.write_blank([first_blank, y], right - first_blank);
            }
        }
        resolver.flush(l, &mut waiting, &mut fragments);
        resolver.counts
    }
}

/// Takes queued fragments through the shader to the outputs.
struct Resolver<'a, 'b> {
    shader: Shader<'a>,
    writer: &'a mut PixelWriter<'b>,
    /// For each of the writer's outputs, the index of the shader's output that it comes from.
    result_of: &'a [usize],
    /// The samples in a pixel.
    samples: usize,
    blending: Blending,
    counts: Counts,
}

impl Resolver<'_, '_> {
    /// Shades and writes the vectors of pixels that are `waiting`, and empties both lists.
    #[inline(always)]
    fn flush<L: Lanes>(&mut self, l: L, waiting: &mut Vec<([usize; 2], usize)>, fragments: &mut Vec<Fragments<L>>) {
        self.counts.shaded += self.shader.count() as u64;
        self.shader.shade();
        for index in 0..self.writer.len() {
            l.apart(
                #[inline(always)]
                || self.write_output(l, index, waiting, fragments),
            );
        }
        self.shader.clear();
        waiting.clear();
        fragments.clear();
    }

    /// Writes the writer's output at `index`.
    #[inline(always)]
    fn write_output<L: Lanes>(&mut self, l: L, index: usize, waiting: &[([usize; 2], usize)], all: &[Fragments<L>]) {
        let output = self.writer.output(index);
        let result = self.result_of[index];
        // Each fragment is clamped before it is averaged, or a bright one would make its edges jagged.
        let brightest = if output == Output::Color { 1.0 } else { f32::MAX };
        let mut start = 0;
        for &(first_pixel, end) in waiting {
            let fragments = &all[start..end];
            start = end;
            let mut covered = fragments[0].coverage.simd_ne(0);
            if output.is_lit() {
                let color = self.composite(l, fragments, result, brightest);
                self.writer.write_lit(l, index, first_pixel, color);
                covered = color[3].simd_gt(0.0);
            } else {
                let values = self.shader.result(l, fragments[0].ticket, result);
                self.writer.write_unlit(l, index, first_pixel, values, covered);
            }
            if index == 0 {
                self.counts.covered += u64::from(covered.to_bitmask().count_ones());
            }
        }
    }

    /// The premultiplied colour of a vector of pixels, from their fragments, front first.
    #[inline(always)]
    fn composite<L: Lanes>(&self, l: L, fragments: &[Fragments<L>], result: usize, brightest: f32) -> [L::F; 4] {
        let mut sum = [l.float(0.0); 4];
        if !fragments[0].are_blended {
            for fragments in fragments {
                add_weighted::<L>(
                    &mut sum,
                    self.shader.result(l, fragments.ticket, result),
                    fragments.share,
                    brightest,
                );
            }
            return sum;
        }
        // For each sample, the share of light that the fragments so far let through.
        let mut transmittance = [l.float(1.0); MAX_SAMPLES];
        let sample_share = 1.0 / self.samples as f32;
        let (blended, opaque) = fragments.split_at(fragments.partition_point(|fragments| fragments.are_blended));
        let again = if self.blending == Blending::Twice { blended.len() } else { 0 };
        for step in 0..fragments.len() + again {
            let fragments = match step.checked_sub(blended.len()) {
                None => &blended[step],
                Some(after) if after < again => &blended[again - 1 - after],
                Some(after) => &opaque[after - again],
            };
            let color = self.shader.result(l, fragments.ticket, result);
            let alpha = if fragments.are_blended { color[3] } else { l.float(1.0) };
            let mut weight = l.float(0.0);
            for (sample, transmittance) in transmittance[..self.samples].iter_mut().enumerate() {
                let is_covered = (fragments.coverage & 1 << sample).simd_ne(0);
                let stopped = is_covered.select(*transmittance * alpha, l.float(0.0));
                weight += stopped;
                if self.blending == Blending::Additive {
                    continue;
                }
                // A share that is too small to count is dropped, since subnormal numbers are slow.
                let left = *transmittance - stopped;
                *transmittance = left.simd_gt(LEAST_TRANSMITTANCE).select(left, l.float(0.0));
            }
            add_weighted::<L>(&mut sum, color, weight * sample_share, brightest);
        }
        sum
    }
}

/// Adds a colour, clamped to `brightest`, to a premultiplied sum. The colour's alpha is part of the weight.
#[inline(always)]
fn add_weighted<L: Lanes>(sum: &mut [L::F; 4], color: [L::F; 4], weight: L::F, brightest: f32) {
    let [r, g, b] = three!(i => sum[i] + color[i].min(brightest) * weight);
    *sum = [r, g, b, sum[3] + weight];
}
