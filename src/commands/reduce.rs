//! `kb reduce`

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use kb_runner::{Reduced, Reduction, Step, Stop};
use serde_json::json;

use super::import::parse_seconds;
use super::online::OnlineOptions;
use super::own_command::OwnCommand;
use super::try_command::Bench;
use super::{Context, Exit};
use crate::case_folder::{CRASH_SCRIPT, CaseFolder, LOG, REPORT, TEST_SCRIPT};
use crate::draft::{self, Draft, Worth};
use crate::output::progress::Progress;
use crate::output::terminal::{self, BOLD, field, paint, safe};
use crate::output::trial::Tried;
use crate::output::trial_json::TrialJson;
use crate::output::{coverage, json, prose};

const MAX_LISTED_NAMES: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb reduce --output case/ -- clang++ -O2 -c table.cpp
  kb reduce --output case/ -p build src/table.cpp
  kb reduce --output case/ /tmp/table-1a2b3c.sh

Ctrl-C keeps the best case so far, and the same command goes on from there. Nothing is posted or uploaded.
Exits with 0 if there is a reduced case, 1 if there is no crash, and 2 if kb could not run or has no reducer.")]
pub struct Options {
    /// The folder for the case and its report; it must be new, empty, or an earlier run's
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    own: OwnCommand,
    /// Stop with 1 if the crash is known, or a newer release compiles the file
    #[arg(long)]
    only_new: bool,
    /// Reduce the source, even where the crash would show on IR
    #[arg(long)]
    source: bool,
    /// How long to reduce for
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = parse_seconds)]
    budget: Duration,
    #[command(flatten)]
    online: OnlineOptions,
}

/// All that there is to tell.
struct Written<'a> {
    folder: &'a CaseFolder,
    reduced: &'a Reduced,
    /// The case's own trial.
    tried: &'a Tried,
    worth: Worth,
    reason: String,
    /// Where to act on that.
    url: Option<String>,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let (commands, knowledge) = (options.own.commands()?, context.knowledge()?);
    let folder = CaseFolder::open(&options.output, &commands)?;
    let mut bench = Bench { with: &options.own.with, knowledge: &knowledge, online: options.online.start()? };
    // However short the budget, the crash must be confirmed.
    let for_checks = options.own.budget(Duration::MAX)?;
    let mut original = bench.try_out(commands, for_checks, false)?;
    let (worth, reason) = Worth::of(&original);
    if original.trial.first.crash.is_none() || (options.only_new && worth != Worth::Filing) {
        let reason =
            if original.trial.first.crash.is_some() { reason } else { format!("no crash: {}", original.answer().1) };
        match context.json {
            true => json::line(out, &json!({ "source": null, "report": null, "command": null, "reason": reason }))?,
            false => writeln!(out, "{}", safe(&reason))?,
        }
        return Ok(Exit::NotFound);
    }
    if worth != Worth::Filing {
        terminal::note(&format!(
            "{reason}\n  kb reduces it all the same: press Ctrl-C to stop, or give --only-new next time"
        ));
    }
    if original.findings.crashes < original.findings.runs {
        terminal::warning("the crash comes only sometimes, so the case may stay large");
    }

    original.trial.restart(options.budget);
    let reduced = reduce(&original, &folder, options.source)?;
    folder.save(&reduced.case)?;
    folder.write(CRASH_SCRIPT, &reduced.crash_script)?;
    folder.write(TEST_SCRIPT, &reduced.test_script)?;
    // The user's further compilers are of their own command's kind.
    if reduced.case.family() != Some(original.trial.command.compiler.family) {
        bench.with = &[];
    }
    let command =
        original.trial.command.with_its_environment(reduced.case.command(), std::path::absolute(&folder.path)?)?;
    let tried = bench.try_out(vec![command], for_checks, false)?;
    let written = write_report(&folder, &reduced, &tried, &original)?;
    match context.json {
        true => json::line(out, &written.to_json())?,
        false => written.print(out)?,
    }
    Ok(Exit::of(true, matches!(reduced.stop, Some(Stop::NoReducer(_)))))
}

fn reduce(original: &Tried, folder: &CaseFolder, keeps_source: bool) -> Result<Reduced> {
    let progress = Progress::in_words("reducing");
    let on_step = |step: Step<'_>| match step {
        Step::Preparing => progress.say("making the file stand alone"),
        Step::Reducing { with, lines } => progress.say(&format!("{} with {with}", prose::count(lines as u64, "line"))),
        Step::Tidying => progress.say("taking out options and names"),
        // It is saved again at the end, where a failure stops kb.
        Step::Reached(case) => _ = folder.save(case),
    };
    let (trial, findings) = (&original.trial, &original.findings);
    let reduced = Reduction { trial, findings, kb: std::env::current_exe()?, earlier: folder.earlier(), keeps_source }
        .run(&on_step);
    progress.finish();
    Ok(reduced?)
}

