//! The G-buffer: every output but lit colour, worked out from the depth key and primitive ID that each sample holds.
//!
//! `resolve` writes what needs only those two, `facet` what needs the triangle's corners, and `shaded` what needs its
//! material.

pub(crate) mod encode;
mod facet;
pub(crate) mod resolve;
pub(crate) mod shaded;

#[cfg(test)]
mod tests;
