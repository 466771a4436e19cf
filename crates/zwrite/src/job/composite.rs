use std::path::{Path, PathBuf};

use zwrite_io::{Existing, Folder, Manifest, Series};

use super::files::write_view;
use super::{Progress, Report, each_view};
use crate::{Error, Frame, Output, RenderError, composite, read_image};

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
    let senseless = |message: String| Err(RenderError::Senseless(message).into());
    let Some(first) = manifests.first() else { return senseless("there are no folders to composite".into()) };
    let outputs = |manifest: &Manifest| {
        let mut outputs: Vec<(Output, Series)> =
            manifest.outputs.iter().filter_map(|series| Some((series.name.parse().ok()?, series.clone()))).collect();
        outputs.sort_by_key(|output| output.0);
        outputs
    };
    for (part, manifest) in parts.iter().zip(&manifests) {
        let same_cameras = manifest.cameras.len() == first.cameras.len()
            && manifest.cameras.iter().zip(&first.cameras).all(|(a, b)| a.same_view(b));
        let same_outputs =
            outputs(manifest).iter().map(|output| output.0).eq(outputs(first).iter().map(|output| output.0));
        if !(same_cameras && same_outputs) {
            let what = if same_cameras { "outputs" } else { "cameras; render every part with the same --cameras" };
            return senseless(format!("{} and {} have different {what}", parts[0].display(), part.display()));
        }
        if part.canonicalize().is_ok_and(|part| folder.canonicalize().is_ok_and(|folder| folder == part)) {
            return senseless(format!("{} is one of the parts, so it cannot take the result", folder.display()));
        }
    }

    let cameras = first.cameras.iter().map(|record| record.camera()).collect::<Result<Vec<_>, _>>()?;
    let mut manifest = Manifest::new(&cameras);
    // Only names and extensions that zwrite knows may become paths.
    manifest.outputs = first
        .outputs
        .iter()
        .filter(|series| {
            series.name.parse::<super::Product>().is_ok() && series.extension.parse::<crate::Format>().is_ok()
        })
        .cloned()
        .collect();
    manifest.models = manifests.iter().flat_map(|manifest| manifest.models.clone()).collect();
    manifest.settings = serde_json::json!({ "command": "composite", "id_offsets": id_offsets, "parts": manifests.iter().map(|part| &part.settings).collect::<Vec<_>>() });
    let folder = Folder::open(folder, manifest, existing)?;

    let names: Vec<Vec<String>> =
        manifests.iter().map(|manifest| zwrite_io::safe_names(manifest.views().map(Some))).collect();
    let views: Vec<_> = folder.manifest().views().zip(&cameras).enumerate().collect();
    each_view(&views, progress, |&(index, (view, camera))| {
        let read = |part: usize| {
            let read = |(output, series): (Output, Series)| {
                Ok((
                    output,
                    read_image(
                        &parts[part].join(series.file(&names[part][index])),
                        series.steps_per_unit.unwrap_or(1.0),
                    )?,
                ))
            };
            let images = outputs(&manifests[part]).into_iter().map(read).collect::<Result<Vec<_>, Error>>()?;
            Ok(Frame::from_images(
                camera.width(),
                camera.height(),
                images.iter().map(|(output, image)| (*output, image.samples.bytes())),
            )?)
        };
        let frames = (0..parts.len()).map(read).collect::<Result<Vec<_>, Error>>()?;
        write_view(&folder, view, &composite(&frames.iter().collect::<Vec<_>>(), id_offsets)?, None)
    })?;
    Ok(Report { written: views.len(), ..Report::default() })
}
