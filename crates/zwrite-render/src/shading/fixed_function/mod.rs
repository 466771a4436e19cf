//! The shader of fixed-function OpenGL: vertices are lit, and fragments interpolate that light, and multiply it by a
//! texture.
//!
//! | Module | Step |
//! |---|---|
//! | `grid` | Finds each fragment's cell, on a plane that was rasterised as two triangles |
//! | `vertices` | Lights the corners of the triangles that are seen |
//! | `cube` | Samples a cube map |
//! | `fragments` | Adds the lights that are not in shadow, and applies the texture, the fog, the mirror and the haze |

mod cube;
mod fragments;
mod grid;
mod power;
mod vertices;

use std::ops::Range;

use zwrite_core::simd::Lanes;
use zwrite_scene::fixed_function::{FixedObject, Role};

use super::VECTORS;
use super::attributes::TriangleTable;
use super::material_binding::MaterialBinding;
use super::packed::{Packed, Results};
use super::wave::{Fragments, Wave};
use crate::lighting::FixedIllumination;
use crate::lighting::shadow::pages::HeldPages;
pub(super) use vertices::LitVertices;

/// One object under one view's light.
#[derive(Clone, Copy)]
struct Subject<'a> {
    binding: &'a MaterialBinding<'a>,
    object: &'a FixedObject,
    illumination: &'a FixedIllumination<'a>,
    /// How many lights the object gets shadows from: all that have any, or none.
    shadowed_lights: usize,
    /// Whether the object is the mirror, and that shows anything.
    is_mirror: bool,
}

/// Shades the fragments in a range of `packed`, which all have this binding.
#[inline(always)]
pub(super) fn shade<L: Lanes>(
    l: L,
    binding: &MaterialBinding,
    mut unshaded: Range<usize>,
    wave: &mut Wave<L>,
    (packed, table, lit, pages): (&mut Packed, &mut TriangleTable, &mut LitVertices, &mut HeldPages),
    results: &mut Results,
) {
    let Some(illumination) = binding.shading.illumination.and_then(|all| all.fixed.as_ref()) else { return };
    let index = binding.id.instance();
    let object = &illumination.scene.objects[index];
    let subject = Subject {
        binding,
        object,
        illumination,
        shadowed_lights: if object.role == Role::Opaque { illumination.shadowed_lights.len() } else { 0 },
        is_mirror: illumination.reflection.is_some()
            && illumination.scene.mirror.is_some_and(|own| own.object == index),
    };
    if let Some(grid) = &object.grid {
        l.apart(
            #[inline(always)]
            || grid::find_cells(l, binding, grid, packed, unshaded.clone()),
        );
    }
    while !unshaded.is_empty() {
        let vectors = table.set_up(l, binding, packed, unshaded.clone());
        l.apart(
            #[inline(always)]
            || lit.light(l, subject, table),
        );
        for first_vector in (0..vectors).step_by(VECTORS) {
            wave.count = (vectors - first_vector).min(VECTORS);
            let fragments = Fragments { packed, first: unshaded.start + first_vector * L::N, table, first_vector };
            l.apart(
                #[inline(always)]
                || fragments::shade(l, subject, wave, (&fragments, lit), pages, results),
            );
        }
        unshaded.start += vectors * L::N;
    }
}
