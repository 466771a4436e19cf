use zwrite_raster::Cull;

use crate::Output;

/// What to render, and how. An [`Output`] or an array of them converts to this.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The images to make: depth alone by default.
    pub outputs: Vec<Output>,
    /// Which faces are left out: none by default.
    pub cull: Cull,
    /// Turns frustum and occlusion culling off. The images are the same, which is what this is here to test.
    #[doc(hidden)]
    pub draw_everything: bool,
}

impl Options {
    /// These outputs, each once, with every default.
    pub fn new(outputs: impl IntoIterator<Item = Output>) -> Self {
        let mut distinct = Vec::new();
        for output in outputs {
            if !distinct.contains(&output) {
                distinct.push(output);
            }
        }
        Self { outputs: distinct, cull: Cull::None, draw_everything: false }
    }

    /// Leaves out these faces.
    #[must_use]
    pub fn with_cull(self, cull: Cull) -> Self {
        Self { cull, ..self }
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
