//! One source for every instruction set. A [`Kernel`] is written once against the [`Lanes`] trait, and [`dispatch`] runs
//! the copy that was compiled for this processor.

pub(crate) mod gather;
pub(crate) mod lanes;
pub(crate) mod level;

pub use gather::*;
pub use lanes::*;
pub use level::{Pinned, SimdLevel, dispatch, set_simd, simd};
