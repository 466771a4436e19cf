//! Where an object or a camera is: an invertible affine transform.
//!
//! A camera's pose is made rigid by Newton's iteration for the polar decomposition (Higham, "Computing the polar
//! decomposition, with applications", 1986).

use glam::{DAffine3, DMat3, DMat4, DVec3, DVec4};

use crate::SceneError;

/// The least volume that a matrix's normalised columns may span. It is 1 for a rotation, and rounding leaves a few
/// times 1e-16 for columns in one plane. The margin above that is empirical.
const MIN_VOLUME: f64 = 1e-12;
/// How far a matrix's last row may be from (0, 0, 0, 1). This empirical margin covers a matrix inverted in `f32`.
const LAST_ROW_TOLERANCE: f64 = 1e-5;
/// A matrix whose [`orthonormality_error`] is at most this is a rotation already. It is 45 times `f64::EPSILON`, an
/// empirical margin over the few roundings that [`Pose::rigid`] leaves.
const ROUNDING_ERROR: f64 = 1e-14;
/// The greatest [`orthonormality_error`] that is corrected. Entries written with three decimals are off by up to 5e-4,
/// which changes a dot product of unit columns by up to 2·√3·5e-4 = 1.7e-3. Taking out the scale can add as much again.
const MAX_CORRECTED_ERROR: f64 = 5e-3;
/// The steps of Newton's iteration. Each takes a singular value of 1 + e to about 1 + e²/2. [`MAX_CORRECTED_ERROR`]
/// bounds e by 3·5e-3/2, so e becomes 3e-5, 4e-10 and 8e-20, and the last step is spare.
const POLAR_STEPS: usize = 4;

/// A finite affine transform that has an inverse.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose(DAffine3);

/// Whether a matrix's columns lie in one plane, to within rounding, or are too extreme to invert.
pub(crate) fn is_singular(matrix: DMat3) -> bool {
    let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(DVec3::normalize_or_zero);
    let volume = x.cross(y).dot(z).abs();
    volume < MIN_VOLUME || !matrix.determinant().is_normal() || !matrix.inverse().is_finite()
}

/// The largest entry of |MᵀM − I|, which is 0 for a rotation.
fn orthonormality_error(matrix: DMat3) -> f64 {
    let residual = matrix.transpose() * matrix - DMat3::IDENTITY;
    residual.to_cols_array().map(f64::abs).into_iter().fold(0.0, f64::max)
}

impl Pose {
    /// The pose that leaves every point where it is.
    pub const IDENTITY: Self = Self(DAffine3::IDENTITY);

    /// The pose of a 4×4 matrix, given row by row, that multiplies column vectors: the translation is its last column.
    pub fn from_rows(rows: [[f64; 4]; 4]) -> Result<Self, SceneError> {
        let matrix = DMat4::from_cols_array_2d(&rows).transpose();
        if !matrix.is_finite() {
            return Err(SceneError::NotFinite("the pose"));
        }
        if !matrix.row(3).abs_diff_eq(DVec4::W, LAST_ROW_TOLERANCE) {
            return Err(SceneError::LastRow { name: "the pose", expected: "0, 0, 0, 1" });
        }
        DAffine3::from_mat4(matrix).try_into()
    }

    /// The pose that moves every point by `offset`.
    pub fn from_translation(offset: [f64; 3]) -> Result<Self, SceneError> {
        DAffine3::from_translation(offset.into()).try_into()
    }

    /// The 4×4 matrix, row by row.
    pub fn to_rows(&self) -> [[f64; 4]; 4] {
        DMat4::from(self.0).transpose().to_cols_array_2d()
    }

    /// The pose that undoes this one.
    pub fn inverse(&self) -> Self {
        Self(self.0.inverse())
    }

    /// The pose as a `glam` transform.
    pub fn affine(&self) -> DAffine3 {
        self.0
    }

