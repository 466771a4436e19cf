//! A mesh's bounding volume hierarchy (BVH), with 16 children a node and packets of 16 triangles as its leaves.
//!
//! The BVH is implicit: it has no pointers. Once the triangles are in an [`Order`], packet `i` holds triangles
//! `16i..16i + 16` of that order, node `i` of the lowest level bounds packets `16i..16i + 16`, and so on up to a single
//! root. So any order makes a valid BVH, and new vertices need only new boxes.
//!
//! The *quick* order, for a first image, is a sort along the Morton curve. A [`Sorter`] makes that the *refined* order by
//! median splits, and a [`Fitter`] finds the boxes for either. Both can work a little at a time. Every BVH of a mesh
//! gives the same picture.

mod fit;
mod leaves;
mod node;
pub(crate) mod order;
pub(crate) mod orient;
pub(crate) mod packet;
mod query;
mod select;
mod sorter;
#[cfg(test)]
mod tests;

use glam::{DVec3, Vec3};
use zwrite_core::geometry::Vertices;
use zwrite_core::memory::prefetch;

pub use fit::Fitter;
pub(crate) use node::Node;
use order::Order;
use orient::Frame;
use packet::Packet;
pub use sorter::Sorter;

/// Triangles in a packet, and children of a node.
pub const WIDTH: usize = 16;

/// A mesh of up to this many triangles fits in a processor's last-level cache.
const CACHED_TRIANGLES: usize = 100_000;
/// A mesh of up to this many triangles fits in a processor's L2 cache beside a tile.
const UNFETCHED_TRIANGLES: usize = 10_000;
/// A refitted BVH is given up once its packets' boxes have grown by this factor, relative to the whole mesh.
const MOST_DECAY: f32 = 2.0;

/// The BVH of some [`Primitives`](zwrite_core::geometry::Primitives).
#[derive(Debug)]
pub struct Bvh {
    order: Order,
    /// The nodes by height: those over packets first, and the root last.
    pub(crate) levels: Vec<Vec<Node>>,
    /// The axes of the lowest nodes' boxes. Where this is empty, they are the mesh's own.
    pub(crate) frames: Vec<Frame>,
    /// A bit for each of the root's children that has anything to draw.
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
    /// The sum of the sides of all packets' boxes, over that of the root's.
    looseness: f32,
    skipped: usize,
}

impl Bvh {
    /// How many triangles are not drawn because they are degenerate or not finite.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// The memory that the BVH holds.
    pub fn bytes(&self) -> usize {
        let nodes: usize = self.levels.iter().map(|nodes| size_of_val(&nodes[..])).sum();
        let points = self.points.as_ref().map_or(0, |points| points.bytes().0.len());
        let order = size_of_val(&self.order.packets[..]);
        nodes + points + order + size_of_val(&self.packets[..]) + size_of_val(&self.frames[..])
    }

    /// The centre and the half sides of a box that holds all that is drawn.
    pub fn bounds(&self) -> (DVec3, DVec3) {
        let [low, high] = self.extent.map(|corner| corner.as_dvec3());
        (self.origin + low.midpoint(high), (high - low) / 2.0 + f64::from(self.slack))
    }

    /// The order of the triangles, which a BVH for other vertices can be fitted to.
    pub fn order(&self) -> &Order {
        &self.order
    }

    /// Whether moving vertices have pulled the packets so far apart that a new order pays.
    pub fn has_decayed(&self) -> bool {
        self.order.first_looseness.is_some_and(|first| self.looseness > MOST_DECAY * first)
    }

    /// Whether the packets are kept and have lost nothing. Those of `f64` vertices are good only for micro-culling.
    #[inline(always)]
    pub(crate) fn has_exact_packets(&self) -> bool {
        self.exact_packets
    }

    /// Whether the mesh is too large for the L2 cache, and so gains from prefetching.
    #[inline(always)]
    pub(crate) fn needs_prefetch(&self) -> bool {
        self.order.packets.len() * WIDTH > UNFETCHED_TRIANGLES
    }

    /// Whether the mesh stays in the last-level cache.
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
}
