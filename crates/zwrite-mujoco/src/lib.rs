//! MuJoCo's abstract scene, `mjvScene`, with the look of MuJoCo's own OpenGL renderer.
//!
//! Nothing here links to MuJoCo. A caller uploads a model's [`Assets`] once, copies each frame's geoms and lights into a
//! [`Description`], and gets a [`View`], which no later change reaches.
//!
//! | Module | Job |
//! |---|---|
//! | `description` | What MuJoCo says of one frame, as plain data |
//! | `tessellation` | The triangles of spheres, boxes and planes, which decide where light is worked out |
//! | `meshes`, `height_field` | The triangles of a model's own shapes |
//! | `assets` | Keeps those, and the model's textures |
//! | `parts`, `textures` | The posed meshes that each type of geom is made of, and how a texture lies on it |
//! | `capture` | A whole frame as a fixed-function scene |
//! | `view` | That scene's pixels, in MuJoCo's forms |

mod assets;
mod capture;
mod description;
mod error;
mod height_field;
mod meshes;
mod parts;
mod tessellation;
mod textures;
mod view;

pub use assets::{Assets, TextureData, TextureKind};
pub use description::{
    Camera, Description, Flags, Flexes, Geom, GeomKind, Light, LightKind, Quality, Settings, Skins, TextureUse,
};
pub use error::Error;
pub use height_field::HeightField;
pub use meshes::MeshData;
pub use view::{Images, View};
