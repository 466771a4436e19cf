//! `zwrite composite`: folders of renders merged by depth.

use std::path::PathBuf;

use zwrite::job::{Existing, composite_folders};

use crate::report;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Folders that render wrote, with the same cameras and outputs; at a tie the earlier wins
    #[arg(required = true, value_name = "DIR")]
    parts: Vec<PathBuf>,
    /// Where the merged views go
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// What to add to each folder's object IDs
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    id_offsets: Option<Vec<u32>>,
    /// Replace another job in the folder, and files that are in the way, once this job is whole
    #[arg(long)]
    overwrite: bool,
}

impl Arguments {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let existing = Existing { overwrite: self.overwrite, ..Existing::default() };
        report::job(&self.output, |progress| {
            composite_folders(&self.parts, self.id_offsets.as_deref(), &self.output, existing, progress)
        })
    }
}
