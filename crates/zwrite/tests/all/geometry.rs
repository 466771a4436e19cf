//! The geometry outputs, against the reference and against answers that are known.

use fastrand::Rng;
use glam::{DAffine3, DMat3, DVec3, Vec3};
use zwrite::{Camera, Cull, Mesh, Object, Options, Output, Pose, Render, Scene, look_at};

use crate::random;
use crate::reference::{Caster, Hit};

pub(crate) const GEOMETRY: [Output; 9] = {
    use Output::*;
    [Depth, Distance, Mask, ObjectId, TriangleId, Barycentric, Normal, CameraXyz, ObjectXyz]
};

fn scene_of(vertices: &[[f64; 3]], faces: impl Into<Vec<[u32; 3]>>) -> Scene {
    let mut scene = Scene::new();
    scene.add(&Mesh::new(vertices, faces).unwrap());
    scene
}

/// Checks every output of seeded scenes at each pixel where the reference is sure of the hit that `choose` picks.
fn agrees(seeds: std::ops::Range<u64>, options: Options, choose: impl Fn(Vec<Hit>) -> Option<Hit>) {
    let (mut hits, mut wrong, mut pixels) = (0, 0, 0);
    for mut rng in seeds.map(Rng::with_seed) {
        let (scene, camera) = (random::scene(&mut rng, 25, random::plain), random::camera(&mut rng, 70, 45));
        let (frame, caster) = (scene.render(&camera, &options).unwrap(), Caster::new(&scene, &camera));
        for (pixel, expected) in
            (0..70 * 45).filter_map(|pixel| Some((pixel, caster.sure(pixel % 70, pixel / 70, &choose)?)))
        {
            let three = |image: Option<&[[f32; 3]]>| Vec3::from(image.unwrap()[pixel]).as_dvec3();
            let (depth, shown) = (
                f64::from(frame.depth().unwrap()[pixel]),
                (frame.object_id().unwrap()[pixel], frame.triangle_id().unwrap()[pixel]),
            );
            pixels += 1;
            // A sliver thinner than the reference's five rays can slip between them.
            if shown != expected.map_or((0, -1), |hit| (hit.id, hit.triangle as i32)) {
                wrong += 1;
                continue;
            }
            assert_eq!(frame.mask().unwrap()[pixel], expected.is_some());
            let Some(hit) = expected else {
                let others = [frame.normal(), frame.barycentric(), frame.camera_xyz(), frame.object_xyz()];
                assert!(
                    depth == 0.0
                        && frame.distance().unwrap()[pixel] == 0.0
                        && others.into_iter().all(|image| three(image) == DVec3::ZERO)
                );
                continue;
            };
            hits += 1;
            let ray = if camera.is_orthographic() { DVec3::Z } else { hit.point.normalize() };
            // Rounding grows with the tilt, and without perspective it is in proportion to the scene, not to the depth.
            let error =
                2e-6 / hit.normal.dot(ray).abs() * if camera.is_orthographic() { 4.0 } else { hit.point.length() };
            assert!((depth - hit.depth).abs() <= error, "{depth} for {hit:?}");
            assert!(
                (f64::from(frame.distance().unwrap()[pixel]) - hit.depth / ray.z).abs() <= error / ray.z,
                "{hit:?}"
            );
            assert!(three(frame.camera_xyz()).distance(hit.point) <= error / ray.z, "{hit:?}");
            assert!(
                three(frame.normal()).distance(hit.normal) < 1e-6
                    && three(frame.barycentric()).distance(hit.weights) < 1e-6,
                "{hit:?}"
            );
            assert!(three(frame.object_xyz()).distance(hit.own_point) < 1e-6, "{hit:?}");
        }
    }
    assert!(hits > pixels / 20 && wrong * 20_000 <= pixels, "{wrong} wrong and {hits} hits of {pixels}");
}

#[test]
fn every_output_agrees_with_the_reference() {
    agrees(0..24, GEOMETRY.into(), |hits| hits.first().copied());
}

#[test]
fn culling_agrees_with_the_reference() {
    agrees(30..34, Options::new(GEOMETRY).with_cull(Cull::Back), |hits| hits.into_iter().find(|hit| hit.front));
    agrees(34..38, Options::new(GEOMETRY).with_cull(Cull::Front), |hits| hits.into_iter().find(|hit| !hit.front));
}

