//! A scene of a BOP data set. Lengths are in millimetres, and K has the corner origin, as in BOP's own renderer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat3};
use serde::Deserialize;
use zwrite_scene::{Camera, PixelOrigin, Pose};

use crate::error::{Fault, Parsed, fault};
use crate::{CameraOptions, ReadError, file, images};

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
    cam_K: [f64; 9],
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

fn pose(rotation: &[f64; 9], translation: [f64; 3]) -> Parsed<Pose> {
    Ok(DAffine3 { matrix3: DMat3::from_cols_array(rotation).transpose(), translation: translation.into() }
        .try_into()?)
}

/// Reads a scene's folder. Of the options, the size, the pixel origin and the views count.
pub fn read_bop_scene(folder: &Path, options: &CameraOptions) -> Result<Vec<BopView>, ReadError> {
    let mut views = views(folder, options, true)?;
    let names: Vec<_> = views.iter().map(|view| view.camera.name().unwrap_or_default()).collect();
    let mut picked = options.pick(&names).map_err(|fault| fault.of(folder))?.into_iter();
    views.retain(|_| picked.next() == Some(true));
    Ok(views)
}

fn views(folder: &Path, options: &CameraOptions, with_instances: bool) -> Result<Vec<BopView>, ReadError> {
    let (path, truth_path) = (folder.join("scene_camera.json"), folder.join("scene_gt.json"));
    let entries: BTreeMap<u32, CameraEntry> = file::parse(&path, file::json)?;
    let truth: BTreeMap<u32, Vec<TruthEntry>> =
        if with_instances { file::parse(&truth_path, file::json)? } else { BTreeMap::new() };
    let image = |kind: &str, id: u32| {
        ["png", "jpg", "tif"]
            .iter()
            .map(|extension| folder.join(format!("{kind}/{id:06}.{extension}")))
            .find(|path| path.is_file())
    };
    let of_images = || {
        entries.keys().find_map(|&id| ["depth", "rgb", "gray"].iter().find_map(|kind| images::size(&image(kind, id)?)))
    };
    let of_data_set = || {
        file::parse(&folder.join("../../camera.json"), file::json::<DataSet>).ok().map(|set| [set.width, set.height])
    };
    let [width, height] =
        of_images().or_else(of_data_set).map_or_else(|| options.needed_size(), Ok).map_err(|fault| fault.of(&path))?;

    let view = |(&id, entry): (&u32, &CameraEntry)| {
        let within = |path| move |fault: Fault| fault.within(format!("image {id}")).of(path);
        let camera = Camera::from_intrinsics(bytemuck::cast(entry.cam_K), width, height)
            .map_err(Fault::from)
            .map_err(within(&path))?;
        let instance = |entry: &TruthEntry| {
            Ok(BopInstance { model: entry.obj_id, pose: pose(&entry.cam_R_m2c, entry.cam_t_m2c)? })
        };
        Ok(BopView {
            id,
            camera: camera
                .with_pixel_origin(options.pixel_origin.unwrap_or(PixelOrigin::Corner))
                .with_name(format!("{id:06}")),
            depth: image("depth", id).map(|path| (path, entry.depth_scale.unwrap_or(1.0))),
            instances: truth
                .get(&id)
                .into_iter()
                .flatten()
                .map(instance)
                .collect::<Parsed<_>>()
                .map_err(within(&truth_path))?,
            world_to_cam: entry
                .cam_R_w2c
                .zip(entry.cam_t_w2c)
                .map(|(r, t)| pose(&r, t))
                .transpose()
                .map_err(within(&path))?,
        })
    };
    entries.iter().map(view).collect()
}

/// The scene's cameras in its own world, or in one object's coordinates.
pub(crate) fn read_cameras(
    folder: &Path,
    options: &CameraOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<Camera>, ReadError> {
    let mut views = views(folder, options, options.object.is_some())?;
    if let Some(model) = options.object {
        views.iter_mut().for_each(|view| {
            view.world_to_cam =
                view.instances.iter().find(|instance| instance.model == model).map(|instance| instance.pose)
        });
        views.retain(|view| view.world_to_cam.is_some());
    } else if views.iter().any(|view| view.world_to_cam.is_none()) {
        warnings.push("this BOP scene gives its cameras no poses in a world, so they stand at the origin: --bop-object, or bop_object, puts them round one object".into());
    }
    let posed = |view: BopView| {
        view.camera
            .with_pose(view.world_to_cam.unwrap_or_default().inverse())
            .map_err(|error| fault!("image {}: {error}", view.id).of(folder))
    };
    views.into_iter().map(posed).collect()
}
