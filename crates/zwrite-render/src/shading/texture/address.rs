//! Texture addressing: the affine uv transform of glTF's `KHR_texture_transform`, and then the wrap modes.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, saturate};
use zwrite_scene::{Mapping, Wrap};

/// Applies a mapping's transform to a difference of texture coordinates, which the translation does not affect.
#[inline(always)]
pub(crate) fn transform_direction<L: Lanes>(mapping: &Mapping, [u, v]: [L::F; 2]) -> [L::F; 2] {
    let [first, second] = mapping.transform;
    [u * first[0] + v * first[1], u * second[0] + v * second[1]]
}

/// Where texture coordinates land on the texture, from 0 to 1. `is_transformed` says whether the mapping's transform is
/// other than the identity.
#[inline(always)]
pub(super) fn address<L: Lanes>(mapping: &Mapping, mut uv: [L::F; 2], is_transformed: bool) -> [L::F; 2] {
    debug_assert_eq!(is_transformed, mapping.transform != Mapping::IDENTITY);
    if is_transformed {
        let [u, v] = transform_direction::<L>(mapping, uv);
        uv = [u + mapping.transform[0][2], v + mapping.transform[1][2]];
    }
    [wrap::<L>(uv[0], mapping.wrap[0]), wrap::<L>(uv[1], mapping.wrap[1])]
}

/// Brings one coordinate into 0..=1. NaN becomes 0.
#[inline(always)]
fn wrap<L: Lanes>(coordinate: L::F, mode: Wrap) -> L::F {
    saturate::<L>(match mode {
        Wrap::Repeat => coordinate - coordinate.floor(),
        Wrap::Clamp => coordinate,
        // The distance to the nearest even number.
        Wrap::Mirror => (coordinate - (coordinate * 0.5).round_ties_even() * 2.0).abs(),
    })
}