#[test]
fn layers_and_backdrops_agree_with_the_reference() {
    agrees(40..44, Options::new(GEOMETRY).with_layer(1), |hits| hits.get(1).copied());
    agrees(44..48, Options::new(GEOMETRY).with_layer(-1), |hits| hits.last().copied());
    agrees(48..52, Options::new(GEOMETRY).with_layer(-1).with_backdrop_depth([2.5]), |hits| {
        hits.into_iter().rfind(|hit| hit.depth < 2.5)
    });
    agrees(52..56, Options::new(GEOMETRY).with_backdrop_depth([2.5]), |hits| {
        hits.into_iter().find(|hit| hit.depth < 2.5)
    });
}

#[test]
fn samples_on_edges_follow_the_top_left_rule() {
    // The corners lie on pixel centres, and so does the diagonal.
    let camera =
        Camera::orthographic_from_intrinsics([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], 6, 6).unwrap();
    for faces in [[[0, 1, 2], [0, 2, 3]], [[2, 1, 0], [3, 2, 0]]] {
        let frame = scene_of(&[[1.0, 1.0, 1.0], [5.0, 1.0, 1.0], [5.0, 5.0, 1.0], [1.0, 5.0, 1.0]], faces)
            .render(&camera, Output::TriangleId)
            .unwrap();
        let rows: Vec<String> = frame
            .triangle_id()
            .unwrap()
            .chunks(6)
            .map(|row| row.iter().map(|&id| b".ab"[(id + 1) as usize] as char).collect())
            .collect();
        assert_eq!(rows, ["......", ".aaaa.", ".baaa.", ".bbaa.", ".bbba.", "......"]);
    }
}

#[test]
fn a_grid_on_pixel_centres_is_covered_once_at_every_size() {
    let camera =
        Camera::orthographic_from_intrinsics([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], 300, 300).unwrap();
    for cell in [1u32, 2, 3, 10, 30, 150, 300] {
        // Each triangle lies at its own depth, so that a second hit would show as a second layer.
        let squares = (0..300 / cell).flat_map(|y| {
            (0..300 / cell).map(move |x| [[x, y], [x + 1, y], [x + 1, y + 1], [x, y], [x + 1, y + 1], [x, y + 1]])
        });
        let vertices: Vec<_> =
            (0u32..).zip(squares.flatten()).map(|(i, [x, y])| [x * cell, y * cell, 1 + i / 3].map(f64::from)).collect();
        let scene = scene_of(
            &vertices,
            (0..vertices.len() as u32 / 3).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect::<Vec<_>>(),
        );
        let covered = [0, 1]
            .map(|layer| scene.render(&camera, Options::default().with_layer(layer)).unwrap().stats.covered_pixels);
        assert_eq!(covered, [300 * 300, 0], "cells of {cell}");
    }
}

#[test]
fn from_inside_a_closed_mesh_every_pixel_is_hit_once() {
    for (seed, rings) in [2, 3, 6, 20, 90, 250].into_iter().enumerate() {
        let mut rng = Rng::with_seed(seed as u64);
        let centre = if seed % 2 == 0 { DVec3::ZERO } else { DVec3::new(5e6, -3e6, 100.0) };
        let (vertices, faces) = random::ball(&mut rng, rings, centre);
        let scene = scene_of(&vertices, faces);
        for fov in [20.0, 90.0, 170.0, 60.0] {
            let pose =
                DAffine3 { matrix3: random::rotation(&mut rng), translation: centre + 0.3 * random::vector(&mut rng) };
            let camera = Camera::perspective(301, 203, fov).unwrap().with_pose(pose.try_into().unwrap()).unwrap();
            let [nearest, farthest] = [0, -1]
                .map(|layer| scene.render(&camera, Options::new([Output::TriangleId]).with_layer(layer)).unwrap());
            assert_eq!(nearest.stats.covered_pixels, 301 * 203, "a crack, with {rings} rings at {fov} degrees");
            assert!(nearest == farthest, "a double hit, with {rings} rings at {fov} degrees");
        }
    }
}

#[test]
fn neighbouring_meshes_at_map_coordinates_meet_without_cracks() {
    let (mut rng, centre) = (Rng::with_seed(1), DVec3::new(5e6, 4e5, 30.0));
    let ((vertices, faces), mut scene) = (random::ball(&mut rng, 12, centre), Scene::new());
    for face in faces {
        scene.add(&Mesh::new(&face.map(|vertex| vertices[vertex as usize]), [[0, 1, 2]]).unwrap());
    }
    for _ in 0..6 {
        let pose =
            DAffine3 { matrix3: random::rotation(&mut rng), translation: centre + 0.3 * random::vector(&mut rng) };
        let camera = Camera::perspective(900, 700, 100.0).unwrap().with_pose(pose.try_into().unwrap()).unwrap();
        assert_eq!(scene.render(&camera, Output::Depth).unwrap().stats.covered_pixels, 900 * 700);
    }
}

