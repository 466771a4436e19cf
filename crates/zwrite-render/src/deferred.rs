//! Draws one view, tile by tile: first what each sample sees, then every output from that.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zwrite_core::parallel;
use zwrite_raster::{Rect, Tile};

use crate::camera::optics::{Optics, TileView};
use crate::color::pixels::PixelWriter;
use crate::color::resolve::{Counts, Visible};
use crate::color::sample_offsets;
use crate::gbuffer::resolve;
use crate::lighting::Illumination;
use crate::request::frame::Stats;
use crate::request::output::Output;
use crate::request::target::{Target, TargetTile};
use crate::view::view_scene::ViewScene;
use crate::{color, visibility};

/// A triangle costs about as much as this many pixels.
const PIXELS_A_TRIANGLE: u64 = 8;
/// A view that costs less than this many pixels is done before another thread would wake.
const WORTH_SHARING: u64 = 20_000;

/// Draws a view. `illumination` is needed if, and only if, the target has a lit output.
pub(crate) fn render(view_scene: &ViewScene, illumination: Option<&Illumination>, target: Target) -> Stats {
    debug_assert_eq!(illumination.is_some(), target.outputs().any(Output::is_lit));
    let pixels = view_scene.camera.width() * view_scene.camera.height();
    let work = pixels as u64 + PIXELS_A_TRIANGLE * view_scene.prepared.counts.triangles;
    // Shading a pixel costs about twice as much as finding one sample's triangle.
    let passes = if illumination.is_some() { 2 + view_scene.options.samples() } else { 1 };
    let draw = || render_tiles(view_scene, illumination, target);
    if work * passes as u64 > WORTH_SHARING { draw() } else { parallel::alone(draw) }
}

fn render_tiles(view_scene: &ViewScene, illumination: Option<&Illumination>, target: Target) -> Stats {
    let plan = Plan::new(view_scene, illumination, &target);
    let optics = Optics::new(view_scene, &plan.offsets, plan.words_a_pixel());
    let covered = AtomicU64::new(0);
    let shaded = AtomicU64::new(0);

    // Quick tiles go last, where they even out the threads' loads: blank ones, and before them those with few
    // triangles, or else far from the middle.
    let mut tiles: Vec<_> = target.tiles(&optics.tiling).into_iter().enumerate().collect();
    tiles.sort_by_cached_key(|&(index, _)| {
        (optics.is_blank(index), optics.triangles_in(index).leading_zeros(), optics.tiling.centre_distance_key(index))
    });
    parallel::for_each(tiles, |(index, mut target)| {
        let whole = optics.tiling.rect(index);
        optics.for_each_part(view_scene, index, |pixels, tile_view| {
            let mut part = target.part(Rect { x: pixels.x - whole.x, y: pixels.y - whole.y, ..pixels });
            let Some(tile_view) = tile_view else { return plan.draw_blank(pixels, &mut part) };
            let counts = Tile::with_grids(&plan.offsets, |tiles| plan.draw_tile(tile_view, tiles, &mut part));
            covered.fetch_add(counts.covered, Relaxed);
            shaded.fetch_add(counts.shaded, Relaxed);
        });
    });
    Stats { covered_pixels: covered.into_inner(), shaded: shaded.into_inner(), ..view_scene.prepared.counts.clone() }
}

/// Which grids of samples a view's outputs need, and which of those are drawn together.
struct Plan<'a> {
    view_scene: &'a ViewScene<'a>,
    illumination: Option<&'a Illumination<'a>>,
    /// The offset of each grid. Those of the lit outputs come first, and the pixels' centres last if `has_centres`.
    offsets: Vec<[f32; 2]>,
    /// How many grids the lit outputs have.
    samples: usize,
    /// Whether any output is not lit, and so comes from the pixels' centres.
    has_centres: bool,
    /// Whether any output needs more than depth.
    needs_ids: bool,
    /// Whether any output is shaded.
    has_shaded: bool,
    /// Whether the lit outputs see other surfaces than the rest do, and so need a pass of their own.
    blends: bool,
}

