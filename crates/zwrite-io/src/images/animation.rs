//! Animated PNG and GIF.

use std::error::Error;

use zwrite_raster::parallel;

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
        [width, height]: [usize; 2],
        count: usize,
        fps: f64,
        mut frames: impl Iterator<Item = Vec<[u8; 4]>>,
    ) -> Result<Vec<u8>, WriteError> {
        let mut file = Vec::new();
        let mut write = || -> Result<(), Box<dyn Error>> {
            if self == Self::Png {
                let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
                encoder.set_color(png::ColorType::Rgba);
                encoder.set_deflate_compression(png::DeflateCompression::Level(2));
                encoder.set_animated(count as u32, 0)?;
                encoder.set_frame_delay(100, (100.0 * fps).round() as u16)?;
                let mut writer = encoder.write_header()?;
                frames.try_for_each(|frame| writer.write_image_data(frame.as_flattened()))?;
                return Ok(writer.finish()?);
            }
            let mut encoder = gif::Encoder::new(&mut file, width as u16, height as u16, &[])?;
            encoder.set_repeat(gif::Repeat::Infinite)?;
            loop {
                let some: Vec<_> = frames.by_ref().take(2 * parallel::available()).collect();
                if some.is_empty() {
                    return Ok(());
                }
                let quantise = |frame: Vec<[u8; 4]>| {
                    gif::Frame::from_rgb_speed(
                        width as u16,
                        height as u16,
                        on_white(frame.as_flattened()).as_flattened(),
                        20,
                    )
                };
                for frame in parallel::map(some, quantise) {
                    encoder.write_frame(&gif::Frame { delay: (100.0 / fps).round().max(2.0) as u16, ..frame })?;
                }
            }
        };
        write().map_err(|error| WriteError::Refused(format!("cannot write the animation: {error}")))?;
        Ok(file)
    }
}
