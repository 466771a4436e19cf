//! Prints the milliseconds a view that each output takes, a call a view. `bench/interfaces.py` runs this.
//!
//!     cargo run --release --example time_outputs -- MODEL CAMERAS OUTPUT...

use std::error::Error;
use std::time::Instant;

use zwrite::{CameraOptions, Output, Render};

const PASSES: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, cameras, outputs @ ..] = &arguments[..] else { return Err("give a model, cameras and outputs".into()) };
    let (scene, cameras) = (zwrite::load(model)?, zwrite::read_cameras(cameras, &CameraOptions::default())?.cameras);
    for name in outputs {
        let (output, mut best): (Output, _) = (name.parse()?, f64::INFINITY);
        for _ in 0..PASSES {
            let start = Instant::now();
            for camera in &cameras {
                scene.render(camera, output)?;
            }
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{}", 1e3 * best / cameras.len() as f64);
    }
    Ok(())
}
