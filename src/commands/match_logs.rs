//! `kb match`

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use kb_index::{Answer, Filter, IssueId, KnowledgeBase, State};
use kb_matcher::Verdict;

use super::online::{self, OnlineOptions, Warnings};
use super::{Context, Exit};
use crate::logs::{self, Log};
use crate::lookup::{self, Assessment};
use crate::output::json::{self, LogJson};
use crate::output::terminal::{self, field, safe};
use crate::output::{answer, coverage, markdown};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb match crash.log
  kb match --online crash.log     also search all of GitHub's issues
  ninja 2>&1 | kb match
  kb match --explain --limit 1 crash.log
  kb match --markdown logs/ >> \"$GITHUB_STEP_SUMMARY\"

Exits with 0 if some crash is known, and 1 if none is.")]
pub struct Options {
    /// Files, folders, or - [default: standard input]
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Show this many matches for each crash, however unlikely [default: up to 3 likely ones, or 5 with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Lay the stacks side by side, and give each piece of evidence's share
    #[arg(long)]
    explain: bool,
    /// Only issues in this state
    #[arg(long, value_parser = ["open", "closed", "unknown"])]
    state: Option<String>,
    /// Only issues of this repository
    #[arg(long, value_name = "OWNER/REPO")]
    repo: Option<String>,
    /// Leave out this issue, as when the log is its own: an id or a URL
    #[arg(long, value_name = "ID", value_parser = |text: &str| IssueId::parse(text).ok_or("give an id such as llvm/llvm-project#75428"))]
    without: Option<IssueId>,
    /// Print Markdown, as for a CI job's summary
    #[arg(long, conflicts_with_all = ["json", "explain"])]
    markdown: bool,
    #[command(flatten)]
    online: OnlineOptions,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let state = [State::Open, State::Closed, State::Unknown]
        .into_iter()
        .find(|state| Some(state.as_str()) == options.state.as_deref());
    let filter = Filter { state, repository: options.repo.clone(), without: options.without.clone() };
    let limit = options.limit.unwrap_or(if context.json { 5 } else { 3 });

    if limit > Answer::MAX_MATCHES {
        terminal::warning(&format!("--limit is over the limit of {} matches for a crash", Answer::MAX_MATCHES));
    }

    // Opened here and not in a worker: rebuilding an index uses the workers too.
    let opened = OnceLock::new();
    let knowledge = || opened.get_or_init(|| context.knowledge()).as_ref().map_err(|error| anyhow!("{error:#}"));
    let is_batch = options.logs.len() > 1 || options.logs.iter().any(|path| path.is_dir());
    if is_batch {
        knowledge()?;
    }
    let mut online = options.online.start()?;
    let is_online = online.is_some();
    // The online lookups wait for each other, so they are made where the answers are printed.
    let assess_offline = |log: &Log| {
        if log.crashes().is_empty() || is_online {
            Ok(Vec::new())
        } else {
            Ok::<_, anyhow::Error>(lookup::assess(knowledge()?, log, &filter, limit)?)
        }
    };

    let (mut is_known, mut has_failed, mut has_crash) = (false, false, false);
    let mut warnings = Warnings::default();
    logs::each(&options.logs, assess_offline, |log, offline| {
        let assessments = match &mut online {
            Some(online) => {
                out.flush()?;
                let assess =
                    |one: &lookup::Distinct| online.assess(knowledge()?, &log.crashes()[one.index], &filter, limit);
                lookup::with_repeats(&log, &lookup::distinct(&log).iter().map(assess).collect::<Result<Vec<_>>>()?)
            }
            None => offline?,
        };
        is_known |= assessments.iter().any(|assessment| assessment.answer.verdict == Verdict::Known);
        has_crash |= !assessments.is_empty();
        has_failed |= log.report_trouble();
        warnings.say(&assessments, |warning| match () {
            () if context.json => online::to_stderr(warning),
            () if options.markdown => markdown::warning(out, warning),
            () => answer::warning(out, warning),
        })?;
        match () {
            () if context.json => json::line(out, &LogJson::new(&log, &assessments))?,
            () if !assessments.is_empty() => print(&log, &assessments, knowledge()?, options, out)?,
            () if log.error.is_some() => {}
            () if options.markdown => writeln!(out, "{}: {}\n", markdown::code(&log.name), log.absence())?,
            () => writeln!(out, "{}: {}", safe(&log.name), log.absence())?,
        }
        Ok(())
    })?;
    if has_crash {
        warnings.close(knowledge()?, out)?;
    }
    Ok(Exit::of(is_known, has_failed))
}

fn print(
    log: &Log,
    assessments: &[Assessment],
    knowledge: &KnowledgeBase,
    options: &Options,
    out: &mut dyn Write,
) -> Result<()> {
    let distinct = lookup::distinct(log);
    if distinct.len() > 1 {
        let rows: Vec<_> = distinct.iter().map(|one| (&log.crashes()[one.index], &assessments[one.index])).collect();
        if options.markdown {
            markdown::summary(out, &log.name, &rows)?
        } else {
            answer::summary(out, &log.name, &rows)?
        }
    }
    for lookup::Distinct { index, occurrences: times } in distinct {
        let (crash, assessment @ Assessment { answer, .. }) = (&log.crashes()[index], &assessments[index]);
        let shown = if options.limit.is_some() { &answer.matches } else { answer.worth_reading() };
        let place = format!(
            "{}:{}{}",
            log.name,
            crash.line,
            if times > 1 { format!(", {times} times") } else { String::new() }
        );
        let last_lines = coverage::lines("match", log, crash, assessment);
        if options.markdown {
            markdown::answer(out, &place, crash, assessment, shown)?;
            markdown::lines(out, &last_lines)?;
            continue;
        }
        answer::verdict(out, &place, crash, assessment)?;
        for found in shown {
            answer::found(out, crash, found)?;
            if options.explain {
                answer::explanation(out, crash, assessment.matched_crash(knowledge, found)?.as_ref(), found)?;
            }
        }
        if !last_lines.is_empty() {
            writeln!(out)?;
        }
        last_lines.iter().try_for_each(|(label, value)| field(out, 2, label, value))?;
        if let Some(command) = super::try_command::suggestion(crash) {
            let place = crash
                .folder
                .as_ref()
                .map_or("where it was compiled".to_owned(), |folder| format!("in {}", safe(folder)));
            writeln!(
                out,
                "\n  to find an option or a release that builds it, run this {place}:\n    {}",
                safe(&command)
            )?;
        }
        if let Some(command) = super::replay::suggestion(crash, answer, knowledge)? {
            writeln!(
                out,
                "\n  to try the nearest issues' reproducers on your compiler, run this and match again:\n    {}",
                safe(&command)
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}
