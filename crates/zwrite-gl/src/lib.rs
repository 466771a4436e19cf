//! A framebuffer with a GPU's depth state, blending and programmable shading.
//!
//! Positions are in clip space as in Direct3D and WebGPU: y up, 0 ≤ z ≤ w, counter-clockwise in front. Results are
//! those of drawing the triangles one at a time in the order given, on any number of threads.
//!
//! A [`Framebuffer`] bins each [`Draw`] to tiles, and `zwrite-raster` clips, covers and depth-tests its triangles. Then
//! `paint` interpolates and shades the fragments that pass, `blend` merges their colours, and `storage` keeps the depths.

mod blend;
mod draw;
mod error;
mod framebuffer;
mod paint;
mod primitives;
mod projection;
mod scene;
mod shader;
mod state;
mod stats;
mod storage;
mod stored_tile;
mod textured;

pub use draw::Draw;
pub use error::PipelineError;
pub use framebuffer::Framebuffer;
pub use primitives::{Sprites, lines, pixel_position};
pub use projection::Projection;
pub use scene::scene_draws;
pub use shader::{FragmentShader, Fragments, Gouraud, VertexShader, shade_vertices, transform};
pub use state::{Blend, State};
pub use stats::DrawStats;
pub use storage::{ClearPolicy, DepthStorage};
pub use textured::{Sampler, Textured};
