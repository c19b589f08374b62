//! The line that says why the compiler gave up, as each C runtime and LLVM project words it.

use std::sync::LazyLock;

use regex::Regex;

use crate::clean::Line;
use crate::{Kind, event, symbol, verifier};

#[derive(Clone, Debug, Default)]
pub(crate) struct Message {
    pub(crate) kind: Kind,
    pub(crate) text: Option<String>,
    pub(crate) path: Option<String>,
    pub(crate) line: Option<u32>,
    /// The function as printed, with its signature.
    pub(crate) function: Option<String>,
    pub(crate) program: Option<String>,
    pub(crate) from_verifier: bool,
    pub(crate) blamed_pass: Option<String>,
    /// Only LLVM words it so; any program could print the others.
    pub(crate) is_llvm_wording: bool,
    /// Lines above this one that belong to it.
    pub(crate) lines_above: usize,
}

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
pub(crate) fn is_unfinished(line: &str) -> bool {
    let Some(at) = line.find("ssertion ") else { return false };
    let rest = &line[at + "ssertion ".len()..];
    match rest.strip_prefix("failed:") {
        Some(rest) => {
            let is_closed =
                rest.rsplit_once("line ").is_some_and(|(_, number)| number.starts_with(|c: char| c.is_ascii_digit()));
            let is_musl = rest.strip_suffix(')').is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()));
            line[..at].trim_start() == "A" && !is_closed && !is_musl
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
pub(crate) fn assertion(line: &str, at: usize, above: &[Line]) -> Option<Message> {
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
        fill(&BSD_ASSERTION.captures(rest).or_else(|| MUSL_ASSERTION.captures(rest))?);
        if message.function.is_some() || message.text.as_ref().is_some_and(|text| text.ends_with("\")")) {
            message.text = message.text.map(|text| without_outer_parentheses(&text).to_owned());
        }
        return Some(message);
    }
    let (end, after) = closing_quote(rest)?;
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
fn read_glibc_header(header: &str, above: &[Line], message: &mut Message) {
    let mut header = header.to_owned();
    let mut earlier = above.iter().rev().map(|line| line.text.trim()).take(8);
    let mut lines_above = 0;
    loop {
        if let Some((before, line, after)) = split_at_place(&header) {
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
        let Some(line) = earlier
            .next()
            .filter(|line| !line.is_empty() && !line.starts_with("```") && !event::may_be_crash_line(line))
        else {
            return;
        };
        // A row cut inside a word ends with neither punctuation nor a type.
        let joiner = if line.ends_with(|c: char| c.is_ascii_alphanumeric())
            && line.rsplit(' ').next().is_some_and(|word| word.contains("::"))
            && !header.split('(').next().unwrap_or_default().contains([':', ' '])
        {
            ""
        } else {
            " "
        };
        header = format!("{line}{joiner}{header}");
        lines_above += 1;
    }
}

/// Splits around the last `:12: ` that follows a file's name.
fn split_at_place(header: &str) -> Option<(&str, &str, &str)> {
    header.rmatch_indices(": ").find_map(|(at, _)| {
        let before = header[..at].trim_end_matches(|c: char| c.is_ascii_digit());
        let path = before.strip_suffix(':').filter(|_| before.len() < at)?;
        path.ends_with(|c: char| c.is_ascii_alphabetic() || c == '+')
            .then(|| (path, &header[before.len()..at], &header[at + 2..]))
    })
}

fn without_outer_parentheses(text: &str) -> &str {
    match text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')) {
        Some(inner) if symbol::after_group(text).is_empty() => inner,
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

/// `UNREACHABLE executed at F.cpp:12!`, with its optional message on the line above.
pub(crate) fn unreachable(before: &str, after: &str, above: &[Line]) -> Message {
    let place = after.trim().strip_prefix("at ").and_then(|place| place.rsplit_once(':'));
    let is_message = |text: &&str| {
        !text.is_empty()
            && text.len() < 300
            && text.starts_with(|c: char| c.is_alphanumeric() || "'\"_<".contains(c))
            && ![" -", "error: ", "warning: ", "note: ", " generated.", " = ", "FAILED:"]
                .iter()
                .any(|mark| text.contains(mark))
            && !text.ends_with(':')
            && !event::may_be_crash_line(text)
    };
    let inline = Some(before.trim()).filter(|text| text.contains(' ')).filter(is_message);
    let previous = above.last().map(|line| line.text.trim()).filter(is_message);
    Message {
        kind: Kind::Unreachable,
        text: inline.or(previous).map(str::to_owned),
        path: place.map(|(path, _)| path.to_owned()),
        line: place.and_then(|(_, line)| line.split('!').next()?.parse().ok()),
        is_llvm_wording: true,
        lines_above: usize::from(inline.is_none() && previous.is_some()),
        ..Message::default()
    }
}

/// The reason given after `LLVM ERROR:` or one of its equivalents.
pub(crate) fn fatal(reason: &str, above: &[Line]) -> Message {
    let reason = reason.trim();
    let mut message =
        Message { kind: Kind::FatalError, text: Some(reason.to_owned()), is_llvm_wording: true, ..Message::default() };
    if reason.starts_with("Broken ") && reason.contains(" found") {
        message.from_verifier = true;
        message.blamed_pass = reason.split('"').nth(1).map(str::to_owned);
        if let Some((distance, complaint)) = verifier::first_complaint(above) {
            (message.lines_above, message.text) = (distance, Some(complaint.to_owned()));
        }
    }
    message.from_verifier |= counts_machine_code_errors(reason);
    message
}

/// `Found 2 machine code errors.`
pub(crate) fn counts_machine_code_errors(reason: &str) -> bool {
    reason.starts_with("Found ") && reason.contains("machine code error")
}

/// flang: `CHECK(x) failed at f.cpp(12)`, or any other reason with that ending.
pub(crate) fn flang(reason: &str) -> Message {
    let mut message = fatal(reason, &[]);
    if let Some((text, place)) = reason.trim().rsplit_once(" at ").filter(|(_, place)| place.ends_with(')')) {
        message.text = Some(text.to_owned());
        message.path = place.rsplit_once('(').map(|(path, _)| path.to_owned());
        if text.starts_with("CHECK(") {
            message.kind = Kind::Assertion;
        }
    }
    message
}

/// flang: `error: loc(…): f.cpp:12: not yet implemented: what`
pub(crate) fn not_implemented(line: &str, at: usize) -> Option<Message> {
    let (before, ..) = split_at_place(&line[..at])?;
    let path = before.rsplit(' ').next().filter(|path| path.ends_with(".cpp") || path.ends_with(".h"))?;
    Some(Message { path: Some(path.to_owned()), ..fatal(&line[at..], &[]) })
}

/// `AddressSanitizer: heap-use-after-free on address 0x…`
pub(crate) fn sanitizer(report: &str) -> Message {
    let fault = [" on ", " (pid", " at pc"].iter().fold(report, |text, end| text.split(end).next().unwrap_or(text));
    Message { kind: Kind::Sanitizer, text: Some(fault.trim().to_owned()), ..Message::default() }
}
