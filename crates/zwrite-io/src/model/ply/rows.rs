//! The rows of one PLY element, sorted into positions, colours, corners and the rest by their properties' names.

use zwrite_core::geometry::Vertices;
use zwrite_core::memory;
use zwrite_scene::Attribute;

use super::header::{Element, Property, Type};
use super::values::Values;
use crate::error::{Parsed, fault};
use crate::model::parts::{brightest, linear_colors};
use crate::model::polygons::Polygons;

/// Where in a row of numbers each property that is used goes.
const POSITION: usize = 0;
const NORMAL: usize = 3;
const COLOR: usize = 6;
const UV: usize = 9;
const TEXTURE: usize = 11;
const UNUSED: usize = 12;

/// The constant spherical harmonic, 1 / (2√π), by which a Gaussian splat's first coefficients give its colour.
const CONSTANT_HARMONIC: f32 = 0.282_094_8;

fn column(name: &str) -> usize {
    match name.trim_start_matches("diffuse_").trim_start_matches("texture_") {
        "x" => POSITION,
        "y" => POSITION + 1,
        "z" => POSITION + 2,
        "nx" | "normal_x" => NORMAL,
        "ny" | "normal_y" => NORMAL + 1,
        "nz" | "normal_z" => NORMAL + 2,
        "red" | "r" | "f_dc_0" => COLOR,
        "green" | "g" | "f_dc_1" => COLOR + 1,
        "blue" | "b" | "f_dc_2" => COLOR + 2,
        "u" | "s" => UV,
        "v" | "t" => UV + 1,
        "texnumber" => TEXTURE,
        _ => UNUSED,
    }
}

/// What the rows of the vertices, or of the faces, hold.
#[derive(Default)]
pub(super) struct Rows {
    /// In place of `positions`, where the rows could be taken at once.
    pub plain_vertices: Option<Vertices>,
    pub positions: Vec<[f64; 3]>,
    pub normals: Vec<[f32; 4]>,
    colors: Vec<[f32; 4]>,
    color_type: Option<Type>,
    /// Whether they are Gaussian splats, whose colours are coefficients of spherical harmonics.
    pub are_splats: bool,
    /// One a vertex, or one a face's corner.
    pub uvs: Vec<[f32; 4]>,
    pub textures: Vec<u32>,
    pub polygons: Polygons,
}

impl Rows {
    pub(super) fn read(element: &Element, values: &mut impl Values) -> Parsed<Self> {
        let mut rows = Self::default();
        if element.properties.is_empty() {
            return Ok(rows);
        }
        if element.count > values.room(&element.properties) {
            return Err(fault!(
                "the header promises {} of {}, more than the file can hold: it is truncated",
                element.count,
                element.name
            ));
        }
        if element.name == "vertex" {
            rows.plain_vertices = values.plain_vertices(&element.properties, element.count);
        }
        if rows.plain_vertices.is_none() {
            rows.fill(element, values)?;
        }
        Ok(rows)
    }

