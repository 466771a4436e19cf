//! The kinds of image, and how their pixels are laid out.

/// An image that a render can give. All but colour come from one sample at each pixel's centre.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Output {
    /// z along the camera's axis; 0 where nothing is hit, and where a lens sees sideways or backwards.
    Depth,
    /// The length of the ray; 0 where nothing is hit.
    Distance,
    /// Whether something is hit.
    Mask,
    /// The object's ID; 0 where nothing is hit.
    ObjectId,
    /// The row of that object's faces; −1 where nothing is hit.
    TriangleId,
    /// The perspective-correct weights of that row's three vertices; 0 where nothing is hit.
    Barycentric,
    /// The triangle's unit normal, in camera axes, towards the camera; 0 where nothing is hit.
    Normal,
    /// The same after smoothing and normal mapping; 0 where nothing is hit.
    ShadingNormal,
    /// The point in camera axes; 0 where nothing is hit.
    CameraXyz,
    /// The point in the object's own coordinates; 0 where nothing is hit.
    ObjectXyz,
    /// Unlit base colour, as sRGB and alpha; 0 where nothing is hit.
    Albedo,
    /// Lit colour, as sRGB and straight alpha, over the background. Only this is anti-aliased.
    Color,
}

/// The type of an output's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are Rust's own types")]
pub enum Element {
    Bool,
    U8,
    U32,
    I32,
    F32,
}

impl Output {
    /// The type of its numbers.
    pub fn element(self) -> Element {
        match self {
            Self::Mask => Element::Bool,
            Self::Albedo | Self::Color => Element::U8,
            Self::ObjectId => Element::U32,
            Self::TriangleId => Element::I32,
            _ => Element::F32,
        }
    }

    /// Numbers a pixel.
    pub fn channels(self) -> usize {
        match self {
            Self::Barycentric | Self::Normal | Self::ShadingNormal | Self::CameraXyz | Self::ObjectXyz => 3,
            Self::Albedo | Self::Color => 4,
            _ => 1,
        }
    }

    /// Bytes a pixel.
    pub fn pixel_bytes(self) -> usize {
        self.channels() * if matches!(self.element(), Element::Bool | Element::U8) { 1 } else { 4 }
    }

    /// Every byte of a pixel where nothing is hit.
    pub(crate) fn blank_byte(self) -> u8 {
        if self == Self::TriangleId { 0xff } else { 0 }
    }

    /// Whether it takes more than each pixel's depth.
    pub(crate) fn needs_source(self) -> bool {
        !matches!(self, Self::Depth | Self::Distance | Self::Mask | Self::CameraXyz)
    }
}
