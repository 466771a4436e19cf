//! What the user adds to a camera file: what it does not say, which views are wanted, and at what size.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};

use zwrite_core::MAX_IMAGE_SIZE;
use zwrite_scene::{Camera, Lens, LensModel, PixelOrigin};

use crate::error::{Parsed, fault};

/// Which world the poses are wanted in, when nerfstudio's or Metashape's file holds a transform between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum World {
    /// The one before the transform: COLMAP's for nerfstudio, and the chunk's own for Metashape.
    Original,
    /// The one after the transform.
    Transformed,
}

/// What a camera file does not say, and which of its cameras are wanted.
#[derive(Clone, Debug, Default)]
pub struct CameraOptions {
    /// The images' width and height. Cameras that have another size of their own are resized to this.
    pub size: Option<[usize; 2]>,
    /// fx, fy, cx and cy, for a file that holds only poses.
    pub intrinsics: Option<[f64; 4]>,
    /// Replaces the format's own.
    pub pixel_origin: Option<PixelOrigin>,
    /// For a nerfstudio file with an `applied_transform`, and a Metashape chunk with a `transform`.
    pub world: Option<World>,
    /// For a BOP scene: the object whose coordinates are the world's.
    pub object: Option<u32>,
    /// What the images' sides are multiplied by.
    pub scale: Option<f64>,
    /// The views to keep: their names, or slices of the list such as `0:100:10`. All, if this is empty.
    pub views: Vec<String>,
}

/// K from fx, fy, cx and cy.
pub(super) fn without_skew([fx, fy, cx, cy]: [f64; 4]) -> [[f64; 3]; 3] {
    [[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]]
}

impl CameraOptions {
    /// The size, where a file does not give one.
    pub(super) fn needed_size(&self) -> Parsed<[usize; 2]> {
        self.size.ok_or_else(|| fault!("it gives no image size, and no image beside it does: give the option `size`"))
    }

    /// The size at which the images of a sensor are wanted.
    fn wanted_size(&self, sensor: [usize; 2]) -> Parsed<[usize; 2]> {
        let scale = self.scale.unwrap_or(1.0);
        if !(scale > 0.0 && scale.is_finite()) {
            return Err(fault!("scale must be finite and above 0, not {scale}"));
        }
        let [width, height] = self.size.unwrap_or(sensor).map(|side| (side as f64 * scale).round().max(1.0) as usize);
        if width.max(height) > MAX_IMAGE_SIZE {
            return Err(fault!(
                "its images would be {width}x{height}, and a side may be at most {MAX_IMAGE_SIZE}: \
                 scale them down with the option `scale`"
            ));
        }
        Ok([width, height])
    }

    /// A camera of the wanted size, from a sensor's K and size. `origin` is the pixel origin of the file's format.
    pub(super) fn camera(&self, intrinsics: [[f64; 3]; 3], sensor: [usize; 2], origin: PixelOrigin) -> Parsed<Camera> {
        let [width, height] = self.wanted_size(sensor)?;
        let camera = Camera::from_intrinsics(intrinsics, width, height)?;
        Ok(camera.with_pixel_origin(self.pixel_origin.unwrap_or(origin)).scaled_from(sensor[0], sensor[1])?)
    }

    /// [`camera`](Self::camera) for a K with no skew, given as fx, fy, cx and cy.
    pub(super) fn pinhole(&self, intrinsics: [f64; 4], sensor: [usize; 2], origin: PixelOrigin) -> Parsed<Camera> {
        self.camera(without_skew(intrinsics), sensor, origin)
    }

    /// A camera of the wanted size whose sensor is an equirectangular panorama of the whole sphere.
    pub(super) fn panorama(&self, sensor: [usize; 2]) -> Parsed<Camera> {
        let [width, height] = sensor.map(|side| side as f64);
        let camera =
            self.pinhole([width / TAU, height / PI, width / 2.0, height / 2.0], sensor, PixelOrigin::Corner)?;
        Ok(camera.with_lens(Lens::new(LensModel::Equirectangular, &[])?)?)
    }

    /// A camera that was made at its sensor's size, at the wanted size.
    pub(super) fn resize(&self, camera: Camera) -> Parsed<Camera> {
        let [width, height] = self.wanted_size([camera.width(), camera.height()])?;
        Ok(camera.resized(width, height)?)
    }

    /// The cameras that are wanted.
    pub(super) fn select(&self, cameras: Vec<Camera>) -> Parsed<Vec<Camera>> {
        let picked = self.pick(&cameras.iter().map(|camera| camera.name().unwrap_or_default()).collect::<Vec<_>>())?;
        Ok(cameras.into_iter().zip(picked).filter_map(|(camera, picked)| picked.then_some(camera)).collect())
    }

    /// Which of the views with these names are wanted.
    pub(super) fn pick(&self, names: &[&str]) -> Parsed<Vec<bool>> {
        let mut picked = vec![self.views.is_empty(); names.len()];
        // Where two views share a name or a number, the first has it.
        let listed = names.iter().enumerate().rev().filter(|_| !self.views.is_empty());
        let by_name: HashMap<&str, usize> = listed.clone().map(|(place, name)| (*name, place)).collect();
        let by_number: HashMap<u64, usize> =
            listed.filter_map(|(place, name)| Some((name.parse().ok()?, place))).collect();
        for view in &self.views {
            let named = by_name.get(view.as_str()).or_else(|| by_number.get(&view.parse().ok()?));
            let slice: Result<Vec<Option<usize>>, _> =
                view.split(':').map(|part| (!part.is_empty()).then(|| part.parse()).transpose()).collect();
            let (first, end, step) = match (named.copied(), slice.as_deref()) {
                (Some(place), _) => (place, place + 1, 1),
                (_, Ok(&[first, end] | &[first, end, None])) => (first.unwrap_or(0), end.unwrap_or(usize::MAX), 1),
                (_, Ok(&[first, end, Some(step @ 1..)])) => (first.unwrap_or(0), end.unwrap_or(usize::MAX), step),
                _ => {
                    return Err(fault!(
                        "no view is called {view:?}; the first is {:?}. A slice such as 0:10 picks by place",
                        names.first().unwrap_or(&"")
                    ));
                }
            };
            picked[first.min(end).min(names.len())..end.min(names.len())]
                .iter_mut()
                .step_by(step)
                .for_each(|picked| *picked = true);
        }
        if picked.contains(&true) { Ok(picked) } else { Err(fault!("it has no cameras, or none is picked")) }
    }
}
