//! Finds the few interesting lines in a log of any size.
//!
//! One SIMD search over the raw bytes proposes lines; only those that the reader confirms,
//! with some context, are copied and parsed. Memory is bounded by the context, not the log.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use crate::assemble::Assembler;
use crate::dialect::{self, ANCHORS};
use crate::layout::loose;
use crate::limits::{self, Limit};
use crate::line::Line;
use crate::text::{apple_json, clean, prefix, rejoin};
use crate::{Reading, diagnostic};

/// A verifier's first complaint can stand far above the fatal line.
const LINES_BEFORE: usize = 200;
const BYTES_BEFORE: usize = 64 << 10;
/// A dump of the offending node or function can stand between a message and its stack.
const LINES_AFTER: u64 = 200;
const WINDOW_BYTES: usize = 4 << 20;

/// Reads a log piece by piece. Pieces may end anywhere; invalid UTF-8 is tolerated.
#[derive(Default)]
pub struct Scanner {
    /// Some lines already passed over, kept as context, then the bytes not yet looked at.
    buffer: Vec<u8>,
    position: usize,
    /// Lines before `position`.
    lines_seen: u64,
    /// Lines still to be taken after the last crash line.
    lines_wanted: u64,
    last_line_taken: u64,
    window: Vec<Line>,
    window_bytes: usize,
    assembler: Assembler,
    looks_for_errors: bool,
    first_error: Option<String>,
}

/// A piece of a log that has been searched for crashes already, which is most of the work and needs no [`Scanner`].
/// So the pieces of a large log can be searched side by side.
pub struct Searched<'a> {
    bytes: &'a [u8],
    quiet: Option<QuietLines>,
}

/// All of a piece's whole lines, if no crash is among them and they are more than a crash's context.
struct QuietLines {
    start: usize,
    count: u64,
    /// The last of them, which the next crash may need.
    context: Range<usize>,
}

impl<'a> Searched<'a> {
    /// Searches `bytes`, which may start and end anywhere.
    pub fn new(bytes: &'a [u8]) -> Self {
        let quiet = memchr(b'\n', bytes).zip(memrchr(b'\n', bytes)).and_then(|(first, last)| {
            let (start, lines) = (first + 1, &bytes[first + 1..last + 1]);
            let context = start + context_start(lines)..last + 1;
            let is_quiet =
                context.start > start && lines.len() <= limits::LINE_BYTES && next_crash_line(lines).is_none();
            is_quiet.then(|| QuietLines { start, count: memchr_iter(b'\n', lines).count() as u64, context })
        });
        Self { bytes, quiet }
    }
}

impl Scanner {
    /// One that also fills in [`Reading::first_error`], which takes another pass over the log.
    pub fn noting_errors() -> Self {
        Self { looks_for_errors: true, ..Self::default() }
    }

    /// One that also fills in [`Crash::quoted`](crate::Crash::quoted), which takes as much memory as the crashes' text.
    pub fn quoting() -> Self {
        let mut scanner = Self::default();
        scanner.assembler.is_quoting = true;
        scanner
    }

