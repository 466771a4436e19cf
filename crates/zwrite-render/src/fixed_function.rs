//! One view of a [`FixedScene`]: its mirror's image, its shadows and the picture itself, each drawn as any view is.

use std::sync::Arc;
use std::time::Instant;

use glam::{DAffine3, DMat3};
use zwrite_core::cache::Cache;
use zwrite_core::memory;
use zwrite_raster::{Cull, Groups, Instance};
use zwrite_scene::fixed_function::{FixedLight, FixedObject, FixedScene, MAX_LIGHTS, Mirror, Role, ShadowMap, Spot};
use zwrite_scene::{Camera, Object, Scene};

use crate::deferred;
use crate::lighting::shadow::hard::{HardLayout, HardShadows};
use crate::lighting::shadow::pages::{Page, PageId, PageSource, page_side};
use crate::lighting::{FixedIllumination, Illumination};
use crate::prepass::shadows::{BYTES_A_LIGHT, bounds, draw_page, kept_or_drawn};
use crate::request::error::RenderError;
use crate::request::options::{Options, PLAIN};
use crate::request::output::Output;
use crate::request::shot::Shot;
use crate::request::target::Target;
use crate::snapshot::Snapshot;
use crate::snapshot::instance_bvh::InstanceBvh;
use crate::view::prepared::{Prepared, group};
use crate::view::view_scene::ViewScene;

/// What sinks through a mirror by less than this many pixels is reflected whole, which spares clipping it.
const UNCLIPPED_PIXELS: f64 = 1.0;

/// How a [`FixedScene`] is drawn.
#[derive(Clone, Copy, Debug)]
pub struct FixedView<'a> {
    /// A pinhole or an orthographic camera, whose pose is the identity.
    pub camera: &'a Camera,
    /// Samples a pixel for colour: 1, 2, 4, 8 or 16.
    pub samples: usize,
    /// How many views of about the same meshes are being drawn, which decides how good a BVH they repay.
    pub batch: usize,
}

/// Draws a view into `target`, whose outputs may be depth, object IDs and colour. Colour's bytes are linear, over black.
pub fn render_fixed_function(scene: &FixedScene, view: FixedView, target: Target) -> Result<(), RenderError> {
    let cull = if scene.culls_back_faces { Cull::Back } else { Cull::None };
    let options = Options::default().with_cull(cull).with_antialias(view.samples);
    options.check(view.camera)?;
    target.check(view.camera.width() * view.camera.height())?;
    if let Some(other) =
        target.outputs().find(|output| !matches!(output, Output::Depth | Output::ObjectId | Output::Color))
    {
        return Err(RenderError::Buffer(other));
    }

    let mut posed = Scene::new();
    for object in &scene.objects {
        let placed = Object::new(&object.mesh).with_pose(object.pose);
        posed.add(placed.with_id(object.id).map_err(|_| RenderError::UnknownObject)?);
    }
    let snapshot = Snapshot::new(&posed);
    let prepared = Prepared::of_geometry(&snapshot, view.batch);
    let start = Instant::now();
    let shot = Shot::from(view.camera);
    let stage = Stage { scene, all: ViewScene::new(&prepared, &shot, &options), groups: RoleGroups::new() };
    stage.draw(target);
    prepared.refine_after(start);
    Ok(())
}

/// The groups of an object in each role, and those of one that is left out.
struct RoleGroups([Groups<'static>; 4]);

impl RoleGroups {
    fn new() -> Self {
        Self([group::SOLID, group::BLENDED, group::SKY, 0].map(|group| Groups::new(None, [(group, false)])))
    }

    fn of(&self, role: Option<Role>) -> &Groups<'static> {
        &self.0[role.map_or(3, |role| role as usize)]
    }
}

/// A scene that is ready for its passes.
struct Stage<'a> {
    scene: &'a FixedScene,
    /// Every object, whatever its role.
    all: ViewScene<'a>,
    groups: RoleGroups,
}

impl Stage<'_> {
    /// The objects under a map, each in the role that `role` gives for its index.
    fn pass<'b>(
        &'b self,
        map: DAffine3,
        options: &'b Options,
        role: impl Fn(usize, &FixedObject) -> Option<Role>,
    ) -> ViewScene<'b> {
        let instance = |(index, (instance, object)): (usize, (&Instance<'b>, _))| Instance {
            to_camera: map * instance.to_camera,
            groups: self.groups.of(role(index, object)),
            ..*instance
        };
        let instances = self.all.instances.iter().zip(&self.scene.objects).enumerate().map(instance);
        self.all.with_instances(instances.collect(), options)
    }

    fn lights(&self) -> impl Iterator<Item = FixedLight> {
        self.scene.lights.iter().copied().take(MAX_LIGHTS)
    }

    fn draw(&self, target: Target) {
        let has_color = target.outputs().any(Output::is_lit);
        let seen = self.pass(DAffine3::IDENTITY, self.all.options, |_, object| Some(object.role));
        if !has_color {
            deferred::render(&seen, None, target);
            return;
        }
        let reflection = self.scene.mirror.map_or_else(Vec::new, |mirror| self.reflection(mirror));
        let shadows = |(number, light): (usize, FixedLight)| {
            Some((light, self.shadows(number, light.shadow_map?, light.spot.is_none())))
        };
        let fixed = FixedIllumination {
            scene: self.scene,
            plain_lights: self.lights().filter(|light| light.shadow_map.is_none()).collect(),
            shadowed_lights: self.lights().enumerate().filter_map(shadows).collect(),
            tint: 1.0,
            haze: self.scene.haze,
            reflection: &reflection,
        };
        deferred::render(&seen, Some(&Illumination { fixed: Some(fixed), ..Illumination::default() }), target);
    }

    /// The image of the objects in a mirror that has no edge, with all lights and no shadows.
    fn reflection(&self, Mirror { object: own, point, normal, reflectance }: Mirror) -> Vec<i32> {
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
        if mirrored.groups == 0 {
            return Vec::new();
        }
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
            reflection: &[],
        };
        let mut image = memory::zeroed(camera.size[0] * camera.size[1]);
        let target = Target::new([(Output::Color, bytemuck::cast_slice_mut(&mut image))]);
        deferred::render(&mirrored, Some(&Illumination { fixed: Some(fixed), ..Illumination::default() }), target);
        image
    }

    fn shadows(&self, number: usize, map: ShadowMap, is_parallel: bool) -> HardShadows<'_> {
        let casts = |index: usize, object: &FixedObject| {
            object.casts_shadows && (object.grid.is_none() || self.hides_any_centre(index, map, is_parallel))
        };
        let casters = self.pass(map.to_light, &PLAIN, |index, object| casts(index, object).then_some(Role::Opaque));
        let bvh = self.all.prepared.instance_bvh(|object| casters.instances[object].to_camera);
        let casting = casters.instances.iter().filter(|instance| instance.groups.present != 0);
        let boxes: Vec<_> = casting.map(|instance| bounds(instance, instance.to_camera)).collect();
        let side = page_side(self.all.camera.width() * self.all.camera.height());
        let layout = HardLayout { map, is_parallel, side };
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
