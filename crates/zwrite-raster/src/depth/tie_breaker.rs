//! Settles near ties from the triangles themselves, in `f64`.
//!
//! The tie rule keeps coplanar faces from z-fighting: of the fragments that lie in one plane with the nearest, the one
//! with the least [`PrimitiveId`] wins. Faces that are truly apart are ordered by their exact depths.

use std::cmp::Ordering;

use zwrite_core::{Projection, Rays};

use super::surface::{Surface, SurfacePoint};
use crate::instance::Instance;
use crate::screen::depth_plane::OVERSHOOT;
use crate::screen::fragment::PrimitiveId;
use crate::screen::primitive_cache::PrimitiveCache;
use crate::screen::tie_margin::{KeyResolution, MOST_NEAR_SHARE, is_near_tie};
use crate::tile::buffer::Tile;
use crate::tile::contenders::Contender;

/// Fragments whose keys differ by more than this share are taken to be of different planes. The limit is
/// empirical: it is 64 times the widest near tie, which leaves room for grazing fragments, and spares most the `f64`
/// work.
const WIDEST_DOUBT: f32 = 1.0 / 256.0;

/// Compares the fragments of one view. Positions are on its projection's image.
pub struct TieBreaker<'a> {
    instances: &'a [Instance<'a>],
    projection: Projection,
    rays: Rays,
    resolution: KeyResolution,
    /// The surfaces of the triangles that were met lately. The cache is made at the first near tie.
    surfaces: Option<Box<PrimitiveCache<Surface>>>,
    /// Room for one sample's fragments.
    points: Vec<(SurfacePoint, PrimitiveId)>,
}

/// The primitive IDs that [`TieBreaker::front_to_back`] has sorted.
pub struct SortedTies<'a>(std::slice::Iter<'a, (SurfacePoint, PrimitiveId)>);

impl Iterator for SortedTies<'_> {
    type Item = PrimitiveId;

    fn next(&mut self) -> Option<PrimitiveId> {
        self.0.next().map(|&(_, id)| id)
    }
}

