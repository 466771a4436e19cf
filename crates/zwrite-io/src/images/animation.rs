//! Animated PNG and GIF.

use std::error::Error;

use zwrite_core::parallel;

use super::encode::on_white;
use crate::WriteError;

/// An animation's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Animation {
    /// With every colour and alpha.
    #[strum(to_string = "png", serialize = "apng")]
    Png,
    /// With 256 colours a frame, over white.
    Gif,
}

impl Animation {
    /// The file of `count` frames of RGBA pixels, which loops. The frames are taken a few at a time.
    pub fn encode(
        self,
        size: [usize; 2],
        count: usize,
        fps: f64,
        frames: impl Iterator<Item = Vec<[u8; 4]>>,
    ) -> Result<Vec<u8>, WriteError> {
        let file = match self {
            Self::Png => png(size.map(|side| side as u32), count, fps, frames),
            Self::Gif => gif(size.map(|side| side as u16), fps, frames),
        };
        file.map_err(|error| WriteError::Encoding { format: "the animation".into(), cause: error.to_string() })
    }
}

fn png(
    [width, height]: [u32; 2],
    count: usize,
    fps: f64,
    frames: impl Iterator<Item = Vec<[u8; 4]>>,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_animated(count as u32, 0)?;
    encoder.set_frame_delay(100, (100.0 * fps).round() as u16)?;
    let mut writer = encoder.write_header()?;
    for frame in frames {
        writer.write_image_data(frame.as_flattened())?;
    }
    writer.finish()?;
    Ok(file)
}

fn gif(
    [width, height]: [u16; 2],
    fps: f64,
    mut frames: impl Iterator<Item = Vec<[u8; 4]>>,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut encoder = gif::Encoder::new(Vec::new(), width, height, &[])?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    let delay = (100.0 / fps).round().max(2.0) as u16;
    let quantise = |frame: Vec<[u8; 4]>| {
        gif::Frame::from_rgb_speed(width, height, on_white(frame.as_flattened()).as_flattened(), 20)
    };
    loop {
        let some: Vec<_> = frames.by_ref().take(2 * parallel::available()).collect();
        if some.is_empty() {
            return Ok(encoder.into_inner()?);
        }
        for frame in parallel::map(some, quantise) {
            encoder.write_frame(&gif::Frame { delay, ..frame })?;
        }
    }
}
