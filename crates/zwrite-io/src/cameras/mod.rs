//! The camera files of data sets, recognised by what they are. What a file does not say comes from an option or from
//! the images beside it, never from a guess.

mod bop;
mod bop_files;
mod bop_model;
mod colmap;
mod columns;
mod euroc;
mod gltf;
mod matrix_files;
mod metashape;
mod mvsnet;
mod nerf;
mod options;
mod poses;
mod scannet;
mod trajectory;

use std::path::{Path, PathBuf};

use zwrite_core::out_of_memory::unwind_if_to_blame;
use zwrite_scene::Camera;

use crate::error::{Parsed, fault};
use crate::names::name_after_images;
use crate::{Manifest, ReadError, file};
pub use bop::{BopInstance, BopView, read_bop_scene};
pub use bop_files::bop_scene_files;
pub use options::{CameraOptions, World};
use poses::{LOST, given_camera, posed};

/// What a camera file holds.
#[derive(Clone, Debug, Default)]
pub struct CameraFile {
    /// Each has a name of its own, which is safe as a relative path.
    pub cameras: Vec<Camera>,
    /// What the user should hear of, such as lost frames.
    pub warnings: Vec<String>,
    /// The files that the cameras come from, which a job must not write over.
    pub inputs: Vec<PathBuf>,
}

/// Reads COLMAP's text or binary model, a `transforms.json`, Metashape's XML, a BOP scene, a EuRoC sequence, a
/// trajectory, a folder of 4×4 matrices, MVSNet's `cams`, a glTF file's cameras, or a `zwrite.json`. `path` is the file
/// or its folder.
pub fn read_cameras(path: impl AsRef<Path>, options: &CameraOptions) -> Result<CameraFile, ReadError> {
    let path = path.as_ref();
    let mut notes = CameraFile::default();
    let read = if path.is_dir() { in_folder } else { in_file };
    let cameras = name_after_images(unwind_if_to_blame(|| read(path, options, &mut notes))?);
    if cameras.is_empty() && !notes.warnings.is_empty() {
        return Err(fault!("it has no cameras that can be used: {}", notes.warnings.join("; ")).of(path));
    }
    Ok(CameraFile { cameras: options.select(cameras).map_err(|fault| fault.of(path))?, ..notes })
}

/// The cameras of a folder. Warnings and inputs are added to `notes`.
fn in_folder(folder: &Path, options: &CameraOptions, notes: &mut CameraFile) -> Result<Vec<Camera>, ReadError> {
    let known = ["zwrite.json", "images.bin", "images.txt", "scene_camera.json", "transforms.json"];
    let within = ["", "sparse/0", "sparse"].map(|part| folder.join(part));
    if let Some(path) = within.iter().find_map(|folder| known.iter().find_map(|name| file::entry(folder, name))) {
        return in_file(&path, options, notes);
    }
    if !bop_files::sensors(folder).is_empty() {
        return bop::read_cameras(folder, options, notes);
    }
    if let Some(sensor) = euroc::find_camera(folder) {
        return euroc::read(&sensor, options, notes);
    }
    let views = ["pose", "cams"].iter().find_map(|name| file::entry(folder, name)).unwrap_or(folder.into());
    let files = matrix_files::list(&views)?;
    notes.inputs.extend(files.iter().map(|(_, path)| path.clone()));
    match (mvsnet::read_all(&files, options)?, file::entry(folder, "cameras.xml")) {
        (Some(cameras), _) => Ok(cameras),
        (None, Some(path)) if views == folder => in_file(&path, options, notes),
        _ if files.is_empty() => Err(fault!(
            "it has no COLMAP model, transforms.json, cameras.xml, BOP scene, EuRoC camera, zwrite.json or matrices \
             in .txt files: name the camera file itself"
        )
        .of(&views)),
        _ => matrix_files::read(&views, files, options, notes),
    }
}

/// The cameras of a file, and of those that belong with it. Warnings and inputs are added to `notes`.
fn in_file(path: &Path, options: &CameraOptions, notes: &mut CameraFile) -> Result<Vec<Camera>, ReadError> {
    let (stem, extension) = file::stem_and_extension(path);
    notes.inputs.push(path.into());
    match (stem.to_lowercase().as_str(), extension.as_str()) {
        _ if !path.exists() => Err(ReadError::NotFound(path.into())),
        ("cameras" | "images", "bin" | "txt") => {
            colmap::read(file::folder_of(path), &extension, options, &mut notes.inputs)
        }
        _ if bop_files::is_scene_file(path)? => bop::read_cameras(path, options, notes),
        (_, "glb" | "gltf") => file::parse(path, |bytes| gltf::read(bytes, options, &mut notes.warnings)),
        (_, "yaml" | "yml") => euroc::read(path, options, notes),
        _ => in_text(path, options, notes),
    }
}

/// The cameras of a text file whose name does not tell its format.
fn in_text(path: &Path, options: &CameraOptions, notes: &mut CameraFile) -> Result<Vec<Camera>, ReadError> {
    let bytes = file::read(path)?;
    let text = file::text(&bytes);
    let cameras = match (file::extension(path).as_str(), text.trim_start().chars().next()) {
        ("json", _) | (_, Some('{' | '[')) => in_json(&bytes, file::folder_of(path), options, notes),
        ("xml", _) | (_, Some('<')) => metashape::read(&text, options, &mut notes.warnings),
        ("txt", _) if mvsnet::is_camera(&text) => mvsnet::read(&text, path, options).map(|camera| vec![camera]),
        _ => return in_trajectory(&text, path, options, notes),
    };
    cameras.map_err(|fault| fault.of(path))
}

fn in_json(bytes: &[u8], folder: &Path, options: &CameraOptions, notes: &mut CameraFile) -> Parsed<Vec<Camera>> {
    let json: serde_json::Value = crate::json::parse(bytes)?;
    if json.get("frames").is_some() {
        nerf::read(&json, folder, options, notes)
    } else if json["format"] == "zwrite" {
        Manifest::parse(bytes)?.cameras.iter().map(|record| options.resize(record.camera()?)).collect()
    } else {
        Err(fault!("this JSON is no transforms.json, which has frames, and no zwrite.json"))
    }
}

fn in_trajectory(
    text: &str,
    path: &Path,
    options: &CameraOptions,
    notes: &mut CameraFile,
) -> Result<Vec<Camera>, ReadError> {
    let poses = trajectory::poses(text).map_err(|fault| fault.of(path))?;
    if euroc::is_truth(text) {
        if let Some(sensor) = euroc::camera_beside(path).filter(|_| options.intrinsics.is_none()) {
            return euroc::mounted(&sensor, path, poses, LOST, options, notes);
        }
        let warning = "these are EuRoC's poses of the body: name a camera's folder, such as cam0, to apply its T_BS";
        notes.warnings.push(warning.into());
    }
    let cameras = given_camera(options).and_then(|camera| posed(&camera, poses, LOST, &mut notes.warnings));
    cameras.map_err(|fault| fault.of(path))
}
