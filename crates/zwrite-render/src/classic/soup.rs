//! Triangles of any instances in an order of the caller's choosing, for hidden-surface methods that bring their own
//! visibility. They get the same clipping, snapping, fill rule and planes as in a [`View`](crate::View).

use bytemuck::Zeroable;
use glam::DVec3;
use zwrite_core::interrupt::{Pace, paced};
use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_core::{Compare, ExactTriangle, Point, Projection, three};
use zwrite_raster::{
    Bins, Cull, DepthTest, Fragment, Frustum, Instance, LargeTriangle, Packet, Pass, PrimitiveId, Rect, Run, STRIDE,
    Tested, Tile, Tiling, Transform, Triangles, WIDTH,
};

/// Projected triangles, in order.
pub struct TriangleSoup<'a> {
    projection: Projection,
    instances: &'a [Instance<'a>],
    transforms: Vec<Transform>,
    /// Three a triangle.
    positions: Vec<[f32; 4]>,
    faces: Vec<[u32; 3]>,
    /// Each triangle's instance and row, and whether it is all of that row and not just a piece.
    origins: Vec<(u32, u32, bool)>,
}

impl<'a> TriangleSoup<'a> {
    /// Every triangle that has an area and is finite, instance by instance and row by row.
    pub fn whole(projection: &Projection, instances: &'a [Instance<'a>]) -> Self {
        let mut soup = Self::empty(projection, instances);
        dispatch(Project(&mut soup));
        soup
    }

    /// No triangles yet.
    pub fn empty(projection: &Projection, instances: &'a [Instance<'a>]) -> Self {
        let transforms = instances.iter().map(|instance| Transform::new(projection, instance)).collect();
        Self {
            projection: *projection,
            instances,
            transforms,
            positions: Vec::new(),
            faces: Vec::new(),
            origins: Vec::new(),
        }
    }

    fn push(&mut self, corners: [[f32; 4]; 3], origin: (u32, u32, bool)) {
        let first = self.positions.len() as u32;
        self.positions.extend(corners);
        self.faces.push([first, first + 1, first + 2]);
        self.origins.push(origin);
    }

    /// Adds a piece of a triangle, wound as that is, with its corners in the mesh's coordinates.
    pub fn push_piece(&mut self, instance: usize, triangle: usize, corners: [DVec3; 3]) {
        let points = self.transforms[instance].project_exactly(corners).corners;
        self.push(
            points.map(|p| [p.x, p.y, p.k, p.w].map(|value| value as f32)),
            (instance as u32, triangle as u32, false),
        );
    }

    /// Adds triangle `index` of another soup of the same instances.
    pub fn push_from(&mut self, other: &TriangleSoup, index: usize) {
        self.push(other.positions.as_chunks().0[index], other.origins[index]);
    }

    /// Each triangle's instance and row, and its corners' depths.
    pub fn triangles(&self) -> impl ExactSizeIterator<Item = (usize, usize, [f32; 3])> {
        let depth = |corner: [f32; 4]| if self.projection.orthographic { -corner[2] } else { corner[3] };
        let corners = self.positions.as_chunks::<3>().0.iter();
        self.origins
            .iter()
            .zip(corners)
            .map(move |(origin, corners)| (origin.0 as usize, origin.1 as usize, corners.map(depth)))
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.positions[..]) + size_of_val(&self.faces[..]) + size_of_val(&self.origins[..])
    }

    /// The source of a triangle of this soup, unless the pass leaves it out.
    fn source(&self, own: PrimitiveId, pass: Pass) -> Option<PrimitiveId> {
        let (instance, triangle, _) = self.origins[own.triangle()];
        let back = own.is_back() ^ self.transforms[instance as usize].mirrors;
        let drawn = self.instances[instance as usize].groups.draws(triangle as usize, back, pass.groups, pass.cull);
        (drawn && pass.cull.lanes(back.into()) & 1 == 0).then(|| PrimitiveId::new(instance, triangle as i32, back))
    }

    fn with_triangles<R>(&self, work: impl FnOnce(Triangles) -> R) -> R {
        let exact = |index: usize| match self.origins[index] {
            (instance, triangle, true) => {
                let corners = self.instances[instance as usize].geometry.triangle(triangle as usize);
                self.transforms[instance as usize].project_exactly(corners)
            }
            _ => {
                let piece = self.positions.as_chunks::<3>().0[index].map(|corner| corner.map(f64::from));
                ExactTriangle { corners: piece.map(|[x, y, k, w]| Point { x, y, w, k }), edge_on_from: None }
            }
        };
        let (positions, faces, scissor) = (&self.positions[..], &self.faces[..], Rect::of_size(self.projection.size));
        let frustum = Frustum::of(&self.projection);
        work(Triangles {
            positions,
            faces,
            viewport: [[1.0, 0.0]; 2],
            exact: Some(&exact),
            frustum,
            cull: Cull::None,
            scissor,
        })
    }

    /// Calls `take` with every fragment that is not beyond the far plane. Its place is its pixel's number, row by row.
    /// A pixel gets its fragments in the order of their triangles.
    pub fn fragments(&self, pass: Pass, mut take: impl FnMut(Fragment)) {
        let ([width, height], empty) = (self.projection.size, self.projection.empty_key());
        let tiling = Tiling::new(width, height, 1, 1);
        let mut take = |runs: &mut [Run], tile: &mut Tile| {
            for (run, source) in runs.iter().filter_map(|run| Some((run, self.source(run.source, pass)?))) {
                let (x, y) = (tile.rect.x + run.place as usize % STRIDE, tile.rect.y + run.place as usize / STRIDE);
                let moved = |fragment: Fragment| Fragment {
                    place: fragment.place - run.place + (y * width + x) as u32,
                    source,
                    ..fragment
                };
                run.fragments().filter(|fragment| fragment.key > empty).map(moved).for_each(&mut take);
            }
        };
        self.with_triangles(|triangles| {
            let bins = Bins::new(&[triangles], &tiling);
            for index in 0..tiling.count() {
                Tile::with(|tile| {
                    tile.clear(tiling.rect(index), empty);
                    let mut sink = Tested::<false>::new(tile, DepthTest::only(Compare::Always), Some(&mut take));
                    bins.runs(index).for_each(|run| triangles.draw(0, run, tiling.rect(index), &mut sink));
                    sink.finish();
                });
            }
        });
    }

    /// The triangles that may cover a sample, clipped and set up but not filled.
    pub fn set_up(&self, pass: Pass) -> Vec<LargeTriangle> {
        let (mut whole, image) = (Vec::new(), Rect::of_size(self.projection.size));
        let tiling = Tiling { image: self.projection.size, tile: [zwrite_core::MAX_IMAGE_SIZE; 2] };
        self.with_triangles(|triangles| {
            Tile::with(|tile| {
                let mut sink = Tested::<false>::new(tile, DepthTest::only(Compare::Always), None);
                sink.whole = Some(&mut whole);
                Bins::new(&[triangles], &tiling).runs(0).for_each(|run| triangles.draw(0, run, image, &mut sink));
            });
        });
        paced(whole)
            .filter_map(|wide| Some(LargeTriangle { source: self.source(wide.source, pass)?, ..wide }))
            .collect()
    }
}

struct Project<'a, 'b>(&'a mut TriangleSoup<'b>);

impl Kernel for Project<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let soup = self.0;
        let [mut gathered, mut projected] = [Packet::zeroed(); 2];
        let mut pace = Pace::default();
        for (index, instance) in soup.instances.iter().enumerate() {
            let (transform, count) = (soup.transforms[index], instance.geometry.len());
            for start in (0..count).step_by(WIDTH) {
                pace.count(WIDTH);
                let rows = std::array::from_fn(|lane| (start + lane).min(count - 1) as i32);
                transform.gather(l, instance.geometry, &rows, &mut gathered);
                let packet = transform.prepare(l, instance.geometry, (&gathered, &rows), &mut projected);
                for first in (0..WIDTH).step_by(L::N) {
                    let corners = transform.corners(l, instance.geometry, packet, first);
                    for (lane, row) in (start + first..count).take(L::N).enumerate() {
                        if instance.bvh.skipped() == 0 || instance.geometry.is_drawable(row) {
                            let corners = three!(i => {
                                let Point { x, y, k, w } = &corners[i];
                                [x[lane], y[lane], k[lane], w[lane]]
                            });
                            soup.push(corners, (index as u32, row as u32, true));
                        }
                    }
                }
            }
        }
    }
}
