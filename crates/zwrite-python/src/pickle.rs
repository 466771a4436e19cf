//! Every pickle calls `_restore` with a kind and a state. Pickles are stored data: a kind's state never changes its form.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pyo3::{IntoPyObjectExt, intern};
use zwrite::internal::{CameraRecord, pack_scene, unpack_scene};
use zwrite::{Slot, Surface};

use crate::Any;
use crate::camera::Camera;
use crate::errors::{OrRaise, bad_value};
use crate::frame::{Frame, Stats};
use crate::lens::Lens;
use crate::light::Light;
use crate::material::{Material, Texture};
use crate::mesh::Mesh;
use crate::object::Object;
use crate::scene::Scene;

/// What `__reduce__` gives.
pub(crate) type Reduced<'py> = (Any<'py>, (&'static str, Any<'py>));

pub(crate) fn reduce<'py>(
    py: Python<'py>,
    kind: &'static str,
    state: impl IntoPyObject<'py>,
) -> PyResult<Reduced<'py>> {
    Ok((
        py.import(intern!(py, "zwrite._zwrite"))?.getattr(intern!(py, "_restore"))?,
        (kind, state.into_bound_py_any(py)?),
    ))
}

pub(crate) fn packed<'py>(py: Python<'py>, scene: &zwrite::Scene) -> Bound<'py, PyBytes> {
    PyBytes::new(py, &py.detach(|| pack_scene(scene)))
}

fn bare(surface: Surface) -> PyResult<zwrite::Mesh> {
    zwrite::Mesh::with_surface(&[[0.0f32; 3]; 0], [], surface).or_raise()
}

pub(crate) fn reduce_mesh<'py>(py: Python<'py>, kind: &'static str, mesh: &zwrite::Mesh) -> PyResult<Reduced<'py>> {
    let mut scene = zwrite::Scene::new();
    scene.add(mesh);
    reduce(py, kind, packed(py, &scene))
}

pub(crate) fn reduce_material<'py>(
    py: Python<'py>,
    kind: &'static str,
    material: Arc<zwrite::Material>,
) -> PyResult<Reduced<'py>> {
    reduce_mesh(py, kind, &bare(Surface { materials: vec![material], ..Surface::default() })?)
}

/// A mesh that the program holds is pickled as itself, so that one pickled beside the scene is still the scene's own.
pub(crate) fn reduce_scene<'py>(py: Python<'py>, mut scene: zwrite::Scene) -> PyResult<Reduced<'py>> {
    let (stand_in, mut found, mut held) = (bare(Surface::default())?, HashMap::new(), Vec::new());
    for (place, key) in scene.objects().map(|(key, _)| key).enumerate().collect::<Vec<_>>() {
        let Some(object) = scene.get_mut(key) else { continue };
        let identity = object.mesh.identity();
        let mesh = match found.get(&identity) {
            Some(mesh) => mesh,
            None => &*found.entry(identity).or_insert(Mesh::find(py, &object.mesh)?),
        };
        if let Some(mesh) = mesh {
            held.push((place, mesh.clone()));
            object.mesh = stand_in.clone();
        }
    }
    reduce(py, "scene", (packed(py, &scene), held))
}

/// Make what was pickled.
#[pyfunction]
pub(crate) fn _restore<'py>(py: Python<'py>, kind: &str, state: &Any<'py>) -> PyResult<Any<'py>> {
    let unpacked = |state: &Any| unpack_scene(state.cast::<PyBytes>()?.as_bytes()).or_raise();
    let mesh = || {
        unpacked(state)?
            .objects()
            .next()
            .map(|(_, object)| object.mesh.clone())
            .ok_or("the pickle is damaged")
            .or_raise()
    };
    let material = || PyResult::Ok(mesh()?.shape().surface().materials[0].clone());
    match kind {
        "mesh" => Mesh::wrap(py, mesh()?),
        "material" => Material(material()?).into_bound_py_any(py),
        "texture" => material()?.map(Slot::Color).cloned().map(Texture).into_bound_py_any(py),
        "light" => Light::wrap(py, unpacked(state)?.lighting.lights.pop().ok_or("the pickle is damaged").or_raise()?),
        "camera" => {
            Camera(serde_json::from_str::<CameraRecord>(&state.extract::<String>()?).or_raise()?.camera().or_raise()?)
                .into_bound_py_any(py)
        }
        "lens" => {
            let (fisheye, k): (bool, Vec<f64>) = state.extract()?;
            Lens(
                k[..]
                    .try_into()
                    .ok()
                    .filter(|_| fisheye)
                    .map_or_else(|| zwrite::Lens::opencv(&k), zwrite::Lens::fisheye)
                    .or_raise()?,
            )
            .into_bound_py_any(py)
        }
        "scene" => {
            let (bytes, held): (Any, Vec<(usize, Bound<Mesh>)>) = state.extract()?;
            let mut scene = unpacked(&bytes)?;
            let keys: Vec<_> = scene.objects().map(|(key, _)| key).collect();
            for (place, mesh) in held {
                let mesh = Mesh::enrol(&mesh)?;
                keys.get(place)
                    .and_then(|&key| scene.get_mut(key))
                    .into_iter()
                    .for_each(|object| object.mesh = mesh.clone());
            }
            Scene::from(scene).into_bound_py_any(py)
        }
        "object" => {
            let (scene, place): (Bound<Scene>, usize) = state.extract()?;
            let key = scene.borrow().0.objects().nth(place).map(|(key, _)| key);
            key.map(|key| Object { scene: scene.unbind(), key }).into_bound_py_any(py)
        }
        "stats" => Stats::from(state.extract::<[u64; 4]>()?).into_bound_py_any(py),
        "frame" => {
            let (images, stats): (Bound<PyDict>, Bound<Stats>) = state.extract()?;
            Frame { stats: *stats.get(), ..Frame::new(py, Some(&images))? }.into_bound_py_any(py)
        }
        _ => bad_value!("this pickle holds a {kind}, from a newer zwrite"),
    }
}
