//! What OBJ, PLY, STL and OFF files are all read into, and their common rule for colours.

use zwrite_core::geometry::{SplatSize, Vertices};
use zwrite_scene::{Attribute, Mesh, Surface, srgb};

use crate::error::{Parsed, fault};

/// What a file of one object holds. Without faces it is a point cloud.
pub(super) struct Parts {
    pub vertices: Vertices,
    pub faces: Vec<[u32; 3]>,
    pub surface: Surface,
}

impl Parts {
    pub(super) fn mesh(mut self, splat_size: SplatSize) -> Parsed<Mesh> {
        if self.vertices.is_empty() {
            return Err(fault!("there are no vertices in it"));
        }
        if !self.faces.is_empty() {
            return Ok(Mesh::with_surface(self.vertices, self.faces, self.surface)?);
        }
        // A scan's colours hold their light already, and normals would have them lit again.
        if self.surface.colors.is_some() {
            self.surface.normals = None;
        }
        Ok(Mesh::point_cloud(self.vertices, splat_size, self.surface)?)
    }
}

/// Colours as mesh files have them, which is sRGB whatever their type, from 0 to `full`.
pub(super) fn linear_colors(mut values: Vec<[f32; 4]>, full: f32) -> Attribute {
    let table = srgb::byte_table();
    let linear = |value: f32| {
        if full == 255.0 && value == f32::from(value as u8) {
            table[value as usize]
        } else {
            srgb::to_linear((value / full).clamp(0.0, 1.0))
        }
    };
    values.iter_mut().for_each(|value| *value = [linear(value[0]), linear(value[1]), linear(value[2]), 1.0]);
    Attribute { values, corners: None }
}

/// What full brightness is among colours whose type does not say.
pub(super) fn brightest(values: &[[f32; 4]]) -> f32 {
    if values.iter().flat_map(|value| &value[..3]).any(|&channel| channel > 1.5) { 255.0 } else { 1.0 }
}
