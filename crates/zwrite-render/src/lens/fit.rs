//! Finds the pinhole camera that best fits one tile of a lens's image.

use glam::{DMat3, DVec2, DVec3};
use zwrite_raster::{Rect, Tiling, Warp};
use zwrite_scene::Camera;

use super::LensTile;

/// Rays are solved for at every so many pixels, and their small offsets interpolated between, where that is exact
/// enough.
const STEP: usize = 4;
/// The most that interpolation may add to a pixel's error, in pixels.
const SMOOTH: f64 = 0.004;
/// How strongly a fit is drawn to the camera's own focal length, in square pixels.
const PULL: f64 = 10.0;

/// A pixel of the tile, and its unit ray if it has one.
type Node = (DVec2, Option<DVec3>);

/// The rays at every `step` pixels of a grid that covers `rect`, row by row, and the grid's width.
fn nodes(camera: &Camera, rect: Rect, step: usize) -> (Vec<Node>, usize) {
    let (rays, [across, down]) =
        (camera.projection().rays(), [rect.width, rect.height].map(|side| (side - 1).div_ceil(step).max(2) + 1));
    let node = |i: usize| {
        let pixel = DVec2::new((i % across * step) as f64, (i / across * step) as f64);
        (pixel, camera.ray(&rays, rect.x as f64 + pixel.x, rect.y as f64 + pixel.y).map(DVec3::normalize))
    };
    ((0..across * down).map(node).collect(), across)
}

/// How far from its pixel a ray lands under a fit.
fn offset(fit: &DMat3, (pixel, ray): &Node) -> Option<DVec2> {
    let landed = fit * ray.as_ref()?;
    Some(if landed.z > 0.1 { landed.truncate() / landed.z - pixel } else { DVec2::INFINITY })
}

/// Whether tiles of this size are near enough to pinhole images to be drawn quickly, judged on a sample of them.
pub(super) fn is_close(camera: &Camera, tiling: &Tiling) -> bool {
    let reach = |index: usize| {
        let (nodes, _) = nodes(camera, tiling.rect(index), (tiling.tile[0] / 4).max(1));
        let fit = homography(&nodes, camera.projection().focal())?;
        nodes.iter().filter_map(|node| offset(&fit, node)).map(|offset| offset.abs().max_element()).reduce(f64::max)
    };
    let mut reaches: Vec<f64> = (0..tiling.count()).step_by((tiling.count() / 128) | 1).filter_map(reach).collect();
    reaches.sort_by(f64::total_cmp);
    // A tile must also span a modest angle, or its few nodes could miss all that the lens forms.
    let modest = tiling.tile[0] as f64 <= 0.5 * camera.projection().focal();
    modest
        && reaches.get(reaches.len() / 2).is_none_or(|&median| median < 0.75)
        && reaches.last().is_none_or(|&most| most < 20.0)
}

pub(super) fn tile(camera: &Camera, rect: Rect) -> Option<LensTile> {
    let focal = camera.projection().focal();
    let attempt = |step: usize| {
        let (nodes, across) = nodes(camera, rect, step);
        let fit = homography(&nodes, focal)?;
        Some((fit, nodes.iter().map(|node| offset(&fit, node)).collect::<Vec<_>>(), across, step))
    };
    let smooth = |(_, offsets, across, _): &(DMat3, Vec<Option<DVec2>>, usize, usize)| {
        let bend = |i: usize, by: usize| {
            Some((offsets[i - by]? + offsets[i + by]? - offsets[i]? * 2.0).abs().max_element() / 4.0)
        };
        let along_rows = (0..offsets.len()).filter(|i| i % across != 0 && (i + 1) % across != 0).map(|i| bend(i, 1));
        along_rows
            .chain((*across..offsets.len() - across).map(|i| bend(i, *across)))
            .all(|bend| bend.is_some_and(|bend| bend < SMOOTH))
    };
    let (intrinsics, offsets, across, step) = match attempt(STEP) {
        Some(coarse) if smooth(&coarse) => coarse,
        Some(_) => attempt(2).filter(smooth).or_else(|| attempt(1))?,
        None => attempt(1).filter(|_| has_any_ray(camera, rect))?,
    };

    let mut tile = LensTile {
        intrinsics,
        positions: Vec::with_capacity(rect.width * rect.height),
        reach: 0.0,
        missing: Vec::new(),
        cone: [0.0; 2],
    };
    let mut row = Vec::new();
    for y in 0..rect.height {
        let between = |a: Option<DVec2>, b: Option<&Option<DVec2>>, part: usize| {
            if part == 0 { a } else { Some(a?.lerp((*b?)?, part as f64 / step as f64)) }
        };
        row.clear();
        row.extend((y / step * across..).take(across).map(|i| between(offsets[i], offsets.get(i + across), y % step)));
        for x in 0..rect.width {
            let (node, part) = (x >> step.trailing_zeros(), x & (step - 1));
            let offset = between(row[node], row.get(node + 1), part).map(|offset| offset.as_vec2());
            let offset = offset.filter(|offset| offset.abs().max_element() < Warp::MAX_REACH).unwrap_or_else(|| {
                tile.missing.push([x as u8, y as u8]);
                glam::Vec2::ZERO
            });
            tile.reach = tile.reach.max(offset.abs().max_element() + 1.0 / 256.0);
            tile.positions.push(Warp::pack([x as f32 + offset.x, y as f32 + offset.y]));
        }
    }
    let (inverse, margin) = (intrinsics.inverse(), f64::from(tile.reach) + 1.0);
    let ends = |side: usize| [-margin, side as f64 + margin];
    let corners = ends(rect.width).into_iter().flat_map(|x| ends(rect.height).map(|y| inverse * DVec3::new(x, y, 1.0)));
    let cosine = corners.map(|ray| 1.0 / ray.length()).fold(1.0, f64::min);
    tile.cone = [cosine, (1.0 - cosine * cosine).max(0.0).sqrt()];
    Some(tile)
}

