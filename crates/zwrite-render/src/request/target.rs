//! The memory that a view is written to, and its split into tiles that threads can write at once.

use ndarray::{ArrayViewMut2, Axis};
use zwrite_raster::{Rect, Tiling};

use super::error::RenderError;
use super::output::{Element, Output};

/// Borrowed memory for one view's outputs, each row by row with no gaps. What it held before does not matter.
#[derive(Debug)]
pub struct Target<'a> {
    images: Vec<(Output, &'a mut [u8])>,
    is_upside_down: bool,
}

impl<'a> Target<'a> {
    /// Each output needs `width × height ×` [`Output::pixel_bytes`] bytes, aligned for its [`Element`].
    pub fn new(images: impl IntoIterator<Item = (Output, &'a mut [u8])>) -> Self {
        Self { images: images.into_iter().collect(), is_upside_down: false }
    }

    /// The same memory, with the view's last row first.
    pub(crate) fn upside_down(self) -> Self {
        Self { is_upside_down: !self.is_upside_down, ..self }
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = Output> {
        self.images.iter().map(|image| image.0)
    }

    pub(crate) fn images(self) -> impl Iterator<Item = (Output, &'a mut [u8])> {
        debug_assert!(!self.is_upside_down);
        self.images.into_iter()
    }

    pub(crate) fn check(&self, pixels: usize) -> Result<(), RenderError> {
        let fits = |output: Output, bytes: &[u8]| {
            let aligned =
                matches!(output.element(), Element::Bool | Element::U8) || bytes.as_ptr().cast::<u32>().is_aligned();
            aligned && bytes.len() == pixels * output.pixel_bytes()
        };
        self.images
            .iter()
            .find(|image| !fits(image.0, image.1))
            .map_or(Ok(()), |image| Err(RenderError::Buffer(image.0)))
    }

    /// Its tiles, in the tiling's order.
    pub(crate) fn tiles(self, tiling: &Tiling) -> Vec<TargetTile<'a>> {
        let mut tiles: Vec<_> =
            (0..tiling.count()).map(|_| TargetTile(Vec::with_capacity(self.images.len()))).collect();
        let [width, height] = tiling.image;
        let [tile_width, tile_height] = tiling.tile;
        for (output, bytes) in self.images {
            let mut image = ArrayViewMut2::from_shape((height, width * output.pixel_bytes()), bytes).expect("checked");
            if self.is_upside_down {
                image.invert_axis(Axis(0));
            }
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
    /// Some of its pixels, counted from its corner.
    pub(crate) fn part(&mut self, pixels: Rect) -> TargetTile<'_> {
        let mut parts = Vec::with_capacity(self.0.len());
        for (output, image) in &mut self.0 {
            let bytes = pixels.x * output.pixel_bytes()..(pixels.x + pixels.width) * output.pixel_bytes();
            let rows = image.view_mut().slice_axis_move(Axis(0), pixels.rows().into());
            parts.push((*output, rows.slice_axis_move(Axis(1), bytes.into())));
        }
        TargetTile(parts)
    }

    /// Each `chosen` output with its rows.
    pub(crate) fn images_of(
        &mut self,
        chosen: impl Fn(Output) -> bool,
    ) -> impl Iterator<Item = (Output, Vec<&mut [u8]>)> {
        self.0.iter_mut().filter(move |(output, _)| chosen(*output)).map(|(output, image)| (*output, rows(image)))
    }

    /// The rows of these outputs; none for one that is not wanted.
    pub(crate) fn rows<const K: usize>(&mut self, outputs: [Output; K]) -> [Vec<&mut [u8]>; K] {
        let mut found = [const { Vec::new() }; K];
        for (output, image) in &mut self.0 {
            if let Some(at) = outputs.iter().position(|wanted| wanted == output) {
                found[at] = rows(image);
            }
        }
        found
    }
}

fn rows<'a>(image: &'a mut ArrayViewMut2<u8>) -> Vec<&'a mut [u8]> {
    let mut rows = Vec::with_capacity(image.nrows());
    image.rows_mut().into_iter().for_each(|row| rows.push(row.into_slice().expect("rows have no gaps")));
    rows
}
