//! The memory that a view is written to, and its split into tiles that threads can write at once.

use ndarray::{ArrayViewMut2, Axis};
use zwrite_raster::{Rect, Tiling};

use crate::stage::Stage;
use crate::{Element, Output, RenderError};

/// Borrowed memory for one view's outputs, each row by row with no gaps. What it held before does not matter.
#[derive(Debug)]
pub struct Target<'a>(Vec<(Output, &'a mut [u8])>);

impl<'a> Target<'a> {
    /// Each output needs `width × height ×` [`Output::pixel_bytes`] bytes, aligned for its [`Element`].
    pub fn new(images: impl IntoIterator<Item = (Output, &'a mut [u8])>) -> Self {
        Self(images.into_iter().collect())
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = Output> {
        self.0.iter().map(|image| image.0)
    }

    pub(crate) fn images(self) -> impl Iterator<Item = (Output, &'a mut [u8])> {
        self.0.into_iter()
    }

    pub(crate) fn check(&self, pixels: usize) -> Result<(), RenderError> {
        let fits = |output: Output, bytes: &[u8]| {
            let aligned =
                matches!(output.element(), Element::Bool | Element::U8) || bytes.as_ptr().cast::<u32>().is_aligned();
            aligned && bytes.len() == pixels * output.pixel_bytes()
        };
        self.0.iter().find(|image| !fits(image.0, image.1)).map_or(Ok(()), |image| Err(RenderError::Buffer(image.0)))
    }

    /// Its tiles, in the tiling's order.
    pub(crate) fn tiles(self, tiling: &Tiling) -> Vec<TargetTile<'a>> {
        let mut tiles: Vec<_> = (0..tiling.count()).map(|_| TargetTile(Vec::with_capacity(self.0.len()))).collect();
        let ([width, height], [tile_width, tile_height]) = (tiling.image, tiling.tile);
        for (output, bytes) in self.0 {
            let image = ArrayViewMut2::from_shape((height, width * output.pixel_bytes()), bytes).expect("checked");
            let parts = image.into_axis_chunks_iter_mut(Axis(0), tile_height);
            let parts =
                parts.flat_map(|band| band.into_axis_chunks_iter_mut(Axis(1), tile_width * output.pixel_bytes()));
            tiles.iter_mut().zip(parts).for_each(|(tile, part)| tile.0.push((output, part)));
        }
        tiles
    }
}

/// One tile of every output.
pub(crate) struct TargetTile<'a>(Vec<(Output, ArrayViewMut2<'a, u8>)>);

impl TargetTile<'_> {
    /// One row of every output.
    #[inline(always)]
    pub(crate) fn row(&mut self, y: usize) -> impl Iterator<Item = (Output, &mut [u8])> {
        self.0
            .iter_mut()
            .map(move |(output, image)| (*output, image.row_mut(y).into_slice().expect("rows have no gaps")))
    }

    /// Every row of one output.
    pub(crate) fn rows(&mut self, output: Output) -> Vec<&mut [u8]> {
        let rows = self.0.iter_mut().filter(|image| image.0 == output).flat_map(|image| image.1.rows_mut());
        rows.map(|row| row.into_slice().expect("rows have no gaps")).collect()
    }

    /// Writes "nothing is hit" everywhere.
    pub(crate) fn blank(&mut self, pixels: Rect, stage: &Stage) {
        for y in 0..pixels.height {
            self.row(y).for_each(|(output, bytes)| match output {
                Output::Color => crate::color::background(stage, [pixels.x, pixels.y + y], bytes.as_chunks_mut().0),
                _ => bytes.fill(output.blank_byte()),
            });
        }
    }

    pub(crate) fn has(&self, output: Output) -> bool {
        self.0.iter().any(|image| image.0 == output)
    }
}
