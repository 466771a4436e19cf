//! The plane equation from which the scan-line methods take a face's depth.

use zwrite_raster::DepthPlane;

/// A face's plane Ax + By + Cz + D = 0, where x and y are a pixel's column and row, and z is its depth key.
#[derive(Clone, Copy)]
pub(super) struct PlaneEquation {
    a: f64,
    b: f64,
    c: f64,
    d: f64,
    /// The least and the greatest key of the face.
    key_range: [f32; 2],
}

impl PlaneEquation {
    /// Rearranges z = key + A·(x − x₀) + B·(y − y₀), which makes C equal to −1.
    pub(super) fn new(plane: &DepthPlane<f32>) -> Self {
        let [a, b] = plane.slope.map(f64::from);
        let [x, y] = plane.origin.map(f64::from);
        let d = f64::from(plane.key) - a * x - b * y;
        Self { a, b, c: -1.0, d, key_range: [plane.least, plane.most] }
    }

    /// Solves for z at a pixel.
    pub(super) fn z(&self, x: i64, y: usize) -> f64 {
        -(self.a * x as f64 + self.b * y as f64 + self.d) / self.c
    }

    /// What a step of one pixel to the right adds to z.
    pub(super) fn z_per_column(&self) -> f64 {
        -self.a / self.c
    }

    /// Rounds z to a depth key, and clamps it to the face's range, which a pixel of a snapped face can lie outside.
    pub(super) fn key(&self, z: f64) -> f32 {
        let [least, greatest] = self.key_range;
        (z as f32).max(least).min(greatest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_follows_the_slopes_from_the_origin_and_is_clamped() {
        let plane = DepthPlane { origin: [10.0, 20.0], key: 4.0, slope: [0.25, -0.5], least: 1.0, most: 5.0 };
        let equation = PlaneEquation::new(&plane);
        assert_eq!(equation.z(10, 20), 4.0);
        assert_eq!(equation.z(14, 23), 3.5);
        assert_eq!(equation.z_per_column(), 0.25);
        assert_eq!([0.0, 3.5, 9.0].map(|z| equation.key(z)), [1.0, 3.5, 5.0]);
    }
}
