//! BOP's ground truth for a scene: `mask/`, `mask_visib/` and `scene_gt_info.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use zwrite_core::parallel;
use zwrite_io::{BopView, Existing, Folder, Manifest, bop_scene_files, read_bop_scene};

use super::{JobError, Progress, Report, each_view, model_record};
use crate::{
    CameraOptions, Error, Format, Image, InstanceMask, LoadOptions, Mesh, Object, Render, Samples, Scene, Sensor,
    read_image,
};

const INFO: &str = "scene_gt_info.json";

/// What hides an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Visibility {
    /// What the scene's depth images show in front of it, by BOP's rule.
    Sensor,
    /// The scene's other objects.
    Exact,
}

/// The job of making a BOP scene's masks and counts.
#[derive(Clone, Debug)]
pub struct Bop {
    /// The scene's folder, or one sensor's `scene_camera` file in it.
    pub scene: PathBuf,
    /// The folder of `obj_000001.ply` and the others.
    pub models: PathBuf,
    /// By default the sensor's if every image has depth, and exact if none has.
    pub visibility: Option<Visibility>,
    /// How far behind the sensor's depth an object still counts as visible, in millimetres.
    pub delta: f64,
    /// Of these, the size, the pixel origin and the views count.
    pub cameras: CameraOptions,
    /// What to do about files that are in the folder already.
    pub existing: Existing,
}

fn mask_file(kind: &str, view: &BopView, instance: usize) -> String {
    format!("{kind}/{:06}_{instance:06}.png", view.id)
}

impl Bop {
    /// With BOP's own 15 mm.
    pub fn new(scene: impl Into<PathBuf>, models: impl Into<PathBuf>) -> Self {
        Self {
            scene: scene.into(),
            models: models.into(),
            visibility: None,
            delta: 15.0,
            cameras: CameraOptions::default(),
            existing: Existing::default(),
        }
    }

    /// Writes the masks and counts.
    pub fn run(&self, folder: &Path, progress: Progress) -> Result<Report, Error> {
        let views = read_bop_scene(&self.scene, &self.cameras)?;
        let visibility = self.rule(&views)?;
        let load = |model: u32| {
            let path = self.models.join(format!("obj_{model:06}.ply"));
            let (scene, inputs) = LoadOptions::default().load_with_inputs(&path)?;
            Ok(((model, scene.to_mesh()?), model_record(&path, &scene), inputs))
        };
        let used: BTreeSet<u32> =
            views.iter().flat_map(|view| &view.instances).map(|instance| instance.model).collect();
        let (meshes, records, model_inputs): (BTreeMap<u32, Mesh>, _, Vec<_>) =
            parallel::map(used, load).into_iter().collect::<Result<_, Error>>()?;
        let inputs = [bop_scene_files(&self.scene), model_inputs.concat()].concat();

        let mut manifest = Manifest::new(views.iter().map(|view| &view.camera));
        let masks = |view: &BopView| {
            (0..view.instances.len())
                .flat_map(|i| ["mask", "mask_visib"].map(|kind| mask_file(kind, view, i)))
                .collect::<Vec<_>>()
        };
        manifest.models = records;
        manifest.other_files = views.iter().flat_map(masks).chain([INFO.into()]).collect();
        manifest.settings = serde_json::json!({
            "command": "bop",
            "scene": fingerprint(&views, visibility)?,
            "visibility": visibility.to_string(),
            "delta": self.delta,
        });
        let folder = Folder::open(folder, manifest, self.existing, &inputs)?;

        let info = Mutex::new(BTreeMap::new());
        each_view(&views, progress, |view| {
            let masks = self.masks(view, &meshes, visibility)?;
            masks.iter().enumerate().try_for_each(|(i, mask)| write_masks(&folder, view, i, mask))?;
            let line = format!("  \"{}\": {}", view.id, masks.iter().map(info_entry).collect::<serde_json::Value>());
            info.lock().unwrap_or_else(PoisonError::into_inner).insert(view.id, line);
            Ok(())
        })?;
        let lines: Vec<String> = info.into_inner().unwrap_or_default().into_values().collect();
        folder.write(INFO, &[b"{\n", lines.join(",\n").as_bytes(), b"\n}\n"])?;
        folder.finish()?;
        Ok(Report { written: views.len(), ..Report::default() })
    }

