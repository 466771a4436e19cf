//! Small renders of materials and lights against analytic colours, and the scenes that other stages' tests share.

use std::f64::consts::PI;
use std::sync::Arc;

use glam::{DVec3, Vec3};
use zwrite_scene::{
    AlphaMode, Attribute, Camera, Emitter, Finish, Light, Material, Mesh, Picture, Scene, Slot, Surface, Texture,
};

use crate::{Options, Output, Render};

/// The width and height of the test images.
pub(crate) const SIDE: usize = 9;
/// The index of the pixel that looks along the camera's axis.
pub(crate) const CENTRE: usize = SIDE * SIDE / 2;

/// An orthographic camera for which a point's x and y are its position on the image.
pub(crate) fn flat_camera() -> Camera {
    Camera::orthographic_from_intrinsics([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], SIDE, SIDE).unwrap()
}

/// A quadrilateral whose corners, clockwise from the top left, have the uvs of a whole texture. Its front
/// faces the camera.
pub(crate) fn quad(corners: [[f32; 3]; 4], material: Material) -> Mesh {
    let uvs = Attribute::per_vertex(&[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]);
    let surface = Surface { uvs: [Some(uvs.into()), None], materials: vec![Arc::new(material)], ..Surface::default() };
    Mesh::with_surface(&corners, [[0, 2, 1], [0, 3, 2]], surface).unwrap()
}

/// A square that fills the image of [`flat_camera`] exactly, with one depth at its left side and one at its right.
pub(crate) fn sheet([left, right]: [f32; 2], material: Material) -> Mesh {
    quad([[-0.5, -0.5, left], [8.5, -0.5, right], [8.5, 8.5, right], [-0.5, 8.5, left]], material)
}

/// A square at `depth` that faces the camera, and fills any view of up to 160°.
pub(crate) fn wall(depth: f32, material: Material) -> Mesh {
    quad([[-50.0, -60.0, depth], [50.0, -60.0, depth], [50.0, 40.0, depth], [-50.0, 40.0, depth]], material)
}

/// The factors of a material that shows its linear colour without light, and is blended if its alpha is below 1.
pub(crate) fn unlit_finish(color: [f32; 4]) -> Finish {
    let alpha_mode = if color[3] < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
    Finish { color, alpha_mode, unlit: true, ..Finish::default() }
}

/// A material of [`unlit_finish`].
pub(crate) fn unlit(color: [f32; 4]) -> Material {
    Material::new(unlit_finish(color)).unwrap()
}

/// A texture of `width` pixels a row.
pub(crate) fn texture(width: usize, pixels: &[[u8; 4]]) -> Texture {
    Picture::new(width, pixels.len() / width, pixels.to_vec()).unwrap().into()
}

/// A scene of these meshes, whose IDs count from 1.
pub(crate) fn scene_of(meshes: &[Mesh]) -> Scene {
    let mut scene = Scene::new();
    for mesh in meshes {
        scene.add(mesh);
    }
    scene
}

/// The colour image of a scene, with `samples` samples a pixel.
pub(crate) fn colors(scene: &Scene, camera: &Camera, samples: usize) -> Vec<[u8; 4]> {
    scene.render(camera, Options::from(Output::Color).with_antialias(samples)).unwrap().color().unwrap().to_vec()
}

