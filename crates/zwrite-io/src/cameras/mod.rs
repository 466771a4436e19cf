//! The camera files of data sets, recognised by what they are. What a file does not say comes from an option or from
//! the images beside it, never from a guess.

mod bop;
mod bop_files;
mod colmap;
mod columns;
mod gltf;
mod mvsnet;
mod nerf;
mod options;
mod poses;
mod scannet;
mod trajectory;

use std::path::{Path, PathBuf};

use zwrite_scene::Camera;

use crate::error::fault;
use crate::names::name_after_images;
use crate::{Manifest, ReadError, file};
pub use bop::{BopInstance, BopView, read_bop_scene};
pub use bop_files::bop_scene_files;
pub use options::{CameraOptions, World};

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

/// Reads COLMAP's text or binary model, a `transforms.json`, a BOP scene, a trajectory, a folder of 4×4 matrices,
/// MVSNet's `cams`, a glTF file's cameras, or a `zwrite.json`. `path` is the file or its folder.
pub fn read_cameras(path: impl AsRef<Path>, options: &CameraOptions) -> Result<CameraFile, ReadError> {
    let path = path.as_ref();
    let mut notes = CameraFile::default();
    let read = if path.is_dir() { in_folder } else { in_file };
    let cameras = name_after_images(read(path, options, &mut notes)?);
    Ok(CameraFile { cameras: options.select(cameras).map_err(|fault| fault.of(path))?, ..notes })
}

/// The cameras of a folder. Warnings and inputs are added to `notes`.
fn in_folder(folder: &Path, options: &CameraOptions, notes: &mut CameraFile) -> Result<Vec<Camera>, ReadError> {
    let known = ["zwrite.json", "images.bin", "images.txt", "scene_camera.json", "transforms.json"];
    let within = ["", "sparse/0", "sparse"].map(|part| folder.join(part));
    match within.iter().find_map(|folder| known.iter().find_map(|name| file::entry(folder, name))) {
        Some(path) => in_file(&path, options, notes),
        None if !bop_files::sensors(folder).is_empty() => bop::read_cameras(folder, options, notes),
        None => {
            let views = ["pose", "cams"].iter().find_map(|name| file::entry(folder, name));
            poses::read_folder(views.as_deref().unwrap_or(folder), options, notes)
        }
    }
}

/// The cameras of a file, and of those that belong with it. Warnings and inputs are added to `notes`.
fn in_file(path: &Path, options: &CameraOptions, notes: &mut CameraFile) -> Result<Vec<Camera>, ReadError> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let extension = file::extension(path);
    let CameraFile { warnings, inputs, .. } = notes;
    inputs.push(path.into());
    match path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        _ if !path.exists() => Err(ReadError::NotFound(path.into())),
        "cameras" | "images" if extension == "bin" || extension == "txt" => {
            colmap::read(folder, &extension, options, inputs)
        }
        _ if bop_files::is_scene_file(path)? => bop::read_cameras(path, options, notes),
        _ if extension == "glb" || extension == "gltf" => file::parse(path, |bytes| gltf::read(bytes, options)),
        _ => file::parse(path, |bytes| match file::text(bytes) {
            text if extension == "txt" && mvsnet::is_camera(&text) => Ok(vec![mvsnet::read(&text, path, options)?]),
            text if extension != "json" && !text.trim_start().starts_with(['{', '[']) => {
                trajectory::read(&text, options, warnings)
            }
            _ => match file::json::<serde_json::Value>(bytes)? {
                json if json.get("frames").is_some() => nerf::read(json, folder, options, inputs),
                json if json["format"] == "zwrite" => {
                    Manifest::parse(bytes)?.cameras.iter().map(|record| Ok(record.camera()?)).collect()
                }
                _ => Err(fault!("this JSON is no transforms.json, which has frames, and no zwrite.json")),
            },
        }),
    }
}
