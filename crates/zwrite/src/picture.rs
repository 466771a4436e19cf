//! Outputs as pictures for people to look at, and labels on them.

use colorous::Gradient;
use font8x8::legacy::BASIC_LEGACY;

use crate::{Frame, Output};

/// What shows where nothing is hit.
const NOTHING: [u8; 4] = [24, 24, 28, 255];

/// The depths that the ends of a colour scale stand for. It is even in their logarithm, and the nearest is brightest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DepthScale {
    /// The depth at the bright end.
    pub near: f32,
    /// The depth at the dark end.
    pub far: f32,
}

/// Within a few per cent of a logarithm, up to a factor and an offset, and the same on every machine.
fn logarithm(value: f32) -> i64 {
    value.to_bits().into()
}

fn table(gradient: Gradient, from: f64, to: f64) -> [[u8; 4]; 256] {
    std::array::from_fn(|i| {
        let color = gradient.eval_continuous(from + (to - from) * i as f64 / 255.0);
        [color.r, color.g, color.b, 255]
    })
}

impl DepthScale {
    /// The scale that spans all but the nearest and farthest half per cent of an image, unless nothing is hit.
    pub fn of(depths: &[f32]) -> Option<Self> {
        let hits = || depths.iter().copied().filter(|&depth| depth > 0.0);
        let mut sample: Vec<f32> = hits().step_by((hits().count() / 8192) | 1).collect();
        sample.sort_unstable_by(f32::total_cmp);
        Some(Self { near: *sample.get(sample.len() / 200)?, far: sample[sample.len() - 1 - sample.len() / 200] })
    }

    /// The scale that spans both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { near: self.near.min(other.near), far: self.far.max(other.far) }
    }

    /// The picture of some depths.
    pub fn paint(self, depths: &[f32]) -> Vec<[u8; 4]> {
        // Rounding must not be blown up into a pattern where all is at one depth.
        let (colors, span) =
            (table(colorous::PLASMA, 1.0, 0.0), (logarithm(self.far) - logarithm(self.near)).max(1 << 14));
        let step =
            |depth: f32| (((logarithm(depth) - logarithm(self.near)) * ((255 << 32) / span)) >> 32).clamp(0, 255);
        depths.iter().map(|&depth| if depth > 0.0 { colors[step(depth) as usize] } else { NOTHING }).collect()
    }
}

/// The lengths that a frame's depth preview shows: its depth, or its distance where it has that too.
pub fn lengths(frame: &Frame) -> Option<&[f32]> {
    let sees_behind = |(depth, distance): (&[f32], &[f32])| {
        depth.iter().zip(distance).any(|(&depth, &distance)| depth == 0.0 && distance > 0.0)
    };
    if frame.depth().zip(frame.distance()).is_some_and(sees_behind) {
        frame.distance()
    } else {
        frame.depth().or(frame.distance())
    }
}

