//! Takes out the fragments that do not count: those beyond a sample's limits, in a layer that has been peeled off, or
//! in a cut-out's holes.

use zwrite_raster::{Kernel, Lanes, Run, Sources, simd_library::prelude::*};
use zwrite_scene::AlphaMode;

use crate::limits::Limits;
use crate::optics::Sight;
use crate::peel::Peel;
use crate::shade::{Shader, Shading, Spots, Want};
use crate::stage::Stage;

/// Clears the lanes of `runs` that do not count.
pub(crate) struct Sieve<'a, 'b> {
    pub stage: &'a Stage<'a>,
    pub sight: &'a Sight<'a>,
    pub limits: &'a Limits<'a>,
    pub peel: Option<&'a mut Peel<'b>>,
    /// Whether any may be of a cut-out material.
    pub holes: bool,
    pub runs: &'a mut [Run],
}

impl Kernel for Sieve<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { stage, sight, limits, mut peel, holes, runs } = self;
        for run in &mut *runs {
            let (place, keys) = (run.place as usize, l.floats(&run.keys, 0));
            run.lanes = limits.allowed(l, place, keys, run.lanes);
            if let Some(peel) = &mut peel {
                peel.keep_behind(l, sight, run);
            }
        }
        if !holes {
            return;
        }

        let cut_out =
            |run: &&mut Run| run.lanes != 0 && matches!(stage.prepared.finish(run.source).alpha_mode, AlphaMode::Mask);
        let runs: Vec<_> = runs.iter_mut().filter(cut_out).collect();
        let mut shader = Shader::new(l, Shading { stage, sight, want: Want::Solidity });
        for run in &runs {
            let (position, sources) = (sight.positions(l, run.place as usize), Sources::splat(l, run.source));
            shader.add(Spots { position, keys: l.floats(&run.keys, 0), sources, live: run.lanes, known: u64::MAX });
        }
        for (run, [.., solidity]) in runs.into_iter().zip(shader.take()) {
            run.lanes &= solidity.simd_ge(0.0).to_bitmask();
        }
    }
}
