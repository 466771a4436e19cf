//! Images of numbers to files.

use std::borrow::Cow;
use std::error::Error;
use std::io;
use std::io::{Cursor, Write};
use std::path::Path;

use image::{ExtendedColorType, codecs};
use npyz::WriterBuilder;
use zwrite_core::parallel;

use super::{Format, Image, Samples};
use crate::{WriteError, write};

/// The end of a TGA 2.0 file with no extension area. Pillow looks for it, and fails on any shorter file.
const TGA_FOOTER: &[u8; 26] = b"\0\0\0\0\0\0\0\0TRUEVISION-XFILE.\0";
/// An image of this many pixels can take so long to encode that Ctrl-C must not wait for it.
const SLOW_PIXELS: usize = 1 << 23;

/// The most compressed data in one chunk of a PNG file.
const PNG_CHUNK_BYTES: usize = 1 << 16;

/// A PNG file in memory. The encoder writes to it even as it is dropped, when running out of memory would abort.
struct PngFile(Vec<u8>);

impl Write for PngFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if std::thread::panicking() { Ok(bytes.len()) } else { self.0.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn refusal(format: Format, cause: &dyn Error) -> WriteError {
    WriteError::Encoding { format: format.to_string(), cause: cause.to_string() }
}

impl Image<'_> {
    /// The steps in one unit that 16-bit PNG has unless told otherwise: millimetres, for metres.
    pub const STEPS_PER_UNIT: f64 = 1000.0;

    /// Writes it in the format that the path's extension names.
    ///
    /// A file that is there stays whole until the new one is, which gets its mode. A symbolic link is followed.
    pub fn save(&self, path: impl AsRef<Path>, steps_per_unit: f64) -> Result<(), WriteError> {
        let [head, body] = self.encode_for(path.as_ref(), steps_per_unit)?;
        write::replace_named(path.as_ref(), &[&head, &body])
    }

    /// Writes it as [`save`](Self::save) does, but a path that is taken is an error of the kind `AlreadyExists`.
    pub fn save_new(&self, path: impl AsRef<Path>, steps_per_unit: f64) -> Result<(), WriteError> {
        let [head, body] = self.encode_for(path.as_ref(), steps_per_unit)?;
        write::create_new(path.as_ref(), &[&head, &body])
    }

    fn encode_for(&self, path: &Path, steps_per_unit: f64) -> Result<[Cow<'_, [u8]>; 2], WriteError> {
        let unknown = || WriteError::UnknownExtension(path.into());
        self.encode(Format::of(path).ok_or_else(unknown)?, steps_per_unit)
    }

    /// Its file, in two parts. `steps_per_unit` is for floats in PNG.
    pub fn encode(&self, format: Format, steps_per_unit: f64) -> Result<[Cow<'_, [u8]>; 2], WriteError> {
        let pixels = self.width * self.height;
        let size = if matches!(self.samples, Samples::Bool(_) | Samples::U8(_)) { 1 } else { 4 };
        if pixels == 0 || self.samples.bytes().len() != pixels * self.channels * size {
            return Err(WriteError::ImageSize { width: self.width, height: self.height });
        }
        if format == Format::Npy {
            let header = self.npy_header().map_err(|error| refusal(format, &*error))?;
            return Ok([header.into(), self.samples.bytes().into()]);
        }
        let whole = if pixels < SLOW_PIXELS {
            self.encode_whole(format, steps_per_unit)
        } else {
            let copy = Image { samples: self.samples.to_static(), ..*self };
            parallel::abandonable(move || copy.encode_whole(format, steps_per_unit))
        };
        Ok([Cow::default(), whole?.into()])
    }

