//! From a camera to clip space, and from stored depth back to distance.
//!
//! Stored depth is linear in 1/z under perspective, and in z for an orthographic camera. Reversing it puts a float's
//! finest steps where 1/z needs them (Lapidous and Jiao, "Optimal depth buffer for low-cost graphics hardware", 1999).

use glam::{DMat4, DVec3, DVec4};
use zwrite_scene::{Camera, Pose};

use crate::error::PipelineError;
use crate::storage::DepthStorage;

/// A camera's near plane until one is set.
const UNSET_NEAR: f64 = 1e-9;
/// The relative error that is allowed for in `f32` positions and depth planes. It is an empirical margin of four units
/// in the last place, for rounding z and w, dividing them, and evaluating the plane.
const F32_ERROR: f64 = 4.0 * f32::EPSILON as f64;

/// A camera's map to clip space, and back from stored depth to distance along its axis.
#[derive(Clone, Debug)]
pub struct Projection {
    camera: Camera,
    reversed: bool,
}

impl Projection {
    /// The projection whose depth runs from 0 at the camera's near plane to 1 at its far plane. A perspective camera
    /// must have had its near plane set, and an orthographic one its far plane. Neither may have a lens.
    pub fn standard(camera: &Camera) -> Result<Self, PipelineError> {
        if camera.distorting_lens().is_some() {
            return Err(PipelineError::CameraHasLens);
        }
        if camera.is_orthographic() && camera.far().is_none() {
            return Err(PipelineError::NeedsFarPlane);
        }
        if !camera.is_orthographic() && camera.near() <= UNSET_NEAR {
            return Err(PipelineError::NeedsNearPlane);
        }
        Ok(Self { camera: camera.clone(), reversed: false })
    }

    /// The reversed-Z projection, whose depth runs from 1 at the near plane to 0 at the far one. With float storage,
    /// precision is then about the same share of any distance. Clear to 0 and compare with `GreaterEqual`.
    pub fn reversed(camera: &Camera) -> Result<Self, PipelineError> {
        Ok(Self { reversed: true, ..Self::standard(camera)? })
    }

    /// The camera that is projected through.
    pub fn camera(&self) -> &Camera {
        &self.camera
    }

    /// Whether near is 1 and far is 0.
    pub fn is_reversed(&self) -> bool {
        self.reversed
    }

    /// What stored depth is linear in: the distance for an orthographic camera, and its reciprocal under perspective.
    fn screen_linear(&self, distance: f64) -> f64 {
        if self.camera.is_orthographic() { distance } else { 1.0 / distance }
    }

    /// The scale and the shift that take a [`screen_linear`](Self::screen_linear) value to stored depth.
    fn depth_coefficients(&self) -> [f64; 2] {
        let near = self.screen_linear(self.camera.near());
        let far = self.screen_linear(self.camera.projection().far);
        let [at_zero, at_one] = if self.reversed { [far, near] } else { [near, far] };
        [1.0 / (at_one - at_zero), -at_zero / (at_one - at_zero)]
    }

    /// The model-view-projection matrix of something in this pose.
    fn model_to_clip(&self, pose: &Pose) -> DMat4 {
        let pinhole = self.camera.projection();
        let is_orthographic = self.camera.is_orthographic();
        let w_row = if is_orthographic { DVec4::W } else { DVec4::Z };
        // The pixel coordinate u, whose centres are whole numbers, is (2u + 1 − side) / side in device coordinates.
        let image_row = |axis: usize, sign: f64| {
            let k_row = pinhole.intrinsics.row(axis);
            let side = pinhole.size[axis] as f64;
            (k_row.with_z(0.0).extend(0.0) * 2.0 + w_row * (2.0 * k_row.z + 1.0 - side)) * (sign / side)
        };
        let [scale, shift] = self.depth_coefficients();
        let screen_linear_row = if is_orthographic { DVec4::Z } else { DVec4::W };
        let z_row = screen_linear_row * scale + w_row * shift;
        let camera_to_clip = DMat4::from_cols(image_row(0, 1.0), image_row(1, -1.0), z_row, w_row).transpose();
        camera_to_clip * DMat4::from(self.camera.to_camera(pose))
    }

    /// The matrix, row by row, from the coordinates of something in this pose to clip space.
    pub fn matrix(&self, pose: &Pose) -> [[f64; 4]; 4] {
        self.model_to_clip(pose).transpose().to_cols_array_2d()
    }

    /// The positions in clip space of the points of something in this pose, worked out in `f64`.
    pub fn clip<T: Into<f64>>(&self, points: impl IntoIterator<Item = [T; 3]>, pose: &Pose) -> Vec<[f32; 4]> {
        let matrix = self.model_to_clip(pose);
        let to_clip = |point: [T; 3]| {
            let homogeneous = DVec3::from(point.map(Into::into)).extend(1.0);
            (matrix * homogeneous).as_vec4().to_array()
        };
        points.into_iter().map(to_clip).collect()
    }

    /// The stored depth of a distance along the camera's axis.
    pub fn stored_depth(&self, distance: f64) -> f64 {
        let [scale, shift] = self.depth_coefficients();
        scale * self.screen_linear(distance) + shift
    }

