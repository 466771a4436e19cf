//! Settles near ties from the triangles themselves, in `f64`.

use std::cmp::Ordering;

use zwrite_core::{Projection, Rays};

use super::surface::{Surface, SurfacePoint};
use crate::instance::Instance;
use crate::screen::depth_plane::OVERSHOOT;
use crate::screen::fragment::PrimitiveId;
use crate::screen::primitive_cache::PrimitiveCache;
use crate::screen::tie_margin::{MOST_NEAR_SHARE, Resolution, is_near_tie};
use crate::tile::buffer::Tile;

/// Fragments whose keys differ by more than this share are not compared exactly.
const WIDEST_DOUBT: f32 = 1.0 / 256.0;

/// Compares the fragments of one view. Positions are on its projection's image.
pub struct TieBreaker<'a> {
    instances: &'a [Instance<'a>],
    projection: Projection,
    rays: Rays,
    resolution: Resolution,
    /// Made when the first near tie is met.
    surfaces: Option<Box<PrimitiveCache<Surface>>>,
    /// Room for one sample's fragments.
    points: Vec<(SurfacePoint, PrimitiveId)>,
}

/// What [`TieBreaker::front_to_back`] gives.
pub struct SortedTies<'a>(std::slice::Iter<'a, (SurfacePoint, PrimitiveId)>);

impl Iterator for SortedTies<'_> {
    type Item = PrimitiveId;

    fn next(&mut self) -> Option<PrimitiveId> {
        self.0.next().map(|&(_, source)| source)
    }
}

