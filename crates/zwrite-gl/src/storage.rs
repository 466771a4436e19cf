//! How depth is kept between draws. Storage formats and clear policies are only ways to load and store a tile.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use zwrite_raster::STRIDE;

/// The numbers that depth is kept in, from 0 at the near plane to 1 at the far one.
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
    /// 255 even steps.
    Unorm8,
    /// 65,535 even steps.
    Unorm16,
    /// 16,777,215 even steps.
    Unorm24,
    /// A float, whose steps are finest near 0.
    #[default]
    Float32,
}

impl DepthStorage {
    /// The steps from 0 to 1, if they are even.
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
    /// Each tile only notes the value, and takes it when it is next used.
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

const FRAME_STEP: i32 = 1 << 26;
const FRAMES_PER_CLEAR: u32 = 32;

/// What the tiles of a depth buffer share.
#[derive(Clone, Copy, Debug)]
pub(super) struct Format {
    pub storage: DepthStorage,
    pub policy: ClearPolicy,
    /// Clears so far.
    pub frame: u32,
    /// The last clear's value, in the storage's steps.
    pub clear: f32,
}

/// One tile of a depth buffer, row by row without gaps.
#[derive(Clone, Debug, Default)]
pub(super) struct DepthTile {
    words: Vec<u32>,
    /// Whether it holds the clear value, whatever its words say.
    cleared: bool,
    /// The frame that its words were last written in.
    written: u32,
}

/// Runs `$work` with how one depth is kept: its type, and the functions that encode and decode it.
macro_rules! with_codec {
    ($format:expr, $work:ident($($argument:expr),*)) => {{
        let Format { storage, policy, frame, clear } = *$format;
        let (sign, base) = (1 - 2 * (frame % 2) as i32, (frame % FRAMES_PER_CLEAR) as i32 * FRAME_STEP);
        match (policy, storage) {
            (ClearPolicy::AlternateSign, _) => $work(
                $($argument,)*
                |depth: f32| sign * (whole(depth) + 1),
                |word: i32| if word * sign > 0 { (word * sign - 1) as f32 } else { clear },
            ),
            (ClearPolicy::FrameOffset, _) => $work(
                $($argument,)*
                |depth: f32| base + (FRAME_STEP - 1 - whole(depth)),
                |word: i32| if word > base { (FRAME_STEP - 1 - (word - base)) as f32 } else { clear },
            ),
            (_, DepthStorage::Unorm8) => $work($($argument,)* |depth: f32| whole(depth) as u8, f32::from),
            (_, DepthStorage::Unorm16) => $work($($argument,)* |depth: f32| whole(depth) as u16, f32::from),
            (_, DepthStorage::Unorm24) => $work($($argument,)* whole, |word: i32| word as f32),
            (_, DepthStorage::Float32) => $work($($argument,)* |depth: f32| depth, |depth: f32| depth),
        }
    }};
}

/// A whole number below 2²⁴ as an integer. Unlike `as`, this needs no check of its range, so loops over it vectorise.
#[inline(always)]
fn whole(value: f32) -> i32 {
    const HALF: f32 = (1 << 23) as f32;
    let (lifted, below) = if value < HALF { (value + HALF, 1 << 23) } else { (value, 0) };
    (lifted.to_bits() - HALF.to_bits()) as i32 + (1 << 23) - below
}

#[inline(always)]
fn decode<T: Pod>(
    words: &[u32],
    [width, height]: [usize; 2],
    rows: &mut [f32],
    _: impl Fn(f32) -> T,
    decode: impl Fn(T) -> f32,
) {
    for (row, kept) in rows.chunks_mut(STRIDE).zip(cast_slice::<_, T>(words).chunks(width)).take(height) {
        row.iter_mut().zip(kept).for_each(|(depth, &kept)| *depth = decode(kept));
    }
}

#[inline(always)]
fn encode<T: Pod>(
    words: &mut Vec<u32>,
    [width, height]: [usize; 2],
    rows: &[f32],
    encode: impl Fn(f32) -> T,
    _: impl Fn(T) -> f32,
) {
    words.resize((width * height * size_of::<T>()).div_ceil(4), 0);
    for (row, kept) in rows.chunks(STRIDE).zip(cast_slice_mut::<_, T>(words).chunks_mut(width)).take(height) {
        kept.iter_mut().zip(row).for_each(|(kept, &depth)| *kept = encode(depth));
    }
}

impl DepthTile {
    /// Follows a clear, which `format` has counted already. Returns whether that meant writing the tile's memory.
    pub(super) fn clear(&mut self, format: &Format) -> bool {
        let stale = match format.policy {
            ClearPolicy::Tiles | ClearPolicy::Full => {
                self.cleared = true;
                return false;
            }
            // Words from two frames ago have the new sign. Those that are zero read as cleared under either.
            ClearPolicy::AlternateSign => self.written == format.frame.wrapping_sub(2),
            ClearPolicy::FrameOffset => format.frame.is_multiple_of(FRAMES_PER_CLEAR),
        };
        if stale {
            self.words.fill(0);
        }
        stale && !self.words.is_empty()
    }

    /// Reads its depths, in the storage's steps, into rows that lie [`STRIDE`] apart.
    #[inline(always)]
    pub(super) fn load(&self, format: &Format, size: [usize; 2], rows: &mut [f32]) {
        if self.cleared || self.words.is_empty() {
            rows.chunks_mut(STRIDE).take(size[1]).for_each(|row| row[..size[0]].fill(format.clear));
        } else {
            with_codec!(format, decode(&self.words, size, rows));
        }
    }

    /// Keeps such rows.
    #[inline(always)]
    pub(super) fn store(&mut self, format: &Format, size: [usize; 2], rows: &[f32]) {
        with_codec!(format, encode(&mut self.words, size, rows));
        (self.cleared, self.written) = (false, format.frame);
    }
}
