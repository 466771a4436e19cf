//! Binary space partitioning (Fuchs, Kedem and Naylor, "On visible surface generation by a priori tree structures",
//! 1980). Planes cut the scene, and any face that crosses one, until every piece lies in a node's plane.
//!
//! From any viewpoint, the far side of a plane, then the faces in it, then the near side is a back-to-front order, so
//! no depth test is needed. The tree is built once, in world coordinates. Near its root the planes are axis-aligned and
//! halve the faces, as in a k-d tree, since the faces' own planes would shred a curved mesh.

use glam::DVec3;
use zwrite_core::interrupt::checkpoint;
use zwrite_raster::{Pass, PrimitiveId};

use super::forward_target::ForwardTarget;
use super::soup::TriangleSoup;
use crate::request::error::RenderError;
use crate::request::method::Method;
use crate::view::view_scene::ViewScene;

/// The most triangles that a tree is built for. This limit and the next two are empirical: they bound the memory and
/// the time that a hopeless scene takes before it is refused.
pub(super) const MOST_TRIANGLES: usize = 400_000;
/// The most pieces that the triangles may be cut into.
const MAX_PIECES: usize = 2_000_000;
/// The most times, in the whole build, that a piece may be classified against its node's plane.
const MAX_STEPS: usize = 60_000_000;
/// Up to this many pieces are always split by the plane of one of them. The value is empirical.
const FEW_PIECES: usize = 12;
/// A candidate plane is judged on about this many of the pieces. The value is empirical.
const SAMPLE_SIZE: usize = 64;
/// The most pieces whose own planes are tried for a node. The value is empirical.
const CANDIDATES: usize = 4;
/// A candidate plane's cost for cutting a piece, where one piece of imbalance costs 1. The value is empirical.
const CUT_COST: usize = 8;
/// A point this near a plane, as a share of the scene's diagonal, lies in it. This is an empirical margin over the
/// rounding of distances in `f64`, which is about 1e-16 of the diagonal and grows with each cut.
const RELATIVE_THICKNESS: f64 = 1e-9;

/// The index of the side of a plane that its normal points away from.
const BACK: usize = 0;
/// The index of the side of a plane that its normal points to.
const FRONT: usize = 1;
/// The child index that stands for no child. It is the root's, which is no node's child.
const NO_CHILD: usize = 0;

/// A convex polygon that is all or part of a triangle.
struct Piece {
    corners: Vec<DVec3>,
    /// The unit normal on the triangle's front.
    normal: DVec3,
    /// The triangle's index in the soup.
    triangle: u32,
    /// Whether the polygon is only part of the triangle.
    is_cut: bool,
}

/// The points whose dot product with the unit vector `normal` is `offset`.
#[derive(Clone, Copy)]
struct Plane {
    normal: DVec3,
    offset: f64,
}

/// Where a piece lies relative to a plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Placement {
    Coplanar,
    Back,
    Front,
    Spanning,
}

struct Node {
    plane: Plane,
    /// The range of [`Tree::pieces`] that lie in the plane.
    pieces: std::ops::Range<usize>,
    /// The nodes at the [`BACK`] and the [`FRONT`] of the plane, or [`NO_CHILD`].
    children: [usize; 2],
}

/// A BSP tree, whose first node is its root.
struct Tree {
    /// The world point that the tree's coordinates are measured from: the centre of the scene.
    origin: DVec3,
    nodes: Vec<Node>,
    pieces: Vec<Piece>,
}

/// Paints the scene from back to front in the order of its BSP tree. Returns the bytes of working memory.
pub(super) fn draw(
    view_scene: &ViewScene,
    soup: &TriangleSoup,
    pass: Pass,
    forward: &mut ForwardTarget,
) -> Result<usize, RenderError> {
    let bytes = |built: &Result<Tree, _>| built.as_ref().map_or(0, Tree::bytes);
    let built = view_scene.cached(|| Tree::new(view_scene, soup), bytes);
    let tree: &Tree = Result::as_ref(&*built).map_err(RenderError::clone)?;

    let sorted = sort_back_to_front(tree, view_scene, soup);
    sorted.for_each_fragment(pass, |fragment| forward.put(fragment));
    Ok(sorted.bytes() + tree.bytes())
}

