//! What a [`Framebuffer`](zwrite_raster::pipeline::Framebuffer) needs beyond triangles in clip space: projections,
//! textures, points, lines, sprites and whole scenes.

mod primitives;
mod projection;
mod scene;
mod textured;

pub use primitives::{Sprites, lines, pixel_position};
pub use projection::Projection;
pub use scene::scene_draws;
pub use textured::{Sampler, Textured};
