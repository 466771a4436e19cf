//! The `cam_model` that BOP's data sets of 2024, such as HOT3D, have in place of K. The models' names and the orders of
//! their coefficients are those of Meta's hand tracking toolkit, which BOP's own toolkit projects with.

use serde::Deserialize;
use zwrite_scene::{Camera, Lens, LensModel, PixelOrigin};

use super::options::without_skew;
use crate::error::{Parsed, fault};

/// How many parameters an Aria camera has. It gives one focal length for both axes.
const ARIA_PARAMETERS: usize = 15;

#[derive(Deserialize)]
pub(super) struct CameraModel {
    #[serde(deserialize_with = "crate::json::whole")]
    image_width: usize,
    #[serde(deserialize_with = "crate::json::whole")]
    image_height: usize,
    projection_model_type: String,
    projection_params: Vec<f64>,
}

/// The lens of a named model, unless that is a pinhole.
fn lens(name: &str, coefficients: &[f64]) -> Parsed<Option<Lens>> {
    let lens = match (name, coefficients) {
        ("PinholePlane" | "PinholePlaneCameraModel" | "LINEAR" | "PINHOLE", []) => return Ok(None),
        ("FISHEYE624" | "OculusVisionFishEye624", _) => Lens::new(LensModel::Fisheye624, coefficients),
        ("OculusVisionFishEye62", &[k1, k2, k3, k4, p1, p2, k5, k6]) => {
            Lens::new(LensModel::Fisheye624, &[k1, k2, k3, k4, k5, k6, p1, p2, 0.0, 0.0, 0.0, 0.0])
        }
        ("KANNALA_BRANDT_K3", _) => Lens::new(LensModel::Fisheye, coefficients),
        ("OpenCV", &[k1, k2, k3, p1, p2]) => Lens::opencv(&[k1, k2, p1, p2, k3]),
        ("Rational", &[k1, k2, k3, p1, p2, k4, k5, k6]) => Lens::opencv(&[k1, k2, p1, p2, k3, k4, k5, k6]),
        _ => return Err(fault!("the cam_model {name} with {} coefficients cannot be read", coefficients.len())),
    };
    Ok(Some(lens?))
}

impl CameraModel {
    pub(super) fn size(&self) -> [usize; 2] {
        [self.image_width, self.image_height]
    }

    /// The camera at the origin. Unless `origin` is given, a pinhole has the corner origin of BOP's renderer, and a lens
    /// has the centre origin of the devices that it comes from.
    pub(super) fn camera(&self, origin: Option<PixelOrigin>) -> Parsed<Camera> {
        let name = self.projection_model_type.trim_start_matches("CameraModelType.");
        let is_aria = name == "FISHEYE624" && self.projection_params.len() == ARIA_PARAMETERS;
        let (intrinsics, coefficients) = match self.projection_params[..] {
            [focal, cx, cy, ref rest @ ..] if is_aria => ([focal, focal, cx, cy], rest),
            [fx, fy, cx, cy, ref rest @ ..] => ([fx, fy, cx, cy], rest),
            _ => return Err(fault!("the projection_params of its cam_model must start with fx, fy, cx and cy")),
        };
        let camera = Camera::from_intrinsics(without_skew(intrinsics), self.image_width, self.image_height)?;
        Ok(match lens(name, coefficients)? {
            Some(lens) => camera.with_pixel_origin(origin.unwrap_or(PixelOrigin::Center)).with_lens(lens)?,
            None => camera.with_pixel_origin(origin.unwrap_or(PixelOrigin::Corner)),
        })
    }
}
