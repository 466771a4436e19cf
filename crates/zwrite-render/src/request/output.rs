//! The kinds of image, and how their pixels are laid out.

/// An image that a render can give. All but colour and radiance come from one sample at each pixel's centre.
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
    /// Lit colour, as sRGB and straight alpha, over the background. It is anti-aliased.
    Color,
    /// Lit colour before it is clamped and encoded: linear, times the exposure, with straight alpha, and over the
    /// background. It is anti-aliased.
    Radiance,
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
            Self::Albedo | Self::Color | Self::Radiance => 4,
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

    /// Whether lights shine on it. These outputs are anti-aliased and blended, and have the background.
    pub fn is_lit(self) -> bool {
        matches!(self, Self::Color | Self::Radiance)
    }

    /// Whether it comes from the materials.
    pub(crate) fn is_shaded(self) -> bool {
        self.is_lit() || matches!(self, Self::Albedo | Self::ShadingNormal)
    }

    /// Whether it takes more than each pixel's depth.
    pub(crate) fn needs_source(self) -> bool {
        !matches!(self, Self::Depth | Self::Distance | Self::Mask | Self::CameraXyz)
    }
}
