//! The fragment shader, run on a wave: a few SIMD vectors of fragments that share one material binding. The wave's
//! points are its G-buffer, in linear floats, which lighting and every output read.
//!
//! Shading one vector is a single long chain of results that wait for each other. So each step is a short loop over the
//! whole wave, which lets the processor work on several chains at once, and asks what the material has once a wave.

use fearless_simd::prelude::*;
use glam::{Mat3, Vec3};
use zwrite_core::simd::{Lanes, at_least, saturate};
use zwrite_core::{four, three};
use zwrite_scene::Slot;

use super::attributes::{Spans, TriangleAttributes, TriangleTable};
use super::brdf::SurfacePoint;
use super::material_binding::{LightingModel, MaterialBinding};
use super::packed::{Packed, Results};
use super::texture::{Lookup, TextureCoordinates};
use super::{ShadeOutput, VECTORS, lights, texture};
use crate::lighting::Illumination;
use crate::lighting::shadow::pages::HeldPages;
use crate::vector::V3;

/// An interpolated vertex tangent with a smaller squared length than this is taken as missing. It is an empirical
/// margin, for tangents that are zero or that nearly cancel between two corners.
const MIN_TANGENT_LENGTH_SQUARED: f32 = 0.01;

/// Radiance is clamped to this, so that a pixel's weighted sum of fragments stays finite.
const MOST_RADIANCE: f32 = 1e38;

/// Where a wave's fragments and their triangles are.
pub(super) struct Fragments<'a> {
    pub packed: &'a Packed,
    /// The index in `packed` of the wave's first fragment.
    pub first: usize,
    pub table: &'a TriangleTable,
    /// The index in `table` of the wave's first vector.
    pub first_vector: usize,
}

impl Fragments<'_> {
    /// Calls `work`, which must be `#[inline(always)]`, with the spans of the wave's vector `at`.
    #[inline(always)]
    pub(super) fn with_spans<L: Lanes>(&self, l: L, at: usize, work: impl FnOnce(Spans<L>)) {
        self.table.with_spans(l, self.first_vector + at, work);
    }
}

/// Where in its triangle each fragment of a vector lies.
#[derive(Clone, Copy)]
pub(super) struct Place<L: Lanes> {
    /// The barycentric weights of the second and the third corner.
    pub weights: [L::F; 2],
    /// What a step of one pixel to the right, and one down, adds to those.
    pub derivatives: [[L::F; 2]; 2],
}

/// The two sources of the tangent space that a normal map is laid along.
#[derive(Clone, Copy)]
struct Tangents<L: Lanes> {
    /// The axes that the uvs give: along u, and up the texture.
    texture_axes: [V3<L>; 2],
    /// The interpolated vertex tangent in the mesh's axes, with the bitangent's sign last.
    vertex_tangent: [L::F; 4],
}

/// Up to [`VECTORS`] vectors of samples, with what each step of shading hands to the next.
pub(super) struct Wave<L: Lanes> {
    /// How many vectors are being shaded.
    pub count: usize,
    pub points: [SurfacePoint<L>; VECTORS],
    pub places: [Place<L>; VECTORS],
    tangents: [Tangents<L>; VECTORS],
    pub uvs: [[TextureCoordinates<L>; VECTORS]; 2],
    pub lookups: [Lookup<L>; VECTORS],
    /// Whether all points already hold the binding's metallic, roughness, occlusion and emissive values, since nothing
    /// makes those vary.
    has_uniform_material: bool,
}

impl<L: Lanes> Wave<L> {
    /// An empty wave.
    #[inline(always)]
    pub(super) fn new(l: L) -> Self {
        let zero = l.float(0.0);
        Self {
            count: 0,
            points: [SurfacePoint::blank(l); VECTORS],
            places: [Place { weights: [zero; 2], derivatives: [[zero; 2]; 2] }; VECTORS],
            tangents: [Tangents { texture_axes: [V3([zero; 3]); 2], vertex_tangent: [zero; 4] }; VECTORS],
            uvs: [[TextureCoordinates::finest_level(l, [zero; 2]); VECTORS]; 2],
            lookups: [Lookup::blank(l); VECTORS],
            has_uniform_material: false,
        }
    }

