//! The XML that Agisoft Metashape exports cameras as: poses in OpenCV's axes, from each camera to its chunk's own
//! coordinates, and a similarity from there to the world.

mod sensor;
mod xml;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use glam::{DAffine3, DMat3};
use roxmltree::{Document, Node};
use zwrite_scene::Camera;

use super::options::{CameraOptions, World};
use super::poses::{from_matrix, skipped};
use crate::error::{Parsed, fault};
use xml::{child, children, fault_in, numbers_in};

/// The similarity in the `<transform>` of a chunk or a component, if it has one.
fn similarity(owner: Node) -> Parsed<Option<DAffine3>> {
    let Some(transform) = child(owner, "transform") else { return Ok(None) };
    let rotation = numbers_in(transform, "rotation")?.map(|rows| DMat3::from_cols_array(&rows).transpose());
    let translation = numbers_in(transform, "translation")?.unwrap_or([0.0; 3]);
    let [scale] = numbers_in(transform, "scale")?.unwrap_or([1.0]);
    Ok(Some(DAffine3::from_mat3_translation(rotation.unwrap_or(DMat3::IDENTITY) * scale, translation.into())))
}

/// The elements called `name` in a chunk's list called `list`, by their IDs.
fn by_id<'a>(chunk: Node<'a, 'a>, list: &'static str, name: &'static str) -> HashMap<&'a str, Node<'a, 'a>> {
    let nodes = children(chunk, list).flat_map(|list| children(list, name));
    nodes.filter_map(|node| Some((node.attribute("id")?, node))).collect()
}

/// The ways from each group of cameras that were aligned together, which Metashape calls a component, to the world.
struct Worlds<'a> {
    /// The component that the chunk's model belongs to.
    active: Option<&'a str>,
    chunk_to_world: DAffine3,
    components_to_world: HashMap<&'a str, DAffine3>,
}

impl<'a> Worlds<'a> {
    fn new(chunk: Node<'a, 'a>, world: Option<World>) -> Parsed<Self> {
        let active = child(chunk, "components").and_then(|list| list.attribute("active_id"));
        let mut worlds = Self { active, chunk_to_world: DAffine3::IDENTITY, components_to_world: HashMap::new() };
        if world == Some(World::Original) {
            return Ok(worlds);
        }
        let own = similarity(chunk)?;
        for (id, component) in by_id(chunk, "components", "component") {
            worlds.components_to_world.extend(similarity(component)?.map(|to_world| (id, to_world)));
        }
        let system = child(chunk, "reference").and_then(|node| node.text()).unwrap_or_default().trim();
        let is_on_earth = !system.is_empty() && !system.starts_with("LOCAL_CS");
        if world.is_none() && is_on_earth && (own.is_some() || !worlds.components_to_world.is_empty()) {
            return Err(fault!(
                "its chunk is georeferenced, and the file does not say which coordinates the mesh was exported in: \
                 set the option `world` to transformed for geocentric ones (EPSG:4978), or to original for the \
                 chunk's own"
            ));
        }
        Ok(Self { chunk_to_world: own.unwrap_or(DAffine3::IDENTITY), ..worlds })
    }

    /// There is none for a component that nothing ties to the model's.
    fn to_world(&self, component: Option<&str>) -> Option<DAffine3> {
        let is_active = component.is_none() || self.active.is_none() || component == self.active;
        let own = component.and_then(|id| self.components_to_world.get(id).copied());
        own.or(is_active.then_some(self.chunk_to_world))
    }
}

/// Whether an element holds a camera's motion during a rolling shutter.
fn is_shutter_motion(node: &Node) -> bool {
    let mut words =
        node.descendants().filter(Node::is_text).flat_map(|text| text.text()).flat_map(str::split_whitespace);
    node.tag_name().name().ends_with("shutter") && words.any(|word| word.parse().is_ok_and(|value: f64| value != 0.0))
}

pub(super) fn read(text: &str, options: &CameraOptions, warnings: &mut Vec<String>) -> Parsed<Vec<Camera>> {
    let document = Document::parse(text.trim_start())?;
    let chunks: Vec<_> = document.descendants().filter(|node| node.has_tag_name("chunk")).collect();
    let [chunk] = chunks[..] else {
        return Err(fault!("Metashape's file of cameras has one <chunk>, and this XML has {}", chunks.len()));
    };
    let worlds = Worlds::new(chunk, options.world)?;
    let sensors = by_id(chunk, "sensors", "sensor");
    let mut calibrated = HashMap::new();
    let mut cameras = Vec::new();
    let mut unaligned = Vec::new();
    let mut elsewhere = Vec::new();
    // Cameras may be in groups. An animation's keyframes have no sensor.
    let listed = children(chunk, "cameras").flat_map(|list| list.descendants());
    for node in listed.filter(|node| node.has_tag_name("camera") && node.has_attribute("sensor_id")) {
        let label = node.attribute("label").unwrap_or_default();
        let matrix = numbers_in::<16>(node, "transform")?.unwrap_or_default();
        let Some(pose) = from_matrix(&matrix).map_err(|fault| fault_in(node, fault.cause))? else {
            unaligned.push(label.into());
            continue;
        };
        let Some(to_world) = worlds.to_world(node.attribute("component_id")) else {
            elsewhere.push(label.into());
            continue;
        };
        if let Some(shutter) = node.children().find(is_shutter_motion) {
            return Err(fault_in(shutter, "a rolling shutter cannot be drawn: optimise the cameras without it"));
        }
        let id = node.attribute("sensor_id").unwrap_or_default();
        let sensor = sensors.get(id).ok_or_else(|| fault_in(node, format!("there is no sensor {id}")))?;
        let camera: &Camera = match calibrated.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(sensor::camera(*sensor, options)?),
        };
        let posed = (to_world * pose.affine()).try_into().and_then(|pose| camera.clone().with_pose(pose));
        cameras.push(posed.map_err(|error| fault_in(node, error))?.with_image(label));
    }
    warnings.extend(skipped(&unaligned, "cameras with no <transform> of their own, such as unaligned ones,"));
    warnings.extend(skipped(&elsewhere, "cameras in components that are not aligned with the active one"));
    Ok(cameras)
}
