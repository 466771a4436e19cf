//! Smooth vertex normals for a mesh that has none, with its creases kept sharp.
//!
//! Vertices at one position are welded into a point, and the triangle corners at that point are its fan. A corner's
//! normal is the mean of the face normals in its fan that lie within the crease angle of its own. Faces are weighted
//! by their angle at the point, so that the result depends little on the triangulation (Thürmer and Wüthrich,
//! "Computing vertex normals from polygonal facets", 1998).

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use zwrite_core::geometry::{Primitives, Vertices};
use zwrite_core::interrupt::{checkpoint, paced};
use zwrite_core::{Buckets, memory, parallel, three};

use crate::{Attribute, Smoothing};

/// The cosine of the crease angle, 40°, rounded down. Faces that differ by more are not smoothed together.
const COS_CREASE: f32 = 0.766;
/// The cosine of half the crease angle, rounded up. By the triangle inequality, faces that are all this near one
/// direction are all within the crease angle of each other.
const COS_HALF_CREASE: f32 = 0.94;
/// How far a corner looks along its fan's list in each direction. This keeps the work at a cone's tip linear in its
/// faces. The value is empirical: it is several times an ordinary vertex's valence of six.
const MAX_NEIGHBOURS: usize = 32;
/// The number of faces or points that a thread takes at a time.
const CHUNK: usize = 1 << 12;

/// One corner of one triangle.
#[derive(Clone, Copy, Debug, Default)]
struct Corner {
    face: u32,
    /// Which of the face's corners this is, from 0 to 2.
    index: u8,
}

/// The corners that meet at each point. Vertices at the same position are one point, as an STL file needs.
#[derive(Debug)]
pub(crate) struct Fans {
    point_of_vertex: Vec<u32>,
    corners: Buckets<Corner>,
}

impl Fans {
    /// The fans of a mesh, each in the order of its faces. Those of its `earlier` vertices are used again if the same
    /// vertices still coincide, as they do in a mesh that deforms.
    pub(crate) fn of(geometry: &Primitives, earlier: Option<Arc<Self>>) -> Arc<Self> {
        let (point_of_vertex, point_count) = number_positions(geometry.vertices());
        if let Some(earlier) = earlier.filter(|earlier| earlier.point_of_vertex == point_of_vertex) {
            return earlier;
        }
        let pairs = geometry.faces().as_flattened().iter().enumerate().map(|(place, &vertex)| {
            let corner = Corner { face: (place / 3) as u32, index: (place % 3) as u8 };
            (point_of_vertex[vertex as usize] as usize, corner)
        });
        Arc::new(Self { corners: Buckets::new(point_count, pairs), point_of_vertex })
    }

    fn point_count(&self) -> usize {
        self.corners.count()
    }

    fn fan(&self, point: usize) -> &[Corner] {
        self.corners.get(point)
    }
}

/// Bits that are equal for equal positions.
fn position_key(position: [f64; 3]) -> [u64; 3] {
    // Adding 0 turns -0 into 0. The rotation helps the hash with floats whose low bits are all zero.
    position.map(|coordinate| (coordinate + 0.0).to_bits().rotate_left(32))
}

/// Numbers the distinct positions. Returns each vertex's point, and the number of points.
fn number_positions(vertices: &Vertices) -> (Vec<u32>, usize) {
    // The table holds only each point's first vertex, so that it stays in cache.
    let mut first_vertices = HashTable::with_capacity(vertices.len());
    let mut point_of_vertex = Vec::with_capacity(vertices.len());
    let key_of = |vertex: &u32| position_key(vertices.get(*vertex as usize));
    for vertex in paced(0..vertices.len() as u32) {
        let key = key_of(&vertex);
        let next_point = first_vertices.len() as u32;
        let hash_of = |other: &u32| FxBuildHasher.hash_one(key_of(other));
        let entry = first_vertices.entry(FxBuildHasher.hash_one(key), |other| key_of(other) == key, hash_of);
        let first = *entry.or_insert(vertex).get();
        point_of_vertex.push(if first == vertex { next_point } else { point_of_vertex[first as usize] });
    }
    (point_of_vertex, first_vertices.len())
}

