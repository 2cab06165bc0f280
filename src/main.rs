//! The `tilerules` command.

fn main() -> std::process::ExitCode {
    tilerules::run_command_line()
}
