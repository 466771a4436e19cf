//! From fragments that passed the depth test to colour: interpolate, shade, blend, write.
//!
//! A triangle whose runs are well filled is shaded where it lies. Other fragments are first gathered into full vectors,
//! so that tiny triangles waste no lanes.

use std::borrow::Cow;

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Gather, Kernel, Lanes, dispatch, gather_four, gather_rows, pack_bytes, saturate};
use zwrite_core::{four, three};
use zwrite_raster::{Barycentrics, DepthTest, Edgewise, PrimitiveIds, Run, STRIDE, Tile, Triangles};

use crate::draw::DrawStats;
use crate::shader::{FragmentShader, Fragments};
use crate::state::{Blend, State};

/// What a draw's painter needs to know about it.
pub(super) struct Job<'a> {
    pub triangles: &'a Triangles<'a>,
    pub state: &'a State,
    pub test: DepthTest,
}

/// A shader with its varyings, whatever their types.
pub(super) trait Painter: Send + Sync {
    fn discards(&self) -> bool;
    /// Paints the runs onto the tile's colours. If it discards, it also does the depth test.
    fn paint(&self, job: &Job, runs: &[Run], tile: &mut Tile) -> DrawStats;
}

pub(super) struct Shaded<'a, S, const N: usize> {
    pub shader: S,
    pub varyings: Cow<'a, [[f32; N]]>,
}

impl<S: FragmentShader<N> + Send, const N: usize> Painter for Shaded<'_, S, N> {
    fn discards(&self) -> bool {
        S::DISCARDS
    }

    fn paint(&self, job: &Job, runs: &[Run], tile: &mut Tile) -> DrawStats {
        dispatch(Paint { shaded: self, job, runs, tile })
    }
}

/// Channels from 0 to 1 as RGBA bytes, one pixel a lane. NaN becomes 0.
#[inline(always)]
fn pack_color<L: Lanes>(color: [L::F; 4]) -> L::I {
    pack_bytes::<L>(four!(i => saturate::<L>(color[i]) * 255.0))
}

/// The inverse of [`pack_color`].
#[inline(always)]
fn unpack_color<L: Lanes>(pixels: L::I) -> [L::F; 4] {
    four!(i => (pixels >> (8 * i as u32) & 0xff).to_float::<L::F>() * (1.0 / 255.0))
}

struct Paint<'a, S, const N: usize> {
    shaded: &'a Shaded<'a, S, N>,
    job: &'a Job<'a>,
    runs: &'a [Run],
    tile: &'a mut Tile,
}

/// The triangles of a vector of fragments.
struct Corners<L: Lanes, const N: usize> {
    weights: Barycentrics<L>,
    varyings: Edgewise<L, N>,
    front: L::M,
}

/// Fragments at distinct places that wait to fill a vector.
#[derive(Default)]
struct Loose {
    places: [i32; 16],
    keys: [f32; 16],
    owners: [i32; 16],
    triangles: [i32; 16],
    count: usize,
}

/// What a vector of fragments finds in the tile, and then leaves there.
struct Samples<L: Lanes> {
    colors: L::I,
    depths: L::F,
}

