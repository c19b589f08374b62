//! Splits an mbox into messages, one at a time.
//!
//! Pipermail does not escape body lines that start with "From ", so a separator must also end in
//! a date and be followed by a header.

use std::io::{self, BufRead};

use crate::lines::{MAX_RECORD_BYTES, read_line};

/// Whether `start` is the start of an mbox.
pub(crate) fn is_mbox(start: &[u8]) -> bool {
    let mut lines = start.split(|&byte| byte == b'\n');
    lines.next().is_some_and(|first| first.starts_with(b"From"))
        && !is_header(start)
        && lines.next().is_some_and(is_header)
        && lines.any(|line| line.starts_with(b"Subject:"))
}

/// Gives `take` each message and its line number. One past the size limit is cut just after it.
pub(crate) fn split<E: From<io::Error>>(
    input: &mut dyn BufRead,
    mut take: impl FnMut(u64, &[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut message, mut line, mut next) = (Vec::new(), Vec::new(), Vec::new());
    let (mut number, mut start) = (0, 1);
    read_line(input, &mut line, MAX_RECORD_BYTES)?;
    while !line.is_empty() {
        number += 1;
        read_line(input, &mut next, MAX_RECORD_BYTES)?;
        if number > 1 && !is_separator(&line, &next) {
            let text = line.strip_prefix(b">").filter(|rest| rest.starts_with(b"From ")).unwrap_or(&line);
            message.extend_from_slice(if message.len() > MAX_RECORD_BYTES { &[] } else { text });
        } else if !message.is_empty() {
            take(std::mem::replace(&mut start, number), &std::mem::take(&mut message))?;
        }
        std::mem::swap(&mut line, &mut next);
    }
    if message.is_empty() { Ok(()) } else { take(start, &message) }
}

/// `From someone at example.org  Tue Mar  5 10:11:12 2024`
fn is_separator(line: &[u8], next: &[u8]) -> bool {
    let Some(rest) = line.strip_prefix(b"From ").filter(|rest| rest.len() < 300).map(String::from_utf8_lossy) else {
        return false;
    };
    let is_time = |word: &str| word.len() >= 5 && word.as_bytes()[2] == b':';
    let is_year = |word: &str| word.len() == 4 && word.parse::<u16>().is_ok();
    let last_words = || rest.split_whitespace().rev().take(3);
    last_words().any(is_time) && last_words().any(is_year) && is_header(next)
}

/// `Subject: …`
pub(crate) fn is_header(line: &[u8]) -> bool {
    let name = line.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-').count();
    name > 1 && line.get(name) == Some(&b':')
}
