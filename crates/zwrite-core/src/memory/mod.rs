//! Large arrays, and hints to the memory system about them.

mod allocator;
pub mod out_of_memory;

use std::alloc::{Layout, handle_alloc_error};
use std::mem::MaybeUninit;

use bytemuck::Zeroable;

use crate::threads::parallel;

/// What a thread writes at a time.
const CHUNK_BYTES: usize = 1 << 20;

/// Asks Linux for huge pages under a large array, as NumPy does. That spares most of its page faults, and a walk down
/// the page tables at almost every step down a large tree.
#[allow(unsafe_code)]
fn in_huge_pages<T>(values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if let bytes @ 0x40_0000.. = values.capacity() * size_of::<T>() {
        let start = values.as_ptr().cast::<u8>();
        let skipped = start.align_offset(1 << 16);
        // SAFETY: the range lies within the allocation, and this advice does not change what memory holds.
        unsafe { libc::madvise(start.add(skipped).cast_mut().cast(), bytes - skipped, libc::MADV_HUGEPAGE) };
    }
    values
}

/// Room for `capacity` values.
pub fn reserve<T>(capacity: usize) -> Vec<T> {
    in_huge_pages(Vec::with_capacity(capacity))
}

/// Appends `count` values, written by `fill`, which is given their places a chunk at a time and must write all that it
/// is given.
///
/// The chunks are shared among threads, since one alone can neither fill the memory bus nor take page faults fast
/// enough.
#[allow(unsafe_code)]
fn fill_more<T: Send>(values: &mut Vec<T>, count: usize, fill: impl Fn(usize, &mut [MaybeUninit<T>]) + Sync) {
    let first = values.len();
    let chunk = CHUNK_BYTES.div_ceil(size_of::<T>());
    values.reserve(count);
    let chunks = values.spare_capacity_mut()[..count].chunks_mut(chunk).enumerate();
    parallel::for_each(chunks, |(i, slots)| fill(first + i * chunk, slots));
    // SAFETY: `for_each` has been through every chunk, and each caller's `fill` writes the whole of its own.
    unsafe { values.set_len(first + count) };
}

/// `count` values that [`fill_more`] has `fill` write, with `room` for more.
fn filled<T: Send>(count: usize, room: usize, fill: impl Fn(usize, &mut [MaybeUninit<T>]) + Sync) -> Vec<T> {
    let mut values = reserve(count + room);
    fill_more(&mut values, count, fill);
    values
}

/// Appends values, each made from its place, until there are at least `count`.
pub fn grow<T: Send>(values: &mut Vec<T>, count: usize, make: impl Fn(usize) -> T + Sync) {
    fill_more(values, count.saturating_sub(values.len()), |first, slots| {
        for (slot, place) in slots.iter_mut().zip(first..) {
            slot.write(make(place));
        }
    });
}

/// `count` values, each made from its place.
pub fn made<T: Send>(count: usize, make: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut values = reserve(count);
    grow(&mut values, count, make);
    values
}

/// The memory that this process may use: the machine's, or its container's limit if that is less.
#[allow(unsafe_code)]
pub fn usable_bytes() -> Option<usize> {
    #[cfg(unix)]
    // SAFETY: `sysconf` only reads a setting of the system.
    let [pages, page_bytes] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    #[cfg(not(unix))]
    let [pages, page_bytes] = [-1i64; 2];
    let machine = usize::try_from(pages).ok()?.saturating_mul(usize::try_from(page_bytes).ok()?);
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    Some(machine.min(limit.unwrap_or(usize::MAX)))
}

/// A value made from each of `values`.
pub fn mapped<T: Sync, R: Send>(values: &[T], map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    filled(values.len(), 0, |first, slots| {
        let count = slots.len();
        for (slot, value) in slots.iter_mut().zip(&values[first..first + count]) {
            slot.write(map(value));
        }
    })
}

/// `count` zeroed values. Fresh pages are not touched until they are written.
pub fn zeroed<T: Zeroable>(count: usize) -> Vec<T> {
    let layout = || Layout::array::<T>(count).unwrap_or(Layout::new::<T>());
    in_huge_pages(bytemuck::try_zeroed_vec(count).unwrap_or_else(|()| handle_alloc_error(layout())))
}

/// One zeroed value that is too large for the stack.
pub fn zeroed_box<T: Zeroable>() -> Box<T> {
    bytemuck::try_zeroed_box().unwrap_or_else(|()| handle_alloc_error(Layout::new::<T>()))
}

/// A copy of `values`, with room for one more.
pub fn copied<T: Copy + Send + Sync>(values: &[T]) -> Vec<T> {
    filled(values.len(), 1, |first, slots| {
        slots.write_copy_of_slice(&values[first..][..slots.len()]);
    })
}

/// Copies `from` over `to`, which is as long.
pub fn copy(to: &mut [u8], from: &[u8]) {
    assert_eq!(to.len(), from.len());
    parallel::for_each(to.chunks_mut(CHUNK_BYTES).zip(from.chunks(CHUNK_BYTES)), |(to, from)| to.copy_from_slice(from));
}

/// Starts to fetch `value` into the cache.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    for line in 0..size_of_val(value).div_ceil(64) {
        prefetch_line(std::ptr::from_ref(value).cast::<i8>().wrapping_add(64 * line));
    }
}

/// Starts to fetch the cache line where `values[index]` begins. An index that is out of range does no harm.
#[inline(always)]
pub fn prefetch_at<T>(values: &[T], index: usize) {
    prefetch_line(values.as_ptr().wrapping_add(index).cast());
}

#[inline(always)]
#[allow(unsafe_code)]
fn prefetch_line(_address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch has no effect that a program can see.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
}
