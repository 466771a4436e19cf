//! The hidden-surface methods against each other.

use fastrand::Rng;
use strum::VariantArray;
use zwrite::{Camera, Cull, Frame, Mesh, Method, Options, Output, Render, RenderError, Scene, look_at};

use crate::random;
use crate::reference::Caster;

const PAINTERS: [Method; 2] = [Method::Painter, Method::PainterObjects];

fn render(scene: &Scene, camera: &Camera, method: Method, cull: Cull) -> Frame {
    let options = Options::new([Output::ObjectId, Output::TriangleId, Output::Depth, Output::Color]);
    scene.render(camera, options.with_method(method).with_cull(cull).with_antialias(1)).unwrap()
}

/// The pixels that show different triangles.
fn differing(a: &Frame, b: &Frame) -> Vec<usize> {
    let shown = |frame: &Frame, pixel: usize| (frame.object_id().unwrap()[pixel], frame.triangle_id().unwrap()[pixel]);
    (0..a.width() * a.height()).filter(|&pixel| shown(a, pixel) != shown(b, pixel)).collect()
}

#[test]
fn all_but_the_painters_agree_on_intersecting_triangles() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let (scene, camera) = (random::scene(&mut rng, 40, random::plain), random::camera(&mut rng, 200, 150));
        let cull = if seed % 4 == 3 { Cull::Back } else { Cull::None };
        let (right, caster) = (render(&scene, &camera, Method::Deferred, cull), Caster::new(&scene, &camera));
        for &method in Method::VARIANTS.iter().filter(|method| !PAINTERS.contains(method)) {
            let frame = render(&scene, &camera, method, cull);
            if [Method::Zbuffer, Method::Prepass].contains(&method) {
                assert!(
                    frame.outputs().all(|output| frame.bytes(output) == right.bytes(output)),
                    "{method} with seed {seed}"
                );
            }
            // A split or an intersection may move by as much as snapping does: where nothing else is that near, all
            // must agree.
            let wrong = differing(&frame, &right);
            let nearest =
                |hits: Vec<crate::reference::Hit>| hits.into_iter().find(|hit| hit.front || cull == Cull::None);
            let unexplained =
                wrong.iter().filter(|&&pixel| caster.sure(pixel % 200, pixel / 200, nearest).is_some()).count();
            assert!(
                wrong.len() < 40 && unexplained <= if method == Method::Bsp { 8 } else { 0 },
                "{method} with seed {seed}: {} and {unexplained}",
                wrong.len()
            );
        }
    }
}

#[test]
fn the_prepass_shades_each_pixel_once_and_the_zbuffer_shades_more() {
    let mut rng = Rng::with_seed(2);
    let (scene, camera) = (random::scene(&mut rng, 40, random::plain), random::camera(&mut rng, 200, 150));
    for method in [Method::Deferred, Method::Prepass, Method::Scanline, Method::Zbuffer, Method::Bsp] {
        let stats = render(&scene, &camera, method, Cull::None).stats;
        assert_eq!(stats.shaded == stats.covered_pixels, ![Method::Zbuffer, Method::Bsp].contains(&method), "{method}");
    }
}

fn quads(vertices: &[[f64; 3]], quads: &[[u32; 4]]) -> Scene {
    let mut scene = Scene::new();
    scene.add(
        &Mesh::new(vertices, quads.iter().flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]]).collect::<Vec<_>>())
            .unwrap(),
    );
    scene
}

#[test]
fn the_painter_is_right_for_a_cube_and_wrong_for_crossing_planes() {
    let corners: Vec<_> = (0..8).map(|i| [i & 1, i >> 1 & 1, i >> 2].map(|bit| f64::from(bit) - 0.5)).collect();
    let cube = quads(&corners, &[[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]);
    let mut rng = Rng::with_seed(3);
    for (i, method) in PAINTERS.into_iter().cycle().take(40).enumerate() {
        let pose =
            look_at((3.0 * random::vector(&mut rng).normalize()).into(), [0.0; 3], random::vector(&mut rng)).unwrap();
        let (camera, cull) = (
            Camera::orthographic(90, 90, 2.0).unwrap().with_pose(pose).unwrap(),
            if i % 3 == 0 { Cull::Back } else { Cull::None },
        );
        // At the outline a back face can lie within a snap of the front one.
        let wrong =
            differing(&render(&cube, &camera, method, cull), &render(&cube, &camera, Method::Deferred, cull)).len();
        assert!(wrong <= usize::from(cull == Cull::None), "{wrong}");
    }
    let crossing =
        quads(&corners.iter().map(|&[x, y, z]| [x, y, 3.0 + z]).collect::<Vec<_>>(), &[[0, 2, 7, 5], [1, 3, 6, 4]]);
    let camera = Camera::orthographic(90, 90, 2.0).unwrap();
    let right = render(&crossing, &camera, Method::Deferred, Cull::None);
    for method in PAINTERS {
        let share = differing(&render(&crossing, &camera, method, Cull::None), &right).len() as f64
            / right.stats.covered_pixels as f64;
        assert!((0.45..0.55).contains(&share), "{share}");
    }
}

#[test]
fn what_a_method_cannot_do_is_an_error() {
    let mut rng = Rng::with_seed(4);
    let (plain, dressed, camera) = (
        random::scene(&mut rng, 5, random::plain),
        random::scene(&mut rng, 20, random::dressed),
        random::camera(&mut rng, 20, 20),
    );
    let options = Options::new([Output::Color]).with_method(Method::Painter);
    for (scene, options) in
        [(&plain, options.clone().with_antialias(4)), (&plain, options.clone().with_layer(1)), (&dressed, options)]
    {
        assert!(matches!(
            scene.render(&camera, options),
            Err(RenderError::Unsupported { method: Method::Painter, .. })
        ));
    }
}