impl<S: FragmentShader<N>, const N: usize> Kernel for Paint<'_, S, N> {
    type Output = DrawStats;

    #[inline(always)]
    fn run<L: Lanes>(mut self, l: L) -> DrawStats {
        let mut loose = Loose::default();
        // Its places again, as a vector: one that is loaded just after a lane was stored would have to wait.
        let (mut stats, mut taken) = (DrawStats::default(), l.int(-1));
        for runs in self.runs.chunk_by(|a, b| a.source == b.source) {
            let source = runs[0].source;
            if runs.iter().map(|run| run.lanes.count_ones() as usize).sum::<usize>() <= runs.len() * L::N / 5 + 1 {
                for run in runs {
                    for fragment in run.fragments() {
                        if loose.count == L::N
                            || (taken.simd_eq(fragment.place as i32) & l.ramp().simd_lt(loose.count as i32)).any_true()
                        {
                            self.paint_loose(l, &mut loose, &mut stats);
                        }
                        taken = l.ramp().simd_eq(loose.count as i32).select(l.int(fragment.place as i32), taken);
                        let lane = loose.count % 16;
                        (loose.places[lane], loose.keys[lane]) = (fragment.place as i32, fragment.key);
                        (loose.owners[lane], loose.triangles[lane]) = (source.owner as i32, source.triangle);
                        loose.count += 1;
                    }
                }
                continue;
            }
            if loose.count > 0 {
                self.paint_loose(l, &mut loose, &mut stats);
            }
            let (face, front) = (self.job.triangles.faces[source.triangle()], L::M::splat(l, !source.is_back()));
            let varyings = three!(i => self.shaded.varyings[face[i] as usize]);
            // A particle's varyings are the same all over, so it needs no weights, and much of its shading is done
            // once.
            if varyings[0] == varyings[1] && varyings[0] == varyings[2] {
                let varyings = Edgewise([l.spread(varyings[0]), l.spread([0.0; N]), l.spread([0.0; N])]);
                let corners = Corners { weights: Barycentrics::constant(l), varyings, front };
                self.paint_runs::<L, true>(l, &corners, runs, &mut stats);
            } else {
                let positions = three!(i => l.spread(self.job.triangles.positions[face[i] as usize]));
                let corners = self.corners(positions, three!(i => l.spread(varyings[i])), front);
                self.paint_runs::<L, false>(l, &corners, runs, &mut stats);
            }
        }
        if loose.count > 0 {
            self.paint_loose(l, &mut loose, &mut stats);
        }
        stats
    }
}

