//! `zwrite bop`: a BOP scene's masks and counts.

use std::path::PathBuf;

use zwrite::CameraOptions;
use zwrite::job::{Bop, Existing, Visibility};

use crate::{parse, report};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder with scene_camera.json and scene_gt.json, or one sensor's scene_camera file in it
    #[arg(value_name = "SCENE_DIR")]
    scene: PathBuf,
    /// The folder with obj_000001.ply and the others
    #[arg(long, value_name = "DIR")]
    models: PathBuf,
    /// Where mask/, mask_visib/ and scene_gt_info.json go
    #[arg(short, long, value_name = "DIR", default_value = "zwrite-bop")]
    output: PathBuf,
    /// What hides an object [default: sensor if every image has depth, exact if none has]
    #[arg(long, value_parser = parse::choice::<Visibility>())]
    visibility: Option<Visibility>,
    /// How far behind the sensor's depth an object still counts as visible; ITODD uses 5
    #[arg(long, value_name = "MM", default_value = "15", value_parser = parse::not_negative)]
    delta: f64,
    /// Do only these images: numbers, or slices of places such as 0:100:10
    #[arg(long, value_name = "VIEW,...", value_delimiter = ',')]
    views: Vec<String>,
    /// The images' size, if neither they nor the data set's camera.json are there
    #[arg(long, value_name = "WxH", value_parser = parse::size)]
    size: Option<[usize; 2]>,
    /// Replace another job in the folder, and files that are in the way, once this job is whole
    #[arg(long)]
    overwrite: bool,
}

impl Arguments {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let job = Bop {
            visibility: self.visibility,
            delta: self.delta,
            cameras: CameraOptions { size: self.size, views: self.views, ..CameraOptions::default() },
            existing: Existing { overwrite: self.overwrite, ..Existing::default() },
            ..Bop::new(self.scene, self.models)
        };
        report::job(&self.output, |progress| job.run(&self.output, progress))
    }
}
