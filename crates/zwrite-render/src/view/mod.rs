//! A scene made ready for one view.

pub(crate) mod prepared;
pub(crate) mod view_scene;
