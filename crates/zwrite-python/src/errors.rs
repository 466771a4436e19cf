//! Rust's errors as Python's exceptions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use zwrite_core::out_of_memory::OutOfMemory;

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

pyo3::create_exception!(
    zwrite,
    ReadError,
    pyo3::exceptions::PyOSError,
    "A file is there, but is unreadable, damaged, ambiguous or past a limit."
);
pyo3::create_exception!(
    zwrite,
    ZwriteWarning,
    pyo3::exceptions::PyUserWarning,
    "Something was left out, or nothing was drawn."
);

pub(crate) fn memory_error(error: OutOfMemory) -> PyErr {
    pyo3::exceptions::PyMemoryError::new_err(error.to_string())
}

pub(crate) fn render_error(error: zwrite::RenderError) -> PyErr {
    match error {
        zwrite::RenderError::OutOfMemory(error) => memory_error(error),
        other => PyValueError::new_err(other.to_string()),
    }
}

pub(crate) fn read_error(error: zwrite::ReadError) -> PyErr {
    match error {
        zwrite::ReadError::NotFound(path) => {
            pyo3::exceptions::PyFileNotFoundError::new_err((2, "No such file or directory", path.into_os_string()))
        }
        other => ReadError::new_err(other.to_string()),
    }
}

pub(crate) fn write_error(error: zwrite::WriteError) -> PyErr {
    match error {
        zwrite::WriteError::Io { ref cause, .. } => std::io::Error::new(cause.kind(), error.to_string()).into(),
        other => PyValueError::new_err(other.to_string()),
    }
}

pub(crate) fn unexpected_keyword(key: &str) -> PyErr {
    pyo3::exceptions::PyTypeError::new_err(format!("unexpected keyword argument '{key}'"))
}

pub(crate) fn warn(py: Python, warnings: &[String]) -> PyResult<()> {
    for warning in warnings {
        py.import("warnings")?.call_method1("warn", (warning, py.get_type::<ZwriteWarning>()))?;
    }
    Ok(())
}

pub(crate) use {bad_type, bad_value};
