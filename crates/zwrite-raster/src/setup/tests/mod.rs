//! Tests of clipping and face culling, from homogeneous triangles to fragments.

pub(crate) mod harness;

use glam::{DMat3, DQuat, DVec3};
use zwrite_core::{ExactTriangle, Point};

use self::harness::{Draw, Triangle, on_screen};
use super::clip::clip;
use crate::screen::cull::Cull;
use crate::screen::frustum::Frustum;
use crate::screen::tiling::Rect;

const WINDOW: Rect = Rect { x: 96, y: 104, width: 64, height: 48 };

/// Projects a point in camera axes, with the principal point in the middle of [`WINDOW`].
fn project(point: DVec3, focal: f64) -> Point<f32> {
    let x = focal * point.x + 128.0 * point.z;
    let y = focal * point.y + 128.0 * point.z;
    Point { x: x as f32, y: y as f32, w: point.z as f32, k: 1.0 }
}

/// A point in the cube from −1 to 1.
fn random_point(random: &mut fastrand::Rng) -> DVec3 {
    DVec3::new(random.f64(), random.f64(), random.f64()) * 2.0 - 1.0
}

#[test]
fn clipped_triangles_match_ray_casting_in_f64() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut clipped_hits = 0;
    for round in 0..400 {
        let near_key = [2.0, 1e6][round % 2];
        let far_key = [f32::NEG_INFINITY, 1.0][round / 2 % 2];
        let draw = Draw { frustum: Frustum::new([256, 256], [far_key, near_key], 0.0), ..Draw::to(WINDOW) };
        let triangle = [(); 3].map(|()| project(random_point(&mut random) * 2.0 + DVec3::Z * 0.5, 30.0));
        let mut hits = draw.hits(&[triangle]).into_iter().peekable();

        // The rows of the inverse are each corner's barycentric weight over w, as linear functions of the pixel. Their
        // sum is the key.
        let [a, b, c] = triangle.map(|point| DVec3::new(point.x.into(), point.y.into(), point.w.into()));
        let inverse = DMat3::from_cols(a, b, c).inverse();
        let key = inverse.row(0) + inverse.row(1) + inverse.row(2);
        let near = DVec3::Z * f64::from(near_key) - key;
        let far = key - DVec3::Z * f64::from(far_key.max(0.0));
        let boundaries = [inverse.row(0), inverse.row(1), inverse.row(2), near, far];
        let steepness = |function: DVec3| function.x.abs() + function.y.abs();

        for pixel in draw.pixels() {
            let sample = DVec3::new(pixel[0] as f64, pixel[1] as f64, 1.0);
            let clearance = boundaries.map(|line| line.dot(sample) / steepness(line)).into_iter().fold(1.0, f64::min);
            let hit = hits.next_if(|hit| hit.pixel == pixel);
            // Snapping moves a boundary by up to 1/512 pixel, and rounding to `f32` by a little more.
            if clearance.abs() > 1.1 / 512.0 {
                assert_eq!(hit.is_some(), clearance > 0.0, "{triangle:?} at {pixel:?}");
            }
            if let Some(hit) = hit.filter(|_| clearance > 0.0) {
                // The tie rule allows a tenth of a near tie, and a sideways shift of 1/4096 pixel.
                let tolerance = key.dot(sample) / 327_680.0 + steepness(key) / 4096.0;
                assert!((f64::from(hit.key) - key.dot(sample)).abs() <= tolerance, "{triangle:?} at {pixel:?}");
                clipped_hits += usize::from(triangle.iter().any(|corner| corner.w < 0.0));
            }
        }
        assert_eq!(hits.next(), None, "a sample is covered twice");
    }
    assert!(clipped_hits > 50_000, "{clipped_hits}");
}

#[test]
fn a_closed_surface_round_the_eye_is_watertight_after_clipping() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..300 {
        // An octahedron with any positive half axes is convex, so each ray from inside it leaves it once.
        let rotation = DQuat::from_scaled_axis(random_point(&mut random) * 3.0);
        let focal = [5.0, 50.0, 500.0][round % 3];
        let tips = DVec3::AXES.map(|axis| {
            [1.0, -1.0].map(|sign| project(rotation * axis * sign * 10f64.powf(3.0 * random.f64()), focal))
        });
        let faces: Vec<Triangle> = (0..8).map(|face| [0, 1, 2].map(|axis| tips[axis][face >> axis & 1])).collect();
        let near_key = [100.0, 1e20][round % 2];
        Draw { frustum: Frustum::new([256, 256], [f32::NEG_INFINITY, near_key], 0.0), ..Draw::to(WINDOW) }
            .assert_watertight(&faces);
    }
}

