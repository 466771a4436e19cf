//! Vertices and the triangles between them, checked once and never changed.

mod boxes;
mod primitives;
mod vertices;

pub use boxes::{bounds, corners};
pub use primitives::{
    GeometryError, MAX_COORDINATE, MAX_TRIANGLES, Primitives, SplatSize, Style, is_finite, largest_index,
};
pub use vertices::Vertices;
