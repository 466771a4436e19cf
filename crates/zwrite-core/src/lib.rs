//! What every other crate of zwrite stands on: SIMD, threads, memory, and the plain data that scenes and the rasteriser
//! have in common. This crate draws nothing.

mod allocator;
mod compare;
pub mod geometry;
pub mod interrupt;
mod machine;
pub mod memory;
pub mod out_of_memory;
pub mod parallel;
mod projection;
pub mod simd;

pub use compare::Compare;
pub use machine::{SettingError, check_environment, set_threads, threads};
pub use projection::{ExactTriangle, MAX_IMAGE_SIZE, Point, Projection, Rays};
