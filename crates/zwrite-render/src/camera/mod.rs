//! The rays of each tile, through a pinhole or a lens.

pub(crate) mod lens;
pub(crate) mod optics;
