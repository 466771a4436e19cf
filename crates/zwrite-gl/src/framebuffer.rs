//! The framebuffer: kept tile by tile, cleared lazily, and loaded into a working tile for each batch of draws.

use std::borrow::Borrow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zwrite_core::simd::dispatch;
use zwrite_core::{Compare, MAX_IMAGE_SIZE, memory, parallel};
use zwrite_raster::{Bins, DepthTest, Rect, Tile, Tiling, Triangles};

use crate::draw::Draw;
use crate::error::PipelineError;
use crate::stats::DrawStats;
use crate::storage::{ClearPolicy, DepthFormat, DepthStorage};
use crate::stored_tile::{Load, Store, StoredTile};

/// A tile's width and height. The size is empirical: a small draw loads little, and a tile's 64 KiB of colour and depth
/// stay in cache.
const TILE_SIZE: [usize; 2] = [128, 64];

/// A colour buffer and, unless it is left out, a depth buffer. A new one is transparent black, at depth 1.
#[derive(Clone)]
pub struct Framebuffer {
    tiling: Tiling,
    /// The depth buffer's format, if there is a depth buffer.
    format: Option<DepthFormat>,
    tiles: Vec<StoredTile>,
    /// The RGBA bytes of the last clear.
    clear_color: i32,
    /// How many tiles of depths clears have written.
    real_clears: u64,
}

fn check_unit_range(name: &'static str, values: &[f32]) -> Result<(), PipelineError> {
    match values.iter().find(|value| !(0.0..=1.0).contains(*value)) {
        Some(&value) => Err(PipelineError::NotUnit { name, value }),
        None => Ok(()),
    }
}

impl Framebuffer {
    /// A framebuffer with float depth, cleared lazily.
    pub fn new(width: usize, height: usize) -> Result<Self, PipelineError> {
        Self::with_depth(width, height, DepthStorage::default(), ClearPolicy::default())
    }

    /// A framebuffer with this depth format and clear policy. `AlternateSign` and `FrameOffset` need a unorm format.
    pub fn with_depth(
        width: usize,
        height: usize,
        storage: DepthStorage,
        policy: ClearPolicy,
    ) -> Result<Self, PipelineError> {
        if storage.steps().is_none() && matches!(policy, ClearPolicy::AlternateSign | ClearPolicy::FrameOffset) {
            return Err(PipelineError::NeedsUnorm(policy));
        }
        let clear_depth = storage.steps().unwrap_or(1) as f32;
        let format = DepthFormat { storage, policy, frame: 0, clear_depth };
        Ok(Self { format: Some(format), ..Self::without_depth(width, height)? })
    }

    /// A framebuffer with colour alone, for 2D. Its draws must have the depth test off.
    pub fn without_depth(width: usize, height: usize) -> Result<Self, PipelineError> {
        if ![width, height].iter().all(|side| (1..=MAX_IMAGE_SIZE).contains(side)) {
            return Err(PipelineError::Size { width, height });
        }
        let tiling = Tiling { image: [width, height], tile: TILE_SIZE };
        Ok(Self {
            tiling,
            format: None,
            tiles: vec![StoredTile::default(); tiling.count()],
            clear_color: 0,
            real_clears: 0,
        })
    }