/// The tree's pieces as triangles, in the order in which this view paints them.
fn sort_back_to_front<'a>(tree: &Tree, view_scene: &'a ViewScene, soup: &TriangleSoup) -> TriangleSoup<'a> {
    let camera_to_world = view_scene.camera.cam_to_world().affine();
    let eye = camera_to_world.translation - tree.origin;
    let is_orthographic = view_scene.camera.is_orthographic();
    let faces_eye = |plane: Plane| {
        let towards_eye =
            if is_orthographic { -plane.normal.dot(camera_to_world.matrix3.z_axis) } else { plane.distance(eye) };
        towards_eye > 0.0
    };
    let sources: Vec<_> = soup.triangles().map(|triangle| (triangle.instance, triangle.row)).collect();
    let world_to_mesh: Vec<_> = view_scene.poses.iter().map(|pose| pose.affine().inverse()).collect();

    let mut sorted = TriangleSoup::empty(view_scene.camera.projection(), &view_scene.instances);
    tree.visit_back_to_front(faces_eye, |piece| {
        if !piece.is_cut {
            sorted.push_from(soup, piece.triangle as usize);
            return;
        }
        let (instance, row) = sources[piece.triangle as usize];
        let to_mesh = |corner: DVec3| world_to_mesh[instance].transform_point3(corner + tree.origin);
        // A convex polygon is a fan of triangles around its first corner.
        for edge in piece.corners[1..].windows(2) {
            sorted.push_piece(instance, row, [piece.corners[0], edge[0], edge[1]].map(to_mesh));
        }
    });
    sorted
}

impl Tree {
    /// Builds the tree of the soup's triangles, in world coordinates.
    fn new(view_scene: &ViewScene, soup: &TriangleSoup) -> Result<Self, RenderError> {
        let world_corners = |instance: usize, row: usize| {
            let to_world = view_scene.poses[instance].affine();
            view_scene.instances[instance].geometry.triangle(row).map(|corner| to_world.transform_point3(corner))
        };
        let all_corners = soup.triangles().flat_map(|triangle| world_corners(triangle.instance, triangle.row));
        let [low, high] = zwrite_core::geometry::bounds(all_corners).unwrap_or_default();
        let origin = low.midpoint(high);

        let pieces = soup.triangles().zip(0..).map(|(triangle, index)| {
            let corners = world_corners(triangle.instance, triangle.row).map(|corner| corner - origin);
            let handedness = view_scene.poses[triangle.instance].affine().matrix3.determinant().signum();
            Piece::whole(corners, handedness, index)
        });
        Self::build(origin, pieces.collect(), RELATIVE_THICKNESS * low.distance(high))
    }

    /// Partitions pieces recursively. A point within `thickness` of a plane lies in it.
    fn build(origin: DVec3, pieces: Vec<Piece>, thickness: f64) -> Result<Self, RenderError> {
        let too_large = |limit, what| RenderError::TooLarge { method: Method::Bsp, limit, what };
        let mut tree = Self { origin, nodes: Vec::new(), pieces: Vec::new() };
        let mut piece_count = pieces.len();
        let mut steps = 0;
        // Each entry is the pieces of a subtree, with its parent node and its side of that node's plane.
        let mut subtrees = vec![(pieces, None::<(usize, usize)>)];
        while let Some((pieces, parent)) = subtrees.pop() {
            if pieces.is_empty() {
                continue;
            }
            checkpoint();
            steps += pieces.len();
            if piece_count > MAX_PIECES {
                return Err(too_large(MAX_PIECES, "pieces"));
            }
            if steps > MAX_STEPS {
                return Err(too_large(MAX_STEPS, "steps to build its tree"));
            }
            let node = tree.nodes.len();
            let ([back, front], cuts) = tree.push_node(pieces, thickness);
            piece_count += cuts;
            if let Some((parent, side)) = parent {
                tree.nodes[parent].children[side] = node;
            }
            subtrees.push((back, Some((node, BACK))));
            subtrees.push((front, Some((node, FRONT))));
        }
        Ok(tree)
    }

