//! `Scene`: its objects and lights, and what can be asked of it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use zwrite::{Background, Sensor, Snapshot, Surface};

use crate::arguments::{self, whole};
use crate::arrays::{self, ANY, Numbers};
use crate::camera::Camera;
use crate::errors::{OrRaise, bad_type, bad_value, warn};
use crate::frame::Frame;
use crate::guard::guarded;
use crate::light::Light;
use crate::masks::InstanceMask;
use crate::mesh::Mesh;
use crate::object::Object;
use crate::render::{self, Request, Stream};
use crate::{Any, colors, pickle};

/// About what a triangle takes, with its share of what renders keep.
const BYTES_A_TRIANGLE: usize = 54;

/// Objects to draw. Scene() is an empty one; load() reads one from a file.
// A borrow of the scene never lasts across a call into Python, which could let another thread run and want it too.
#[pyclass(module = "zwrite")]
pub(crate) struct Scene {
    pub inner: zwrite::Scene,
    /// Whether an empty frame of it has been explained, which is done once.
    pub explained: bool,
}

impl From<zwrite::Scene> for Scene {
    fn from(scene: zwrite::Scene) -> Self {
        Self { inner: scene, explained: false }
    }
}

impl Scene {
    /// A copy that shares its meshes, for work that is too long to keep it borrowed.
    pub(crate) fn copy_of(this: &Bound<Self>) -> zwrite::Scene {
        this.borrow().inner.clone()
    }
}

