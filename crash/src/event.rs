//! Says what a single cleaned line contributes to a crash.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::clean::Line;
use crate::frame::{self, RawFrame};
use crate::message::{self, Message};
use crate::{Kind, assertion, entry, toolchain};

#[derive(Debug)]
pub(crate) enum Event<'a> {
    Message(Box<Message>),
    BadMachineCode(&'a str),
    /// `PLEASE submit a bug report`
    Banner {
        address: Option<&'a str>,
    },
    DumpHeader,
    Entry {
        number: u32,
        text: &'a str,
        is_certain: bool,
    },
    Frame(RawFrame<'a>),
    /// A debugger, a runtime or the system reports a fatal signal; the stack follows,
    /// unless this is a shell's or a build tool's epilogue.
    Signal {
        program: Option<&'a str>,
        is_epilogue: bool,
    },
    /// The start of one thread's stack among several.
    Thread {
        crashed: bool,
    },
    /// `unable to execute command: Segmentation fault`
    CommandDied {
        driver: &'a str,
    },
    /// `clang frontend command failed due to signal`
    CommandFailed {
        tool: Option<&'a str>,
    },
    Killed,
    /// The driver's second run, made to save a reproducer, crashed as well.
    NoReproducer,
    Program(&'a str),
    /// A compiler's line about its version, and the LLVM version in it.
    Version {
        line: &'a str,
        llvm: Option<String>,
    },
    /// Where to report, in a note of the driver's.
    ReportTo(&'a str),
    Target(&'a str),
    Attachment(&'a str),
    FailedPass(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cue {
    Assertion,
    Unreachable,
    Fatal,
    FatalElsewhere,
    FatalNextLine,
    SwiftNote,
    Flang,
    NotImplemented,
    Runtime,
    Sanitizer,
    BadMachineCode,
    Banner,
    DumpHeader,
    Entry,
    Signal,
    CaughtSignal,
    Shell,
    UndefinedBehaviour,
    CommandDied,
    CommandFailed,
    Killed,
    FailedPass,
    // The cues below describe a crash but never show that there is one.
    Version,
    Target,
    Note,
    ThreadModel,
}

const CUES: [(&str, Cue); 57] = [
    ("ssertion ", Cue::Assertion),
    ("UNREACHABLE executed", Cue::Unreachable),
    ("LLVM ERROR:", Cue::Fatal),
    ("LLVM error :", Cue::FatalElsewhere),
    ("error in backend:", Cue::FatalElsewhere),
    ("internal linker error:", Cue::FatalElsewhere),
    ("Program aborted due to an unhandled Error:", Cue::FatalNextLine),
    ("<unknown>:0: note:", Cue::SwiftNote),
    ("fatal internal error:", Cue::Flang),
    ("not yet implemented:", Cue::NotImplemented),
    ("verification of lowering to FIR failed", Cue::Runtime),
    ("terminate called after throwing", Cue::Runtime),
    ("terminating due to uncaught exception", Cue::Runtime),
    ("pure virtual method called", Cue::Runtime),
    ("double free or corruption", Cue::Runtime),
    ("free(): ", Cue::Runtime),
    ("malloc(): ", Cue::Runtime),
    ("stack smashing detected", Cue::Runtime),
    ("Sanitizer: ", Cue::Sanitizer),
    ("Bad machine code:", Cue::BadMachineCode),
    ("PLEASE submit a bug report", Cue::Banner),
    ("Please submit a bug report", Cue::Banner),
    ("Stack dump:", Cue::DumpHeader),
    (entry::TELLTALES[0], Cue::Entry),
    (entry::TELLTALES[1], Cue::Entry),
    (entry::TELLTALES[2], Cue::Entry),
    (entry::TELLTALES[3], Cue::Entry),
    ("received signal SIG", Cue::Signal),
    ("terminated with signal SIG", Cue::Signal),
    ("stop reason = ", Cue::Signal),
    ("interrupted by SIG", Cue::Signal),
    ("Exception Type:", Cue::Signal),
    ("Exception Code: ", Cue::Signal),
    ("A signal was caught while processing", Cue::CaughtSignal),
    ("Fatal signal ", Cue::Signal),
    ("Signal: ", Cue::Signal),
    (" Segmentation fault ", Cue::Shell),
    (" Aborted  ", Cue::Shell),
    (": runtime error: ", Cue::UndefinedBehaviour),
    ("signal (", Cue::Signal),
    ("] signal ", Cue::Signal),
    ("(signal: ", Cue::Signal),
    ("unable to execute command:", Cue::CommandDied),
    ("command failed due to signal", Cue::CommandFailed),
    ("command failed with exit code", Cue::CommandFailed),
    ("Killed signal terminated program", Cue::Killed),
    ("terminated with signal: SIGKILL", Cue::Killed),
    (" Killed  ", Cue::Killed),
    ("] Killed", Cue::Killed),
    ("Pipeline failed while executing", Cue::FailedPass),
    ("clang version", Cue::Version),
    ("flang version", Cue::Version),
    ("flang-new version", Cue::Version),
    ("LLVM version", Cue::Version),
    ("Target: ", Cue::Target),
    ("diagnostic msg:", Cue::Note),
    ("Thread model: ", Cue::ThreadModel),
];

static CUE_SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(CUES.map(|(text, _)| text))
        .expect("the cues are a few short literals")
});

/// Each cue in `line`, with the text before and after it.
fn cues(line: &str) -> impl Iterator<Item = (Cue, &str, &str)> {
    CUE_SEARCH
        .find_iter(line)
        .take(8)
        .map(|found| (CUES[found.pattern().as_usize()].1, &line[..found.start()], &line[found.end()..]))
}

/// A cheap test that errs towards yes.
pub(crate) fn may_be_crash_line(line: &str) -> bool {
    frame::looks_like_frame(line)
        || cues(line).any(|(cue, _, after)| match cue {
            Cue::Assertion => after.starts_with(['`', '\'', '"']) || after.contains("failed"),
            Cue::Version | Cue::Target | Cue::Note | Cue::ThreadModel => false,
            _ => true,
        })
}

/// Where the compiler's own text starts, for lines that it always prints at the margin.
pub(crate) fn margin(line: &str) -> Option<usize> {
    frame::margin(line).or_else(|| {
        cues(line).find_map(|(cue, before, after)| match cue {
            Cue::Unreachable | Cue::Fatal | Cue::Banner | Cue::DumpHeader | Cue::Flang | Cue::ThreadModel => {
                Some(before.len())
            }
            Cue::Assertion if after.starts_with("failed: ") => before.strip_suffix('A').map(str::len),
            Cue::BadMachineCode => before.strip_suffix("*** ").map(str::len),
            Cue::FatalElsewhere => before.strip_suffix("fatal error: ").map(str::len),
            Cue::Entry => entry::start_before(line, before.len()),
            _ => None,
        })
    })
}

pub(crate) fn classify(lines: &[Line], index: usize) -> Option<Event<'_>> {
    let line = lines[index].text.as_str();
    if let Some((number, text)) = entry::parse(line) {
        let is_certain = entry::TELLTALES.iter().any(|telltale| text.contains(telltale));
        return Some(Event::Entry { number, text, is_certain });
    }
    if let Some(frame) = frame::parse(line) {
        return Some(Event::Frame(frame));
    }
    cues(line)
        .find_map(|(cue, before, after)| from_cue(cue, before, after, lines, index))
        .or_else(|| heading(line.trim()))
}

fn from_cue<'a>(cue: Cue, before: &'a str, after: &'a str, lines: &'a [Line], index: usize) -> Option<Event<'a>> {
    let (line, above) = (lines[index].text.as_str(), &lines[..index]);
    let next_line = || lines.get(index + 1).map_or("", |line| line.text.trim());
    let message = match cue {
        Cue::Assertion if after.trim() == "failed!" => assertion::dialog(&lines[index + 1..])?,
        Cue::Assertion => assertion::read(line, before.len(), above)?,
        Cue::Unreachable => message::unreachable(before, after, above),
        // Prose quotes the message in backticks.
        Cue::Fatal | Cue::FatalElsewhere if before.contains('`') => message::fatal(after.split('`').next()?, above),
        Cue::Fatal | Cue::FatalElsewhere if after.trim().is_empty() => message::fatal(next_line(), above),
        Cue::Fatal | Cue::FatalElsewhere => message::fatal(after, above),
        Cue::FatalNextLine => message::fatal(next_line(), above),
        Cue::SwiftNote if above.last()?.text.contains("fatal error encountered") => message::fatal(after, above),
        Cue::UndefinedBehaviour => message::undefined_behaviour(before, after)?,
        Cue::Flang => message::flang(after),
        Cue::NotImplemented => message::not_implemented(line, before.len())?,
        Cue::Runtime if line.contains("FIR") => message::fatal(&line[before.len()..], above),
        Cue::Runtime => {
            Message { kind: Kind::Signal, text: Some(line[before.len()..].to_owned()), ..Message::default() }
        }
        Cue::Sanitizer if before.contains("ERROR: ") || before.contains("WARNING: ") => message::sanitizer(after),
        _ => return other_cue(cue, before, after, line),
    };
    Some(Event::Message(Box::new(message)))
}

fn other_cue<'a>(cue: Cue, before: &'a str, after: &'a str, line: &'a str) -> Option<Event<'a>> {
    let driver = || {
        before
            .split(" error")
            .next()
            .unwrap_or_default()
            .trim_end_matches([':', ' '])
            .rsplit(' ')
            .next()
            .unwrap_or_default()
    };
    Some(match cue {
        Cue::BadMachineCode => Event::BadMachineCode(after.trim_matches(['*', ' '])),
        Cue::Banner if before.contains("diagnostic msg") => Event::ReportTo(first_address(after)?),
        Cue::Banner => Event::Banner { address: first_address(after) },
        Cue::DumpHeader if after.trim().is_empty() || after.contains("Program arguments") => Event::DumpHeader,
        Cue::Entry => {
            let start = entry::start_before(line, before.len())?;
            let (number, text) = entry::parse(&line[start..])?;
            Event::Entry { number, text, is_certain: true }
        }
        Cue::CaughtSignal => Event::Signal { program: Some("mlir"), is_epilogue: false },
        // `run.sh: line 3: 4711 Segmentation fault      (core dumped) llc a.ll`
        Cue::Shell if before.ends_with(|c: char| c.is_ascii_digit()) => {
            let program = toolchain::program_of(after.trim_start().trim_start_matches("(core dumped)").trim_start());
            Event::Signal { program: Some(toolchain::known_family(program).map(|_| program)?), is_epilogue: true }
        }
        Cue::Signal => return signal(before, &line[before.len()..]),
        Cue::CommandDied if is_kill(after) => Event::Killed,
        Cue::CommandDied if is_fatal_signal(after) => Event::CommandDied { driver: driver() },
        Cue::CommandFailed => {
            // 70 is clang's own code for a fatal error; shells add 128 to a signal's number.
            let code = after.split_whitespace().next().and_then(|code| code.parse::<i64>().ok());
            let tool = ["clang", "flang"]
                .into_iter()
                .find(|tool| before.rsplit(':').next().is_some_and(|job| job.contains(tool)));
            match code {
                Some(130 | 137 | 143) => Event::Killed,
                Some(code) if code != 70 && !(129..160).contains(&code) && (-1..=255).contains(&code) => return None,
                _ if before.contains("error") && !before.contains('`') => Event::CommandFailed { tool },
                _ => return None,
            }
        }
        Cue::Killed => Event::Killed,
        Cue::FailedPass => Event::FailedPass(after.split('`').nth(1)?),
        Cue::Version if after.trim_start_matches([':', ' ']).starts_with(|c: char| c.is_ascii_digit()) => {
            Event::Version { line: line.trim(), llvm: toolchain::version_in_banner(before, after) }
        }
        Cue::Target => {
            Event::Target(Some(after.trim()).filter(|target| toolchain::is_triple(target) && target.contains('-'))?)
        }
        Cue::Note if after.contains("Error generating preprocessed") => Event::NoReproducer,
        Cue::Note => Event::Attachment(
            Some(after.trim()).filter(|path| path.starts_with(['/', '.']) || path.get(1..2) == Some(":"))?,
        ),
        _ => return None,
    })
}

