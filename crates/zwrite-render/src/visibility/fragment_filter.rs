//! The tests that discard a fragment before the depth test: the sample's own depth limits, depth peeling, and the alpha
//! test of cut-out materials.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_raster::{PrimitiveIds, Run};
use zwrite_scene::AlphaMode;

use super::limits::DepthLimits;
use super::peel::Peel;
use crate::camera::optics::TileView;
use crate::shading::SampleVector;
use crate::shading::shader::{Shader, Ticket};
use crate::view::prepared::Prepared;

/// The filter of one pass.
pub(super) struct FragmentFilter<'a, 'b> {
    /// The materials that the fragments have.
    pub prepared: &'a Prepared<'a>,
    /// The tile that the fragments lie in.
    pub tile_view: &'a TileView<'a>,
    /// The offset of each grid of samples.
    pub offsets: &'a [[f32; 2]],
    /// How near and how far each sample may see.
    pub limits: &'a DepthLimits<'a>,
    /// When peeling, each grid's layer that fragments must lie behind.
    pub peels: &'a mut [Peel<'b>],
    /// The shader of the alpha test, if any run may be of a cut-out material.
    pub alpha_test: Option<Shader<'a>>,
    /// Whether all runs are of cut-out materials.
    pub is_all_cut_out: bool,
    /// The index of each run that has been queued for the alpha test, with its ticket.
    pub queued: Vec<(usize, Ticket)>,
}

impl FragmentFilter<'_, '_> {
    /// Clears the lanes of `runs` whose fragments are discarded.
    pub(super) fn apply(&mut self, runs: &mut [Run]) {
        dispatch(Apply { filter: self, runs });
    }
}

/// The kernel of [`FragmentFilter::apply`].
struct Apply<'a, 'b, 'c> {
    filter: &'a mut FragmentFilter<'b, 'c>,
    runs: &'a mut [Run],
}

impl Kernel for Apply<'_, '_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { filter, runs } = self;
        let tile_view = filter.tile_view;
        for (index, run) in runs.iter_mut().enumerate() {
            let place = run.place as usize;
            let keys = l.floats(&run.keys, 0);
            let offset = filter.offsets[run.grid as usize];
            run.lanes = filter.limits.allowed(l, place, keys, run.lanes);
            if let Some(peel) = filter.peels.get_mut(run.grid as usize) {
                peel.keep_behind(l, tile_view, offset, run);
            }
            if let Some(shader) = &mut filter.alpha_test
                && run.lanes != 0
                && (filter.is_all_cut_out || filter.prepared.finish(run.source).alpha_mode == AlphaMode::Mask)
            {
                let [x, y] = tile_view.positions(l, place);
                let position = [x + offset[0], y + offset[1]];
                let primitives = PrimitiveIds::splat(l, run.source);
                let ticket = shader.queue(l, SampleVector { position, keys, primitives, active: run.lanes });
                filter.queued.push((index, ticket));
            }
        }
        if let Some(shader) = &mut filter.alpha_test {
            shader.shade();
            for (index, ticket) in filter.queued.drain(..) {
                let [.., above_cutoff] = shader.result(l, ticket, 0);
                runs[index].lanes &= above_cutoff.simd_ge(0.0).to_bitmask();
            }
            shader.clear();
        }
    }
}