    /// Takes the next piece of the log.
    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(limits::LINE_BYTES / 4) {
            if self.is_full() {
                return;
            }
            let start = self.buffer.len();
            self.buffer.extend_from_slice(piece);
            if let Some(newline) = memrchr(b'\n', piece) {
                self.scan(start + newline + 1);
            } else if self.buffer.len() - self.position > limits::LINE_BYTES {
                Limit::LineLength.record(&mut self.assembler.limits);
                self.buffer.push(b'\n');
                self.scan(self.buffer.len());
                self.lines_seen -= 1;
            }
        }
    }

    /// The same as [`Self::push`] with the piece's bytes.
    pub fn push_searched(&mut self, Searched { bytes, quiet }: Searched<'_>) {
        let Some(QuietLines { start, count, context }) = quiet else { return self.push(bytes) };
        self.push(&bytes[..start]);
        if self.lines_wanted > 0 || self.lacks_first_error() || self.is_full() {
            return self.push(&bytes[start..]);
        }
        self.close_window();
        self.lines_seen += count;
        self.position = context.len();
        bytes[context.start..].clone_into(&mut self.buffer);
    }

    /// No more crashes will be read, so the caller may stop.
    pub fn is_full(&self) -> bool {
        self.assembler.is_full()
    }

    /// Ends the log and returns what it held.
    pub fn finish(mut self) -> Reading {
        self.buffer.push(b'\n');
        self.scan(self.buffer.len());
        self.close_window();
        Reading { first_error: self.first_error, ..self.assembler.finish() }
    }

    fn lacks_first_error(&self) -> bool {
        self.looks_for_errors && self.first_error.is_none()
    }

    /// Looks at the whole lines in `position..end`.
    fn scan(&mut self, end: usize) {
        let mut buffer = std::mem::take(&mut self.buffer);
        if self.lacks_first_error() {
            self.first_error = diagnostic::first_error(&buffer[self.position..end]);
        }
        while self.position < end {
            if self.lines_wanted == 0 {
                self.close_window();
                let found = next_crash_line(&buffer[self.position..end]).map(|at| self.position + at);
                let skip_to = found.unwrap_or(end);
                self.lines_seen += memchr_iter(b'\n', &buffer[self.position..skip_to]).count() as u64;
                self.position = skip_to;
                if found.is_none() {
                    break;
                }
                self.take_context(&buffer[..skip_to]);
                self.lines_wanted = LINES_AFTER;
            }
            let rest = &buffer[self.position..end];
            let line = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
            self.position += line.len() + 1;
            self.lines_seen += 1;
            self.take(self.lines_seen, line);
            self.lines_wanted -= 1;
            if self.lines_wanted == 0 {
                let is_recent = |line: &&Line| line.number + LINES_AFTER > self.lines_seen;
                let last = self.window.iter().rev().take_while(is_recent).find(|line| is_crash_line(line));
                self.lines_wanted = last.map_or(0, |line| line.number + LINES_AFTER - self.lines_seen);
            }
        }
        let keep_from = context_start(&buffer[..self.position]);
        buffer.drain(..keep_from);
        self.position -= keep_from;
        self.buffer = buffer;
    }

    fn take_context(&mut self, before: &[u8]) {
        let lines: Vec<&[u8]> = before[context_start(before)..].split_inclusive(|&byte| byte == b'\n').collect();
        let first = (self.lines_seen + 1).saturating_sub(lines.len() as u64);
        for (number, line) in (first..).zip(lines) {
            if number > self.last_line_taken {
                self.take(number, &line[..line.len() - 1]);
            }
        }
    }

    fn take(&mut self, number: u64, line: &[u8]) {
        self.last_line_taken = number;
        self.window_bytes += line.len() + size_of::<Line>();
        clean::push_lines(number, line, &mut self.window);
        if self.window_bytes > WINDOW_BYTES {
            self.close_window();
        }
    }

    fn close_window(&mut self) {
        if self.window.is_empty() {
            return;
        }
        self.window_bytes = 0;
        let mut lines = std::mem::take(&mut self.window);
        apple_json::rewrite(&mut lines);
        prefix::strip(&mut lines);
        self.assembler.read(&rejoin::rejoin(lines));
    }
}

fn is_crash_line(line: &Line) -> bool {
    dialect::may_be_crash_line(&line.text) || loose::may_be_frame(&line.text) || apple_json::is_report_line(&line.text)
}

/// Offset of the first line that belongs to a crash.
fn next_crash_line(bytes: &[u8]) -> Option<usize> {
    let mut from = 0;
    let mut lines = Vec::new();
    while let Some(anchor) = ANCHORS.find(&bytes[from..]) {
        let at = from + anchor.start();
        let start = memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
        let end = memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |newline| at + newline);
        lines.clear();
        clean::push_lines(0, &bytes[start..end], &mut lines);
        if lines.iter().any(is_crash_line) {
            return Some(start);
        }
        from = end;
    }
    None
}

/// Where the context for the line that follows `before` starts.
fn context_start(before: &[u8]) -> usize {
    let floor = before.len().saturating_sub(BYTES_BEFORE);
    let mut start = before.len();
    let mut lines = 0;
    for newline in memrchr_iter(b'\n', &before[floor..]).take(LINES_BEFORE + 1) {
        start = floor + newline + 1;
        lines += 1;
    }
    if floor == 0 && lines <= LINES_BEFORE { 0 } else { start }
}