#[test]
fn depth_on_tilted_planes_is_within_1e_5_from_a_tenth_of_a_millimetre_to_100_kilometres() {
    let (mut rng, mut worst) = (Rng::with_seed(2), 0.0f64);
    for distance in [1e-4, 1e-2, 1.0, 1e3, 1e5] {
        for (degrees, reach, cells) in [0.0f64, 45.0, 80.0].into_iter().flat_map(|degrees| {
            [(degrees, 0.3, 1), (degrees, 3.0, 40), (degrees, 1e4, 1), (degrees, 0.2, 150), (degrees, 0.2, 250)]
        }) {
            let tilt =
                DMat3::from_rotation_z(3.0 * random::signed(&mut rng)) * DMat3::from_rotation_x(degrees.to_radians());
            let pose = DAffine3 {
                matrix3: random::rotation(&mut rng),
                translation: 100.0 * distance * random::vector(&mut rng),
            };
            let across = |i: u32| (2.0 * f64::from(i) / f64::from(cells) - 1.0) * reach * distance;
            let corner = |x, y| {
                pose.transform_point3(DVec3::Z * distance + tilt * DVec3::new(across(x), across(y), 0.0)).to_array()
            };
            let vertices: Vec<_> =
                (0..=cells).flat_map(|y| (0..=cells).map(move |x| (x, y))).map(|(x, y)| corner(x, y)).collect();
            let firsts = (0..cells).flat_map(|y| (0..cells).map(move |x| y * (cells + 1) + x));
            let faces: Vec<_> =
                firsts.flat_map(|i| [[i, i + 1, i + cells + 2], [i, i + cells + 2, i + cells + 1]]).collect();
            let camera =
                Camera::from_intrinsics([[900.0, 0.0, 160.0], [0.0, 900.0, 120.0], [0.0, 0.0, 1.0]], 320, 240).unwrap();
            let frame = scene_of(&vertices, faces)
                .render(camera.with_pose(pose.try_into().unwrap()).unwrap(), Output::Depth)
                .unwrap();
            assert!(frame.stats.covered_pixels > 10_000);
            for (pixel, &depth) in frame.depth().unwrap().iter().enumerate().filter(|(_, depth)| **depth > 0.0) {
                let ray =
                    DVec3::new(((pixel % 320) as f64 - 160.0) / 900.0, ((pixel / 320) as f64 - 120.0) / 900.0, 1.0);
                if tilt.z_axis.dot(ray.normalize()) >= 80.01f64.to_radians().cos() {
                    worst =
                        worst.max((f64::from(depth) * tilt.z_axis.dot(ray) / (distance * tilt.z_axis.z) - 1.0).abs());
                }
            }
        }
    }
    assert!(worst < 1e-5, "{worst}");
}

#[test]
fn a_millimetre_shows_at_map_coordinates() {
    let square = |z: f64| [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|[x, y]| [5e6 + x, 5e6 + y, z]);
    let camera = Camera::perspective(8, 8, 10.0)
        .unwrap()
        .with_pose(Pose::from_translation([5e6, 5e6, 5e6 - 0.5]).unwrap())
        .unwrap();
    for step in [-0.001, 0.0, 0.001] {
        let frame = scene_of(&square(5e6 + step), [[0, 1, 2], [0, 2, 3]]).render(&camera, Output::Depth).unwrap();
        assert!(frame.depth().unwrap().iter().all(|&depth| (f64::from(depth) - 0.5 - step).abs() < 2e-7));
    }
}

#[test]
fn the_near_plane_cuts_a_triangle_in_the_right_place_however_far_its_other_corner_is() {
    let camera = Camera::orthographic(64, 64, 2.0).unwrap().with_planes(Some(1.0), None).unwrap();
    for far in [1e6, 1e18, 1e29] {
        // A band a unit wide, whose depth is 1 + x.
        let scene = scene_of(&[[-0.75, -0.5, 0.25], [-0.75, 0.5, 0.25], [far, 0.0, 1.0 + far]], [[0, 1, 2]]);
        assert_eq!(scene.render(&camera, Output::Depth).unwrap().stats.covered_pixels, 32 * 32, "at {far}");
    }
}

