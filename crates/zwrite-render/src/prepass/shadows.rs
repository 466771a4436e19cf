//! Draws the pages of a light's shadow maps, with the same rasteriser as any view, when shading first asks for them.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3};
use zwrite_core::cache::{Cache, Lazy};
use zwrite_raster::{Layout, Rect, Tile, Tiling, View};
use zwrite_scene::Emitter;

use crate::camera::optics::TileView;
use crate::lighting::shadow::pages::{Page, PageId, PageSource, page_side, spare_keys};
use crate::lighting::shadow::{MOST_GROWTH, Shadows, page_projection};
use crate::snapshot::instance_bvh::InstanceBvh;
use crate::view::view_scene::ViewScene;
use crate::visibility;

/// The memory for the pages that a light has drawn lately. Neighbouring tiles of the image share many, and this holds
/// about those of a ring of tiles round a 1920×1080 image. A page that is needed again later is drawn again.
const BYTES_A_LIGHT: usize = 4 << 20;
/// A directional light's eye lies in front of everything by this share of the scene's reach, for rounding.
const EYE_MARGIN: f64 = 1e-3;

/// The axes of a camera that looks along `direction`, upright in a y-up world unless it looks nearly up or down.
pub(super) fn aim(direction: DVec3) -> DMat3 {
    let right = direction.cross(if direction.y.abs() > 0.999 { DVec3::NEG_Z } else { DVec3::Y }).normalize();
    DMat3::from_cols(right, direction.cross(right), direction)
}

/// The shadows of the scene's light with this number.
pub(super) fn of_light<'a>(view_scene: &'a ViewScene, number: usize, emitter: Emitter) -> Shadows<'a> {
    let camera = view_scene.camera.cam_to_world().affine();
    let (axes, position) = match emitter {
        Emitter::Directional { direction } => (aim(direction.into()), None),
        Emitter::Spot { position, direction, .. } => (aim(direction.into()), Some(position)),
        Emitter::Point { position } => (DMat3::IDENTITY, Some(position)),
    };
    let matrix3 = axes.transpose() * camera.matrix3;
    let translation = match position {
        Some(position) => axes.transpose_mul_vec3(camera.translation - DVec3::from(position)),
        None => from_eye_of_sun(view_scene, axes),
    };
    let to_light = DAffine3 { matrix3, translation };

    let casters = view_scene.shadow_casters(to_light);
    let bvh = view_scene.prepared.instance_bvh(|object| casters.instances[object].to_camera);
    let is_directional = position.is_none();
    let side = page_side(view_scene.camera.width() * view_scene.camera.height());
    let pages = Pages { casters, bvh, side, is_directional, drawn: Cache::new(BYTES_A_LIGHT) };
    Shadows::new(number, view_scene.camera, to_light, is_directional, Box::new(pages))
}

/// Where the camera is, in a directional light's `axes` and from that light's eye.
///
/// The eye lies in front of all objects. Sideways it lies near the camera, which keeps the maps' coordinates small, but
/// at a multiple of the largest texel. So the texels stand still in the world, and shadows do not crawl as the camera
/// moves.
fn from_eye_of_sun(view_scene: &ViewScene, axes: DMat3) -> DVec3 {
    let camera = view_scene.camera.cam_to_world().affine();
    let direction = camera.matrix3.transpose_mul_vec3(axes.z_axis);
    let mut front = f64::MAX;
    let mut farthest = 0.0f64;
    for instance in &view_scene.instances {
        let (centre, half_sides) = instance.bvh.bounds();
        let centre = instance.to_camera.transform_point3(centre);
        let half_depth = instance.to_camera.matrix3.transpose_mul_vec3(direction).abs().dot(half_sides);
        let reach = (instance.to_camera.matrix3.abs() * half_sides + centre.abs()).max_element();
        front = front.min(direction.dot(centre) - half_depth - EYE_MARGIN * reach);
        farthest = farthest.max(reach);
    }
    let projection = view_scene.camera.projection();
    let widest_pixel = if projection.orthographic { 1.0 } else { farthest } / projection.focal();
    let largest_texel = libm::exp2(libm::log2(widest_pixel * f64::from(MOST_GROWTH) + f64::MIN_POSITIVE).ceil());
    let sideways = axes.transpose_mul_vec3(camera.translation) % largest_texel;
    sideways.with_z(-front)
}

/// One light's pages in one view.
struct Pages<'a> {
    /// The objects in the light's axes.
    casters: ViewScene<'a>,
    /// The BVH over those.
    bvh: InstanceBvh,
    /// The texels along a side of a page.
    side: usize,
    is_directional: bool,
    drawn: Arc<Cache>,
}

impl PageSource for Pages<'_> {
    fn page(&self, id: PageId) -> Arc<Page> {
        let entry = self.drawn.unowned::<Lazy<Page>>(&[id.map, id.at[0], id.at[1]].map(|part| part as u64));
        entry.get_or_build(|| {
            entry.set_bytes(size_of::<f32>() * self.side * self.side);
            self.draw(id)
        })
    }
}

impl Pages<'_> {
    fn draw(&self, id: PageId) -> Arc<Page> {
        let projection = page_projection(id, self.side, self.is_directional);
        let in_frustum = self.bvh.in_frustum(&projection, &DAffine3::IDENTITY, usize::MAX).into_iter().flatten();
        let candidates: Vec<_> = in_frustum.map(|object| object as u32).collect();
        let tiling = Tiling { image: projection.size, tile: projection.size };
        let layout = Layout { candidates: Some(&candidates), ..tiling.into() };
        let view = View::new(&projection, &self.casters.instances, layout);
        let tile_view = TileView::of_pinhole(projection, &view, 0, Rect::of_size(projection.size));

        let length = self.side * self.side + spare_keys(self.side);
        let mut page = Vec::with_capacity(length);
        Tile::with(|tile| {
            visibility::draw_solid(&self.casters, &tile_view, std::slice::from_mut(tile), false);
            (0..self.side).for_each(|y| page.extend_from_slice(tile.keys(y)));
        });
        page.resize(length, 0.0);
        Arc::new(page)
    }
}
