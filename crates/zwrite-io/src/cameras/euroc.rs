//! A sequence in the layout of the EuRoC MAV data set: a folder for each sensor, with its `sensor.yaml` and `data.csv`.
//!
//! The ground truth follows one sensor, at that sensor's own rate. Each sensor's `T_BS` takes its axes to the body's.
//! So an image's pose is the ground truth, interpolated to the image's time, moved to the body and then to the camera.

use std::path::{Path, PathBuf};

use glam::{DAffine3, DQuat};
use serde::Deserialize;
use zwrite_scene::{Camera, Lens, LensModel, PixelOrigin, Pose};

use super::options::CameraOptions;
use super::poses::{LOST, NamedPose, posed};
use super::{CameraFile, trajectory};
use crate::error::{Parsed, fault};
use crate::text::Scanner;
use crate::{ReadError, file};

const SENSOR: &str = "sensor.yaml";
const DATA: &str = "data.csv";
const FIRST_CAMERA: &str = "cam0";
/// The folders that hold whole poses, the most exact first.
const TRUTHS: [&str; 3] = ["state_groundtruth_estimate0", "mocap0", "vicon0"];
/// Poses are not interpolated across a gap of more than this many of the ground truth's usual steps.
const LONGEST_GAP: f64 = 10.0;

/// A `sensor.yaml`. Only a camera's has more than `T_BS`.
#[derive(Deserialize)]
struct Sensor {
    #[serde(rename = "T_BS")]
    to_body: Matrix,
    resolution: Option<[usize; 2]>,
    camera_model: Option<String>,
    intrinsics: Option<Vec<f64>>,
    distortion_model: Option<String>,
    #[serde(default)]
    distortion_coefficients: Vec<f64>,
}

#[derive(Deserialize)]
struct Matrix {
    data: [f64; 16],
}

impl Sensor {
    fn parse(bytes: &[u8]) -> Parsed<Self> {
        // OpenCV starts its files with `%YAML:1.0`, which is not YAML.
        let text = file::text(bytes).replace("%YAML:", "#");
        serde_saphyr::from_str(&text).map_err(|error| fault!("{}", error.without_snippet()))
    }

    fn to_body(&self) -> Parsed<DAffine3> {
        Ok(Pose::from_rows(bytemuck::cast(self.to_body.data))?.affine())
    }

    /// The camera at the origin.
    fn camera(&self, options: &CameraOptions) -> Parsed<Camera> {
        let model = self.camera_model.as_deref().unwrap_or("pinhole").to_lowercase();
        let (Some(size), Some(intrinsics)) = (self.resolution, self.intrinsics.as_deref()) else {
            return Err(fault!("it has no resolution and intrinsics, so it describes no camera"));
        };
        let ("pinhole", Ok(intrinsics)) = (model.as_str(), intrinsics.try_into()) else {
            return Err(fault!("the camera_model {model} with {} intrinsics cannot be read", intrinsics.len()));
        };
        let camera = options.pinhole(intrinsics, size, PixelOrigin::Center)?;
        let lens = match self.distortion_model.as_deref().unwrap_or("none").to_lowercase().as_str() {
            "none" if self.distortion_coefficients.iter().all(|&value| value == 0.0) => return Ok(camera),
            "radial-tangential" | "radtan" | "plumb_bob" => LensModel::OpenCv,
            "equidistant" | "equi" => LensModel::Fisheye,
            "fov" => LensModel::Fov,
            other => return Err(fault!("the distortion_model {other} cannot be read with these coefficients")),
        };
        Ok(camera.with_lens(Lens::new(lens, &self.distortion_coefficients)?)?)
    }
}

/// The poses of one sensor over time.
struct Track {
    /// In order of time.
    poses: Vec<(f64, DAffine3)>,
    longest_gap: f64,
}

