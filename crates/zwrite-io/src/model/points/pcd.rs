//! The Point Cloud Library's PCD: text, binary, or compressed with LZF.
//!
//! As in that library's reader, `VIEWPOINT` says where the sensor stood, and does not move the points.

use zwrite_core::geometry::Vertices;
use zwrite_core::memory;

use super::{cloud, lzf, padded};
use crate::binary::Binary;
use crate::error::{Parsed, fault};
use crate::model::parts::Parts;
use crate::text::Scanner;

/// A named run of numbers in each point.
struct Field {
    name: String,
    /// A colour is four bytes, whatever type it claims.
    is_color: bool,
    is_float: bool,
    is_signed: bool,
    /// The bytes of one number, and how many numbers there are.
    size: usize,
    count: usize,
}

impl Field {
    fn bytes(&self) -> usize {
        self.size * self.count
    }

    fn is_f32(&self) -> bool {
        self.is_float && self.size == 4 && !self.is_color
    }

    /// The number at the start of `bytes`, for any type but `f32`.
    fn decode(&self, bytes: &[u8]) -> f64 {
        let bits = bytes[..self.size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.size;
        match self.size {
            _ if self.is_color => bits as f64,
            8 if self.is_float => f64::from_bits(bits),
            _ if self.is_signed => ((bits << unused) as i64 >> unused) as f64,
            _ => bits as f64,
        }
    }
}

struct Header {
    fields: Vec<Field>,
    points: usize,
    encoding: String,
}

impl Header {
    /// Leaves `text` where the points start.
    fn read(text: &mut Scanner) -> Parsed<Self> {
        let [mut names, mut types]: [Vec<String>; 2] = Default::default();
        let [mut sizes, mut lengths]: [Vec<usize>; 2] = Default::default();
        let mut sides = [0, 1];
        let mut points = None;
        let encoding = loop {
            if !text.more() {
                return Err(fault!("the file ends before DATA: it is truncated, or is no PCD"));
            }
            match text.keyword().as_str() {
                "fields" | "columns" => names = text.each_word(Scanner::keyword).collect(),
                "type" => types = text.each_word(Scanner::keyword).collect(),
                "size" => sizes = text.each_word(Scanner::count).collect::<Parsed<_>>()?,
                "count" => lengths = text.each_word(Scanner::count).collect::<Parsed<_>>()?,
                "width" => sides[0] = text.count()?,
                "height" => sides[1] = text.count()?,
                "points" => points = Some(text.count()?),
                "data" => break text.keyword(),
                _ => {}
            }
            text.end_line();
        };
        text.end_line();

        let field = |(i, name): (usize, String)| {
            let kind = types.get(i).map_or("f", String::as_str);
            let size = sizes.get(i).copied().unwrap_or(4);
            let count = lengths.get(i).copied().unwrap_or(1);
            if !matches!((kind, size), ("f", 4 | 8) | ("i" | "u", 1 | 2 | 4 | 8)) || !(1..1 << 20).contains(&count) {
                return Err(fault!(
                    "the field {name} has {count} of the type {kind} and size {size}, which is no PCD's"
                ));
            }
            let is_color = (name == "rgb" || name == "rgba") && size == 4;
            Ok(Field { name, is_color, is_float: kind == "f", is_signed: kind == "i", size, count })
        };
        let fields = names.into_iter().enumerate().map(field).collect::<Parsed<_>>()?;
        Ok(Self { fields, points: points.unwrap_or(sides[0].saturating_mul(sides[1])), encoding })
    }

