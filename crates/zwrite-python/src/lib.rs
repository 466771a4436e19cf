//! The compiled part of the Python package. It only translates: all logic is in the `zwrite` crate.

#![cfg_attr(feature = "alloc-error-hook", feature(alloc_error_hook))]

mod arguments;
mod arrays;
mod camera;
mod colors;
mod draw;
mod errors;
mod files;
mod frame;
mod framebuffer;
mod guard;
mod lens;
mod light;
mod masks;
mod material;
mod mesh;
mod mujoco;
mod object;
mod pickle;
mod projection;
mod render;
mod scene;
mod unpickle;

use pyo3::prelude::*;

use errors::OrRaise;

type Any<'py> = Bound<'py, PyAny>;

/// Use at most count threads in this process, the calling one included.
#[pyfunction]
fn set_threads(count: &Any) -> PyResult<()> {
    zwrite::set_threads(arguments::whole("count", count)?).or_raise()
}

/// The most threads that a call uses. Unless set_threads, ZWRITE_THREADS or OMP_NUM_THREADS says otherwise, that is one
/// for each core that the process may use, or one in a forked child.
#[pyfunction]
fn threads() -> usize {
    zwrite::threads()
}

/// The instruction set in use: avx512, avx2, sse4, neon or scalar.
#[pyfunction]
fn simd() -> String {
    zwrite::simd().to_string()
}

/// Run the zwrite command with these arguments, its own name first, and return its exit status.
#[pyfunction]
fn _command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| zwrite_cli::run(arguments))
}

/// The compiled part of zwrite. Import zwrite itself.
#[pymodule(gil_used = true)]
mod _zwrite {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        _command,
        camera::{Camera, look_at, orbit},
        draw::{Draw, DrawStats},
        errors::{ReadError, ZwriteWarning},
        files::{load, load_mesh, read_cameras},
        frame::{Frame, Stats, composite},
        framebuffer::Framebuffer,
        lens::Lens,
        light::{DirectionalLight, Light, PointLight, SpotLight},
        masks::InstanceMask,
        material::{Material, Texture},
        mesh::{Lines, Mesh, PointCloud},
        mujoco::{MujocoAssets, MujocoView, render_mujoco},
        object::Object,
        projection::Projection,
        render::Stream,
        scene::Scene,
        set_threads, simd, threads,
        unpickle::_restore,
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        // Settling these now lets a later fork be known for one, and leaves nothing half set up at it.
        let _ = (zwrite::threads(), zwrite::simd());
        crate::guard::install();
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        zwrite::check_environment()
            .or_else(|error| crate::errors::warn(module.py(), &[format!("{error}; it is ignored")]))
    }
}