    /// Adds a node that splits `pieces`, and keeps those in its plane. Returns the pieces at its back and its front,
    /// and the number that were cut in two.
    fn push_node(&mut self, pieces: Vec<Piece>, thickness: f64) -> ([Vec<Piece>; 2], usize) {
        let (plane, splitter) = match axis_aligned_plane(&pieces, thickness) {
            Some(plane) => (plane, None),
            None => {
                let splitter = cheapest_splitter(&pieces, thickness);
                (pieces[splitter].plane(), Some(splitter))
            }
        };
        let first_piece = self.pieces.len();
        let mut sides = [Vec::new(), Vec::new()];
        let mut cuts = 0;
        for (index, piece) in pieces.into_iter().enumerate() {
            // The splitter stays in this node whatever rounding says, so that the recursion ends.
            let placement =
                if Some(index) == splitter { Placement::Coplanar } else { plane.classify(&piece, thickness) };
            match placement {
                Placement::Coplanar => self.pieces.push(piece),
                Placement::Back => sides[BACK].push(piece),
                Placement::Front => sides[FRONT].push(piece),
                Placement::Spanning => {
                    let [back, front] = plane.split(&piece, thickness);
                    sides[BACK].push(back);
                    sides[FRONT].push(front);
                    cuts += 1;
                }
            }
        }
        self.nodes.push(Node { plane, pieces: first_piece..self.pieces.len(), children: [NO_CHILD; 2] });
        (sides, cuts)
    }

    /// Visits every piece, the farthest first. `faces_eye` says whether the viewer is at a plane's front.
    fn visit_back_to_front(&self, faces_eye: impl Fn(Plane) -> bool, mut visit: impl FnMut(&Piece)) {
        if self.nodes.is_empty() {
            return;
        }
        // Each entry is a node, and whether its far side has been visited.
        let mut stack = vec![(0, false)];
        while let Some((index, far_side_visited)) = stack.pop() {
            let node = &self.nodes[index];
            let (far, near) = if faces_eye(node.plane) { (BACK, FRONT) } else { (FRONT, BACK) };
            let next_child = if far_side_visited {
                // Coplanar faces go in the reverse of the tie rule's order, so that its winner is painted last.
                let mut coplanar: Vec<_> = self.pieces[node.pieces.clone()].iter().collect();
                coplanar.sort_by_key(|piece| {
                    let shows_back = !faces_eye(piece.plane());
                    std::cmp::Reverse(PrimitiveId::new(0, piece.triangle as i32, shows_back))
                });
                coplanar.into_iter().for_each(&mut visit);
                node.children[near]
            } else {
                stack.push((index, true));
                node.children[far]
            };
            if next_child != NO_CHILD {
                stack.push((next_child, false));
            }
        }
    }

    /// The bytes of memory that the tree holds.
    fn bytes(&self) -> usize {
        let corner_bytes: usize = self.pieces.iter().map(|piece| size_of_val(&piece.corners[..])).sum();
        size_of_val(&self.nodes[..]) + size_of_val(&self.pieces[..]) + corner_bytes
    }
}

/// About [`SAMPLE_SIZE`] evenly spaced pieces. The stride is odd, so that both triangles of quads are met.
fn sample(pieces: &[Piece]) -> impl Iterator<Item = &Piece> {
    pieces.iter().step_by((pieces.len() / SAMPLE_SIZE) | 1)
}

/// How a plane divides a [`sample`] of pieces. A piece that it cuts counts on both sides.
#[derive(Default)]
struct Tally {
    back: usize,
    front: usize,
    cuts: usize,
}

impl Tally {
    fn new(plane: &Plane, pieces: &[Piece], thickness: f64) -> Self {
        let mut tally = Self::default();
        for piece in sample(pieces) {
            let placement = plane.classify(piece, thickness);
            tally.back += usize::from(matches!(placement, Placement::Back | Placement::Spanning));
            tally.front += usize::from(matches!(placement, Placement::Front | Placement::Spanning));
            tally.cuts += usize::from(placement == Placement::Spanning);
        }
        tally
    }
}

