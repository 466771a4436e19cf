//! The projection of each tile of a view: the camera's one pinhole, or that of the tile's own piece of a lens.

use std::cell::RefCell;
use std::sync::Arc;

use fearless_simd::prelude::*;
use glam::DVec3;
use zwrite_core::geometry::Style;
use zwrite_core::simd::Lanes;
use zwrite_core::{Projection, Rays, parallel};
use zwrite_raster::{Instance, Layout, Rect, STRIDE, TieBreaker, Tiling, View, Warp};

use super::lens::LensMap;
use super::lens::cone::Sphere;
use super::lens::piece::Pinhole;
use crate::vector::{V3, rows};
use crate::view::view_scene::ViewScene;

/// The least near plane of a lens's piece, which keeps its depth keys, 1 / depth, far within `f32`'s range.
const MIN_NEAR: f64 = 1e-25;
/// Bounding spheres are grown by this factor, an empirical margin for the rounding of boxes and of projected vertices.
const SPHERE_MARGIN: f64 = 1.001;

/// One tile of a view.
pub(crate) struct TileView<'a> {
    /// The pinhole image that the samples lie on. Keys and depths are along its axis.
    pub projection: Projection,
    /// The projection's rays.
    pub rays: Rays,
    /// The rows of the matrix that takes a pixel to its ray, in `f32` for vectors of samples.
    pub pixel_to_ray: [[f32; 3]; 3],
    /// The instances, projected and binned to tiles.
    pub view: &'a View<'a>,
    /// The tile's index in `view`.
    pub index: usize,
    /// The tile's pixels on the projection's image.
    pub rect: Rect,
    /// The tile's pixels in the camera's image.
    pub pixels: Rect,
    /// Where the samples lie, if a lens has moved them off the grid.
    pub warp: Option<&'a Warp>,
    /// The samples that the lens cannot form, as column and row.
    pub missing: &'a [[u8; 2]],
}

impl TileView<'_> {
    /// A tile of a camera's own image.
    pub(crate) fn of_pinhole<'a>(projection: Projection, view: &'a View<'a>, index: usize, rect: Rect) -> TileView<'a> {
        let rays = projection.rays();
        TileView {
            projection,
            rays,
            pixel_to_ray: rows(rays.inverse),
            view,
            index,
            rect,
            pixels: rect,
            warp: None,
            missing: &[],
        }
    }

    /// What to add to a position on the projection's image for that on the camera's. It leaves out a lens's warp, so it
    /// is only good for what is blurred anyway.
    #[inline(always)]
    pub(crate) fn offset_to_camera_image(&self) -> [f32; 2] {
        [(self.pixels.x - self.rect.x) as f32, (self.pixels.y - self.rect.y) as f32]
    }

    /// Where the centre of the pixel at `place` lies on the projection's image.
    #[inline(always)]
    pub(crate) fn position(&self, place: usize) -> [f32; 2] {
        match self.warp {
            Some(warp) => warp.position(place),
            // Going through `i32` makes each conversion a single instruction.
            None => [(self.rect.x + place % STRIDE) as i32 as f32, (self.rect.y + place / STRIDE) as i32 as f32],
        }
    }

    /// Where the centres of the vector of pixels from `place` on lie on the projection's image.
    #[inline(always)]
    pub(crate) fn positions<L: Lanes>(&self, l: L, place: usize) -> [L::F; 2] {
        match self.warp {
            Some(warp) => warp.run(l, place),
            None => {
                let [x, y] = self.position(place);
                [l.ramp().to_float::<L::F>() + x, l.float(y)]
            }
        }
    }

    /// The points in camera axes that lie at positions on the projection's image, and have these depth keys.
    #[inline(always)]
    pub(crate) fn points<L: Lanes>(&self, l: L, positions: [L::F; 2], keys: L::F) -> V3<L> {
        let ray = V3::<L>::of_pixel(positions, &self.pixel_to_ray);
        // An orthographic key is minus the depth, and a perspective one is the depth's reciprocal.
        if self.projection.orthographic { V3([ray.0[0], ray.0[1], -keys]) } else { ray.scaled(l.float(1.0) / keys) }
    }

    /// Where the sample at `place` of the grid at `offset` lies on the projection's image.
    #[inline(always)]
    pub(crate) fn position_on(&self, offset: [f32; 2], place: usize) -> [f32; 2] {
        let [x, y] = self.position(place);
        [x + offset[0], y + offset[1]]
    }

    /// The tie breaker for the tile's samples.
    pub(crate) fn tie_breaker<'a>(&self, view_scene: &'a ViewScene) -> TieBreaker<'a> {
        TieBreaker::new(&self.projection, &view_scene.instances)
    }

    /// The ray of the sample at `place`, in camera axes, as its point at depth 1.
    #[inline(always)]
    pub(crate) fn ray(&self, place: usize) -> DVec3 {
        let [u, v] = self.position(place);
        self.rays.through(u.into(), v.into())
    }
}

/// A view's tiles, with what is needed to make their [`TileView`]s.
pub(crate) struct Optics<'a> {
    /// How the camera's image is cut into tiles.
    pub tiling: Tiling,
    /// How far each grid of samples lies from the pixels' centres.
    offsets: &'a [[f32; 2]],
    kind: Kind<'a>,
}

