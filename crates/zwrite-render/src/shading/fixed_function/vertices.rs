//! The lighting of vertices, by the formula of OpenGL 2.1, section 2.14.1.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};
use zwrite_core::simd::{Lanes, at_least, saturate};
use zwrite_core::{memory, three};
use zwrite_raster::EdgeDeltas;
use zwrite_scene::fixed_function::{FixedLight, FixedMaterial, FixedTexture, MAX_LIGHTS};

use super::Subject;
use super::power::power;
use crate::shading::attributes::{AttributeColumns, MOST_SPANS, TriangleTable};
use crate::vector::{V3, rows};

/// What the corners of each span's triangle hand to its fragments.
#[derive(Zeroable)]
pub(super) struct Varyings {
    /// The colour under the lights that cast no shadows on the object.
    pub base: AttributeColumns<3>,
    /// The colour that each other light adds.
    pub added: [AttributeColumns<3>; MAX_LIGHTS],
    /// The depth, if any light is added.
    pub depth: AttributeColumns<1>,
    /// The position in the mesh's axes, if the texture needs it.
    pub position: AttributeColumns<3>,
}

/// The memory for a table's [`Varyings`], which is taken when it is first needed.
#[derive(Default)]
pub(crate) struct LitVertices(Option<Box<Varyings>>);

/// A vector of vertices, in camera axes.
#[derive(Clone, Copy)]
struct Vertex<L: Lanes> {
    position: V3<L>,
    normal: V3<L>,
    to_eye: V3<L>,
    n_dot_v: L::F,
}

impl LitVertices {
    /// The varyings that [`light`](Self::light) has set.
    #[inline(always)]
    pub(super) fn varyings(&self) -> &Varyings {
        self.0.as_deref().expect("vertices are lit before their fragments")
    }

    /// Lights the corners of the table's triangles, and gives it their face normals.
    #[inline(always)]
    pub(super) fn light<L: Lanes>(&mut self, l: L, subject: Subject, table: &mut TriangleTable) {
        let Subject { binding, object: fixed_object, illumination, shadowed_lights, .. } = subject;
        let varyings = &mut **self.0.get_or_insert_with(memory::zeroed_box);
        let material = &fixed_object.material;
        let color = material.color * illumination.tint;
        let own_light = if material.is_lit { material.emission + illumination.scene.ambient } else { 1.0 };
        let to_camera = binding.shading.view_scene.instances[binding.id.instance()].to_camera;
        let linear = rows(to_camera.matrix3);
        let translation = V3::splat(l, to_camera.translation.as_vec3());
        let normal_matrix = &binding.placement.normal_matrix;
        let needs_positions = !matches!(material.texture, None | Some(FixedTexture::Flat { is_projected: false, .. }));
        let attributes = &mut *table.attributes;

        for first in (0..table.spans.min(MOST_SPANS)).step_by(L::N) {
            let vertices = binding.geometry.vertices();
            let in_mesh = three!(i => vertices.gather(l, &l.ints(&attributes.vertices[i], first), DVec3::ZERO));
            if needs_positions {
                varyings.position.store(first, EdgeDeltas::<L, 3>::new(in_mesh));
            }
            let mut base = [V3::splat(l, color * own_light); 3];
            let positions = three!(i => V3::<L>(in_mesh[i]).mapped(&linear) + translation);
            if binding.normals.is_some() {
                let EdgeDeltas([first_normal, to_second, to_third]) = attributes.normals.load(l, first);
                let normals = [V3(first_normal), V3(first_normal) + V3(to_second), V3(first_normal) + V3(to_third)];
                let corners = three!(i => {
                    let position = positions[i];
                    let to_eye = position.unit().scaled(l.float(-1.0));
                    let normal = normals[i].mapped(normal_matrix).unit();
                    Vertex { position, normal, to_eye, n_dot_v: normal.dot(to_eye) }
                });
                let (apart, together) = illumination.shadowed_lights.split_at(shadowed_lights);
                for light in illumination.plain_lights.iter().chain(together.iter().map(|(light, _)| light)) {
                    for (sum, corner) in base.iter_mut().zip(&corners) {
                        *sum = *sum + reflected(l, light, material, color, corner);
                    }
                }
                for ((light, _), added) in apart.iter().zip(&mut varyings.added) {
                    let mut colors = base;
                    for (lit, corner) in colors.iter_mut().zip(&corners) {
                        *lit = reflected(l, light, material, color, corner);
                    }
                    let copies = l.float(fixed_object.copies.into());
                    let EdgeDeltas(once) = clamped(colors);
                    added.store(first, EdgeDeltas::<L, 3>(three!(i => V3::<L>(once[i]).scaled(copies).0)));
                }
            } else {
                // With lighting off, each light's pass adds the plain colour again.
                for added in &mut varyings.added[..shadowed_lights] {
                    added.store(first, clamped(base));
                }
            }
            varyings.base.store(first, clamped(base));
            if shadowed_lights > 0 || subject.is_mirror {
                varyings.depth.store(first, EdgeDeltas::<L, 1>::new(three!(i => [positions[i].0[2]])));
                let [a, b, c] = three!(i => V3::<L>(in_mesh[i]));
                let face_normal = (b - a).unit().cross((c - a).unit()).mapped(normal_matrix).unit();
                attributes.face_normal.store::<L>(first, face_normal.0);
            }
        }
    }
}

