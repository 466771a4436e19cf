//! Packs fragments into full SIMD vectors of one material binding each, has them shaded, and unpacks the results.
//!
//! Edges, anti-aliasing and small triangles leave many lanes of a vector of pixels empty, or of other materials. So the
//! active lanes are compacted into one list, binding by binding. That is stream compaction, and is done by permuting
//! whole vectors, with no loop over lanes.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::prelude::*;
use rustc_hash::FxHashMap;
use zwrite_core::four;
use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::{Bits, Kernel, Lanes, MAX_LANES, Pinned, dispatch};
use zwrite_raster::PrimitiveIds;

use super::attributes::TriangleTable;
use super::fixed_function::{self, LitVertices};
use super::material_binding::{BindingId, LightingModel, MaterialBinding};
use super::packed::{Packed, Results};
use super::wave::Wave;
use super::{SampleVector, ShadeSample, Shading};
use crate::lighting::shadow::pages::HeldPages;

/// The fragments that are worth shading together. More would leave the cache before their results are read.
const BATCH: usize = 2048;
/// Once this many bindings have been looked up, they are forgotten at the end of the batch.
const MOST_BINDINGS: usize = 1024;

/// The fragments of a batch that share a binding.
struct Bin<'a> {
    binding: MaterialBinding<'a>,
    /// How many fragments there are.
    count: usize,
    /// Where the next of them goes while the batch is sorted, and afterwards where they end.
    end: usize,
}

/// The lanes of one queued vector that share a binding.
#[derive(Clone, Copy)]
struct Part {
    /// The index of the first of them in the packed list.
    start: u32,
    /// The index of their bin.
    bin: u32,
    /// A bit for each of them.
    lanes: u16,
}

/// Names a queued vector, so that its results can be read.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    first_part: u32,
    end_part: u32,
}

/// A shader's working memory, which a thread keeps from one tile to the next.
#[derive(Default)]
struct Memory {
    /// The fragments in the order in which they were queued, and sorted by bin once they have been shaded.
    packed: Packed,
    /// Room to sort the fragments into.
    spare: Packed,
    results: Results,
    parts: Vec<Part>,
    /// The bins that have fragments.
    used_bins: Vec<u32>,
    bin_of: FxHashMap<BindingId, u32>,
    table: TriangleTable,
    lit_vertices: LitVertices,
    /// The [`Wave`] of the instruction set that was used last. It is too large to make anew for each batch.
    wave: Option<Box<dyn Any>>,
    /// The pages of shadow maps that have been read.
    pages: HeldPages,
}

thread_local! {
    /// The memory of this thread's earlier shaders.
    static SPARE: RefCell<Vec<Memory>> = const { RefCell::new(Vec::new()) };
}

/// A queue of fragments. A batch is [queued](Self::queue) and [shaded](Self::shade), its [results](Self::result) are
/// read, and it is [cleared](Self::clear).
pub(crate) struct Shader<'a> {
    shading: Shading<'a>,
    memory: Memory,
    bins: Vec<Bin<'a>>,
    /// The bin that was used last, and its instance if that has no other material.
    last_bin: Option<(u32, usize)>,
    /// How many fragments are queued.
    count: usize,
    /// Parts are a vector long, so every kernel that uses the shader must have the same lanes.
    _level: Pinned,
}

impl Drop for Shader<'_> {
    fn drop(&mut self) {
        self.clear();
        self.memory.bin_of.clear();
        self.memory.pages.clear();
        SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.memory)));
    }
}

impl<'a> Shader<'a> {
    /// An empty queue.
    pub(crate) fn new(shading: Shading<'a>) -> Self {
        let memory = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        Self { shading, memory, bins: Vec::new(), last_bin: None, count: 0, _level: Pinned::new() }
    }

