//! Finds the triangle of a [`Grid`] that each fragment of its plane lies in.

use std::ops::Range;

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, at_least};
use zwrite_core::unrolled;
use zwrite_scene::fixed_function::Grid;

use crate::shading::material_binding::MaterialBinding;
use crate::shading::packed::Packed;
use crate::vector::{V3, rows};

/// Replaces the triangle of each of `fragments` by the grid's own.
#[inline(always)]
pub(super) fn find_cells<L: Lanes>(
    l: L,
    binding: &MaterialBinding,
    grid: &Grid,
    packed: &mut Packed,
    fragments: Range<usize>,
) {
    let to_mesh = binding.shading.view_scene.instances[binding.id.instance()].to_camera.inverse();
    let linear = rows(to_mesh.matrix3);
    let translation = V3::splat(l, to_mesh.translation.as_vec3());
    let cells = grid.cells.map(|cells| cells as f32);
    for at in fragments.step_by(L::N) {
        let [x, y, keys, _] = packed.load(l, at);
        let point = binding.shading.tile_view.points(l, [x, y], keys).mapped(&linear) + translation;
        let [(column, across), (row, up)] = unrolled!(0 1, axis => {
            let spacing = grid.spacing[axis];
            let from_corner = point.0[axis] * (1.0 / spacing) + cells[axis] / 2.0;
            let cell = at_least::<L>(from_corner.floor(), l.float(0.0)).min(cells[axis] - 1.0);
            let start = (cell - cells[axis] / 2.0) * spacing;
            let end = (start + spacing).min(grid.half_sides[axis]);
            let start = start.max(-grid.half_sides[axis]);
            (cell, (point.0[axis] - start) / (end - start))
        });
        let first_triangle = ((row * cells[0] + column) * 2.0).to_int::<L::I>();
        // A true lane of a mask is −1.
        packed.set_triangles::<L>(at, first_triangle - (across + up).simd_gt(1.0).to_vector());
    }
}
