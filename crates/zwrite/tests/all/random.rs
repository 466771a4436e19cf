//! Seeded scenes and cameras, and a few plain shapes.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use glam::{DAffine3, DMat3, DQuat, DVec3};
use zwrite::{
    AlphaMode, Attribute, Camera, Finish, Material, Mesh, Object, Picture, Scene, Slot, Surface, Texture, look_at,
};

/// From −1 to 1.
pub(crate) fn signed(rng: &mut Rng) -> f64 {
    2.0 * rng.f64() - 1.0
}

/// From a range of positive values, with every factor of ten as likely as any other.
pub(crate) fn log_uniform(rng: &mut Rng, range: Range<f64>) -> f64 {
    range.start * (range.end / range.start).powf(rng.f64())
}

pub(crate) fn vector(rng: &mut Rng) -> DVec3 {
    DVec3::new(signed(rng), signed(rng), signed(rng))
}

pub(crate) fn rotation(rng: &mut Rng) -> DMat3 {
    DMat3::from_quat(DQuat::from_scaled_axis(3.0 * vector(rng)))
}

/// Triangles of every size, from specks to far larger than the unit cube that they lie round. Some are slivers.
pub(crate) fn triangles(rng: &mut Rng, count: usize, largest: f64) -> (Vec<[f64; 3]>, Vec<[u32; 3]>) {
    let mut vertices = Vec::new();
    for _ in 0..count {
        let (centre, size, thinness) =
            (vector(rng), largest * 0.002f64.powf(rng.f64().sqrt()), if rng.u8(..6) == 0 { 0.01 } else { 1.0 });
        let (along, across) = (vector(rng) * size, vector(rng) * size * thinness);
        vertices.extend([centre - along, centre + along, centre + across].map(|corner| corner.to_array()));
    }
    (vertices, (0..count as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect())
}

/// A few meshes, in `f32` and in `f64`, each in several sheared and mirrored poses.
pub(crate) fn scene(rng: &mut Rng, count: usize, surface: impl Fn(&mut Rng, usize) -> Surface) -> Scene {
    let mut scene = Scene::new();
    for narrow in [true, false] {
        let (mut vertices, faces) = triangles(rng, count, 4.0);
        vertices.iter_mut().flatten().filter(|_| narrow).for_each(|value| *value = f64::from(*value as f32));
        let mesh = Mesh::with_surface(&vertices, faces, surface(rng, count)).unwrap();
        for _ in 0..2 {
            let scale = DVec3::new(if rng.bool() { 1.0 } else { -1.0 }, 0.5 + rng.f64(), 1.0);
            let pose = DAffine3 {
                matrix3: rotation(rng) * DMat3::from_diagonal(scale) * rotation(rng),
                translation: 0.5 * vector(rng),
            };
            scene.add(Object::new(&mesh).with_pose(pose.try_into().unwrap()));
        }
    }
    scene
}

pub(crate) fn plain(_: &mut Rng, _: usize) -> Surface {
    Surface::default()
}

pub(crate) fn texture(rng: &mut Rng) -> Texture {
    let (width, height) = (rng.usize(1..40), rng.usize(1..40));
    Picture::new(width, height, (0..width * height).map(|_| rng.u32(..).to_le_bytes()).collect()).unwrap().into()
}

/// Every attribute, and materials of every kind.
pub(crate) fn dressed(rng: &mut Rng, faces: usize) -> Surface {
    let mut attribute = || {
        Some(Arc::new(Attribute {
            values: (0..3 * faces).map(|_| [(); 4].map(|()| 0.3 + 0.7 * rng.f32())).collect(),
            corners: None,
        }))
    };
    let mut surface =
        Surface { colors: attribute(), normals: attribute(), uvs: [attribute(), None], ..Surface::default() };
    for (alpha_mode, depth_write) in [
        (AlphaMode::Opaque, true),
        (AlphaMode::Mask, true),
        (AlphaMode::Blend, true),
        (AlphaMode::Blend, false),
        (AlphaMode::Opaque, false),
    ] {
        let finish = Finish {
            alpha_mode,
            depth_write,
            alpha_cutoff: 0.3,
            metallic: rng.f32(),
            roughness: rng.f32(),
            ..Finish::white()
        };
        let slots = [Slot::Color, Slot::Normal, Slot::MetallicRoughness].into_iter();
        surface.materials.push(Arc::new(
            slots.fold(Material::new(finish).unwrap(), |material, slot| material.with_map(slot, texture(rng))),
        ));
    }
    Surface { face_materials: Some(Arc::new((0..faces).map(|_| rng.u32(..8).saturating_sub(3)).collect())), ..surface }
}

/// Outside such a scene or amid it; perspective with skew and a principal point anywhere, or orthographic.
pub(crate) fn camera(rng: &mut Rng, width: usize, height: usize) -> Camera {
    let focal = width as f64 * (0.4 + rng.f64());
    let (cx, cy) = (width as f64 * (0.5 + 0.7 * signed(rng)), height as f64 * (0.5 + 0.3 * signed(rng)));
    let camera = match rng.u8(..4) {
        0 => Camera::orthographic(width, height, 3.0),
        _ => Camera::from_intrinsics(
            [[focal, 0.1 * focal * signed(rng), cx], [0.0, focal * (1.0 + 0.2 * signed(rng)), cy], [0.0, 0.0, 1.0]],
            width,
            height,
        ),
    };
    let eye = vector(rng).normalize() * if rng.bool() { 3.0 } else { 0.6 };
    let (near, far) = (rng.bool().then_some(0.3), (rng.u8(..3) == 0).then_some(3.2));
    camera
        .unwrap()
        .with_pose(look_at(eye.into(), (0.2 * vector(rng)).into(), vector(rng)).unwrap())
        .unwrap()
        .with_planes(near, far)
        .unwrap()
}

/// A closed, bumpy ball of about unit radius round `centre`, whose faces look outwards.
pub(crate) fn ball(rng: &mut Rng, rings: u32, centre: DVec3) -> (Vec<[f64; 3]>, Vec<[u32; 3]>) {
    let mut vertices = vec![centre + DVec3::Z, centre - DVec3::Z];
    for (ring, step) in (1..rings).flat_map(|ring| (0..2 * rings).map(move |step| (ring, step))) {
        let [tilt, turn] = [ring, step].map(|count| std::f64::consts::PI * f64::from(count) / f64::from(rings));
        vertices.push(
            centre
                + DVec3::new(tilt.sin() * turn.cos(), tilt.sin() * turn.sin(), tilt.cos())
                    * (1.0 + 0.05 * signed(rng) / f64::from(rings)),
        );
    }
    let at = |ring: u32, step: u32| {
        if ring.is_multiple_of(rings) { ring / rings } else { 2 + (ring - 1) * 2 * rings + step % (2 * rings) }
    };
    let quads = (0..rings).flat_map(|ring| {
        (0..2 * rings).map(move |step| [at(ring, step), at(ring + 1, step), at(ring + 1, step + 1), at(ring, step + 1)])
    });
    let faces = quads.flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).filter(|[a, b, c]| a != b && b != c && a != c);
    (vertices.into_iter().map(Into::into).collect(), faces.collect())
}
