//! What LLVM and the compilers built on it print: fatal errors and the stack dump.

use super::cue::{Above, Around, Cue, CueMatch, Dialect, Wrapped};
use super::{assertion, entry, verifier};
use crate::Kind;
use crate::event::{Event, Message, Role};
use crate::tables::MESSAGES;

pub(super) const DIALECT: Dialect = Dialect {
    anchors: &[
        "dump:",
        "UNREACHABLE",
        "ROR:",
        "kend:",
        "PLEASE",
        "g pass",
        "atal ",
        "yet impl",
        "Bad machine",
        "M error",
        "llvm::",
        "4llv",
        "ang::",
        "lir::",
    ],
    cues: &[
        Cue::new("UNREACHABLE executed", unreachable).at_margin(),
        Cue::new("LLVM ERROR:", fatal_error).at_margin(),
        Cue::new("LLVM error :", fatal_error).with_margin(at_fatal_error),
        Cue::new("error in backend:", fatal_error).with_margin(at_fatal_error),
        Cue::new("internal linker error:", fatal_error).with_margin(at_fatal_error),
        Cue::new("Program aborted due to an unhandled Error:", |found| fatal(found.next_line(), found.above).into()),
        Cue::new("Expected<T> must be checked before", unchecked_expected),
        Cue::new("LLVM error:", respelled),
        Cue::new("LLVM Error:", respelled),
        Cue::new("llvm error:", respelled),
        Cue::new("LLVM fatal error:", respelled),
        Cue::new("LLVM Fatal Error:", respelled),
        Cue::new("LLVM hit fatal error:", respelled),
        Cue::new("LLVM triggered Diagnostic Handler:", |found| {
            found.lines_below(8).any(|line| line.contains("failed to compile")).then(|| respelled(found))?
        }),
        Cue::new("LLVM failed to compile", |_| None),
        Cue::new("SIL verification failed:", |found| {
            Message {
                from_verifier: true,
                program: Some("swift".to_owned()),
                ..fatal(found.phrase_onwards(), found.above)
            }
            .into()
        }),
        Cue::new("<unknown>:0: note:", swift_note),
        Cue::new("fatal internal error:", flang_error).at_margin(),
        Cue::new("not yet implemented:", flang_todo),
        Cue::new("verification of lowering to FIR failed", |found| flang(found.phrase_onwards(), found.above).into()),
        Cue::new("Lowering to LLVM IR failed", |found| {
            Some(flang(found.phrase_onwards(), found.above)).filter(|message| message.from_verifier)?.into()
        }),
        Cue::new("Bad machine code:", bad_machine_code)
            .with_margin(|around| around.before.strip_suffix("*** ").map(str::len)),
        Cue::new("PLEASE submit a bug report", banner).at_margin(),
        Cue::new("Please submit a bug report", banner).at_margin(),
        Cue::new("Stack dump:", dump_header).at_margin(),
        entry_cue(entry::TELLTALES[0]),
        entry_cue(entry::TELLTALES[1]),
        entry_cue(entry::TELLTALES[2]),
        entry_cue(entry::TELLTALES[3]),
        Cue::new("A signal was caught while processing", |_| Some(Event::Signal { program: Some("mlir".to_owned()) })),
        Cue::new("Pipeline failed while executing", |found| found.after.split('`').nth(1).map(Event::FailedPass)),
    ],
    before_frames: |line| entry::parse(line).map(Event::DumpEntry),
    continues,
    ..Dialect::EMPTY
};

