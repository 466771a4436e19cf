//! `zwrite.json`: what a folder of renders holds, and how it was made.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use zwrite_scene::{Camera, Lens, Pose, SceneError};

use crate::error::{Parsed, fault};
use crate::names::safe_names;
use crate::{ReadError, file};

/// The newest version of the format. Every older one must keep opening.
const VERSION: u32 = 1;

/// The contents of a `zwrite.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub(crate) format: String,
    pub(crate) version: u32,
    /// What was drawn.
    #[serde(default)]
    pub models: Vec<ModelRecord>,
    /// How it was drawn.
    #[serde(default)]
    pub settings: serde_json::Value,
    /// The files that each view has.
    #[serde(default)]
    pub outputs: Vec<Series>,
    /// The job's files that are not one a view.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_files: Vec<String>,
    /// Files that earlier jobs left in the folder. Only zwrite 0.1.0 mixed jobs, and wrote this.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) earlier_files: Vec<String>,
    /// The views.
    pub cameras: Vec<CameraRecord>,
}

/// One model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelRecord {
    /// Its file's name, without the folders.
    pub name: String,
    /// A hash of all that was read from it and its assets.
    pub fingerprint: String,
}

/// One file for each view, at `<name>/<view>.<extension>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// An output's name, or `preview`.
    pub name: String,
    /// Its files' extension.
    pub extension: String,
    /// For lengths in 16-bit PNG, the steps in one unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps_per_unit: Option<f64>,
}

impl Series {
    /// One view's file, from the folder.
    pub fn file(&self, view: &str) -> String {
        format!("{}/{view}.{}", self.name, self.extension)
    }
}

/// One camera, in OpenCV's conventions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CameraRecord {
    /// Its view's name.
    #[serde(default)]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    image: Option<String>,
    width: usize,
    height: usize,
    #[serde(default)]
    orthographic: bool,
    #[serde(rename = "K")]
    intrinsics: [[f64; 3]; 3],
    cam_to_world: [[f64; 4]; 4],
    near: Option<f64>,
    far: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lens: Option<LensRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LensRecord {
    model: String,
    coefficients: Vec<f64>,
}

impl From<&Camera> for CameraRecord {
    fn from(camera: &Camera) -> Self {
        let lens =
            |lens: &Lens| LensRecord { model: lens.model().to_string(), coefficients: lens.coefficients().into() };
        Self {
            name: camera.name().map(Into::into),
            image: camera.image().map(Into::into),
            width: camera.width(),
            height: camera.height(),
            orthographic: camera.is_orthographic(),
            intrinsics: camera.intrinsics(),
            cam_to_world: camera.cam_to_world().to_rows(),
            near: Some(camera.near()),
            far: camera.far(),
            lens: camera.lens().map(lens),
        }
    }
}

impl CameraRecord {
    /// The camera, which draws the same bytes as the one that was recorded.
    pub fn camera(&self) -> Result<Camera, SceneError> {
        let new = if self.orthographic { Camera::orthographic_from_intrinsics } else { Camera::from_intrinsics };
        let mut camera = new(self.intrinsics, self.width, self.height)?
            .with_pose(Pose::from_rows(self.cam_to_world)?)?
            .with_planes(self.near, self.far)?;
        if let Some(name) = &self.name {
            camera = camera.with_name(name);
        }
        if let Some(image) = &self.image {
            camera = camera.with_image(image);
        }
        match &self.lens {
            Some(lens) => camera.with_lens(Lens::named(&lens.model, &lens.coefficients)?),
            None => Ok(camera),
        }
    }

    /// Whether it sees the same as another, whatever their names.
    pub fn same_view(&self, other: &Self) -> bool {
        *self == Self { name: self.name.clone(), image: self.image.clone(), ..other.clone() }
    }
}

impl Manifest {
    /// Its file's name.
    pub const FILE: &str = "zwrite.json";

    /// One of these cameras and nothing else yet. Each gets a name that is safe as a path.
    pub fn new<'a>(cameras: impl IntoIterator<Item = &'a Camera>) -> Self {
        let mut cameras: Vec<CameraRecord> = cameras.into_iter().map(Into::into).collect();
        let names = safe_names(cameras.iter().map(|camera| camera.name.as_deref()));
        cameras.iter_mut().zip(names).for_each(|(camera, name)| camera.name = Some(name));
        Self {
            format: "zwrite".into(),
            version: VERSION,
            models: Vec::new(),
            settings: serde_json::json!({}),
            outputs: Vec::new(),
            other_files: Vec::new(),
            earlier_files: Vec::new(),
            cameras,
        }
    }

    /// Reads a folder's.
    pub fn read(folder: &Path) -> Result<Self, ReadError> {
        file::parse(&folder.join(Self::FILE), Self::parse)
    }

    /// What has changed since an earlier job, as the start of a sentence. None if both write the same files.
    pub(crate) fn difference(&self, earlier: &Self) -> Option<&'static str> {
        let same_outputs = self.outputs.len() == earlier.outputs.len()
            && self.outputs.iter().all(|series| earlier.outputs.contains(series));
        let same_other_files = BTreeSet::from_iter(&self.other_files) == BTreeSet::from_iter(&earlier.other_files);
        let changes = [
            (self.models != earlier.models, "the model has"),
            (self.cameras != earlier.cameras, "the cameras have"),
            (self.settings != earlier.settings || !same_outputs || !same_other_files, "the settings have"),
        ];
        changes.into_iter().find_map(|(changed, what)| changed.then_some(what))
    }

    pub(crate) fn parse(bytes: &[u8]) -> Parsed<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: String,
            version: u32,
        }
        match crate::json::parse(bytes)? {
            Head { format, version: 1..=VERSION } if format == "zwrite" => crate::json::parse(bytes),
            Head { format, version } => Err(fault!(
                "it is version {version} of the format {format:?}, \
                 and this zwrite reads its own up to version {VERSION}"
            )),
        }
    }

    /// Its views' names.
    pub fn views(&self) -> impl Iterator<Item = &str> {
        self.cameras.iter().map(|camera| camera.name.as_deref().unwrap_or_default())
    }

    /// The job's own files, from the folder.
    pub fn files(&self) -> impl Iterator<Item = String> {
        self.outputs
            .iter()
            .flat_map(|series| self.views().map(|view| series.file(view)))
            .chain(self.other_files.iter().cloned())
    }

    /// The job's own files and those that earlier jobs left.
    pub(crate) fn known_files(&self) -> BTreeSet<String> {
        self.files().chain(self.earlier_files.iter().cloned()).collect()
    }

    /// As JSON, with a line for each camera.
    pub(crate) fn to_json(&self) -> String {
        let head = serde_json::to_string_pretty(&Self { cameras: Vec::new(), ..self.clone() })
            .expect("it holds only text and numbers");
        let lines: Vec<_> = self.cameras.iter().flat_map(serde_json::to_string).collect();
        format!(
            "{}[\n    {}\n  ]\n}}\n",
            head.strip_suffix("[]\n}").expect("the cameras come last"),
            lines.join(",\n    ")
        )
    }
}
