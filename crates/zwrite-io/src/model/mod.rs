//! Mesh and point-cloud files to scenes. Faces keep the file's order.

pub(crate) mod gltf;
mod mtl;
mod obj;
mod off;
mod parts;
mod ply;
mod points;
mod polygons;
mod stl;

use std::path::{Path, PathBuf};

use zwrite_core::geometry::SplatSize;
use zwrite_scene::{Mesh, Object, Scene};

use crate::assets::Assets;
use crate::error::{Fault, Parsed, fault};
use crate::{ReadError, file};

/// How models are read.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// A further folder whose files a model may read.
    ///
    /// Without it a model reads only files under its own folder, and images in a sibling folder named `images`,
    /// `textures` or `materials`, unless that is in the home folder. Hidden entries below any of these are never read.
    pub asset_root: Option<PathBuf>,
    /// How large the points of a cloud are drawn.
    pub splat_size: SplatSize,
}

impl LoadOptions {
    /// Reads a glTF, GLB, OBJ, PLY, STL, OFF, XYZ, PTS, PCD, LAS or LAZ file, or COLMAP's `points3D`, which may be
    /// gzipped. See the scene's `warnings` too.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Scene, ReadError> {
        Ok(self.load_with_inputs(path.as_ref())?.0)
    }

    /// Reads a model as [`load`](Self::load) does, and also gives the files that were read: its own and its assets.
    pub fn load_with_inputs(&self, path: &Path) -> Result<(Scene, Vec<PathBuf>), ReadError> {
        file::parse(path, |bytes| {
            let mut assets = Assets::new(path, self.asset_root.as_deref())?;
            let mut scene = self.parse(path, bytes, &mut assets)?;
            scene.warnings = assets.warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect();
            Ok((scene, std::iter::once(path.into()).chain(assets.into_files()).collect()))
        })
    }

    fn parse(&self, path: &Path, bytes: &[u8], assets: &mut Assets) -> Parsed<Scene> {
        if bytes.is_empty() {
            return Err(fault!("the file is empty"));
        }
        if bytes.starts_with(b"version https://git-lfs") {
            return Err(fault!("this is a Git LFS pointer, not the model: run git lfs pull"));
        }
        let (name, extension) = file::stem_and_extension(path);
        let parts = match extension.as_str() {
            "glb" | "gltf" => return gltf::read(bytes, assets, self.splat_size),
            "obj" => obj::read(bytes, assets)?,
            "ply" => ply::read(bytes, assets)?,
            "stl" => stl::read(bytes)?,
            "off" => off::read(bytes)?,
            "xyz" | "xyzn" | "xyzrgb" | "pts" => points::table::read(bytes, &extension)?,
            "las" | "laz" => points::las::read(bytes)?,
            "pcd" => points::pcd::read(bytes)?,
            "txt" if name.eq_ignore_ascii_case("points3D") => points::colmap::read_text(bytes)?,
            "bin" if name.eq_ignore_ascii_case("points3D") => points::colmap::read_binary(bytes)?,
            _ => {
                return Err(fault!(
                    "this is no format that can be read: those are .glb, .gltf, .obj, .ply, .stl, .off, .xyz, .pts, \
                     .pcd, .las, .laz and COLMAP's points3D, gzipped or not"
                ));
            }
        };
        let mut scene = Scene::new();
        scene.add(Object::new(&parts.mesh(self.splat_size)?).with_name(name));
        Ok(scene)
    }
}

/// Reads a model with the default [`LoadOptions`].
pub fn load(path: impl AsRef<Path>) -> Result<Scene, ReadError> {
    LoadOptions::default().load(path)
}

/// Reads a model as one mesh.
pub fn load_mesh(path: impl AsRef<Path>) -> Result<Mesh, ReadError> {
    load(&path)?.to_mesh().map_err(|error| Fault::from(error).of(path.as_ref()))
}