    /// The width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        self.tiling.image
    }

    /// How depth is kept and cleared, if there is a depth buffer.
    pub fn depth_buffer(&self) -> Option<(DepthStorage, ClearPolicy)> {
        self.format.map(|format| (format.storage, format.policy))
    }

    /// How many times a clear has had to write a tile of depths, which the clear policies try to avoid.
    pub fn tiles_really_cleared(&self) -> u64 {
        self.real_clears
    }

    fn format(&self) -> Result<DepthFormat, PipelineError> {
        self.format.ok_or(PipelineError::NoDepthBuffer)
    }

    /// A depth test that serves only to round depths to the storage's steps, as fragments' depths are rounded.
    fn rounding(&self) -> DepthTest {
        let steps = self.format.and_then(|format| format.storage.steps()).unwrap_or(0) as f32;
        DepthTest { range: [0.0, 1.0], steps, ..DepthTest::only(Compare::Always) }
    }

    fn pixel_count(&self) -> usize {
        let [width, height] = self.size();
        width * height
    }

    /// Checks that an image of `given` pixels is the size of the framebuffer.
    fn check_size(&self, name: &'static str, given: usize) -> Result<(), PipelineError> {
        let expected = self.pixel_count();
        if given == expected { Ok(()) } else { Err(PipelineError::Length { name, given, expected }) }
    }

    /// Clears colour, to RGBA from 0 to 1, and depth. `None` leaves that buffer alone.
    pub fn clear(
        &mut self,
        color: impl Into<Option<[f32; 4]>>,
        depth: impl Into<Option<f32>>,
    ) -> Result<(), PipelineError> {
        let color = color.into();
        let depth = depth.into();
        check_unit_range("color", color.as_slice().as_flattened())?;
        check_unit_range("depth", depth.as_slice())?;
        if let Some(color) = color {
            self.clear_color = i32::from_le_bytes(color.map(|channel| (channel * 255.0).round_ties_even() as u8));
            self.tiles.iter_mut().for_each(|stored| stored.colors.clear());
        }
        if let Some((depth, format)) = depth.zip(self.format) {
            let clear_depth = self.rounding().stored_key(depth);
            let format = DepthFormat { frame: format.frame.wrapping_add(1), clear_depth, ..format };
            for stored in &mut self.tiles {
                self.real_clears += u64::from(stored.depth.clear(&format));
            }
            self.format = Some(format);
            if format.policy == ClearPolicy::Full {
                self.write_depth(format, |_, row| row.fill(clear_depth));
            }
        }
        Ok(())
    }

    /// Clears depth to an image from 0 to 1, row by row, into which objects then sink.
    pub fn clear_depth_to_image(&mut self, image: &[f32]) -> Result<(), PipelineError> {
        let format = self.format()?;
        if !matches!(format.policy, ClearPolicy::Tiles | ClearPolicy::Full) {
            return Err(PipelineError::NeedsScalarClear(format.policy));
        }
        self.check_size("depth", image.len())?;
        check_unit_range("depth", image)?;
        let rounding = self.rounding();
        self.write_depth(format, |first, row| {
            row.iter_mut().zip(&image[first..]).for_each(|(to, &from)| *to = rounding.stored_key(from))
        });
        Ok(())
    }

    /// Clears colour to an image, row by row.
    pub fn clear_color_to_image(&mut self, image: &[[u8; 4]]) -> Result<(), PipelineError> {
        self.check_size("color", image.len())?;
        let tiling = self.tiling;
        parallel::for_each(self.tiles.iter_mut().enumerate(), |(index, stored)| {
            let rect = tiling.rect(index);
            stored.colors.clear();
            for y in rect.rows() {
                let row = &image[y * tiling.image[0]..][rect.columns()];
                stored.colors.extend(row.iter().map(|&pixel| i32::from_le_bytes(pixel)));
            }
        });
        Ok(())
    }

    /// Writes every depth. `fill` gets the index in the image of a tile row's first pixel, and that row.
    fn write_depth(&mut self, format: DepthFormat, fill: impl Fn(usize, &mut [f32]) + Sync) {
        let tiling = self.tiling;
        self.real_clears += self.tiles.len() as u64;
        parallel::for_each(self.tiles.iter_mut().enumerate(), |(index, stored)| {
            Tile::with(|tile| {
                let rect = tiling.rect(index);
                tile.rect = rect;
                rect.rows().enumerate().for_each(|(row, y)| fill(y * tiling.image[0] + rect.x, tile.keys_mut(row)));
                stored.depth.store(&format, [rect.width, rect.height], &tile.planes.keys);
            });
        });
    }

    /// Runs one draw, and returns its fragment counts.
    pub fn draw(&mut self, draw: &Draw) -> Result<DrawStats, PipelineError> {
        Ok(self.submit_all(&[draw])?[0])
    }

    /// Draws each in turn, which is much quicker for many small draws than a call each. If any is wrong, none is drawn.
    pub fn submit<'a>(&mut self, draws: &[impl Borrow<Draw<'a>>]) -> Result<Vec<DrawStats>, PipelineError> {
        self.submit_all(&draws.iter().map(Borrow::borrow).collect::<Vec<_>>())
    }

    fn submit_all(&mut self, draws: &[&Draw]) -> Result<Vec<DrawStats>, PipelineError> {
        draws.iter().try_for_each(|draw| draw.state.check())?;
        if self.format.is_none() && draws.iter().any(|draw| draw.state.depth_test) {
            return Err(PipelineError::DepthTestWithoutBuffer);
        }
        let tiling = self.tiling;
        let triangles: Vec<_> = draws.iter().map(|draw| draw.triangles(tiling.image)).collect();
        let batch = Batch {
            draws,
            triangles: &triangles,
            bins: Bins::new(&triangles, &tiling),
            format: self.format,
            steps: self.rounding().steps,
            clear_color: self.clear_color,
            counts: memory::zeroed(draws.len()),
        };
        let touched: Vec<_> =
            self.tiles.iter_mut().enumerate().filter(|(index, _)| batch.bins.runs(*index).next().is_some()).collect();
        parallel::for_each(touched, |(index, stored)| batch.draw_tile(index, tiling.rect(index), stored));
        Ok(batch.into_stats())
    }

    /// Calls `read` on each tile, with its rectangle and its rows of `image`. Threads take a row of tiles at a time.
    fn read_tiles<T: Send>(
        &self,
        image: &mut [T],
        read: impl Fn(&StoredTile, Rect, &mut dyn Iterator<Item = &mut [T]>) + Sync,
    ) {
        let width = self.size()[0];
        let tiles_across = self.tiling.across();
        parallel::for_each(image.chunks_mut(width * TILE_SIZE[1]).enumerate(), |(tile_row, pixels)| {
            for index in tile_row * tiles_across..(tile_row + 1) * tiles_across {
                let rect = self.tiling.rect(index);
                read(&self.tiles[index], rect, &mut pixels.chunks_mut(width).map(|row| &mut row[rect.columns()]));
            }
        });
    }

    /// Copies the colours, row by row from the top, as they were written: there is no sRGB step.
    pub fn read_color(&self, image: &mut [[u8; 4]]) -> Result<(), PipelineError> {
        self.check_size("the image", image.len())?;
        self.read_tiles(image, |stored, rect, rows| {
            let mut stored_rows = stored.colors.chunks(rect.width);
            rows.for_each(|row| match stored_rows.next() {
                Some(stored_row) => row.copy_from_slice(bytemuck::cast_slice(stored_row)),
                None => row.fill(self.clear_color.to_le_bytes()),
            });
        });
        Ok(())
    }

    /// Copies the depths, from 0 to 1, row by row from the top.
    pub fn read_depth(&self, image: &mut [f32]) -> Result<(), PipelineError> {
        let format = self.format()?;
        let steps = self.rounding().steps.max(1.0);
        self.check_size("the image", image.len())?;
        self.read_tiles(image, |stored, rect, rows| {
            Tile::with(|tile| {
                tile.rect = rect;
                dispatch(Load { stored, tile, depth: Some(format), clear_color: None });
                for (y, row) in rows.enumerate() {
                    row.iter_mut().zip(tile.keys(y)).for_each(|(depth, in_steps)| *depth = in_steps / steps);
                }
            });
        });
        Ok(())
    }

    /// The colours in a new image.
    pub fn color(&self) -> Vec<[u8; 4]> {
        let mut image = vec![[0; 4]; self.pixel_count()];
        self.read_color(&mut image).expect("it has the right size");
        image
    }

    /// The depths in a new image.
    pub fn depth(&self) -> Result<Vec<f32>, PipelineError> {
        let mut image = vec![0.0; self.pixel_count()];
        self.read_depth(&mut image).map(|()| image)
    }
}