    /// The nearest rigid pose: this one without a uniform scale, or the errors of a matrix written with few digits.
    pub(crate) fn rigid(&self) -> Result<Self, SceneError> {
        let mut rotation = self.0.matrix3;
        if rotation.determinant() < 0.0 {
            return Err(SceneError::NotRigid("mirrors"));
        }
        // What is rigid already keeps its bits, so that a camera that is saved and read back draws the same bytes.
        if orthonormality_error(rotation) > ROUNDING_ERROR {
            rotation /= libm::cbrt(rotation.determinant());
            if orthonormality_error(rotation) > MAX_CORRECTED_ERROR {
                return Err(SceneError::NotRigid("shears or scales unevenly"));
            }
            for _ in 0..POLAR_STEPS {
                rotation = (rotation + rotation.inverse().transpose()) * 0.5;
            }
        }
        Ok(Self(DAffine3 { matrix3: rotation, ..self.0 }))
    }
}

impl TryFrom<DAffine3> for Pose {
    type Error = SceneError;

    fn try_from(transform: DAffine3) -> Result<Self, SceneError> {
        if !transform.is_finite() {
            Err(SceneError::NotFinite("the pose"))
        } else if is_singular(transform.matrix3) {
            Err(SceneError::Singular("the pose"))
        } else {
            Ok(Self(transform))
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn random_rotation(rng: &mut Rng) -> DMat3 {
        let axis = DVec3::from_array([(); 3].map(|()| rng.f64() - 0.5)).normalize();
        DMat3::from_axis_angle(axis, rng.f64() * std::f64::consts::TAU)
    }

    fn pose_of(matrix: DMat3) -> Result<Pose, SceneError> {
        DAffine3::from_mat3(matrix).try_into()
    }

    #[test]
    fn rows_multiply_column_vectors() {
        let rows = [[0.0, -2.0, 0.0, 5.0], [2.0, 0.0, 0.0, 6.0], [0.0, 0.0, 2.0, 7.0], [0.0, 0.0, 0.0, 1.0]];
        let pose = Pose::from_rows(rows).unwrap();
        assert_eq!(pose.to_rows(), rows);
        assert_eq!(pose.affine().transform_point3(DVec3::X), DVec3::new(5.0, 8.0, 7.0));
        assert_eq!(pose.inverse().affine().transform_point3(DVec3::new(5.0, 8.0, 7.0)), DVec3::X);
        let transposed = DMat4::from_cols_array_2d(&rows).transpose().to_cols_array_2d();
        assert!(matches!(Pose::from_rows(transposed), Err(SceneError::LastRow { .. })));
    }

    #[test]
    fn flat_matrices_are_singular_but_thin_ones_are_not() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..200 {
            let DMat3 { x_axis, y_axis, z_axis } = random_rotation(&mut rng);
            let in_their_plane = x_axis * rng.f64() + y_axis * rng.f64();
            assert_eq!(
                pose_of(DMat3::from_cols(x_axis, y_axis, in_their_plane)),
                Err(SceneError::Singular("the pose"))
            );
            assert!(pose_of(DMat3::from_cols(x_axis * 1e20, y_axis, z_axis * 1e-20)).is_ok());
        }
        assert_eq!(Pose::from_translation([0.0, f64::NAN, 0.0]), Err(SceneError::NotFinite("the pose")));
    }

    #[test]
    fn a_scaled_rotation_with_three_decimals_becomes_rigid_and_then_keeps_its_bits() {
        let mut rng = Rng::with_seed(2);
        for _ in 0..500 {
            let rotation = random_rotation(&mut rng);
            let rounded = DMat3::from_cols_array(&rotation.to_cols_array().map(|entry| (entry * 1e3).round() / 1e3));
            let rigid = pose_of(rounded * (0.1 + 10.0 * rng.f64())).unwrap().rigid().unwrap();
            assert!(orthonormality_error(rigid.0.matrix3) <= ROUNDING_ERROR);
            // Nine errors of 5e-4 have a Frobenius norm of 1.5e-3, and the nearest rotation drops their symmetric part.
            assert!(rigid.0.matrix3.abs_diff_eq(rotation, 1.5e-3));
            assert_eq!(rigid.rigid(), Ok(rigid));
        }
    }

    #[test]
    fn mirrors_and_uneven_scales_are_not_rigid() {
        let rigid = |scale: [f64; 3]| pose_of(DMat3::from_diagonal(scale.into())).unwrap().rigid();
        assert_eq!(rigid([1.0, -1.0, 1.0]), Err(SceneError::NotRigid("mirrors")));
        assert_eq!(rigid([1.0, 1.01, 1.0]), Err(SceneError::NotRigid("shears or scales unevenly")));
    }
}
