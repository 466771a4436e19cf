//! The render target of the classic methods: the surface, depth and colour that each pixel shows.
//!
//! Every fragment that is written is really shaded, as it would be in a forward renderer, so overdraw has its true cost.
//! Depths are held as keys, which are linear across the image and greater for nearer surfaces.

use zwrite_core::interrupt::{Pace, checkpoint};
use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_raster::{Fragment, PrimitiveId, Rect, STRIDE, TieBreaker, Tile, Tiling, View};

use crate::camera::optics::TileView;
use crate::color;
use crate::color::pixels::PixelWriter;
use crate::color::resolve::Visible;
use crate::gbuffer::resolve;
use crate::request::error::RenderError;
use crate::request::frame::Stats;
use crate::request::output::Output;
use crate::request::target::Target;
use crate::shading::shader::Shader;
use crate::shading::{ShadeOutput, ShadeSample, Shading};
use crate::view::view_scene::ViewScene;

/// The number of fragments that are shaded at a time.
const SHADING_BATCH: usize = 1024;
/// The 32-bit words that a pixel is taken to need while its tile is resolved, which sets the size of the tiles.
const WORDS_PER_PIXEL: usize = 7;

/// A depth key, and the primitive that it belongs to.
pub(super) type DepthSample = (f32, PrimitiveId);

/// A whole image that fragments are written to. A fragment's place is its pixel's index, row by row.
pub(super) struct ForwardTarget<'a> {
    /// The width in pixels.
    pub width: usize,
    /// The height in pixels.
    pub height: usize,
    /// The depth key of a pixel that shows nothing. A fragment must have a greater one to be drawn.
    pub empty_key: f32,
    /// The depth key and the primitive that each pixel shows.
    shown: Vec<DepthSample>,
    /// How many fragments have been written to each pixel.
    overdraw: Vec<u32>,
    tie_breaker: TieBreaker<'a>,
    /// The shader, if colour is wanted.
    shader: Option<Shader<'a>>,
    /// Each pixel's shaded colour, with an alpha of 1 where it shows anything. It is empty unless colour is wanted.
    colors: Vec<[f32; 4]>,
    /// The fragments that have been written but not yet shaded, in order.
    unshaded: Vec<ShadeSample>,
    pace: Pace,
}

/// What a classic method reports about a view, for a [`Survey`](super::Survey).
pub(crate) struct MethodReport {
    /// The frame's statistics.
    pub stats: Stats,
    /// How many fragments were written to each pixel.
    pub overdraw: Vec<u32>,
    /// The bytes of memory that the method worked in.
    pub bytes: usize,
}

