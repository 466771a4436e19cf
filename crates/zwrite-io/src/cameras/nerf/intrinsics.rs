//! The keys of a `transforms.json` that give a frame's size, K and lens.

use std::f64::consts::PI;
use std::path::{Path, PathBuf};

use serde_json::Value;
use zwrite_scene::{Camera, Lens, LensModel, PixelOrigin};

use crate::cameras::options::CameraOptions;
use crate::error::{Parsed, fault};
use crate::{images, json};

/// The camera models that are a pinhole behind OpenCV's radial and tangential terms.
const PERSPECTIVE_MODELS: [&str; 7] =
    ["OPENCV", "FULL_OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL", "PERSPECTIVE"];
/// The camera models that are OpenCV's fisheye.
const FISHEYE_MODELS: [&str; 4] = ["OPENCV_FISHEYE", "FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE"];
/// Keys that change a camera in a way that cannot be drawn, unless they are zero or false.
const UNREADABLE: [&str; 15] = [
    "ftheta_p1",
    "latlong",
    "equirectangular",
    "orthographic",
    "rolling_shutter",
    "transform_matrix_start",
    "transform_matrix_end",
    "s1",
    "s2",
    "s3",
    "s4",
    "b1",
    "b2",
    "sk_x",
    "sk_y",
];

/// Whether a value is anything but zeros, false or nothing.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Array(values) => values.iter().any(is_set),
        other => !(other.is_null() || other == false || other.as_f64() == Some(0.0)),
    }
}

/// A frame's keys, and the whole file's for those that the frame lacks.
pub(super) struct Fields<'a> {
    frame: &'a Value,
    file: &'a Value,
}

impl<'a> Fields<'a> {
    /// Refuses a frame that has a key which cannot be applied.
    pub(super) fn new(frame: &'a Value, file: &'a Value) -> Parsed<Self> {
        let fields = Self { frame, file };
        fields.refuse(&UNREADABLE)?;
        Ok(fields)
    }

