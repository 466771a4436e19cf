//! Scenes to images: first which triangle each pixel sees, then one step from that to every output.

mod error;
mod facet;
mod frame;
mod options;
mod output;
mod render;
mod resolve;
mod snapshot;
mod stream;
mod target;

pub use error::RenderError;
pub use frame::{Frame, Stats};
pub use options::Options;
pub use output::{Element, Output};
pub use render::Render;
pub use snapshot::{Shot, Snapshot};
pub use stream::Stream;
pub use target::Target;