/// `UNREACHABLE executed at F.cpp:12!`, with its optional message on the line above.
fn unreachable<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let place = found.after.trim().strip_prefix("at ").and_then(|place| place.rsplit_once(':'));
    let is_message = |text: &&str| {
        let starts_like_one = text.starts_with(|c: char| c.is_alphanumeric() || "'\"_<".contains(c));
        let is_build_output = [" -", "error: ", "warning: ", "note: ", " generated.", " = ", "FAILED:"]
            .iter()
            .any(|mark| text.contains(mark));
        starts_like_one
            && text.len() < 300
            && !is_build_output
            && !text.ends_with(':')
            && !(found.above.is_crash_line)(text)
    };
    let inline = Some(found.before.trim()).filter(|text| text.contains(' ')).filter(is_message);
    let previous = found.above.last().filter(is_message);
    Message {
        kind: Kind::Unreachable,
        text: inline.or(previous).map(str::to_owned),
        path: place.map(|(path, _)| path.to_owned()),
        line: place.and_then(|(_, line)| line.split('!').next()?.parse().ok()),
        is_compilers_wording: true,
        lines_above: usize::from(inline.is_none() && previous.is_some()),
        ..Message::default()
    }
    .into()
}

/// `LLVM ERROR: reason`, or one of its equivalents.
fn fatal_error<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let is_quoted_in_prose = found.before.contains('`');
    let reason = match found.after {
        quoted if is_quoted_in_prose => quoted.split('`').next()?,
        blank if blank.trim().is_empty() => found.next_line(),
        reason => reason,
    };
    let message = fatal(reason, found.above);
    Message { program: found.before.ends_with("rustc-").then(|| "rustc".to_owned()).or(message.program), ..message }
        .into()
}

/// A host's own words for it: `FATAL:  fatal llvm error: reason`. People say "this LLVM error:" too.
fn respelled<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let lead = found.before.split_whitespace().next_back().unwrap_or_default();
    let is_prose = lead.chars().all(char::is_alphabetic) && !lead.is_empty() && !lead.eq_ignore_ascii_case("fatal");
    let reason = found.after.trim().trim_start_matches("LLVM ERROR:");
    (!is_prose && reason.starts_with(|c: char| c.is_alphanumeric() || " '<".contains(c)))
        .then(|| fatal(reason, found.above))?
        .into()
}

/// The next line says whether it held an error, and the one after that says which.
fn unchecked_expected<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let lines = if found.next_line().ends_with("contained error:") {
        2
    } else {
        usize::from(found.next_line().starts_with("Expected<T>"))
    };
    let text: Vec<&str> = std::iter::once(found.phrase_onwards()).chain(found.lines_below(lines)).collect();
    fatal(text.join(" ").split("PLEASE submit").next()?.split("Stack dump:").next()?, found.above).into()
}

fn flang(reason: &str, above: Above<'_>) -> Message {
    Message { program: Some("flang".to_owned()), ..fatal(reason, above) }
}

fn at_fatal_error(around: &Around<'_>) -> Option<usize> {
    around.before.strip_suffix("fatal error: ").map(str::len)
}

fn fatal(reason: &str, above: Above<'_>) -> Message {
    let reason = reason.trim();
    let mut message = Message {
        kind: Kind::FatalError,
        text: Some(reason.to_owned()),
        is_compilers_wording: true,
        ..Message::default()
    };
    if reason.starts_with("Broken ") && reason.contains(" found") {
        message.from_verifier = true;
        message.blamed_pass = reason.split('"').nth(1).map(str::to_owned);
        if let Some(complaint) = verifier::first_complaint(above) {
            (message.lines_above, message.text) = (complaint.lines_above, Some(complaint.text.to_owned()));
            message.verifier_line = Some(reason.to_owned());
        }
    } else if reason.starts_with("Found ") && reason.contains("machine code error") {
        (message.from_verifier, message.role) = (true, Role::Total);
    } else if MESSAGES.after_diagnostic.matches(reason) {
        if let Some(complaint) = verifier::first_diagnostic(above) {
            (message.lines_above, message.text) = (complaint.lines_above, Some(complaint.text.to_owned()));
            (message.from_verifier, message.verifier_line) = (true, Some(reason.to_owned()));
        }
    } else if reason.starts_with("inconsistency in registered CommandLine") {
        if let Some((speaker, complaint)) = above.nearest(3).find_map(|line| line.split_once("CommandLine Error: ")) {
            message.text = Some(complaint.to_owned());
            message.program = speaker.trim_end_matches([':', ' ']).rsplit(' ').next().map(str::to_owned);
        }
    } else if reason == "aborting" {
        // flang aborts through LLVM after saying why.
        message.role = Role::Echo;
    }
    message
}

