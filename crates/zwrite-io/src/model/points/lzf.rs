//! LZF, which compresses PCD files: runs of literal bytes, and copies of what came before.

use crate::binary::Binary;
use crate::error::{Parsed, fault};

/// A control byte below this starts a run of literal bytes.
const FIRST_COPY: usize = 32;
/// A copy with this length in its control byte has more length in the next byte.
const LONG_COPY: usize = 7;

/// The `size` bytes that `packed` holds.
pub(super) fn decompress(mut packed: Binary, size: usize) -> Parsed<Vec<u8>> {
    let damaged = || fault!("its compressed points are damaged");
    let mut bytes = Vec::new();
    while !packed.0.is_empty() && bytes.len() <= size {
        let control = packed.whole(1)?;
        if control < FIRST_COPY {
            bytes.extend_from_slice(packed.bytes(control + 1)?);
            continue;
        }
        let extra_length = if control >> 5 == LONG_COPY { packed.whole(1)? } else { 0 };
        let length = (control >> 5) + extra_length + 2;
        let distance = ((control & 31) << 8 | packed.whole(1)?) + 1;
        let start = bytes.len().checked_sub(distance).ok_or_else(damaged)?;
        // A copy may run on into the bytes that it writes.
        for at in start..start + length {
            bytes.push(bytes[at]);
        }
    }
    if bytes.len() == size { Ok(bytes) } else { Err(damaged()) }
}
