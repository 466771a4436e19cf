//! The hidden-surface methods side by side, on one view.

use std::path::{Path, PathBuf};
use std::time::Instant;

use strum::VariantArray;
use zwrite_io::{Existing, Folder, Manifest};

use crate::picture::{self, Board};
use crate::{
    Camera, Cull, Error, Format, Frame, Image, Method, Options, Output, RenderError, Scene, Shot, Snapshot, Survey,
};

/// The sheet's file.
const SHEET: &str = "compare.png";
/// The overdraw that is brightest on the sheet.
const HOTTEST: u32 = 6;
/// The most pixels across one picture of the sheet.
const WIDEST: usize = 640;
/// The fewest pixels across one column of the sheet, so that its labels fit.
const NARROWEST: usize = 260;

/// How one method did.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// Its images, overdraw and memory.
    pub survey: Survey,
    /// The time for the view, on one thread.
    pub milliseconds: f64,
    /// The time for the first view, which also builds any tree.
    pub first_milliseconds: f64,
    /// The pixels that show another triangle than the deferred z-buffer does.
    pub wrong: Vec<bool>,
}

impl Measurement {
    /// How many pixels are wrong.
    pub fn wrong_pixels(&self) -> usize {
        self.wrong.iter().filter(|&&wrong| wrong).count()
    }

    /// Fragments shaded for each pixel that is covered.
    pub fn overdraw(&self) -> f64 {
        self.survey.frame.stats.shaded as f64 / self.survey.frame.stats.covered_pixels.max(1) as f64
    }
}

/// Every method on one view, with one sample a pixel and every material opaque.
#[derive(Clone, Debug)]
pub struct Comparison {
    camera: Camera,
    cull: Cull,
    /// A hash of the scene, by which a folder tells this comparison from another.
    fingerprint: String,
    /// The files that the scene and camera came from, which [`save`](Self::save) refuses to replace or delete.
    pub inputs: Vec<PathBuf>,
    /// The pixels that the deferred z-buffer covers.
    pub covered_pixels: u64,
    /// Each method, the deferred one first, and how it did or why it could not.
    pub methods: Vec<(Method, Result<Measurement, RenderError>)>,
}

impl Comparison {
    /// Runs each method twice.
    pub fn new(scene: &Scene, camera: &Camera, cull: Cull) -> Result<Self, RenderError> {
        // Objects may share an ID, and here they must be told apart.
        let mut numbered = Scene::new();
        numbered.extend(scene);
        numbered.lighting = scene.lighting.clone();
        let snapshot = Snapshot::new(&numbered);
        let shot = Shot::from(camera);
        let mut options =
            Options::new([Output::Color, Output::ObjectId, Output::TriangleId]).with_cull(cull).with_antialias(1);
        options.solid = true;
        // Normals and textures are every method's alike, and so are made before any clock runs.
        snapshot.prepare(8, &options);
        let right = snapshot.survey(&shot, &options)?.frame;
        let measure = |method: Method| {
            let timed = || {
                let start = Instant::now();
                snapshot
                    .survey(&shot, &options.clone().with_method(method))
                    .map(|survey| (survey, start.elapsed().as_secs_f64() * 1e3))
            };
            let (_, first_milliseconds) = timed()?;
            let (survey, milliseconds) = timed()?;
            let wrong = seen(&survey.frame).zip(seen(&right)).map(|(own, right)| own != right).collect();
            Ok(Measurement { survey, milliseconds, first_milliseconds, wrong })
        };
        let methods = Method::VARIANTS.iter().map(|&method| (method, measure(method))).collect();
        let fingerprint = zwrite_io::fingerprint(scene);
        Ok(Self {
            camera: camera.clone(),
            cull,
            fingerprint,
            inputs: Vec::new(),
            covered_pixels: right.stats.covered_pixels,
            methods,
        })
    }

    /// For each method: its picture, its wrong pixels in red, and its overdraw as a heat map.
    pub fn sheet(&self) -> Board {
        let full_width = self.camera.width();
        let shrink = full_width.max(self.camera.height()).div_ceil(WIDEST);
        let [width, height] = self.camera.projection().size.map(|side| side.div_ceil(shrink));
        let cell = [width.max(NARROWEST) + 6, height + 2 * Board::LINE + 10];
        // Each pixel of the sheet stands for a square of the image, and a wrong pixel anywhere in that shows.
        let square = |i: usize| {
            let x = i % width * shrink;
            let y = i / width * shrink;
            (y..self.camera.height().min(y + shrink))
                .flat_map(move |y| (x..full_width.min(x + shrink)).map(move |x| y * full_width + x))
        };
        let shrunk = |picture: &[[u8; 4]]| {
            (0..width * height).flat_map(|i| square(i).next()).map(|pixel| picture[pixel]).collect::<Vec<_>>()
        };
        // Two methods go side by side, with three pictures each.
        let mut board = Board::new([6 * cell[0], self.methods.len().div_ceil(2) * cell[1]]);
        for (i, (method, result)) in self.methods.iter().enumerate() {
            let at = |column: usize, line: usize| {
                [(i % 2 * 3 + column) * cell[0] + 3, i / 2 * cell[1] + 4 + line * Board::LINE]
            };
            board.label(at(0, 0), &method.to_string());
            let own = match result {
                Ok(own) => own,
                Err(error) => {
                    board.label(at(0, 2), &error.to_string());
                    continue;
                }
            };
            let color = shrunk(own.survey.frame.color().unwrap_or_default());
            let marked = |(i, &[r, g, b, a]): (usize, &[u8; 4])| {
                if square(i).any(|pixel| own.wrong[pixel]) { [255, 40, 40, 255] } else { [r, g, b, a / 4] }
            };
            let panels = [
                (format!("{:.1} ms", own.milliseconds), color.clone()),
                (format!("{} wrong pixels", own.wrong_pixels()), color.iter().enumerate().map(marked).collect()),
                (
                    format!("overdraw {:.2} (brightest: {HOTTEST})", own.overdraw()),
                    shrunk(&picture::heat(&own.survey.overdraw, HOTTEST)),
                ),
            ];
            for (column, (label, picture)) in panels.iter().enumerate() {
                board.label(at(column, 1), label);
                board.paste(at(column, 2), width, picture);
            }
        }
        board
    }

    /// Writes the sheet to `compare.png` in a folder, and gives its path.
    pub fn save(&self, folder: &Path, existing: Existing) -> Result<PathBuf, Error> {
        let mut manifest = Manifest::new([&self.camera]);
        manifest.settings =
            serde_json::json!({ "command": "compare", "scene": self.fingerprint, "cull": self.cull.to_string() });
        manifest.other_files = vec![SHEET.into()];
        let sheet = self.sheet();
        let png = Image::color(sheet.size, &sheet.pixels).encode(Format::Png, 1.0)?.concat();
        let opened = Folder::open(folder, manifest, existing, &self.inputs)?;
        opened.write(SHEET, &[&png])?;
        opened.finish()?;
        Ok(folder.join(SHEET))
    }
}

/// The object and triangle at each pixel.
fn seen(frame: &Frame) -> impl Iterator<Item = (&u32, &i32)> {
    frame.object_id().unwrap_or_default().iter().zip(frame.triangle_id().unwrap_or_default())
}
