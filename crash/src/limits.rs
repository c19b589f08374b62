//! Bounds on what the reader takes in. Each is far above anything a real compiler prints.

use std::fmt;

pub(crate) const LINE_BYTES: usize = 1 << 20;
pub(crate) const FRAMES_PER_CRASH: usize = 1024;
pub(crate) const ENTRIES_PER_CRASH: usize = 256;
pub(crate) const CRASHES_PER_LOG: usize = 10_000;
pub(crate) const MANGLED_BYTES: usize = 8192;
pub(crate) const MANGLED_DEPTH: u32 = 96;
pub(crate) const MESSAGE_BYTES: usize = 4096;

/// A bound that a text ran into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// A line was read in pieces.
    LineLength,
    /// The outer frames of a stack were dropped.
    Frames,
    /// The rest of the log was not read.
    Crashes,
    /// A frame was left unnamed.
    MangledName,
    /// A message was truncated.
    MessageLength,
    /// The inner entries of a stack dump were dropped.
    Entries,
}

impl Limit {
    pub(crate) fn record(self, limits: &mut Vec<Self>) {
        if !limits.contains(&self) {
            limits.push(self);
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LineLength => {
                write!(f, "a line is over the limit of {} MiB and was read in pieces", LINE_BYTES >> 20)
            }
            Self::Frames => write!(f, "a stack is over the limit of {FRAMES_PER_CRASH} frames and was truncated"),
            Self::Entries => {
                write!(f, "a stack dump is over the limit of {ENTRIES_PER_CRASH} entries and was truncated")
            }
            Self::Crashes => write!(f, "over the limit of {CRASHES_PER_LOG} crashes in a log; the rest was not read"),
            Self::MangledName => write!(
                f,
                "a mangled name is over the limit of {MANGLED_BYTES} bytes or {MANGLED_DEPTH} levels of nesting and was left unnamed"
            ),
            Self::MessageLength => write!(f, "a message is over the limit of {MESSAGE_BYTES} bytes and was truncated"),
        }
    }
}
