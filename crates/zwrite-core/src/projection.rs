//! The camera's projection, its rays, and the homogeneous points that it gives.
//!
//! Depth travels as a *key*, which is linear across the image and grows towards the eye. Under perspective the key is
//! 1/z, which is reversed-Z with an infinite far plane. Under an orthographic projection it is −z.

use glam::{DMat3, DVec3, DVec4};

/// The most pixels along either side of an image.
pub const MAX_IMAGE_SIZE: usize = 16384;

/// The longest focal length, in pixels, for which vertices are projected in `f32`. Rounding moves a projected vertex by
/// about 2⁻²³ of the focal length, times the secant of its angle off the axis, and 2¹³ · 2⁻²³ is 1/1024 pixel.
const LONGEST_FOCAL_FOR_F32: f64 = 8192.0;
/// The greatest secant of a ray's angle off the axis (about 75°) for which vertices are projected in `f32`. A depth is
/// rounded in proportion to the vertex's distance, which is the depth times that secant, so two bits may be lost.
const WIDEST_SECANT_FOR_F32: f64 = 4.0;

/// How points in camera axes (x right, y down, z forward) land on an image. Pixel centres have whole coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    /// The image's width and height, in pixels.
    pub size: [usize; 2],
    /// The intrinsic matrix K, which takes (x/z, y/z, 1) to a pixel, or (x, y, 1) if `orthographic`. The last row may
    /// be any unit vector, along which depth is then measured: each tile of a lens looks its own way.
    pub intrinsics: DMat3,
    /// Whether rays are parallel.
    pub orthographic: bool,
    /// The depth of the near plane, which is above zero.
    pub near: f64,
    /// The depth of the far plane, which may be infinite.
    pub far: f64,
}

impl Projection {
    /// The inverse projection, which gives each pixel's ray.
    pub fn rays(&self) -> Rays {
        let mut inverse = self.intrinsics.inverse();
        if self.intrinsics.row(2) == DVec3::Z {
            // The inverse has this last row too. Setting it undoes rounding, so every ray has a depth of exactly 1.
            inverse.x_axis.z = 0.0;
            inverse.y_axis.z = 0.0;
            inverse.z_axis.z = 1.0;
        }
        Rays { inverse, orthographic: self.orthographic }
    }

    /// The focal length in pixels: the geometric mean of the horizontal and the vertical one.
    pub fn focal(&self) -> f64 {
        self.intrinsics.determinant().abs().sqrt()
    }

    /// The planes round what is seen, in camera axes. Each is positive inside. The sides lie `margin` pixels beyond
    /// the centres of the outermost pixels, and the first plane passes through the eye.
    pub fn frustum_planes(&self, margin: f64) -> impl Iterator<Item = DVec4> {
        // A row of K is applied to (x, y, z) under perspective, and to (x, y, 1) otherwise.
        let [u, v, w] = [0, 1, 2].map(|row| match self.intrinsics.row(row) {
            row if self.orthographic => DVec4::new(row.x, row.y, 0.0, row.z),
            row => row.extend(0.0),
        });
        let depth = self.intrinsics.row(2).extend(0.0);
        let [right, bottom] = self.size.map(|side| side as f64 - 1.0 + margin);
        // Depth is compared with the far plane in `f32`, and may be off by 1e-5.
        let far = self.far.is_finite().then(|| DVec4::W * (self.far * 1.001) - depth);
        [depth, u + margin * w, v + margin * w, right * w - u, bottom * w - v].into_iter().chain(far)
    }

    /// How much a perspective projection magnifies rounding.
    pub fn conditioning(&self) -> Conditioning {
        let optical_axis = self.intrinsics.row(2);
        // The tangent is that of the angle between the optical axis and the image's farthest corner.
        let mut tangent_squared = 0.0;
        let mut longest_row_squared = 0.0f64;
        let mut cancellation_squared = 0.0f64;
        for axis in 0..2 {
            // A row of K is the principal point times the optical axis, plus the focal length at right angles to that.
            let row = self.intrinsics.row(axis);
            let principal = row.dot(optical_axis);
            let inverse_focal_squared = 1.0 / (row - optical_axis * principal).length_squared();
            let farthest = principal.abs().max((self.size[axis] as f64 - principal).abs());
            tangent_squared += farthest * farthest * inverse_focal_squared;
            longest_row_squared = longest_row_squared.max(row.length_squared());
            cancellation_squared = cancellation_squared.max(row.length_squared() * inverse_focal_squared);
        }
        let secant_squared = 1.0 + tangent_squared;
        let is_wide = secant_squared > WIDEST_SECANT_FOR_F32.powi(2);
        let is_long = longest_row_squared * secant_squared > LONGEST_FOCAL_FOR_F32.powi(2);
        Conditioning { needs_f64: is_wide || is_long, cancellation: cancellation_squared.sqrt() }
    }

    /// The key of a depth: 1/z under perspective, and −z under an orthographic projection.
    #[inline(always)]
    pub fn key(&self, depth: f32) -> f32 {
        if self.orthographic { -depth } else { 1.0 / depth }
    }

    /// The depth of a key. The map between the two is its own inverse.
    #[inline(always)]
    pub fn depth(&self, key: f32) -> f32 {
        self.key(key)
    }

    /// The key that the z-buffer is cleared to. It lies just behind `far`, so the depth test does the far plane's
    /// clipping.
    pub fn empty_key(&self) -> f32 {
        let least_key = if self.orthographic { f32::MIN } else { 0.0 };
        self.key(self.far as f32).next_down().max(least_key)
    }
}

