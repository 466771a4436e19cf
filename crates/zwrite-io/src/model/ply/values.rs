//! The numbers after a PLY file's header, as text or as binary in either byte order.

use zwrite_core::geometry::Vertices;
use zwrite_core::memory;

use super::header::{Property, Type};
use crate::error::{Parsed, fault};
use crate::text::Scanner;

/// The values after the header, in any encoding.
pub(super) trait Values {
    /// Comes before each row.
    fn start_row(&mut self) {}
    /// Comes after each row.
    fn end_row(&mut self) {}
    fn number(&mut self, kind: Type) -> Parsed<f64>;
    /// A list's length, or a vertex's number.
    fn index(&mut self, kind: Type) -> Parsed<usize>;
    /// Takes `count` rows at once, if they are nothing but x, y and z in the usual encoding.
    fn plain_vertices(&mut self, _properties: &[Property], _count: usize) -> Option<Vertices> {
        None
    }
    /// Takes as many as it can, of at most `count` rows, if they are nothing but triangles in the usual encoding.
    fn plain_triangles(&mut self, _properties: &[Property], _count: usize, _corners: &mut Vec<u32>) -> usize {
        0
    }
    /// The most rows of `properties` that can be left.
    fn room(&self, properties: &[Property]) -> usize;
}

impl Values for Scanner<'_> {
    #[inline(always)]
    fn number(&mut self, _: Type) -> Parsed<f64> {
        Scanner::number(self)
    }

    #[inline(always)]
    fn index(&mut self, _: Type) -> Parsed<usize> {
        self.count()
    }

    #[inline(always)]
    fn start_row(&mut self) {
        self.more();
    }

    #[inline(always)]
    fn end_row(&mut self) {
        self.end_line();
    }

    fn room(&self, properties: &[Property]) -> usize {
        (self.rest().len() + 1) / (2 * properties.len())
    }
}

pub(super) struct Binary<'a, const BIG_ENDIAN: bool>(pub &'a [u8]);

impl<const BIG_ENDIAN: bool> Binary<'_, BIG_ENDIAN> {
    /// The next value's bytes, least significant first.
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let Some((&(mut bytes), rest)) = self.0.split_first_chunk::<N>() else {
            return Err(fault!("the file ends early: it is truncated"));
        };
        self.0 = rest;
        if BIG_ENDIAN {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl<const BIG_ENDIAN: bool> Values for Binary<'_, BIG_ENDIAN> {
    #[inline(always)]
    fn number(&mut self, kind: Type) -> Parsed<f64> {
        Ok(match kind {
            Type::I8 => i8::from_le_bytes(self.take()?).into(),
            Type::U8 => u8::from_le_bytes(self.take()?).into(),
            Type::I16 => i16::from_le_bytes(self.take()?).into(),
            Type::U16 => u16::from_le_bytes(self.take()?).into(),
            Type::I32 => i32::from_le_bytes(self.take()?).into(),
            Type::U32 => u32::from_le_bytes(self.take()?).into(),
            Type::I64 => i64::from_le_bytes(self.take()?) as f64,
            Type::U64 => u64::from_le_bytes(self.take()?) as f64,
            Type::F32 => f32::from_le_bytes(self.take()?).into(),
            Type::F64 => f64::from_le_bytes(self.take()?),
        })
    }

    #[inline(always)]
    fn index(&mut self, kind: Type) -> Parsed<usize> {
        let value = match kind {
            Type::U8 => return Ok(self.take::<1>()?[0].into()),
            Type::I32 => i32::from_le_bytes(self.take()?).into(),
            _ => self.number(kind)? as i64,
        };
        usize::try_from(value).map_err(|_| fault!("{value} is no length or vertex number"))
    }

    fn plain_vertices(&mut self, properties: &[Property], count: usize) -> Option<Vertices> {
        let is_float = |property: &Property| property.length.is_none() && property.kind == Type::F32;
        let names = properties.iter().map(|property| &property.name);
        if BIG_ENDIAN || !properties.iter().all(is_float) || !names.eq(["x", "y", "z"]) {
            return None;
        }
        let floats = self.0.split_off(..count.checked_mul(12)?)?.as_chunks().0;
        let mut coordinates = memory::reserve(floats.len());
        coordinates.extend(floats.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        Some(coordinates.as_chunks::<3>().0.into())
    }

    fn plain_triangles(&mut self, properties: &[Property], count: usize, corners: &mut Vec<u32>) -> usize {
        if BIG_ENDIAN || !matches!(properties, [Property { length: Some(Type::U8), kind: Type::I32 | Type::U32, .. }]) {
            return 0;
        }
        // A row is the length 3 and three indices, whose sign bits must be clear.
        let rows = self.0.as_chunks::<13>().0;
        let taken = rows.iter().take(count).take_while(|row| row[0] == 3 && (row[4] | row[8] | row[12]) < 128).count();
        let indices = |row: &[u8; 13]| [0, 1, 2].map(|i| u32::from_le_bytes(row[1..].as_chunks().0[i]));
        corners.extend(rows[..taken].iter().flat_map(indices));
        self.0 = &self.0[13 * taken..];
        taken
    }

    fn room(&self, properties: &[Property]) -> usize {
        self.0.len() / properties.iter().map(|property| property.length.unwrap_or(property.kind).size()).sum::<usize>()
    }
}
