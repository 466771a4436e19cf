//! What a render is asked for.

use std::sync::Arc;

use zwrite_raster::Cull;
use zwrite_scene::Camera;

use super::error::RenderError;
use super::method::Method;
use super::output::Output;

/// What real things lie behind the scene, so that only what is nearer is drawn. 0, and what is not finite, mean that
/// nothing is known there.
#[derive(Clone, Debug)]
pub struct Backdrop {
    /// One for all pixels, or one for each, row by row.
    pub values: Arc<[f32]>,
    /// Whether they are distances along the rays, and not depths.
    pub is_distance: bool,
}

/// What to render, and how. An [`Output`] or an array of them converts to this.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The images to make: depth alone by default.
    pub outputs: Vec<Output>,
    /// Which faces are left out: none by default.
    pub cull: Cull,
    /// Which surface along each ray: 0 is the nearest, 1 the next, and −1 the farthest.
    pub layer: i32,
    /// What hides the parts of the scene that are behind it.
    pub backdrop: Option<Backdrop>,
    /// Samples a pixel for colour: 1, 2, 4, 8 or 16. By default 4, or 1 with another method than the deferred one.
    pub antialias: Option<usize>,
    /// Whether creases get less ambient light.
    pub ssao: bool,
    /// Whether colour is each surface's own, without light.
    pub unlit: bool,
    /// Whether every material counts as opaque, with the default depth state.
    pub solid: bool,
    /// How hidden surfaces are found.
    pub method: Method,
    /// Turns frustum and occlusion culling off. The images are the same, which is what this is here to test.
    pub draw_everything: bool,
}

/// No outputs, and every default.
pub(crate) static PLAIN: Options = Options {
    outputs: Vec::new(),
    cull: Cull::None,
    layer: 0,
    backdrop: None,
    antialias: None,
    ssao: false,
    unlit: false,
    solid: false,
    method: Method::Deferred,
    draw_everything: false,
};

impl Options {
    /// These outputs, each once, with every default.
    pub fn new(outputs: impl IntoIterator<Item = Output>) -> Self {
        let mut distinct = Vec::new();
        for output in outputs {
            if !distinct.contains(&output) {
                distinct.push(output);
            }
        }
        Self { outputs: distinct, ..PLAIN.clone() }
    }

    /// Leaves out these faces.
    #[must_use]
    pub fn with_cull(self, cull: Cull) -> Self {
        Self { cull, ..self }
    }

    /// Shows this surface along each ray: 0 is the nearest, 1 the next, and −1 the farthest.
    #[must_use]
    pub fn with_layer(self, layer: i32) -> Self {
        Self { layer, ..self }
    }

    /// Draws only what is nearer than one depth, or than a depth image.
    #[must_use]
    pub fn with_backdrop_depth(self, values: impl Into<Arc<[f32]>>) -> Self {
        Self { backdrop: Some(Backdrop { values: values.into(), is_distance: false }), ..self }
    }

    /// Takes this many samples a pixel for colour.
    #[must_use]
    pub fn with_antialias(self, samples: usize) -> Self {
        Self { antialias: Some(samples), ..self }
    }

    /// Turns screen-space ambient occlusion on or off.
    #[must_use]
    pub fn with_ssao(self, ssao: bool) -> Self {
        Self { ssao, ..self }
    }

    /// Finds hidden surfaces in this way.
    #[must_use]
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The outputs for these cameras. Depth alone says nothing where a lens sees sideways or backwards, so with such a
    /// lens distance comes with it.
    pub fn outputs_for<'a>(&self, cameras: impl IntoIterator<Item = &'a Camera>) -> Vec<Output> {
        let lacking = self.outputs.contains(&Output::Depth) && !self.outputs.contains(&Output::Distance);
        let added = (lacking && cameras.into_iter().any(Camera::sees_behind)).then_some(Output::Distance);
        self.outputs.iter().copied().chain(added).collect()
    }

    pub(crate) fn samples(&self) -> usize {
        self.antialias.unwrap_or(if self.method == Method::Deferred { 4 } else { 1 })
    }

    /// Checks that they make sense for a camera.
    pub fn check(&self, camera: &Camera) -> Result<(), RenderError> {
        if ![1, 2, 4, 8, 16].contains(&self.samples()) {
            return Err(RenderError::Samples(self.samples()));
        }
        match self.backdrop.as_ref().map(|backdrop| backdrop.values.len()) {
            Some(given) if given != 1 && given != camera.width() * camera.height() => Err(RenderError::ImageSize {
                name: "the backdrop",
                given,
                width: camera.width(),
                height: camera.height(),
            }),
            _ => Ok(()),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Output::Depth.into()
    }
}

impl From<Output> for Options {
    fn from(output: Output) -> Self {
        Self::new([output])
    }
}

impl<const N: usize> From<[Output; N]> for Options {
    fn from(outputs: [Output; N]) -> Self {
        Self::new(outputs)
    }
}

impl From<&Options> for Options {
    fn from(options: &Options) -> Self {
        options.clone()
    }
}
