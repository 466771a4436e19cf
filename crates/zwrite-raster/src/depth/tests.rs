//! The depth tests against plain comparisons, and the tie rule on planes whose order is known.

use std::cmp::Ordering;

use fastrand::Rng;
use fearless_simd::Fallback;
use fearless_simd::prelude::*;
use glam::{DAffine3, DVec3};
use strum::VariantArray;
use zwrite_core::simd::Lanes;
use zwrite_core::{Compare, Projection};

use super::nearest::Nearest;
use crate::coverage::Sink;
use crate::screen::fragment::FragmentSource;
use crate::screen::tie_margin::KeyResolution;
use crate::screen::tiling::BAND;
use crate::traverse::tests::{Object, Quality, camera};
use crate::{DepthPlane, DepthTest, OrderedSink, PrimitiveId, Rect, STRIDE, TieBreaker, Tile};

/// Where the sample of the tests of the tie rule lies.
const POSITION: [f32; 2] = [27.0, 18.0];

fn id(instance: usize) -> PrimitiveId {
    PrimitiveId::new(instance as u32, 0, false)
}

fn origin(instance: usize) -> FragmentSource {
    FragmentSource::new(id(instance), [0.0; 2], 0.0)
}

/// Gives the first sample a fragment, either alone or as the only lane of a vector.
fn submit(sink: &mut impl Sink, key: f32, instance: usize, as_vector: bool) {
    let l = Fallback::new();
    if as_vector {
        sink.run(l, 0, l.float(key), l.ramp().simd_eq(0), origin(instance));
    } else {
        sink.sample(0, key, origin(instance));
    }
}

fn with_tile(projection: &Projection, work: impl FnOnce(&mut Tile)) {
    Tile::with(|tile| {
        tile.clear(Rect::of_size([4, BAND]), projection.empty_key());
        tile.contenders.resolution = KeyResolution::of(projection);
        work(tile);
    });
}

#[test]
fn the_greatest_key_wins_in_any_order_and_then_the_least_id() {
    let mut rng = Rng::with_seed(1);
    for round in 0..400 {
        let projection = camera(50.0, round % 2 == 0);
        let mut fragments: Vec<_> = (0..6).map(|instance| (f32::from(rng.u8(1..5)), instance)).collect();
        let (depth, winner) = *fragments.iter().min_by(|a, b| a.partial_cmp(b).unwrap()).unwrap();
        rng.shuffle(&mut fragments);
        with_tile(&projection, |tile| {
            fragments
                .iter()
                .for_each(|&(z, i)| submit(&mut Nearest::<true>(tile.into()), projection.key(z), i, rng.bool()));
            assert_eq!((tile.key(0), tile.source(0)), (projection.key(depth), id(winner)));
            assert_eq!(tile.key(1), projection.empty_key());
            assert!(!tile.has_near_ties());
        });
        with_tile(&projection, |tile| {
            fragments
                .iter()
                .for_each(|&(z, i)| submit(&mut Nearest::<false>(tile.into()), projection.key(z), i, rng.bool()));
            assert_eq!(tile.key(0), projection.key(depth));
        });
    }
}

#[test]
fn the_hi_z_hides_a_block_only_if_no_sample_could_win_or_tie() {
    let l = Fallback::new();
    with_tile(&camera(50.0, false), |tile| {
        (0..BAND).for_each(|y| tile.keys_mut(y).fill(3.0));
        tile.keys_mut(BAND - 1)[2] = 1.5;
        Nearest::<true>(tile.into()).settle(l, 0, 0);
        let range = |most| [l.float(0.1), l.float(most)];
        let farthest_near_tie = f32::from_bits(1.5f32.to_bits() - 512);
        assert!(!Nearest::<true>(tile.into()).hides(l, 0, 0, range(farthest_near_tie), origin(0)));
        assert!(Nearest::<true>(tile.into()).hides(l, 0, 0, range(1.499), origin(0)));
        assert!(!Nearest::<false>(tile.into()).hides(l, 0, 0, range(1.5), origin(0)));
        assert!(Nearest::<false>(tile.into()).hides(l, 0, 0, range(1.5f32.next_down()), origin(0)));
    });
}

fn passes(compare: Compare, key: f32, held: f32) -> bool {
    match compare {
        Compare::Never => false,
        Compare::Less => key < held,
        Compare::Equal => key == held,
        Compare::LessEqual => key <= held,
        Compare::Greater => key > held,
        Compare::NotEqual => key != held,
        Compare::GreaterEqual => key >= held,
        Compare::Always => true,
    }
}

#[test]
fn the_ordered_test_clamps_rounds_compares_and_writes() {
    // Keys, and what a format of four steps stores for them. Halves go to the even step.
    let keys = [(-1.0, 0.0), (0.125, 0.0), (0.3, 1.0), (0.375, 2.0), (0.625, 2.0), (0.7, 3.0), (9.0, 4.0)];
    for &compare in Compare::VARIANTS {
        for (key, stored) in keys {
            for (write, as_vector) in [(false, false), (false, true), (true, false), (true, true)] {
                Tile::with(|tile| {
                    tile.clear(Rect::of_size([4, 1]), 2.0);
                    let test = DepthTest { compare, write, range: [0.0, 1.0], steps: 4.0, bias: [0.0; 2] };
                    let mut sink = OrderedSink::<false>::new(&mut *tile, test, None);
                    submit(&mut sink, key, 0, as_vector);
                    let expected = passes(compare, stored, 2.0);
                    assert_eq!(sink.finish(), u64::from(expected), "{compare} at {key}");
                    assert_eq!(tile.keys(0), [if expected && write { stored } else { 2.0 }, 2.0, 2.0, 2.0]);
                });
            }
        }
    }
}

