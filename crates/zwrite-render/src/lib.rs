//! Scenes to images: first which triangle each sample sees, by any method, then one shared step from that to every
//! output and to lit colour.
//!
//! A `batch` has `prepared` what its views share. Each view is a `stage`, which `deferred` draws in the tiles of its
//! `optics`. For each tile, `visibility` finds the triangles, `resolve` writes the geometry outputs, and `color` has
//! `shade` light them. Shadows and occlusion, in `light`, are the one loop: they are views themselves.

mod batch;
mod color;
mod composite;
mod deferred;
mod error;
mod facet;
mod frame;
mod lens;
mod light;
mod limits;
mod looks;
mod method;
mod methods;
mod optics;
mod options;
mod output;
mod peel;
pub mod pipeline;
mod prepared;
mod query;
mod render;
mod resolve;
mod shade;
mod sieve;
mod snapshot;
mod stage;
mod stream;
mod target;
mod vector;
mod visibility;

pub use composite::composite;
pub use error::RenderError;
pub use frame::{Frame, Stats};
pub use method::Method;
pub use methods::Survey;
pub use options::{Backdrop, Options};
pub use output::{Element, Output};
pub use query::{InstanceMask, Occluders, Sensor, explain_empty};
pub use render::Render;
pub use snapshot::{Shot, Snapshot};
pub use stream::Stream;
pub use target::Target;
