//! Looks points up in shadow maps, with percentage-closer filtering (Reeves, Salesin and Cook, 1987).
//!
//! A point is compared with 4×4 texels, whose weights make a soft edge three texels wide. Each is compared with the
//! depth that the point's own triangle would have there, which is a receiver-plane bias (Isidoro, 2006). So a surface
//! does not shade itself, and the other biases can be small. Those are empirical.

use std::sync::Arc;

use fearless_simd::prelude::*;
use glam::Vec3;
use zwrite_core::four;
use zwrite_core::simd::{Lanes, gather_four};
use zwrite_scene::Camera;

use crate::vector::{V3, rows};

/// Texels at each side of a map that only the filter reaches.
pub(crate) const BORDER: usize = 4;
/// The normal offset: how far a point is lifted off its surface, in texels. This keeps a crease from shading itself.
const LIFT: f32 = 0.75;
/// Further texels of lift, for each unit of √(1 − cos) between the shading normal and the triangle's own. A triangle that
/// is smoothed into the light while it faces away would otherwise be shaded by its neighbours.
const SLANT_LIFT: f32 = 12.0;
/// A point is lifted further by this share of its distance from the eye, which is twice the error of its depth.
const ROUNDING: f32 = 2e-5;
/// The share for an orthographic camera's depth. That may be far greater than the scene, but is good to a few ulps.
const ORTHOGRAPHIC_DEPTH_ROUNDING: f32 = 1e-6;
/// The receiver plane is taken to be no steeper than this many texels of depth for each texel across, which is 88°.
const STEEPEST_SLOPE: f32 = 30.0;

/// What a light sees one way.
pub(crate) struct ShadowMap {
    pub camera: Camera,
    /// Infinite where the light sees nothing.
    pub depths: Vec<f32>,
}

/// A light's maps as one view needs them. A point takes the first that holds it.
pub(crate) struct Shadows {
    maps: Arc<Vec<ShadowMap>>,
    /// For each map, the rotation and then the translation from the view's camera axes to the map's.
    placements: Vec<([[f32; 3]; 3], Vec3)>,
    /// The share of a point's depth by which that may be off.
    depth_rounding: f32,
}

impl Shadows {
    pub(crate) fn new(maps: Arc<Vec<ShadowMap>>, camera: &Camera) -> Self {
        let placement = |map: &ShadowMap| {
            let to_map = map.camera.to_camera(&camera.cam_to_world());
            (rows(to_map.matrix3), to_map.translation.as_vec3())
        };
        let depth_rounding = if camera.is_orthographic() { ORTHOGRAPHIC_DEPTH_ROUNDING } else { ROUNDING };
        Self { placements: maps.iter().map(placement).collect(), maps, depth_rounding }
    }

    /// The share of the light that reaches points in camera axes, whose triangles have the normal `facing`.
    #[inline(never)]
    pub(crate) fn light<L: Lanes>(&self, l: L, position: V3<L>, facing: V3<L>, normal: V3<L>) -> L::F {
        l.vectorize(
            #[inline(always)]
            || {
                let mut light = l.float(1.0);
                let mut waiting = L::M::splat(l, true);
                let [x, y, z] = position.0;
                let rounding = (x.abs() + y.abs()) * ROUNDING + z.abs() * self.depth_rounding;
                for (map, (rotation, translation)) in self.maps.iter().zip(&self.placements) {
                    let point = position.mapped(rotation) + V3::splat(l, *translation);
                    if let Some((inside, share)) = map.light(l, point, [facing, normal], rotation, rounding, waiting) {
                        light = inside.select(share, light);
                        waiting &= !inside;
                    }
                    if !waiting.any_true() {
                        break;
                    }
                }
                light
            },
        )
    }
}

impl ShadowMap {
    /// Which of the `waiting` points, in the map's own axes, the map holds, and the share of light that reaches those.
    #[inline(always)]
    fn light<L: Lanes>(
        &self,
        l: L,
        point: V3<L>,
        [facing, normal]: [V3<L>; 2],
        rotation: &[[f32; 3]; 3],
        rounding: L::F,
        waiting: L::M,
    ) -> Option<(L::M, L::F)> {
        let side = self.camera.width();
        let is_orthographic = self.camera.is_orthographic();
        let k = self.camera.projection().intrinsics;
        let focal = k.x_axis.x as f32;
        let centre = k.z_axis.x as f32;
        let texel_size = |point: V3<L>| if is_orthographic { l.float(1.0 / focal) } else { point.0[2] * (1.0 / focal) };
        let reach = texel_size(point) * (centre - (BORDER - 1) as f32);
        let inside = waiting & point.0[0].abs().simd_lt(reach) & point.0[1].abs().simd_lt(reach);
        if !inside.any_true() {
            return None;
        }
        let facing = facing.mapped(rotation);
        let normal = normal.mapped(rotation);
        let slant = (-facing.dot(normal) + 1.0).max(0.0).sqrt();
        let point = point + normal.scaled(texel_size(point) * (slant * SLANT_LIFT + LIFT) + rounding);
        let texel = texel_size(point);
        let at = [0, 1].map(
            #[inline(always)]
            |axis| (point.0[axis] / texel + centre).max_precise(1.0).min((side - 3) as f32),
        );

        // What the triangle's own depth gains with each texel, to first order.
        let across = if is_orthographic { -facing.0[2] } else { -facing.dot(point) / point.0[2] };
        let slope = [0, 1].map(
            #[inline(always)]
            |axis| (facing.0[axis] / across.max(0.02)).max(-STEEPEST_SLOPE).min(STEEPEST_SLOPE) * texel,
        );
        let curvature = (slope[0].abs() + slope[1].abs()) * if is_orthographic { 0.0 } else { 16.0 / focal };
        let depth = point.0[2] - texel * 0.25 - curvature - point.0[2].abs() * 2e-6;

        let first = [at[0].floor(), at[1].floor()];
        let part = [at[0] - at[0].floor(), at[1] - at[1].floor()];
        let starts = (first[1].to_int::<L::I>() - 1) * side as i32 + first[0].to_int::<L::I>() - 1;
        let weight = |axis: usize, tap: usize| [-part[axis] + 1.0, l.float(1.0), l.float(1.0), part[axis]][tap];
        let columns = four!(tap => slope[0] * (-part[0] + (tap as f32 - 1.0)));
        let mut sum = l.float(0.0);
        for row in 0..4 {
            let seen = gather_four::<L, 1>(l, &self.depths[row * side..], &starts);
            let own = depth + slope[1] * (-part[1] + (row as f32 - 1.0));
            let lit = four!(tap => seen[tap].simd_ge(own + columns[tap]).select(weight(0, tap), l.float(0.0)));
            sum += (lit[0] + lit[1] + lit[2] + lit[3]) * weight(1, row);
        }
        Some((inside, sum * (1.0 / 9.0)))
    }
}
