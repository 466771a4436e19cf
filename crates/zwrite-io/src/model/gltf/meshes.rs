//! A glTF mesh's primitives as one mesh, with its morph targets and skin in their default pose.

use std::sync::Arc;

use draco_gltf::{Import, MeshIndex, PackedGeometry, PrimitiveIndex};
use glam::{DAffine3, DMat4, DVec3, Vec3, Vec4};
use zwrite_raster::SplatSize;
use zwrite_scene::{Attribute, Material, Mesh, Surface};

use super::schema::{Node, Primitive, Root, entry, from_columns};
use crate::error::{Parsed, fault};

/// Rows of `components` numbers as rows of `N` floats. Those that are not given are 0, but a fourth is 1.
fn floats<const N: usize>(bytes: &[u8], components: u8, kind: u32, normalized: bool) -> Parsed<Vec<[f32; N]>> {
    fn rows<const N: usize, const SIZE: usize>(
        bytes: &[u8],
        components: usize,
        number: impl Fn([u8; SIZE]) -> f32,
    ) -> Vec<[f32; N]> {
        let row =
            |row: &[[u8; SIZE]]| std::array::from_fn(|i| row.get(i).map_or(f32::from(i == 3), |&bytes| number(bytes)));
        bytes.as_chunks().0.chunks_exact(components).map(row).collect()
    }
    let (components, scaled) =
        (
            usize::from(components.max(1)),
            |value: f32, full: f32| if normalized { (value / full).max(-1.0) } else { value },
        );
    Ok(match kind {
        5120 => rows(bytes, components, |bytes| scaled(i8::from_le_bytes(bytes).into(), 127.0)),
        5121 => rows(bytes, components, |bytes| scaled(u8::from_le_bytes(bytes).into(), 255.0)),
        5122 => rows(bytes, components, |bytes| scaled(i16::from_le_bytes(bytes).into(), 32767.0)),
        5123 => rows(bytes, components, |bytes| scaled(u16::from_le_bytes(bytes).into(), 65535.0)),
        5125 => rows(bytes, components, |bytes| u32::from_le_bytes(bytes) as f32),
        5126 => rows(bytes, components, f32::from_le_bytes),
        _ => return Err(fault!("an accessor has the component type {kind}, which is not glTF 2.0's")),
    })
}

pub(super) fn accessor<const N: usize>(import: &Import, index: usize) -> Parsed<Vec<[f32; N]>> {
    let data = import.accessor_source().read_accessor(index)?;
    floats(&data.bytes, data.components, data.component_type, data.normalized)
}

fn attribute<const N: usize>(geometry: &PackedGeometry, name: &str) -> Parsed<Option<Vec<[f32; N]>>> {
    let found = geometry.attributes().iter().find(|attribute| attribute.semantic() == name);
    found
        .map(|found| floats(found.bytes(), found.components(), found.component_type() as u32, found.normalized()))
        .transpose()
}

/// A primitive's triangles; none if it is points or lines.
fn triangles(geometry: &PackedGeometry) -> Vec<[u32; 3]> {
    let indices: Vec<u32> = match geometry.indices().map(|indices| (indices.bytes(), indices.component_type() as u32)) {
        None => (0..geometry.vertex_count() as u32).collect(),
        Some((bytes, 5121)) => bytes.iter().map(|&index| index.into()).collect(),
        Some((bytes, 5123)) => bytes.as_chunks().0.iter().map(|&index| u16::from_le_bytes(index).into()).collect(),
        Some((bytes, _)) => bytes.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index)).collect(),
    };
    match geometry.mode().to_gltf() {
        4 => bytemuck::try_cast_vec(indices).unwrap_or_else(|(_, indices)| indices.as_chunks().0.to_vec()),
        5 => indices.windows(3).enumerate().map(|(i, three)| [three[0], three[1 + i % 2], three[2 - i % 2]]).collect(),
        6 => indices.windows(3).map(|three| [three[1], three[2], indices[0]]).collect(),
        _ => Vec::new(),
    }
}

pub(super) struct Meshes<'a> {
    pub root: &'a Root,
    pub import: &'a Import,
    pub materials: Vec<Arc<Material>>,
    pub placed: &'a [(DAffine3, bool)],
    pub splat_size: SplatSize,
}

