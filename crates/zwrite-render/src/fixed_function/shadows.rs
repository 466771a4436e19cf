//! The shadow maps of a fixed-function scene's lights, whose pages are drawn when shading first reads them.

use std::sync::Arc;

use zwrite_core::cache::Cache;
use zwrite_raster::Instance;
use zwrite_scene::fixed_function::{FixedObject, Role, ShadowMap};

use super::Stage;
use crate::lighting::shadow::hard::{HardLayout, HardShadows};
use crate::lighting::shadow::pages::{Page, PageId, PageSource};
use crate::prepass::shadows::{BYTES_A_LIGHT, bounds, draw_page, kept_or_drawn};
use crate::request::options::PLAIN;
use crate::snapshot::instance_bvh::InstanceBvh;
use crate::view::view_scene::ViewScene;

impl Stage<'_> {
    /// The shadows of the light with this `number`.
    pub(super) fn shadows(&self, number: usize, map: ShadowMap, is_parallel: bool) -> HardShadows<'_> {
        let casts = |index: usize, object: &FixedObject| {
            object.casts_shadows && (object.grid.is_none() || self.hides_any_centre(index, map, is_parallel))
        };
        let casters = self.pass(map.to_light, &PLAIN, |index, object| casts(index, object).then_some(Role::Opaque));
        let bvh = self.all.prepared.instance_bvh(|object| casters.instances[object].to_camera);
        let casting = casters.instances.iter().filter(|instance| instance.groups.present != 0);
        let boxes: Vec<_> = casting.map(|instance| bounds(instance, instance.to_camera)).collect();
        let pixels = self.all.camera.width() * self.all.camera.height();
        let layout = HardLayout::new(map, is_parallel, pixels);
        let pages = Pages { casters, bvh, layout, drawn: Cache::new(BYTES_A_LIGHT) };
        HardShadows::new(number, layout, boxes.into_iter(), Box::new(pages))
    }

    /// Whether the plane of the flat object at `index` lies between a light and the middle of any other object.
    ///
    /// A floor mostly does not. Its back hides what has sunk into it, so it need not be drawn into the light's pages.
    fn hides_any_centre(&self, index: usize, map: ShadowMap, is_parallel: bool) -> bool {
        let to_plane = self.all.instances[index].to_camera.inverse();
        let light = to_plane * map.to_light.inverse();
        let light_side = if is_parallel { -light.matrix3.z_axis.z } else { light.translation.z };
        let is_seen_from_light_side = to_plane.translation.z * light_side > 0.0;
        let is_beyond = |instance: &Instance| {
            let centre = instance.to_camera.transform_point3(instance.bvh.bounds().0);
            to_plane.transform_point3(centre).z * light_side < 0.0
        };
        let others = self.all.instances.iter().zip(&self.scene.objects).enumerate();
        let mut others = others.filter(|(other, (_, object))| *other != index && object.role == Role::Opaque);
        !is_seen_from_light_side || others.any(|(_, (instance, object))| object.grid.is_some() || is_beyond(instance))
    }
}

/// One light's pages.
struct Pages<'a> {
    /// The objects in the light's axes.
    casters: ViewScene<'a>,
    /// The BVH over those.
    bvh: InstanceBvh,
    layout: HardLayout,
    drawn: Arc<Cache>,
}

impl PageSource for Pages<'_> {
    fn page(&self, id: PageId) -> Arc<Page> {
        let key = [id.map, id.at[0], id.at[1]].map(|part| part as u64);
        kept_or_drawn(&self.drawn, &key, || draw_page(&self.casters, &self.bvh, self.layout.projection(id)))
    }
}
