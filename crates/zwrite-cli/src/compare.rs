//! `zwrite compare`: the hidden-surface methods as a table or JSON, and a sheet.

use std::path::PathBuf;

use serde_json::json;
use zwrite::Cull;
use zwrite::job::{Comparison, Existing};

use crate::cameras::Cameras;
use crate::models::{Models, Reading};
use crate::{parse, report};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A glTF, GLB, OBJ, PLY, STL, OFF, XYZ, PTS, PCD, LAS, LAZ or COLMAP points3D file
    model: PathBuf,
    /// Where the sheet, compare.png, goes
    #[arg(short, long, value_name = "DIR", default_value = "zwrite-compare")]
    output: PathBuf,
    /// Print JSON, not a table
    #[arg(long)]
    json: bool,
    /// Leave out these faces
    #[arg(long, default_value = "none", value_parser = parse::choice::<Cull>())]
    cull: Cull,
    /// Replace another job in the folder, and files that are in the way, once this job is whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    cameras: Cameras,
    #[command(flatten)]
    reading: Reading,
}

impl Arguments {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let camera_file = self.cameras.read()?;
        let Models { scene, inputs, .. } = self.reading.load(&[self.model])?;
        let cameras = self.cameras.pose(camera_file.cameras, &scene)?;
        if cameras.len() > 1 {
            report::warn(&[format!("only the first of the {} views is compared", cameras.len())]);
        }
        let mut comparison = Comparison::new(&scene, &cameras[0], self.cull)?;
        if comparison.covered_pixels == 0 {
            report::warn(zwrite::explain_empty(&scene, &cameras[0]).as_slice());
        }
        report::print(if self.json { format!("{:#}", json(&comparison)) } else { table(&comparison) })?;
        comparison.inputs = [inputs, camera_file.inputs].concat();
        let sheet = comparison.save(&self.output, Existing { overwrite: self.overwrite, ..Existing::default() })?;
        report::tell("wrote ", sheet.display());
        Ok(())
    }
}

fn json(comparison: &Comparison) -> serde_json::Value {
    let mut all = json!({ "covered_pixels": comparison.covered_pixels });
    for (method, result) in &comparison.methods {
        all[method.to_string()] = match result {
            Ok(own) => json!({
                "milliseconds": own.milliseconds,
                "first_milliseconds": own.first_milliseconds,
                "fragments_shaded": own.survey.frame.stats.shaded,
                "overdraw": own.overdraw(),
                "bytes": own.survey.bytes,
                "wrong_pixels": own.wrong_pixels(),
            }),
            Err(error) => json!({
                "milliseconds": null,
                "fragments_shaded": null,
                "wrong_pixels": null,
                "skipped": error.to_string(),
            }),
        };
    }
    all
}

fn table(comparison: &Comparison) -> String {
    let mut lines = vec![format!(
        "{:17}{:>10}{:>10}{:>12}{:>10}{:>9}{:>14}",
        "method", "ms", "first ms", "shaded", "overdraw", "MiB", "wrong pixels"
    )];
    lines.extend(comparison.methods.iter().map(|(method, result)| match result {
        Ok(own) => {
            let shaded = own.survey.frame.stats.shaded;
            let mebibytes = own.survey.bytes as f64 / f64::from(1 << 20);
            format!(
                "{method:17}{:10.1}{:10.1}{shaded:12}{:10.2}{mebibytes:9.1}{:14}",
                own.milliseconds,
                own.first_milliseconds,
                own.overdraw(),
                own.wrong_pixels()
            )
        }
        Err(error) => format!("{method:17}skipped: {error}"),
    }));
    lines.push(format!("{} pixels are covered. Each method ran on one thread.", comparison.covered_pixels));
    lines.join("\n")
}
