//! NumPy arrays in and out. Any numeric type, order and stride is accepted.

use bytemuck::Pod;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDescr, PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyModule, PyTuple};
use zwrite_core::memory;

use crate::errors::bad_value;

/// Stands for any length in a shape.
pub(crate) const ANY: usize = usize::MAX;

pub(crate) fn numpy(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static NUMPY: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(NUMPY.get_or_try_init(py, || py.import("numpy").map(Bound::unbind))?.bind(py))
}

/// An argument that NumPy can view as real numbers.
pub(crate) struct Numbers<'a, 'py> {
    name: &'a str,
    array: Bound<'py, PyUntypedArray>,
}

impl<'a, 'py> Numbers<'a, 'py> {
    pub(crate) fn new(name: &'a str, value: &Bound<'py, PyAny>) -> PyResult<Self> {
        let array = match value.cast::<PyUntypedArray>() {
            Ok(array) => array.clone(),
            Err(_) => {
                let array = numpy(value.py())?.call_method1(intern!(value.py(), "asarray"), (value,));
                array.map_err(|error| PyValueError::new_err(format!("{name} is not an array: {error}")))?.cast_into()?
            }
        };
        if !b"biuf".contains(&array.dtype().kind()) {
            let found =
                if array.ndim() == 0 { value.get_type().name()?.to_string() } else { array.dtype().to_string() };
            return Err(PyTypeError::new_err(format!("{name} must hold real numbers, not {found}")));
        }
        Ok(Self { name, array })
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    pub(crate) fn has_shape(&self, shape: &[usize]) -> bool {
        let fits = |(&have, &want)| have == want || want == ANY;
        let is_list_of_no_rows = self.shape() == [0] && matches!(shape, [ANY, _]);
        is_list_of_no_rows || (self.shape().len() == shape.len() && self.shape().iter().zip(shape).all(fits))
    }

    /// Checks that it has one of `shapes`.
    pub(crate) fn shaped(self, shapes: &[&[usize]]) -> PyResult<Self> {
        if !shapes.iter().any(|shape| self.has_shape(shape)) {
            let shapes: Vec<_> = shapes.iter().map(|shape| shape_text(shape)).collect();
            bad_value!("{} must have the shape {}, not {}", self.name, shapes.join(" or "), shape_text(self.shape()));
        }
        Ok(self)
    }

    pub(crate) fn is_float(&self) -> bool {
        self.array.dtype().kind() == b'f'
    }

    pub(crate) fn is<T: Element>(&self) -> bool {
        self.array.cast::<PyArrayDyn<T>>().is_ok()
    }

    /// The array as `T`, row by row and aligned. It is copied only if it is not laid out so already.
    fn packed<T: Element>(&self) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
        if let Ok(array) = self.array.cast::<PyArrayDyn<T>>()
            && array.is_c_contiguous()
            && array.data().is_aligned()
        {
            return Ok(array.clone());
        }
        let py = self.array.py();
        Ok(numpy(py)?.call_method1(intern!(py, "require"), (&self.array, T::get_dtype(py), "CA"))?.cast_into()?)
    }

    /// Lends its values, row by row, as `T`.
    pub(crate) fn with<T: Element, R>(&self, work: impl FnOnce(&[T]) -> R) -> PyResult<R> {
        Ok(work(self.packed()?.try_into_readonly()?.as_slice()?))
    }

    /// A copy of its values. For a matrix or a vector that costs less than the bookkeeping of a loan.
    pub(crate) fn to_f64s(&self) -> PyResult<Vec<f64>> {
        Ok(self.packed()?.to_vec()?)
    }

    /// A copy of its values, in groups such as `[f32; 3]`.
    pub(crate) fn to_vec<T: Element + Pod, Group: Pod + Send + Sync>(&self) -> PyResult<Vec<Group>> {
        self.with(|values: &[T]| memory::copied(bytemuck::cast_slice(values)))
    }

    /// Its values as indices, in groups. Floats will do if they are whole.
    pub(crate) fn indices<Group: Pod + Send + Sync>(&self) -> PyResult<Vec<Group>> {
        if self.is::<u32>() {
            return self.to_vec::<u32, _>();
        }
        let indices = if self.is_float() {
            self.with(|values: &[f64]| narrowed(values, |value| value as u32, f64::from))?
        } else {
            self.with(|values: &[i64]| narrowed(values, |value| value as u32, i64::from))?
        };
        match indices {
            Ok(indices) => Ok(bytemuck::cast_vec(indices)),
            Err(bad) => bad_value!("{} holds {bad}, which is no index", self.name),
        }
    }
}

/// The values as `u32`, or the first that is not one.
fn narrowed<T: Copy + PartialEq + ToString + Sync>(
    values: &[T],
    narrow: impl Fn(T) -> u32 + Sync,
    widen: impl Fn(u32) -> T,
) -> Result<Vec<u32>, String> {
    match values.iter().find(|&&value| widen(narrow(value)) != value) {
        Some(bad) => Err(bad.to_string()),
        None => Ok(memory::mapped(values, |&value| narrow(value))),
    }
}

pub(crate) fn shape_text(shape: &[usize]) -> String {
    let sides: Vec<_> = shape.iter().map(|&side| if side == ANY { "N".into() } else { side.to_string() }).collect();
    format!("({}{})", sides.join(", "), if shape.len() == 1 { "," } else { "" })
}

/// An N×N matrix, row by row.
pub(crate) fn matrix<const N: usize>(name: &str, value: &Bound<PyAny>) -> PyResult<[[f64; N]; N]> {
    let values = Numbers::new(name, value)?.shaped(&[&[N, N]])?.to_f64s()?;
    Ok(std::array::from_fn(|row| values.as_chunks().0[row]))
}

/// N numbers.
pub(crate) fn vector<const N: usize>(name: &str, value: &Bound<PyAny>) -> PyResult<[f64; N]> {
    Ok(Numbers::new(name, value)?.shaped(&[&[N]])?.to_f64s()?.as_chunks().0[0])
}

/// N whole numbers of pixels.
pub(crate) fn pixels<const N: usize>(name: &str, value: &Bound<PyAny>) -> PyResult<[usize; N]> {
    let values: Vec<u32> = Numbers::new(name, value)?.shaped(&[&[N]])?.indices()?;
    Ok(std::array::from_fn(|i| values[i] as usize))
}

/// A new array whose values are yet to be written.
pub(crate) fn empty<'py>(shape: &[usize], element: Bound<'py, PyArrayDescr>) -> PyResult<Bound<'py, PyUntypedArray>> {
    let py = element.py();
    Ok(numpy(py)?.call_method1(intern!(py, "empty"), (PyTuple::new(py, shape)?, element))?.cast_into()?)
}

/// A new array that takes over `values`.
pub(crate) fn owned<'py, T: Element>(py: Python<'py>, values: Vec<T>, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
    Ok(PyArray1::from_vec(py, values).reshape(shape)?.into_any())
}

/// A new bytes object. Unlike `PyBytes::new`, this raises if there is no memory for it.
pub(crate) fn bytes<'py>(py: Python<'py>, values: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, values.len(), |bytes| {
        memory::copy(bytes, values);
        Ok(())
    })
}

/// A new array that cannot be written, so that a change which would be lost fails instead.
pub(crate) fn read_only<'py, T: Element + Copy, const N: usize>(
    py: Python<'py>,
    rows: &[[T; N]],
) -> PyResult<Bound<'py, PyAny>> {
    let array = owned(py, rows.as_flattened().to_vec(), &[rows.len(), N])?;
    array.call_method1(intern!(py, "setflags"), (false,))?;
    Ok(array)
}
