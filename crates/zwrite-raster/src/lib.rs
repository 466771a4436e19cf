//! Triangles to depth-tested fragments. This crate knows no scene and no file.
//!
//! An image is cut into tiles that fit in cache, and each tile is drawn by one thread, alone:
//!
//! 1. `walk` descends each mesh's `tree` of boxes, nearest first, and `bounds` drops the boxes that cannot be seen.
//!    Of packets as small as a pixel, `sift` keeps only the triangles that may cover a sample.
//! 2. `setup` projects a vector of triangles at once, snaps them to 1/256 pixel and forms their edges and depth planes.
//! 3. `clip` takes over, in `f64`, for the few that cross the near plane or reach far outside the image.
//! 4. `coverage` finds the samples inside each triangle, by the top-left rule.
//! 5. `nearest` does the depth test on the `tile`, and `ties` settles it between coplanar faces.
//!
//! Where order matters, `ordered` takes the place of the walk and `tested` that of `nearest`; steps 2 to 4 are the
//! same. [`pipeline`] builds a GPU's framebuffer on those two.
//!
//! Depth travels as a *key* that is linear across the image and grows towards the eye: 1/z under perspective and −z
//! under an orthographic projection. A fragment's key is one expression of its triangle and its pixel, with no fused
//! multiply-add and no estimate, so no tile size, thread count or instruction set can change a bit of it.

mod bvh;
mod coverage;
mod depth;
mod instance;
mod screen;
mod setup;
mod tile;
mod traverse;

pub use bvh::order::Order;
pub use bvh::packet::Packet;
pub use bvh::{Bvh, Fitter, Sorter, WIDTH};
pub use depth::tested::{DepthTest, Tested};
pub use depth::tie_breaker::{SortedTies, TieBreaker};
pub use instance::{Groups, Instance, Pass};
pub use screen::barycentric::{Barycentrics, Edgewise};
pub use screen::cull::Cull;
pub use screen::depth_plane::DepthPlane;
pub use screen::fragment::{Fragment, PrimitiveId, PrimitiveIds, Run};
pub use screen::frustum::Frustum;
pub use screen::primitive_cache::PrimitiveCache;
pub use screen::tie_margin::{is_near_tie, near_ties, tie_reach};
pub use screen::tiling::{Rect, STRIDE, Tiling};
pub use screen::triangle::LargeTriangle;
pub use screen::warp::Warp;
pub use tile::buffer::Tile;
pub use traverse::ordered::{Bins, Triangles};
pub use traverse::transform::{Projected, Transform};
pub use traverse::view::{Layout, View};
