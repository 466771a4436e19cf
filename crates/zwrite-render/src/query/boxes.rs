//! Many boxes against a rendered depth image, to skip the objects of a game that are hidden.

use glam::DVec3;
use zwrite_core::geometry::corners;
use zwrite_core::parallel;
use zwrite_scene::Camera;

use crate::request::error::RenderError;

/// A box is compared with at most this many cells a side, of whichever level of the pyramid has cells that large.
const CELLS: usize = 8;
/// Boxes that a thread takes at a time.
const CHUNK: usize = 2048;

/// A depth image, ready to be asked about boxes.
#[derive(Clone, Debug)]
pub struct Occluders {
    camera: Camera,
    /// Each is half the size of the one before, and holds the farthest depth of its cells. With each is its width.
    levels: Vec<(usize, Vec<f32>)>,
}

impl Occluders {
    /// From the `depth` output of a camera with no lens.
    pub fn new(camera: &Camera, depth: &[f32]) -> Result<Self, RenderError> {
        let width = camera.width();
        let height = camera.height();
        if depth.len() != width * height {
            return Err(RenderError::ImageSize { name: "depth", given: depth.len(), width, height });
        }
        if camera.distorting_lens().is_some() {
            return Err(RenderError::BoxesThroughLens);
        }
        let mut levels = vec![(
            width,
            depth.iter().map(|&depth| if depth > 0.0 { depth } else { f32::INFINITY }).collect::<Vec<_>>(),
        )];
        while let Some((width, cells)) = levels.last().filter(|level| level.1.len() > 1) {
            let mut coarser = Vec::with_capacity(cells.len() / 4 + width);
            for rows in cells.chunks(2 * width) {
                let upper = rows[..*width].chunks(2);
                let lower = rows[rows.len() - width..].chunks(2);
                coarser.extend(upper.zip(lower).map(|(a, b)| a[0].max(a[a.len() - 1]).max(b[0].max(b[b.len() - 1]))));
            }
            levels.push((width.div_ceil(2), coarser));
        }
        Ok(Self { camera: camera.clone(), levels })
    }

    /// [`may_be_visible`](Self::may_be_visible) of each box, on all cores.
    pub fn test(&self, boxes: &[[[f64; 3]; 2]]) -> Vec<bool> {
        parallel::map(boxes.chunks(CHUNK), |boxes| {
            boxes.iter().map(|&bounds| self.may_be_visible(bounds)).collect::<Vec<_>>()
        })
        .concat()
    }

    /// False only if no part of a world box, given by two opposite corners, can be seen.
    pub fn may_be_visible(&self, bounds: [[f64; 3]; 2]) -> bool {
        let camera = self.camera.cam_to_world().affine();
        let projection = self.camera.projection();
        // Each is (u·w, v·w, w), and its depth.
        let points = corners(bounds.map(DVec3::from)).map(|corner| {
            let seen = camera.matrix3.transpose_mul_vec3(corner - camera.translation);
            (projection.intrinsics * if projection.orthographic { seen.with_z(1.0) } else { seen }, seen.z)
        });
        let all = |outside: &dyn Fn(DVec3, f64) -> bool| points.iter().all(|&(point, depth)| outside(point, depth));
        let beside =
            |axis: usize| all(&|p, _| p[axis] < -p.z) || all(&|p, _| p[axis] > p.z * projection.size[axis] as f64);
        if beside(0) || beside(1) || all(&|_, depth| depth < projection.near) || all(&|_, depth| depth > projection.far)
        {
            return false;
        }
        if !all(&|point, depth| depth > projection.near && point.is_finite()) {
            return true;
        }

        // The samples round its outline count too, for what shows between samples.
        let [low, high] = zwrite_core::geometry::bounds(points.map(|(point, depth)| (point / point.z).with_z(depth)))
            .unwrap_or_default();
        let [[left, right], [top, bottom]] = [0, 1]
            .map(|axis| [low[axis] - 0.01, high[axis] + 1.01].map(|at| (at as usize).min(projection.size[axis] - 1)));
        let level = ((right - left).max(bottom - top) / CELLS).checked_ilog2().map_or(0, |level| level + 1);
        let (width, cells) = &self.levels[level as usize];
        let nearest = (low.z * (1.0 - 1e-4)) as f32;
        (top >> level..=bottom >> level)
            .any(|y| cells[y * width..][left >> level..=right >> level].iter().any(|&farthest| farthest >= nearest))
    }
}
