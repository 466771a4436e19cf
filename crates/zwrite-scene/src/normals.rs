//! Smooth normals for a mesh that has none, with its sharp edges kept.

use glam::{DVec3, Vec3};
use rustc_hash::FxHashMap;
use zwrite_core::geometry::Primitives;
use zwrite_core::interrupt::{checkpoint, paced};
use zwrite_core::parallel;

use crate::{Attribute, Smoothing};

/// The cosine of 40°: faces that turn by more are not smoothed together.
const CREASE: f32 = 0.766;
/// The cosine of 20°: faces this near their mean are all within the crease of each other.
const HALF_CREASE: f32 = 0.94;
/// A corner looks at no more of its vertex's faces than this, either way round, so a cone's tip stays cheap.
const MOST_NEIGHBOURS: usize = 32;
/// Faces or points that a thread takes at a time.
const CHUNK: usize = 1 << 14;

/// The corners that meet at each point. Vertices in the same place are one point, as an STL file needs.
#[derive(Debug)]
pub(crate) struct Fans {
    /// Where each point's corners start, and where the last one's end.
    starts: Vec<usize>,
    /// Each is a face and one of its three corners.
    corners: Vec<(u32, u8)>,
}

impl Fans {
    pub(crate) fn new(geometry: &Primitives) -> Self {
        let mut seen = FxHashMap::with_capacity_and_hasher(
            geometry.vertices().len().min(geometry.faces().len()),
            Default::default(),
        );
        // Adding 0 turns -0 into 0. The rotation helps the hash with floats whose low bits are all zero.
        let point_of = |vertex: [f64; 3]| {
            let next = seen.len() as u32;
            *seen.entry(vertex.map(|value| (value + 0.0).to_bits().rotate_left(32))).or_insert(next)
        };
        let points: Vec<u32> = paced(geometry.vertices().iter()).map(point_of).collect();

        // A counting sort. Point p's count goes at p + 2, so that the running sum puts its start at p + 1; placing its
        // corners then moves that on to its end, which is the start of point p + 1.
        let mut starts = vec![0; seen.len() + 2];
        for &vertex in paced(geometry.faces().as_flattened()) {
            starts[points[vertex as usize] as usize + 2] += 1;
        }
        for point in 2..starts.len() {
            starts[point] += starts[point - 1];
        }
        let mut corners = vec![(0, 0); 3 * geometry.faces().len()];
        for (corner, &vertex) in paced(geometry.faces().as_flattened()).enumerate() {
            let next = &mut starts[points[vertex as usize] as usize + 1];
            corners[*next] = ((corner / 3) as u32, (corner % 3) as u8);
            *next += 1;
        }
        starts.pop();
        Self { starts, corners }
    }
}

/// A face's unit normal, or zero, and about its angle at each corner.
fn facing(geometry: &Primitives, face: usize) -> (Vec3, [f32; 3]) {
    let [a, b, c] = geometry.triangle(face);
    let sides = [b - a, c - b, a - c].map(DVec3::normalize_or_zero);
    let angles = [0, 1, 2].map(|i| (1.0 + sides[i].dot(sides[(i + 2) % 3]) as f32).max(0.0).sqrt());
    (sides[0].cross(sides[1]).normalize_or_zero().as_vec3(), angles)
}

/// Normals for every corner. Those of `given` that are not zero are kept.
pub(crate) fn generate(
    geometry: &Primitives,
    fans: &Fans,
    smoothing: Smoothing,
    given: Option<&Attribute>,
) -> Attribute {
    let count = geometry.faces().len();
    let chunks = |count: usize| (0..count).step_by(CHUNK).map(move |first| first..count.min(first + CHUNK));
    let facings =
        parallel::map(chunks(count), |faces| faces.map(|face| facing(geometry, face)).collect::<Vec<_>>()).concat();
    let weighted =
        |&(face, corner): &(u32, u8)| facings[face as usize].0 * facings[face as usize].1[usize::from(corner)];
    let own = |&(face, _): &(u32, u8)| facings[face as usize].0;

    // Each chunk of points gives its normals, and which of them each of its corners has.
    let parts = parallel::map(chunks(fans.starts.len() - 1), |points| {
        let (mut values, mut rows) = (Vec::new(), Vec::new());
        for fan in points.map(|point| &fans.corners[fans.starts[point]..fans.starts[point + 1]]) {
            let mean = fan.iter().map(weighted).sum::<Vec3>().normalize_or_zero();
            if smoothing == Smoothing::Smooth || fan.iter().all(|corner| own(corner).dot(mean) >= HALF_CREASE) {
                rows.extend(fan.iter().map(|_| values.len() as u32));
                values.push(mean.extend(0.0).to_array());
                continue;
            }
            for (i, corner) in fan.iter().enumerate() {
                let near = &fan[i.saturating_sub(MOST_NEIGHBOURS)..fan.len().min(i + MOST_NEIGHBOURS)];
                let smooth = near.iter().filter(|other| own(other).dot(own(corner)) >= CREASE);
                rows.push(values.len() as u32);
                values.push(smooth.map(weighted).sum::<Vec3>().normalize_or_zero().extend(0.0).to_array());
            }
        }
        (values, rows)
    });

    let mut values = given.map_or(Vec::new(), |given| given.values.clone());
    let mut corners = vec![[0; 3]; count];
    let given_rows = given.map(|given| given.rows(geometry.faces()));
    let mut order = fans.corners.iter();
    for (made, rows) in parts {
        checkpoint();
        for (row, &(face, corner)) in rows.into_iter().zip(&mut order) {
            let (face, corner) = (face as usize, usize::from(corner));
            let kept = given_rows.map(|rows| rows[face][corner]).filter(|&row| is_usable(&values[row as usize]));
            corners[face][corner] = kept.unwrap_or(values.len() as u32 + row);
        }
        values.extend(made);
    }
    Attribute { values, corners: Some(corners) }
}

/// Whether a given normal has a direction.
pub(crate) fn is_usable(normal: &[f32; 4]) -> bool {
    Vec3::from_slice(normal).length_squared().is_normal()
}
