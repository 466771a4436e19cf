//! Vertex and fragment shaders. They work on a SIMD vector of vertices or fragments at a time, and are compiled for each instruction set.

use zwrite_core::simd::{Kernel, Lanes, dispatch};
use zwrite_core::{four, parallel};
use zwrite_raster::{Barycentrics, EdgeDeltas};

/// The number of vertices that a thread takes at a time.
const CHUNK: usize = 1 << 13;

/// A vector of fragments, with `N` values interpolated from their vertices.
pub struct Fragments<'a, L: Lanes, const N: usize> {
    /// The instruction set, which makes vectors: `lanes.float(0.5)`.
    pub lanes: L,
    /// The vertices' values, interpolated with correct perspective.
    pub varyings: [L::F; N],
    /// The columns and rows of the fragments' pixels.
    pub pixel: [L::F; 2],
    /// The fragments' depths, from 0 to 1.
    pub depth: L::F,
    /// The fragments whose triangle is front-facing.
    pub front: L::M,
    /// The lanes that hold a fragment which has not been discarded.
    pub(crate) kept: L::M,
    pub(crate) barycentrics: &'a Barycentrics<L>,
    pub(crate) corner_varyings: &'a EdgeDeltas<L, N>,
}

impl<L: Lanes, const N: usize> Fragments<'_, L, N> {
    /// Drops these fragments, so that they leave no colour and no depth. The shader's `DISCARDS` must be true.
    #[inline(always)]
    pub fn discard(&mut self, which: L::M) {
        self.kept &= !which;
    }

    /// The varyings' screen-space derivatives: their rates of change per pixel to the right, and per pixel down.
    #[inline(always)]
    pub fn slopes(&self) -> [[L::F; N]; 2] {
        let (_, [across, down]) = self.barycentrics.with_derivatives(self.pixel);
        [self.corner_varyings.change(across), self.corner_varyings.change(down)]
    }
}

/// Colours fragments that have passed the depth test.
pub trait FragmentShader<const N: usize>: Sync {
    /// Whether the shader calls [`Fragments::discard`]. Depth is then written after shading, not before.
    const DISCARDS: bool = false;

    /// Returns the fragments' red, green, blue and alpha, from 0 to 1.
    ///
    /// Mark an implementation `#[inline(always)]`, or it runs without vector instructions.
    fn shade<L: Lanes>(&self, fragments: &mut Fragments<L, N>) -> [L::F; 4];
}

/// Gouraud shading: the fragment shader that shows the vertices' interpolated colours.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gouraud;

impl FragmentShader<4> for Gouraud {
    #[inline(always)]
    fn shade<L: Lanes>(&self, fragments: &mut Fragments<L, 4>) -> [L::F; 4] {
        fragments.varyings
    }
}

/// Turns vertices of `IN` numbers into a position in clip space and `OUT` varyings.
pub trait VertexShader<const IN: usize, const OUT: usize>: Sync {
    /// Returns the vertices' positions in clip space, and their varyings.
    ///
    /// Mark an implementation `#[inline(always)]`, or it runs without vector instructions.
    fn shade<L: Lanes>(&self, lanes: L, vertices: [L::F; IN]) -> ([L::F; 4], [L::F; OUT]);
}

/// A 4×4 matrix, row by row, takes points to clip space.
impl VertexShader<3, 0> for [[f32; 4]; 4] {
    #[inline(always)]
    fn shade<L: Lanes>(&self, _: L, [x, y, z]: [L::F; 3]) -> ([L::F; 4], [L::F; 0]) {
        (four!(i => x * self[i][0] + y * self[i][1] + z * self[i][2] + self[i][3]), [])
    }
}

/// The points' positions in clip space under a 4×4 matrix, which is given row by row.
pub fn transform(matrix: &[[f32; 4]; 4], points: &[[f32; 3]]) -> Vec<[f32; 4]> {
    shade_vertices(matrix, points).0
}

/// Runs a vertex shader on all cores, and gives the positions and the varyings.
pub fn shade_vertices<const IN: usize, const OUT: usize>(
    shader: &impl VertexShader<IN, OUT>,
    vertices: &[[f32; IN]],
) -> (Vec<[f32; 4]>, Vec<[f32; OUT]>) {
    let mut positions = vec![[0.0; 4]; vertices.len()];
    let mut varyings = vec![[0.0; OUT]; vertices.len()];
    let chunks = vertices.chunks(CHUNK).zip(positions.chunks_mut(CHUNK)).zip(varyings.chunks_mut(CHUNK));
    parallel::for_each(chunks, |((vertices, positions), varyings)| {
        dispatch(ShadeVertices { shader, vertices, positions, varyings })
    });
    (positions, varyings)
}

/// The kernel that runs a vertex shader on one chunk of vertices.
struct ShadeVertices<'a, S, const IN: usize, const OUT: usize> {
    shader: &'a S,
    vertices: &'a [[f32; IN]],
    positions: &'a mut [[f32; 4]],
    varyings: &'a mut [[f32; OUT]],
}

impl<S: VertexShader<IN, OUT>, const IN: usize, const OUT: usize> Kernel for ShadeVertices<'_, S, IN, OUT> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        for ((vertices, positions), varyings) in
            self.vertices.chunks(L::N).zip(self.positions.chunks_mut(L::N)).zip(self.varyings.chunks_mut(L::N))
        {
            // The spare lanes of the last vector repeat the last vertex.
            let inputs = l.gather(
                #[inline(always)]
                |lane| vertices[lane.min(vertices.len() - 1)],
            );
            let (shaded_positions, shaded_varyings) = self.shader.shade(l, inputs);
            for lane in 0..vertices.len() {
                positions[lane] = four!(i => shaded_positions[i][lane]);
                for k in 0..OUT {
                    varyings[lane][k] = shaded_varyings[k][lane];
                }
            }
        }
    }
}
