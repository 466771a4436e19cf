//! How many threads the default pool has.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::fork::generation;
use crate::settings::{MAX_THREADS, SettingError, variable};

/// The thread count in the low 32 bits, and in the high ones the generation of the process that it was chosen for.
/// It is 0 until a count is chosen.
static CHOSEN: AtomicU64 = AtomicU64::new(0);

fn parse(name: &'static str, value: String) -> Result<usize, SettingError> {
    value.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count)).ok_or(SettingError::Threads { name, value })
}

/// Passes on a count that a program gave, if it is in range.
pub(crate) fn checked(count: usize) -> Result<usize, SettingError> {
    parse("the thread count", count.to_string())
}

pub(crate) fn from_environment() -> Result<Option<usize>, SettingError> {
    variable("ZWRITE_THREADS").map(|value| parse("ZWRITE_THREADS", value)).transpose()
}

/// The limit in a value of `OMP_NUM_THREADS`, which may list one for each level of nesting. The variable is another
/// library's, so a value that makes no sense is no error here.
fn openmp_limit(value: &str) -> Option<usize> {
    value.split(',').next()?.trim().parse().ok().filter(|&count| count > 0)
}

/// A thread for each core that the process may use. The standard library counts its affinity and its container's quota.
fn usable_cores() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let limit = variable("OMP_NUM_THREADS").and_then(|value| openmp_limit(&value));
    cores.min(limit.unwrap_or(MAX_THREADS)).min(MAX_THREADS)
}

fn choose(count: usize) -> usize {
    CHOSEN.store(u64::from(generation()) << 32 | count as u64, Relaxed);
    count
}

/// Has the default renderer use at most `count` threads in this process, the calling one included.
pub fn set_threads(count: usize) -> Result<(), SettingError> {
    checked(count).map(choose).map(drop)
}

/// The most threads that the default renderer uses for a call.
///
/// That is the count given to [`set_threads`], or else `ZWRITE_THREADS`. Without either it is one in a forked child, and
/// otherwise one for each core that the process may use, up to `OMP_NUM_THREADS`.
pub fn threads() -> usize {
    let chosen = CHOSEN.load(Relaxed);
    let generation = generation();
    if chosen != 0 && chosen >> 32 == u64::from(generation) {
        return chosen as u32 as usize;
    }
    let default = || if generation == 0 { usable_cores() } else { 1 };
    choose(from_environment().ok().flatten().unwrap_or_else(default))
}

#[cfg(test)]
mod tests {
    #[test]
    fn openmps_variable_may_be_a_list_or_nonsense() {
        let limits = ["3", "4, 2", "0", "all", "-1"].map(super::openmp_limit);
        assert_eq!(limits, [Some(3), Some(4), None, None, None]);
    }
}
