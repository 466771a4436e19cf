//! The chunks of a LAZ file, which threads can decompress by themselves.
//!
//! The `laz` crate allocates whatever a file's counts ask for, so those are checked here before it sees them.

use std::io::Cursor;

use laz::laszip::ChunkTable;
use laz::record::{LayeredPointRecordDecompressor, RecordDecompressor, SequentialPointRecordDecompressor};
use laz::{DecompressionSelection, LazItem, LazItemType, LazVlr};
use zwrite_core::interrupt::checkpoint;

use crate::binary::Binary;
use crate::error::{Fault, Parsed, fault};

/// LASzip's number for its first compressor, which has no chunks.
const POINTWISE: usize = 1;
/// The version from which a chunk stores each field in a layer of its own.
const FIRST_LAYERED_VERSION: u16 = 3;

/// Some records of a file.
pub(super) struct Chunk<'a> {
    bytes: &'a [u8],
    pub points: usize,
    /// The compressed fields of a record. Empty if the records are stored as they are.
    fields: Vec<LazItem>,
}

/// Fills a buffer with a chunk's next records.
type Reader<'a> = Box<dyn FnMut(&mut [u8]) -> Parsed<()> + 'a>;

fn damaged(cause: impl std::fmt::Display) -> Fault {
    fault!("its compressed points are truncated or damaged: {cause}")
}

/// How many layers a field has.
fn layers(field: &LazItem) -> usize {
    match field.item_type() {
        LazItemType::Point14 => 9,
        LazItemType::RGBNIR14 => 2,
        LazItemType::Byte14(count) => count.into(),
        _ => 1,
    }
}

impl<'a> Chunk<'a> {
    /// Records that are not compressed.
    pub(super) fn plain(bytes: &'a [u8], record_length: usize) -> Self {
        Self { bytes, points: bytes.len() / record_length, fields: Vec::new() }
    }

    /// A layered chunk is its first record, its count of points, the size of each layer, and then the layers.
    fn check_layers(&self) -> Parsed<()> {
        let mut rest = Binary(self.bytes);
        rest.bytes(self.fields.iter().map(|field| usize::from(field.size())).sum::<usize>() + 4)?;
        let sizes = (0..self.fields.iter().map(layers).sum()).map(|_| rest.whole(4)).sum::<Parsed<usize>>()?;
        rest.bytes(sizes).map(drop)
    }

    pub(super) fn reader(&self) -> Parsed<Reader<'a>> {
        let mut source = Cursor::new(self.bytes);
        let mut decompressor: Box<dyn RecordDecompressor<_>> = match self.fields.first().map(LazItem::version) {
            None => return Ok(Box::new(move |records| Ok(std::io::Read::read_exact(&mut source, records)?))),
            Some(..FIRST_LAYERED_VERSION) => Box::new(SequentialPointRecordDecompressor::new(source)),
            Some(_) => {
                self.check_layers()?;
                Box::new(LayeredPointRecordDecompressor::new(source))
            }
        };
        decompressor.set_fields_from(&self.fields)?;
        if decompressor.record_size() != self.fields.iter().map(|field| usize::from(field.size())).sum::<usize>() {
            return Err(damaged("a field has a size that its type cannot have"));
        }
        decompressor.set_selection(DecompressionSelection(DecompressionSelection::Z | DecompressionSelection::RGB));
        Ok(Box::new(move |records| {
            checkpoint();
            decompressor.decompress_many(records).map_err(damaged)
        }))
    }
}

/// The sizes of the chunks. `data` starts with the table's offset in the `file`, or with −1 if the file ends with that.
fn table(file: &[u8], data: &mut Binary, description: &LazVlr) -> Parsed<ChunkTable> {
    let offset = match data.whole(8)? {
        usize::MAX => Binary(&file[file.len() - 8..]).whole(8)?,
        offset => offset,
    };
    let stored = file.get(offset..).ok_or_else(|| damaged("the table of chunks is missing"))?;
    let mut head = Binary(stored);
    let _version = head.whole(4)?;
    if head.whole(4)? > file.len() / description.items_size() as usize {
        return Err(damaged("there are more chunks than the file has room for"));
    }
    ChunkTable::read(&mut Cursor::new(stored), description.uses_variable_size_chunks()).map_err(damaged)
}

/// The chunks of the `count` points that start at `start` in a file. `record` is the file's LASzip record.
pub(super) fn chunks<'a>(
    file: &'a [u8],
    start: usize,
    record: &[u8],
    count: usize,
    record_length: usize,
) -> Parsed<Vec<Chunk<'a>>> {
    let description = LazVlr::from_buffer(record)?;
    if description.items_size() != record_length as u64 {
        return Err(damaged("the LASzip record does not fit the point format"));
    }
    let chunk = |bytes, points| Chunk { bytes, points, fields: description.items().clone() };
    let mut data = Binary(file);
    data.bytes(start)?;
    if Binary(record).whole(2)? == POINTWISE {
        return Ok(vec![chunk(data.0, count)]);
    }
    let mut chunks = Vec::new();
    let mut left = count;
    for entry in table(file, &mut data, &description)?.as_ref() {
        let is_variable = description.uses_variable_size_chunks();
        let points = left.min(if is_variable { entry.point_count as usize } else { description.chunk_size() as usize });
        let bytes = data.bytes(entry.byte_count as usize)?;
        chunks.extend((points > 0).then(|| chunk(bytes, points)));
        left -= points;
    }
    if left > 0 {
        return Err(damaged(format!("the chunks hold fewer than the {count} points that the header promises")));
    }
    Ok(chunks)
}
