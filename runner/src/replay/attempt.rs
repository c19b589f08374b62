//! Compiles one reproducer, and says what became of it.

use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use kb_crash::Version;
use kb_index::{Build, Run};
use kb_matcher::Outcome;
use regex::Regex;

use super::repair::repair;
use super::reproducer::Reproducer;
use crate::process::{Fate, Finished};
use crate::program::Program;
use crate::sandbox::{Job, Sandbox};

const MAX_REPAIRS: usize = 4;
const MAX_LOG_LENGTH: usize = 40 << 10;
const MAX_REASON_LENGTH: usize = 200;

/// LLVM aborts on some mistakes in a command, or in how it fits the source. That is no bug.
static MISUSE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)64-bit code requested|unknown pass name|is not registered|IO failure|pthread_create|RV(32|64) target requires|does not support the '|unable to (find|get) target|invalid (CPU|feature)").expect("valid")
});

/// Compiles `reproducer`, and again after each repair of what this compiler is too old for.
pub(super) fn attempt(
    reproducer: &Reproducer,
    program: &Program,
    sandbox: &Sandbox,
    time_limit: Duration,
) -> io::Result<Run> {
    let compile = |reproducer: &Reproducer| {
        let command = reproducer.command();
        let finished = sandbox.run(&Job {
            program: &program.path,
            arguments: &command[1..],
            visible: &program.visible,
            symbolizer: program.symbolizer.as_deref(),
            input: Some((&reproducer.file_name(), &reproducer.code)),
            time_limit,
        })?;
        let (outcome, log) = judge(&finished, &program.build);
        tracing::debug!("{}: {}", command.join(" "), outcome.as_str());
        let mut run = Run::new(program.build.clone(), command, outcome, without_home(&log, &program.path));
        (run.is_guessed, run.left_out) = (reproducer.is_guessed, reproducer.command.left_out.clone());
        io::Result::Ok((run, finished.output))
    };
    let mut tried = reproducer.clone();
    let (mut run, mut output) = compile(&tried)?;
    for _ in 0..MAX_REPAIRS {
        if !repair(&mut tried, &run, &output) {
            break;
        }
        let (repaired, its_output) = compile(&tried)?;
        // That it compiles once it is changed says nothing of the bug.
        if repaired.outcome == Outcome::Clean || (run.outcome == Outcome::Crash && repaired.outcome != Outcome::Crash) {
            break;
        }
        (run, output) = (repaired, its_output);
    }
    Ok(run)
}

/// The outcome, and the crash or else a reason.
fn judge(finished: &Finished, build: &Build) -> (Outcome, String) {
    let error = |reason: &str| (Outcome::Error, reason[..reason.floor_char_boundary(MAX_REASON_LENGTH)].to_owned());
    match finished.fate(Some(build.version().map_or(0, Version::major))) {
        Fate::Compiled => (Outcome::Clean, String::new()),
        Fate::OutOfTime => (Outcome::Timeout, String::new()),
        Fate::Stopped(reason) => error(&reason),
        Fate::Refused => error(finished.complaint()),
        Fate::Crashed(None) => (Outcome::Crash, String::new()),
        Fate::Crashed(Some(crash)) => match crash.message.as_deref().filter(|message| MISUSE.is_match(message)) {
            Some(misuse) => error(misuse),
            None => (Outcome::Crash, from_line(&finished.output, &crash)),
        },
    }
}

/// The log from the crash on, without the diagnostics before it.
fn from_line(output: &str, crash: &kb_crash::Crash) -> String {
    let mut log = String::new();
    for line in output.lines().skip(crash.line.saturating_sub(1) as usize) {
        if log.len() > MAX_LOG_LENGTH {
            break;
        }
        log.extend([&line[..line.floor_char_boundary(MAX_LOG_LENGTH / 8)], "\n"]);
    }
    log
}

/// A run travels in exports, and a private toolchain's folder may name its owner.
fn without_home(log: &str, program: &Path) -> String {
    let prefix = program
        .ancestors()
        .nth(2)
        .and_then(Path::to_str)
        .filter(|prefix| prefix.len() > 1 && !prefix.starts_with("/usr"));
    prefix.map_or_else(|| log.to_owned(), |prefix| log.replace(&format!("{prefix}/"), "/llvm/"))
}
