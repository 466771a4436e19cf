//! MVSNet's `cams` folder, as DTU and BlendedMVS have it: a file for each view, with a world-to-camera matrix after the
//! word `extrinsic` and K after the word `intrinsic`.

use std::path::{Path, PathBuf};

use zwrite_scene::{Camera, PixelOrigin};

use super::options::CameraOptions;
use super::poses::from_matrix;
use crate::error::{Parsed, fault};
use crate::text::Scanner;
use crate::{ReadError, file, images};

/// Whether a line is just this word.
fn has_line(text: &str, word: &str) -> bool {
    text.split(['\n', '\r']).any(|line| line.trim().eq_ignore_ascii_case(word))
}

/// Whether a text is such a file.
pub(super) fn is_camera(text: &str) -> bool {
    has_line(text, "extrinsic") && has_line(text, "intrinsic")
}

/// The square matrix that follows a word.
fn block<const SIDE: usize>(text: &mut Scanner, word: &str) -> Parsed<[[f64; SIDE]; SIDE]> {
    if !has_line(&text.header(), word) {
        return Err(text.expected(word));
    }
    text.matrix()
}

/// The size of the view's image, in a folder beside `cams`.
fn image_size(path: &Path, name: &str) -> Option<[usize; 2]> {
    let scene = path.parent()?.join("..");
    let folders = ["images", "blended_images"].into_iter().filter_map(|folder| file::entry(&scene, folder));
    let mut paths = folders.flat_map(|folder| ["jpg", "png"].map(|kind| folder.join(format!("{name}.{kind}"))));
    paths.find_map(|path| images::size(&path))
}

pub(super) fn read(text: &str, path: &Path, options: &CameraOptions) -> Parsed<Camera> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.trim_end_matches("_cam");
    let mut text = Scanner::with_commas(text);
    let extrinsic = block::<4>(&mut text, "extrinsic")?;
    let intrinsic = block::<3>(&mut text, "intrinsic")?;
    let world_to_camera = from_matrix(extrinsic.as_flattened())?;
    let pose = world_to_camera.ok_or_else(|| fault!("its extrinsic matrix is zero or not finite"))?.inverse();

    // DTU's training set keeps K for depth maps a quarter as wide as its images.
    let is_near_centre = |size: &[usize; 2]| (0.3..0.7).contains(&(intrinsic[0][2] / size[0] as f64));
    let size = match (image_size(path, name), options.size) {
        (Some(size), _) if is_near_centre(&size) => size,
        (Some(_), None) => return Err(fault!("its K is not for the size of its image: give K's as the option `size`")),
        _ => options.needed_size()?,
    };
    Ok(options.camera(intrinsic, size, PixelOrigin::Corner)?.with_pose(pose)?.with_name(name))
}

/// The cameras of a folder's text files, if those are MVSNet's. Other files lie among them, such as the list of pairs.
pub(super) fn read_all(files: &[(String, PathBuf)], options: &CameraOptions) -> Result<Option<Vec<Camera>>, ReadError> {
    let paths: Vec<_> = files.iter().filter(|(name, _)| name.ends_with("_cam")).map(|(_, path)| path).collect();
    let Some(first) = paths.first() else { return Ok(None) };
    if !is_camera(&file::text(&file::read(first)?)) {
        return Ok(None);
    }
    let camera = |path: &&PathBuf| file::parse(path, |bytes| read(&file::text(bytes), path, options));
    paths.iter().map(camera).collect::<Result<_, _>>().map(Some)
}
