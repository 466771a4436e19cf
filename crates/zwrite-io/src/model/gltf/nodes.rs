//! glTF's hierarchy of nodes, flattened.

use glam::{DAffine3, DMat4, DQuat};

use super::schema::{Root, entry};
use crate::error::{Parsed, fault};

/// Where a node is.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    /// Its map to the world.
    pub world: DAffine3,
    /// Whether it is in the scene that is shown.
    pub shown: bool,
    /// Whether it, or a node above it, is marked as not visible.
    pub is_hidden: bool,
}

impl Root {
    pub(crate) fn placed_nodes(&self) -> Parsed<Vec<Placed>> {
        let mut has_parent = vec![false; self.nodes.len()];
        for &child in self.nodes.iter().flat_map(|node| &node.children) {
            entry(&self.nodes, child, "node")?;
            if std::mem::replace(&mut has_parent[child], true) {
                return Err(fault!("node {child} has two parents, or is part of a cycle"));
            }
        }
        let mut shown = vec![self.scenes.is_empty(); self.nodes.len()];
        if !self.scenes.is_empty() {
            for &node in &entry(&self.scenes, self.scene, "scene")?.nodes {
                entry(&self.nodes, node, "node")?;
                shown[node] = true;
            }
        }
        let mut placed = vec![None; self.nodes.len()];
        let mut stack: Vec<_> = (0..self.nodes.len())
            .filter(|&node| !has_parent[node])
            .map(|node| (node, Placed { world: DAffine3::IDENTITY, shown: false, is_hidden: false }))
            .collect();
        while let Some((index, parent)) = stack.pop() {
            let node = &self.nodes[index];
            let own = match &node.matrix {
                Some(matrix) => from_columns(matrix),
                None => affine(node.translation, node.rotation, node.scale),
            };
            let is_hidden = node.extensions.visibility.as_ref().is_some_and(|own| own.visible == Some(false));
            let here = Placed {
                world: parent.world * own,
                shown: parent.shown || shown[index],
                is_hidden: parent.is_hidden || is_hidden,
            };
            placed[index] = Some(here);
            stack.extend(node.children.iter().map(|&child| (child, here)));
        }
        placed
            .into_iter()
            .enumerate()
            .map(|(node, placed)| placed.ok_or_else(|| fault!("node {node} is part of a cycle")))
            .collect()
    }
}

pub(super) fn affine(translation: Option<[f64; 3]>, rotation: Option<[f64; 4]>, scale: Option<[f64; 3]>) -> DAffine3 {
    let rotation = rotation
        .filter(|&given| given != [0.0; 4])
        .map_or(DQuat::IDENTITY, |given| DQuat::from_array(given).normalize());
    DAffine3::from_scale_rotation_translation(
        scale.unwrap_or([1.0; 3]).into(),
        rotation,
        translation.unwrap_or_default().into(),
    )
}

pub(super) fn from_columns(matrix: &[f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(matrix))
}