/// The mesh of what is to be added.
fn mesh_of(value: &Any) -> PyResult<zwrite::Mesh> {
    if let Ok(mesh) = value.cast::<Mesh>() {
        return Mesh::enrol(mesh);
    }
    if let Ok(scene) = value.cast::<Scene>() {
        let whole = Scene::copy_of(scene);
        warn(value.py(), whole.to_mesh_warning().as_slice())?;
        return whole.to_mesh().or_raise();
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

    /// Add a Mesh, a PointCloud, a Scene as it is now, or any of trimesh's three, as one object, and return that
    /// object.
    ///
    /// Its ID is by default 1, 2, ... in the order added. A mesh is shared, not copied.
    #[pyo3(signature = (mesh, pose = None, id = None, *, name = ""))]
    fn add(this: &Bound<Self>, mesh: &Any, pose: Option<&Any>, id: Option<&Any>, name: &str) -> PyResult<Object> {
        guarded(|| {
            let mut object = zwrite::Object::new(&mesh_of(mesh)?).with_name(name);
            if let Some(pose) = pose {
                object.pose = arguments::pose("pose", pose)?;
            }
            if let Some(id) = id {
                object = object.with_id(whole("id", id)?).or_raise()?;
            }
            Ok(Object { scene: this.clone().unbind(), key: this.borrow_mut().inner.add(object) })
        })
    }

    /// Take an object out. The others keep their IDs.
    fn remove(this: &Bound<Self>, object: &Bound<Object>) -> PyResult<()> {
        if !object.get().scene.is(this) || this.borrow_mut().inner.remove(object.get().key).is_none() {
            bad_value!("object is not in this scene");
        }
        Ok(())
    }

    /// A list of the objects, in the order added.
    #[getter]
    fn objects(this: &Bound<Self>) -> PyResult<Vec<Object>> {
        guarded(|| {
            Ok(this.borrow().inner.objects().map(|(key, _)| Object { scene: this.clone().unbind(), key }).collect())
        })
    }

    /// The least and greatest corner, (2, 3), of the tightest box round the visible objects; None if there are none.
    #[getter]
    fn bounds<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Any<'py>>> {
        guarded(|| {
            let bounds = Self::copy_of(this).bounds();
            bounds.map(|bounds| arrays::read_only(this.py(), &bounds)).transpose()
        })
    }

    /// The triangles of all visible objects, each instance counted.
    #[getter]
    fn triangle_count(&self) -> u64 {
        self.inner.triangle_count()
    }

    /// Render the named outputs, by default depth alone, and return a Frame.
    ///
    /// A list of cameras of one size adds a leading axis. So do poses, a dict from objects to (N, 4, 4) stacks, with
    /// one camera or N. out is an earlier frame to write into. Further keywords:
    ///
    /// cull: "back", "front" or "material". layer: 0 is the nearest surface, 1 the next and -1 the farthest.
    /// backdrop_depth, backdrop_distance: a number or an image; only what is nearer is drawn, and 0 means no reading.
    /// antialias: samples a pixel for color, 4 by default. ssao: True for ambient occlusion. unlit: True for no
    /// lighting. method: how hidden surfaces are found. solid: True draws every material as opaque.
    #[pyo3(signature = (camera, outputs = None, *, poses = None, out = None, **keywords))]
    fn render<'py>(
        this: &Bound<'py, Self>,
        camera: &Any,
        outputs: Option<&Any>,
        poses: Option<&Bound<PyDict>>,
        out: Option<Bound<'py, Frame>>,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Bound<'py, Frame>> {
        guarded(|| render::render(this, camera, poses, out, Request::new(outputs, keywords)?))
    }

    /// Yield a Frame for each camera, of any size, in bounded memory, of the scene as it is at this call.
    ///
    /// It takes render's keywords, but for out. Each camera gives one item, in order: its frame, or an exception, after
    /// which next() goes on with the following camera.
    #[pyo3(signature = (cameras, outputs = None, *, poses = None, **keywords))]
    fn stream(
        this: &Bound<Self>,
        cameras: &Any,
        outputs: Option<&Any>,
        poses: Option<&Bound<PyDict>>,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Stream> {
        guarded(|| Stream::new(this, cameras, poses, Request::new(outputs, keywords)?))
    }

    /// Add a light, and return it.
    fn add_light<'py>(&mut self, light: Bound<'py, Light>) -> Bound<'py, Light> {
        self.inner.add_light(light.get().0.clone());
        light
    }

    /// A tuple of the lights. Assign a list to replace them. With none, and no ambient, a rig follows the camera.
    #[getter]
    fn lights<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let lights = this.borrow().inner.lighting.lights.clone();
        let lights = lights.into_iter().map(|light| Light::wrap(this.py(), light)).collect::<PyResult<Vec<_>>>()?;
        PyTuple::new(this.py(), lights)
    }

    #[setter]
    fn set_lights(this: &Bound<Self>, lights: Vec<Bound<Light>>) {
        this.borrow_mut().inner.lighting.lights = lights.iter().map(|light| light.get().0.clone()).collect();
    }

    /// The share of its base colour that every surface shows without a light; None until it is set.
    #[getter]
    fn ambient(&self) -> Option<f64> {
        self.inner.lighting.ambient().map(as_written)
    }

    #[setter]
    fn set_ambient(this: &Bound<Self>, ambient: Option<f32>) -> PyResult<()> {
        this.borrow_mut().inner.lighting.set_ambient(ambient).or_raise()
    }

    /// What lit colour is multiplied by.
    #[getter]
    fn exposure(&self) -> f64 {
        as_written(self.inner.lighting.exposure())
    }

    #[setter]
    fn set_exposure(this: &Bound<Self>, exposure: f32) -> PyResult<()> {
        this.borrow_mut().inner.lighting.set_exposure(exposure).or_raise()
    }

    /// What color shows where nothing is hit: a colour, an image that is stretched to fit, or None for transparent.
    ///
    /// It reads back as sRGB bytes.
    #[getter]
    fn background<'py>(this: &Bound<'py, Self>) -> PyResult<Any<'py>> {
        guarded(|| {
            let background = this.borrow().inner.lighting.background.clone();
            match background {
                Background::Color(color) => Ok(PyTuple::new(this.py(), color)?.into_any()),
                Background::Image(image) => arrays::read_only(this.py(), image.pixels())?
                    .call_method1("reshape", (image.height(), image.width(), 4)),
            }
        })
    }

    #[setter]
    fn set_background(this: &Bound<Self>, value: Option<&Any>) -> PyResult<()> {
        let background = match value {
            None => Background::default(),
            Some(value) => match colors::single("background", value)? {
                Some(color) => Background::Color(color),
                None => Background::Image(colors::picture("background", value, true)?.into()),
            },
        };
        this.borrow_mut().inner.lighting.background = background;
        Ok(())
    }

    /// For (N, 3) world points, whether the camera sees each. It casts a ray to each, and so is exact between pixels
    /// too.
    ///
    /// A point on a surface is not hidden by that surface: one is on it within tolerance, as a share of its distance.
    #[pyo3(signature = (camera, points, *, tolerance = 1e-4))]
    fn points_visible<'py>(
        this: &Bound<'py, Self>,
        camera: &Bound<Camera>,
        points: &Any,
        tolerance: f64,
    ) -> PyResult<Any<'py>> {
        guarded(|| {
            let points = Numbers::new("points", points)?.shaped(&[&[ANY, 3]])?.to_vec::<f64, _>()?;
            let snapshot = Snapshot::new(&this.borrow().inner);
            let camera = &camera.get().0;
            let visible = this.py().detach(|| snapshot.points_visible(camera, &points, tolerance)).or_raise()?;
            arrays::owned(this.py(), visible, &[points.len()])
        })
    }

    /// A list of an InstanceMask for each visible object: its whole and visible masks, counts and boxes.
    ///
    /// Visibility is exact, unless an (H, W) sensor_depth is given. Then, by BOP's rule, a pixel is visible where that
    /// is 0 or the object is at most delta behind it. Both are in the scene's units, so delta has no default: BOP's is
    /// 15 in millimetres, and 0.015 in metres.
    #[pyo3(signature = (camera, sensor_depth = None, *, delta = None))]
    fn instance_masks(
        this: &Bound<Self>,
        camera: &Bound<Camera>,
        sensor_depth: Option<&Any>,
        delta: Option<f64>,
    ) -> PyResult<Vec<InstanceMask>> {
        guarded(|| {
            let camera = &camera.get().0;
            let size = [camera.height(), camera.width()];
            let depth = match sensor_depth {
                Some(depth) => Some(Numbers::new("sensor_depth", depth)?.shaped(&[&size])?.to_vec::<f32, f32>()?),
                None => None,
            };
            let needs_delta = || {
                PyTypeError::new_err(
                    "sensor_depth needs delta, in the scene's units: how far behind the sensor's depth an object still \
                 counts as visible. BOP's is delta=15 in millimetres, or delta=0.015 in metres",
                )
            };
            let sensor = match &depth {
                Some(depth) => Some(Sensor { depth, delta: delta.ok_or_else(needs_delta)? }),
                None => None,
            };
            let snapshot = Snapshot::new(&this.borrow().inner);
            let masks = this.py().detach(|| snapshot.instance_masks(camera, sensor)).or_raise()?;
            Ok(masks.into_iter().map(|own| InstanceMask { scene: this.clone().unbind(), own }).collect())
        })
    }

    /// A scene that shares this one's memory, but that no later change reaches. Its empty frames go unexplained.
    fn _snapshot(&self) -> PyResult<Self> {
        guarded(|| Ok(Self { inner: self.inner.clone(), explained: true }))
    }

    /// About the memory that it holds, by which Dask decides whether to move it.
    fn __sizeof__(&self) -> usize {
        let shapes: HashMap<_, _> =
            self.inner.objects().map(|(_, object)| (object.mesh.identity(), object.mesh.shape())).collect();
        let vertices: usize = shapes.values().map(|shape| shape.vertices().bytes().0.len()).sum();
        let triangles: usize = shapes.values().map(|shape| shape.faces().len()).sum();
        vertices + triangles * BYTES_A_TRIANGLE + self.inner.objects().len() * size_of::<zwrite::Object>()
    }

    // A mesh that the program holds is pickled as itself, so that one pickled beside the scene is still the scene's
    // own.
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<pickle::Reduced<'py>> {
        guarded(|| {
            let py = this.py();
            let mut scene = Self::copy_of(this);
            let meshes: Vec<_> =
                this.borrow().inner.objects().map(|(key, object)| (key, object.mesh.clone())).collect();
            let stand_in = pickle::empty_mesh(Surface::default())?;
            let mut found = HashMap::new();
            let mut held = Vec::new();
            for (place, (key, own)) in meshes.into_iter().enumerate() {
                let Some(object) = scene.get_mut(key) else { continue };
                let mesh = match found.entry(own.identity()) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => entry.insert(Mesh::find(py, &own)?),
                };
                if let Some(mesh) = mesh {
                    held.push((place, mesh.clone()));
                    object.mesh = stand_in.clone();
                }
            }
            pickle::reduce(py, "scene", (pickle::packed(py, scene)?, held))
        })
    }

    fn __repr__(&self) -> String {
        format!(
            "<zwrite.Scene of {} objects and {} triangles>",
            self.inner.objects().len(),
            self.inner.triangle_count()
        )
    }
}

/// The shortest decimal that gives this float, so that 0.15 reads back as 0.15.
fn as_written(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}
