use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use zwrite::{Background, Sensor, Snapshot};

use crate::Any;
use crate::arguments::{self, whole};
use crate::arrays::{self, ANY, Numbers};
use crate::camera::Camera;
use crate::colors;
use crate::errors::{OrRaise, bad_type, bad_value};
use crate::frame::Frame;
use crate::light::Light;
use crate::masks::InstanceMask;
use crate::mesh::Mesh;
use crate::object::Object;
use crate::render::{self, Stream};

/// Objects to draw. Scene() is an empty one; load() reads one from a file.
// A borrow of the scene never lasts across a call into Python, which could let another thread run and want it too.
#[pyclass(module = "zwrite")]
pub(crate) struct Scene(pub zwrite::Scene, pub Explained);

/// Whether an empty frame of the scene has been explained, which is done once.
pub(crate) type Explained = bool;

impl From<zwrite::Scene> for Scene {
    fn from(scene: zwrite::Scene) -> Self {
        Self(scene, false)
    }
}

/// The mesh of what is to be added.
fn mesh_of(value: &Any) -> PyResult<zwrite::Mesh> {
    if let Ok(mesh) = value.cast::<Mesh>() {
        return Mesh::enrol(mesh);
    }
    if let Ok(scene) = value.cast::<Scene>() {
        return scene.borrow().0.to_mesh().or_raise();
    }
    match value.py().import("zwrite._trimesh")?.call_method1("convert", (value,))? {
        converted if converted.is_none() => {
            bad_type!("mesh", "a Mesh, PointCloud or Scene, of zwrite's or of trimesh's", value)
        }
        converted => mesh_of(&converted),
    }
}

#[pymethods]
impl Scene {
    #[new]
    fn new() -> Self {
        zwrite::Scene::new().into()
    }

    /// Add a Mesh, a PointCloud, a Scene as it is now, or any of trimesh's three, as one object, and return that object.
    ///
    /// Its ID is by default 1, 2, ... in the order added. A mesh is shared, not copied.
    #[pyo3(signature = (mesh, pose = None, id = None, *, name = ""))]
    fn add(this: &Bound<Self>, mesh: &Any, pose: Option<&Any>, id: Option<&Any>, name: &str) -> PyResult<Object> {
        let mut object = zwrite::Object::new(&mesh_of(mesh)?).with_name(name);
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
    /// one camera or N. out is an earlier frame to write into. Further keywords:
    ///
    /// cull: "back", "front" or "material". layer: 0 is the nearest surface, 1 the next and -1 the farthest.
    /// backdrop_depth, backdrop_distance: a number or an image; only what is nearer is drawn, and 0 means no reading.
    /// antialias: samples a pixel for color, 4 by default. ssao: True for ambient occlusion. unlit: True for no lighting.
    /// method: how hidden surfaces are found. solid: True draws every material as opaque.
    #[pyo3(signature = (camera, outputs = None, *, poses = None, out = None, **keywords))]
    fn render<'py>(
        this: &Bound<'py, Self>,
        camera: &Any,
        outputs: Option<&Any>,
        poses: Option<&Bound<PyDict>>,
        out: Option<Bound<'py, Frame>>,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Bound<'py, Frame>> {
        render::render(this, camera, poses, out, render::options(outputs, keywords)?)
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

    /// Add a light, and return it.
    fn add_light<'py>(&mut self, light: Bound<'py, Light>) -> Bound<'py, Light> {
        self.0.add_light(light.get().0.clone());
        light
    }

