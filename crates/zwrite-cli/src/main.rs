//! The `zwrite` command.

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::ExitOnFailure = allocator::ExitOnFailure;

fn main() -> std::process::ExitCode {
    zwrite_cli::run(std::env::args_os()).into()
}
