//! One draw: its triangles, shader and state, and its work on one tile.

use std::borrow::Cow;

use zwrite_core::Compare;
use zwrite_core::geometry::{MAX_TRIANGLES, largest_index};
use zwrite_raster::{DepthTest, Frustum, Rect, Run, Tested, Tile, Triangles};

use crate::error::PipelineError;
use crate::paint::{Job, Painter, Shaded};
use crate::shader::{FragmentShader, Gouraud};
use crate::state::State;

/// Counts from one draw. `passed` is also its occlusion query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrawStats {
    /// Fragments that passed the depth test and were not discarded.
    pub passed: u64,
    /// Fragments that were shaded: none with colour off.
    pub shaded: u64,
}

impl std::ops::AddAssign for DrawStats {
    fn add_assign(&mut self, other: Self) {
        (self.passed, self.shaded) = (self.passed + other.passed, self.shaded + other.shaded);
    }
}

impl std::iter::Sum for DrawStats {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|stats| sum += stats);
        sum
    }
}

/// Triangles in clip space, with their shading and state. Triangles that are not finite are skipped.
pub struct Draw<'a> {
    positions: Cow<'a, [[f32; 4]]>,
    faces: Cow<'a, [[u32; 3]]>,
    painter: Option<Box<dyn Painter + 'a>>,
    /// What it does with its fragments.
    pub state: State,
}

impl<'a> Draw<'a> {
    /// Triangles with no colour, which can change only depth.
    pub fn new(
        positions: impl Into<Cow<'a, [[f32; 4]]>>,
        faces: impl Into<Cow<'a, [[u32; 3]]>>,
    ) -> Result<Self, PipelineError> {
        let (positions, faces) = (positions.into(), faces.into());
        Self::check_indices("faces", faces.as_flattened(), positions.len())?;
        if faces.len() > MAX_TRIANGLES {
            return Err(PipelineError::Senseless("a draw can have at most 2147483647 triangles"));
        }
        Ok(Self { positions, faces, painter: None, state: State::OPAQUE })
    }

    #[doc(hidden)]
    pub fn check_indices(name: &'static str, indices: &[u32], vertices: usize) -> Result<(), PipelineError> {
        let index = largest_index(indices);
        if index as usize >= vertices && !indices.is_empty() {
            Err(PipelineError::IndexOutOfRange { name, index, vertices })
        } else {
            Ok(())
        }
    }

    /// The same triangles with an RGBA colour from 0 to 1 at each vertex.
    pub fn with_colors(self, colors: impl Into<Cow<'a, [[f32; 4]]>>) -> Result<Self, PipelineError> {
        self.shaded_by("colors", Gouraud, colors.into())
    }

    /// The same triangles with a shader, and `N` numbers at each vertex for it.
    pub fn with_shader<const N: usize>(
        self,
        shader: impl FragmentShader<N> + Send + 'a,
        varyings: impl Into<Cow<'a, [[f32; N]]>>,
    ) -> Result<Self, PipelineError> {
        self.shaded_by("varyings", shader, varyings.into())
    }

    fn shaded_by<const N: usize>(
        self,
        name: &'static str,
        shader: impl FragmentShader<N> + Send + 'a,
        varyings: Cow<'a, [[f32; N]]>,
    ) -> Result<Self, PipelineError> {
        if varyings.len() != self.positions.len() {
            return Err(PipelineError::Length { name, given: varyings.len(), expected: self.positions.len() });
        }
        Ok(Self { painter: Some(Box::new(Shaded { shader, varyings })), ..self })
    }

    /// The same draw in another state.
    #[must_use]
    pub fn with_state(self, state: State) -> Self {
        Self { state, ..self }
    }

    pub(super) fn triangles(&self, size: [usize; 2]) -> Triangles<'_> {
        let ([width, height], image) = (size.map(|side| side as f32), Rect::of_size(size));
        let scissor = self.state.scissor.map_or(Some(image), |scissor| scissor.within(image));
        Triangles {
            positions: &self.positions,
            faces: if scissor.is_some() { &self.faces } else { &[] },
            viewport: [[width / 2.0, (width - 1.0) / 2.0], [-height / 2.0, (height - 1.0) / 2.0]],
            exact: None,
            frustum: Frustum::new(size, if self.state.depth_clamp { [-1e30, 1e30] } else { [0.0, 1.0] }, 0.0),
            cull: self.state.cull,
            scissor: scissor.unwrap_or(image),
        }
    }

    pub(super) fn writes_depth(&self) -> bool {
        self.state.depth_test && self.state.depth_write
    }

    pub(super) fn writes_color(&self) -> bool {
        self.painter.is_some() && self.state.color_write.contains(&true)
    }

    /// Draws those of its `triangles` that `rows` name on a tile that holds depths times `steps`.
    pub(super) fn draw(&self, triangles: &Triangles, rows: &[[u32; 2]], steps: f32, tile: &mut Tile) -> DrawStats {
        let compare = if self.state.depth_test { self.state.compare } else { Compare::Always };
        let test = DepthTest { compare, write: self.writes_depth(), range: [0.0, 1.0], steps, bias: self.state.bias };
        let painter = self.painter.as_ref().filter(|painter| self.writes_color() || painter.discards());
        // Before a shader that discards, the test can only drop what no later write could let pass.
        let early = match painter {
            Some(painter) if painter.discards() => DepthTest {
                compare: if compare == Compare::NotEqual { Compare::Always } else { compare },
                write: false,
                ..test
            },
            _ => test,
        };
        let (rect, mut stats) = (tile.rect, DrawStats::default());
        let mut paint = |runs: &mut [Run], tile: &mut Tile| {
            if let Some(painter) = painter {
                stats += painter.paint(&Job { triangles, state: &self.state, test }, runs, tile);
            }
        };
        let mut sink = Tested::new(tile, early, if painter.is_some() { Some(&mut paint) } else { None });
        triangles.draw(0, rows, rect, &mut sink);
        let passed = sink.finish();
        if painter.is_some() { stats } else { DrawStats { passed, shaded: 0 } }
    }
}

impl std::fmt::Debug for Draw<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Draw({} triangles, {:?})", self.faces.len(), self.state)
    }
}
