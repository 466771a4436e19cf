//! The bytes of a glTF file's buffers and buffer views.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use percent_encoding::percent_decode_str;
use zwrite_core::parallel;

use super::compression;
use super::container::Container;
use super::schema::{BufferView, Root, entry};
use crate::assets::Assets;
use crate::error::{Parsed, fault};

/// The most that compressed or sparse data may grow to: by this factor, beyond [`FREE_GROWTH`] bytes.
const MOST_GROWTH: usize = 256;
const FREE_GROWTH: usize = 16 << 20;

/// The file that a URI names.
pub(super) fn reference(uri: &str) -> String {
    percent_decode_str(uri).decode_utf8_lossy().into_owned()
}

/// The bytes in a URI, if it is a data URI.
pub(super) fn inline_data(uri: &str) -> Option<Parsed<Vec<u8>>> {
    let (kind, payload) = uri.strip_prefix("data:")?.split_once(',')?;
    let bytes: Cow<[u8]> = percent_decode_str(payload).into();
    Some(if kind.to_lowercase().ends_with(";base64") {
        STANDARD_PAD_INDIFFERENT.decode(bytes).map_err(|error| fault!("its data URI is not base64: {error}"))
    } else {
        Ok(bytes.into())
    })
}

/// `length` bytes from `offset` on. `whole` names what they are part of.
pub(super) fn part<'a>(bytes: &'a [u8], offset: usize, length: usize, whole: &str) -> Parsed<&'a [u8]> {
    let part = bytes.get(offset..).and_then(|rest| rest.get(..length));
    part.ok_or_else(|| fault!("it reaches past the end of its {whole}, which has {} bytes", bytes.len()))
}

/// The buffer that holds a view's bytes, compressed or not.
fn source(view: &BufferView) -> usize {
    view.extensions.meshopt.as_ref().map_or(view.buffer, |compressed| compressed.buffer)
}

/// A file's binary data.
pub(super) struct Buffers<'a> {
    pub root: &'a Root,
    /// Those that views read. A buffer that only reserves room for decompressed views is not among them.
    buffers: HashMap<usize, Cow<'a, [u8]>>,
    /// For each view, its bytes if they were compressed.
    decompressed: Vec<Option<Vec<u8>>>,
    /// The most bytes that anything in the file may grow to.
    limit: usize,
}

impl<'a> Buffers<'a> {
    /// Reads the buffers of a file that has `file_size` bytes itself.
    pub(super) fn read(container: &'a Container, file_size: usize, assets: &Assets) -> Parsed<Self> {
        let root = &container.root;
        let mut buffers = HashMap::new();
        let mut stored = file_size;
        for index in root.buffer_views.iter().map(source) {
            if buffers.contains_key(&index) {
                continue;
            }
            let bytes = match (entry(&root.buffers, index, "buffer")?.uri.as_deref(), container.binary) {
                (Some(uri), _) => inline_data(uri).unwrap_or_else(|| assets.read(&reference(uri))).map(Cow::Owned),
                (None, Some(binary)) if index == 0 => Ok(binary.into()),
                (None, _) => Err(fault!("it has no data")),
            };
            let bytes = bytes.map_err(|fault| fault.within(format!("buffer {index}")))?;
            stored += if let Cow::Owned(bytes) = &bytes { bytes.len() } else { 0 };
            buffers.insert(index, bytes);
        }
        let mut this = Self { root, buffers, decompressed: Vec::new(), limit: FREE_GROWTH + MOST_GROWTH * stored };
        this.decompressed = this.decompress()?;
        Ok(this)
    }

    /// Refuses a size that is out of proportion to the file's.
    pub(super) fn allow(&self, bytes: usize) -> Parsed<usize> {
        if bytes > self.limit {
            return Err(fault!("it promises more than {} bytes of data, the limit for its size", self.limit));
        }
        Ok(bytes)
    }

    fn decompress(&self) -> Parsed<Vec<Option<Vec<u8>>>> {
        let views = self.root.buffer_views.iter().map(|view| view.extensions.meshopt.as_deref());
        let sizes = views.clone().flatten().map(|view| view.count.saturating_mul(view.byte_stride));
        if self.allow(sizes.fold(0, usize::saturating_add))? == 0 {
            return Ok(Vec::new());
        }
        let decoded = parallel::map(views.enumerate(), |(index, view)| {
            let decoded = view.map(|view| {
                compression::meshopt(
                    part(&self.buffers[&view.buffer], view.byte_offset, view.byte_length, "buffer")?,
                    view,
                )
            });
            decoded.transpose().map_err(|fault| fault.within(format!("buffer view {index}")))
        });
        decoded.into_iter().collect()
    }

    /// The bytes of a buffer view.
    pub(super) fn view(&self, index: usize) -> Parsed<&[u8]> {
        let view = entry(&self.root.buffer_views, index, "buffer view")?;
        if let Some(Some(bytes)) = self.decompressed.get(index) {
            return Ok(bytes);
        }
        let bytes = part(&self.buffers[&source(view)], view.byte_offset, view.byte_length, "buffer");
        bytes.map_err(|fault| fault.within(format!("buffer view {index}")))
    }
}
