//! The tie rule between coplanar faces with different corners.

use std::sync::Arc;

use fastrand::Rng;
use glam::{DAffine3, DMat3, DVec2, DVec3};
use zwrite::{
    AlphaMode, Camera, Compare, Finish, Frame, Lens, Material, Mesh, Method, Object, Options, Output, Render, Scene,
    Surface, look_at,
};

use crate::machines::on_every_machine;
use crate::random::{self, log_uniform};

/// A plane somewhere in the world, and a camera that sees its front.
struct Setting {
    /// From the plane's own axes, in which it is z = 0 and the camera sees about the unit square.
    to_world: DAffine3,
    camera: Camera,
    /// Whether vertices are rounded to `f32`, as in most files.
    rounded: bool,
}

impl Setting {
    /// The camera is of any kind, and looks at the plane from straight above down to `least_cosine`.
    fn new(rng: &mut Rng, least_cosine: f64) -> Self {
        let scale = log_uniform(rng, 1e-3..1e4);
        let to_world = DAffine3 { matrix3: random::rotation(rng) * scale, translation: random::vector(rng) * scale };
        let cosine = log_uniform(rng, least_cosine..1.0);
        let eye = (DVec2::from_angle(7.0 * rng.f64()) * (1.0 - cosine * cosine).sqrt()).extend(cosine) * 2.5;
        let pose = look_at(to_world.transform_point3(eye).into(), to_world.translation.into(), random::vector(rng));
        let camera = match rng.u8(..5) {
            0 => Camera::orthographic(160, 120, 2.0 * scale),
            1 => Camera::perspective(160, 120, 50.0).unwrap().with_lens(Lens::fisheye([0.1, 0.0, 0.0, 0.0]).unwrap()),
            _ => Camera::perspective(160, 120, 50.0),
        };
        Self { to_world, camera: camera.unwrap().with_pose(pose.unwrap()).unwrap(), rounded: rng.bool() }
    }

    /// A square of `cells` × `cells` quads that lies `height` above the plane, facing the camera.
    fn square(&self, rng: &mut Rng, half_side: f64, cells: u32, height: f64, finish: Finish) -> Object {
        let turn = DMat3::from_rotation_z(7.0 * rng.f64());
        let across = |i: u32| (2.0 * f64::from(i) / f64::from(cells) - 1.0) * half_side;
        let vertex = |x, y| {
            let exact = self.to_world.transform_point3(turn * DVec3::new(across(x), across(y), height));
            if self.rounded { exact.as_vec3().as_dvec3().to_array() } else { exact.to_array() }
        };
        let vertices: Vec<_> =
            (0..=cells).flat_map(|y| (0..=cells).map(move |x| (x, y))).map(|(x, y)| vertex(x, y)).collect();
        let firsts = (0..cells).flat_map(|y| (0..cells).map(move |x| y * (cells + 1) + x));
        let faces: Vec<_> =
            firsts.flat_map(|i| [[i, i + 1, i + cells + 2], [i, i + cells + 2, i + cells + 1]]).collect();
        let surface = Surface { materials: vec![Arc::new(Material::new(finish).unwrap())], ..Surface::default() };
        Object::new(&Mesh::with_surface(&vertices, faces, surface).unwrap())
    }

    /// A small square and a large one in the plane, each cut in its own way, in either order.
    fn two_squares(&self, rng: &mut Rng, finishes: [Finish; 2]) -> [Object; 2] {
        let mut half_sides = [0.3 + 0.5 * rng.f64(), log_uniform(rng, 1.0..4.0)];
        rng.shuffle(&mut half_sides);
        let cells = [(); 2].map(|()| log_uniform(rng, 1.0..120.0) as u32);
        [0, 1].map(|i| self.square(rng, half_sides[i], cells[i], 0.0, finishes[i]))
    }

    fn render(&self, objects: &[Object], options: impl Into<Options>) -> Frame {
        let mut scene = Scene::new();
        for object in objects {
            scene.add(object.clone());
        }
        scene.render(&self.camera, options).unwrap()
    }

    /// The pixels that each of two objects covers when it is alone.
    fn overlap(&self, objects: &[Object; 2]) -> Vec<usize> {
        let mut options = Options::new([Output::Mask]);
        options.solid = true;
        let [first, second] = objects.clone().map(|object| self.render(&[object], &options));
        let both = |&pixel: &usize| first.mask().unwrap()[pixel] && second.mask().unwrap()[pixel];
        (0..first.width() * first.height()).filter(both).collect()
    }

