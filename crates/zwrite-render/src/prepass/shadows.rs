//! Draws the pages of a light's shadow maps, with the same rasteriser as any view, when shading first asks for them.
//!
//! A page depends on the light and the objects, and in no bit on the camera. So while those stand still, later views use
//! it again, and get the bytes that they would get alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::{DAffine3, DMat3, DVec3, Vec3Swizzles};
use zwrite_core::Projection;
use zwrite_core::cache::{Cache, Lazy};
use zwrite_raster::{Instance, Layout, Rect, Tile, Tiling, View};
use zwrite_scene::Emitter;

use crate::camera::optics::TileView;
use crate::lighting::shadow::layout::MapLayout;
use crate::lighting::shadow::pages::{Page, PageId, PageSource, page_side, spare_keys};
use crate::lighting::shadow::{MOST_GROWTH, Shadows};
use crate::snapshot::instance_bvh::InstanceBvh;
use crate::view::view_scene::ViewScene;
use crate::visibility;

/// The memory for one light's pages while objects move. Neighbouring tiles of the image share many, and this holds about
/// those of a ring of tiles round a 1920×1080 image. A page that is needed again later is drawn again.
pub(crate) const BYTES_A_LIGHT: usize = 4 << 20;
/// The memory for the pages of all lights together, once objects stand still.
const KEPT_BYTES: usize = 16 << 20;
/// A directional light's eye lies in front of everything by this share of the scene's size, for rounding.
const EYE_MARGIN: f64 = 1.0 / 1024.0;

/// The pages that are kept with a scene until any object moves.
struct KeptPages {
    has_been_asked_for: AtomicBool,
    pages: Arc<Cache>,
}

/// Where a view's pages are kept for later views, unless it is the first with its objects where they are.
pub(super) fn kept_pages(view_scene: &ViewScene) -> Option<Arc<Cache>> {
    let new = || KeptPages { has_been_asked_for: false.into(), pages: Cache::new(KEPT_BYTES) };
    let kept = view_scene.cached(new, |kept| if kept.has_been_asked_for.load(Relaxed) { KEPT_BYTES } else { 0 });
    kept.has_been_asked_for.swap(true, Relaxed).then(|| kept.pages.clone())
}

/// The axes of a camera that looks along `direction`, upright in a y-up world unless it looks nearly up or down.
pub(super) fn aim(direction: DVec3) -> DMat3 {
    let right = direction.cross(if direction.y.abs() > 0.999 { DVec3::NEG_Z } else { DVec3::Y }).normalize();
    DMat3::from_cols(right, direction.cross(right), direction)
}

/// The shadows of the scene's light with this number. `kept` is what [`kept_pages`] gave.
pub(super) fn of_light<'a>(
    view_scene: &'a ViewScene,
    number: usize,
    emitter: Emitter,
    kept: Option<Arc<Cache>>,
) -> Shadows<'a> {
    let (axes, position) = match emitter {
        Emitter::Directional { direction } => (aim(direction.into()), None),
        Emitter::Spot { position, direction, .. } => (aim(direction.into()), Some(position.into())),
        Emitter::Point { position } => (DMat3::IDENTITY, Some(position.into())),
    };
    let eye = position.unwrap_or_else(|| eye_of_sun(view_scene, axes));
    let to_light = |pose: DAffine3| DAffine3 {
        matrix3: axes.transpose() * pose.matrix3,
        translation: axes.transpose_mul_vec3(pose.translation - eye),
    };
    let casters = view_scene.shadow_casters(|pose| to_light(pose.affine()));
    let bvh = view_scene.prepared.instance_bvh(|object| casters.instances[object].to_camera);

    let camera = view_scene.camera;
    let mut from_camera = to_light(camera.cam_to_world().affine());
    let side = page_side(camera.width() * camera.height());
    let mut layout = MapLayout::cube(side);
    if position.is_none() {
        layout = MapLayout::parallel(side, from_camera.translation.xy(), largest_texel(view_scene));
        from_camera.translation -= layout.origin().extend(0.0);
    }

    let kind = [side as f64, position.is_some().into(), view_scene.options.solid.into()];
    let name =
        [eye.to_array(), axes.z_axis.to_array(), kind].as_flattened().iter().map(|part| part.to_bits()).collect();
    let drawn = kept.unwrap_or_else(|| Cache::new(BYTES_A_LIGHT));
    let pages = Pages { casters, bvh, layout: layout.clone(), name, drawn };
    Shadows::new(number, camera, from_camera, layout, Box::new(pages))
}