    /// Shades the vectors that `table` has been set up for. They start at the index `first` in `packed`, and their
    /// results go to the same indices.
    #[inline(always)]
    pub(super) fn shade(
        &mut self,
        l: L,
        binding: &MaterialBinding,
        table: &TriangleTable,
        (packed, first): (&Packed, usize),
        results: &mut Results,
        pages: &mut HeldPages,
    ) {
        self.has_uniform_material = false;
        for first_vector in (0..table.vector_count()).step_by(VECTORS) {
            self.count = (table.vector_count() - first_vector).min(VECTORS);
            let fragments = Fragments { packed, first: first + first_vector * L::N, table, first_vector };
            if binding.shading.outputs == [ShadeOutput::AlphaTest] {
                l.apart(
                    #[inline(always)]
                    || self.alpha_test(l, binding, &fragments, results),
                );
                continue;
            }
            l.apart(
                #[inline(always)]
                || self.fill_g_buffer(l, binding, &fragments),
            );
            l.apart(
                #[inline(always)]
                || {
                    self.light(l, binding, pages);
                    self.write_results(l, binding, fragments.first, results);
                },
            );
        }
    }

    /// Works out as much of each point as the binding's outputs need.
    #[inline(always)]
    fn fill_g_buffer(&mut self, l: L, binding: &MaterialBinding, fragments: &Fragments) {
        self.find_places(l, fragments);
        self.interpolate_attributes(l, binding, fragments);
        self.set_base_color(l, binding);
        if binding.needs_normal {
            self.set_view_vectors(l, binding);
            self.set_shading_normals(l, binding);
        }
    }

    /// Sets each point's radiance by the binding's lighting model, if colour is wanted.
    #[inline(always)]
    fn light(&mut self, l: L, binding: &MaterialBinding, pages: &mut HeldPages) {
        let Some(illumination) = binding.shading.illumination else { return };
        match binding.model {
            LightingModel::Unlit => self.points[..self.count].iter_mut().for_each(
                #[inline(always)]
                |point| point.radiance = point.base_color,
            ),
            LightingModel::FixedFunction => unreachable!("that model has a shader of its own"),
            LightingModel::MetallicRoughness => {
                self.set_material_parameters(l, binding, illumination);
                lights::illuminate(l, illumination, binding.shading.tile_view, &mut self.points[..self.count], pages);
            }
        }
    }

    /// Writes every output of each point, with its alpha, from the index `first` on.
    #[inline(always)]
    fn write_results(&self, l: L, binding: &MaterialBinding, first: usize, results: &mut Results) {
        let exposure = match (binding.model, binding.shading.illumination) {
            (LightingModel::MetallicRoughness, Some(illumination)) => illumination.exposure,
            _ => 1.0,
        };
        for (index, output) in binding.shading.outputs.iter().enumerate() {
            for (point, at) in self.points[..self.count].iter().zip((first..).step_by(L::N)) {
                let [x, y, z] = match output {
                    ShadeOutput::Albedo | ShadeOutput::AlphaTest => point.base_color.0,
                    ShadeOutput::Normal => point.normal.0,
                    ShadeOutput::Lit => {
                        three!(i => at_least::<L>(point.radiance.0[i] * exposure, l.float(0.0)).min(MOST_RADIANCE))
                    }
                };
                results.store::<L>(index, at, [x, y, z, point.alpha]);
            }
        }
    }

