//! The framebuffer: kept tile by tile, cleared lazily, and loaded into a working tile for each batch of draws.

use std::borrow::Borrow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_core::{Compare, MAX_IMAGE_SIZE, memory, parallel};
use zwrite_raster::{Bins, DepthTest, Rect, STRIDE, Tile, Tiling};

use crate::draw::{Draw, DrawStats};
use crate::error::PipelineError;
use crate::storage::{ClearPolicy, DepthStorage, DepthTile, Format};

/// Small enough that a small draw loads little, and that colour and depth together stay in cache.
const TILE: [usize; 2] = [128, 64];

/// A colour buffer and, unless it is left out, a depth buffer. A new one is transparent black, at depth 1.
#[derive(Clone)]
pub struct Framebuffer {
    tiling: Tiling,
    format: Option<Format>,
    tiles: Vec<Kept>,
    clear_color: i32,
    real_clears: u64,
}

/// One tile between draws.
#[derive(Clone, Default)]
struct Kept {
    depth: DepthTile,
    /// Row by row; empty while it holds the clear colour.
    colors: Vec<i32>,
}

fn unit(name: &'static str, values: &[f32]) -> Result<(), PipelineError> {
    values
        .iter()
        .find(|value| !(0.0..=1.0).contains(*value))
        .map_or(Ok(()), |&value| Err(PipelineError::NotUnit { name, value }))
}

impl Framebuffer {
    /// With float depth, cleared lazily.
    pub fn new(width: usize, height: usize) -> Result<Self, PipelineError> {
        Self::with_depth(width, height, DepthStorage::default(), ClearPolicy::default())
    }

    /// With this kind of depth buffer.
    pub fn with_depth(
        width: usize,
        height: usize,
        storage: DepthStorage,
        policy: ClearPolicy,
    ) -> Result<Self, PipelineError> {
        if storage.steps().is_none() && matches!(policy, ClearPolicy::AlternateSign | ClearPolicy::FrameOffset) {
            return Err(PipelineError::NeedsUnorm(policy));
        }
        let format = Format { storage, policy, frame: 0, clear: storage.steps().unwrap_or(1) as f32 };
        Ok(Self { format: Some(format), ..Self::without_depth(width, height)? })
    }

    /// With colour alone, for 2D. Its draws must have the depth test off.
    pub fn without_depth(width: usize, height: usize) -> Result<Self, PipelineError> {
        if ![width, height].iter().all(|side| (1..=MAX_IMAGE_SIZE).contains(side)) {
            return Err(PipelineError::Size { width, height });
        }
        let tiling = Tiling { image: [width, height], tile: TILE };
        Ok(Self { tiling, format: None, tiles: vec![Kept::default(); tiling.count()], clear_color: 0, real_clears: 0 })
    }

    /// Pixels across and down.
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

    fn format(&self) -> Result<Format, PipelineError> {
        self.format.ok_or(PipelineError::Senseless("this framebuffer has no depth buffer"))
    }

    fn rounding(&self) -> DepthTest {
        let steps = self.format.and_then(|format| format.storage.steps()).unwrap_or(0) as f32;
        DepthTest { range: [0.0, 1.0], steps, ..DepthTest::only(Compare::Always) }
    }

    fn check_size(&self, name: &'static str, given: usize) -> Result<(), PipelineError> {
        let expected = self.size()[0] * self.size()[1];
        if given == expected { Ok(()) } else { Err(PipelineError::Length { name, given, expected }) }
    }

    /// Clears colour, to RGBA from 0 to 1, and depth. `None` leaves that buffer alone.
    pub fn clear(
        &mut self,
        color: impl Into<Option<[f32; 4]>>,
        depth: impl Into<Option<f32>>,
    ) -> Result<(), PipelineError> {
        let (color, depth) = (color.into(), depth.into());
        unit("color", color.as_slice().as_flattened())?;
        unit("depth", depth.as_slice())?;
        if let Some(color) = color {
            self.clear_color = i32::from_le_bytes(color.map(|channel| (channel * 255.0).round_ties_even() as u8));
            self.tiles.iter_mut().for_each(|kept| kept.colors.clear());
        }
        if let Some((depth, format)) = depth.zip(self.format) {
            let format =
                Format { frame: format.frame.wrapping_add(1), clear: self.rounding().stored_one(depth), ..format };
            self.real_clears += self.tiles.iter_mut().map(|kept| u64::from(kept.depth.clear(&format))).sum::<u64>();
            self.format = Some(format);
            if format.policy == ClearPolicy::Full {
                self.write_depth(format, |_, row| row.fill(format.clear));
            }
        }
        Ok(())
    }