    /// Whether enough fragments are queued to shade them. More may still be queued.
    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.count >= BATCH
    }

    /// How many fragments are queued.
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// Queues the active lanes of a vector.
    #[inline(always)]
    pub(crate) fn queue<L: Lanes>(&mut self, l: L, samples: SampleVector<L>) -> Ticket {
        debug_assert!(samples.active != 0);
        let first_part = self.memory.parts.len() as u32;
        let values = [samples.position[0], samples.position[1], samples.keys, samples.primitives.triangles.bitcast()];
        let mut waiting = samples.active;
        while waiting != 0 {
            // Mostly every lane is of the instance that the last vector ended with.
            let same_as_last = self.last_bin.map(
                #[inline(always)]
                |(bin, instance)| (bin, waiting & samples.primitives.of_instance(instance).to_bitmask()),
            );
            let (bin, lanes) = match same_as_last {
                Some((bin, lanes)) if lanes != 0 => (bin, lanes),
                _ => self.bin_of_first_lane(l, std::hint::black_box(samples.primitives), waiting),
            };
            self.push_part(l, values, bin, lanes);
            waiting &= !lanes;
        }
        Ticket { first_part, end_part: self.memory.parts.len() as u32 }
    }

    /// Appends some lanes of a vector to the packed list.
    #[inline(always)]
    fn push_part<L: Lanes>(&mut self, l: L, values: [L::F; 4], bin: u32, lanes: u64) {
        let count = lanes.count_ones() as usize;
        let compacting = l.set_lanes(lanes);
        self.memory.packed.store::<L>(self.count, four!(i => l.permute(values[i], compacting)));
        self.memory.parts.push(Part { start: self.count as u32, bin, lanes: lanes as u16 });
        self.count += count;
        let in_bin = &mut self.bins[bin as usize].count;
        if *in_bin == 0 {
            self.memory.used_bins.push(bin);
        }
        *in_bin += count;
    }

    /// The bin of the first of `lanes`, and a bit for each of them that shares it.
    #[inline(always)]
    fn bin_of_first_lane<L: Lanes>(&mut self, l: L, primitives: PrimitiveIds<L>, lanes: u64) -> (u32, u64) {
        let first = primitives.lane(lanes.trailing_zeros() as usize % L::N);
        let surface = self.shading.view_scene.prepared.mesh_of(first.instance()).shape.surface();
        let material = surface.material_of(first.triangle());
        let mut sharing = lanes & primitives.of_instance(first.instance()).to_bitmask();
        if let Some(materials) = &surface.face_materials {
            let of_other_triangles = !primitives.equal(PrimitiveIds::splat(l, first)).to_bitmask();
            for lane in Bits(sharing & of_other_triangles) {
                let differs = materials[primitives.lane(lane % L::N).triangle()] as usize != material;
                sharing &= !(u64::from(differs) << lane);
            }
        }
        let bin = self.find_bin(BindingId::new(first.instance(), material));
        self.last_bin = surface.face_materials.is_none().then_some((bin, first.instance()));
        (bin, sharing)
    }

    /// The index of a binding's bin, which is made now if need be.
    #[inline(never)]
    fn find_bin(&mut self, id: BindingId) -> u32 {
        *self.memory.bin_of.entry(id).or_insert_with(|| {
            let binding = MaterialBinding::new(self.shading, id, self.bins.last().map(|bin| &bin.binding));
            self.bins.push(Bin { binding, count: 0, end: 0 });
            self.bins.len() as u32 - 1
        })
    }

    /// Shades the queued fragments.
    pub(crate) fn shade(&mut self) {
        checkpoint();
        if self.count > 0 {
            dispatch(ShadeBatch(self));
        }
    }

    /// Sorts the packed list by bin, with a vector's room after each bin.
    #[inline(always)]
    fn sort_by_bin<L: Lanes>(&mut self, l: L) {
        let Memory { packed, spare, parts, used_bins, .. } = &mut self.memory;
        if let [only] = used_bins[..] {
            self.bins[only as usize].end = self.count;
            return;
        }
        let mut start = 0;
        for &bin in &*used_bins {
            let bin = &mut self.bins[bin as usize];
            bin.end = start;
            start += (bin.count + L::N).next_multiple_of(L::N);
        }
        for part in parts {
            let end = &mut self.bins[part.bin as usize].end;
            spare.store::<L>(*end, packed.load(l, part.start as usize));
            part.start = *end as u32;
            *end += part.lanes.count_ones() as usize;
        }
        std::mem::swap(packed, spare);
    }

    /// The output at index `output` of a vector that has been shaded. Lanes that were not active get an active one's.
    #[inline(always)]
    pub(crate) fn result<L: Lanes>(&self, l: L, ticket: Ticket, output: usize) -> [L::F; 4] {
        let parts = &self.memory.parts;
        let mut result = self.unpack(l, parts[ticket.first_part as usize], output);
        for index in ticket.first_part + 1..ticket.end_part {
            let part = parts[index as usize];
            let lanes = L::M::from_bitmask(l, part.lanes.into());
            let values = self.unpack(l, part, output);
            result = four!(i => lanes.select(values[i], result[i]));
        }
        result
    }

    /// Moves a part's results back to their lanes.
    #[inline(always)]
    fn unpack<L: Lanes>(&self, l: L, part: Part, output: usize) -> [L::F; 4] {
        let values = self.memory.results.load(l, output, part.start as usize);
        if part.lanes == u16::MAX >> (MAX_LANES - L::N) {
            return values;
        }
        let expanding = (l.running_count(part.lanes.into()) - 1).max(0);
        four!(i => l.permute(values[i], expanding))
    }

    /// Empties the queue, after which no ticket is valid.
    pub(crate) fn clear(&mut self) {
        for bin in self.memory.used_bins.drain(..) {
            self.bins[bin as usize].count = 0;
        }
        self.memory.parts.clear();
        self.count = 0;
        if self.bins.len() > MOST_BINDINGS {
            self.bins.clear();
            self.memory.bin_of.clear();
            self.last_bin = None;
        }
    }

    /// Shades a list of samples, and hands `take` each one with its first output, in their order.
    pub(crate) fn shade_list(&mut self, samples: &[ShadeSample], take: &mut dyn FnMut(&ShadeSample, [f32; 4])) {
        dispatch(ShadeList { shader: self, samples, take });
    }
}

