//! One draw: its triangles, shader and state, and its work on one tile.

use std::borrow::Cow;

use zwrite_core::Compare;
use zwrite_core::geometry::{MAX_TRIANGLES, largest_index};
use zwrite_raster::{DepthTest, Frustum, Grids, OrderedSink, Rect, Run, Tile, Triangles};

use crate::error::PipelineError;
use crate::paint::{PaintContext, Painter, ShaderPainter};
use crate::shader::{FragmentShader, Gouraud};
use crate::state::State;
use crate::stats::DrawStats;

/// The depths that triangles are clipped to under depth clamping: finite, but too far apart to cut a real triangle.
const UNCLIPPED_DEPTHS: [f32; 2] = [-1e30, 1e30];

/// Triangles in clip space, with their shading and state. Triangles that are not finite are skipped.
pub struct Draw<'a> {
    positions: Cow<'a, [[f32; 4]]>,
    faces: Cow<'a, [[u32; 3]]>,
    painter: Option<Box<dyn Painter + 'a>>,
    /// The fixed-function state that the triangles are drawn in.
    pub state: State,
}

impl<'a> Draw<'a> {
    /// A draw of triangles with no colour, which can change only depth.
    pub fn new(
        positions: impl Into<Cow<'a, [[f32; 4]]>>,
        faces: impl Into<Cow<'a, [[u32; 3]]>>,
    ) -> Result<Self, PipelineError> {
        let positions = positions.into();
        let faces = faces.into();
        Self::check_indices("faces", faces.as_flattened(), positions.len())?;
        if faces.len() > MAX_TRIANGLES {
            return Err(PipelineError::TooManyTriangles);
        }
        Ok(Self { positions, faces, painter: None, state: State::OPAQUE })
    }

    /// Checks that every index names one of `vertices` vertices. If not, the error is
    /// [`IndexOutOfRange`](PipelineError::IndexOutOfRange), with the largest index and this `name` for the list.
    pub fn check_indices(name: &'static str, indices: &[u32], vertices: usize) -> Result<(), PipelineError> {
        let index = largest_index(indices);
        if index as usize >= vertices && !indices.is_empty() {
            Err(PipelineError::IndexOutOfRange { name, index, vertices })
        } else {
            Ok(())
        }
    }

    /// Gives each vertex an RGBA colour from 0 to 1, which is interpolated across its triangles.
    pub fn with_colors(self, colors: impl Into<Cow<'a, [[f32; 4]]>>) -> Result<Self, PipelineError> {
        self.shaded_by("colors", Gouraud, colors.into())
    }

    /// Gives the draw a fragment shader, and `N` varyings at each vertex for it.
    pub fn with_shader<const N: usize>(
        self,
        shader: impl FragmentShader<N> + Send + 'a,
        varyings: impl Into<Cow<'a, [[f32; N]]>>,
    ) -> Result<Self, PipelineError> {
        self.shaded_by("varyings", shader, varyings.into())
    }

    /// Sets the shader. `name` is what an error calls the varyings.
    fn shaded_by<const N: usize>(
        self,
        name: &'static str,
        shader: impl FragmentShader<N> + Send + 'a,
        varyings: Cow<'a, [[f32; N]]>,
    ) -> Result<Self, PipelineError> {
        if varyings.len() != self.positions.len() {
            return Err(PipelineError::Length { name, given: varyings.len(), expected: self.positions.len() });
        }
        Ok(Self { painter: Some(Box::new(ShaderPainter { shader, varyings })), ..self })
    }

    /// Returns this draw in another state.
    #[must_use]
    pub fn with_state(self, state: State) -> Self {
        Self { state, ..self }
    }

    /// The triangles as the rasteriser takes them, for a framebuffer of this size.
    pub(crate) fn triangles(&self, size: [usize; 2]) -> Triangles<'_> {
        let [width, height] = size.map(|side| side as f32);
        let image = Rect::of_size(size);
        let scissor = self.state.scissor.map_or(Some(image), |scissor| scissor.within(image));
        let clip_depths = if self.state.depth_clamp { UNCLIPPED_DEPTHS } else { [0.0, 1.0] };
        Triangles {
            positions: &self.positions,
            faces: if scissor.is_some() { &self.faces } else { &[] },
            // The viewport transform flips y, and puts pixel centres at whole numbers.
            viewport: [[width / 2.0, (width - 1.0) / 2.0], [-height / 2.0, (height - 1.0) / 2.0]],
            exact: None,
            frustum: Frustum::new(size, clip_depths, 0.0),
            cull: self.state.cull,
            scissor: scissor.unwrap_or(image),
        }
    }

    pub(crate) fn writes_depth(&self) -> bool {
        self.state.depth_test && self.state.depth_write
    }

    pub(crate) fn writes_color(&self) -> bool {
        self.painter.is_some() && self.state.writes_color()
    }

    /// Draws the `triangles` that are `binned` to one tile. The tile holds depths times `steps`, or floats if that is 0.
    pub(crate) fn draw_tile(
        &self,
        triangles: &Triangles,
        binned: &[[u32; 2]],
        steps: f32,
        tile: &mut Tile,
    ) -> DrawStats {
        let compare = if self.state.depth_test { self.state.compare } else { Compare::Always };
        let test = DepthTest { compare, write: self.writes_depth(), range: [0.0, 1.0], steps, bias: self.state.bias };
        let painter = self.painter.as_ref().filter(|painter| self.writes_color() || painter.discards());
        let discards = painter.is_some_and(|painter| painter.discards());
        let early_test = if discards { test_before_discard(test) } else { test };

        let rect = tile.rect;
        let mut painted = DrawStats::default();
        let mut paint = |runs: &mut [Run], grids: &mut Grids| {
            if let Some(painter) = painter {
                painted += painter.paint(&PaintContext { triangles, state: &self.state, test }, runs, grids.tile(0));
            }
        };
        let mut sink = OrderedSink::new(tile, early_test, if painter.is_some() { Some(&mut paint) } else { None });
        triangles.draw(0, binned, rect, &mut sink);
        let passed = sink.finish();
        if painter.is_some() { painted } else { DrawStats { passed, shaded: 0 } }
    }
}

/// The early-Z test ahead of a shader that discards, after which the real `test` is made. It writes nothing, and may
/// reject only fragments that no pending write could let pass. Under `NotEqual`, any write could.
fn test_before_discard(test: DepthTest) -> DepthTest {
    let compare = if test.compare == Compare::NotEqual { Compare::Always } else { test.compare };
    DepthTest { compare, write: false, ..test }
}

impl std::fmt::Debug for Draw<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Draw({} triangles, {:?})", self.faces.len(), self.state)
    }
}
