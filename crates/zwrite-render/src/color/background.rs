//! What colour shows where nothing is hit.

use glam::{U8Vec4, Vec4};
use zwrite_core::four;
use zwrite_raster::Rect;
use zwrite_scene::{Background, Picture};

use crate::view::view_scene::ViewScene;

/// Writes the background over the rows of some pixels of the image.
pub(crate) fn background(view_scene: &ViewScene, pixels: Rect, rows: &mut [&mut [u8]]) {
    for (y, row) in pixels.rows().zip(rows) {
        match &view_scene.prepared.snapshot.lighting.background {
            &Background::Color([r, g, b, a]) if [g, b, a] == [r; 3] => row.fill(r),
            Background::Color(color) => row.as_chunks_mut().0.fill(*color),
            Background::Image(picture) => {
                stretch(picture, view_scene.camera.projection().size, [pixels.x, y], row.as_chunks_mut().0)
            }
        }
    }
}

/// Part of a row of a picture that is stretched to `size`.
fn stretch(picture: &Picture, size: [usize; 2], [x, y]: [usize; 2], row: &mut [[u8; 4]]) {
    let own = [picture.width(), picture.height()];
    if size == own {
        return row.copy_from_slice(&picture.pixels()[y * size[0] + x..][..row.len()]);
    }
    let taps = |axis: usize, at: usize| {
        let along = ((at as f32 + 0.5) * own[axis] as f32 / size[axis] as f32 - 0.5).max(0.0);
        [(along as usize, 1.0 - along.fract()), (along as usize + 1, along.fract())]
            .map(|(at, share)| (at.min(own[axis] - 1), share))
    };
    let rows = taps(1, y);
    for (pixel, columns) in row.iter_mut().zip((x..).map(|x| taps(0, x))) {
        let mut sum = Vec4::splat(0.5);
        for ((row, down), (column, across)) in four!(i => (rows[i / 2], columns[i % 2])) {
            sum += U8Vec4::from(picture.pixels()[row * own[0] + column]).as_vec4() * (down * across);
        }
        *pixel = sum.as_u8vec4().into();
    }
}
