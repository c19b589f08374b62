//! `kb`: is this LLVM crash a known bug?

mod arguments;
mod commands;
mod draft;
mod logs;
mod lookup;
mod output;
mod web;

use std::process::ExitCode;

/// Importing allocates small strings on every core, and frees them on others.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match commands::run(commands::search::parse_with_hyphens(std::env::args_os().collect())) {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            output::terminal::error(&format!("{error:#}"));
            ExitCode::from(commands::Status::Error as u8)
        }
    }
}
