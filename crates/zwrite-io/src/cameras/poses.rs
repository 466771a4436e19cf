//! Camera-to-world poses with no intrinsics, and the folder of 4×4 matrices that ScanNet keeps them in.

use std::path::Path;

use glam::{DAffine3, DQuat, DVec4};
use zwrite_scene::{Camera, PixelOrigin, Pose};

use super::options::CameraOptions;
use super::{CameraFile, mvsnet, scannet};
use crate::error::{Fault, Parsed, fault};
use crate::text::Scanner;
use crate::{ReadError, file};

/// A pose from a quaternion, x, y, z and then w, and a translation.
pub(super) fn from_quaternion(quaternion: [f64; 4], translation: [f64; 3]) -> Parsed<Pose> {
    let length = DVec4::from(quaternion).length();
    if !(0.9..1.1).contains(&length) {
        return Err(fault!("its quaternion has the length {length}, not 1"));
    }
    Ok(DAffine3::from_rotation_translation(DQuat::from_array(quaternion) / length, translation.into()).try_into()?)
}

/// Cameras for named poses. Frames that tracking lost have none, and are reported.
pub(super) fn cameras(
    poses: Vec<(String, Option<Pose>)>,
    options: &CameraOptions,
    warnings: &mut Vec<String>,
) -> Parsed<Vec<Camera>> {
    let (Some(intrinsics), Some(size)) = (options.intrinsics, options.size) else {
        return Err(fault!(
            "it holds only poses: give --intrinsics FX,FY,CX,CY and --size WxH, or intrinsics and size"
        ));
    };
    let camera = options.pinhole(intrinsics, size, PixelOrigin::Center)?;
    let lost: Vec<&str> = poses.iter().filter(|pose| pose.1.is_none()).map(|pose| pose.0.as_str()).collect();
    if !lost.is_empty() {
        let more = if lost.len() > 10 { ", …" } else { "" };
        warnings.push(format!(
            "{} lost frames, whose poses are zero or not finite, are skipped: {}{more}",
            lost.len(),
            lost[..lost.len().min(10)].join(", ")
        ));
    }
    let posed = |(name, pose): (String, Pose)| {
        Ok(camera.clone().with_pose(pose).map_err(|error| Fault::from(error).within(&name))?.with_name(name))
    };
    poses.into_iter().filter_map(|(name, pose)| Some((name, pose?))).map(posed).collect()
}

/// A pose from twelve or sixteen numbers, row by row. None if tracking lost it, and so wrote zeros or no numbers.
pub(super) fn from_matrix(values: &[f64]) -> Parsed<Option<Pose>> {
    let mut rows = Pose::IDENTITY.to_rows();
    rows.as_flattened_mut()[..values.len()].copy_from_slice(values);
    let is_lost = !values.iter().all(|value| value.is_finite()) || values[..12] == [0.0; 12];
    Ok((!is_lost).then(|| Pose::from_rows(rows)).transpose()?)
}

/// A file that holds one 4×4 matrix.
pub(super) fn sixteen_numbers(text: &str) -> Parsed<[f64; 16]> {
    let mut text = Scanner::with_commas(text);
    let mut values = [0.0; 16];
    for value in &mut values {
        text.more();
        *value = text.number()?;
    }
    if text.more() {
        return Err(text.fault("a 4x4 matrix has sixteen numbers, with decimal points, and this has more"));
    }
    Ok(values)
}

/// Whether a text is notes of some kind: no line of it starts with a number.
fn is_prose(text: &str) -> bool {
    let mut text = Scanner::with_commas(text);
    let has_words = text.more();
    text.header();
    has_words && !text.more()
}

/// A folder with a text file for each view: a bare matrix, or MVSNet's camera.
pub(super) fn read_folder(
    folder: &Path,
    options: &CameraOptions,
    notes: &mut CameraFile,
) -> Result<Vec<Camera>, ReadError> {
    let entries = std::fs::read_dir(folder).map_err(|error| Fault::from(error).of(folder))?.flatten();
    let named =
        |path: std::path::PathBuf| Some((path.file_stem()?.to_str()?.trim_end_matches(".pose").to_owned(), path));
    let mut paths: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| file::extension(path) == "txt").filter_map(named).collect();
    paths.retain(|(name, _)| !name.starts_with('.') && !name.to_lowercase().contains("intrinsic"));
    if paths.is_empty() {
        let fault = fault!(
            "it has no COLMAP model, transforms.json, BOP scene, zwrite.json or matrices in .txt files: \
             name the camera file itself"
        );
        return Err(fault.of(folder));
    }
    // Shorter names first puts 2 before 10.
    paths.sort_by(|a, b| (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0)));
    notes.inputs.extend(paths.iter().map(|(_, path)| path.clone()));
    // Other files lie among MVSNet's, such as the list of pairs.
    let cams: Vec<_> = paths.iter().filter(|(name, _)| name.ends_with("_cam")).map(|(_, path)| path).collect();
    if let Some(first) = cams.first()
        && mvsnet::is_camera(&file::text(&file::read(first)?))
    {
        let read = |path: &Path| file::parse(path, |bytes| mvsnet::read(&file::text(bytes), path, options));
        return cams.into_iter().map(|path| read(path)).collect();
    }
    let mut poses = Vec::new();
    for (name, path) in paths {
        let read = |text: &str| (!is_prose(text)).then(|| from_matrix(&sixteen_numbers(text)?)).transpose();
        poses.extend(file::parse(&path, |bytes| read(&file::text(bytes)))?.map(|pose| (name, pose)));
    }
    let first_view = poses.first().map_or("", |(name, _)| name);
    let options = scannet::completed(options, folder, first_view, &mut notes.inputs)?;
    cameras(poses, &options, &mut notes.warnings).map_err(|fault| fault.of(folder))
}
