//! What came of trying the user's own command, for a terminal. The way out comes first.

use std::io::{self, Write};

use kb_crash::Compiler;
use kb_matcher::{FixOutlook, Outcome};
use kb_runner::{Change, Findings, OtherRelease, Stage, Trial, Workaround};

use super::terminal::{self, BOLD, GREEN, YELLOW, field, paint, safe};
use super::{answer, build_systems, coverage, fix, pattern, prose};
use crate::lookup::Assessment;

const MAX_ERROR_LENGTH: usize = 300;

pub struct Tried {
    pub trial: Trial,
    pub findings: Findings,
    /// `None` if it did not crash.
    pub assessment: Option<Assessment>,
}

impl Tried {
    pub fn has_way_out(&self) -> bool {
        self.trial.first.crash.is_some() && (self.builds_with().is_some() || self.error_to_mend().is_some())
    }

    /// The answer in a word, and in a sentence.
    pub fn answer(&self) -> (&'static str, String) {
        let Trial { first, clean_runs, .. } = &self.trial;
        let error =
            first.stopped.as_ref().or(first.error.as_ref()).map(|error| prose::shorten(error, MAX_ERROR_LENGTH));
        match (first.outcome, self.builds_with(), self.error_to_mend()) {
            (Outcome::Clean, ..) => ("no crash", format!("the command compiles, {clean_runs} times in a row")),
            (Outcome::Timeout, ..) => (
                "no crash",
                "the compiler was still running at the limit; --time-limit and --budget raise that".to_owned(),
            ),
            (Outcome::Error, ..) if first.stopped.is_some() => {
                ("no crash", format!("the compiler was stopped: {}", error.unwrap_or_default()))
            }
            (Outcome::Error, ..) => {
                ("no crash", format!("the command fails with an ordinary error: {}", error.unwrap_or_default()))
            }
            (Outcome::Crash, Some(how), _) => ("builds", how),
            (Outcome::Crash, None, Some(what)) => ("mend the code", what),
            (Outcome::Crash, None, None) => {
                let [options, releases] =
                    [(self.findings.tried, "option"), (self.findings.releases.len(), "other release")]
                        .map(|(number, noun)| prose::count(number as u64, noun));
                ("no way out", format!("kb tried {options} and {releases}, and none builds it"))
            }
        }
    }

    /// What else the user should know or do.
    pub fn advice(&self) -> Vec<String> {
        let Findings { left_out, runs, crashes, .. } = self.findings;
        let intermittent = (crashes < runs).then(|| {
            format!("it crashed in only {crashes} of {runs} runs, so building again may do; each result here held for ten runs in a row")
        });
        let left_out =
            (left_out > 0).then(|| format!("there was no time for {left_out} more tries; --budget gives more"));
        let in_objects = (self.is_link() && self.findings.workarounds.is_empty()).then(|| {
            "the damage may be in the objects, which kb did not compile again: build them without -flto, or at a lower level".to_owned()
        });
        [intermittent, in_objects, self.release_to_get(), left_out].into_iter().flatten().collect()
    }

    pub fn is_link(&self) -> bool {
        self.findings.stage == Some(Stage::Link)
    }

    /// The releases after the user's, oldest first.
    pub fn newer(&self) -> impl DoubleEndedIterator<Item = &OtherRelease> {
        self.findings.releases.iter().filter(|other| other.compiler.release() > self.trial.command.compiler.release())
    }

    fn builds_with(&self) -> Option<String> {
        let compiles = |other: &&OtherRelease| other.attempt.outcome == Outcome::Clean;
        // An older release that compiles what a newer one rejects has only missed the error.
        let older = || self.findings.releases.iter().rfind(compiles).filter(|_| self.error_to_mend().is_none());
        let release = self.newer().find(compiles).or_else(older);
        let release =
            release.map(|other| format!("with {} ({})", other.compiler.path.display(), other.compiler.version));
        let option = self.findings.workarounds.first().map(|Workaround { change, effect }| {
            format!("{}{}", described(change), if effect.is_some() { ", at a price (see below)" } else { "" })
        });
        [option, release].into_iter().flatten().reduce(|option, release| format!("{option}, or {release}"))
    }

