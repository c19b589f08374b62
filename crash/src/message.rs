//! The line that says why the compiler gave up, as LLVM, flang and the sanitizers word it.

use crate::clean::Line;
use crate::{Kind, assertion, event, verifier};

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
    pub(crate) verifier_line: Option<String>,
    pub(crate) blamed_pass: Option<String>,
    /// Only LLVM words it so; any program could print the others.
    pub(crate) is_llvm_wording: bool,
    /// Lines above this one that belong to it.
    pub(crate) lines_above: usize,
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
            message.verifier_line = Some(reason.to_owned());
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
    let (before, ..) = assertion::split_at_place(&line[..at])?;
    let path = before.rsplit(' ').next().filter(|path| path.ends_with(".cpp") || path.ends_with(".h"))?;
    Some(Message { path: Some(path.to_owned()), ..fatal(&line[at..], &[]) })
}

/// `AddressSanitizer: heap-use-after-free on address 0x…`
pub(crate) fn sanitizer(report: &str) -> Message {
    let fault = [" on ", " (pid", " at pc"].iter().fold(report, |text, end| text.split(end).next().unwrap_or(text));
    Message { kind: Kind::Sanitizer, text: Some(fault.trim().to_owned()), ..Message::default() }
}

/// UBSan: `/src/F.cpp:12:3: runtime error: shift exponent 64 is too large`
pub(crate) fn undefined_behaviour(place: &str, fault: &str) -> Option<Message> {
    let path = place.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
    (path.len() < place.len()).then(|| Message {
        kind: Kind::Sanitizer,
        text: Some(fault.trim().to_owned()),
        path: Some(path.trim().to_owned()),
        ..Message::default()
    })
}
