//! The names of the hidden-surface methods.

/// A way to find what each pixel sees.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    /// Finds each pixel's triangle first, nearest first with hidden ones culled, and then shades it once.
    #[default]
    Deferred,
    /// Shades whatever passes the depth test, in the order given.
    Zbuffer,
    /// A pass for depth alone, then one that shades where depth is equal.
    Prepass,
    /// The textbook z-buffer: each face is filled row by row from an edge table, with its depth stepped along.
    ScanlineZbuffer,
    /// One edge table over all faces, with visibility settled span by span and no depth buffer.
    Scanline,
    /// A tree that splits crossing faces, walked back to front with no depth test.
    Bsp,
    /// Faces sorted by their farthest depth and drawn back to front. Wrong where faces cross or overlap in a cycle.
    Painter,
    /// Whole objects sorted by their depth, and faces within each. Wrong where objects interlock.
    PainterObjects,
}
