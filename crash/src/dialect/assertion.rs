//! A failed assertion, as each C and C++ runtime words it.

use std::sync::LazyLock;

use regex::Regex;

use super::cue::Above;
use crate::event::Message;
use crate::line::Line;
use crate::{Kind, brackets};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}

/// `Assertion failed: (Idx < size()), function at, file Vec.h, line 12.` MSVC has no function.
static BSD_ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?<text>.+?),(?: +function +(?<function>[^,]+),)? +file +(?<path>.+?), +line +(?<line>[0-9]+)")
});
/// `Assertion failed: Idx < size() (Vec.h: at: 12)`
static MUSL_ASSERTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<text>.+) \((?<path>[^ ]+): (?<function>[^:]+): (?<line>[0-9]+)\)"));
/// Swift: `Assertion failed: (Idx < size()), function at at Vec.h:12.`
static SWIFT_ASSERTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<text>.+), function (?<function>[^ ]+) at (?<path>[^:]+):(?<line>[0-9]+)"));
/// `Assertion failed: Idx < size() && "out of range", file C:\src\Ve`, cut short by a paste.
static CUT_ASSERTION: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?<text>.+&& *".*"\)?)"#));
/// `assertion "Idx < size()" failed: file "Vec.h", line 12, function "at"`
static NETBSD_PLACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^: file "(?<path>[^"]+)", line (?<line>[0-9]+)(?:, function:? "?(?<function>[^"]+))?"#)
});
/// `assertion failed at Vec.h:12 in int at(int): Idx < size()`
static ABSEIL_ASSERTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<path>[^ ]+):(?<line>[0-9]+) in (?<function>.+?): (?<text>.+)"));
/// `__assert_fail (assertion=0x1 "Idx < size()", file=0x2 "Vec.h", line=12, function=0x3 "int at(int)")`
static DEBUGGER_ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[ (](assertion|file|function|msg|expr)=[^",]*"((?:[^"\\]|\\.)*)""#));

/// Whether `line` opens an assertion that a later line closes.
pub(super) fn is_unfinished(line: &str) -> bool {
    let Some(at) = memchr::memmem::find(line.as_bytes(), b"ssertion ") else { return false };
    let rest = &line[at + "ssertion ".len()..];
    match rest.strip_prefix("failed:") {
        Some(rest) => {
            let is_closed =
                rest.rsplit_once("line ").is_some_and(|(_, number)| number.starts_with(|c: char| c.is_ascii_digit()));
            let is_musl = rest.strip_suffix(')').is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()));
            let is_swift =
                rest.contains(", function ") && rest.trim_end_matches('.').ends_with(|c: char| c.is_ascii_digit());
            line[..at].trim_start() == "A" && !is_closed && !is_musl && !is_swift
        }
        None => {
            line[..at].ends_with('A')
                && rest.starts_with('`')
                && closing_quote(rest).is_none()
                && !rest[1..].contains('`')
        }
    }
}

/// An assertion whose word "assertion" starts one byte before `at`.
pub(super) fn read(line: &str, at: usize, above: Above<'_>) -> Option<Message> {
    let rest = line[at + "ssertion".len()..].trim_start();
    let mut message = Message { kind: Kind::Assertion, ..Message::default() };
    let mut fill = |found: &regex::Captures<'_>| {
        let part = |name| found.name(name).map(|part| part.as_str().trim().to_owned());
        message.text = part("text").or(message.text.take());
        (message.path, message.function) = (part("path"), part("function"));
        message.line = part("line").and_then(|line| line.parse().ok());
    };
    if let Some(rest) = rest.strip_prefix("failed at ") {
        fill(&ABSEIL_ASSERTION.captures(rest)?);
        return Some(message);
    }
    if let Some(rest) = rest.strip_prefix("failed:").map(str::trim) {
        fill(
            &[&BSD_ASSERTION, &MUSL_ASSERTION, &SWIFT_ASSERTION, &CUT_ASSERTION]
                .iter()
                .find_map(|form| form.captures(rest))?,
        );
        message.program = speaker(&line[..at], above).map(str::to_owned);
        if message.function.is_some() || message.text.as_ref().is_some_and(|text| text.ends_with("\")")) {
            message.text = message.text.map(|text| without_outer_parentheses(&text).to_owned());
        }
        return Some(message);
    }
    // libc++: `vector:12: assertion __n < size() failed: vector[] index out of bounds`
    if !rest.starts_with(['`', '\'', '"']) && rest.contains(" failed: ") {
        let path = split_at_place(&line[..at])?.before;
        return Some(Message { text: Some(rest.replacen(" failed:", ":", 1)), path: Some(path.to_owned()), ..message });
    }
    // The log may end inside the assertion.
    let is_cut = rest.starts_with('`') && split_at_place(&line[..at]).is_some();
    let (end, after) = closing_quote(rest).or(is_cut.then_some((rest.len(), "")))?;
    let is_quoted = rest.starts_with(['`', '\'', '"']);
    let text = rest.get(usize::from(is_quoted)..end)?.trim();
    if after.starts_with(": file") {
        fill(&NETBSD_PLACE.captures(after)?);
    } else {
        read_glibc_header(line.get(..at.checked_sub(1)?)?, above, &mut message);
    }
    // Prose also says "the assertion 'x' failed".
    let is_printed = message.path.is_some() || line[..at].ends_with('A') && (is_quoted || text.contains("&&"));
    message.text = Some(text.to_owned());
    (is_printed && !text.is_empty()).then_some(message)
}

/// These layouts do not name the program. It may name itself, as in `ld: Assertion`, or follow a prompt above.
fn speaker<'a>(before: &'a str, above: Above<'a>) -> Option<&'a str> {
    let is_name = |word: &&str| word.starts_with(|c: char| c.is_ascii_lowercase() || c == '.') && !word.contains(' ');
    let named =
        before.strip_suffix(": A").map(str::trim).filter(is_name).filter(|word| !["error", "stderr"].contains(word));
    named.or_else(|| {
        let mut words = above.nearest(3).flat_map(|line| line.split(' ').take(4));
        words.find(|word| {
            (word.starts_with("./") || word.starts_with(".\\"))
                && (!word[2..].contains('.') || word.ends_with(".exe") || word.ends_with(".out"))
        })
    })
}

/// Where the quote before " failed" stands, and what follows that word.
fn closing_quote(text: &str) -> Option<(usize, &str)> {
    let closes_with = |quotes: &[char]| {
        text.rmatch_indices("failed").find_map(|(at, word)| {
            let end = text[..at].trim_end().strip_suffix(quotes)?.len();
            Some((end, &text[at + word.len()..]))
        })
    };
    closes_with(&['\'']).or_else(|| closes_with(&['`', '"']))
}

/// `clang: /src/F.cpp:12: void f(): `, which may have been wrapped onto the lines above.
fn read_glibc_header(header: &str, above: Above<'_>, message: &mut Message) {
    let mut header = header.to_owned();
    let mut earlier = above.lines.iter().rev().map(|line| line.text.trim()).take(8);
    let mut lines_above = 0;
    loop {
        if let Some(Place { before, line, after }) = split_at_place(&header) {
            message.line = line.parse().ok();
            let (program, path) = before.rsplit_once(": ").unwrap_or(("", before));
            let program = match earlier.next() {
                Some(line) if program.is_empty() && !line.contains(' ') => line.strip_suffix(':').unwrap_or_default(),
                _ => program,
            };
            message.program =
                program.rsplit([' ', '`', '>', '=']).next().filter(|name| !name.is_empty()).map(str::to_owned);
            message.path = Some(path.trim().to_owned());
            message.function = Some(after.trim().trim_end_matches(':').to_owned());
            message.lines_above = lines_above;
            return;
        }
        let Some(line) =
            earlier.next().filter(|line| !line.is_empty() && !line.starts_with("```") && !(above.is_crash_line)(line))
        else {
            return;
        };
        // A row cut inside a word ends with neither punctuation nor a type.
        let ends_in_name = line.ends_with(|c: char| c.is_ascii_alphanumeric())
            && line.rsplit(' ').next().is_some_and(|word| word.contains("::"));
        let rest_of_name_follows = !header.split('(').next().unwrap_or_default().contains([':', ' ']);
        let joiner = if ends_in_name && rest_of_name_follows { "" } else { " " };
        header = format!("{line}{joiner}{header}");
        lines_above += 1;
    }
}

/// The text around a line number.
pub(super) struct Place<'a> {
    /// Ends with the file's name.
    pub(super) before: &'a str,
    line: &'a str,
    after: &'a str,
}

/// Splits around the last `:12: ` that follows a file's name.
pub(super) fn split_at_place(header: &str) -> Option<Place<'_>> {
    header.rmatch_indices(": ").find_map(|(at, _)| {
        let before = header[..at].trim_end_matches(|c: char| c.is_ascii_digit());
        let path = before.strip_suffix(':').filter(|_| before.len() < at)?;
        path.ends_with(|c: char| c.is_ascii_alphabetic() || c == '+').then(|| Place {
            before: path,
            line: &header[before.len()..at],
            after: &header[at + 2..],
        })
    })
}

