//! How depth is kept between draws. Storage formats and clear policies are only ways to load and store a tile.
//!
//! A working tile always holds `f32` depths. For a unorm format they are whole numbers of its steps, which `f32` holds
//! exactly up to 2²⁴.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use zwrite_raster::STRIDE;

/// The number format of a depth buffer, whose depths run from 0 at the near plane to 1 at the far one.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum DepthStorage {
    /// An 8-bit unsigned normalised integer: 255 even steps.
    Unorm8,
    /// A 16-bit unsigned normalised integer: 65,535 even steps.
    Unorm16,
    /// A 24-bit unsigned normalised integer: 16,777,215 even steps.
    Unorm24,
    /// A float, whose steps are finest near 0.
    #[default]
    Float32,
}

impl DepthStorage {
    /// The number of steps from 0 to 1 in a unorm format, or `None` for a float.
    pub fn steps(self) -> Option<u32> {
        match self {
            Self::Unorm8 => Some(0xff),
            Self::Unorm16 => Some(0xffff),
            Self::Unorm24 => Some(0xff_ffff),
            Self::Float32 => None,
        }
    }
}

/// How a clear of depth is carried out. All give the same picture.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum ClearPolicy {
    /// Fast clear: each tile only notes the value, and takes it when it is next used.
    #[default]
    Tiles,
    /// Every sample is written at once.
    Full,
    /// The sign of stored depths flips at each clear, so that the last frame's read as cleared. A tile that the last
    /// frame did not draw to is really cleared.
    AlternateSign,
    /// Clear reduction: depths are kept in 26 bits above an offset that grows at each clear, so that older frames' read
    /// as cleared. Every 32nd clear is a real one.
    FrameOffset,
}

/// What each clear adds to the offset under [`ClearPolicy::FrameOffset`]. It leaves room for any 24-bit depth.
const FRAME_STEP: i32 = 1 << 26;
/// How many offsets fit in a positive `i32`: 2³¹ / [`FRAME_STEP`].
const FRAMES_PER_CLEAR: u32 = 32;

/// What the tiles of a depth buffer share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DepthFormat {
    pub storage: DepthStorage,
    pub policy: ClearPolicy,
    /// The number of clears so far, which wraps.
    pub frame: u32,
    /// The last clear's value, in the storage's steps.
    pub clear_depth: f32,
}

/// One tile of a depth buffer, row by row without gaps.
#[derive(Clone, Debug, Default)]
pub(crate) struct DepthTile {
    /// The encoded depths, packed into words. It is empty until the tile is first stored.
    words: Vec<u32>,
    /// Whether the tile holds the clear value, whatever its words say.
    cleared: bool,
    /// The frame in which the words were last written.
    written_frame: u32,
}

/// Calls `$work` with its arguments, and then the functions that encode and decode one depth in `$format`.
///
/// Under the two policies that avoid clears, a word that is zero or from an earlier frame decodes to the clear value.
macro_rules! with_codec {
    ($format:expr, $work:ident($($argument:expr),*)) => {{
        let DepthFormat { storage, policy, frame, clear_depth } = *$format;
        let sign = 1 - 2 * (frame % 2) as i32;
        let offset = (frame % FRAMES_PER_CLEAR) as i32 * FRAME_STEP;
        match (policy, storage) {
            // Adding 1 gives a depth of 0 a sign too.
            (ClearPolicy::AlternateSign, _) => $work(
                $($argument,)*
                |depth: f32| sign * (to_integer(depth) + 1),
                |word: i32| if word * sign > 0 { (word * sign - 1) as f32 } else { clear_depth },
            ),
            // Depth counts down from the top of the frame's range, so every word of this frame is above the offset.
            (ClearPolicy::FrameOffset, _) => $work(
                $($argument,)*
                |depth: f32| offset + (FRAME_STEP - 1 - to_integer(depth)),
                |word: i32| if word > offset { (FRAME_STEP - 1 - (word - offset)) as f32 } else { clear_depth },
            ),
            (_, DepthStorage::Unorm8) => $work($($argument,)* |depth: f32| to_integer(depth) as u8, f32::from),
            (_, DepthStorage::Unorm16) => $work($($argument,)* |depth: f32| to_integer(depth) as u16, f32::from),
            (_, DepthStorage::Unorm24) => $work($($argument,)* to_integer, |word: i32| word as f32),
            (_, DepthStorage::Float32) => $work($($argument,)* |depth: f32| depth, |depth: f32| depth),
        }
    }};
}

/// Converts a whole number from 0 to below 2²⁴. Unlike `as`, this needs no check of its range, so loops vectorise.
///
/// The floats from 2²³ to 2²⁴ are consecutive integers with consecutive bits. A smaller value is lifted into that range.
#[inline(always)]
fn to_integer(value: f32) -> i32 {
    const LIFT: i32 = 1 << 23;
    const FLOAT_LIFT: f32 = LIFT as f32;
    debug_assert!((0.0..2.0 * FLOAT_LIFT).contains(&value) && value.fract() == 0.0, "{value} is not a unorm step");
    let (lifted, lifted_by) = if value < FLOAT_LIFT { (value + FLOAT_LIFT, LIFT) } else { (value, 0) };
    (lifted.to_bits() - FLOAT_LIFT.to_bits()) as i32 + LIFT - lifted_by
}

