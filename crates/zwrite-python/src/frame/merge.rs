//! Frames merged by depth.

use pyo3::prelude::*;
use zwrite_core::memory;

use super::{Frame, Stats};
use crate::Any;
use crate::arrays::{ANY, Numbers, shape_text};
use crate::errors::{OrRaise, bad_value};
use crate::guard::guarded;

/// Merge frames of separately rendered parts: the nearest wins, and at a tie the earlier frame.
///
/// They must be of one size, with the same outputs, among them depth or distance. If two show the same object ID, that
/// is an error, unless id_offsets gives a number for each frame to add to its IDs.
#[pyfunction]
#[pyo3(signature = (frames, id_offsets = None))]
pub(crate) fn composite(py: Python, frames: Vec<PyRef<Frame>>, id_offsets: Option<&Any>) -> PyResult<Frame> {
    guarded(|| {
        let offsets: Option<Vec<u32>> = match id_offsets {
            Some(offsets) => Some(Numbers::new("id_offsets", offsets)?.shaped(&[&[ANY]])?.indices()?),
            None => None,
        };
        let Some(first) = frames.first() else { bad_value!("there are no frames to composite") };
        let size = first.size(py)?;
        let outputs = first.held();
        for frame in &frames {
            let other = frame.size(py)?;
            if other != size {
                bad_value!("frames must be of one size, not {} and {}", shape_text(&size), shape_text(&other));
            }
        }

        let merged = Frame::empty(py, &outputs, &size)?;
        let mut arrays = merged.writable(py, &outputs)?;
        let mut covered_pixels = 0;
        for view in 0..first.batch(py)?.unwrap_or(1) {
            let parts = frames.iter().map(|frame| frame.view(py, view)).collect::<PyResult<Vec<_>>>()?;
            let parts: Vec<_> = parts.iter().collect();
            let whole = py.detach(|| zwrite::composite(&parts, offsets.as_deref())).or_raise()?;
            for (bytes, array) in outputs.iter().filter_map(|&output| whole.bytes(output)).zip(&mut arrays) {
                memory::copy(&mut array.bytes()?[view * bytes.len()..][..bytes.len()], bytes);
            }
            covered_pixels += whole.stats.covered_pixels;
        }
        let mut stats: Stats = frames.iter().map(|frame| frame.stats()).sum();
        stats.covered_pixels = covered_pixels;
        merged.set_stats(stats);
        Ok(merged)
    })
}
