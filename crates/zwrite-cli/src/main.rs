//! The `zwrite` command.

fn main() -> std::process::ExitCode {
    zwrite_cli::run(std::env::args_os()).into()
}
