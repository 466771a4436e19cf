//! A mesh's vertex attributes (normals, tangents, colours and uvs) and its materials.

use std::sync::Arc;

use zwrite_core::memory;

use crate::{Finish, Material, SceneError};

/// A vertex attribute: up to four numbers at each corner of each triangle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attribute {
    /// The values. There is one for each vertex, unless `corners` indexes them.
    pub values: Vec<[f32; 4]>,
    /// The attribute's own index buffer, if it has one: for each face, the rows of `values` at its corners.
    pub corners: Option<Vec<[u32; 3]>>,
}

impl Attribute {
    /// An attribute with one value for each vertex. Values of under four numbers are padded from (0, 0, 0, 1).
    pub fn per_vertex<const N: usize>(values: &[[f32; N]]) -> Self {
        const PADDING: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
        let padded = |value: &[f32; N]| std::array::from_fn(|i| value.get(i).copied().unwrap_or(PADDING[i]));
        Self { values: memory::mapped(values, padded), corners: None }
    }

    /// An attribute with one value for each face. Values of under four numbers are padded from (0, 0, 0, 1).
    pub fn per_face<const N: usize>(values: &[[f32; N]]) -> Self {
        let corners = (0..values.len() as u32).map(|face| [face; 3]).collect();
        Self { corners: Some(corners), ..Self::per_vertex(values) }
    }

    /// For each of a mesh's `faces`, the rows of `values` at its corners.
    pub fn rows<'a>(&'a self, faces: &'a [[u32; 3]]) -> &'a [[u32; 3]] {
        self.corners.as_deref().unwrap_or(faces)
    }

    /// Checks that every corner of a mesh with these counts has a value.
    fn check(&self, name: &'static str, vertex_count: usize, face_count: usize) -> Result<(), SceneError> {
        let Some(corners) = &self.corners else {
            return check_length(name, self.values.len(), vertex_count);
        };
        check_length(name, corners.len(), face_count)?;
        check_indices(name, corners.as_flattened(), self.values.len())
    }
}

fn check_length(name: &'static str, given: usize, expected: usize) -> Result<(), SceneError> {
    if given == expected { Ok(()) } else { Err(SceneError::Length { name, given, expected }) }
}

/// Checks that every index names a row of a table that has `rows` of them.
fn check_indices(name: &'static str, indices: &[u32], rows: usize) -> Result<(), SceneError> {
    match indices.iter().max() {
        Some(&row) if row as usize >= rows => Err(SceneError::Row { name, row, rows }),
        _ => Ok(()),
    }
}

/// How normals are generated where a mesh has none of its own.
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
    /// Normals are smooth, except across creases of more than 40°.
    #[default]
    Auto,
    /// Each triangle has its face normal.
    Flat,
    /// Normals are smooth across every edge.
    Smooth,
}

/// A mesh's vertex attributes and materials. The default has no attributes and is light grey.
#[derive(Clone, Debug, Default)]
pub struct Surface {
    /// The shading normals. Where they are missing or zero, they are generated as `smoothing` says.
    pub normals: Option<Arc<Attribute>>,
    /// How missing normals are generated.
    pub smoothing: Smoothing,
    /// The tangents for normal maps, with the bitangent's sign last. Where they are missing, the uvs give them.
    pub tangents: Option<Arc<Attribute>>,
    /// The vertex colours in linear RGBA, which multiply the material's base colour.
    pub colors: Option<Arc<Attribute>>,
    /// Two sets of texture coordinates.
    pub uvs: [Option<Arc<Attribute>>; 2],
    /// The materials. If there are none, the mesh is light grey, or white if it has `colors`.
    pub materials: Vec<Arc<Material>>,
    /// Each face's index in `materials`. Without these, every face has the first material.
    pub face_materials: Option<Arc<Vec<u32>>>,
}

impl Surface {
    /// The normals, tangents, colours and two sets of uvs, in that order.
    pub fn attributes(&self) -> [&Option<Arc<Attribute>>; 5] {
        [&self.normals, &self.tangents, &self.colors, &self.uvs[0], &self.uvs[1]]
    }

