//! A triangle soup: the projected triangles of all instances in one list, in an order of the caller's choosing.
//!
//! The classic methods bring their own visibility, and take from here the same clipping, snapping, fill rule and depth
//! planes as the deferred z-buffer has.

use bytemuck::Zeroable;
use glam::DVec3;
use zwrite_core::interrupt::{Pace, paced};
use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_core::{Compare, ExactTriangle, Point, Projection, three};
use zwrite_raster::{
    Bins, Cull, DepthTest, Fragment, Frustum, Grids, Instance, LargeTriangle, OrderedSink, Packet, Pass, PrimitiveId,
    Rect, Run, STRIDE, Tile, Tiling, Transform, Triangles, WIDTH,
};

/// Projected triangles, in the order in which they are rasterised.
pub(super) struct TriangleSoup<'a> {
    projection: Projection,
    instances: &'a [Instance<'a>],
    /// Each instance's transform from its mesh to the image.
    transforms: Vec<Transform>,
    /// The x, y, k and w of a homogeneous [`Point`] for each corner, three to a triangle.
    positions: Vec<[f32; 4]>,
    /// The index buffer that the rasteriser needs: 0, 1, 2, and so on.
    faces: Vec<[u32; 3]>,
    origins: Vec<Origin>,
}

/// The scene's triangle that a triangle of a soup comes from.
#[derive(Clone, Copy)]
struct Origin {
    instance: u32,
    /// The triangle's index in the instance's mesh.
    row: u32,
    /// Whether the soup's triangle is all of the scene's, and not a piece cut from it.
    is_whole: bool,
}

/// What the sorting methods need to know of a triangle in a soup.
#[derive(Clone, Copy)]
pub(super) struct SoupTriangle {
    /// The index of the triangle's instance.
    pub instance: usize,
    /// The triangle's index in the instance's mesh.
    pub row: usize,
    /// The corners' depths along the camera's axis.
    pub depths: [f32; 3],
}

