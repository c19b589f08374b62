//! `kb extract`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::{Context, Exit};
use crate::logs;
use crate::output::json::{self, LogJson};
use crate::output::terminal::{BOLD, DIM, field, paint, safe};
use crate::output::{answer, prose};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb extract crash.log
  kb extract --json logs/ | jq -r '.crashes[].signature'

Exits with 1 if there is no crash.")]
pub struct Options {
    /// Files, folders, or - [default: standard input]
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let (mut has_crash, mut has_failed) = (false, false);
    logs::each(
        &options.logs,
        |_| (),
        |log, ()| {
            has_crash |= !log.crashes().is_empty();
            has_failed |= log.report_trouble();
            if context.json {
                return Ok(json::line(out, &LogJson::new(&log, &[]))?);
            }
            if log.crashes().is_empty() && log.error.is_none() {
                writeln!(out, "{}: {}", safe(&log.name), log.absence())?;
            }
            for crash in log.crashes() {
                writeln!(out, "{}  {}", paint(BOLD, format!("{}:{}", log.name, crash.line)), safe(&crash.headline()))?;
                answer::facts(out, crash)?;
                field(out, 2, "signature", &crash.signature())?;
                for (depth, frame) in crash.frames.iter().enumerate() {
                    writeln!(out, "  {DIM}{:<10}{DIM:#}{}", format!("#{depth}"), safe(&prose::frame(frame)))?;
                }
                writeln!(out)?;
            }
            Ok(())
        },
    )?;
    Ok(Exit::of(has_crash, has_failed))
}
