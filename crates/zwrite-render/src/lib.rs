//! Scenes to images: first which triangle each sample sees, by any method, then one shared step from that to every
//! output and to lit colour.
//!
//! A `batch` has `prepared` what its views share. Each view is a `stage`, which `deferred` draws in the tiles of its
//! `optics`. For each tile, `visibility` finds the triangles, `resolve` writes the geometry outputs, and `color` has
//! `shade` light them. Shadows and occlusion, in `light`, are the one loop: they are views themselves.

mod camera;
mod classic;
mod color;
mod composite;
mod deferred;
mod gbuffer;
mod lighting;
mod query;
mod renderer;
mod request;
mod shading;
mod snapshot;
mod vector;
mod view;
mod visibility;

pub use classic::Survey;
pub use composite::composite;
pub use query::boxes::Occluders;
pub use query::empty::explain_empty;
pub use query::masks::{InstanceMask, Sensor};
pub use renderer::render::Render;
pub use renderer::stream::Stream;
pub use request::error::RenderError;
pub use request::frame::{Frame, Stats};
pub use request::method::Method;
pub use request::options::{Backdrop, Options};
pub use request::output::{Element, Output};
pub use request::target::Target;
pub use shading::texture::{Coordinates, sample_one};
pub use snapshot::{Shot, Snapshot};
