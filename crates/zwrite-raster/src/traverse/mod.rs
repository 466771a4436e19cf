//! Which triangles reach a tile: frustum and occlusion culling down each BVH, or binning in the order given.
//!
//! | Module | Job |
//! |---|---|
//! | `view` | Draws the instances that touch a tile, nearest first. |
//! | `placement` | Finds the rectangle of the image that each instance may cover. |
//! | `walk` | Descends one instance's BVH, nearest child first. |
//! | `bounds` | Projects a node's boxes to conservative rectangles and depths. |
//! | `micro_cull` | Drops the triangles that fall between samples, from packets about as small as a pixel. |
//! | `packets` | Hands the packets that are left to set-up. |
//! | `transform` | Maps an instance's vertices and boxes to the image. |
//! | `ordered` | Takes the place of all the above where triangles must be drawn in the order given. |
//!
//! All culling here is conservative: it never changes a pixel.

mod bounds;
mod micro_cull;
pub(crate) mod ordered;
mod packets;
pub(crate) mod placement;
pub(crate) mod transform;
pub(crate) mod view;
mod walk;

#[cfg(test)]
pub(crate) mod tests;
