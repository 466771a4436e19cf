//! The choice of instruction set. It is an atomic, since a lock held at a `fork` is held for ever in the child.

use std::cell::Cell;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::{Fallback, Level};
use strum::VariantArray;

use super::lanes::{Kernel, Lanes};
use crate::settings::{SettingError, variable};

/// An instruction set, from the least capable to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum SimdLevel {
    /// Plain loops, for any processor.
    Scalar,
    /// 64-bit Arm.
    Neon,
    /// SSE4.2.
    Sse4,
    /// AVX2.
    Avx2,
    /// AVX-512, as in Ice Lake, Zen 4 and later.
    Avx512,
}

/// The level in use, as its place in `SimdLevel::VARIANTS`.
static SIMD: AtomicU8 = AtomicU8::new(u8::MAX);

thread_local! {
    static PINNED: Cell<Option<SimdLevel>> = const { Cell::new(None) };
}

/// While this lives, its thread's kernels keep to one instruction set whatever [`set_simd`] is told, so that they can
/// hand each other vectors.
pub struct Pinned(Option<SimdLevel>);

impl Pinned {
    /// Pins the instruction set that is in use.
    #[allow(clippy::new_without_default, reason = "it has an effect")]
    pub fn new() -> Self {
        Self(PINNED.replace(Some(simd())))
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        PINNED.set(self.0);
    }
}

pub(crate) fn from_environment() -> Result<Option<SimdLevel>, SettingError> {
    variable("ZWRITE_SIMD").map(|value| value.parse().map_err(|_| SettingError::Simd(value))).transpose()
}

impl SimdLevel {
    /// The levels that this processor can run, from the least capable to the most.
    pub fn available() -> impl Iterator<Item = SimdLevel> {
        let found = Level::new();
        Self::VARIANTS.iter().copied().filter(move |level| match level {
            Self::Scalar => true,
            #[cfg(target_arch = "aarch64")]
            Self::Neon => found.as_neon().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Sse4 => found.as_sse4_2().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => found.as_avx2().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => found.as_avx512().is_some(),
            _ => false,
        })
    }
}

/// Uses the best instruction set that this processor has, up to `cap`, and returns it.
pub fn set_simd(cap: SimdLevel) -> SimdLevel {
    let level = SimdLevel::available().filter(|&level| level <= cap).max().unwrap_or(SimdLevel::Scalar);
    SIMD.store(level as u8, Relaxed);
    level
}

/// The instruction set in use: the best there is, unless `ZWRITE_SIMD` or [`set_simd`] caps it.
pub fn simd() -> SimdLevel {
    let chosen = PINNED.get().or_else(|| SimdLevel::VARIANTS.get(usize::from(SIMD.load(Relaxed))).copied());
    chosen.unwrap_or_else(|| set_simd(from_environment().ok().flatten().unwrap_or(SimdLevel::Avx512)))
}

/// Runs `kernel` with the instruction set in use.
pub fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    fn run<L: Lanes, K: Kernel>(lanes: Option<L>, kernel: K) -> K::Output {
        let lanes = lanes.expect("only available levels are chosen");
        lanes.apart(
            #[inline(always)]
            || kernel.run(lanes),
        )
    }
    match simd() {
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx512 => run(Level::new().as_avx512(), kernel),
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx2 => run(Level::new().as_avx2(), kernel),
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Sse4 => run(Level::new().as_sse4_2(), kernel),
        #[cfg(target_arch = "aarch64")]
        SimdLevel::Neon => run(Level::new().as_neon(), kernel),
        _ => run(Some(Fallback::new()), kernel),
    }
}
