//! Cone culling, which stands in for frustum culling behind a lens: a part of the image skips the instances whose
//! bounding spheres lie outside the cone of its rays.

use glam::DVec3;

/// The directions within some angle, of up to 180°, of an axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cone {
    /// The unit direction of the cone's middle.
    axis: DVec3,
    /// The angle from the axis to the side, in radians.
    angle: f64,
    sine: f64,
    cosine: f64,
}

/// A sphere in camera axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sphere {
    /// The centre.
    pub centre: DVec3,
    /// The radius, which may be infinite.
    pub radius: f64,
}

impl Cone {
    fn new(axis: DVec3, angle: f64) -> Self {
        let angle = angle.min(std::f64::consts::PI);
        let (sine, cosine) = libm::sincos(angle);
        Self { axis, angle, sine, cosine }
    }

    /// The cone that holds a single direction.
    pub(super) fn along(direction: DVec3) -> Self {
        Self { axis: direction.normalize(), angle: 0.0, sine: 0.0, cosine: 1.0 }
    }

    /// A cone that holds all of `cones`, unless there are none.
    pub(crate) fn around(cones: impl Iterator<Item = Self> + Clone) -> Option<Self> {
        let axis = cones.clone().map(|cone| cone.axis).sum::<DVec3>().normalize_or(DVec3::Z);
        let angle_to_far_side = |cone: Self| {
            let between_axes = libm::atan2(axis.cross(cone.axis).length(), axis.dot(cone.axis));
            between_axes + cone.angle
        };
        let angle = cones.map(angle_to_far_side).reduce(f64::max)?;
        Some(Self::new(axis, angle))
    }

    /// A cone that also holds every direction between two of this one's. From 90° on, only the whole sphere does.
    pub(super) fn convex(self) -> Self {
        if self.cosine > 0.0 { self } else { Self::new(self.axis, std::f64::consts::PI) }
    }

    /// Keeps the `indices` of the spheres that a ray of the cone may meet.
    pub(crate) fn spheres_in_reach(&self, spheres: &[Sphere], indices: impl Iterator<Item = u32>) -> Vec<u32> {
        let may_meet = |&index: &u32| {
            let Sphere { centre, radius } = spheres[index as usize];
            // For a centre at the angle θ from the axis, this is |centre|·sin(θ − angle). It is the distance to the
            // cone's side, negative inside, and too small only where the cone's nearest point is its tip.
            self.axis.cross(centre).length() * self.cosine - self.axis.dot(centre) * self.sine <= radius
        };
        indices.filter(may_meet).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn direction(rng: &mut fastrand::Rng) -> DVec3 {
        (DVec3::new(rng.f64(), rng.f64(), rng.f64()) - 0.5).normalize()
    }

    #[test]
    fn a_sphere_that_touches_a_ray_is_never_culled() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let rays: Vec<_> = (0..rng.usize(1..5)).map(|_| direction(rng)).collect();
            let cone = Cone::around(rays.iter().copied().map(Cone::along)).unwrap();
            for ray in rays {
                let sphere = Sphere { centre: ray * 10.0 * rng.f64() + direction(rng) * 0.099, radius: 0.1 };
                assert_eq!(cone.spheres_in_reach(&[sphere], 0..1), [0]);
            }
        }
    }

    #[test]
    fn a_sphere_just_beside_the_cone_is_culled() {
        // The centre is 90° from the axis, so 60° from the side, which is √3 away.
        let spheres = [1.73, 1.74].map(|radius| Sphere { centre: DVec3::X * 2.0, radius });
        assert_eq!(Cone::new(DVec3::Z, 30f64.to_radians()).spheres_in_reach(&spheres, 0..2), [1]);
    }
}
