//! Whole calls: one view, a batch or a stream.

pub(crate) mod batch;
pub(crate) mod render;
pub(crate) mod stream;
