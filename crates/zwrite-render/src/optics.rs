//! How each tile of a view looks out: through the camera's one pinhole, or through its own piece of a lens.
//!
//! Anti-aliasing's samples are the same grid shifted, so each set of them is simply another pinhole image.

use std::cell::RefCell;
use std::sync::Arc;

use glam::{DMat3, DVec3};
use zwrite_raster::{
    Lanes, Layout, Projection, Rays, Rect, STRIDE, Tiling, View, Warp, parallel, simd_library::prelude::*,
};

use crate::lens::LensMap;
use crate::stage::Stage;
use crate::vector::rows;

/// Lens tiles are first matched to instances in squares of this many a side.
const DISTRICT: usize = 4;

/// One tile of one grid of samples.
pub(crate) struct Sight<'a> {
    /// The pinhole image that the samples lie on. Keys and depths are along its axis.
    pub projection: Projection,
    pub rays: Rays,
    /// The rows of the rays' matrix, for vectors of samples.
    pub ray_rows: [[f32; 3]; 3],
    pub view: &'a View<'a>,
    /// The tile's number in `view`, and its pixels there.
    pub index: usize,
    pub rect: Rect,
    /// Its pixels in the camera's image.
    pub pixels: Rect,
    /// How far this grid lies from the pixels' centres.
    pub offset: [f32; 2],
    pub warp: Option<&'a Warp>,
    /// The samples that see nothing whatever, as column and row.
    pub missing: &'a [[u8; 2]],
}

impl Sight<'_> {
    /// A tile of a camera's own image, at the pixels' centres.
    pub(crate) fn of_pinhole<'a>(projection: Projection, view: &'a View<'a>, index: usize, rect: Rect) -> Sight<'a> {
        let rays = projection.rays();
        Sight {
            projection,
            rays,
            ray_rows: rows(rays.inverse),
            view,
            index,
            rect,
            pixels: rect,
            offset: [0.0; 2],
            warp: None,
            missing: &[],
        }
    }

    /// What takes a position on the projection's image to the camera's, near enough for what is blurred anyway.
    #[inline(always)]
    pub(crate) fn to_image(&self) -> [f32; 2] {
        [(self.pixels.x - self.rect.x) as f32 + self.offset[0], (self.pixels.y - self.rect.y) as f32 + self.offset[1]]
    }

    /// Where the sample at `place` lies on the projection's image.
    #[inline(always)]
    pub(crate) fn position(&self, place: usize) -> [f32; 2] {
        match self.warp {
            Some(warp) => warp.position(place),
            None => [(self.rect.x + place % STRIDE) as i32 as f32, (self.rect.y + place / STRIDE) as i32 as f32],
        }
    }

    /// The same for a vector of samples along a row.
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

    /// The ray of the sample at `place`, in camera axes, as its point at depth 1.
    #[inline(always)]
    pub(crate) fn ray(&self, place: usize) -> DVec3 {
        let [u, v] = self.position(place);
        self.rays.through(u.into(), v.into())
    }
}

/// A projection on which the samples that lie `offset` from the pixels' centres have whole coordinates.
fn shifted(projection: Projection, [x, y]: [f32; 2]) -> Projection {
    let shift = DMat3 { z_axis: DVec3::new((-x).into(), (-y).into(), 1.0), ..DMat3::IDENTITY };
    Projection {
        intrinsics: if [x, y] == [0.0; 2] { projection.intrinsics } else { shift * projection.intrinsics },
        ..projection
    }
}

pub(crate) struct Optics<'a> {
    pub tiling: Tiling,
    /// The grids' offsets. If `centre`, the first is that of the geometry outputs; those from `first_sample` are
    /// colour's.
    offsets: Vec<[f32; 2]>,
    centre: bool,
    first_sample: usize,
    kind: Kind<'a>,
}

