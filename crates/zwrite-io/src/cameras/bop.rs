//! A scene of a BOP data set. Lengths are in millimetres, and K has the corner origin, as in BOP's own renderer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat3};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use zwrite_scene::{Camera, PixelOrigin, Pose};

use super::CameraFile;
use super::bop_files::SceneFiles;
use super::options::CameraOptions;
use crate::error::{Fault, Parsed, fault};
use crate::{ReadError, file};

/// One image of a scene.
#[derive(Clone, Debug)]
pub struct BopView {
    /// Its number.
    pub id: u32,
    /// At the origin, and named after the number.
    pub camera: Camera,
    /// Its depth image, if there is one, and the millimetres in one step of that.
    pub depth: Option<(PathBuf, f64)>,
    /// Its objects, in order.
    pub instances: Vec<BopInstance>,
    world_to_cam: Option<Pose>,
}

/// One object in one image.
#[derive(Clone, Copy, Debug)]
pub struct BopInstance {
    /// Its model's number.
    pub model: u32,
    /// From the model to the camera.
    pub pose: Pose,
}

#[derive(Deserialize)]
#[allow(non_snake_case)]
struct CameraEntry {
    cam_K: Option<[f64; 9]>,
    cam_model: Option<serde::de::IgnoredAny>,
    depth_scale: Option<f64>,
    cam_R_w2c: Option<[f64; 9]>,
    cam_t_w2c: Option<[f64; 3]>,
}

#[derive(Deserialize)]
#[allow(non_snake_case)]
struct TruthEntry {
    cam_R_m2c: [f64; 9],
    cam_t_m2c: [f64; 3],
    obj_id: u32,
}

#[derive(Deserialize)]
struct DataSet {
    width: usize,
    height: usize,
}

/// A JSON object whose keys are images' numbers, which may have leading zeros as the images' names do.
fn by_image<T: DeserializeOwned>(bytes: &[u8]) -> Parsed<BTreeMap<u32, T>> {
    let mut entries = BTreeMap::new();
    for (key, entry) in file::json::<BTreeMap<String, T>>(bytes)? {
        let id = key.parse().map_err(|_| fault!("the key {key:?} is no image's number"))?;
        if entries.insert(id, entry).is_some() {
            return Err(fault!("two keys name image {id}"));
        }
    }
    Ok(entries)
}

fn pose(rotation: &[f64; 9], translation: [f64; 3]) -> Parsed<Pose> {
    Ok(DAffine3 { matrix3: DMat3::from_cols_array(rotation).transpose(), translation: translation.into() }
        .try_into()?)
}

/// Reads a scene's folder, or one sensor's `scene_camera` file in it. Of the options, the size, the pixel origin and the
/// views count.
pub fn read_bop_scene(scene: &Path, options: &CameraOptions) -> Result<Vec<BopView>, ReadError> {
    let mut views = views(&SceneFiles::find(scene)?, options, true)?;
    let names: Vec<_> = views.iter().map(|view| view.camera.name().unwrap_or_default()).collect();
    let mut picked = options.pick(&names).map_err(|fault| fault.of(scene))?.into_iter();
    views.retain(|_| picked.next() == Some(true));
    Ok(views)
}

fn views(files: &SceneFiles, options: &CameraOptions, with_instances: bool) -> Result<Vec<BopView>, ReadError> {
    let (path, truth_path) = (files.cameras(), files.truth());
    let entries: BTreeMap<u32, CameraEntry> = file::parse(&path, by_image)?;
    let truth: BTreeMap<u32, Vec<TruthEntry>> =
        if with_instances { file::parse(&truth_path, by_image)? } else { BTreeMap::new() };
    let size = image_size(files, entries.keys().copied(), options).map_err(|fault| fault.of(&path))?;
    let mut views = Vec::new();
    for (&id, entry) in &entries {
        let in_file = |fault: Fault, path| fault.within(format!("image {id}")).of(path);
        let mut view = view(files, id, entry, size, options).map_err(|fault| in_file(fault, &path))?;
        for entry in truth.get(&id).into_iter().flatten() {
            let pose = pose(&entry.cam_R_m2c, entry.cam_t_m2c).map_err(|fault| in_file(fault, &truth_path))?;
            view.instances.push(BopInstance { model: entry.obj_id, pose });
        }
        views.push(view);
    }
    Ok(views)
}

/// A view with no instances yet.
fn view(
    files: &SceneFiles,
    id: u32,
    entry: &CameraEntry,
    size: [usize; 2],
    options: &CameraOptions,
) -> Parsed<BopView> {
    let Some(intrinsics) = entry.cam_K else {
        let instead = if entry.cam_model.is_some() { ", and its cam_model cannot be read" } else { "" };
        return Err(fault!("it has no cam_K{instead}"));
    };
    let camera = Camera::from_intrinsics(bytemuck::cast(intrinsics), size[0], size[1])?
        .with_pixel_origin(options.pixel_origin.unwrap_or(PixelOrigin::Corner))
        .with_name(format!("{id:06}"));
    let world_to_cam = match (&entry.cam_R_w2c, entry.cam_t_w2c) {
        (Some(rotation), Some(translation)) => Some(pose(rotation, translation)?),
        _ => None,
    };
    let depth = files.image("depth", id).map(|path| (path, entry.depth_scale.unwrap_or(1.0)));
    Ok(BopView { id, camera, depth, instances: Vec::new(), world_to_cam })
}

/// From the scene's images, or else the data set's `camera.json`, or else the options.
fn image_size(files: &SceneFiles, mut ids: impl Iterator<Item = u32>, options: &CameraOptions) -> Parsed<[usize; 2]> {
    if let Some(size) = ids.find_map(|id| files.image_size(id)) {
        return Ok(size);
    }
    match file::parse(&files.data_set(), file::json) {
        Ok(DataSet { width, height }) => Ok([width, height]),
        Err(_) => options.needed_size(),
    }
}

/// The scene's cameras in its own world, or in one object's coordinates.
pub(super) fn read_cameras(
    scene: &Path,
    options: &CameraOptions,
    notes: &mut CameraFile,
) -> Result<Vec<Camera>, ReadError> {
    let files = SceneFiles::find(scene)?;
    notes.inputs.extend(files.all());
    let mut views = views(&files, options, options.object.is_some())?;
    if let Some(model) = options.object {
        for view in &mut views {
            let instance = view.instances.iter().find(|instance| instance.model == model);
            view.world_to_cam = instance.map(|instance| instance.pose);
        }
        views.retain(|view| view.world_to_cam.is_some());
    } else if views.iter().any(|view| view.world_to_cam.is_none()) {
        notes.warnings.push(
            "this BOP scene gives its cameras no poses in a world, so they stand at the origin: \
             --bop-object, or bop_object, puts them round one object"
                .into(),
        );
    }
    let posed = |view: BopView| {
        view.camera
            .with_pose(view.world_to_cam.unwrap_or_default().inverse())
            .map_err(|error| fault!("image {}: {error}", view.id).of(scene))
    };
    views.into_iter().map(posed).collect()
}
