//! Triangles to depth-tested fragments. This crate knows no scene and no file.
//!
//! An image is cut into tiles that fit in cache, and each tile is drawn by one thread, alone:
//!
//! 1. `walk` descends each mesh's `tree` of boxes, nearest first, and `bounds` drops the boxes that cannot be seen.
//! 2. `setup` projects a vector of triangles at once, snaps them to 1/256 pixel and forms their edges and depth planes.
//! 3. `clip` takes over, in `f64`, for the few that cross the near plane or reach far outside the image.
//! 4. `coverage` finds the samples inside each triangle, by the top-left rule.
//! 5. `tile` does the depth test.
//!
//! Depth travels as a *key* that is linear across the image and grows towards the eye: 1/z under perspective and −z
//! under an orthographic projection. A fragment's key is one expression of its triangle and its pixel, with no fused
//! multiply-add and no estimate, so no tile size, thread count or instruction set can change a bit of it.

mod bounds;
mod clip;
mod coverage;
mod geometry;
mod lanes;
mod machine;
pub mod memory;
pub mod parallel;
mod plane;
mod projection;
mod setup;
mod tile;
mod tree;
mod view;
mod walk;
mod window;

pub use geometry::{Geometry, GeometryError, MAX_COORDINATE, MAX_TRIANGLES, Vertices};
pub use machine::{SettingError, SimdLevel, check_environment, set_simd, set_threads, simd, threads};
pub use projection::{Projection, Rays};
pub use setup::Cull;
pub use tile::{Source, Tile};
pub use tree::Tree;
pub use view::{Instance, View, ViewOptions};
pub use window::{MAX_IMAGE_SIZE, Rect, Tiling};

#[doc(hidden)]
pub use {
    lanes::{Kernel, Lanes},
    machine::dispatch,
};
