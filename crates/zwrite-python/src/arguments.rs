//! Arguments that are not arrays. Every error names its argument.

use std::str::FromStr;

use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use strum::VariantNames;
use zwrite::Pose;

use crate::arrays;
use crate::errors::{OrRaise, bad_type, bad_value};

/// A whole number that fits `T`.
pub(crate) fn whole<T: TryFrom<i64>>(name: &str, value: &Bound<PyAny>) -> PyResult<T> {
    let number = match value.extract::<i64>() {
        Ok(number) => T::try_from(number).ok(),
        Err(error) if error.is_instance_of::<PyOverflowError>(value.py()) => None,
        Err(_) => bad_type!(name, "a whole number", value),
    };
    let Some(number) = number else { bad_value!("{name} is out of range: {value}") };
    Ok(number)
}

/// One of an enum's names.
pub(crate) fn choice<T: FromStr + VariantNames>(name: &str, value: &str) -> PyResult<T> {
    let Ok(chosen) = value.parse() else {
        bad_value!("{name} must be one of {}, not {value:?}", T::VARIANTS.join(", "))
    };
    Ok(chosen)
}

/// A 4×4 matrix.
pub(crate) fn pose(name: &str, value: &Bound<PyAny>) -> PyResult<Pose> {
    Pose::from_rows(arrays::matrix(name, value)?).or_raise_for(name)
}

pub(crate) fn number(name: &str, value: &Bound<PyAny>) -> PyResult<f64> {
    let Ok(number) = value.extract() else { bad_type!(name, "a number", value) };
    Ok(number)
}

/// Calls `take` with each keyword that is not None. It says whether it knows the keyword.
pub(crate) fn each_keyword<'py>(
    keywords: Option<&Bound<'py, PyDict>>,
    mut take: impl FnMut(&str, &Bound<'py, PyAny>) -> PyResult<bool>,
) -> PyResult<()> {
    for (key, value) in keywords.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        let key: String = key.extract()?;
        if !take(&key, &value)? {
            return Err(crate::errors::unexpected_keyword(&key));
        }
    }
    Ok(())
}
