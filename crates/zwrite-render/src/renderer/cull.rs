//! Frustum culling of whole objects, so that a view of a few among very many costs by those few.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use glam::DVec3;

use crate::camera::lens::{LensMap, Sphere};
use crate::request::method::Method;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::shot::Shot;
use crate::snapshot::instance_bvh::InstanceBvh;
use crate::snapshot::{MANY_OBJECTS, Snapshot};
use crate::view::prepared::Prepared;

/// Building the BVH costs about as much as placing every object once, so it waits until the objects have stood still for
/// more than this many views.
const VIEWS_WITHOUT_BVH: usize = 2;
/// If more than one in this many objects may be seen, listing those costs more than placing all.
const FEW_SEEN: usize = 4;

impl Snapshot {
    /// The BVH over the objects, if it pays for `views` more views of these outputs.
    pub(super) fn instance_bvh(&self, views: usize, outputs: &[Output], options: &Options) -> Option<Arc<InstanceBvh>> {
        let objects = &self.objects;
        // An object that is out of view can cast a shadow into it.
        let has_shadows =
            outputs.iter().any(|output| output.is_lit()) && self.lighting.lights.iter().any(|light| light.shadows());
        let can_cull = options.method == Method::Deferred && !options.draw_everything && !has_shadows;
        if objects.len() < MANY_OBJECTS
            || !can_cull
            || objects.views.fetch_add(views, Relaxed) + views <= VIEWS_WITHOUT_BVH
        {
            return None;
        }
        Some(objects.bvh.get_or_build(|| {
            let prepared = Prepared::of_geometry(self, 0);
            Arc::new(prepared.instance_bvh(|object| objects.poses[object].affine()))
        }))
    }

    /// A snapshot of only the objects that a shot may see or has moved, if those are few.
    pub(super) fn seen_by(&self, shot: &Shot, bvh: &InstanceBvh) -> Option<Self> {
        let camera = &shot.camera;
        let pose = camera.cam_to_world().affine();
        let most = (self.objects.len() / FEW_SEEN).checked_sub(shot.poses.len())?;
        let mut seen = if let Some(lens) = camera.distorting_lens() {
            let map = LensMap::of(&self.resources, camera, lens);
            let may_touch = |centre: DVec3, half_sides: DVec3| {
                let centre = pose.matrix3.transpose_mul_vec3(centre - pose.translation);
                map.may_see(Sphere { centre, radius: half_sides.length() })
            };
            bvh.within(may_touch, most)?
        } else {
            bvh.in_frustum(camera.projection(), &pose, most)?
        };
        seen.extend(self.objects.moved(shot).filter_map(|(object, _)| object));
        seen.sort_unstable();
        seen.dedup();
        Some(self.with_objects(self.objects.only(seen)))
    }
}
