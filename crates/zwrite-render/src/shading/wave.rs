//! Shades a few vectors of one subject, step by step: each step is a short loop over all of them.
//!
//! One vector's shading is a single long chain of results that wait for each other. Short loops let the processor work
//! on several chains at once, and ask what the material has once a wave.

use fearless_simd::prelude::*;
use glam::{Mat3, Vec3};
use zwrite_core::simd::{Lanes, saturate};
use zwrite_core::{four, three};
use zwrite_scene::Slot;

use super::brdf::Point;
use super::material_binding::MaterialBinding;
use super::patch::Patch;
use super::texture::{Coordinates, Lookup};
use super::{Want, brdf, texture};
use crate::lighting::Illumination;
use crate::vector::V3;

/// Vectors in a wave: as many as stay in the fastest cache.
const VECTORS: usize = 8;

/// What a normal map is laid along, in camera axes.
#[derive(Clone, Copy)]
struct Tangents<L: Lanes> {
    /// See [`Patch::texture_axes`].
    texture_axes: [V3<L>; 2],
    /// The mesh's own, in its own axes.
    given: [L::F; 4],
}

pub(super) struct Wave<L: Lanes> {
    count: usize,
    /// Where each vector's result goes.
    homes: [usize; VECTORS],
    triangles: [L::I; VECTORS],
    points: [Point<L>; VECTORS],
    tangents: [Tangents<L>; VECTORS],
    uvs: [[Coordinates<L>; VECTORS]; 2],
    lookups: [Lookup<L>; VECTORS],
    patch: Patch<L>,
    /// Whether all points already hold the rest of the material, since that is the same all over the subject.
    finished: bool,
}

impl<L: Lanes> Wave<L> {
    #[inline(always)]
    pub(super) fn new(l: L) -> Self {
        let zero = l.float(0.0);
        Self {
            count: 0,
            homes: [0; VECTORS],
            triangles: [l.int(0); VECTORS],
            points: [Point::blank(l); VECTORS],
            tangents: [Tangents { texture_axes: [V3([zero; 3]); 2], given: [zero; 4] }; VECTORS],
            uvs: [[Coordinates::sharp(l, [zero; 2]); VECTORS]; 2],
            lookups: [Lookup::blank(l); VECTORS],
            patch: Patch::blank(l),
            finished: false,
        }
    }

    /// Must be called when the subject changes.
    #[inline(always)]
    pub(super) fn forget_subject(&mut self, l: L) {
        (self.patch.triangles, self.finished) = (l.int(-1), false);
    }

    /// Adds a vector, and says whether the wave is now full.
    #[inline(always)]
    pub(super) fn push(&mut self, pixel: [L::F; 2], keys: L::F, triangles: L::I, home: usize) -> bool {
        let at = self.count % VECTORS;
        (self.points[at].pixel, self.points[at].keys) = (pixel, keys);
        (self.triangles[at], self.homes[at]) = (triangles, home);
        self.count += 1;
        self.count == VECTORS
    }

    /// Shades its vectors into their places in `results`, and is then empty.
    #[inline(always)]
    pub(super) fn shade(&mut self, l: L, binding: &MaterialBinding, results: &mut [[L::F; 4]]) {
        if self.count == 0 {
            return;
        }
        l.apart(
            #[inline(always)]
            || {
                if let Want::Solidity = binding.shading.want {
                    return self.cut_holes(l, binding, results);
                }
                self.interpolate(l, binding);
                self.paint(l, binding);
                if binding.oriented {
                    self.look(l, binding);
                    self.orient(l, binding);
                }
                match binding.shading.want {
                    Want::Normal => self.hand_over(
                        results,
                        #[inline(always)]
                        |point| point.normal,
                    ),
                    Want::Lit(illumination) if binding.oriented => {
                        self.finish(l, binding, illumination);
                        brdf::light(l, illumination, binding.shading.tile_view, &mut self.points[..self.count]);
                        let exposure = illumination.exposure;
                        self.hand_over(
                            results,
                            #[inline(always)]
                            |point| V3(three!(i => saturate::<L>(point.light.0[i] * exposure))),
                        );
                    }
                    _ => self.hand_over(
                        results,
                        #[inline(always)]
                        |point| point.base,
                    ),
                }
            },
        );
        self.count = 0;
    }