    /// The inverse of [`stored_depth`](Self::stored_depth).
    fn distance(&self, stored: f64) -> f64 {
        let [scale, shift] = self.depth_coefficients();
        if self.camera.is_orthographic() { (stored - shift) / scale } else { scale / (stored - shift) }
    }

    /// Turns stored depths into distances along the camera's axis. The far plane's depth becomes 0, for nothing hit.
    pub fn linearize(&self, depths: &mut [f32]) {
        let far_depth = if self.reversed { 0.0 } else { 1.0 };
        for depth in depths {
            *depth = if *depth == far_depth { 0.0 } else { self.distance((*depth).into()) as f32 };
        }
    }

    /// How far behind a surface at `distance` another must be, along the camera's axis, not to z-fight with it. The
    /// result is infinite if even the far plane is too close.
    pub fn separation(&self, distance: f64, storage: DepthStorage) -> Result<f64, PipelineError> {
        if !(self.camera.near()..=self.camera.projection().far).contains(&distance) {
            return Err(PipelineError::Distance(distance));
        }
        let stored = self.stored_depth(distance);
        let storage_step = storage.steps().map_or(0.0, |steps| 1.0 / f64::from(steps));
        let gap = storage_step + F32_ERROR * stored.abs();
        let stored_behind = if self.reversed { stored - gap } else { stored + gap };
        if !(0.0..=1.0).contains(&stored_behind) {
            return Ok(f64::INFINITY);
        }
        Ok((self.distance(stored_behind) - distance).max(F32_ERROR * distance))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn perspective(near: Option<f64>, far: Option<f64>) -> Camera {
        Camera::perspective(64, 48, 60.0).unwrap().with_planes(near, far).unwrap()
    }

    #[test]
    fn the_matrix_agrees_with_the_camera_and_the_textbook_depth() {
        let mut rng = fastrand::Rng::with_seed(1);
        let k = [[70.0, 3.0, 20.5], [0.0, 55.0, 30.0], [0.0, 0.0, 1.0]];
        let pose = Pose::from_translation([0.25, -0.5, 1.0]).unwrap();
        for camera in [Camera::from_intrinsics(k, 64, 48), Camera::orthographic_from_intrinsics(k, 64, 48)] {
            let camera = camera.unwrap().with_planes(Some(0.5), Some(10.0)).unwrap();
            for projection in [Projection::standard(&camera).unwrap(), Projection::reversed(&camera).unwrap()] {
                for _ in 0..100 {
                    let point = DVec3::new(rng.f64() - 0.5, rng.f64() - 0.5, 8.0 * rng.f64());
                    let [u, v, z] = camera.project(pose.affine().transform_point3(point).into());
                    let [x, y, depth, w] = projection.matrix(&pose).map(|row| DVec4::from(row).dot(point.extend(1.0)));
                    let standard = (z - 0.5) / 9.5 * if camera.is_orthographic() { 1.0 } else { 10.0 / z };
                    let stored = if projection.is_reversed() { 1.0 - standard } else { standard };
                    let expected = DVec3::new((u + 0.5) / 32.0 - 1.0, 1.0 - (v + 0.5) / 24.0, stored);
                    assert!((DVec3::new(x, y, depth) / w).abs_diff_eq(expected, 1e-14));
                    assert!((projection.stored_depth(z) - stored).abs() < 1e-14);
                    assert!((projection.distance(stored) - z).abs() < 1e-12);
                }
            }
        }
    }

    #[test]
    fn without_a_far_plane_reversed_depth_is_near_over_distance() {
        let mut depths = [1.0, 0.125, 0.0];
        Projection::reversed(&perspective(Some(0.5), None)).unwrap().linearize(&mut depths);
        assert_eq!(depths, [0.5, 4.0, 0.0]);
    }

    #[test]
    fn separation_is_one_step_of_the_storage() {
        let camera = perspective(Some(0.5), None);
        let standard = Projection::standard(&camera).unwrap();
        // Depth is 1 − near/z, so one step further is at 1 / (1/z − step/near).
        let one_step = 1.0 / (1.0 / 4.0 - 1.0 / 255.0 / 0.5) - 4.0;
        let found = standard.separation(4.0, DepthStorage::Unorm8).unwrap();
        assert!(found > one_step && found < one_step * (1.0 + 2.0 * 255.0 * F32_ERROR), "{found}");
        assert_eq!(standard.separation(200.0, DepthStorage::Unorm8), Ok(f64::INFINITY));
        assert_eq!(standard.separation(0.25, DepthStorage::Unorm8), Err(PipelineError::Distance(0.25)));
        let reversed = Projection::reversed(&camera).unwrap();
        assert!(reversed.separation(1e6, DepthStorage::Float32).unwrap() < 0.5);
    }

    #[test]
    fn a_camera_needs_the_plane_that_its_precision_depends_on() {
        assert_eq!(perspective(None, None).near(), UNSET_NEAR);
        assert_eq!(Projection::standard(&perspective(None, Some(9.0))).unwrap_err(), PipelineError::NeedsNearPlane);
        let orthographic = Camera::orthographic(4, 4, 1.0).unwrap();
        assert_eq!(Projection::reversed(&orthographic).unwrap_err(), PipelineError::NeedsFarPlane);
    }
}
