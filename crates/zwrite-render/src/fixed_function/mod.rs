//! One view of a [`FixedScene`]: its mirror's image, its shadows and the picture itself, each drawn as any view is.

mod mirror;
mod shadows;

use std::time::Instant;

use glam::{DAffine3, dvec3};
use zwrite_raster::{Cull, Groups, Instance};
use zwrite_scene::fixed_function::{FixedLight, FixedObject, FixedScene, MAX_LIGHTS, Role};
use zwrite_scene::{Camera, Object, Scene};

use crate::deferred;
use crate::lighting::{FixedIllumination, Illumination};
use crate::request::error::RenderError;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::shot::Shot;
use crate::request::target::Target;
use crate::snapshot::Snapshot;
use crate::view::prepared::{Prepared, group};
use crate::view::view_scene::ViewScene;

/// How a [`FixedScene`] is drawn.
#[derive(Clone, Copy, Debug)]
pub struct FixedView<'a> {
    /// A pinhole or an orthographic camera, whose pose is the identity.
    pub camera: &'a Camera,
    /// Samples a pixel for colour: 1, 2, 4, 8 or 16.
    pub samples: usize,
    /// How many views of about the same meshes are being drawn, which decides how good a BVH they repay.
    pub batch: usize,
    /// Whether the camera's last row is written first.
    pub is_upside_down: bool,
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
    stage.draw(if view.is_upside_down { target.upside_down() } else { target });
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

    /// The greatest depth key that the sky may have. Its distance is least deep in a corner of the image.
    fn nearest_sky(&self) -> f32 {
        let camera = self.all.camera.projection();
        if camera.orthographic {
            return f32::INFINITY;
        }
        let [right, bottom] = camera.size.map(|side| side as f64);
        let to_ray = camera.intrinsics.inverse();
        let corners = [[-1.0, -1.0], [right, -1.0], [-1.0, bottom], [right, bottom]];
        let longest_ray = corners.map(|[x, y]| (to_ray * dvec3(x, y, 1.0)).length()).into_iter().fold(0.0, f64::max);
        (longest_ray / self.scene.sky_distance) as f32
    }

    fn draw(&self, target: Target) {
        let has_color = target.outputs().any(Output::is_lit);
        let mut seen = self.pass(DAffine3::IDENTITY, self.all.options, |_, object| Some(object.role));
        seen.nearest_sky = seen.nearest_sky.map(|_| self.nearest_sky());
        if !has_color {
            deferred::render(&seen, None, target);
            return;
        }
        let reflection = self.scene.mirror.and_then(|mirror| self.reflection(mirror));
        let shadows = |(number, light): (usize, FixedLight)| {
            Some((light, self.shadows(number, light.shadow_map?, light.spot.is_none())))
        };
        let fixed = FixedIllumination {
            scene: self.scene,
            plain_lights: self.lights().filter(|light| light.shadow_map.is_none()).collect(),
            shadowed_lights: self.lights().enumerate().filter_map(shadows).collect(),
            tint: 1.0,
            haze: self.scene.haze,
            reflection,
        };
        deferred::render(&seen, Some(&Illumination { fixed: Some(fixed), ..Illumination::default() }), target);
    }
}
