//! The tests that discard a fragment before the depth test: the sample's own depth limits, depth peeling, and the alpha
//! test of cut-out materials.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Kernel, Lanes};
use zwrite_raster::{PrimitiveIds, Run};
use zwrite_scene::AlphaMode;

use super::limits::DepthLimits;
use super::peel::Peel;
use crate::camera::optics::TileView;
use crate::shading::shader::Shader;
use crate::shading::{SampleVector, ShadeOutput, Shading};
use crate::view::view_scene::ViewScene;

/// The kernel that clears the lanes of `runs` whose fragments are discarded.
pub(super) struct FragmentFilter<'a, 'b> {
    /// The instances that the fragments belong to.
    pub view_scene: &'a ViewScene<'a>,
    /// The grid of samples that the fragments lie on.
    pub tile_view: &'a TileView<'a>,
    /// How near and how far each sample may see.
    pub limits: &'a DepthLimits<'a>,
    /// The layer that fragments must lie behind, when peeling.
    pub peel: Option<&'a mut Peel<'b>>,
    /// Whether any run may be of a cut-out material.
    pub may_have_cut_outs: bool,
    /// The fragments, a vector at a time.
    pub runs: &'a mut [Run],
}

impl Kernel for FragmentFilter<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { view_scene, tile_view, limits, mut peel, may_have_cut_outs, runs } = self;
        for run in &mut *runs {
            run.lanes = limits.allowed(l, run.place as usize, l.floats(&run.keys, 0), run.lanes);
            if let Some(peel) = &mut peel {
                peel.keep_behind(l, tile_view, run);
            }
        }
        if may_have_cut_outs {
            alpha_test(l, view_scene, tile_view, runs);
        }
    }
}

/// Clears the lanes of cut-out materials whose alpha is below the cutoff.
#[inline(always)]
fn alpha_test<L: Lanes>(l: L, view_scene: &ViewScene, tile_view: &TileView, runs: &mut [Run]) {
    let is_cut_out =
        |run: &&mut Run| run.lanes != 0 && matches!(view_scene.prepared.finish(run.source).alpha_mode, AlphaMode::Mask);
    let cut_outs: Vec<_> = runs.iter_mut().filter(is_cut_out).collect();
    let mut shader = Shader::new(l, Shading { view_scene, tile_view, want: ShadeOutput::AlphaTest });
    for run in &cut_outs {
        shader.add(SampleVector {
            position: tile_view.positions(l, run.place as usize),
            keys: l.floats(&run.keys, 0),
            primitives: PrimitiveIds::splat(l, run.source),
            active: run.lanes,
            valid: u64::MAX,
        });
    }
    for (run, [.., above_cutoff]) in cut_outs.into_iter().zip(shader.take()) {
        run.lanes &= above_cutoff.simd_ge(0.0).to_bitmask();
    }
}
