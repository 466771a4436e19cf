//! Frames whose pixels can be worked out by hand: a tile above a floor, seen from straight above.

use glam::{Vec3, vec3};
use zwrite_mujoco::{Assets, Camera, Description, Flags, Geom, GeomKind, Images, Light, LightKind, Quality, Settings};

const SIDE: usize = 40;
/// Columns of the middle row. The image spans x from −2 to 2, and the tile from −0.5 to 0.5.
const OPEN_FLOOR: usize = 5;
const TILE: usize = 20;
const SHADOW: usize = 28;

fn slab(id: i32, z: f32, half_side: f32, grey: f32) -> Geom {
    Geom {
        kind: GeomKind::Box,
        object: [id, 5],
        segment: id,
        material: -1,
        casts_shadows: true,
        size: vec3(half_side, half_side, 0.01),
        position: Vec3::Z * (z - 0.01),
        rotation: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        rgba: [grey, grey, grey, 1.0],
        ..Geom::default()
    }
}

/// The sun's cosine on the floor is 0.8, and it moves the tile's shadow by 0.75 along x.
fn frame() -> Description {
    let direction = vec3(0.6, 0.0, -0.8);
    let sun = Light {
        kind: LightKind::Directional,
        position: direction * -5.0,
        direction,
        attenuation: [1.0, 0.0, 0.0],
        cutoff: 45.0,
        exponent: 0.0,
        ambient: Vec3::ZERO,
        diffuse: Vec3::splat(0.5),
        specular: Vec3::ZERO,
        casts_shadows: true,
    };
    let fill = Light { ambient: Vec3::splat(0.2), diffuse: Vec3::ZERO, casts_shadows: false, ..sun };
    let camera = Camera {
        position: Vec3::Z * 3.0,
        forward: Vec3::NEG_Z,
        up: Vec3::Y,
        bottom: -2.0,
        top: 2.0,
        near: 0.1,
        far: 20.0,
        is_orthographic: true,
        ..Camera::default()
    };
    let quality = Quality { slices: 8, stacks: 4, quads: 2 };
    Description {
        geoms: vec![slab(0, 0.0, 3.0, 1.0), slab(1, 1.0, 0.5, 0.5)],
        lights: vec![fill, sun],
        camera,
        flags: Flags { shadow: true, reflection: true, cull_face: true, ..Flags::default() },
        settings: Settings { quality, samples: 4, shadow_texels: 1024, shadow_half_side: 4.0, ..Settings::default() },
        ..Description::default()
    }
}

/// The red, the depth and the object of the open floor, the tile and the shadow.
fn pixels(frame: &Description) -> ([u8; 3], [f32; 3], [i32; 3]) {
    let mut color = vec![[0; 3]; SIDE * SIDE];
    let mut depth = vec![0.0; SIDE * SIDE];
    let mut objects = vec![[0; 2]; SIDE * SIDE];
    let view = Assets::new([4, 2]).capture(frame, [SIDE; 2]).unwrap();
    view.render(Images { color: Some(&mut color), depth: Some(&mut depth), segmentation: Some(&mut objects) }).unwrap();
    let places = [OPEN_FLOOR, TILE, SHADOW].map(|column| SIDE / 2 * SIDE + column);
    (places.map(|at| color[at][0]), places.map(|at| depth[at]), places.map(|at| objects[at][0]))
}

fn assert_greys(frame: &Description, expected: [f32; 3]) {
    let (found, ..) = pixels(frame);
    assert!((0..3).all(|i| (f32::from(found[i]) - expected[i] * 255.0).abs() <= 1.0), "{found:?} for {expected:?}");
}

#[test]
fn light_adds_up_with_no_gamma_except_in_shadow() {
    assert_greys(&frame(), [0.6, 0.3, 0.2]);
    let (_, depths, objects) = pixels(&frame());
    assert_eq!(depths.map(|depth| (depth * 1e4).round()), [3e4, 2e4, 3e4]);
    assert_eq!(objects, [0, 1, 0]);
}

#[test]
fn nothing_beyond_a_lights_far_plane_casts_a_shadow() {
    let mut frame = frame();
    frame.lights[1].position *= 10.0;
    assert_greys(&frame, [0.6, 0.3, 0.6]);
}

#[test]
fn a_transparent_geom_is_blended_twice_and_still_casts_a_shadow() {
    let mut frame = frame();
    frame.geoms[1].rgba[3] = 0.5;
    // The floor below the middle of the tile is lit.
    assert_greys(&frame, [0.6, 0.75 * 0.3 + 0.25 * 0.6, 0.2]);
}

#[test]
fn fog_thickens_with_depth() {
    let mut frame = frame();
    frame.flags.fog = true;
    frame.settings.fog_color = Vec3::ONE;
    frame.settings.fog_depths = [2.0, 4.0];
    assert_greys(&frame, [0.8, 0.3, 0.6]);
}
