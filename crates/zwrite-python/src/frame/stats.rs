//! A frame's counts.

use pyo3::prelude::*;

use crate::pickle;

/// Counts from a render, summed over its views.
#[pyclass(module = "zwrite", frozen, get_all, eq)]
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Stats {
    /// The triangles of all visible objects.
    triangles: u64,
    /// Those of them that were not drawn because they have no area or are not finite.
    skipped: u64,
    /// Pixels where something is hit.
    pub covered_pixels: u64,
    /// Fragments that were shaded for color.
    shaded: u64,
}

impl From<&zwrite::Stats> for Stats {
    fn from(view: &zwrite::Stats) -> Self {
        [view.triangles, view.skipped, view.covered_pixels, view.shaded].into()
    }
}

impl std::iter::Sum for Stats {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            triangles: sum.triangles + part.triangles,
            skipped: sum.skipped + part.skipped,
            covered_pixels: sum.covered_pixels + part.covered_pixels,
            shaded: sum.shaded + part.shaded,
        })
    }
}

impl From<[u64; 4]> for Stats {
    fn from([triangles, skipped, covered_pixels, shaded]: [u64; 4]) -> Self {
        Self { triangles, skipped, covered_pixels, shaded }
    }
}

#[pymethods]
impl Stats {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        pickle::reduce(py, "stats", [self.triangles, self.skipped, self.covered_pixels, self.shaded])
    }

    fn __repr__(&self) -> String {
        let Self { triangles, skipped, covered_pixels, shaded } = self;
        format!("Stats(triangles={triangles}, skipped={skipped}, covered_pixels={covered_pixels}, shaded={shaded})")
    }
}