/// What one face contributes to the normals at its corners.
#[derive(Clone, Copy)]
struct FaceNormal {
    /// The unit normal, or zero if the face has no area.
    normal: Vec3,
    /// For each corner's angle θ, √(1 − cos θ) = √2·sin(θ/2). That is nearly proportional to θ, with no arc cosine.
    weights: [f32; 3],
}

impl FaceNormal {
    fn new(geometry: &Primitives, face: usize) -> Self {
        let [a, b, c] = geometry.triangle(face);
        let edges = three!(i => [b - a, c - b, a - c][i].normalize_or_zero());
        let weights = three!(corner => {
            let leaving = edges[corner];
            let arriving = edges[(corner + 2) % 3];
            let minus_cosine = leaving.dot(arriving) as f32;
            (1.0 + minus_cosine).max(0.0).sqrt()
        });
        Self { normal: edges[0].cross(edges[1]).normalize_or_zero().as_vec3(), weights }
    }
}

/// The normalised, angle-weighted sum of the face normals at some corners.
fn mean_normal<'a>(faces: &[FaceNormal], corners: impl Iterator<Item = &'a Corner>) -> Vec3 {
    let weighted = corners.map(|corner| {
        let face = &faces[corner.face as usize];
        face.normal * face.weights[usize::from(corner.index)]
    });
    weighted.sum::<Vec3>().normalize_or_zero()
}

/// The normals of some consecutive fans.
#[derive(Default)]
struct FanNormals {
    normals: Vec<[f32; 4]>,
    /// The row in `normals` of each of the fans' corners, in the order of [`Fans::corners`].
    rows: Vec<u32>,
}

impl FanNormals {
    /// Adds one normal for a whole fan if it has no crease, and otherwise one for each of its corners.
    fn push_fan(&mut self, fan: &[Corner], faces: &[FaceNormal], smoothing: Smoothing) {
        let face_normal = |corner: &Corner| faces[corner.face as usize].normal;
        let mean = mean_normal(faces, fan.iter());
        let is_near_mean = |corner| face_normal(corner).dot(mean) >= COS_HALF_CREASE;
        if smoothing == Smoothing::Smooth || fan.iter().all(is_near_mean) {
            self.push_normal(mean, fan.len());
            return;
        }
        for (i, corner) in fan.iter().enumerate() {
            let neighbours = &fan[i.saturating_sub(MAX_NEIGHBOURS)..fan.len().min(i + MAX_NEIGHBOURS)];
            let within_crease =
                neighbours.iter().filter(|other| face_normal(other).dot(face_normal(corner)) >= COS_CREASE);
            self.push_normal(mean_normal(faces, within_crease), 1);
        }
    }

    /// Adds a normal that the next `corner_count` corners share.
    fn push_normal(&mut self, normal: Vec3, corner_count: usize) {
        self.rows.extend(std::iter::repeat_n(self.normals.len() as u32, corner_count));
        self.normals.push(normal.extend(0.0).to_array());
    }
}

/// `0..count` in ranges of at most [`CHUNK`].
fn chunks(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(CHUNK).map(move |first| first..count.min(first + CHUNK))
}

