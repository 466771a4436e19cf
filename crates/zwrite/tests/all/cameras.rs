//! Cameras, lenses, and the questions that are asked through them.

use fastrand::Rng;
use glam::{DAffine3, DMat3, DVec3};
use zwrite::{Camera, Lens, Mesh, Occluders, Output, Pose, Render, Scene, SceneError, Up, orbit};

use crate::random;
use crate::reference::Caster;

#[test]
fn a_pose_must_be_rigid_but_for_a_uniform_scale() {
    let posed = |matrix3| {
        Camera::perspective(4, 4, 45.0).unwrap().with_pose(DAffine3 { matrix3, translation: DVec3::X }.try_into()?)
    };
    let turn = DMat3::from_rotation_y(0.4);
    assert!(
        posed(turn * 0.21)
            .unwrap()
            .cam_to_world()
            .affine()
            .abs_diff_eq(DAffine3 { matrix3: turn, translation: DVec3::X }, 1e-14)
    );
    assert_eq!(posed(turn * -1.0), Err(SceneError::NotRigid("mirrors")));
    assert_eq!(
        posed(turn * DMat3::from_diagonal(DVec3::new(1.0, 1.02, 1.0))),
        Err(SceneError::NotRigid("shears or scales unevenly"))
    );
    assert_eq!(posed(DMat3::from_diagonal(DVec3::new(1.0, 0.0, 1.0))), Err(SceneError::Singular("the pose")));
}

#[test]
fn an_orbit_sees_all_of_the_scene_and_fills_the_image() {
    let scene = random::scene(&mut Rng::with_seed(1), 30, random::plain);
    for (up, [width, height]) in [(Up::Y, [200, 100]), (Up::Z, [90, 160])] {
        let corners = zwrite_core::geometry::corners(scene.bounds().unwrap().map(Into::into));
        let cameras = orbit(&scene, 7, &Camera::perspective(width, height, 45.0).unwrap(), up).unwrap();
        let off_centre = |[u, v, _]: [f64; 3]| {
            (2.0 * (u + 0.5) / width as f64 - 1.0).abs().max((2.0 * (v + 0.5) / height as f64 - 1.0).abs())
        };
        let farthest = cameras
            .iter()
            .flat_map(|camera| corners.map(|corner| off_centre(camera.project(corner.into()))))
            .fold(0.0, f64::max);
        assert!((farthest - 0.95).abs() < 1e-9, "{farthest}");
    }
}

#[test]
fn each_pixel_of_a_lens_has_its_own_ray_and_no_crack() {
    let mut rng = Rng::with_seed(2);
    for (lens, focal, all_formed) in [
        (Lens::opencv(&[-0.28, 0.07, 0.001, -0.002, 0.01]), 300.0, true),
        (Lens::opencv(&[0.5, -2.0, 0.0, 0.001, 1.5, 0.4, -1.9, 1.4, 0.002, 0.0, -0.001, 0.0]), 400.0, true),
        (Lens::opencv(&[-0.4, 0.0, 0.0, 0.0]), 250.0, false),
        (Lens::fisheye([0.01, 0.03, -0.01, 0.001]), 120.0, true),
        (Lens::fisheye([0.0; 4]), 50.0, false),
        (Lens::fisheye([0.0; 4]), 6.0, false),
    ] {
        for rings in [2, 12, 160] {
            let ((vertices, faces), mut scene) = (random::ball(&mut rng, rings, DVec3::ZERO), Scene::new());
            scene.add(&Mesh::new(&vertices, faces).unwrap());
            let pose = DAffine3 { matrix3: random::rotation(&mut rng), translation: 0.2 * random::vector(&mut rng) };
            let camera =
                Camera::from_intrinsics([[focal, 0.5, 190.3], [0.0, focal, 151.0], [0.0, 0.0, 1.0]], 400, 290).unwrap();
            let camera = camera.with_pose(pose.try_into().unwrap()).unwrap().with_lens(lens.clone().unwrap()).unwrap();
            let frame = scene
                .render(&camera, [Output::Depth, Output::Distance, Output::CameraXyz, Output::ObjectXyz, Output::Mask])
                .unwrap();
            let formed = camera.unproject_distance(&vec![1.0; 400 * 290]).unwrap();
            assert_eq!(formed.iter().all(|point| point[0].is_finite()), all_formed);
            for pixel in 0..400 * 290 {
                assert_eq!(
                    frame.mask().unwrap()[pixel],
                    formed[pixel][0].is_finite(),
                    "focal {focal}, {rings} rings, pixel {pixel}"
                );
                if frame.mask().unwrap()[pixel] {
                    let [seen, own] = [frame.camera_xyz(), frame.object_xyz()]
                        .map(|image| DVec3::from(image.unwrap()[pixel].map(f64::from)));
                    let ray = (DVec3::from(formed[pixel]) - pose.translation).normalize();
                    assert!((pose.matrix3 * seen).angle_between(ray) * focal < 0.02, "focal {focal}, pixel {pixel}");
                    assert!(
                        pose.transform_point3(seen).distance(own) < 0.01 / focal + 1e-5,
                        "focal {focal}, pixel {pixel}"
                    );
                    assert!((f64::from(frame.depth().unwrap()[pixel]) - seen.z.max(0.0)).abs() < 1e-5);
                    assert!((f64::from(frame.distance().unwrap()[pixel]) - seen.length()).abs() < 1e-5);
                }
            }
        }
    }
}