    fn encode_whole(&self, format: Format, steps_per_unit: f64) -> Result<Vec<u8>, WriteError> {
        let whole = match (format, &self.samples, self.channels) {
            (Format::Png, Samples::F32(values), 1) => {
                self.png(&sixteen_bits(values, steps_per_unit)?, png::BitDepth::Sixteen)
            }
            (Format::Png, Samples::Bool(values), 1) => {
                self.png(&values.iter().map(|value| value.wrapping_neg()).collect::<Vec<_>>(), png::BitDepth::Eight)
            }
            (Format::Png, Samples::U8(values), 1 | 3 | 4) => self.png(values, png::BitDepth::Eight),
            (Format::Exr | Format::Tiff | Format::Pfm, Samples::F32(values), 1) => self.floats(format, values),
            (Format::Tga | Format::Jpg, Samples::U8(values), 4) => self.picture(format, values),
            _ => Err("this image's numbers do not suit that format; npy takes any".into()),
        };
        whole.map_err(|error| refusal(format, &*error))
    }

    fn npy_header(&self) -> Result<Vec<u8>, Box<dyn Error>> {
        fn header<T: npyz::AutoSerialize>(shape: &[u64]) -> Result<Vec<u8>, Box<dyn Error>> {
            let mut header = Vec::new();
            drop(npyz::WriteOptions::<T>::new().default_dtype().shape(shape).writer(&mut header).begin_nd()?);
            Ok(header)
        }
        let shape =
            &[self.height, self.width, self.channels].map(|side| side as u64)[..if self.channels == 1 { 2 } else { 3 }];
        match self.samples {
            Samples::Bool(_) => header::<bool>(shape),
            Samples::U8(_) => header::<u8>(shape),
            Samples::U32(_) => header::<u32>(shape),
            Samples::I32(_) => header::<i32>(shape),
            Samples::F32(_) => header::<f32>(shape),
        }
    }

    fn png(&self, bytes: &[u8], depth: png::BitDepth) -> Result<Vec<u8>, Box<dyn Error>> {
        let mut file = PngFile(Vec::new());
        let mut encoder = png::Encoder::new(&mut file, self.width as u32, self.height as u32);
        encoder.set_color(
            [png::ColorType::Grayscale, png::ColorType::GrayscaleAlpha, png::ColorType::Rgb, png::ColorType::Rgba]
                [self.channels - 1],
        );
        encoder.set_depth(depth);
        // Encoding takes longer than rendering, and harder compression gains little on such smooth images.
        encoder.set_deflate_compression(png::DeflateCompression::Level(1));
        encoder.set_filter(png::Filter::Up);
        // A stream keeps no large buffer of its own, which it would grow again while running out of memory.
        let mut writer = encoder.write_header()?;
        let mut stream = writer.stream_writer_with_size(PNG_CHUNK_BYTES)?;
        stream.write_all(bytes)?;
        stream.finish()?;
        writer.finish()?;
        Ok(file.0)
    }

    fn floats(&self, format: Format, values: &[f32]) -> Result<Vec<u8>, Box<dyn Error>> {
        let mut file = Cursor::new(Vec::new());
        let width = self.width;
        let height = self.height;
        match format {
            Format::Tiff => float_tiff(&mut file, [width as u32, height as u32], values)?,
            Format::Exr => {
                use exr::prelude::*;
                // Y is the one channel that every reader shows.
                let channels =
                    SpecificChannels::build().with_channel("Y").with_pixel_fn(|at| (values[at.y() * width + at.x()],));
                let encoding = Encoding {
                    compression: Compression::RLE,
                    blocks: Blocks::ScanLines,
                    line_order: LineOrder::Increasing,
                };
                exr::image::Image::from_encoded_channels((width, height), encoding, channels)
                    .write()
                    .non_parallel()
                    .to_buffered(&mut file)?;
            }
            _ => {
                // The rows go up, and a negative scale means little-endian.
                file.get_mut().extend(format!("Pf\n{width} {height}\n-1.0\n").bytes());
                values
                    .chunks(width)
                    .rev()
                    .for_each(|row| file.get_mut().extend(row.iter().flat_map(|value| value.to_le_bytes())));
            }
        }
        Ok(file.into_inner())
    }

