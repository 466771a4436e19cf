//! The camera files of data sets, recognised by what they are. What a file does not say comes from an option or from
//! the images beside it, never from a guess.

mod colmap;
mod gltf;
mod names;
mod nerf;
mod poses;

use std::path::Path;

use glam::{DAffine3, DQuat, DVec4};
use zwrite_scene::{Camera, PixelOrigin, Pose};

use crate::error::{Fault, Parsed, fault};
use crate::{Manifest, ReadError, file};
pub use names::safe_names;

/// Which world a nerfstudio file's poses are wanted in, when it has moved them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum World {
    /// The one that they had before, as in COLMAP's model.
    Original,
    /// The one that the file has them in.
    Transformed,
}

/// What a camera file does not say, and which of its cameras are wanted.
#[derive(Clone, Debug, Default)]
pub struct CameraOptions {
    /// The images' width and height. Cameras that have another size of their own are resized to this.
    pub size: Option<[usize; 2]>,
    /// fx, fy, cx and cy, for a file that holds only poses.
    pub intrinsics: Option<[f64; 4]>,
    /// Replaces the format's own.
    pub pixel_origin: Option<PixelOrigin>,
    /// For a nerfstudio file with an `applied_transform`.
    pub world: Option<World>,
    /// For a BOP scene: the object whose coordinates are the world's.
    pub object: Option<u32>,
    /// What the images' sides are multiplied by.
    pub scale: Option<f64>,
    /// The views to keep: their names, or slices of their places such as `0:100:10`. All, if this is empty.
    pub views: Vec<String>,
}

/// What a camera file holds.
#[derive(Clone, Debug, Default)]
pub struct CameraFile {
    /// Each has a name of its own, which is safe as a relative path.
    pub cameras: Vec<Camera>,
    /// What the user should hear of, such as lost frames.
    pub warnings: Vec<String>,
}

/// Reads COLMAP's text or binary model, a `transforms.json`, a BOP scene, a TUM trajectory, a folder of 4×4 matrices, a
/// glTF file's cameras, or a `zwrite.json`. `path` is the file or its folder.
pub fn read_cameras(path: impl AsRef<Path>, options: &CameraOptions) -> Result<CameraFile, ReadError> {
    let (path, mut read) = (path.as_ref(), CameraFile::default());
    let cameras = if path.is_dir() {
        in_folder(path, options, &mut read.warnings)
    } else {
        in_file(path, options, &mut read.warnings)
    }?;
    read.cameras = options.finish(cameras).map_err(|fault| fault.of(path))?;
    Ok(read)
}

fn in_folder(folder: &Path, options: &CameraOptions, warnings: &mut Vec<String>) -> Result<Vec<Camera>, ReadError> {
    let known = ["zwrite.json", "images.bin", "images.txt", "scene_camera.json", "transforms.json"];
    let within = ["", "sparse/0", "sparse"].map(|part| folder.join(part));
    match within.iter().find_map(|folder| known.iter().find_map(|name| file::entry(folder, name))) {
        Some(path) => in_file(&path, options, warnings),
        None => poses::read_matrices(&file::entry(folder, "pose").unwrap_or(folder.into()), options, warnings),
    }
}

fn in_file(path: &Path, options: &CameraOptions, warnings: &mut Vec<String>) -> Result<Vec<Camera>, ReadError> {
    let (folder, extension) = (path.parent().unwrap_or(Path::new("")), file::extension(path));
    match path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        _ if !path.exists() => Err(ReadError::NotFound(path.into())),
        "cameras" | "images" if extension == "bin" || extension == "txt" => colmap::read(folder, &extension, options),
        "scene_camera" | "scene_gt" => crate::bop::read_cameras(folder, options, warnings),
        _ => file::parse(path, |bytes| match extension.as_str() {
            "glb" | "gltf" => gltf::read(bytes, options),
            _ if extension != "json" && !file::text(bytes).trim_start().starts_with(['{', '[']) => {
                poses::read_trajectory(&file::text(bytes), options, warnings)
            }
            _ => match file::json::<serde_json::Value>(bytes)? {
                json if json.get("frames").is_some() => nerf::read(json, folder, options),
                json if json["format"] == "zwrite" => {
                    Manifest::parse(bytes)?.cameras.iter().map(|record| Ok(record.camera()?)).collect()
                }
                _ => Err(fault!("this JSON is no transforms.json, which has frames, and no zwrite.json")),
            },
        }),
    }
}

