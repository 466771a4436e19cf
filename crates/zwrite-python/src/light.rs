//! `Light` and its three kinds.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use zwrite::Emitter;

use crate::arguments::{each_keyword, number};
use crate::arrays::vector;
use crate::errors::OrRaise;
use crate::{Any, colors, pickle};

/// A light, in glTF's units. It cannot be changed. Every kind takes the keywords color (linear) and shadows.
#[pyclass(module = "zwrite", frozen, subclass)]
pub(crate) struct Light(pub zwrite::Light);

fn light(emitter: Emitter, intensity: f32, keywords: Option<&Bound<PyDict>>) -> PyResult<PyClassInitializer<Light>> {
    let mut light = zwrite::Light::new(emitter, intensity).or_raise()?;
    each_keyword(keywords, |key, value| {
        let before = light.clone();
        light = match key {
            "color" => before.with_color(vector(key, value)?.map(|channel| channel as f32)).or_raise()?,
            "shadows" => before.with_shadows(value.is_truthy()?),
            "range" => before.with_range(number(key, value)? as f32).or_raise()?,
            "texture" => before.with_texture(colors::picture(key, value, true)?.into()).or_raise()?,
            _ => return Ok(false),
        };
        Ok(true)
    })?;
    Ok(Light(light).into())
}

impl Light {
    /// As an instance of its own kind.
    pub(crate) fn wrap(py: Python<'_>, light: zwrite::Light) -> PyResult<Any<'_>> {
        let emitter = light.emitter();
        let base = PyClassInitializer::from(Self(light));
        Ok(match emitter {
            Emitter::Directional { .. } => Bound::new(py, base.add_subclass(DirectionalLight))?.into_any(),
            Emitter::Point { .. } => Bound::new(py, base.add_subclass(PointLight))?.into_any(),
            Emitter::Spot { .. } => Bound::new(py, base.add_subclass(SpotLight))?.into_any(),
        })
    }
}

#[pymethods]
impl Light {
    /// In lux for a directional light, and otherwise in candela.
    #[getter]
    fn intensity(&self) -> f32 {
        self.0.intensity()
    }

    /// Linear RGB.
    #[getter]
    fn color<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.color())
    }

    /// Whether it casts shadows.
    #[getter]
    fn shadows(&self) -> bool {
        self.0.shadows()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        let mut scene = zwrite::Scene::new();
        scene.add_light(self.0.clone());
        pickle::reduce(py, "light", pickle::packed(py, scene)?)
    }

    fn __repr__(&self) -> String {
        format!(
            "<zwrite.Light {:?}, intensity {}{}>",
            self.0.emitter(),
            self.0.intensity(),
            if self.0.shadows() { ", with shadows" } else { "" }
        )
    }
}

/// Light from infinitely far away. direction is the way that it travels, and intensity is in lux.
#[pyclass(module = "zwrite", frozen, extends = Light)]
pub(crate) struct DirectionalLight;

#[pymethods]
impl DirectionalLight {
    #[new]
    #[pyo3(signature = (direction, intensity = 3.0, **keywords))]
    fn new(direction: &Any, intensity: f32, keywords: Option<&Bound<PyDict>>) -> PyResult<PyClassInitializer<Self>> {
        Ok(light(Emitter::Directional { direction: vector("direction", direction)? }, intensity, keywords)?
            .add_subclass(Self))
    }
}

/// Light from a point, in candela, falling with the square of the distance. The keyword range fades it to nothing
/// there.
#[pyclass(module = "zwrite", frozen, extends = Light)]
pub(crate) struct PointLight;

#[pymethods]
impl PointLight {
    #[new]
    #[pyo3(signature = (position, intensity = 60.0, **keywords))]
    fn new(position: &Any, intensity: f32, keywords: Option<&Bound<PyDict>>) -> PyResult<PyClassInitializer<Self>> {
        Ok(light(Emitter::Point { position: vector("position", position)? }, intensity, keywords)?.add_subclass(Self))
    }
}

/// A point light that fades from inner_degrees to outer_degrees off its direction.
///
/// The keyword texture gives an image for it to project, which spans its cone.
#[pyclass(module = "zwrite", frozen, extends = Light)]
pub(crate) struct SpotLight;

#[pymethods]
impl SpotLight {
    #[new]
    #[pyo3(signature = (
        position, direction, intensity = 60.0, *, inner_degrees = 0.0, outer_degrees = 45.0, **keywords
    ))]
    fn new(
        position: &Any,
        direction: &Any,
        intensity: f32,
        inner_degrees: f64,
        outer_degrees: f64,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let emitter = Emitter::Spot {
            position: vector("position", position)?,
            direction: vector("direction", direction)?,
            inner_degrees,
            outer_degrees,
        };
        Ok(light(emitter, intensity, keywords)?.add_subclass(Self))
    }
}