fn has_any_ray(camera: &Camera, rect: Rect) -> bool {
    let rays = camera.projection().rays();
    let middle = camera.projection().intrinsics.z_axis;
    let nearest = [
        middle.x.clamp(rect.x as f64, (rect.x + rect.width) as f64),
        middle.y.clamp(rect.y as f64, (rect.y + rect.height) as f64),
    ];
    camera.ray(&rays, nearest[0], nearest[1]).is_some()
}

/// The projection that lands the rays nearest to their pixels, by least squares.
fn homography(nodes: &[Node], focal: f64) -> Option<DMat3> {
    let all = || nodes.iter().filter_map(|(pixel, ray)| Some((*pixel, (*ray)?)));
    let count = all().count();
    let some = || all().step_by((count / 40) | 1);
    let axis = all().map(|node| node.1).sum::<DVec3>().try_normalize()?;
    let centre = all().map(|node| node.0).sum::<DVec2>() / count as f64;
    let right = (DVec3::X - axis * axis.x).try_normalize().unwrap_or(DVec3::Z);
    let frame = DMat3::from_cols(right * focal, axis.cross(right) * focal, axis).transpose();

    // With (a, b) on the plane across the axis, u·(1 + g·a + h·b) = p·a + q·b + r, and likewise v. A pull towards
    // u = a and v = b settles tiles with few rays, and keeps a single row of them from being fitted by a flattened map.
    let (mut system, tilt) = ([[0.0; 9]; 8], 1e-2 * focal * focal + 100.0 * PULL);
    for (unknown, row) in system.iter_mut().enumerate() {
        row[unknown] = [PULL, PULL, 1e-6, PULL, PULL, 1e-6, tilt, tilt][unknown];
        row[8] = if unknown == 0 || unknown == 4 { PULL } else { 0.0 };
    }
    for (pixel, ray) in some() {
        let (seen, DVec2 { x: u, y: v }) = (frame * ray, pixel - centre);
        let DVec2 { x: a, y: b } = seen.truncate() / seen.z.max(0.1);
        for equation in [[a, b, 1.0, 0.0, 0.0, 0.0, -u * a, -u * b, u], [0.0, 0.0, 0.0, a, b, 1.0, -v * a, -v * b, v]] {
            for (row, factor) in system.iter_mut().zip(equation) {
                row.iter_mut().zip(equation).for_each(|(sum, value)| *sum += factor * value);
            }
        }
    }
    for pivot in 0..8 {
        let lead = system[pivot].map(|value| value / system[pivot][pivot]);
        for (i, row) in system.iter_mut().enumerate() {
            *row = if i == pivot { lead } else { std::array::from_fn(|j| row[j] - row[pivot] * lead[j]) };
        }
    }
    let solved = DMat3::from_cols_array(&std::array::from_fn(|i| system.get(i).map_or(1.0, |row| row[8]))).transpose();
    let fit = DMat3 { z_axis: centre.extend(1.0), ..DMat3::IDENTITY } * solved * frame;
    Some(fit / fit.row(2).length()).filter(|fit| fit.inverse().is_finite())
}
