//! From a triangle and a position on the image to the material's values there.

use glam::{DMat3, Vec3};
use zwrite_raster::{Edgewise, Lanes, Projection, Transform, Weights, four, simd_library::prelude::*, three};
use zwrite_scene::{AlphaMode, Attribute, Material, Slot};

use super::Want;
use super::brdf::{self, Point};
use super::texture::{self, Coordinates};
use super::vector::{V3, rows, saturate};
use crate::color::Illumination;
use crate::optics::Sight;
use crate::prepared::Look;
use crate::stage::Stage;

/// One instance and one of its materials, as a sight has them.
pub(crate) struct Subject<'a> {
    pub instance: usize,
    pub material: usize,
    look: &'a Look<'a>,
    illumination: Option<&'a Illumination>,
    projection: Projection,
    transform: Transform,
    /// From the image to rays, and from the mesh's directions and normals to the camera's. The last two keep lengths
    /// near 1, whatever the pose's scale.
    rays: [[f32; 3]; 3],
    directions: [[f32; 3]; 3],
    normals: [[f32; 3]; 3],
    /// What makes the mesh's lengths about 1, so that their products stay in range.
    unit: f32,
    /// From the sight's image to the camera's, near enough for what is blurred anyway.
    to_image: [f32; 2],
    unlit: bool,
    solid: bool,
}

impl<'a> Subject<'a> {
    #[inline(never)]
    pub(crate) fn new(
        stage: &'a Stage,
        sight: &Sight,
        illumination: Option<&'a Illumination>,
        instance: usize,
        material: usize,
    ) -> Self {
        let (look, map) = (stage.prepared.look(instance), stage.instances[instance].to_camera.matrix3);
        let level = |map: DMat3| rows(map / (map.abs() * glam::DVec3::ONE).max_element());
        Self {
            instance,
            material,
            look,
            illumination,
            projection: sight.projection,
            transform: Transform::new(&sight.projection, &stage.instances[instance]),
            rays: rows(sight.rays.inverse),
            directions: level(map),
            normals: level(map.inverse().transpose()),
            unit: (1.0 / look.tree.bounds().1.max_element().max(1e-30)) as f32,
            unlit: stage.options.unlit || look.shape.splat_size().is_some() && look.normals.is_none(),
            to_image: [
                (sight.pixels.x - sight.rect.x) as f32 + sight.offset[0],
                (sight.pixels.y - sight.rect.y) as f32 + sight.offset[1],
            ],
            solid: stage.options.solid,
        }
    }

    #[inline(always)]
    fn material(&self) -> &Material {
        &self.look.shape.surface().materials[self.material]
    }

    #[inline(always)]
    fn has_texture(&self, slot: usize) -> bool {
        self.look.textures.get(self.material).is_some_and(|textures| textures[slot].is_some())
    }

    #[inline(always)]
    fn needs_normals(&self, want: Want) -> bool {
        want == Want::Normal || want == Want::Lit && !self.unlit && !self.material().finish().unlit
    }
}

/// A triangle a lane, with those of its attributes that are needed.
pub(crate) struct Patch<L: Lanes> {
    weights: Weights<L>,
    /// The edges from the first corner, in the mesh's axes.
    edges: [V3<L>; 2],
    /// In camera axes, of unit length, on either side.
    facing: V3<L>,
    /// Normals, tangents, colours and the two sets of uvs, as in `Surface::attributes`.
    attributes: [Edgewise<L, 4>; 5],
}

const NORMALS: usize = 0;
const TANGENTS: usize = 1;
const COLORS: usize = 2;
const UVS: usize = 3;

impl<L: Lanes> Patch<L> {
    #[inline(always)]
    pub(crate) fn blank(l: L) -> Self {
        let zero = l.float(0.0);
        Self {
            weights: Weights::new(Edgewise([[zero; 3]; 3])),
            edges: [V3([zero; 3]); 2],
            facing: V3([zero; 3]),
            attributes: [Edgewise([[zero; 4]; 3]); 5],
        }
    }

