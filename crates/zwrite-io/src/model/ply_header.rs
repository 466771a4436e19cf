//! A PLY file's header, and the values that it describes.

use crate::error::{Parsed, fault};
use crate::text::Scanner;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Type {
    fn read(text: &mut Scanner) -> Parsed<Self> {
        let before = text.clone();
        Ok(match text.keyword().as_str() {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "long" | "int64" => Self::I64,
            "ulong" | "uint64" => Self::U64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return Err(before.expected("a property's type")),
        })
    }

    pub(super) fn size(self) -> usize {
        [1, 1, 2, 2, 4, 4, 8, 8, 4, 8][self as usize]
    }
}

pub(super) struct Property {
    pub name: String,
    /// The type of its length, if it is a list.
    pub length: Option<Type>,
    pub kind: Type,
}

pub(super) struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

pub(super) struct Header {
    /// Whether the values are big-endian, unless they are text.
    pub big_endian: Option<bool>,
    pub elements: Vec<Element>,
    pub textures: Vec<String>,
}

impl Header {
    /// Leaves `text` where the values start.
    pub(super) fn read(text: &mut Scanner) -> Parsed<Self> {
        if !text.more() || text.keyword() != "ply" {
            return Err(fault!("it does not start with \"ply\""));
        }
        let mut header = Self { big_endian: None, elements: Vec::new(), textures: Vec::new() };
        loop {
            text.end_line();
            if !text.more() {
                return Err(fault!("the file ends before end_header: it is truncated"));
            }
            match text.keyword().as_str() {
                "format" => {
                    header.big_endian = match text.keyword().as_str() {
                        "ascii" => None,
                        "binary_little_endian" => Some(false),
                        "binary_big_endian" => Some(true),
                        other => return Err(text.fault(format!("{other:?} is no PLY format"))),
                    }
                }
                "comment" if text.keyword() == "texturefile" => header.textures.push(text.name()),
                "element" => {
                    header.elements.push(Element { name: text.keyword(), count: text.count()?, properties: Vec::new() })
                }
                "property" => {
                    let length =
                        (text.clone().keyword() == "list").then(|| (text.word(), Type::read(text)).1).transpose()?;
                    let (kind, name) = (Type::read(text)?, text.keyword());
                    let element =
                        header.elements.last_mut().ok_or_else(|| text.fault("a property comes before any element"))?;
                    element.properties.push(Property { name, length, kind });
                }
                "end_header" => break,
                // Writers leave stray remarks here, but to pass over a misspelt declaration would lose what it declares.
                word if word.contains("element") || word.contains("property") => {
                    return Err(text.fault(format!("{word:?} is no PLY keyword")));
                }
                _ => {}
            }
        }
        text.end_line();
        Ok(header)
    }
}

/// The values after the header, in any encoding.
pub(super) trait Values {
    /// Comes before each row.
    fn start_row(&mut self) {}
    /// Comes after each row.
    fn end_row(&mut self) {}
    fn number(&mut self, kind: Type) -> Parsed<f64>;
    /// A list's length, or a vertex's number.
    fn index(&mut self, kind: Type) -> Parsed<usize>;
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

    fn plain_triangles(&mut self, properties: &[Property], count: usize, corners: &mut Vec<u32>) -> usize {
        if BIG_ENDIAN || !matches!(properties, [Property { length: Some(Type::U8), kind: Type::I32 | Type::U32, .. }]) {
            return 0;
        }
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
