//! Geometry over the whole range that the README promises. Sizes, distances and angles are drawn log-uniformly, and
//! degenerate positions on purpose.

use std::ops::Range;

use fastrand::Rng;
use glam::{DAffine3, DMat3, DVec2, DVec3};
use zwrite::{Camera, Lens, Mesh, Object, Options, Output, Render, Scene, look_at};

use crate::beams::{Beams, Ray, Shown};
use crate::random::{self, log_uniform};

const WIDTH: usize = 48;
const HEIGHT: usize = 36;
/// How far from a pixel's centre the README allows its ray to be, in pixels, without a lens and with one.
const PINHOLE_ERROR: f64 = 1.0 / 128.0;
const LENS_ERROR: f64 = 0.02;
/// The distances that the README promises, in metres.
const DISTANCES: Range<f64> = 1e-4..1e5;

/// The ray through an image point. The only lens here is the equidistant fisheye, whose rays have unit length.
fn ray(camera: &Camera, point: DVec2) -> Ray {
    let on_plane = DMat3::from_cols_array_2d(&camera.intrinsics()).transpose().inverse() * point.extend(1.0);
    if camera.is_orthographic() {
        return Ray { origin: on_plane.with_z(0.0), direction: DVec3::Z };
    }
    let angle = on_plane.truncate().length();
    let bent = (on_plane.truncate().normalize_or_zero() * angle.sin()).extend(angle.cos());
    Ray { origin: DVec3::ZERO, direction: if camera.lens().is_some() { bent } else { on_plane } }
}

/// Checks every pixel against the reference, and that culling changes none. Returns how many are covered.
fn check(scene: &Scene, camera: &Camera, seed: u64) -> u64 {
    let mut options = Options::new([Output::Depth, Output::Distance, Output::ObjectId, Output::TriangleId]);
    let frame = scene.render(camera, &options).unwrap();
    assert!(scene.render(camera, Output::Depth).unwrap().depth() == frame.depth(), "seed {seed}: depth alone differs");
    options.draw_everything = true;
    assert!(scene.render(camera, &options).unwrap() == frame, "seed {seed}: culling changes the picture");

    let beams = Beams::new(scene, camera);
    let error = if camera.lens().is_some() { LENS_ERROR } else { PINHOLE_ERROR };
    let depths = if camera.lens().is_some() { frame.distance() } else { frame.depth() };
    for (pixel, &depth) in depths.unwrap().iter().enumerate() {
        let centre = DVec2::new((pixel % camera.width()) as f64, (pixel / camera.width()) as f64);
        let corners = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
        let beam = corners.map(|corner| ray(camera, centre + DVec2::from(corner) * error));
        let id = frame.object_id().unwrap()[pixel];
        let triangle = frame.triangle_id().unwrap()[pixel] as usize;
        let shown = (id != 0).then_some(Shown { id, triangle, depth: depth.into() });
        if let Err(fault) = beams.check(&beam, shown) {
            panic!("seed {seed}, pixel {centre}: {fault}");
        }
    }
    frame.stats.covered_pixels
}

/// Checks the view that each seed makes, and that a fair share of all their pixels see something.
fn check_seeds(seeds: u64, view: impl Fn(&mut Rng) -> (Scene, Camera)) {
    let mut covered = 0;
    let mut pixels = 0;
    for seed in 0..seeds {
        let (scene, camera) = view(&mut Rng::with_seed(seed));
        covered += check(&scene, &camera, seed);
        pixels += (camera.width() * camera.height()) as u64;
    }
    assert!(10 * covered > pixels, "only {covered} pixels are covered");
}

fn with_focal(focal: f64) -> Camera {
    let centre = [WIDTH, HEIGHT].map(|side| (side / 2) as f64);
    Camera::from_intrinsics([[focal, 0.0, centre[0]], [0.0, focal, centre[1]], [0.0, 0.0, 1.0]], WIDTH, HEIGHT).unwrap()
}

