//! A glTF mesh's primitives as one mesh, with its morph targets and skin in their default pose.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DMat4, DVec3, Vec3};
use zwrite_core::geometry::SplatSize;
use zwrite_scene::{Attribute, Mesh, Smoothing, Surface};

use super::buffers::Buffers;
use super::materials::MaterialUvs;
use super::nodes::{Placed, from_columns};
use super::primitive::{Topology, Vertices};
use super::schema::{Node, Primitive, Root, entry};
use crate::error::Parsed;

/// The width of a file's lines, in pixels, as glTF recommends.
const LINE_WIDTH: f32 = 1.0;

pub(super) struct Meshes<'a> {
    pub root: &'a Root,
    pub buffers: &'a Buffers<'a>,
    pub materials: Vec<MaterialUvs>,
    pub placed: &'a [Placed],
    pub splat_size: SplatSize,
}

impl Meshes<'_> {
    /// Mesh `index` as `node` shows it: one mesh each of its triangles, its points and its lines, if it has any.
    pub(super) fn read(&self, node: &Node, index: usize) -> Parsed<Vec<Mesh>> {
        let given = entry(&self.root.meshes, index, "mesh")?;
        let weights = node.weights.as_ref().unwrap_or(&given.weights);
        let joints = node.skin.map(|skin| self.joints(skin)).transpose()?;
        let mut parts = Vec::new();
        for (i, primitive) in given.primitives.iter().enumerate() {
            let part = self.primitive(primitive, weights, joints.as_deref());
            parts.extend(part.map_err(|fault| fault.within(format!("primitive {i} of mesh {index}")))?);
        }
        let (surfaces, others): (_, Vec<_>) = parts.into_iter().partition(|part| part.shape().style().has_planes());
        let (clouds, lines) = others.into_iter().partition(|part| part.shape().splat_size().is_some());
        Ok([joined(surfaces)?, joined(clouds)?, joined(lines)?].into_iter().flatten().collect())
    }

    /// Each joint's map from the mesh's coordinates to the world.
    fn joints(&self, skin: usize) -> Parsed<Vec<DMat4>> {
        let skin = entry(&self.root.skins, skin, "skin")?;
        let binds = skin.inverse_bind_matrices.map_or(Ok(Vec::new()), |index| self.buffers.floats::<16>(index))?;
        let bind = |i: usize| binds.get(i).map_or(DAffine3::IDENTITY, |matrix| from_columns(&matrix.map(f64::from)));
        skin.joints
            .iter()
            .enumerate()
            .map(|(i, &node)| Ok((entry(self.placed, node, "node")?.world * bind(i)).into()))
            .collect()
    }

    fn primitive(&self, given: &Primitive, weights: &[f64], joints: Option<&[DMat4]>) -> Parsed<Option<Mesh>> {
        let mut vertices = Vertices::read(self.buffers, given)?;
        let Some(mut positions) = vertices.attribute::<3>("POSITION")? else { return Ok(None) };
        let count = positions.len();
        let topology = vertices.topology(count)?;
        let listed_points = match &topology {
            Topology::Triangles(faces) if faces.is_empty() => return Ok(None),
            Topology::Lines(segments) if segments.is_empty() => return Ok(None),
            Topology::Points(listed) => listed.as_ref(),
            _ => None,
        };
        let mut normals = vertices.for_each(count, "NORMAL")?;
        let mut tangents = vertices.for_each(count, "TANGENT")?;
        let colors = vertices.for_each(count, "COLOR_0")?;

        for (target, &weight) in given.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
            self.morph(&mut positions, target.get("POSITION"), weight)?;
            self.morph(normals.as_deref_mut().unwrap_or_default(), target.get("NORMAL"), weight)?;
        }
        if let Some(joints) = joints {
            let maps = blended_joints(&vertices, joints, count)?;
            for (i, map) in maps.into_iter().enumerate().filter(|(_, map)| map.w_axis.w != 0.0) {
                let map = DAffine3::from_mat4(map / map.w_axis.w);
                positions[i] = map.transform_point3(DVec3::from(positions[i].map(f64::from))).as_vec3().into();
                if let Some(normals) = &mut normals {
                    normals[i] = turned(normals[i], map.matrix3.inverse().transpose());
                }
                if let Some(tangents) = &mut tangents {
                    tangents[i] = turned(tangents[i], map.matrix3);
                }
            }
        }

        let (own, plain) = self.materials.split_at(self.root.materials.len());
        let MaterialUvs { material, uv_sets } = match given.material {
            Some(index) => entry(own, index, "material")?,
            None => &plain[usize::from(colors.is_some())],
        };
        let [uvs, second_uvs] = uv_sets.map(|set| vertices.for_each(count, &format!("TEXCOORD_{set}")));
        let smoothing = if normals.is_some() { Smoothing::default() } else { Smoothing::Flat };
        let mut surface = Surface { materials: vec![material.clone()], smoothing, ..Surface::default() };
        if let Some(points) = listed_points {
            positions = picked(&positions, points)?;
        }
        let all_values = [normals, tangents, colors, uvs?, second_uvs?];
        for (attribute, values) in surface.attributes_mut().into_iter().zip(all_values) {
            let values = match listed_points {
                Some(points) => values.map(|values| picked(&values, points)).transpose()?,
                None => values,
            };
            *attribute = values.map(|values| Arc::new(Attribute { values, corners: None }));
        }
        Ok(Some(match topology {
            Topology::Triangles(faces) => Mesh::with_surface(&positions, faces, surface)?,
            Topology::Lines(segments) => Mesh::lines(&positions, &segments, LINE_WIDTH, surface)?,
            Topology::Points(_) => Mesh::point_cloud(&positions, self.splat_size, surface)?,
        }))
    }

    /// Adds a share of a morph target's moves, which are in the accessor `moves`.
    fn morph<const N: usize>(&self, values: &mut [[f32; N]], moves: Option<&usize>, weight: f64) -> Parsed<()> {
        let Some(&moves) = moves else { return Ok(()) };
        for (value, by) in values.iter_mut().zip(self.buffers.floats::<3>(moves)?) {
            for axis in 0..3 {
                value[axis] += by[axis] * weight as f32;
            }
        }
        Ok(())
    }
}

