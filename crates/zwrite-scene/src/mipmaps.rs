//! A texture at every halved size, in linear values, so that filtering needs no decoding.

use zwrite_core::interrupt::checkpoint;
use zwrite_core::memory;

use crate::{Picture, srgb};

/// A texture's levels.
#[doc(hidden)]
#[derive(Debug)]
pub struct Mipmaps {
    pub width: usize,
    pub height: usize,
    /// Where each level starts in `texels`. Those past the last repeat it.
    pub starts: [i32; 16],
    pub levels: usize,
    /// RGBA, where [`Self::ONE`] is 1. Each level has a border of one texel, copied from its opposite side, so that
    /// filtering never has to wrap round.
    pub texels: Vec<[i16; 4]>,
    /// The first level's alpha alone, laid out the same, which is all that holes need. Empty if all is opaque.
    pub alphas: Vec<u8>,
}

impl Mipmaps {
    pub const ONE: f32 = 32640.0;

    pub(crate) fn new(picture: &Picture, srgb: bool) -> Self {
        const _: () = assert!(Picture::MAX_SIDE < 1 << 16);
        let data: [i16; 256] = std::array::from_fn(|byte| byte as i16 * 128);
        let color = if srgb { srgb::byte_table().map(|value| (value * Self::ONE).round() as i16) } else { data };
        let (mut width, mut height) = (picture.width(), picture.height());
        let mut texels = memory::reserve(width * height * 4 / 3 + 6 * (width + height) + 128);
        push_level(&mut texels, picture.pixels(), width, |pixel| {
            let [r, g, b, a] = pixel.map(usize::from);
            [color[r], color[g], color[b], data[a]]
        });
        let mut alphas = Vec::new();
        if picture.pixels().iter().any(|pixel| pixel[3] < 255) {
            push_level(&mut alphas, picture.pixels(), width, |pixel| pixel[3]);
        }
        let (mut starts, mut levels) = ([0; 16], 1);
        while width.max(height) > 1 {
            let smaller = halved(&texels[starts[levels - 1] as usize..], width, height);
            starts[levels..].fill(texels.len() as i32);
            (width, height, levels) = ((width / 2).max(1), (height / 2).max(1), levels + 1);
            push_level(&mut texels, &smaller, width, |texel| texel);
        }
        Self { width: picture.width(), height: picture.height(), starts, levels, texels, alphas }
    }
}

/// Appends a level with its border.
fn push_level<P: Copy, T>(texels: &mut Vec<T>, pixels: &[P], width: usize, texel: impl Fn(P) -> T) {
    let rows = pixels.chunks_exact(width);
    for row in rows.clone().next_back().into_iter().chain(rows.clone()).chain(rows.take(1)) {
        checkpoint();
        texels.push(texel(row[width - 1]));
        texels.extend(row.iter().map(|&pixel| texel(pixel)));
        texels.push(texel(row[0]));
    }
}

/// The next level, without a border: each texel is the mean of the area that it covers.
fn halved(level: &[[i16; 4]], width: usize, height: usize) -> Vec<[i16; 4]> {
    let row = |y: usize| &level[(y + 1) * (width + 2) + 1..][..width];
    if width.is_multiple_of(2) && height.is_multiple_of(2) {
        let mut smaller = Vec::with_capacity(width * height / 4);
        for y in (0..height).step_by(2) {
            checkpoint();
            let (upper, lower) = (row(y).as_chunks::<2>().0, row(y + 1).as_chunks::<2>().0);
            smaller.extend(upper.iter().zip(lower).map(|([a, b], [c, d])| {
                std::array::from_fn(|i| {
                    ((i32::from(a[i]) + i32::from(b[i]) + i32::from(c[i]) + i32::from(d[i]) + 2) / 4) as i16
                })
            }));
        }
        return smaller;
    }
    // Along an odd side, a texel covers parts of three.
    let taps = |side: usize, at: usize| {
        let (half, whole) = ((side / 2) as f32, side as f32);
        let weights = if side % 2 == 1 && side > 1 {
            [(half - at as f32) / whole, half / whole, (at + 1) as f32 / whole]
        } else {
            [0.5, 0.5, 0.0]
        };
        [0, 1, 2].map(|i| ((2 * at + i).min(side - 1), weights[i]))
    };
    let mean = |x: usize, y: usize| {
        let mut sum = [0.5; 4];
        for (line, down) in taps(height, y) {
            for (column, across) in taps(width, x) {
                (0..4).for_each(|i| sum[i] += f32::from(row(line)[column][i]) * (down * across));
            }
        }
        sum.map(|sum| sum as i16)
    };
    (0..(height / 2).max(1))
        .inspect(|_| checkpoint())
        .flat_map(|y| (0..(width / 2).max(1)).map(move |x| mean(x, y)))
        .collect()
}
