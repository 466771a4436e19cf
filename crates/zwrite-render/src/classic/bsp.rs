//! Binary space partitioning: planes cut the scene, and any face that crosses one, until each part holds one face.
//!
//! From any viewpoint, the far side of a plane, then the faces in it, then the near side is a back-to-front order, so
//! no depth test is needed. The tree is built once, in world coordinates. Near its root the planes are upright and
//! halve the faces, since the faces' own planes would shred a curved mesh.

use glam::DVec3;
use zwrite_core::interrupt::checkpoint;
use zwrite_raster::{Pass, PrimitiveId};

use super::sheet::Sheet;
use super::soup::TriangleSoup;
use crate::request::error::RenderError;
use crate::request::method::Method;
use crate::view::view_scene::ViewScene;

/// The most triangles that a tree is begun for, and the most pieces that it may cut them into.
pub(super) const MOST_TRIANGLES: usize = 400_000;
const MOST_PIECES: usize = 2_000_000;
/// The most that faces may be sorted into sides in all, which bounds the time that a hopeless scene takes to refuse.
const MOST_STEPS: usize = 60_000_000;
/// Up to this many faces are split by their own planes.
const FEW: usize = 12;
/// A point this near a plane, as a share of the scene's size, lies in it.
const THICKNESS: f64 = 1e-9;

/// A convex piece of a triangle.
struct Piece {
    corners: Vec<DVec3>,
    /// Its triangle's unit normal, on its front.
    normal: DVec3,
    /// Its triangle's place in the soup.
    triangle: u32,
    cut: bool,
}

#[derive(Clone, Copy)]
struct Plane {
    normal: DVec3,
    offset: f64,
}

struct Node {
    plane: Plane,
    /// Its pieces, which lie in its plane.
    pieces: std::ops::Range<usize>,
    /// Behind the plane and before it. The root is nobody's child, so 0 means none.
    children: [usize; 2],
}

struct Tree {
    /// What its coordinates are measured from.
    origin: DVec3,
    nodes: Vec<Node>,
    pieces: Vec<Piece>,
}

pub(super) fn draw(
    view_scene: &ViewScene,
    soup: &TriangleSoup,
    pass: Pass,
    sheet: &mut Sheet,
) -> Result<usize, RenderError> {
    let bytes = |built: &Result<Tree, _>| built.as_ref().map_or(0, Tree::bytes);
    let built = view_scene.cached(0, (), || Tree::new(view_scene, soup), bytes);
    let tree: &Tree = Result::as_ref(&*built).map_err(RenderError::clone)?;

    let camera = view_scene.camera.cam_to_world().affine();
    let (eye, flat) = (camera.translation - tree.origin, view_scene.camera.is_orthographic());
    let faces_eye =
        |plane: Plane| if flat { -plane.normal.dot(camera.matrix3.z_axis) } else { plane.distance(eye) } > 0.0;
    let origins: Vec<_> = soup.triangles().map(|(instance, row, _)| (instance, row)).collect();
    let to_mesh: Vec<_> = view_scene.poses.iter().map(|pose| pose.affine().inverse()).collect();

    let mut sorted = TriangleSoup::empty(view_scene.camera.projection(), &view_scene.instances);
    // Each entry is a node, and whether its far side has been drawn.
    let mut stack = vec![(0, false); tree.nodes.len().min(1)];
    while let Some((index, far_side_drawn)) = stack.pop() {
        let node = &tree.nodes[index];
        let near = usize::from(faces_eye(node.plane));
        if !far_side_drawn {
            stack.push((index, true));
            stack.extend(Some((node.children[1 - near], false)).filter(|child| child.0 != 0));
            continue;
        }
        // Faces in one plane go in the reverse of the tie rule's order, so that its winner is painted last.
        let mut own: Vec<_> = tree.pieces[node.pieces.clone()].iter().collect();
        own.sort_by_key(|piece| {
            std::cmp::Reverse(PrimitiveId::new(0, piece.triangle as i32, !faces_eye(piece.plane())))
        });
        for piece in own {
            let (instance, row) = origins[piece.triangle as usize];
            if !piece.cut {
                sorted.push_from(soup, piece.triangle as usize);
                continue;
            }
            for pair in piece.corners[1..].windows(2) {
                let corners = [piece.corners[0], pair[0], pair[1]];
                sorted.push_piece(
                    instance,
                    row,
                    corners.map(|corner| to_mesh[instance].transform_point3(corner + tree.origin)),
                );
            }
        }
        stack.extend(Some((node.children[near], false)).filter(|child| child.0 != 0));
    }
    sorted.fragments(pass, |fragment| sheet.put(fragment));
    Ok(sorted.bytes() + tree.bytes())
}

impl Tree {
    fn bytes(&self) -> usize {
        let corners: usize = self.pieces.iter().map(|piece| size_of_val(&piece.corners[..])).sum();
        size_of_val(&self.nodes[..]) + size_of_val(&self.pieces[..]) + corners
    }

