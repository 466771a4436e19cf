//! Files of camera-to-world poses with no intrinsics: a TUM trajectory, and a folder of 4×4 matrices as in ScanNet.

use std::path::Path;

use glam::{DAffine3, DQuat, DVec4};
use zwrite_scene::{Camera, PixelOrigin, Pose};

use super::CameraFile;
use super::options::CameraOptions;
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
fn cameras(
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
            "{} lost frames, whose poses are not finite, are skipped: {}{more}",
            lost.len(),
            lost[..lost.len().min(10)].join(", ")
        ));
    }
    let posed = |(name, pose): (String, Pose)| {
        Ok(camera.clone().with_pose(pose).map_err(|error| Fault::from(error).within(&name))?.with_name(name))
    };
    poses.into_iter().filter_map(|(name, pose)| Some((name, pose?))).map(posed).collect()
}

/// Lines of `timestamp tx ty tz qx qy qz qw`, or else one matrix.
pub(super) fn read_trajectory(whole: &str, options: &CameraOptions, warnings: &mut Vec<String>) -> Parsed<Vec<Camera>> {
    if let Ok(pose) = matrix(whole) {
        return cameras(vec![(String::new(), pose)], options, warnings);
    }
    let (mut text, mut poses) = (Scanner::with_commas(whole), Vec::new());
    while text.more() {
        let name = text.clone().keyword();
        // Above the first pose there may be the columns' names.
        if !(poses.is_empty() && name.trim_matches('"').starts_with("time")) {
            let [_, tx, ty, tz, x, y, z, w] = text.numbers().map_err(|fault| fault.within("as a TUM trajectory"))?;
            if text.peek().is_some() {
                return Err(
                    text.fault("a TUM trajectory has eight numbers a line, with decimal points, and this has more")
                );
            }
            let tracked = [tx, ty, tz, x, y, z, w].iter().all(|value| value.is_finite());
            let pose = tracked.then(|| from_quaternion([x, y, z, w], [tx, ty, tz])).transpose();
            poses.push((name, pose.map_err(|fault| text.fault(fault.cause))?));
        }
        text.end_line();
    }
    cameras(poses, options, warnings)
}

/// Sixteen numbers, row by row. None if they are not finite.
fn matrix(text: &str) -> Parsed<Option<Pose>> {
    // These are how Microsoft's C library prints what is not finite.
    let text = text.replace("1.#INF", "inf").replace("1.#IND", "nan").replace("1.#QNAN", "nan");
    let mut rows = [[0.0; 4]; 4];
    let mut text = Scanner::with_commas(&text);
    for value in rows.as_flattened_mut() {
        text.more();
        *value = text.number()?;
    }
    if text.more() {
        return Err(text.fault("a 4x4 matrix has sixteen numbers, with decimal points, and this has more"));
    }
    Ok(rows.as_flattened().iter().all(|value| value.is_finite()).then(|| Pose::from_rows(rows)).transpose()?)
}

pub(super) fn read_matrices(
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
    let poses = paths
        .into_iter()
        .map(|(name, path)| Ok((name, file::parse(&path, |bytes| matrix(&file::text(bytes)))?)))
        .collect::<Result<_, ReadError>>()?;
    cameras(poses, options, &mut notes.warnings).map_err(|fault| fault.of(folder))
}
