//! The same input gives the same bytes, whatever the instruction set, thread count, tree, culling, batch or other
//! outputs.

use std::sync::Mutex;

use fastrand::Rng;
use glam::{DAffine3, DMat3, DVec3};
use strum::VariantArray;
use zwrite::{
    Camera, Emitter, Frame, Lens, Light, Mesh, Object, Options, Output, Render, Scene, SimdLevel, SplatSize, Surface,
    look_at,
};

use crate::geometry::GEOMETRY;
use crate::random;

/// Held while settings are changed. Other tests may run meanwhile with whatever is set, which changes nothing for them.
static SETTINGS: Mutex<()> = Mutex::new(());

/// Checks that `work` gives one result with every instruction set that this processor has, on 1, 2 and 5 threads.
pub(crate) fn on_every_machine<T: PartialEq>(work: impl Fn() -> T) -> T {
    let (_settings, first) = (SETTINGS.lock(), work());
    for (level, threads) in SimdLevel::available()
        .zip([1, 5, 2].into_iter().cycle())
        .chain([(zwrite::simd(), 1), (zwrite::simd(), 5)])
        .collect::<Vec<_>>()
    {
        assert_eq!(zwrite::set_simd(level), level);
        zwrite::set_threads(threads).unwrap();
        assert!(work() == first, "{level} on {threads} threads differs");
    }
    zwrite::set_threads(2).unwrap();
    first
}

fn without_culling(mut options: Options) -> Options {
    options.draw_everything = true;
    options
}

/// Renders on every machine, and with culling off. By then the meshes have had both of their trees.
fn check(scene: &Scene, camera: &Camera, options: Options) -> Frame {
    let frame = on_every_machine(|| scene.render(camera, &options).unwrap());
    assert!(scene.render(camera, without_culling(options)).unwrap() == frame, "culling changes the picture");
    frame
}

#[test]
fn geometry_is_the_same_everywhere() {
    for (mut rng, count) in (0..12).map(|seed| (Rng::with_seed(seed), if seed < 10 { 600 } else { 4200 })) {
        let (scene, camera) = (random::scene(&mut rng, count, random::plain), random::camera(&mut rng, 421, 263));
        let all = check(&scene, &camera, GEOMETRY.into());
        assert!(all.stats.covered_pixels > 0);
        assert_eq!(check(&scene, &camera, Output::Depth.into()).depth(), all.depth());
        assert!(scene.render_batch([&camera; 9], GEOMETRY).unwrap().iter().all(|frame| *frame == all));
    }
}

#[test]
fn a_mesh_of_many_triangles_a_pixel_is_the_same_everywhere() {
    let mut rng = Rng::with_seed(1);
    for (centre, narrow) in
        [(DVec3::ZERO, true), (DVec3::new(40.0, -9.0, 3.0), true), (DVec3::new(5e6, 3e5, 0.0), false)]
    {
        let (mut vertices, faces) = random::ball(&mut rng, 360, centre);
        vertices.iter_mut().flatten().filter(|_| narrow).for_each(|value| *value = f64::from(*value as f32));
        let mut scene = Scene::new();
        let matrix3 = random::rotation(&mut rng) * DMat3::from_diagonal(DVec3::new(1.0, 0.7, -1.2));
        let pose = DAffine3 { matrix3, translation: -(matrix3 * centre) };
        scene.add(Object::new(&Mesh::new(&vertices, faces).unwrap()).with_pose(pose.try_into().unwrap()));

        let mut cameras = [40, 150, 90].map(|size| random::camera(&mut rng, size, size)).to_vec();
        let outside = look_at([0.5, 1.0, 3.0], [0.0; 3], DVec3::Y).unwrap();
        cameras.push(Camera::orthographic(170, 150, 2.5).unwrap().with_pose(outside).unwrap());
        cameras.push(Camera::perspective(260, 200, 60.0).unwrap().with_pose(outside).unwrap());
        for camera in &cameras {
            assert!(check(&scene, camera, [Output::Depth, Output::TriangleId].into()).stats.covered_pixels > 0);
        }
    }
}

#[test]
fn a_large_mesh_keeps_its_picture_at_any_scale_when_it_gets_its_best_tree() {
    let (vertices, faces) = random::ball(&mut Rng::with_seed(2), 360, DVec3::ZERO);
    for scale in [3e-10, 1e12] {
        let mut scene = Scene::new();
        let vertices: Vec<_> = vertices.iter().map(|vertex| vertex.map(|value| (value * scale) as f32)).collect();
        scene.add(&Mesh::new(&vertices, faces.clone()).unwrap());
        let pose = look_at([scale, 2.0 * scale, 3.0 * scale], [0.0; 3], DVec3::Y).unwrap();
        let camera = Camera::orthographic(200, 200, 3.0 * scale).unwrap().with_pose(pose).unwrap();
        let camera = camera.with_planes(Some(0.01 * scale), None).unwrap();
        let first = scene.render(&camera, Output::Depth).unwrap();
        assert!(first.stats.covered_pixels > 13_000);
        assert!(scene.render_batch([&camera; 8], Output::Depth).unwrap()[7] == first, "at {scale}");
    }
}

