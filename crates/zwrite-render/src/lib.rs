//! Scenes to images: first which triangle each sample sees, by any method, then one shared step from that to every
//! output and to lit colour.
//!
//! A call `prepared` what its views share. Each view is a `stage`, whose `optics` cut it into tiles. For each tile,
//! `visibility` finds the triangles, `resolve` writes the geometry outputs, and `color` has `shade` light them.

mod color;
mod composite;
mod error;
mod facet;
mod frame;
mod lens;
mod light;
mod limits;
mod looks;
mod methods;
mod optics;
mod options;
mod output;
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
pub use methods::{Method, Survey};
pub use options::{Backdrop, Options};
pub use output::{Element, Output};
pub use query::{InstanceMask, Occluders, Sensor, explain_empty};
pub use render::Render;
pub use snapshot::{Shot, Snapshot};
pub use stream::Stream;
pub use target::Target;
