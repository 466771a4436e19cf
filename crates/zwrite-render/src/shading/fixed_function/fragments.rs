//! The fragment stage of fixed-function shading. Each step is a short loop over a wave.

use fearless_simd::prelude::*;
use glam::Vec3;
use zwrite_core::simd::{Gather, Lanes, at_least, saturate};
use zwrite_core::{three, unrolled};
use zwrite_raster::EdgeDeltas;
use zwrite_scene::Mapping;
use zwrite_scene::fixed_function::{FixedTexture, Fog, Haze, Role};

use super::vertices::{LitVertices, Varyings};
use super::{Subject, cube};
use crate::lighting::Reflection;
use crate::lighting::shadow::pages::HeldPages;
use crate::shading::VECTORS;
use crate::shading::brdf::SurfacePoint;
use crate::shading::packed::Results;
use crate::shading::texture::{self, TextureCoordinates};
use crate::shading::wave::{Fragments, Place, Wave};
use crate::vector::V3;

/// A light with shadows is added only where the texture's alpha is at least this. OpenGL draws its pass with an alpha
/// test, which the shadow fails.
const LEAST_LIT_ALPHA: f32 = 0.99;

/// The sky is a prism, whose sides come nearer than the haze's round cone does. What is at least this share of the way to
/// the cone counts as beyond it.
const POLYGON_INSET: f32 = 0.9;

/// Shades a wave, and writes its colours and alpha.
#[inline(always)]
pub(super) fn shade<L: Lanes>(
    l: L,
    subject: Subject,
    wave: &mut Wave<L>,
    (fragments, lit): (&Fragments, &LitVertices),
    pages: &mut HeldPages,
    results: &mut Results,
) {
    let Subject { binding, object, illumination, .. } = subject;
    let count = wave.count.min(VECTORS);
    let varyings = lit.varyings();
    let needs_normals = subject.shadowed_lights > 0 || subject.is_mirror;
    for at in 0..count {
        let point = &mut wave.points[at];
        let [x, y, keys, _] = fragments.packed.load(l, fragments.first + at * L::N);
        point.position = binding.shading.tile_view.points(l, [x, y], keys);
        // OpenGL interpolates at the pixel's centre, even where the triangle covers only some of its samples.
        point.pixel = [(x + 0.5).floor(), (y + 0.5).floor()];
        point.alpha = l.float(1.0);
        fragments.with_spans(
            l,
            at,
            #[inline(always)]
            |spans| {
                let (weights, derivatives) =
                    fragments.table.attributes.barycentrics(l, spans).extrapolated(point.pixel);
                wave.places[at] = Place { weights, derivatives };
                point.radiance = V3(varyings.base.get(l, spans).at(weights));
                if needs_normals {
                    point.face_normal = fragments.table.attributes.face_normal(l, spans);
                }
            },
        );
    }
    if let Some(texture) = &object.material.texture {
        sample_texture(l, texture, wave, fragments, varyings);
        for at in 0..count {
            wave.points[at].alpha = wave.lookups[at].texels[3];
        }
    }
    for light in 0..subject.shadowed_lights {
        add_shadowed_light(l, subject, light, wave, (fragments, varyings), pages);
    }
    let points = &mut wave.points[..count];
    if object.material.texture.is_some() {
        for (point, lookup) in points.iter_mut().zip(&wave.lookups) {
            point.radiance = point.radiance * V3::first_three(lookup.texels);
        }
    }
    if let Some(fog) = &illumination.scene.fog {
        for point in &mut *points {
            point.radiance = fogged(l, fog, point.radiance, point.position.0[2]);
        }
    }
    if subject.is_mirror {
        add_reflection(l, subject, points);
    }
    if let Some(haze) = illumination.haze.filter(|_| object.role != Role::Transparent) {
        apply_haze(l, &haze, illumination.scene.fog.as_ref(), points);
    }
    for (point, at) in points.iter().zip((fragments.first..).step_by(L::N)) {
        let [red, green, blue] = three!(i => saturate::<L>(point.radiance.0[i]));
        let alpha = if binding.is_blended { saturate::<L>(point.alpha * object.material.alpha) } else { l.float(1.0) };
        results.store::<L>(0, at, [red, green, blue, alpha]);
    }
}

