//! Reading models and cameras, and saving an image.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use zwrite::{CameraOptions, Image, LoadOptions};
use zwrite_core::parallel::abandonable;

use crate::Any;
use crate::arguments::{choice, each_keyword, number, whole};
use crate::arrays::{Numbers, pixels};
use crate::camera::Camera;
use crate::errors::{OrRaise, read_error, warn, write_error};
use crate::guard::guarded;
use crate::mesh::{Mesh, splat_size};
use crate::scene::Scene;

/// Read a glTF, GLB, OBJ, PLY, STL, OFF, XYZ, PTS, PCD, LAS, LAZ or COLMAP points3D file, gzipped or not, as a Scene.
///
/// It may read files under its own folder or under asset_root, and images in a sibling folder named images, textures or
/// materials, unless that is in the home folder. Nothing hidden below these is read. A point cloud's squares are
/// point_size pixels wide, or point_world_size of its units.
#[pyfunction]
#[pyo3(signature = (path, *, asset_root = None, point_size = 2.0, point_world_size = None))]
pub(crate) fn load(
    py: Python,
    path: PathBuf,
    asset_root: Option<PathBuf>,
    point_size: f32,
    point_world_size: Option<f32>,
) -> PyResult<Scene> {
    guarded(|| {
        let options = LoadOptions { asset_root, splat_size: splat_size(point_size, point_world_size) };
        let scene = py.detach(|| abandonable(move || options.load(path))).map_err(read_error)?;
        warn(py, &scene.warnings)?;
        Ok(scene.into())
    })
}

/// Read a file as one Mesh, or as a PointCloud if it has no faces. The keywords are load's.
#[pyfunction]
#[pyo3(signature = (path, *, asset_root = None, point_size = 2.0, point_world_size = None))]
pub(crate) fn load_mesh(
    py: Python<'_>,
    path: PathBuf,
    asset_root: Option<PathBuf>,
    point_size: f32,
    point_world_size: Option<f32>,
) -> PyResult<Any<'_>> {
    guarded(|| {
        let scene = load(py, path, asset_root, point_size, point_world_size)?.inner;
        warn(py, scene.to_mesh_warning().as_slice())?;
        Mesh::wrap(py, py.detach(|| scene.to_mesh()).or_raise()?)
    })
}

/// Read the cameras of COLMAP's model, a transforms.json, Metashape's XML, a BOP scene, a EuRoC sequence, MVSNet's
/// cams, ScanNet's export, a trajectory, a folder of 4x4 matrices, a glTF file or a zwrite.json.
/// path is the file or its folder.
///
/// Keywords give what a file does not say: size as (width, height), which also resizes; intrinsics as (fx, fy, cx, cy)
/// or a 3x3 K; pixel_origin; world ("original" or "transformed"); and bop_object. scale multiplies the images' sides.
/// views picks by name, or by slices such as "0:100:10".
#[pyfunction]
#[pyo3(signature = (path, **keywords))]
pub(crate) fn read_cameras(py: Python, path: PathBuf, keywords: Option<&Bound<PyDict>>) -> PyResult<Vec<Camera>> {
    guarded(|| {
        let mut options = CameraOptions::default();
        each_keyword(keywords, |key, value| {
            match key {
                "size" => options.size = Some(pixels(key, value)?),
                "intrinsics" => {
                    let k = Numbers::new(key, value)?.shaped(&[&[4], &[3, 3]])?.to_f64s()?;
                    options.intrinsics = Some(match k[..] {
                        [fx, _, cx, _, fy, cy, _, _, _] => [fx, fy, cx, cy],
                        _ => [k[0], k[1], k[2], k[3]],
                    });
                }
                "pixel_origin" => options.pixel_origin = Some(choice(key, &value.to_string())?),
                "world" => options.world = Some(choice(key, &value.to_string())?),
                "bop_object" => options.object = Some(whole(key, value)?),
                "scale" => options.scale = Some(number(key, value)?),
                "views" if value.is_instance_of::<PyString>() => options.views = vec![value.to_string()],
                "views" => {
                    options.views = value.try_iter()?.map(|view| Ok(view?.to_string())).collect::<PyResult<_>>()?
                }
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        let file = py.detach(|| abandonable(move || zwrite::read_cameras(path, &options))).map_err(read_error)?;
        warn(py, &file.warnings)?;
        Ok(file.cameras.into_iter().map(Camera).collect())
    })
}

/// Saves an image to a file that the user named. Without `overwrite`, one that is there is a `FileExistsError`.
pub(crate) fn save_image(image: &Image, path: &Path, steps_per_unit: f64, overwrite: bool) -> PyResult<()> {
    let saved = if overwrite { image.save(path, steps_per_unit) } else { image.save_new(path, steps_per_unit) };
    saved.map_err(write_error)
}
