//! A view's ambient occlusion at half size, and its bilateral upsampling to the samples that are shaded.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, gather_four, saturate};

use crate::vector::V3;

pub(crate) struct Occlusion {
    pub width: usize,
    pub height: usize,
    /// For each pixel of the half-size image: the share of light that arrives, and its point's distance from the eye.
    pub pixels: Vec<[f32; 2]>,
    /// The scale from a pixel of the whole image to one of these.
    pub scale: [f32; 2],
}

impl Occlusion {
    /// The share of ambient light that reaches points at these pixels of the whole image.
    #[inline(always)]
    pub(crate) fn at<L: Lanes>(&self, l: L, pixel: [L::F; 2], position: V3<L>) -> L::F {
        let size = [self.width, self.height];
        let mut first = [l.int(0); 2];
        let mut part = [l.float(0.0); 2];
        for axis in 0..2 {
            let along = ((pixel[axis] + 0.5) * self.scale[axis] - 0.5).max_precise(0.0).min(size[axis] as f32 - 1.01);
            first[axis] = along.to_int();
            part[axis] = along - along.floor();
        }
        let starts = (first[1] * self.width as i32 + first[0]) * 2;
        let distance = position.dot(position).sqrt();
        let values = self.pixels.as_flattened();
        // Where no neighbour is of this surface, a slight weight leaves it unoccluded.
        let mut sum = l.float(1e-3);
        let mut total = l.float(1e-3);
        let scale = l.float(SAME_SURFACE) / distance;
        for (row, down) in [-part[1] + 1.0, part[1]].into_iter().enumerate() {
            let pair = gather_four::<L, 1>(l, &values[2 * row * self.width..], &starts);
            for (side, across) in [-part[0] + 1.0, part[0]].into_iter().enumerate() {
                let weight =
                    (down * across + 0.01) * saturate::<L>(-((pair[2 * side + 1] - distance) * scale).abs() + 1.0);
                sum += weight * pair[2 * side];
                total += weight;
            }
        }
        sum / total
    }
}

/// Neighbours whose distances differ by more than one part in this are taken to be of different surfaces.
pub(crate) const SAME_SURFACE: f32 = 12.0;
