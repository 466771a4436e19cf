//! A model's meshes, as OpenGL draws them.

use std::collections::BTreeMap;

use glam::Vec3;
use rustc_hash::FxHashMap;
use zwrite_scene::{Attribute, Mesh};

use crate::error::{Error, check_length, item};
use crate::tessellation::surface;

/// On a mesh with no uvs, a corner gets its face's normal if the cosine between that and its own is less than this.
const CREASE_COSINE: f32 = 0.8;

/// One of a model's meshes.
#[derive(Clone, Debug, Default)]
pub struct MeshData {
    /// `mesh_vert`.
    pub vertices: Vec<[f32; 3]>,
    /// `mesh_face`.
    pub faces: Vec<[u32; 3]>,
    /// `mesh_normal`.
    pub normals: Vec<[f32; 3]>,
    /// `mesh_facenormal`.
    pub face_normals: Vec<[u32; 3]>,
    /// `mesh_texcoord`, if there are any.
    pub uvs: Vec<[f32; 2]>,
    /// `mesh_facetexcoord`.
    pub face_uvs: Vec<[u32; 3]>,
    /// The faces of the convex hull, from `mesh_graph`.
    pub hull: Vec<[u32; 3]>,
}

/// The faces that a mesh has the same number of copies of.
///
/// Files from CAD programs often repeat faces. OpenGL adds a light's pass once for each copy, so those look brighter.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub mesh: Mesh,
    pub copies: u8,
}

impl MeshData {
    /// The mesh itself.
    pub(crate) fn pieces(&self) -> Result<Vec<Piece>, Error> {
        let has_uvs = !self.uvs.is_empty();
        check_length("the list of faces' normals", self.face_normals.len(), self.faces.len())?;
        if has_uvs {
            check_length("the list of faces' uvs", self.face_uvs.len(), self.faces.len())?;
        }
        let piece = |(copies, chosen): (u8, Vec<usize>)| {
            let choose = |faces: &[[u32; 3]]| chosen.iter().map(|&face| faces[face]).collect::<Vec<_>>();
            let by_corners = |values: Attribute, faces| Attribute { corners: Some(choose(faces)), ..values };
            let faces = choose(&self.faces);
            let mut normals = by_corners(Attribute::per_vertex(&self.normals), &self.face_normals);
            if !has_uvs {
                sharpen_creases(&mut normals, &self.flat_normals(&faces)?)?;
            }
            let uvs = has_uvs.then(|| by_corners(Attribute::per_vertex(&self.uvs), &self.face_uvs));
            Ok(Piece { mesh: Mesh::with_surface(&self.vertices, faces, surface(normals, uvs))?, copies })
        };
        self.faces_by_copies()?.into_iter().map(piece).collect()
    }

    /// The convex hull.
    pub(crate) fn hull(&self) -> Result<Piece, Error> {
        let normals = Attribute::per_face(&self.flat_normals(&self.hull)?);
        let uvs = (self.uvs.len() >= self.vertices.len())
            .then(|| Attribute { corners: Some(self.hull.clone()), ..Attribute::per_vertex(&self.uvs) });
        Ok(Piece { mesh: Mesh::with_surface(&self.vertices, self.hull.clone(), surface(normals, uvs))?, copies: 1 })
    }

    fn corners(&self, [a, b, c]: [u32; 3]) -> Result<[Vec3; 3], Error> {
        let corner = |index: u32| item("vertex", &self.vertices, index as i32).copied().map(Vec3::from);
        Ok([corner(a)?, corner(b)?, corner(c)?])
    }

    fn flat_normals(&self, faces: &[[u32; 3]]) -> Result<Vec<[f32; 3]>, Error> {
        faces.iter().map(|&face| Ok(flat_normal(self.corners(face)?).into())).collect()
    }

    /// The index of the last copy of each face, which is the one that shows, under the number of its copies.
    fn faces_by_copies(&self) -> Result<BTreeMap<u8, Vec<usize>>, Error> {
        let mut last_copy = FxHashMap::with_capacity_and_hasher(self.faces.len(), rustc_hash::FxBuildHasher);
        let mut copies = vec![1u8; self.faces.len()];
        for (index, &face) in self.faces.iter().enumerate() {
            let [a, b, c] = self.corners(face)?.map(|corner| corner.to_array().map(f32::to_bits));
            let from_least_corner = [a, b, c].min([b, c, a]).min([c, a, b]);
            if let Some(earlier) = last_copy.insert(from_least_corner, index) {
                copies[index] = std::mem::take(&mut copies[earlier]).saturating_add(1);
            }
        }
        let mut by_copies = BTreeMap::<_, Vec<_>>::new();
        for (index, &copies) in copies.iter().enumerate().filter(|(_, copies)| **copies > 0) {
            by_copies.entry(copies).or_default().push(index);
        }
        Ok(by_copies)
    }
}

pub(crate) fn flat_normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a).normalize_or(Vec3::Z)
}

/// Gives each corner its face's normal where its own is far from that.
fn sharpen_creases(normals: &mut Attribute, of_faces: &[[f32; 3]]) -> Result<(), Error> {
    for (corners, &flat) in normals.corners.iter_mut().flatten().zip(of_faces) {
        let flat = Vec3::from(flat);
        let flat_index = normals.values.len() as u32;
        for corner in &mut *corners {
            if Vec3::from_slice(item("normal", &normals.values, *corner as i32)?).dot(flat) < CREASE_COSINE {
                *corner = flat_index;
            }
        }
        normals.values.extend(corners.contains(&flat_index).then_some(flat.extend(0.0).to_array()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_face_is_a_copy_from_any_corner_but_not_from_behind() {
        let vertices = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0; 3]];
        let data = MeshData { vertices, faces: vec![[0, 1, 2], [2, 1, 0], [1, 2, 3]], ..MeshData::default() };
        assert_eq!(data.faces_by_copies().unwrap(), [(1, vec![1]), (2, vec![2])].into());
    }
}
