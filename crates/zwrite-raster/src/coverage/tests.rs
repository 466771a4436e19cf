//! Tests of the fill rule in every coverage routine, against plain integer edge functions.

use fearless_simd::Fallback;
use zwrite_core::Point;

use crate::screen::tiling::Rect;
use crate::screen::warp::Warp;
use crate::setup::tests::harness::{Draw, Hit, SCALAR, Triangle, covers, on_screen};

/// A window that starts and ends within a vector and within a band.
const WINDOW: Rect = Rect { x: 67, y: 130, width: 45, height: 37 };
/// A window at the origin, where a warp needs it to be.
const WARPED_WINDOW: Rect = Rect { x: 0, y: 0, width: 45, height: 37 };

/// Sizes in pixels for each class of triangle: small, narrow, wide, long, and outside the fast path's guard band.
const SIZES: [f32; 10] = [1.0, 2.0, 4.0, 8.0, 16.0, 60.0, 126.0, 250.0, 3000.0, 60_000.0];

/// Triangles of about `size` pixels that lie on or near `rect`. Half of them have their corners at half pixels, so that
/// many samples lie exactly on their edges.
fn random_triangles(random: &mut fastrand::Rng, rect: Rect, size: f32, count: usize) -> Vec<Triangle> {
    let triangle = |_| {
        let centre = [rect.x + random.usize(..rect.width), rect.y + random.usize(..rect.height)];
        let steps = if random.bool() { 2.0 } else { 1024.0 };
        // Tall and flat triangles reach the narrow routine's last row, and the shallowest edges.
        let extent = [[size, size], [size, size], [size.min(12.0), size], [size, size.min(3.0)]][random.usize(..4)];
        [(); 3].map(|()| {
            let offset = extent.map(|extent| ((random.f32() - 0.5) * extent * steps).round() / steps);
            on_screen([centre[0] as f32 + offset[0], centre[1] as f32 + offset[1]], 1.0 + random.f32())
        })
    };
    (0..count).map(triangle).collect()
}

/// A warp that moves each sample of [`WARPED_WINDOW`] by up to `reach`, in quarter pixels.
fn random_warp(random: &mut fastrand::Rng, reach: f32) -> Warp {
    let quarters = (4.0 * reach) as i32;
    let moved =
        |pixel: [usize; 2]| Warp::pack(pixel.map(|at| at as f32 + random.i32(-quarters..=quarters) as f32 / 4.0));
    let positions: Vec<i32> = Draw::to(WARPED_WINDOW).pixels().map(moved).collect();
    let mut warp = Warp::new();
    warp.set(&positions, WARPED_WINDOW.width, reach);
    warp
}

/// Checks a draw's fragments against the integer reference, and that the wide routine alone gives the same keys.
#[track_caller]
fn assert_matches_reference(draw: Draw, triangles: &[Triangle]) {
    let snap = |position: [f32; 2]| position.map(|value| (f64::from(value) * 256.0).round_ties_even() as i32);
    let hits = draw.hits(triangles);
    assert!(!hits.is_empty());
    let mut rest = hits.as_slice();
    for (index, triangle) in triangles.iter().enumerate() {
        let corners = triangle.map(|corner| snap([corner.x, corner.y]));
        let expected: Vec<_> = draw.pixels().filter(|&pixel| covers(corners, snap(draw.sample(pixel)))).collect();
        let own = rest.split_off(..rest.partition_point(|hit| hit.source.triangle() == index)).unwrap();
        assert_eq!(own.iter().map(|hit| hit.pixel).collect::<Vec<_>>(), expected, "{triangle:?}");
    }
    assert!(rest.is_empty());
    assert!(Draw { all_wide: true, ..draw }.hits(triangles) == hits, "the routines give different keys");
}

