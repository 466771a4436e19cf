//! What a mesh has beside its shape: normals, colours, uvs and materials.

use std::sync::Arc;

use zwrite_core::memory;

use crate::{Finish, Material, SceneError};

/// Up to four numbers at each corner of each triangle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attribute {
    /// One a vertex, unless there are `corners`.
    pub values: Vec<[f32; 4]>,
    /// For each face, the rows of `values` at its corners, where those are not its vertices' own.
    pub corners: Option<Vec<[u32; 3]>>,
}

impl Attribute {
    /// One value a vertex. The numbers that are not given are 0, but the fourth is 1.
    pub fn per_vertex<const N: usize>(values: &[[f32; N]]) -> Self {
        let padded = |value: &[f32; N]| std::array::from_fn(|i| value.get(i).copied().unwrap_or(f32::from(i == 3)));
        Self { values: memory::mapped(values, padded), corners: None }
    }

    /// One value a face, padded in the same way.
    pub fn per_face<const N: usize>(values: &[[f32; N]]) -> Self {
        Self { corners: Some((0..values.len() as u32).map(|face| [face; 3]).collect()), ..Self::per_vertex(values) }
    }

    /// For each face, the rows of `values` at its corners.
    pub fn rows<'a>(&'a self, faces: &'a [[u32; 3]]) -> &'a [[u32; 3]] {
        self.corners.as_deref().unwrap_or(faces)
    }

    fn check(&self, name: &'static str, vertices: usize, faces: usize) -> Result<(), SceneError> {
        let (given, expected) =
            self.corners.as_ref().map_or((self.values.len(), vertices), |corners| (corners.len(), faces));
        if given != expected {
            return Err(SceneError::Length { name, given, expected });
        }
        match self.corners.iter().flatten().flatten().max() {
            Some(&row) if row as usize >= self.values.len() => {
                Err(SceneError::Row { name, row, rows: self.values.len() })
            }
            _ => Ok(()),
        }
    }
}

/// The normals that a mesh is given where it has none of its own.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Smoothing {
    /// Smooth, but edges sharper than 40° stay sharp.
    #[default]
    Auto,
    /// Each triangle's own.
    Flat,
    /// Smooth across every edge.
    Smooth,
}

/// A mesh's looks. The default has no attributes and is light grey.
#[derive(Clone, Debug, Default)]
pub struct Surface {
    /// Where these are missing or zero, `smoothing` makes them.
    pub normals: Option<Arc<Attribute>>,
    /// How missing normals are made.
    pub smoothing: Smoothing,
    /// For normal maps, with the bitangent's sign last. Where these are missing, the uvs give the directions.
    pub tangents: Option<Arc<Attribute>>,
    /// Linear RGBA, which multiplies the material's.
    pub colors: Option<Arc<Attribute>>,
    /// Two sets of texture coordinates.
    pub uvs: [Option<Arc<Attribute>>; 2],
    /// If there are none, the mesh is light grey, or white if it has `colors`.
    pub materials: Vec<Arc<Material>>,
    /// Each face's row in `materials`. If there are none, every face has the first.
    pub face_materials: Option<Arc<Vec<u32>>>,
}

impl Surface {
    /// Normals, tangents, colours and the two sets of uvs.
    pub fn attributes(&self) -> [&Option<Arc<Attribute>>; 5] {
        [&self.normals, &self.tangents, &self.colors, &self.uvs[0], &self.uvs[1]]
    }

    /// The same, to change.
    pub fn attributes_mut(&mut self) -> [&mut Option<Arc<Attribute>>; 5] {
        let [first, second] = &mut self.uvs;
        [&mut self.normals, &mut self.tangents, &mut self.colors, first, second]
    }

    /// A face's row in `materials`.
    #[inline]
    pub fn material_of(&self, face: usize) -> usize {
        self.face_materials.as_ref().map_or(0, |rows| rows[face] as usize)
    }

    /// Checks that it fits a mesh, and gives it a material if it has none.
    pub(crate) fn fitted(mut self, vertices: usize, faces: usize) -> Result<Self, SceneError> {
        for (name, attribute) in ["normals", "tangents", "colors", "uvs", "uvs2"].into_iter().zip(self.attributes()) {
            attribute.as_ref().map_or(Ok(()), |attribute| attribute.check(name, vertices, faces))?;
        }
        if self.materials.is_empty() {
            self.materials.push(Arc::new(Material::new(if self.colors.is_some() {
                Finish::white()
            } else {
                Finish::default()
            })?));
        }
        if let Some(rows) = &self.face_materials {
            if rows.len() != faces {
                return Err(SceneError::Length { name: "face_materials", given: rows.len(), expected: faces });
            }
            if let Some(&row) = rows.iter().max().filter(|&&row| row as usize >= self.materials.len()) {
                return Err(SceneError::Row { name: "face_materials", row, rows: self.materials.len() });
            }
        }
        if self.materials.len() == 1 {
            self.face_materials = None;
        }
        Ok(self)
    }
}
