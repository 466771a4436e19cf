//! The image that a method draws on. Every fragment put on it is really shaded, as it would be in a forward renderer.

use zwrite_core::interrupt::{Pace, checkpoint};
use zwrite_raster::{Fragment, PrimitiveId, STRIDE, TieBreaker, Tile, Tiling, View};

use crate::camera::optics::TileView;
use crate::color::canvas::Canvas;
use crate::gbuffer::resolve;
use crate::request::error::RenderError;
use crate::request::frame::Stats;
use crate::request::target::Target;
use crate::shading::{ShadeSample, Shading, Want};
use crate::view::view_scene::ViewScene;

/// Fragments that are shaded at a time.
const BATCH: usize = 1024;

/// A fragment's place is its pixel's number, row by row.
pub(super) struct Sheet<'a> {
    pub width: usize,
    pub height: usize,
    /// The key of a pixel that shows nothing.
    pub empty: f32,
    /// What each pixel shows.
    shown: Vec<(f32, PrimitiveId)>,
    overdraw: Vec<u32>,
    tie_breaker: TieBreaker<'a>,
    /// These are used only if colour is wanted.
    shading: Option<Shading<'a>>,
    colors: Vec<[f32; 4]>,
    waiting: Vec<ShadeSample>,
    pace: Pace,
}

/// What drawing came to; see [`Survey`](super::Survey).
pub(crate) struct Drawn {
    pub stats: Stats,
    pub overdraw: Vec<u32>,
    pub bytes: usize,
}

impl Sheet<'_> {
    /// Lets `draw` draw, and then writes the outputs. `draw` says how much memory it worked in.
    pub(super) fn with(
        view_scene: &ViewScene,
        target: Target,
        draw: impl FnOnce(&mut Sheet) -> Result<usize, RenderError>,
    ) -> Result<Drawn, RenderError> {
        let projection = *view_scene.camera.projection();
        let ([width, height], empty) = (projection.size, projection.empty_key());
        let tiling = Tiling::new(width, height, 1, 7);
        let view = View::new(&projection, &[], tiling.into());
        let tile_view = |index| TileView::of_pinhole(projection, &view, index, tiling.rect(index));
        let (whole, illumination) = (tile_view(0), crate::prepass::illumination_for(view_scene, &target));
        let mut sheet = Sheet {
            width,
            height,
            empty,
            shown: vec![(empty, PrimitiveId::default()); width * height],
            overdraw: vec![0; width * height],
            tie_breaker: whole.tie_breaker(view_scene),
            shading: illumination.as_ref().map(|lights| Shading {
                view_scene,
                tile_view: &whole,
                want: Want::Lit(lights),
            }),
            colors: vec![[0.0; 4]; if illumination.is_some() { width * height } else { 0 }],
            waiting: Vec::new(),
            pace: Pace::default(),
        };
        let bytes = draw(&mut sheet)?;
        sheet.shade_waiting();

        let mut stats = view_scene.prepared.counts.clone();
        for (index, mut target) in target.tiles(&tiling).into_iter().enumerate() {
            checkpoint();
            let tile_view = &tile_view(index);
            let places = (0..tile_view.rect.height).flat_map(|y| {
                (0..tile_view.rect.width)
                    .map(move |x| (y * STRIDE + x, (tile_view.rect.y + y) * width + tile_view.rect.x + x))
            });
            let covered = places.filter(|&(_, pixel)| sheet.overdraw[pixel] > 0);
            Tile::with(|tile| {
                tile.clear(tile_view.rect, empty);
                for (place, pixel) in covered.clone() {
                    tile.set(Fragment { place: place as u32, key: sheet.shown[pixel].0, source: sheet.shown[pixel].1 });
                }
                stats.covered_pixels += resolve::draw(view_scene, tile_view, tile, &mut target);
            });
            if illumination.is_some() {
                Canvas::with(tile_view.rect, 1, |canvas| {
                    covered.for_each(|(place, pixel)| canvas.add(place, sheet.colors[pixel], 1.0));
                    canvas.finish(view_scene, &mut target);
                });
            }
        }
        let shaded = if illumination.is_some() { sheet.overdraw.iter().copied().map(u64::from).sum() } else { 0 };
        Ok(Drawn { stats: Stats { shaded, ..stats }, overdraw: sheet.overdraw, bytes })
    }

    /// Shades a fragment and shows it, whatever was there.
    #[inline]
    pub(super) fn put(&mut self, Fragment { place, key, source }: Fragment) {
        self.pace.count(1);
        self.shown[place as usize] = (key, source);
        self.overdraw[place as usize] += 1;
        if self.shading.is_some() {
            self.waiting.push(ShadeSample { position: self.position(place), key, source });
            if self.waiting.len() == BATCH {
                self.shade_waiting();
            }
        }
    }

    /// The depth test: puts a fragment if it is in front of what its pixel shows.
    #[inline]
    pub(super) fn put_if_nearer(&mut self, fragment: Fragment) {
        let mut held = self.shown[fragment.place as usize];
        if self.test_depth(&mut held, fragment) {
            self.put(fragment);
        }
        self.shown[fragment.place as usize] = held;
    }

    /// Tests a fragment against the key and source that its pixel holds, updates those, and says whether it has won.
    #[inline]
    pub(super) fn test_depth(
        &mut self,
        held: &mut (f32, PrimitiveId),
        Fragment { place, key, source }: Fragment,
    ) -> bool {
        let has_won = key > self.empty && (held.0 <= self.empty || self.wins(place, (key, source), *held));
        // Whichever of two coplanar faces is shown, the pixel has the nearer one's depth.
        *held = (held.0.max(key), if has_won { source } else { held.1 });
        has_won
    }

    /// Whether one fragment of a pixel, given by its key and source, is in front of another or wins their tie.
    #[inline]
    pub(super) fn wins(&mut self, place: u32, one: (f32, PrimitiveId), other: (f32, PrimitiveId)) -> bool {
        self.pace.count(1);
        self.tie_breaker.compare(self.position(place), one, other).then(other.1.cmp(&one.1)).is_gt()
    }

    #[inline]
    fn position(&self, place: u32) -> [f32; 2] {
        [place % self.width as u32, place / self.width as u32].map(|at| at as f32)
    }

    /// The memory of the depth buffer, for a method that uses it as one.
    pub(super) fn depth_bytes(&self) -> usize {
        size_of_val(&self.shown[..])
    }

    fn shade_waiting(&mut self) {
        let Some(shading) = self.shading else { return };
        for (spot, color) in self.waiting.iter().zip(shading.spots(&self.waiting)) {
            self.colors[spot.position[1] as usize * self.width + spot.position[0] as usize] = color;
        }
        self.waiting.clear();
    }
}
