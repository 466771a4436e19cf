//! The camera's projection, its rays, and the homogeneous points that it gives.

use glam::{DMat3, DVec3};

/// The most pixels along either side of an image.
pub const MAX_IMAGE_SIZE: usize = 16384;

/// Rounding in `f32` moves a projected vertex by about 2⁻²³ of the focal length, and by more off the axis. Up to this
/// many pixels, that is under 1/1024 pixel.
const LONGEST_FOCAL_FOR_F32: f64 = 8192.0;
/// A depth in `f32` is rounded in proportion to the vertex's distance, which may be this many times the depth.
const WIDEST_SECANT_FOR_F32: f64 = 4.0;

/// How points in camera axes (x right, y down, z forward) land on an image. Pixel centres have whole coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    /// The image's width and height.
    pub size: [usize; 2],
    /// K. It takes (x/z, y/z, 1) to a pixel, or (x, y, 1) if `orthographic`. Its last row may be any unit
    /// vector, along which depth is then measured: each tile of a lens looks its own way.
    pub intrinsics: DMat3,
    /// Whether rays are parallel.
    pub orthographic: bool,
    /// The least z that is drawn; above zero.
    pub near: f64,
    /// The greatest z that is drawn; may be infinite.
    pub far: f64,
}

impl Projection {
    /// Its pixels' rays.
    pub fn rays(&self) -> Rays {
        let mut inverse = self.intrinsics.inverse();
        if self.intrinsics.row(2) == DVec3::Z {
            (inverse.x_axis.z, inverse.y_axis.z, inverse.z_axis.z) = (0.0, 0.0, 1.0);
        }
        Rays { inverse, orthographic: self.orthographic }
    }

    /// About how many pixels a unit spans at depth 1.
    pub fn focal(&self) -> f64 {
        self.intrinsics.determinant().abs().sqrt()
    }

    /// How much a perspective projection magnifies rounding.
    pub fn conditioning(&self) -> Conditioning {
        let axis = self.intrinsics.row(2);
        let mut tangent_squared = 0.0;
        let mut longest_row_squared = 0.0f64;
        let mut cancellation_squared = 0.0f64;
        for side in 0..2 {
            let row = self.intrinsics.row(side);
            let principal = row.dot(axis);
            let inverse_focal_squared = 1.0 / (row - axis * principal).length_squared();
            let farthest = principal.abs().max((self.size[side] as f64 - principal).abs());
            tangent_squared += farthest * farthest * inverse_focal_squared;
            longest_row_squared = longest_row_squared.max(row.length_squared());
            cancellation_squared = cancellation_squared.max(row.length_squared() * inverse_focal_squared);
        }
        let secant_squared = 1.0 + tangent_squared;
        let is_wide = secant_squared > WIDEST_SECANT_FOR_F32.powi(2);
        let is_long = longest_row_squared * secant_squared > LONGEST_FOCAL_FOR_F32.powi(2);
        Conditioning { needs_f64: is_wide || is_long, cancellation: cancellation_squared.sqrt() }
    }

    /// The key of a depth.
    #[inline(always)]
    pub fn key(&self, depth: f32) -> f32 {
        if self.orthographic { -depth } else { 1.0 / depth }
    }

    /// The depth of a key.
    #[inline(always)]
    pub fn depth(&self, key: f32) -> f32 {
        self.key(key)
    }

    /// The key of a pixel where nothing is hit. Just behind `far`, it does the far plane's clipping.
    pub fn empty_key(&self) -> f32 {
        self.key(self.far as f32).next_down().max(if self.orthographic { f32::MIN } else { 0.0 })
    }
}

/// How much a projection magnifies rounding.
pub struct Conditioning {
    /// Whether it is too long or too wide for vertices to be projected in `f32`.
    pub needs_f64: bool,
    /// The length of a row of K over its focal length. Taking the principal point off again loses this factor.
    pub cancellation: f64,
}

/// The rays of a [`Projection`]'s pixels.
#[derive(Clone, Copy, Debug)]
pub struct Rays {
    /// K's inverse.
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

/// A homogeneous point: it lies at (x/w, y/w) on the image, with the key k/w.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the sentence above explains the fields")]
pub struct Point<T> {
    pub x: T,
    pub y: T,
    pub w: T,
    pub k: T,
}

/// A triangle that has been projected in `f64`.
#[derive(Clone, Copy, Debug)]
pub struct ExactTriangle {
    pub corners: [Point<f64>; 3],
    /// If the eye lies in the triangle's plane, the depth from which the triangle is surely seen as a line. Nearer than
    /// that, rounding alone would decide which half of the picture it fills.
    pub edge_on_from: Option<f64>,
}
