//! The metallic-roughness BRDF of the glTF 2.0 specification, Appendix B: a Lambertian base under a microfacet specular
//! lobe.
//!
//! With n the normal, v the direction to the eye, l that to the light, h their unit half vector and α = roughness²:
//!
//! | Term | Formula | Source |
//! |---|---|---|
//! | GGX distribution | D = α² / (π·((n·h)²·(α² − 1) + 1)²) | Walter et al., 2007 |
//! | Height-correlated Smith visibility | V = ½ / ((n·l)·m(n·v) + (n·v)·m(n·l)), with m(c) = √(α² + (1 − α²)·c²) | Heitz, 2014 |
//! | Fresnel | F = F₀ + (1 − F₀)·(1 − v·h)⁵ | Schlick, 1994 |
//!
//! A metal reflects F·D·V, with its base colour as F₀. A dielectric reflects (1 − F)·base/π + F·D·V, with F₀ = 0.04.
//! `metallic` mixes the two.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::three;

use crate::vector::V3;

/// Roughness is raised to at least this, which also keeps D finite. The highlight is then about α = 0.001 radians wide,
/// and a narrower one would fall between the samples.
const MIN_ROUGHNESS: f32 = 0.03;
/// A dielectric's reflectance head on: ((1.5 − 1) / (1.5 + 1))², for an index of refraction of 1.5.
const DIELECTRIC_F0: f32 = 0.04;
/// Added to the half vector's squared length, so that a light exactly opposite the eye does not give 0 / 0.
const HALF_VECTOR_EPSILON: f32 = 1e-8;
/// The visibility term's divisor is raised to at least this, so that an eye and a light on the horizon do not give 0 / 0.
const MIN_MASKING: f32 = 1e-9;

/// One point of a surface a lane, with its material's values there. All vectors are in camera axes.
#[derive(Clone, Copy)]
pub(super) struct SurfacePoint<L: Lanes> {
    /// The position on the image of the tile view's projection.
    pub pixel: [L::F; 2],
    /// The depth keys.
    pub keys: L::F,
    /// The position in space, which is set only if the lighting depends on it.
    pub position: V3<L>,
    /// The unit direction to the eye.
    pub to_eye: V3<L>,
    /// The triangle's unit normal, on either side.
    pub face_normal: V3<L>,
    /// The unit shading normal.
    pub normal: V3<L>,
    /// −1 where a mapped normal has to be turned round to the side that is seen, and otherwise 1.
    pub normal_flip: L::F,
    /// The linear base colour.
    pub base_color: V3<L>,
    /// The opacity.
    pub alpha: L::F,
    /// 0 for a dielectric and 1 for a metal.
    pub metallic: L::F,
    /// The perceptual roughness, from 0 to 1.
    pub roughness: L::F,
    /// The ambient occlusion factor: 1 where all ambient light arrives, and 0 where none does.
    pub occlusion: L::F,
    /// The light that the surface gives off itself.
    pub emissive: V3<L>,
    /// The sum so far of the light that leaves towards the eye.
    pub radiance: V3<L>,
    /// GGX's α², which is the fourth power of roughness.
    ggx_alpha_squared: L::F,
    /// The cosine between the shading normal and the direction to the eye.
    n_dot_v: L::F,
    /// Smith's root m(n·v) for the direction to the eye.
    eye_masking: L::F,
}

impl<L: Lanes> SurfacePoint<L> {
    /// A point that is all zeros.
    #[inline(always)]
    pub(super) fn blank(l: L) -> Self {
        let zero = l.float(0.0);
        let vector = V3([zero; 3]);
        Self {
            pixel: [zero; 2],
            keys: zero,
            position: vector,
            to_eye: vector,
            face_normal: vector,
            normal: vector,
            normal_flip: zero,
            base_color: vector,
            alpha: zero,
            metallic: zero,
            roughness: zero,
            occlusion: zero,
            emissive: vector,
            radiance: vector,
            ggx_alpha_squared: zero,
            n_dot_v: zero,
            eye_masking: zero,
        }
    }

    /// Works out the terms that all lights share, and starts the radiance at the emitted and the ambient light.
    #[inline(always)]
    pub(super) fn begin_lighting(&mut self, ambient: f32) {
        let roughness = self.roughness.max(MIN_ROUGHNESS);
        self.ggx_alpha_squared = (roughness * roughness) * (roughness * roughness);
        self.n_dot_v = self.normal.dot(self.to_eye);
        self.eye_masking = self.smith_root(self.n_dot_v);
        self.radiance = self.emissive + self.base_color.scaled(self.occlusion * ambient);
    }

