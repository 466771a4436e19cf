//! The other files that a model refers to: how their names are resolved, and what is kept of them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use zwrite_scene::Texture;

use crate::error::{Parsed, fault};
use crate::reach::{self, Purpose, Reach, Reached};
use crate::{file, images};

/// A damaged file could give one for every line.
const MOST_WARNINGS: usize = 100;
/// Linux takes no longer a path, in bytes.
const LONGEST_REFERENCE: usize = 4096;
/// The longest tail of another machine's absolute path that is looked for, in folders and the file's name.
const MOST_TAIL_PARTS: usize = 8;

pub(crate) struct Assets {
    reach: Reach,
    textures: HashMap<PathBuf, Texture>,
    found: Mutex<BTreeSet<PathBuf>>,
    pub warnings: Vec<String>,
}

impl Assets {
    pub(crate) fn new(model: &Path, asset_root: Option<&Path>) -> Parsed<Self> {
        let reach = Reach::new(model, asset_root)?;
        Ok(Self { reach, textures: HashMap::new(), found: Mutex::default(), warnings: Vec::new() })
    }

    /// The buffer or material library that `reference` names.
    pub(crate) fn find(&self, reference: &str) -> Parsed<Reached> {
        self.find_for(Purpose::Data, reference, None)
    }

    /// The bytes of the buffer that `reference` names.
    pub(crate) fn read(&self, reference: &str) -> Parsed<Vec<u8>> {
        self.find(reference).and_then(|found| Ok(file::read(&found.real)?)).map_err(|fault| fault.within(reference))
    }

    /// A texture, not yet decoded, that the model or its material `library` names. If it cannot be had there is a
    /// warning.
    pub(crate) fn texture(&mut self, reference: &str, library: Option<&Reached>) -> Option<Texture> {
        self.try_texture(reference, library)
            .map_err(|fault| {
                self.warn(format!("the texture {reference} is left out, and the plain colour used: {}", fault.cause))
            })
            .ok()
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Every file that has been found.
    pub(crate) fn into_files(self) -> BTreeSet<PathBuf> {
        self.found.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn try_texture(&mut self, reference: &str, library: Option<&Reached>) -> Parsed<Texture> {
        let found = self.find_for(Purpose::Image, reference, library)?;
        if let Some(texture) = self.textures.get(&found.real) {
            return Ok(texture.clone());
        }
        let bytes = file::read(&found.real)?;
        // A texture keeps its file's bytes, even if they cannot be decoded, and a pickled scene would carry them off.
        if found.must_be_image && !images::is_texture(&bytes) {
            return Err(fault!(
                "it is no PNG, JPEG, WebP, BMP, TIFF or TGA image, and a model gets nothing else from a sibling folder; \
                 the option `asset_root` can allow more"
            ));
        }
        let texture = images::lazy_texture(reference.into(), bytes);
        self.textures.insert(found.real, texture.clone());
        Ok(texture)
    }

    /// The first file that `reference` may mean and the model may read. Failing that, why the first will not do.
    fn find_for(&self, purpose: Purpose, reference: &str, library: Option<&Reached>) -> Parsed<Reached> {
        if reference.contains("://") {
            return Err(fault!("a model may not refer to a URL"));
        }
        if reference.len() > LONGEST_REFERENCE {
            return Err(fault!("its name is longer than {LONGEST_REFERENCE} bytes"));
        }
        let mut first_fault = None;
        for path in self.candidates(reference, library) {
            match self.reach.file(path, purpose) {
                Ok(found) => {
                    self.found.lock().unwrap_or_else(PoisonError::into_inner).insert(found.real.clone());
                    return Ok(found);
                }
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        Err(first_fault.unwrap_or_else(reach::refusal))
    }

    /// The paths that `reference` may mean: from the folder of the library, or of its link, and then from the model's.
    fn candidates<'a>(&'a self, reference: &'a str, library: Option<&'a Reached>) -> impl Iterator<Item = PathBuf> {
        let library_folders = library.into_iter().flat_map(|library| [&library.named, &library.real]);
        let starts = library_folders.filter_map(|library| library.parent()).chain([self.reach.folder.as_path()]);
        // An absolute path is mostly one of the author's own machine, and some tail of it now lies beside the model.
        let relatives: Vec<&str> = match reference.as_bytes() {
            [b'/' | b'\\', ..] | [_, b':', ..] => {
                let names = reference.rmatch_indices(['/', '\\']).map(|(separator, _)| &reference[separator + 1..]);
                let mut tails: Vec<_> = names.take(MOST_TAIL_PARTS).collect();
                tails.reverse();
                tails
            }
            _ => vec![reference],
        };
        let root = Path::new(reference).ancestors().last().filter(|root| root.is_absolute());
        let absolute = root.map(|root| joined(root, &reference[root.as_os_str().len()..]));
        let from = move |start| relatives.clone().into_iter().map(move |relative| joined(start, relative));
        absolute.into_iter().chain(starts.flat_map(from))
    }
}

/// `start` and a relative path with either separator, whose parts are matched in any letter case.
///
/// `..` is resolved from the text alone, so the result does not depend on which folders exist along a detour.
fn joined(start: &Path, relative: &str) -> PathBuf {
    let mut path = start.to_owned();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(path.pop()),
            name => path = file::entry(&path, name).unwrap_or_else(|| path.join(name)),
        }
    }
    path
}
