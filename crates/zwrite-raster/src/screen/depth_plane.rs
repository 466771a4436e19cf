//! A triangle's key as a function of the pixel: the one expression that every coverage routine evaluates.
//!
//! The plane comes from the vertices before they are snapped or clipped. Snapping moves a vertex by up to 1/512 pixel,
//! which on a distant floor would be 2e-4 of the depth.

use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, max3, min3};
use zwrite_core::three;

use super::window::Window;

/// Snapping lets a triangle cover samples just outside it, so its keys may pass its corners' by this share of them.
pub(crate) const OVERSHOOT: f32 = 1.0 / 4096.0;

/// A plane is set up in `f64` if `f32` could lose more than about this many units in the last place of a key.
const MOST_CONDITION: f32 = 16.0;

/// `key(x, y) = clamp((key + slope[1]·(y − origin[1])) + slope[0]·(x − origin[0]), least, most)`.
///
/// The clamp keeps a sliver from extrapolating far past its own vertices.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the formula explains the fields")]
pub struct DepthPlane<T> {
    pub origin: [T; 2],
    pub key: T,
    pub slope: [T; 2],
    pub least: T,
    pub most: T,
}

impl<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>> DepthPlane<T> {
    /// The part of the key that is the same along a row.
    #[inline(always)]
    pub(crate) fn row(&self, y: T) -> T {
        self.key + self.slope[1] * (y - self.origin[1])
    }

    /// The part of the key that is the same down a column.
    #[inline(always)]
    pub(crate) fn column(&self, x: T) -> T {
        self.slope[0] * (x - self.origin[0])
    }

    #[inline(always)]
    pub(crate) fn keys<L: Lanes<F = T>>(&self, row: T, column: T) -> T
    where
        T: SimdFloat<L>,
    {
        (row + column).max(self.least).min(self.most)
    }

    /// The same for one lane, from the sum of its row's part and its column's.
    #[inline(always)]
    pub(crate) fn key_of_lane<L: Lanes<F = T>>(&self, lane: usize, sum: f32) -> f32
    where
        T: SimdFloat<L, Element = f32>,
    {
        let key = if sum > self.least[lane] { sum } else { self.least[lane] };
        if key < self.most[lane] { key } else { self.most[lane] }
    }

    /// The plane of one lane.
    #[inline(always)]
    pub(crate) fn lane<L: Lanes<F = T>>(&self, lane: usize) -> DepthPlane<f32>
    where
        T: SimdFloat<L, Element = f32>,
    {
        DepthPlane {
            origin: [self.origin[0][lane], self.origin[1][lane]],
            key: self.key[lane],
            slope: [self.slope[0][lane], self.slope[1][lane]],
            least: self.least[lane],
            most: self.most[lane],
        }
    }
}

impl<F> DepthPlane<F> {
    /// The planes through a vector of triangles, given by x, y and key, and a bit for each that `f32` has served well.
    /// `box_area` is that of each one's box, and `limits` the least and greatest key that may be drawn.
    #[inline(always)]
    pub(crate) fn through<L: Lanes<F = F>>(l: L, corners: [[F; 3]; 3], box_area: F, limits: [f32; 2]) -> (Self, u64)
    where
        F: SimdFloat<L, Element = f32, Mask = L::M>,
    {
        let [x, y, key] = topmost_first::<L>(corners);
        let [dx, dy, dkey] = three!(a => {
            let values = [x, y, key][a];
            [values[1] - values[0], values[2] - values[0]]
        });
        let inverse_area = l.float(1.0) / (dx[0] * dy[1] - dx[1] * dy[0]);
        let slope =
            [(dkey[0] * dy[1] - dkey[1] * dy[0]) * inverse_area, (dx[0] * dkey[1] - dx[1] * dkey[0]) * inverse_area];

        let (least, most) = (min3(corners[2]), max3(corners[2]));
        let (range, smaller) = (most - least, least.abs().min(most.abs()));
        let sound = ((box_area * inverse_area).abs() * range).simd_le(smaller * MOST_CONDITION).to_bitmask();
        let mut plane = Self { origin: [x[0], y[0]], key: key[0], slope, least, most };
        plane.allow_overshoot::<L>(limits);
        (plane, sound)
    }

    /// Widens the range of keys from that of the corners by [`OVERSHOOT`], but not past `limits`.
    #[inline(always)]
    pub(crate) fn allow_overshoot<L: Lanes<F = F>>(&mut self, limits: [f32; 2])
    where
        F: SimdFloat<L, Element = f32>,
    {
        let most_overshoot = (self.most - self.least) * 0.125;
        self.least = (self.least - most_overshoot.min(self.least.abs() * OVERSHOOT)).max(limits[0]);
        self.most = (self.most + most_overshoot.min(self.most.abs() * OVERSHOOT)).min(limits[1]);
    }
}

/// Turns triangles round to start from their topmost corner, so that coincident ones get the same plane however they
/// are wound.
#[inline(always)]
fn topmost_first<L: Lanes>(corners: [[L::F; 3]; 3]) -> [[L::F; 3]; 3] {
    let [x, y, _] = corners;
    let second = y[1].simd_lt(y[0]) | y[1].simd_eq(y[0]) & x[1].simd_lt(x[0]);
    let (top_x, top_y) = (second.select(x[1], x[0]), y[0].min(y[1]));
    let third = y[2].simd_lt(top_y) | y[2].simd_eq(top_y) & x[2].simd_lt(top_x);
    three!(axis => {
        let values = corners[axis];
        three!(i => third.select(values[(i + 2) % 3], second.select(values[(i + 1) % 3], values[i])))
    })
}

impl DepthPlane<f32> {
    /// About the greatest key that it has within a window.
    #[inline(always)]
    pub(crate) fn greatest_within(&self, window: &Window) -> f32 {
        let rise = |axis: usize| {
            let ends = [window.first[axis], window.last[axis]].map(|end| self.slope[axis] * (end - self.origin[axis]));
            ends[0].max(ends[1])
        };
        (self.key + rise(0) + rise(1)).min(self.most)
    }

    /// This plane in every lane.
    #[inline(always)]
    pub(crate) fn splat<L: Lanes>(&self, l: L) -> DepthPlane<L::F> {
        self.splat_as(l)
    }

    /// The same for a vector of any width.
    #[inline(always)]
    pub(crate) fn splat_as<L: Lanes, V: SimdBase<L, Element = f32>>(&self, l: L) -> DepthPlane<V> {
        DepthPlane {
            origin: [V::splat(l, self.origin[0]), V::splat(l, self.origin[1])],
            key: V::splat(l, self.key),
            slope: [V::splat(l, self.slope[0]), V::splat(l, self.slope[1])],
            least: V::splat(l, self.least),
            most: V::splat(l, self.most),
        }
    }
}