    /// The points. For a field's index, `column` gives a function from a point's index to that field's first number.
    fn points<C: Fn(usize) -> f64 + Sync>(&self, column: impl Fn(usize) -> C) -> Parsed<Parts> {
        let places = |names: [&str; 3]| {
            let [a, b, c] = names.map(|name| self.fields.iter().position(|field| field.name == name));
            Some([a?, b?, c?])
        };
        let triple = |[a, b, c]: &[C; 3], point: usize| [a(point), b(point), c(point)];
        let unpacked = |color: &C, point: usize| {
            let [blue, green, red, _] = (color(point) as u32).to_le_bytes();
            padded([red, green, blue].map(f64::from))
        };
        let position = places(["x", "y", "z"]).ok_or_else(|| fault!("its points have no x, y and z"))?;
        let normal = places(["normal_x", "normal_y", "normal_z"]).map(|fields| fields.map(&column));
        let color = self.fields.iter().position(|field| field.is_color).map(&column);
        // Text may have more digits than its field's type holds.
        let is_f32 = self.encoding != "ascii" && position.iter().all(|&field| self.fields[field].is_f32());
        let position = position.map(&column);
        let vertices = if is_f32 {
            Vertices::from(&memory::made(self.points, |point| triple(&position, point).map(|value| value as f32)))
        } else {
            Vertices::from(&memory::made(self.points, |point| triple(&position, point)))
        };
        let normals = normal.map(|normal| memory::made(self.points, |point| padded(triple(&normal, point))));
        let colors = color.map(|color| memory::made(self.points, |point| unpacked(&color, point)));
        Ok(cloud(vertices, normals.unwrap_or_default(), colors.unwrap_or_default(), 255.0))
    }

    fn read_text(&self, mut text: Scanner) -> Parsed<Parts> {
        let mut values = Vec::new();
        for _ in 0..self.points {
            text.more();
            for field in &self.fields {
                let first = text.number()?;
                // A colour is written as a whole number, or as the float that has its bits.
                let is_float_bits =
                    field.is_color && (first.fract() != 0.0 || !(0.0..=u32::MAX.into()).contains(&first));
                values.push(if is_float_bits { (first as f32).to_bits().into() } else { first });
                (1..field.count).try_for_each(|_| text.number().map(drop))?;
            }
            text.end_line();
        }
        let values = &values;
        self.points(|field| move |point| values[point * self.fields.len() + field])
    }

    /// A compressed file has all of one field and then all of the next, which is `by_field`.
    fn read_binary(&self, bytes: &[u8], by_field: bool) -> Parsed<Parts> {
        let point_bytes: usize = self.fields.iter().map(Field::bytes).sum();
        if self.points.saturating_mul(point_bytes) > bytes.len() {
            return Err(fault!("it promises {} points, more than the file holds: it is truncated", self.points));
        }
        let before = |before: &mut usize, field: &Field| Some(std::mem::replace(before, *before + field.bytes()));
        let offsets: Vec<usize> = self.fields.iter().scan(0, before).collect();
        self.points(|index| {
            let field = &self.fields[index];
            let start = if by_field { offsets[index] * self.points } else { offsets[index] };
            let stride = if by_field { field.bytes() } else { point_bytes };
            let is_f32 = field.is_f32();
            move |point| {
                let bytes = &bytes[start + point * stride..];
                match bytes.first_chunk() {
                    Some(&float) if is_f32 => f32::from_le_bytes(float).into(),
                    _ => field.decode(bytes),
                }
            }
        })
    }
}

fn decompressed(mut bytes: Binary) -> Parsed<Vec<u8>> {
    let packed_size = bytes.whole(4)?;
    let size = bytes.whole(4)?;
    lzf::decompress(Binary(bytes.bytes(packed_size)?), size)
}

pub(crate) fn read(bytes: &[u8]) -> Parsed<Parts> {
    let mut text = Scanner::new(bytes);
    let header = Header::read(&mut text)?;
    if header.fields.is_empty() {
        return Err(fault!("it has no FIELDS"));
    }
    match header.encoding.as_str() {
        "ascii" => header.read_text(text),
        "binary" => header.read_binary(text.rest(), false),
        "binary_compressed" => header.read_binary(&decompressed(Binary(text.rest()))?, true),
        other => Err(fault!("{other:?} is no kind of PCD DATA")),
    }
}