/// Decodes packed depths into rows that lie [`STRIDE`] apart.
#[inline(always)]
fn decode_rows<T: Pod>(
    words: &[u32],
    [width, height]: [usize; 2],
    rows: &mut [f32],
    _encode: impl Fn(f32) -> T,
    decode: impl Fn(T) -> f32,
) {
    debug_assert_eq!(words.len(), (width * height * size_of::<T>()).div_ceil(4));
    for (row, encoded_row) in rows.chunks_mut(STRIDE).zip(cast_slice::<_, T>(words).chunks(width)).take(height) {
        row.iter_mut().zip(encoded_row).for_each(|(depth, &encoded)| *depth = decode(encoded));
    }
}

/// Encodes and packs rows of depths that lie [`STRIDE`] apart.
#[inline(always)]
fn encode_rows<T: Pod>(
    words: &mut Vec<u32>,
    [width, height]: [usize; 2],
    rows: &[f32],
    encode: impl Fn(f32) -> T,
    _decode: impl Fn(T) -> f32,
) {
    words.resize((width * height * size_of::<T>()).div_ceil(4), 0);
    for (row, encoded_row) in rows.chunks(STRIDE).zip(cast_slice_mut::<_, T>(words).chunks_mut(width)).take(height) {
        encoded_row.iter_mut().zip(row).for_each(|(encoded, &depth)| *encoded = encode(depth));
    }
}

impl DepthTile {
    /// Follows a clear, which `format` has counted already. Returns whether that meant writing the tile's memory.
    pub(crate) fn clear(&mut self, format: &DepthFormat) -> bool {
        let would_look_current = match format.policy {
            ClearPolicy::Tiles | ClearPolicy::Full => {
                self.cleared = true;
                return false;
            }
            // Words from two frames ago have the new sign. Zero words read as cleared under either sign.
            ClearPolicy::AlternateSign => self.written_frame == format.frame.wrapping_sub(2),
            ClearPolicy::FrameOffset => format.frame.is_multiple_of(FRAMES_PER_CLEAR),
        };
        if would_look_current {
            self.words.fill(0);
        }
        would_look_current && !self.words.is_empty()
    }

    /// Reads the tile's depths, in the storage's steps, into rows that lie [`STRIDE`] apart.
    #[inline(always)]
    pub(crate) fn load(&self, format: &DepthFormat, size: [usize; 2], rows: &mut [f32]) {
        let [width, height] = size;
        if self.cleared || self.words.is_empty() {
            rows.chunks_mut(STRIDE).take(height).for_each(|row| row[..width].fill(format.clear_depth));
        } else {
            with_codec!(format, decode_rows(&self.words, size, rows));
        }
    }

    /// Saves depths, in the storage's steps, from rows that lie [`STRIDE`] apart.
    #[inline(always)]
    pub(crate) fn store(&mut self, format: &DepthFormat, size: [usize; 2], rows: &[f32]) {
        with_codec!(format, encode_rows(&mut self.words, size, rows));
        self.cleared = false;
        self.written_frame = format.frame;
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    /// An odd number of pixels, so that narrow formats end inside a word.
    const SIZE: [usize; 2] = [5, 3];

    fn rows_of(mut depth: impl FnMut() -> f32) -> Vec<f32> {
        (0..STRIDE * SIZE[1]).map(|place| if place % STRIDE < SIZE[0] { depth() } else { -1.0 }).collect()
    }

    fn loaded(tile: &DepthTile, format: &DepthFormat) -> Vec<f32> {
        let mut rows = rows_of(|| f32::NAN);
        tile.load(format, SIZE, &mut rows);
        rows
    }

    #[test]
    fn every_24_bit_step_converts_exactly() {
        assert!((0..1 << 24).all(|step| to_integer(step as f32) == step));
    }

    #[test]
    fn each_format_takes_its_own_number_of_bytes() {
        for (&storage, words) in DepthStorage::VARIANTS.iter().zip([4, 8, 15, 15]) {
            let mut tile = DepthTile::default();
            tile.store(
                &DepthFormat { storage, policy: ClearPolicy::Tiles, frame: 0, clear_depth: 1.0 },
                SIZE,
                &rows_of(|| 1.0),
            );
            assert_eq!(tile.words.len(), words, "{storage}");
        }
    }

    #[test]
    fn depths_survive_until_the_next_clear_under_every_policy_even_as_the_frame_count_wraps() {
        let mut rng = fastrand::Rng::with_seed(1);
        for &storage in DepthStorage::VARIANTS {
            let mut random_depth = || match storage.steps() {
                Some(steps) => [0, steps, rng.u32(..=steps)][rng.usize(..3)] as f32,
                None => rng.f32(),
            };
            let policy_count = if storage.steps().is_some() { 4 } else { 2 };
            for &policy in &ClearPolicy::VARIANTS[..policy_count] {
                let mut format = DepthFormat { storage, policy, frame: u32::MAX - 100, clear_depth: 0.0 };
                let mut tile = DepthTile::default();
                for frame in 0..200 {
                    format.frame = format.frame.wrapping_add(1);
                    format.clear_depth = random_depth();
                    tile.clear(&format);
                    assert_eq!(loaded(&tile, &format), rows_of(|| format.clear_depth), "{format:?}");
                    // The tile is left alone for one, two and forty frames.
                    if [0, 1, 3, 6].contains(&(frame % 47)) {
                        let rows = rows_of(&mut random_depth);
                        tile.store(&format, SIZE, &rows);
                        assert_eq!(loaded(&tile, &format), rows, "{format:?}");
                    }
                }
            }
        }
    }
}
