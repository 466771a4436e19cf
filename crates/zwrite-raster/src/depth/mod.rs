//! The depth test, and the tie rule for coplanar faces.

pub(crate) mod nearest;
pub(crate) mod surface;
pub(crate) mod tested;
pub(crate) mod tie_breaker;