enum Kind<'a> {
    /// A camera without distortion, which has one projection and view of the whole image.
    Pinhole(View<'a>),
    /// A camera with a lens, with each instance's bounding sphere and the instances that each tile may see.
    Lens { map: Arc<LensMap>, spheres: Vec<Sphere>, candidates: Vec<Vec<u32>> },
}

thread_local! {
    /// The memory of this thread's last warp.
    static WARP: RefCell<Option<Warp>> = const { RefCell::new(None) };
}

impl<'a> Optics<'a> {
    /// Sets up for grids of samples at any of `offsets`. `planes` is how many words a pixel takes while its tile is
    /// worked on.
    pub(crate) fn new(view_scene: &'a ViewScene, offsets: &'a [[f32; 2]], planes: usize) -> Self {
        let camera = view_scene.camera;
        let Some(lens) = camera.distorting_lens() else {
            let tiling = Tiling::new(camera.width(), camera.height(), parallel::available(), planes);
            let layout = Layout { offsets, draw_everything: view_scene.options.draw_everything, ..tiling.into() };
            let view = View::new(camera.projection(), &view_scene.instances, layout);
            return Self { tiling, offsets, kind: Kind::Pinhole(view) };
        };
        let map = LensMap::of(&view_scene.prepared.snapshot.resources, camera, lens);
        let spheres: Vec<_> =
            view_scene.instances.iter().map(|instance| bounding_sphere(view_scene, instance)).collect();
        let candidates = map.candidates(&spheres);
        Self { tiling: map.tiling, offsets, kind: Kind::Lens { map, spheres, candidates } }
    }

    /// Whether nothing can touch a tile.
    pub(crate) fn is_blank(&self, index: usize) -> bool {
        match &self.kind {
            Kind::Pinhole(view) => view.is_blank(index),
            Kind::Lens { candidates, .. } => candidates[index].is_empty(),
        }
    }

    /// About how many triangles a tile has, or 0 if that is not known.
    pub(crate) fn triangles_in(&self, index: usize) -> usize {
        match &self.kind {
            Kind::Pinhole(view) => view.triangles_in(index),
            Kind::Lens { .. } => 0,
        }
    }

    /// Calls `work` with the pixels of each part of a tile and, unless nothing can touch that part, with its view.
    pub(crate) fn for_each_part(
        &self,
        view_scene: &ViewScene,
        index: usize,
        mut work: impl FnMut(Rect, Option<&TileView>),
    ) {
        let pixels = self.tiling.rect(index);
        match &self.kind {
            _ if self.is_blank(index) => work(pixels, None),
            Kind::Pinhole(view) => {
                work(pixels, Some(&TileView::of_pinhole(*view_scene.camera.projection(), view, index, pixels)));
            }
            Kind::Lens { map, spheres, candidates } => {
                for piece in &map.tiles[index].pieces {
                    let Some(pinhole) = &piece.pinhole else {
                        work(piece.pixels, None);
                        continue;
                    };
                    let in_cone = pinhole.cone.spheres_in_reach(spheres, candidates[index].iter().copied());
                    if in_cone.is_empty() {
                        work(piece.pixels, None);
                    } else {
                        self.with_piece_views(view_scene, piece.pixels, pinhole, &in_cone, &mut work);
                    }
                }
            }
        }
    }

    /// Calls `work` for one piece of a lens's image, which can see no instances but `candidates`.
    fn with_piece_views(
        &self,
        view_scene: &ViewScene,
        pixels: Rect,
        pinhole: &Pinhole,
        candidates: &[u32],
        work: impl FnOnce(Rect, Option<&TileView>),
    ) {
        let size = [pixels.width, pixels.height];
        // The camera's planes are applied pixel by pixel. A point that is `near` from the eye has at least this depth
        // along the piece's axis, so clipping there takes away nothing that they would keep.
        let near = (view_scene.camera.near() * pinhole.least_cosine).max(MIN_NEAR);
        let projection =
            Projection { size, intrinsics: pinhole.intrinsics, orthographic: false, near, far: f64::INFINITY };
        let mut warp = WARP.take().unwrap_or_default();
        warp.set(&pinhole.positions, pixels.width, pinhole.reach);
        let layout = Layout {
            tiling: Tiling { image: size, tile: [Warp::MAX_SIDE; 2] },
            warp: Some(&warp),
            offsets: self.offsets,
            candidates: Some(candidates),
            draw_everything: view_scene.options.draw_everything,
        };
        let view = View::new(&projection, &view_scene.instances, layout);
        let tile_view = TileView {
            pixels,
            warp: Some(&warp),
            missing: &pinhole.missing,
            ..TileView::of_pinhole(projection, &view, 0, Rect::of_size(size))
        };
        work(pixels, (!view.is_blank(0)).then_some(&tile_view));
        drop(view);
        WARP.set(Some(warp));
    }
}

/// A sphere round an instance, in camera axes. That of points or lines is infinite, as they reach beyond their box.
fn bounding_sphere(view_scene: &ViewScene, instance: &Instance) -> Sphere {
    let (centre, half_sides) = instance.bvh.bounds();
    let is_unbounded = instance.geometry.style() != Style::Triangles || view_scene.options.draw_everything;
    let radius = (instance.to_camera.matrix3.abs() * half_sides).length() * SPHERE_MARGIN;
    Sphere {
        centre: instance.to_camera.transform_point3(centre),
        radius: if is_unbounded { f64::INFINITY } else { radius },
    }
}
