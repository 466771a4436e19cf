//! Triangle set-up: the perspective divide, clipping, snapping, back-face culling and the depth plane.

pub(crate) mod clip;
pub(crate) mod divide;
pub(crate) mod polygon;
pub(crate) mod triangles;
