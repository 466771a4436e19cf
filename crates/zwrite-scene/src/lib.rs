//! What there is to draw: meshes, the objects that pose them, and cameras.
//!
//! Everything is checked as it is made, so drawing it cannot fail.

mod camera;
mod error;
mod merge;
mod mesh;
mod object;
mod pose;
mod scene;

pub use camera::{Axes, Camera, PixelOrigin, Up, look_at, orbit};
pub use error::SceneError;
pub use mesh::{Mesh, Shape};
pub use object::Object;
pub use pose::Pose;
pub use scene::{ObjectKey, Scene};