    fn new(view_scene: &ViewScene, soup: &TriangleSoup) -> Result<Self, RenderError> {
        let world = |instance: usize, row| {
            view_scene.instances[instance]
                .geometry
                .triangle(row)
                .map(|corner| view_scene.poses[instance].affine().transform_point3(corner))
        };
        let [low, high] =
            zwrite_core::geometry::bounds(soup.triangles().flat_map(|(instance, row, _)| world(instance, row)))
                .unwrap_or_default();
        let (origin, thickness) = (low.midpoint(high), THICKNESS * low.distance(high));
        let piece = |((instance, row, _), triangle)| {
            let [a, b, c] = world(instance, row).map(|corner| corner - origin);
            let front = view_scene.poses[instance].affine().matrix3.determinant().signum();
            Piece {
                corners: vec![a, b, c],
                normal: (b - a).cross(c - a).normalize_or(DVec3::Z) * front,
                triangle,
                cut: false,
            }
        };
        let all: Vec<Piece> = soup.triangles().zip(0..).map(piece).collect();

        let (mut tree, mut count, mut steps) = (Self { origin, nodes: Vec::new(), pieces: Vec::new() }, all.len(), 0);
        // Each entry is some pieces, and the node and side that their tree hangs from.
        let mut work = vec![(all, None::<(usize, usize)>)];
        while let Some((pieces, parent)) = work.pop() {
            if pieces.is_empty() {
                continue;
            }
            checkpoint();
            steps += pieces.len();
            if count > MOST_PIECES || steps > MOST_STEPS {
                let (limit, what) =
                    if count > MOST_PIECES { (MOST_PIECES, "pieces") } else { (MOST_STEPS, "steps to build its tree") };
                return Err(RenderError::TooLarge { method: Method::Bsp, limit, what });
            }
            let (plane, own) = choose(&pieces, thickness);
            let (index, first, mut sides) = (tree.nodes.len(), tree.pieces.len(), [Vec::new(), Vec::new()]);
            for (i, piece) in pieces.into_iter().enumerate() {
                match if Some(i) == own { [false; 2] } else { plane.sides(&piece, thickness) } {
                    [false, false] => tree.pieces.push(piece),
                    [true, true] => {
                        count += 1;
                        sides.iter_mut().zip(plane.split(&piece, thickness)).for_each(|(side, part)| side.push(part));
                    }
                    [_, before] => sides[usize::from(before)].push(piece),
                }
            }
            tree.nodes.push(Node { plane, pieces: first..tree.pieces.len(), children: [0; 2] });
            if let Some((node, side)) = parent {
                tree.nodes[node].children[side] = index;
            }
            work.extend(sides.into_iter().enumerate().map(|(side, pieces)| (pieces, Some((index, side)))));
        }
        Ok(tree)
    }
}

/// The plane to split some pieces by, and the piece whose own plane it is, if any.
fn choose(pieces: &[Piece], thickness: f64) -> (Plane, Option<usize>) {
    let sample = || pieces.iter().step_by((pieces.len() / 64) | 1);
    // How many of the sample lie behind a plane and before it, those that it cuts counted on both sides, and are cut.
    let tally = |plane: &Plane| {
        sample().map(|piece| plane.sides(piece, thickness)).fold([0; 3], |[a, b, c], [behind, before]| {
            [a + usize::from(behind), b + usize::from(before), c + usize::from(behind && before)]
        })
    };
    if pieces.len() > FEW {
        let upright = DVec3::AXES.map(|normal| {
            let mut offsets: Vec<f64> =
                sample().flat_map(|piece| &piece.corners).map(|corner| corner.dot(normal)).collect();
            let middle = offsets.len() / 2;
            let plane = Plane { normal, offset: *offsets.select_nth_unstable_by(middle, f64::total_cmp).1 };
            (tally(&plane), plane)
        });
        let halving =
            upright.into_iter().filter(|([behind, before, _], _)| 5 * behind.max(before) <= 4 * sample().count());
        if let Some((_, plane)) = halving.min_by_key(|([_, _, cut], _)| *cut) {
            return (plane, None);
        }
    }
    let cost = |&i: &usize| {
        let [behind, before, cut] = tally(&pieces[i].plane());
        8 * cut + behind.abs_diff(before)
    };
    let best = (0..pieces.len()).step_by(pieces.len().div_ceil(4)).min_by_key(cost).unwrap_or(0);
    (pieces[best].plane(), Some(best))
}

impl Piece {
    fn plane(&self) -> Plane {
        Plane { normal: self.normal, offset: self.normal.dot(self.corners[0]) }
    }
}

impl Plane {
    fn distance(&self, point: DVec3) -> f64 {
        self.normal.dot(point) - self.offset
    }

    /// Whether a piece reaches behind the plane, and before it.
    fn sides(&self, piece: &Piece, thickness: f64) -> [bool; 2] {
        let distances = piece.corners.iter().map(|&corner| self.distance(corner));
        distances.fold([false; 2], |[behind, before], distance| {
            [behind | (distance < -thickness), before | (distance > thickness)]
        })
    }

    /// The parts of a piece that lie behind the plane and before it.
    fn split(&self, piece: &Piece, thickness: f64) -> [Piece; 2] {
        let mut parts = [(); 2].map(|()| Vec::with_capacity(piece.corners.len() + 1));
        for (&corner, &next) in piece.corners.iter().zip(piece.corners.iter().cycle().skip(1)) {
            let (here, there) = (self.distance(corner), self.distance(next));
            parts[0].extend((here <= thickness).then_some(corner));
            parts[1].extend((here >= -thickness).then_some(corner));
            if here.min(there) < -thickness && here.max(there) > thickness {
                parts.iter_mut().for_each(|part| part.push(corner.lerp(next, here / (here - there))));
            }
        }
        parts.map(|corners| Piece { corners, cut: true, ..*piece })
    }
}
