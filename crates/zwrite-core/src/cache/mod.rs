//! What is worked out once and used again.

mod identity;
mod lazy;
mod store;

pub use identity::{Identity, WeakIdentity};
pub use lazy::{Latest, Lazy};
pub use store::{Cache, Entry};
