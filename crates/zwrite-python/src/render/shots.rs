//! The views that a render's cameras and poses describe.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator};
use zwrite::{ObjectKey, Pose, RenderError, Shot};

use crate::Any;
use crate::arrays::{ANY, Numbers};
use crate::camera::Camera;
use crate::errors::{OrRaise, bad_type, bad_value};
use crate::object::Object;
use crate::scene::Scene;

pub(super) struct Shots {
    pub list: Vec<Shot>,
    /// Whether their images get a leading axis.
    pub is_batch: bool,
}

impl Shots {
    pub(super) fn new(scene: &Bound<Scene>, cameras: &Any, poses: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let is_list = !cameras.is_instance_of::<Camera>();
        let cameras = if is_list {
            camera_iterator(cameras)?.map(|item| camera(&item?)).collect::<PyResult<_>>()?
        } else {
            vec![camera(cameras)?]
        };
        let poses = Poses::new(scene, poses)?;
        let mut list = Shot::batch(&cameras, &poses.stacks).or_raise()?;
        for shot in &mut list {
            shot.poses.extend(&poses.in_every_view);
        }
        Ok(Self { list, is_batch: is_list || !poses.stacks.is_empty() })
    }

    /// (H, W), or (N, H, W) for a batch.
    pub(super) fn size(&self) -> PyResult<Vec<usize>> {
        let mut sizes = self.list.iter().map(|shot| [shot.camera.height(), shot.camera.width()]);
        let Some([height, width]) = sizes.next() else { bad_value!("there are no cameras or poses to render") };
        if let Some([other_height, other_width]) = sizes.find(|&size| size != [height, width]) {
            bad_value!(
                "cameras must be of one size, not {width}x{height} and {other_width}x{other_height}: use stream"
            );
        }
        Ok(if self.is_batch { vec![self.list.len(), height, width] } else { vec![height, width] })
    }
}

/// The poses that replace objects' own for one call.
#[derive(Default)]
pub(super) struct Poses {
    /// For some objects, a pose in each view.
    stacks: Vec<(ObjectKey, Vec<Pose>)>,
    in_every_view: Vec<(ObjectKey, Pose)>,
}

impl Poses {
    pub(super) fn new(scene: &Bound<Scene>, given: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut poses = Self::default();
        // Reading an array lets other threads run, and they may change the caller's dict.
        for (object, value) in given.map(PyDictMethods::copy).transpose()?.into_iter().flatten() {
            let Ok(object) = object.cast::<Object>() else { bad_type!("each key of poses", "an Object", object) };
            let object = object.get();
            if !object.scene.is(scene) {
                bad_value!("{}", RenderError::UnknownObject);
            }
            let numbers = Numbers::new("poses", &value)?.shaped(&[&[ANY, 4, 4], &[4, 4]])?;
            let stack = pose_stack(&numbers.to_f64s()?)?;
            if numbers.shape().len() == 2 {
                poses.in_every_view.push((object.key, stack[0]));
            } else {
                poses.stacks.push((object.key, stack));
            }
        }
        Ok(poses)
    }

    /// How many views the stacks are for, if there are any.
    pub(super) fn views(&self) -> Option<usize> {
        self.stacks.first().map(|(_, stack)| stack.len())
    }

    /// Checks that every stack has one pose for each of so many views.
    pub(super) fn check_views(&self, views: usize) -> PyResult<()> {
        let misfit = self.stacks.iter().map(|(_, stack)| stack.len()).find(|&poses| poses != views);
        misfit.map_or(Ok(()), |poses| Err(RenderError::PoseCount { poses, views })).or_raise()
    }

    /// The view at `index`, if every stack reaches that far.
    pub(super) fn shot(&self, index: usize, camera: zwrite::Camera) -> Option<Shot> {
        let stacked = self.stacks.iter().map(|(key, stack)| Some((*key, *stack.get(index)?)));
        let poses = stacked.chain(self.in_every_view.iter().copied().map(Some)).collect::<Option<_>>()?;
        Some(Shot { camera, poses })
    }
}

fn pose_stack(values: &[f64]) -> PyResult<Vec<Pose>> {
    let matrices: &[[[f64; 4]; 4]] = bytemuck::cast_slice(values);
    // There may be a stack for each of a million objects, so none has room to spare.
    let mut stack = Vec::with_capacity(matrices.len());
    for (i, &rows) in matrices.iter().enumerate() {
        match Pose::from_rows(rows) {
            Ok(pose) => stack.push(pose),
            Err(error) => bad_value!("poses[{i}]: {error}"),
        }
    }
    Ok(stack)
}

pub(super) fn camera(value: &Any) -> PyResult<zwrite::Camera> {
    let Ok(camera) = value.cast::<Camera>() else { bad_type!("each camera", "a Camera", value) };
    Ok(camera.get().0.clone())
}

pub(super) fn camera_iterator<'py>(value: &Any<'py>) -> PyResult<Bound<'py, PyIterator>> {
    let Ok(cameras) = value.try_iter() else { bad_type!("camera", "a Camera or a list of them", value) };
    Ok(cameras)
}
