//! One source for every instruction set. A [`Kernel`] is written once against the [`Lanes`] trait, and [`dispatch`]
//! runs the copy that was compiled for this processor.

mod bits;
pub(crate) mod gather;
pub(crate) mod lanes;
mod math;
mod unroll;

pub use crate::machine::{Pinned, SimdLevel, dispatch, set_simd, simd};
pub use bits::*;
pub use gather::*;
pub use lanes::*;
pub use math::*;
