//! The other files that a model refers to. A model from a stranger must not be able to read, and so show, any file of
//! the user's: it gets only regular files under one folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use zwrite_scene::Texture;

use crate::error::{Fault, Parsed, fault};
use crate::{file, images};

/// A damaged file could give one for every line.
const MOST_WARNINGS: usize = 100;

pub(crate) struct Assets {
    /// The model's own.
    folder: PathBuf,
    /// Where references may lead.
    roots: Vec<PathBuf>,
    textures: HashMap<PathBuf, Texture>,
    pub warnings: Vec<String>,
}

impl Assets {
    pub(crate) fn new(model: &Path, asset_root: Option<&Path>) -> Parsed<Self> {
        let folder = std::path::absolute(model)?.parent().unwrap_or(Path::new("/")).canonicalize()?;
        // The top of the file system would be no limit at all.
        let mut roots = vec![folder.parent().filter(|parent| parent.parent().is_some()).unwrap_or(&folder).to_owned()];
        if let Some(root) = asset_root {
            roots.push(root.canonicalize().map_err(|error| Fault::from(error).within("the asset root"))?);
        }
        Ok(Self { folder, roots, textures: HashMap::new(), warnings: Vec::new() })
    }

    /// The file that `reference` names, from `folder` or else from the model's.
    pub(crate) fn find(&self, reference: &str, folder: Option<&Path>) -> Parsed<PathBuf> {
        if reference.contains("://") {
            return Err(fault!("a model may not refer to a URL"));
        }
        let walk = |from: &Path| {
            reference
                .split(['/', '\\'])
                .filter(|part| !part.is_empty())
                .try_fold(from.to_owned(), |at, part| file::entry(&at, part))
        };
        let starts = || folder.into_iter().chain([self.folder.as_path()]);
        let found = match reference.as_bytes() {
            // An absolute path is mostly one of the author's own machine, and the file now lies beside the model.
            [b'/' | b'\\', ..] | [_, b':', ..] => {
                let beside = starts().find_map(|from| file::entry(from, reference.rsplit(['/', '\\']).next()?));
                Some(PathBuf::from(reference)).filter(|path| path.is_absolute() && path.exists()).or(beside)
            }
            _ => starts().find_map(walk),
        };
        let path = found.and_then(|path| path.canonicalize().ok()).ok_or_else(|| fault!("no such file"))?;
        if !self.roots.iter().any(|root| path.starts_with(root)) {
            return Err(fault!(
                "it lies outside the parent of the model's folder; \
                 --asset-root, or asset_root, can allow another folder"
            ));
        }
        if path.is_file() { Ok(path) } else { Err(fault!("it is not a regular file")) }
    }

    /// The bytes of the file that `reference` names.
    pub(crate) fn read(&self, reference: &str) -> Parsed<Vec<u8>> {
        self.find(reference, None).and_then(|path| Ok(file::read(&path)?)).map_err(|fault| fault.within(reference))
    }

    /// A texture, not yet decoded. If it cannot be had there is a warning.
    pub(crate) fn texture(&mut self, reference: &str, folder: Option<&Path>) -> Option<Texture> {
        let found = self.find(reference, folder).and_then(|path| match self.textures.get(&path) {
            Some(texture) => Ok(texture.clone()),
            None => {
                let texture = images::lazy_texture(reference.into(), file::read(&path)?);
                Ok(self.textures.entry(path).or_insert(texture).clone())
            }
        });
        found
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
}