impl<S: FragmentShader<N>, const N: usize> Paint<'_, S, N> {
    #[inline(always)]
    fn corners<L: Lanes>(&self, positions: [[L::F; 4]; 3], varyings: [[L::F; N]; 3], front: L::M) -> Corners<L, N> {
        let points = three!(i => self.job.triangles.point::<L>(positions[i]));
        let weights = Barycentrics::new(Edgewise::new(three!(i => [points[i].x, points[i].y, points[i].w])));
        Corners { weights, varyings: Edgewise::new(varyings), front }
    }

    /// Paints one triangle's runs where they lie.
    #[inline(always)]
    fn paint_runs<L: Lanes, const FLAT: bool>(
        &mut self,
        l: L,
        corners: &Corners<L, N>,
        runs: &[Run],
        stats: &mut DrawStats,
    ) {
        for run in runs {
            let (place, rect) = (run.place as usize, self.tile.rect);
            let pixel = [
                (l.ramp() + (rect.x + place % STRIDE) as i32).to_float::<L::F>(),
                l.float((rect.y + place / STRIDE) as i32 as f32),
            ];
            let held = Samples {
                colors: l.ints(&self.tile.planes.owners, place),
                depths: l.floats(&self.tile.planes.keys, place),
            };
            let fragments = (pixel, l.floats(&run.keys, 0), L::M::from_bitmask(l, run.lanes));
            let (left, kept) = self.shade::<L, FLAT>(l, corners, fragments, held, stats);
            l.store_where(kept, left.colors, &mut self.tile.planes.owners[place..]);
            if S::DISCARDS {
                l.store_where(
                    kept,
                    left.depths.bitcast(),
                    bytemuck::cast_slice_mut(&mut self.tile.planes.keys[place..]),
                );
            }
        }
    }

    #[inline(always)]
    fn paint_loose<L: Lanes>(&mut self, l: L, loose: &mut Loose, stats: &mut DrawStats) {
        l.apart(
            #[inline(always)]
            || self.paint_gathered(l, loose, stats),
        );
        loose.count = 0;
    }

    /// Lanes past the last fragment are left over from earlier ones, or are the first place and triangle.
    #[inline(always)]
    fn paint_gathered<L: Lanes>(&mut self, l: L, loose: &Loose, stats: &mut DrawStats) {
        let (triangles, planes, places) = (self.job.triangles, &self.tile.planes, l.ints(&loose.places, 0));
        let sources = PrimitiveIds::<L> { owners: l.ints(&loose.owners, 0), triangles: l.ints(&loose.triangles, 0) };
        let faces = gather_rows(l, triangles.faces, &sources.triangles);
        let positions = three!(i => gather_four::<L, 4>(l, triangles.positions.as_flattened(), &faces[i]));
        let varyings = three!(i => self.varyings(l, &faces[i]));
        let corners = self.corners(positions, varyings, sources.owners.simd_ge(0));

        let (mut colors, mut depths) = ([0; 16], [0.0; 16]);
        for (lane, &place) in loose.places[..L::N].iter().enumerate() {
            (colors[lane], depths[lane]) = (planes.owners[place as usize], planes.keys[place as usize]);
        }
        let row = ((places.to_float::<L::F>() + 0.5) * (1.0 / STRIDE as f32)).floor();
        let column = places.to_float::<L::F>() - row * STRIDE as f32;
        let pixel = [column + self.tile.rect.x as f32, row + self.tile.rect.y as f32];
        let fragments = (pixel, l.floats(&loose.keys, 0), l.ramp().simd_lt(loose.count as i32));
        let held = Samples { colors: l.ints(&colors, 0), depths: l.floats(&depths, 0) };
        let (left, kept) = self.shade::<L, false>(l, &corners, fragments, held, stats);
        for lane in Bits(kept.to_bitmask()) {
            let (lane, place) = (lane % L::N, loose.places[lane % L::N] as usize);
            self.tile.planes.owners[place] = left.colors[lane];
            if S::DISCARDS {
                self.tile.planes.keys[place] = left.depths[lane];
            }
        }
    }

    /// Those of a vector of vertices.
    #[inline(always)]
    fn varyings<L: Lanes>(&self, l: L, vertices: &L::I) -> [L::F; N] {
        let gather = Gather::<_, 1, 1>::new(l, &self.shaded.varyings, vertices.as_slice());
        l.gather(
            #[inline(always)]
            |lane| gather.get(lane)[0],
        )
    }

    /// What the `live` fragments leave in place of `held`, and which of them leave anything.
    #[inline(always)]
    fn shade<L: Lanes, const FLAT: bool>(
        &self,
        l: L,
        corners: &Corners<L, N>,
        (pixel, keys, mut live): ([L::F; 2], L::F, L::M),
        held: Samples<L>,
        stats: &mut DrawStats,
    ) -> (Samples<L>, L::M) {
        let Job { state, test, .. } = self.job;
        if S::DISCARDS {
            // Earlier fragments of this very draw may have been kept since these were first tested.
            live &= test.compare.lanes(l, keys, held.depths);
        }
        let mut fragments = Fragments {
            lanes: l,
            varyings: if FLAT {
                corners.varyings.0[0]
            } else {
                corners.varyings.at(corners.weights.with_slopes(pixel).0)
            },
            pixel,
            depth: keys / test.steps.max(1.0),
            front: corners.front,
            kept: live,
            weights: &corners.weights,
            corners: &corners.varyings,
        };
        let mut color = self.shaded.shader.shade(&mut fragments);
        let kept = if S::DISCARDS { fragments.kept } else { live };
        stats.shaded += u64::from(live.to_bitmask().count_ones());
        stats.passed += u64::from(kept.to_bitmask().count_ones());

        if let Some(blend) = state.blend {
            let (over, under) = (four!(i => saturate::<L>(color[i])), unpack_color::<L>(held.colors));
            let (own, through) =
                if blend == Blend::Alpha { (over[3], -over[3] + 1.0) } else { (l.float(1.0), l.float(1.0)) };
            color = four!(i => if i == 3 { over[3] } else { over[i] * own } + under[i] * through);
        }
        let channels = i32::from_le_bytes(state.color_write.map(|written| if written { 0xff } else { 0 }));
        let colors = pack_color::<L>(color) & channels | held.colors & !channels;
        (Samples { colors, depths: if test.write { keys } else { held.depths } }, kept)
    }
}