impl Track {
    fn new(named: &[NamedPose]) -> Self {
        let timed = |(name, pose): &NamedPose| Some((name.parse().ok()?, pose.as_ref()?.affine()));
        let mut poses: Vec<(f64, DAffine3)> = named.iter().filter_map(timed).collect();
        poses.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut steps: Vec<f64> = poses.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        steps.sort_by(f64::total_cmp);
        let usual_step = steps.get(steps.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
        Self { poses, longest_gap: LONGEST_GAP * usual_step }
    }

    /// The pose at a time, unless the track does not cover that.
    fn at(&self, time: f64) -> Option<Pose> {
        let next = self.poses.partition_point(|&(known, _)| known < time);
        let &(end, after) = self.poses.get(next)?;
        if end == time {
            return after.try_into().ok();
        }
        let &(start, before) =
            self.poses.get(next.checked_sub(1)?).filter(|(start, _)| end - start <= self.longest_gap)?;
        let share = (time - start) / (end - start);
        let [first, last] = [before, after].map(|pose| DQuat::from_mat3(&pose.matrix3));
        let translation = before.translation.lerp(after.translation, share);
        DAffine3::from_rotation_translation(first.slerp(last, share), translation).try_into().ok()
    }

    /// The pose of each image in a camera's `data.csv`, whose lines hold a time and a file's name.
    fn of_images(&self, list: &str) -> Parsed<Vec<NamedPose>> {
        let mut text = Scanner::with_commas(list);
        text.header();
        let mut poses = Vec::new();
        while text.more() {
            let line = text.clone();
            let (times, files): (Vec<_>, Vec<_>) = text
                .each_word(Scanner::word)
                .map(String::from_utf8_lossy)
                .partition(|word| word.parse::<f64>().is_ok());
            let ([time], [] | [_]) = (&times[..], &files[..]) else {
                return Err(line.fault("expected a time in nanoseconds and a file's name"));
            };
            let stem = files.first().and_then(|file| file.rsplit_once('.')).map(|(stem, _)| stem);
            poses.push((stem.unwrap_or(time).into(), self.at(time.parse()?)));
            text.end_line();
        }
        Ok(poses)
    }
}

/// The `sensor.yaml` of a camera's folder, or of the first camera in a sequence's folder.
pub(super) fn find_camera(folder: &Path) -> Option<PathBuf> {
    let sequence = file::entry(folder, "mav0").unwrap_or(folder.into());
    file::entry(&file::entry(&sequence, FIRST_CAMERA).unwrap_or(sequence), SENSOR)
}

/// Reads the camera that a `sensor.yaml` describes, at the time of each of its images if it lists them.
pub(super) fn read(sensor: &Path, options: &CameraOptions, notes: &mut CameraFile) -> Result<Vec<Camera>, ReadError> {
    let folder = file::folder_of(sensor);
    let truth = TRUTHS.iter().find_map(|name| file::entry(&file::entry(&folder.join(".."), name)?, DATA));
    let truth =
        truth.ok_or_else(|| fault!("no {}/{DATA} lies beside its folder to give the poses", TRUTHS[0]).of(sensor))?;
    let poses = file::parse(&truth, |bytes| trajectory::poses(&file::text(bytes)))?;
    notes.inputs.push(truth.clone());
    let Some(images) = file::entry(folder, DATA) else { return mounted(sensor, &truth, poses, LOST, options, notes) };
    let poses = file::parse(&images, |bytes| Track::new(&poses).of_images(&file::text(bytes)))?;
    notes.inputs.push(images);
    mounted(sensor, &truth, poses, "images at times that the ground truth does not cover", options, notes)
}

/// Whether a trajectory has the header of EuRoC's ground truth.
pub(super) fn is_truth(text: &str) -> bool {
    Scanner::with_commas(text).header().contains("q_RS_")
}

/// The `sensor.yaml` of the first camera in the sequence that a file of ground truth belongs to.
pub(super) fn camera_beside(truth: &Path) -> Option<PathBuf> {
    file::entry(&file::entry(&file::folder_of(truth).join(".."), FIRST_CAMERA)?, SENSOR)
}

/// The camera that `sensor` describes, for each of the poses that `truth` gave to its own sensor. Views that have no
/// pose are reported as being of the kind `poseless`.
pub(super) fn mounted(
    sensor: &Path,
    truth: &Path,
    poses: Vec<NamedPose>,
    poseless: &str,
    options: &CameraOptions,
    notes: &mut CameraFile,
) -> Result<Vec<Camera>, ReadError> {
    let tracked = file::entry(file::folder_of(truth), SENSOR);
    let tracked_to_body = match &tracked {
        Some(path) => file::parse(path, |bytes| Sensor::parse(bytes)?.to_body())?,
        None => DAffine3::IDENTITY,
    };
    notes.inputs.extend(tracked.into_iter().chain([sensor.into()]));
    file::parse(sensor, |bytes| {
        let sensor = Sensor::parse(bytes)?;
        let camera_to_tracked = tracked_to_body.inverse() * sensor.to_body()?;
        let moved = |pose: Pose| Pose::try_from(pose.affine() * camera_to_tracked);
        let poses = poses.into_iter().map(|(name, pose)| Ok((name, pose.map(moved).transpose()?)));
        posed(&sensor.camera(options)?, poses.collect::<Parsed<_>>()?, poseless, &mut notes.warnings)
    })
}
