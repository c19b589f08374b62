//! `kb cluster`

mod gate;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kb_matcher::Verdict;

use super::online::{self, Warnings};
use super::{Context, Exit};
use crate::groups;
use crate::logs::{self, Log};
use crate::output::groups::{TABLE_HEAD, print, print_row, to_json};
use crate::output::{answer, json, markdown, terminal};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb cluster logs/
  kb cluster --new logs/                            only the bugs that nobody has reported
  kb cluster --markdown logs/ >> \"$GITHUB_STEP_SUMMARY\"
  kb cluster --write-baseline crashes.toml logs/    accept today's crashes
  kb cluster --baseline crashes.toml logs/          exit with 1 on any other")]
pub struct Options {
    /// Files, folders, or -
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// Only groups that are not known; with --baseline, only those that it lacks
    #[arg(long)]
    new: bool,
    /// Print Markdown, as for a CI job's summary
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Exit with 1 if some group is not in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Add the groups to this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "new", "markdown"])]
    write_baseline: Option<PathBuf>,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    match (&options.baseline, &options.write_baseline) {
        (Some(baseline), _) => gate::check(baseline, options, context, out),
        (_, Some(baseline)) => gate::write(baseline, options, context, out),
        (None, None) => list(options, context, out),
    }
}

fn list(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let (logs, knowledge) = (read(&options.logs, None)?, context.knowledge()?);
    let mut bugs = groups::of(&logs, Some(&knowledge), 1)?;
    let summary = groups::summary(&logs, &bugs);
    let mut warnings = Warnings::default();
    let assessments: Vec<_> = bugs.iter().filter_map(|bug| bug.assessment.clone()).collect();
    warnings.say(&assessments, |warning| match () {
        () if context.json => online::to_stderr(warning),
        () if options.markdown => markdown::warning(out, warning),
        () => answer::warning(out, warning),
    })?;
    bugs.retain(|bug| !options.new || bug.verdict() != Some(Verdict::Known));

    if context.json {
        bugs.iter().try_for_each(|bug| json::line(out, &to_json(bug)))?;
        out.flush()?;
        terminal::note(&summary);
    } else if options.markdown {
        writeln!(out, "{summary}\n\n{TABLE_HEAD}")?;
        bugs.iter().try_for_each(|bug| print_row(out, bug, &[]))?;
    } else {
        bugs.iter().try_for_each(|bug| print(out, bug, &[]))?;
        writeln!(out, "{summary}")?;
    }
    warnings.close(&knowledge, out)?;
    Ok(Exit::of(true, logs.iter().any(|log| log.error.is_some())))
}

/// Each log once, in the order of their names. A baseline that lies among them is no log.
fn read(paths: &[PathBuf], baseline: Option<&Path>) -> Result<Vec<Log>> {
    let baseline = baseline.and_then(|path| path.canonicalize().ok());
    let mut logs: Vec<Log> = Vec::new();
    logs::each(
        paths,
        |log| baseline.is_some() && Path::new(&log.name).canonicalize().ok() == baseline,
        |log, is_baseline| {
            log.report_trouble();
            logs.extend((!is_baseline).then_some(log));
            Ok(())
        },
    )?;
    logs.sort_by(|a, b| a.name.cmp(&b.name));
    logs.dedup_by(|a, b| a.name == b.name);
    Ok(logs)
}
