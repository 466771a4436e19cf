//! Where an object or a camera is.

use glam::{DAffine3, DMat3, DMat4, DVec3, DVec4};

use crate::SceneError;

/// A finite affine map that has an inverse.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose(DAffine3);

/// Whether a matrix's columns lie in one plane, to within rounding, or are too extreme to invert.
pub(crate) fn is_singular(matrix: DMat3) -> bool {
    let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(DVec3::normalize_or_zero);
    x.cross(y).dot(z).abs() < 1e-12 || !matrix.determinant().is_normal() || !matrix.inverse().is_finite()
}

impl Pose {
    /// Changes nothing.
    pub const IDENTITY: Self = Self(DAffine3::IDENTITY);

    /// From a 4×4 matrix, row by row, that multiplies column vectors: the translation is its last column.
    pub fn from_rows(rows: [[f64; 4]; 4]) -> Result<Self, SceneError> {
        let matrix = DMat4::from_cols_array_2d(&rows).transpose();
        if !matrix.is_finite() {
            return Err(SceneError::NotFinite("the pose"));
        }
        if !matrix.row(3).abs_diff_eq(DVec4::W, 1e-5) {
            return Err(SceneError::LastRow { name: "the pose", expected: "0, 0, 0, 1" });
        }
        DAffine3::from_mat4(matrix).try_into()
    }

    /// Moves by `offset`.
    pub fn from_translation(offset: [f64; 3]) -> Result<Self, SceneError> {
        DAffine3::from_translation(offset.into()).try_into()
    }

    /// The 4×4 matrix, row by row.
    pub fn to_rows(&self) -> [[f64; 4]; 4] {
        DMat4::from(self.0).transpose().to_cols_array_2d()
    }

    /// The map that undoes this one.
    pub fn inverse(&self) -> Self {
        Self(self.0.inverse())
    }

    /// The same map as a `glam` value.
    pub fn affine(&self) -> DAffine3 {
        self.0
    }

    /// The rotation and translation, without a uniform scale or the errors of a matrix written with few digits.
    pub(crate) fn rigid(&self) -> Result<Self, SceneError> {
        let deviation = |m: DMat3| {
            (m.transpose() * m - DMat3::IDENTITY).to_cols_array().map(f64::abs).into_iter().fold(0.0, f64::max)
        };
        let mut rotation = self.0.matrix3;
        if rotation.determinant() < 0.0 {
            return Err(SceneError::NotRigid("mirrors"));
        }
        // What is rigid already keeps its bits, so that a camera that is saved and read back draws the same bytes.
        if deviation(rotation) > 1e-14 {
            rotation /= libm::cbrt(rotation.determinant());
            if deviation(rotation) > 5e-3 {
                return Err(SceneError::NotRigid("shears or scales unevenly"));
            }
            // Each step squares the distance to the nearest rotation.
            for _ in 0..4 {
                rotation = (rotation + rotation.inverse().transpose()) * 0.5;
            }
        }
        Ok(Self(DAffine3 { matrix3: rotation, ..self.0 }))
    }
}

impl TryFrom<DAffine3> for Pose {
    type Error = SceneError;

    fn try_from(map: DAffine3) -> Result<Self, SceneError> {
        if !map.is_finite() {
            Err(SceneError::NotFinite("the pose"))
        } else if is_singular(map.matrix3) {
            Err(SceneError::Singular("the pose"))
        } else {
            Ok(Self(map))
        }
    }
}
