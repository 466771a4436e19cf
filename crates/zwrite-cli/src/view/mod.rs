//! `zwrite view`: a model in a window.

mod controls;
mod viewer;
mod window;

use std::path::PathBuf;

use anyhow::Context;
use winit::event_loop::EventLoop;

use crate::cameras::Cameras;
use crate::lighting::Lighting;
use crate::models::Reading;
use controls::Controls;
use viewer::Viewer;

#[derive(clap::Args)]
#[command(after_help = viewer::KEYS.join("\n"))]
pub(crate) struct Arguments {
    /// glTF, GLB, OBJ, PLY, STL, OFF, XYZ, PTS, PCD or COLMAP points3D files, gzipped or not
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    #[command(flatten)]
    cameras: Cameras,
    #[command(flatten)]
    lighting: Lighting,
    #[command(flatten)]
    reading: Reading,
}

impl Arguments {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let events = EventLoop::new()
            .ok()
            .context("there is no display to open a window on; zwrite render writes images without one")?;
        let cameras = self.cameras.read()?.cameras;
        let mut scene = self.reading.load(&self.models)?.scene;
        let camera = self.cameras.pose(cameras, &scene)?.swap_remove(0);
        let options = self.lighting.apply_without_shadows(&mut scene)?;
        let controls = Controls::new(&camera, &scene, self.cameras.target, self.cameras.up);
        window::show(events, Viewer::new(scene, options, self.lighting.shadows, controls))
    }
}