impl std::fmt::Debug for Framebuffer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Framebuffer({:?}, {:?})", self.size(), self.depth_buffer())
    }
}

/// Draws that are submitted together and binned to tiles, so that each tile is loaded and stored once for them all.
struct Batch<'a> {
    draws: &'a [&'a Draw<'a>],
    /// Each draw's triangles.
    triangles: &'a [Triangles<'a>],
    bins: Bins,
    format: Option<DepthFormat>,
    /// The steps of the depth format, or 0 for floats.
    steps: f32,
    clear_color: i32,
    /// Each draw's fragments that have passed, and that have been shaded.
    counts: Vec<[AtomicU64; 2]>,
}

impl Batch<'_> {
    /// Loads what the draws need of the tile at `index`, runs them in order, and stores what they may have changed.
    fn draw_tile(&self, index: usize, rect: Rect, stored: &mut StoredTile) {
        // A bin's entry is a draw's index and a triangle's, and each run of entries is from one draw.
        let runs: Vec<_> = self.bins.runs(index).map(|binned| (binned[0][0] as usize, binned)).collect();
        let draws = || runs.iter().map(|&(draw, _)| self.draws[draw]);
        let writes_color = draws().any(Draw::writes_color);
        let depth_to_load = self.format.filter(|_| draws().any(|draw| draw.state.depth_test));
        let depth_to_store = self.format.filter(|_| draws().any(Draw::writes_depth));
        Tile::with(|tile| {
            tile.rect = rect;
            dispatch(Load {
                stored,
                tile,
                depth: depth_to_load,
                clear_color: writes_color.then_some(self.clear_color),
            });
            let mut any_passed = false;
            for &(draw, binned) in &runs {
                let stats = self.draws[draw].draw_tile(&self.triangles[draw], binned, self.steps, tile);
                any_passed |= stats.passed > 0;
                let [passed, shaded] = &self.counts[draw];
                passed.fetch_add(stats.passed, Relaxed);
                shaded.fetch_add(stats.shaded, Relaxed);
            }
            if any_passed {
                dispatch(Store { stored, tile, depth: depth_to_store, colors: writes_color });
            }
        });
    }

    fn into_stats(self) -> Vec<DrawStats> {
        let stats =
            |[passed, shaded]: [AtomicU64; 2]| DrawStats { passed: passed.into_inner(), shaded: shaded.into_inner() };
        self.counts.into_iter().map(stats).collect()
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;
    use zwrite_raster::Cull;

    use super::*;
    use crate::state::State;

    fn full_screen(depth: f32) -> Draw<'static> {
        let positions = vec![[-1.0, -1.0, depth, 1.0], [3.0, -1.0, depth, 1.0], [-1.0, 3.0, depth, 1.0]];
        Draw::new(positions, vec![[0, 1, 2]]).unwrap()
    }

    #[test]
    fn drawn_and_cleared_depths_round_to_the_same_nearest_step() {
        let mut rng = fastrand::Rng::with_seed(1);
        for &storage in DepthStorage::VARIANTS {
            let mut target = Framebuffer::with_depth(3, 2, storage, ClearPolicy::Tiles).unwrap();
            // Multiples of 1/256 times 255 or 65,535 are exact in `f32`, and 0.5 is a tie in every format.
            for depth in [0.0, 0.5, 1.0].into_iter().chain((0..40).map(|_| f32::from(rng.u8(..)) / 256.0)) {
                let expected = storage.steps().map(f64::from).map_or(depth, |steps| {
                    let product = (f64::from(depth) * steps) as f32;
                    (f64::from(product).round_ties_even() / steps) as f32
                });
                target.clear(None, 1.0).unwrap();
                target.draw(&full_screen(depth)).unwrap();
                assert_eq!(target.depth().unwrap(), [expected; 6], "{storage} at {depth}");
                target.clear(None, depth).unwrap();
                assert_eq!(target.depth().unwrap(), [expected; 6], "{storage} at {depth}");
            }
        }
    }

    #[test]
    fn surfaces_within_one_step_fight() {
        let less = State { compare: Compare::Less, ..State::OPAQUE };
        for (storage, passed) in [(DepthStorage::Unorm8, 0), (DepthStorage::Unorm16, 6)] {
            let mut target = Framebuffer::with_depth(3, 2, storage, ClearPolicy::Tiles).unwrap();
            let stats = target.submit(&[100.4, 99.6].map(|step| full_screen(step / 255.0).with_state(less))).unwrap();
            assert_eq!([stats[0].passed, stats[1].passed], [6, passed]);
        }
    }

    #[test]
    fn images_come_back_across_tile_borders() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut target = Framebuffer::new(TILE_SIZE[0] + 3, TILE_SIZE[1] + 2).unwrap();
        let depths: Vec<_> = (0..target.pixel_count()).map(|_| rng.f32()).collect();
        let colors: Vec<_> = (0..target.pixel_count()).map(|_| rng.u32(..).to_le_bytes()).collect();
        target.clear_depth_to_image(&depths).unwrap();
        target.clear_color_to_image(&colors).unwrap();
        let query = target.draw(&full_screen(0.25).with_state(State::QUERY)).unwrap();
        assert_eq!(query.passed as usize, depths.iter().filter(|&&depth| depth >= 0.25).count());
        assert!(target.depth().unwrap() == depths && target.color() == colors);
    }

    #[test]
    fn each_refusal_has_its_own_error() {
        let mut target = Framebuffer::without_depth(2, 2).unwrap();
        assert_eq!(target.depth(), Err(PipelineError::NoDepthBuffer));
        let mut error = |state| target.draw(&full_screen(0.5).with_state(state)).unwrap_err();
        assert_eq!(error(State::OPAQUE), PipelineError::DepthTestWithoutBuffer);
        assert_eq!(error(State { bias: [0.0, f32::NAN], ..State::OVERLAY }), PipelineError::BiasNotFinite);
        assert_eq!(error(State { cull: Cull::Material, ..State::OVERLAY }), PipelineError::MaterialCullWithoutScene);
        assert_eq!(PipelineError::TooManyTriangles.to_string(), "a draw can have at most 2147483647 triangles");
    }
}
