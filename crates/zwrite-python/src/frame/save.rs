//! A frame as image files.

use std::path::Path;

use pyo3::exceptions::PyFileExistsError;
use pyo3::prelude::*;
use zwrite::job::{Formats, Product};
use zwrite::picture::{self, Board};
use zwrite::{Format, Image, Output};

use super::Frame;
use crate::arguments::choice;
use crate::errors::{bad_value, write_error};

/// Saves every output of every view.
pub(super) fn folder(py: Python, frame: &Frame, folder: &Path, steps_per_unit: f64, overwrite: bool) -> PyResult<()> {
    let (batch, outputs) = (frame.batch(py)?, frame.held());
    let views = 0..batch.unwrap_or(1);
    let path_of = |view: usize, output: Output| {
        let extension = Formats::default().of(Product::Output(output));
        match batch {
            Some(_) => folder.join(format!("{output}/{view:04}.{extension}")),
            None => folder.join(format!("{output}.{extension}")),
        }
    };
    let mut paths = views.clone().flat_map(|view| outputs.iter().map(move |&output| path_of(view, output)));
    if !overwrite && let Some(taken) = paths.find(|path| path.symlink_metadata().is_ok()) {
        let message = format!("{} is there already; overwrite=True replaces it", taken.display());
        return Err(PyFileExistsError::new_err(message));
    }
    for index in views {
        let view = frame.view(py, index)?;
        for &output in &outputs {
            let Some(image) = zwrite::job::image(&view, output) else { continue };
            let path = path_of(index, output);
            std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
            py.detach(|| image.save(path, steps_per_unit)).map_err(write_error)?;
        }
    }
    Ok(())
}

/// Saves one output of a single view, or its preview.
pub(super) fn file(py: Python, frame: &Frame, path: &Path, name: Option<&str>, steps_per_unit: f64) -> PyResult<()> {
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
    py.detach(|| image.save(path, steps_per_unit)).map_err(write_error)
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
        let corner = [i * view.width(), 0];
        board.paste(corner, view.width(), &picture::of(view, output).unwrap_or_default());
        if count > 1 {
            board.label(corner, output.into());
        }
    }
    Ok(Image::color(board.size, &board.pixels).encode(Format::Png, 1.0).map_err(write_error)?.concat())
}