    fn fill(&mut self, element: &Element, values: &mut impl Values) -> Parsed<()> {
        let columns: Vec<usize> = element
            .properties
            .iter()
            .map(|property| if property.length.is_some() { UNUSED } else { column(&property.name) })
            .collect();
        let has = |first: usize, count: usize| (first..first + count).all(|wanted| columns.contains(&wanted));
        let positions = has(POSITION, 3);
        let normals = has(NORMAL, 3);
        let colors = has(COLOR, 3);
        let uvs = has(UV, 2);
        let textures = has(TEXTURE, 1);
        // Of two properties for one column, the later is the one that is kept.
        let red = columns.iter().rposition(|&column| column == COLOR).map(|at| &element.properties[at]);
        self.color_type = red.map(|red| red.kind);
        self.are_splats = red.is_some_and(|red| red.name == "f_dc_0");
        let list = |names: &[&str]| {
            let is_wanted = |property: &Property| property.length.is_some() && names.contains(&property.name.as_str());
            element.properties.iter().position(is_wanted)
        };
        let corners = list(&["vertex_indices", "vertex_index"]);
        let corner_uvs = list(&["texcoord"]);
        match element.name.as_str() {
            "vertex" if !positions => return Err(fault!("its vertices have no x, y and z")),
            "vertex" => self.positions = memory::reserve(element.count),
            "face" if corners.is_none() && element.count > 0 => return Err(fault!("its faces have no vertex_indices")),
            "face" => {
                self.polygons =
                    Polygons { corners: memory::reserve(3 * element.count), sizes: memory::reserve(element.count) }
            }
            _ => {}
        }

        let mut row = [0.0; UNUSED + 1];
        let strips = element.name == "tristrips";
        if corners.is_some() && !strips {
            let taken = values.plain_triangles(&element.properties, element.count, &mut self.polygons.corners);
            self.polygons.sizes.resize(taken, 3);
        }
        for _ in self.polygons.sizes.len()..element.count {
            values.start_row();
            for (i, (property, &column)) in element.properties.iter().zip(&columns).enumerate() {
                let Some(length) = property.length else {
                    row[column] = values.number(property.kind)?;
                    continue;
                };
                let length = values.index(length)?;
                if Some(i) == corners && strips {
                    self.strips((0..length).map(|_| values.number(property.kind)).collect::<Parsed<_>>()?);
                } else if Some(i) == corners {
                    for _ in 0..length {
                        self.polygons.corners.push(values.index(property.kind)?.try_into().unwrap_or(u32::MAX));
                    }
                    self.polygons.sizes.push(length as u32);
                } else if Some(i) == corner_uvs && length % 2 == 0 {
                    for _ in 0..length / 2 {
                        let u = values.number(property.kind)?;
                        let v = values.number(property.kind)?;
                        self.uvs.push([u as f32, 1.0 - v as f32, 0.0, 0.0]);
                    }
                } else {
                    (0..length).try_for_each(|_| values.number(property.kind).map(drop))?;
                }
            }
            values.end_row();
            let four = |first: usize| [row[first] as f32, row[first + 1] as f32, row[first + 2] as f32, 0.0];
            if positions {
                self.positions.push([row[0], row[1], row[2]]);
            }
            if normals {
                self.normals.push(four(NORMAL));
            }
            if colors {
                self.colors.push(four(COLOR));
            }
            if uvs {
                self.uvs.push([row[UV] as f32, 1.0 - row[UV + 1] as f32, 0.0, 0.0]);
            }
            if textures {
                self.textures.push(row[TEXTURE] as u32);
            }
            if corner_uvs.is_some() {
                self.uvs.resize(self.polygons.corners.len(), [0.0; 4]);
            }
        }
        Ok(())
    }

    /// Triangle strips, with −1 between them.
    fn strips(&mut self, indices: Vec<f64>) {
        for strip in indices.split(|&index| index < 0.0) {
            for (i, three) in strip.windows(3).enumerate() {
                self.polygons.corners.extend([three[i % 2], three[1 - i % 2], three[2]].map(|index| index as u32));
                self.polygons.sizes.push(3);
            }
        }
    }

    /// Takes the colours out, if there are any.
    pub(super) fn colors(&mut self) -> Option<Attribute> {
        let mut values = Some(std::mem::take(&mut self.colors)).filter(|values| !values.is_empty())?;
        if self.are_splats {
            values.as_flattened_mut().iter_mut().for_each(|value| *value = 0.5 + CONSTANT_HARMONIC * *value);
            return Some(linear_colors(values, 1.0));
        }
        let full = match self.color_type? {
            Type::F32 | Type::F64 => brightest(&values),
            Type::U16 if values.as_flattened().iter().any(|&channel| channel > 255.0) => 65535.0,
            _ => 255.0,
        };
        Some(linear_colors(values, full))
    }
}
