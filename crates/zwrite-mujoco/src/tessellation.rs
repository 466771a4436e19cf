//! The triangles of MuJoCo's own shapes.
//!
//! Light is worked out at vertices, so a shape looks right only if it has them in the same places, and splits its quads
//! along the same diagonals.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, TAU};
use std::sync::Arc;

use glam::{Vec2, Vec3, vec2, vec3};
use zwrite_scene::fixed_function::Grid;
use zwrite_scene::{Attribute, Mesh, SceneError, Surface};

use crate::description::Quality;

/// One corner of a face.
#[derive(Clone, Copy)]
pub(crate) struct Corner {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
}

/// Faces, each with corners of its own.
#[derive(Default)]
pub(crate) struct Faces {
    corners: Vec<Corner>,
    triangles: Vec<[u32; 3]>,
}

/// A circle round the z axis, on a surface of revolution.
#[derive(Clone, Copy)]
struct Ring {
    radius: f32,
    z: f32,
    /// The normal's parts away from the axis and along it.
    normal: Vec2,
    /// The texture's v, while u goes round. Without one, the texture is projected along the axis.
    v: Option<f32>,
}

impl Faces {
    /// Adds a triangle or a quad, whose corners go counter-clockwise. A quad is split from its second corner to its last.
    pub(crate) fn add(&mut self, corners: impl IntoIterator<Item = Corner>) {
        let first = self.corners.len() as u32;
        self.corners.extend(corners);
        if self.corners.len() as u32 == first + 3 {
            self.triangles.push([first, first + 1, first + 2]);
        } else {
            self.triangles.extend([[first, first + 1, first + 3], [first + 1, first + 2, first + 3]]);
        }
    }

    /// Adds the bands between rings, which run upwards or inwards. If `is_reversed`, they face the other way.
    fn revolve(&mut self, slices: u32, rings: impl Iterator<Item = Ring>, is_reversed: bool) -> &mut Self {
        let corner = |ring: Ring, slice: f32| {
            let (sine, cosine) = libm::sincosf(TAU * (slice % slices as f32) / slices as f32);
            let outwards = vec2(cosine, sine);
            Corner {
                position: (outwards * ring.radius).extend(ring.z),
                normal: (outwards * ring.normal.x).extend(ring.normal.y),
                uv: ring.v.map_or(outwards * ring.radius / 2.0 + 0.5, |v| vec2(slice / slices as f32, v)),
            }
        };
        for &[first, second] in rings.collect::<Vec<_>>().array_windows() {
            for slice in (0..slices).map(|slice| slice as f32) {
                let mut face = vec![corner(first, slice), corner(first, slice + 1.0)];
                if second.radius == 0.0 {
                    face.push(corner(second, slice + 0.5));
                } else {
                    face.extend([corner(second, slice + 1.0), corner(second, slice)]);
                }
                if is_reversed {
                    face.reverse();
                }
                self.add(face);
            }
        }
        self
    }

    /// Adds the half of a unit sphere on the side of `sign`, whose middle is at `z`. `v` has the texture's v at the
    /// equator and at the pole.
    fn dome(&mut self, slices: u32, stacks: u32, sign: f32, z: f32, v: [f32; 2]) -> &mut Self {
        let ring = |share: f32| {
            let (sine, cosine) = if share == 1.0 { (1.0, 0.0) } else { libm::sincosf(FRAC_PI_2 * share) };
            let v = Some(v[0] + (v[1] - v[0]) * share);
            Ring { radius: cosine, z: z + sign * sine, normal: vec2(cosine, sign * sine), v }
        };
        self.revolve(slices, shares(stacks).map(ring), sign < 0.0)
    }

    /// Adds a disc from radius 1 in to `hole`, at `z`, that faces along `sign`.
    fn disc(&mut self, slices: u32, stacks: u32, sign: f32, z: f32, hole: f32) -> &mut Self {
        let ring = |share: f32| Ring { radius: 1.0 - share * (1.0 - hole), z, normal: vec2(0.0, sign), v: None };
        self.revolve(slices, shares(stacks).map(ring), sign < 0.0)
    }