/// Several primitives of one kind as one mesh.
fn joined(mut parts: Vec<Mesh>) -> Parsed<Option<Mesh>> {
    if parts.len() < 2 {
        return Ok(parts.pop());
    }
    let shapes: Vec<_> = parts.iter().map(Mesh::shape).collect();
    Ok(Some(Mesh::merged(&shapes.iter().map(|shape| (&**shape, DAffine3::IDENTITY)).collect::<Vec<_>>())?))
}

/// The values of the vertices that are listed.
fn picked<T: Copy>(values: &[T], vertices: &[u32]) -> Parsed<Vec<T>> {
    vertices.iter().map(|&vertex| entry(values, vertex as usize, "vertex").copied()).collect()
}

/// For each of `count` vertices, the weighted sum of its joints' maps.
fn blended_joints(vertices: &Vertices, joints: &[DMat4], count: usize) -> Parsed<Vec<DMat4>> {
    let mut maps = vec![DMat4::ZERO; count];
    for set in 0.. {
        let rows = vertices.for_each(count, &format!("JOINTS_{set}"))?;
        let shares = vertices.for_each(count, &format!("WEIGHTS_{set}"))?;
        let (Some(rows), Some(shares)) = (rows, shares) else { break };
        for (map, (rows, shares)) in maps.iter_mut().zip(rows.into_iter().zip(shares)) {
            for (row, share) in rows.into_iter().zip(shares).filter(|(_, share)| *share != 0.0) {
                *map += *entry(joints, row as usize, "joint")? * f64::from(share);
            }
        }
    }
    Ok(maps)
}

/// A unit direction after a linear map. The fourth number, a tangent's handedness, stays.
fn turned([x, y, z, w]: [f32; 4], map: DMat3) -> [f32; 4] {
    (map.as_mat3() * Vec3::new(x, y, z)).normalize_or_zero().extend(w).into()
}
