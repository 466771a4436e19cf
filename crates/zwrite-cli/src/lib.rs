//! The `zwrite` command, as a library so that the Python package can install the same one. It only translates.

mod bop;
mod cameras;
mod compare;
mod composite;
mod info;
mod lighting;
mod models;
mod parse;
mod render;
mod report;
mod view;

use clap::{CommandFactory, Parser};
use zwrite_core::out_of_memory;

/// Exact depth maps, IDs, normals and colour from meshes, on the CPU.
#[derive(Parser)]
#[command(
    name = "zwrite",
    bin_name = "zwrite",
    version,
    after_help = "ZWRITE_THREADS=N and ZWRITE_SIMD=avx512|avx2|sse4|neon|scalar cap what is used."
)]
enum Command {
    /// Render models into a folder
    Render(Box<render::Arguments>),
    /// Write a BOP scene's masks and scene_gt_info.json
    Bop(bop::Arguments),
    /// Merge folders of renders by depth
    Composite(composite::Arguments),
    /// Compare the hidden-surface methods on a model
    Compare(Box<compare::Arguments>),
    /// Show a model in a window
    View(Box<view::Arguments>),
    /// Run a Python program with zwrite in place of MuJoCo's OpenGL renderer
    Run {
        /// What Python takes: a program and its arguments, or -m and a module
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "PROGRAM")]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Describe this machine, and a model
    Info(info::Arguments),
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        zwrite::check_environment().map_err(report::usage)?;
        match self {
            Self::Render(arguments) => arguments.run(),
            Self::Bop(arguments) => arguments.run(),
            Self::Composite(arguments) => arguments.run(),
            Self::Compare(arguments) => arguments.run(),
            Self::View(arguments) => arguments.run(),
            // The Python package's command takes this one itself.
            Self::Run { .. } => anyhow::bail!("run needs the Python package: use `python -m zwrite run`"),
            Self::Info(arguments) => arguments.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "zwrite", &mut script);
                report::print(String::from_utf8_lossy(&script))
            }
        }
    }
}

/// Runs the command with these arguments, its own name first. Gives 0 if it is done, 1 if it failed, and 2 for wrong
/// usage.
pub fn run(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> u8 {
    let command = Command::try_parse_from(arguments).map_err(anyhow::Error::from);
    let result = command.and_then(|command| out_of_memory::catch(|| command.run())?);
    let Err(error) = result else { return 0 };
    match error.downcast::<clap::Error>() {
        Ok(usage) => {
            let _ = usage.print();
            usage.exit_code() as u8
        }
        Err(error) => {
            report::tell("error: ", &error);
            1
        }
    }
}
