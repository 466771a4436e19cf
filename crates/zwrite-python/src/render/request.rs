//! What a render is asked for: its outputs and keywords.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};
use zwrite::{Backdrop, Options, Output};

use crate::Any;
use crate::arguments::{choice, each_keyword, whole};
use crate::arrays::{ANY, Numbers};
use crate::errors::{bad_type, bad_value};

pub(crate) struct Request {
    pub(super) options: Options,
    /// (H, W), if the backdrop is an image.
    backdrop_shape: Option<[usize; 2]>,
}

impl Request {
    pub(crate) fn new(outputs: Option<&Any>, keywords: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let options = match outputs {
            None => Options::default(),
            Some(name) if name.is_instance_of::<PyString>() => output(name)?.into(),
            Some(names) => {
                let Ok(names) = names.try_iter() else { bad_type!("outputs", "a list of names", names) };
                Options::new(names.map(|name| output(&name?)).collect::<PyResult<Vec<_>>>()?)
            }
        };
        if options.outputs.is_empty() {
            bad_value!("outputs names nothing to render");
        }
        let mut request = Self { options, backdrop_shape: None };
        each_keyword(keywords, |key, value| request.take(key, value))?;
        Ok(request)
    }

    /// Applies a keyword, and says whether it knows it.
    fn take(&mut self, key: &str, value: &Any) -> PyResult<bool> {
        let options = &mut self.options;
        match key {
            "cull" => options.cull = choice(key, &value.to_string())?,
            "method" => options.method = choice(key, &value.to_string())?,
            "layer" => options.layer = whole(key, value)?,
            "antialias" if value.is_instance_of::<PyBool>() => {
                options.antialias = Some(if value.is_truthy()? { 4 } else { 1 })
            }
            "antialias" => options.antialias = Some(whole(key, value)?),
            "ssao" => options.ssao = value.is_truthy()?,
            "unlit" => options.unlit = value.is_truthy()?,
            "solid" => options.solid = value.is_truthy()?,
            "backdrop_depth" | "backdrop_distance" => self.take_backdrop(key, value)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn take_backdrop(&mut self, key: &str, value: &Any) -> PyResult<()> {
        if self.options.backdrop.is_some() {
            bad_value!("give backdrop_depth or backdrop_distance, not both");
        }
        let numbers = Numbers::new(key, value)?.shaped(&[&[], &[ANY, ANY]])?;
        let values: Arc<[f32]> = numbers.with(|values: &[f32]| values.into())?;
        // Unlike `any`, a fold has no early exit, and so is vectorised.
        if values.iter().fold(false, |any, &value| any | (value < 0.0)) {
            bad_value!("{key} must not be negative; 0 means no reading");
        }
        self.options.backdrop = Some(Backdrop { values, is_distance: key == "backdrop_distance" });
        self.backdrop_shape = numbers.shape().try_into().ok();
        Ok(())
    }

    /// Checks the backdrop's shape: a count of its pixels alone would let one that lies on its side pass.
    pub(super) fn check(&self, camera: &zwrite::Camera) -> PyResult<()> {
        if let Some([height, width]) = self.backdrop_shape
            && [height, width] != [camera.height(), camera.width()]
        {
            let is_distance = self.options.backdrop.as_ref().is_some_and(|backdrop| backdrop.is_distance);
            let key = if is_distance { "backdrop_distance" } else { "backdrop_depth" };
            bad_value!("{key} is {width}x{height}, but the camera's image is {}x{}", camera.width(), camera.height());
        }
        Ok(())
    }
}

fn output(name: &Any) -> PyResult<Output> {
    let Ok(name) = name.cast::<PyString>() else { bad_type!("each of outputs", "a name", name) };
    choice("outputs", &name.to_cow()?)
}
