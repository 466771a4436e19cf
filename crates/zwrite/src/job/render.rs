//! Views of a scene, rendered into a folder.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use zwrite_io::{Animation, Existing, Folder, Manifest, ModelRecord, Outcome};

use super::files::write_view;
use super::{Formats, JobError, Product, Progress, Report, each_view};
use crate::picture::{DepthScale, lengths};
use crate::{Camera, Error, Frame, Options, Output, RenderError, Scene, Snapshot, Stream, WriteError, explain_empty};

/// Views of a scene, written to `<folder>/<output>/<view>.<extension>`.
#[derive(Clone, Debug)]
pub struct Batch {
    /// What each view gets: by default depth, its preview and colour.
    pub products: Vec<Product>,
    /// How it is rendered. The products take the place of its outputs.
    pub options: Options,
    /// The files' formats.
    pub formats: Formats,
    /// Also writes each picture's views as one animation, at so many frames a second.
    pub animation: Option<(Animation, f64)>,
    /// Does only every so many views, from this one on: `(0, 1)` is all of them.
    pub shard: (usize, usize),
    /// What to do about files that are in the folder already.
    pub existing: Existing,
    /// The files that the scene came from, for the record.
    pub models: Vec<ModelRecord>,
    /// Every file that the scene, cameras and options were read from. The job refuses to replace or delete any.
    pub inputs: Vec<PathBuf>,
}

impl Default for Batch {
    fn default() -> Self {
        let products = vec![Product::Output(Output::Depth), Product::Preview, Product::Output(Output::Color)];
        Self {
            products,
            options: Options::default(),
            formats: Formats::default(),
            animation: None,
            shard: (0, 1),
            existing: Existing::default(),
            models: Vec::new(),
            inputs: Vec::new(),
        }
    }
}

/// What `zwrite.json` says of a model: its file's name and a hash of what was read.
pub fn model_record(path: &Path, model: &Scene) -> ModelRecord {
    ModelRecord {
        name: path.file_name().unwrap_or_default().to_string_lossy().into(),
        fingerprint: zwrite_io::fingerprint(model),
    }
}

impl Batch {
    /// Renders and writes the views.
    pub fn run(&self, scene: &Scene, cameras: &[Camera], path: &Path, progress: Progress) -> Result<Report, Error> {
        let options = Options::new(self.products.iter().map(|product| product.source()));
        let mut rendered = self.options.clone();
        rendered.outputs = options.outputs_for(cameras);
        self.check(cameras, &rendered)?;
        let manifest = self.manifest(scene, cameras, &rendered);
        let existing = Existing { shared: self.existing.shared || self.shard.1 > 1, ..self.existing };
        let folder = Folder::open(path, manifest, existing, &self.inputs)?;

        let own: Vec<_> = folder.manifest().views().zip(cameras).skip(self.shard.0).step_by(self.shard.1).collect();
        let unfinished = |(view, _): &&(&str, &Camera)| {
            !folder.manifest().outputs.iter().all(|series| folder.has(&series.file(view)))
        };
        let views: Vec<_> = own.iter().filter(unfinished).collect();
        let snapshot = Snapshot::new(scene);
        let mut report = Report {
            written: views.len(),
            kept: own.len() - views.len(),
            warnings: snapshot.prepare(views.len(), &rendered),
        };
        let scale = self.common_scale(&snapshot, cameras, &rendered)?;
        let empty = OnceLock::new();
        let skipped = OnceLock::new();
        let written = each_view(&views, progress, |&&(view, camera)| {
            let mut frame = [Frame::default()];
            snapshot.render_frames(&[camera.into()], &mut frame, &rendered)?;
            if frame[0].stats.covered_pixels == 0 && rendered.layer == 0 && rendered.backdrop.is_none() {
                empty.get_or_init(|| explain_empty(scene, camera).map(|why| format!("view {view}: {why}")));
            }
            // Most real models have a few triangles with no area.
            if frame[0].stats.skipped > frame[0].stats.triangles / 20 {
                skipped.get_or_init(|| frame[0].stats.skipped);
            }
            write_view(&folder, view, &frame[0], scale)
        });
        written.map_err(|error| for_all_views(error, scene, cameras))?;
        report.warnings.extend(empty.into_inner().flatten());
        if let Some(count) = skipped.into_inner() {
            report.warnings.push(format!("triangles skipped for having no area or not being finite: {count}"));
        }
        self.animate(&folder, &snapshot, cameras, &rendered, scale)?;
        if folder.finish()? == Outcome::Incomplete {
            report.warnings.push(format!("{} keeps its earlier files until every shard is done", path.display()));
        }
        Ok(report)
    }