    /// How many pixels two objects share, and how many of those the later one wins.
    fn contest(&self, objects: &[Object; 2], options: Options) -> [usize; 2] {
        let frame = self.render(objects, options);
        let overlap = self.overlap(objects);
        [overlap.len(), overlap.iter().filter(|&&pixel| frame.object_id().unwrap()[pixel] == 2).count()]
    }
}

fn unlit(color: [f32; 4]) -> Finish {
    Finish { color, unlit: true, ..Finish::white() }
}

const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
const GREEN: [f32; 4] = [0.0, 1.0, 0.0, 1.0];

#[test]
fn the_earlier_of_two_coplanar_faces_wins_every_pixel() {
    let mut shared = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let setting = Setting::new(rng, 0.05);
        let alpha_modes = [(); 2].map(|()| [AlphaMode::Opaque, AlphaMode::Mask, AlphaMode::Blend][rng.usize(..3)]);
        let squares = setting.two_squares(rng, alpha_modes.map(|alpha_mode| Finish { alpha_mode, ..Finish::white() }));
        let [overlap, lost] = setting.contest(&squares, Output::ObjectId.into());
        assert_eq!(lost, 0, "seed {seed}, of {overlap}");
        shared += overlap;
    }
    assert!(shared > 100_000);
}

#[test]
fn a_quad_that_is_doubled_along_its_other_diagonal_shows_its_front_from_either_side() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let setting = Setting::new(rng, 0.05);
        let corners = [[-1.0, -0.7], [0.9, -0.8], [1.0, 0.6], [-0.8, 0.9]].map(|[x, y]| {
            let exact = setting.to_world.transform_point3(DVec3::new(x, y, 0.0));
            exact.as_vec3().to_array()
        });
        let fronts = [[0, 1, 2], [0, 2, 3]];
        let backs = [[3, 1, 0], [3, 2, 1]];
        for (faces, front_rows) in [([fronts, backs], 0..2), ([backs, fronts], 2..4)] {
            let object = Object::new(&Mesh::new(&corners, faces.concat()).unwrap());
            let frame = setting.render(&[object], Output::TriangleId);
            let fronts_shown = frame.triangle_id().unwrap().iter().filter(|&row| front_rows.contains(row)).count();
            assert!(fronts_shown > 100 && fronts_shown as u64 == frame.stats.covered_pixels, "seed {seed}");
        }
    }
}

#[test]
fn a_quad_with_six_decimals_shows_its_front_from_near_and_far() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let turn = random::rotation(rng);
        let corners = [[-1.0, -0.7], [0.9, -0.8], [1.0, 0.6], [-0.8, 0.9]]
            .map(|[x, y]| ((turn * DVec3::new(x, y, 0.0) * 0.03e6).round() / 1e6).to_array());
        let mut scene = Scene::new();
        scene.add(&Mesh::new(&corners, [[3, 1, 0], [3, 2, 1], [0, 1, 2], [0, 2, 3]]).unwrap());
        for distance in [0.1, 1.0, 1e2, 1e4] {
            let eye = turn * DVec3::new(0.3, 0.2, 1.0) * distance;
            let is_perspective = distance < 1.0 && seed % 2 == 0;
            let camera =
                if is_perspective { Camera::perspective(60, 60, 45.0) } else { Camera::orthographic(60, 60, 0.08) };
            let camera = camera.unwrap();
            let camera = camera.with_pose(look_at(eye.into(), [0.0; 3], turn.y_axis).unwrap()).unwrap();
            let frame = scene.render(&camera, Output::TriangleId).unwrap();
            let fronts_shown = frame.triangle_id().unwrap().iter().filter(|&&row| row >= 2).count();
            assert!(fronts_shown > 500 && fronts_shown as u64 == frame.stats.covered_pixels, "seed {seed}, {distance}");
        }
    }
}

#[test]
fn a_face_that_is_really_nearer_wins_though_it_is_later() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let setting = Setting::new(rng, 0.05);
        // The gap is four millionths of the distance.
        let squares =
            [(1.0, 0.0), (0.6, 1e-5)].map(|(half, height)| setting.square(rng, half, 3, height, Finish::white()));
        let [overlap, won] = setting.contest(&squares, Output::ObjectId.into());
        assert!(overlap > 50 && won == overlap, "seed {seed}: {won} of {overlap}");
    }
}

