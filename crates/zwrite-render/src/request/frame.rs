//! The images of one view, in memory of their own.

use std::sync::OnceLock;

use zwrite_core::memory;

use super::error::RenderError;
use super::output::Output;
use super::target::Target;

/// Counts from one view.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The triangles of all visible objects.
    pub triangles: u64,
    /// Those of them that were not drawn because they have no area or are not finite.
    pub skipped: u64,
    /// Pixels where something is hit.
    pub covered_pixels: u64,
    /// Fragments that were shaded for colour.
    pub shaded: u64,
    /// What the user should hear of, such as a texture that cannot be decoded. Each is given once.
    pub warnings: Vec<String>,
}

/// The images of one view, each row by row from the top. An output that was not asked for is `None`.
#[derive(Clone, Default)]
pub struct Frame {
    width: usize,
    height: usize,
    /// Held as words, which suit the alignment of every output.
    images: Vec<(Output, Vec<u32>)>,
    /// The mask as truth values, made when it is first asked for, so that asking again is free.
    mask: OnceLock<Vec<bool>>,
    /// Counts from the view.
    pub stats: Stats,
}

macro_rules! images {
    ($($name:ident: $output:ident, $pixel:ty;)*) => {$(
        #[doc = concat!("See [`Output::", stringify!($output), "`].")]
        pub fn $name(&self) -> Option<&[$pixel]> {
            self.bytes(Output::$output).map(bytemuck::cast_slice)
        }
    )*};
}

impl Frame {
    /// Makes room for these outputs, in the memory that the frame has where that fits.
    pub(crate) fn target(&mut self, width: usize, height: usize, outputs: &[Output]) -> Target<'_> {
        let mut old = std::mem::take(&mut self.images);
        self.images.extend(outputs.iter().map(|&output| {
            let words = (width * height * output.pixel_bytes()).div_ceil(4);
            let kept = old.iter().position(|image| image.0 == output && image.1.len() == words);
            kept.map_or_else(|| (output, memory::zeroed(words)), |at| old.swap_remove(at))
        }));
        (self.width, self.height, self.mask) = (width, height, OnceLock::new());
        Target::new(self.images.iter_mut().map(|(output, words)| {
            (*output, &mut bytemuck::cast_slice_mut(words)[..width * height * output.pixel_bytes()])
        }))
    }

    /// Pixels across.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Pixels down.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The outputs that it holds.
    pub fn outputs(&self) -> impl Iterator<Item = Output> {
        self.images.iter().map(|image| image.0)
    }

    /// Any output's pixels, in the machine's byte order.
    pub fn bytes(&self, output: Output) -> Option<&[u8]> {
        let (_, words) = self.images.iter().find(|image| image.0 == output)?;
        Some(&bytemuck::cast_slice(words)[..self.width * self.height * output.pixel_bytes()])
    }

    /// A frame that holds copies of these images.
    pub fn from_images<'a>(
        width: usize,
        height: usize,
        images: impl IntoIterator<Item = (Output, &'a [u8])>,
    ) -> Result<Self, RenderError> {
        let (mut frame, (outputs, images)): (_, (Vec<_>, Vec<_>)) = (Self::default(), images.into_iter().unzip());
        let wrong = |(output, bytes): (&Output, &&[u8])| {
            let wrong_size = Some(bytes.len())
                != width.checked_mul(height).and_then(|pixels| pixels.checked_mul(output.pixel_bytes()));
            (wrong_size || *output == Output::Mask && bytes.iter().any(|&byte| byte > 1))
                .then_some(RenderError::Buffer(*output))
        };
        outputs.iter().zip(&images).find_map(wrong).map_or(Ok(()), Err)?;
        frame.target(width, height, &outputs).images().zip(images).for_each(|(to, from)| memory::copy(to.1, from));
        Ok(frame)
    }

    /// Gives up its images, each padded to whole words.
    pub fn into_words(self) -> Vec<(Output, Vec<u32>)> {
        self.images
    }

    /// See [`Output::Mask`].
    pub fn mask(&self) -> Option<&[bool]> {
        let bytes = self.bytes(Output::Mask)?;
        Some(self.mask.get_or_init(|| bytes.iter().map(|&byte| byte != 0).collect()))
    }

    images! {
        depth: Depth, f32;
        distance: Distance, f32;
        object_id: ObjectId, u32;
        triangle_id: TriangleId, i32;
        barycentric: Barycentric, [f32; 3];
        normal: Normal, [f32; 3];
        camera_xyz: CameraXyz, [f32; 3];
        object_xyz: ObjectXyz, [f32; 3];
        shading_normal: ShadingNormal, [f32; 3];
        albedo: Albedo, [u8; 4];
        color: Color, [u8; 4];
        radiance: Radiance, [f32; 4];
    }
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        (self.width, self.height, &self.images, &self.stats) == (other.width, other.height, &other.images, &other.stats)
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Frame({}x{}, {:?}, {:?})", self.width, self.height, self.outputs().collect::<Vec<_>>(), self.stats)
    }
}