    /// Adds a tube of radius 1, from −1 to 1.
    fn tube(&mut self, slices: u32, stacks: u32) -> &mut Self {
        let ring = |share: f32| Ring { radius: 1.0, z: 2.0 * share - 1.0, normal: Vec2::X, v: Some(1.0 - share) };
        self.revolve(slices, shares(stacks).map(ring), false)
    }

    /// Makes every face look the other way.
    fn inside_out(&mut self) -> &mut Self {
        self.triangles.iter_mut().for_each(|triangle| triangle.reverse());
        self
    }

    pub(crate) fn to_mesh(&self) -> Result<Mesh, SceneError> {
        let positions: Vec<_> = self.corners.iter().map(|corner| corner.position.to_array()).collect();
        let normals: Vec<_> = self.corners.iter().map(|corner| corner.normal.to_array()).collect();
        let uvs: Vec<_> = self.corners.iter().map(|corner| corner.uv.to_array()).collect();
        let surface = surface(Attribute::per_vertex(&normals), Some(Attribute::per_vertex(&uvs)));
        Mesh::with_surface(&positions, self.triangles.clone(), surface)
    }
}

/// The steps from 0 to 1, with both.
fn shares(steps: u32) -> impl Iterator<Item = f32> {
    (0..=steps.max(1)).map(move |step| step as f32 / steps.max(1) as f32)
}

/// A surface that has only normals and uvs.
pub(crate) fn surface(normals: Attribute, uvs: Option<Attribute>) -> Surface {
    Surface { normals: Some(Arc::new(normals)), uvs: [uvs.map(Arc::new), None], ..Surface::default() }
}

/// A shape that needs no data from a model. Most span −1 to 1 along each axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Builtin {
    Sphere,
    /// The cap of a capsule, from z = ±1 to ±2.
    Cap {
        is_top: bool,
    },
    Tube,
    Cylinder,
    /// From a base at z = 0 to a tip at z = 1.
    Cone,
    Box,
    /// The corners (0, 0), (1, 0) and (0, 1). It is lit as if it faced +z, whichever side is seen.
    Triangle {
        is_seen_from_behind: bool,
    },
    /// A disc or a ring, whose inner radius is `hole`.
    Disc {
        hole: f32,
        is_seen_from_behind: bool,
    },
    /// The inside of a cylinder.
    Sky,
    /// The inside of a band that widens from `1 − narrowing` at z = −1 to 1 at z = 0.
    Haze {
        narrowing: f32,
    },
    /// The line from the origin to z = 1.
    Line {
        width: f32,
    },
    LineBox {
        width: f32,
    },
}

/// The slices of a disc, whatever the model's quality.
const DISC_SLICES: u32 = 64;

impl Builtin {
    pub(crate) fn mesh(self, Quality { slices, stacks, quads }: Quality) -> Result<Mesh, SceneError> {
        let mut faces = Faces::default();
        let half = stacks / 2;
        match self {
            Self::Sphere => faces.dome(slices, half, -1.0, 0.0, [0.5, 1.0]).dome(slices, half, 1.0, 0.0, [0.5, 0.0]),
            Self::Cap { is_top: true } => faces.dome(slices, half, 1.0, 1.0, [1.0, 0.0]),
            Self::Cap { is_top: false } => faces.dome(slices, half, -1.0, -1.0, [0.0, 1.0]),
            Self::Tube => faces.tube(slices, stacks),
            Self::Cylinder => {
                faces.disc(slices, half, -1.0, -1.0, 0.0).tube(slices, stacks).disc(slices, half, 1.0, 1.0, 0.0)
            }
            Self::Cone => {
                let normal = Vec2::splat(FRAC_1_SQRT_2);
                let ring = |share: f32| Ring { radius: 1.0 - share, z: share, normal, v: Some(1.0 - share) };
                faces.revolve(slices, shares(stacks).map(ring), false).disc(slices, stacks, -1.0, 0.0, 0.0)
            }
            Self::Box => add_box(&mut faces, quads),
            Self::Triangle { is_seen_from_behind } => {
                let corner =
                    |at: Vec2| Corner { position: at.extend(0.0), normal: Vec3::Z, uv: vec2(at.x, 1.0 - at.y) };
                faces.add([Vec2::ZERO, Vec2::X, Vec2::Y].map(corner));
                if is_seen_from_behind { faces.inside_out() } else { &mut faces }
            }
            Self::Disc { hole, is_seen_from_behind } => {
                faces.disc(DISC_SLICES, 1, if is_seen_from_behind { -1.0 } else { 1.0 }, 0.0, hole)
            }
            Self::Sky => {
                faces.disc(slices, 1, -1.0, -1.0, 0.0).tube(slices, 1).disc(slices, 1, 1.0, 1.0, 0.0).inside_out()
            }
            Self::Haze { narrowing } => {
                let ring = |z: f32| Ring { radius: 1.0 + narrowing * z, z, normal: Vec2::Y, v: None };
                faces.revolve(slices, [-1.0, 0.0].into_iter().map(ring), true)
            }
            Self::Line { width } => {
                return Mesh::lines(&[[0.0; 3], [0.0, 0.0, 1.0f32]], &[[0, 1]], width, Surface::default());
            }
            Self::LineBox { width } => {
                let corners: [_; 8] =
                    std::array::from_fn(|bits| [1, 2, 4].map(|bit| if bits & bit == 0 { -1.0f32 } else { 1.0 }));
                let from_each = (0..8).flat_map(|start| [1, 2, 4].map(|bit| [start, start | bit]));
                let edges: Vec<_> = from_each.filter(|[start, end]| start != end).collect();
                return Mesh::lines(&corners, &edges, width, Surface::default());
            }
        }
        .to_mesh()
    }
}

