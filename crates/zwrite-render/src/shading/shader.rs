//! Sorts samples into full vectors of one subject each, feeds them to a wave, and hands the results back in order.

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::interrupt::Pace;
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch};
use zwrite_raster::{PrimitiveId, PrimitiveIds};

use super::material_binding::MaterialBinding;
use super::wave::Wave;
use super::{ShadeSample, Shading, Spots, Want};

/// Vectors of gathered samples that are shaded before their results are handed out.
const BATCH: usize = 32;

impl<L: Lanes> Spots<L> {
    #[inline(always)]
    fn lane(&self, lane: usize) -> ShadeSample {
        let position = [self.position[0][lane], self.position[1][lane]];
        ShadeSample { position, key: self.keys[lane], source: self.sources.lane(lane) }
    }
}

impl Shading<'_> {
    /// Shades any spots, and gives the results in their order.
    pub(crate) fn spots(self, spots: &[ShadeSample]) -> Vec<[f32; 4]> {
        dispatch(List(self, spots))
    }

    /// A number for a source's instance and material.
    #[inline(always)]
    fn subject_of(&self, source: PrimitiveId) -> u64 {
        let material = self.view_scene.prepared.look(source.instance()).shape.surface().material_of(source.triangle());
        (source.instance() as u64) << 32 | material as u64
    }
}

struct List<'a>(Shading<'a>, &'a [ShadeSample]);

impl Kernel for List<'_> {
    type Output = Vec<[f32; 4]>;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Self::Output {
        Shader::new(l, self.0).spots(self.1)
    }
}

/// A shading at work. Vectors of spots are [added](Self::add), and their results then [taken](Self::take) all at once.
pub(crate) struct Shader<'a, L: Lanes> {
    l: L,
    shading: Shading<'a>,
    /// What the wave's samples are of.
    binding: Option<MaterialBinding<'a>>,
    wave: Wave<L>,
    /// Room for a result for each vector, and how many have been added.
    results: Vec<[L::F; 4]>,
    count: usize,
    /// So few samples are not worth a vector of their own.
    few: u32,
    /// Samples that wait to be gathered into full vectors, and the vector and lane that each is from.
    loose: Vec<ShadeSample>,
    homes: Vec<(usize, usize)>,
}

impl<'a, L: Lanes> Shader<'a, L> {
    #[inline(always)]
    pub(crate) fn new(l: L, shading: Shading<'a>) -> Self {
        let (results, loose, homes) = Default::default();
        // Holes take little work, and come a triangle at a time.
        let few = if matches!(shading.want, Want::Solidity) { 1 } else { L::N as u32 / 2 };
        Self { l, shading, few, binding: None, wave: Wave::new(l), results, count: 0, loose, homes }
    }

    /// A vector that is mostly of one subject is shaded as it lies. Other samples are first gathered into full vectors.
    #[inline(always)]
    pub(crate) fn add(&mut self, spots: Spots<L>) {
        let taken = if spots.live.count_ones() > self.few { self.offer(spots) } else { 0 };
        if spots.live != taken {
            // A copy, so that the vectors need to be in memory only here.
            let spots = std::hint::black_box(spots);
            for lane in Bits(spots.live & !taken) {
                self.loose.push(spots.lane(lane % L::N));
                self.homes.push((self.count, lane));
            }
        }
        self.count += 1;
    }

    /// The results of the vectors that have been added since the last call, in their order.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> &[[L::F; 4]] {
        self.flush();
        if !self.loose.is_empty() {
            let mut loose = std::mem::take(&mut self.loose);
            for (result, (index, lane)) in self.spots(&loose).into_iter().zip(self.homes.drain(..)) {
                for i in 0..4 {
                    self.results[index][i][lane % L::N] = result[i];
                }
            }
            loose.clear();
            self.loose = loose;
        }
        &self.results[..std::mem::take(&mut self.count)]
    }

    /// Puts the lanes of the first one's subject in the wave, if they are most, and says which it took.
    #[inline(always)]
    fn offer(&mut self, spots: Spots<L>) -> u64 {
        let l = self.l;
        if let Some(binding) = self.binding.as_ref().filter(|binding| binding.is_whole_instance)
            && spots.known & spots.sources.of_instance(binding.instance()).to_bitmask() == (1 << L::N) - 1
        {
            self.push(binding.number, spots.position, spots.keys, spots.sources.triangles, self.count);
            return spots.live;
        }
        let sources = std::hint::black_box(spots.sources);
        let first = sources.lane(spots.live.trailing_zeros() as usize % L::N);
        let binding = self.shading.subject_of(first);
        let mut alike = spots.live & sources.of_instance(first.instance()).to_bitmask();
        if self.shading.view_scene.prepared.look(first.instance()).shape.surface().face_materials.is_some() {
            for lane in Bits(alike & !sources.equal(PrimitiveIds::splat(l, first)).to_bitmask()) {
                alike &= !(u64::from(self.shading.subject_of(sources.lane(lane % L::N)) != binding) << lane);
            }
        }
        if alike.count_ones() <= self.few {
            return 0;
        }
        let triangles = L::M::from_bitmask(l, alike).select(spots.sources.triangles, l.int(first.triangle() as i32));
        self.push(binding, spots.position, spots.keys, triangles, self.count);
        alike
    }

    /// Shades any spots, subject by subject, and gives the results in their order.
    fn spots(&mut self, spots: &[ShadeSample]) -> Vec<[f32; 4]> {
        let l = self.l;
        let mut order: Vec<_> = spots.iter().map(|spot| self.shading.subject_of(spot.source)).zip(0..).collect();
        order.sort_by_key(|&(binding, _): &(u64, usize)| binding);
        let vectors: Vec<_> = order.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.chunks(L::N)).collect();
        let mut results = vec![[0.0; 4]; spots.len()];
        l.apart(
            #[inline(always)]
            || {
                // Their results go after those of the vectors that wait to be taken.
                let first = self.count;
                let mut pace = Pace::default();
                for batch in vectors.chunks(BATCH) {
                    pace.count(batch.len());
                    for (index, entries) in (first..).zip(batch) {
                        let [x, y, keys, triangles] = l.gather(
                            #[inline(always)]
                            |lane| {
                                let ShadeSample { position: [x, y], key, source } =
                                    spots[entries[lane.min(entries.len() - 1)].1];
                                [x, y, key, f32::from_bits(source.triangle() as u32)]
                            },
                        );
                        self.push(entries[0].0, [x, y], keys, triangles.bitcast(), index);
                    }
                    self.flush();
                    for (entries, shaded) in batch.iter().zip(&self.results[first..]) {
                        for (lane, &(_, spot)) in entries.iter().enumerate() {
                            results[spot] = four!(i => shaded[i][lane % L::N]);
                        }
                    }
                }
            },
        );
        results
    }

    /// Adds a vector to the wave. Its result will be at `index`.
    #[inline(always)]
    fn push(&mut self, binding: u64, position: [L::F; 2], keys: L::F, triangles: L::I, index: usize) {
        if self.binding.as_ref().is_none_or(|held| held.number != binding) {
            self.flush();
            self.binding = Some(MaterialBinding::new(self.shading, binding, self.binding.as_ref()));
            self.wave.forget_subject(self.l);
        }
        if self.wave.push(position, keys, triangles, index) {
            self.flush();
        }
    }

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