/// Of the three axis-aligned planes through the median corner, the one that cuts the fewest pieces and leaves at most
/// four fifths of them on either side. There is none for [`FEW_PIECES`] or fewer.
fn axis_aligned_plane(pieces: &[Piece], thickness: f64) -> Option<Plane> {
    if pieces.len() <= FEW_PIECES {
        return None;
    }
    let candidates = DVec3::AXES.map(|normal| {
        let corners = sample(pieces).flat_map(|piece| &piece.corners);
        let mut offsets: Vec<f64> = corners.map(|corner| corner.dot(normal)).collect();
        let middle = offsets.len() / 2;
        let (_, &mut median, _) = offsets.select_nth_unstable_by(middle, f64::total_cmp);
        let plane = Plane { normal, offset: median };
        (plane, Tally::new(&plane, pieces, thickness))
    });
    let sample_size = sample(pieces).count();
    let balanced = candidates.into_iter().filter(|(_, tally)| 5 * tally.back.max(tally.front) <= 4 * sample_size);
    balanced.min_by_key(|(_, tally)| tally.cuts).map(|(plane, _)| plane)
}

/// The index of the piece, among a few [`CANDIDATES`], whose own plane cuts the fewest and divides the most evenly.
fn cheapest_splitter(pieces: &[Piece], thickness: f64) -> usize {
    let cost = |&index: &usize| {
        let tally = Tally::new(&pieces[index].plane(), pieces, thickness);
        CUT_COST * tally.cuts + tally.back.abs_diff(tally.front)
    };
    let candidates = (0..pieces.len()).step_by(pieces.len().div_ceil(CANDIDATES));
    candidates.min_by_key(cost).unwrap_or(0)
}

impl Piece {
    /// The piece that is a whole triangle. `handedness` is −1 if the triangle's pose mirrors it, and otherwise 1.
    fn whole([a, b, c]: [DVec3; 3], handedness: f64, triangle: u32) -> Self {
        let normal = (b - a).cross(c - a).normalize_or(DVec3::Z) * handedness;
        Self { corners: vec![a, b, c], normal, triangle, is_cut: false }
    }

    fn plane(&self) -> Plane {
        Plane { normal: self.normal, offset: self.normal.dot(self.corners[0]) }
    }
}

impl Plane {
    /// The signed distance of a point, which is positive at the front.
    fn distance(&self, point: DVec3) -> f64 {
        self.normal.dot(point) - self.offset
    }

    /// Which sides of the plane a piece reaches by more than `thickness`.
    fn classify(&self, piece: &Piece, thickness: f64) -> Placement {
        let mut reaches_back = false;
        let mut reaches_front = false;
        for &corner in &piece.corners {
            let distance = self.distance(corner);
            reaches_back |= distance < -thickness;
            reaches_front |= distance > thickness;
        }
        match (reaches_back, reaches_front) {
            (false, false) => Placement::Coplanar,
            (true, false) => Placement::Back,
            (false, true) => Placement::Front,
            (true, true) => Placement::Spanning,
        }
    }

