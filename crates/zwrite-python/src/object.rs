//! `Object`: a handle on one object of a scene.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use pyo3::prelude::*;
use zwrite::ObjectKey;

use crate::arguments::{pose, whole};
use crate::arrays;
use crate::errors::{OrRaise, bad_value};
use crate::mesh::Mesh;
use crate::scene::Scene;

/// A mesh in a scene, with one ID and one pose. Scene.add and Scene.objects give these.
#[pyclass(module = "zwrite", frozen)]
pub(crate) struct Object {
    pub scene: Py<Scene>,
    pub key: ObjectKey,
}

impl Object {
    fn with<R>(&self, py: Python, work: impl FnOnce(&mut zwrite::Object) -> R) -> PyResult<R> {
        let Some(result) = self.scene.borrow_mut(py).inner.get_mut(self.key).map(work) else {
            bad_value!("this object has been removed from its scene")
        };
        Ok(result)
    }

    fn check_present(&self, py: Python) -> PyResult<()> {
        self.with(py, |_| ())
    }
}

#[pymethods]
impl Object {
    /// The 4x4 map from its mesh's coordinates to the world's: any invertible affine one. Assign a whole matrix.
    #[getter]
    fn pose<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        arrays::read_only(py, &self.with(py, |object| object.pose.to_rows())?)
    }

    #[setter]
    fn set_pose(&self, value: &Bound<PyAny>) -> PyResult<()> {
        let pose = pose("pose", value)?;
        self.with(value.py(), |object| object.pose = pose)
    }

    /// Whether it is drawn.
    #[getter]
    fn visible(&self, py: Python) -> PyResult<bool> {
        self.with(py, |object| object.visible)
    }

    #[setter]
    fn set_visible(&self, value: &Bound<PyAny>) -> PyResult<()> {
        let visible = value.is_truthy()?;
        self.with(value.py(), |object| object.visible = visible)
    }

    /// What the object_id output shows for it; never 0.
    #[getter]
    fn id(&self, py: Python) -> PyResult<u32> {
        self.with(py, |object| object.id())
    }

    #[setter]
    fn set_id(&self, value: &Bound<PyAny>) -> PyResult<()> {
        let py = value.py();
        let id = whole("id", value)?;
        self.check_present(py)?;
        self.scene.borrow_mut(py).inner.set_id(self.key, id).or_raise()
    }

    /// A name for your own purposes. A loaded object has its node's or its file's.
    #[getter]
    fn name(&self, py: Python) -> PyResult<String> {
        self.with(py, |object| object.name.clone())
    }

    #[setter]
    fn set_name(&self, py: Python, name: String) -> PyResult<()> {
        self.with(py, |object| object.name = name)
    }

    /// What is drawn.
    #[getter]
    fn mesh<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Mesh::wrap(py, self.with(py, |object| object.mesh.clone())?)
    }

    #[setter]
    fn set_mesh(&self, value: &Bound<Mesh>) -> PyResult<()> {
        let mesh = Mesh::enrol(value)?;
        self.with(value.py(), |object| object.mesh = mesh)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<crate::pickle::Reduced<'py>> {
        self.check_present(py)?;
        let place = self.scene.borrow(py).inner.objects().position(|(key, _)| key == self.key);
        crate::pickle::reduce(py, "object", (self.scene.clone_ref(py), place))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.key == other.key && self.scene.is(&other.scene)
    }

    fn __hash__(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.key)
    }

    fn __repr__(&self, py: Python) -> String {
        let describe = |object: &mut zwrite::Object| {
            let name = if object.name.is_empty() { String::new() } else { format!(" {:?}", object.name) };
            let hidden = if object.visible { "" } else { ", hidden" };
            format!("<zwrite.Object {}{name} of {} triangles{hidden}>", object.id(), object.mesh.shape().faces().len())
        };
        self.with(py, describe).unwrap_or_else(|_| "<zwrite.Object, removed>".into())
    }
}