    /// Takes these triangles of the subject.
    #[inline(never)]
    pub(crate) fn load(&mut self, l: L, subject: &Subject, triangles: &[u32; 16], want: Want) {
        l.vectorize(
            #[inline(always)]
            || {
                let (geometry, surface) = (subject.look.shape.geometry(), subject.look.shape.surface());
                let mut faces = [[0; 3]; 16];
                for lane in 0..L::N {
                    faces[lane] = geometry.face(triangles[lane] as usize);
                }
                let corners = three!(i => geometry.corner_offsets(l, &faces, i, subject.transform.anchor));
                let points = three!(i => subject.transform.project(l, corners[i]));
                // Any common factor leaves the weights as they are; this one keeps their products in range.
                let scale = l.float(1.0) / (points[0].w.abs() + points[1].w.abs() + points[2].w.abs());
                self.weights = Weights::new(Edgewise::new(
                    three!(i => [points[i].x * scale, points[i].y * scale, points[i].w * scale]),
                ));

                let smooth = subject.needs_normals(want);
                if smooth {
                    let unit = l.float(subject.unit);
                    self.edges = [
                        (V3(corners[1]) - V3(corners[0])).scaled(unit),
                        (V3(corners[2]) - V3(corners[0])).scaled(unit),
                    ];
                    self.facing = self.edges[0].cross(self.edges[1]).mapped(&subject.normals).unit();
                }
                let mut needed: [Option<&Attribute>; 5] = [None; 5];
                needed[NORMALS] = subject.look.normals.as_deref().filter(|_| smooth);
                needed[TANGENTS] =
                    surface.tangents.as_deref().filter(|_| smooth && subject.has_texture(Slot::Normal as usize));
                needed[COLORS] = surface.colors.as_deref().filter(|_| want != Want::Normal);
                if (0..5).any(|slot| subject.has_texture(slot)) {
                    (needed[UVS], needed[UVS + 1]) = (surface.uvs[0].as_deref(), surface.uvs[1].as_deref());
                }
                let uniform = triangles[..L::N].iter().all(|&triangle| triangle == triangles[0]);
                for (held, attribute) in self.attributes.iter_mut().zip(needed) {
                    let Some(Attribute { values, corners }) = attribute else { continue };
                    let mut rows = faces;
                    if let Some(corners) = corners {
                        (0..L::N).for_each(|lane| rows[lane] = corners[triangles[lane] as usize]);
                    }
                    *held = Edgewise::new(if uniform {
                        three!(i => l.spread(values[rows[0][i] as usize]))
                    } else {
                        three!(i => l.gather(#[inline(always)] |lane| values[rows[lane][i] as usize]))
                    });
                }
            },
        );
    }

    /// Shades a sample of each triangle. `want` must be what they were loaded for.
    #[inline(never)]
    pub(crate) fn shade(&self, l: L, subject: &Subject, position: [L::F; 2], keys: L::F, want: Want) -> [L::F; 4] {
        l.vectorize(
            #[inline(always)]
            || Sample { l, patch: self, subject, position, weights: self.weights.at(position) }.shade(keys, want),
        )
    }
}

/// A vector of samples of a patch.
struct Sample<'a, L: Lanes> {
    l: L,
    patch: &'a Patch<L>,
    subject: &'a Subject<'a>,
    position: [L::F; 2],
    weights: [L::F; 2],
}

impl<L: Lanes> Sample<'_, L> {
    #[inline(always)]
    fn uvs(&self, second: bool) -> Edgewise<L, 2> {
        let Edgewise(uvs) =
            self.patch.attributes[UVS + usize::from(second && self.subject.look.shape.surface().uvs[1].is_some())];
        Edgewise(three!(i => [uvs[i][0], uvs[i][1]]))
    }

    /// One of the material's textures, if it has it and the mesh has uvs.
    #[inline(always)]
    fn texture(&self, slot: Slot, sharp: bool) -> Option<[L::F; 4]> {
        let mipmaps = self.subject.look.textures.get(self.subject.material)?[slot as usize].as_ref()?;
        let mapping = &self.subject.material().map(slot)?.mapping;
        self.subject.look.shape.surface().uvs[0].as_ref()?;
        let uvs = self.uvs(mapping.second_uvs);
        let mut at = Coordinates::sharp(self.l, uvs.at(self.weights));
        if !sharp {
            let [across, down] = self.patch.weights.slopes(self.position);
            at.slopes = [uvs.change(across), uvs.change(down)];
        }
        Some(texture::sample(self.l, mipmaps, mapping, &at))
    }

