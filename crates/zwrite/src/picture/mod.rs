//! Outputs as pictures for people to look at, and labels on them.

mod board;

use colorous::Gradient;

use zwrite_scene::srgb;

use crate::{Frame, Output};

pub use board::Board;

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
        let colors = table(colorous::PLASMA, 1.0, 0.0);
        // Rounding must not be blown up into a pattern where all is at one depth.
        let span = (logarithm(self.far) - logarithm(self.near)).max(1 << 14);
        // Steps of the table for each unit of the logarithm, with 32 bits of fraction.
        let rate = (255 << 32) / span;
        let step = |depth: f32| (((logarithm(depth) - logarithm(self.near)) * rate) >> 32).clamp(0, 255);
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
        Output::Radiance => {
            let encode = |&[r, g, b, alpha]: &[f32; 4]| {
                let shares = [srgb::from_linear(r), srgb::from_linear(g), srgb::from_linear(b), alpha];
                shares.map(|share| (share * 255.0 + 0.5) as u8)
            };
            Some(frame.radiance()?.iter().map(encode).collect())
        }
        _ => Some(frame.bytes(output)?.as_chunks().0.to_vec()),
    }
}

/// A heat map of counts, from dark for one to bright for `most` or more.
pub fn heat(counts: &[u32], most: u32) -> Vec<[u8; 4]> {
    let colors = table(colorous::INFERNO, 0.22, 1.0);
    let most = most.max(1);
    let step = |count: u32| u64::from(count.min(most) - 1) * 255 / u64::from((most - 1).max(1));
    counts.iter().map(|&count| if count == 0 { NOTHING } else { colors[step(count) as usize] }).collect()
}
