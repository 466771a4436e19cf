use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{self, whole};
use crate::arrays;
use crate::errors::{OrRaise, bad_type, bad_value};
use crate::frame::Frame;
use crate::mesh::Mesh;
use crate::object::Object;
use crate::render::{self, Stream};

type Any<'py> = Bound<'py, PyAny>;

/// Objects to draw. Scene() is an empty one; load() reads one from a file.
// A borrow of the scene never lasts across a call into Python, which could let another thread run and want it too.
#[pyclass(module = "zwrite")]
pub(crate) struct Scene(pub zwrite::Scene);

#[pymethods]
impl Scene {
    #[new]
    fn new() -> Self {
        Self(zwrite::Scene::new())
    }

    /// Add a Mesh, or a Scene as it is now, as one object, and return that object.
    ///
    /// Its ID is by default 1, 2, ... in the order added. A mesh is shared, not copied.
    #[pyo3(signature = (mesh, pose = None, id = None, *, name = String::new()))]
    fn add(this: &Bound<Self>, mesh: &Any, pose: Option<&Any>, id: Option<&Any>, name: String) -> PyResult<Object> {
        let mesh = if let Ok(mesh) = mesh.cast::<Mesh>() {
            mesh.get().0.clone()
        } else if let Ok(scene) = mesh.cast::<Scene>() {
            scene.borrow().0.to_mesh().or_raise()?
        } else {
            bad_type!("mesh", "a Mesh or a Scene", mesh)
        };
        let mut object = zwrite::Object::new(&mesh).with_name(name);
        if let Some(pose) = pose {
            object.pose = arguments::pose("pose", pose)?;
        }
        if let Some(id) = id {
            object = object.with_id(whole("id", id)?).or_raise()?;
        }
        Ok(Object { scene: this.clone().unbind(), key: this.borrow_mut().0.add(object) })
    }

    /// Take an object out. The others keep their IDs.
    fn remove(this: &Bound<Self>, object: &Bound<Object>) -> PyResult<()> {
        if !object.get().scene.is(this) || this.borrow_mut().0.remove(object.get().key).is_none() {
            bad_value!("object is not in this scene");
        }
        Ok(())
    }

    /// A list of the objects, in the order added.
    #[getter]
    fn objects(this: &Bound<Self>) -> Vec<Object> {
        this.borrow().0.objects().map(|(key, _)| Object { scene: this.clone().unbind(), key }).collect()
    }

    /// The least and greatest corner, (2, 3), of the tightest box round the visible objects; None if there are none.
    #[getter]
    fn bounds<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Any<'py>>> {
        let bounds = this.borrow().0.bounds();
        bounds.map(|bounds| arrays::read_only(this.py(), &bounds)).transpose()
    }

    /// The triangles of all visible objects, each instance counted.
    #[getter]
    fn triangle_count(&self) -> u64 {
        self.0.triangle_count()
    }

    /// Render the named outputs, by default depth alone, and return a Frame.
    ///
    /// A list of cameras of one size adds a leading axis. So do poses, a dict from objects to (N, 4, 4) stacks, with
    /// one camera or N. out is an earlier frame to write into. cull is "back", "front" or "material".
    #[pyo3(signature = (camera, outputs = None, *, poses = None, out = None, **keywords))]
    fn render<'py>(
        this: &Bound<'py, Self>,
        camera: &Any,
        outputs: Option<&Any>,
        poses: Option<&Bound<PyDict>>,
        out: Option<Bound<'py, Frame>>,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Bound<'py, Frame>> {
        render::render(this, camera, poses, out, &render::options(outputs, keywords)?)
    }

    /// Yield a Frame for each camera, of any size, in bounded memory, of the scene as it is at this call.
    ///
    /// It takes render's keywords, but for out.
    #[pyo3(signature = (cameras, outputs = None, *, poses = None, **keywords))]
    fn stream(
        this: &Bound<Self>,
        cameras: &Any,
        outputs: Option<&Any>,
        poses: Option<&Bound<PyDict>>,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Stream> {
        Stream::new(this, cameras, poses, render::options(outputs, keywords)?)
    }

    fn __repr__(&self) -> String {
        format!("<zwrite.Scene of {} objects and {} triangles>", self.0.objects().len(), self.0.triangle_count())
    }
}
