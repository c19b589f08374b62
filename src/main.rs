//! `kb`: is this LLVM crash a known bug?

mod arguments;
mod commands;
mod draft;
mod logs;
mod lookup;
mod output;
mod web;

use std::process::ExitCode;

use output::{diagnostics, terminal};

/// Importing allocates small strings on every core, and frees them on others.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments: arguments::Arguments = commands::search::parse_with_hyphens(std::env::args_os().collect());
    diagnostics::start(arguments.verbose);
    let error = match std::panic::catch_unwind(|| commands::run(arguments)) {
        Ok(Ok(status)) => return ExitCode::from(status as u8),
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => format!("kb has a bug: it {}", diagnostics::last_panic()),
    };
    terminal::error(&error);
    ExitCode::from(commands::Status::Error as u8)
}
