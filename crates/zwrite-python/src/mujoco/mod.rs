//! The compiled half of `zwrite.mujoco`, which is private to it.

mod records;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, cast_slice_mut};
use numpy::{Element, PyReadwriteArrayDyn};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;
use records::Layouts;
use zwrite::glam::{DAffine3, DQuat, DVec3, Vec3};
use zwrite::mujoco::{
    Assets, Description, Flexes, HeightField, Images, MeshData, Quality, Settings, Skins, TextureData, TextureKind,
    TextureUse, View,
};

use crate::Any;
use crate::arrays::{Numbers, vector};
use crate::errors::{OrRaise, bad_value};
use crate::guard::guarded;

/// The most slices, stacks or quads of a shape. A sphere then has half a million triangles.
const FINEST_QUALITY: u32 = 512;

/// A copy of an array's values, in groups.
fn rows<T: Element + Pod, Group: Pod + Send + Sync>(array: &Any) -> PyResult<Vec<Group>> {
    Numbers::new("the array", array)?.to_vec::<T, Group>()
}

/// A model's meshes and textures.
#[pyclass(frozen, name = "_MujocoAssets", module = "zwrite._zwrite")]
pub(crate) struct MujocoAssets {
    layouts: Layouts,
    assets: Mutex<Assets>,
}

impl MujocoAssets {
    fn lock(&self, py: Python) -> MutexGuard<'_, Assets> {
        // Each asset is replaced whole, so one that unwound has left nothing half done.
        self.assets.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl MujocoAssets {
    #[new]
    fn new(version: [u32; 2], layouts: [HashMap<String, usize>; 4]) -> PyResult<Self> {
        Ok(Self { layouts: Layouts::new(&layouts)?, assets: Assets::new(version).into() })
    }

    fn set_mesh(&self, py: Python, id: i32, arrays: [Any; 7]) -> PyResult<()> {
        guarded(|| {
            let [vertices, faces, normals, face_normals, uvs, face_uvs, hull] = &arrays;
            let data = MeshData {
                vertices: rows::<f32, _>(vertices)?,
                faces: rows::<i32, _>(faces)?,
                normals: rows::<f32, _>(normals)?,
                face_normals: rows::<i32, _>(face_normals)?,
                uvs: rows::<f32, _>(uvs)?,
                face_uvs: rows::<i32, _>(face_uvs)?,
                hull: rows::<i32, _>(hull)?,
            };
            self.lock(py).set_mesh(id, &data).or_raise()
        })
    }

    fn set_height_field(&self, id: i32, heights: &Any, counts: [usize; 2], size: [f32; 4], quads: u32) -> PyResult<()> {
        guarded(|| {
            let field =
                HeightField { heights: rows::<f32, _>(heights)?, counts, size, quads: quads.min(FINEST_QUALITY) };
            self.lock(heights.py()).set_height_field(id, &field).or_raise()
        })
    }

    fn set_texture(&self, id: i32, kind: usize, size: [usize; 2], pixels: &Any, is_srgb: bool) -> PyResult<()> {
        let kind = [TextureKind::Flat, TextureKind::Cube, TextureKind::Skybox][kind];
        let set = |bytes: &[u8]| self.lock(pixels.py()).set_texture(id, TextureData { kind, size, bytes, is_srgb });
        guarded(|| Numbers::new("the texture", pixels)?.with(set)?.or_raise())
    }

    fn set_skin(&self, id: i32, vertices: usize, faces: &Any, uvs: &Any) -> PyResult<()> {
        guarded(|| {
            let (corners, uvs) = (rows::<i32, _>(faces)?, rows::<f32, _>(uvs)?);
            self.lock(faces.py()).set_skin(id, vertices, corners, &uvs).or_raise()
        })
    }

    /// The view of a scene, whose geoms, lights, cameras and flags are given as bytes. `model` is what
    /// `zwrite.mujoco` has read of the model's settings and materials.
    fn capture(
        &self,
        scene: &Any,
        records: [Bound<PyBytes>; 4],
        flex_faces: Option<[Any; 3]>,
        model: ([f32; 18], Bound<PyAny>),
        size: [usize; 2],
        eye: Option<usize>,
    ) -> PyResult<MujocoView> {
        let [geoms, lights, cameras, flags] = &records;
        let (settings, materials) = model;
        guarded(|| {
            let material = |[texture, uniform, across, down]: [f32; 4]| TextureUse {
                texture: texture as i32,
                is_uniform: uniform != 0.0,
                repeat: [across, down].into(),
            };
            let description = Description {
                geoms: self.layouts.geoms(geoms.as_bytes()),
                lights: self.layouts.lights(lights.as_bytes()),
                camera: self.layouts.camera(cameras.as_bytes(), eye),
                flags: self.layouts.flags(flags.as_bytes()),
                transform: transform_of(scene)?,
                settings: settings_from(settings)?,
                materials: rows::<f32, _>(&materials)?.into_iter().map(material).collect(),
                flexes: flex_faces.map(|faces| flexes_of(scene, &faces)).transpose()?.unwrap_or_default(),
                skins: skins_of(scene)?,
            };
            self.lock(scene.py()).capture(&description, size).map(MujocoView).or_raise()
        })
    }
}

/// The settings, from numbers in the order that `zwrite.mujoco` lists them in.
fn settings_from(numbers: [f32; 18]) -> PyResult<Settings> {
    let [slices, stacks, quads, samples, shadow_texels, rest @ ..] = numbers;
    let [shadow_half_side, shadow_scale, far, line_width, fog_start, fog_end, colors @ ..] = rest;
    let [slices, stacks, quads] = [slices, stacks, quads].map(|count| count as u32);
    if slices.max(stacks).max(quads) > FINEST_QUALITY {
        bad_value!("the model's numslices, numstacks and numquads must each be at most {FINEST_QUALITY}");
    }
    Ok(Settings {
        quality: Quality { slices, stacks, quads },
        samples: samples as u32,
        shadow_texels: shadow_texels as u32,
        shadow_half_side,
        shadow_scale,
        far,
        line_width,
        fog_depths: [fog_start, fog_end],
        haze_share: colors[0],
        fog_color: Vec3::from_slice(&colors[1..]),
        haze_color: Vec3::from_slice(&colors[4..]),
    })
}

fn transform_of(scene: &Any) -> PyResult<DAffine3> {
    if !scene.getattr(intern!(scene.py(), "enabletransform"))?.is_truthy()? {
        return Ok(DAffine3::IDENTITY);
    }
    let [w, x, y, z] = vector("rotate", &scene.getattr("rotate")?)?;
    let translation = vector("translate", &scene.getattr("translate")?)?.into();
    let scale = DVec3::splat(scene.getattr("scale")?.extract()?);
    Ok(DAffine3::from_scale_rotation_translation(scale, DQuat::from_xyzw(x, y, z, w).normalize(), translation))
}

/// For each flex or skin, its entry in each of the scene's arrays of these names.
fn ranges_of<const K: usize>(scene: &Any, names: [&str; K]) -> PyResult<Vec<[i32; K]>> {
    let columns: Vec<Vec<i32>> =
        names.iter().map(|&name| rows::<i32, _>(&scene.getattr(name)?)).collect::<PyResult<_>>()?;
    Ok((0..columns[0].len()).map(|row| std::array::from_fn(|column| columns[column][row])).collect())
}

fn flexes_of(scene: &Any, [corners, normals, uvs]: &[Any; 3]) -> PyResult<Flexes> {
    let names = ["flexvertadr", "flexvertnum", "flexedgeadr", "flexedgenum", "flexfaceadr", "flexfaceused"];
    Ok(Flexes {
        ranges: ranges_of(scene, names)?,
        vertices: rows::<f32, _>(&scene.getattr("flexvert")?)?,
        edges: rows::<i32, _>(&scene.getattr("flexedge")?)?,
        corners: rows::<f32, _>(corners)?,
        normals: rows::<f32, _>(normals)?,
        uvs: rows::<f32, _>(uvs)?,
        shows_vertices: scene.getattr("flexvertopt")?.is_truthy()?,
        shows_edges: scene.getattr("flexedgeopt")?.is_truthy()?,
        shows_skin: scene.getattr("flexskinopt")?.is_truthy()?,
    })
}

fn skins_of(scene: &Any) -> PyResult<Skins> {
    if !scene.getattr(intern!(scene.py(), "nskin"))?.is_truthy()? {
        return Ok(Skins::default());
    }
    Ok(Skins {
        ranges: ranges_of(scene, ["skinvertadr", "skinvertnum"])?,
        vertices: rows::<f32, _>(&scene.getattr("skinvert")?)?,
        normals: rows::<f32, _>(&scene.getattr("skinnormal")?)?,
    })
}

/// One frame from one camera, which no later change to its scene or its model reaches.
#[pyclass(frozen, name = "_MujocoView", module = "zwrite._zwrite")]
pub(crate) struct MujocoView(View);

#[pymethods]
impl MujocoView {
    fn color_buffer(&self, py: Python, mut color: PyReadwriteArrayDyn<u8>) -> PyResult<()> {
        let color = color.as_slice_mut()?.as_chunks_mut().0;
        guarded(|| py.detach(|| self.0.color_buffer(color)).or_raise())
    }