fn write_report<'a>(
    folder: &'a CaseFolder,
    reduced: &'a Reduced,
    tried: &'a Tried,
    original: &Tried,
) -> Result<Written<'a>> {
    let lost = || {
        format!(
            "{} did not crash this time, so there is no report\n  the crash may come only sometimes: run this again",
            reduced.case.name
        )
    };
    let draft = Draft::of_case(&reduced.case, tried, original, reduced.kept.is_some()).with_context(lost)?;
    folder.write(LOG, &tried.trial.first.crash.as_ref().map(draft::quoted_log).unwrap_or_default())?;
    // The case may turn out known. Whether it is fixed is for the user's own file to say.
    let ((worth, reason), judged) = match (Worth::of(original), Worth::of(tried)) {
        ((Worth::Filing, _), known @ (Worth::Comment, _)) => (known, tried),
        (own, _) => (own, original),
    };
    let known = judged.assessment.as_ref().and_then(|assessment| assessment.answer.known());
    let url = match (worth, known) {
        (Worth::Filing, _) | (Worth::BackportRequest, None) => draft.url.clone().or_else(|| draft.where_to_file()),
        (_, known) => known.and_then(|found| {
            if found.is_closed_duplicate() { found.live_id().default_url() } else { found.issue.url.clone() }
        }),
    };
    let title = draft.title.as_deref().unwrap_or_default().replace("--", "- -");
    folder.write(
        REPORT,
        &format!("<!-- Title: {} -->\n<!-- What to do: {reason}. -->\n\n{}", safe(&title), draft.body),
    )?;
    Ok(Written { folder, reduced, tried, worth, reason, url })
}

impl Written<'_> {
    fn to_json(&self) -> serde_json::Value {
        let Reduced { case, lines_before, kept, .. } = self.reduced;
        json!({
            "source": case.name, "report": REPORT, "command": case.command(), "lines": case.lines(), "lines_before": lines_before,
            "kept": kept, "stopped": self.stopped(), "worth": self.worth.as_str(), "reason": self.reason, "url": self.url,
            "tried": TrialJson::new(self.tried),
        })
    }

    fn print(&self, out: &mut dyn Write) -> Result<()> {
        let Reduced { case, lines_before, kept, .. } = self.reduced;
        let path = |name: &str| self.folder.path.join(name).display().to_string();
        let (word, sizes) = match [case.lines(), *lines_before].map(|lines| prose::count(lines as u64, "line")) {
            [lines, _] if kept.is_none() => ("not reduced", lines),
            [lines, before] => {
                ("reduced", format!("{lines}{}, from {before}", if case.is_ir() { " of IR" } else { "" }))
            }
        };
        writeln!(out, "{}  {}: {sizes}\n", paint(BOLD, word), safe(&path(&case.name)))?;
        let command = case.command();
        let private = match kept {
            None => "all of it: the case still holds your code".to_owned(),
            Some(kept) if kept.is_empty() => String::new(),
            Some(kept) => format!(
                "these stay in the case, so check that they may be public: {}",
                prose::list(kept, MAX_LISTED_NAMES)
            ),
        };
        let crash = self.tried.trial.first.crash.as_ref();
        let search = crash
            .zip(self.tried.assessment.as_ref())
            .and_then(|(crash, assessment)| coverage::search_link(crash, assessment));
        for (label, text) in [
            ("stopped", self.stopped().unwrap_or_default()),
            ("command", shlex::try_join(command.iter().map(String::as_str))?),
            ("crash", crash.map(kb_crash::Crash::headline).unwrap_or_default()),
            ("kept", private),
            ("report", path(REPORT)),
            ("to do", self.reason.clone()),
            ("search", search.filter(|_| self.worth == Worth::Filing).unwrap_or_default()),
            (if self.worth == Worth::Filing { "file it" } else { "issue" }, self.url.clone().unwrap_or_default()),
        ] {
            field(out, 2, label, &text)?;
        }
        Ok(())
    }

    fn stopped(&self) -> Option<String> {
        Some(match self.reduced.stop.as_ref()? {
            Stop::OutOfTime => "at the end of --budget; the same command goes on from here".to_owned(),
            Stop::Interrupted => "by Ctrl-C; the same command goes on from here".to_owned(),
            Stop::NoReducer(Some(package)) => {
                format!("no reducer is installed: install the package {package}, and run this again")
            }
            Stop::NoReducer(None) => {
                format!("kb has no reducer for Rust: give {TEST_SCRIPT} to one, such as treereduce-rust")
            }
            Stop::Failed(reason) => reason.clone(),
        })
    }
}
