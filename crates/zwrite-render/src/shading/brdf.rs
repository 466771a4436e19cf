//! glTF's metallic-roughness model, under each light.

use std::f32::consts::FRAC_1_PI;

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, saturate};
use zwrite_core::three;
use zwrite_scene::{Mapping, Wrap};

use super::texture;
use super::texture::Coordinates;
use crate::camera::optics::TileView;
use crate::lighting::{Illumination, ViewLight};
use crate::vector::V3;

/// A smoother surface would have a highlight too small for any sample to find.
const LEAST_ROUGHNESS: f32 = 0.03;
/// The share of light that a surface which is not a metal mirrors, seen head on.
const GLOSS: f32 = 0.04;

/// A vector of points of a surface, in camera axes.
#[derive(Clone, Copy)]
pub(super) struct Point<L: Lanes> {
    /// On the sight's image.
    pub pixel: [L::F; 2],
    pub keys: L::F,
    /// Set only if the illumination needs it.
    pub position: V3<L>,
    pub to_eye: V3<L>,
    /// The triangle's normal, on either side.
    pub facing: V3<L>,
    /// The shading normal, and −1 where it has been turned round to the side that is seen.
    pub normal: V3<L>,
    pub side: L::F,
    pub base: V3<L>,
    pub alpha: L::F,
    pub metallic: L::F,
    pub roughness: L::F,
    /// The share of ambient light that arrives.
    pub open: L::F,
    /// What it gives off itself, and all that leaves towards the eye.
    pub glow: V3<L>,
    pub light: V3<L>,
    /// What all lamps share: the fourth power of roughness, the cosine to the eye, and the masking that way.
    alpha2: L::F,
    eye_cosine: L::F,
    eye_masking: L::F,
}

impl<L: Lanes> Point<L> {
    #[inline(always)]
    pub(super) fn blank(l: L) -> Self {
        let (zero, vector) = (l.float(0.0), V3(l.spread([0.0; 3])));
        Self {
            pixel: [zero; 2],
            keys: zero,
            position: vector,
            to_eye: vector,
            facing: vector,
            normal: vector,
            side: zero,
            base: vector,
            alpha: zero,
            metallic: zero,
            roughness: zero,
            open: zero,
            glow: vector,
            light: vector,
            alpha2: zero,
            eye_cosine: zero,
            eye_masking: zero,
        }
    }

    /// Smith's masking term, as a divisor.
    #[inline(always)]
    fn masking(&self, cosine: L::F) -> L::F {
        cosine + (self.alpha2 + (cosine - self.alpha2 * cosine) * cosine).sqrt()
    }

    /// Adds what it reflects of a lamp's light. `cosine` is that of the light's angle to the normal.
    #[inline(always)]
    fn reflect(&mut self, l: L, to_light: V3<L>, cosine: L::F, arriving: V3<L>) {
        // The halfway vector is left as long as it comes, which spares a root and a division.
        let half = self.to_eye + to_light;
        let (length2, along) = (half.dot(half) + 1e-8, (cosine + self.eye_cosine).max(0.0));
        let (along2, cosine) = (along * along, cosine.max(0.0));
        let spread = (length2 - along2).max(0.0) + along2 * self.alpha2;
        let specular = self.alpha2 * (length2 * length2) / (spread * spread * self.eye_masking * self.masking(cosine));

        // Schlick's Fresnel term runs from GLOSS, or a metal's own colour, to white at the edge.
        let grazing = l.float(1.0) - length2.sqrt() * 0.5;
        let edge = (grazing * grazing) * (grazing * grazing) * grazing;
        let (inner, plastic) = (l.float(1.0) - edge, l.float(1.0) - self.metallic);
        let tinted = (plastic * (1.0 - GLOSS) + self.metallic * specular) * (inner * cosine);
        let white = specular * ((edge + inner * plastic * GLOSS) * cosine);
        self.light = self.light + V3(three!(i => self.base.0[i] * tinted + white)) * arriving;
    }