#[test]
fn ties_go_to_the_front_face_then_the_earlier_object_then_the_earlier_triangle() {
    let mut rng = Rng::with_seed(3);
    for size in [0.02, 0.1, 1.0, 50.0, 0.5, 3.0] {
        let corners = [(); 3].map(|()| (random::vector(&mut rng) * size).to_array());
        let normal = (DVec3::from(corners[1]) - DVec3::from(corners[0]))
            .cross(DVec3::from(corners[2]) - DVec3::from(corners[0]))
            .normalize();
        let middle = corners.into_iter().map(DVec3::from).sum::<DVec3>() / 3.0;
        let pose = look_at(
            (middle + normal * 2.0 + 0.8 * random::vector(&mut rng)).into(),
            middle.into(),
            random::vector(&mut rng),
        )
        .unwrap();
        let (camera, mut scene) = (Camera::perspective(400, 300, 50.0).unwrap().with_pose(pose).unwrap(), Scene::new());
        scene.add(&Mesh::new(&corners, [[2, 1, 0]]).unwrap());
        scene.add(Object::new(&Mesh::new(&corners, [[1, 0, 2], [1, 2, 0], [0, 1, 2]]).unwrap()).with_id(9).unwrap());
        scene.add(&Mesh::new(&corners, [[2, 0, 1]]).unwrap());
        let frame = scene.render(&camera, [Output::ObjectId, Output::TriangleId]).unwrap();
        let shown = frame.object_id().unwrap().iter().zip(frame.triangle_id().unwrap());
        assert!(frame.stats.covered_pixels > 0);
        assert_eq!(shown.filter(|&shown| shown == (&9, &1)).count() as u64, frame.stats.covered_pixels, "size {size}");
    }
}

#[test]
fn degenerate_and_non_finite_triangles_are_counted_and_spoil_nothing() {
    let mut rng = Rng::with_seed(4);
    let (mut vertices, mut faces) = random::triangles(&mut rng, 300, 1.0);
    let (camera, first) = (random::camera(&mut rng, 200, 150), vertices.len() as u32);
    let clean = scene_of(&vertices, faces.clone()).render(&camera, GEOMETRY).unwrap();
    vertices.extend([
        [f64::NAN, 0.0, 0.0],
        [0.0, f64::INFINITY, 0.0],
        [1e300, 0.0, 0.0],
        [-0.5, -0.25, 0.125],
        [0.5, 0.25, 0.375],
        [0.0, 0.0, 0.25],
    ]);
    faces.extend([
        [0, 1, first],
        [first + 1, 2, 3],
        [4, first + 2, 5],
        [7, 7, 8],
        [9, 9, 9],
        [first + 3, first + 4, first + 5],
    ]);
    let scene = scene_of(&vertices, faces);
    for _ in 0..10 {
        let frame = scene.render(&camera, GEOMETRY).unwrap();
        assert_eq!((frame.stats.triangles, frame.stats.skipped), (306, 6));
        assert!(GEOMETRY.iter().all(|&output| frame.bytes(output) == clean.bytes(output)));
    }
}

#[test]
fn new_vertices_draw_as_a_new_mesh_does() {
    // The old tree's memory is used again, unless a stream still needs it.
    move_vertices(false);
    move_vertices(true);
}

fn move_vertices(streaming: bool) {
    let mut rng = Rng::with_seed(5);
    let (mut vertices, faces) = random::ball(&mut rng, 30, DVec3::ZERO);
    let (scene, camera) = (
        scene_of(&vertices, faces.clone()),
        Camera::perspective(160, 120, 60.0)
            .unwrap()
            .with_pose(Pose::from_translation([0.0, 0.0, -3.0]).unwrap())
            .unwrap(),
    );
    // Small steps refit the tree, and the large one tears it apart.
    for step in [0.01; 12].into_iter().chain([1.0, 0.01]) {
        let stream = streaming.then(|| scene.stream([&camera], GEOMETRY));
        let before = scene.render(&camera, GEOMETRY).unwrap();
        vertices.iter_mut().flatten().for_each(|value| *value += step * random::signed(&mut rng));
        scene.objects().next().unwrap().1.mesh.set_vertices(&vertices).unwrap();
        assert!(
            scene.render(&camera, GEOMETRY).unwrap()
                == scene_of(&vertices, faces.clone()).render(&camera, GEOMETRY).unwrap()
        );
        if let Some(mut stream) = stream {
            assert!(stream.next().unwrap().unwrap() == before, "a stream shows the scene as it was");
        }
    }
}

#[test]
fn images_of_the_least_and_greatest_sides_are_right() {
    let scene = scene_of(&[[-1e3, -1e3, 2.0], [1e3, -1e3, 2.0], [0.0, 1e3, 2.0]], [[0, 1, 2]]);
    for (width, height) in [(1, 1), (16384, 3), (3, 16384), (257, 129)] {
        let camera =
            Camera::from_intrinsics([[5e3, 0.0, 1.0], [0.0, 5e3, 1.0], [0.0, 0.0, 1.0]], width, height).unwrap();
        assert_eq!(scene.render(&camera, Output::Depth).unwrap().depth().unwrap(), vec![2.0; width * height]);
    }
}
