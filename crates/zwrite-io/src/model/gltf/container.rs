//! The two forms of a glTF file: JSON alone, or a GLB's chunks of JSON and binary data.

use super::schema::Root;
use crate::binary::Binary;
use crate::error::{Parsed, fault};
use crate::json;

const GLB_MAGIC: &[u8] = b"glTF";
const JSON_CHUNK: &[u8] = b"JSON";
const BINARY_CHUNK: &[u8] = b"BIN\0";

/// A parsed file.
pub(crate) struct Container<'a> {
    pub root: Root,
    /// A GLB's own buffer.
    pub binary: Option<&'a [u8]>,
}

/// The next chunk's type and contents.
fn chunk<'a>(rest: &mut Binary<'a>) -> Parsed<(&'a [u8], &'a [u8])> {
    let length = rest.whole(4)?;
    Ok((rest.bytes(4)?, rest.bytes(length)?))
}

impl<'a> Container<'a> {
    pub(crate) fn read(bytes: &'a [u8]) -> Parsed<Self> {
        let Some(after_magic) = bytes.strip_prefix(GLB_MAGIC) else {
            return Ok(Self { root: json::parse(bytes)?, binary: None });
        };
        let mut rest = Binary(after_magic);
        let version = rest.whole(4)?;
        if version != 2 {
            return Err(fault!("it is version {version} of GLB, and only version 2 can be read"));
        }
        let promised = rest.whole(4)?;
        if promised > bytes.len() {
            return Err(fault!("it has {} bytes, fewer than its header promises: it is truncated", bytes.len()));
        }
        let (JSON_CHUNK, text) = chunk(&mut rest)? else { return Err(fault!("its first chunk is not JSON")) };
        // Some writers pad the text with zeros, where it should be spaces.
        let length = text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let has_binary = rest.0.get(4..8) == Some(BINARY_CHUNK);
        let binary = if has_binary { Some(chunk(&mut rest)?.1) } else { None };
        Ok(Self { root: json::parse(&text[..length])?, binary })
    }
}