    #[inline(always)]
    fn shade(&self, keys: L::F, want: Want) -> [L::F; 4] {
        let (l, subject, finish) = (self.l, self.subject, self.subject.material().finish());
        let mut base = l.spread(finish.color);
        if want != Want::Normal {
            if subject.look.shape.surface().colors.is_some() {
                let colors = self.patch.attributes[COLORS].at(self.weights);
                base = four!(i => base[i] * colors[i]);
            }
            // Holes are cut by the finest level, so that they stay where they are at any distance.
            if let Some(texels) = self.texture(Slot::Color, want == Want::Solidity) {
                base = four!(i => base[i] * texels[i]);
            }
            if want == Want::Solidity {
                return [base[0], base[1], base[2], base[3] - finish.alpha_cutoff];
            }
            base = four!(i => saturate::<L>(base[i]));
            if finish.alpha_mode != AlphaMode::Blend || subject.solid {
                base[3] = l.float(1.0);
            }
            if !subject.needs_normals(want) {
                return base;
            }
        }

        let ray = V3([self.position[0], self.position[1], l.float(1.0)]).mapped(&subject.rays);
        let (position, to_eye) = if subject.projection.orthographic {
            (V3([ray.0[0], ray.0[1], -keys]), V3::splat(l, Vec3::NEG_Z))
        } else {
            (ray.scaled(l.float(1.0) / keys), ray.scaled(l.float(-1.0)).unit())
        };
        let facing =
            self.patch.facing.towards(to_eye).or(self.patch.facing.dot(self.patch.facing).simd_gt(0.5), to_eye);
        let normal = self.normal(facing);
        let Some(illumination) = subject.illumination.filter(|_| want == Want::Lit) else {
            return [normal.0[0], normal.0[1], normal.0[2], l.float(0.0)];
        };

        let (mut metallic, mut roughness, mut open) =
            (l.float(finish.metallic), l.float(finish.roughness), l.float(1.0));
        if let Some(texels) = self.texture(Slot::MetallicRoughness, false) {
            (metallic, roughness) = (metallic * texels[2], roughness * texels[1]);
        }
        if let Some(texels) = self.texture(Slot::Occlusion, false) {
            open = (texels[0] - 1.0) * finish.occlusion_strength + 1.0;
        }
        let mut light = V3::splat(l, finish.emissive.into());
        if let Some(texels) = self.texture(Slot::Emissive, false) {
            light = light * V3::first(texels);
        }
        let point = Point { position, to_eye, facing, normal, base: V3::first(base), metallic, roughness, open };
        let lit = (light
            + brdf::reflected(
                l,
                illumination,
                &point,
                [self.position[0] + subject.to_image[0], self.position[1] + subject.to_image[1]],
            ))
        .scaled(l.float(illumination.exposure));
        [saturate::<L>(lit.0[0]), saturate::<L>(lit.0[1]), saturate::<L>(lit.0[2]), base[3]]
    }

    /// The shading normal, on the side of `facing`: back faces are lit like front ones.
    #[inline(always)]
    fn normal(&self, facing: V3<L>) -> V3<L> {
        let (l, subject, patch) = (self.l, self.subject, self.patch);
        let mut normal = facing;
        if subject.look.normals.is_some() {
            normal = V3::first(patch.attributes[NORMALS].at(self.weights)).mapped(&subject.normals).unit_or(facing);
        }
        let side = l.float(1.0).copysign(normal.dot(facing));
        let (Some(texels), Some(map)) = (self.texture(Slot::Normal, false), subject.material().map(Slot::Normal))
        else {
            return normal.scaled(side);
        };

        // The directions in which u grows and v falls, which is up the texture.
        let Edgewise([_, first, second]) = self.uvs(map.mapping.second_uvs);
        let ([u1, v1], [u2, v2]) =
            (texture::turned::<L>(&map.mapping, first), texture::turned::<L>(&map.mapping, second));
        let turn = l.float(1.0).copysign(u1 * v2 - u2 * v1);
        let mut tangent =
            (patch.edges[0].scaled(v2) - patch.edges[1].scaled(v1)).scaled(turn).mapped(&subject.directions).unit();
        let up = (patch.edges[0].scaled(u2) - patch.edges[1].scaled(u1)).scaled(turn).mapped(&subject.directions);
        let mut hand = l.float(1.0).copysign(normal.cross(tangent).dot(up));
        if subject.look.shape.surface().tangents.is_some() {
            let given = patch.attributes[TANGENTS].at(self.weights);
            let usable = V3::<L>::first(given).dot(V3::first(given)).simd_gt(0.01);
            tangent = V3::first(given).mapped(&subject.directions).or(usable, tangent);
            let mirrored = glam::Mat3::from_cols_array_2d(&subject.directions).determinant().signum();
            hand = usable.select(l.float(1.0).copysign(given[3]) * mirrored, hand);
        }
        let tangent = (tangent - normal.scaled(normal.dot(tangent))).unit();
        let [x, y, z] =
            three!(i => (texels[i] * 2.0 - 1.0) * if i < 2 { subject.material().finish().normal_scale } else { 1.0 });
        (tangent.scaled(x) + normal.cross(tangent).scaled(y * hand) + normal.scaled(z)).unit_or(normal).scaled(side)
    }
}
