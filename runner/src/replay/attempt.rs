//! Compiles one reproducer, and says what became of it.

use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use kb_crash::Kind;
use kb_index::{Build, Run};
use kb_matcher::Outcome;
use regex::Regex;

use super::repair::repair;
use super::reproducer::Reproducer;
use crate::limits::{self, Ending};
use crate::program::Program;
use crate::sandbox::{Finished, Job, Sandbox};

/// From this release on, a fatal error with no stack dump blames the input, and is no bug.
const FIRST_WITH_USAGE_ERRORS: u16 = 21;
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
fn judge(Finished { ending, output }: &Finished, build: &Build) -> (Outcome, String) {
    let error = |reason: &str| (Outcome::Error, reason[..reason.floor_char_boundary(MAX_REASON_LENGTH)].to_owned());
    let is_fault = match *ending {
        Ending::Exit(0) => return (Outcome::Clean, String::new()),
        Ending::OutOfTime => return (Outcome::Timeout, String::new()),
        Ending::TooMuchOutput => {
            return error(&format!("over kb's limit of {} MiB of output", limits::MAX_OUTPUT_BYTES >> 20));
        }
        Ending::Killed(signal) => return error(&format!("killed by signal {signal}")),
        Ending::Fault => true,
        Ending::Exit(_) => false,
    };
    let crashes = kb_crash::read(output).crashes;
    if crashes.iter().any(kb_crash::Crash::ran_out_of_memory) || output.contains("std::bad_alloc") {
        return error(&format!("over kb's limit of {} GiB of memory", limits::MAX_MEMORY_BYTES >> 30));
    }
    // clang's driver outlives its compiler, and says so in a line that no diagnostic starts with.
    let has_died =
        is_fault || output.lines().any(|line| line.starts_with("PLEASE submit") || line.starts_with("Stack dump:"));
    let tells_usage_errors = build.version().is_some_and(|version| version.major() >= FIRST_WITH_USAGE_ERRORS);
    // flang gives up in the same way on valid code that it cannot compile yet.
    let is_bug = |crash: &kb_crash::Crash| !tells_usage_errors || crash.source_file.is_some();
    match crashes.first().filter(|crash| has_died || (crash.kind == Kind::FatalError && is_bug(crash))) {
        Some(crash) if crash.message.as_deref().is_some_and(|message| MISUSE.is_match(message)) => {
            error(crash.message.as_deref().unwrap_or_default())
        }
        Some(crash) => (Outcome::Crash, from_line(output, crash)),
        None if is_fault => (Outcome::Crash, String::new()),
        None => error(
            output
                .lines()
                .find(|line| line.contains("error") || line.contains("ERROR"))
                .or(output.lines().next())
                .unwrap_or_default(),
        ),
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