#[test]
fn dense_clouds_on_a_surface_are_the_same_everywhere() {
    let mut rng = Rng::with_seed(3);
    let mut scene = Scene::new();
    for size in [SplatSize::Pixels(2.0), SplatSize::Pixels(5.0)] {
        let point = |_| (random::vector(&mut rng) * DVec3::new(1.0, 1.0, 1e-4) + 2.0 * DVec3::Z).to_array();
        let points: Vec<_> = (0..60_000).map(point).collect();
        scene.add(&Mesh::point_cloud(&points, size, Surface::default()).unwrap());
    }
    scene.add(&Mesh::new(&[[-3.0, -3.0, 1.9998], [3.0, -3.0, 1.9999], [0.0, 3.0, 2.0]], [[0, 1, 2]]).unwrap());
    let frame = check(&scene, &Camera::perspective(120, 90, 50.0).unwrap(), GEOMETRY.into());
    assert!((1..=3).all(|id| frame.object_id().unwrap().contains(&id)));
}

fn lit_scene(rng: &mut Rng) -> Scene {
    let mut scene = random::scene(rng, 120, random::dressed);
    let points: Vec<[f64; 3]> = (0..300).map(|_| random::vector(rng).into()).collect();
    for size in [SplatSize::Pixels(2.0), SplatSize::World(0.04)] {
        scene.add(&Mesh::point_cloud(&points, size, Surface::default()).unwrap());
    }
    scene
}

#[test]
fn colour_is_the_same_everywhere() {
    for (seed, samples) in [1, 4, 2, 8].into_iter().enumerate() {
        let mut rng = Rng::with_seed(20 + seed as u64);
        let (mut scene, camera) = (lit_scene(&mut rng), random::camera(&mut rng, 173, 141));
        if seed > 0 {
            let spot = Emitter::Spot {
                position: [0.0, 3.0, 0.0],
                direction: [0.1, -1.0, 0.0],
                inner_degrees: 10.0,
                outer_degrees: 40.0,
            };
            scene.add_light(
                Light::new(spot, 20.0).unwrap().with_shadows(true).with_texture(random::texture(&mut rng)).unwrap(),
            );
            scene.add_light(
                Light::new(Emitter::Directional { direction: [1.0, -1.0, 0.3] }, 2.0).unwrap().with_shadows(true),
            );
            scene.lighting.set_ambient(Some(0.2)).unwrap();
        }
        let options =
            |outputs: &[Output]| Options::new(outputs.iter().copied()).with_antialias(samples).with_ssao(seed != 2);
        let all = check(&scene, &camera, options(Output::VARIANTS));
        assert!(all.stats.shaded > 1000);
        for output in [Output::Color, Output::Depth, Output::Albedo] {
            assert!(
                scene.render(&camera, options(&[output])).unwrap().bytes(output) == all.bytes(output),
                "{output} alone differs"
            );
        }
    }
}

#[test]
fn the_instruction_set_may_change_during_a_render() {
    let mut rng = Rng::with_seed(20);
    let (scene, camera) = (lit_scene(&mut rng), random::camera(&mut rng, 173, 141));
    let render = || scene.render(&camera, [Output::Depth, Output::Color]).unwrap();
    let (_settings, first) = (SETTINGS.lock(), render());
    std::thread::scope(|scope| {
        let renders = scope.spawn(|| (0..4).all(|_| render() == first));
        while !renders.is_finished() {
            SimdLevel::available().for_each(|level| assert_eq!(zwrite::set_simd(level), level));
        }
        assert!(renders.join().unwrap());
    });
}

#[test]
fn lenses_are_the_same_everywhere() {
    let lenses = [
        (Lens::opencv(&[-0.3, 0.1, 0.002, -0.001]), 200.0),
        (Lens::fisheye([0.02, -0.01, 0.0, 0.0]), 60.0),
        (Lens::opencv(&[-0.4, 0.0, 0.0, 0.0]), 150.0),
    ];
    for (seed, (lens, focal)) in (30..).zip(lenses) {
        let mut rng = Rng::with_seed(seed);
        let (scene, pose) = (lit_scene(&mut rng), random::camera(&mut rng, 9, 9).cam_to_world());
        let camera = Camera::from_intrinsics([[focal, 0.0, 121.0], [0.0, focal, 88.5], [0.0, 0.0, 1.0]], 250, 170)
            .unwrap()
            .with_pose(pose)
            .unwrap();
        let camera = camera.with_lens(lens.unwrap()).unwrap().with_planes(Some(0.3), Some(3.5)).unwrap();
        assert!(check(&scene, &camera, Options::new(Output::VARIANTS.iter().copied())).stats.covered_pixels > 1000);
    }
}
