//! Every pickle calls `_restore` with a kind and a state. Pickles are stored data: a kind's state never changes its
//! form.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{IntoPyObjectExt, intern};
use zwrite::Surface;
use zwrite_core::parallel::abandonable;
use zwrite_io::pack_scene;

use crate::errors::OrRaise;
use crate::guard::guarded;
use crate::{Any, arrays};

/// What `__reduce__` gives.
pub(crate) type Reduced<'py> = (Any<'py>, (&'static str, Any<'py>));

pub(crate) fn reduce<'py>(
    py: Python<'py>,
    kind: &'static str,
    state: impl IntoPyObject<'py>,
) -> PyResult<Reduced<'py>> {
    let restore = py.import(intern!(py, "zwrite._zwrite"))?.getattr(intern!(py, "_restore"))?;
    Ok((restore, (kind, state.into_bound_py_any(py)?)))
}

pub(crate) fn packed<'py>(py: Python<'py>, scene: zwrite::Scene) -> PyResult<Bound<'py, PyBytes>> {
    guarded(|| arrays::bytes(py, &py.detach(|| abandonable(move || pack_scene(&scene)))))
}

pub(crate) fn empty_mesh(surface: Surface) -> PyResult<zwrite::Mesh> {
    zwrite::Mesh::with_surface(&[[0.0f32; 3]; 0], [], surface).or_raise()
}

pub(crate) fn reduce_mesh<'py>(py: Python<'py>, kind: &'static str, mesh: &zwrite::Mesh) -> PyResult<Reduced<'py>> {
    let mut scene = zwrite::Scene::new();
    scene.add(mesh);
    reduce(py, kind, packed(py, scene)?)
}

pub(crate) fn reduce_material<'py>(
    py: Python<'py>,
    kind: &'static str,
    material: Arc<zwrite::Material>,
) -> PyResult<Reduced<'py>> {
    reduce_mesh(py, kind, &empty_mesh(Surface { materials: vec![material], ..Surface::default() })?)
}
