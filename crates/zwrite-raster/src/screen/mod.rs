//! What the stages hand each other in screen space: tiles, sample positions, snapped triangles, depth planes and
//! fragments.

pub(crate) mod barycentric;
pub(crate) mod batch;
pub(crate) mod cull;
pub(crate) mod depth_plane;
pub(crate) mod fragment;
pub(crate) mod frustum;
pub(crate) mod primitive_cache;
pub(crate) mod snap;
pub(crate) mod tie_margin;
pub(crate) mod tiling;
pub(crate) mod triangle;
pub(crate) mod warp;
pub(crate) mod window;
