//! The fragments of a tile that have lost the depth test by so little that they may yet win by the tie rule.

use super::planes::{Planes, beats};
use crate::screen::fragment::{FragmentSource, PrimitiveId};
use crate::screen::tie_margin::{GRAZING_REACH, KeyResolution, is_near_tie};
use crate::screen::tiling::SAMPLES;

/// The end of a sample's list.
const END: usize = usize::MAX;
/// The most entries of a sample's list that are searched for one to replace. The limit bounds the time, and has no
/// effect on the winner.
const MOST_SEARCHED: usize = 32;

/// A fragment that may yet win its sample by the tie rule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contender {
    /// The fragment's key.
    pub key: f32,
    /// The fragment's primitive.
    pub source: PrimitiveId,
    /// The greatest key that a grazing fragment contends with, and −∞ for any other fragment.
    pub grazing_reach: f32,
    /// The index of the sample's next contender, or [`END`].
    next: usize,
}

impl Contender {
    fn new(key: f32, source: PrimitiveId) -> Self {
        Self { key, source, grazing_reach: f32::NEG_INFINITY, next: END }
    }

    /// Whether the fragment is still in the running at a sample that holds `key`.
    pub(crate) fn contends_with(&self, key: f32) -> bool {
        is_near_tie(self.key, key) || self.grazing_reach >= key
    }

    fn is_grazing(&self) -> bool {
        self.grazing_reach != f32::NEG_INFINITY
    }
}

/// A linked list of contenders for each sample.
#[derive(Default)]
pub(crate) struct Contenders {
    /// How finely the keys of the view that is being drawn tell surfaces apart.
    pub resolution: KeyResolution,
    /// By place, where each list starts in `all`. This is empty until the first contender comes.
    firsts: Vec<usize>,
    /// The entries of all the lists.
    all: Vec<Contender>,
    /// The places that have any contender.
    places: Vec<u32>,
}

impl Contenders {
    /// The depth test for a fragment that is grazing, or nearly tied with what its sample holds. The winner is written,
    /// and the loser is kept if the tie rule could still favour it.
    #[inline]
    pub(crate) fn test(&mut self, planes: &mut Planes, place: usize, key: f32, origin: FragmentSource) {
        let held = Contender::new(planes.keys[place], planes.id(place));
        let own = Contender::new(key, origin.source);
        let wins = beats(key, own.source, held.key, held.source);
        if wins {
            planes.set(place, key, own.source);
        }
        let nearest = planes.keys[place];
        if is_near_tie(key, held.key) && !self.resolution.is_plain_tie(key, held.key) {
            self.add(place, if wins { held } else { own }, nearest);
        }
        // The tile does not remember which of its fragments are grazing, so those are kept even when they win.
        let grazing_reach = key + origin.grazing_key * GRAZING_REACH;
        if key.abs() < origin.grazing_key && grazing_reach >= nearest {
            self.add(place, Contender { grazing_reach, ..own }, nearest);
        }
    }

    /// Adds a contender to a sample that holds the key `nearest`. It replaces any that can no longer win, so
    /// that a deep stack of coplanar faces needs no more memory than it has different keys.
    #[inline]
    fn add(&mut self, place: usize, new: Contender, nearest: f32) {
        if self.firsts.is_empty() {
            self.firsts = vec![END; SAMPLES];
        }
        let first = self.firsts[place];
        let mut index = first;
        for _ in 0..MOST_SEARCHED {
            let Some(old) = self.all.get_mut(index) else { break };
            if !old.contends_with(nearest) {
                *old = Contender { next: old.next, ..new };
                return;
            }
            if !old.is_grazing() && !new.is_grazing() && self.resolution.is_plain_tie(old.key, new.key) {
                old.source = old.source.min(new.source);
                return;
            }
            index = old.next;
        }
        if first == END {
            self.places.push(place as u32);
        }
        self.firsts[place] = self.all.len();
        self.all.push(Contender { next: first, ..new });
    }

    /// Whether no sample has a contender.
    pub(crate) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// The places that have any contender.
    pub(crate) fn places(&self) -> impl Iterator<Item = usize> {
        self.places.iter().map(|&place| place as usize)
    }

    /// The contenders of one of the [`places`](Self::places).
    pub(crate) fn at(&self, place: usize) -> impl Iterator<Item = &Contender> {
        std::iter::successors(self.all.get(self.firsts[place]), |contender| self.all.get(contender.next))
    }

    /// Forgets all contenders, in a time that depends only on how many there are.
    pub(crate) fn clear(&mut self) {
        for place in self.places.drain(..) {
            self.firsts[place as usize] = END;
        }
        self.all.clear();
        // An unusually deep tile's memory is given back.
        self.all.shrink_to(2 * SAMPLES);
    }
}
