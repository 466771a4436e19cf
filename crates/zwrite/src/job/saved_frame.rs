//! Every output of a frame, or of a batch of views, saved to a folder.

use std::path::{Path, PathBuf};

use zwrite_io::FileSet;

use super::{Formats, Product, image};
use crate::{Frame, Image, Output, WriteError};

/// A folder that a frame is being saved to, as `<output>.<extension>`, or a batch, as `<output>/<view>.<extension>`.
///
/// The files appear at [`finish`](Self::finish). Each output replaces an earlier save of that output whole, and the
/// folder's other files stay.
#[derive(Debug)]
pub struct SavedFrame {
    folder: PathBuf,
    outputs: Vec<Output>,
    /// The number of views, if the frame is a batch.
    batch: Option<usize>,
    files: FileSet,
}

impl SavedFrame {
    /// Checks that these outputs of one view, or of a `batch` of so many, may be saved. Without `overwrite`, a file
    /// that is there is an error of the kind `AlreadyExists`.
    pub fn open(folder: &Path, outputs: &[Output], batch: Option<usize>, overwrite: bool) -> Result<Self, WriteError> {
        let names_of = |view: usize| outputs.iter().map(move |&output| file_name(output, batch.map(|_| view)));
        let names = (0..batch.unwrap_or(1)).flat_map(names_of).collect();
        let files = FileSet::open(folder, names, overwrite)?;
        Ok(Self { folder: folder.into(), outputs: outputs.into(), batch, files })
    }

    /// Writes the outputs of the view at `index`.
    pub fn write(&self, index: usize, view: &Frame) -> Result<(), WriteError> {
        for &output in &self.outputs {
            let Some(image) = image(view, output) else { continue };
            let format = Formats::default().of(Product::Output(output));
            let [head, body] = image.encode(format, Image::STEPS_PER_UNIT)?;
            self.files.write(&file_name(output, self.batch.map(|_| index)), &[&head, &body])?;
        }
        Ok(())
    }

    /// Puts the files in their places, once every view is written.
    pub fn finish(self) -> Result<(), WriteError> {
        let Self { folder, outputs, batch, files } = self;
        files.finish(|| match batch {
            Some(views) => outputs.iter().flat_map(|&output| rest_of_longer_batch(&folder, output, views)).collect(),
            None => Vec::new(),
        })
    }
}

/// The files that an earlier batch has beyond its first `views`. A batch is numbered from 0 without a gap, so a file
/// after a gap is none of its own.
fn rest_of_longer_batch(folder: &Path, output: Output, views: usize) -> impl Iterator<Item = String> {
    let names = (0..).map(move |view| file_name(output, Some(view)));
    let earlier = names.take_while(|name| folder.join(name).is_file());
    // A batch of no views replaces nothing.
    earlier.skip(views).filter(move |_| views > 0)
}

fn file_name(output: Output, view: Option<usize>) -> String {
    let extension = Formats::default().of(Product::Output(output));
    match view {
        Some(view) => format!("{output}/{view:04}.{extension}"),
        None => format!("{output}.{extension}"),
    }
}
