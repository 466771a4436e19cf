//! A frame's array, lent to Rust as bytes to write.

use numpy::{PyArrayDyn, PyReadwriteArrayDyn, PyUntypedArray, prelude::*};
use pyo3::intern;
use pyo3::prelude::*;
use zwrite::{Element, Output};

use crate::Any;
use crate::errors::OrRaise;

/// An array that no other render can write meanwhile.
pub(crate) enum Writable<'py> {
    Bytes(PyReadwriteArrayDyn<'py, u8>),
    U32(PyReadwriteArrayDyn<'py, u32>),
    I32(PyReadwriteArrayDyn<'py, i32>),
    F32(PyReadwriteArrayDyn<'py, f32>),
}

impl<'py> Writable<'py> {
    pub(super) fn new(output: Output, array: &Bound<'py, PyUntypedArray>) -> PyResult<Self> {
        fn borrow<'py, T: numpy::Element>(array: &Any<'py>) -> PyResult<PyReadwriteArrayDyn<'py, T>> {
            array.cast::<PyArrayDyn<T>>()?.try_readwrite().or_raise_for("out")
        }
        let py = array.py();
        Ok(match output.element() {
            Element::Bool => Self::Bytes(borrow(&array.call_method1(intern!(py, "view"), (numpy::dtype::<u8>(py),))?)?),
            Element::U8 => Self::Bytes(borrow(array)?),
            Element::U32 => Self::U32(borrow(array)?),
            Element::I32 => Self::I32(borrow(array)?),
            Element::F32 => Self::F32(borrow(array)?),
        })
    }

    pub(crate) fn bytes(&mut self) -> PyResult<&mut [u8]> {
        Ok(match self {
            Self::Bytes(array) => array.as_slice_mut()?,
            Self::U32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
            Self::I32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
            Self::F32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
        })
    }
}
