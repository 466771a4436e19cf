//! The outputs that need no material, worked out from the depth key and primitive ID that each sample holds.
//!
//! `resolve` writes what needs only those two, and `facet` what needs the triangle's corners.

mod facet;
pub(crate) mod resolve;

#[cfg(test)]
mod tests;
