//! Scenes to images: first which triangle each sample sees, by any method, then one shared step from that to every
//! output and to lit colour.
//!
//! The folders are the stages, and import only those before them in this list.
//!
//! | Folder | Job |
//! |---|---|
//! | `request` | What a caller asks for, and what comes back |
//! | `resources` | A renderer's threads and caches |
//! | `snapshot` | A scene at one moment, and the BVH over its objects |
//! | `view` | What the views of a call share, and one view's objects in camera axes |
//! | `camera` | Each tile's rays, through a pinhole or a lens |
//! | `lighting`, `shading` | Lights and the lookup of shadows; materials, textures and the BRDF |
//! | `visibility` | Which triangle each sample sees, and the blended ones in front of it |
//! | `gbuffer`, `color` | The geometry outputs; colour, with blending and the MSAA resolve |
//! | `deferred` | One view, tile by tile, through all of those |
//! | `prepass` | The pages of shadow maps and ambient occlusion, which are views themselves |
//! | `fixed_function` | A view with OpenGL's old lighting, a mirror and hard shadows, through the same stages |
//! | `classic`, `query` | The painter's algorithm, BSP trees and scanlines; questions about points, boxes and masks |
//! | `renderer` | Whole calls |

mod camera;
mod classic;
mod color;
mod composite;
mod deferred;
mod fixed_function;
mod gbuffer;
mod lighting;
mod prepass;
mod query;
mod renderer;
mod request;
mod resources;
mod shading;
mod snapshot;
mod vector;
mod view;
mod visibility;

pub use classic::Survey;
pub use color::sample_offsets;
pub use composite::composite;
pub use fixed_function::{FixedView, render_fixed_function};
pub use query::boxes::Occluders;
pub use query::empty::explain_empty;
pub use query::masks::{InstanceMask, Sensor};
pub use renderer::scene_calls::Render;
pub use renderer::stream::Stream;
pub use renderer::{Renderer, RendererSettings};
pub use request::error::{CompositeError, FrameLayout, RenderError};
pub use request::frame::{Frame, Stats};
pub use request::method::Method;
pub use request::options::{Backdrop, Options};
pub use request::output::{Element, Output};
pub use request::shot::Shot;
pub use request::target::Target;
pub use shading::texture::{TextureCoordinates, sample_texture};
pub use snapshot::Snapshot;