    fn error_to_mend(&self) -> Option<String> {
        let quoted = |error: &str| prose::shorten(error, MAX_ERROR_LENGTH);
        if let Some(error) = &self.trial.first.error {
            return Some(format!("the crash comes after this error: {}", quoted(error)));
        }
        let newest = self.newer().next_back()?;
        Some(format!(
            "{} {} does not crash, and says: {}",
            newest.compiler.family.name(),
            newest.compiler.version,
            quoted(newest.rejection()?)
        ))
    }

    /// Where no installed release after the user's helps.
    fn release_to_get(&self) -> Option<String> {
        let own = &self.trial.command.compiler;
        let helps = |other: &OtherRelease| other.attempt.outcome == Outcome::Clean || other.rejection().is_some();
        if self.trial.first.crash.is_none() || self.trial.first.error.is_some() || self.newer().any(helps) {
            return None;
        }
        let newest_here = self.newer().next_back().map_or(own, |other| &other.compiler).release();
        let outlook = self.assessment.as_ref().and_then(|assessment| assessment.answer.matches.first()?.outlook);
        let (how, then) = ("apt.llvm.org and conda-forge have it", "then name it with --with");
        match (own.family.compiler(), outlook.and_then(FixOutlook::major_to_try)) {
            (Compiler::Gcc, _) => self.newer().next().is_none().then(|| {
                format!("no newer GCC is installed, and one may have a fix: try your distribution's gcc-{}, or conda-forge's gcc; {then}", newest_here.major() + 1)
            }),
            (Compiler::Rustc, _) => self.newer().next().is_none().then(|| {
                "no newer rustc is installed, and one may have a fix: run `rustup toolchain install nightly`, and then this again".to_owned()
            }),
            (Compiler::Llvm, Some(major)) if major <= fix::latest_major(Compiler::Llvm)? => {
                let release = outlook?.release_to_try().map_or(major.to_string(), |release| release.to_string());
                Some(format!("the matching issue is fixed in LLVM {release}, which is not installed: {how}, as clang-{major}; {then}"))
            }
            (Compiler::Llvm, Some(_)) => Some(format!("the matching issue is fixed only on LLVM's main branch, of which apt.llvm.org has nightly builds; {then}")),
            (Compiler::Llvm, None) => {
                let latest = fix::latest_major(Compiler::Llvm)?;
                let is_known_to_crash = matches!(outlook, Some(FixOutlook::StillCrashes(release)) if release.major() >= latest);
                (latest > newest_here.major() && !is_known_to_crash)
                    .then(|| format!("LLVM {latest} should be out, and may or may not have a fix: {how}, as clang-{latest}; {then}"))
            }
        }
    }
}

pub fn print(out: &mut dyn Write, tried: &Tried) -> io::Result<()> {
    let (word, sentence) = tried.answer();
    writeln!(
        out,
        "{}  {}",
        paint(if tried.has_way_out() { GREEN.bold() } else { YELLOW.bold() }, word),
        safe(&sentence)
    )?;
    let (Some(crash), Some(assessment)) = (&tried.trial.first.crash, &tried.assessment) else { return Ok(()) };
    let command = &tried.trial.command;
    for (place, Workaround { change, effect }) in tried.findings.workarounds.iter().enumerate() {
        writeln!(
            out,
            "\n  {}",
            paint(BOLD, safe(&format!("{}{}", if place > 0 { "or " } else { "" }, described(change))))
        )?;
        field(out, 4, "price", effect.as_deref().unwrap_or_default())?;
        if place == 0 {
            let lines = build_systems::lines(command, change, tried.is_link());
            lines.iter().try_for_each(|(system, line)| field(out, 4, system, line))?;
        }
    }
    writeln!(out)?;
    print_releases(out, tried)?;
    tried.advice().iter().try_for_each(|advice| field(out, 2, "hint", advice))?;

    let verdict = assessment.answer.verdict;
    writeln!(
        out,
        "\n{}  {}\n",
        paint(terminal::verdict_style(verdict), verdict.as_str()),
        safe(&prose::meaning(assessment))
    )?;
    field(out, 2, "stage", tried.findings.stage.map_or("", stage_name))?;
    answer::facts(out, crash)?;
    field(out, 2, "stack", &prose::stack_summary(crash))?;
    pattern::lines(&assessment.answer).iter().try_for_each(|(label, text)| field(out, 2, label, text))?;
    assessment.answer.worth_reading().iter().take(3).try_for_each(|found| answer::found(out, crash, found))?;
    let searched = coverage::searches(assessment).into_iter().map(|search| ("searched", search));
    let lines = Vec::from_iter(searched.chain(coverage::search_link(crash, assessment).map(|link| ("search", link))));
    if !lines.is_empty() {
        writeln!(out)?;
    }
    lines.iter().try_for_each(|(label, text)| field(out, 2, label, text))
}