    /// Writes the animations that the folder lacks.
    fn animate(
        &self,
        folder: &Folder,
        snapshot: &Snapshot,
        cameras: &[Camera],
        options: &Options,
        scale: Option<DepthScale>,
    ) -> Result<(), Error> {
        let Some((animation, fps)) = self.animation else { return Ok(()) };
        for (product, file) in self.animations().filter(|(_, file)| !folder.has(file)) {
            let mut options = options.clone();
            options.outputs = vec![product.source()];
            let stream = Stream::new(snapshot.clone(), cameras.iter(), options);
            let mut failure = Ok(());
            let frames = stream.map_while(|frame| frame.map_err(|error| failure = Err(error)).ok());
            let pictures = frames.map(|frame| product.picture(&frame, scale));
            let encoded = animation.encode(cameras[0].projection().size, cameras.len(), fps, pictures);
            failure?;
            folder.write(&file, &[&encoded?])?;
        }
        Ok(())
    }

    fn check(&self, cameras: &[Camera], options: &Options) -> Result<(), Error> {
        let one_size = cameras.iter().all(|camera| camera.projection().size == cameras[0].projection().size);
        let problem = match self.animation {
            _ if cameras.is_empty() || self.products.is_empty() => JobError::Empty,
            _ if self.shard.0 >= self.shard.1 => JobError::Shard,
            Some(_) if !one_size || self.shard.1 > 1 => JobError::AnimationViews,
            Some(_) if self.animations().next().is_none() => JobError::AnimationOutputs,
            Some((_, fps)) if !(0.01..=600.0).contains(&fps) => JobError::AnimationRate,
            _ => return Ok(cameras.iter().try_for_each(|camera| options.check(camera))?),
        };
        Err(problem.into())
    }

    /// Each picture that is animated, and its file.
    fn animations(&self) -> impl Iterator<Item = (Product, String)> {
        let pictures = self.products.iter().copied().filter(|product| product.is_picture());
        pictures.filter_map(|product| Some((product, format!("{product}.{}", self.animation?.0))))
    }

    /// One depth scale for all the frames of an animation, so that it does not flicker.
    fn common_scale(
        &self,
        snapshot: &Snapshot,
        cameras: &[Camera],
        options: &Options,
    ) -> Result<Option<DepthScale>, RenderError> {
        if self.animation.is_none() || !self.products.contains(&Product::Preview) {
            return Ok(None);
        }
        let mut options = options.clone();
        options.outputs = vec![Output::Depth];
        let mut scale = None;
        for frame in Stream::new(snapshot.clone(), cameras.iter(), options) {
            if let Some(own) = lengths(&frame?).and_then(DepthScale::of) {
                scale = Some(own.union(scale.unwrap_or(own)));
            }
        }
        Ok(scale)
    }

    fn manifest(&self, scene: &Scene, cameras: &[Camera], options: &Options) -> Manifest {
        let mut manifest = Manifest::new(cameras);
        // Distance goes with depth wherever a lens makes depth alone say too little.
        let added =
            options.outputs.contains(&Output::Distance) && self.products.contains(&Product::Output(Output::Depth));
        for product in self.products.iter().copied().chain(added.then_some(Product::Output(Output::Distance))) {
            let series = self.formats.series(product);
            if !manifest.outputs.contains(&series) {
                manifest.outputs.push(series);
            }
        }
        manifest.models = self.models.clone();
        manifest.other_files = self.animations().map(|(_, file)| file).collect();
        let backdrop = options.backdrop.as_ref().map(|backdrop| {
            let values = zwrite_io::fingerprint_of(bytemuck::cast_slice(&backdrop.values));
            if backdrop.is_distance { format!("distances {values}") } else { values }
        });
        manifest.settings = serde_json::json!({
            "command": "render",
            "zwrite": env!("CARGO_PKG_VERSION"),
            "scene": zwrite_io::fingerprint(scene),
            "cull": options.cull.to_string(),
            "layer": options.layer,
            "backdrop": backdrop,
            "method": options.method.to_string(),
            "antialias": options.antialias,
            "ssao": options.ssao,
            "unlit": options.unlit,
            "solid": options.solid,
            "fps": self.animation.map(|(_, fps)| fps),
        });
        manifest
    }
}

/// Makes an error about depth that is too great for 16 bits name a scale that fits every view, not just the one.
fn for_all_views(error: Error, scene: &Scene, cameras: &[Camera]) -> Error {
    let (Error::Write(WriteError::DepthRange { largest, steps, .. }), Some(bounds)) = (&error, scene.bounds()) else {
        return error;
    };
    let corners = zwrite_core::geometry::corners(bounds.map(Into::into));
    let reach = |camera: &Camera| corners.map(|corner| corner.distance(camera.cam_to_world().affine().translation));
    WriteError::depth_range(*largest, *steps, cameras.iter().flat_map(reach).fold((*largest).into(), f64::max)).into()
}
