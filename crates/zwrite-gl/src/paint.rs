//! From fragments that passed the depth test to colour: interpolate the varyings, shade, blend and write.
//!
//! A run is one vector of neighbouring pixels of one triangle. A triangle whose runs are well filled is shaded in place.
//! Other fragments are first gathered into full vectors, so that tiny triangles waste no lanes. Varyings are
//! interpolated with perspective-correct barycentrics.

use std::borrow::Cow;

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Gather, Kernel, Lanes, dispatch, gather_four, gather_rows};
use zwrite_core::three;
use zwrite_raster::{Barycentrics, DepthTest, EdgeDeltas, Fragment, PrimitiveIds, Run, STRIDE, Tile, Triangles};

use crate::blend::merge_color;
use crate::shader::{FragmentShader, Fragments};
use crate::state::State;
use crate::stats::DrawStats;

/// The lanes of the widest vector.
const MAX_LANES: usize = 16;

/// What a [`Painter`] needs to know about its draw.
pub(crate) struct PaintContext<'a> {
    pub triangles: &'a Triangles<'a>,
    pub state: &'a State,
    /// The draw's depth test, which the painter makes itself if its shader discards.
    pub test: DepthTest,
}

/// A fragment shader with its varyings, whatever their types.
pub(crate) trait Painter: Send + Sync {
    /// Whether the shader may discard fragments.
    fn discards(&self) -> bool;
    /// Paints the runs onto the tile's colours. If the shader discards, this also tests and writes depth.
    fn paint(&self, context: &PaintContext, runs: &[Run], tile: &mut Tile) -> DrawStats;
}

/// The [`Painter`] of a shader with `N` varyings at each vertex.
pub(crate) struct ShaderPainter<'a, S, const N: usize> {
    pub shader: S,
    pub varyings: Cow<'a, [[f32; N]]>,
}

impl<S: FragmentShader<N> + Send, const N: usize> Painter for ShaderPainter<'_, S, N> {
    fn discards(&self) -> bool {
        S::DISCARDS
    }

    fn paint(&self, context: &PaintContext, runs: &[Run], tile: &mut Tile) -> DrawStats {
        dispatch(Paint { painter: self, context, runs, tile })
    }
}

/// The kernel that paints some runs onto a tile, whose plane of `owners` holds RGBA bytes.
struct Paint<'a, S, const N: usize> {
    painter: &'a ShaderPainter<'a, S, N>,
    context: &'a PaintContext<'a>,
    runs: &'a [Run],
    tile: &'a mut Tile,
}

/// What interpolation needs of the triangle in each lane.
struct Interpolants<L: Lanes, const N: usize> {
    barycentrics: Barycentrics<L>,
    varyings: EdgeDeltas<L, N>,
    /// The lanes whose triangle is front-facing.
    front: L::M,
}

/// Fragments that wait to fill a vector. Their places are distinct, so the order of their writes cannot matter.
#[derive(Default)]
struct Queue {
    places: [i32; MAX_LANES],
    keys: [f32; MAX_LANES],
    /// The `owner` of each primitive ID, which is negative for a back face.
    owners: [i32; MAX_LANES],
    triangles: [i32; MAX_LANES],
    count: usize,
}

impl Queue {
    #[inline(always)]
    fn push(&mut self, fragment: Fragment) {
        debug_assert!(self.count < MAX_LANES);
        // The remainder only spares the bounds checks.
        let lane = self.count % MAX_LANES;
        self.places[lane] = fragment.place as i32;
        self.keys[lane] = fragment.key;
        self.owners[lane] = fragment.source.owner as i32;
        self.triangles[lane] = fragment.source.triangle;
        self.count += 1;
    }

    /// The lanes that hold a fragment.
    #[inline(always)]
    fn occupied<L: Lanes>(&self, l: L) -> L::M {
        l.ramp().simd_lt(self.count as i32)
    }
}

/// A vector of fragments before shading.
struct Incoming<L: Lanes> {
    /// The columns and rows in the image.
    pixel: [L::F; 2],
    /// The depths, in the storage's steps.
    depths: L::F,
    /// The lanes that hold a fragment.
    live: L::M,
}

/// The tile's values at a vector of pixels.
struct Samples<L: Lanes> {
    colors: L::I,
    depths: L::F,
}

/// Whether a triangle's runs are so empty that gathering their fragments is quicker than shading in place. The
/// threshold, about a fifth of the lanes, is empirical.
#[inline(always)]
fn is_sparse<L: Lanes>(runs: &[Run]) -> bool {
    let fragment_count: usize = runs.iter().map(|run| run.lanes.count_ones() as usize).sum();
    fragment_count <= runs.len() * L::N / 5 + 1
}