    /// Clears depth to an image from 0 to 1, row by row, into which objects then sink.
    pub fn clear_depth_to_image(&mut self, image: &[f32]) -> Result<(), PipelineError> {
        let (format, rounding) = (self.format()?, self.rounding());
        if !matches!(format.policy, ClearPolicy::Tiles | ClearPolicy::Full) {
            return Err(PipelineError::NeedsScalarClear(format.policy));
        }
        self.check_size("depth", image.len()).and(unit("depth", image))?;
        self.write_depth(format, |first, row| {
            row.iter_mut().zip(&image[first..]).for_each(|(to, &from)| *to = rounding.stored_one(from))
        });
        Ok(())
    }

    /// Clears colour to an image, row by row.
    pub fn clear_color_to_image(&mut self, image: &[[u8; 4]]) -> Result<(), PipelineError> {
        self.check_size("color", image.len())?;
        let tiling = self.tiling;
        parallel::for_each(self.tiles.iter_mut().enumerate(), |(index, kept)| {
            let rect = tiling.rect(index);
            kept.colors.clear();
            for y in rect.rows() {
                kept.colors.extend(
                    image[y * tiling.image[0]..][rect.columns()].iter().map(|&pixel| i32::from_le_bytes(pixel)),
                );
            }
        });
        Ok(())
    }

    /// Writes every depth. `fill` gets a row of a tile and the number of its first pixel.
    fn write_depth(&mut self, format: Format, fill: impl Fn(usize, &mut [f32]) + Sync) {
        let tiling = self.tiling;
        self.real_clears += self.tiles.len() as u64;
        parallel::for_each(self.tiles.iter_mut().enumerate(), |(index, kept)| {
            Tile::with(|tile| {
                let rect = tiling.rect(index);
                tile.rect = rect;
                rect.rows().enumerate().for_each(|(row, y)| fill(y * tiling.image[0] + rect.x, tile.keys_mut(row)));
                kept.depth.store(&format, [rect.width, rect.height], &tile.planes.keys);
            });
        });
    }

