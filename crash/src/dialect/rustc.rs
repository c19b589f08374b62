//! rustc's panics, `bug!`s and delayed bugs, in every spelling since 2011. Any Rust program panics in the
//! same words, so a panic alone shows nothing.

use std::sync::LazyLock;

use regex::Regex;

use super::cue::{Around, Cue, CueMatch, Dialect};
use crate::event::{Event, Message, Role};
use crate::layout::leading_number;
use crate::tables::RUST;
use crate::{Compiler, Disclaimer, Kind, toolchain};

pub(super) const DIALECT: Dialect = Dialect {
    anchors: &["panicked", "wed its"],
    cues: &[
        Cue::new(INTERNAL_ERROR, internal_error).at_margin(),
        Cue::new("panicked at", panic).with_margin(at_thread),
        Cue::new("failed at '", panic).with_margin(at_thread),
        Cue::new("upcall fail '", panic),
        Cue::new("has overflowed its stack", stack_overflow).with_margin(at_thread),
        Cue::new("the compiler unexpectedly panicked", notice).with_margin(at_note),
        Cue::new("the compiler hit an unexpected failure path", notice).with_margin(at_note),
        Cue::new("we would appreciate a bug report: ", |found| {
            found.after.split_whitespace().next().map(Event::ReportTo)
        })
        .with_margin(at_note),
        Cue::new("please attach the file at `", |found| found.after.split('`').next().map(Event::Attachment))
            .only_describing(),
        Cue::new("using internal features is not supported", |_| Some(Event::Disclaimer(Disclaimer::InternalFeatures)))
            .only_describing(),
        Cue::new("stack backtrace:", |_| None).only_describing().at_margin(),
        Cue::new("query stack during panic:", |_| None).at_margin(),
        Cue::new("rustc 1.", version).only_describing(),
        Cue::new("rustc 0.", version).only_describing(),
    ],
    before_frames: query,
    ..Dialect::EMPTY
};

const INTERNAL_ERROR: &str = "error: internal compiler error";
/// A message may hold a type or a function's body that is printed over several lines.
const MAX_MESSAGE_LENGTH: usize = 60;
/// The notice of an incremental error gives instructions.
const LINES_OF_NOTICE: usize = 20;
/// Each delayed bug has a backtrace of its own.
const FURTHEST_EARLIER_FAILURE: usize = 400;

/// `compiler/rustc_middle/src/ty/mod.rs:12:5`, and any text after it
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?<path>[^ '`]+(?: [^ '`:]+[/\\][^ '`]*)*\.r[sc]):(?<line>[0-9]+)(?::[0-9]+)?:? *(?<rest>.*)")
        .expect("a fixed pattern")
});

fn at_thread(around: &Around<'_>) -> Option<usize> {
    ["thread '", "task '", "task <", "rust: task "].iter().find_map(|start| around.before.rfind(start))
}

fn at_note(around: &Around<'_>) -> Option<usize> {
    ["note: ", "error: "].iter().find_map(|start| around.before.strip_suffix(start)).map(str::len)
}

fn message(text: &str) -> Message {
    Message {
        compiler: Compiler::Rustc,
        kind: Kind::Assertion,
        text: Some(text.trim().to_owned()),
        ..Message::default()
    }
}

/// Takes the place that `text` starts with, and returns what follows it.
fn take_place<'a>(message: &mut Message, text: &'a str) -> Option<&'a str> {
    let place = PLACE.captures(text)?;
    (message.path, message.line) = (Some(place["path"].to_owned()), place["line"].parse().ok());
    place.name("rest").map(|rest| rest.as_str())
}

/// `error: internal compiler error: compiler/a/src/b.rs:1:2: message`
fn internal_error<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let text =
        found.after.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(found.after, |(_, rest)| rest);
    let text = text.trim_start_matches([':', ' ']);
    let text =
        if found.before.ends_with('`') { text.rsplit_once('`').map_or(text, |(quoted, _)| quoted) } else { text };
    // Two threads may print at once, word by word.
    let text = text.trim_start_matches(INTERNAL_ERROR).trim_start_matches([':', ' ']);
    if text.is_empty() || text.starts_with("unexpected failure") || text.starts_with("unexpected panic") {
        return Some(Event::Notice(Compiler::Rustc));
    }
    // It only announces the panic, which has the place and the stack.
    if text.starts_with("encountered incremental compilation error")
        && found.lines_below(LINES_OF_NOTICE).any(|line| line.contains("panicked at"))
    {
        return None;
    }
    let mut message = Message { is_compilers_wording: true, ..message(text) };
    if let Some(rest) = take_place(&mut message, text) {
        message.text = Some(rest.to_owned());
    }
    message.diagnosed_at =
        found.lines_below(2).find_map(|line| line.trim_start().strip_prefix("--> ")).map(str::to_owned);
    let mut own_lines = found.lines_below(MAX_MESSAGE_LENGTH).take_while(|line| !line.contains(INTERNAL_ERROR));
    if RUST.echoes.matches(text) {
        (message.role, message.text) = (Role::Echo, None);
    } else if let Some((_, place)) = own_lines.find_map(|line| line.split_once("note: delayed at ")) {
        take_place(&mut message, place);
        message.role = if has_failed_already(found) { Role::Sequel } else { Role::Cause };
    }
    message.into()
}

