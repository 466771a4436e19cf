//! The geometry outputs, worked out from the triangle that each sample sees.

pub(crate) mod facet;
pub(crate) mod looks;
pub(crate) mod resolve;
