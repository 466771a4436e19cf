//! What colour shows where nothing is hit: one colour, or a picture that is stretched over the image.

use glam::{U8Vec4, Vec4};
use zwrite_core::four;
use zwrite_raster::Rect;
use zwrite_scene::{Background, Picture};

use crate::view::view_scene::ViewScene;

/// Writes the background over `rows`, which hold the RGBA bytes of `pixels` of the image.
pub(crate) fn background(view_scene: &ViewScene, pixels: Rect, rows: &mut [&mut [u8]]) {
    let image_size = view_scene.camera.projection().size;
    for (y, row) in pixels.rows().zip(rows) {
        match &view_scene.prepared.snapshot.lighting.background {
            // Filling with one byte is quicker than with four.
            &Background::Color([r, g, b, a]) if [g, b, a] == [r; 3] => row.fill(r),
            Background::Color(color) => row.as_chunks_mut().0.fill(*color),
            Background::Image(picture) => stretch(picture, image_size, [pixels.x, y], row.as_chunks_mut().0),
        }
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