#[test]
fn points_are_visible_just_where_the_reference_finds_nothing_before_them() {
    for mut rng in (0..8).map(Rng::with_seed) {
        let (scene, camera) = (random::scene(&mut rng, 40, random::plain), random::camera(&mut rng, 60, 40));
        let (caster, mut points, mut expected) = (Caster::new(&scene, &camera), Vec::new(), Vec::new());
        for _ in 0..500 {
            let (u, v) = (rng.f64() * 59.0, rng.f64() * 39.0);
            let hits = caster.hits(u, v);
            for (layer, hit) in
                hits.iter().enumerate().filter(|(layer, hit)| *layer == 0 || hit.depth > hits[0].depth + 0.05)
            {
                points.push(camera.unproject([u, v, hit.depth]).map(|value| f64::from(value as f32)));
                expected.push(layer == 0);
            }
        }
        points.extend([camera.unproject([-3.0, 5.0, 1.0]), camera.unproject([5.0, 5.0, -1.0])]);
        expected.extend([false; 2]);
        assert!(expected.contains(&true) && scene.points_visible(&camera, &points).unwrap() == expected);
    }
}

#[test]
fn a_box_that_shows_is_never_called_hidden() {
    let (mut hidden, mut called_hidden) = (0, 0);
    for mut rng in (0..10).map(Rng::with_seed) {
        let (scene, camera) = (random::scene(&mut rng, 60, random::plain), random::camera(&mut rng, 150, 100));
        let depth = scene.render(&camera, Output::Depth).unwrap().depth().unwrap().to_vec();
        let (occluders, behind) =
            (Occluders::new(&camera, &depth).unwrap(), zwrite::Options::default().with_backdrop_depth(depth));
        for _ in 0..150 {
            let (centre, half) =
                (2.0 * random::vector(&mut rng), random::vector(&mut rng).abs() * 0.5 * rng.f64().powi(3));
            let (corners, mut alone) =
                (zwrite_core::geometry::corners([-half, half]).map(|corner| corner.to_array()), Scene::new());
            let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]
                .map(|[a, b, c, d]| [[a, b, c], [a, c, d]])
                .concat();
            alone.add(
                zwrite::Object::new(&Mesh::new(&corners, faces).unwrap())
                    .with_pose(Pose::from_translation(centre.into()).unwrap()),
            );
            let (shows, may) = (
                alone.render(&camera, &behind).unwrap().stats.covered_pixels > 0,
                occluders.may_be_visible([(centre - half).into(), (centre + half).into()]),
            );
            assert!(may || !shows);
            (hidden, called_hidden) = (hidden + usize::from(!shows), called_hidden + usize::from(!may));
        }
    }
    assert!(called_hidden * 10 > hidden * 8, "{called_hidden} of {hidden}");
}
