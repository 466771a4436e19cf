//! What there is to draw: meshes, the objects that pose them, materials, lights and cameras.
//!
//! Everything is checked as it is made, so drawing it cannot fail.

mod alpha_blocks;
mod camera;
mod error;
pub mod fixed_function;
mod light;
mod material;
mod merge;
mod mesh;
mod mipmaps;
mod normals;
mod object;
mod orbit;
mod picture;
mod pose;
mod scene;
pub mod srgb;
mod surface;
mod texels;
mod texture;

pub use alpha_blocks::AlphaBlocks;
pub use camera::{Axes, Camera, Lens, LensModel, PixelOrigin, Up, look_at};
pub use error::SceneError;
pub use light::{Background, Emitter, Light, Lighting};
pub use material::{AlphaMode, Finish, Map, Mapping, Material, Slot, Wrap};
pub use mesh::{Mesh, Shape};
pub use mipmaps::Mipmaps;
pub use object::Object;
pub use orbit::orbit;
pub use picture::Picture;
pub use pose::Pose;
pub use scene::{Arrangement, ObjectKey, Revision, Scene};
pub use surface::{Attribute, Smoothing, Surface};
pub use texels::Texels;
pub use texture::{Texture, TextureError, TextureSource};