    /// Adds what the point reflects of one light. `irradiance_over_pi` is what a surface that faces the light receives,
    /// divided by the π that both the diffuse and the specular term have below them.
    #[inline(always)]
    pub(super) fn reflect_light(&mut self, l: L, to_light: V3<L>, n_dot_l: L::F, irradiance_over_pi: V3<L>) {
        // The half vector H = v + l is not normalised, which spares a root and a division. Since (n·h)² = (n·H)² /
        // |H|², π·D = α²·|H|⁴ / (|H|² − (n·H)² + (n·H)²·α²)².
        let half = self.to_eye + to_light;
        let length_squared = half.dot(half) + HALF_VECTOR_EPSILON;
        let n_dot_half = (n_dot_l + self.n_dot_v).max(0.0);
        let n_dot_half_squared = n_dot_half * n_dot_half;
        let n_dot_l = n_dot_l.max(0.0);
        let ggx_numerator = self.ggx_alpha_squared * (length_squared * length_squared);
        let ggx_divisor = (length_squared - n_dot_half_squared).max(0.0) + n_dot_half_squared * self.ggx_alpha_squared;
        let masking = (n_dot_l * self.eye_masking + self.n_dot_v.abs() * self.smith_root(n_dot_l)).max(MIN_MASKING);
        let specular = ggx_numerator / (ggx_divisor * ggx_divisor * (masking + masking));

        // Schlick's term is F = grazing + head_on·F₀. For unit v and l, v·h is |H| / 2.
        let grazing = fifth_power::<L>(l.float(1.0) - length_squared.sqrt() * 0.5);
        let head_on = l.float(1.0) - grazing;
        let dielectric = l.float(1.0) - self.metallic;

        // The BRDF times n·l, split into what the base colour multiplies and what it does not.
        let tinted = (dielectric * (1.0 - DIELECTRIC_F0) + self.metallic * specular) * (head_on * n_dot_l);
        let white = specular * ((grazing + head_on * dielectric * DIELECTRIC_F0) * n_dot_l);
        self.radiance = self.radiance + self.tint(tinted, white) * irradiance_over_pi;
    }

    /// Adds the default lighting's environment, which is bright above the camera's horizon and dim below, so that
    /// metals have something to mirror. Its numbers are chosen for their looks, and stand for no real sky.
    #[inline(always)]
    pub(super) fn reflect_sky(&mut self) {
        let n_dot_v = self.n_dot_v.abs();
        // How far the mirrored ray points above a slightly lowered horizon. The camera's y axis points down.
        let elevation = self.to_eye.0[1] - self.normal.0[1] * n_dot_v * 2.0 + 0.15;
        // The sky runs from 0.15 to 0.95, across a horizon that roughness blurs.
        let blur = self.roughness * 1.5 + 0.08;
        let mirrored = elevation / (elevation.abs() + blur) * 0.4 + 0.55;
        let diffuse = self.normal.0[1] * -0.08 + 0.18;

        let grazing = fifth_power::<L>(-n_dot_v + 1.0) * (-self.roughness + 1.0);
        let head_on = -grazing + 1.0;
        let dielectric = -self.metallic + 1.0;
        let tinted = (dielectric * diffuse + self.metallic * head_on * mirrored) * self.occlusion;
        let white = (grazing + head_on * dielectric * DIELECTRIC_F0) * mirrored * self.occlusion;
        self.radiance = self.radiance + self.tint(tinted, white);
    }

    /// Smith's root m(c) = √(α² + (1 − α²)·c²), for a cosine c.
    #[inline(always)]
    fn smith_root(&self, cosine: L::F) -> L::F {
        (self.ggx_alpha_squared + (cosine - self.ggx_alpha_squared * cosine) * cosine).sqrt()
    }

    /// The base colour times `tinted`, plus `white` in every channel.
    #[inline(always)]
    fn tint(&self, tinted: L::F, white: L::F) -> V3<L> {
        V3(three!(i => self.base_color.0[i] * tinted + white))
    }
}

#[inline(always)]
fn fifth_power<L: Lanes>(value: L::F) -> L::F {
    (value * value) * (value * value) * value
}

#[cfg(test)]
mod tests {
    use std::f32::consts::FRAC_1_PI;
    use std::f64::consts::PI;

    use fearless_simd::Fallback;
    use glam::{DVec3, Vec3};

    use super::*;

    /// A material on a surface whose normal is +z.
    #[derive(Clone, Copy, Debug)]
    struct Material {
        base: DVec3,
        metallic: f64,
        roughness: f64,
    }

    impl Material {
        /// The BRDF times n·l, as the glTF specification writes it.
        fn reference(self, v: DVec3, l: DVec3) -> DVec3 {
            let h = (v + l).normalize();
            let alpha_squared = self.roughness.powi(4);
            let ggx = alpha_squared / (PI * (h.z * h.z * (alpha_squared - 1.0) + 1.0).powi(2));
            // Heitz's form of the height-correlated term, from Smith's Λ.
            let lambda = |c: f64| ((1.0 + alpha_squared * (1.0 - c * c) / (c * c)).sqrt() - 1.0) / 2.0;
            let specular = ggx / (1.0 + lambda(v.z) + lambda(l.z)) / (4.0 * v.z * l.z);
            let schlick = |f0: DVec3| f0 + (1.0 - f0) * (1.0 - v.dot(h)).powi(5);
            let fresnel = schlick(DVec3::splat(0.04));
            let dielectric = (1.0 - fresnel) * self.base / PI + fresnel * specular;
            let metal = schlick(self.base) * specular;
            dielectric.lerp(metal, self.metallic) * l.z
        }