    fn picture(&self, format: Format, bytes: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
        let mut file = Vec::new();
        let width = self.width as u32;
        let height = self.height as u32;
        if format == Format::Tga {
            // The encoder's run-length packets cross the ends of rows, which TGA 2.0 forbids and Pillow refuses.
            let encoder = codecs::tga::TgaEncoder::new(&mut file).disable_rle();
            encoder.encode(bytes, width, height, ExtendedColorType::Rgba8)?;
            file.extend(TGA_FOOTER);
        } else {
            codecs::jpeg::JpegEncoder::new_with_quality(&mut file, 92).encode(
                on_white(bytes).as_flattened(),
                width,
                height,
                ExtendedColorType::Rgb8,
            )?;
        }
        Ok(file)
    }
}

/// An uncompressed TIFF. Its tags are written one by one, because the encoder's own set includes a predictor, which
/// belongs to compressed files and makes libtiff warn.
fn float_tiff(file: &mut Cursor<Vec<u8>>, [width, height]: [u32; 2], values: &[f32]) -> tiff::TiffResult<()> {
    use tiff::tags::{CompressionMethod, PhotometricInterpretation, ResolutionUnit, SampleFormat, Tag};
    /// Readers hold a strip at a time, and some refuse large ones.
    const STRIP_VALUES: u32 = 1 << 18;

    let mut encoder = tiff::encoder::TiffEncoder::new(file)?;
    let mut directory = encoder.image_directory()?;
    let rows_per_strip = STRIP_VALUES.div_ceil(width).min(height);
    let mut offsets = Vec::new();
    let mut byte_counts = Vec::new();
    for strip in values.chunks((rows_per_strip * width) as usize) {
        offsets.push(u32::try_from(directory.write_data(strip)?)?);
        byte_counts.push(size_of_val(strip) as u32);
    }
    directory.write_tag(Tag::ImageWidth, width)?;
    directory.write_tag(Tag::ImageLength, height)?;
    directory.write_tag(Tag::SamplesPerPixel, 1u16)?;
    directory.write_tag(Tag::BitsPerSample, 32u16)?;
    directory.write_tag(Tag::SampleFormat, SampleFormat::IEEEFP.to_u16())?;
    directory.write_tag(Tag::PhotometricInterpretation, PhotometricInterpretation::BlackIsZero.to_u16())?;
    directory.write_tag(Tag::Compression, CompressionMethod::None.to_u16())?;
    directory.write_tag(Tag::RowsPerStrip, rows_per_strip)?;
    directory.write_tag(Tag::StripOffsets, &offsets[..])?;
    directory.write_tag(Tag::StripByteCounts, &byte_counts[..])?;
    directory.write_tag(Tag::ResolutionUnit, ResolutionUnit::None.to_u16())?;
    for tag in [Tag::XResolution, Tag::YResolution] {
        directory.write_tag(tag, tiff::encoder::Rational { n: 1, d: 1 })?;
    }
    directory.finish()
}

/// RGBA bytes as RGB, over white.
pub(super) fn on_white(bytes: &[u8]) -> Vec<[u8; 3]> {
    let over = |channel: u8, alpha: u8| 255 - ((u32::from(255 - channel) * u32::from(alpha) + 127) / 255) as u8;
    bytes.as_chunks().0.iter().map(|&[r, g, b, a]| [r, g, b].map(|channel| over(channel, a))).collect()
}

/// Big-endian steps. What is hit gets at least one, since 0 means that nothing is.
fn sixteen_bits(values: &[f32], steps: f64) -> Result<Vec<u8>, WriteError> {
    if !(steps > 0.0 && steps.is_finite()) {
        return Err(WriteError::Steps(steps));
    }
    let largest = f32::from_bits(values.iter().fold(0, |largest, value| (value.to_bits() as i32).max(largest)) as u32);
    if largest != 0.0 && !(1.0..65535.5).contains(&(f64::from(largest) * steps)) {
        return Err(WriteError::depth_range(largest, steps, largest.into()));
    }
    // Adding 2⁵² rounds, and leaves the whole number in the lowest bits.
    let step = |value: f32| {
        ((f64::from(value.max(0.0)) * steps + 4_503_599_627_370_496.0).to_bits() as u16).max((value > 0.0).into())
    };
    Ok(values.iter().map(|&value| step(value).to_be_bytes()).collect::<Vec<_>>().into_flattened())
}
