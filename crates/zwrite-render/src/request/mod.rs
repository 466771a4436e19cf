//! What a caller asks for, and what comes back.

pub(crate) mod error;
pub(crate) mod frame;
pub(crate) mod method;
pub(crate) mod options;
pub(crate) mod output;
pub(crate) mod shot;
pub(crate) mod target;
