//! Vertices and the triangles between them, checked once and never changed.

mod primitives;
mod vertices;

pub use primitives::*;
pub use vertices::Vertices;