/// Samples a texture into the wave's lookups.
#[inline(always)]
fn sample_texture<L: Lanes>(
    l: L,
    texture: &FixedTexture,
    wave: &mut Wave<L>,
    fragments: &Fragments,
    varyings: &Varyings,
) {
    let count = wave.count.min(VECTORS);
    let coordinates = &mut wave.uvs[0];
    match *texture {
        FixedTexture::Flat { ref mipmaps, is_projected, scale, offset } => {
            for at in 0..count {
                let Place { weights, derivatives } = wave.places[at];
                fragments.with_spans(
                    l,
                    at,
                    #[inline(always)]
                    |spans| {
                        let uvs = if is_projected {
                            let EdgeDeltas(position) = varyings.position.get(l, spans);
                            EdgeDeltas::<L, 2>(three!(i => [position[i][0], position[i][1]]))
                        } else {
                            fragments.table.attributes.uvs[0].get(l, spans)
                        };
                        let slopes = unrolled!(0 1, axis => uvs.change(derivatives[axis]));
                        coordinates[at] = TextureCoordinates { uv: uvs.at(weights), slopes };
                    },
                );
            }
            let mapping =
                Mapping { transform: [[scale.x, 0.0, offset.x], [0.0, scale.y, offset.y]], ..Mapping::default() };
            texture::sample(l, mipmaps, &mapping, &coordinates[..count], &mut wave.lookups);
        }
        FixedTexture::Cube { ref faces, ref axes } => {
            let mut face_of = [l.int(0); VECTORS];
            for at in 0..count {
                let Place { weights, derivatives } = wave.places[at];
                let mut vectors = [V3::splat(l, Vec3::ZERO); 3];
                fragments.with_spans(
                    l,
                    at,
                    #[inline(always)]
                    |spans| {
                        let position = varyings.position.get(l, spans);
                        vectors = [
                            V3(position.at(weights)),
                            V3(position.change(derivatives[0])),
                            V3(position.change(derivatives[1])),
                        ];
                    },
                );
                let [direction, right, down] = three!(i => vectors[i].mapped(axes));
                (face_of[at], coordinates[at]) = cube::locate(l, direction, [right, down]);
            }
            cube::sample(l, faces, (&face_of, &coordinates[..count]), &mut wave.lookups);
        }
    }
}

/// Adds one of the lights that cast shadows, where it reaches.
#[inline(always)]
fn add_shadowed_light<L: Lanes>(
    l: L,
    subject: Subject,
    light: usize,
    wave: &mut Wave<L>,
    (fragments, varyings): (&Fragments, &Varyings),
    pages: &mut HeldPages,
) {
    let (_, shadows) = &subject.illumination.shadowed_lights[light];
    let tile_view = subject.binding.shading.tile_view;
    let projection = &tile_view.projection;
    let unit_pixel_width = l.float((1.0 / projection.focal()) as f32);
    for at in 0..wave.count.min(VECTORS) {
        let point = &mut wave.points[at];
        let mut added = V3::splat(l, Vec3::ZERO);
        let mut depth = l.float(0.0);
        fragments.with_spans(
            l,
            at,
            #[inline(always)]
            |spans| {
                added = V3(varyings.added[light].get(l, spans).at(wave.places[at].weights));
                [depth] = varyings.depth.get(l, spans).at(wave.places[at].weights);
            },
        );
        let added = V3::<L>(three!(i => at_least::<L>(added.0[i], l.float(0.0))));
        let adds_any = (added.0[0] + added.0[1] + added.0[2]).simd_gt(0.0) & point.alpha.simd_ge(LEAST_LIT_ALPHA);
        if !adds_any.any_true() {
            continue;
        }
        let pixel_width =
            if projection.orthographic { unit_pixel_width } else { unit_pixel_width * point.position.0[2] };
        let ray = V3::<L>::of_pixel(point.pixel, &tile_view.pixel_to_ray);
        let at_centre = if projection.orthographic { V3([ray.0[0], ray.0[1], depth]) } else { ray.scaled(depth) };
        let is_hidden = shadows.hides(l, (at_centre, point.face_normal, pixel_width), adds_any, pages);
        let earlier = V3::<L>(three!(i => at_least::<L>(point.radiance.0[i], l.float(0.0))));
        point.radiance = (earlier + added).or(adds_any & !is_hidden, earlier);
    }
}

