//! A frame as image files.

use std::path::Path;

use pyo3::prelude::*;
use zwrite::job::SavedFrame;
use zwrite::picture::Board;
use zwrite::{Format, Image, Output, picture};
use zwrite_core::interrupt::checkpoint;

use super::Frame;
use crate::arguments::choice;
use crate::errors::{bad_value, write_error};
use crate::files::save_image;

/// Saves every output of every view.
pub(super) fn folder(py: Python, frame: &Frame, folder: &Path, overwrite: bool) -> PyResult<()> {
    let batch = frame.batch(py)?;
    let outputs = frame.held();
    let saved = py.detach(|| SavedFrame::open(folder, &outputs, batch, overwrite)).map_err(write_error)?;
    for index in 0..batch.unwrap_or(1) {
        let view = frame.view(py, index)?;
        py.detach(|| saved.write(index, &view)).map_err(write_error)?;
    }
    py.detach(|| saved.finish()).map_err(write_error)
}

/// Saves one output of a single view, or its preview.
pub(super) fn file(
    py: Python,
    frame: &Frame,
    path: &Path,
    name: Option<&str>,
    steps_per_unit: f64,
    overwrite: bool,
) -> PyResult<()> {
    if frame.batch(py)?.is_some() {
        bad_value!("this frame is a batch: save it to a folder, or save one view, as frame[0]");
    }
    let view = frame.view(py, 0)?;
    let (output, preview) = match name {
        Some("preview") => (Output::Depth, picture::of(&view, Output::Depth)),
        Some(name) => (choice("output", name)?, None),
        None => (usual_output(&frame.held(), path), None),
    };
    let image = match &preview {
        Some(pixels) => Some(Image::color([view.width(), view.height()], pixels)),
        None => zwrite::job::image(&view, output),
    };
    let Some(image) = image else {
        bad_value!("{output} was not rendered; this frame has {}", frame.outputs().join(", "))
    };
    py.detach(|| save_image(&image, path, steps_per_unit, overwrite))
}

/// What is saved when no output is named.
fn usual_output(held: &[Output], path: &Path) -> Output {
    let takes_color = matches!(Format::of(path), Some(Format::Png | Format::Tga | Format::Jpg));
    if takes_color && held.contains(&Output::Color) {
        Output::Color
    } else if held.contains(&Output::Depth) {
        Output::Depth
    } else {
        held[0]
    }
}

/// A PNG of a view's outputs in a row, with their names if there are several.
pub(super) fn side_by_side(view: &zwrite::Frame) -> PyResult<Vec<u8>> {
    let count = view.outputs().count();
    let mut board = Board::new([count * view.width(), view.height()]);
    for (i, output) in view.outputs().enumerate() {
        checkpoint();
        let corner = [i * view.width(), 0];
        board.paste(corner, view.width(), &picture::of(view, output).unwrap_or_default());
        if count > 1 {
            board.label(corner, output.into());
        }
    }
    Ok(Image::color(board.size, &board.pixels).encode(Format::Png, 1.0).map_err(write_error)?.concat())
}
