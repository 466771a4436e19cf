//! Takes out the fragments that do not count: those beyond a sample's limits, in a layer that has been peeled off, or
//! in a cut-out's holes.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Kernel, Lanes};
use zwrite_raster::{PrimitiveIds, Run};
use zwrite_scene::AlphaMode;

use super::limits::Limits;
use super::peel::Peel;
use crate::camera::optics::TileView;
use crate::shading::shader::Shader;
use crate::shading::{Shading, Spots, Want};
use crate::view::view_scene::ViewScene;

/// Clears the lanes of `runs` that do not count.
pub(crate) struct FragmentFilter<'a, 'b> {
    pub view_scene: &'a ViewScene<'a>,
    pub tile_view: &'a TileView<'a>,
    pub limits: &'a Limits<'a>,
    pub peel: Option<&'a mut Peel<'b>>,
    /// Whether any may be of a cut-out material.
    pub holes: bool,
    pub runs: &'a mut [Run],
}

impl Kernel for FragmentFilter<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { view_scene, tile_view, limits, mut peel, holes, runs } = self;
        for run in &mut *runs {
            let (place, keys) = (run.place as usize, l.floats(&run.keys, 0));
            run.lanes = limits.allowed(l, place, keys, run.lanes);
            if let Some(peel) = &mut peel {
                peel.keep_behind(l, tile_view, run);
            }
        }
        if !holes {
            return;
        }

        let cut_out = |run: &&mut Run| {
            run.lanes != 0 && matches!(view_scene.prepared.finish(run.source).alpha_mode, AlphaMode::Mask)
        };
        let runs: Vec<_> = runs.iter_mut().filter(cut_out).collect();
        let mut shader = Shader::new(l, Shading { view_scene, tile_view, want: Want::Solidity });
        for run in &runs {
            let (position, sources) = (tile_view.positions(l, run.place as usize), PrimitiveIds::splat(l, run.source));
            shader.add(Spots { position, keys: l.floats(&run.keys, 0), sources, live: run.lanes, known: u64::MAX });
        }
        for (run, [.., solidity]) in runs.into_iter().zip(shader.take()) {
            run.lanes &= solidity.simd_ge(0.0).to_bitmask();
        }
    }
}
