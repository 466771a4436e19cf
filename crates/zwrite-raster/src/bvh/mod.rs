//! A mesh as a 16-wide tree of boxes over packets of 16 triangles.
//!
//! The tree has no pointers. Once the triangles are in an [`Order`], packet `i` holds triangles `16i..16i + 16` of that
//! order, node `i` of the lowest level bounds packets `16i..16i + 16`, and so on up to a single root. So any order
//! makes a valid tree, and new vertices need only new boxes.

mod fit;
pub(crate) mod order;
pub(crate) mod orient;
pub(crate) mod packet;
mod query;

use glam::{DVec3, Vec3};
use zwrite_core::geometry::Vertices;
use zwrite_core::memory::prefetch;

pub(crate) use order::Order;
pub(crate) use orient::Frame;
pub(crate) use packet::Packet;

/// Triangles in a packet, and children of a node.
pub const WIDTH: usize = 16;

/// About what the last cache holds.
const CACHED_TRIANGLES: usize = 100_000;

/// The boxes of 16 children, by axis and then by child.
#[derive(Clone, Copy, Debug, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Node {
    pub low: [[f32; WIDTH]; 3],
    pub high: [[f32; WIDTH]; 3],
    /// For each child, a bit for each of its own children or triangles that has anything to draw.
    pub contents: [u16; WIDTH],
}

/// What drawing some [`Primitives`](crate::Primitives) needs beside them.
#[derive(Debug)]
pub struct Bvh {
    order: Order,
    /// The nodes over packets first, the root last.
    pub(crate) levels: Vec<Vec<Node>>,
    /// The axes of the lowest nodes' boxes. Where this is empty, they are the mesh's own.
    pub(crate) frames: Vec<Frame>,
    /// The root's children that have anything to draw.
    pub(crate) contents: u16,
    /// Every packet's coordinates from the origin, ready to load. Where this is empty, they are gathered at each draw.
    pub(crate) packets: Vec<Packet>,
    exact_packets: bool,
    /// A cloud's points, in order.
    pub(crate) points: Option<Vertices>,
    /// The point that boxes are measured from.
    pub(crate) origin: DVec3,
    /// No coordinate of a box is larger than this.
    pub(crate) radius: f32,
    /// The least and greatest corner of the root.
    extent: [Vec3; 2],
    /// How far rounding may have left a vertex outside its box.
    pub(crate) slack: f32,
    /// The mean size of a packet's box.
    looseness: f32,
    skipped: usize,
}

impl Bvh {
    /// Triangles that are not drawn because they are degenerate or not finite.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        let nodes: usize = self.levels.iter().map(|nodes| size_of_val(&nodes[..])).sum();
        let points = self.points.as_ref().map_or(0, |points| points.bytes().0.len());
        nodes
            + points
            + size_of_val(&self.order.packets[..])
            + size_of_val(&self.packets[..])
            + size_of_val(&self.frames[..])
    }

    /// The centre and the half sides of a box that holds all that is drawn.
    pub fn bounds(&self) -> (DVec3, DVec3) {
        let [low, high] = self.extent.map(|corner| corner.as_dvec3());
        (self.origin + low.midpoint(high), (high - low) / 2.0 + f64::from(self.slack))
    }

    pub(crate) fn order(&self) -> &Order {
        &self.order
    }

    /// Whether it keeps its packets, and they have lost nothing. Those of `f64` vertices are good only for sifting.
    #[inline(always)]
    pub(crate) fn has_exact_packets(&self) -> bool {
        self.exact_packets
    }

    /// Whether it stays in cache, and so gains nothing from prefetching.
    #[inline(always)]
    pub(crate) fn is_cached(&self) -> bool {
        self.order.packets.len() * WIDTH <= CACHED_TRIANGLES
    }

    /// Starts to fetch a packet, at height 0, or a node.
    #[inline(always)]
    pub(crate) fn prefetch(&self, height: usize, index: usize) {
        if height == 0 {
            self.packets.get(index).into_iter().for_each(prefetch);
            self.points.iter().for_each(|points| points.prefetch(index * WIDTH, WIDTH));
            prefetch(&self.order.packets[index]);
        } else {
            prefetch(&self.levels[height - 1][index]);
            self.frames.get(index).into_iter().for_each(prefetch);
        }
    }

    /// Whether moving vertices have pulled the packets so far apart that a new order pays.
    pub(crate) fn has_decayed(&self) -> bool {
        self.order.first_looseness.is_some_and(|first| self.looseness > 2.0 * first)
    }
}