    /// A tuple of the lights. Assign a list to replace them. With none, and no ambient, a rig follows the camera.
    #[getter]
    fn lights<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let lights = this.borrow().0.lighting.lights.clone();
        PyTuple::new(
            this.py(),
            lights.into_iter().map(|light| Light::wrap(this.py(), light)).collect::<PyResult<Vec<_>>>()?,
        )
    }

    #[setter]
    fn set_lights(&mut self, lights: Vec<Bound<Light>>) {
        self.0.lighting.lights = lights.iter().map(|light| light.get().0.clone()).collect();
    }

    /// The share of its base colour that every surface shows without a light; None until it is set.
    #[getter]
    fn ambient(&self) -> Option<f64> {
        self.0.lighting.ambient().map(as_written)
    }

    #[setter]
    fn set_ambient(&mut self, ambient: Option<f32>) -> PyResult<()> {
        self.0.lighting.set_ambient(ambient).or_raise()
    }

    /// What lit colour is multiplied by.
    #[getter]
    fn exposure(&self) -> f64 {
        as_written(self.0.lighting.exposure())
    }

    #[setter]
    fn set_exposure(&mut self, exposure: f32) -> PyResult<()> {
        self.0.lighting.set_exposure(exposure).or_raise()
    }

    /// What color shows where nothing is hit: a colour, an image that is stretched to fit, or None for transparent.
    ///
    /// It reads back as sRGB bytes.
    #[getter]
    fn background<'py>(this: &Bound<'py, Self>) -> PyResult<Any<'py>> {
        let background = this.borrow().0.lighting.background.clone();
        match background {
            Background::Color(color) => Ok(PyTuple::new(this.py(), color)?.into_any()),
            Background::Image(image) => arrays::read_only(this.py(), image.pixels())?
                .call_method1("reshape", (image.height(), image.width(), 4)),
        }
    }

    #[setter]
    fn set_background(this: &Bound<Self>, value: Option<&Any>) -> PyResult<()> {
        let image = |value| colors::picture("background", value, true).map(|picture| Background::Image(picture.into()));
        let given = value.map(|value| {
            colors::single("background", value)?.map_or_else(|| image(value), |color| Ok(Background::Color(color)))
        });
        let background = given.transpose()?.unwrap_or_default();
        this.borrow_mut().0.lighting.background = background;
        Ok(())
    }

    /// For (N, 3) world points, whether the camera sees each. It casts a ray to each, and so is exact between pixels too.
    ///
    /// A point on a surface is not hidden by that surface: one is on it within tolerance, as a share of its distance.
    #[pyo3(signature = (camera, points, *, tolerance = 1e-4))]
    fn points_visible<'py>(
        this: &Bound<'py, Self>,
        camera: &Bound<Camera>,
        points: &Any,
        tolerance: f64,
    ) -> PyResult<Any<'py>> {
        let points = Numbers::new("points", points)?.shaped(&[&[ANY, 3]])?.to_vec::<f64, _>()?;
        let (snapshot, camera) = (Snapshot::new(&this.borrow().0), &camera.get().0);
        arrays::owned(
            this.py(),
            this.py().detach(|| snapshot.points_visible(camera, &points, tolerance)).or_raise()?,
            &[points.len()],
        )
    }

    /// A list of an InstanceMask for each visible object: its whole and visible masks, counts and boxes.
    ///
    /// Visibility is exact, unless an (H, W) sensor_depth is given. Then, by BOP's rule, a pixel is visible where that is 0
    /// or the object is at most delta behind it. Both are in the scene's units; BOP's 15 is for millimetres.
    #[pyo3(signature = (camera, sensor_depth = None, *, delta = 15.0))]
    fn instance_masks(
        this: &Bound<Self>,
        camera: &Bound<Camera>,
        sensor_depth: Option<&Any>,
        delta: f64,
    ) -> PyResult<Vec<InstanceMask>> {
        let camera = &camera.get().0;
        let depth = sensor_depth
            .map(|depth| {
                Numbers::new("sensor_depth", depth)?.shaped(&[&[camera.height(), camera.width()]])?.to_vec::<f32, f32>()
            })
            .transpose()?;
        let snapshot = Snapshot::new(&this.borrow().0);
        let masks = this
            .py()
            .detach(|| snapshot.instance_masks(camera, depth.as_deref().map(|depth| Sensor { depth, delta })))
            .or_raise()?;
        Ok(masks.into_iter().map(|own| InstanceMask { scene: this.clone().unbind(), own }).collect())
    }

    /// A scene that shares this one's memory, but that no later change reaches. Its empty frames go unexplained.
    fn _snapshot(&self) -> Self {
        let (mut scene, mut copies) = (self.0.clone(), std::collections::HashMap::new());
        for (key, object) in self.0.objects() {
            let copy = copies.entry(object.mesh.identity()).or_insert_with(|| zwrite::Mesh::from(object.mesh.shape()));
            scene.get_mut(key).into_iter().for_each(|object| object.mesh = copy.clone());
        }
        Self(scene, true)
    }

    /// About the memory that it holds, by which Dask decides whether to move it.
    fn __sizeof__(&self) -> usize {
        let shapes: std::collections::HashMap<_, _> =
            self.0.objects().map(|(_, object)| (object.mesh.identity(), object.mesh.shape())).collect();
        shapes.values().map(|shape| shape.vertices().bytes().0.len() + 54 * shape.faces().len()).sum::<usize>()
            + size_of::<zwrite::Object>() * self.0.objects().len()
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<crate::pickle::Reduced<'py>> {
        let scene = this.borrow().0.clone();
        crate::pickle::reduce_scene(this.py(), scene)
    }

    fn __repr__(&self) -> String {
        format!("<zwrite.Scene of {} objects and {} triangles>", self.0.objects().len(), self.0.triangle_count())
    }
}

/// The shortest decimal that gives this float, so that 0.15 reads back as 0.15.
fn as_written(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}