fn without_outer_parentheses(text: &str) -> &str {
    match text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')) {
        Some(inner) if brackets::after_group(text).is_empty() => inner,
        _ => text,
    }
}

/// A failed check that shows only as the arguments of a debugger's frame.
pub(crate) fn from_arguments(frame: &str, kind: Kind) -> Option<Message> {
    if !frame.contains('"') {
        return None;
    }
    let mut message = Message { kind, ..Message::default() };
    for found in DEBUGGER_ARGUMENT.captures_iter(frame) {
        let value = Some(found[2].replace("\\\"", "\""));
        match &found[1] {
            "file" => message.path = value,
            "function" => message.function = value,
            _ => message.text = value,
        }
    }
    message.text.is_some().then_some(message)
}

/// MinGW and MSVC's dialog: `Assertion failed!`, then `File:`, `Line:` and `Expression:` below it.
pub(super) fn dialog(below: &[Line]) -> Option<Message> {
    let field = |name: &str| below.iter().take(10).find_map(|line| line.text.trim().strip_prefix(name)).map(str::trim);
    Some(Message {
        kind: Kind::Assertion,
        text: Some(field("Expression:")?.to_owned()),
        path: field("File:").and_then(|place| place.split(", Line").next()).map(str::to_owned),
        program: field("Program:").map(str::to_owned),
        ..Message::default()
    })
}
