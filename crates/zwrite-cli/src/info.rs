//! `zwrite info`: facts about this machine and a model.

use std::path::PathBuf;

use serde_json::{Value, json};
use zwrite::{Object, Scene};

use crate::models::Reading;
use crate::report::{self, plain};

/// The most objects that are listed, unless as JSON.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A glTF, GLB, OBJ, PLY, STL, OFF, XYZ, PTS, PCD, LAS, LAZ or COLMAP points3D file
    model: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Arguments {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let mut facts = vec![
            ("version", json!(env!("CARGO_PKG_VERSION"))),
            ("simd", json!(zwrite::simd().to_string())),
            ("threads", json!(zwrite::threads())),
        ];
        let scene = self.model.map(|model| self.reading.load(&[model])).transpose()?.map(|models| models.scene);
        if let Some(scene) = &scene {
            facts.extend(describe(scene));
        }
        if self.json {
            facts.extend(scene.as_ref().map(|scene| ("object_list", object_entries(scene))));
            return report::print(format!("{:#}", facts.into_iter().collect::<Value>()));
        }
        let line = |(name, value): (&str, Value)| match value {
            Value::String(text) => format!("{name:11}{text}"),
            other => format!("{name:11}{other}"),
        };
        let lines: Vec<_> = facts.into_iter().map(line).chain(scene.iter().flat_map(object_lines)).collect();
        report::print(lines.join("\n"))
    }
}

fn triangles(object: &Object) -> usize {
    object.mesh.shape().triangle_count()
}

fn object_entries(scene: &Scene) -> Value {
    let entry = |object: &Object| json!({ "id": object.id(), "name": object.name, "triangles": triangles(object) });
    scene.objects().map(|(_, object)| entry(object)).collect()
}

fn object_lines(scene: &Scene) -> Vec<String> {
    let line =
        |object: &Object| format!("{:>9}  {} ({} triangles)", object.id(), plain(&object.name), triangles(object));
    let mut lines: Vec<_> = scene.objects().take(LISTED).map(|(_, object)| line(object)).collect();
    if scene.objects().len() > LISTED {
        lines.push("           and more, which --json lists".into());
    }
    lines
}

fn describe(scene: &Scene) -> [(&'static str, Value); 6] {
    let shapes = || scene.objects().map(|(_, object)| object.mesh.shape());
    let vertices = |cloud: bool| {
        shapes()
            .filter(|shape| shape.splat_size().is_some() == cloud)
            .map(|shape| shape.vertices().len())
            .sum::<usize>()
    };
    [
        ("objects", json!(scene.objects().len())),
        ("triangles", json!(scene.triangle_count())),
        ("vertices", json!(vertices(false))),
        ("points", json!(vertices(true))),
        ("lights", json!(scene.lighting.lights.len())),
        ("bounds", json!(scene.bounds())),
    ]
}
