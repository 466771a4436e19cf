//! Lenses: the map between a direction and the plane that K applies to, both ways.
//!
//! Every model is the same three steps: an ideal [`Mapping`] such as perspective or equidistant, any number of
//! polynomial [`Distortion`]s of the plane, and the [`Tilt`] of the sensor. A new model is a new recipe in `model.rs`.
//!
//! Directions beyond the angle at which a model turns back on itself are not imaged, and image points beyond it see
//! nothing.

mod distortion;
mod mapping;
mod model;
mod polynomial;
mod radial;
mod tilt;

use std::f64::consts::TAU;
use std::sync::Arc;

use glam::{DVec2, DVec3};
use strum::VariantNames;

use crate::SceneError;
use distortion::Distortion;
use mapping::Mapping;
pub use model::LensModel;
use tilt::Tilt;

/// How many directions at right angles to the axis are tried, to find the one that lands nearest to the centre.
const SIDEWAYS_DIRECTIONS: u32 = 32;

/// How a real lens bends rays.
#[derive(Clone, Debug)]
pub struct Lens {
    model: LensModel,
    coefficients: Arc<[f64]>,
    steps: Arc<Steps>,
}

/// What a lens does to a direction, in order.
#[derive(Debug)]
struct Steps {
    mapping: Mapping,
    distortions: Vec<Distortion>,
    tilt: Option<Tilt>,
}

/// The first `N` coefficients, with zeros for those that were left out.
fn padded<const N: usize>(coefficients: &[f64]) -> [f64; N] {
    std::array::from_fn(|place| coefficients.get(place).copied().unwrap_or(0.0))
}

impl PartialEq for Lens {
    fn eq(&self, other: &Self) -> bool {
        self.model == other.model && self.coefficients == other.coefficients
    }
}

impl Lens {
    /// A lens of any model. [`LensModel`] gives the order of each model's coefficients.
    pub fn new(model: LensModel, coefficients: &[f64]) -> Result<Self, SceneError> {
        crate::error::finite("coefficients", coefficients)?;
        let steps = model.steps(coefficients)?;
        Ok(Self { model, coefficients: coefficients.into(), steps: Arc::new(steps) })
    }

    /// A lens of the model that has this name, such as `thin_prism_fisheye`.
    pub fn named(model: &str, coefficients: &[f64]) -> Result<Self, SceneError> {
        let unknown = |_| SceneError::UnknownLensModel { given: model.into(), known: LensModel::VARIANTS };
        Self::new(model.parse().map_err(unknown)?, coefficients)
    }

    /// A lens of the model [`LensModel::OpenCv`].
    pub fn opencv(coefficients: &[f64]) -> Result<Self, SceneError> {
        Self::new(LensModel::OpenCv, coefficients)
    }

    /// A lens of the model [`LensModel::Fisheye`].
    pub fn fisheye(k: [f64; 4]) -> Result<Self, SceneError> {
        Self::new(LensModel::Fisheye, &k)
    }

    /// The formula that the lens follows.
    pub fn model(&self) -> LensModel {
        self.model
    }

    /// Whether the lens is of a kind that can see 90° or more from its axis, as fisheyes and panoramas can. Behind such
    /// a lens, a camera's `near` and `far` are distances along the ray.
    pub fn is_fisheye(&self) -> bool {
        self.steps.mapping != Mapping::Perspective
    }

    /// The coefficients, as they were given.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// Whether the lens differs from a pinhole.
    pub(super) fn distorts(&self) -> bool {
        self.is_fisheye() || !self.steps.distortions.is_empty() || self.steps.tilt.is_some()
    }

    /// Whether rays can be interpolated between pixels a few apart. Those of a rational model cannot, since it may have
    /// a spike of any narrowness.
    pub fn is_smooth(&self) -> bool {
        self.steps.distortions.iter().all(Distortion::is_smooth)
    }

    /// Whether an image point this far from the centre, or any nearer one, may see 90° or more from the axis.
    pub(super) fn reaches_sideways(&self, radius: f64) -> bool {
        (0..SIDEWAYS_DIRECTIONS).any(|step| {
            let (sine, cosine) = libm::sincos(TAU * f64::from(step) / f64::from(SIDEWAYS_DIRECTIONS));
            self.project(DVec3::new(cosine, sine, 0.0)).is_some_and(|landed| landed.length() <= radius)
        })
    }

    /// Where a direction lands on the plane that K applies to, if it is imaged.
    #[inline]
    pub(super) fn project(&self, direction: DVec3) -> Option<DVec2> {
        let Steps { mapping, distortions, tilt } = &*self.steps;
        let ideal = mapping.project(direction)?;
        let distorted = distortions.iter().try_fold(ideal, |point, distortion| distortion.apply(point))?;
        tilt.as_ref().map_or(Some(distorted), |tilt| tilt.apply(distorted))
    }

    /// The direction that lands at a point of the plane that K applies to, if any does.
    pub(super) fn unproject(&self, point: DVec2) -> Option<DVec3> {
        let Steps { mapping, distortions, tilt } = &*self.steps;
        let distorted = tilt.as_ref().map_or(Some(point), |tilt| tilt.undo(point))?;
        let ideal = distortions.iter().rev().try_fold(distorted, |point, distortion| distortion.undo(point))?;
        mapping.unproject(ideal)
    }
}
