//! The values that options take.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use zwrite::MAX_IMAGE_SIZE;

/// One of these names.
pub(crate) fn among<T>(names: impl IntoIterator<Item = &'static str>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

/// One of an enum's names.
pub(crate) fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static> + VariantNames + Clone + Send + Sync + 'static,
{
    among(T::VARIANTS.iter().copied())
}

pub(crate) fn number(text: &str) -> Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or_else(|| format!("{text:?} is no finite number"))
}

pub(crate) fn positive(text: &str) -> Result<f64, String> {
    number(text).and_then(|value| if value > 0.0 { Ok(value) } else { Err("it must be above 0".into()) })
}

pub(crate) fn not_negative(text: &str) -> Result<f64, String> {
    number(text).and_then(|value| if value >= 0.0 { Ok(value) } else { Err("it must be at least 0".into()) })
}

/// Numbers with commas between them.
pub(crate) fn list(text: &str) -> Result<Vec<f64>, String> {
    text.split(',').map(number).collect()
}

/// Just so many of them.
pub(crate) fn numbers<const N: usize>(text: &str) -> Result<[f64; N], String> {
    list(text)?.try_into().map_err(|_| format!("it needs {N} numbers with commas between them"))
}

/// `WxH`.
pub(crate) fn size(text: &str) -> Result<[usize; 2], String> {
    let side = |side: &str| side.trim().parse().ok().filter(|side| (1..=MAX_IMAGE_SIZE).contains(side));
    let sides = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or_else(|| format!("it must be like 640x480, with sides from 1 to {MAX_IMAGE_SIZE}"))
}

/// `I/N`.
pub(crate) fn shard(text: &str) -> Result<(usize, usize), String> {
    let parts = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    parts
        .filter(|(index, count)| index < count)
        .ok_or_else(|| "it must be like 0/4, and shards are numbered from 0 to N-1".into())
}
