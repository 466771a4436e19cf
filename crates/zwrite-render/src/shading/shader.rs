//! Sorts samples into SIMD vectors of one material binding each, feeds them to a wave, and hands the results back in
//! order.
//!
//! A vector that is mostly of one binding is shaded as it lies. The remaining samples, the stragglers, are sorted by
//! binding and packed into full vectors first.

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::interrupt::Pace;
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch};
use zwrite_raster::{PrimitiveId, PrimitiveIds};

use super::material_binding::{BindingId, MaterialBinding};
use super::wave::Wave;
use super::{SampleVector, ShadeOutput, ShadeSample, Shading};

/// The vectors of packed samples that are shaded before their results are copied out.
const BATCH: usize = 32;

/// A lane's index, in a form that the compiler knows needs no bounds check.
#[inline(always)]
fn in_bounds<L: Lanes>(lane: usize) -> usize {
    debug_assert!(lane < L::N);
    lane % L::N
}

impl<L: Lanes> SampleVector<L> {
    #[inline(always)]
    fn lane(&self, lane: usize) -> ShadeSample {
        let position = [self.position[0][lane], self.position[1][lane]];
        ShadeSample { position, key: self.keys[lane], source: self.primitives.lane(lane) }
    }
}

impl Shading<'_> {
    /// Shades samples of any instances and materials, and gives the results in the samples' order.
    pub(crate) fn shade_samples(self, samples: &[ShadeSample]) -> Vec<[f32; 4]> {
        dispatch(ShadeList { shading: self, samples })
    }

    #[inline(always)]
    fn binding_id(&self, primitive: PrimitiveId) -> BindingId {
        let surface = self.view_scene.prepared.mesh_of(primitive.instance()).shape.surface();
        BindingId::new(primitive.instance(), surface.material_of(primitive.triangle()))
    }
}

/// The kernel that shades a list of samples.
struct ShadeList<'a> {
    shading: Shading<'a>,
    samples: &'a [ShadeSample],
}

impl Kernel for ShadeList<'_> {
    type Output = Vec<[f32; 4]>;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Self::Output {
        Shader::new(l, self.shading).shade_list(self.samples)
    }
}

/// A queue of samples to shade. Vectors are [added](Self::add), and their results then [taken](Self::take) all at once.
pub(crate) struct Shader<'a, L: Lanes> {
    l: L,
    shading: Shading<'a>,
    /// The binding of the samples in the wave.
    binding: Option<MaterialBinding<'a>>,
    wave: Wave<L>,
    /// A result for each added vector, and room for a batch more.
    results: Vec<[L::F; 4]>,
    /// How many vectors have been added since results were last taken.
    count: usize,
    /// This many samples of one binding, or fewer, are not worth a vector of their own.
    max_stragglers: u32,
    /// The samples that wait to be packed into full vectors.
    stragglers: Vec<ShadeSample>,
    /// The vector and the lane that each straggler came from.
    straggler_origins: Vec<(usize, usize)>,
}

impl<'a, L: Lanes> Shader<'a, L> {
    /// An empty queue.
    #[inline(always)]
    pub(crate) fn new(l: L, shading: Shading<'a>) -> Self {
        // The alpha test takes little work, and its vectors are of one triangle each, so packing seldom pays.
        let max_stragglers = if matches!(shading.want, ShadeOutput::AlphaTest) { 1 } else { L::N as u32 / 2 };
        Self {
            l,
            shading,
            binding: None,
            wave: Wave::new(l),
            results: Vec::new(),
            count: 0,
            max_stragglers,
            stragglers: Vec::new(),
            straggler_origins: Vec::new(),
        }
    }

    /// Queues a vector of samples.
    #[inline(always)]
    pub(crate) fn add(&mut self, samples: SampleVector<L>) {
        debug_assert!(samples.active != 0 && samples.active & !samples.valid == 0);
        let pushed = if samples.active.count_ones() > self.max_stragglers { self.push_majority(samples) } else { 0 };
        if samples.active != pushed {
            // Lanes are read from a copy, so that the vectors need to be in memory only on this path.
            let samples = std::hint::black_box(samples);
            for lane in Bits(samples.active & !pushed) {
                self.stragglers.push(samples.lane(in_bounds::<L>(lane)));
                self.straggler_origins.push((self.count, lane));
            }
        }
        self.count += 1;
    }