/// One string for each row of the window, with each sample's triangle index, or a dot where there is none.
fn picture(draw: Draw, triangles: &[Triangle]) -> Vec<String> {
    let mut rows = vec![vec![b'.'; draw.rect.width]; draw.rect.height];
    for Hit { pixel: [x, y], source, .. } in draw.hits(triangles) {
        assert_eq!(rows[y][x], b'.', "({x}, {y}) is covered twice");
        rows[y][x] = b'0' + source.triangle() as u8;
    }
    rows.into_iter().map(|row| String::from_utf8(row).unwrap()).collect()
}

#[test]
fn a_square_owns_its_top_and_left_sides_and_its_diagonal_goes_to_the_right() {
    let [a, b, c, d] = [[1.0, 1.0], [5.0, 1.0], [5.0, 5.0], [1.0, 5.0]].map(|corner| on_screen(corner, 1.0));
    #[rustfmt::skip]
    let expected = [
        "......",
        ".0000.",
        ".1000.",
        ".1100.",
        ".1110.",
        "......",
    ];
    for all_wide in [false, true] {
        let draw = Draw { all_wide, ..Draw::to(Rect::of_size([6, 6])) };
        assert_eq!(picture(draw, &[[a, b, c], [a, c, d]]), expected);
        assert_eq!(picture(draw, &[[c, b, a], [d, c, a]]), expected);
    }
}

#[test]
fn every_routine_covers_the_samples_of_the_integer_reference() {
    let mut random = fastrand::Rng::with_seed(1);
    for size in SIZES {
        assert_matches_reference(Draw::to(WINDOW), &random_triangles(&mut random, WINDOW, size, 300));
    }
}

#[test]
fn a_whole_tile_matches_the_integer_reference() {
    let mut random = fastrand::Rng::with_seed(2);
    let tile = Rect::of_size([256, 256]);
    for size in [126.0, 400.0, 60_000.0] {
        assert_matches_reference(Draw::to(tile), &random_triangles(&mut random, tile, size, 20));
    }
}

#[test]
fn every_warped_routine_covers_the_samples_of_the_integer_reference() {
    let mut random = fastrand::Rng::with_seed(3);
    for reach in [0.5, 1.5, Warp::MAX_REACH] {
        let warp = random_warp(&mut random, reach);
        for size in SIZES {
            let triangles = random_triangles(&mut random, WARPED_WINDOW, size, 150);
            assert_matches_reference(Draw { warp: Some(&warp), ..Draw::to(WARPED_WINDOW) }, &triangles);
        }
    }
}

#[test]
fn spans_are_exact_where_the_longest_edges_graze_samples() {
    let mut random = fastrand::Rng::with_seed(4);
    // Each triangle's long edge passes through a sample, or misses it by a snapping step at an end 60,000 pixels away.
    let triangle = |_| {
        let through = [WINDOW.x + random.usize(..WINDOW.width), WINDOW.y + random.usize(..WINDOW.height)];
        let [x, y] = through.map(|at| at as f32);
        let [dx, dy] = [(); 2].map(|()| random.i32(-4..=4) as f32 * 15_000.0);
        let nudge = random.i32(-1..=1) as f32 / 256.0;
        [[x + dx + nudge, y + dy], [x - dx, y - dy], [x + dy, y - dx]].map(|corner| on_screen(corner, 1.0))
    };
    assert_matches_reference(Draw::to(WINDOW), &(0..300).map(triangle).collect::<Vec<_>>());
}

/// A grid of cells over `rect` and two pixels round it, with its vertices moved at random, and each cell cut in two.
fn jittered_mesh(random: &mut fastrand::Rng, rect: Rect, cell: f32, jitter_steps: i32) -> Vec<Triangle> {
    let [columns, rows] = [rect.width, rect.height].map(|side| ((side + 4) as f32 / cell) as usize + 3);
    let mut vertex = |index: [usize; 2]| {
        let corner = [rect.x as f32 - 2.0, rect.y as f32 - 2.0];
        // A cell stays convex if its corners move by less than a quarter of its side.
        let jitter = [(); 2].map(|()| random.i32(-jitter_steps..=jitter_steps) as f32 / jitter_steps as f32 / 8.0);
        let position = [0, 1].map(|axis| corner[axis] + (index[axis] as f32 - 0.5 + jitter[axis]) * cell);
        on_screen(position, 1.0 + random.f32())
    };
    let vertices: Vec<Vec<_>> = (0..rows).map(|y| (0..columns).map(|x| vertex([x, y])).collect()).collect();
    let mut triangles = Vec::new();
    for (above, below) in vertices.iter().zip(&vertices[1..]) {
        for x in 1..columns {
            let [a, b, c, d] = [above[x - 1], above[x], below[x], below[x - 1]];
            triangles.extend(if random.bool() { [[a, b, c], [a, d, c]] } else { [[a, b, d], [b, c, d]] });
        }
    }
    triangles
}

