//! Splits JSON into records without parsing it, so that one bad record costs only itself and
//! the parsing can be spread over all cores.

use std::io::{self, BufRead};

use kb_index::{Origin, Report};
use serde::Deserialize;
use serde_json::Value;

use crate::issue_json::IssueJson;
use crate::lines::{MAX_RECORD_BYTES, read_line};

/// The issues in one record, without pull requests. It may wrap a list of them, as the answers of
/// GitHub's search and of GraphQL do.
pub(super) fn reports(record: &[u8], repository: Option<&str>) -> Result<Vec<Report>, String> {
    // `cat` leaves each file's byte order mark.
    let record = record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record);
    let lossy = || String::from_utf8_lossy(record);
    let is_list = record.trim_ascii_start().starts_with(b"[");
    let single =
        (!is_list).then(|| serde_json::from_slice::<IssueJson>(record).or_else(|_| serde_json::from_str(&lossy())));
    let issues = match single.transpose().map_err(describe)? {
        Some(issue) if !issue.is_nameless() => vec![issue],
        _ => {
            let value: Value = serde_json::from_str(&lossy()).map_err(describe)?;
            let list = wrapped_list(&value).ok_or("it has no number, url, title or body")?;
            list.iter()
                .filter(|issue| !issue.is_null())
                .map(IssueJson::deserialize)
                .collect::<Result<_, _>>()
                .map_err(describe)?
        }
    };
    issues
        .into_iter()
        .filter(|issue| !issue.is_pull_request())
        .map(|issue| issue.into_report(Origin::Json, repository))
        .collect()
}

fn wrapped_list(value: &Value) -> Option<&Vec<Value>> {
    const WRAPPERS: [&str; 6] = ["items", "issues", "nodes", "data", "repository", "search"];
    value.as_array().or_else(|| WRAPPERS.iter().find_map(|key| wrapped_list(value.get(key)?)))
}

/// serde's position is within the record, which would mislead.
fn describe(error: serde_json::Error) -> String {
    let text = error.to_string();
    format!("not an issue in JSON: {}", text.rsplit_once(" at line ").map_or(text.as_str(), |(reason, _)| reason))
}

/// Whether `start` opens an object, or an array of objects. `[clang] crash…` does not.
pub(super) fn is_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')))
        || start.trim_ascii_start().starts_with(b"[null")
        || is_lines_with_broken_first(start)
}

fn is_lines_with_broken_first(start: &[u8]) -> bool {
    let second_line = start.split(|&byte| byte == b'\n').nth(1).unwrap_or_default();
    let has_number = second_line.windows(8).any(|key| key == b"\"number\"");
    // Anything else on the first line is a banner, for `lists` to step over.
    let is_cut_record = start.split(|&byte| byte == b'\n').next().is_some_and(|first| first.contains(&b'"'));
    is_cut_record && second_line.starts_with(b"{\"") && has_number
}

/// Gives `take` each record and its line number. One past the size limit is cut just after it.
pub(super) fn split<E: From<io::Error>>(
    input: &mut dyn BufRead,
    start: &[u8],
    mut take: impl FnMut(u64, Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    let mut lines = start.trim_ascii_start().split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let (first, second) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    if first.starts_with(b"[") || first == b"{" || second.starts_with(b"\"") {
        return split_by_braces(input, take);
    }
    for number in 1.. {
        let mut line = Vec::new();
        read_line(input, &mut line, MAX_RECORD_BYTES)?;
        if line.is_empty() {
            break;
        }
        if !line.trim_ascii().is_empty() {
            take(number, line)?;
        }
    }
    Ok(())
}

/// Arrays, and objects printed over several lines.
fn split_by_braces<E: From<io::Error>>(
    input: &mut dyn BufRead,
    mut take: impl FnMut(u64, Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    let (mut depth, mut open_arrays, mut in_string, mut is_escaped) = (0_usize, 0_usize, false, false);
    let (mut record, mut line, mut first_line) = (Vec::new(), 1, 1);
    loop {
        let buffer = input.fill_buf()?;
        if buffer.is_empty() {
            break;
        }
        for &byte in buffer {
            line += u64::from(byte == b'\n');
            if (depth > 0 || (byte == b'{' && !in_string)) && record.len() <= MAX_RECORD_BYTES {
                record.push(byte);
            }
            match byte {
                _ if std::mem::take(&mut is_escaped) => {}
                b'\\' => is_escaped = in_string,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'[' if depth == 0 => open_arrays += 1,
                b']' if depth == 0 => open_arrays = open_arrays.saturating_sub(1),
                b'{' if depth == 0 => (depth, first_line) = (1, line),
                b'{' => depth += 1,
                b'}' if depth == 1 => {
                    depth = 0;
                    take(first_line, std::mem::take(&mut record))?;
                }
                b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        let length = buffer.len();
        input.consume(length);
    }
    if depth + open_arrays > 0 {
        Err(io::Error::other(format!("the JSON is cut short at line {line}")).into())
    } else {
        Ok(())
    }
}
