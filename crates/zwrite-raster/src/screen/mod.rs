//! What the stages hand each other in screen space: tiles, sample positions, snapped triangles, depth planes and
//! fragments.
//!
//! These terms are used throughout:
//!
//! - Pixel centres have whole coordinates, with x to the right and y down. A *sample* lies at its pixel's centre,
//!   unless a lens has moved it (see [`warp`]).
//! - A *key* is a depth value that is linear across the image and grows towards the eye (see [`depth_plane`]).
//! - A *place* is a sample's index in its tile's buffers (see [`tiling::STRIDE`]).
//! - A *band* is [`tiling::BAND`] rows of a tile, and a *block* is a part of a band one vector wide. Hi-Z works on
//!   blocks.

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
