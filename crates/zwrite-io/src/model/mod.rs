//! Mesh and point-cloud files to scenes. Faces keep the file's order.

pub(crate) mod gltf;
mod mtl;
mod obj;
mod off;
mod ply;
mod ply_header;
mod polygons;
mod stl;

use std::path::{Path, PathBuf};

use zwrite_raster::{SplatSize, Vertices};
use zwrite_scene::{Attribute, Mesh, Object, Scene, Surface, srgb};

use crate::assets::Assets;
use crate::error::{Fault, Parsed, fault};
use crate::{ReadError, file};

/// How models are read.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// A folder that models may refer to files under, beside the parent of their own folder.
    pub asset_root: Option<PathBuf>,
    /// How large the points of a cloud are drawn.
    pub splat_size: SplatSize,
}

impl LoadOptions {
    /// Reads a glTF, GLB, OBJ, PLY, STL or OFF file, which may be gzipped. See the scene's `warnings` too.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Scene, ReadError> {
        let path = path.as_ref();
        file::parse(path, |bytes| {
            let (mut assets, mut scene) = (Assets::new(path, self.asset_root.as_deref())?, Scene::new());
            let parts = match file::extension(path).as_str() {
                _ if bytes.is_empty() => return Err(fault!("the file is empty")),
                _ if bytes.starts_with(b"version https://git-lfs") => {
                    return Err(fault!("this is a Git LFS pointer, not the model: run git lfs pull"));
                }
                "glb" | "gltf" => gltf::read(bytes, &mut assets, self.splat_size, &mut scene).map(|()| None)?,
                "obj" => Some(obj::read(bytes, &mut assets)?),
                "ply" => Some(ply::read(bytes, &mut assets)?),
                "stl" => Some(stl::read(bytes)?),
                "off" => Some(off::read(bytes)?),
                _ => {
                    return Err(fault!(
                        "this is no format that can be read: those are .glb, .gltf, .obj, .ply, .stl and .off, gzipped or not"
                    ));
                }
            };
            if let Some(parts) = parts {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let name = name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.').unwrap_or_default().0;
                scene.add(Object::new(&parts.mesh(self.splat_size)?).with_name(name));
            }
            scene.warnings = assets.warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect();
            Ok(scene)
        })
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

/// What a file of one object holds. Without faces it is a point cloud.
struct Parts {
    vertices: Vertices,
    faces: Vec<[u32; 3]>,
    surface: Surface,
}

impl Parts {
    fn mesh(mut self, splat_size: SplatSize) -> Parsed<Mesh> {
        if self.vertices.is_empty() {
            return Err(fault!("there are no vertices in it"));
        }
        if !self.faces.is_empty() {
            return Ok(Mesh::with_surface(self.vertices, self.faces, self.surface)?);
        }
        // A scan's colours hold their light already, and normals would have them lit again.
        if self.surface.colors.is_some() {
            self.surface.normals = None;
        }
        Ok(Mesh::point_cloud(self.vertices, splat_size, self.surface)?)
    }
}

/// Colours as mesh files have them, which is sRGB whatever their type, from 0 to `full`.
fn colors(mut values: Vec<[f32; 4]>, full: f32) -> Attribute {
    let table = srgb::byte_table();
    let linear = |value: f32| {
        if full == 255.0 && value == f32::from(value as u8) {
            table[value as usize]
        } else {
            srgb::to_linear((value / full).clamp(0.0, 1.0))
        }
    };
    values.iter_mut().for_each(|value| *value = [linear(value[0]), linear(value[1]), linear(value[2]), 1.0]);
    Attribute { values, corners: None }
}

/// What full brightness is among colours whose type does not say.
fn brightest(values: &[[f32; 4]]) -> f32 {
    if values.iter().flat_map(|value| &value[..3]).any(|&channel| channel > 1.5) { 255.0 } else { 1.0 }
}
