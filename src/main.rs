//! The `tilerules` command.

/// The rule engine makes many small allocations, and a sweep runs this thousands of times.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tilerules::run_command_line()
}