impl<S: FragmentShader<N>, const N: usize> Kernel for Paint<'_, S, N> {
    type Output = DrawStats;

    #[inline(always)]
    fn run<L: Lanes>(mut self, l: L) -> DrawStats {
        let mut stats = DrawStats::default();
        let mut queue = Queue::default();
        // This mirrors `queue.places` in a register: a vector that is loaded just after a lane was stored would stall.
        let mut queued_places = l.int(-1);
        for runs in self.runs.chunk_by(|a, b| a.source == b.source) {
            let source = runs[0].source;
            if is_sparse::<L>(runs) {
                for run in runs {
                    for fragment in run.fragments() {
                        let place = fragment.place as i32;
                        if queue.count == L::N || (queued_places.simd_eq(place) & queue.occupied(l)).any_true() {
                            self.flush(l, &mut queue, &mut stats);
                        }
                        queued_places = l.ramp().simd_eq(queue.count as i32).select(l.int(place), queued_places);
                        queue.push(Fragment { source, ..fragment });
                    }
                }
                continue;
            }
            // Queued fragments come earlier in the draw, and may lie under this triangle.
            if queue.count > 0 {
                self.flush(l, &mut queue, &mut stats);
            }
            self.paint_triangle(l, runs, &mut stats);
        }
        if queue.count > 0 {
            self.flush(l, &mut queue, &mut stats);
        }
        stats
    }
}