/// The URL in `to https://example.com/issues/ and include…` or `(https://example.com) and include…`.
fn first_address(text: &str) -> Option<&str> {
    let word =
        text.split([' ', '(', '<', '[']).find(|word| word.starts_with("http://") || word.starts_with("https://"))?;
    Some(word.trim_end_matches([')', '>', ']', ',', '.']))
}

fn signal<'a>(before: &'a str, report: &'a str) -> Option<Event<'a>> {
    if is_kill(report) {
        return report.contains("SIGKILL").then_some(Event::Killed);
    }
    if !is_fatal_signal(report) {
        return None;
    }
    let is_epilogue = report.starts_with("(signal: ");
    let program = if report.starts_with("interrupted by") {
        before.split_whitespace().next_back()
    } else if report.starts_with("signal (") || report.starts_with("] signal") {
        Some("julia")
    } else if is_epilogue {
        before.split('`').nth(1).map(toolchain::program_of)
    } else {
        before.split('"').nth(1)
    };
    Some(Event::Signal { program, is_epilogue })
}

fn is_kill(text: &str) -> bool {
    ["Killed", "SIGKILL", "Terminated", "SIGTERM", "Interrupt", "SIGINT", "Hangup", "time limit"]
        .iter()
        .any(|word| text.contains(word))
}

fn is_fatal_signal(text: &str) -> bool {
    let words = [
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
    words.iter().any(|word| text.contains(word))
}

/// The headings of macOS reports and of debuggers' listings of all threads.
fn heading(line: &str) -> Option<Event<'_>> {
    if let Some(rest) = line.strip_prefix("Process:").filter(|rest| rest.ends_with(']')) {
        return rest.split_whitespace().next().map(Event::Program);
    }
    if let Some(rest) = line.strip_prefix("Starting program: ").or_else(|| line.strip_prefix("Core was generated by `"))
    {
        return Some(Event::Program(toolchain::program_of(rest)));
    }
    let (_, rest) = frame::leading_number(line.strip_prefix("Thread ").or_else(|| line.strip_prefix("thread #"))?)?;
    (rest.is_empty() || rest.starts_with([':', ',']) || rest.starts_with(" (") || rest.starts_with(" Crashed"))
        .then(|| Event::Thread { crashed: rest.starts_with(" Crashed") })
}
