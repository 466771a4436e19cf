//! The depth buffer of one tile, and its Hi-Z.
//!
//! `buffer` has the [`Tile`](buffer::Tile) itself. Its samples are stored in `planes`, and its near ties in
//! `contenders`. `hi_z` answers occlusion queries, and `deferred` holds large triangles back until their turn. Under
//! MSAA, `grids` holds a tile for each sample of a pixel.

pub(crate) mod buffer;
pub(crate) mod contenders;
mod deferred;
pub(crate) mod grids;
mod hi_z;
pub(crate) mod planes;
