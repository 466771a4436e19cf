//! Objects from their pickles. Meshes, materials, textures and lights each travel as a packed scene that holds just
//! them.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};
use zwrite::{LensModel, Slot};
use zwrite_core::parallel::abandonable;
use zwrite_io::{CameraRecord, unpack_scene};

use crate::Any;
use crate::camera::Camera;
use crate::errors::{OrRaise, bad_value};
use crate::frame::{Frame, Stats};
use crate::guard::guarded;
use crate::lens::Lens;
use crate::light::Light;
use crate::material::{Material, Texture};
use crate::mesh::Mesh;
use crate::object::Object;
use crate::scene::Scene;

/// Make what was pickled.
#[pyfunction]
pub(crate) fn _restore<'py>(py: Python<'py>, kind: &str, state: &Any<'py>) -> PyResult<Any<'py>> {
    guarded(|| match kind {
        "mesh" => Mesh::wrap(py, mesh(state)?),
        "material" => Material(material(state)?).into_bound_py_any(py),
        "texture" => Texture(present(material(state)?.map(Slot::Color))?.clone()).into_bound_py_any(py),
        "light" => Light::wrap(py, present(unpacked(state)?.lighting.lights.pop())?),
        "camera" => camera(state)?.into_bound_py_any(py),
        "lens" => opencv_lens(state)?.into_bound_py_any(py),
        "named_lens" => named_lens(state)?.into_bound_py_any(py),
        "scene" => scene(state)?.into_bound_py_any(py),
        "object" => object(state)?.into_bound_py_any(py),
        "stats" => Stats::from(state.extract::<[u64; 4]>()?).into_bound_py_any(py),
        "frame" => frame(state)?.into_bound_py_any(py),
        _ => bad_value!("this pickle holds a {kind}, from a newer zwrite"),
    })
}

fn present<T>(part: Option<T>) -> PyResult<T> {
    part.ok_or("the pickle is damaged").or_raise()
}

fn unpacked(state: &Any) -> PyResult<zwrite::Scene> {
    let bytes = PyBackedBytes::from(state.cast::<PyBytes>()?.clone());
    state.py().detach(|| abandonable(move || unpack_scene(&bytes))).or_raise()
}

fn mesh(state: &Any) -> PyResult<zwrite::Mesh> {
    present(unpacked(state)?.objects().next().map(|(_, object)| object.mesh.clone()))
}

fn material(state: &Any) -> PyResult<Arc<zwrite::Material>> {
    present(mesh(state)?.shape().surface().materials.first().cloned())
}

fn camera(state: &Any) -> PyResult<Camera> {
    let record: CameraRecord = serde_json::from_str(&state.extract::<String>()?).or_raise()?;
    record.camera().map(Camera).or_raise()
}

/// Version 1 of the pickles stores a flag for which of OpenCV's two models a lens has.
fn opencv_lens(state: &Any) -> PyResult<Lens> {
    let (is_fisheye, coefficients): (bool, Vec<f64>) = state.extract()?;
    let model = if is_fisheye { LensModel::Fisheye } else { LensModel::OpenCv };
    zwrite::Lens::new(model, &coefficients).map(Lens).or_raise()
}

fn named_lens(state: &Any) -> PyResult<Lens> {
    let (model, coefficients): (String, Vec<f64>) = state.extract()?;
    zwrite::Lens::named(&model, &coefficients).map(Lens).or_raise()
}

fn scene(state: &Any) -> PyResult<Scene> {
    let (bytes, held): (Any, Vec<(usize, Bound<Mesh>)>) = state.extract()?;
    let mut scene = unpacked(&bytes)?;
    let keys: Vec<_> = scene.objects().map(|(key, _)| key).collect();
    for (place, mesh) in held {
        let object = present(keys.get(place).and_then(|&key| scene.get_mut(key)))?;
        object.mesh = Mesh::enrol(&mesh)?;
    }
    Ok(scene.into())
}

fn object(state: &Any) -> PyResult<Option<Object>> {
    let (scene, place): (Bound<Scene>, usize) = state.extract()?;
    let key = scene.borrow().inner.objects().nth(place).map(|(key, _)| key);
    Ok(key.map(|key| Object { scene: scene.unbind(), key }))
}

fn frame(state: &Any) -> PyResult<Frame> {
    let (images, stats): (Bound<PyDict>, Bound<Stats>) = state.extract()?;
    let frame = Frame::new(state.py(), Some(&images))?;
    frame.set_stats(*stats.get());
    Ok(frame)
}
