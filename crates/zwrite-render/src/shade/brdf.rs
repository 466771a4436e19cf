//! glTF's metallic-roughness model, under each light.

use std::f32::consts::FRAC_1_PI;

use zwrite_raster::{Lanes, simd_library::prelude::*, three};
use zwrite_scene::{Mapping, Wrap};

use super::texture::{self, Coordinates};
use super::vector::{V3, saturate};
use crate::color::{Illumination, Lamp};

/// A smoother surface would have a highlight too small for any sample to find.
const LEAST_ROUGHNESS: f32 = 0.03;

/// A vector of points of a surface, in camera axes.
pub(super) struct Point<L: Lanes> {
    pub position: V3<L>,
    pub to_eye: V3<L>,
    /// The triangle's normal and the shading normal.
    pub facing: V3<L>,
    pub normal: V3<L>,
    pub base: V3<L>,
    pub metallic: L::F,
    pub roughness: L::F,
    /// The share of ambient light that arrives.
    pub open: L::F,
}

/// The light that leaves towards the eye. `pixel` is the points' position on the image.
#[inline(always)]
pub(super) fn reflected<L: Lanes>(l: L, illumination: &Illumination, point: &Point<L>, pixel: [L::F; 2]) -> V3<L> {
    let Point { normal, to_eye, base, metallic, .. } = *point;
    let roughness = point.roughness.max(LEAST_ROUGHNESS);
    let alpha2 = (roughness * roughness) * (roughness * roughness);
    let masking = |cosine: L::F| cosine + (alpha2 + (-alpha2 + 1.0) * cosine * cosine).sqrt();
    let eye_masking = masking(normal.dot(to_eye).abs());
    let diffuse = base.scaled(-metallic + 1.0);
    let head_on = V3::<L>(three!(i => (base.0[i] - 0.04) * metallic + 0.04));

    let mut open = point.open;
    if let Some(occlusion) = &illumination.occlusion {
        open *= occlusion.at(l, pixel, point.position);
    }
    let mut sum = base.scaled(open * illumination.ambient);
    if illumination.sky {
        sum = sum + sky(point, diffuse, head_on).scaled(open);
    }
    for lamp in &illumination.lamps {
        let (to_light, mut arriving) = incident(l, lamp, point.position);
        let cosine = normal.dot(to_light).max(0.0);
        if !(cosine * (arriving.0[0] + arriving.0[1] + arriving.0[2])).simd_gt(0.0).any_true() {
            continue;
        }
        if let Some(shadows) = &lamp.shadows {
            arriving = arriving.scaled(shadows.light(l, point.position, point.facing, point.normal));
        }
        let half = (to_eye + to_light).unit();
        let (along, grazing) = (normal.dot(half).max(0.0), -to_eye.dot(half).abs() + 1.0);
        let spread = (-(along * along) + 1.0).max(0.0) + along * along * alpha2;
        let specular = alpha2 / (spread * spread * masking(cosine) * eye_masking);
        let edge = (grazing * grazing) * (grazing * grazing) * grazing;
        let fresnel = V3::<L>(three!(i => head_on.0[i] + (-head_on.0[i] + 1.0) * edge));
        let brdf = diffuse.scaled((-edge + 1.0) * 0.96) + fresnel.scaled(specular);
        sum = sum + (brdf * arriving).scaled(cosine * FRAC_1_PI);
    }
    sum
}

/// The direction to a lamp, and the light that arrives from it if nothing is in the way.
#[inline(always)]
fn incident<L: Lanes>(l: L, lamp: &Lamp, position: V3<L>) -> (V3<L>, V3<L>) {
    let mut arriving = V3::splat(l, lamp.color);
    let Some(source) = lamp.position else { return (V3::splat(l, -lamp.direction), arriving) };
    let offset = V3::splat(l, source) - position;
    let squared = offset.dot(offset).max(1e-30);
    let to_light = offset.scaled(l.float(1.0) / squared.sqrt());
    let reached = squared * lamp.inverse_range * lamp.inverse_range;
    let mut share = saturate::<L>(-(reached * reached) + 1.0) / squared;
    if let Some([scale, shift]) = lamp.cone {
        let inside = saturate::<L>(to_light.dot(V3::splat(l, -lamp.direction)) * scale + shift);
        share *= inside * inside;
    }
    if let Some((mipmaps, to_slide)) = &lamp.slide {
        let V3([x, y, w]) = to_light.mapped(to_slide);
        let mapping = Mapping { wrap: [Wrap::Clamp; 2], ..Mapping::default() };
        arriving = arriving * V3::first(texture::sample(l, mipmaps, &mapping, &Coordinates::sharp(l, [x / w, y / w])));
    }
    (to_light, arriving.scaled(share))
}

/// The default rig's surroundings: bright above the camera's horizon and dim below, so that metals have something to
/// mirror.
#[inline(always)]
fn sky<L: Lanes>(point: &Point<L>, diffuse: V3<L>, head_on: V3<L>) -> V3<L> {
    let cosine = point.normal.dot(point.to_eye).abs();
    let mirrored_up = point.to_eye.0[1] - point.normal.0[1] * cosine * 2.0;
    let brightness = |up: L::F, blur: L::F| up / (up.abs() + blur) * 0.4 + 0.55;
    let grazing = -cosine + 1.0;
    let edge = (grazing * grazing) * (grazing * grazing) * grazing * (-point.roughness + 1.0);
    let fresnel = V3(three!(i => head_on.0[i] + (-head_on.0[i] + 1.0) * edge));
    let mirrored = fresnel.scaled(brightness(mirrored_up + 0.15, point.roughness * 1.5 + 0.08));
    diffuse.scaled(point.normal.0[1] * -0.08 + 0.18) + mirrored
}
