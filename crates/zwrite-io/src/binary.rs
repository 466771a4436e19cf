//! Little-endian numbers of a binary file, one after another.

use crate::error::{Parsed, fault};

/// The bytes that are left.
pub(crate) struct Binary<'a>(pub &'a [u8]);

impl<'a> Binary<'a> {
    pub(crate) fn bytes(&mut self, count: usize) -> Parsed<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| fault!("the file ends early: it is truncated"))
    }

    pub(crate) fn whole(&mut self, size: usize) -> Parsed<usize> {
        Ok(self.bytes(size)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    pub(crate) fn number(&mut self) -> Parsed<f64> {
        Ok(f64::from_le_bytes(self.bytes(8)?.try_into()?))
    }
}