/// 255 times the sRGB value of a linear one.
pub(crate) fn srgb_steps(linear: f64) -> f64 {
    255.0 * if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// Checks a pixel against linear colour and alpha. It may be off by the half step of rounding to a byte, and by the
/// 0.04 of the sRGB polynomial.
#[track_caller]
pub(crate) fn assert_color(pixel: [u8; 4], [r, g, b, alpha]: [f64; 4]) {
    let expected = [srgb_steps(r), srgb_steps(g), srgb_steps(b), 255.0 * alpha];
    assert!((0..4).all(|i| (f64::from(pixel[i]) - expected[i]).abs() <= 0.54), "{pixel:?} is not {expected:?}");
}

/// The middle pixel's colour for a white, fully rough metal at depth 2 under one light.
fn lit_metal(light: Light) -> [u8; 4] {
    let metal = Material::new(Finish { metallic: 1.0, roughness: 1.0, ..Finish::white() }).unwrap();
    let mut scene = scene_of(&[wall(2.0, metal)]);
    scene.add_light(light);
    let camera = Camera::perspective(SIDE, SIDE, 40.0).unwrap();
    let pixel = colors(&scene, &camera, 1)[CENTRE];
    assert_eq!(pixel, colors(&scene, &camera, 4)[CENTRE], "a fully covered pixel is shaded at its centre");
    pixel
}

/// The colour of [`lit_metal`] under a light whose angle to the normal has this cosine: D = 1/π, V = 1 / (2·(1 +
/// cosine)) and F = 1.
fn metal_color(irradiance: f64, cosine: f64) -> [f64; 4] {
    let value = irradiance * cosine / (2.0 * PI * (1.0 + cosine));
    [value, value, value, 1.0]
}

#[test]
fn a_directional_light_is_reflected_by_its_angle() {
    for degrees in [0.0f64, 30.0, 60.0, 85.0, 120.0] {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let light = Light::new(Emitter::Directional { direction: [sine, 0.0, cosine] }, 8.0).unwrap();
        assert_color(lit_metal(light), metal_color(8.0, cosine.max(0.0)));
    }
}

#[test]
fn a_point_light_fades_with_the_square_of_distance_and_with_its_range() {
    // The light is 5 from the point that the middle pixel sees, and 4 above the wall.
    let light = Light::new(Emitter::Point { position: [3.0, 0.0, -2.0] }, 200.0).unwrap();
    assert_color(lit_metal(light.clone()), metal_color(8.0, 0.8));
    assert_color(lit_metal(light.clone().with_range(6.25).unwrap()), metal_color(8.0 * (1.0 - 0.8f64.powi(4)), 0.8));
    assert_color(lit_metal(light.with_range(4.9).unwrap()), metal_color(0.0, 0.8));
}

#[test]
fn a_spot_light_fades_between_its_two_angles() {
    let cosine = |degrees: f64| degrees.to_radians().cos();
    for off_axis in [10.0f64, 30.0, 50.0] {
        let direction = [off_axis.to_radians().sin(), 0.0, cosine(off_axis)];
        let spot = Emitter::Spot { position: [0.0; 3], direction, inner_degrees: 20.0, outer_degrees: 40.0 };
        let inside = ((cosine(off_axis) - cosine(40.0)) / (cosine(20.0) - cosine(40.0))).clamp(0.0, 1.0);
        assert_color(lit_metal(Light::new(spot, 32.0).unwrap()), metal_color(8.0 * inside * inside, 1.0));
    }
}

#[test]
fn occlusion_dims_ambient_light_but_not_emission_and_exposure_scales_both() {
    let finish =
        Finish { color: [0.5, 1.0, 0.0, 1.0], emissive: [0.125; 3], occlusion_strength: 0.5, ..Finish::default() };
    let material = Material::new(finish)
        .unwrap()
        .with_map(Slot::Occlusion, texture(1, &[[51, 0, 0, 255]]))
        .with_map(Slot::Emissive, texture(1, &[[255, 0, 255, 255]]));
    let mut scene = scene_of(&[sheet([1.0; 2], material)]);
    scene.lighting.set_ambient(Some(0.5)).unwrap();
    scene.lighting.set_exposure(2.0).unwrap();
    // Half the strength of an occlusion of 0.2 lets 0.6 through.
    assert_color(colors(&scene, &flat_camera(), 1)[CENTRE], [0.3 + 0.25, 0.6, 0.25, 1.0]);
}

#[test]
fn a_distant_checkerboard_is_the_grey_of_half_the_light() {
    let checker = |index: usize| if (index + index / 64).is_multiple_of(2) { [255; 4] } else { [0, 0, 0, 255] };
    let pixels: Vec<_> = (0..64 * 64).map(checker).collect();
    let scene = scene_of(&[sheet([1.0; 2], unlit([1.0; 4]).with_map(Slot::Color, texture(64, &pixels)))]);
    for pixel in colors(&scene, &flat_camera(), 1) {
        assert_color(pixel, [0.5, 0.5, 0.5, 1.0]);
    }
}

#[test]
fn a_texture_of_the_images_size_comes_out_byte_for_byte() {
    let mut rng = fastrand::Rng::with_seed(1);
    let pixels: Vec<_> = (0..SIDE * SIDE).map(|_| [rng.u8(..), rng.u8(..), rng.u8(..), 255]).collect();
    let scene = scene_of(&[sheet([1.0; 2], unlit([1.0; 4]).with_map(Slot::Color, texture(SIDE, &pixels)))]);
    assert_eq!(scene.render(flat_camera(), Output::Albedo).unwrap().albedo().unwrap(), pixels);
}

#[test]
fn a_normal_map_points_red_to_the_right_and_green_up_the_texture() {
    let material = Material::default().with_map(Slot::Normal, texture(1, &[[204, 153, 255, 255]]));
    let frame = scene_of(&[sheet([1.0; 2], material)]).render(flat_camera(), Output::ShadingNormal).unwrap();
    let expected = DVec3::new(0.6, -0.2, -1.0).normalize().as_vec3();
    for &normal in frame.shading_normal().unwrap() {
        assert!(Vec3::from(normal).abs_diff_eq(expected, 1e-6), "{normal:?}");
    }
}