/// A colour as it is seen through the fog, from this depth.
#[inline(always)]
fn fogged<L: Lanes>(l: L, fog: &Fog, color: V3<L>, depth: L::F) -> V3<L> {
    let thickness = saturate::<L>((depth - fog.start) * (1.0 / (fog.end - fog.start)));
    color + (V3::splat(l, fog.color) - color).scaled(thickness)
}

/// Adds each pixel of the mirror's image to the points that lie on the mirror's own face.
#[inline(always)]
fn add_reflection<L: Lanes>(l: L, subject: Subject, points: &mut [SurfacePoint<L>]) {
    let illumination = subject.illumination;
    let (Some(mirror), Some(Reflection { rect, pixels })) = (illumination.scene.mirror, &illumination.reflection)
    else {
        return;
    };
    let normal = V3::splat(l, mirror.normal.as_vec3());
    let [left, top, width, height] = [rect.x, rect.y, rect.width, rect.height].map(|pixels| pixels as i32);
    for point in points {
        let x = point.pixel[0].to_int::<L::I>() - left;
        let y = point.pixel[1].to_int::<L::I>() - top;
        let is_in_rect = x.simd_ge(0) & x.simd_lt(width) & y.simd_ge(0) & y.simd_lt(height);
        if !is_in_rect.any_true() {
            continue;
        }
        let indices = is_in_rect.select(y * width + x, l.int(0));
        let image = Gather::<_, 1, 1>::new(l, pixels, indices.as_slice());
        let bytes = L::I::from_fn(
            l,
            #[inline(always)]
            |lane| image.get(lane)[0],
        );
        let reflected = V3(three!(i => (bytes >> (8 * i as u32) & 0xff).to_float::<L::F>() * (1.0 / 255.0)));
        let reflects = is_in_rect & point.face_normal.dot(normal).simd_gt(0.5);
        point.radiance = (point.radiance + reflected).or(reflects, point.radiance);
    }
}

/// Blends the haze over the points that lie beyond its cone.
///
/// At a share g of its height below the camera, the cone's radius is 1 − narrowing·g times that of its upper rim. A ray
/// that sinks by s for each unit of radius meets it where s·radius·(1 − narrowing·g) = g·height.
#[inline(always)]
fn apply_haze<L: Lanes>(l: L, haze: &Haze, fog: Option<&Fog>, points: &mut [SurfacePoint<L>]) {
    let Haze { radius, height, narrowing, .. } = *haze;
    let least_radius = radius * (1.0 - narrowing).max(0.0);
    // The haze is opaque on the rays to the foot of the sky, where s·radius = height.
    let opaque_share = 1.0 / (1.0 + narrowing);
    let up = V3::splat(l, haze.up);
    for point in points {
        let distance_squared = point.position.dot(point.position);
        let is_far = distance_squared.simd_gt((least_radius * POLYGON_INSET).powi(2));
        if !is_far.any_true() {
            continue;
        }
        let below = -point.position.dot(up);
        let across = at_least::<L>(distance_squared - below * below, l.float(f32::MIN_POSITIVE)).sqrt();
        let share = below * radius / (across * height + below * (radius * narrowing));
        let cone_radius = (-share * narrowing + 1.0) * radius;
        let is_hazed = is_far & below.simd_gt(0.0) & across.simd_ge(cone_radius * POLYGON_INSET);
        let alpha = saturate::<L>((share * (1.0 / opaque_share)).min((-share + 1.0) * (1.0 / (1.0 - opaque_share))));
        let mut color = V3::splat(l, haze.color);
        if let Some(fog) = fog {
            color = fogged(l, fog, color, point.position.0[2] * cone_radius / across);
        }
        let behind = V3(three!(i => saturate::<L>(point.radiance.0[i])));
        point.radiance = (behind + (color - behind).scaled(alpha)).or(is_hazed, point.radiance);
    }
}
