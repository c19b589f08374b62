//! How a user names their own compile command, and what running it may use.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use kb_runner::{Budget, UserCommand};

use super::import::parse_seconds;

#[derive(clap::Args)]
pub struct OwnCommand {
    /// The script that clang left after a crash; with -p, a source file
    #[arg(value_name = "FILE", required_unless_present = "command", conflicts_with = "command")]
    file: Option<PathBuf>,
    /// The compiler and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// The folder of compile_commands.json, which has FILE's command
    #[arg(short = 'p', value_name = "BUILD", requires = "file")]
    build: Option<PathBuf>,
    /// Another compiler to try, beside the installed ones: a program, or its folder
    #[arg(long, value_name = "COMPILER")]
    pub(super) with: Vec<String>,
    /// How long one run of the compiler may take
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = parse_seconds)]
    time_limit: Duration,
    /// How much memory one run may take
    #[arg(long, value_name = "GIB", default_value = "8", value_parser = clap::value_parser!(u16).range(1..))]
    memory_limit: u16,
    /// Runs at a time [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl OwnCommand {
    /// There may be several ways in which it compiles the file.
    pub(super) fn commands(&self) -> Result<Vec<UserCommand>> {
        Ok(match (&self.build, &self.file) {
            (Some(build), Some(source)) => UserCommand::in_database(build, source)?,
            (None, Some(source)) if kb_crash::is_source_file(&source.to_string_lossy()) => {
                bail!(
                    "kb needs the command that compiles {}\n  give it after `--`, or name the build folder with -p",
                    source.display()
                )
            }
            (None, Some(script)) => UserCommand::in_script(script)?,
            (_, None) => vec![UserCommand::new(self.command.clone(), std::env::current_dir()?)?],
        })
    }

    /// All runs must end within `total`.
    pub(super) fn budget(&self, total: Duration) -> Result<Budget> {
        let jobs = self.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
        Ok(Budget { time_limit: self.time_limit, memory_bytes: u64::from(self.memory_limit) << 30, total, jobs })
    }
}