/// Adds the six sides of a box, each of `quads` × `quads`.
fn add_box(faces: &mut Faces, quads: u32) -> &mut Faces {
    let steps: Vec<_> = shares(quads).collect();
    for (across, up) in [(Vec3::X, Vec3::Y), (Vec3::Y, Vec3::Z), (Vec3::X, Vec3::Z)] {
        for sign in [1.0, -1.0] {
            let normal = across.cross(up) * sign;
            let corner = |[u, v]: [f32; 2]| {
                let position = normal + across * (2.0 * u - 1.0) + up * (2.0 * v - 1.0);
                Corner { position, normal, uv: vec2(u, 1.0 - v) }
            };
            for &[left, right] in steps.array_windows() {
                for &[low, high] in steps.array_windows() {
                    let [first, second] = if sign > 0.0 { [low, high] } else { [high, low] };
                    faces.add([[left, first], [right, first], [right, second], [left, second]].map(corner));
                }
            }
        }
    }
    faces
}

/// How a plane is cut along one of its axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Division {
    cells: u32,
    spacing: f32,
    half_side: f32,
    /// Whether the plane stands for an endless one.
    is_endless: bool,
}

impl Division {
    /// The most cells: MuJoCo's `mjMAXPLANEGRID`.
    const MOST_CELLS: f64 = 200.0;

    /// Of a plane that belongs to no model, and spans −1 to 1.
    pub(crate) fn of_unit(quads: u32) -> Self {
        Self { cells: quads.max(1), spacing: 2.0 / quads.max(1) as f32, half_side: 1.0, is_endless: false }
    }

    /// Of a side that ends. Its cells are twice `half_spacing` wide, and what is left over makes one more at each end.
    pub(crate) fn of_finite(half_side: f32, half_spacing: f32) -> Self {
        let half_spacing = f64::from(half_spacing).max(f64::from(half_side) / (Self::MOST_CELLS - 2.0));
        // The model's sizes have been rounded to `f32`, which may take an exact quotient a little below a whole number.
        let pairs = f64::from(half_side) / half_spacing / 2.0;
        let is_exact = pairs >= 0.5 && (pairs - pairs.round()).abs() < 1e-6 * pairs;
        let pairs = if is_exact { pairs.round() } else { pairs.floor() + 1.0 };
        Self { cells: 2 * pairs as u32, spacing: (2.0 * half_spacing) as f32, half_side, is_endless: false }
    }

    /// Of an endless side. It reaches past the far plane, even after MuJoCo has moved it by up to one repeat of its texture.
    pub(crate) fn of_endless(far: f32, repeat: f32) -> Self {
        let reach = 2.1 * f64::from(far);
        let step = if repeat > 0.0 { 2.0 / f64::from(repeat) } else { reach / (Self::MOST_CELLS - 2.0) };
        let spacing = ((reach + 2.0 * step) / Self::MOST_CELLS) as f32;
        Self {
            cells: Self::MOST_CELLS as u32,
            spacing,
            half_side: spacing * Self::MOST_CELLS as f32 / 2.0,
            is_endless: true,
        }
    }

