//! glTF and GLB to a scene: an object for each node with a mesh, and the lights.

mod accessors;
mod buffers;
mod compression;
pub(crate) mod container;
mod elements;
mod materials;
mod meshes;
pub(crate) mod nodes;
mod primitive;
pub(crate) mod schema;

use std::collections::HashMap;

use glam::{DAffine3, DVec3};
use zwrite_core::geometry::SplatSize;
use zwrite_scene::{Emitter, Light, Mesh, Object, Pose, Scene};

use crate::assets::Assets;
use crate::error::{Parsed, fault};
use buffers::Buffers;
use container::Container;
use meshes::Meshes;
use nodes::Placed;
use schema::{Node, Root, entry};

/// The most objects that a file may make by instancing.
const MOST_OBJECTS: usize = 20_000_000;
/// Parts of the names of the extensions that a file may require. The last three change only how a surface looks.
const UNDERSTOOD: [&str; 8] = [
    "KHR_node_visibility",
    "KHR_draco_mesh_compression",
    "KHR_mesh_quantization",
    "_meshopt_compression",
    "EXT_mesh_gpu_instancing",
    "_materials_",
    "_texture_",
    "_lights_",
];

pub(super) fn read(bytes: &[u8], assets: &mut Assets, splat_size: SplatSize) -> Parsed<Scene> {
    let container = Container::read(bytes)?;
    let root = &container.root;
    let is_understood = |name: &str| UNDERSTOOD.iter().any(|part| name.contains(part));
    if let Some(name) = root.extensions_required.iter().find(|name| !is_understood(name)) {
        return Err(fault!("it needs the extension {name}, which cannot be read"));
    }
    let placed = root.placed_nodes()?;
    let buffers = Buffers::read(&container, bytes.len(), assets)?;
    let materials = materials::read(root, &buffers, assets)?;
    let meshes = Meshes { root, buffers: &buffers, materials, placed: &placed, splat_size };

    let mut builder =
        Builder { meshes, shared: HashMap::new(), scene: Scene::new(), companions: Vec::new(), only_lines: Vec::new() };
    for (index, (node, placed)) in root.nodes.iter().zip(&placed).enumerate() {
        if placed.shown && !placed.world.is_finite() {
            assets.warn(format!("node {index} is left out: its transform is not finite"));
        } else if placed.shown {
            builder.add(node, placed).map_err(|fault| fault.within(format!("node {index}")))?;
        }
    }
    for lines in builder.only_lines {
        builder.scene.add(lines);
    }
    // These come last, so that the IDs count the nodes.
    for companion in builder.companions {
        builder.scene.add(companion);
    }
    Ok(builder.scene)
}

struct Builder<'a> {
    meshes: Meshes<'a>,
    /// The meshes that nodes with no skin or weights of their own have asked for.
    shared: HashMap<usize, Vec<Mesh>>,
    scene: Scene,
    /// The points and lines of nodes that have another object. Each has that object's ID.
    companions: Vec<Object>,
    /// The nodes that have nothing but lines. They are numbered last, so that guides do not shift the IDs of solid things.
    only_lines: Vec<Object>,
}

impl Builder<'_> {
    fn add(&mut self, node: &Node, placed: &Placed) -> Parsed<()> {
        let root = self.meshes.root;
        self.scene.lighting.lights.extend(light(root, node, placed.world)?.filter(|_| !placed.is_hidden));
        let Some(index) = node.mesh else { return Ok(()) };
        let meshes = self.meshes_of(node, index)?;
        let Some((mesh, companions)) = meshes.split_first() else { return Ok(()) };
        let name = if node.name.is_empty() { &root.meshes[index].name } else { &node.name };
        for instance in instances(self.meshes.buffers, node)? {
            if self.scene.objects().len() + self.companions.len() + self.only_lines.len() >= MOST_OBJECTS {
                return Err(fault!("it makes more than {MOST_OBJECTS} objects"));
            }
            // A skinned mesh is placed by its joints alone.
            let map = if node.skin.is_some() { instance } else { placed.world * instance };
            let place = |mesh: &Mesh| {
                // A node that is scaled flat has no inverse, and so gets its own flattened copy.
                let mut object = match Pose::try_from(map) {
                    Ok(pose) => Object::new(mesh).with_pose(pose),
                    Err(_) => Object::new(&Mesh::merged(&[(&mesh.shape(), map)])?),
                };
                object.visible = !placed.is_hidden;
                Parsed::Ok(object.with_name(name))
            };
            if mesh.shape().style().line_width().is_some() {
                self.only_lines.push(place(mesh)?);
                continue;
            }
            self.scene.add(place(mesh)?);
            for companion in companions {
                self.companions.push(place(companion)?.with_id(self.scene.objects().len() as u32)?);
            }
        }
        Ok(())
    }

    fn meshes_of(&mut self, node: &Node, index: usize) -> Parsed<Vec<Mesh>> {
        if node.skin.is_some() || node.weights.is_some() {
            return self.meshes.read(node, index);
        }
        if let Some(meshes) = self.shared.get(&index) {
            return Ok(meshes.clone());
        }
        let meshes = self.meshes.read(node, index)?;
        self.shared.insert(index, meshes.clone());
        Ok(meshes)
    }
}

/// The maps of a node's instances within it.
fn instances(buffers: &Buffers, node: &Node) -> Parsed<Vec<DAffine3>> {
    let Some(instancing) = &node.extensions.instancing else { return Ok(vec![DAffine3::IDENTITY]) };
    let read = |name: &str| instancing.attributes.get(name).map_or(Ok(Vec::new()), |&index| buffers.floats::<4>(index));
    let moves = read("TRANSLATION")?;
    let turns = read("ROTATION")?;
    let scales = read("SCALE")?;
    let three = |values: &Vec<[f32; 4]>, i: usize| values.get(i).map(|&[x, y, z, _]| [x, y, z].map(f64::from));
    let map = |i| nodes::affine(three(&moves, i), turns.get(i).map(|turn| turn.map(f64::from)), three(&scales, i));
    Ok((0..moves.len().max(turns.len()).max(scales.len())).map(map).collect())
}

fn light(root: &Root, node: &Node, world: DAffine3) -> Parsed<Option<Light>> {
    let Some(index) = node.extensions.lights.as_ref().and_then(|own| own.light) else { return Ok(None) };
    let given = entry(root.extensions.lights.as_ref().map_or(&[][..], |all| &all.lights), index, "light")?;
    let position = world.translation.into();
    let direction = world.transform_vector3(DVec3::NEG_Z).normalize_or(DVec3::NEG_Z).into();
    let outer_degrees = given.spot.outer_cone_angle.map_or(45.0, f64::to_degrees).clamp(0.01, 90.0);
    let emitter = match given.kind.as_str() {
        "directional" => Emitter::Directional { direction },
        "spot" => Emitter::Spot {
            position,
            direction,
            inner_degrees: given.spot.inner_cone_angle.to_degrees().clamp(0.0, outer_degrees),
            outer_degrees,
        },
        _ => Emitter::Point { position },
    };
    let light = Light::new(emitter, given.intensity.unwrap_or(1.0))?.with_color(given.color.unwrap_or([1.0; 3]))?;
    Ok(Some(match given.range {
        Some(range) if range > 0.0 => light.with_range(range)?,
        _ => light,
    }))
}
