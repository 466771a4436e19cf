//! Small renders that check the G-buffer against rays cast in `f64`.

use glam::{DMat3, DVec3, Vec3};
use strum::VariantArray;
use zwrite_scene::{Camera, Mesh};

use crate::shading::tests::scene_of;
use crate::{Options, Output, Render};

#[test]
fn every_output_agrees_with_a_ray_cast_at_one_triangle() {
    let corners = [[-1.0, -0.75, 2.0], [1.5, -0.25, 3.0], [-0.25, 1.25, 2.5]];
    let [a, b, c] = corners.map(DVec3::from);
    let scene = scene_of(&[Mesh::new(&corners, [[0, 1, 2]]).unwrap()]);
    let camera = Camera::from_intrinsics([[32.0, 0.0, 18.0], [0.0, 32.0, 14.0], [0.0, 0.0, 1.0]], 37, 33).unwrap();
    let frame = scene.render(&camera, Options::new(Output::VARIANTS.iter().copied())).unwrap();
    // Every value is below 4, where a step of `f32` is 2⁻²², and takes a few roundings.
    let is_near = |given: [f32; 3], expected: DVec3| Vec3::from(given).as_dvec3().abs_diff_eq(expected, 1e-6);

    let mut hits = 0;
    for pixel in 0..37 * 33 {
        let ray = DVec3::new(((pixel % 37) as f64 - 18.0) / 32.0, ((pixel / 37) as f64 - 14.0) / 32.0, 1.0);
        let unscaled = DMat3::from_cols(a, b, c).inverse() * ray;
        let weights = unscaled / unscaled.element_sum();
        if weights.min_element() < -1e-3 {
            assert_eq!((frame.depth().unwrap()[pixel], frame.triangle_id().unwrap()[pixel]), (0.0, -1));
            assert_eq!(frame.barycentric().unwrap()[pixel], [0.0; 3]);
        } else if weights.min_element() > 1e-3 {
            hits += 1;
            let point = ray / unscaled.element_sum();
            let lengths = [frame.depth().unwrap()[pixel], frame.distance().unwrap()[pixel], 0.0];
            assert!(is_near(lengths, DVec3::new(point.z, point.length(), 0.0)));
            assert!(is_near(frame.barycentric().unwrap()[pixel], weights));
            assert!(is_near(frame.camera_xyz().unwrap()[pixel], point));
            assert!(is_near(frame.object_xyz().unwrap()[pixel], point));
            let normal = (c - a).cross(b - a).normalize();
            assert!(is_near(frame.normal().unwrap()[pixel], normal));
            assert!(is_near(frame.shading_normal().unwrap()[pixel], normal));
            assert_eq!((frame.object_id().unwrap()[pixel], frame.triangle_id().unwrap()[pixel]), (1, 0));
        }
        assert!(frame.barycentric().unwrap()[pixel].iter().all(|&weight| weight >= 0.0));
    }
    assert!(hits > 300);
}