impl<'a> TieBreaker<'a> {
    /// For instances in a projection's camera axes.
    pub fn new(projection: &Projection, instances: &'a [Instance<'a>]) -> Self {
        Self {
            instances,
            projection: *projection,
            rays: projection.rays(),
            resolution: Resolution::of(projection),
            surfaces: None,
            points: Vec::new(),
        }
    }

    #[inline]
    fn surface(&mut self, source: PrimitiveId) -> &Surface {
        let make = || Surface::new(&self.instances[source.instance()], source.triangle(), &self.projection, &self.rays);
        self.surfaces.get_or_insert_default().get(source, make)
    }

    /// Whether two triangles lie in one plane at a sample.
    pub fn coincide(&mut self, position: [f32; 2], a: PrimitiveId, b: PrimitiveId) -> bool {
        let point = self.surface(a).at(position);
        a == b || point.coincides_with(&self.surface(b).at(position), &self.projection)
    }

    /// How the depth test should find two fragments of a sample, each a key and a source. The nearer is the greater,
    /// and those that lie in one plane are equal.
    #[inline]
    pub fn compare(&mut self, position: [f32; 2], a: (f32, PrimitiveId), b: (f32, PrimitiveId)) -> Ordering {
        let is_in_doubt = (a.0 - b.0).abs() <= a.0.abs() * WIDEST_DOUBT && !self.resolution.is_plain_tie(a.0, b.0);
        if !is_in_doubt {
            a.0.total_cmp(&b.0)
        } else if self.coincide(position, a.1, b.1) {
            Ordering::Equal
        } else if is_near_tie(a.0, b.0) {
            let exact_key = self.surface(a.1).at(position).key;
            exact_key.total_cmp(&self.surface(b.1).at(position).key)
        } else {
            a.0.total_cmp(&b.0)
        }
    }

    /// The sources of some nearly tied fragments of a sample from the front, with those of one plane in the order of the
    /// tie rule.
    pub fn front_to_back<I: Iterator<Item = PrimitiveId>>(&mut self, position: [f32; 2], sources: I) -> SortedTies<'_> {
        self.meet(position, sources);
        self.points.sort_unstable_by(|a, b| b.0.key.total_cmp(&a.0.key).then(a.1.cmp(&b.1)));
        let mut rest = &mut self.points[..];
        while let [(nearest, _), behind @ ..] = rest {
            let tied = behind.iter().take_while(|(point, _)| nearest.coincides_with(point, &self.projection)).count();
            let (plane, behind) = rest.split_at_mut(1 + tied);
            plane.sort_unstable_by_key(|&(_, source)| source);
            rest = behind;
        }
        SortedTies(self.points.iter())
    }

    /// Finds where a sample's ray meets each of some triangles.
    #[inline]
    fn meet(&mut self, position: [f32; 2], sources: impl Iterator<Item = PrimitiveId>) {
        self.points.clear();
        for source in sources {
            let point = self.surface(source).at(position);
            self.points.push((point, source));
        }
    }

    /// The least source of those that lie in one plane with the nearest or, `from_back`, with the farthest.
    #[inline]
    fn winner(
        &mut self,
        position: [f32; 2],
        sources: impl Iterator<Item = PrimitiveId>,
        from_back: bool,
    ) -> PrimitiveId {
        self.meet(position, sources);
        let mut nearest = &self.points[0];
        for other in &self.points[1..] {
            let lead = if from_back { nearest.0.key - other.0.key } else { other.0.key - nearest.0.key };
            if lead > 0.0 || lead == 0.0 && other.1 < nearest.1 {
                nearest = other;
            }
        }
        let tied = self.points.iter().filter(|(point, _)| nearest.0.coincides_with(point, &self.projection));
        tied.fold(nearest.1, |least, &(_, source)| least.min(source))
    }

    /// Gives each sample of a tile that has contenders to its rightful source.
    ///
    /// By place, `position` says where a sample lies, and `floor` gives the key that its fragments must exceed. If
    /// `from_back`, the tile holds negated keys, so that the farthest fragments have won.
    pub fn settle(
        &mut self,
        tile: &mut Tile,
        position: impl Fn(usize) -> [f32; 2],
        floor: impl Fn(usize) -> f32,
        from_back: bool,
    ) {
        let mut fragments = Vec::new();
        for place in tile.contenders.places() {
            let nearest = tile.planes.keys[place];
            let holder = tile.planes.source(place);
            // A point has no plane to share, so its key alone decides, unless that is too coarse.
            let instances = self.instances;
            let is_fine = self.resolution.is_fine(nearest);
            let is_settled =
                |source: PrimitiveId| is_fine && instances[source.instance()].geometry.splat_size().is_some();
            if nearest <= floor(place) || is_settled(holder) {
                continue;
            }
            fragments.clear();
            for contender in tile.contenders.at(place) {
                // What was at the floor when a fragment came was the sample's limit, and no fragment.
                if contender.source == holder || contender.key <= floor(place) || !contender.contends_with(nearest) {
                    continue;
                }
                if is_settled(contender.source) {
                    continue;
                }
                if is_near_tie(contender.key, nearest) || from_back || self.escapes_culling(contender.source, nearest) {
                    fragments.push((contender.key, contender.source));
                }
            }
            if fragments.is_empty() {
                continue;
            }
            fragments.push((nearest, holder));
            // Plain ties were settled on the spot or not, depending on the order of drawing. Now all are.
            if fragments.len() > 2 || fragments[0].0 == nearest {
                fragments.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
                fragments.dedup_by(|later, earlier| self.resolution.is_plain_tie(later.0, earlier.0));
            }
            let winner = self.winner(position(place), fragments.iter().map(|&(_, source)| source), from_back);
            tile.planes.set(place, nearest, winner);
        }
        tile.contenders.clear();
    }

    /// Whether a triangle's box is sure not to have been culled by a sample that holds `key`. A grazing fragment can
    /// reach further than its box allows for, and must not contend there, or culling would change the picture.
    fn escapes_culling(&mut self, source: PrimitiveId, key: f32) -> bool {
        let most = self.surface(source).key_range[1];
        most + most.abs() * f64::from(OVERSHOOT + MOST_NEAR_SHARE) >= f64::from(key)
    }
}
