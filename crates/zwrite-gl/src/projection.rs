//! From a camera to clip space, and from stored depth back to distance.

use glam::{DMat4, DVec3, DVec4};
use zwrite_scene::{Camera, Pose};

use crate::error::PipelineError;
use crate::storage::DepthStorage;

/// A camera's map to clip space, and back from stored depth to distance along its axis.
#[derive(Clone, Debug)]
pub struct Projection {
    camera: Camera,
    reversed: bool,
}

impl Projection {
    /// Depth runs from 0 at the camera's near plane, which must have been set, to 1 at its far plane. A perspective
    /// camera may have none.
    pub fn standard(camera: &Camera) -> Result<Self, PipelineError> {
        let problem = if camera.distorting_lens().is_some() {
            "a camera with a lens has no projection matrix"
        } else if camera.is_orthographic() && camera.far().is_none() {
            "an orthographic camera needs far to be set for a projection"
        } else if !camera.is_orthographic() && camera.near() <= 1e-9 {
            "the camera needs near to be set for a projection: the depth buffer's precision depends on it"
        } else {
            return Ok(Self { camera: camera.clone(), reversed: false });
        };
        Err(PipelineError::Senseless(problem))
    }

    /// Depth runs from 1 at the near plane to 0 at the far one. With float storage, precision is then about the same
    /// share of any distance. Clear to 0 and compare with `GreaterEqual`.
    pub fn reversed(camera: &Camera) -> Result<Self, PipelineError> {
        Ok(Self { reversed: true, ..Self::standard(camera)? })
    }

    /// Its camera.
    pub fn camera(&self) -> &Camera {
        &self.camera
    }

    /// Whether near is 1 and far is 0.
    pub fn is_reversed(&self) -> bool {
        self.reversed
    }

    /// Stored depth is the first of these times z, or over z under perspective, plus the second.
    fn coefficients(&self) -> [f64; 2] {
        let [near, far] = [self.camera.near(), self.camera.projection().far]
            .map(|z| if self.camera.is_orthographic() { z } else { 1.0 / z });
        let [zero, one] = if self.reversed { [far, near] } else { [near, far] };
        [1.0 / (one - zero), -zero / (one - zero)]
    }

    fn map(&self, pose: &Pose) -> DMat4 {
        let (k, [scale, shift], flat) =
            (self.camera.projection().intrinsics, self.coefficients(), self.camera.is_orthographic());
        let w = if flat { DVec4::W } else { DVec4::Z };
        let row = |axis: usize, sign: f64| {
            let (own, side) = (k.row(axis), self.camera.projection().size[axis] as f64);
            (own.with_z(0.0).extend(0.0) * 2.0 + w * (2.0 * own.z + 1.0 - side)) * (sign / side)
        };
        let z = if flat { DVec4::Z } else { DVec4::W } * scale + w * shift;
        DMat4::from_cols(row(0, 1.0), row(1, -1.0), z, w).transpose() * DMat4::from(self.camera.to_camera(pose))
    }

    /// The matrix, row by row, from the coordinates of something in this pose to clip space.
    pub fn matrix(&self, pose: &Pose) -> [[f64; 4]; 4] {
        self.map(pose).transpose().to_cols_array_2d()
    }

    /// The positions in clip space of the points of something in this pose, worked out in `f64`.
    pub fn clip<T: Into<f64>>(&self, points: impl IntoIterator<Item = [T; 3]>, pose: &Pose) -> Vec<[f32; 4]> {
        let map = self.map(pose);
        points
            .into_iter()
            .map(|point| (map * DVec3::from(point.map(Into::into)).extend(1.0)).as_vec4().into())
            .collect()
    }

    /// The stored depth of a distance along the camera's axis.
    pub fn stored_depth(&self, distance: f64) -> f64 {
        let [scale, shift] = self.coefficients();
        scale * if self.camera.is_orthographic() { distance } else { 1.0 / distance } + shift
    }

    fn distance(&self, stored: f64) -> f64 {
        let [scale, shift] = self.coefficients();
        if self.camera.is_orthographic() { (stored - shift) / scale } else { scale / (stored - shift) }
    }

    /// Turns stored depths into distances along the camera's axis. The far plane's depth becomes 0, for nothing hit.
    pub fn linearize(&self, depths: &mut [f32]) {
        let far = f32::from(!self.reversed);
        depths
            .iter_mut()
            .for_each(|depth| *depth = if *depth == far { 0.0 } else { self.distance((*depth).into()) as f32 });
    }

    /// How far behind a surface at `distance` another must be, along the camera's axis, not to fight with it. Infinite
    /// if even the far plane is too close.
    pub fn separation(&self, distance: f64, storage: DepthStorage) -> Result<f64, PipelineError> {
        let stored = self.stored_depth(distance);
        if !(distance >= self.camera.near() && distance <= self.camera.projection().far) {
            return Err(PipelineError::Distance(distance));
        }
        // One step of the storage, and the few units in the last place that `f32` positions and planes can be off by.
        let gap =
            storage.steps().map_or(0.0, |steps| 1.0 / f64::from(steps)) + 4.0 * f64::from(f32::EPSILON) * stored.abs();
        let behind = if self.reversed { stored - gap } else { stored + gap };
        let least = 4.0 * f64::from(f32::EPSILON) * distance;
        Ok(if (0.0..=1.0).contains(&behind) { (self.distance(behind) - distance).max(least) } else { f64::INFINITY })
    }
}
