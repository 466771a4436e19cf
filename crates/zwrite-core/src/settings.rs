//! Settings that come from the environment or from the program, and what can be wrong with them.

/// The most threads that a pool can have.
pub(crate) const MAX_THREADS: usize = 1024;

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

/// The value of an environment variable, unless it is unset or blank.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}
