//! A glTF mesh's primitives as one mesh, with its morph targets and skin in their default pose.

use std::sync::Arc;

use draco_gltf::Import;
use glam::{DAffine3, DMat3, DMat4, DVec3, Vec3};
use zwrite_raster::SplatSize;
use zwrite_scene::{Attribute, Mesh, Smoothing, Surface};

use super::accessors::{Geometry, accessor};
use super::materials::MaterialUvs;
use super::schema::{Node, Placed, Primitive, Root, entry, from_columns};
use crate::error::Parsed;

pub(super) struct Meshes<'a> {
    pub root: &'a Root,
    pub import: &'a Import,
    pub materials: Vec<MaterialUvs>,
    pub placed: &'a [Placed],
    pub splat_size: SplatSize,
}

impl Meshes<'_> {
    /// Mesh `index` as `node` shows it: one mesh of its triangles and then one of its points, if it has any.
    pub(super) fn read(&self, node: &Node, index: usize) -> Parsed<Vec<Mesh>> {
        let given = entry(&self.root.meshes, index, "mesh")?;
        let weights = node.weights.as_ref().unwrap_or(&given.weights);
        let joints = node.skin.map(|skin| self.joints(skin)).transpose()?;
        let mut parts = Vec::new();
        for (i, primitive) in given.primitives.iter().enumerate() {
            let geometry = Geometry::read(self.import, index, i)?;
            parts.extend(self.primitive(primitive, geometry, weights, joints.as_deref())?);
        }
        let (clouds, surfaces) = parts.into_iter().partition(|part| part.shape().splat_size().is_some());
        Ok([joined(surfaces)?, joined(clouds)?].into_iter().flatten().collect())
    }

    /// Each joint's map from the mesh's coordinates to the world.
    fn joints(&self, skin: usize) -> Parsed<Vec<DMat4>> {
        let skin = entry(&self.root.skins, skin, "skin")?;
        let binds = skin.inverse_bind_matrices.map_or(Ok(Vec::new()), |index| accessor::<16>(self.import, index))?;
        let bind = |i: usize| binds.get(i).map_or(DAffine3::IDENTITY, |matrix| from_columns(&matrix.map(f64::from)));
        skin.joints
            .iter()
            .enumerate()
            .map(|(i, &node)| Ok((entry(self.placed, node, "node")?.world * bind(i)).into()))
            .collect()
    }

    fn primitive(
        &self,
        given: &Primitive,
        geometry: Geometry,
        weights: &[f64],
        joints: Option<&[DMat4]>,
    ) -> Parsed<Option<Mesh>> {
        if geometry.faces.is_empty() && !geometry.is_points {
            return Ok(None);
        }
        let Some(mut positions) = geometry.attribute::<3>("POSITION")? else { return Ok(None) };
        let attribute = |name: &str| geometry.attribute::<4>(name).ok().flatten();
        let [mut normals, mut tangents, colors] = ["NORMAL", "TANGENT", "COLOR_0"].map(attribute);

        for (target, &weight) in given.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
            self.morph(&mut positions, target.get("POSITION"), weight)?;
            self.morph(normals.as_deref_mut().unwrap_or_default(), target.get("NORMAL"), weight)?;
        }
        if let Some(joints) = joints {
            let maps = blended_joints(&geometry, joints, positions.len())?;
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
        let [uvs, second_uvs] = uv_sets.map(|set| attribute(&format!("TEXCOORD_{set}")));
        let smoothing = if normals.is_some() { Smoothing::default() } else { Smoothing::Flat };
        let mut surface = Surface { materials: vec![material.clone()], smoothing, ..Surface::default() };
        if let Some(points) = &geometry.listed_points {
            positions = picked(&positions, points);
        }
        let all_values = [normals, tangents, colors, uvs, second_uvs];
        for (attribute, values) in surface.attributes_mut().into_iter().zip(all_values) {
            let values = match &geometry.listed_points {
                Some(points) => values.map(|values| picked(&values, points)),
                None => values,
            };
            *attribute = values.map(|values| Arc::new(Attribute { values, corners: None }));
        }
        let mesh = if geometry.is_points {
            Mesh::point_cloud(&positions, self.splat_size, surface)?
        } else {
            Mesh::with_surface(&positions, geometry.faces, surface)?
        };
        Ok(Some(mesh))
    }

    /// Adds a share of a morph target's moves, which are in the accessor `moves`.
    fn morph<const N: usize>(&self, values: &mut [[f32; N]], moves: Option<&usize>, weight: f64) -> Parsed<()> {
        let Some(&moves) = moves else { return Ok(()) };
        for (value, by) in values.iter_mut().zip(accessor::<3>(self.import, moves)?) {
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
fn picked<T: Copy>(values: &[T], vertices: &[u32]) -> Vec<T> {
    vertices.iter().filter_map(|&vertex| values.get(vertex as usize).copied()).collect()
}

/// For each of `count` vertices, the weighted sum of its joints' maps.
fn blended_joints(geometry: &Geometry, joints: &[DMat4], count: usize) -> Parsed<Vec<DMat4>> {
    let mut maps = vec![DMat4::ZERO; count];
    for set in 0.. {
        let rows = geometry.attribute::<4>(&format!("JOINTS_{set}"))?;
        let shares = geometry.attribute::<4>(&format!("WEIGHTS_{set}"))?;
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
