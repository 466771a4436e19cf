//! COLMAP's `points3D`, as text or binary: for each point an ID, a position, a colour, an error and a track.

use super::{Points, padded};
use crate::binary::Binary;
use crate::error::Parsed;
use crate::file;
use crate::model::parts::Parts;
use crate::text::Scanner;

/// A track's element is an image's ID and a keypoint's, of four bytes each.
const TRACK_ELEMENT_BYTES: usize = 8;

pub(crate) fn read_text(bytes: &[u8]) -> Parsed<Parts> {
    let decoded = file::text(bytes);
    let mut text = Scanner::with_commas(&decoded);
    let mut points = Points::default();
    while text.more() {
        let start = text.rest();
        let [_id, x, y, z, red, green, blue] = text.numbers()?;
        text.check_decimal_points(start)?;
        points.positions.push([x, y, z]);
        points.colors.push(padded([red, green, blue]));
        text.end_line();
    }
    Ok(points.parts(255.0))
}

pub(crate) fn read_binary(bytes: &[u8]) -> Parsed<Parts> {
    let mut bytes = Binary(bytes);
    let mut points = Points::default();
    for _ in 0..bytes.whole(8)? {
        let _id = bytes.whole(8)?;
        points.positions.push([bytes.number()?, bytes.number()?, bytes.number()?]);
        let color: [u8; 3] = bytes.bytes(3)?.try_into()?;
        points.colors.push(padded(color.map(f64::from)));
        let _error = bytes.number()?;
        let track_length = bytes.whole(8)?;
        bytes.bytes(track_length.saturating_mul(TRACK_ELEMENT_BYTES))?;
    }
    Ok(points.parts(255.0))
}
