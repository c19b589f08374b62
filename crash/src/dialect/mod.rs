//! Says what a single cleaned line contributes to a crash, by asking each dialect.
//!
//! A new compiler is a file like `llvm.rs`, an entry in `DIALECTS`, its rows in `data/`, and fixtures.

mod assertion;
mod build_tool;
mod cue;
mod driver;
pub(crate) mod entry;
mod gcc;
mod gnat;
mod llvm;
mod phrases;
mod rustc;
mod system;
mod vendors;
mod verifier;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

pub(crate) use assertion::from_arguments as assertion_in_frame;

use crate::event::{DumpEntry, Event};
use crate::layout::{self, loose};
use crate::line::Line;
use cue::{Above, Around, Cue, CueMatch, Dialect, Wrapped};
use phrases::Phrases;

const DIALECTS: [&Dialect; 8] = [
    &llvm::DIALECT,
    &driver::DIALECT,
    &gcc::DIALECT,
    &gnat::DIALECT,
    &rustc::DIALECT,
    &vendors::DIALECT,
    &system::DIALECT,
    &build_tool::DIALECT,
];
/// No line of a crash has more, and a hostile one must not cost more.
const MAX_CUES_IN_LINE: usize = 8;

pub(crate) static ANCHORS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    // The SIMD prefilter does the searching, so the automaton is the one that is quickest to build.
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::NoncontiguousNFA)).dense_depth(0);
    builder.build(DIALECTS.iter().flat_map(|dialect| dialect.anchors)).expect("the anchors are a few short literals")
});
static PHRASES: LazyLock<Phrases> = LazyLock::new(|| Phrases::new(DIALECTS.iter().flat_map(|dialect| dialect.cues)));

pub(crate) fn classify<'a>(lines: &'a [Line], index: usize, loose: &loose::Reader<'a>) -> Option<Event<'a>> {
    let line = lines[index].text.as_str();
    let above = Above { lines: &lines[..index], is_crash_line: may_be_crash_line };
    let by_cue = || {
        cues_in(line).find_map(|(cue, Around { before, after })| {
            (cue.read)(&CueMatch { line, before, after, above, below: &lines[index + 1..] })
        })
    };
    let loose = || loose.read(index).map(Event::LooseFrame);
    // A host may number its frames as a dump does its entries.
    let unless_frame = |event| match event {
        Event::DumpEntry(DumpEntry { is_certain: false, .. }) => loose().unwrap_or(event),
        other => other,
    };
    DIALECTS
        .iter()
        .find_map(|dialect| (dialect.before_frames)(line).map(unless_frame))
        .or_else(|| layout::parse(line).map(Event::Frame))
        .or_else(|| gcc::bare_error(line, above, &lines[index + 1..]))
        .or_else(by_cue)
        .or_else(|| DIALECTS.iter().find_map(|dialect| (dialect.last_resort)(line.trim())))
        .or_else(loose)
}

/// A cheap test that errs towards yes.
pub(crate) fn may_be_crash_line(line: &str) -> bool {
    layout::looks_like_frame(line) || cues_in(line).any(|(cue, around)| (cue.suggests_crash)(around.after))
}

/// ``Assertion `Depth > 0 && "popped an emp``
pub(crate) fn is_unclosed_assertion(line: &str) -> bool {
    line.contains("Assertion `") && assertion::is_unfinished(line)
}

/// Where the compiler's own text starts, for lines that it always prints at the margin.
pub(crate) fn margin(line: &str) -> Option<usize> {
    layout::margin(line).or_else(|| cues_in(line).find_map(|(cue, around)| (cue.margin)(&around)))
}

/// Whether `next` is the rest of `line`, which is no frame.
pub(crate) fn continues(line: &str, next: &str, is_after_blank: bool) -> bool {
    let wrapped = Wrapped { line, next, is_after_blank, starts_at_margin: |line| margin(line).is_some() };
    DIALECTS.iter().find_map(|dialect| (dialect.continues)(&wrapped)).unwrap_or(false)
}

fn cues_in(line: &str) -> impl Iterator<Item = (&'static Cue, Around<'_>)> {
    PHRASES.all_in(line).take(MAX_CUES_IN_LINE)
}