    /// Writes alpha minus the cutoff. Alpha is read from a texture's finest level, so that holes stay where they are at
    /// any distance.
    #[inline(always)]
    fn alpha_test(&mut self, l: L, binding: &MaterialBinding, fragments: &Fragments, results: &mut Results) {
        let count = self.count.min(VECTORS);
        let attributes = &*fragments.table.attributes;
        let texture = binding.texture(Slot::Color);
        for at in 0..count {
            let point = &mut self.points[at];
            let uv = &mut self.uvs[0][at].uv;
            let [x, y, ..] = fragments.packed.load(l, fragments.first + at * L::N);
            fragments.with_spans(
                l,
                at,
                #[inline(always)]
                |spans| {
                    let (weights, _) = attributes.barycentrics(l, spans).with_derivatives([x, y]);
                    point.alpha = l.float(binding.finish.color[3]);
                    if binding.colors.is_some() {
                        point.alpha *= attributes.colors.get(l, spans).at(weights)[3];
                    }
                    if let Some(texture) = texture {
                        *uv = attributes.uvs[texture.uv_set].get(l, spans).at(weights);
                    }
                },
            );
        }
        if let Some(texture) = texture {
            // The compiler can tell that no store changes a local copy.
            let mapping = *texture.mapping;
            for at in 0..count {
                let uv = self.uvs[0][at].uv;
                self.points[at].alpha *= self.lookups[at].finest_alpha(l, texture.mipmaps, &mapping, uv);
            }
        }
        for at in 0..count {
            let above_cutoff = self.points[at].alpha - binding.finish.alpha_cutoff;
            results.store::<L>(0, fragments.first + at * L::N, [above_cutoff; 4]);
        }
    }

    /// Sets each fragment's position on the image, its depth key and its place in its triangle.
    #[inline(always)]
    fn find_places(&mut self, l: L, fragments: &Fragments) {
        let attributes = &*fragments.table.attributes;
        for at in 0..self.count.min(VECTORS) {
            let [x, y, keys, _] = fragments.packed.load(l, fragments.first + at * L::N);
            self.points[at].pixel = [x, y];
            self.points[at].keys = keys;
            fragments.with_spans(
                l,
                at,
                #[inline(always)]
                |spans| {
                    let (weights, derivatives) = attributes.barycentrics(l, spans).with_derivatives([x, y]);
                    self.places[at] = Place { weights, derivatives };
                },
            );
        }
    }

    /// Interpolates the vertex attributes at each fragment, and the uvs' screen-space derivatives.
    #[inline(always)]
    fn interpolate_attributes(&mut self, l: L, binding: &MaterialBinding, fragments: &Fragments) {
        let attributes = &*fragments.table.attributes;
        for at in 0..self.count.min(VECTORS) {
            fragments.with_spans(
                l,
                at,
                #[inline(always)]
                |spans| self.interpolate_vector(l, binding, attributes, at, spans),
            );
        }
    }

    #[inline(always)]
    fn interpolate_vector(
        &mut self,
        l: L,
        binding: &MaterialBinding,
        attributes: &TriangleAttributes,
        at: usize,
        spans: Spans<L>,
    ) {
        let point = &mut self.points[at];
        let Place { weights, ref derivatives } = self.places[at];
        if binding.colors.is_some() {
            let vertex_color = attributes.colors.get(l, spans).at(weights);
            point.base_color = V3::first_three(vertex_color);
            point.alpha = vertex_color[3];
        }
        for uv_set in 0..2 {
            if binding.uvs[uv_set].is_some() {
                let uvs = attributes.uvs[uv_set].get(l, spans);
                let uv = uvs.at(weights);
                let slopes = [uvs.change(derivatives[0]), uvs.change(derivatives[1])];
                self.uvs[uv_set][at] = TextureCoordinates { uv, slopes };
            }
        }
        point.face_normal = attributes.face_normal(l, spans);
        if binding.normals.is_some() {
            point.normal = V3(attributes.normals.get(l, spans).at(weights));
        }
        if binding.texture(Slot::Normal).is_some() {
            let vertex_tangent = attributes.tangents.get(l, spans).at(weights);
            self.tangents[at] = Tangents { texture_axes: attributes.texture_axes(l, spans), vertex_tangent };
        }
    }

