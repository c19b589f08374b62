//! A crash's own lines, cut to a size. Whatever is left out is said outside them.

use kb_crash::{Crash, Part, QuotedLine};

use crate::output::{markdown, prose};

/// How much of a crash a draft holds.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// Also the most of the other lines.
    pub(super) frames: usize,
    /// Characters in a line.
    pub(super) width: usize,
}

pub(super) struct Quotation {
    /// Every line but the frames.
    pub(super) head: String,
    pub(super) trace: String,
    /// `Backtrace`, or `Backtrace, 24 of 80 frames`
    caption: String,
}

impl Quotation {
    pub(super) fn of(crash: &Crash, size: Size) -> Self {
        const MIN_OTHER_LINES: usize = 8;
        let (frames, others): (Vec<&QuotedLine>, Vec<_>) =
            crash.quoted.iter().partition(|line| line.part == Part::Frame);
        // Where not all fit, the signal handler's go first.
        let machinery = frames.len().saturating_sub(crash.frames.len()).min(frames.len().saturating_sub(size.frames));
        let shown = &frames[machinery..frames.len().min(machinery + size.frames)];
        let joined = |lines: &[&QuotedLine]| {
            let lines = lines.iter().flat_map(|line| line.text.lines()).map(|line| prose::shorten(line, size.width));
            Vec::from_iter(lines).join("\n")
        };
        let counts = if shown.len() < frames.len() {
            format!(", {} of {} frames", shown.len(), frames.len())
        } else {
            String::new()
        };
        Self {
            head: joined(&others[..others.len().min(size.frames.max(MIN_OTHER_LINES))]),
            trace: joined(shown),
            caption: format!("Backtrace{counts}"),
        }
    }

    /// With the trace folded beneath the rest.
    pub(super) fn to_markdown(&self) -> String {
        let Self { head, trace, caption } = self;
        let head = if head.is_empty() { String::new() } else { markdown::block(head) };
        if trace.is_empty() {
            return head;
        }
        format!("{head}\n<details><summary>{caption}</summary>\n\n{}\n</details>\n", markdown::block(trace))
    }

    pub(super) fn to_plain_text(&self) -> String {
        format!("{}\n{}", self.head, self.trace).trim().to_owned()
    }
}
