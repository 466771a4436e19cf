//! JSON as programs really write it. Python writes `NaN` and `Infinity`, and many programs write `4.0` for a count.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;

use crate::error::{Parsed, fault};
use crate::file;

/// Whether a word is a number that is not finite, in any of the usual spellings.
fn is_not_finite(word: &str) -> bool {
    word.ends_with(char::is_alphabetic) && word.parse::<f64>().is_ok()
}

/// The text with quotes round each number that is not finite, which JSON has no form for. Where such a number is not
/// needed, it is then passed over like any other value.
fn quote_what_is_not_finite(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut quoted = String::new();
    let mut copied = 0;
    let mut at = 0;
    // Every spelling has an N. Outside a string, only `null` does too.
    while let Some(found) = memchr::memchr3(b'"', b'n', b'N', &bytes[at..]).map(|offset| at + offset) {
        if bytes[found] == b'"' {
            at = end_of_string(bytes, found + 1);
            continue;
        }
        let is_apart = |byte: &u8| !byte.is_ascii_alphabetic() && *byte != b'-';
        let start = bytes[at..found].iter().rposition(is_apart).map_or(at, |offset| at + offset + 1);
        at = bytes[found..].iter().position(is_apart).map_or(bytes.len(), |offset| found + offset);
        if is_not_finite(&text[start..at]) {
            quoted.extend([&text[copied..start], "\"", &text[start..at], "\""]);
            copied = at;
        }
    }
    if copied == 0 { text.into() } else { (quoted + &text[copied..]).into() }
}

/// The place after the quote that ends a string whose letters start at `at`.
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(offset) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    bytes.len()
}

/// Parses a JSON file.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Parsed<T> {
    let text = file::text(bytes);
    let text = quote_what_is_not_finite(&text);
    serde_json::from_str(&text).map_err(|error| match error.classify() {
        Category::Eof => fault!("{error}: it is empty or truncated"),
        Category::Syntax => {
            let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let start = line.floor_char_boundary(error.column().saturating_sub(1));
            let found: String = line[start..].chars().take(20).collect();
            fault!("{error}: it is not valid JSON at {found:?}")
        }
        _ => error.into(),
    })
}

/// A number, which may be in quotes.
pub(crate) fn number(value: &serde_json::Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// A number of a pose, which may have been lost. JavaScript and many C++ libraries write NaN as null.
pub(crate) fn number_or_nan(value: &serde_json::Value) -> Option<f64> {
    if value.is_null() { Some(f64::NAN) } else { number(value) }
}

/// Deserialises an optional list of `N` numbers, each as [`number_or_nan`] does.
pub(crate) fn floats<'de, D: Deserializer<'de>, const N: usize>(json: D) -> Result<Option<[f64; N]>, D::Error> {
    let Some(values) = Option::<Vec<serde_json::Value>>::deserialize(json)? else { return Ok(None) };
    let numbers = values.iter().map(number_or_nan).collect::<Option<Vec<f64>>>();
    let array = numbers.and_then(|numbers| numbers.try_into().ok());
    array.map(Some).ok_or_else(|| D::Error::custom(format!("expected a list of {N} numbers")))
}

/// A count or an index, or a collection of them.
pub(crate) trait Whole: Sized {
    /// The same shape, with floats for its numbers.
    type Floats: DeserializeOwned;

    /// The error is the first number that is not whole.
    fn from_floats(floats: Self::Floats) -> Result<Self, f64>;
}

impl Whole for usize {
    type Floats = f64;

    fn from_floats(float: f64) -> Result<Self, f64> {
        if float >= 0.0 && float.fract() == 0.0 { Ok(float as usize) } else { Err(float) }
    }
}

impl<T: Whole> Whole for Option<T> {
    type Floats = Option<T::Floats>;

    fn from_floats(floats: Self::Floats) -> Result<Self, f64> {
        floats.map(T::from_floats).transpose()
    }
}

impl<T: Whole> Whole for Vec<T> {
    type Floats = Vec<T::Floats>;

    fn from_floats(floats: Self::Floats) -> Result<Self, f64> {
        floats.into_iter().map(T::from_floats).collect()
    }
}

impl<T: Whole> Whole for BTreeMap<String, T> {
    type Floats = BTreeMap<String, T::Floats>;

    fn from_floats(floats: Self::Floats) -> Result<Self, f64> {
        floats.into_iter().map(|(key, value)| Ok((key, T::from_floats(value)?))).collect()
    }
}

/// Deserialises whole numbers that may be written as `4.0` or `1e+06`.
pub(crate) fn whole<'de, D: Deserializer<'de>, T: Whole>(json: D) -> Result<T, D::Error> {
    let not_whole = |number| D::Error::custom(format!("expected a whole number, at least 0, found {number}"));
    T::from_floats(T::Floats::deserialize(json)?).map_err(not_whole)
}
