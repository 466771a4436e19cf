//! Which file each output becomes.

use zwrite_core::parallel;
use zwrite_io::{Folder, Series};

use crate::picture::{DepthScale, lengths};
use crate::{Element, Error, Format, Frame, Image, Output, Samples};

/// One file for each view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// An output as it is.
    Output(Output),
    /// Depth as a colour-mapped picture.
    Preview,
}

impl std::str::FromStr for Product {
    type Err = strum::ParseError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        if name == "preview" { Ok(Self::Preview) } else { name.parse().map(Self::Output) }
    }
}

impl std::fmt::Display for Product {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(if let Self::Output(output) = self { output.into() } else { "preview" })
    }
}

impl Product {
    /// The output that it is made from.
    pub(super) fn source(self) -> Output {
        if let Self::Output(output) = self { output } else { Output::Depth }
    }

    pub(super) fn is_picture(self) -> bool {
        matches!(self, Self::Preview | Self::Output(Output::Color | Output::Albedo))
    }

    /// Its pixels, if it is a picture. Without a scale, the preview spans this frame's own depths.
    pub(super) fn picture(self, frame: &Frame, scale: Option<DepthScale>) -> Vec<[u8; 4]> {
        match (self, scale, lengths(frame)) {
            (Self::Preview, Some(scale), Some(depths)) => scale.paint(depths),
            _ => crate::picture::of(frame, self.source()).unwrap_or_default(),
        }
    }
}

/// The formats of a job's files. The mask is PNG, and the other outputs are NumPy's.
#[derive(Clone, Copy, Debug)]
pub struct Formats {
    /// For depth and distance.
    pub depth: Format,
    /// For those in PNG.
    pub steps_per_unit: f64,
    /// For colour, albedo and the preview.
    pub image: Format,
}

impl Default for Formats {
    fn default() -> Self {
        Self { depth: Format::Npy, steps_per_unit: Image::STEPS_PER_UNIT, image: Format::Png }
    }
}

impl Formats {
    /// The format of one product.
    pub fn of(&self, product: Product) -> Format {
        match product.source() {
            _ if product.is_picture() => self.image,
            Output::Depth | Output::Distance => self.depth,
            Output::Mask => Format::Png,
            _ => Format::Npy,
        }
    }

    pub(super) fn series(&self, product: Product) -> Series {
        let stepped = matches!(product, Product::Output(Output::Depth | Output::Distance)) && self.depth == Format::Png;
        Series {
            name: product.to_string(),
            extension: self.of(product).to_string(),
            steps_per_unit: stepped.then_some(self.steps_per_unit),
        }
    }
}

/// One output of a frame, ready to be saved.
pub fn image(frame: &Frame, output: Output) -> Option<Image<'_>> {
    let bytes = frame.bytes(output)?;
    let samples = match output.element() {
        Element::Bool => Samples::Bool(bytes.into()),
        Element::U8 => Samples::U8(bytes.into()),
        Element::U32 => Samples::U32(bytemuck::cast_slice(bytes).into()),
        Element::I32 => Samples::I32(bytemuck::cast_slice(bytes).into()),
        Element::F32 => Samples::F32(bytemuck::cast_slice(bytes).into()),
    };
    Some(Image { width: frame.width(), height: frame.height(), channels: output.channels(), samples })
}

/// What a manifest's series holds, if zwrite knows both its name and its extension.
pub(super) fn recognise(series: &Series) -> Option<(Product, Format)> {
    Some((series.name.parse().ok()?, series.extension.parse().ok()?))
}

/// Writes one view's files, once all of them are known to be writable.
pub(super) fn write_view(folder: &Folder, view: &str, frame: &Frame, scale: Option<DepthScale>) -> Result<(), Error> {
    let wanted: Vec<_> =
        folder.manifest().outputs.iter().filter_map(|series| Some((series, recognise(series)?))).collect();
    let has_preview = wanted.iter().any(|(_, (product, _))| *product == Product::Preview);
    let preview = if has_preview { Product::Preview.picture(frame, scale) } else { Vec::new() };
    let mut images = Vec::new();
    for (series, (product, format)) in wanted {
        let image = match product {
            Product::Preview => Some(Image::color([frame.width(), frame.height()], &preview)),
            Product::Output(output) => image(frame, output),
        };
        images.extend(image.map(|image| (series, format, image)));
    }

    let encoded = parallel::map(&images, |(series, format, image)| {
        Ok((series.file(view), image.encode(*format, series.steps_per_unit.unwrap_or(1.0))?))
    });
    for (file, [head, body]) in encoded.into_iter().collect::<Result<Vec<_>, Error>>()? {
        folder.write(&file, &[&head, &body])?;
    }
    Ok(())
}