        /// What the shader reflects of a light of unit irradiance.
        fn shaded(self, to_eye: DVec3, to_light: DVec3) -> DVec3 {
            let l = Fallback::new();
            let mut point = SurfacePoint::blank(l);
            point.normal = V3::splat(l, Vec3::Z);
            point.to_eye = V3::splat(l, to_eye.as_vec3());
            point.base_color = V3::splat(l, self.base.as_vec3());
            point.metallic = l.float(self.metallic as f32);
            point.roughness = l.float(self.roughness as f32);
            point.begin_lighting(0.0);
            let to_light = V3::splat(l, to_light.as_vec3());
            point.reflect_light(l, to_light, to_light.0[2], V3::splat(l, Vec3::splat(FRAC_1_PI)));
            DVec3::from(point.radiance.0.map(|channel| f64::from(channel[0])))
        }
    }

    fn direction(cosine: f64, azimuth: f64) -> DVec3 {
        let sine = (1.0 - cosine * cosine).sqrt();
        DVec3::new(sine * azimuth.cos(), sine * azimuth.sin(), cosine)
    }

    #[test]
    fn reflection_matches_the_gltf_formulas() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let base = DVec3::new(rng.f64(), rng.f64(), rng.f64());
            let material = Material { base, metallic: rng.f64(), roughness: 0.2 + 0.8 * rng.f64() };
            let [v, l] = [(); 2].map(|()| direction(0.1 + 0.9 * rng.f64(), 2.0 * PI * rng.f64()));
            let expected = material.reference(v, l);
            let error = ((material.shaded(v, l) - expected) / expected).abs().max_element();
            // GGX's divisor is at least α²·|H|². It loses up to 4 roundings of |H|² to cancellation, and is squared.
            // The rest of the formula adds a few dozen plain roundings.
            let bound = (8.0 / material.roughness.powi(4) + 32.0) * f64::from(f32::EPSILON);
            assert!(error <= bound, "{material:?} from {l} to {v} errs by {error}");
        }
    }

    #[test]
    fn head_on_reflection_has_its_closed_form() {
        // Head on, D = 1 / (π·α²), V = 1/4 and F = F₀. A roughness of 1/2 makes D·V = 4/π.
        let plastic = Material { base: DVec3::new(1.0, 0.5, 0.0), metallic: 0.0, roughness: 0.5 };
        let metal = Material { metallic: 1.0, ..plastic };
        assert!(plastic.shaded(DVec3::Z, DVec3::Z).abs_diff_eq((0.96 * plastic.base + 0.04 * 4.0) / PI, 1e-6));
        assert!(metal.shaded(DVec3::Z, DVec3::Z).abs_diff_eq(metal.base * 4.0 / PI, 1e-6));
    }

    #[test]
    fn a_light_below_the_horizon_adds_nothing() {
        let material = Material { base: DVec3::ONE, metallic: 0.5, roughness: 0.5 };
        assert_eq!(material.shaded(DVec3::Z, direction(-0.3, 1.0)), DVec3::ZERO);
        assert_eq!(material.shaded(DVec3::Z, DVec3::NEG_Z), DVec3::ZERO);
    }

    #[test]
    fn a_perfect_mirror_has_a_finite_highlight() {
        let mirror = Material { base: DVec3::ONE, metallic: 1.0, roughness: 0.0 };
        let expected = 1.0 / (4.0 * PI * f64::from(MIN_ROUGHNESS).powi(4));
        assert!((mirror.shaded(DVec3::Z, DVec3::Z).x / expected - 1.0).abs() < 1e-6);
    }

    #[test]
    fn a_fully_rough_white_metal_has_the_analytic_albedo() {
        // With α = 1 and the eye overhead, D = 1/π and V = 1 / (2·(1 + c)), so the albedo is ∫ c / (1 + c) dc = 1 − ln
        // 2.
        let metal = Material { base: DVec3::ONE, metallic: 1.0, roughness: 1.0 };
        let ring = |step: i32| metal.shaded(DVec3::Z, direction((f64::from(step) + 0.5) / 1000.0, 0.0)).x;
        let albedo = (0..1000).map(ring).sum::<f64>() * 2.0 * PI / 1000.0;
        assert!((albedo - (1.0 - 2.0f64.ln())).abs() < 1e-6, "{albedo}");
    }
}
