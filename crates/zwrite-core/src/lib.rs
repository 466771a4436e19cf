//! What every other crate of zwrite stands on: SIMD, threads, memory, caches, and the plain data that scenes and the
//! rasteriser have in common. This crate draws nothing.

mod buckets;
pub mod cache;
mod compare;
pub mod geometry;
pub mod memory;
mod projection;
mod settings;
pub mod simd;
mod threads;

pub use buckets::Buckets;
pub use compare::Compare;
pub use memory::out_of_memory;
pub use projection::{Conditioning, ExactTriangle, MAX_IMAGE_SIZE, Point, Projection, Rays};
pub use settings::SettingError;
pub use threads::count::{set_threads, threads};
pub use threads::pool::Pool;
pub use threads::{interrupt, parallel};

/// Reports a bad `ZWRITE_SIMD` or `ZWRITE_THREADS`, which rendering would pass over.
pub fn check_environment() -> Result<(), SettingError> {
    simd::level::from_environment().and(threads::count::from_environment()).map(drop)
}
