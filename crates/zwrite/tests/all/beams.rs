//! A second reference in `f64`, for views in which no single ray's answer can be demanded: it says what any ray of a
//! thin beam round a pixel's centre may see. It shares no code with the rasteriser.

use glam::DVec3;
use zwrite::{Camera, Scene};

/// The share of a depth that the README allows it to be off by.
const DEPTH_ERROR: f64 = 1e-5;
/// The share of the coordinates by which rounding in `f64`, here or in the renderer, may move a vertex.
const F64_ERROR: f64 = 1e-13;
/// The gaps across which the manual lets two faces count as coplanar: a share of their distance, what rounding their
/// vertices to `f32` can do as a share of their coordinates, and what rounding them to six decimals can.
const TIE_GAP: f64 = 2e-6;
const FLOAT32_GAP: f64 = 1.2e-7;
const DECIMAL_GAP: f64 = 1.8e-6;

/// A ray in camera axes. Its depth is counted in lengths of `direction`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ray {
    pub origin: DVec3,
    pub direction: DVec3,
}

/// The four rays at a beam's corners.
pub(crate) type Beam = [Ray; 4];

/// What a pixel shows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shown {
    pub id: u32,
    pub triangle: usize,
    pub depth: f64,
}

struct Triangle {
    id: u32,
    row: usize,
    corners: [DVec3; 3],
    /// How far rounding may have moved its corners.
    rounding: f64,
    /// How much further from its plane a depth may lie.
    thickness: f64,
}

/// How a triangle lies in a beam.
#[derive(Debug)]
struct Crossing {
    /// Whether every ray of the beam meets it, and not only some.
    is_sure: bool,
    least_depth: f64,
    most_depth: f64,
}

impl Crossing {
    fn holds(&self, depth: f64) -> bool {
        (self.least_depth..=self.most_depth).contains(&depth)
    }
}

/// A scene's triangles in one camera's axes.
pub(crate) struct Beams {
    triangles: Vec<Triangle>,
    near: f64,
    /// That of an orthographic camera.
    view_width: Option<f64>,
}

fn range(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let widen = |[least, most]: [f64; 2], value: f64| [least.min(value), most.max(value)];
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen)
}

impl Beams {
    pub(crate) fn new(scene: &Scene, camera: &Camera) -> Self {
        let cam_to_world = camera.cam_to_world().affine();
        let mut triangles = Vec::new();
        for (_, object) in scene.objects() {
            let shape = object.mesh.shape();
            for (row, face) in shape.faces().iter().enumerate() {
                let own = face.map(|vertex| DVec3::from(shape.vertices().get(vertex as usize)));
                let world = own.map(|corner| object.pose.affine().transform_point3(corner));
                let corners =
                    world.map(|corner| cam_to_world.matrix3.transpose() * (corner - cam_to_world.translation));
                let reach = range(world.map(DVec3::length))[1] + cam_to_world.translation.length();
                triangles.push(Triangle { id: object.id(), row, corners, rounding: F64_ERROR * reach, thickness: 0.0 });
            }
        }
        let view_width = camera.is_orthographic().then(|| camera.width() as f64 / camera.intrinsics()[0][0]);
        Self { triangles, near: camera.near(), view_width }
    }

    /// None if no ray of the beam meets the triangle.
    fn crossing(&self, triangle: &Triangle, beam: &Beam) -> Option<Crossing> {
        let [a, b, c] = triangle.corners;
        // A ray meets the triangle if it passes all three edges on the same side.
        let sides = [(a, b), (b, c), (c, a)].map(|(from, to)| {
            let along = (to - from).normalize();
            let [least, most] = range(beam.map(|ray| (from - ray.origin).cross(along).dot(ray.direction.normalize())));
            [least - triangle.rounding, most + triangle.rounding]
        });
        let may_meet = sides.iter().all(|side| side[1] >= 0.0) || sides.iter().all(|side| side[0] <= 0.0);
        let must_meet = sides.iter().all(|side| side[0] > 0.0) || sides.iter().all(|side| side[1] < 0.0);

        let normal = (b - a).cross(c - a).normalize();
        let leeway = triangle.rounding + triangle.thickness;
        let quotients = beam.iter().flat_map(|ray| {
            let gaps = [-leeway, leeway].map(|error| normal.dot(a - ray.origin) + error);
            gaps.map(|gap| (gap, normal.dot(ray.direction)))
        });
        let [least_depth, most_depth] = if self.view_width.is_some() {
            range(quotients.map(|(gap, approach)| gap / approach))
        } else if normal.dot(a).abs() <= leeway {
            [0.0, f64::INFINITY]
        } else {
            // The inverse of depth is what changes smoothly across the plane's horizon.
            let [least, most] = range(quotients.map(|(gap, approach)| approach / gap));
            [1.0 / most.max(0.0), 1.0 / least.max(0.0)]
        };
        let least_depth = least_depth * (1.0 - DEPTH_ERROR);
        let most_depth = most_depth * (1.0 + DEPTH_ERROR);
        let is_sure = must_meet && least_depth > self.near && most_depth.is_finite();
        (may_meet && most_depth >= self.near).then_some(Crossing { is_sure, least_depth, most_depth })
    }

    /// Checks that some ray of the beam meets what is shown at that depth, and that nothing nearer meets them all.
    pub(crate) fn check(&self, beam: &Beam, shown: Option<Shown>) -> Result<(), String> {
        let depth = shown.map_or(f64::INFINITY, |shown| shown.depth);
        let crossings = || self.triangles.iter().filter_map(|triangle| self.crossing(triangle, beam));
        if let Some(nearer) = crossings().find(|crossing| crossing.is_sure && crossing.most_depth < depth) {
            return Err(format!("{shown:?} is behind {nearer:?}"));
        }
        let Some(shown) = shown else { return Ok(()) };
        if !crossings().any(|crossing| crossing.holds(depth)) {
            return Err(format!("{shown:?} has the depth of no triangle"));
        }
        // By the tie rule, it may have the depth of another triangle that lies in its plane.
        let own = self.triangles.iter().find(|own| (own.id, own.row) == (shown.id, shown.triangle)).unwrap();
        let distance = self.view_width.unwrap_or(depth * beam[0].direction.length());
        let thickness = (TIE_GAP * distance).max(FLOAT32_GAP * own.rounding / F64_ERROR + DECIMAL_GAP);
        let thickened = Triangle { thickness, ..*own };
        match self.crossing(&thickened, beam) {
            Some(crossing) if crossing.holds(depth) => Ok(()),
            crossing => Err(format!("{shown:?} has {crossing:?}")),
        }
    }
}
