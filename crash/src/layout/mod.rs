//! Splits one line of a backtrace into its parts. Each layout has a small reader of its own.
//!
//! Most lines of a corpus of crash reports are frames, so these are parsed by hand, not by regex.

mod columns;
mod glibc;
mod hosts;
pub(crate) mod loose;
mod numbered;
mod raw;
mod windows;

use columns::column_start;
use numbered::hash_marker;
pub(crate) use raw::{RawFrame, leading_number};

/// The most common first.
const READERS: [fn(&str) -> Option<RawFrame<'_>>; 11] = [
    numbered::read,
    columns::read,
    glibc::read,
    windows::dbghelp,
    hosts::marked_address,
    hosts::rust,
    hosts::gcc,
    hosts::markup,
    hosts::jvm,
    windows::debugger,
    hosts::julia,
];

pub(crate) fn parse(line: &str) -> Option<RawFrame<'_>> {
    let line = line.trim();
    READERS.iter().find_map(|read| read(line))
}

/// The function in one line of a backtrace, as [`Frame::function`](crate::Frame::function) would hold it.
/// `None` unless the line has an address or a module, as no ordinary text has.
pub fn function_in_frame(line: &str) -> Option<String> {
    let frame = parse(line).filter(|frame| frame.address.is_some() || !frame.module.is_empty())?;
    crate::symbol::function_name(frame.symbol).ok()?
}

pub(crate) fn is_gcc_frame(line: &str) -> bool {
    hosts::gcc(line).is_some()
}

pub(crate) fn looks_like_frame(line: &str) -> bool {
    hash_marker(line).is_some() || parse(line).is_some()
}

/// Where a frame that starts at the margin starts in `line`.
pub(crate) fn margin(line: &str) -> Option<usize> {
    if let Some((at, _, _)) = hash_marker(line) {
        let before = line[..at].trim_end();
        return Some(before.strip_suffix("frame").map_or(at, |rest| rest.trim_end().trim_end_matches('*').len()));
    }
    column_start(line).map(|(start, _)| start)
}

/// Whether `next` is the rest of the wrapped frame `line`.
pub(crate) fn continues(line: &str, next: &str) -> bool {
    let count = |byte| memchr::memchr_iter(byte, line.as_bytes()).count();
    let next_is_place = ["at ", "from ", "(/", "(in "].iter().any(|start| next.starts_with(start));
    let has_open_bracket = count(b'(') > count(b')') || (count(b'<') > count(b'>') && !line.contains("operator<"));
    let next_is_call = next.contains('(') && !next.contains(": ");
    let next_starts_with_name = next.contains("::") || !next.split('(').next().unwrap_or_default().contains(' ');
    let lacks_name = !line.contains('(') && !line.contains(':') && !line.contains(" + ");
    let ends_in_return_type = line.ends_with(['>', '*', '&']);
    next_is_place
        || has_open_bracket
        || (next_is_call && ((lacks_name && next_starts_with_name) || (ends_in_return_type && next.contains("::"))))
}