    /// Samples the texture in `slot`, and gives each point with its texels. It gives nothing if the slot is empty.
    #[inline(always)]
    fn sample_texture(
        &mut self,
        l: L,
        binding: &MaterialBinding,
        slot: Slot,
    ) -> impl Iterator<Item = (&mut SurfacePoint<L>, &Lookup<L>)> {
        let mut count = 0;
        if let Some(bound) = binding.texture(slot) {
            count = self.count;
            texture::sample(l, bound.mipmaps, bound.mapping, &self.uvs[bound.uv_set][..count], &mut self.lookups);
        }
        self.points[..count].iter_mut().zip(&self.lookups)
    }

    /// Sets base colour and alpha to the product of the material's factor, its texture and the vertex colour.
    #[inline(always)]
    fn set_base_color(&mut self, l: L, binding: &MaterialBinding) {
        let is_textured = self.sample_texture(l, binding, Slot::Color).next().is_some();
        let factors = l.spread(binding.finish.color);
        let has_vertex_colors = binding.colors.is_some();
        for (point, Lookup { texels, .. }) in self.points[..self.count].iter_mut().zip(&self.lookups) {
            let mut color = if is_textured { four!(i => factors[i] * texels[i]) } else { factors };
            if has_vertex_colors {
                // Vertex colours are the only factor that can lie outside 0..=1.
                let [r, g, b] = three!(i => saturate::<L>(color[i] * point.base_color.0[i]));
                color = [r, g, b, color[3] * point.alpha];
            }
            point.base_color = V3::first_three(color);
            point.alpha = if binding.is_blended { saturate::<L>(color[3]) } else { l.float(1.0) };
        }
    }

    /// Sets each point's direction to the eye, and its position if the lighting depends on that.
    #[inline(always)]
    pub(super) fn set_view_vectors(&mut self, l: L, binding: &MaterialBinding) {
        let tile_view = binding.shading.tile_view;
        let pixel_to_ray = tile_view.pixel_to_ray;
        let orthographic = tile_view.projection.orthographic;
        let needs_positions = binding.shading.illumination.is_some_and(|illumination| illumination.needs_positions);
        for point in &mut self.points[..self.count] {
            let ray = V3::<L>::of_pixel(point.pixel, &pixel_to_ray);
            if orthographic {
                // An orthographic depth key is minus the depth.
                point.position = V3([ray.0[0], ray.0[1], -point.keys]);
                point.to_eye = V3::splat(l, Vec3::NEG_Z);
                continue;
            }
            point.to_eye = ray.scaled(l.float(-1.0) / ray.dot(ray).sqrt());
            if needs_positions {
                // A perspective depth key is the depth's reciprocal.
                point.position = ray.scaled(l.float(1.0) / point.keys);
            }
        }
    }

    /// Sets the shading normal, on the side of the triangle that is seen: back faces are lit like front ones.
    #[inline(always)]
    fn set_shading_normals(&mut self, l: L, binding: &MaterialBinding) {
        let to_camera = binding.placement.normal_matrix;
        let has_vertex_normals = binding.normals.is_some();
        let has_normal_map = binding.texture(Slot::Normal).is_some();
        for point in &mut self.points[..self.count] {
            // A face normal's squared length is 1, or 0 for a point of a cloud, whose square faces the eye.
            let is_triangle = point.face_normal.dot(point.face_normal).simd_gt(0.5);
            if !is_triangle.all_true() {
                point.face_normal = point.face_normal.or(is_triangle, point.to_eye);
            }
            let face_normal = point.face_normal;
            let normal =
                if has_vertex_normals { point.normal.mapped(&to_camera).unit_or(face_normal) } else { face_normal };
            // The sign bits differ where the normal and the eye lie on opposite sides of the triangle.
            let signs = normal.dot(face_normal).bitcast::<L::I>() ^ face_normal.dot(point.to_eye).bitcast::<L::I>();
            let flip = l.float(1.0).copysign(signs.bitcast::<L::F>());
            if has_normal_map {
                point.normal = normal;
                point.normal_flip = flip;
            } else {
                point.normal = normal.scaled(flip);
            }
        }
        if has_normal_map {
            self.apply_normal_map(l, binding);
        }
    }

