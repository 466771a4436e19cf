//! Reading whole files.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use zwrite_core::out_of_memory::unwind_if_to_blame;

use crate::ReadError;
use crate::error::{Fault, Parsed, fault};

/// The most that a gzipped file may grow to: by this factor, beyond a first 64 MiB, and 64 GiB in all.
const MOST_INFLATION: u64 = 200;

/// A file's bytes, gunzipped if they are gzipped.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, ReadError> {
    let failed = |error: io::Error| {
        if error.kind() == io::ErrorKind::NotFound {
            ReadError::NotFound(path.into())
        } else {
            Fault::from(error).of(path)
        }
    };
    let about = fs::metadata(path).map_err(failed)?;
    if !about.is_file() {
        return Err(fault!("this is not a regular file").of(path));
    }
    let mut bytes = zwrite_core::memory::reserve(about.len() as usize);
    File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)).map_err(failed)?;
    if !bytes.starts_with(&[0x1f, 0x8b, 8]) {
        return Ok(bytes);
    }
    let mut inflated = Vec::new();
    let limit = (about.len() * MOST_INFLATION + (64 << 20)).min(64 << 30);
    let read = flate2::bufread::MultiGzDecoder::new(&bytes[..]).take(limit).read_to_end(&mut inflated);
    match read.map_err(|error| fault!("its gzip stream is truncated or damaged: {error}").of(path))? as u64 {
        size if size == limit => {
            Err(fault!("it gunzips to more than {limit} bytes, the limit for its size: gunzip it first").of(path))
        }
        _ => Ok(inflated),
    }
}

/// Reads a file and parses it.
pub(crate) fn parse<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Parsed<T>) -> Result<T, ReadError> {
    unwind_if_to_blame(|| parse(&read(path)?).map_err(|fault| fault.of(path)))
}

/// UTF-8, or UTF-16 with a byte-order mark.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A file's name, parted into its stem and its extension in lower case. `.gz` does not count.
pub(crate) fn stem_and_extension(path: &Path) -> (String, String) {
    let is_gzipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let name = if is_gzipped { path.file_stem() } else { path.file_name() }.unwrap_or_default().to_string_lossy();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    (stem.into(), extension.to_lowercase())
}

/// A path's extension in lower case, not counting `.gz`.
pub(crate) fn extension(path: &Path) -> String {
    stem_and_extension(path).1
}

/// The folder that a file is in.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// The entry of `folder` that is called `name`, in whatever case, as it would be on Windows.
pub(crate) fn entry(folder: &Path, name: &str) -> Option<PathBuf> {
    let exact = folder.join(name);
    if exact.symlink_metadata().is_ok() {
        return Some(exact);
    }
    let entries = fs::read_dir(folder.join(".")).ok()?.flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().to_lowercase() == name.to_lowercase())
        .map(|entry| folder.join(entry.file_name()))
        .min()
}