/// Generates a normal for every corner. A corner whose `given` normal [is usable](is_usable) keeps that one.
pub(crate) fn generate(
    geometry: &Primitives,
    fans: &Fans,
    smoothing: Smoothing,
    given: Option<&Attribute>,
) -> Attribute {
    let face_count = geometry.faces().len();
    let faces = memory::made(face_count, |face| FaceNormal::new(geometry, face));

    let generated = parallel::map(chunks(fans.point_count()), |points| {
        let mut chunk = FanNormals::default();
        for point in points {
            chunk.push_fan(fans.fan(point), &faces, smoothing);
        }
        chunk
    });

    // The generated normals follow the given ones, so that a given row keeps its number.
    let mut values = given.map_or(Vec::new(), |given| given.values.clone());
    let given_rows = given.map(|given| given.rows(geometry.faces()));
    let mut rows = vec![[0; 3]; face_count];
    let mut corners = fans.corners.values().iter();
    for chunk in generated {
        checkpoint();
        let first_row = values.len() as u32;
        for (row, corner) in chunk.rows.into_iter().zip(&mut corners) {
            let face = corner.face as usize;
            let index = usize::from(corner.index);
            let given_row = given_rows.map(|given_rows| given_rows[face][index]);
            let usable_row = given_row.filter(|&given_row| is_usable(&values[given_row as usize]));
            rows[face][index] = usable_row.unwrap_or(first_row + row);
        }
        values.extend(chunk.normals);
    }
    debug_assert!(corners.next().is_none(), "every corner has been given a row");
    Attribute { values, corners: Some(rows) }
}

