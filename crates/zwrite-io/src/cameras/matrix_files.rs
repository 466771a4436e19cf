//! A folder with a text file for each view that holds its 4×4 camera-to-world matrix, as ScanNet and 7-Scenes have it.

use std::path::{Path, PathBuf};

use zwrite_scene::Camera;

use super::options::CameraOptions;
use super::poses::{LOST, from_matrix, given_camera, posed};
use super::{CameraFile, scannet};
use crate::error::Fault;
use crate::text::Scanner;
use crate::{ReadError, file};

/// The text files of a folder that may each hold a view, with the views' names, in order.
pub(super) fn list(folder: &Path) -> Result<Vec<(String, PathBuf)>, ReadError> {
    let entries = std::fs::read_dir(folder).map_err(|error| Fault::from(error).of(folder))?.flatten();
    let named = |path: PathBuf| Some((path.file_stem()?.to_str()?.trim_end_matches(".pose").to_owned(), path));
    let mut files: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| file::extension(path) == "txt").filter_map(named).collect();
    files.retain(|(name, _)| !name.starts_with('.') && !name.to_lowercase().contains("intrinsic"));
    // Shorter names first puts 2 before 10.
    files.sort_by(|a, b| (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0)));
    Ok(files)
}

/// Whether a text is notes of some kind: no line of it starts with a number.
fn is_prose(text: &str) -> bool {
    let mut text = Scanner::with_commas(text);
    let has_words = text.more();
    text.header();
    has_words && !text.more()
}

/// The cameras of the files that [`list`] gave for `folder`.
pub(super) fn read(
    folder: &Path,
    files: Vec<(String, PathBuf)>,
    options: &CameraOptions,
    notes: &mut CameraFile,
) -> Result<Vec<Camera>, ReadError> {
    let pose = |text: &str| from_matrix(&Scanner::with_commas(text).only_numbers::<16>()?);
    let unless_prose = |text: &str| (!is_prose(text)).then(|| pose(text)).transpose();
    let mut poses = Vec::new();
    for (name, path) in files {
        poses.extend(file::parse(&path, |bytes| unless_prose(&file::text(bytes)))?.map(|pose| (name, pose)));
    }
    let first_view = poses.first().map_or("", |(name, _)| name);
    let camera = scannet::camera(options, folder, first_view, &mut notes.inputs)?;
    let camera = camera.map_or_else(|| given_camera(options), Ok);
    let cameras = camera.and_then(|camera| posed(&camera, poses, LOST, &mut notes.warnings));
    cameras.map_err(|fault| fault.of(folder))
}