    /// The results of the vectors that have been added since the last call, in their order. Inactive lanes hold stale
    /// values.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> &[[L::F; 4]] {
        self.flush();
        if !self.stragglers.is_empty() {
            let mut stragglers = std::mem::take(&mut self.stragglers);
            let shaded = self.shade_list(&stragglers);
            for (result, (vector, lane)) in shaded.into_iter().zip(self.straggler_origins.drain(..)) {
                for i in 0..4 {
                    self.results[vector][i][in_bounds::<L>(lane)] = result[i];
                }
            }
            stragglers.clear();
            self.stragglers = stragglers;
        }
        &self.results[..std::mem::take(&mut self.count)]
    }

    /// Pushes the lanes that share the first active lane's binding, if there are enough, and returns a bit for each.
    #[inline(always)]
    fn push_majority(&mut self, samples: SampleVector<L>) -> u64 {
        let l = self.l;
        let all_lanes = (1 << L::N) - 1;
        // Mostly every lane is of the instance that is already bound.
        if let Some(binding) = self.binding.as_ref().filter(|binding| binding.is_whole_instance)
            && samples.valid & samples.primitives.of_instance(binding.id.instance()).to_bitmask() == all_lanes
        {
            self.push(binding.id, samples.position, samples.keys, samples.primitives.triangles, self.count);
            return samples.active;
        }

        let primitives = std::hint::black_box(samples.primitives);
        let first = primitives.lane(in_bounds::<L>(samples.active.trailing_zeros() as usize));
        let id = self.shading.binding_id(first);
        let mut matching = samples.active & primitives.of_instance(first.instance()).to_bitmask();
        let surface = self.shading.view_scene.prepared.mesh_of(first.instance()).shape.surface();
        if surface.face_materials.is_some() {
            let of_other_triangles = !primitives.equal(PrimitiveIds::splat(l, first)).to_bitmask();
            for lane in Bits(matching & of_other_triangles) {
                let differs = self.shading.binding_id(primitives.lane(in_bounds::<L>(lane))) != id;
                matching &= !(u64::from(differs) << lane);
            }
        }
        if matching.count_ones() <= self.max_stragglers {
            return 0;
        }
        // The other lanes are given a triangle that this mesh has, so that fetching it is safe.
        let filler = l.int(first.triangle() as i32);
        let triangles = L::M::from_bitmask(l, matching).select(samples.primitives.triangles, filler);
        self.push(id, samples.position, samples.keys, triangles, self.count);
        matching
    }

    /// Shades any samples, binding by binding, and gives the results in the samples' order.
    fn shade_list(&mut self, samples: &[ShadeSample]) -> Vec<[f32; 4]> {
        let ids = samples.iter().map(|sample| self.shading.binding_id(sample.source));
        let mut sorted: Vec<(BindingId, usize)> = ids.zip(0..).collect();
        sorted.sort_by_key(|&(id, _)| id);
        let vectors: Vec<_> = sorted.chunk_by(|a, b| a.0 == b.0).flat_map(|group| group.chunks(L::N)).collect();
        let mut results = vec![[0.0; 4]; samples.len()];
        self.l.apart(
            #[inline(always)]
            || {
                // The packed vectors' results go after those of the vectors that wait to be taken.
                let first = self.count;
                let mut pace = Pace::default();
                for batch in vectors.chunks(BATCH) {
                    pace.count(batch.len());
                    for (destination, entries) in (first..).zip(batch) {
                        self.push_packed(samples, entries, destination);
                    }
                    self.flush();
                    for (entries, shaded) in batch.iter().zip(&self.results[first..]) {
                        for (lane, &(_, sample)) in entries.iter().enumerate() {
                            results[sample] = four!(i => shaded[i][in_bounds::<L>(lane)]);
                        }
                    }
                }
            },
        );
        results
    }

    /// Pushes the samples that `entries` index as one vector. They share a binding, and spare lanes repeat the last.
    #[inline(always)]
    fn push_packed(&mut self, samples: &[ShadeSample], entries: &[(BindingId, usize)], destination: usize) {
        let [x, y, keys, triangles] = self.l.gather(
            #[inline(always)]
            |lane| {
                let (_, sample) = entries[lane.min(entries.len() - 1)];
                let ShadeSample { position: [x, y], key, source } = samples[sample];
                [x, y, key, f32::from_bits(source.triangle() as u32)]
            },
        );
        self.push(entries[0].0, [x, y], keys, triangles.bitcast(), destination);
    }

    /// Adds a vector to the wave, which is shaded first if it holds another binding, and afterwards if it is full.
    #[inline(always)]
    fn push(&mut self, id: BindingId, position: [L::F; 2], keys: L::F, triangles: L::I, destination: usize) {
        if self.binding.as_ref().is_none_or(|binding| binding.id != id) {
            self.flush();
            self.binding = Some(MaterialBinding::new(self.shading, id, self.binding.as_ref()));
            self.wave.forget_binding(self.l);
        }
        if self.wave.push(position, keys, triangles, destination) {
            self.flush();
        }
    }

    /// Shades whatever the wave holds.
    #[inline(always)]
    fn flush(&mut self) {
        if self.results.len() < self.count + BATCH {
            self.results.resize(self.count + 2 * BATCH, self.l.spread([0.0; 4]));
        }
        if let Some(binding) = &self.binding {
            self.wave.shade(self.l, binding, &mut self.results);
        }
    }
}
