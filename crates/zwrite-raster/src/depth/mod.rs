//! The depth test, and the tie rule for coplanar faces.
//!
//! Coverage hands its fragments to one of two sinks: `nearest`, which keeps the nearest in any order, or `tested`,
//! which is a GPU's configurable test, in order. Afterwards `tie_breaker` settles the near ties that `nearest` has
//! left, from each triangle's `surface` in `f64`.

pub(crate) mod nearest;
mod surface;
pub(crate) mod tested;
pub(crate) mod tie_breaker;

#[cfg(test)]
mod tests;