#[test]
fn shared_edges_are_watertight() {
    let mut random = fastrand::Rng::with_seed(5);
    let warp = random_warp(&mut random, 1.5);
    // Several of these sizes straddle a limit, so that neighbours go to different routines.
    for cell in [0.5, 2.0, 4.0, 8.0, 16.0, 40.0, 120.0, 800.0] {
        for jitter_steps in [1, 1000] {
            for draw in [Draw::to(WINDOW), Draw { warp: Some(&warp), ..Draw::to(WARPED_WINDOW) }] {
                draw.assert_watertight(&jittered_mesh(&mut random, draw.rect, cell, jitter_steps));
            }
        }
    }
}

#[test]
fn no_fragment_depends_on_the_tiling() {
    let mut random = fastrand::Rng::with_seed(6);
    let part = Rect { x: WINDOW.x + 11, y: WINDOW.y + 5, width: 14, height: 19 };
    for size in SIZES {
        let triangles = random_triangles(&mut random, WINDOW, size, 100);
        let mut expected = Draw::to(WINDOW).hits(&triangles);
        expected.retain(|hit| part.columns().contains(&hit.pixel[0]) && part.rows().contains(&hit.pixel[1]));
        assert!(Draw::to(part).hits(&triangles) == expected, "{size}");
    }
}

#[test]
fn an_ordered_sink_gets_the_same_fragments_in_the_order_of_their_triangles() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut triangles = SIZES.map(|size| random_triangles(&mut random, WINDOW, size, 20)).concat();
    random.shuffle(&mut triangles);
    let draw = Draw::to(WINDOW);
    let mut hits = draw.record::<Fallback, true>(SCALAR, &triangles);
    assert!(hits.is_sorted_by_key(|hit| hit.source.triangle()));
    hits.sort_by_key(|hit| (hit.source.triangle(), hit.pixel[1], hit.pixel[0]));
    assert!(hits == draw.hits(&triangles));
}

#[test]
fn a_splat_covers_a_half_open_square() {
    let mut random = fastrand::Rng::with_seed(8);
    let warp = random_warp(&mut random, 1.5);
    for draw in [Draw::to(WINDOW), Draw { warp: Some(&warp), ..Draw::to(WARPED_WINDOW) }] {
        for _ in 0..300 {
            // The first two depths are behind the eye and short of the near plane.
            let w = [-1.0, 1.0 / 32.0, 0.5, 2.0, 4.0, 16.0][random.usize(..6)];
            let centre = [draw.rect.x, draw.rect.y].map(|first| first as f32 + random.i32(-8..160) as f32 / 4.0);
            let point = Point { x: centre[0] * w, y: centre[1] * w, w, k: 1.0 };
            let half_side = (4.0 / w).max(0.5);
            let is_covered = |pixel: &[usize; 2]| {
                let sample = draw.sample(*pixel);
                w >= 0.5 && (0..2).all(|axis| (-half_side..half_side).contains(&(sample[axis] - centre[axis])))
            };
            let expected: Vec<_> = draw.pixels().filter(is_covered).map(|pixel| (pixel, 1.0 / w)).collect();
            let hits = Draw { splat: Some([0.5, 4.0]), ..draw }.hits(&[[point; 3]]);
            assert_eq!(hits.iter().map(|hit| (hit.pixel, hit.key)).collect::<Vec<_>>(), expected);
        }
    }
}
