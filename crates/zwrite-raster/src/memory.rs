//! Large arrays, and hints to the memory system about them.

use bytemuck::Zeroable;

/// Room for `capacity` values. Large arrays ask Linux for huge pages, as NumPy's do, which spares a walk down the page
/// tables at almost every step down a large tree.
#[allow(unsafe_code)]
pub fn reserve<T>(capacity: usize) -> Vec<T> {
    let values = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    if capacity * size_of::<T>() >= 4 << 20 {
        let start = values.as_ptr().cast::<u8>();
        let skipped = start.align_offset(1 << 16);
        // SAFETY: the range lies within the allocation, and this advice does not change what memory holds.
        unsafe {
            libc::madvise(
                start.add(skipped).cast_mut().cast(),
                capacity * size_of::<T>() - skipped,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    values
}

/// `count` zeroed values.
pub fn zeroed<T: Zeroable>(count: usize) -> Vec<T> {
    let mut values = reserve(count);
    values.resize_with(count, T::zeroed);
    values
}

/// The values of `parts`, one after the other.
pub fn concat<T: Copy>(parts: &[&[T]]) -> Vec<T> {
    let mut values = reserve(parts.iter().map(|part| part.len()).sum());
    parts.iter().for_each(|part| values.extend_from_slice(part));
    values
}

/// Starts to fetch `value` into the cache.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T: ?Sized>(value: &T) {
    for line in 0..size_of_val(value).div_ceil(64) {
        let _address = std::ptr::from_ref(value).cast::<i8>().wrapping_add(64 * line);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch has no effect that a program can see.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
        }
    }
}