/// `*** Bad machine code: reason ***`
fn bad_machine_code<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let verifier_line = Some("Found 1 machine code errors.".to_owned());
    Message {
        role: Role::Complaint,
        from_verifier: true,
        verifier_line,
        ..fatal(found.after.trim_matches(['*', ' ']), found.above)
    }
    .into()
}

fn swift_note<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    found.above.last().filter(|line| line.contains("fatal error encountered"))?;
    fatal(found.after, found.above).into()
}

/// `CHECK(x) failed at f.cpp(12)`, or any other reason with that ending.
fn flang_error<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let mut message = flang(found.after, found.above);
    if let Some((text, place)) = found.after.trim().rsplit_once(" at ").filter(|(_, place)| place.ends_with(')')) {
        message.text = Some(text.to_owned());
        message.path = place.rsplit_once('(').map(|(path, _)| path.to_owned());
        if text.starts_with("CHECK(") {
            message.kind = Kind::Assertion;
        }
    }
    message.into()
}

/// `error: loc(…): f.cpp:12: not yet implemented: what`
fn flang_todo<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let path = assertion::split_at_place(found.before)?.before.rsplit(' ').next();
    let path = path.filter(|path| path.ends_with(".cpp") || path.ends_with(".h"))?;
    Message { path: Some(path.to_owned()), ..flang(found.phrase_onwards(), found.above) }.into()
}

/// `PLEASE submit a bug report to URL and…`. Up to LLVM 10 it is a late note of the driver's.
fn banner<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let is_url = |word: &&str| word.starts_with("http://") || word.starts_with("https://");
    let url =
        found.after.split([' ', '(', '<', '[']).find(is_url).map(|url| url.trim_end_matches([')', '>', ']', ',', '.']));
    // A vendor may give a mail address, or its own name.
    let in_words = || {
        let words = [" to ", " by email to "].iter().find_map(|start| found.after.strip_prefix(start))?;
        words.split(" and include").next().map(|words| words.trim_end_matches(['|', ' ', '.']).trim())
    };
    let address = url.or_else(in_words).filter(|address| !address.is_empty());
    // GNAT has the same words in its box.
    if found.before.contains("diagnostic msg") || found.line.ends_with('|') {
        address.map(Event::ReportTo)
    } else {
        Some(Event::Banner { address })
    }
}

fn dump_header<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    (found.after.trim().is_empty() || found.after.contains("Program arguments")).then_some(Event::DumpHeader)
}

/// An entry that does not start its line.
const fn entry_cue(phrase: &'static str) -> Cue {
    Cue::new(phrase, |found| entry::parse(&found.line[entry::start_in(found.before)?..]).map(Event::DumpEntry))
        .with_margin(|around| entry::start_in(around.before))
}

fn continues(&Wrapped { line, next, is_after_blank, starts_at_margin }: &Wrapped<'_>) -> Option<bool> {
    if line.contains("Running pass") {
        let is_whole = line.contains(" on ") && line.ends_with(['\'', '"', '.']);
        return Some(!is_whole && starts_at_margin(line));
    }
    if line.contains("Program arguments:") {
        let next_has_more_options = line.len() < 80 && !next.contains(':') && next.contains(" -");
        return Some(
            !is_after_blank && (next.starts_with('-') || line.ends_with("arguments:") || next_has_more_options),
        );
    }
    (line.ends_with("UNREACHABLE") || line.ends_with("executed at")).then_some(true)
}
