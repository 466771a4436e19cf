//! Text with a point on each line: `.xyz`, `.xyzn`, `.xyzrgb` and `.pts`.
//!
//! A header's names say what the columns are. Without one, the first three are the position, and the others are known
//! by the extension and by their values.

use zwrite_core::parallel;

use super::{Points, padded};
use crate::error::{Parsed, fault};
use crate::file;
use crate::model::parts::{Parts, brightest};
use crate::text::Scanner;

/// How far the squared length of a normal that was written with few digits may be from 1.
const NORMAL_ROUNDING: f64 = 0.02;

/// The places of some three columns.
type Triple = [usize; 3];

struct Columns {
    position: Triple,
    normal: Option<Triple>,
    color: Option<Triple>,
}

impl Columns {
    /// By the names in a line, if that has x, y and z among as many names as a row has numbers.
    fn of_header(line: &str, width: usize) -> Option<Self> {
        let line = line.to_lowercase();
        let words = line.split(|letter: char| letter.is_whitespace() || "/#,;\"".contains(letter));
        let names: Vec<_> = words.filter(|name| !name.is_empty()).collect();
        let find = |spellings: &[[&str; 3]]| {
            spellings.iter().find_map(|wanted| {
                let [a, b, c] = wanted.map(|wanted| names.iter().position(|&name| name == wanted));
                Some([a?, b?, c?])
            })
        };
        Some(Self {
            position: find(&[["x", "y", "z"]]).filter(|_| names.len() == width)?,
            normal: find(&[["nx", "ny", "nz"], ["normal_x", "normal_y", "normal_z"]]),
            color: find(&[["r", "g", "b"], ["red", "green", "blue"], ["rf", "gf", "bf"]]),
        })
    }

    /// By what the columns hold.
    fn of_values(values: &[f64], width: usize, extension: &str) -> Parsed<Self> {
        let all = |triple: &Triple, holds: &dyn Fn([f64; 3]) -> bool| {
            values.chunks_exact(width).all(|row| holds(triple.map(|column| row[column])))
        };
        let is_unit =
            |[x, y, z]: [f64; 3]| (x * x + y * y + z * z - 1.0).abs() < NORMAL_ROUNDING || [x, y, z] == [0.0; 3];
        let is_byte = |value: f64| (0.0..=255.0).contains(&value) && value.fract() == 0.0;
        let is_color =
            |color: [f64; 3]| color.into_iter().all(is_byte) || color.iter().all(|v| (0.0..=1.0).contains(v));
        let triples = || (3..width.saturating_sub(2)).map(|first| [first, first + 1, first + 2]);

        let normal = match extension {
            "xyzn" => triples().next(),
            "xyzrgb" => None,
            _ => triples().find(|triple| all(triple, &is_unit) && !all(triple, &|normal| normal == [0.0; 3])),
        };
        let is_free =
            |triple: &Triple| normal.is_none_or(|normal| !triple.iter().any(|column| normal.contains(column)));
        let colors: Vec<_> = triples().filter(|triple| is_free(triple) && all(triple, &is_color)).collect();
        let color = match colors[..] {
            [] => None,
            [only] => Some(only),
            // Leica's format has an intensity before the colour.
            _ if extension == "pts" && colors.contains(&[4, 5, 6]) => Some([4, 5, 6]),
            _ => {
                return Err(fault!(
                    "more than three of its {width} columns could be the colour: name them all in a first line, such \
                     as x y z r g b intensity"
                ));
            }
        };
        Ok(Self { position: [0, 1, 2], normal, color })
    }
}

/// The numbers of some lines of `width` each, and how many points the lines of one number among them promise.
fn rows(mut text: Scanner, width: usize) -> Parsed<(Vec<f64>, usize)> {
    let mut values = Vec::new();
    let mut promised = 0usize;
    while text.more() {
        let first = text.number()?;
        if text.peek().is_none() {
            promised = promised.saturating_add(first as usize);
            continue;
        }
        values.push(first);
        for _ in 1..width {
            values.push(text.number()?);
        }
        if text.peek().is_some() {
            return Err(text.fault(format!("this line has more than the {width} numbers of the first point")));
        }
    }
    Ok((values, promised))
}

/// How many numbers the first point has.
fn first_width(mut text: Scanner) -> Parsed<usize> {
    while text.more() {
        let start = text.rest();
        let width = std::iter::from_fn(|| text.try_number()).count();
        text.check_decimal_points(start)?;
        match width {
            1 if text.peek().is_none() => {}
            3.. => return Ok(width),
            _ => return Err(text.expected("a coordinate")),
        }
    }
    Err(fault!("there are no points in it"))
}

pub(crate) fn read(bytes: &[u8], extension: &str) -> Parsed<Parts> {
    let decoded = file::text(bytes);
    let mut text = Scanner::with_commas(&decoded);
    let header = text.header();
    let width = first_width(text.clone())?;
    let parts = parallel::map(text.parts(), |part| rows(part, width));
    let (values, promises): (Vec<_>, Vec<_>) = parts.into_iter().collect::<Parsed<_>>()?;
    let values = values.concat();
    let promised = promises.into_iter().fold(0, usize::saturating_add);
    if promised > values.len() / width {
        return Err(fault!("it promises {promised} points but holds {}: it is truncated", values.len() / width));
    }

    let named = header.rsplit(['\n', '\r']).find_map(|line| Columns::of_header(line, width));
    let columns = named.map_or_else(|| Columns::of_values(&values, width, extension), Ok)?;
    let triples = |triple: Triple| values.chunks_exact(width).map(move |row| triple.map(|column| row[column]));
    let points = Points {
        positions: triples(columns.position).collect(),
        normals: columns.normal.into_iter().flat_map(triples).map(padded).collect(),
        colors: columns.color.into_iter().flat_map(triples).map(padded).collect(),
    };
    let full = brightest(&points.colors);
    Ok(points.parts(full))
}
