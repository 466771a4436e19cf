//! A vector of triangles, fetched from their mesh and made ready to interpolate across.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, gather_four, gather_rows};
use zwrite_core::three;
use zwrite_raster::{Barycentrics, Edgewise, Projected};
use zwrite_scene::{Attribute, Slot};

use super::material_binding::MaterialBinding;
use super::texture::turned;
use crate::vector::V3;

/// A triangle a lane. What its subject does not need is not filled in.
pub(super) struct Patch<L: Lanes> {
    pub triangles: L::I,
    pub weights: Barycentrics<L>,
    /// The unit normal in camera axes, on either side; zero for a point.
    pub facing: V3<L>,
    /// The directions in which the normal map's u grows and its v falls, which is up the texture, in camera axes.
    pub texture_axes: [V3<L>; 2],
    pub normals: Edgewise<L, 3>,
    pub tangents: Edgewise<L, 4>,
    pub colors: Edgewise<L, 4>,
    pub uvs: [Edgewise<L, 2>; 2],
}

impl<L: Lanes> Patch<L> {
    #[inline(always)]
    pub(super) fn blank(l: L) -> Self {
        let zero = l.float(0.0);
        Self {
            triangles: l.int(-1),
            weights: Barycentrics::new(Edgewise([[zero; 3]; 3])),
            facing: V3([zero; 3]),
            texture_axes: [V3([zero; 3]); 2],
            normals: Edgewise([[zero; 3]; 3]),
            tangents: Edgewise([[zero; 4]; 3]),
            colors: Edgewise([[zero; 4]; 3]),
            uvs: [Edgewise([[zero; 2]; 3]); 2],
        }
    }

    /// Takes these triangles of the subject, unless it has them already.
    #[inline(always)]
    pub(super) fn hold(&mut self, l: L, binding: &MaterialBinding, triangles: L::I) {
        if !self.triangles.simd_eq(triangles).all_true() {
            self.triangles = triangles;
            l.apart(
                #[inline(always)]
                || self.load(l, binding),
            );
        }
    }

    #[inline(always)]
    fn load(&mut self, l: L, binding: &MaterialBinding) {
        let (placement, faces) = (&binding.placement, binding.geometry.faces_at(l, &self.triangles));
        let rows = Rows { triangles: self.triangles, faces };
        if let Some(normals) = binding.normals {
            self.normals = rows.fetch(l, normals);
        }
        if let Some(tangents) = binding.tangents {
            self.tangents = rows.fetch(l, tangents);
        }
        if let Some(colors) = binding.colors {
            self.colors = rows.fetch(l, colors);
        }
        for (held, uvs) in self.uvs.iter_mut().zip(binding.uvs) {
            if let Some(uvs) = uvs {
                *held = rows.fetch(l, uvs);
            }
        }

        // Any common factor leaves the weights as they are; this one keeps their products in range.
        let Projected { corners: points, edges } =
            placement.transform.triangles(l, binding.geometry, &rows.triangles, &rows.faces);
        let scale = l.float(1.0) / (points[0].w.abs() + points[1].w.abs() + points[2].w.abs());
        let points = three!(i => [points[i].x * scale, points[i].y * scale, points[i].w * scale]);
        self.weights = Barycentrics::new(Edgewise::new(points));
        if !binding.oriented {
            return;
        }

        // The edges are brought to about unit length, for the same reason.
        let (ab, ac) = (V3::<L>(edges[0]), V3::<L>(edges[1]));
        let sides = three!(axis => ab.0[axis].abs() + ac.0[axis].abs());
        let scale = l.float(1.0) / (sides[0] + sides[1] + (sides[2] + f32::MIN_POSITIVE));
        let (ab, ac) = (ab.scaled(scale), ac.scaled(scale));
        self.facing = ab.cross(ac).mapped(&placement.normals).unit();
        if let Some(map) = binding.layer(Slot::Normal) {
            let Edgewise([_, first, second]) = self.uvs[map.set];
            let ([u1, v1], [u2, v2]) = (turned::<L>(map.mapping, first), turned::<L>(map.mapping, second));
            let turn = l.float(1.0).copysign(u1 * v2 - u2 * v1);
            self.texture_axes = [
                (ab.scaled(v2) - ac.scaled(v1)).scaled(turn).mapped(&placement.directions).unit(),
                (ab.scaled(u2) - ac.scaled(u1)).scaled(turn).mapped(&placement.directions),
            ];
        }
    }
}

/// Where a vector of triangles has its attributes.
struct Rows<L: Lanes> {
    triangles: L::I,
    faces: [L::I; 3],
}

impl<L: Lanes> Rows<L> {
    /// The first `K` numbers of an attribute.
    #[inline(always)]
    fn fetch<const K: usize>(&self, l: L, Attribute { values, corners }: &Attribute) -> Edgewise<L, K> {
        let rows = match corners {
            Some(corners) => gather_rows(l, corners, &self.triangles),
            None => self.faces,
        };
        let mut fetched = [[l.float(0.0); K]; 3];
        for corner in 0..3 {
            fetched[corner].copy_from_slice(&gather_four::<L, 4>(l, values.as_flattened(), &rows[corner])[..K]);
        }
        Edgewise::new(fetched)
    }
}
