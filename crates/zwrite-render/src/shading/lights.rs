//! The loop over a view's lights. Directional, point and spot lights are those of glTF's `KHR_lights_punctual`.

use std::f32::consts::FRAC_1_PI;

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, saturate};
use zwrite_scene::{Mapping, Wrap};

use super::VECTORS;
use super::brdf::SurfacePoint;
use super::texture::{TextureCoordinates, sample_texture};
use crate::camera::optics::TileView;
use crate::lighting::shadow::pages::{HeldPages, Taps};
use crate::lighting::shadow::{Receivers, ShadowLookup, Shadows};
use crate::lighting::{Illumination, ViewLight};
use crate::vector::V3;

/// The squared distance to a light is raised to at least this, so that its reciprocal stays finite in `f32`.
const MIN_DISTANCE_SQUARED: f32 = 1e-30;

/// The light that reaches a point from one source, if nothing is in the way.
#[derive(Clone, Copy)]
struct Incident<L: Lanes> {
    /// The unit direction to the source.
    to_light: V3<L>,
    /// What a surface that faces the source receives, divided by π.
    irradiance_over_pi: V3<L>,
}

/// Sets each point's radiance to all that it emits and reflects towards the eye.
#[inline(always)]
pub(super) fn illuminate<L: Lanes>(
    l: L,
    illumination: &Illumination,
    tile_view: &TileView,
    points: &mut [SurfacePoint<L>],
    pages: &mut HeldPages,
) {
    if let Some(ssao) = &illumination.occlusion {
        let [x, y] = tile_view.offset_to_camera_image();
        for point in &mut *points {
            point.occlusion *= ssao.at(l, [point.pixel[0] + x, point.pixel[1] + y], point.position);
        }
    }
    let ambient = illumination.ambient;
    for point in &mut *points {
        point.begin_lighting(ambient);
    }
    if illumination.sky {
        for point in &mut *points {
            point.reflect_sky();
        }
    }
    for light in &illumination.lights {
        match &light.shadows {
            Some(shadows) => l.apart(
                #[inline(always)]
                || add_shadowed_light(l, light, shadows, tile_view, points, pages),
            ),
            None => add_light(l, light, points),
        }
    }
}

/// What a light gives if it has no position of its own.
#[inline(always)]
fn as_directional<L: Lanes>(l: L, light: &ViewLight) -> Incident<L> {
    Incident { to_light: V3::splat(l, -light.direction), irradiance_over_pi: V3::splat(l, light.color * FRAC_1_PI) }
}

/// Adds what each point reflects of one light.
#[inline(always)]
fn add_light<L: Lanes>(l: L, light: &ViewLight, points: &mut [SurfacePoint<L>]) {
    let directional = as_directional(l, light);
    for point in points {
        let Incident { to_light, irradiance_over_pi } = incident(l, light, point.position, directional);
        let n_dot_l = point.normal.dot(to_light);
        if n_dot_l.simd_gt(0.0).any_true() {
            point.reflect_light(l, to_light, n_dot_l, irradiance_over_pi);
        }
    }
}

/// Adds what each point reflects of one light, as far as that is not shadowed.
#[inline(always)]
fn add_shadowed_light<L: Lanes>(
    l: L,
    light: &ViewLight,
    shadows: &Shadows,
    tile_view: &TileView,
    points: &mut [SurfacePoint<L>],
    pages: &mut HeldPages,
) {
    let directional = as_directional(l, light);
    let projection = &tile_view.projection;
    let unit_pixel_width = l.float((1.0 / projection.focal()) as f32);
    let mut steps = [(directional, ShadowLookup::blank(l)); VECTORS];
    for (point, (arriving, lookup)) in points.iter().zip(&mut steps) {
        *arriving = incident(l, light, point.position, directional);
        let Incident { to_light, irradiance_over_pi: V3([red, green, blue]) } = *arriving;
        let lanes = (point.normal.dot(to_light).simd_gt(0.0) & (red + green + blue).simd_gt(0.0)).to_bitmask();
        if lanes != 0 {
            let SurfacePoint { position, normal, to_eye, .. } = *point;
            let facing = point.face_normal.face_forward(to_eye);
            let pixel_width = if projection.orthographic { unit_pixel_width } else { unit_pixel_width / point.keys };
            *lookup = shadows.locate(l, &Receivers { position, facing, normal, to_eye, to_light, pixel_width, lanes });
        }
    }
    let mut taps: [Taps; VECTORS] = Zeroable::zeroed();
    for ((_, lookup), taps) in steps[..points.len()].iter().zip(&mut taps) {
        shadows.fetch(l, lookup, pages, taps);
    }
    for ((point, (arriving, lookup)), taps) in points.iter_mut().zip(&steps).zip(&taps) {
        let unshadowed = lookup.filter(l, taps);
        let n_dot_l = point.normal.dot(arriving.to_light);
        if (n_dot_l.simd_gt(0.0) & unshadowed.simd_gt(0.0)).any_true() {
            point.reflect_light(l, arriving.to_light, n_dot_l, arriving.irradiance_over_pi.scaled(unshadowed));
        }
    }
}

/// The light that reaches `position`. `directional` is what the light gives if it has no position of its own.
#[inline(always)]
fn incident<L: Lanes>(l: L, light: &ViewLight, position: V3<L>, directional: Incident<L>) -> Incident<L> {
    let Some(light_position) = light.position else { return directional };
    let offset = V3::splat(l, light_position) - position;
    let distance_squared = offset.dot(offset).max(MIN_DISTANCE_SQUARED);
    let inverse_distance = l.float(1.0) / distance_squared.sqrt();
    let to_light = offset.scaled(inverse_distance);

    // The inverse square law, under the window 1 − (distance / range)⁴.
    let share_of_range_squared = distance_squared * light.inverse_range * light.inverse_range;
    let window = saturate::<L>(l.float(1.0) - share_of_range_squared * share_of_range_squared);
    let mut attenuation = window * (inverse_distance * inverse_distance);

    if let Some([scale, shift]) = light.cone {
        let inside_cone = saturate::<L>(to_light.dot(directional.to_light) * scale + shift);
        attenuation *= inside_cone * inside_cone;
    }

    let mut intensity = directional.irradiance_over_pi;
    if let Some((mipmaps, direction_to_uv)) = &light.projected_texture {
        let V3([u, v, w]) = to_light.mapped(direction_to_uv);
        let mapping = Mapping { wrap: [Wrap::Clamp; 2], ..Mapping::default() };
        let texels = sample_texture(l, mipmaps, &mapping, TextureCoordinates::finest_level(l, [u / w, v / w]));
        intensity = intensity * V3::first_three(texels);
    }
    Incident { to_light, irradiance_over_pi: intensity.scaled(attenuation) }
}
