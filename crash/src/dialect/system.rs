//! What is printed about any program that dies: by its C and C++ runtime, a sanitizer, a debugger, a
//! shell or the system. Whether that program is a compiler is decided later.

use super::assertion;
use super::cue::{Cue, CueMatch, Dialect};
use crate::event::{Event, Message, Role};
use crate::tables::SIGNALS;
use crate::{Kind, command, layout, toolchain};

pub(super) const DIALECT: Dialect = Dialect {
    anchors: &[
        "ssertion",
        "0x0000",
        ")[0x",
        "gThread\"",
        "#0 0x",
        "gnal",
        "Aborted",
        "Killed",
        "fail",
        "Exception ",
        "me error",
        "n fault",
        "exe!",
    ],
    cues: &[
        Cue::new("ssertion ", failed_assertion)
            .suggesting_crash_if(|after| after.starts_with(['`', '\'', '"']) || after.contains("failed"))
            .with_margin(|around| {
                around.before.strip_suffix('A').filter(|_| around.after.starts_with("failed: ")).map(str::len)
            }),
        Cue::new("terminate called after throwing", last_words),
        Cue::new("terminating due to uncaught exception", last_words),
        Cue::new("pure virtual method called", last_words),
        Cue::new("double free or corruption", last_words),
        Cue::new("free(): ", last_words),
        Cue::new("malloc(): ", last_words),
        Cue::new("stack smashing detected", last_words),
        Cue::new("memory allocation of ", |found| {
            last_words(found).filter(|_| found.after.trim_end().ends_with(" bytes failed"))
        }),
        Cue::new("Sanitizer: ", sanitizer),
        Cue::new(": runtime error: ", undefined_behaviour),
        Cue::new("received signal SIG", signal),
        Cue::new("terminated with signal SIG", signal),
        Cue::new("stop reason = ", signal),
        Cue::new("interrupted by SIG", signal),
        Cue::new("Exception Type:", signal),
        Cue::new("Exception Code: ", signal),
        Cue::new("Fatal signal ", signal),
        Cue::new("Signal: ", signal),
        Cue::new("signal (", signal),
        Cue::new("] signal ", signal),
        Cue::new(" Segmentation fault ", shell_epilogue),
        Cue::new(" Aborted  ", shell_epilogue),
        Cue::new(" signal terminated program", |found| {
            killed(found).filter(|_| found.before.rsplit(": ").next().is_some_and(is_kill))
        }),
        Cue::new("terminated with signal: SIGKILL", killed),
        Cue::new(" Killed  ", killed),
        Cue::new("] Killed", killed),
    ],
    last_resort: heading,
    continues: |wrapped| {
        (assertion::is_unfinished(wrapped.line) || wrapped.line.ends_with("Assertion")).then_some(true)
    },
    ..Dialect::EMPTY
};

const KILLS: [&str; 8] = ["Killed", "SIGKILL", "Terminated", "SIGTERM", "Interrupt", "SIGINT", "Hangup", "time limit"];
const FATAL_SIGNALS: [&str; 18] = [
    "Segmentation",
    "Abort",
    "Illegal",
    "Bus error",
    "Floating point",
    "trap",
    "SIGSEGV",
    "SIGABRT",
    "SIGILL",
    "SIGBUS",
    "SIGFPE",
    "SIGTRAP",
    "EXC_",
    "Exception 0x",
    "Code: 0x",
    "(SEGV)",
    "(ABRT)",
    "hit program assert",
];

pub(super) fn is_kill(text: &str) -> bool {
    KILLS.iter().any(|word| text.contains(word)) || SIGNALS.kills.matches(signals_name(text))
}

/// The start of `NAME (core dumped)`, `NAME (program cc1)` or `NAME signal terminated program cc1`.
pub(super) fn signals_name(text: &str) -> &str {
    ["(", " signal terminated"].iter().fold(text, |text, end| text.split(end).next().unwrap_or(text)).trim()
}

