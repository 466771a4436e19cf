//! A PLY file's header.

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
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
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
                    let mut length = None;
                    if text.clone().keyword() == "list" {
                        text.word();
                        length = Some(Type::read(text)?);
                    }
                    let kind = Type::read(text)?;
                    let name = text.keyword();
                    let element =
                        header.elements.last_mut().ok_or_else(|| text.fault("a property comes before any element"))?;
                    element.properties.push(Property { name, length, kind });
                }
                "end_header" => break,
                // Writers leave stray remarks here, but a misspelt declaration would lose what it declares.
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