    /// Writes each point's result, with its alpha.
    #[inline(always)]
    fn hand_over(&self, results: &mut [[L::F; 4]], result: impl Fn(&Point<L>) -> V3<L>) {
        for (point, &home) in self.points[..self.count].iter().zip(&self.homes) {
            let V3([x, y, z]) = result(point);
            results[home] = [x, y, z, point.alpha];
        }
    }

    /// Alpha less the cutoff. Holes are cut by a texture's finest level, so that they stay where they are at any
    /// distance.
    #[inline(always)]
    fn cut_holes(&mut self, l: L, binding: &MaterialBinding, results: &mut [[L::F; 4]]) {
        let (count, layer) = (self.count.min(VECTORS), binding.layer(Slot::Color));
        for at in 0..count {
            let (patch, point) = (&mut self.patch, &mut self.points[at]);
            patch.hold(l, binding, self.triangles[at]);
            let (weights, _) = patch.weights.with_slopes(point.pixel);
            point.alpha = l.float(binding.finish.color[3]);
            if binding.colors.is_some() {
                point.alpha *= patch.colors.at(weights)[3];
            }
            if let Some(layer) = layer {
                self.lookups[at].aim(l, layer.mipmaps, layer.mapping, patch.uvs[layer.set].at(weights));
            }
        }
        for at in 0..count {
            let texels = if let Some(layer) = layer { self.lookups[at].alpha(l, layer.mipmaps) } else { l.float(1.0) };
            results[self.homes[at]][3] = self.points[at].alpha * texels - binding.finish.alpha_cutoff;
        }
    }

    /// The vertices' attributes at each sample.
    #[inline(always)]
    fn interpolate(&mut self, l: L, binding: &MaterialBinding) {
        for at in 0..self.count.min(VECTORS) {
            let (patch, point) = (&mut self.patch, &mut self.points[at]);
            patch.hold(l, binding, self.triangles[at]);
            let (weights, slopes) = patch.weights.with_slopes(point.pixel);
            if binding.colors.is_some() {
                let own = patch.colors.at(weights);
                (point.base, point.alpha) = (V3::first(own), own[3]);
            }
            for set in 0..2 {
                if binding.uvs[set].is_some() {
                    let uvs = &patch.uvs[set];
                    self.uvs[set][at] =
                        Coordinates { uv: uvs.at(weights), slopes: [uvs.change(slopes[0]), uvs.change(slopes[1])] };
                }
            }
            point.facing = patch.facing;
            if binding.normals.is_some() {
                point.normal = V3(patch.normals.at(weights));
            }
            if binding.layer(Slot::Normal).is_some() {
                self.tangents[at] = Tangents { texture_axes: patch.texture_axes, given: patch.tangents.at(weights) };
            }
        }
    }

    /// Each point beside its texels of one of the subject's textures; nothing if it has none there.
    #[inline(always)]
    fn texels(
        &mut self,
        l: L,
        binding: &MaterialBinding,
        slot: Slot,
    ) -> impl Iterator<Item = (&mut Point<L>, &Lookup<L>)> {
        let mut count = 0;
        if let Some(layer) = binding.layer(slot) {
            count = self.count;
            texture::sample(l, layer.mipmaps, layer.mapping, &self.uvs[layer.set][..count], &mut self.lookups);
        }
        self.points[..count].iter_mut().zip(&self.lookups)
    }

    /// The base colour and alpha.
    #[inline(always)]
    fn paint(&mut self, l: L, binding: &MaterialBinding) {
        let textured = self.texels(l, binding, Slot::Color).next().is_some();
        let (factors, own) = (l.spread(binding.finish.color), binding.colors.is_some());
        for (point, Lookup { texels, .. }) in self.points[..self.count].iter_mut().zip(&self.lookups) {
            let mut color = if textured { four!(i => factors[i] * texels[i]) } else { factors };
            // Only vertices can have colours that are out of range.
            if own {
                color =
                    four!(i => if i < 3 { saturate::<L>(color[i] * point.base.0[i]) } else { color[i] * point.alpha });
            }
            point.base = V3::first(color);
            point.alpha = if binding.see_through { saturate::<L>(color[3]) } else { l.float(1.0) };
        }
    }

