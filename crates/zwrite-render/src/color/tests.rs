//! Small renders that check blending and the MSAA resolve against analytic colours.

use zwrite_scene::{Background, Finish, Material, Mesh};

use super::sample_offsets;
use crate::shading::tests::{CENTRE, SIDE, assert_color, colors, flat_camera, quad, scene_of, sheet, unlit};
use crate::{Output, Render};

const SAMPLE_COUNTS: [usize; 5] = [1, 2, 4, 8, 16];

/// A rectangle at depth 1 that covers the image to the left of `x`.
fn left_of(x: f32, color: [f32; 4]) -> Mesh {
    quad([[-2.0, -2.0, 1.0], [x, -2.0, 1.0], [x, 12.0, 1.0], [-2.0, 12.0, 1.0]], unlit(color))
}

#[test]
fn every_sample_has_a_row_and_a_column_of_the_pixel_to_itself() {
    for count in SAMPLE_COUNTS {
        for axis in 0..2 {
            let strip = |offset: &[f32; 2]| ((offset[axis] + 0.5) * count as f32).floor() as i32;
            let mut strips: Vec<_> = sample_offsets(count).iter().map(strip).collect();
            strips.sort_unstable();
            assert!(strips.into_iter().eq(0..count as i32));
        }
    }
}

#[test]
fn an_edge_mixes_two_colours_in_linear_light_by_the_samples_on_each_side() {
    for count in SAMPLE_COUNTS {
        for edge in [-0.41, -0.16, 0.03, 0.22, 0.47] {
            let scene =
                scene_of(&[left_of(4.0 + edge, [1.0, 0.0, 0.0, 1.0]), sheet([2.0; 2], unlit([0.0, 0.5, 0.0, 1.0]))]);
            let red = sample_offsets(count).iter().filter(|offset| offset[0] < edge).count() as f64 / count as f64;
            let image = colors(&scene, &flat_camera(), count);
            assert_color(image[CENTRE - 1], [1.0, 0.0, 0.0, 1.0]);
            assert_color(image[CENTRE], [red, 0.5 * (1.0 - red), 0.0, 1.0]);
            assert_color(image[CENTRE + 1], [0.0, 0.5, 0.0, 1.0]);
        }
    }
}

#[test]
fn a_half_covered_pixel_goes_over_the_background_with_straight_alpha() {
    let mut scene = scene_of(&[left_of(4.0, [0.8, 0.0, 0.0, 1.0])]);
    assert_color(colors(&scene, &flat_camera(), 4)[CENTRE], [0.8, 0.0, 0.0, 0.5]);

    // The background's alpha is 0.4, so it adds 0.2 in the other half.
    scene.lighting.background = Background::Color([0, 0, 255, 102]);
    let image = colors(&scene, &flat_camera(), 4);
    assert_color(image[CENTRE], [0.4 / 0.7, 0.0, 0.2 / 0.7, 0.7]);
    assert_eq!(image[CENTRE + 1], [0, 0, 255, 102]);
}

#[test]
fn blended_layers_are_composited_by_depth_in_whatever_order_they_are_added() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..20 {
        // From the back to the front. The third is opaque, so it hides the first two.
        let layers =
            [0, 1, 2, 3, 4, 5].map(|i| [rng.f32(), rng.f32(), rng.f32(), if i == 2 { 1.0 } else { rng.f32() }]);
        let mut expected = [0.0, 0.0, 0.0, 1.0];
        for layer in layers.map(|layer| layer.map(f64::from)) {
            for i in 0..3 {
                expected[i] = layer[i] * layer[3] + expected[i] * (1.0 - layer[3]);
            }
        }
        let mut meshes: Vec<_> = (0..6).map(|i| sheet([9.0 - i as f32; 2], unlit(layers[i]))).collect();
        rng.shuffle(&mut meshes);
        // Every pixel is checked, since the diagonal that two triangles share must not be blended twice.
        for pixel in colors(&scene_of(&meshes), &flat_camera(), SAMPLE_COUNTS[round % 4]) {
            assert_color(pixel, expected);
        }
    }
}

#[test]
fn intersecting_blended_surfaces_are_sorted_at_each_sample() {
    // The sheets cross in the middle of the centre pixel, and red is in front to the left of that.
    let red = sheet([1.0, 3.0], unlit([1.0, 0.0, 0.0, 0.5]));
    let green = sheet([3.0, 1.0], unlit([0.0, 1.0, 0.0, 0.5]));
    let image = colors(&scene_of(&[red, green]), &flat_camera(), 4);
    for row in image.chunks(SIDE) {
        assert_color(row[3], [2.0 / 3.0, 1.0 / 3.0, 0.0, 0.75]);
        assert_color(row[4], [0.5, 0.5, 0.0, 0.75]);
        assert_color(row[5], [1.0 / 3.0, 2.0 / 3.0, 0.0, 0.75]);
    }
}

#[test]
fn radiance_is_colour_before_it_is_clamped_and_encoded() {
    let glowing =
        Material::new(Finish { color: [0.0, 0.0, 0.0, 1.0], emissive: [6.0, 0.25, 0.0], ..Finish::default() });
    let corners = [[-2.0, -2.0, 1.0], [4.0, -2.0, 1.0], [4.0, 12.0, 1.0], [-2.0, 12.0, 1.0]];
    let mut scene = scene_of(&[quad(corners, glowing.unwrap())]);
    scene.lighting.set_ambient(Some(0.0)).unwrap();
    scene.lighting.set_exposure(2.0).unwrap();
    scene.lighting.background = Background::Color([0, 0, 255, 255]);
    let frame = scene.render(flat_camera(), [Output::Radiance, Output::Color]).unwrap();
    let expected = [[12.0, 0.5, 0.0, 1.0], [6.0, 0.25, 0.5, 1.0], [0.0, 0.0, 1.0, 1.0]];
    assert_eq!(frame.radiance().unwrap()[CENTRE - 1..=CENTRE + 1], expected);
    // Colour clamps each fragment before the samples are averaged, so a bright edge is still smooth.
    assert_color(frame.color().unwrap()[CENTRE], [0.5, 0.25, 0.5, 1.0]);
}