/// From 179° to a thousandth of a degree.
fn pinhole(rng: &mut Rng) -> Camera {
    with_focal(if rng.bool() { log_uniform(rng, 10.0..300.0) } else { log_uniform(rng, 0.15..2e6) })
}

/// Its corners lie up to 179° off the axis.
fn fisheye(rng: &mut Rng) -> Camera {
    with_focal(log_uniform(rng, 9.6..60.0)).with_lens(Lens::fisheye([0.0; 4]).unwrap()).unwrap()
}

/// A camera anywhere, with some triangles at about `distance` that cross its view. They are from a few pixels wide to
/// far larger than their distance, and some are seen almost or exactly edge-on.
fn amid_triangles(rng: &mut Rng, camera: Camera, distance: f64) -> (Scene, Camera) {
    let translation = random::vector(rng) * distance * log_uniform(rng, 1e-3..1e4);
    let cam_to_world = DAffine3 { matrix3: random::rotation(rng), translation };
    let mut scene = Scene::new();
    for _ in 0..rng.usize(1..5) {
        let point = DVec2::new(rng.f64() * camera.width() as f64, rng.f64() * camera.height() as f64);
        let depth = distance * (0.5 + rng.f64());
        let [centre, beside] = [point, point + 0.5].map(|point| {
            let Ray { origin, direction } = ray(&camera, point);
            origin + direction.normalize() * depth
        });
        let size = log_uniform(rng, centre.distance(beside).min(distance) * 8.0..DISTANCES.end.max(100.0 * distance));

        let sight = ray(&camera, point).direction.normalize();
        let tilt_cosine = [1.0, rng.f64(), log_uniform(rng, 1e-9..1.0), 0.0][rng.usize(..4)];
        let across = sight.cross(random::vector(rng)).normalize();
        let along = sight * (1.0 - tilt_cosine * tilt_cosine).sqrt() + sight.cross(across) * tilt_cosine;
        let mut in_plane = || (across * random::signed(rng) + along * random::signed(rng)) * size;
        let [first, second] = [in_plane(), in_plane()];
        // The diagonal that the two triangles share runs through the view.
        let quad = [first, second, -first * rng.f64(), -second].map(|offset| centre + offset);

        // Half of the meshes are placed by their pose, and half are rounded to `f32`.
        let pose = if rng.bool() { cam_to_world } else { DAffine3::IDENTITY };
        let mut vertices = quad.map(|corner| (pose.inverse() * cam_to_world).transform_point3(corner));
        if rng.bool() {
            vertices = vertices.map(|vertex| vertex.as_vec3().as_dvec3());
        }
        let mesh = Mesh::new(&vertices.map(|vertex| vertex.to_array()), [[0, 1, 2], [0, 2, 3]]).unwrap();
        scene.add(Object::new(&mesh).with_pose(pose.try_into().unwrap()));
    }
    (scene, camera.with_pose(cam_to_world.try_into().unwrap()).unwrap())
}

/// A camera over a square floor, exactly in its plane, or on the diagonal where its two triangles meet. It may look
/// level, so that the horizon runs through a row of pixel centres.
fn over_a_floor(rng: &mut Rng, camera: Camera) -> (Scene, Camera) {
    let half_side = log_uniform(rng, 1.0..1e6);
    let corners =
        [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|[x, z]| [x * half_side, 0.0, z * half_side]);
    let mut scene = Scene::new();
    scene.add(&Mesh::new(&corners, [[0, 1, 2], [0, 2, 3]]).unwrap());

    let height = if rng.u8(..5) == 0 { 0.0 } else { log_uniform(rng, 1e-13..10.0) };
    let mut eye = (random::vector(rng) * log_uniform(rng, 1e-3..half_side)).with_y(height);
    if rng.u8(..4) == 0 {
        eye.z = eye.x;
    }
    let sight = random::vector(rng).with_y(if rng.bool() { 0.0 } else { -rng.f64() });
    (scene, camera.with_pose(look_at(eye.into(), (eye + sight).into(), DVec3::Y).unwrap()).unwrap())
}

