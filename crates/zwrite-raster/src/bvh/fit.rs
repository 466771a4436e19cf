//! Fits boxes to triangles that are already in order, from the packets up, a little at a time.

use std::ops::Range;

use bytemuck::Zeroable;
use glam::DVec3;
use zwrite_core::geometry::{Primitives, Vertices};
use zwrite_core::simd::dispatch;
use zwrite_core::{memory, parallel};

use super::leaves::Leaves;
use super::node::Node;
use super::order::Order;
use super::orient::{Frame, Orient};
use super::packet::Packet;
use super::{Bvh, WIDTH};

/// Nodes that a thread takes at a time.
const CHUNK: usize = 32;
/// Smaller meshes have few nodes to orient, and the least have only the root, which keeps the mesh's own axes.
const WORTH_ORIENTING: usize = 4096;
/// Larger meshes are often drawn with packets as small as a pixel, so oriented boxes and micro-culling pay even if their
/// vertices move.
const LARGE: usize = 500_000;

/// A BVH that is being fitted. Every step must be given the same primitives.
#[derive(Debug)]
pub struct Fitter {
    order: Order,
    origin: DVec3,
    points: Option<Vertices>,
    keeps_packets: bool,
    orients: bool,
    /// The lowest nodes, as far as they are fitted.
    nodes: Vec<Node>,
    packets: Vec<Packet>,
    /// The levels above the lowest, once all of that is fitted. The last is a node whose only child is the root.
    upper_levels: Vec<Vec<Node>>,
    sum_of_sides: f32,
    drawable: usize,
    /// The axes of the lowest nodes, as far as they are oriented.
    frames: Vec<Frame>,
}

impl Bvh {
    /// Fits a whole BVH at once. Its packets are written over those of `spare`, if that has as many.
    pub fn fit(primitives: &Primitives, order: Order, spare: Option<Self>) -> Self {
        let mut fitter = Fitter::new(primitives, order, spare);
        while !fitter.step(primitives, usize::MAX) {}
        fitter.into_bvh(primitives)
    }
}

impl Fitter {
    /// Fits nothing yet. The packets are written over those of `spare`, if that has as many.
    pub fn new(primitives: &Primitives, order: Order, spare: Option<Bvh>) -> Self {
        let is_f64 = primitives.vertices().are_f64();
        let is_cloud = primitives.splat_size().is_some();
        // Vertices that have moved once are likely to again, before oriented boxes have paid.
        let has_moved = order.first_looseness.is_some();
        let triangles = primitives.faces().len();
        let is_worth_orienting = triangles > LARGE || !has_moved && triangles > WORTH_ORIENTING;
        // Ready-made packets pay when they are drawn again and again. Those of `f64` vertices are rounded, and serve only
        // for oriented boxes and micro-culling.
        let keeps_packets = order.is_refined() && (is_worth_orienting || !is_f64) && !is_cloud;
        let packet_count = if keeps_packets { order.packets.len() } else { 0 };
        let spare_packets = spare.map(|bvh| bvh.packets).filter(|packets| packets.len() == packet_count);
        Self {
            origin: if is_f64 { order.inner_point } else { DVec3::ZERO },
            points: is_cloud.then(|| primitives.vertices().reordered(order.packets.as_flattened())),
            keeps_packets,
            orients: keeps_packets && is_worth_orienting,
            nodes: memory::reserve(order.packets.len().div_ceil(WIDTH)),
            packets: spare_packets.unwrap_or_else(|| memory::reserve(packet_count)),
            upper_levels: Vec::new(),
            sum_of_sides: 0.0,
            drawable: 0,
            frames: Vec::new(),
            order,
        }
    }

    /// Works on the nodes of about `triangles` more, and says whether the BVH is whole.
    pub fn step(&mut self, primitives: &Primitives, triangles: usize) -> bool {
        let node_count = self.order.packets.len().div_ceil(WIDTH).max(1);
        let next_nodes = |done: usize| done..node_count.min(done + triangles.div_ceil(WIDTH * WIDTH).max(1));
        if self.nodes.len() < node_count {
            self.fit_leaves(primitives, next_nodes(self.nodes.len()));
        } else if self.upper_levels.is_empty() {
            // The upper levels need the lowest boxes in the mesh's own axes, so they come before orienting.
            self.fit_upper_levels();
        } else if self.orients {
            self.orient(next_nodes(self.frames.len()));
        }
        !self.upper_levels.is_empty() && (!self.orients || self.frames.len() == node_count)
    }

    fn fit_leaves(&mut self, primitives: &Primitives, range: Range<usize>) {
        memory::grow(&mut self.nodes, range.end, |_| Node::zeroed());
        if self.keeps_packets {
            memory::grow(&mut self.packets, self.order.packets.len().min(range.end * WIDTH), |_| Packet::zeroed());
        }
        let mut packets = self.packets.get_mut(range.start * WIDTH..).unwrap_or_default().chunks_mut(CHUNK * WIDTH);
        let chunks =
            self.nodes[range.clone()].chunks_mut(CHUNK).map(|nodes| (nodes, packets.next().unwrap_or_default()));
        let points = self.points.as_ref();
        parallel::for_each(chunks.enumerate(), |(chunk, (nodes, packets))| {
            let first = (range.start + chunk * CHUNK) * WIDTH;
            dispatch(Leaves { primitives, points, order: &self.order, first, origin: self.origin, nodes, packets });
        });
        for node in &self.nodes[range] {
            self.sum_of_sides += node.sum_of_sides();
            self.drawable += node.contents.iter().map(|bits| bits.count_ones() as usize).sum::<usize>();
        }
    }

    fn fit_upper_levels(&mut self) {
        let mut levels: Vec<Vec<Node>> = Vec::new();
        loop {
            let below = levels.last().unwrap_or(&self.nodes);
            let is_root = below.len() == 1;
            levels.push(below.chunks(WIDTH).map(Node::over).collect());
            if is_root {
                break self.upper_levels = levels;
            }
        }
    }

    fn orient(&mut self, range: Range<usize>) {
        let chunks = self.nodes[range.clone()].chunks_mut(CHUNK).enumerate();
        let frames = parallel::map(chunks, |(chunk, nodes)| {
            dispatch(Orient { packets: &self.packets, first: range.start + chunk * CHUNK, nodes })
        });
        self.frames.extend(frames.into_iter().flatten());
    }

    /// The BVH, once [`step`](Self::step) has said that it is whole.
    pub fn into_bvh(mut self, primitives: &Primitives) -> Bvh {
        let over_root = self.upper_levels.pop().expect("the BVH is whole")[0];
        let extent = over_root.corners(0);
        let radius = extent[0].abs().max(extent[1].abs()).max_element();
        let looseness = self.sum_of_sides / over_root.sum_of_sides();
        self.order.first_looseness.get_or_insert(looseness);
        let is_f64 = primitives.vertices().are_f64();
        Bvh {
            order: self.order,
            levels: std::iter::once(self.nodes).chain(self.upper_levels).collect(),
            frames: self.frames,
            contents: over_root.contents[0],
            packets: self.packets,
            exact_packets: self.keeps_packets && !is_f64,
            points: self.points,
            origin: self.origin,
            radius,
            extent,
            // Rounding to `f32` moves a coordinate by at most half an ulp of the radius. The rest is a margin.
            slack: if is_f64 { 4.0 * f32::EPSILON * radius } else { 0.0 },
            looseness,
            skipped: primitives.len() - self.drawable,
        }
    }
}
