//! The intrinsics of a ScanNet export: a 4×4 matrix for the depth camera and one for colour, beside the `pose` folder.

use std::path::{Path, PathBuf};

use zwrite_scene::{Camera, PixelOrigin};

use super::options::CameraOptions;
use crate::text::Scanner;
use crate::{ReadError, file, images};

/// A sensor's matrix file, and the size of its images.
fn sensor(scene: &Path, kind: &str, view: &str) -> Option<(PathBuf, [usize; 2])> {
    let matrices = [format!("intrinsic/intrinsic_{kind}.txt"), format!("intrinsics_{kind}.txt")];
    let matrix = matrices.iter().map(|name| scene.join(name)).find(|path| path.is_file())?;
    let size_as = |extension| images::size(&scene.join(format!("{kind}/{view}.{extension}")));
    Some((matrix, size_as("png").or_else(|| size_as("jpg"))?))
}

/// The camera of the sensor whose size the options ask for, or else of the depth sensor. There is none if the user gave
/// intrinsics. `view` is the name of any pose in the folder `poses`.
pub(super) fn camera(
    options: &CameraOptions,
    poses: &Path,
    view: &str,
    inputs: &mut Vec<PathBuf>,
) -> Result<Option<Camera>, ReadError> {
    let sensors: Vec<_> = ["depth", "color"].iter().filter_map(|kind| sensor(&poses.join(".."), kind, view)).collect();
    let chosen = sensors.iter().find(|(_, size)| options.size == Some(*size)).or(sensors.first());
    let (None, Some((path, size))) = (options.intrinsics, chosen) else {
        return Ok(None);
    };
    inputs.push(path.clone());
    file::parse(path, |bytes| {
        let [fx, _, cx, _, _, fy, cy, ..] = Scanner::with_commas(&file::text(bytes)).only_numbers::<16>()?;
        options.pinhole([fx, fy, cx, cy], *size, PixelOrigin::Center).map(Some)
    })
}