/// Whether this run of rustc has given a cause further up.
fn has_failed_already(found: &CueMatch<'_>) -> bool {
    let starts_run = |line: &&str| {
        ["ould not compile", "Compiling ", "Checking ", "```", "$ "].iter().any(|mark| line.contains(mark))
    };
    let mut run = found
        .above
        .nearest(FURTHEST_EARLIER_FAILURE)
        .take_while(|line| !starts_run(line) && !line.contains("no errors encountered"));
    run.any(|line| line.contains("note: delayed at ") || line.contains("panicked at"))
}

/// `thread 'rustc' panicked at 'message', a.rs:1`, or `at a.rs:1:2:` with the message below
fn panic<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let thread =
        &found.before[at_thread(&Around { before: found.before, after: found.after }).unwrap_or(found.before.len())..];
    let phrase = found.phrase_onwards();
    if thread.is_empty() && !phrase.starts_with("upcall") {
        return None;
    }
    let mut message = message("");
    let text = match phrase.split_once('\'').filter(|(start, _)| start.len() <= "upcall fail ".len()) {
        Some((_, quoted)) => quoted_text(&mut message, quoted, found),
        None if found.after.trim().is_empty() && found.next_line().starts_with('\'') => {
            quoted_text(&mut message, &found.next_line()[1..], &CueMatch { below: &found.below[1..], ..*found })
        }
        None => {
            let is_wrapped = found.after.trim().is_empty();
            let mut lines =
                std::iter::once(found.after.trim()).chain(found.lines_below(3)).skip(usize::from(is_wrapped));
            let rest = take_place(&mut message, lines.next()?)?;
            Some(rest)
                .filter(|rest| !rest.is_empty())
                .or_else(|| lines.find(|line| !line.is_empty()))
                .unwrap_or_default()
        }
    };
    let path = message.path.as_deref().unwrap_or_default().replace('\\', "/");
    message.is_compilers_wording = thread.contains("'rustc'") || RUST.sources.matches(&path);
    let is_from_reporter = RUST.reporting_files.matches(&path);
    if RUST.echoes.matches(text) || (is_from_reporter && text.starts_with("explicit ")) {
        (message.role, message.text) = (Role::Echo, None);
        // Only since panics name their caller is the place that of the `bug!`.
        message.path.take_if(|_| is_from_reporter || !path.contains("compiler/rustc_"));
    } else {
        message.text = Some(text.to_owned()).filter(|text| !text.starts_with("stack backtrace"));
    }
    message.into()
}

/// The first line of `message', a.rs:1`, whose end may be further down.
fn quoted_text<'a>(message: &mut Message, start: &'a str, found: &CueMatch<'a>) -> &'a str {
    let is_other_part =
        |line: &&str| line.contains("panicked at") || line.contains("failed at '") || line.starts_with("```");
    let further = found.lines_below(MAX_MESSAGE_LENGTH).take_while(|line| !is_other_part(line));
    for (distance, line) in std::iter::once(start).chain(further).enumerate() {
        if let Some((text, place)) = line.rsplit_once("',") {
            let place = if place.trim().is_empty() {
                found.lines_below(distance + 1).last().unwrap_or_default()
            } else {
                place.trim()
            };
            if take_place(message, place).is_some() {
                return if distance == 0 { text } else { start };
            }
        }
    }
    start.rsplit_once("',").map_or(start.trim_end_matches(['\'', '`']), |(text, _)| text)
}

fn stack_overflow<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let overflow =
        Message { kind: Kind::Signal, is_compilers_wording: true, ..message("rustc has overflowed its stack") };
    found.before.contains("'rustc'").then_some(overflow)?.into()
}

/// Older releases have said as much just above.
fn notice<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let is_repeat = found.above.nearest(4).take_while(|line| !line.contains(" at '")).any(|line| {
        line.contains("unexpected failure")
            || line.contains("unexpected panic")
            || line.contains("unexpectedly panicked")
    });
    (!is_repeat && found.before.trim_end().ends_with(':')).then_some(Event::Notice(Compiler::Rustc))
}

/// `note: rustc 1.95.0 (hash date) running on TRIPLE`, or the same from `rustc -V`
fn version<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let is_whole_line = ["", "note:"].contains(&toolchain::file_name(found.before.trim()));
    is_whole_line.then(|| Event::OwnVersion(Compiler::Rustc, found.phrase_onwards().trim()))
}

/// ``#0 [typeck] type-checking `main` ``
fn query(line: &str) -> Option<Event<'_>> {
    let text = leading_number(line.trim_start().strip_prefix('#')?)?.1.strip_prefix(' ')?;
    let (name, _) = text.strip_prefix('[')?.split_once("] ")?;
    let is_query = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_query.then_some(Event::OuterActivity(Compiler::Rustc, text))
}
