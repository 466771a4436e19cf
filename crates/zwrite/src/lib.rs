//! A z-buffer renderer for the CPU.

pub use zwrite_raster::{
    Cull, GeometryError, MAX_IMAGE_SIZE, SettingError, SimdLevel, Vertices, check_environment, set_simd, set_threads,
    simd, threads,
};
pub use zwrite_render::{Element, Frame, Options, Output, Render, RenderError, Shot, Snapshot, Stats, Stream, Target};
pub use zwrite_scene::{
    Axes, Camera, Mesh, Object, ObjectKey, PixelOrigin, Pose, Scene, SceneError, Shape, Up, look_at, orbit,
};

#[doc(hidden)]
pub use zwrite_raster::memory;