    fn get(&self, key: &str) -> Option<&'a Value> {
        self.frame.get(key).or(self.file.get(key)).filter(|value| !value.is_null())
    }

    fn refuse(&self, keys: &[&str]) -> Parsed<()> {
        match keys.iter().find(|key| self.get(key).is_some_and(is_set)) {
            Some(key) => Err(fault!("it has {key}, which changes the camera in a way that cannot be read")),
            None => Ok(()),
        }
    }

    fn number(&self, key: &str) -> Parsed<Option<f64>> {
        let parse = |value| json::number(value).ok_or_else(|| fault!("{key} is {value}, which is no number"));
        self.get(key).map(parse).transpose()
    }

    /// The values of a lens's keys, with zeros for those that are left out.
    fn terms<const N: usize>(&self, keys: [&str; N]) -> Parsed<[f64; N]> {
        let mut terms = [0.0; N];
        for (term, key) in terms.iter_mut().zip(keys) {
            *term = self.number(key)?.unwrap_or(0.0);
        }
        Ok(terms)
    }

    /// The image's size. An image that gives it is added to `inputs`.
    fn size(&self, folder: &Path, options: &CameraOptions, inputs: &mut Vec<PathBuf>) -> Parsed<[usize; 2]> {
        if let Some((width, height)) = self.number("w")?.zip(self.number("h")?) {
            return Ok([width, height].map(|side| side.round() as usize));
        }
        let image = self.get("file_path").and_then(Value::as_str).unwrap_or_default().replace('\\', "/");
        let paths =
            ["", ".png", ".jpg", ".jpeg", ".PNG", ".JPG"].map(|extension| folder.join(format!("{image}{extension}")));
        let Some((size, path)) = paths.into_iter().find_map(|path| Some((images::size(&path)?, path))) else {
            return options.needed_size();
        };
        inputs.push(path);
        Ok(size)
    }

    /// The focal length along `x` or `y`. instant-ngp's `x_fov` is in degrees, and comes before the other two keys.
    fn focal(&self, axis: &str, side: usize) -> Parsed<Option<f64>> {
        let of_angle = |angle: f64| side as f64 / 2.0 / libm::tan(angle / 2.0);
        let from_degrees = self.number(&format!("{axis}_fov"))?.map(f64::to_radians).map(of_angle);
        let from_radians = self.number(&format!("camera_angle_{axis}"))?.map(of_angle);
        Ok(from_degrees.or(self.number(&format!("fl_{axis}"))?).or(from_radians))
    }

    /// The lens, unless the camera is a plain pinhole.
    fn lens(&self) -> Parsed<Option<Lens>> {
        let name = |model: &Value| model.as_str().map_or(model.to_string(), str::to_uppercase);
        let model = self.get("camera_model").or(self.get("camera_type")).map_or("OPENCV".into(), name);
        let lens = match model.as_str() {
            "EQUIRECTANGULAR" => Lens::new(LensModel::Equirectangular, &[]),
            "FOV" => Lens::new(LensModel::Fov, &self.terms(["omega"])?),
            "THIN_PRISM_FISHEYE" => {
                Lens::new(LensModel::ThinPrismFisheye, &self.terms(["k1", "k2", "p1", "p2", "k3", "k4", "sx1", "sy1"])?)
            }
            "FISHEYE624" => {
                let list =
                    self.get("distortion_params").ok_or_else(|| fault!("a FISHEYE624 needs distortion_params"))?;
                Lens::new(LensModel::Fisheye624, &serde_json::from_value::<Vec<f64>>(list.clone())?)
            }
            _ => return self.opencv_lens(&model),
        };
        Ok(Some(lens?))
    }

    /// The lens of a model that has OpenCV's formulas, unless the camera is a plain pinhole.
    fn opencv_lens(&self, model: &str) -> Parsed<Option<Lens>> {
        let is_fisheye = self.get("is_fisheye").is_some_and(is_set) || FISHEYE_MODELS.contains(&model);
        if !is_fisheye && !PERSPECTIVE_MODELS.contains(&model) {
            return Err(fault!("the camera model {model} cannot be read"));
        }
        self.refuse(&["sx1", "sy1", "omega"])?;
        let mut terms = self.terms(["k1", "k2", "k3", "k4", "p1", "p2", "k5", "k6"])?;
        if let Some(list) = self.get("distortion_params") {
            terms[..6].copy_from_slice(&serde_json::from_value::<[f64; 6]>(list.clone())?);
        }
        let [k1, k2, k3, k4, p1, p2, k5, k6] = terms;
        let lens = if is_fisheye {
            if [p1, p2, k5, k6] != [0.0; 4] {
                return Err(fault!(
                    "it is a fisheye with p1, p2, k5 or k6, which its writers mean different things by"
                ));
            }
            Lens::fisheye([k1, k2, k3, k4])
        } else if terms == [0.0; 8] {
            return Ok(None);
        } else if model == "FULL_OPENCV" || [k5, k6] != [0.0; 2] {
            Lens::opencv(&[k1, k2, p1, p2, k3, k4, k5, k6])
        } else if k4 == 0.0 {
            Lens::opencv(&[k1, k2, p1, p2, k3])
        } else {
            return Err(fault!("it has a k4 without being a fisheye, which its writers mean different things by"));
        };
        Ok(Some(lens?))
    }

    /// The frame's camera at the origin. An image that gives the size is added to `inputs`.
    pub(super) fn camera(&self, folder: &Path, options: &CameraOptions, inputs: &mut Vec<PathBuf>) -> Parsed<Camera> {
        let lens = self.lens()?;
        let [width, height] = self.size(folder, options, inputs)?;
        let along_x = self.focal("x", width)?;
        let along_y = self.focal("y", height)?;
        let fx = along_x.or(along_y).ok_or_else(|| fault!("it has no fl_x and no camera_angle_x"))?;
        let fy = along_y.unwrap_or(fx);
        let cx = self.number("cx")?.unwrap_or(width as f64 / 2.0);
        let cy = self.number("cy")?.unwrap_or(height as f64 / 2.0);
        // nerfstudio gives a panorama's focal lengths in pixels for half a turn.
        let is_panorama = lens.as_ref().is_some_and(|lens| lens.model() == LensModel::Equirectangular);
        let unit = if is_panorama { PI } else { 1.0 };
        let camera = options.pinhole([fx / unit, fy / unit, cx, cy], [width, height], PixelOrigin::Corner)?;
        Ok(match lens {
            Some(lens) => camera.with_lens(lens)?,
            None => camera,
        })
    }
}
