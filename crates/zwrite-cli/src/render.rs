//! `zwrite render`: models and cameras to a folder of images.

use std::path::PathBuf;

use strum::VariantNames;
use zwrite::job::{Animation, Batch, Existing, Formats, Product};
use zwrite::{Camera, Cull, Format, Image, Method, Output, Samples};

use crate::cameras::Cameras;
use crate::lighting::Lighting;
use crate::models::{Models, Reading};
use crate::{parse, report};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// glTF, GLB, OBJ, PLY, STL, OFF, XYZ, PTS, PCD, LAS, LAZ or COLMAP points3D files, gzipped or not
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Files go to DIR/<output>/<view>.<extension>
    #[arg(short, long, value_name = "DIR", default_value = "zwrite-out")]
    output: PathBuf,
    /// What each view gets; preview is depth in colours
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "depth,preview,color")]
    #[arg(value_parser = parse::among::<Product>(Output::VARIANTS.iter().copied().chain(["preview"])))]
    outputs: Vec<Product>,
    /// For depth and distance
    #[arg(long, default_value = "npy", value_parser = parse::among::<Format>(["npy", "png", "exr", "tiff", "pfm"]))]
    depth_format: Format,
    /// The steps of 16-bit PNG depth in one of the model's units
    #[arg(long, value_name = "N", default_value_t = Image::STEPS_PER_UNIT, value_parser = parse::positive)]
    steps_per_unit: f64,
    /// For colour, albedo and the preview
    #[arg(long, default_value = "png", value_parser = parse::among::<Format>(["png", "tga", "jpg"]))]
    image_format: Format,
    /// Also write the views of each picture as one animation, DIR/<output>.<format>
    #[arg(long, value_name = "FORMAT", value_parser = parse::among::<Animation>(["png", "gif"]))]
    #[arg(conflicts_with = "shard")]
    animate: Option<Animation>,
    /// The animation's frames a second
    #[arg(long, default_value = "25", value_parser = parse::positive, requires = "animate")]
    fps: f64,
    /// Finish a job that was stopped
    #[arg(long)]
    resume: bool,
    /// Do only every Nth view, from the Ith on, counting from 0; shards can share a folder
    #[arg(long, value_name = "I/N", value_parser = parse::shard)]
    shard: Option<(usize, usize)>,
    /// Replace another job in the folder, and files that are in the way, once this job is whole
    #[arg(long)]
    overwrite: bool,
    /// Leave out these faces
    #[arg(long, default_value = "none", value_parser = parse::choice::<Cull>())]
    cull: Cull,
    /// Which surface along each ray: 0 is the nearest, 1 the next, -1 the farthest
    #[arg(long, default_value = "0", allow_negative_numbers = true)]
    layer: i32,
    /// Draw only what is nearer than a depth, or than a depth image (in PNG, at --steps-per-unit)
    #[arg(long, value_name = "DEPTH|FILE")]
    backdrop_depth: Option<String>,
    /// How hidden surfaces are found
    #[arg(long, default_value = "deferred", value_parser = parse::choice::<Method>())]
    method: Method,
    /// Draw every material as opaque
    #[arg(long)]
    solid: bool,
    #[command(flatten)]
    cameras: Cameras,
    #[command(flatten)]
    lighting: Lighting,
    #[command(flatten)]
    reading: Reading,
}

impl Arguments {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let camera_file = self.cameras.read()?;
        let Models { mut scene, records, mut inputs } = self.reading.load(&self.models)?;
        inputs.extend(camera_file.inputs);
        inputs.extend(self.lighting.inputs());
        let cameras = self.cameras.pose(camera_file.cameras, &scene)?;
        let mut options = self
            .lighting
            .apply(&mut scene, self.cameras.up)?
            .with_cull(self.cull)
            .with_layer(self.layer)
            .with_method(self.method);
        options.solid = self.solid;
        if let Some(backdrop) = &self.backdrop_depth {
            options = options.with_backdrop_depth(backdrop_depths(backdrop, self.steps_per_unit, &cameras)?);
            inputs.extend(parse::number(backdrop).is_err().then(|| backdrop.into()));
        }
        let batch = Batch {
            products: self.outputs,
            options,
            formats: Formats {
                depth: self.depth_format,
                steps_per_unit: self.steps_per_unit,
                image: self.image_format,
            },
            animation: self.animate.map(|animation| (animation, self.fps)),
            shard: self.shard.unwrap_or((0, 1)),
            existing: Existing { resume: self.resume, overwrite: self.overwrite, shared: false },
            models: records,
            inputs,
        };
        report::job(&self.output, |progress| batch.run(&scene, &cameras, &self.output, progress))
    }
}

/// One depth, or those of an image file.
fn backdrop_depths(text: &str, steps_per_unit: f64, cameras: &[Camera]) -> anyhow::Result<Vec<f32>> {
    if parse::number(text).is_ok() {
        let depth = parse::not_negative(text).map_err(|why| report::usage(format!("--backdrop-depth: {why}")))?;
        return Ok(vec![depth as f32]);
    }
    let image = zwrite::read_image(text.as_ref(), steps_per_unit)?;
    let fits = cameras.iter().all(|camera| camera.width() == image.width && camera.height() == image.height);
    match image.samples {
        Samples::F32(depths) if image.channels == 1 && fits => Ok(depths.into()),
        _ => anyhow::bail!("{text}: a backdrop must be a float32 or 16-bit depth image of the cameras' size"),
    }
}