    /// Mutable references to the attributes, in the order of [`attributes`](Self::attributes).
    pub fn attributes_mut(&mut self) -> [&mut Option<Arc<Attribute>>; 5] {
        let [first, second] = &mut self.uvs;
        [&mut self.normals, &mut self.tangents, &mut self.colors, first, second]
    }

    /// The index in `materials` of a face's material.
    #[inline]
    pub fn material_of(&self, face: usize) -> usize {
        self.face_materials.as_ref().map_or(0, |rows| rows[face] as usize)
    }

    /// Checks that the surface fits a mesh with these counts, and gives it a default material if it has none.
    pub(crate) fn fitted(mut self, vertex_count: usize, face_count: usize) -> Result<Self, SceneError> {
        let names = ["normals", "tangents", "colors", "uvs", "uvs2"];
        for (name, attribute) in names.into_iter().zip(self.attributes()) {
            if let Some(attribute) = attribute {
                attribute.check(name, vertex_count, face_count)?;
            }
        }
        if self.materials.is_empty() {
            let finish = if self.colors.is_some() { Finish::white() } else { Finish::default() };
            self.materials.push(Arc::new(Material::new(finish)?));
        }
        if let Some(indices) = &self.face_materials {
            check_length("face_materials", indices.len(), face_count)?;
            check_indices("face_materials", indices, self.materials.len())?;
        }
        if self.materials.len() == 1 {
            self.face_materials = None;
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_colors(colors: Attribute) -> Surface {
        Surface { colors: Some(Arc::new(colors)), ..Surface::default() }
    }

    #[test]
    fn short_values_are_padded_with_zeros_and_a_last_one() {
        assert_eq!(Attribute::per_vertex(&[[0.25, 0.5]]).values, [[0.25, 0.5, 0.0, 1.0]]);
        assert_eq!(Attribute::per_vertex(&[[1.0, 2.0, 3.0, 4.0]]).values, [[1.0, 2.0, 3.0, 4.0]]);
        assert_eq!(Attribute::per_face(&[[1.0], [2.0]]).rows(&[[5, 6, 7]; 2]), [[0; 3], [1; 3]]);
    }

    #[test]
    fn an_attribute_must_have_a_value_at_every_corner() {
        let error = |colors| with_colors(colors).fitted(3, 1).unwrap_err();
        let name = "colors";
        assert_eq!(error(Attribute::per_vertex(&[[0.0]; 2])), SceneError::Length { name, given: 2, expected: 3 });
        assert_eq!(error(Attribute::per_face(&[[0.0]; 3])), SceneError::Length { name, given: 3, expected: 1 });
        let past_the_end = Attribute { values: vec![[0.0; 4]; 2], corners: Some(vec![[0, 2, 1]]) };
        assert_eq!(error(past_the_end), SceneError::Row { name, row: 2, rows: 2 });
    }

    #[test]
    fn face_materials_must_name_a_material_for_every_face() {
        let fitted = |indices: &[u32]| {
            let face_materials = Some(Arc::new(indices.to_vec()));
            Surface { materials: vec![Arc::default(); 2], face_materials, ..Surface::default() }.fitted(4, 2)
        };
        let name = "face_materials";
        assert_eq!(fitted(&[0]).unwrap_err(), SceneError::Length { name, given: 1, expected: 2 });
        assert_eq!(fitted(&[0, 2]).unwrap_err(), SceneError::Row { name, row: 2, rows: 2 });
        assert_eq!(fitted(&[1, 0]).unwrap().material_of(0), 1);
    }

    #[test]
    fn the_default_material_is_white_only_under_vertex_colours() {
        let finish = |surface: Surface| *surface.fitted(3, 1).unwrap().materials[0].finish();
        assert_eq!(finish(Surface::default()), Finish::default());
        assert_eq!(finish(with_colors(Attribute::per_vertex(&[[0.5]; 3]))), Finish::white());
    }
}
