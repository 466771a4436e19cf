//! Finds the pinhole camera that lands some rays nearest to their pixels: a homography, by least squares.

use glam::{DMat2, DMat3, DVec2, DVec3};

/// A fit is of use only for rays whose cosine to its axis is at least this.
pub(super) const LEAST_COSINE: f64 = 0.2;
/// What tilting a fit's axis by 45° from the mean ray counts for, in square pixels of error. It settles the tilt where
/// the rays do not.
const TILT_PENALTY: f64 = 0.05;

/// A pixel and its ray, which is of about unit length.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub pixel: DVec2,
    pub ray: DVec3,
}

/// From camera axes to axes whose z is `axis`.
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
    centred(DMat3::from_diagonal(DVec3::new(focal, focal, 1.0)) * facing(only.ray.normalize()), only)
}

/// The map that gives points a mean of zero and the identity as their covariance, unless they lie on a line.
fn whitening(points: impl Iterator<Item = DVec2> + Clone) -> Option<DMat3> {
    let count = points.clone().count() as f64;
    let mean = points.clone().sum::<DVec2>() / count;
    let offsets = points.map(|point| point - mean);
    let covariance =
        offsets.map(|offset| DMat2::from_cols(offset * offset.x, offset * offset.y)).sum::<DMat2>() / count;
    // Cholesky's factor.
    let first = covariance.x_axis / covariance.x_axis.x.sqrt();
    let rest = covariance.y_axis.y - first.y * first.y;
    let factor = DMat2::from_cols(first, DVec2::new(0.0, rest.sqrt()));
    (rest > 1e-12 * covariance.y_axis.y).then(|| DMat3::from_mat2(factor.inverse()) * translation(-mean))
}

/// The best fit, whose last row is the unit vector that it looks along. There is none if the rays span too wide an
/// angle, or if they or their pixels lie on a line.
pub(super) fn homography(matches: &[Match]) -> Option<DMat3> {
    let axis = matches.iter().map(|known| known.ray).sum::<DVec3>().try_normalize()?;
    let frame = facing(axis);
    if matches.iter().any(|known| known.ray.dot(axis) < 0.5) {
        return None;
    }
    whitening(matches.iter().map(|known| known.pixel))?;
    let on_plane = |map: DMat3, known: &Match| (map * known.ray).truncate() / known.ray.dot(axis);
    let whiten = whitening(matches.iter().map(|known| on_plane(frame, known)))?;
    let centre = matches.iter().map(|known| known.pixel).sum::<DVec2>() / matches.len() as f64;

    // With (a, b) on the whitened plane, u·(1 + g·a + h·b) = p·a + q·b + r, and likewise v. These are the normal
    // equations for the six unknowns of u and v and then g and h, with their right-hand sides last.
    let mut system = [[0.0; 9]; 8];
    for known in matches {
        let DVec2 { x: a, y: b } = on_plane(whiten * frame, known);
        let DVec2 { x: u, y: v } = known.pixel - centre;
        for equation in [[a, b, 1.0, 0.0, 0.0, 0.0, -u * a, -u * b, u], [0.0, 0.0, 0.0, a, b, 1.0, -v * a, -v * b, v]] {
            for (row, factor) in system.iter_mut().zip(equation) {
                row.iter_mut().zip(equation).for_each(|(sum, value)| *sum += factor * value);
            }
        }
    }
    for i in 0..2 {
        for j in 0..2 {
            system[6 + i][6 + j] += TILT_PENALTY * whiten.row(i).truncate().dot(whiten.row(j).truncate());
        }
    }
    // If the best tilt is too steep, the fit is made without any.
    [8, 6].into_iter().find_map(|unknowns| {
        let solved = solve(system, unknowns);
        let map = DMat3::from_cols_array(&std::array::from_fn(|i| solved.get(i).copied().unwrap_or(1.0))).transpose();
        let fit = translation(centre) * map * whiten * frame;
        let fit = fit / fit.row(2).length();
        let sees_all = matches.iter().all(|known| fit.row(2).dot(known.ray) > 1.5 * LEAST_COSINE);
        (sees_all && fit.inverse().is_finite()).then_some(fit)
    })
}

/// Gauss and Jordan's elimination for the first `unknowns` of a positive definite system. The others are zero.
fn solve(mut system: [[f64; 9]; 8], unknowns: usize) -> [f64; 8] {
    for pivot in 0..unknowns {
        let lead = system[pivot].map(|value| value / system[pivot][pivot]);
        for (i, row) in system.iter_mut().enumerate().take(unknowns) {
            *row = if i == pivot { lead } else { std::array::from_fn(|j| row[j] - row[pivot] * lead[j]) };
        }
    }
    std::array::from_fn(|i| if i < unknowns { system[i][8] } else { 0.0 })
}