impl CameraOptions {
    /// The size, where a file does not give one.
    pub(crate) fn needed_size(&self) -> Parsed<[usize; 2]> {
        self.size.ok_or_else(|| fault!("it gives no image size, and no image beside it does: give --size, or size"))
    }

    /// A camera from fx, fy, cx and cy, whose format has this pixel origin.
    pub(crate) fn pinhole(
        &self,
        [fx, fy, cx, cy]: [f64; 4],
        [width, height]: [usize; 2],
        origin: PixelOrigin,
    ) -> Parsed<Camera> {
        let camera = Camera::from_intrinsics([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]], width, height)?;
        Ok(camera.with_pixel_origin(self.pixel_origin.unwrap_or(origin)))
    }

    /// Names, picks and resizes cameras.
    fn finish(&self, cameras: Vec<Camera>) -> Parsed<Vec<Camera>> {
        let named = names::name(cameras);
        let resize = |camera: Camera| {
            let scale = self.scale.unwrap_or(1.0);
            if !(scale > 0.0 && scale.is_finite()) {
                return Err(fault!("scale must be finite and above 0, not {scale}"));
            }
            let own = camera.projection().size;
            let [width, height] = self.size.unwrap_or(own).map(|side| (side as f64 * scale).round().max(1.0) as usize);
            if [width, height] == own { Ok(camera) } else { camera.resized(width, height).map_err(Fault::from) }
        };
        let picked = self.pick(&named.iter().map(|camera| camera.name().unwrap_or_default()).collect::<Vec<_>>())?;
        named.into_iter().zip(picked).filter_map(|(camera, picked)| picked.then(|| resize(camera))).collect()
    }

    /// Which of the views with these names are wanted.
    pub(crate) fn pick(&self, names: &[&str]) -> Parsed<Vec<bool>> {
        let mut picked = vec![self.views.is_empty(); names.len()];
        for view in &self.views {
            let same = |name: &&str| name == view || name.parse::<u64>().is_ok_and(|number| view.parse() == Ok(number));
            let slice: Result<Vec<Option<usize>>, _> =
                view.split(':').map(|part| (!part.is_empty()).then(|| part.parse()).transpose()).collect();
            let (first, end, step) = match (names.iter().position(same), slice.as_deref()) {
                (Some(place), _) => (place, place + 1, 1),
                (_, Ok(&[first, end] | &[first, end, None])) => (first.unwrap_or(0), end.unwrap_or(usize::MAX), 1),
                (_, Ok(&[first, end, Some(step @ 1..)])) => (first.unwrap_or(0), end.unwrap_or(usize::MAX), step),
                _ => {
                    return Err(fault!(
                        "no view is called {view:?}; the first is {:?}. A slice such as 0:10 picks by place",
                        names.first().unwrap_or(&"")
                    ));
                }
            };
            picked.iter_mut().take(end).skip(first).step_by(step).for_each(|picked| *picked = true);
        }
        if picked.contains(&true) { Ok(picked) } else { Err(fault!("it has no cameras, or none is picked")) }
    }
}

/// A pose from a quaternion, x, y, z and then w, and a translation.
fn pose(quaternion: [f64; 4], translation: [f64; 3]) -> Parsed<Pose> {
    let length = DVec4::from(quaternion).length();
    if !(0.9..1.1).contains(&length) {
        return Err(fault!("its quaternion has the length {length}, not 1"));
    }
    Ok(DAffine3::from_rotation_translation(DQuat::from_array(quaternion) / length, translation.into()).try_into()?)
}
