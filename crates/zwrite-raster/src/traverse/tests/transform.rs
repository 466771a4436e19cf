//! The transform keeps its precision in any pose and under any camera.

use fastrand::Rng;
use fearless_simd::Fallback;
use glam::{DAffine3, DVec3};
use zwrite_core::simd::Lanes;

use super::{Object, Quality, camera, random_camera};
use crate::Transform;

#[test]
fn a_corner_lands_within_a_snapping_step_of_its_true_pixel() {
    let l = Fallback::new();
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let projection = random_camera(&mut rng);
        let object = Object::sheet(&mut rng, &projection, 1, 2.0, Quality::Quick);
        let transform = Transform::new(&projection, &object.instance());
        assert_eq!(transform.mirrors, object.to_camera.matrix3.determinant() < 0.0);
        let faces = object.mesh.faces_at(l, &l.int(0));
        let projected = transform.triangles(l, &object.mesh, &l.int(0), &faces);
        for (point, (expected, _)) in projected.corners.iter().zip(object.corners(&projection, 0)) {
            let found = DVec3::from([point.x[0], point.y[0], point.w[0]].map(f64::from));
            let error = (found / found.z - expected / expected.z).abs().max_element();
            assert!(error < 1.0 / 256.0, "seed {seed}: {error} pixels");
        }
    }
}

#[test]
fn a_triangle_is_edge_on_only_if_its_plane_holds_the_eye() {
    for (height, is_edge_on) in [(0.0, true), (1e-9, false)] {
        let corners = [[-1.0, height, 1.0], [1.0, height, 1.0], [0.0, height, -1.0]];
        let object = Object::new(&corners, vec![[0, 1, 2]], DAffine3::IDENTITY, Quality::Quick);
        let exact = Transform::new(&camera(50.0, false), &object.instance()).project_exactly(corners.map(DVec3::from));
        assert_eq!(exact.edge_on_from.is_some(), is_edge_on);
    }
}