impl<'a> TieBreaker<'a> {
    /// A tie breaker for the fragments of `instances`, whose poses lead to the camera axes of `projection`.
    pub fn new(projection: &Projection, instances: &'a [Instance<'a>]) -> Self {
        Self {
            instances,
            projection: *projection,
            rays: projection.rays(),
            resolution: KeyResolution::of(projection),
            surfaces: None,
            points: Vec::new(),
        }
    }

    #[inline]
    fn surface(&mut self, id: PrimitiveId) -> &Surface {
        let make = || Surface::new(&self.instances[id.instance()], id.triangle(), &self.projection, &self.rays);
        self.surfaces.get_or_insert_default().get(id, make)
    }

    /// Whether two triangles lie in one plane at a sample.
    pub fn coincide(&mut self, position: [f32; 2], a: PrimitiveId, b: PrimitiveId) -> bool {
        let point = self.surface(a).at(position);
        a == b || point.coincides_with(&self.surface(b).at(position), &self.projection)
    }

    /// Orders two fragments of a sample for the depth test. Each is a key and a primitive ID. The nearer is the
    /// greater, and fragments that lie in one plane are equal.
    #[inline]
    pub fn compare(&mut self, position: [f32; 2], a: (f32, PrimitiveId), b: (f32, PrimitiveId)) -> Ordering {
        let (a_key, a_id) = a;
        let (b_key, b_id) = b;
        let is_close = (a_key - b_key).abs() <= a_key.abs() * WIDEST_DOUBT;
        if !is_close || self.resolution.is_plain_tie(a_key, b_key) {
            a_key.total_cmp(&b_key)
        } else if self.coincide(position, a_id, b_id) {
            Ordering::Equal
        } else if is_near_tie(a_key, b_key) {
            let exact_key = self.surface(a_id).at(position).key;
            exact_key.total_cmp(&self.surface(b_id).at(position).key)
        } else {
            a_key.total_cmp(&b_key)
        }
    }

    /// Sorts the primitives of some nearly tied fragments of a sample, nearest first. Those of one plane come in the
    /// order of their IDs.
    pub fn front_to_back<I: Iterator<Item = PrimitiveId>>(&mut self, position: [f32; 2], ids: I) -> SortedTies<'_> {
        self.intersect(position, ids);
        self.points.sort_unstable_by(|(a, a_id), (b, b_id)| b.key.total_cmp(&a.key).then(a_id.cmp(b_id)));
        let mut rest = &mut self.points[..];
        while let [(nearest, _), behind @ ..] = rest {
            let tied = behind.iter().take_while(|(point, _)| nearest.coincides_with(point, &self.projection)).count();
            let (plane, behind) = rest.split_at_mut(1 + tied);
            plane.sort_unstable_by_key(|&(_, id)| id);
            rest = behind;
        }
        SortedTies(self.points.iter())
    }

    /// Fills `points` with where a sample's ray meets each of some triangles.
    #[inline]
    fn intersect(&mut self, position: [f32; 2], ids: impl Iterator<Item = PrimitiveId>) {
        self.points.clear();
        for id in ids {
            let point = self.surface(id).at(position);
            self.points.push((point, id));
        }
    }

    /// The tie rule: the least ID of the primitives that lie in one plane with the nearest or, `from_back`, with the
    /// farthest.
    #[inline]
    fn winner(&mut self, position: [f32; 2], ids: impl Iterator<Item = PrimitiveId>, from_back: bool) -> PrimitiveId {
        self.intersect(position, ids);
        let mut best = &self.points[0].0;
        let mut best_id = self.points[0].1;
        for (point, id) in &self.points[1..] {
            let lead = if from_back { best.key - point.key } else { point.key - best.key };
            if lead > 0.0 || lead == 0.0 && *id < best_id {
                best = point;
                best_id = *id;
            }
        }
        let coplanar = self.points.iter().filter(|(point, _)| best.coincides_with(point, &self.projection));
        coplanar.fold(best_id, |least, &(_, id)| least.min(id))
    }

    /// Gives each sample of a tile that has contenders the primitive ID that wins by the tie rule. No key changes.
    ///
    /// By place, `position` says where a sample lies, and `limit` gives the key that its fragments must exceed. If
    /// `from_back`, the tile holds negated keys, so that the farthest fragments have won.
    pub fn settle(
        &mut self,
        tile: &mut Tile,
        position: impl Fn(usize) -> [f32; 2],
        limit: impl Fn(usize) -> f32,
        from_back: bool,
    ) {
        let mut fragments = Vec::new();
        for place in tile.contenders.places() {
            let nearest = tile.planes.keys[place];
            let holder = tile.planes.id(place);
            if nearest <= limit(place) || self.is_settled_by_key(holder, nearest) {
                continue;
            }
            fragments.clear();
            for contender in tile.contenders.at(place) {
                // A key at the limit is only what the sample held before any fragment came.
                if contender.source == holder || contender.key <= limit(place) {
                    continue;
                }
                if self.still_contends(contender, nearest, from_back) {
                    fragments.push((contender.key, contender.source));
                }
            }
            if fragments.is_empty() {
                continue;
            }
            fragments.push((nearest, holder));
            self.merge_plain_ties(&mut fragments);
            let winner = self.winner(position(place), fragments.iter().map(|&(_, id)| id), from_back);
            tile.planes.set(place, nearest, winner);
        }
        tile.contenders.clear();
    }

    /// Whether a primitive is a point or a segment, which has no plane to share, and `key` is fine enough to decide
    /// alone.
    #[inline]
    fn is_settled_by_key(&self, id: PrimitiveId, key: f32) -> bool {
        self.resolution.is_fine(key) && !self.instances[id.instance()].geometry.style().has_planes()
    }

    /// Whether a contender takes part in the tie at a sample whose final key is `nearest`.
    #[inline]
    fn still_contends(&mut self, contender: &Contender, nearest: f32, from_back: bool) -> bool {
        contender.contends_with(nearest)
            && !self.is_settled_by_key(contender.source, nearest)
            && (is_near_tie(contender.key, nearest) || from_back || self.escapes_culling(contender.source, nearest))
    }

    /// Of two or more fragments, keeps only the least ID for each key that makes a plain tie. While drawing, such ties
    /// were settled on the spot or not, depending on the order. After this they all are.
    #[inline]
    fn merge_plain_ties(&self, fragments: &mut Vec<(f32, PrimitiveId)>) {
        if fragments.len() > 2 || fragments[0].0 == fragments[1].0 {
            fragments.sort_unstable_by(|(a, a_id), (b, b_id)| a.total_cmp(b).then(a_id.cmp(b_id)));
            fragments.dedup_by(|(later, _), (earlier, _)| self.resolution.is_plain_tie(*later, *earlier));
        }
    }

    /// Whether a triangle's box is sure not to have been culled by a sample that holds `key`. A grazing fragment can
    /// reach further than its box allows for, and must not contend there, or culling would change the picture.
    fn escapes_culling(&mut self, id: PrimitiveId, key: f32) -> bool {
        let most = self.surface(id).key_range[1];
        most + most.abs() * f64::from(OVERSHOOT + MOST_NEAR_SHARE) >= f64::from(key)
    }
}
