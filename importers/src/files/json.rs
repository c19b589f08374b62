//! Splits JSON into records without parsing it, so that one bad record costs only itself and
//! the parsing can be spread over all cores.

use std::io::{self, BufRead};

use super::{LARGEST_RECORD, read_line};

/// Whether `start` opens an object, or an array of objects. `[clang] crash…` does not.
pub(super) fn is_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')))
        || start.trim_ascii_start().starts_with(b"[null")
        // JSON Lines whose first line is broken.
        || start.split(|&byte| byte == b'\n').nth(1).is_some_and(|line| line.starts_with(b"{\"") && line.windows(8).any(|key| key == b"\"number\""))
}

/// Gives `take` each record and its line number. One past the size limit is cut just after it.
pub(super) fn split<E: From<io::Error>>(
    input: &mut dyn BufRead,
    start: &[u8],
    largest: usize,
    mut take: impl FnMut(u64, Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    let mut lines = start.trim_ascii_start().split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let (first, second) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    if first.starts_with(b"[") || first == b"{" || second.starts_with(b"\"") {
        return split_by_braces(input, take);
    }
    for number in 1.. {
        let mut line = Vec::new();
        read_line(input, &mut line, largest)?;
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
            if (depth > 0 || (byte == b'{' && !in_string)) && record.len() <= LARGEST_RECORD {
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
