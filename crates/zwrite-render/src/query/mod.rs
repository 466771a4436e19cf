//! Questions about what can be seen, beside the images themselves.

mod boxes;
mod empty;
mod masks;
mod points;

pub use boxes::Occluders;
pub use empty::explain_empty;
pub use masks::{InstanceMask, Sensor};