    /// Where each point is, and the way to the eye.
    #[inline(always)]
    fn look(&mut self, l: L, binding: &MaterialBinding) {
        let tile_view = binding.shading.tile_view;
        let (rays, orthographic) = (tile_view.ray_rows, tile_view.projection.orthographic);
        let placed = matches!(binding.shading.want, Want::Lit(illumination) if illumination.needs_positions);
        for point in &mut self.points[..self.count] {
            let ray = V3::<L>::of_pixel(point.pixel, &rays);
            if orthographic {
                (point.position, point.to_eye) = (V3([ray.0[0], ray.0[1], -point.keys]), V3::splat(l, Vec3::NEG_Z));
                continue;
            }
            point.to_eye = ray.scaled(l.float(-1.0) / ray.dot(ray).sqrt());
            if placed {
                point.position = ray.scaled(l.float(1.0) / point.keys);
            }
        }
    }

    /// The shading normal, on the side of the triangle that is seen: back faces are lit like front ones.
    #[inline(always)]
    fn orient(&mut self, l: L, binding: &MaterialBinding) {
        let (to_camera, smooth, bent) =
            (binding.placement.normals, binding.normals.is_some(), binding.layer(Slot::Normal).is_some());
        for point in &mut self.points[..self.count] {
            // The square that a point is drawn as faces the eye.
            let has_facing = point.facing.dot(point.facing).simd_gt(0.5);
            if !has_facing.all_true() {
                point.facing = point.facing.or(has_facing, point.to_eye);
            }
            let normal = if smooth { point.normal.mapped(&to_camera).unit_or(point.facing) } else { point.facing };
            let side = normal.dot(point.facing).bitcast::<L::I>() ^ point.facing.dot(point.to_eye).bitcast::<L::I>();
            let side = l.float(1.0).copysign(side.bitcast::<L::F>());
            if bent {
                (point.normal, point.side) = (normal, side);
            } else {
                point.normal = normal.scaled(side);
            }
        }
        if bent {
            self.bend_normals(l, binding);
        }
    }

    #[inline(always)]
    fn bend_normals(&mut self, l: L, binding: &MaterialBinding) {
        let (all, directions, scale) = (self.tangents, &binding.placement.directions, binding.finish.normal_scale);
        let mirrored = Mat3::from_cols_array_2d(directions).determinant().signum();
        for ((point, Lookup { texels, .. }), tangents) in self.texels(l, binding, Slot::Normal).zip(&all) {
            let (normal, Tangents { texture_axes: [mut tangent, up], given }) = (point.normal, *tangents);
            let mut hand = l.float(1.0).copysign(normal.cross(tangent).dot(up));
            if binding.tangents.is_some() {
                let usable = V3::<L>::first(given).dot(V3::first(given)).simd_gt(0.01);
                tangent = V3::first(given).mapped(directions).or(usable, tangent);
                hand = usable.select(l.float(1.0).copysign(given[3]) * mirrored, hand);
            }
            let tangent = (tangent - normal.scaled(normal.dot(tangent))).unit();
            let [x, y, z] = three!(i => texels[i] * 2.0 - 1.0);
            let bent = tangent.scaled(x * scale) + normal.cross(tangent).scaled(y * scale * hand) + normal.scaled(z);
            point.normal = bent.unit_or(normal).scaled(point.side);
        }
    }

    /// The rest of the material.
    #[inline(always)]
    fn finish(&mut self, l: L, binding: &MaterialBinding, illumination: &Illumination) {
        if self.finished {
            return;
        }
        let (finish, slots) = (*binding.finish, [Slot::MetallicRoughness, Slot::Occlusion, Slot::Emissive]);
        self.finished = illumination.occlusion.is_none() && slots.iter().all(|&slot| binding.layer(slot).is_none());
        for point in &mut self.points[..if self.finished { VECTORS } else { self.count }] {
            (point.metallic, point.roughness) = (l.float(finish.metallic), l.float(finish.roughness));
            (point.open, point.glow) = (l.float(1.0), V3::splat(l, finish.emissive.into()));
        }
        for (point, Lookup { texels, .. }) in self.texels(l, binding, Slot::MetallicRoughness) {
            (point.metallic, point.roughness) = (point.metallic * texels[2], point.roughness * texels[1]);
        }
        for (point, Lookup { texels, .. }) in self.texels(l, binding, Slot::Occlusion) {
            point.open = (texels[0] - 1.0) * finish.occlusion_strength + 1.0;
        }
        for (point, Lookup { texels, .. }) in self.texels(l, binding, Slot::Emissive) {
            point.glow = point.glow * V3::first(*texels);
        }
    }
}
