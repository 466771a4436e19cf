//! A framebuffer with a GPU's depth state, blending and programmable shading.
//!
//! Positions are in clip space as in Direct3D and WebGPU: y up, 0 ≤ z ≤ w, counter-clockwise in front. Results are
//! those of drawing the triangles one at a time in the order given, on any number of threads.

mod draw;
mod error;
mod framebuffer;
mod paint;
mod primitives;
mod projection;
mod scene;
mod shader;
mod state;
mod storage;
mod textured;

pub use draw::{Draw, DrawStats};
pub use error::PipelineError;
pub use framebuffer::Framebuffer;
pub use primitives::{Sprites, lines, pixel_position};
pub use projection::Projection;
pub use scene::scene_draws;
pub use shader::{FragmentShader, Fragments, Gouraud, VertexShader, shade_vertices, transform};
pub use state::{Blend, State};
pub use storage::{ClearPolicy, DepthStorage};
pub use textured::{Sampler, Textured};
