//! The intrinsics of a ScanNet export: a 4×4 matrix for the depth camera and one for colour, beside the `pose` folder.

use std::path::{Path, PathBuf};

use super::options::CameraOptions;
use super::poses::sixteen_numbers;
use crate::{ReadError, file, images};

/// A sensor's matrix file, and the size of its images.
fn sensor(scene: &Path, kind: &str, view: &str) -> Option<(PathBuf, [usize; 2])> {
    let matrices = [format!("intrinsic/intrinsic_{kind}.txt"), format!("intrinsics_{kind}.txt")];
    let matrix = matrices.iter().map(|name| scene.join(name)).find(|path| path.is_file())?;
    let size_as = |extension| images::size(&scene.join(format!("{kind}/{view}.{extension}")));
    Some((matrix, size_as("png").or_else(|| size_as("jpg"))?))
}

/// The options with the intrinsics and size of the sensor whose size they ask for, or else of the depth sensor.
/// Intrinsics that the user gave stay. `view` is the name of any pose in `poses`.
pub(super) fn completed(
    options: &CameraOptions,
    poses: &Path,
    view: &str,
    inputs: &mut Vec<PathBuf>,
) -> Result<CameraOptions, ReadError> {
    let sensors: Vec<_> = ["depth", "color"].iter().filter_map(|kind| sensor(&poses.join(".."), kind, view)).collect();
    let chosen = sensors.iter().find(|(_, size)| options.size == Some(*size)).or(sensors.first());
    let (None, Some((path, size))) = (options.intrinsics, chosen) else {
        return Ok(options.clone());
    };
    inputs.push(path.clone());
    let [fx, _, cx, _, _, fy, cy, ..] = file::parse(path, |bytes| sixteen_numbers(&file::text(bytes)))?;
    Ok(CameraOptions { intrinsics: Some([fx, fy, cx, cy]), size: Some(*size), ..options.clone() })
}