    fn depth_buffer(&self, py: Python, mut depth: PyReadwriteArrayDyn<f32>) -> PyResult<()> {
        let depth = depth.as_slice_mut()?;
        guarded(|| py.detach(|| self.0.depth_buffer(depth)).or_raise())
    }
}

/// The images that an array holds one after another, each of so many pixels.
fn images_in<'a, T: Element + Pod, Pixel: Pod>(
    array: &'a mut Option<PyReadwriteArrayDyn<T>>,
    pixels: usize,
) -> PyResult<std::slice::ChunksMut<'a, Pixel>> {
    let values = array.as_mut().map(|array| array.as_slice_mut()).transpose()?;
    Ok(cast_slice_mut(values.unwrap_or_default()).chunks_mut(pixels))
}

/// Draw views of one size into arrays that each have an image for every view.
#[pyfunction(name = "_render_mujoco")]
pub(crate) fn render_mujoco(
    py: Python,
    views: Vec<Bound<MujocoView>>,
    mut color: Option<PyReadwriteArrayDyn<u8>>,
    mut depth: Option<PyReadwriteArrayDyn<f32>>,
    mut segmentation: Option<PyReadwriteArrayDyn<i32>>,
) -> PyResult<()> {
    let pixels = views.first().map_or(1, |view| view.get().0.size().iter().product());
    let mut colors = images_in(&mut color, pixels)?;
    let mut depths = images_in(&mut depth, pixels)?;
    let mut segmentations = images_in(&mut segmentation, pixels)?;
    let mut images = || Images { color: colors.next(), depth: depths.next(), segmentation: segmentations.next() };
    let work = views.iter().map(|view| (&view.get().0, images())).collect();
    guarded(|| py.detach(|| View::render_all(work)).or_raise())
}
