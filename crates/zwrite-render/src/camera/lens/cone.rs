//! Cones of rays from the eye, by which a part of a lens's image passes over the objects that it cannot see.

use glam::DVec3;

/// The directions within some angle, of up to 180°, of an axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cone {
    axis: DVec3,
    angle: f64,
    sine: f64,
    cosine: f64,
}

/// A sphere in camera axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sphere {
    pub centre: DVec3,
    pub radius: f64,
}

impl Cone {
    fn new(axis: DVec3, angle: f64) -> Self {
        let angle = angle.min(std::f64::consts::PI);
        let (sine, cosine) = libm::sincos(angle);
        Self { axis, angle, sine, cosine }
    }

    /// A single direction.
    pub(super) fn along(direction: DVec3) -> Self {
        Self { axis: direction.normalize(), angle: 0.0, sine: 0.0, cosine: 1.0 }
    }

    /// One that holds all of some cones, if there are any.
    pub(crate) fn around(cones: impl Iterator<Item = Self> + Clone) -> Option<Self> {
        let axis = cones.clone().map(|cone| cone.axis).sum::<DVec3>().normalize_or(DVec3::Z);
        let reach = |cone: Self| libm::atan2(axis.cross(cone.axis).length(), axis.dot(cone.axis)) + cone.angle;
        cones.map(reach).reduce(f64::max).map(|angle| Self::new(axis, angle))
    }

    /// One that also holds every direction between two of this one's.
    pub(super) fn convex(self) -> Self {
        if self.cosine > 0.0 { self } else { Self::new(self.axis, std::f64::consts::PI) }
    }

    /// Those of `numbers` whose spheres any of its rays may meet.
    pub(crate) fn meeting(&self, spheres: &[Sphere], numbers: impl Iterator<Item = u32>) -> Vec<u32> {
        let may_meet = |&number: &u32| {
            let Sphere { centre, radius } = spheres[number as usize];
            // The distance from the sphere's centre to the cone's side, which is negative inside.
            self.axis.cross(centre).length() * self.cosine - self.axis.dot(centre) * self.sine <= radius
        };
        numbers.filter(may_meet).collect()
    }
}