    /// Replaces each normal by that of the tangent-space normal map, as glTF 2.0 defines it, and then flips it to the
    /// side that is seen.
    #[inline(always)]
    fn apply_normal_map(&mut self, l: L, binding: &MaterialBinding) {
        let all_tangents = self.tangents;
        let to_camera = &binding.placement.direction_matrix;
        let scale = binding.finish.normal_scale;
        // A pose that mirrors the mesh also reverses its bitangents.
        let pose_handedness = Mat3::from_cols_array_2d(to_camera).determinant().signum();
        for ((point, lookup), tangents) in self.sample_texture(l, binding, Slot::Normal).zip(&all_tangents) {
            let normal = point.normal;
            let Tangents { texture_axes: [mut tangent, up], vertex_tangent } = *tangents;
            let mut handedness = l.float(1.0).copysign(normal.cross(tangent).dot(up));
            if binding.tangents.is_some() {
                let given = V3::<L>::first_three(vertex_tangent);
                let is_usable = given.dot(given).simd_gt(MIN_TANGENT_LENGTH_SQUARED);
                tangent = given.mapped(to_camera).or(is_usable, tangent);
                handedness = is_usable.select(l.float(1.0).copysign(vertex_tangent[3]) * pose_handedness, handedness);
            }
            // One Gram-Schmidt step makes the tangent perpendicular to the normal.
            let tangent = (tangent - normal.scaled(normal.dot(tangent))).unit();
            let bitangent = normal.cross(tangent);
            let [x, y, z] = three!(i => lookup.texels[i] * 2.0 - 1.0);
            let perturbed = tangent.scaled(x * scale) + bitangent.scaled(y * scale * handedness) + normal.scaled(z);
            point.normal = perturbed.unit_or(normal).scaled(point.normal_flip);
        }
    }

    /// Sets metallic, roughness, occlusion and emissive from the material's factors and textures.
    #[inline(always)]
    fn set_material_parameters(&mut self, l: L, binding: &MaterialBinding, illumination: &Illumination) {
        if self.has_uniform_material {
            return;
        }
        let finish = *binding.finish;
        let slots = [Slot::MetallicRoughness, Slot::Occlusion, Slot::Emissive];
        // Screen-space ambient occlusion is multiplied into the points, so it makes them vary as a texture does.
        self.has_uniform_material =
            illumination.occlusion.is_none() && slots.iter().all(|&slot| binding.texture(slot).is_none());
        // Uniform values go to every point, since later waves may be fuller than this one.
        let count = if self.has_uniform_material { VECTORS } else { self.count };
        for point in &mut self.points[..count] {
            point.metallic = l.float(finish.metallic);
            point.roughness = l.float(finish.roughness);
            point.occlusion = l.float(1.0);
            point.emissive = V3::splat(l, finish.emissive.into());
        }
        for (point, Lookup { texels, .. }) in self.sample_texture(l, binding, Slot::MetallicRoughness) {
            point.metallic *= texels[2];
            point.roughness *= texels[1];
        }
        for (point, Lookup { texels, .. }) in self.sample_texture(l, binding, Slot::Occlusion) {
            point.occlusion = (texels[0] - 1.0) * finish.occlusion_strength + 1.0;
        }
        for (point, Lookup { texels, .. }) in self.sample_texture(l, binding, Slot::Emissive) {
            point.emissive = point.emissive * V3::first_three(*texels);
        }
    }
}
