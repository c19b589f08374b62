//! What clang's driver, and those modelled on it, say of a command that they ran.

use super::cue::{Cue, CueMatch, Dialect};
use super::system;
use crate::event::Event;
use crate::toolchain;

pub(super) const DIALECT: Dialect = Dialect {
    cues: &[
        Cue::new("unable to execute command:", command_died),
        Cue::new("command failed due to signal", command_failed),
        Cue::new("command failed with exit code", command_failed),
        Cue::new("clang version", version).only_describing(),
        Cue::new("flang version", version).only_describing(),
        Cue::new("flang-new version", version).only_describing(),
        Cue::new("LLVM version", version).only_describing(),
        Cue::new("Target: ", target).only_describing(),
        Cue::new("diagnostic msg:", driver_note).only_describing(),
        Cue::new("Thread model: ", |_| None).only_describing().at_margin(),
        Cue::new("Command failed due to signal: ", |found| {
            system::is_fatal_signal(found.after)
                .then_some(Event::CommandFailed { tool: None, is_unknown_linker: false })
        }),
    ],
    ..Dialect::EMPTY
};

/// clang's exit code for a fatal error.
const FATAL_ERROR_CODE: i64 = 70;
/// A shell adds 128 to a signal's number.
const SIGNAL_CODES: std::ops::Range<i64> = 129..160;
/// SIGINT, SIGKILL and SIGTERM.
const KILL_CODES: [i64; 3] = [130, 137, 143];
/// How far above its failure a link's command line may stand.
const LINES_TO_COMMAND: usize = 12;

/// `clang: error: unable to execute command: Segmentation fault`
fn command_died<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    if system::is_kill(found.after) {
        return Some(Event::Killed { is_from_driver: true });
    }
    let speaker = found.before.split(" error").next().unwrap_or_default().trim_end_matches([':', ' ']);
    if system::is_fatal_signal(found.after) {
        return Some(Event::CommandDied { driver: speaker.rsplit(' ').next().unwrap_or_default() });
    }
    let never_ran =
        ["exist", "executable", "No such file", "spawn", "denied", "format error", "too long", "Couldn't execute"];
    let will_seem_to_crash = found.lines_below(2).any(|line| line.contains("failed due to signal"));
    (will_seem_to_crash && never_ran.iter().any(|words| found.after.contains(words))).then_some(Event::NotStarted)
}

/// `clang: error: clang frontend command failed with exit code 139`
fn command_failed<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let code = found.after.split_whitespace().next().and_then(|code| code.parse::<i64>().ok());
    // Swift's driver gives the signal's own number.
    let code = code.map(|code| if found.phrase_onwards().contains("due to signal") { code + 128 } else { code });
    if code.is_some_and(|code| KILL_CODES.contains(&code)) {
        return Some(Event::Killed { is_from_driver: false });
    }
    let is_crash = |code| code == FATAL_ERROR_CODE || SIGNAL_CODES.contains(&code) || system::is_windows_fault(code);
    let is_printed_by_driver = found.before.contains("error") && !found.before.contains('`');
    let job = found.before.rsplit(':').next().unwrap_or_default().trim();
    let names_lld =
        |line: &str| ["=lld", "ld.lld", "lld-link", "wasm-ld", "ld64.lld"].iter().any(|name| line.contains(name));
    let is_linker = job.contains("link") && !job.contains("amdgcn") && !job.contains("llvm");
    let tool = match job {
        "compile" | "emit-module" | "merge-module" => Some("swift"),
        _ if is_linker => found.above.nearest(LINES_TO_COMMAND).any(names_lld).then_some("lld"),
        _ => ["clang", "flang"].into_iter().find(|tool| job.contains(tool)),
    };
    (is_printed_by_driver && code.is_none_or(is_crash))
        .then_some(Event::CommandFailed { tool, is_unknown_linker: is_linker && tool.is_none() })
}

/// `Debian clang version 14.0.6-12`
fn version<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let has_number = found.after.trim_start_matches([':', ' ']).starts_with(|c: char| c.is_ascii_digit());
    has_number.then(|| Event::Version {
        line: found.line.trim(),
        llvm: toolchain::version_in_banner(found.before, found.after),
    })
}

fn target<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let triple = Some(found.after.trim()).filter(|target| toolchain::is_triple(target) && target.contains('-'))?;
    let version_line = found.above.last().filter(|line| line.contains("Compiler") && !line.contains("error"));
    Some(Event::Target { triple, version_line })
}

/// `clang: note: diagnostic msg: /tmp/a-1a2b.c`
fn driver_note<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let note = found.after.trim();
    if note.contains("Error generating preprocessed") {
        return Some(Event::NoReproducer);
    }
    (note.starts_with(['/', '.']) || note.get(1..2) == Some(":")).then_some(Event::Attachment(note))
}