/// The least and the greatest corner of the box that holds a mesh's own box under a map.
pub(crate) fn bounds(instance: &Instance, map: DAffine3) -> [DVec3; 2] {
    let (centre, half_sides) = instance.bvh.bounds();
    let centre = map.transform_point3(centre);
    let half_sides = map.matrix3.abs() * half_sides;
    [centre - half_sides, centre + half_sides]
}

/// The eye of a directional light with these axes, in the world.
///
/// It lies in front of all objects and near their middle, but on a coarse grid. So the texels stay where they are as
/// objects move, and the shadows of those that stand still do not crawl.
fn eye_of_sun(view_scene: &ViewScene, axes: DMat3) -> DVec3 {
    let to_light = DAffine3::from_mat3(axes.transpose());
    let boxes = view_scene
        .instances
        .iter()
        .zip(&*view_scene.poses)
        .map(|(instance, pose)| bounds(instance, to_light * pose.affine()));
    let union = |a: [DVec3; 2], b: [DVec3; 2]| [a[0].min(b[0]), a[1].max(b[1])];
    let [low, high] = boxes.filter(|[low, high]| (high - low).is_finite()).reduce(union).unwrap_or_default();
    let size = next_power_of_two((high - low).max_element());
    let sideways = (low.midpoint(high) / size).round() * size;
    let margin = size * EYE_MARGIN;
    axes * sideways.with_z(((low.z / margin).floor() - 1.0) * margin)
}

/// The least power of two that is at least a length, once that is brought within the range of `f32`.
fn next_power_of_two(length: f64) -> f64 {
    libm::exp2(libm::log2(length.clamp(f32::MIN_POSITIVE.into(), f32::MAX.into())).ceil())
}

/// A power of two that no texel of a directional light exceeds in this view.
fn largest_texel(view_scene: &ViewScene) -> f64 {
    let corners = view_scene.instances.iter().flat_map(|instance| bounds(instance, instance.to_camera));
    let farthest = corners.fold(0.0, |farthest: f64, corner| farthest.max(corner.abs().max_element()));
    let projection = view_scene.camera.projection();
    let widest_pixel = if projection.orthographic { 1.0 } else { farthest } / projection.focal();
    next_power_of_two(widest_pixel * f64::from(MOST_GROWTH))
}

/// One light's pages in one view.
struct Pages<'a> {
    /// The objects in the light's axes.
    casters: ViewScene<'a>,
    /// The BVH over those.
    bvh: InstanceBvh,
    layout: MapLayout,
    /// The bits of all that a page depends on, but for its own place and where the objects stand.
    name: Vec<u64>,
    drawn: Arc<Cache>,
}

impl PageSource for Pages<'_> {
    fn page(&self, id: PageId) -> Arc<Page> {
        let place = self.layout.place(id);
        let key = [&self.name[..], &place.to_bits()].concat();
        kept_or_drawn(&self.drawn, &key, || draw_page(&self.casters, &self.bvh, self.layout.projection(place)))
    }
}

/// Draws the page that a projection from the light's axes sees of `casters`, over which `bvh` is.
pub(crate) fn draw_page(casters: &ViewScene, bvh: &InstanceBvh, projection: Projection) -> Arc<Page> {
    let side = projection.size[0];
    let length = side * side + spare_keys(side);
    let in_frustum = bvh.in_frustum(&projection, &DAffine3::IDENTITY, usize::MAX).into_iter().flatten();
    let casting = in_frustum.filter(|&object| casters.instances[object].groups.present & casters.groups != 0);
    let candidates: Vec<_> = casting.map(|object| object as u32).collect();
    if candidates.is_empty() {
        return vec![projection.empty_key(); length].into();
    }
    let tiling = Tiling { image: projection.size, tile: projection.size };
    let layout = Layout { candidates: Some(&candidates), ..tiling.into() };
    let view = View::new(&projection, &casters.instances, layout);
    let tile_view = TileView::of_pinhole(projection, &view, 0, Rect::of_size(projection.size));

    let mut page = Vec::with_capacity(length);
    Tile::with(|tile| {
        visibility::draw_solid(casters, &tile_view, std::slice::from_mut(tile), false);
        (0..side).for_each(|y| page.extend_from_slice(tile.keys(y)));
    });
    page.resize(length, 0.0);
    Arc::new(page)
}

/// The page that is kept in `drawn` under `key`, or else the one that `draw` gives.
pub(crate) fn kept_or_drawn(drawn: &Arc<Cache>, key: &[u64], draw: impl FnOnce() -> Arc<Page>) -> Arc<Page> {
    let entry = drawn.unowned::<Lazy<Page>>(key);
    entry.get_or_build(|| {
        let page = draw();
        entry.set_bytes(size_of_val(&page[..]));
        page
    })
}