/// The corners' colours, each clamped to the range from 0 to 1.
#[inline(always)]
fn clamped<L: Lanes>(colors: [V3<L>; 3]) -> EdgeDeltas<L, 3> {
    EdgeDeltas::new(three!(corner => three!(i => saturate::<L>(colors[corner].0[i]))))
}

/// A squared cosine below which a highlight is less than e⁻⁷, a quarter of a step. With t = 14/s for a shininess s, it is
/// 1 − t + t²/2 − t³/6, which is at most e⁻ᵗ.
#[inline(always)]
fn least_highlight_cosine_squared(shininess: f32) -> f32 {
    let t = 14.0 / shininess.max(1.0);
    1.0 - t * (1.0 - t * (0.5 - t / 6.0))
}

/// What vertices of this material and `color` reflect of one light.
#[inline(always)]
fn reflected<L: Lanes>(l: L, light: &FixedLight, material: &FixedMaterial, color: Vec3, vertex: &Vertex<L>) -> V3<L> {
    let zero = l.float(0.0);
    let axis = V3::splat(l, -light.direction);
    let mut to_light = axis;
    let mut strength = l.float(1.0);
    if let Some(spot) = &light.spot {
        let offset = V3::splat(l, spot.position) - vertex.position;
        let distance = (offset.dot(offset) + f32::MIN_POSITIVE).sqrt();
        to_light = offset.scaled(l.float(1.0) / distance);
        let cosine = to_light.dot(axis);
        let is_in_cone = cosine.simd_ge(spot.least_cosine);
        if !is_in_cone.any_true() {
            return V3([zero; 3]);
        }
        if spot.exponent != 0.0 {
            strength = power(l, cosine, spot.exponent);
        }
        let [constant, linear, quadratic] = spot.attenuation;
        strength = is_in_cone.select(strength / ((distance * quadratic + linear) * distance + constant), zero);
    }
    let n_dot_l = vertex.normal.dot(to_light);
    let diffuse = V3::splat(l, light.diffuse * color).scaled(at_least::<L>(n_dot_l, zero));
    let mut sum = V3::splat(l, light.ambient * color) + diffuse;
    let specular = light.specular * material.specular;
    // The half vector is the sum of two unit vectors, so its squared length is 2 + 2·cos.
    let half_length_squared = at_least::<L>(to_light.dot(vertex.to_eye) * 2.0 + 2.0, l.float(1e-12));
    let n_dot_sum = n_dot_l + vertex.n_dot_v;
    let least_squared = half_length_squared * least_highlight_cosine_squared(material.shininess);
    let shines = n_dot_l.simd_gt(0.0) & (n_dot_sum * n_dot_sum.abs()).simd_gt(least_squared);
    if specular != Vec3::ZERO && shines.any_true() {
        let highlight = power(l, (n_dot_sum / half_length_squared.sqrt()).min(1.0), material.shininess);
        sum = sum + V3::splat(l, specular).scaled(shines.select(highlight, zero));
    }
    // A lane outside the cone gets the zero that a whole vector outside it does, even if its sum is not finite.
    sum.scaled(strength).or(strength.simd_ne(0.0), V3([zero; 3]))
}
