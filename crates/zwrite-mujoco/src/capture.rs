//! One frame as a fixed-function scene.
//!
//! OpenGL's rows run upwards. So the camera's axes here are right, up and forward, and the image comes out from the
//! bottom, with its samples and its fill rule where OpenGL has them.

use std::f64::consts::PI;

use glam::{DAffine3, DMat3, DVec3, Vec3, dvec3};
use zwrite_scene::fixed_function::{
    Blending, FixedLight, FixedMaterial, FixedObject, FixedScene, Fog, Haze, MAX_LIGHTS, Mirror, Role, ShadowMap, Spot,
};
use zwrite_scene::{Mesh, Pose, SceneError};

use crate::assets::Assets;
use crate::description::{Camera, Description, Geom, GeomKind, Light, LightKind};
use crate::error::Error;
use crate::parts::{PartList, line_width};
use crate::tessellation::Builtin;
use crate::view::{Label, View};

/// A geom with less alpha than this is blended.
const LEAST_OPAQUE_ALPHA: f32 = 0.995;
/// What a plane's alpha is multiplied by when it is seen from behind.
const BACK_OF_PLANE_ALPHA: f32 = 0.3;
/// The radius and the half height of the sky, as a share of the far plane's depth.
const SKY_SHARE: f64 = 0.7;
/// The ambient light of a scene that has no lights.
const UNLIT_AMBIENT: f32 = 0.3;
/// The exponent of highlights for a shininess of 1.
const MOST_SHININESS: f32 = 128.0;
/// The widest that a spot light's shadow map reaches from its axis, in degrees.
const WIDEST_SHADOW_DEGREES: f32 = 80.0;
/// The ID of the sky and the haze, which belong to no geom.
const NO_GEOM: u32 = u32::MAX;

impl Assets {
    /// The view of a frame at a width and a height. With the flag `segment`, it has no colours but those of its labels.
    pub fn capture(&mut self, description: &Description, size: [usize; 2]) -> Result<View, Error> {
        let Description { camera, flags, settings, .. } = description;
        let to_camera =
            look_along(camera.position.into(), camera.forward.into(), camera.up.into()) * description.transform;
        let head = to_camera.inverse().translation;
        let mut capture = Capture { description, to_camera, head, scene: FixedScene::default(), haze_cone: None };
        let camera = camera.at_size(size, [0.0; 2]).map_err(Error::Camera)?;
        capture.scene.culls_back_faces = flags.cull_face;
        capture.add_geoms(self)?;
        if !flags.segment {
            capture.add_lighting();
            capture.add_sky(self)?;
        }
        let label = |geom: &Geom| Label { segment: geom.segment, object: geom.object };
        Ok(View {
            scene: capture.scene,
            haze_cone: capture.haze_cone,
            camera,
            frustum: description.camera,
            samples: (settings.samples.max(1) as usize).next_power_of_two().min(16),
            labels: description.geoms.iter().map(label).collect(),
            flags: *flags,
        })
    }
}

impl Camera {
    /// The camera for an image of this size, at the origin. Its pixels' centres are moved by `offset` pixels.
    pub(crate) fn at_size(
        &self,
        [width, height]: [usize; 2],
        offset: [f32; 2],
    ) -> Result<zwrite_scene::Camera, SceneError> {
        let [center, bottom, top, near, far] = [self.center, self.bottom, self.top, self.near, self.far].map(f64::from);
        let rows_a_length = height as f64 / (top - bottom);
        let columns_a_length =
            if self.half_width == 0.0 { rows_a_length } else { width as f64 / (2.0 * f64::from(self.half_width)) };
        let depth = if self.is_orthographic { 1.0 } else { near };
        let [first_column, first_row] = offset.map(|offset| 0.5 + f64::from(offset));
        let intrinsics = [
            [columns_a_length * depth, 0.0, width as f64 / 2.0 - center * columns_a_length - first_column],
            [0.0, rows_a_length * depth, -bottom * rows_a_length - first_row],
            [0.0, 0.0, 1.0],
        ];
        let camera = if self.is_orthographic {
            zwrite_scene::Camera::orthographic_from_intrinsics(intrinsics, width, height)?
        } else {
            zwrite_scene::Camera::from_intrinsics(intrinsics, width, height)?
        };
        camera.with_planes(Some(near), Some(far))
    }
}

/// The map to axes that point right, up and forward from an eye.
fn look_along(eye: DVec3, forward: DVec3, up: DVec3) -> DAffine3 {
    let forward = forward.normalize();
    let right = forward.cross(up).normalize();
    let matrix3 = DMat3::from_cols(right, right.cross(forward), forward).transpose();
    DAffine3 { matrix3, translation: -(matrix3 * eye) }
}