    /// Draws.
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
            return Err(PipelineError::Senseless("depth_test is on, but this framebuffer has no depth buffer"));
        }
        let (tiling, format, clear_color, steps) = (self.tiling, self.format, self.clear_color, self.rounding().steps);
        let lists: Vec<_> = draws.iter().map(|draw| draw.triangles(tiling.image)).collect();
        let bins = Bins::new(&lists, &tiling);
        let counts: Vec<[AtomicU64; 2]> = memory::zeroed(draws.len());
        let touched: Vec<_> =
            self.tiles.iter_mut().enumerate().filter(|(index, _)| bins.runs(*index).next().is_some()).collect();
        parallel::for_each(touched, |(index, kept)| {
            let runs: Vec<_> = bins.runs(index).map(|rows| (rows[0][0] as usize, rows)).collect();
            let any = |wanted: &dyn Fn(&Draw) -> bool| runs.iter().any(|run| wanted(draws[run.0]));
            let (colors, depth) =
                (any(&|draw| draw.writes_color()), format.filter(|_| any(&|draw| draw.state.depth_test)));
            Tile::with(|tile| {
                tile.rect = tiling.rect(index);
                dispatch(Load { kept, tile, depth, clear_color: colors.then_some(clear_color) });
                let mut changed = false;
                for &(list, rows) in &runs {
                    let stats = draws[list].draw(&lists[list], rows, steps, tile);
                    changed |= stats.passed > 0;
                    counts[list][0].fetch_add(stats.passed, Relaxed);
                    counts[list][1].fetch_add(stats.shaded, Relaxed);
                }
                if changed {
                    dispatch(Store { kept, tile, depth: depth.filter(|_| any(&|draw| draw.writes_depth())), colors });
                }
            });
        });
        Ok(counts
            .into_iter()
            .map(|[passed, shaded]| DrawStats { passed: passed.into_inner(), shaded: shaded.into_inner() })
            .collect())
    }

    /// Calls `read` on each tile, with its rows of `image`.
    fn read<T: Send>(&self, image: &mut [T], read: impl Fn(&Kept, Rect, &mut dyn Iterator<Item = &mut [T]>) + Sync) {
        let (width, across) = (self.size()[0], self.tiling.across());
        parallel::for_each(image.chunks_mut(width * TILE[1]).enumerate(), |(band, rows)| {
            for index in band * across..(band + 1) * across {
                let rect = self.tiling.rect(index);
                read(&self.tiles[index], rect, &mut rows.chunks_mut(width).map(|row| &mut row[rect.columns()]));
            }
        });
    }

    /// Copies the colours, row by row from the top, as they were written: there is no sRGB step.
    pub fn read_color(&self, image: &mut [[u8; 4]]) -> Result<(), PipelineError> {
        self.check_size("the image", image.len())?;
        self.read(image, |kept, rect, rows| {
            let mut held = kept.colors.chunks(rect.width);
            rows.for_each(|row| match held.next() {
                Some(held) => row.copy_from_slice(bytemuck::cast_slice(held)),
                None => row.fill(self.clear_color.to_le_bytes()),
            });
        });
        Ok(())
    }

    /// Copies the depths, from 0 to 1, row by row from the top.
    pub fn read_depth(&self, image: &mut [f32]) -> Result<(), PipelineError> {
        let (format, steps) = (self.format()?, self.rounding().steps.max(1.0));
        self.check_size("the image", image.len())?;
        self.read(image, |kept, rect, rows| {
            Tile::with(|tile| {
                tile.rect = rect;
                dispatch(Load { kept, tile, depth: Some(format), clear_color: None });
                rows.enumerate()
                    .for_each(|(y, row)| row.iter_mut().zip(tile.keys(y)).for_each(|(to, from)| *to = from / steps));
            });
        });
        Ok(())
    }

    /// The colours in a new image.
    pub fn color(&self) -> Vec<[u8; 4]> {
        let mut image = vec![[0; 4]; self.size()[0] * self.size()[1]];
        self.read_color(&mut image).expect("it has the right size");
        image
    }

    /// The depths in a new image.
    pub fn depth(&self) -> Result<Vec<f32>, PipelineError> {
        let mut image = vec![0.0; self.size()[0] * self.size()[1]];
        self.read_depth(&mut image).map(|()| image)
    }
}

impl std::fmt::Debug for Framebuffer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Framebuffer({:?}, {:?})", self.size(), self.depth_buffer())
    }
}

/// Brings what the draws need into a working tile, whose plane of owners then holds colours.
struct Load<'a> {
    kept: &'a Kept,
    tile: &'a mut Tile,
    depth: Option<Format>,
    clear_color: Option<i32>,
}

impl Kernel for Load<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) {
        let Rect { width, height, .. } = self.tile.rect;
        match &self.depth {
            Some(format) => self.kept.depth.load(format, [width, height], &mut self.tile.planes.keys),
            None => self.tile.clear(self.tile.rect, 0.0),
        }
        let (Some(clear_color), mut held) = (self.clear_color, self.kept.colors.chunks(width)) else { return };
        for row in self.tile.planes.owners.chunks_mut(STRIDE).take(height) {
            match held.next() {
                Some(held) => row[..width].copy_from_slice(held),
                None => row[..width].fill(clear_color),
            }
        }
    }
}

/// Keeps what the draws may have changed.
struct Store<'a> {
    kept: &'a mut Kept,
    tile: &'a Tile,
    depth: Option<Format>,
    colors: bool,
}

impl Kernel for Store<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) {
        let Rect { width, height, .. } = self.tile.rect;
        if let Some(format) = &self.depth {
            self.kept.depth.store(format, [width, height], &self.tile.planes.keys);
        }
        if self.colors {
            self.kept.colors.clear();
            self.kept.colors.reserve_exact(width * height);
            self.tile
                .planes
                .owners
                .chunks(STRIDE)
                .take(height)
                .for_each(|row| self.kept.colors.extend_from_slice(&row[..width]));
        }
    }
}
