//! Vertex fetch: reads a triangle for each lane from its mesh, and sets up perspective-correct barycentric
//! interpolation of its attributes.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, gather_four, gather_rows};
use zwrite_core::three;
use zwrite_raster::{Barycentrics, EdgeDeltas, Projected};
use zwrite_scene::{Attribute, Slot};

use super::material_binding::{BoundTexture, MaterialBinding};
use super::texture::transform_direction;
use crate::vector::V3;

/// A triangle index that no mesh has.
const NO_TRIANGLE: i32 = -1;

/// The attributes of one triangle a lane. Attributes that the material binding leaves out hold stale values.
pub(super) struct TriangleAttributes<L: Lanes> {
    /// Each lane's triangle index in the mesh.
    triangles: L::I,
    /// The barycentric coordinates, as functions of the position on the image.
    pub barycentrics: Barycentrics<L>,
    /// The unit face normal in camera axes, on either side. A point of a cloud has zero.
    pub face_normal: V3<L>,
    /// The directions in which the normal map's u grows and its v falls, which is up the texture, in camera axes.
    pub texture_axes: [V3<L>; 2],
    /// The vertex normals, in the mesh's axes.
    pub normals: EdgeDeltas<L, 3>,
    /// The vertex tangents in the mesh's axes, with the bitangent's sign last.
    pub tangents: EdgeDeltas<L, 4>,
    /// The linear RGBA vertex colours.
    pub colors: EdgeDeltas<L, 4>,
    /// The two sets of texture coordinates.
    pub uvs: [EdgeDeltas<L, 2>; 2],
}

impl<L: Lanes> TriangleAttributes<L> {
    /// Attributes of no triangle, so that the first [`fetch`](Self::fetch) reads the mesh.
    #[inline(always)]
    pub(super) fn blank(l: L) -> Self {
        let zero = l.float(0.0);
        Self {
            triangles: l.int(NO_TRIANGLE),
            barycentrics: Barycentrics::new(EdgeDeltas([[zero; 3]; 3])),
            face_normal: V3([zero; 3]),
            texture_axes: [V3([zero; 3]); 2],
            normals: EdgeDeltas([[zero; 3]; 3]),
            tangents: EdgeDeltas([[zero; 4]; 3]),
            colors: EdgeDeltas([[zero; 4]; 3]),
            uvs: [EdgeDeltas([[zero; 2]; 3]); 2],
        }
    }

    /// Makes the next [`fetch`](Self::fetch) read the mesh, whichever triangles it asks for.
    #[inline(always)]
    pub(super) fn invalidate(&mut self, l: L) {
        self.triangles = l.int(NO_TRIANGLE);
    }

    /// Reads these triangles of the binding's mesh, unless they are the ones that were read last.
    #[inline(always)]
    pub(super) fn fetch(&mut self, l: L, binding: &MaterialBinding, triangles: L::I) {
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
        let vertices = binding.geometry.faces_at(l, &self.triangles);
        let indices = Indices { triangles: self.triangles, vertices };
        self.load_vertex_attributes(l, binding, &indices);

        let transform = &binding.placement.transform;
        let Projected { corners, edges } =
            transform.triangles(l, binding.geometry, &indices.triangles, &indices.vertices);
        // A common factor leaves the barycentric coordinates unchanged. This one keeps products within `f32`'s range.
        let scale = l.float(1.0) / (corners[0].w.abs() + corners[1].w.abs() + corners[2].w.abs());
        let corners = three!(i => [corners[i].x * scale, corners[i].y * scale, corners[i].w * scale]);
        self.barycentrics = Barycentrics::new(EdgeDeltas::new(corners));

        if binding.needs_normal {
            self.set_tangent_frame(l, binding, V3(edges[0]), V3(edges[1]));
        }
    }

    #[inline(always)]
    fn load_vertex_attributes(&mut self, l: L, binding: &MaterialBinding, indices: &Indices<L>) {
        if let Some(normals) = binding.normals {
            self.normals = indices.gather(l, normals);
        }
        if let Some(tangents) = binding.tangents {
            self.tangents = indices.gather(l, tangents);
        }
        if let Some(colors) = binding.colors {
            self.colors = indices.gather(l, colors);
        }
        for (fetched, uvs) in self.uvs.iter_mut().zip(binding.uvs) {
            if let Some(uvs) = uvs {
                *fetched = indices.gather(l, uvs);
            }
        }
    }

    /// Sets the face normal and the texture axes from the edges that leave the first corner, in the mesh's axes.
    #[inline(always)]
    fn set_tangent_frame(&mut self, l: L, binding: &MaterialBinding, ab: V3<L>, ac: V3<L>) {
        // The edges are scaled to about unit length, which keeps their products within `f32`'s range.
        let extents = three!(axis => ab.0[axis].abs() + ac.0[axis].abs());
        let scale = l.float(1.0) / (extents[0] + extents[1] + (extents[2] + f32::MIN_POSITIVE));
        let ab = ab.scaled(scale);
        let ac = ac.scaled(scale);
        self.face_normal = ab.cross(ac).mapped(&binding.placement.normal_matrix).unit();

        if let Some(BoundTexture { mapping, uv_set, .. }) = binding.texture(Slot::Normal) {
            // Solves ab = u1·∂p/∂u + v1·∂p/∂v and ac = u2·∂p/∂u + v2·∂p/∂v by Cramer's rule. Only directions are
            // wanted, so the determinant's sign stands in for the determinant.
            let EdgeDeltas([_, along_ab, along_ac]) = self.uvs[uv_set];
            let [u1, v1] = transform_direction::<L>(mapping, along_ab);
            let [u2, v2] = transform_direction::<L>(mapping, along_ac);
            let sign = l.float(1.0).copysign(u1 * v2 - u2 * v1);
            let to_camera = &binding.placement.direction_matrix;
            self.texture_axes = [
                (ab.scaled(v2) - ac.scaled(v1)).scaled(sign).mapped(to_camera).unit(),
                (ab.scaled(u2) - ac.scaled(u1)).scaled(sign).mapped(to_camera),
            ];
        }
    }
}

/// The indices by which a vector of triangles finds its attributes.
struct Indices<L: Lanes> {
    triangles: L::I,
    vertices: [L::I; 3],
}

impl<L: Lanes> Indices<L> {
    /// The first `K` components of an attribute at each corner.
    #[inline(always)]
    fn gather<const K: usize>(&self, l: L, Attribute { values, corners }: &Attribute) -> EdgeDeltas<L, K> {
        let rows = match corners {
            Some(corners) => gather_rows(l, corners, &self.triangles),
            None => self.vertices,
        };
        let mut fetched = [[l.float(0.0); K]; 3];
        for corner in 0..3 {
            fetched[corner].copy_from_slice(&gather_four::<L, 4>(l, values.as_flattened(), &rows[corner])[..K]);
        }
        EdgeDeltas::new(fetched)
    }
}