enum Kind<'a> {
    /// A view for each grid.
    Pinhole(Vec<(Projection, View<'a>)>),
    /// With the instances that each tile may see.
    Lens(Arc<LensMap>, Vec<Vec<u32>>),
}

thread_local! {
    static WARP: RefCell<Option<Warp>> = const { RefCell::new(None) };
}

impl<'a> Optics<'a> {
    /// `planes` is how many words a pixel takes while its tile is worked on.
    pub(crate) fn new(stage: &'a Stage, samples: &[[f32; 2]], centre: bool, planes: usize) -> Self {
        let first_sample = usize::from(centre && samples != [[0.0; 2]]);
        let offsets = [&[[0.0; 2]][..first_sample], samples].concat();
        let (camera, draw_everything) = (stage.camera, stage.options.draw_everything);
        let Some(lens) = camera.distorting_lens() else {
            let tiling = Tiling::new(camera.width(), camera.height(), parallel::available(), planes);
            let view = |projection| {
                (projection, View::new(&projection, &stage.instances, Layout { draw_everything, ..tiling.into() }))
            };
            let views = offsets.iter().map(|&offset| view(shifted(*camera.projection(), offset))).collect();
            return Self { tiling, offsets, centre, first_sample, kind: Kind::Pinhole(views) };
        };
        let map = LensMap::of(camera, lens);
        let candidates = candidates(stage, &map);
        Self { tiling: map.tiling, offsets, centre, first_sample, kind: Kind::Lens(map, candidates) }
    }

    /// Whether nothing can touch a tile.
    pub(crate) fn is_blank(&self, index: usize) -> bool {
        match &self.kind {
            Kind::Pinhole(views) => views.iter().all(|(_, view)| view.is_blank(index)),
            Kind::Lens(_, candidates) => candidates[index].is_empty(),
        }
    }

    /// Calls `work` with a tile's centres and its colour samples, unless the tile is blank.
    pub(crate) fn with_sights(
        &self,
        stage: &Stage,
        index: usize,
        work: impl FnOnce(Option<&Sight>, &[Sight]),
    ) -> Option<()> {
        if self.is_blank(index) {
            return None;
        }
        let pixels = self.tiling.rect(index);
        let look = |views: &[(Projection, View)], index, rect, warp, missing| {
            let sights = views.iter().zip(&self.offsets).map(|((projection, view), &offset)| Sight {
                pixels,
                offset,
                warp,
                missing,
                ..Sight::of_pinhole(*projection, view, index, rect)
            });
            let sights: Vec<_> = sights.collect();
            work(sights.first().filter(|_| self.centre), &sights[self.first_sample..]);
        };
        match &self.kind {
            Kind::Pinhole(views) => look(views, index, pixels, None, &[]),
            Kind::Lens(map, candidates) => {
                let (tile, size) = (map.tiles[index].as_ref()?, [pixels.width, pixels.height]);
                let mut warp = WARP.take().unwrap_or_default();
                // The planes are applied pixel by pixel; this clip is only somewhere short of the near one.
                let near = (stage.camera.near() * tile.cone[0]).max(1e-25);
                let projection =
                    Projection { size, intrinsics: tile.intrinsics, orthographic: false, near, far: f64::INFINITY };
                warp.set(&tile.positions, pixels.width, tile.reach);
                let (tiling, draw_everything) =
                    (Tiling { image: size, tile: [Warp::MAX_SIDE; 2] }, stage.options.draw_everything);
                let layout =
                    Layout { tiling, warp: Some(&warp), candidates: Some(&candidates[index]), draw_everything };
                let view = |projection| (projection, View::new(&projection, &stage.instances, layout));
                let views: Vec<_> = self.offsets.iter().map(|&offset| view(shifted(projection, offset))).collect();
                let blank = views.iter().all(|(_, view)| view.is_blank(0));
                if !blank {
                    look(&views, 0, Rect::of_size(size), Some(&warp), &tile.missing);
                }
                drop(views);
                WARP.set(Some(warp));
                return (!blank).then_some(());
            }
        }
        Some(())
    }
}

/// For each tile of a lens, the instances whose bounding sphere it may see.
fn candidates(stage: &Stage, map: &LensMap) -> Vec<Vec<u32>> {
    let sphere = |instance: &zwrite_raster::Instance| {
        let (centre, half) = instance.tree.bounds();
        let radius = (instance.to_camera.matrix3.abs() * half).length();
        let splat = instance.geometry.splat_size().is_some() || stage.options.draw_everything;
        (instance.to_camera.transform_point3(centre), if splat { f64::INFINITY } else { radius * 1.001 })
    };
    let spheres: Vec<_> = stage.instances.iter().map(sphere).collect();
    let across = map.tiling.across();
    let districts = Tiling { image: [across, map.tiles.len() / across], tile: [DISTRICT; 2] };
    let work = |district: usize| {
        let rect = districts.rect(district);
        let tiles: Vec<_> = rect
            .rows()
            .flat_map(|y| rect.columns().map(move |x| y * across + x))
            .filter_map(|index| Some((index, map.tiles[index].as_ref()?)))
            .collect();
        // A sphere that any tile sees is seen by the first, once it has grown by the angle that the district spans.
        let Some(&(_, first)) = tiles.first() else { return Vec::new() };
        let span = tiles
            .iter()
            .map(|(_, tile)| tile.intrinsics.row(2).distance(first.intrinsics.row(2)) + 2.0 * tile.cone[1])
            .fold(0.0, f64::max);
        let near: Vec<_> = (0..)
            .zip(&spheres)
            .filter(|(_, (centre, radius))| first.may_see(*centre, radius + span * centre.length()))
            .collect();
        let seen = |tile: &crate::lens::LensTile| {
            near.iter().filter(|(_, sphere)| tile.may_see(sphere.0, sphere.1)).map(|near| near.0).collect()
        };
        tiles.into_iter().map(|(index, tile)| (index, seen(tile))).collect()
    };
    let found: Vec<Vec<(usize, Vec<u32>)>> = if spheres.len() > 64 {
        parallel::map(0..districts.count(), work)
    } else {
        (0..districts.count()).map(work).collect()
    };
    let mut candidates = vec![Vec::new(); map.tiles.len()];
    found.into_iter().flatten().for_each(|(index, seen)| candidates[index] = seen);
    candidates
}
