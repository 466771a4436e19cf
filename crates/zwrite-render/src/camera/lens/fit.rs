//! Finds the pinhole camera that lands some rays nearest to their pixels: a homography, by linear least squares.
//!
//! This is the direct linear transform with the last entry fixed at 1, on normalised points (Hartley and Zisserman,
//! "Multiple View Geometry", chapter 4).

use glam::{DMat2, DMat3, DVec2, DVec3};

/// A fit is of use only for rays whose cosine to its axis is at least this, which is within 78°. The limit is
/// empirical: towards 90°, a pinhole image stretches without bound.
pub(super) const LEAST_COSINE: f64 = 0.2;
/// No fit is tried for rays whose cosine to their mean is less than this, which is beyond 60°.
const MIN_COSINE_TO_MEAN: f64 = 0.5;
/// The matched rays must lie this many times within [`LEAST_COSINE`], an empirical margin for the rays between them.
const COSINE_MARGIN: f64 = 1.5;
/// Points count as lying on a line if less than this share of their variance in y is independent of x. It is a few
/// thousand roundings of an `f64`.
const COLLINEAR_VARIANCE: f64 = 1e-12;
/// What tilting a fit's axis by 45° from the mean ray counts for, in square pixels of error. This empirical
/// regularisation settles the tilt where the rays do not.
const TILT_PENALTY: f64 = 0.05;

/// A pixel and its ray, which is of about unit length.
#[derive(Clone, Copy)]
pub(super) struct Match {
    /// The position on the image.
    pub pixel: DVec2,
    /// The direction in camera axes.
    pub ray: DVec3,
}

/// The rotation from camera axes to axes whose z is the unit vector `axis`.
fn facing(axis: DVec3) -> DMat3 {
    let right = (DVec3::X - axis * axis.x).try_normalize().unwrap_or(DVec3::Z);
    DMat3::from_cols(right, axis.cross(right), axis).transpose()
}

fn translation(offset: DVec2) -> DMat3 {
    DMat3 { z_axis: offset.extend(1.0), ..DMat3::IDENTITY }
}

/// A fit moved so that it lands one ray exactly on its pixel.
pub(super) fn centred(fit: DMat3, Match { pixel, ray }: Match) -> DMat3 {
    let landed = fit * ray;
    translation(pixel - landed.truncate() / landed.z) * fit
}

/// A pinhole camera with square pixels that looks along one ray, for where there is nothing more to fit to.
pub(super) fn along(only: Match, focal: f64) -> DMat3 {
    let intrinsics = DMat3::from_diagonal(DVec3::new(focal, focal, 1.0));
    centred(intrinsics * facing(only.ray.normalize()), only)
}

/// The map that gives points a mean of zero and the identity as their covariance, unless they lie on a line.
fn whitening(points: impl Iterator<Item = DVec2> + Clone) -> Option<DMat3> {
    let count = points.clone().count() as f64;
    let mean = points.clone().sum::<DVec2>() / count;
    let offsets = points.map(|point| point - mean);
    let covariance =
        offsets.map(|offset| DMat2::from_cols(offset * offset.x, offset * offset.y)).sum::<DMat2>() / count;
    // The inverse of the covariance's Cholesky factor whitens.
    let first_column = covariance.x_axis / covariance.x_axis.x.sqrt();
    let independent_variance = covariance.y_axis.y - first_column.y * first_column.y;
    let factor = DMat2::from_cols(first_column, DVec2::new(0.0, independent_variance.sqrt()));
    let spans_plane = independent_variance > COLLINEAR_VARIANCE * covariance.y_axis.y;
    spans_plane.then(|| DMat3::from_mat2(factor.inverse()) * translation(-mean))
}