    /// Adds the default rig's surroundings: bright above the camera's horizon and dim below, so that metals have
    /// something to mirror.
    #[inline(always)]
    fn reflect_sky(&mut self) {
        let cosine = self.eye_cosine.abs();
        let up = self.to_eye.0[1] - self.normal.0[1] * cosine * 2.0 + 0.15;
        let mirrored = up / (up.abs() + (self.roughness * 1.5 + 0.08)) * 0.4 + 0.55;
        let (grazing, plastic) = (-cosine + 1.0, -self.metallic + 1.0);
        let edge = (grazing * grazing) * (grazing * grazing) * grazing * (-self.roughness + 1.0);
        let inner = -edge + 1.0;
        let tinted = (plastic * (self.normal.0[1] * -0.08 + 0.18) + self.metallic * inner * mirrored) * self.open;
        let white = (edge + inner * plastic * GLOSS) * mirrored * self.open;
        self.light = self.light + V3(three!(i => self.base.0[i] * tinted + white));
    }
}

/// Adds to each point's glow all that it reflects.
#[inline(always)]
pub(super) fn light<L: Lanes>(l: L, illumination: &Illumination, tile_view: &TileView, points: &mut [Point<L>]) {
    if let Some(occlusion) = &illumination.occlusion {
        let [x, y] = tile_view.to_image();
        for point in &mut *points {
            point.open *= occlusion.at(l, [point.pixel[0] + x, point.pixel[1] + y], point.position);
        }
    }
    let ambient = illumination.ambient;
    for point in &mut *points {
        let roughness = point.roughness.max(LEAST_ROUGHNESS);
        point.alpha2 = (roughness * roughness) * (roughness * roughness);
        point.eye_cosine = point.normal.dot(point.to_eye);
        point.eye_masking = point.masking(point.eye_cosine.abs());
        point.light = point.glow + point.base.scaled(point.open * ambient);
    }
    if illumination.sky {
        for point in &mut *points {
            point.reflect_sky();
        }
    }
    for lamp in &illumination.lamps {
        let (direction, color) = (V3::splat(l, -lamp.direction), V3::splat(l, lamp.color * FRAC_1_PI));
        for point in &mut *points {
            let (to_light, mut arriving) = incident(l, lamp, point.position, (direction, color));
            let cosine = point.normal.dot(to_light);
            if !cosine.simd_gt(0.0).any_true() {
                continue;
            }
            if let Some(shadows) = &lamp.shadows
                && (arriving.0[0] + arriving.0[1] + arriving.0[2]).simd_gt(0.0).any_true()
            {
                let facing = point.facing.towards(point.to_eye);
                arriving = arriving.scaled(shadows.light(l, point.position, facing, point.normal));
            }
            point.reflect(l, to_light, cosine, arriving);
        }
    }
}

/// The direction to a lamp, and the light that arrives from it if nothing is in the way. `afar` is what those are for a
/// directional lamp.
#[inline(always)]
fn incident<L: Lanes>(l: L, lamp: &ViewLight, position: V3<L>, afar: (V3<L>, V3<L>)) -> (V3<L>, V3<L>) {
    let Some(source) = lamp.position else { return afar };
    let (offset, (backwards, mut arriving)) = (V3::splat(l, source) - position, afar);
    let squared = offset.dot(offset).max(1e-30);
    let inverse = l.float(1.0) / squared.sqrt();
    let (to_light, reached) = (offset.scaled(inverse), squared * lamp.inverse_range * lamp.inverse_range);
    let mut share = saturate::<L>(l.float(1.0) - reached * reached) * (inverse * inverse);
    if let Some([scale, shift]) = lamp.cone {
        let inside = saturate::<L>(to_light.dot(backwards) * scale + shift);
        share *= inside * inside;
    }
    if let Some((mipmaps, to_slide)) = &lamp.slide {
        let V3([x, y, w]) = to_light.mapped(to_slide);
        let mapping = Mapping { wrap: [Wrap::Clamp; 2], ..Mapping::default() };
        let texels = texture::sample_one(l, mipmaps, &mapping, Coordinates::sharp(l, [x / w, y / w]));
        arriving = arriving * V3::first(texels);
    }
    (to_light, arriving.scaled(share))
}
