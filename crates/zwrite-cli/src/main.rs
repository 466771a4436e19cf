//! The `zwrite` command.

use std::io::Write;

use zwrite_core::out_of_memory::{Allocator, OutOfMemory};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator { on_failure: exit_for_lack_of_memory };

/// Files are written atomically, so ending at once is safe.
extern "C" fn exit_for_lack_of_memory(bytes: usize) {
    let _ = writeln!(std::io::stderr(), "error: {}", OutOfMemory { bytes });
    std::process::exit(1);
}

fn main() -> std::process::ExitCode {
    zwrite_cli::run(std::env::args_os()).into()
}
