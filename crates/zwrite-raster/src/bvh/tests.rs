//! The invariants that culling relies on, for each way of building a BVH.

use fastrand::Rng;
use glam::DVec3;
use zwrite_core::geometry::{Primitives, Vertices};

use super::{Bvh, Fitter, Order, Sorter, WIDTH};

/// Small triangles all over a cube. Every 50th has no area or is not finite.
fn soup(rng: &mut Rng, count: usize, offset: Option<f64>) -> Primitives {
    let mut point = || DVec3::new(rng.f64(), rng.f64(), rng.f64());
    let mut corners = Vec::new();
    for triangle in 0..count {
        let first = point() * 10.0 + offset.unwrap_or(0.0);
        let last = match triangle % 100 {
            49 => first,
            99 => DVec3::NAN,
            _ => first + point() * 0.1,
        };
        corners.extend([first, first + point() * 0.1, last]);
    }
    let vertices = match offset {
        Some(_) => Vertices::from(&corners.iter().map(DVec3::to_array).collect::<Vec<_>>()),
        None => Vertices::from(&corners.iter().map(|corner| corner.as_vec3().to_array()).collect::<Vec<_>>()),
    };
    Primitives::new(vertices, (0..count as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect()).unwrap()
}

fn refined_in_steps(primitives: &Primitives, step: usize) -> Bvh {
    let mut sorter = Sorter::new(Order::quick(primitives));
    let order = std::iter::repeat_with(|| sorter.step(primitives, step)).flatten().next().unwrap();
    let mut fitter = Fitter::new(primitives, order, None);
    while !fitter.step(primitives, step) {}
    fitter.into_bvh(primitives)
}

/// Checks that each triangle is listed once, is marked if and only if it can be drawn, and is in every box above it.
fn check(bvh: &Bvh, primitives: &Primitives) {
    let count = primitives.len();
    let listed = &bvh.order.packets.as_flattened()[..count];
    let mut sorted = listed.to_vec();
    sorted.sort_unstable();
    assert!(sorted.into_iter().eq(0..count as i32));
    assert_eq!(bvh.skipped(), count / 50);
    assert_eq!(bvh.levels.last().unwrap().len(), 1);

    for (place, &triangle) in listed.iter().enumerate() {
        let is_drawable = primitives.is_drawable(triangle as usize);
        let mut below = place;
        for (height, level) in bvh.levels.iter().enumerate() {
            let node = below / WIDTH / WIDTH;
            let child = below / WIDTH % WIDTH;
            assert_eq!(level[node].contents[child] >> (below % WIDTH) & 1 == 1, is_drawable);
            if !is_drawable {
                break;
            }
            let [low, high] = level[node].corners(child).map(|corner| corner.as_dvec3());
            let slack = f64::from(bvh.slack);
            for corner in primitives.triangle(triangle as usize) {
                let corner = match bvh.frames.get(node).filter(|_| height == 0) {
                    Some(frame) => frame.axes.as_dmat3() * (corner - bvh.origin - frame.centre.as_dvec3()),
                    None => corner - bvh.origin,
                };
                assert!(corner.cmpge(low - slack).all() && corner.cmple(high + slack).all());
            }
            below /= WIDTH;
        }
    }
}

#[test]
fn every_triangle_lies_within_every_box_above_it() {
    let mut rng = Rng::with_seed(1);
    for count in [0, 1, 16, 17, 257, 4097, 9000, 70_000] {
        for offset in [None, Some(5e6)] {
            let primitives = soup(&mut rng, count, offset);
            check(&Bvh::fit(&primitives, Order::quick(&primitives), None), &primitives);
            check(&refined_in_steps(&primitives, 3000), &primitives);
        }
    }
}

#[test]
fn the_size_of_the_steps_changes_nothing_and_refining_tightens_the_boxes() {
    let primitives = soup(&mut Rng::with_seed(2), 20_000, None);
    let whole = refined_in_steps(&primitives, usize::MAX);
    let stepped = refined_in_steps(&primitives, 1);
    assert_eq!(whole.order.packets, stepped.order.packets);
    assert!(whole.levels[0].iter().zip(&stepped.levels[0]).all(|(a, b)| a.low == b.low && a.high == b.high));
    assert!(whole.looseness < Bvh::fit(&primitives, Order::quick(&primitives), None).looseness);
}

#[test]
fn a_refit_holds_the_new_vertices_and_notices_a_scramble() {
    let mut rng = Rng::with_seed(3);
    let before = soup(&mut rng, 5000, None);
    let bvh = refined_in_steps(&before, usize::MAX);
    assert!(!Bvh::fit(&before, bvh.order().clone(), None).has_decayed());
    let after = soup(&mut rng, 5000, None);
    let refitted = Bvh::fit(&after, bvh.order().clone(), Some(bvh));
    check(&refitted, &after);
    assert!(refitted.has_decayed());
}

#[test]
fn queries_reach_every_triangle_that_they_touch_and_few_others() {
    let primitives = soup(&mut Rng::with_seed(4), 9000, None);
    let quick = Bvh::fit(&primitives, Order::quick(&primitives), None);
    for bvh in [quick, refined_in_steps(&primitives, usize::MAX)] {
        for triangle in (0..9000).step_by(100) {
            let middle = primitives.triangle(triangle).into_iter().sum::<DVec3>() / 3.0;
            assert!(bvh.any_along(DVec3::splat(-1.0), middle, |found| found == triangle));
            let mut reached = Vec::new();
            let holds_middle = |centre: DVec3, half: DVec3| (middle - centre).abs().cmple(half).all();
            bvh.any_within(holds_middle, |found| {
                reached.push(found);
                false
            });
            assert!(reached.contains(&triangle) && reached.len() < 2000);
        }
    }
}

#[test]
fn small_steps_split_the_top_levels_as_well_as_one_step_does() {
    let primitives = soup(&mut Rng::with_seed(3), 150_000, None);
    let at_once = Bvh::fit(&primitives, Sorter::new(Order::quick(&primitives)).finish(&primitives), None);
    let in_steps = refined_in_steps(&primitives, 8192);
    check(&in_steps, &primitives);
    let root_size = |bvh: &Bvh| bvh.levels.last().unwrap()[0].sum_of_sides();
    assert!(root_size(&in_steps) < 1.02 * root_size(&at_once));

    // The soup fills a cube of side 10.1. Each of the root's two splits leaves an overlap of one triangle's size, which
    // is 1% of that side. Runs of the Morton order overlap far more.
    let filled_share = |bvh: &Bvh| {
        let root = &bvh.levels.last().unwrap()[0];
        let boxes = (0..primitives.len().div_ceil(WIDTH.pow(4))).map(|child| root.corners(child));
        boxes.map(|[low, high]| (high - low).element_product()).sum::<f32>() / 10.1f32.powi(3)
    };
    assert!(filled_share(&in_steps) < 1.03);
    assert!(filled_share(&Bvh::fit(&primitives, Order::quick(&primitives), None)) > 1.03);
}
