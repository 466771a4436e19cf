//! Coverage: which samples a triangle covers, by the top-left fill rule, in exact arithmetic on its snapped corners.
//!
//! A sample exactly on an edge is covered only if that is a left edge or a horizontal top edge, as in Direct3D. So
//! triangles that share an edge cover each sample along it exactly once.
//!
//! The routine depends on the triangle's bounding box within the window. All routines find the same samples and the
//! same keys, and differ only in speed.
//!
//! | Routine | Triangles | Method |
//! |---|---|---|
//! | [`tiny`] | [`short`], and smaller than a pixel, under MSAA | Edge functions, one triangle a lane |
//! | [`small`] | [`short`], with a box of up to 4×4 samples | Edge functions, one triangle a lane |
//! | [`narrow`] | [`short`], with a box of up to 16 columns | Edge functions, one sample a lane |
//! | [`mod@wide`] | Any | Scanline spans, with Hi-Z on blocks |
//!
//! [`warped`] has the last three routines' counterparts for samples that a lens has moved off the grid, and [`splat`] covers
//! the squares of a point cloud. Every routine hands its fragments to a [`Sink`].

pub(crate) mod boxes;
mod deferral;
pub(crate) mod edges;
mod narrow;
pub(crate) mod short;
mod sink;
mod small;
mod spans;
pub(crate) mod splat;
pub(crate) mod tiny;
mod warped;
pub(crate) mod wide;

pub(crate) use deferral::{draw_deferred, draw_or_defer};
pub(crate) use sink::Sink;
pub(crate) use splat::splats;

#[cfg(test)]
mod tests;
