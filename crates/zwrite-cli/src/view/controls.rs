//! Where the window's camera is, and how the mouse and keys move it.

use glam::{DQuat, DVec2, DVec3};
use zwrite::{Camera, Scene, SceneError, Up};

/// Radians for each pixel that the mouse is dragged.
const TURN: f64 = 0.006;
/// The camera never looks quite straight up or down, where it would have no upright.
const STEEPEST: f64 = 1.55;

#[derive(Clone)]
pub(super) struct Controls {
    eye: DVec3,
    target: DVec3,
    pub up: Up,
    fov: f64,
    planes: (f64, Option<f64>),
    pub size: [usize; 2],
    /// The scene's, which sets the speed of flight.
    diameter: f64,
    /// Whether turning keeps the eye still, and not the target.
    pub flying: bool,
}

impl Controls {
    /// Starts where `camera` is, as a centred pinhole of the same height of view.
    pub(super) fn new(camera: &Camera, scene: &Scene, target: Option<[f64; 3]>, up: Up) -> Self {
        let pose = camera.cam_to_world().affine();
        let eye = pose.translation;
        let forward = pose.matrix3.z_axis;
        let [low, high] = scene.bounds().unwrap_or([[-1.0; 3], [1.0; 3]]).map(DVec3::from);
        let diameter = low.distance(high).max(1e-9);
        let middle_depth = forward.dot(low.midpoint(high) - eye).max(0.05 * diameter);
        let target = target.map_or(eye + forward * middle_depth, DVec3::from);
        let fov = if camera.is_orthographic() {
            45.0
        } else {
            2.0 * (camera.height() as f64 / 2.0 / camera.intrinsics()[1][1].abs()).atan().to_degrees()
        };
        let mut controls = Self {
            eye,
            target,
            up,
            fov: (fov * 1e6).round() / 1e6,
            planes: (camera.near(), camera.far()),
            size: [camera.width(), camera.height()],
            diameter,
            flying: false,
        };
        // A camera that looks along `up` is moved a little off that line.
        if controls.camera().is_err() {
            controls.eye += pose.matrix3.y_axis * 0.02 * eye.distance(target);
        }
        controls
    }

    pub(super) fn camera(&self) -> Result<Camera, SceneError> {
        let camera = Camera::perspective(self.size[0], self.size[1], self.fov)?
            .with_planes(Some(self.planes.0), self.planes.1)?;
        camera.with_pose(zwrite::look_at(self.eye.into(), self.target.into(), self.up)?)
    }

    /// The options with which `render` draws the same view.
    pub(super) fn arguments(&self) -> String {
        let [eye, target] = [self.eye, self.target].map(|point| format!("{},{},{}", point.x, point.y, point.z));
        format!(
            "--eye {eye} --target {target} --up {} --fov {} --size {}x{}",
            self.up, self.fov, self.size[0], self.size[1]
        )
    }

    /// To the right, up and forward.
    fn axes(&self) -> [DVec3; 3] {
        let forward = (self.target - self.eye).normalize();
        let right = forward.cross(<[f64; 3]>::from(self.up).into()).normalize();
        [right, right.cross(forward), forward]
    }

    /// Orbits, or looks round, by a drag of so many pixels.
    pub(super) fn turn(&mut self, drag: DVec2) {
        let [right, _, forward] = self.axes();
        let up = DVec3::from(<[f64; 3]>::from(self.up));
        let pitch = forward.dot(up).asin();
        let rise = (pitch - drag.y * TURN).clamp(-STEEPEST, STEEPEST) - pitch;
        let sight =
            DQuat::from_axis_angle(up, -drag.x * TURN) * DQuat::from_axis_angle(right, rise) * (self.target - self.eye);
        (self.eye, self.target) =
            if self.flying { (self.eye, self.eye + sight) } else { (self.target - sight, self.target) };
    }

    /// Moves sideways so that the target follows a drag.
    pub(super) fn pan(&mut self, drag: DVec2) {
        let pixel = 2.0 * self.eye.distance(self.target) * (self.fov / 2.0).to_radians().tan() / self.size[1] as f64;
        self.shift(DVec3::new(-drag.x, drag.y, 0.0) * pixel);
    }

    /// Goes nearer, by so many notches of the wheel.
    pub(super) fn zoom(&mut self, notches: f64) {
        if self.flying {
            return self.fly(DVec3::Z, 0.1 * notches);
        }
        let distance =
            (self.eye.distance(self.target) * 0.85f64.powf(notches)).clamp(1e-6 * self.diameter, 1e4 * self.diameter);
        self.eye = self.target - self.axes()[2] * distance;
    }

    /// Flies to the right, up and forward for so many seconds.
    pub(super) fn fly(&mut self, way: DVec3, seconds: f64) {
        self.shift(way * (0.15 * self.diameter * seconds));
    }

    fn shift(&mut self, by: DVec3) {
        let [right, up, forward] = self.axes();
        let by = right * by.x + up * by.y + forward * by.z;
        (self.eye, self.target) = (self.eye + by, self.target + by);
    }
}