fn print_releases(out: &mut dyn Write, tried: &Tried) -> io::Result<()> {
    let own = &tried.trial.command.compiler;
    let mut rows = Vec::from_iter(tried.findings.releases.iter().map(|other| (&other.compiler, result(other))));
    rows.push((own, "crashes; this is yours".to_owned()));
    rows.sort_by_key(|(compiler, _)| compiler.release());
    let rows = Vec::from_iter(
        rows.into_iter().map(|(one, result)| ([one.version.clone(), safe(&one.path.to_string_lossy())], result)),
    );
    let [version_width, path_width] =
        [0, 1].map(|column| rows.iter().map(|(cells, _)| cells[column].len()).max().unwrap_or(0));
    rows.iter().try_for_each(|([version, path], result)| {
        let path = paint(terminal::DIM, format!("{path:path_width$}"));
        writeln!(out, "  {version:version_width$}  {path}  {}", safe(result))
    })
}

/// What another release does, with its error.
fn result(other: &OtherRelease) -> String {
    let error = other
        .attempt
        .stopped
        .as_ref()
        .or(other.attempt.error.as_ref())
        .filter(|_| other.attempt.outcome == Outcome::Error);
    let error = error.map(|error| format!(": {}", prose::shorten(error, MAX_ERROR_LENGTH)));
    format!("{}{}", result_in_short(other), error.unwrap_or_default())
}

/// The same without the error, which may quote the user's code.
pub fn result_in_short(other: &OtherRelease) -> &'static str {
    match (other.attempt.outcome, other.is_same_crash) {
        (Outcome::Clean, _) => "compiles",
        (Outcome::Timeout, _) => "ran out of time",
        (Outcome::Error, _) if other.attempt.stopped.is_some() => "was stopped",
        (Outcome::Error, _) if other.rejection().is_some() => "rejects the code",
        (Outcome::Error, _) => "cannot take this command",
        (Outcome::Crash, Some(true)) => "crashes the same way",
        (Outcome::Crash, Some(false)) => "crashes differently",
        (Outcome::Crash, None) => "crashes; the logs cannot tell if in the same way",
    }
}

/// `with -O1 in place of -O2`
pub fn described(Change { removed, added }: &Change) -> String {
    match (added.join(" "), removed.join(" ")) {
        (added, removed) if removed.is_empty() => format!("with {added}"),
        (added, removed) if added.is_empty() => format!("without {removed}"),
        (added, removed) => format!("with {added} in place of {removed}"),
    }
}

fn stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::FrontEnd => "the front end",
        Stage::Optimiser => "the optimiser",
        Stage::BackEnd => "the back end",
        Stage::Link => "the linker",
    }
}

/// The `kb try` line for the command in `crash`'s log, quoted for a shell.
pub fn command_for(crash: &kb_crash::Crash) -> Option<String> {
    let words = crash.arguments();
    words.first().filter(|program| kb_runner::Family::named(program).is_some() && words.len() > 1)?;
    shlex::try_join(["kb", "try", "--"].into_iter().chain(words.iter().map(String::as_str))).ok()
}
