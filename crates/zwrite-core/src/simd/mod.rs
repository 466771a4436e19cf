//! One source for every instruction set. A [`Kernel`] is written once against the [`Lanes`] trait, and [`dispatch`]
//! runs the copy that was compiled for this processor.

mod bits;
mod gather;
mod lanes;
pub(crate) mod level;
mod math;
mod unroll;

pub use bits::*;
pub use gather::*;
pub use lanes::*;
pub use level::{Pinned, SimdLevel, dispatch, set_simd, simd};
pub use math::*;