    /// Each grid line's position, with its texture coordinate.
    fn lines(self) -> impl Iterator<Item = (f32, f32)> {
        (0..=self.cells).map(move |line| {
            let at = ((line as f32 - self.cells as f32 / 2.0) * self.spacing).max(-self.half_side).min(self.half_side);
            (at, if self.is_endless { at / 2.0 } else { at / (2.0 * self.half_side) + 0.5 })
        })
    }
}

/// A plane, as it is rasterised from each side and as it is shaded.
#[derive(Clone, Debug)]
pub(crate) struct Plane {
    pub front: Mesh,
    pub back: Mesh,
    pub grid: Arc<Grid>,
}

impl Plane {
    pub(crate) fn new([along_x, along_y]: [Division; 2]) -> Result<Self, SceneError> {
        let mut positions = Vec::new();
        let mut uvs = Vec::new();
        for (y, v) in along_y.lines() {
            for (x, u) in along_x.lines() {
                positions.push([x, y, 0.0]);
                uvs.push([u, if along_y.is_endless { -v } else { 1.0 - v }]);
            }
        }
        let row = along_x.cells + 1;
        let cells = (0..along_y.cells).flat_map(|y| (0..along_x.cells).map(move |x| y * row + x));
        let faces: Vec<_> = cells.flat_map(|at| [[at, at + 1, at + row], [at + 1, at + row + 1, at + row]]).collect();
        let normals = Attribute::per_vertex(&vec![[0.0, 0.0, 1.0]; positions.len()]);
        let shape = Mesh::with_surface(&positions, faces, surface(normals, Some(Attribute::per_vertex(&uvs))))?.shape();

        let half_sides = vec2(along_x.half_side, along_y.half_side);
        let spacing = vec2(along_x.spacing, along_y.spacing);
        let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]
            .map(|[x, y]| vec3(x * half_sides.x, y * half_sides.y, 0.0).to_array());
        Ok(Self {
            front: Mesh::new(&corners, [[0, 1, 3], [1, 2, 3]])?,
            back: Mesh::new(&corners, [[3, 1, 0], [3, 2, 1]])?,
            grid: Arc::new(Grid { shape, cells: [along_x.cells, along_y.cells], half_sides, spacing }),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    const FINE: Quality = Quality { slices: 200, stacks: 100, quads: 3 };

    /// The volume that a shape encloses, by the divergence theorem. It is negative if the faces look inwards.
    fn volume(builtin: Builtin) -> f64 {
        let shape = builtin.mesh(FINE).unwrap().shape();
        let triangles = (0..shape.faces().len()).map(|face| shape.geometry().triangle(face));
        triangles.map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum()
    }

    #[test]
    fn closed_shapes_face_outwards_and_have_their_volumes() {
        let capsule =
            volume(Builtin::Tube) + volume(Builtin::Cap { is_top: true }) + volume(Builtin::Cap { is_top: false });
        let volumes = [
            (volume(Builtin::Sphere), 4.0 / 3.0 * PI),
            (volume(Builtin::Cylinder), 2.0 * PI),
            (volume(Builtin::Cone), PI / 3.0),
            (volume(Builtin::Box), 8.0),
            (volume(Builtin::Sky), -2.0 * PI),
            (capsule, 10.0 / 3.0 * PI),
        ];
        for (found, expected) in volumes {
            assert!((found / expected - 1.0).abs() < 1e-3, "{found} for {expected}");
        }
    }

    #[test]
    fn what_is_left_of_a_planes_side_makes_a_narrow_cell_at_each_end() {
        let lines = |half_side, half_spacing| {
            Division::of_finite(half_side, half_spacing).lines().map(|line| line.0).collect::<Vec<_>>()
        };
        assert_eq!(lines(1.25, 0.5), [-1.25, -1.0, 0.0, 1.0, 1.25]);
        assert_eq!(lines(1.0, 0.5), [-1.0, 0.0, 1.0]);
        assert_eq!(lines(1.0, 7.0), [-1.0, 0.0, 1.0]);
        assert_eq!(lines(1.0, 0.1).len(), 11);
        assert_eq!(lines(100.0, 0.0).len(), 199);
    }
}