/// Whether a given normal has a direction: its squared length is neither zero, subnormal, infinite nor NaN.
pub(crate) fn is_usable(normal: &[f32; 4]) -> bool {
    Vec3::from_slice(normal).length_squared().is_normal()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use glam::DVec3;

    use super::*;

    /// A few roundings in `f32` of the components of a unit vector.
    const TOLERANCE: f64 = 8.0 * f32::EPSILON as f64;

    /// A mesh in which no two triangles share a vertex, as in an STL file.
    fn unwelded(triangles: &[[[f64; 3]; 3]]) -> Primitives {
        let faces = (0..triangles.len() as u32).map(|face| [3 * face, 3 * face + 1, 3 * face + 2]).collect();
        Primitives::new(triangles.as_flattened().into(), faces).unwrap()
    }

    fn corner_normals(geometry: &Primitives, smoothing: Smoothing, given: Option<&Attribute>) -> Vec<[DVec3; 3]> {
        let normals = generate(geometry, &Fans::of(geometry, None), smoothing, given);
        let normal = |row: u32| Vec3::from_slice(&normals.values[row as usize]).as_dvec3();
        normals.rows(geometry.faces()).iter().map(|rows| rows.map(normal)).collect()
    }

    #[track_caller]
    fn assert_near(found: DVec3, expected: DVec3) {
        assert!(found.abs_diff_eq(expected, TOLERANCE), "{found} is not {expected}");
    }

    /// Two mirror-image triangles on the y axis, whose normals are `degrees` apart and either side of +z.
    fn roof(degrees: f64) -> Primitives {
        let (sine, cosine) = (degrees / 2.0).to_radians().sin_cos();
        unwelded(&[
            [[0.0; 3], [cosine, 0.0, -sine], [0.0, 1.0, 0.0]],
            [[-0.0; 3], [0.0, 1.0, 0.0], [-cosine, 0.0, -sine]],
        ])
    }

    #[test]
    fn fans_are_used_again_only_while_the_same_vertices_coincide() {
        let first = Fans::of(&roof(10.0), None);
        assert!(Arc::ptr_eq(&Fans::of(&roof(70.0), Some(first.clone())), &first));
        // Folded flat, the two eaves meet.
        let folded = unwelded(&[[[0.0; 3], [1.0; 3], [0.0, 1.0, 0.0]], [[0.0; 3], [0.0, 1.0, 0.0], [1.0; 3]]]);
        let torn = unwelded(&[[[0.0; 3], [1.0; 3], [0.0, 1.0, 0.0]], [[0.0; 3], [0.0, 2.0, 0.0], [2.0; 3]]]);
        assert_eq!([folded, torn].map(|mesh| Fans::of(&mesh, Some(first.clone())).point_count()), [3, 5]);
    }

    #[test]
    fn an_edge_is_smoothed_up_to_the_crease_angle() {
        for degrees in [0.0, 20.0, 39.9] {
            let normals = corner_normals(&roof(degrees), Smoothing::Auto, None);
            assert_near(normals[0][0], DVec3::Z);
            assert_near(normals[1][1], DVec3::Z);
        }
        for degrees in [40.1_f64, 90.0, 170.0] {
            let (sine, cosine) = (degrees / 2.0).to_radians().sin_cos();
            let normals = corner_normals(&roof(degrees), Smoothing::Auto, None);
            assert_near(normals[0][0], DVec3::new(sine, 0.0, cosine));
            assert_near(normals[1][0], DVec3::new(-sine, 0.0, cosine));
            assert_near(corner_normals(&roof(degrees), Smoothing::Smooth, None)[0][0], DVec3::Z);
        }
    }

    #[test]
    fn the_crease_cosines_are_rounded_outwards() {
        let degrees = |cosine: f32| f64::from(cosine).acos().to_degrees();
        assert!((40.0..40.01).contains(&degrees(COS_CREASE)));
        assert!((19.9..20.0).contains(&degrees(COS_HALF_CREASE)));
    }

    #[test]
    fn an_uneven_fan_has_the_weighted_mean_of_its_faces() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..100 {
            let rim_point = |i: usize| {
                let angle = (i as f64 + 0.4 * rng.f64()) * std::f64::consts::TAU / 5.0;
                DVec3::new(angle.cos(), angle.sin(), 0.6 * rng.f64() - 0.3) * (0.1 + rng.f64())
            };
            let rim: Vec<DVec3> = (0..5).map(rim_point).collect();
            let mut triangles = Vec::new();
            let mut expected = DVec3::ZERO;
            for (&a, &b) in rim.iter().zip(rim.iter().cycle().skip(1)) {
                triangles.push([[0.0; 3], a.into(), b.into()]);
                expected += a.cross(b).normalize() * (a.angle_between(b) / 2.0).sin();
            }
            for normals in corner_normals(&unwelded(&triangles), Smoothing::Smooth, None) {
                assert_near(normals[0], expected.normalize());
            }
        }
    }

    #[test]
    fn a_cylinder_of_several_chunks_has_radial_normals() {
        let sides = CHUNK / 2 + 100;
        let point = |side: usize, z: f64| {
            let angle = (side % sides) as f64 * std::f64::consts::TAU / sides as f64;
            [angle.cos(), angle.sin(), z]
        };
        // The second ring is turned by half a side, so that each fan is symmetric about its point's radius.
        let turn = glam::DMat3::from_rotation_z(std::f64::consts::PI / sides as f64);
        let upper = |side: usize| (turn * DVec3::from(point(side, 1e-3))).to_array();
        let quad = |i| [[point(i, 0.0), point(i + 1, 0.0), upper(i)], [upper(i), point(i + 1, 0.0), upper(i + 1)]];
        let triangles: Vec<_> = (0..sides).flat_map(quad).collect();
        let geometry = unwelded(&triangles);
        assert_eq!(Fans::of(&geometry, None).point_count(), 2 * sides);
        for (triangle, normals) in triangles.iter().zip(corner_normals(&geometry, Smoothing::Auto, None)) {
            for (&[x, y, _], normal) in triangle.iter().zip(normals) {
                assert_near(normal.with_z(0.0), DVec3::new(x, y, 0.0));
            }
        }
    }

    #[test]
    fn only_unusable_given_normals_are_replaced() {
        let geometry = unwelded(&[[[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]]);
        let given = Attribute::per_vertex(&[[0.0; 3], [0.0, 2.0, 0.0], [f32::NAN; 3]]);
        assert_eq!(corner_normals(&geometry, Smoothing::Auto, Some(&given)), [[DVec3::Z, 2.0 * DVec3::Y, DVec3::Z]]);
    }

    #[test]
    fn a_face_without_area_leaves_its_neighbours_alone() {
        let flat = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
        let collapsed = [[0.0; 3], [1.0, 0.0, 0.0], [1.0, 0.0, 0.0]];
        assert_eq!(
            corner_normals(&unwelded(&[flat, collapsed]), Smoothing::Auto, None),
            [[DVec3::Z; 3], [DVec3::ZERO; 3]]
        );
    }
}