impl ForwardTarget<'_> {
    /// Calls `draw` with an empty target, and then writes the outputs. `draw` returns its bytes of working memory.
    pub(super) fn with(
        view_scene: &ViewScene,
        target: Target,
        draw: impl FnOnce(&mut ForwardTarget) -> Result<usize, RenderError>,
    ) -> Result<MethodReport, RenderError> {
        let projection = *view_scene.camera.projection();
        let [width, height] = projection.size;
        let empty_key = projection.empty_key();
        let tiling = Tiling::new(width, height, 1, WORDS_PER_PIXEL);
        let view = View::new(&projection, &[], tiling.into());
        let tile_view = |index| TileView::of_pinhole(projection, &view, index, tiling.rect(index));
        // The first tile starts at the image's corner, so positions relative to it serve for the whole image.
        let image_view = tile_view(0);
        let illumination = crate::prepass::illumination_for(view_scene, &target);
        let wants_color = illumination.is_some();
        let mut forward = ForwardTarget {
            width,
            height,
            empty_key,
            shown: vec![(empty_key, PrimitiveId::default()); width * height],
            overdraw: vec![0; width * height],
            tie_breaker: image_view.tie_breaker(view_scene),
            shader: illumination.as_ref().map(|lights| {
                let outputs = &[ShadeOutput::Lit];
                Shader::new(Shading { view_scene, tile_view: &image_view, outputs, illumination: Some(lights) })
            }),
            colors: vec![[0.0; 4]; if wants_color { width * height } else { 0 }],
            unshaded: Vec::new(),
            pace: Pace::default(),
        };
        let bytes = draw(&mut forward)?;
        forward.flush_shading();

        let mut stats = view_scene.prepared.counts.clone();
        for (index, mut target) in target.tiles(&tiling).into_iter().enumerate() {
            checkpoint();
            let tile_view = &tile_view(index);
            Tile::with(|tile| {
                forward.copy_to_tile(tile_view.rect, tile);
                stats.covered_pixels += resolve::draw(view_scene, tile_view, tile, &mut target);
                let mut writer = PixelWriter::new(view_scene, tile_view.rect, &mut target, |output| !output.is_lit());
                let part = Rect { x: 0, y: 0, ..tile_view.rect };
                let visible = Visible { part, tiles: std::slice::from_ref(tile), stacks: None };
                color::resolve::draw(view_scene, tile_view, None, visible, &mut writer);
            });
            let writer = PixelWriter::new(view_scene, tile_view.rect, &mut target, Output::is_lit);
            dispatch(WriteColors { forward: &forward, rect: tile_view.rect, writer });
        }
        stats.shaded = if wants_color { forward.overdraw.iter().copied().map(u64::from).sum() } else { 0 };
        Ok(MethodReport { stats, overdraw: forward.overdraw, bytes })
    }

    /// The pixels in `rect` that show something, each as its place in a tile and its index in the image.
    fn covered_pixels(&self, rect: Rect) -> impl Iterator<Item = (usize, usize)> {
        let width = self.width;
        let row = move |y: usize| (0..rect.width).map(move |x| (y * STRIDE + x, (rect.y + y) * width + rect.x + x));
        (0..rect.height).flat_map(row).filter(|&(_, pixel)| self.overdraw[pixel] > 0)
    }

    /// Makes `tile` hold the depth keys and primitives in `rect`.
    fn copy_to_tile(&self, rect: Rect, tile: &mut Tile) {
        tile.clear(rect, self.empty_key);
        for (place, pixel) in self.covered_pixels(rect) {
            let (key, source) = self.shown[pixel];
            tile.set(Fragment { place: place as u32, key, source });
        }
    }

    /// The place of the pixel in column `x` and row `y`, which must be in the image.
    #[inline]
    pub(super) fn place(&self, x: i64, y: usize) -> u32 {
        debug_assert!((0..self.width as i64).contains(&x) && y < self.height, "({x}, {y}) is outside the image");
        (y * self.width) as u32 + x as u32
    }

    /// Writes and shades a fragment, with no depth test.
    #[inline]
    pub(super) fn put(&mut self, Fragment { place, key, source }: Fragment) {
        self.pace.count(1);
        self.shown[place as usize] = (key, source);
        self.overdraw[place as usize] += 1;
        if self.shader.is_some() {
            self.unshaded.push(ShadeSample { position: self.position(place), key, source });
            if self.unshaded.len() == SHADING_BATCH {
                self.flush_shading();
            }
        }
    }

    /// Writes and shades a fragment if it passes the depth test against what its pixel shows.
    #[inline]
    pub(super) fn put_if_nearer(&mut self, fragment: Fragment) {
        let mut stored = self.shown[fragment.place as usize];
        if self.test_depth(&mut stored, fragment) {
            self.put(fragment);
        }
        self.shown[fragment.place as usize] = stored;
    }

    /// The depth test. Updates the sample that is `stored` for a fragment's pixel, and returns whether it passed.
    #[inline]
    pub(super) fn test_depth(&mut self, stored: &mut DepthSample, Fragment { place, key, source }: Fragment) -> bool {
        let (stored_key, stored_source) = *stored;
        let pixel_is_empty = stored_key <= self.empty_key;
        let passes = key > self.empty_key && (pixel_is_empty || self.is_in_front(place, (key, source), *stored));
        // Whichever of two coplanar faces is shown, the pixel has the nearer one's depth.
        *stored = (stored_key.max(key), if passes { source } else { stored_source });
        passes
    }

    /// Whether `sample` is nearer than `other` at a pixel. In a tie, the lesser primitive ID is in front.
    #[inline]
    pub(super) fn is_in_front(&mut self, place: u32, sample: DepthSample, other: DepthSample) -> bool {
        self.pace.count(1);
        let by_depth = self.tie_breaker.compare(self.position(place), sample, other);
        let by_primitive = other.1.cmp(&sample.1);
        by_depth.then(by_primitive).is_gt()
    }

    /// The column and row of a place.
    #[inline]
    fn position(&self, place: u32) -> [f32; 2] {
        let column = place % self.width as u32;
        let row = place / self.width as u32;
        [column as f32, row as f32]
    }

    /// The bytes of the depth buffer, for a method that uses this target as one.
    pub(super) fn depth_bytes(&self) -> usize {
        size_of_val(&self.shown[..])
    }

    /// Shades the fragments that are waiting. A later fragment's colour replaces an earlier one's.
    fn flush_shading(&mut self) {
        let Some(shader) = &mut self.shader else { return };
        shader.shade_list(&self.unshaded, &mut |sample, [r, g, b, _]| {
            let [column, row] = sample.position;
            self.colors[row as usize * self.width + column as usize] = [r, g, b, 1.0];
        });
        self.unshaded.clear();
    }
}

/// The kernel that writes a target's shaded colours to one tile of the lit outputs.
struct WriteColors<'a, 'b> {
    forward: &'a ForwardTarget<'b>,
    rect: Rect,
    writer: PixelWriter<'a>,
}

impl Kernel for WriteColors<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { forward, rect, mut writer } = self;
        for index in 0..writer.len() {
            for y in 0..rect.height {
                let row = &forward.colors[(rect.y + y) * forward.width..][rect.columns()];
                for x in (0..rect.width).step_by(L::N) {
                    let color = l.gather(
                        #[inline(always)]
                        |lane| row[(x + lane).min(rect.width - 1)],
                    );
                    writer.write_lit(l, index, [x, y], color);
                }
            }
        }
    }
}