    /// Cuts a spanning piece into its parts at the back and the front, by Sutherland–Hodgman clipping to both sides.
    fn split(&self, piece: &Piece, thickness: f64) -> [Piece; 2] {
        let mut back = Vec::with_capacity(piece.corners.len() + 1);
        let mut front = Vec::with_capacity(piece.corners.len() + 1);
        let edge_ends = piece.corners.iter().cycle().skip(1);
        for (&start, &end) in piece.corners.iter().zip(edge_ends) {
            let start_distance = self.distance(start);
            let end_distance = self.distance(end);
            if start_distance <= thickness {
                back.push(start);
            }
            if start_distance >= -thickness {
                front.push(start);
            }
            if start_distance.min(end_distance) < -thickness && start_distance.max(end_distance) > thickness {
                let crossing = start.lerp(end, start_distance / (start_distance - end_distance));
                back.push(crossing);
                front.push(crossing);
            }
        }
        debug_assert!(back.len() >= 3 && front.len() >= 3, "a spanning piece leaves a polygon on each side");
        [back, front].map(|corners| Piece { corners, is_cut: true, ..*piece })
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const THICKNESS: f64 = 1e-9;

    fn random_point(rng: &mut Rng) -> DVec3 {
        DVec3::from_array([(); 3].map(|()| 2.0 * rng.f64() - 1.0))
    }

    fn random_pieces(rng: &mut Rng, count: u32) -> Vec<Piece> {
        let piece = |triangle| {
            let centre = random_point(rng);
            Piece::whole([(); 3].map(|()| centre + 0.6 * random_point(rng)), 1.0, triangle)
        };
        (0..count).map(piece).collect()
    }

    fn edges(piece: &Piece) -> impl Iterator<Item = (DVec3, DVec3)> {
        piece.corners.iter().copied().zip(piece.corners.iter().copied().cycle().skip(1))
    }

    /// The area, which is negative if the corners wind against the normal.
    fn area(piece: &Piece) -> f64 {
        edges(piece).map(|(a, b)| a.cross(b).dot(piece.normal) / 2.0).sum()
    }

    /// How many times `direction` a ray goes before it meets a piece.
    fn ray_hit(piece: &Piece, eye: DVec3, direction: DVec3) -> Option<f64> {
        let along = -piece.plane().distance(eye) / piece.normal.dot(direction);
        let point = eye + along * direction;
        let is_inside = edges(piece).all(|(a, b)| (b - a).cross(point - a).dot(piece.normal) > 0.0);
        (along > 0.0 && is_inside).then_some(along)
    }

    #[test]
    fn a_split_through_a_corner_gives_two_triangles() {
        let piece = Piece::whole([DVec3::NEG_X, DVec3::X * 3.0, DVec3::Y], 1.0, 0);
        let plane = Plane { normal: DVec3::X, offset: 0.0 };
        assert_eq!(plane.classify(&piece, THICKNESS), Placement::Spanning);
        let [back, front] = plane.split(&piece, THICKNESS);
        assert_eq!(back.corners, [DVec3::NEG_X, DVec3::ZERO, DVec3::Y]);
        assert_eq!(front.corners, [DVec3::ZERO, DVec3::X * 3.0, DVec3::Y]);
        assert_eq!(plane.classify(&back, THICKNESS), Placement::Back);
        assert_eq!(plane.classify(&front, THICKNESS), Placement::Front);
        assert_eq!(piece.plane().classify(&front, THICKNESS), Placement::Coplanar);
    }

    #[test]
    fn the_pieces_of_each_triangle_add_up_to_its_area() {
        let triangles = random_pieces(&mut Rng::with_seed(1), 200);
        let mut missing_areas: Vec<f64> = triangles.iter().map(area).collect();
        let tree = Tree::build(DVec3::ZERO, triangles, THICKNESS).unwrap();
        assert!(tree.pieces.len() > 200);
        for piece in &tree.pieces {
            missing_areas[piece.triangle as usize] -= area(piece);
        }
        assert!(missing_areas.iter().all(|missing| missing.abs() < 1e-13));
    }

    #[test]
    fn every_ray_meets_the_pieces_in_the_reverse_of_their_order() {
        let mut rng = Rng::with_seed(2);
        let tree = Tree::build(DVec3::ZERO, random_pieces(&mut rng, 80), THICKNESS).unwrap();
        let mut overlaps = 0;
        for _ in 0..200 {
            let eye = 2.0 * random_point(&mut rng);
            let direction = 0.5 * random_point(&mut rng) - eye;
            let mut visited = 0;
            let mut hits = Vec::new();
            tree.visit_back_to_front(
                |plane| plane.distance(eye) > 0.0,
                |piece| {
                    visited += 1;
                    hits.extend(ray_hit(piece, eye, direction));
                },
            );
            assert_eq!(visited, tree.pieces.len());
            assert!(hits.is_sorted_by(|earlier, later| earlier >= later), "{hits:?}");
            overlaps += hits.len().saturating_sub(1);
        }
        assert!(overlaps > 50, "{overlaps}");
    }

    #[test]
    fn the_first_of_coplanar_triangles_is_painted_last() {
        let copies = (0..3).map(|triangle| Piece::whole([DVec3::ZERO, DVec3::X, DVec3::Y], 1.0, triangle)).collect();
        let mut order = Vec::new();
        Tree::build(DVec3::ZERO, copies, THICKNESS)
            .unwrap()
            .visit_back_to_front(|_| true, |piece| order.push(piece.triangle));
        assert_eq!(order, [2, 1, 0]);
    }
}
