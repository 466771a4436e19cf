//! The depth buffer of one tile, and its Hi-Z.

pub(crate) mod buffer;
pub(crate) mod contenders;
pub(crate) mod hi_z;
