//! LAS, the format of laser scans and surveys, and its compressed form LAZ: positions and colours.

use std::sync::Arc;

use las::point::Format;
use las::raw::{Header, Vlr};
use las::{PointData, PointDataBuilder, Transform, Vector};
use laz::LazVlr;
use zwrite_core::geometry::Vertices;
use zwrite_core::{memory, parallel};
use zwrite_scene::{Attribute, Surface, srgb};

use super::laz::{Chunk, chunks};
use crate::error::{Parsed, fault};
use crate::model::parts::Parts;

/// So many records are unpacked at a time, so that they stay in the cache.
const BLOCK: usize = 4096;
/// The most points that a byte of LAZ may hold, beyond [`FREE_POINTS`]. A real survey has fewer than one.
const MOST_POINTS_A_BYTE: usize = 100;
const FREE_POINTS: usize = 1 << 20;

/// An empty list of records in the file's format.
fn records(header: &Header) -> Parsed<PointData> {
    let mut format = Format::new(header.point_data_record_format)?;
    let length = header.point_data_record_length;
    let too_short = fault!("its records of {length} bytes are too short for their point format");
    format.extra_bytes = length.checked_sub(format.len()).ok_or(too_short)?;
    let transforms = Vector {
        x: Transform { scale: header.x_scale_factor, offset: header.x_offset },
        y: Transform { scale: header.y_scale_factor, offset: header.y_offset },
        z: Transform { scale: header.z_scale_factor, offset: header.z_offset },
    };
    Ok(PointDataBuilder::new().with_format(format).with_transforms(transforms).build())
}

/// The variable-length record that says how the points are compressed. `rest` is what follows the header.
fn compression(header: &Header, mut rest: &[u8]) -> Parsed<Vec<u8>> {
    for _ in 0..header.number_of_variable_length_records {
        let record = Vlr::read_from(&mut rest, false)?;
        if record.record_id == LazVlr::RECORD_ID && record.user_id.starts_with(LazVlr::USER_ID.as_bytes()) {
            return Ok(record.data);
        }
    }
    Err(fault!("its points are compressed, but it has no LASzip record to say how"))
}

/// Writes the positions of some records, and their colours if they have any.
fn unpack(records: &PointData, positions: &mut [[f64; 3]], colors: &mut [[u16; 3]]) {
    for (position, ((x, y), z)) in positions.iter_mut().zip(records.x().zip(records.y()).zip(records.z())) {
        *position = [x, y, z];
    }
    for (color, given) in colors.iter_mut().zip(records.rgb().into_iter().flatten()) {
        *color = given.into();
    }
}

/// Linear colours, unless all are black, as they are in a file whose format has room for colours that were not taken.
fn linear_colors(colors: &[[u16; 3]]) -> Option<Arc<Attribute>> {
    // The format asks for 16 bits, but many writers store 8, either as they are or shifted up.
    let used_bits = colors.as_flattened().iter().fold(0, |bits, channel| bits | channel);
    let full: u16 = match used_bits.to_be_bytes() {
        [0, 0] => return None,
        [0, _] => 0x00ff,
        [_, 0] => 0xff00,
        _ => 0xffff,
    };
    let table: Vec<f32> = (0..=full).map(|value| srgb::to_linear(f32::from(value) / f32::from(full))).collect();
    let linear = |color: &[u16; 3]| {
        let [red, green, blue] = color.map(|channel| table[usize::from(channel)]);
        [red, green, blue, 1.0]
    };
    Some(Arc::new(Attribute { values: memory::mapped(colors, linear), corners: None }))
}

pub(in crate::model) fn read(bytes: &[u8]) -> Parsed<Parts> {
    let mut rest = bytes;
    let header = Header::read_from(&mut rest).map_err(|error| fault!("its LAS header cannot be read: {error}"))?;
    let empty = records(&header)?;
    let record_length = empty.record_len();
    let long_count = header.large_file.map_or(0, |large| large.number_of_point_records);
    let count = long_count.max(header.number_of_point_records.into()) as usize;
    let start = header.offset_to_point_data as usize;

    let description = empty.format().is_compressed.then(|| compression(&header, rest)).transpose()?;
    let chunks = match &description {
        Some(_) if count > FREE_POINTS + MOST_POINTS_A_BYTE * bytes.len() => {
            return Err(fault!("it promises {count} points, more than the limit for its size"));
        }
        Some(description) => chunks(bytes, start, description, count, record_length)?,
        None => {
            let stored = bytes.get(start..).and_then(|rest| rest.get(..count.checked_mul(record_length)?));
            let stored = stored.ok_or_else(|| fault!("it ends before its {count} points do: it is truncated"))?;
            stored.chunks(BLOCK * record_length).map(|records| Chunk::plain(records, record_length)).collect()
        }
    };

    let mut positions = memory::zeroed::<[f64; 3]>(count);
    let mut colors = memory::zeroed::<[u16; 3]>(if empty.format().has_color { count } else { 0 });
    let mut positions_left = &mut positions[..];
    let mut colors_left = &mut colors[..];
    let shares = chunks.iter().map(|chunk| {
        let positions = positions_left.split_off_mut(..chunk.points).unwrap_or_default();
        let colors = colors_left.split_off_mut(..chunk.points).unwrap_or_default();
        (chunk, positions, colors)
    });
    let outcomes = parallel::map(shares, |(chunk, positions, colors)| {
        let mut records = empty.clone();
        let mut fill = chunk.reader()?;
        let mut color_blocks = colors.chunks_mut(BLOCK);
        for positions in positions.chunks_mut(BLOCK) {
            fill(records.resize_for(positions.len()))?;
            unpack(&records, positions, color_blocks.next().unwrap_or_default());
        }
        Parsed::Ok(())
    });
    outcomes.into_iter().collect::<Parsed<()>>()?;
    let surface = Surface { colors: linear_colors(&colors), ..Surface::default() };
    Ok(Parts { vertices: Vertices::from(&positions), faces: Vec::new(), surface })
}
