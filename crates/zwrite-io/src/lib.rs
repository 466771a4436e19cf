//! Files to scenes and cameras, and images to files. Nothing here renders.

mod archive;
mod assets;
mod binary;
mod cameras;
mod error;
mod file;
mod folder;
mod images;
mod json;
mod manifest;
mod model;
mod names;
mod reach;
mod text;
mod write;

pub use archive::{fingerprint, fingerprint_of, fingerprint_of_file, pack_scene, unpack_scene};
pub use cameras::{
    BopInstance, BopView, CameraFile, CameraOptions, World, bop_scene_files, read_bop_scene, read_cameras,
};
pub use error::{ReadError, WriteError};
pub use folder::{Existing, FileSet, Folder, Outcome};
pub use images::{Animation, Format, Image, Samples, read_image, read_texture};
pub use manifest::{CameraRecord, Manifest, ModelRecord, Series};
pub use model::{LoadOptions, load, load_mesh};
pub use names::safe_names;
