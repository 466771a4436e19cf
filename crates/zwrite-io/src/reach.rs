//! Which files a model may read. A model from a stranger must not be able to read, and so show, the user's own files.
//!
//! It gets the files under its own folder and under the asset root, and the images under a sibling folder of a few
//! names, unless that lies in the home folder. Nothing hidden below these counts. A link must lead to such a file too,
//! or into the folder that the model's own link leads to. A refusal is the same whether or not the file exists.

use std::path::{Path, PathBuf};

use crate::error::{Fault, Parsed, fault};

/// The sibling folders whose images a model may read. ShapeNet keeps `images` beside `models`.
const IMAGE_FOLDERS: [&str; 3] = ["images", "textures", "materials"];

/// What a model wants a file for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Image,
    /// A glTF buffer or an MTL library.
    Data,
}

/// A regular file that a model may read.
pub(crate) struct Reached {
    /// The path that the model names.
    pub named: PathBuf,
    /// That path with every link resolved.
    pub real: PathBuf,
    /// Whether the model may have it only if its bytes are an image's.
    pub must_be_image: bool,
}

/// The folders that one model may read under. No path here has a link in it.
pub(crate) struct Reach {
    /// The model's own folder.
    pub folder: PathBuf,
    asset_root: Option<PathBuf>,
    /// The parent of the model's folder, unless that is the home folder.
    parent: Option<PathBuf>,
    /// The folder of the file that the model's own link leads to, as `blobs` is in a Hugging Face cache.
    linked_folder: Option<PathBuf>,
}

impl Reach {
    pub(crate) fn new(model: &Path, asset_root: Option<&Path>) -> Parsed<Self> {
        let folder = std::path::absolute(model)?.parent().unwrap_or(Path::new("/")).canonicalize()?;
        let asset_root = asset_root.map(Path::canonicalize).transpose();
        let asset_root = asset_root.map_err(|error| Fault::from(error).within("the asset root"))?;
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let parent = folder.parent().filter(|&parent| Some(parent) != home.as_deref()).map(Path::to_owned);
        let linked_folder = model.canonicalize()?.parent().map(Path::to_owned);
        Ok(Self { folder, asset_root, parent, linked_folder })
    }

    /// The file at `named`, an absolute path without `..`, if the model may read it.
    pub(crate) fn file(&self, named: PathBuf, purpose: Purpose) -> Parsed<Reached> {
        let is_name_allowed = self.allows(&named, purpose);
        // A name that is outside every folder may still be an alias, through a link such as macOS's /tmp.
        let is_name_hidden = !is_name_allowed && self.folders(&named, purpose).any(|folder| named.starts_with(folder));
        let is_linked = |real: &Path| is_name_allowed && self.linked_folder.iter().any(|own| shows(own, real));
        let may_lead_to = |real: &Path| !is_name_hidden && (self.allows(real, purpose) || is_linked(real));
        match named.canonicalize() {
            Ok(real) if !may_lead_to(&real) => Err(refusal()),
            Ok(real) if !real.is_file() => Err(fault!("it is not a regular file")),
            Ok(real) => {
                let is_data =
                    self.allows(&real, Purpose::Data) || (is_linked(&real) && self.allows(&named, Purpose::Data));
                Ok(Reached { named, real, must_be_image: !is_data })
            }
            Err(_) => {
                // A link that leads out is refused alike whether or not there is anything at its end.
                let last_present = named.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(&named);
                let stays_in = last_present.canonicalize().is_ok_and(|real| real == last_present || may_lead_to(&real));
                Err(if is_name_allowed && stays_in { fault!("no such file") } else { refusal() })
            }
        }
    }

    fn allows(&self, path: &Path, purpose: Purpose) -> bool {
        self.folders(path, purpose).any(|folder| shows(folder, path))
    }

    /// The folders that could allow `path`: the model's, the asset root, and the sibling that `path` is under.
    fn folders<'a>(&'a self, path: &'a Path, purpose: Purpose) -> impl Iterator<Item = &'a Path> {
        let is_image_folder = |folder: &&Path| {
            let name = folder.file_name().unwrap_or_default();
            folder.parent() == self.parent.as_deref() && IMAGE_FOLDERS.iter().any(|own| name.eq_ignore_ascii_case(own))
        };
        let sibling = path.ancestors().skip(1).find(is_image_folder).filter(|_| purpose == Purpose::Image);
        [Some(self.folder.as_path()), self.asset_root.as_deref(), sibling].into_iter().flatten()
    }
}

/// Whether `path` is at or under `folder`, with no hidden entry on the way down.
fn shows(folder: &Path, path: &Path) -> bool {
    path.strip_prefix(folder).is_ok_and(|below| below.iter().all(|name| !name.as_encoded_bytes().starts_with(b".")))
}

pub(crate) fn refusal() -> Fault {
    fault!(
        "it is hidden, or outside the model's folder, or a link to such a place; \
         the option `asset_root` can allow another folder"
    )
}