/// A picture of any output of a frame, as RGBA, row by row.
pub fn of(frame: &Frame, output: Output) -> Option<Vec<[u8; 4]>> {
    let depths = |depths: &[f32]| DepthScale::of(depths).unwrap_or(DepthScale { near: 1.0, far: 1.0 }).paint(depths);
    let rainbow = table(colorous::SINEBOW, 0.0, 1.0);
    // Steps of the golden ratio keep neighbouring numbers far apart in hue.
    let label =
        |number: u32| if number == 0 { NOTHING } else { rainbow[(number.wrapping_mul(0x9e37_79b9) >> 24) as usize] };
    let vectors = |shares: &dyn Fn([f32; 3]) -> [f32; 3]| {
        let paint = |&vector: &[f32; 3]| {
            let [r, g, b] = shares(vector).map(|share| (share * 255.0 + 0.5) as u8);
            if vector == [0.0; 3] { NOTHING } else { [r, g, b, 255] }
        };
        Some(bytemuck::cast_slice(frame.bytes(output)?).iter().map(paint).collect())
    };
    match output {
        Output::Depth => frame.depth().and(lengths(frame)).map(depths),
        Output::Distance => frame.distance().map(depths),
        Output::Mask => Some(frame.mask()?.iter().map(|&hit| if hit { [255; 4] } else { NOTHING }).collect()),
        Output::ObjectId => Some(frame.object_id()?.iter().copied().map(label).collect()),
        Output::TriangleId => Some(frame.triangle_id()?.iter().map(|&row| label(row.wrapping_add(1) as u32)).collect()),
        // Red is to the right, green up and blue towards the eye, as in a normal map.
        Output::Normal | Output::ShadingNormal => vectors(&|[x, y, z]| [x, -y, -z].map(|part| 0.5 + 0.5 * part)),
        Output::Barycentric => vectors(&|weights| weights),
        Output::CameraXyz | Output::ObjectXyz => {
            let points: &[[f32; 3]] = bytemuck::cast_slice(frame.bytes(output)?);
            let along = |axis: usize| points.iter().filter(|point| **point != [0.0; 3]).map(move |point| point[axis]);
            let ranges =
                [0, 1, 2].map(|axis| (along(axis).fold(f32::MAX, f32::min), along(axis).fold(f32::MIN, f32::max)));
            vectors(&|point| [0, 1, 2].map(|axis| (point[axis] - ranges[axis].0) / (ranges[axis].1 - ranges[axis].0)))
        }
        _ => Some(frame.bytes(output)?.as_chunks().0.to_vec()),
    }
}

/// A heat map of counts, from dark for one to bright for `most` or more.
pub fn heat(counts: &[u32], most: u32) -> Vec<[u8; 4]> {
    let colors = table(colorous::INFERNO, 0.22, 1.0);
    counts
        .iter()
        .map(
            |&count| {
                if count == 0 { NOTHING } else { colors[((count.min(most) - 1) * 255 / (most - 1).max(1)) as usize] }
            },
        )
        .collect()
}

/// An opaque image that pictures and labels are put on.
#[derive(Clone, Debug)]
pub struct Board {
    /// Pixels across and down.
    pub size: [usize; 2],
    /// RGBA, row by row.
    pub pixels: Vec<[u8; 4]>,
}

impl Board {
    /// The height of a line of text.
    pub const LINE: usize = 12;

    /// A dark one.
    pub fn new(size: [usize; 2]) -> Self {
        Self { size, pixels: vec![NOTHING; size[0] * size[1]] }
    }

    /// Lays a picture of this width over it, with its top-left corner at a pixel. What does not fit is cut off.
    pub fn paste(&mut self, [x, y]: [usize; 2], width: usize, picture: &[[u8; 4]]) {
        for (row, from) in self.pixels.chunks_mut(self.size[0]).skip(y).zip(picture.chunks(width)) {
            for (pixel, over) in row.iter_mut().skip(x).zip(from) {
                let mix = |i: usize| {
                    ((u32::from(over[i]) * u32::from(over[3]) + u32::from(pixel[i]) * u32::from(255 - over[3]) + 127)
                        / 255) as u8
                };
                *pixel = if over[3] == 255 { *over } else { [mix(0), mix(1), mix(2), 255] };
            }
        }
    }

    /// Writes a line of ASCII text, 8 pixels a letter, on a dark strip.
    pub fn label(&mut self, corner: [usize; 2], text: &str) {
        let (glyphs, width): (Vec<_>, _) = (
            text.chars().map(|letter| BASIC_LEGACY[if letter.is_ascii() { letter } else { '?' } as usize]).collect(),
            8 * text.chars().count() + 4,
        );
        let inked = |x: usize, y: usize| {
            glyphs
                .get(x.wrapping_sub(2) / 8)
                .and_then(|glyph| glyph.get(y.wrapping_sub(2)))
                .is_some_and(|row| row >> ((x - 2) % 8) & 1 != 0)
        };
        let strip: Vec<_> = (0..width * Self::LINE)
            .map(|i| if inked(i % width, i / width) { [235, 235, 235, 255] } else { [24, 24, 28, 200] })
            .collect();
        self.paste(corner, width, &strip);
    }
}
