//! A scene of a BOP data set. Lengths are in millimetres, and K has the corner origin, as in BOP's own renderer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat3};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use zwrite_scene::{Camera, PixelOrigin, Pose};

use super::CameraFile;
use super::bop_files::SceneFiles;
use super::bop_model::CameraModel;
use super::options::CameraOptions;
use super::poses::{LOST, from_matrix, skipped};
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
    /// Whether the file gives a pose in the world that is zero or not finite.
    is_lost: bool,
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
    cam_model: Option<CameraModel>,
    depth_scale: Option<f64>,
    #[serde(default, deserialize_with = "crate::json::floats")]
    cam_R_w2c: Option<[f64; 9]>,
    #[serde(default, deserialize_with = "crate::json::floats")]
    cam_t_w2c: Option<[f64; 3]>,
}

#[derive(Deserialize)]
#[allow(non_snake_case)]
struct TruthEntry {
    cam_R_m2c: [f64; 9],
    cam_t_m2c: [f64; 3],
    #[serde(deserialize_with = "crate::json::whole")]
    obj_id: usize,
}

#[derive(Deserialize)]
struct DataSet {
    #[serde(deserialize_with = "crate::json::whole")]
    width: usize,
    #[serde(deserialize_with = "crate::json::whole")]
    height: usize,
}

/// A JSON object whose keys are images' numbers, which may have leading zeros as the images' names do.
fn by_image<T: DeserializeOwned>(bytes: &[u8]) -> Parsed<BTreeMap<u32, T>> {
    let mut entries = BTreeMap::new();
    for (key, entry) in crate::json::parse::<BTreeMap<String, T>>(bytes)? {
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
    let path = files.cameras();
    let truth_path = files.truth();
    let entries: BTreeMap<u32, CameraEntry> = file::parse(&path, by_image)?;
    let truth: BTreeMap<u32, Vec<TruthEntry>> =
        if with_instances { file::parse(&truth_path, by_image)? } else { BTreeMap::new() };
    let size = match entries.values().find_map(|entry| entry.cam_model.as_ref()) {
        Some(model) => model.size(),
        None => image_size(files, entries.keys().copied(), options).map_err(|fault| fault.of(&path))?,
    };
    let mut views = Vec::new();
    for (&id, entry) in &entries {
        let in_file = |fault: Fault, path| fault.within(format!("image {id}")).of(path);
        let mut view = view(files, id, entry, size, options).map_err(|fault| in_file(fault, &path))?;
        for entry in truth.get(&id).into_iter().flatten() {
            let pose = pose(&entry.cam_R_m2c, entry.cam_t_m2c).map_err(|fault| in_file(fault, &truth_path))?;
            let model = entry.obj_id.try_into().map_err(|_| in_file(fault!("an obj_id is too large"), &truth_path))?;
            view.instances.push(BopInstance { model, pose });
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
    let from_k = |intrinsics: [f64; 9]| {
        let camera = Camera::from_intrinsics(bytemuck::cast(intrinsics), size[0], size[1])?;
        Parsed::Ok(camera.with_pixel_origin(options.pixel_origin.unwrap_or(PixelOrigin::Corner)))
    };
    let from_model = |model: &CameraModel| model.camera(options.pixel_origin);
    let camera = match (entry.cam_K.map(from_k).transpose()?, entry.cam_model.as_ref().map(from_model).transpose()?) {
        (Some(one), Some(other)) if one != other => {
            return Err(fault!("its cam_K and its cam_model are different cameras: delete one"));
        }
        (one, other) => one.or(other).ok_or_else(|| fault!("it has no cam_K and no cam_model"))?,
    };
    let camera = camera.with_name(format!("{id:06}"));
    let given = entry.cam_R_w2c.zip(entry.cam_t_w2c).map(|(rotation, translation)| {
        let rows: Vec<_> = rotation.chunks(3).zip(translation).map(|(row, last)| [row, &[last]].concat()).collect();
        from_matrix(&rows.concat())
    });
    let given = given.transpose()?;
    let depth = files.image("depth", id).map(|path| (path, entry.depth_scale.unwrap_or(1.0)));
    Ok(BopView {
        id,
        camera,
        depth,
        instances: Vec::new(),
        world_to_cam: given.flatten(),
        is_lost: given == Some(None),
    })
}

/// From the scene's images, or else the data set's `camera.json`, or else the options.
fn image_size(files: &SceneFiles, mut ids: impl Iterator<Item = u32>, options: &CameraOptions) -> Parsed<[usize; 2]> {
    if let Some(size) = ids.find_map(|id| files.image_size(id)) {
        return Ok(size);
    }
    match file::parse(&files.data_set(), crate::json::parse) {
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
    } else {
        let lost: Vec<_> = views.extract_if(.., |view| view.is_lost).map(|view| format!("{:06}", view.id)).collect();
        notes.warnings.extend(skipped(&lost, LOST));
    }
    if views.iter().any(|view| view.world_to_cam.is_none()) {
        notes.warnings.push(
            "this BOP scene gives its cameras no poses in a world, so they stand at the origin: \
             the option `bop_object` puts them round one object"
                .into(),
        );
    }
    let posed = |view: BopView| {
        let camera = view.camera.with_pose(view.world_to_cam.unwrap_or_default().inverse()).map_err(Fault::from);
        let resized = camera.and_then(|camera| options.resize(camera));
        resized.map_err(|fault| fault.within(format!("image {}", view.id)).of(scene))
    };
    views.into_iter().map(posed).collect()
}
