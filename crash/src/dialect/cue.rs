//! How a dialect is described: the phrases that its crashes have, and what a line with each means.

use crate::event::{Event, Message};
use crate::line::Line;

/// All that one family of programs prints when it crashes.
pub(super) struct Dialect {
    /// One of these is in every such crash. A whole log is searched for all dialects' at once, at full
    /// speed while there are at most 64 and each starts with four bytes that are rare in build output.
    /// That is why some are ends of words. Those with no space also find a log whose spaces are all U+00A0.
    pub(super) anchors: &'static [&'static str],
    pub(super) cues: &'static [Cue],
    /// Reads a line by its shape, before it is tried as a frame.
    pub(super) before_frames: for<'a> fn(&'a str) -> Option<Event<'a>>,
    /// Reads a line by its shape, if nothing else could.
    pub(super) last_resort: for<'a> fn(&'a str) -> Option<Event<'a>>,
    /// Whether a line is visibly unfinished and `next` is its rest. `None` if it is not this dialect's.
    pub(super) continues: fn(&Wrapped<'_>) -> Option<bool>,
}

pub(super) struct Cue {
    pub(super) phrase: &'static str,
    pub(super) read: Reader,
    /// Whether the text after the phrase suggests a crash. A cheap test that errs towards yes.
    pub(super) suggests_crash: fn(&str) -> bool,
    /// Where the program's own text starts, if it always prints this at the margin.
    pub(super) margin: fn(&Around<'_>) -> Option<usize>,
}

type Reader = for<'a> fn(&CueMatch<'a>) -> Option<Event<'a>>;

/// The text of a line on either side of a phrase.
pub(super) struct Around<'a> {
    pub(super) before: &'a str,
    pub(super) after: &'a str,
}

/// A line that has a cue's phrase.
pub(super) struct CueMatch<'a> {
    pub(super) line: &'a str,
    pub(super) before: &'a str,
    pub(super) after: &'a str,
    pub(super) above: Above<'a>,
    pub(super) below: &'a [Line],
}

/// The lines above one, where the start of its message may stand.
#[derive(Clone, Copy)]
pub(super) struct Above<'a> {
    pub(super) lines: &'a [Line],
    /// Tells a line of any dialect's crash, at which a search upwards ends.
    pub(super) is_crash_line: fn(&str) -> bool,
}

/// A line that may have been wrapped, and the one after it.
pub(super) struct Wrapped<'a> {
    pub(super) line: &'a str,
    pub(super) next: &'a str,
    pub(super) is_after_blank: bool,
    pub(super) starts_at_margin: fn(&str) -> bool,
}

impl Dialect {
    /// For a dialect to fill in what it needs.
    pub(super) const EMPTY: Self =
        Self { anchors: &[], cues: &[], before_frames: |_| None, last_resort: |_| None, continues: |_| None };
}

impl Cue {
    pub(super) const fn new(phrase: &'static str, read: Reader) -> Self {
        Self { phrase, read, suggests_crash: |_| true, margin: |_| None }
    }

    /// The phrase starts its line.
    pub(super) const fn at_margin(self) -> Self {
        self.with_margin(|around| Some(around.before.len()))
    }

    pub(super) const fn with_margin(self, margin: fn(&Around<'_>) -> Option<usize>) -> Self {
        Self { margin, ..self }
    }

    /// The line describes a crash, but never shows that there is one.
    pub(super) const fn only_describing(self) -> Self {
        self.suggesting_crash_if(|_| false)
    }

    pub(super) const fn suggesting_crash_if(self, suggests_crash: fn(&str) -> bool) -> Self {
        Self { suggests_crash, ..self }
    }
}

impl<'a> CueMatch<'a> {
    /// The line from the start of the phrase.
    pub(super) fn phrase_onwards(&self) -> &'a str {
        &self.line[self.before.len()..]
    }

    pub(super) fn next_line(&self) -> &'a str {
        self.below.first().map_or("", |line| line.text.trim())
    }

    /// Up to `most` lines below this one, nearest first.
    pub(super) fn lines_below(&self, most: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        self.below.iter().take(most).map(|line| line.text.trim())
    }
}

impl<'a> Above<'a> {
    pub(super) fn last(&self) -> Option<&'a str> {
        self.nearest(1).next()
    }

    /// Up to `most` lines, nearest first.
    pub(super) fn nearest(&self, most: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        self.lines.iter().rev().take(most).map(|line| line.text.trim())
    }
}

impl From<Message> for Option<Event<'_>> {
    fn from(message: Message) -> Self {
        Some(Event::Message(Box::new(message)))
    }
}
