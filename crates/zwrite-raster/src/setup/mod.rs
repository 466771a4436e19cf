//! Triangle set-up: the perspective divide, clipping, snapping, back-face culling and the depth plane.
//!
//! Most triangles take the fast path of [`triangles`], in `f32` and one triangle a lane. The few that must be clipped,
//! or whose depth plane is ill conditioned, go through [`clip`], in `f64` and one at a time. So do [`lines`].

pub(crate) mod clip;
pub(crate) mod divide;
pub(crate) mod lines;
pub(crate) mod polygon;
pub(crate) mod triangles;

#[cfg(test)]
pub(crate) mod tests;