/// The best fit, whose last row is the unit vector that it looks along. There is none if the rays span too wide an
/// angle, or if they or their pixels lie on a line.
pub(super) fn homography(matches: &[Match]) -> Option<DMat3> {
    let axis = matches.iter().map(|known| known.ray).sum::<DVec3>().try_normalize()?;
    if matches.iter().any(|known| known.ray.dot(axis) < MIN_COSINE_TO_MEAN) {
        return None;
    }
    // The pixels are whitened only to see that they do not lie on a line.
    whitening(matches.iter().map(|known| known.pixel))?;

    // The rays are projected on the plane that faces their mean, and whitened there. The pixels are centred.
    let rotation = facing(axis);
    let on_plane = |map: DMat3, known: &Match| (map * known.ray).truncate() / known.ray.dot(axis);
    let whiten = whitening(matches.iter().map(|known| on_plane(rotation, known)))?;
    let centre = matches.iter().map(|known| known.pixel).sum::<DVec2>() / matches.len() as f64;
    let pairs = matches.iter().map(|known| (on_plane(whiten * rotation, known), known.pixel - centre));

    let mut system = normal_equations(pairs);
    for i in 0..2 {
        for j in 0..2 {
            let penalty = TILT_PENALTY * whiten.row(i).truncate().dot(whiten.row(j).truncate());
            system[AFFINE_UNKNOWNS + i][AFFINE_UNKNOWNS + j] += penalty;
        }
    }

    // If the best tilt is too steep, the fit is made without any.
    [UNKNOWNS, AFFINE_UNKNOWNS].into_iter().find_map(|unknowns| {
        let mut entries = [1.0; 9];
        entries[..UNKNOWNS].copy_from_slice(&solve(system, unknowns));
        let plane_to_pixels = DMat3::from_cols_array(&entries).transpose();
        let fit = translation(centre) * plane_to_pixels * whiten * rotation;
        let fit = fit / fit.row(2).length();
        let sees_all = matches.iter().all(|known| fit.row(2).dot(known.ray) > COSINE_MARGIN * LEAST_COSINE);
        (sees_all && fit.inverse().is_finite()).then_some(fit)
    })
}

/// The entries of a homography, row by row, but for the last.
const UNKNOWNS: usize = 8;
/// The entries of its first two rows. The two that follow them tilt its axis.
const AFFINE_UNKNOWNS: usize = 6;

/// Linear equations in the [`UNKNOWNS`], each with its right-hand side last.
type System = [[f64; UNKNOWNS + 1]; UNKNOWNS];

/// The normal equations of the homography that takes the first point of each pair to the second.
///
/// A pair (a, b) and (u, v) asks for u·(h₆·a + h₇·b + 1) = h₀·a + h₁·b + h₂, and likewise for v.
fn normal_equations(pairs: impl Iterator<Item = (DVec2, DVec2)>) -> System {
    let mut system = System::default();
    for (DVec2 { x: a, y: b }, DVec2 { x: u, y: v }) in pairs {
        let for_u = [a, b, 1.0, 0.0, 0.0, 0.0, -u * a, -u * b, u];
        let for_v = [0.0, 0.0, 0.0, a, b, 1.0, -v * a, -v * b, v];
        for equation in [for_u, for_v] {
            for (row, factor) in system.iter_mut().zip(equation) {
                for (sum, value) in row.iter_mut().zip(equation) {
                    *sum += factor * value;
                }
            }
        }
    }
    system
}

/// Gauss-Jordan elimination for the first `unknowns` of a system, with the others at zero. The system must be positive
/// definite, so that it needs no pivoting.
fn solve(mut system: System, unknowns: usize) -> [f64; UNKNOWNS] {
    for pivot in 0..unknowns {
        let lead = system[pivot].map(|value| value / system[pivot][pivot]);
        for (i, row) in system.iter_mut().enumerate().take(unknowns) {
            *row = if i == pivot { lead } else { std::array::from_fn(|j| row[j] - row[pivot] * lead[j]) };
        }
    }
    std::array::from_fn(|i| if i < unknowns { system[i][UNKNOWNS] } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A grid of pixels round (0, 0), with their rays through a pinhole camera.
    fn matches(camera: DMat3, columns: i32, rows: i32) -> Vec<Match> {
        let pixels =
            (-rows..=rows).flat_map(|y| (-columns..=columns).map(move |x| DVec2::new(x.into(), y.into()) * 16.0));
        pixels.map(|pixel| Match { pixel, ray: (camera.inverse() * pixel.extend(1.0)).normalize() }).collect()
    }

    #[test]
    fn a_pinhole_camera_is_recovered_whichever_way_it_looks() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let focal = DVec3::new(50.0 + 900.0 * rng.f64(), 50.0 + 900.0 * rng.f64(), 1.0);
            let rotation = DMat3::from_rotation_x(7.0 * rng.f64()) * DMat3::from_rotation_y(7.0 * rng.f64());
            let camera = DMat3::from_diagonal(focal) * rotation;
            // The mean ray is the camera's axis, so the penalty on tilt costs nothing.
            assert!(homography(&matches(camera, 2, 2)).unwrap().abs_diff_eq(camera, 1e-7));
        }
    }

    #[test]
    fn there_is_no_fit_to_a_line_or_to_too_wide_an_angle() {
        let camera = |focal| DMat3::from_diagonal(DVec3::new(focal, focal, 1.0));
        assert!(homography(&matches(camera(100.0), 2, 0)).is_none());
        assert!(homography(&matches(camera(10.0), 2, 2)).is_none());
    }
}
