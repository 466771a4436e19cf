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

mod allocator;
mod batch;
mod bounds;
mod clip;
mod compare;
mod coverage;
mod cull;
mod divide;
mod fragment;
mod frustum;
mod geometry;
mod instance;
pub mod interrupt;
mod lanes;
mod machine;
pub mod memory;
mod nearest;
mod occlusion;
mod ordered;
pub mod out_of_memory;
mod packets;
pub mod parallel;
mod picks;
pub mod pipeline;
mod plane;
mod polygon;
mod primitives;
mod projection;
mod ray;
mod setup;
mod sift;
mod snap;
mod soup;
mod source_cache;
mod tested;
mod ties;
mod tile;
mod tiling;
mod transform;
mod tree;
mod triangle;
mod vertices;
mod view;
mod walk;
mod warp;
mod weights;
mod window;

pub use compare::Compare;
pub use cull::Cull;
pub use fearless_simd as simd_library;
pub use fragment::{Fragment, Run, Source, Sources};
pub use geometry::Geometry;
pub use instance::{Groups, Instance, Pass};
pub use lanes::{Bits, Kernel, Lanes, at_least, pack_bytes, saturate, sortable};
pub use machine::{SettingError, SimdLevel, check_environment, dispatch, set_simd, set_threads, simd, threads};
pub use picks::{Picks, pick_four, pick_rows};
pub use plane::Plane;
pub use primitives::{GeometryError, MAX_COORDINATE, MAX_TRIANGLES, Primitives, SplatSize};
pub use projection::{Point, Projection, Rays};
pub use soup::Soup;
pub use source_cache::SourceCache;
pub use ties::{Judge, Sorted, is_near_tie, near_ties, tie_reach};
pub use tile::Tile;
pub use tiling::{MAX_IMAGE_SIZE, Rect, STRIDE, Tiling};
pub use transform::{Projected, Transform};
pub use tree::Tree;
pub use triangle::Wide;
pub use vertices::Vertices;
pub use view::{Layout, View};
pub use warp::Warp;
pub use weights::{Edgewise, Weights};
