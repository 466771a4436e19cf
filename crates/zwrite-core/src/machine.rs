//! How much of the machine is used: the instruction set and the number of threads.
//!
//! The settings are atomics, not locks, because a lock held at a `fork` is held for ever in the child.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use fearless_simd::{Fallback, Level};
use strum::VariantArray;

use crate::simd::lanes::{Kernel, Lanes};

const MAX_THREADS: usize = 1024;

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

/// A thread count or an instruction set that makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    /// The thread count is not a whole number in range.
    #[error("{name} must be a whole number from 1 to {MAX_THREADS}, not {value}")]
    Threads {
        /// Where the value came from.
        name: &'static str,
        /// The value.
        value: String,
    },
    /// `ZWRITE_SIMD` names no instruction set.
    #[error("ZWRITE_SIMD must be avx512, avx2, sse4, neon or scalar, not {0}")]
    Simd(String),
}

/// The level in use, as its place in `SimdLevel::VARIANTS`.
static SIMD: AtomicU8 = AtomicU8::new(u8::MAX);
/// The thread count, below the ID of the process that it was chosen for.
static THREADS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static PINNED: Cell<Option<SimdLevel>> = const { Cell::new(None) };
}

/// While this lives, its thread's kernels keep to one instruction set whatever [`set_simd`] is told, so that they can
/// hand each other vectors.
pub struct Pinned(Option<SimdLevel>);

impl Pinned {
    pub fn new() -> Self {
        Self(PINNED.replace(Some(simd())))
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        PINNED.set(self.0);
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn simd_from_environment() -> Result<Option<SimdLevel>, SettingError> {
    variable("ZWRITE_SIMD").map(|value| value.parse().map_err(|_| SettingError::Simd(value))).transpose()
}

fn threads_from_environment() -> Result<Option<usize>, SettingError> {
    variable("ZWRITE_THREADS").map(|value| thread_count("ZWRITE_THREADS", value)).transpose()
}

fn thread_count(name: &'static str, value: String) -> Result<usize, SettingError> {
    value.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count)).ok_or(SettingError::Threads { name, value })
}

/// Reports a bad `ZWRITE_SIMD` or `ZWRITE_THREADS`, which rendering would pass over.
pub fn check_environment() -> Result<(), SettingError> {
    simd_from_environment().and(threads_from_environment()).map(drop)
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
    chosen.unwrap_or_else(|| set_simd(simd_from_environment().ok().flatten().unwrap_or(SimdLevel::Avx512)))
}

fn store_threads(count: usize) -> usize {
    THREADS.store(u64::from(std::process::id()) << 32 | count as u64, Relaxed);
    count
}

/// Uses at most `count` threads in this process, the calling one included.
pub fn set_threads(count: usize) -> Result<(), SettingError> {
    thread_count("the thread count", count.to_string()).map(store_threads).map(drop)
}

/// The most threads that a call uses: one a core, or one in a forked child, unless `ZWRITE_THREADS` or
/// [`set_threads`] says otherwise.
pub fn threads() -> usize {
    let stored = THREADS.load(Relaxed);
    if stored >> 32 == u64::from(std::process::id()) {
        return stored as u32 as usize;
    }
    let forked = stored != 0;
    let cores = || if forked { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) };
    store_threads(threads_from_environment().ok().flatten().unwrap_or_else(cores))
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
