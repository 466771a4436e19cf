//! Triangles to depth-tested fragments, by the z-buffer algorithm (Catmull, 1974). This crate knows no scene and no
//! file.
//!
//! An image is cut into tiles that fit in cache, and each tile is drawn by one thread, alone. The folders are the
//! stages that a triangle passes through:
//!
//! | Folder | Job |
//! |---|---|
//! | `bvh` | Sorts a mesh into a bounding volume hierarchy (BVH), whose leaves are packets of 16 triangles. |
//! | `traverse` | Culls by frustum, occlusion and sample coverage, and projects the triangles that are left. |
//! | `setup` | Divides by w, clips, snaps to 1/256 pixel, culls back faces, and forms edges and depth planes. |
//! | `coverage` | Finds the samples inside each triangle, by the top-left rule. |
//! | `depth` | Does the depth test, and settles ties between coplanar faces. |
//!
//! Two more folders hold what the stages share:
//!
//! | Folder | Job |
//! |---|---|
//! | `tile` | The depth buffer of one tile, its primitive IDs, and its hierarchical depth (Hi-Z). |
//! | `screen` | The plain data of screen space: rectangles, sample positions, depth planes and fragments. |
//!
//! There are two ways in. A [`View`] draws [`Instance`]s nearest first, and keeps the nearest fragment of each sample.
//! Where order matters, as in a GPU's framebuffer, [`Bins`] and [`Triangles`] draw triangles in the order given,
//! through any [`DepthTest`]. Set-up and coverage are the same for both.
//!
//! Three words are used throughout:
//!
//! - A *key* is depth in a form that is linear across the image and grows towards the eye: 1/z under perspective and −z
//!   under an orthographic projection. A fragment's key is one expression of its triangle and its pixel, with no fused
//!   multiply-add and no estimate, so no tile size, thread count or instruction set can change a bit of it.
//! - A *place* is a sample's index in its tile: its row times [`STRIDE`], plus its column.
//! - A *grid* is one sample position in every pixel. Anti-aliasing draws several [`Grids`] in one pass.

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
pub use depth::tested::{DepthTest, OrderedSink};
pub use depth::tie_breaker::{SortedTies, TieBreaker};
pub use instance::{Groups, Instance, Pass};
pub use screen::barycentric::{Barycentrics, EdgeDeltas};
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
pub use tile::grids::{Grids, MAX_GRIDS};
pub use traverse::ordered::{Bins, Triangles};
pub use traverse::placement::Layout;
pub use traverse::transform::{Projected, Transform};
pub use traverse::view::View;