#[test]
fn pinholes_of_any_angle_are_right_amid_triangles_of_any_size() {
    check_seeds(400, |rng| {
        let camera = pinhole(rng);
        let distance = log_uniform(rng, DISTANCES);
        amid_triangles(rng, camera, distance)
    });
}

#[test]
fn the_longest_images_are_right_to_their_ends() {
    check_seeds(150, |rng| {
        let mut size = [log_uniform(rng, 1000.0..16384.0) as usize, 1];
        rng.shuffle(&mut size);
        let [cx, cy] = [(); 2].map(|()| rng.f64() * size[0].max(size[1]) as f64);
        let focal = log_uniform(rng, 100.0..1e5);
        let camera = Camera::from_intrinsics([[focal, 0.0, cx], [0.0, focal, cy], [0.0, 0.0, 1.0]], size[0], size[1]);
        let distance = log_uniform(rng, DISTANCES);
        amid_triangles(rng, camera.unwrap(), distance)
    });
}

#[test]
fn fisheyes_are_right_amid_triangles_of_any_size() {
    check_seeds(400, |rng| {
        let camera = fisheye(rng);
        let distance = log_uniform(rng, DISTANCES);
        amid_triangles(rng, camera, distance)
    });
}

#[test]
fn orthographic_cameras_at_any_distance_are_right_amid_triangles_of_any_size() {
    check_seeds(400, |rng| {
        let distance = log_uniform(rng, DISTANCES);
        let camera = Camera::orthographic(WIDTH, HEIGHT, distance * log_uniform(rng, 1e-6..1e2)).unwrap();
        amid_triangles(rng, camera, distance)
    });
}

#[test]
fn a_floor_of_any_size_is_right_from_any_height() {
    check_seeds(400, |rng| {
        let camera = if rng.u8(..3) == 0 { fisheye(rng) } else { pinhole(rng) };
        over_a_floor(rng, camera)
    });
}

#[test]
fn an_orthographic_picture_stays_put_as_its_camera_backs_away() {
    for mut rng in (0..6).map(Rng::with_seed) {
        let scene = random::scene(&mut rng, 40, random::plain);
        let matrix3 = random::rotation(&mut rng);
        let from = |distance: f64| {
            let pose = DAffine3 { matrix3, translation: -matrix3.z_axis * distance };
            let camera = Camera::orthographic(320, 240, 3.0).unwrap().with_pose(pose.try_into().unwrap()).unwrap();
            scene.render(&camera, [Output::ObjectId, Output::TriangleId]).unwrap()
        };
        let near = from(20.0);
        assert!(near.stats.covered_pixels > 5000);
        for distance in [1e2, 1e3, 1e4, 1e5] {
            let far = from(distance);
            assert!(far.object_id() == near.object_id() && far.triangle_id() == near.triangle_id(), "from {distance}");
        }
    }
}

#[test]
fn a_closed_room_has_no_crack_for_an_eye_beside_its_wall_edge_or_corner() {
    let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]
        .map(|[a, b, c, d]| [[a, b, c], [a, c, d]])
        .concat();
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let side = log_uniform(rng, 1.0..DISTANCES.end);
        let corners = zwrite_core::geometry::corners([DVec3::ZERO, DVec3::splat(side)]).map(|corner| corner.to_array());
        let mut scene = Scene::new();
        scene.add(&Mesh::new(&corners, faces.clone()).unwrap());

        let translation = DVec3::from([(); 3].map(|()| log_uniform(rng, DISTANCES.start..side / 2.0)));
        let pose = DAffine3 { matrix3: random::rotation(rng), translation };
        let camera = if seed % 3 == 0 { fisheye(rng) } else { pinhole(rng) };
        let camera = camera.with_pose(pose.try_into().unwrap()).unwrap();
        assert_eq!(check(&scene, &camera, seed), (WIDTH * HEIGHT) as u64, "seed {seed}");
    }
}
