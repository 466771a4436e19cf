//! Where a BOP scene keeps its files. A data set with several sensors ends each name with the sensor's, as in
//! `scene_camera_xyz.json` and `depth_xyz`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use crate::error::fault;
use crate::{ReadError, file, images};

const CAMERAS: &str = "scene_camera";
const TRUTH: &str = "scene_gt";
/// The subfolders that hold a scene's images.
const IMAGE_KINDS: [&str; 3] = ["depth", "rgb", "gray"];

/// One sensor's files in a scene.
pub(super) struct SceneFiles {
    folder: PathBuf,
    /// Empty, or an underscore and the sensor's name.
    suffix: String,
}

/// The suffix, if this is a scene's file of the kind `stem`.
fn suffix_of(path: &Path, stem: &str) -> Option<String> {
    let (start, suffix) = path.file_stem()?.to_str()?.split_at_checked(stem.len())?;
    let is_named_so = start.eq_ignore_ascii_case(stem) && (suffix.is_empty() || suffix.starts_with('_'));
    (is_named_so && file::extension(path) == "json").then(|| suffix.into())
}

/// The suffixes of the camera files in a folder, in order.
pub(super) fn sensors(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut suffixes: Vec<_> = entries.filter_map(|entry| suffix_of(&entry.path(), CAMERAS)).collect();
    suffixes.sort();
    suffixes
}

/// Whether a file is named as a scene's cameras or ground truth are, and is no other kind of camera file.
pub(super) fn is_scene_file(path: &Path) -> Result<bool, ReadError> {
    if SceneFiles::of_file(path).is_none() {
        return Ok(false);
    }
    let keys: BTreeMap<String, IgnoredAny> = file::parse(path, crate::json::parse)?;
    Ok(!keys.contains_key("frames") && !keys.contains_key("format"))
}

impl SceneFiles {
    fn of_file(path: &Path) -> Option<Self> {
        let suffix = suffix_of(path, CAMERAS).or_else(|| suffix_of(path, TRUTH))?;
        Some(Self { folder: path.parent()?.into(), suffix })
    }

    /// From one of its JSON files, or from its folder if that leaves no doubt about the sensor.
    pub(super) fn find(path: &Path) -> Result<Self, ReadError> {
        if let Some(files) = Self::of_file(path) {
            return Ok(files);
        }
        let sensors = sensors(path);
        let suffix = sensors.first().cloned().unwrap_or_default();
        if sensors.len() > 1 && !suffix.is_empty() {
            let names: Vec<_> = sensors.iter().map(|suffix| format!("{CAMERAS}{suffix}.json")).collect();
            return Err(fault!("it has several sensors: name one of {}", names.join(", ")).of(path));
        }
        Ok(Self { folder: path.into(), suffix })
    }

    fn json(&self, stem: &str) -> PathBuf {
        self.folder.join(format!("{stem}{}.json", self.suffix))
    }

    pub(super) fn cameras(&self) -> PathBuf {
        self.json(CAMERAS)
    }

    pub(super) fn truth(&self) -> PathBuf {
        self.json(TRUTH)
    }

    /// The whole data set's description of the sensor.
    pub(super) fn data_set(&self) -> PathBuf {
        self.json("../../camera")
    }

    fn images(&self, kind: &str) -> PathBuf {
        self.folder.join(format!("{kind}{}", self.suffix))
    }

    /// A view's image of one kind.
    pub(super) fn image(&self, kind: &str, id: u32) -> Option<PathBuf> {
        let paths = ["png", "jpg", "tif"].map(|extension| self.images(kind).join(format!("{id:06}.{extension}")));
        paths.into_iter().find(|path| path.is_file())
    }

    /// The size of any of a view's images.
    pub(super) fn image_size(&self, id: u32) -> Option<[usize; 2]> {
        IMAGE_KINDS.iter().find_map(|kind| images::size(&self.image(kind, id)?))
    }

    /// Its JSON files and its images.
    pub(super) fn all(&self) -> Vec<PathBuf> {
        let images = IMAGE_KINDS.iter().flat_map(|kind| std::fs::read_dir(self.images(kind))).flatten().flatten();
        [self.cameras(), self.truth(), self.data_set()].into_iter().chain(images.map(|image| image.path())).collect()
    }
}

/// The files that describe a scene, and its images. `scene` is as for [`read_bop_scene`](crate::read_bop_scene).
pub fn bop_scene_files(scene: &Path) -> Vec<PathBuf> {
    SceneFiles::find(scene).map(|files| files.all()).unwrap_or_default()
}
