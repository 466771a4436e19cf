//! The options that say how models are read.

use std::path::PathBuf;

use zwrite::job::{ModelRecord, model_record};
use zwrite::{LoadOptions, Scene, Smoothing, SplatSize};

use crate::{parse, report};

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub(crate) struct Reading {
    /// Let models read files under this folder too [default: only their own folder, and images in a sibling named
    /// images, textures or materials]
    #[arg(long, value_name = "DIR")]
    asset_root: Option<PathBuf>,
    /// Replace the models' normals: auto keeps edges sharper than 40 degrees
    #[arg(long, value_parser = parse::choice::<Smoothing>())]
    normals: Option<Smoothing>,
    /// The side of a point cloud's squares, in pixels
    #[arg(long, value_name = "PIXELS", default_value = "2", value_parser = parse::positive)]
    point_size: f64,
    /// The same in the model's units
    #[arg(long, value_name = "LENGTH", value_parser = parse::positive, conflicts_with = "point_size")]
    point_world_size: Option<f64>,
    /// Draw only the edges of triangles, this many pixels wide [default: 1]
    #[arg(long, value_name = "PIXELS", num_args = 0..=1, require_equals = true, default_missing_value = "1", value_parser = parse::positive)]
    wireframe: Option<f64>,
}

/// Models that have been read.
pub(crate) struct Models {
    /// All of them, with their objects numbered in turn.
    pub scene: Scene,
    pub records: Vec<ModelRecord>,
    /// Their files, and those that they refer to.
    pub inputs: Vec<PathBuf>,
}

impl Reading {
    pub(crate) fn load(&self, paths: &[PathBuf]) -> anyhow::Result<Models> {
        let splat_size = self
            .point_world_size
            .map_or(SplatSize::Pixels(self.point_size as f32), |side| SplatSize::World(side as f32));
        let options = LoadOptions { asset_root: self.asset_root.clone(), splat_size };
        let mut scene = Scene::new();
        let mut records = Vec::new();
        let mut inputs = Vec::new();
        for path in paths {
            let (model, files) = options.load_with_inputs(path)?;
            inputs.extend(files);
            report::warn(&model.warnings);
            records.push(model_record(path, &model));
            scene.extend(&model);
        }
        if let Some(smoothing) = self.normals {
            let meshes: std::collections::HashMap<_, _> =
                scene.objects().map(|(_, object)| (object.mesh.identity(), &object.mesh)).collect();
            meshes.values().for_each(|mesh| mesh.set_smoothing(smoothing));
        }
        if let Some(width) = self.wireframe {
            scene.use_wireframes(width as f32)?;
        }
        Ok(Models { scene, records, inputs })
    }
}
