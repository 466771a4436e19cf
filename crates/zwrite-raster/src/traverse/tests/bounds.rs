//! Every culling bound is conservative.

use fastrand::Rng;
use fearless_simd::Fallback;
use zwrite_core::Projection;
use zwrite_core::simd::{Bits, Lanes};

use super::{Object, Quality, SIZE, log_uniform, random_camera};
use crate::bvh::WIDTH;
use crate::screen::depth_plane::OVERSHOOT;
use crate::screen::tie_margin::MOST_NEAR_SHARE;
use crate::screen::tiling::Rect;
use crate::screen::window::Window;
use crate::traverse::bounds::footprints;
use crate::traverse::micro_cull::{MOST_MICRO_MARGIN, MicroPacket, may_cover};
use crate::traverse::transform::Transform;

/// The footprint of one box, and the triangles inside that box.
struct Bounded {
    seen: bool,
    first: [f32; 2],
    last: [f32; 2],
    key: f32,
    radius: f32,
    margin: f32,
    /// The packet's index, if the box is that of a packet.
    packet: Option<usize>,
    /// Each triangle's lane in its packet, and its index in the mesh.
    triangles: Vec<(usize, usize)>,
}

/// Calls `check` on every box of many random scenes, each seen through a random part of the image.
fn for_every_box(mut check: impl FnMut(u64, &Projection, &Object, Rect, Bounded)) {
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let projection = random_camera(&mut rng);
        // A sheet of 46×46 cells is large enough for oriented boxes.
        let cells = if seed % 20 == 0 { 46 } else { [1, 3, 8, 16][rng.usize(..4)] };
        let pixels = f64::from(cells) * log_uniform(&mut rng, 0.03, if cells > 8 { 3.0 } else { 300.0 });
        let object = Object::sheet(
            &mut rng,
            &projection,
            cells,
            pixels,
            if seed % 3 == 1 { Quality::Quick } else { Quality::Refined },
        );
        let [x, y] = SIZE.map(|side| rng.usize(..side / 4));
        let rect = Rect { x, y, width: SIZE[0] * 3 / 4, height: SIZE[1] * 3 / 4 };
        for bounded in boxes_of(&projection, &object, rect) {
            check(seed, &projection, &object, rect, bounded);
        }
    }
}

fn boxes_of(projection: &Projection, object: &Object, rect: Rect) -> Vec<Bounded> {
    let bvh = &object.bvh;
    let transform = Transform::new(projection, &object.instance());
    let mut boxes = Vec::new();
    for (level, nodes) in bvh.levels.iter().enumerate() {
        for (index, node) in nodes.iter().enumerate() {
            let transform = transform.for_boxes_in(bvh.frames.get(index).filter(|_| level == 0));
            for child in (0..WIDTH).filter(|&child| node.contents[child] != 0) {
                let lane = child % Fallback::N;
                let found = footprints(Fallback::new(), node, child - lane, &transform, &Window::new(rect, None));
                let packet_count = WIDTH.pow(level as u32);
                let first_packet = (index * WIDTH + child) * packet_count;
                let packets = bvh.order().packets.iter().enumerate().skip(first_packet).take(packet_count);
                let triangles = packets.flat_map(|(packet, indices)| {
                    let contents = bvh.levels[0][packet / WIDTH].contents[packet % WIDTH];
                    Bits(contents.into()).map(|lane| (lane, indices[lane] as usize))
                });
                boxes.push(Bounded {
                    seen: found.seen >> lane & 1 != 0,
                    first: found.first.map(|values| values[lane]),
                    last: found.last.map(|values| values[lane]),
                    key: found.key[lane],
                    radius: found.radius[lane],
                    margin: found.margin[lane],
                    packet: (level == 0).then_some(first_packet),
                    triangles: triangles.collect(),
                });
            }
        }
    }
    boxes
}

fn is_in(rect: Rect, [x, y]: [usize; 2]) -> bool {
    rect.columns().contains(&x) && rect.rows().contains(&y)
}

#[test]
fn a_footprint_holds_every_sample_that_its_triangles_cover() {
    let mut samples = 0;
    let mut culled = 0;
    for_every_box(|seed, projection, object, rect, bounded| {
        culled += usize::from(!bounded.seen);
        for &(_, triangle) in &bounded.triangles {
            for sample in object.covered_samples(projection, triangle).into_iter().filter(|&at| is_in(rect, at)) {
                let holds = |axis: usize| (bounded.first[axis]..=bounded.last[axis]).contains(&(sample[axis] as f32));
                assert!(bounded.seen && holds(0) && holds(1), "seed {seed}, sample {sample:?}");
                samples += 1;
            }
        }
    });
    assert!(samples > 10_000 && culled > 1000, "{samples} samples, {culled} boxes culled");
}

#[test]
fn a_footprint_bounds_the_depth_and_the_spread_of_its_corners() {
    for_every_box(|seed, projection, object, _, bounded| {
        if bounded.key == f32::MAX {
            return;
        }
        let mut low = glam::DVec2::INFINITY;
        let mut high = glam::DVec2::NEG_INFINITY;
        for (point, depth) in bounded.triangles.iter().flat_map(|&(_, triangle)| object.corners(projection, triangle)) {
            assert!(projection.orthographic || depth > 0.0, "seed {seed}");
            let key = if projection.orthographic { -depth } else { 1.0 / depth };
            let reach = key + key.abs() * f64::from(OVERSHOOT + MOST_NEAR_SHARE);
            assert!(reach <= f64::from(bounded.key), "seed {seed}: {reach} is past {}", bounded.key);
            low = low.min(point.truncate() / point.z);
            high = high.max(point.truncate() / point.z);
        }
        assert!((high - low).max_element() <= 2.0 * f64::from(bounded.radius), "seed {seed}");
    });
}

#[test]
fn micro_culling_keeps_every_triangle_that_covers_a_sample() {
    let l = Fallback::new();
    let mut covering = 0;
    let mut culled = 0;
    for_every_box(|seed, projection, object, rect, bounded| {
        let is_tiny = bounded.seen && bounded.key < f32::MAX && bounded.radius < 1.75;
        let packet = bounded.packet.and_then(|index| object.bvh.packets.get(index));
        let Some(packet) = packet.filter(|_| is_tiny && bounded.margin < MOST_MICRO_MARGIN) else { return };
        let rows = Transform::new(projection, &object.instance()).weak_perspective(l, bounded.first, bounded.key);
        let passed = may_cover(
            l,
            &MicroPacket { rows, margin: bounded.margin, index: 0, grids: 1, contents: 0 },
            packet,
            &[[0.0; 2]],
        );
        for &(lane, triangle) in &bounded.triangles {
            let covers = object.covered_samples(projection, triangle).into_iter().any(|at| is_in(rect, at));
            let is_kept = passed >> lane & 1 != 0;
            assert!(is_kept || !covers, "seed {seed}, triangle {triangle}");
            covering += usize::from(covers);
            culled += usize::from(!is_kept);
        }
    });
    assert!(covering > 200 && culled > 5 * covering, "{covering} triangles cover a sample, {culled} are culled");
}
