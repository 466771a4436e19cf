//! A glTF primitive's vertex attributes, and the triangles or points that its mode makes of them.

use std::collections::BTreeMap;

use super::buffers::Buffers;
use super::compression::{self, DracoMesh};
use super::elements::Elements;
use super::schema::{Primitive, entry};
use crate::error::{Parsed, fault};

// OpenGL's numbers for the modes.
const POINTS: usize = 0;
const LINES: usize = 1;
const LINE_LOOP: usize = 2;
const LINE_STRIP: usize = 3;
const TRIANGLES: usize = 4;
const TRIANGLE_STRIP: usize = 5;
const TRIANGLE_FAN: usize = 6;

/// What is drawn from a primitive's vertices.
pub(super) enum Topology {
    Triangles(Vec<[u32; 3]>),
    /// The vertices that are drawn, unless all are.
    Points(Option<Vec<u32>>),
    Lines(Vec<[u32; 2]>),
}

/// A primitive whose attributes can be read, wherever they are stored.
pub(super) struct Vertices<'a> {
    buffers: &'a Buffers<'a>,
    given: &'a Primitive,
    /// The attributes that were in a Draco stream.
    decoded: BTreeMap<String, Elements<'static>>,
    /// The triangles of that stream, until the topology takes them.
    decoded_corners: Option<Vec<u32>>,
}

fn triangle_list(corners: Vec<u32>) -> Parsed<Topology> {
    if !corners.len().is_multiple_of(3) {
        return Err(fault!("its {} corners do not make whole triangles", corners.len()));
    }
    let copied = |(_, corners): (_, Vec<u32>)| corners.as_chunks().0.to_vec();
    Ok(Topology::Triangles(bytemuck::try_cast_vec(corners).unwrap_or_else(copied)))
}

impl<'a> Vertices<'a> {
    pub(super) fn read(buffers: &'a Buffers, given: &'a Primitive) -> Parsed<Self> {
        if let Some(&positions) = given.attributes.get("POSITION") {
            let shape = &entry(&buffers.root.accessors, positions, "accessor")?.shape;
            if shape != "VEC3" {
                return Err(fault!("its positions are of the type {shape}, and not VEC3"));
            }
        }
        let Some(draco) = &given.extensions.draco else {
            return Ok(Self { buffers, given, decoded: BTreeMap::new(), decoded_corners: None });
        };
        let DracoMesh { attributes, corners } =
            compression::draco(buffers.view(draco.buffer_view)?, draco, given, buffers.root)?;
        Ok(Self { buffers, given, decoded: attributes, decoded_corners: Some(corners) })
    }

    /// The attribute of this name as rows of `N` floats, if there is one.
    pub(super) fn attribute<const N: usize>(&self, name: &str) -> Parsed<Option<Vec<[f32; N]>>> {
        match self.decoded.get(name) {
            Some(elements) => Ok(Some(elements.floats())),
            None => self.given.attributes.get(name).map(|&accessor| self.buffers.floats(accessor)).transpose(),
        }
    }

    /// [`attribute`](Self::attribute) for one that must have a row for each of `count` positions.
    pub(super) fn for_each(&self, count: usize, name: &str) -> Parsed<Option<Vec<[f32; 4]>>> {
        match self.attribute(name)? {
            Some(rows) if rows.len() != count => Err(fault!("it has {count} positions, but {} of {name}", rows.len())),
            rows => Ok(rows),
        }
    }

    /// What is drawn from `count` vertices.
    pub(super) fn topology(&mut self, count: usize) -> Parsed<Topology> {
        if let Some(corners) = self.decoded_corners.take() {
            return triangle_list(corners);
        }
        let listed = self.given.indices.map(|accessor| self.buffers.indices(accessor)).transpose()?;
        let corners = |listed: Option<Vec<u32>>| listed.unwrap_or_else(|| (0..count as u32).collect());
        Ok(match self.given.mode.unwrap_or(TRIANGLES) {
            POINTS => Topology::Points(listed),
            // As in OpenGL, an end that has no partner is passed over.
            LINES => Topology::Lines(corners(listed).as_chunks().0.to_vec()),
            mode @ (LINE_LOOP | LINE_STRIP) => {
                let mut ends = corners(listed);
                ends.extend(ends.first().copied().filter(|_| mode == LINE_LOOP && ends.len() > 2));
                Topology::Lines(ends.windows(2).map(|two| [two[0], two[1]]).collect())
            }
            TRIANGLES => triangle_list(corners(listed))?,
            TRIANGLE_STRIP => {
                let triangle = |(i, three): (usize, &[u32])| [three[0], three[1 + i % 2], three[2 - i % 2]];
                Topology::Triangles(corners(listed).windows(3).enumerate().map(triangle).collect())
            }
            TRIANGLE_FAN => {
                let corners = corners(listed);
                Topology::Triangles(corners.windows(3).map(|three| [three[1], three[2], corners[0]]).collect())
            }
            mode => return Err(fault!("the mode {mode} is not one of glTF 2.0's")),
        })
    }
}