/// How much a projection magnifies rounding.
pub struct Conditioning {
    /// Whether the focal length is too long, or the field of view too wide, for vertices to be projected in `f32`.
    pub needs_f64: bool,
    /// The length of a row of K over its focal length: the factor of precision that is lost to cancellation when the
    /// principal point is subtracted again.
    pub cancellation: f64,
}

/// The rays of a [`Projection`]'s pixels.
#[derive(Clone, Copy, Debug)]
pub struct Rays {
    /// The inverse of the intrinsic matrix K.
    pub inverse: DMat3,
    orthographic: bool,
}

impl Rays {
    /// The ray through an image point, as its point at depth 1.
    #[inline(always)]
    pub fn through(&self, u: f64, v: f64) -> DVec3 {
        self.inverse.x_axis * u + (self.inverse.y_axis * v + self.inverse.z_axis)
    }

    /// A ray's point at `depth`, in camera axes.
    #[inline(always)]
    pub fn point(&self, ray: DVec3, depth: f64) -> DVec3 {
        if self.orthographic { ray.with_z(depth) } else { ray * depth }
    }

    /// How far a ray travels for each unit of depth.
    #[inline(always)]
    pub fn distance_per_depth(&self, ray: DVec3) -> f64 {
        if self.orthographic { 1.0 } else { ray.length() }
    }
}

/// A homogeneous point before the perspective divide. It lies at (x/w, y/w) on the image, with the key k/w.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point<T> {
    /// The column in pixels, times `w`.
    pub x: T,
    /// The row in pixels, times `w`.
    pub y: T,
    /// The divisor: the depth under perspective, and 1 under an orthographic projection.
    pub w: T,
    /// The depth key, times `w`.
    pub k: T,
}

/// A triangle that has been projected in `f64`.
#[derive(Clone, Copy, Debug)]
pub struct ExactTriangle {
    /// The homogeneous corners, in the triangle's own order.
    pub corners: [Point<f64>; 3],
    /// If the eye lies in the triangle's plane, the depth from which the triangle is surely seen as a line. Nearer than
    /// that, rounding alone would decide which half of the picture it fills.
    pub edge_on_from: Option<f64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A perspective camera of 640×480 pixels.
    fn pinhole(focal: [f64; 2], principal: [f64; 2]) -> Projection {
        let last_column = DVec3::new(principal[0], principal[1], 1.0);
        let intrinsics = DMat3::from_cols(DVec3::X * focal[0], DVec3::Y * focal[1], last_column);
        Projection { size: [640, 480], intrinsics, orthographic: false, near: 0.1, far: 100.0 }
    }

    #[test]
    fn rays_invert_the_projection_and_have_unit_depth() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let focal = [(); 2].map(|()| 100.0 + 900.0 * random.f64());
            let [u, v, centre_u, centre_v] = [(); 4].map(|()| 480.0 * random.f64());
            let ray = pinhole(focal, [centre_u, centre_v]).rays().through(u, v);
            assert_eq!(ray.z, 1.0);
            // Each coordinate takes a few roundings of terms below 5.
            let expected = DVec3::new((u - centre_u) / focal[0], (v - centre_v) / focal[1], 1.0);
            assert!(ray.abs_diff_eq(expected, 32.0 * f64::EPSILON), "{ray} is not {expected}");
        }
    }

    #[test]
    fn orthographic_rays_are_parallel() {
        let perspective = pinhole([4.0; 2], [0.0; 2]);
        let orthographic = Projection { orthographic: true, ..perspective }.rays();
        let ray = orthographic.through(8.0, 8.0);
        assert_eq!(orthographic.point(ray, 5.0), DVec3::new(2.0, 2.0, 5.0));
        assert_eq!(orthographic.distance_per_depth(ray), 1.0);
        assert_eq!(perspective.rays().point(ray, 5.0), DVec3::new(10.0, 10.0, 5.0));
        assert_eq!(perspective.rays().distance_per_depth(ray), 3.0);
    }

    #[test]
    fn keys_grow_towards_the_eye_and_the_empty_key_is_just_behind_the_far_plane() {
        for orthographic in [false, true] {
            let projection = Projection { orthographic, ..pinhole([500.0; 2], [320.0, 240.0]) };
            assert!(projection.key(1.0) > projection.key(2.0));
            assert_eq!(projection.depth(projection.key(4.0)), 4.0);
            assert_eq!(projection.empty_key().next_up(), projection.key(100.0));
            let endless = Projection { far: f64::INFINITY, ..projection };
            assert_eq!(endless.empty_key(), if orthographic { f32::MIN } else { 0.0 });
        }
    }

    #[test]
    fn very_long_and_very_wide_lenses_need_f64() {
        let needs_f64 = |focal| pinhole([focal; 2], [320.0, 240.0]).conditioning().needs_f64;
        // The corners are 400 pixels off the axis, so the secant reaches 4 at a focal length of 400/√15, or 103.3.
        assert_eq!([103.0, 104.0, 8000.0, 8192.0].map(needs_f64), [true, false, false, true]);
    }

    #[test]
    fn focal_length_and_cancellation_have_their_analytic_values() {
        let projection = pinhole([256.0, 1024.0], [192.0, 0.0]);
        assert_eq!(projection.focal(), 512.0);
        assert_eq!(projection.conditioning().cancellation, 1.25);
    }
}