impl<'a> Plan<'a> {
    fn new(view_scene: &'a ViewScene, illumination: Option<&'a Illumination>, target: &Target) -> Self {
        let is_lit = illumination.is_some();
        let mut offsets = if is_lit { sample_offsets(view_scene.options.samples()).to_vec() } else { Vec::new() };
        let samples = offsets.len();
        let has_centres = !is_lit || target.outputs().any(|output| !output.is_lit());
        if has_centres && samples != 1 {
            offsets.push([0.0; 2]);
        }
        let needs_ids = target.outputs().any(Output::needs_source);
        let has_shaded = target.outputs().any(Output::is_shaded);
        let blends = is_lit && !visibility::is_same_for_color(view_scene);
        Self { view_scene, illumination, offsets, samples, has_centres, needs_ids, has_shaded, blends }
    }

    /// About how many 32-bit words a pixel takes while its tile is worked on.
    fn words_a_pixel(&self) -> usize {
        // A sample has a key and a primitive ID of two words, and so has each blended fragment. The layers that are
        // allowed for are an empirical balance with the set-up that smaller tiles repeat.
        let words_a_sample = if self.needs_ids { 3 } else { 1 };
        let blended_layers = if self.blends { self.samples + 2 } else { 0 };
        words_a_sample * (self.samples.max(1) + blended_layers)
    }

    /// Draws every output of one tile.
    fn draw_tile(&self, tile_view: &TileView, tiles: &mut [Tile], target: &mut TargetTile) -> Counts {
        let view_scene = self.view_scene;
        let whole = Rect { x: 0, y: 0, ..tile_view.rect };
        let centres = tiles.len() - 1..;
        let shade = |visible: Visible, writer: &mut PixelWriter| {
            color::resolve::draw(view_scene, tile_view, self.illumination, visible, writer)
        };
        // With one sample, colour comes from the same G-buffer as albedo and the shading normal.
        let is_shaded_together = self.samples == 1 && !self.blends;

        if !self.blends {
            visibility::draw_solid(view_scene, tile_view, tiles, self.needs_ids);
        } else if self.has_centres {
            visibility::draw_solid(view_scene, tile_view, &mut tiles[centres.clone()], true);
        }
        let mut covered_centres = None;
        if self.has_centres {
            covered_centres = Some(resolve::draw(view_scene, tile_view, &tiles[centres.start], target));
            if self.has_shaded && !is_shaded_together {
                let mut writer = PixelWriter::new(view_scene, tile_view.pixels, target, |output| !output.is_lit());
                shade(Visible { part: whole, tiles: &tiles[centres], stacks: None }, &mut writer);
            }
        }

        let mut counts = Counts::default();
        if self.samples > 0 {
            let tiles = &mut tiles[..self.samples];
            let is_written = |output: Output| output.is_lit() || is_shaded_together;
            let mut writer = PixelWriter::new(view_scene, tile_view.pixels, target, is_written);
            writer.is_gamma_encoded = self.illumination.is_some_and(|illumination| illumination.fixed.is_none());
            if self.blends {
                visibility::draw_for_blending(view_scene, tile_view, tiles, |part, tiles, stacks| {
                    let of_part = shade(Visible { part, tiles, stacks: Some(stacks) }, &mut writer);
                    counts.covered += of_part.covered;
                    counts.shaded += of_part.shaded;
                });
            } else {
                visibility::add_sky(view_scene, tile_view, tiles);
                counts = shade(Visible { part: whole, tiles, stacks: None }, &mut writer);
            }
        }
        Counts { covered: covered_centres.unwrap_or(counts.covered), ..counts }
    }

    /// Writes "nothing is hit" over a tile.
    fn draw_blank(&self, pixels: Rect, target: &mut TargetTile) {
        for (output, rows) in target.images_of(|output| !output.is_shaded()) {
            rows.into_iter().for_each(|row| row.fill(output.blank_byte()));
        }
        if self.has_shaded {
            let mut writer = PixelWriter::new(self.view_scene, pixels, target, |_| true);
            (0..pixels.height).for_each(|y| writer.write_blank([0, y], pixels.width));
        }
    }
}
