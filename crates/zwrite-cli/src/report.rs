//! What the command says. Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use zwrite::job::{Progress, Report};

/// Text from a file, with nothing in it that a terminal would obey.
pub(crate) fn plain(text: impl Display) -> String {
    text.to_string()
        .chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

/// The options that the library's messages name. Each has a flag of the same name.
const OPTIONS: [&str; 9] =
    ["asset_root", "bop_object", "intrinsics", "overwrite", "scale", "size", "views", "visibility", "world"];

/// A message of the library's, with the command's flags in place of the options that it names.
fn with_flags(message: String) -> String {
    let message = message.replace("use steps_per_unit=", "use --steps-per-unit ");
    OPTIONS.iter().fold(message, |message, name| {
        message.replace(&format!("the option `{name}`"), &format!("--{}", name.replace('_', "-")))
    })
}

/// Says one line on standard error.
pub(crate) fn tell(prefix: &str, message: impl Display) {
    let _ = writeln!(std::io::stderr(), "{prefix}{}", with_flags(plain(message)));
}

pub(crate) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| tell("warning: ", warning));
}

/// Prints a result. A reader that stops early is no failure.
pub(crate) fn print(text: impl Display) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// An error that makes the exit status 2.
pub(crate) fn usage(message: impl Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{}\n", plain(message))).into()
}

/// Runs a job under a progress bar, which shows only on a terminal, and says what it did.
pub(crate) fn job(folder: &Path, run: impl FnOnce(Progress) -> Result<Report, zwrite::Error>) -> anyhow::Result<()> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} views, {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style);
    let start = Instant::now();
    let report = run(&|_, views| {
        bar.set_length(views as u64);
        bar.inc(1);
    });
    bar.finish_and_clear();
    let Report { written, kept, warnings } = report?;
    warn(&warnings);
    let views = if written == 1 { "view" } else { "views" };
    let kept = if kept > 0 { format!(", and kept {kept} from before") } else { String::new() };
    let seconds = start.elapsed().as_secs_f64();
    tell("", format!("wrote {written} {views} to {} in {seconds:.2} s{kept}", folder.display()));
    Ok(())
}
