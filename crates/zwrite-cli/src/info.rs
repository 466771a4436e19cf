use std::path::PathBuf;

use serde_json::json;
use zwrite::{Object, Scene};

use crate::models::Reading;
use crate::report::{self, plain};

/// The most objects that are listed, unless as JSON.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A glTF, GLB, OBJ, PLY, STL or OFF file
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
        let scene = self.model.map(|model| self.reading.load(&[model])).transpose()?.map(|(scene, _)| scene);
        facts.extend(scene.iter().flat_map(describe));
        let objects = || scene.iter().flat_map(Scene::objects).map(|(_, object)| object);
        if self.json {
            let entry = |object: &Object| json!({ "id": object.id(), "name": object.name, "triangles": object.mesh.shape().faces().len() });
            facts.extend(scene.iter().map(|_| ("object_list", objects().map(entry).collect())));
            return report::print(format!("{:#}", facts.into_iter().collect::<serde_json::Value>()));
        }
        let mut lines: Vec<_> = facts
            .iter()
            .map(|(name, value)| format!("{name:11}{}", value.as_str().map_or(value.to_string(), String::from)))
            .collect();
        lines.extend(objects().take(LISTED).map(|object| {
            format!("{:>9}  {} ({} triangles)", object.id(), plain(&object.name), object.mesh.shape().faces().len())
        }));
        lines.extend(objects().nth(LISTED).map(|_| "           and more, which --json lists".into()));
        report::print(lines.join("\n"))
    }
}

fn describe(scene: &Scene) -> [(&'static str, serde_json::Value); 6] {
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
