//! What the user adds to a camera file: what it does not say, which views are wanted, and at what size.

use zwrite_scene::{Camera, PixelOrigin};

use crate::error::{Parsed, fault};

/// Which world a nerfstudio file's poses are wanted in, when it has moved them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum World {
    /// The one that they had before, as in COLMAP's model.
    Original,
    /// The one that the file has them in.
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
    /// For a nerfstudio file with an `applied_transform`.
    pub world: Option<World>,
    /// For a BOP scene: the object whose coordinates are the world's.
    pub object: Option<u32>,
    /// What the images' sides are multiplied by.
    pub scale: Option<f64>,
    /// The views to keep: their names, or slices of their places such as `0:100:10`. All, if this is empty.
    pub views: Vec<String>,
}

impl CameraOptions {
    /// The size, where a file does not give one.
    pub(super) fn needed_size(&self) -> Parsed<[usize; 2]> {
        self.size.ok_or_else(|| fault!("it gives no image size, and no image beside it does: give --size, or size"))
    }

    /// A camera from fx, fy, cx and cy, whose format has this pixel origin.
    pub(super) fn pinhole(
        &self,
        [fx, fy, cx, cy]: [f64; 4],
        [width, height]: [usize; 2],
        origin: PixelOrigin,
    ) -> Parsed<Camera> {
        let camera = Camera::from_intrinsics([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]], width, height)?;
        Ok(camera.with_pixel_origin(self.pixel_origin.unwrap_or(origin)))
    }

    /// The cameras that are wanted, at the size that is wanted.
    pub(super) fn select(&self, cameras: Vec<Camera>) -> Parsed<Vec<Camera>> {
        let picked = self.pick(&cameras.iter().map(|camera| camera.name().unwrap_or_default()).collect::<Vec<_>>())?;
        cameras.into_iter().zip(picked).filter(|(_, picked)| *picked).map(|(camera, _)| self.resize(camera)).collect()
    }

    fn resize(&self, camera: Camera) -> Parsed<Camera> {
        let scale = self.scale.unwrap_or(1.0);
        if !(scale > 0.0 && scale.is_finite()) {
            return Err(fault!("scale must be finite and above 0, not {scale}"));
        }
        let own = camera.projection().size;
        let [width, height] = self.size.unwrap_or(own).map(|side| (side as f64 * scale).round().max(1.0) as usize);
        Ok(if [width, height] == own { camera } else { camera.resized(width, height)? })
    }

    /// Which of the views with these names are wanted.
    pub(super) fn pick(&self, names: &[&str]) -> Parsed<Vec<bool>> {
        let mut picked = vec![self.views.is_empty(); names.len()];
        for view in &self.views {
            let same = |name: &&str| name == view || name.parse::<u64>().is_ok_and(|number| view.parse() == Ok(number));
            let slice: Result<Vec<Option<usize>>, _> =
                view.split(':').map(|part| (!part.is_empty()).then(|| part.parse()).transpose()).collect();
            let (first, end, step) = match (names.iter().position(same), slice.as_deref()) {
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
            picked.iter_mut().take(end).skip(first).step_by(step).for_each(|picked| *picked = true);
        }
        if picked.contains(&true) { Ok(picked) } else { Err(fault!("it has no cameras, or none is picked")) }
    }
}
