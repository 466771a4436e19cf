//! Cube maps, whose faces are laid out as in table 3.19 of OpenGL 2.1. Each face is filtered alone.

use std::sync::Arc;

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_core::{four, three, unrolled};
use zwrite_scene::{Mapping, Mipmaps, Wrap};

use crate::shading::VECTORS;
use crate::shading::texture::{self, Lookup, TextureCoordinates};
use crate::vector::V3;

/// The face that each lane's direction points through, and the coordinates on it. `steps` are what a pixel to the right,
/// and one down, add to the direction.
#[inline(always)]
pub(super) fn locate<L: Lanes>(l: L, direction: V3<L>, steps: [V3<L>; 2]) -> (L::I, TextureCoordinates<L>) {
    let [x, y, z] = three!(axis => direction.0[axis].abs());
    let is_x = x.simd_gt(y.max(z));
    let is_y = y.simd_gt(z) & !is_x;
    let major = is_x.select(direction.0[0], is_y.select(direction.0[1], direction.0[2]));
    let sign = l.float(1.0).copysign(major);
    let vectors = [direction, steps[0], steps[1]];
    // Each vector, across and down the face and then out through it.
    let [on_face, right, down] = three!(i => {
        let V3([x, y, z]) = vectors[i];
        let across = is_x.select(-z * sign, is_y.select(x, x * sign));
        [across, is_y.select(z * sign, -y), is_x.select(x, is_y.select(y, z)) * sign]
    });
    let inverse_major = l.float(1.0) / on_face[2];
    let tangents = unrolled!(0 1, axis => on_face[axis] * inverse_major);
    let steps = [right, down];
    let slopes = unrolled!(0 1, i => unrolled!(0 1, axis => {
        (steps[i][axis] - tangents[axis] * steps[i][2]) * (inverse_major * 0.5)
    }));
    let face = is_x.select(l.int(0), is_y.select(l.int(2), l.int(4))) - sign.simd_lt(0.0).to_vector();
    (face, TextureCoordinates { uv: unrolled!(0 1, axis => tangents[axis] * 0.5 + 0.5), slopes })
}

/// Samples each lane's face of `faces`, or the only one, into the lookup of the same index.
#[inline(always)]
pub(super) fn sample<L: Lanes>(
    l: L,
    faces: &[Arc<Mipmaps>],
    (face_of, at): (&[L::I; VECTORS], &[TextureCoordinates<L>]),
    lookups: &mut [Lookup<L>; VECTORS],
) {
    let mapping = Mapping { wrap: [Wrap::Clamp; 2], ..Mapping::default() };
    let mut seen = l.int(1);
    if faces.len() > 1 {
        seen = l.int(0);
        for &face in &face_of[..at.len()] {
            seen |= l.int(1) << face;
        }
    }
    let seen = seen.as_slice().iter().fold(0, |all, &lane| all | lane) as u64;
    let mut merged = [[l.float(0.0); 4]; VECTORS];
    for face in Bits(seen) {
        texture::sample(l, &faces[face % faces.len()], &mapping, at, lookups);
        if seen.is_power_of_two() {
            return;
        }
        for ((merged, lookup), face_of) in merged[..at.len()].iter_mut().zip(&*lookups).zip(face_of) {
            *merged = four!(i => face_of.simd_eq(face as i32).select(lookup.texels[i], merged[i]));
        }
    }
    for (lookup, merged) in lookups.iter_mut().zip(merged) {
        lookup.texels = merged;
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;
    use glam::Vec3;

    use super::*;

    #[test]
    fn faces_are_laid_out_as_in_opengl() {
        let l = Fallback::new();
        // For each face, a direction whose s and t are ¾ and ⅝.
        let directions = [[4, -1, -2], [-4, -1, 2], [2, 4, 1], [2, -4, -1], [2, -1, 4], [-2, -1, -4]];
        for (expected, direction) in (0..).zip(directions) {
            let direction = V3::splat(l, Vec3::from(direction.map(|part: i8| part.into())));
            let (face, TextureCoordinates { uv, slopes }) = locate(l, direction, [direction; 2]);
            assert_eq!((face[0], uv[0][0], uv[1][0]), (expected, 0.75, 0.625));
            assert!(slopes.as_flattened().iter().all(|slope| slope[0] == 0.0), "a step along the ray goes nowhere");
        }
    }
}
