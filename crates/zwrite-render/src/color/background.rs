//! What colour shows where nothing is hit: one colour, or a picture that is stretched over the image.

use glam::{U8Vec4, Vec4};
use zwrite_core::four;
use zwrite_core::simd::{Lanes, MAX_LANES};
use zwrite_scene::{Background, Picture, srgb};

use crate::view::view_scene::ViewScene;

/// The background of one view.
pub(super) struct ViewBackground<'a> {
    background: &'a Background,
    image_size: [usize; 2],
    /// The linear value of each sRGB byte.
    to_linear: [f32; 256],
}

impl<'a> ViewBackground<'a> {
    pub(super) fn new(view_scene: &'a ViewScene) -> Self {
        let background = &view_scene.prepared.snapshot.lighting.background;
        Self { background, image_size: view_scene.camera.projection().size, to_linear: srgb::byte_table() }
    }

    /// Writes the sRGB bytes of the image's pixels from `first` on.
    #[inline(always)]
    pub(super) fn fill(&self, first: [usize; 2], row: &mut [[u8; 4]]) {
        match self.background {
            Background::Color(color) => row.fill(*color),
            Background::Image(picture) => stretch(picture, self.image_size, first, row),
        }
    }

    /// The sRGB bytes of the vector of the image's pixels from `first` on.
    #[inline(always)]
    pub(super) fn encoded<L: Lanes>(&self, l: L, first: [usize; 2]) -> L::I {
        if let Background::Color(color) = self.background {
            return l.int(i32::from_le_bytes(*color));
        }
        let mut row = [0; MAX_LANES];
        self.fill(first, bytemuck::cast_slice_mut(&mut row[..L::N.min(self.image_size[0] - first[0])]));
        l.ints(&row, 0)
    }

    /// The linear colour and alpha of a vector that [`encoded`](Self::encoded) gave.
    #[inline(always)]
    pub(super) fn decoded<L: Lanes>(&self, l: L, encoded: L::I) -> [L::F; 4] {
        match self.background {
            Background::Color(color) => l.spread(self.decode(*color)),
            Background::Image(_) => l.gather(
                #[inline(always)]
                |lane| self.decode(encoded[lane].to_le_bytes()),
            ),
        }
    }

    /// The linear colour and alpha of one pixel's bytes.
    #[inline(always)]
    pub(super) fn decode(&self, bytes: [u8; 4]) -> [f32; 4] {
        four!(i => if i == 3 { f32::from(bytes[i]) * (1.0 / 255.0) } else { self.to_linear[usize::from(bytes[i])] })
    }
}

/// Fills `row` from pixel (x, y) on, with a picture that is stretched to `image_size`. The filter is bilinear, on the
/// bytes as they are.
fn stretch(picture: &Picture, image_size: [usize; 2], [x, y]: [usize; 2], row: &mut [[u8; 4]]) {
    let width = picture.width();
    let height = picture.height();
    if image_size == [width, height] {
        return row.copy_from_slice(&picture.pixels()[y * width + x..][..row.len()]);
    }
    let rows = linear_taps(y, image_size[1], height);
    for (pixel, x) in row.iter_mut().zip(x..) {
        let columns = linear_taps(x, image_size[0], width);
        // Starting at a half makes the truncation below round to nearest.
        let mut sum = Vec4::splat(0.5);
        for ((row, row_weight), (column, column_weight)) in four!(i => (rows[i / 2], columns[i % 2])) {
            sum += U8Vec4::from(picture.pixels()[row * width + column]).as_vec4() * (row_weight * column_weight);
        }
        *pixel = sum.as_u8vec4().into();
    }
}

/// Along one axis, the two pixels of the picture that lie round a pixel of the image, each with its weight.
#[inline]
fn linear_taps(pixel: usize, image_side: usize, picture_side: usize) -> [(usize, f32); 2] {
    let position = ((pixel as f32 + 0.5) * picture_side as f32 / image_side as f32 - 0.5).max(0.0);
    let before = position as usize;
    let last = picture_side - 1;
    [(before.min(last), 1.0 - position.fract()), ((before + 1).min(last), position.fract())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretched_picture_is_interpolated_between_pixel_centres_and_clamped_outside_them() {
        let picture = Picture::new(2, 2, vec![[0; 4], [100; 4], [100; 4], [200; 4]]).unwrap();
        let rows = [0, 1, 2, 3].map(|y| {
            let mut row = [[0; 4]; 4];
            stretch(&picture, [4, 4], [0, y], &mut row);
            row.map(|pixel| pixel[0])
        });
        assert_eq!(rows, [[0, 25, 75, 100], [25, 50, 100, 125], [75, 100, 150, 175], [100, 125, 175, 200]]);
    }
}
