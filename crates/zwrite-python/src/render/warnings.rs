//! What the user should hear of a view.

use pyo3::prelude::*;
use zwrite::{Cull, Options, Shot, Stats};

use crate::errors::warn;
use crate::scene::Scene;

/// Passes on a view's warnings, and says why it is empty if it is the scene's first such view.
pub(super) fn report(scene: &Bound<Scene>, shot: &Shot, stats: &Stats, options: &Options) -> PyResult<()> {
    warn(scene.py(), &stats.warnings)?;
    let leaves_out = options.layer != 0 || options.backdrop.is_some() || options.cull != Cull::None;
    if stats.covered_pixels > 0 || leaves_out || scene.borrow().explained {
        return Ok(());
    }
    scene.borrow_mut().explained = true;
    let mut posed = Scene::copy_of(scene);
    for &(key, pose) in &shot.poses {
        if let Some(object) = posed.get_mut(key) {
            object.pose = pose;
        }
    }
    warn(scene.py(), zwrite::explain_empty(&posed, &shot.camera).as_slice())
}
