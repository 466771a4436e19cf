//! The compiled part of the Python package. It only translates: all logic is in the `zwrite` crate.

mod arguments;
mod arrays;
mod camera;
mod errors;
mod frame;
mod mesh;
mod object;
mod render;
mod scene;

use pyo3::prelude::*;

use errors::OrRaise;

/// Use at most `count` threads in this process, the calling one included.
#[pyfunction]
fn set_threads(count: &Bound<PyAny>) -> PyResult<()> {
    zwrite::set_threads(arguments::whole("count", count)?).or_raise()
}

/// The most threads that a call uses.
#[pyfunction]
fn threads() -> usize {
    zwrite::threads()
}

/// The instruction set in use: avx512, avx2, sse4, neon or scalar.
#[pyfunction]
fn simd() -> String {
    zwrite::simd().to_string()
}

#[pymodule(gil_used = true)]
mod _zwrite {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        camera::{Camera, look_at, orbit},
        frame::{Frame, Stats},
        mesh::Mesh,
        object::Object,
        render::Stream,
        scene::Scene,
        set_threads, simd, threads,
    };
    use crate::errors::OrRaise;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        zwrite::check_environment().or_raise()?;
        // Settles the thread count for this process, so that a later fork is known for one.
        zwrite::threads();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
