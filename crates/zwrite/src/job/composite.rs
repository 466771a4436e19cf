//! Folders of renders merged by depth.

use std::path::{Path, PathBuf};

use zwrite_io::{Existing, Folder, Manifest, Series};

use super::files::{recognise, write_view};
use super::{JobError, Progress, Report, each_view};
use crate::{Camera, Error, Frame, Output, composite, read_image};

/// Merges folders of renders of a scene's parts, view by view, as [`composite`] does. They must have the same cameras
/// and outputs. The files keep the first folder's formats.
pub fn composite_folders(
    parts: &[PathBuf],
    id_offsets: Option<&[u32]>,
    folder: &Path,
    existing: Existing,
    progress: Progress,
) -> Result<Report, Error> {
    let manifests = parts.iter().map(|part| Manifest::read(part)).collect::<Result<Vec<_>, _>>()?;
    check(parts, &manifests, folder)?;

    let first = &manifests[0];
    let cameras = first.cameras.iter().map(|record| record.camera()).collect::<Result<Vec<_>, _>>()?;
    let mut manifest = Manifest::new(&cameras);
    // Only names and extensions that zwrite knows may become paths.
    manifest.outputs = first.outputs.iter().filter(|series| recognise(series).is_some()).cloned().collect();
    manifest.models = manifests.iter().flat_map(|manifest| manifest.models.clone()).collect();
    let settings: Vec<_> = manifests.iter().map(|part| &part.settings).collect();
    manifest.settings = serde_json::json!({ "command": "composite", "id_offsets": id_offsets, "parts": settings });
    // A part's formats decide how its values are rounded. The first part's are recorded as the result's own.
    if manifests.iter().any(|part| outputs(part) != outputs(first)) {
        manifest.settings["part_outputs"] = manifests.iter().map(|part| serde_json::json!(part.outputs)).collect();
    }
    let inputs: Vec<_> = parts.iter().zip(&manifests).flat_map(|(part, manifest)| files_of(part, manifest)).collect();
    let folder = Folder::open(folder, manifest, existing, &inputs)?;

    let names: Vec<Vec<String>> =
        manifests.iter().map(|manifest| zwrite_io::safe_names(manifest.views().map(Some))).collect();
    let views: Vec<_> = folder.manifest().views().zip(&cameras).enumerate().collect();
    each_view(&views, progress, |&(index, (view, camera))| {
        let read = |part: usize| read_view(&parts[part], &manifests[part], &names[part][index], camera);
        let frames = (0..parts.len()).map(read).collect::<Result<Vec<_>, _>>()?;
        let whole = composite(&frames.iter().collect::<Vec<_>>(), id_offsets)?;
        write_view(&folder, view, &whole, None)
    })?;
    folder.finish()?;
    Ok(Report { written: cameras.len(), ..Report::default() })
}

fn files_of(part: &Path, manifest: &Manifest) -> impl Iterator<Item = PathBuf> {
    manifest.files().chain([Manifest::FILE.into()]).map(|file| part.join(file))
}

/// Says why the parts cannot be merged into `folder`, if they cannot.
fn check(parts: &[PathBuf], manifests: &[Manifest], folder: &Path) -> Result<(), JobError> {
    let first = manifests.first().ok_or(JobError::NoParts)?;
    let names = |manifest| outputs(manifest).into_iter().map(|(output, _)| output);
    for (part, manifest) in parts.iter().zip(manifests) {
        let same_cameras = manifest.cameras.len() == first.cameras.len()
            && manifest.cameras.iter().zip(&first.cameras).all(|(a, b)| a.same_view(b));
        if !same_cameras {
            return Err(JobError::DifferentCameras(parts[0].clone(), part.clone()));
        }
        if !names(manifest).eq(names(first)) {
            return Err(JobError::DifferentOutputs(parts[0].clone(), part.clone()));
        }
        if part.canonicalize().is_ok_and(|part| folder.canonicalize().is_ok_and(|folder| folder == part)) {
            return Err(JobError::ResultIsPart(folder.into()));
        }
    }
    Ok(())
}

/// The series that hold outputs, in the outputs' order.
fn outputs(manifest: &Manifest) -> Vec<(Output, &Series)> {
    let mut outputs: Vec<(Output, &Series)> =
        manifest.outputs.iter().filter_map(|series| Some((series.name.parse().ok()?, series))).collect();
    outputs.sort_by_key(|(output, _)| *output);
    outputs
}

fn read_view(part: &Path, manifest: &Manifest, view: &str, camera: &Camera) -> Result<Frame, Error> {
    let mut images = Vec::new();
    for (output, series) in outputs(manifest) {
        images.push((output, read_image(&part.join(series.file(view)), series.steps_per_unit.unwrap_or(1.0))?));
    }
    let bytes = images.iter().map(|(output, image)| (*output, image.samples.bytes()));
    Ok(Frame::from_images(camera.width(), camera.height(), bytes)?)
}