#[test]
fn the_ordered_test_hides_a_block_only_if_no_sample_could_pass() {
    let l = Fallback::new();
    let mut rng = Rng::with_seed(2);
    let mut hidden = 0;
    for round in 0..800 {
        let compare = Compare::VARIANTS[round % 8];
        with_tile(&camera(50.0, false), |tile| {
            let common = rng.u8(..4);
            (0..BAND).for_each(|y| tile.keys_mut(y).fill(common.into()));
            let odd = rng.u8(..4);
            tile.planes.keys[rng.usize(..BAND) * STRIDE + rng.usize(..4)] = odd.into();
            let low = rng.u8(..4);
            let high = rng.u8(low..4);
            let sink = OrderedSink::<false>::new(tile, DepthTest::only(compare), None);
            if sink.hides(l, 0, 0, [l.float(low.into()), l.float(high.into())], origin(0)) {
                assert!(!(low..=high).any(|key| [common, odd].iter().any(|&held| passes(
                    compare,
                    key.into(),
                    held.into()
                ))));
                hidden += usize::from(compare != Compare::Never);
            }
        });
    }
    assert!(hidden > 50);
}

#[test]
fn the_bias_is_a_number_of_steps_plus_a_share_of_the_greatest_slope() {
    let l = Fallback::new();
    for (steps, step) in [(256.0, 1.0 / 256.0), (0.0, f32::EPSILON / 2.0)] {
        Tile::with(|tile| {
            let test = DepthTest { steps, bias: [4.0, 0.5], ..DepthTest::only(Compare::Always) };
            let mut plane =
                DepthPlane { origin: [0.0; 2], key: 0.5, slope: [0.125, -0.25], least: 0.25, most: 0.75 }.splat(l);
            OrderedSink::<false>::new(tile, test, None).bias(l, &mut plane);
            let biased = [0.25, 0.5, 0.75].map(|key| key + 4.0 * step + 0.125);
            assert_eq!([plane.least[0], plane.key[0], plane.most[0]], biased);
        });
    }
}

/// A triangle with random corners in a tilted plane, which is `offset` behind the one through (0, 0, 5).
fn tilted_triangle(rng: &mut Rng, offset: f64) -> Object {
    let corners = [[-2.0, -2.0], [3.0, -2.0], [0.0, 3.0]].map(|corner| {
        let [x, y] = corner.map(|value| value + rng.f64());
        DVec3::new(x, y, 5.0 + offset + 0.3 * x - 0.2 * y).as_vec3().as_dvec3().to_array()
    });
    Object::new(&corners, vec![[0, 1, 2]], DAffine3::IDENTITY, Quality::Quick)
}

/// Objects 1 and 3 are coplanar, and so are 0 and 2. The latter are behind by less than a near tie spans, but by far
/// more than their vertices were rounded. Keys are shuffled by rounding, so only the triangles tell the order.
#[test]
fn the_least_id_of_the_nearest_plane_wins_whatever_the_keys_and_the_order() {
    let mut rng = Rng::with_seed(3);
    for round in 0..200 {
        let projection = camera(50.0, round % 2 == 0);
        let objects = [5e-5, 0.0, 5e-5, 0.0].map(|offset| tilted_triangle(&mut rng, offset));
        let instances = objects.each_ref().map(Object::instance);
        let mut tie_breaker = TieBreaker::new(&projection, &instances);
        let mut keys = [0, 1, 100, 300].map(|steps| f32::from_bits(projection.key(5.0).to_bits() + steps));
        rng.shuffle(&mut keys);
        let mut order = [0, 1, 2, 3];
        rng.shuffle(&mut order);

        for (from_back, winner) in [(false, 1), (true, 0)] {
            with_tile(&projection, |tile| {
                order.iter().for_each(|&i| submit(&mut Nearest::<true>(tile.into()), keys[i], i, rng.bool()));
                assert!(tile.has_near_ties());
                tie_breaker.settle(tile, |_| POSITION, |_| projection.empty_key(), from_back);
                assert_eq!(tile.source(0), id(winner));
                assert_eq!(tile.key(0), keys.into_iter().fold(f32::MIN, f32::max));
                assert!(!tile.has_near_ties());
            });
        }
        assert!(tie_breaker.front_to_back(POSITION, order.map(id).into_iter()).eq([1, 3, 0, 2].map(id)));
        let mut compare = |a: usize, b: usize| tie_breaker.compare(POSITION, (keys[a], id(a)), (keys[b], id(b)));
        assert_eq!([compare(1, 3), compare(3, 0), compare(2, 1)], [Ordering::Equal, Ordering::Greater, Ordering::Less]);
    }
}
