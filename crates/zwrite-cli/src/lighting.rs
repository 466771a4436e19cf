//! The options that say how a scene is lit.

use std::path::PathBuf;
use std::sync::Arc;

use zwrite::{Background, Emitter, Light, Options, Scene, Up};

use crate::{parse, report};

/// The ambient light beside lights of the user's or the model's, so that what they miss is not black.
const AMBIENT: f32 = 0.1;

#[derive(clap::Args)]
#[command(next_help_heading = "Colour")]
pub(crate) struct Lighting {
    /// Show each surface's own colour, as for a scan whose colours hold their light already
    #[arg(long)]
    unlit: bool,
    /// Have the lights cast shadows; with no lights, add a sun
    #[arg(long)]
    pub shadows: bool,
    /// Darken creases by screen-space ambient occlusion
    #[arg(long)]
    pub ssao: bool,
    /// Samples a pixel [default: 4, or 1 with another --method]
    #[arg(long, value_name = "N", value_parser = parse::among::<usize>(["1", "2", "4", "8", "16"]))]
    antialias: Option<usize>,
    /// Add a directional light, by the way that it travels; then its lux [default: 3] and linear colour
    #[arg(long, value_name = "X,Y,Z[,LUX[,R,G,B]]", allow_hyphen_values = true, value_parser = sun)]
    sun: Vec<Light>,
    /// Add a point light; then its candela [default: 60] and linear colour
    #[arg(long, value_name = "X,Y,Z[,CD[,R,G,B]]", allow_hyphen_values = true, value_parser = point)]
    point_light: Vec<Light>,
    /// Add a spot light, by its position, direction and angle from axis to rim; then as for a point light
    #[arg(long, value_name = "X,Y,Z,DX,DY,DZ,DEGREES[,CD[,R,G,B]]", allow_hyphen_values = true, value_parser = spot)]
    spot_light: Vec<Light>,
    /// An image for the spot lights to project
    #[arg(long, value_name = "FILE", requires = "spot_light")]
    spot_texture: Option<PathBuf>,
    /// Leave out the model's own lights
    #[arg(long)]
    no_model_lights: bool,
    /// The share of its colour that every surface shows without a light [default: 0.1 beside lights]
    #[arg(long, value_parser = parse::not_negative)]
    ambient: Option<f64>,
    /// What lit colour is multiplied by
    #[arg(long, default_value = "1", value_parser = parse::not_negative)]
    exposure: f64,
    /// R,G,B[,A] from 0 to 255, #RRGGBB, or an image file [default: transparent]
    #[arg(long, value_name = "COLOR|FILE")]
    background: Option<String>,
}

/// A light from `N` numbers that place it, and perhaps an intensity and a colour.
fn light<const N: usize>(text: &str, usual: f64, emitter: impl Fn([f64; N]) -> Emitter) -> Result<Light, String> {
    let numbers = parse::list(text)?;
    let (placing, intensity, color) = match numbers.split_first_chunk() {
        Some((placing, [])) => (placing, usual, [1.0; 3]),
        Some((placing, &[intensity])) => (placing, intensity, [1.0; 3]),
        Some((placing, &[intensity, r, g, b])) => (placing, intensity, [r, g, b]),
        _ => return Err(format!("it needs {N}, {} or {} numbers", N + 1, N + 4)),
    };
    Light::new(emitter(*placing), intensity as f32)
        .and_then(|light| light.with_color(color.map(|channel| channel as f32)))
        .map_err(|error| error.to_string())
}

fn sun(text: &str) -> Result<Light, String> {
    light(text, 3.0, |direction| Emitter::Directional { direction })
}

fn point(text: &str) -> Result<Light, String> {
    light(text, 60.0, |position| Emitter::Point { position })
}

fn spot(text: &str) -> Result<Light, String> {
    light(text, 60.0, |[x, y, z, dx, dy, dz, degrees]| Emitter::Spot {
        position: [x, y, z],
        direction: [dx, dy, dz],
        inner_degrees: 0.8 * degrees,
        outer_degrees: degrees,
    })
}

/// Whether `--background` was given a file, and not a colour.
fn is_file(background: &str) -> bool {
    !background.starts_with('#') && parse::list(background).is_err()
}

fn background(text: &str) -> anyhow::Result<Background> {
    if is_file(text) {
        return Ok(Background::Image(Arc::new(zwrite::read_texture(text)?)));
    }
    let channels: Option<Vec<u8>> = match text.strip_prefix('#') {
        Some(digits) => {
            (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect()
        }
        None => text.split(',').map(|channel| channel.trim().parse().ok()).collect(),
    };
    match channels.as_deref() {
        Some(&[r, g, b]) => Ok(Background::Color([r, g, b, 255])),
        Some(&[r, g, b, a]) => Ok(Background::Color([r, g, b, a])),
        _ => Err(report::usage(
            "--background needs three or four whole numbers from 0 to 255, #RRGGBB, or an image file",
        )),
    }
}

impl Lighting {
    /// The files that these options name.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let background = self.background.iter().filter(|text| is_file(text)).map(PathBuf::from);
        background.chain(self.spot_texture.clone())
    }

    /// Gives a scene these lights, but for their shadows, and gives the options that go with them.
    pub(crate) fn apply_without_shadows(&self, scene: &mut Scene) -> anyhow::Result<Options> {
        let lighting = &mut scene.lighting;
        if self.no_model_lights {
            lighting.lights.clear();
        }
        lighting.lights.extend(self.sun.iter().chain(&self.point_light).cloned());
        let texture = self.spot_texture.as_ref().map(zwrite::read_texture).transpose()?.map(zwrite::Texture::from);
        for light in &self.spot_light {
            lighting.lights.push(match &texture {
                Some(texture) => light.clone().with_texture(texture.clone())?,
                None => light.clone(),
            });
        }
        let usual_ambient = (!lighting.lights.is_empty()).then_some(AMBIENT);
        lighting.set_ambient(self.ambient.map(|ambient| ambient as f32).or(usual_ambient))?;
        lighting.set_exposure(self.exposure as f32)?;
        lighting.background = self.background.as_deref().map(background).transpose()?.unwrap_or_default();
        let mut options = Options::default().with_ssao(self.ssao);
        (options.antialias, options.unlit) = (self.antialias, self.unlit);
        Ok(options)
    }

    /// The same, with their shadows.
    pub(crate) fn apply(&self, scene: &mut Scene, up: Up) -> anyhow::Result<Options> {
        let options = self.apply_without_shadows(scene)?;
        if self.shadows {
            scene.lighting.cast_shadows(up);
        }
        Ok(options)
    }
}
