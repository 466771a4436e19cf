//! One view: its objects in camera axes.

use std::borrow::Cow;
use std::sync::Arc;

use glam::{DAffine3, DVec4};
use zwrite_core::cache::Latest;
use zwrite_core::memory;
use zwrite_raster::{Instance, Pass};
use zwrite_scene::{Arrangement, Camera, Pose, Shape};

use super::prepared::{Prepared, group};
use crate::request::options::{Options, PLAIN};
use crate::request::shot::Shot;

pub(crate) struct ViewScene<'a> {
    pub prepared: &'a Prepared<'a>,
    pub camera: &'a Camera,
    pub options: &'a Options,
    /// Each object's pose in this view.
    pub poses: Cow<'a, [Pose]>,
    pub instances: Vec<Instance<'a>>,
    /// The groups that are drawn.
    pub groups: u8,
    /// If any instance is in the group of the sky, which is not among `groups`, the greatest depth key that it may have.
    pub nearest_sky: Option<f32>,
    /// A plane that the camera is behind, as its normal and its offset. Nothing behind it is drawn.
    pub clip_plane: Option<DVec4>,
}

impl<'a> ViewScene<'a> {
    pub(crate) fn new(prepared: &'a Prepared<'a>, shot: &'a Shot, options: &'a Options) -> Self {
        let mut poses = Cow::from(&prepared.snapshot.objects.poses);
        for (object, (_, pose)) in prepared.snapshot.objects.moved(shot) {
            if let Some(object) = object {
                poses.to_mut()[object] = *pose;
            }
        }
        Self::posed(prepared, &shot.camera, options, poses)
    }

    fn posed(prepared: &'a Prepared<'a>, camera: &'a Camera, options: &'a Options, poses: Cow<'a, [Pose]>) -> Self {
        let instance = |object: usize| {
            let mesh = prepared.mesh_of(object);
            Instance {
                geometry: mesh.shape.geometry(),
                bvh: &mesh.bvh,
                to_camera: camera.to_camera(&poses[object]),
                groups: &mesh.groups,
            }
        };
        let instances = memory::made(poses.len(), instance);
        Self {
            prepared,
            camera,
            options,
            poses,
            instances,
            groups: prepared.groups,
            nearest_sky: None,
            clip_plane: None,
        }
    }

    /// The view through another camera, with only the objects that are not see-through.
    pub(crate) fn opaque_from<'b>(&'b self, camera: &'b Camera, options: &'b Options) -> ViewScene<'b> {
        let view_scene = ViewScene::posed(self.prepared, camera, options, Cow::from(&*self.poses));
        ViewScene { groups: view_scene.groups & (group::SOLID | group::CUT_OUT), ..view_scene }
    }

    /// The objects that cast shadows, which `to_light` takes from their poses to a light's axes. No option of the render
    /// reaches them, and they must be drawn through projections of the light's own.
    pub(crate) fn shadow_casters(&self, to_light: impl Fn(&Pose) -> DAffine3 + Sync) -> ViewScene<'_> {
        let moved = |object: usize| Instance { to_camera: to_light(&self.poses[object]), ..self.instances[object] };
        ViewScene {
            options: &PLAIN,
            poses: Cow::from(&*self.poses),
            instances: memory::made(self.instances.len(), moved),
            groups: self.groups & (group::SOLID | group::CUT_OUT),
            ..*self
        }
    }

    /// The same view of other instances, one for each object.
    pub(crate) fn with_instances<'b>(&'b self, instances: Vec<Instance<'b>>, options: &'b Options) -> ViewScene<'b> {
        let present = instances.iter().fold(0, |present, instance| present | instance.groups.present);
        ViewScene {
            options,
            poses: Cow::from(&*self.poses),
            instances,
            groups: present & group::ALL,
            nearest_sky: (present & group::SKY != 0).then_some(f32::INFINITY),
            ..*self
        }
    }

    /// Each object's shape, and its pose in this view.
    pub(crate) fn posed_shapes(&self) -> impl Iterator<Item = (&Arc<Shape>, Pose)> {
        self.poses.iter().enumerate().map(|(object, pose)| (self.prepared.snapshot.objects.shape(object), *pose))
    }

    /// What `build` works out from where the objects stand. It is kept with the scene until any moves. `bytes` gives its
    /// memory.
    pub(crate) fn cached<T: Send + Sync + 'static>(&self, build: impl FnOnce() -> T, bytes: fn(&T) -> usize) -> Arc<T> {
        let snapshot = self.prepared.snapshot;
        let kept = snapshot.resources.cache.owned(&snapshot.scene, &[], Latest::<Arrangement, T>::default);
        let value = kept.get_or_build(Arrangement::new(self.posed_shapes()), build);
        kept.set_bytes(bytes(&value));
        value
    }

    /// A pass over those of `groups` that are drawn.
    pub(crate) fn pass(&self, groups: u8) -> Pass {
        Pass {
            groups: groups & self.groups,
            cull: self.options.cull,
            hidden_too: false,
            draw_everything: self.options.draw_everything,
            scissor: None,
        }
    }
}
