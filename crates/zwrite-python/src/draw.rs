//! `Draw`, and the arguments that all of a framebuffer's draws share.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use zwrite::Rect;
use zwrite::pipeline::{self, Sampler, State, Textured};

use crate::arguments::{choice, each_keyword};
use crate::arrays::{ANY, Numbers, pixels, vector};
use crate::errors::{OrRaise, bad_value};
use crate::guard::guarded;
use crate::{Any, colors, material};

/// Counts from a draw. passed is also its occlusion query.
#[pyclass(module = "zwrite", frozen, get_all, eq)]
#[derive(PartialEq)]
pub(crate) struct DrawStats {
    /// Fragments that passed the depth test.
    passed: u64,
    /// Fragments that were shaded: none with colour off.
    shaded: u64,
}

impl From<pipeline::DrawStats> for DrawStats {
    fn from(pipeline::DrawStats { passed, shaded }: pipeline::DrawStats) -> Self {
        Self { passed, shaded }
    }
}

#[pymethods]
impl DrawStats {
    fn __repr__(&self) -> String {
        format!("DrawStats(passed={}, shaded={})", self.passed, self.shaded)
    }
}

/// The state that keywords describe, over a default one.
pub(crate) fn state(mut state: State, keywords: Option<&Bound<PyDict>>) -> PyResult<State> {
    each_keyword(keywords, |key, value| {
        match key {
            "depth_test" => state.depth_test = value.is_truthy()?,
            "compare" => state.compare = choice(key, &value.to_string())?,
            "depth_write" => state.depth_write = value.is_truthy()?,
            "color_write" if value.hasattr("__len__")? => {
                state.color_write = vector(key, value)?.map(|written| written != 0.0)
            }
            "color_write" => state.color_write = [value.is_truthy()?; 4],
            "blend" => state.blend = Some(choice(key, &value.to_string())?),
            "cull" => state.cull = choice(key, &value.to_string())?,
            "bias" => state.bias = vector(key, value)?.map(|bias| bias as f32),
            "depth_clamp" => state.depth_clamp = value.is_truthy()?,
            "scissor" => {
                let [x, y, width, height] = pixels(key, value)?;
                state.scissor = Some(Rect { x, y, width, height });
            }
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    Ok(state)
}

pub(crate) fn positions(value: &Any) -> PyResult<Vec<[f32; 4]>> {
    Numbers::new("positions", value)?.shaped(&[&[ANY, 4]])?.to_vec::<f32, _>()
}

pub(crate) fn colors_or_white(colors: Option<&Any>) -> PyResult<Vec<[f32; 4]>> {
    colors.map_or(Ok(vec![[1.0; 4]]), |colors| colors::plain("colors", colors))
}

/// The width and height of each sprite, or of all.
pub(crate) fn sprite_sizes(size: Option<&Any>) -> PyResult<Vec<[f32; 2]>> {
    let Some(size) = size else { return Ok(vec![[1.0; 2]]) };
    let numbers = Numbers::new("size", size)?.shaped(&[&[], &[ANY], &[ANY, 2]])?;
    if numbers.shape().len() == 2 {
        numbers.to_vec::<f32, _>()
    } else {
        numbers.with(|sides: &[f32]| sides.iter().map(|&side| [side; 2]).collect())
    }
}

pub(crate) fn sampler(texture: &Any) -> PyResult<Sampler> {
    Sampler::new(material::map("texture", texture, false)?).or_raise()
}

/// Triangles with their colours and state, copied and checked once, for Framebuffer.submit to draw any number of times.
///
/// The arguments are those of Framebuffer.draw.
#[pyclass(module = "zwrite", frozen)]
pub(crate) struct Draw(pub pipeline::Draw<'static>);

#[pymethods]
impl Draw {
    #[new]
    #[pyo3(signature = (positions, faces, colors = None, *, uvs = None, texture = None, **state))]
    pub(crate) fn new(
        positions: &Any,
        faces: &Any,
        colors: Option<&Any>,
        uvs: Option<&Any>,
        texture: Option<&Any>,
        state: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        guarded(|| {
            let positions = self::positions(positions)?;
            let state = self::state(State::OPAQUE, state)?;
            let count = positions.len();
            let faces: Vec<[u32; 3]> = Numbers::new("faces", faces)?.shaped(&[&[ANY, 3]])?.indices()?;
            let draw = pipeline::Draw::new(positions, faces).or_raise()?.with_state(state);
            let mut colors = colors_or_white(colors)?;
            if let [color] = colors[..] {
                colors = vec![color; count];
            }
            let draw = match (uvs, texture) {
                (Some(uvs), Some(texture)) if colors.len() == count => {
                    let uvs: Vec<[f32; 2]> = Numbers::new("uvs", uvs)?.shaped(&[&[count, 2]])?.to_vec::<f32, _>()?;
                    let varyings: Vec<_> =
                        colors.iter().zip(uvs).map(|(&[r, g, b, a], [u, v])| [r, g, b, a, u, v]).collect();
                    draw.with_shader(Textured::<false>(sampler(texture)?), varyings)
                }
                (Some(_), None) | (None, Some(_)) => bad_value!("uvs and texture go together"),
                _ => draw.with_colors(colors),
            };
            draw.map(Self).or_raise()
        })
    }

    fn __repr__(&self) -> String {
        format!("<zwrite.{:?}>", self.0)
    }
}
