//! Files that hold only points.

pub(super) mod colmap;
pub(super) mod las;
mod laz;
mod lzf;
pub(super) mod pcd;
pub(super) mod table;

use std::sync::Arc;

use zwrite_core::geometry::Vertices;
use zwrite_scene::{Attribute, Surface};

use super::parts::{Parts, linear_colors};

/// What those files are read into. A list that the file lacks is empty.
#[derive(Default)]
struct Points {
    positions: Vec<[f64; 3]>,
    normals: Vec<[f32; 4]>,
    /// sRGB.
    colors: Vec<[f32; 4]>,
}

impl Points {
    /// `full` is the value of a colour channel at its brightest.
    fn parts(self, full: f32) -> Parts {
        cloud(Vertices::from(&self.positions), self.normals, self.colors, full)
    }
}

/// The parts of a point cloud, from lists like those of [`Points`].
fn cloud(vertices: Vertices, normals: Vec<[f32; 4]>, colors: Vec<[f32; 4]>, full: f32) -> Parts {
    let surface = Surface {
        normals: (!normals.is_empty()).then(|| Arc::new(Attribute { values: normals, corners: None })),
        colors: (!colors.is_empty()).then(|| Arc::new(linear_colors(colors, full))),
        ..Surface::default()
    };
    Parts { vertices, faces: Vec::new(), surface }
}

/// A normal or a colour as an attribute holds it.
fn padded([a, b, c]: [f64; 3]) -> [f32; 4] {
    [a as f32, b as f32, c as f32, 0.0]
}
