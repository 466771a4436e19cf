//! A planar reflection: the scene is mirrored, and drawn from the same camera.

use glam::{DAffine3, DMat3, DVec2, DVec3, dvec3};
use zwrite_core::memory;
use zwrite_raster::{Instance, Rect};
use zwrite_scene::fixed_function::{FixedLight, FixedObject, Mirror, Role, Spot};

use super::Stage;
use crate::deferred;
use crate::lighting::{FixedIllumination, Illumination, Reflection};
use crate::request::output::Output;
use crate::request::target::Target;
use crate::view::view_scene::ViewScene;

/// What sinks through a mirror by less than this many pixels is reflected whole, which spares clipping it.
const UNCLIPPED_PIXELS: f64 = 1.0;

impl Stage<'_> {
    /// The image of the objects in a mirror, with all lights and no shadows.
    pub(super) fn reflection(&self, Mirror { object: own, point, normal, reflectance }: Mirror) -> Option<Reflection> {
        let camera = self.all.camera.projection();
        let heights = |instance: &Instance| {
            let (centre, half_sides) = instance.bvh.bounds();
            let centre = instance.to_camera.transform_point3(centre);
            let reach = instance.to_camera.matrix3.transpose_mul_vec3(normal).abs().dot(half_sides);
            let pixel_width = if camera.orthographic { 1.0 } else { centre.z.abs() } / camera.focal();
            [-reach, reach].map(|reach| (normal.dot(centre - point) + reach) / pixel_width)
        };
        let is_reflected = |index: usize, object: &FixedObject| {
            index != own && object.role != Role::Sky && heights(&self.all.instances[index])[1] > UNCLIPPED_PIXELS / 8.0
        };
        let matrix3 = DMat3::IDENTITY - DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z) * 2.0;
        let reflect = DAffine3 { matrix3, translation: normal * (2.0 * normal.dot(point)) };
        let mut mirrored =
            self.pass(reflect, self.all.options, |index, object| is_reflected(index, object).then_some(object.role));
        let images = mirrored.instances.iter().filter(|instance| instance.groups.present != 0);
        let images = union(images.map(|instance| self.reach(instance)));
        let rect = pixels_in(images, self.reach(&self.all.instances[own]), camera.size)?;
        let window = self.all.camera.clone().cropped([rect.x as i64, rect.y as i64], rect.width, rect.height).ok()?;
        let mut reflected =
            self.all.instances.iter().zip(&mirrored.instances).filter(|both| both.1.groups.present != 0);
        if reflected.any(|(instance, _)| heights(instance)[0] < -UNCLIPPED_PIXELS) {
            mirrored.clip_plane = Some((-normal).extend(normal.dot(point)));
        }

        let in_mirror = |light: FixedLight| FixedLight {
            direction: matrix3.as_mat3() * light.direction,
            spot: light
                .spot
                .map(|spot| Spot { position: reflect.transform_point3(spot.position.into()).as_vec3(), ..spot }),
            ..light
        };
        let fixed = FixedIllumination {
            scene: self.scene,
            plain_lights: self.lights().map(in_mirror).collect(),
            shadowed_lights: Vec::new(),
            tint: reflectance,
            haze: None,
            reflection: None,
        };
        let mut pixels = memory::zeroed(rect.width * rect.height);
        let target = Target::new([(Output::Color, bytemuck::cast_slice_mut(&mut pixels))]);
        let mirrored = ViewScene { camera: &window, ..mirrored };
        deferred::render(&mirrored, Some(&Illumination { fixed: Some(fixed), ..Illumination::default() }), target);
        Some(Reflection { rect, pixels })
    }

    /// The least and the greatest position on the image that an instance may reach.
    fn reach(&self, instance: &Instance) -> [DVec2; 2] {
        let camera = self.all.camera;
        let (centre, half_sides) = instance.bvh.bounds();
        let signs = (0..8).map(|bits| [1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 }));
        let corners = signs.map(|[x, y, z]| instance.to_camera.transform_point3(centre + half_sides * dvec3(x, y, z)));
        let margin = f64::from(instance.geometry.style().line_width().unwrap_or(0.0)) + 2.0;
        let reach_of = |corner: DVec3| {
            let at = camera.image_point(corner);
            if corner.z > camera.near() { [at - margin, at + margin] } else { [DVec2::MIN, DVec2::MAX] }
        };
        union(corners.map(reach_of))
    }
}

fn union(boxes: impl Iterator<Item = [DVec2; 2]>) -> [DVec2; 2] {
    boxes.fold([DVec2::MAX, DVec2::MIN], |all, [least, most]| [all[0].min(least), all[1].max(most)])
}

/// The pixels of an image that lie in both boxes, if any do.
fn pixels_in(first: [DVec2; 2], second: [DVec2; 2], [width, height]: [usize; 2]) -> Option<Rect> {
    let [x, y] = first[0].max(second[0]).to_array().map(|least| least as usize);
    let [right, bottom] = first[1].min(second[1]).to_array().map(|most| most as usize);
    let rect = Rect { x, y, width: right.checked_sub(x)?, height: bottom.checked_sub(y)? };
    rect.within(Rect::of_size([width, height]))
}
