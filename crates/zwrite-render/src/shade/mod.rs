//! What a surface looks like at a sample, from its triangle alone: deferred shading.
//!
//! Work is done a vector of samples at a time. Samples in one vector share an instance and a material, but may each have
//! their own triangle, and a sample gets the same bits whichever others it is shaded with.

mod brdf;
mod patch;
pub(crate) mod texture;
pub(crate) mod vector;

use zwrite_raster::{Fragment, Kernel, Lanes, Source, dispatch};

use crate::color::Illumination;
use crate::optics::Sight;
use crate::stage::Stage;
pub(crate) use patch::{Patch, Subject};

/// What is wanted of a surface: up to four numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Want {
    /// Alpha, less the material's cutoff, last.
    Solidity,
    /// Linear base colour, and alpha.
    Albedo,
    /// The shading normal.
    Normal,
    /// Lit, exposed and clamped linear colour, and alpha.
    Lit,
}

/// A sample to shade.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spot {
    /// On the shader's projection.
    pub position: [f32; 2],
    pub key: f32,
    pub source: Source,
}

/// Shades samples of one sight.
pub(crate) struct Shader<'a> {
    pub stage: &'a Stage<'a>,
    pub sight: &'a Sight<'a>,
    pub illumination: Option<&'a Illumination>,
    spots: Vec<Spot>,
    /// Each spot's instance and material, and its place in the list.
    order: Vec<(u64, u32)>,
    results: Vec<[f32; 4]>,
    subject: Option<Subject<'a>>,
}

impl<'a> Shader<'a> {
    pub(crate) fn new(stage: &'a Stage<'a>, sight: &'a Sight<'a>, illumination: Option<&'a Illumination>) -> Self {
        Self { stage, sight, illumination, spots: Vec::new(), order: Vec::new(), results: Vec::new(), subject: None }
    }

    /// The instance and material of a source.
    #[inline(always)]
    pub(crate) fn subject(&mut self, source: Source) -> &Subject<'a> {
        let (instance, stage) = (source.instance(), self.stage);
        let material = stage.prepared.look(instance).shape.surface().material_of(source.triangle());
        match &mut self.subject {
            Some(subject) if subject.instance == instance => subject.material = material,
            held => *held = Some(Subject::new(stage, self.sight, self.illumination, instance, material)),
        }
        self.subject.as_ref().expect("it was just set")
    }

    /// Shades any spots, and gives the results in their order.
    pub(crate) fn shade(&mut self, spots: &[Spot], want: Want) -> &[[f32; 4]] {
        self.order.clear();
        self.order.extend(spots.iter().zip(0..).map(|(spot, index)| {
            let (instance, triangle) = (spot.source.instance(), spot.source.triangle());
            (
                (instance as u64) << 32
                    | self.stage.prepared.look(instance).shape.surface().material_of(triangle) as u64,
                index,
            )
        }));
        self.order.sort_by_key(|entry| entry.0);
        self.results.resize(spots.len(), [0.0; 4]);
        dispatch(List { shader: self, spots, want });
        &self.results
    }

    /// The same for fragments of the sight's own samples.
    pub(crate) fn shade_fragments(&mut self, fragments: &[Fragment], want: Want) -> &[[f32; 4]] {
        let mut spots = std::mem::take(&mut self.spots);
        spots.clear();
        spots.extend(fragments.iter().map(|fragment| Spot {
            position: self.sight.position(fragment.place as usize),
            key: fragment.key,
            source: fragment.source,
        }));
        self.shade(&spots, want);
        self.spots = spots;
        &self.results
    }

    /// Takes out the fragments, all of cut-out materials, that are holes.
    pub(crate) fn drop_holes(&mut self, fragments: &mut Vec<Fragment>) {
        if !fragments.is_empty() {
            let mut solidity = self.shade_fragments(fragments, Want::Solidity).iter();
            fragments.retain(|_| solidity.next().is_some_and(|solidity| solidity[3] >= 0.0));
        }
    }
}

struct List<'a, 'b> {
    shader: &'a mut Shader<'b>,
    spots: &'a [Spot],
    want: Want,
}

impl Kernel for List<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { shader, spots, want } = self;
        let (order, mut results) = (std::mem::take(&mut shader.order), std::mem::take(&mut shader.results));
        for group in order.chunk_by(|a, b| a.0 == b.0) {
            let subject = shader.subject(spots[group[0].1 as usize].source);
            let (mut patch, mut held) = (Patch::blank(l), [u32::MAX; 16]);
            for entries in group.chunks(L::N) {
                let (mut triangles, mut values) = ([0; 16], [[0.0; 4]; 16]);
                for lane in 0..L::N {
                    let spot = &spots[entries[lane.min(entries.len() - 1)].1 as usize];
                    (triangles[lane], values[lane]) =
                        (spot.source.triangle() as u32, [spot.position[0], spot.position[1], spot.key, 0.0]);
                }
                if triangles[..L::N] != held[..L::N] {
                    patch.load(l, subject, &triangles, want);
                    held = triangles;
                }
                let [x, y, keys, _] = l.gather(
                    #[inline(always)]
                    |lane| values[lane],
                );
                let shaded = patch.shade(l, subject, [x, y], keys, want);
                for (lane, entry) in entries.iter().enumerate() {
                    results[entry.1 as usize] = zwrite_raster::four!(i => shaded[i][lane % L::N]);
                }
            }
        }
        (shader.order, shader.results) = (order, results);
    }
}
