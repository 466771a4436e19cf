//! `InstanceMask`: one object's masks, counts and boxes in one view.

use pyo3::prelude::*;

use crate::guard::guarded;
use crate::object::Object;
use crate::{Any, arrays};

type Box4 = (i64, i64, i64, i64);

/// One object in one view, as Scene.instance_masks gives it.
///
/// The masks are cropped: image[instance.slices] is the part that they cover. The counts and boxes are BOP's. A box is
/// x, y, and the greatest less the least of each, or four -1s when nothing is visible.
#[pyclass(module = "zwrite", frozen)]
pub(crate) struct InstanceMask {
    pub scene: Py<crate::scene::Scene>,
    pub own: zwrite::InstanceMask,
}

impl InstanceMask {
    fn image<'py>(&self, py: Python<'py>, mask: &[bool]) -> PyResult<Any<'py>> {
        guarded(|| arrays::owned(py, mask.to_vec(), &[self.own.rect.height, self.own.rect.width]))
    }
}

#[pymethods]
impl InstanceMask {
    /// The object.
    #[getter]
    fn object(&self, py: Python) -> Object {
        Object { scene: self.scene.clone_ref(py), key: self.own.key }
    }

    /// Its ID.
    #[getter]
    fn id(&self) -> u32 {
        self.own.id
    }

    /// The rows and columns of the image that the masks cover.
    #[getter]
    fn slices<'py>(&self, py: Python<'py>) -> PyResult<(Any<'py>, Any<'py>)> {
        let slice =
            |range: std::ops::Range<usize>| py.get_type::<pyo3::types::PySlice>().call1((range.start, range.end));
        Ok((slice(self.own.rect.rows())?, slice(self.own.rect.columns())?))
    }

    /// Where it would be if it were alone.
    #[getter]
    fn mask<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.image(py, &self.own.mask)
    }

    /// Where it is visible.
    #[getter]
    fn mask_visib<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.image(py, &self.own.mask_visib)
    }

    /// Its pixels when alone on a canvas three times as wide and high as the image.
    #[getter]
    fn px_count_all(&self) -> usize {
        self.own.px_count_all
    }

    /// The pixels of mask where the sensor has depth, or all of them without a sensor.
    #[getter]
    fn px_count_valid(&self) -> usize {
        self.own.px_count_valid
    }

    /// The pixels of mask_visib.
    #[getter]
    fn px_count_visib(&self) -> usize {
        self.own.px_count_visib
    }

    /// The share of it that is visible.
    #[getter]
    fn visib_fract(&self) -> f64 {
        self.own.visib_fract()
    }

    /// The box of all its pixels, which may reach outside the image.
    #[getter]
    fn bbox_obj(&self) -> Box4 {
        self.own.bbox_obj.into()
    }

    /// The box of its visible pixels.
    #[getter]
    fn bbox_visib(&self) -> Box4 {
        self.own.bbox_visib.into()
    }

    fn __repr__(&self) -> String {
        format!(
            "<zwrite.InstanceMask of object {}: {} of {} pixels visible>",
            self.own.id, self.own.px_count_visib, self.own.px_count_all
        )
    }
}