/// The kernel of [`Shader::shade`].
struct ShadeBatch<'a, 'b>(&'a mut Shader<'b>);

impl Kernel for ShadeBatch<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let shader = self.0;
        shader.sort_by_bin(l);
        let Memory { packed, results, used_bins, table, lit_vertices, wave, pages, .. } = &mut shader.memory;
        results.make_room(shader.shading.outputs.len(), shader.count + 2 * MAX_LANES * (used_bins.len() + 1));
        let wave = match wave.as_mut().and_then(|wave| wave.downcast_mut::<Wave<L>>()) {
            Some(wave) => wave,
            None => wave.insert(Box::new(Wave::new(l))).downcast_mut().expect("it has just been made"),
        };
        for &bin in &*used_bins {
            let Bin { binding, count, end } = &shader.bins[bin as usize];
            packed.repeat_last(l, *end);
            let mut unshaded: Range<usize> = end - count..*end;
            if binding.model == LightingModel::FixedFunction {
                let memory = (&mut *packed, &mut *table, &mut *lit_vertices, &mut *pages);
                fixed_function::shade(l, binding, unshaded, wave, memory, results);
                continue;
            }
            while !unshaded.is_empty() {
                let vectors = table.set_up(l, binding, packed, unshaded.clone());
                wave.shade(l, binding, table, (packed, unshaded.start), results, pages);
                unshaded.start += vectors * L::N;
            }
        }
    }
}

/// The kernel of [`Shader::shade_list`].
struct ShadeList<'a, 'b> {
    shader: &'a mut Shader<'b>,
    samples: &'a [ShadeSample],
    take: &'a mut dyn FnMut(&ShadeSample, [f32; 4]),
}

impl Kernel for ShadeList<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { shader, samples, take } = self;
        let mut tickets = Vec::new();
        for vector in samples.chunks(L::N) {
            let [x, y, keys, owners, triangles] = l.gather(
                #[inline(always)]
                |lane| {
                    let ShadeSample { position: [x, y], key, source } = vector[lane.min(vector.len() - 1)];
                    [x, y, key, f32::from_bits(source.owner), f32::from_bits(source.triangle as u32)]
                },
            );
            let primitives = PrimitiveIds { owners: owners.bitcast(), triangles: triangles.bitcast() };
            let active = (1 << vector.len()) - 1;
            tickets.push(shader.queue(l, SampleVector { position: [x, y], keys, primitives, active }));
        }
        shader.shade();
        for (vector, ticket) in samples.chunks(L::N).zip(tickets) {
            let result = shader.result(l, ticket, 0);
            for (lane, sample) in vector.iter().enumerate() {
                take(sample, four!(i => result[i][lane]));
            }
        }
        shader.clear();
    }
}