/// Whether an exit code is one of Windows' exceptions, and not a program that could not start or was stopped.
pub(super) fn is_windows_fault(code: i64) -> bool {
    const NO_FAULT: [u32; 6] = [0xc000_0022, 0xc000_007b, 0xc000_0135, 0xc000_0139, 0xc000_013a, 0xc000_0142];
    let status = code as u32;
    matches!(status >> 16, 0xc000 | 0x8000 | 0xe06d | 0xe000) && !NO_FAULT.contains(&status)
}

pub(super) fn is_fatal_signal(text: &str) -> bool {
    FATAL_SIGNALS.iter().any(|word| text.contains(word)) || SIGNALS.faults.matches(signals_name(text))
}

fn failed_assertion<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    match found.after.trim() {
        "failed!" => assertion::dialog(found.below)?.into(),
        _ => assertion::read(found.line, found.before.len(), found.above)?.into(),
    }
}

/// What a runtime says before it aborts.
fn last_words<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    Message { kind: Kind::Signal, text: Some(found.phrase_onwards().to_owned()), ..Message::default() }.into()
}

/// `ERROR: AddressSanitizer: heap-use-after-free on address 0x…`
fn sanitizer<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    if !found.before.contains("ERROR: ") && !found.before.contains("WARNING: ") {
        return None;
    }
    let fault =
        [" on ", " (pid", " at pc"].iter().fold(found.after, |text, end| text.split(end).next().unwrap_or(text)).trim();
    // A sanitizer also reports a signal or an abort that the program has just explained.
    let role = if ["ABRT", "SEGV", "ILL"].contains(&fault) { Role::Echo } else { Role::Cause };
    Message { kind: Kind::Sanitizer, role, text: Some(fault.to_owned()), ..Message::default() }.into()
}

/// `/src/F.cpp:12:3: runtime error: shift exponent 64 is too large`
fn undefined_behaviour<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let path = Some(found.before.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':'))
        .filter(|path| path.len() < found.before.len())?;
    Message {
        kind: Kind::Sanitizer,
        text: Some(found.after.trim().to_owned()),
        path: Some(path.trim().to_owned()),
        ..Message::default()
    }
    .into()
}

fn signal<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let report = found.phrase_onwards();
    if is_kill(report) {
        return killed(found).filter(|_| report.contains("SIGKILL"));
    }
    let program = if report.starts_with("interrupted by") {
        found.before.split_whitespace().next_back().map(str::to_owned)
    } else if report.starts_with("signal (") || report.starts_with("] signal") {
        Some("julia".to_owned())
    } else {
        found.before.split('"').nth(1).map(str::to_owned)
    };
    is_fatal_signal(report).then_some(Event::Signal { program })
}

/// `run.sh: line 3: 4711 Segmentation fault      (core dumped) llc a.ll`
fn shell_epilogue<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let command = found.after.trim_start().trim_start_matches("(core dumped)").trim();
    let follows_process_id = found.before.ends_with(|c: char| c.is_ascii_digit());
    (follows_process_id && toolchain::known_family(&command::program(command)).is_some())
        .then(|| Event::Died { program: command::program(command), command: Some(command) })
}

pub(super) fn killed<'a>(_: &CueMatch<'a>) -> Option<Event<'a>> {
    Some(Event::Killed { is_from_driver: false })
}

/// The headings of macOS reports and of debuggers' listings of all threads.
fn heading(line: &str) -> Option<Event<'_>> {
    if let Some(rest) = line.strip_prefix("Process:").filter(|rest| rest.ends_with(']')) {
        return rest.split_whitespace().next().map(|program| Event::Program(program.to_owned()));
    }
    if let Some(rest) = line.strip_prefix("Starting program: ").or_else(|| line.strip_prefix("Core was generated by `"))
    {
        return Some(Event::Program(command::program(rest)));
    }
    let (_, rest) = layout::leading_number(line.strip_prefix("Thread ").or_else(|| line.strip_prefix("thread #"))?)?;
    let crashed = rest.starts_with(" Crashed");
    (crashed || rest.is_empty() || rest.starts_with([':', ',']) || rest.starts_with(" ("))
        .then_some(Event::Thread { crashed })
}