    /// The one rule for the whole run.
    fn rule(&self, views: &[BopView]) -> Result<Visibility, JobError> {
        match (self.visibility, views.iter().filter(|view| view.depth.is_some()).count()) {
            (Some(Visibility::Exact), _) | (None, 0) => Ok(Visibility::Exact),
            (_, with_depth) if with_depth == views.len() => Ok(Visibility::Sensor),
            (_, with_depth) => Err(JobError::SomeDepthMissing { with_depth, images: views.len() }),
        }
    }

    fn masks(
        &self,
        view: &BopView,
        meshes: &BTreeMap<u32, Mesh>,
        visibility: Visibility,
    ) -> Result<Vec<InstanceMask>, Error> {
        let mut scene = Scene::new();
        for instance in &view.instances {
            scene.add(Object::new(&meshes[&instance.model]).with_pose(instance.pose));
        }
        let Some((path, scale)) = view.depth.as_ref().filter(|_| visibility == Visibility::Sensor) else {
            return Ok(scene.instance_masks(&view.camera, None)?);
        };
        match read_image(path, 1.0)? {
            Image { samples: Samples::F32(steps), .. } => {
                // The scale applies to an image of floats too.
                let depth: Vec<f32> = steps.iter().map(|&step| (f64::from(step) * scale) as f32).collect();
                Ok(scene.instance_masks(&view.camera, Some(Sensor { depth: &depth, delta: self.delta }))?)
            }
            _ => Err(JobError::NotDepth(path.clone()).into()),
        }
    }
}

/// A hash of what decides the masks beside the cameras and models: each instance's pose, and any sensor's depth.
fn fingerprint(views: &[BopView], visibility: Visibility) -> Result<String, Error> {
    let describe = |view: &BopView| {
        let instances: Vec<_> = view.instances.iter().map(|own| (own.model, own.pose.to_rows())).collect();
        let depth = match view.depth.as_ref().filter(|_| visibility == Visibility::Sensor) {
            Some((path, scale)) => Some((zwrite_io::fingerprint_of_file(path)?, scale)),
            None => None,
        };
        Ok(serde_json::json!([instances, depth]))
    };
    let described: serde_json::Value = parallel::map(views, describe).into_iter().collect::<Result<_, Error>>()?;
    Ok(zwrite_io::fingerprint_of(described.to_string().as_bytes()))
}

fn info_entry(mask: &InstanceMask) -> serde_json::Value {
    serde_json::json!({
        "bbox_obj": mask.bbox_obj,
        "bbox_visib": mask.bbox_visib,
        "px_count_all": mask.px_count_all,
        "px_count_valid": mask.px_count_valid,
        "px_count_visib": mask.px_count_visib,
        "visib_fract": mask.visib_fract(),
    })
}

fn write_masks(folder: &Folder, view: &BopView, instance: usize, mask: &InstanceMask) -> Result<(), Error> {
    let [width, height] = view.camera.projection().size;
    let rect = mask.rect;
    for (kind, cropped) in [("mask", &mask.mask), ("mask_visib", &mask.mask_visib)] {
        let mut pixels = vec![0; width * height];
        for (y, row) in rect.rows().zip(cropped.chunks(rect.width.max(1))) {
            for (pixel, &set) in pixels[y * width..][rect.columns()].iter_mut().zip(row) {
                *pixel = if set { 255 } else { 0 };
            }
        }
        let image = Image { width, height, channels: 1, samples: Samples::U8(pixels.into()) };
        folder.write(&mask_file(kind, view, instance), &[&image.encode(Format::Png, 1.0)?[1]])?;
    }
    Ok(())
}
