//! Builds a scene with materials and lights, renders it, and saves its colour and depth.
//!
//!     cargo run --release --example lit_scene

use std::path::Path;
use std::sync::Arc;

use zwrite::{
    Attribute, Camera, Emitter, Error, Finish, Image, Light, Material, Mesh, Object, Output, Picture, Pose, Render,
    Scene, Slot, Smoothing, Surface, Texture, Up, look_at,
};

/// A square with a chequered texture.
fn floor() -> Result<Mesh, Error> {
    let shade = |texel: usize| if (texel / 64 / 8 + texel % 64 / 8).is_multiple_of(2) { 220 } else { 90 };
    let texels = (0..64 * 64).map(|texel| [shade(texel), shade(texel), shade(texel), 255]).collect();
    let material = Material::new(Finish::white())?.with_map(Slot::Color, Texture::from(Picture::new(64, 64, texels)?));
    let uvs = Attribute::per_vertex(&[[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 0.0]]);
    let surface =
        Surface { materials: vec![Arc::new(material)], uvs: [Some(Arc::new(uvs)), None], ..Surface::default() };
    let corners = [[-3.0, 0.0, -3.0], [-3.0, 0.0, 3.0], [3.0, 0.0, 3.0], [3.0, 0.0, -3.0]];
    Ok(Mesh::with_surface(&corners, [[0, 1, 2], [0, 2, 3]], surface)?)
}

/// A glossy red pyramid with flat faces.
fn pyramid() -> Result<Mesh, Error> {
    let material = Material::new(Finish { color: [0.8, 0.1, 0.05, 1.0], roughness: 0.3, ..Finish::default() })?;
    let surface = Surface { materials: vec![Arc::new(material)], smoothing: Smoothing::Flat, ..Surface::default() };
    let corners = [[-0.6, 0.0, -0.6], [-0.6, 0.0, 0.6], [0.6, 0.0, 0.6], [0.6, 0.0, -0.6], [0.0, 1.3, 0.0]];
    Ok(Mesh::with_surface(&corners, [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]], surface)?)
}

fn render_into(folder: &Path) -> Result<(), Error> {
    let mut scene = Scene::new();
    scene.add(&floor()?);
    let pyramid = pyramid()?;
    for x in [-1.0, 1.0] {
        scene.add(Object::new(&pyramid).with_pose(Pose::from_translation([x, 0.0, 0.0])?));
    }
    scene.add_light(Light::new(Emitter::Directional { direction: [0.8, -1.0, -0.3] }, 2.5)?.with_shadows(true));
    scene.lighting.set_ambient(Some(0.2))?;

    let size = [640, 480];
    let pose = look_at([1.5, 3.0, 5.0], [0.0, 0.3, 0.0], Up::Y)?;
    let camera = Camera::perspective(size[0], size[1], 45.0)?.with_pose(pose)?;
    let frame = scene.render(&camera, [Output::Color, Output::Depth])?;
    Image::color(size, frame.color().unwrap_or_default()).save(folder.join("color.png"), Image::STEPS_PER_UNIT)?;
    Image::depth(size, frame.depth().unwrap_or_default()).save(folder.join("depth.exr"), Image::STEPS_PER_UNIT)?;
    Ok(())
}

fn main() -> Result<(), Error> {
    render_into(Path::new("."))
}

#[test]
fn the_saved_depth_sees_the_floor_in_its_middle() {
    let folder = tempfile::tempdir().unwrap();
    render_into(folder.path()).unwrap();
    let zwrite::Samples::F32(depth) = zwrite::read_image(&folder.path().join("depth.exr"), 1.0).unwrap().samples else {
        panic!("depth is stored as floats")
    };
    // The ray to the target goes on to the floor, 3 / 2.7 times as far.
    let expected = (1.5f32.powi(2) + 2.7f32.powi(2) + 25.0).sqrt() * 3.0 / 2.7;
    assert!((depth[240 * 640 + 320] - expected).abs() < 0.02);
}
