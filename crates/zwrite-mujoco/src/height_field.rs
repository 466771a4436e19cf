//! The triangles of a height field.

use glam::{Vec2, Vec3, vec3};

use crate::meshes::flat_normal;
use crate::tessellation::{Corner, Faces};

/// One of a model's height fields.
#[derive(Clone, Debug)]
pub struct HeightField {
    /// `hfield_data`, row by row.
    pub heights: Vec<f32>,
    /// `hfield_ncol` and `hfield_nrow`.
    pub counts: [usize; 2],
    /// `hfield_size`: the half sides along x and y, the greatest height, and the depth of the base.
    pub size: [f32; 4],
    /// `numquads`, which the base is cut by.
    pub quads: u32,
}

impl HeightField {
    /// The flat triangles of the surface, and the sides and the bottom of its base.
    pub(crate) fn faces(&self) -> Faces {
        let [columns, rows] = self.counts;
        let [half_x, half_y, top, base] = self.size;
        let along = |index: usize, count: usize| 2.0 * index as f32 / (count - 1) as f32 - 1.0;
        let point = |[column, row]: [usize; 2]| {
            vec3(half_x * along(column, columns), half_y * along(row, rows), top * self.heights[row * columns + column])
        };
        let mut faces = Faces::default();
        let mut add = |positions: &[Vec3], normal: Vec3| {
            faces.add(positions.iter().map(|&position| Corner { position, normal, uv: Vec2::ZERO }));
        };
        let mut wall = |ends: [[usize; 2]; 2], normal: Vec3| {
            let [left, right] = ends.map(point);
            add(&[left.with_z(-base), right.with_z(-base), right, left], normal);
        };
        for row in 1..rows {
            wall([[0, row], [0, row - 1]], Vec3::NEG_X);
            wall([[columns - 1, row - 1], [columns - 1, row]], Vec3::X);
        }
        for column in 1..columns {
            wall([[column - 1, 0], [column, 0]], Vec3::NEG_Y);
            wall([[column, rows - 1], [column - 1, rows - 1]], Vec3::Y);
        }
        for (x, y) in (1..rows).flat_map(|y| (1..columns).map(move |x| (x, y))) {
            for triangle in [[[x - 1, y], [x - 1, y - 1], [x, y]], [[x - 1, y - 1], [x, y - 1], [x, y]]] {
                add(&triangle.map(point), flat_normal(triangle.map(point)));
            }
        }
        let lines = self.quads as usize + 1;
        for (x, y) in (1..lines).flat_map(|y| (1..lines).map(move |x| (x, y))) {
            let corner = |[x, y]: [usize; 2]| vec3(half_x * along(x, lines), half_y * along(y, lines), -base);
            add(&[[x - 1, y - 1], [x - 1, y], [x, y], [x, y - 1]].map(corner), Vec3::NEG_Z);
        }
        faces
    }
}
