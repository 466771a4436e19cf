//! Rust's errors as Python's exceptions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Turns an error about a value into a `ValueError`.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
    /// The same, saying which argument is at fault.
    fn or_raise_for(self, argument: &str) -> PyResult<T>;
}

impl<T, E: std::fmt::Display> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn or_raise_for(self, argument: &str) -> PyResult<T> {
        self.map_err(|error| format!("{argument}: {error}")).or_raise()
    }
}

/// Returns a `ValueError` with a formatted message.
macro_rules! bad_value {
    ($($message:tt)*) => { return Err(pyo3::exceptions::PyValueError::new_err(format!($($message)*))) };
}

/// Returns a `TypeError` that says what an argument must be, and what it is.
macro_rules! bad_type {
    ($name:expr, $expected:expr, $value:expr) => {
        return Err(pyo3::exceptions::PyTypeError::new_err(format!(
            "{} must be {}, not {}",
            $name,
            $expected,
            $value.get_type().name()?
        )))
    };
}

pub(crate) use {bad_type, bad_value};