impl<'a> TriangleSoup<'a> {
    /// The soup of every triangle that has an area and is finite, instance by instance and row by row.
    pub(super) fn whole(projection: &Projection, instances: &'a [Instance<'a>]) -> Self {
        let mut soup = Self::empty(projection, instances);
        dispatch(ProjectAll(&mut soup));
        soup
    }

    /// A soup with no triangles yet.
    pub(super) fn empty(projection: &Projection, instances: &'a [Instance<'a>]) -> Self {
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

    fn push(&mut self, corners: [[f32; 4]; 3], origin: Origin) {
        debug_assert!(u32::try_from(self.positions.len() + 3).is_ok(), "the methods' limits keep indices in a u32");
        let first = self.positions.len() as u32;
        self.positions.extend(corners);
        self.faces.push([first, first + 1, first + 2]);
        self.origins.push(origin);
    }

    /// Adds a piece of an instance's triangle `row`. The corners are in the mesh's coordinates, and wound as the
    /// triangle is.
    pub(super) fn push_piece(&mut self, instance: usize, row: usize, corners: [DVec3; 3]) {
        let projected = self.transforms[instance].project_exactly(corners).corners;
        let positions = projected.map(|Point { x, y, k, w }| [x as f32, y as f32, k as f32, w as f32]);
        self.push(positions, Origin { instance: instance as u32, row: row as u32, is_whole: false });
    }

    /// Adds triangle `index` of another soup of the same instances.
    pub(super) fn push_from(&mut self, other: &TriangleSoup, index: usize) {
        debug_assert_eq!(self.instances.len(), other.instances.len());
        self.push(other.corners()[index], other.origins[index]);
    }

    /// The positions, grouped by triangle.
    fn corners(&self) -> &[[[f32; 4]; 3]] {
        self.positions.as_chunks().0
    }

    /// The triangles, in order.
    pub(super) fn triangles(&self) -> impl ExactSizeIterator<Item = SoupTriangle> {
        let depth = |[_, _, k, w]: [f32; 4]| if self.projection.orthographic { -k } else { w };
        self.origins.iter().zip(self.corners()).map(move |(origin, corners)| SoupTriangle {
            instance: origin.instance as usize,
            row: origin.row as usize,
            depths: corners.map(depth),
        })
    }

    /// The bytes of memory that the triangles take.
    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.positions[..]) + size_of_val(&self.faces[..]) + size_of_val(&self.origins[..])
    }

    /// Turns the primitive ID of a soup's triangle into that of the scene's, or `None` if the pass culls it.
    fn scene_primitive(&self, in_soup: PrimitiveId, pass: Pass) -> Option<PrimitiveId> {
        let Origin { instance, row, .. } = self.origins[in_soup.triangle()];
        let is_back = in_soup.is_back() ^ self.transforms[instance as usize].mirrors;
        let is_in_pass = self.instances[instance as usize].groups.draws(row as usize, is_back, pass.groups, pass.cull);
        let is_culled = pass.cull.lanes(is_back.into()) & 1 != 0;
        (is_in_pass && !is_culled).then(|| PrimitiveId::new(instance, row as i32, is_back))
    }

    /// A triangle's corners in `f64`, for clipping. A whole triangle is projected again, and a piece is widened.
    fn exact_triangle(&self, index: usize) -> ExactTriangle {
        let Origin { instance, row, is_whole } = self.origins[index];
        if is_whole {
            let corners = self.instances[instance as usize].geometry.triangle(row as usize);
            return self.transforms[instance as usize].project_exactly(corners);
        }
        let widened = self.corners()[index].map(|corner| corner.map(f64::from));
        ExactTriangle { corners: widened.map(|[x, y, k, w]| Point { x, y, w, k }), edge_on_from: None }
    }

    /// Calls `work` with the soup in the form that the rasteriser takes.
    fn with_triangles<R>(&self, work: impl FnOnce(Triangles) -> R) -> R {
        work(Triangles {
            positions: &self.positions,
            faces: &self.faces,
            // The positions are in pixels already.
            viewport: [[1.0, 0.0]; 2],
            exact: Some(&|index| self.exact_triangle(index)),
            frustum: Frustum::of(&self.projection),
            // Culling depends on each triangle's instance, so `scene_primitive` does it.
            cull: Cull::None,
            scissor: Rect::of_size(self.projection.size),
        })
    }

    /// Rasterises the soup, and calls `emit` with every fragment that is not beyond the far plane. A fragment's place
    /// is its pixel's index, row by row. Each pixel gets its fragments in the order of their triangles.
    pub(super) fn for_each_fragment(&self, pass: Pass, mut emit: impl FnMut(Fragment)) {
        let [width, height] = self.projection.size;
        let empty_key = self.projection.empty_key();
        let tiling = Tiling::new(width, height, 1, 1);
        let mut emit_runs = |runs: &mut [Run], grids: &mut Grids| {
            let tile = grids.tile(0);
            for run in runs.iter() {
                let Some(source) = self.scene_primitive(run.source, pass) else { continue };
                let x = tile.rect.x + run.place as usize % STRIDE;
                let y = tile.rect.y + run.place as usize / STRIDE;
                let first_pixel = (y * width + x) as u32;
                for fragment in run.fragments().filter(|fragment| fragment.key > empty_key) {
                    let lane = fragment.place - run.place;
                    emit(Fragment { place: first_pixel + lane, key: fragment.key, source });
                }
            }
        };
        self.with_triangles(|triangles| {
            let bins = Bins::new(&[triangles], &tiling);
            for index in 0..tiling.count() {
                Tile::with(|tile| {
                    tile.clear(tiling.rect(index), empty_key);
                    let mut sink =
                        OrderedSink::<false>::new(tile, DepthTest::only(Compare::Always), Some(&mut emit_runs));
                    bins.runs(index).for_each(|run| triangles.draw(0, run, tiling.rect(index), &mut sink));
                    sink.finish();
                });
            }
        });
    }

    /// The triangles that may cover a sample, clipped, snapped and given depth planes, but not rasterised.
    pub(super) fn set_up(&self, pass: Pass) -> Vec<LargeTriangle> {
        let image = Rect::of_size(self.projection.size);
        let one_tile = Tiling { image: self.projection.size, tile: [zwrite_core::MAX_IMAGE_SIZE; 2] };
        let mut set_up = Vec::new();
        self.with_triangles(|triangles| {
            Tile::with(|tile| {
                let mut sink = OrderedSink::<false>::new(tile, DepthTest::only(Compare::Always), None);
                sink.whole = Some(&mut set_up);
                Bins::new(&[triangles], &one_tile).runs(0).for_each(|run| triangles.draw(0, run, image, &mut sink));
            });
        });
        let in_scene = |triangle: LargeTriangle| {
            let source = self.scene_primitive(triangle.source, pass)?;
            Some(LargeTriangle { source, ..triangle })
        };
        paced(set_up).filter_map(in_scene).collect()
    }
}

/// The kernel that fills a soup with its instances' drawable triangles, projected a packet at a time.
struct ProjectAll<'a, 'b>(&'a mut TriangleSoup<'b>);

impl Kernel for ProjectAll<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let soup = self.0;
        let mut gathered = Packet::zeroed();
        let mut projected = Packet::zeroed();
        let mut pace = Pace::default();
        for (index, instance) in soup.instances.iter().enumerate() {
            let transform = soup.transforms[index];
            let triangle_count = instance.geometry.len();
            for first_row in (0..triangle_count).step_by(WIDTH) {
                pace.count(WIDTH);
                // The spare lanes of the last packet repeat the last triangle.
                let rows = std::array::from_fn(|lane| (first_row + lane).min(triangle_count - 1) as i32);
                transform.gather(l, instance.geometry, &rows, &mut gathered);
                let packet = transform.prepare(l, instance.geometry, (&gathered, &rows), &mut projected);
                for first_lane in (0..WIDTH).step_by(L::N) {
                    let corners = transform.corners(l, instance.geometry, packet, first_lane);
                    for (lane, row) in (first_row + first_lane..triangle_count).take(L::N).enumerate() {
                        if instance.bvh.skipped() == 0 || instance.geometry.is_drawable(row) {
                            let positions = three!(i => {
                                let Point { x, y, k, w } = &corners[i];
                                [x[lane], y[lane], k[lane], w[lane]]
                            });
                            soup.push(positions, Origin { instance: index as u32, row: row as u32, is_whole: true });
                        }
                    }
                }
            }
        }
    }
}