#[test]
fn a_decal_that_is_lifted_off_a_huge_ramp_shows() {
    let ramp = |half: f64, lift: f64| {
        let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
        let vertices = corners.map(|[x, y]| [x * half, y * half, 5.0 - lift + (x + y) * half / 4.0]);
        Mesh::new(&vertices, [[0, 1, 2], [0, 2, 3]]).unwrap()
    };
    let camera = Camera::perspective(40, 40, 10.0).unwrap();
    for (lift, winner) in [(0.0, 1), (5e-5, 2)] {
        let mut scene = Scene::new();
        scene.add(&ramp(4096.0, 0.0));
        scene.add(&ramp(1.0, lift));
        assert_eq!(scene.render(&camera, Output::ObjectId).unwrap().object_id().unwrap(), [winner; 40 * 40]);
    }
}

#[test]
fn colour_has_no_speckle_with_any_number_of_samples() {
    for (seed, samples) in (0..30).zip([1, 4, 8].into_iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let setting = Setting::new(rng, 0.05);
        let floor = setting.square(rng, 1.5, 2, 0.0, unlit(RED));
        let rug = setting.square(rng, 0.8, 7, 0.0, unlit(GREEN));
        let options = Options::new([Output::Color]).with_antialias(samples);
        let alone = setting.render(std::slice::from_ref(&floor), &options);
        assert!(setting.render(&[floor, rug], &options).color() == alone.color(), "seed {seed}");
    }
}

#[test]
fn a_blended_or_depth_tested_decal_shows_all_over() {
    let decals = [
        (Finish { alpha_mode: AlphaMode::Blend, ..unlit(GREEN) }, GREEN),
        (Finish { depth_write: false, compare: Compare::LessEqual, ..unlit(GREEN) }, GREEN),
        (Finish { compare: Compare::Equal, ..unlit(GREEN) }, GREEN),
        (Finish { depth_write: false, compare: Compare::Less, ..unlit(GREEN) }, RED),
    ];
    for (seed, (decal, expected)) in (0..40).zip(decals.into_iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let setting = Setting::new(rng, 0.05);
        let squares = setting.two_squares(rng, [unlit(RED), decal]);
        let frame = setting.render(&squares, Options::new([Output::Color]).with_antialias(1));
        let expected = expected.map(|channel| (channel * 255.0) as u8);
        let overlap = setting.overlap(&squares);
        assert!(
            !overlap.is_empty() && overlap.iter().all(|&pixel| frame.color().unwrap()[pixel] == expected),
            "seed {seed}"
        );
    }
}

#[test]
fn coplanar_faces_are_one_layer() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let setting = Setting::new(rng, 0.05);
        let squares = setting.two_squares(rng, [Finish::white(); 2]);
        let layer = |layer| setting.render(&squares, Options::new([Output::ObjectId]).with_layer(layer));
        assert_eq!(layer(1).stats.covered_pixels, 0, "seed {seed}");
        assert!(layer(-1).object_id() == layer(0).object_id(), "seed {seed}");
    }
}

#[test]
fn the_methods_with_a_depth_test_keep_the_rule() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let setting = Setting::new(rng, 0.05);
        let squares = setting.two_squares(rng, [Finish::white(); 2]);
        let methods = [Method::Zbuffer, Method::Prepass, Method::ScanlineZbuffer, Method::Scanline];
        for method in methods.into_iter().filter(|_| setting.camera.lens().is_none()) {
            let [overlap, lost] = setting.contest(&squares, Options::new([Output::ObjectId]).with_method(method));
            assert!(overlap > 0 && lost == 0, "{method} with seed {seed}: {lost} of {overlap}");
        }
    }
}

#[test]
fn a_stack_of_coplanar_faces_is_the_same_everywhere() {
    for seed in 0..6 {
        let rng = &mut Rng::with_seed(seed);
        let setting = Setting::new(rng, 0.01);
        let heights = [0.0, 0.0, 1e-7, -3e-7, 1e-6, 0.0, -1e-5];
        let stack: Vec<_> =
            (1..).zip(heights).map(|(i, height)| setting.square(rng, 1.0, i * i, height, Finish::white())).collect();
        let mut options = Options::new([Output::Depth, Output::ObjectId, Output::TriangleId]);
        let frame = on_every_machine(|| setting.render(&stack, &options));
        options.draw_everything = true;
        assert!(setting.render(&stack, &options) == frame, "culling changes the picture, with seed {seed}");
    }
}
