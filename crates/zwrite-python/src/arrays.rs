//! NumPy arrays in and out. Any numeric type, order and stride is accepted.

use bytemuck::Pod;
use numpy::{Element, PyArray1, PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArray, prelude::*};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::{intern, types::PyModule};

use crate::errors::{OrRaise, bad_value};

/// Stands for any length in a shape.
pub(crate) const ANY: usize = usize::MAX;

pub(crate) fn numpy(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import(intern!(py, "numpy"))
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
        // An empty list stands for no rows.
        self.shape().len() == shape.len() && self.shape().iter().zip(shape).all(fits)
            || self.shape() == [0] && shape.len() == 2 && shape[0] == ANY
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

    /// Lends its values, row by row, as `T`. They are copied only if they are not laid out so already.
    pub(crate) fn with<T: Element, R>(&self, work: impl FnOnce(&[T]) -> R) -> PyResult<R> {
        let py = self.array.py();
        let ready = self
            .array
            .cast::<PyArrayDyn<T>>()
            .ok()
            .filter(|array| array.is_c_contiguous() && array.data().is_aligned());
        let array: PyReadonlyArrayDyn<T> = match ready {
            Some(array) => array.try_readonly()?,
            None => {
                numpy(py)?.call_method1(intern!(py, "require"), (&self.array, T::get_dtype(py), "CA"))?.extract()?
            }
        };
        Ok(work(array.as_slice()?))
    }

    /// A copy of its values, in groups such as `[f32; 3]`.
    pub(crate) fn to_vec<T: Element + Pod, Group: Pod>(&self) -> PyResult<Vec<Group>> {
        self.with(|values: &[T]| zwrite::internal::memory::concat(&[bytemuck::cast_slice(values)]))
    }

    /// Its values as indices, in groups. Floats will do if they are whole.
    pub(crate) fn indices<Group: Pod>(&self) -> PyResult<Vec<Group>> {
        if self.is::<u32>() {
            return self.to_vec::<u32, _>();
        }
        let indices = if self.is_float() {
            self.with(|values: &[f64]| narrowed(values, |value| value as u32, f64::from))?
        } else {
            self.with(|values: &[i64]| narrowed(values, |value| value as u32, i64::from))?
        };
        Ok(bytemuck::cast_vec(
            indices.map_err(|bad| format!("{} holds {bad}, which is no index", self.name)).or_raise()?,
        ))
    }
}

/// The values as `u32`, or the first that is not one.
fn narrowed<T: Copy + PartialEq + ToString>(
    values: &[T],
    narrow: fn(T) -> u32,
    widen: fn(u32) -> T,
) -> Result<Vec<u32>, String> {
    match values.iter().find(|&&value| widen(narrow(value)) != value) {
        Some(bad) => Err(bad.to_string()),
        None => Ok(values.iter().map(|&value| narrow(value)).collect()),
    }
}

pub(crate) fn shape_text(shape: &[usize]) -> String {
    let sides: Vec<_> = shape.iter().map(|&side| if side == ANY { "N".into() } else { side.to_string() }).collect();
    format!("({}{})", sides.join(", "), if shape.len() == 1 { "," } else { "" })
}

/// An N×N matrix, row by row.
pub(crate) fn matrix<const N: usize>(name: &str, value: &Bound<PyAny>) -> PyResult<[[f64; N]; N]> {
    Ok(Numbers::new(name, value)?.shaped(&[&[N, N]])?.to_vec::<f64, _>()?[0])
}

/// N numbers.
pub(crate) fn vector<const N: usize>(name: &str, value: &Bound<PyAny>) -> PyResult<[f64; N]> {
    Ok(Numbers::new(name, value)?.shaped(&[&[N]])?.to_vec::<f64, _>()?[0])
}

/// A new array that takes over `values`.
pub(crate) fn owned<'py, T: Element>(py: Python<'py>, values: Vec<T>, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
    Ok(PyArray1::from_vec(py, values).reshape(shape)?.into_any())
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