#[test]
fn coincident_clipped_triangles_get_the_same_fragments_in_any_order_of_corners() {
    let mut random = fastrand::Rng::with_seed(3);
    let draw = Draw::to(WINDOW);
    for _ in 0..30 {
        let [a, b, c] = [2.0, 3.0, -2.0].map(|depth| project(random_point(&mut random) + DVec3::Z * depth, 30.0));
        let fragments = |triangle, reversed: bool| -> Vec<_> {
            draw.hits(&[triangle]).iter().map(|hit| (hit.pixel, hit.key, hit.source.is_back() ^ reversed)).collect()
        };
        let expected = fragments([a, b, c], false);
        for (order, reversed) in [([b, c, a], false), ([c, a, b], false), ([a, c, b], true), ([c, b, a], true)] {
            assert_eq!(fragments(order, reversed), expected);
        }
    }
}

#[test]
fn clockwise_triangles_are_back_faces_on_every_path() {
    // These sizes are small, narrow, wide, long, outside the fast path's guard band, and outside the clipper's.
    for size in [2.0, 10.0, 40.0, 200.0, 5000.0, 1e6] {
        let [a, b, c] = [[100.0, 110.0], [100.0 + size, 110.0], [100.0, 110.0 + size]].map(|at| on_screen(at, 1.0));
        let clockwise_then_counter = [[a, b, c], [a, c, b]];
        for mirrors in [false, true] {
            let drawn = |cull| {
                let hits = Draw { cull, mirrors, ..Draw::to(WINDOW) }.hits(&clockwise_then_counter);
                let mut faces: Vec<_> = hits.iter().map(|hit| (hit.source.triangle(), hit.source.is_back())).collect();
                faces.dedup();
                faces
            };
            assert_eq!(drawn(Cull::None), [(0, !mirrors), (1, mirrors)], "{size}");
            assert_eq!(drawn(Cull::Back), [(usize::from(!mirrors), false)], "{size}");
            assert_eq!(drawn(Cull::Front), [(usize::from(mirrors), true)], "{size}");
        }
    }
}

fn exact(corners: [[f64; 3]; 3]) -> ExactTriangle {
    ExactTriangle { corners: corners.map(|[x, y, w]| Point { x, y, w, k: 1.0 }), edge_on_from: None }
}

#[test]
fn the_near_plane_cuts_a_corner_off_at_the_analytic_points() {
    let frustum = Frustum::new([256, 256], [f32::NEG_INFINITY, 1.0], 0.0);
    // Both edges from the last corner reach w = 1 at their midpoints.
    let polygon = clip(exact([[0.0, 0.0, 4.0], [40.0, 0.0, 4.0], [20.0, 60.0, -2.0]]), [None; 3], &frustum).unwrap();
    let mut corners = polygon.corners[..polygon.count].to_vec();
    corners.sort_unstable();
    assert_eq!(corners, [[0, 0], [10, 0], [10, 30], [30, 30]].map(|corner| corner.map(|pixel| pixel * 256)));
    assert_eq!([polygon.plane.least, polygon.plane.most], [0.25, 1.0]);
    assert_eq!(polygon.plane.slope, [0.0, 0.025]);
}

#[test]
fn nothing_is_left_of_triangles_that_are_too_near_or_not_finite() {
    let frustum = Frustum::new([256, 256], [f32::NEG_INFINITY, 1.0], 0.0);
    assert!(clip(exact([[0.0, 0.0, 0.5], [9.0, 0.0, 0.9], [0.0, 9.0, -3.0]]), [None; 3], &frustum).is_none());
    for bad in [f64::NAN, f64::INFINITY] {
        assert!(clip(exact([[0.0, 0.0, 2.0], [9.0, 0.0, 2.0], [0.0, bad, 2.0]]), [None; 3], &frustum).is_none());
    }
}

#[test]
fn an_edge_on_triangle_lies_flat_at_its_farthest_key() {
    let frustum = Frustum::new([256, 256], [f32::NEG_INFINITY, 100.0], 0.0);
    let triangle = exact([[0.0, 0.0, 4.0], [40.0, 0.0, 2.0], [20.0, 0.0, -2.0]]);
    let plane = clip(ExactTriangle { edge_on_from: Some(0.5), ..triangle }, [None; 3], &frustum).unwrap().plane;
    assert_eq!((plane.key, plane.slope, plane.most), (0.25, [0.0; 2], 2.0));
}