impl Meshes<'_> {
    /// Mesh `index` as `node` shows it, unless it has only lines.
    pub(super) fn mesh(&self, node: &Node, index: usize) -> Parsed<Option<Mesh>> {
        let given = entry(&self.root.meshes, index, "mesh")?;
        let (weights, joints) =
            (node.weights.as_ref().unwrap_or(&given.weights), node.skin.map(|skin| self.joints(skin)).transpose()?);
        let mut parts = Vec::new();
        for (i, primitive) in given.primitives.iter().enumerate() {
            let geometry = self.import.read_primitive(PrimitiveIndex::new(MeshIndex(index), i))?;
            parts.extend(self.primitive(primitive, &geometry, weights, joints.as_deref())?);
        }
        if parts.len() < 2 {
            return Ok(parts.pop());
        }
        let shapes: Vec<_> = parts.iter().map(Mesh::shape).collect();
        Ok(Some(Mesh::merged(&shapes.iter().map(|shape| (&**shape, DAffine3::IDENTITY)).collect::<Vec<_>>())?))
    }

    /// Each joint's map from the mesh's coordinates to the world.
    fn joints(&self, skin: usize) -> Parsed<Vec<DMat4>> {
        let skin = entry(&self.root.skins, skin, "skin")?;
        let binds = skin.inverse_bind_matrices.map_or(Ok(Vec::new()), |index| accessor::<16>(self.import, index))?;
        let bind = |i: usize| binds.get(i).map_or(DAffine3::IDENTITY, |matrix| from_columns(&matrix.map(f64::from)));
        skin.joints
            .iter()
            .enumerate()
            .map(|(i, &node)| Ok((entry(self.placed, node, "node")?.0 * bind(i)).into()))
            .collect()
    }

    fn primitive(
        &self,
        given: &Primitive,
        geometry: &PackedGeometry,
        weights: &[f64],
        joints: Option<&[DMat4]>,
    ) -> Parsed<Option<Mesh>> {
        let (faces, is_points) = (triangles(geometry), geometry.mode().to_gltf() == 0);
        let Some(mut positions) = attribute::<3>(geometry, "POSITION")?.filter(|_| is_points || !faces.is_empty())
        else {
            return Ok(None);
        };
        let [mut normals, mut tangents, colors, uvs, second_uvs] =
            ["NORMAL", "TANGENT", "COLOR_0", "TEXCOORD_0", "TEXCOORD_1"]
                .map(|name| attribute::<4>(geometry, name).ok().flatten());

        for (target, &weight) in given.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
            let moves =
                |name: &str| target.get(name).map_or(Ok(Vec::new()), |&index| accessor::<3>(self.import, index));
            let add =
                |(value, by): (&mut [f32], [f32; 3])| (0..3).for_each(|axis| value[axis] += by[axis] * weight as f32);
            positions.iter_mut().map(|value| &mut value[..]).zip(moves("POSITION")?).for_each(add);
            normals.iter_mut().flatten().map(|value| &mut value[..]).zip(moves("NORMAL")?).for_each(add);
        }
        if let Some(joints) = joints {
            let mut maps = vec![DMat4::ZERO; positions.len()];
            for set in 0.. {
                let (Some(rows), Some(shares)) = (
                    attribute::<4>(geometry, &format!("JOINTS_{set}"))?,
                    attribute::<4>(geometry, &format!("WEIGHTS_{set}"))?,
                ) else {
                    break;
                };
                for (map, (rows, shares)) in maps.iter_mut().zip(rows.into_iter().zip(shares)) {
                    for (row, share) in rows.into_iter().zip(shares).filter(|(_, share)| *share != 0.0) {
                        *map += *entry(joints, row as usize, "joint")? * f64::from(share);
                    }
                }
            }
            for (i, map) in maps.into_iter().enumerate().filter(|(_, map)| map.w_axis.w != 0.0) {
                let map = DAffine3::from_mat4(map / map.w_axis.w);
                positions[i] = map.transform_point3(DVec3::from(positions[i].map(f64::from))).as_vec3().into();
                for (values, turn) in [(&mut normals, map.matrix3.inverse().transpose()), (&mut tangents, map.matrix3)]
                {
                    if let Some(value) = values.as_mut().and_then(|values| values.get_mut(i)) {
                        *value = Vec4::from(((turn.as_mat3() * Vec3::from_slice(value)).normalize_or_zero(), value[3]))
                            .into();
                    }
                }
            }
        }

        let own = &self.materials[..self.root.materials.len()];
        let material =
            given.material.map_or(Ok(&self.materials[own.len() + usize::from(colors.is_some())]), |index| {
                entry(own, index, "material")
            })?;
        let mut surface = Surface { materials: vec![material.clone()], ..Surface::default() };
        for (attribute, values) in
            surface.attributes_mut().into_iter().zip([normals, tangents, colors, uvs, second_uvs])
        {
            *attribute = values.map(|values| Arc::new(Attribute { values, corners: None }));
        }
        Ok(Some(if is_points {
            Mesh::point_cloud(&positions, self.splat_size, surface)
        } else {
            Mesh::with_surface(&positions, faces, surface)
        }?))
    }
}