impl<S: FragmentShader<N>, const N: usize> Paint<'_, S, N> {
    /// Sets up interpolation from the clip-space positions and the varyings at the triangles' corners.
    #[inline(always)]
    fn interpolants<L: Lanes>(
        &self,
        positions: [[L::F; 4]; 3],
        varyings: [[L::F; N]; 3],
        front: L::M,
    ) -> Interpolants<L, N> {
        let points = three!(i => self.context.triangles.point::<L>(positions[i]));
        let barycentrics = Barycentrics::new(EdgeDeltas::new(three!(i => [points[i].x, points[i].y, points[i].w])));
        Interpolants { barycentrics, varyings: EdgeDeltas::new(varyings), front }
    }

    /// Paints the runs of one triangle in place.
    #[inline(always)]
    fn paint_triangle<L: Lanes>(&mut self, l: L, runs: &[Run], stats: &mut DrawStats) {
        let source = runs[0].source;
        let face = self.context.triangles.faces[source.triangle()];
        let front = L::M::splat(l, !source.is_back());
        let varyings = three!(i => self.painter.varyings[face[i] as usize]);
        // Constant varyings, as a particle has, need no barycentrics, and much of their shading is done only once.
        if varyings[0] == varyings[1] && varyings[0] == varyings[2] {
            let varyings = EdgeDeltas([l.spread(varyings[0]), l.spread([0.0; N]), l.spread([0.0; N])]);
            let interpolants = Interpolants { barycentrics: Barycentrics::constant(l), varyings, front };
            self.paint_runs::<L, true>(l, &interpolants, runs, stats);
        } else {
            let positions = three!(i => l.spread(self.context.triangles.positions[face[i] as usize]));
            let interpolants = self.interpolants(positions, three!(i => l.spread(varyings[i])), front);
            self.paint_runs::<L, false>(l, &interpolants, runs, stats);
        }
    }

    /// Shades and writes each run. `FLAT` says that the varyings are constant.
    #[inline(always)]
    fn paint_runs<L: Lanes, const FLAT: bool>(
        &mut self,
        l: L,
        interpolants: &Interpolants<L, N>,
        runs: &[Run],
        stats: &mut DrawStats,
    ) {
        for run in runs {
            let place = run.place as usize;
            let rect = self.tile.rect;
            let pixel = [
                (l.ramp() + (rect.x + place % STRIDE) as i32).to_float::<L::F>(),
                l.float((rect.y + place / STRIDE) as i32 as f32),
            ];
            let stored = Samples {
                colors: l.ints(&self.tile.planes.owners, place),
                depths: l.floats(&self.tile.planes.keys, place),
            };
            let incoming = Incoming { pixel, depths: l.floats(&run.keys, 0), live: L::M::from_bitmask(l, run.lanes) };
            let (merged, kept) = self.shade::<L, FLAT>(l, interpolants, incoming, stored, stats);
            l.store_where(kept, merged.colors, &mut self.tile.planes.owners[place..]);
            if S::DISCARDS {
                let depth_bits = bytemuck::cast_slice_mut(&mut self.tile.planes.keys[place..]);
                l.store_where(kept, merged.depths.bitcast(), depth_bits);
            }
        }
    }

    /// Paints and empties the queue, in a function of its own that keeps the shader out of the callers' loops.
    #[inline(always)]
    fn flush<L: Lanes>(&mut self, l: L, queue: &mut Queue, stats: &mut DrawStats) {
        l.apart(
            #[inline(always)]
            || self.paint_queue(l, queue, stats),
        );
        queue.count = 0;
    }

    /// Shades and writes the queued fragments. A spare lane holds an earlier fragment, or place 0 and triangle 0, so it
    /// can be read like the others.
    #[inline(always)]
    fn paint_queue<L: Lanes>(&mut self, l: L, queue: &Queue, stats: &mut DrawStats) {
        let triangles = self.context.triangles;
        let planes = &self.tile.planes;
        let places = l.ints(&queue.places, 0);
        let sources = PrimitiveIds::<L> { owners: l.ints(&queue.owners, 0), triangles: l.ints(&queue.triangles, 0) };
        let faces = gather_rows(l, triangles.faces, &sources.triangles);
        let positions = three!(i => gather_four::<L, 4>(l, triangles.positions.as_flattened(), &faces[i]));
        let varyings = three!(i => self.gather_varyings(l, &faces[i]));
        let interpolants = self.interpolants(positions, varyings, sources.owners.simd_ge(0));

        let mut colors = [0; MAX_LANES];
        let mut depths = [0.0; MAX_LANES];
        for (lane, &place) in queue.places[..L::N].iter().enumerate() {
            (colors[lane], depths[lane]) = (planes.owners[place as usize], planes.keys[place as usize]);
        }
        // The half keeps the quotient 0.5 / STRIDE from a whole number, far more than its rounding, so the row is exact.
        let row = ((places.to_float::<L::F>() + 0.5) * (1.0 / STRIDE as f32)).floor();
        let column = places.to_float::<L::F>() - row * STRIDE as f32;
        let pixel = [column + self.tile.rect.x as f32, row + self.tile.rect.y as f32];
        let incoming = Incoming { pixel, depths: l.floats(&queue.keys, 0), live: queue.occupied(l) };
        let stored = Samples { colors: l.ints(&colors, 0), depths: l.floats(&depths, 0) };
        let (merged, kept) = self.shade::<L, false>(l, &interpolants, incoming, stored, stats);
        for lane in Bits(kept.to_bitmask()) {
            debug_assert!(lane < queue.count && queue.count <= L::N);
            // The remainder only spares the bounds checks.
            let lane = lane % L::N;
            let place = queue.places[lane] as usize;
            self.tile.planes.owners[place] = merged.colors[lane];
            if S::DISCARDS {
                self.tile.planes.keys[place] = merged.depths[lane];
            }
        }
    }

    /// The varyings of a vector of vertices.
    #[inline(always)]
    fn gather_varyings<L: Lanes>(&self, l: L, vertices: &L::I) -> [L::F; N] {
        let gather = Gather::<_, 1, 1>::new(l, &self.painter.varyings, vertices.as_slice());
        l.gather(
            #[inline(always)]
            |lane| gather.get(lane)[0],
        )
    }

    /// Interpolates, shades and blends a vector of fragments. Returns the values that replace the `stored` ones, and
    /// the lanes that are to be written.
    #[inline(always)]
    fn shade<L: Lanes, const FLAT: bool>(
        &self,
        l: L,
        interpolants: &Interpolants<L, N>,
        Incoming { pixel, depths, mut live }: Incoming<L>,
        stored: Samples<L>,
        stats: &mut DrawStats,
    ) -> (Samples<L>, L::M) {
        let PaintContext { state, test, .. } = self.context;
        if S::DISCARDS {
            // This is the late depth test: earlier fragments of this draw may have been written since the early one.
            live &= test.compare.lanes(l, depths, stored.depths);
        }
        let varyings = if FLAT {
            interpolants.varyings.0[0]
        } else {
            let (weights, _slopes) = interpolants.barycentrics.with_derivatives(pixel);
            interpolants.varyings.at(weights)
        };
        let mut fragments = Fragments {
            lanes: l,
            varyings,
            pixel,
            depth: depths / test.steps.max(1.0),
            front: interpolants.front,
            kept: live,
            barycentrics: &interpolants.barycentrics,
            corner_varyings: &interpolants.varyings,
        };
        let color = self.painter.shader.shade(&mut fragments);
        let kept = if S::DISCARDS { fragments.kept } else { live };
        stats.shaded += u64::from(live.to_bitmask().count_ones());
        stats.passed += u64::from(kept.to_bitmask().count_ones());

        let colors = merge_color(l, state, color, stored.colors);
        (Samples { colors, depths: if test.write { depths } else { stored.depths } }, kept)
    }
}