/// A frame on its way to being a scene.
struct Capture<'a> {
    description: &'a Description,
    /// The map from the model's axes to the camera's.
    to_camera: DAffine3,
    /// Where the camera is, in the model.
    head: DVec3,
    scene: FixedScene,
    haze_cone: Option<FixedObject>,
}

impl Capture<'_> {
    fn add_geoms(&mut self, assets: &mut Assets) -> Result<(), Error> {
        let Description { geoms, flags, settings, materials, .. } = self.description;
        let mut list = PartList { assets, description: self.description, head: self.head, parts: Vec::new() };
        let mut has_met_mirror = !flags.reflection || flags.segment;
        for (geom, id) in geoms.iter().zip(1..).filter(|(geom, _)| !flags.segment || geom.segment >= 0) {
            let is_back_of_plane = geom.kind == GeomKind::Plane && geom.is_above(self.head);
            let is_transparent = !flags.segment && (geom.rgba[3] < LEAST_OPAQUE_ALPHA || is_back_of_plane);
            let is_lit = !matches!(geom.kind, GeomKind::Line | GeomKind::LineBox);
            let texture = if is_lit && !flags.segment { list.assets.texture_of(geom, materials)? } else { None };
            let material = FixedMaterial {
                color: Vec3::from_slice(&geom.rgba),
                alpha: geom.rgba[3] * if is_back_of_plane { BACK_OF_PLANE_ALPHA } else { 1.0 },
                is_lit,
                emission: geom.emission,
                specular: geom.specular,
                shininess: (geom.shininess * MOST_SHININESS).clamp(0.0, MOST_SHININESS),
                texture: None,
            };

            let first_object = self.scene.objects.len();
            list.list(geom)?;
            for mut part in list.parts.drain(..) {
                // A geom of no size, or one that a diverging simulation has sent to infinity, shows nothing.
                let Ok(pose) = Pose::try_from(self.to_camera * part.to_model) else { continue };
                if flags.wireframe && is_lit && !flags.segment {
                    let whole = part.grid.take().map_or(part.mesh, |grid| grid.shape.clone().into());
                    part.mesh = whole.wireframe(line_width(settings.line_width))?;
                }
                self.scene.objects.push(FixedObject {
                    mesh: part.mesh,
                    grid: part.grid,
                    pose,
                    id,
                    role: if is_transparent { Role::Transparent } else { Role::Opaque },
                    casts_shadows: geom.casts_shadows,
                    copies: part.copies,
                    material: FixedMaterial {
                        texture: texture.clone().filter(|_| part.is_textured),
                        ..material.clone()
                    },
                });
            }
            if matches!(geom.kind, GeomKind::Plane | GeomKind::Box)
                && geom.reflectance > 0.0
                && !is_transparent
                && !has_met_mirror
            {
                has_met_mirror = true;
                self.scene.mirror = self.mirror(geom, first_object).filter(|_| first_object < self.scene.objects.len());
            }
        }
        // Where faces coincide, OpenGL shows the later geom.
        self.scene.objects.reverse();
        if let Some(mirror) = &mut self.scene.mirror {
            mirror.object = self.scene.objects.len() - 1 - mirror.object;
        }
        Ok(())
    }

    /// The mirror of a plane or of the top of a box, unless the camera is behind that.
    fn mirror(&self, geom: &Geom, object: usize) -> Option<Mirror> {
        let frame = self.to_camera * geom.frame();
        let height = if geom.kind == GeomKind::Box { geom.size.z.into() } else { 0.0 };
        let point = frame.transform_point3(DVec3::Z * height);
        let normal = frame.matrix3.z_axis.normalize();
        (normal.dot(point) < 0.0).then_some(Mirror { object, point, normal, reflectance: geom.reflectance })
    }

    fn add_lighting(&mut self) {
        let Description { lights, flags, settings, .. } = self.description;
        let known = lights.iter().filter(|light| light.kind != LightKind::Other);
        self.scene.lights = known.take(MAX_LIGHTS).map(|light| self.light(light)).collect();
        self.scene.ambient = if self.scene.lights.is_empty() { UNLIT_AMBIENT } else { 0.0 };
        self.scene.blending = if flags.additive { Blending::Additive } else { Blending::Twice };
        let [start, end] = settings.fog_depths;
        self.scene.fog = flags.fog.then_some(Fog { color: settings.fog_color, start, end });
    }

    fn light(&self, light: &Light) -> FixedLight {
        let Description { flags, settings, .. } = self.description;
        let has_shadows = light.casts_shadows && flags.shadow && settings.shadow_texels > 2;
        let is_cone = light.cutoff <= 90.0;
        FixedLight {
            ambient: light.ambient,
            diffuse: light.diffuse,
            specular: light.specular,
            direction: self.to_camera.transform_vector3(light.direction.into()).normalize_or_zero().as_vec3(),
            spot: (light.kind == LightKind::Spot).then(|| Spot {
                position: self.to_camera.transform_point3(light.position.into()).as_vec3(),
                least_cosine: if is_cone { libm::cosf(light.cutoff.to_radians()) } else { f32::MIN },
                exponent: if is_cone { light.exponent.clamp(0.0, MOST_SHININESS) } else { 0.0 },
                attenuation: light.attenuation,
            }),
            shadow_map: has_shadows
                .then(|| self.shadow_map(light))
                .filter(|map| map.to_light.is_finite() && map.half_side > 0.0),
        }
    }

    fn shadow_map(&self, light: &Light) -> ShadowMap {
        let Description { camera, settings, .. } = self.description;
        let direction = light.direction.as_dvec3();
        // The map's rows lie where MuJoCo has them, so that coarse texels make the same steps.
        let beside_x = direction.cross(DVec3::NEG_X);
        let up = if beside_x.length_squared() > 0.01 { beside_x } else { direction.cross(DVec3::Y) };
        let half_side = match light.kind {
            LightKind::Spot => {
                libm::tanf((light.cutoff * settings.shadow_scale).min(WIDEST_SHADOW_DEGREES).to_radians())
            }
            _ => settings.shadow_half_side,
        };
        ShadowMap {
            to_light: look_along(light.position.into(), direction, up) * self.to_camera.inverse(),
            half_side: half_side.into(),
            texels: settings.shadow_texels,
            near: camera.near.into(),
            far: camera.far.into(),
        }
    }

    /// Adds the sky, and the haze over the first endless plane.
    fn add_sky(&mut self, assets: &mut Assets) -> Result<(), Error> {
        let Description { camera, flags, settings, geoms, transform, .. } = self.description;
        let Some(texture) = flags.skybox.then(|| assets.sky()).flatten() else { return Ok(()) };
        let scale = transform.matrix3.x_axis.length();
        let radius = SKY_SHARE * f64::from(camera.far);
        let sky = assets.builtin(Builtin::Sky, settings.quality)?;
        let Some(mut sky) = self.round_head(sky, DMat3::IDENTITY * (radius / scale)) else { return Ok(()) };
        sky.material.texture = Some(texture);
        self.scene.objects.push(sky);
        self.scene.sky_distance = radius * libm::cos(PI / f64::from(settings.quality.slices.max(2)));

        let is_endless = |geom: &&Geom| geom.kind == GeomKind::Plane && geom.size.x == 0.0 && geom.size.y == 0.0;
        let Some(floor) = geoms.iter().find(is_endless).filter(|_| flags.haze && settings.haze_share > 0.0) else {
            return Ok(());
        };
        let DAffine3 { matrix3: axes, translation } = floor.frame();
        let height = (self.head - translation).dot(axes.z_axis);
        if height > 0.0 {
            let cone = assets.builtin(Builtin::Haze { narrowing: settings.haze_share }, settings.quality)?;
            self.haze_cone =
                self.round_head(cone, axes * DMat3::from_diagonal(dvec3(radius / scale, radius / scale, height)));
            self.scene.haze = Some(Haze {
                color: settings.haze_color,
                up: self.to_camera.transform_vector3(axes.z_axis).normalize().as_vec3(),
                radius: radius as f32,
                height: (height * scale) as f32,
                narrowing: settings.haze_share,
            });
        }
        Ok(())
    }

    /// A white, unlit mesh whose origin is at the camera, and whose axes in the model are `axes`.
    fn round_head(&self, mesh: Mesh, axes: DMat3) -> Option<FixedObject> {
        let pose = Pose::try_from(DAffine3::from_mat3(self.to_camera.matrix3 * axes)).ok()?;
        let material = FixedMaterial {
            color: Vec3::ONE,
            alpha: 1.0,
            is_lit: false,
            emission: 0.0,
            specular: 0.0,
            shininess: 0.0,
            texture: None,
        };
        Some(FixedObject {
            mesh,
            grid: None,
            pose,
            id: NO_GEOM,
            role: Role::Sky,
            casts_shadows: false,
            copies: 1,
            material,
        })
    }
}
