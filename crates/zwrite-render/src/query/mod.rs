//! Questions about what can be seen, beside the images themselves.

pub(crate) mod boxes;
pub(crate) mod empty;
pub(crate) mod masks;
mod points;
