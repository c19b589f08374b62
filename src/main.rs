//! `kb`: is this LLVM crash a known bug?

/// Importing allocates small strings on every core, and frees them on others.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    kb::command_line()
}
