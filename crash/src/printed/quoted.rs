//! Chooses the lines of a log that a report quotes: those that the reader understood, and what belongs to them.

use std::sync::LazyLock;

use regex::Regex;

use super::{Printed, Stack};
use crate::event::{Event, Message, Role};
use crate::line::Line;
use crate::{Compiler, Part, QuotedLine, layout};

/// As far as any dialect looks for a complaint or a pass, and for a message under its heading.
const LINES_ABOVE: usize = 200;
const LINES_BELOW: usize = 8;
const MAX_NODES: usize = 60;
const MAX_QUOTED_LINES: usize = 400;
/// A shorter piece of a message could stand in any line.
const MIN_PIECE_LENGTH: usize = 8;
/// Swift, Mesa and rustc say in a line of its own that a message beside it is fatal.
const COMPANIONS: [&str; 3] = ["fatal error encountered", "LLVM failed to compile", "Box<dyn Any>"];
const HEADINGS: [&str; 2] = ["stack backtrace:", "query stack during panic:"];

/// `  t5: i64 = add t2, t4`, `In function: f`
pub(crate) static NODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:(?:t\d+|0x[0-9a-f]+): [\w,]+ = (?<opcode>[\w:]+)|In function: )").expect("a fixed pattern")
});
/// GCC and rustc print a frame's place under it: `at ./library/std/src/panicking.rs:652:5`
static PLACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:at )?\S+:\d+(?::\d+)?$").expect("a fixed pattern"));

/// A line, and its place in the log.
pub(crate) type Placed = (usize, QuotedLine);

/// What the line that holds an event adds to a report.
pub(crate) enum Quotation {
    Frame(Placed),
    /// Of the crash, if it takes the event.
    Lines(Vec<Placed>),
    /// Of the crash, whatever it makes of the event.
    Description(Vec<Placed>),
    /// What others say of a compiler's death. It is quoted only where the compiler left no trace.
    Hearsay(Vec<Placed>),
}

impl Quotation {
    /// `lines[index]` holds `event`, and `first` lines of the log came before `lines`.
    pub(crate) fn of(event: &Event<'_>, lines: &[Line], index: usize, first: usize) -> Option<Self> {
        let placed = |at: usize, part| (first + at, QuotedLine { part, text: lines[at].text.trim_end().to_owned() });
        let all = |indices: Vec<usize>, part| indices.into_iter().map(|at| placed(at, part)).collect();
        let heading = index.checked_sub(1).filter(|&above| HEADINGS.contains(&lines[above].text.trim()));
        Some(match event {
            Event::Frame(_) | Event::LooseFrame(_) => {
                let line = lines[index].text.trim_end();
                let start = layout::margin(line).filter(|&margin| !line[..margin].trim().is_empty()).unwrap_or(0);
                let place = lines
                    .get(index + 1)
                    .filter(|next| PLACE.is_match(&next.text) && !layout::looks_like_frame(&next.text));
                let whole = [
                    heading.map(|at| lines[at].text.trim()),
                    Some(&line[start..]),
                    place.map(|place| place.text.as_str()),
                ];
                let text = Vec::from_iter(whole.into_iter().flatten()).join("\n");
                Self::Frame((first + index, QuotedLine { part: Part::Frame, text }))
            }
            Event::Message(message) if message.role != Role::Sequel => {
                Self::Lines(all(of_message(message, lines, index), Part::Cause))
            }
            Event::Notice(_) | Event::Signal { .. } | Event::DumpHeader => Self::Lines(all(vec![index], Part::Cause)),
            Event::DumpEntry(_) => Self::Lines(all(vec![index], Part::Entry)),
            Event::OuterActivity(..) => {
                Self::Description(all(heading.into_iter().chain([index]).collect(), Part::Entry))
            }
            Event::FailedPass(_) => Self::Description(all(vec![index], Part::Cause)),
            Event::Died { .. } | Event::CommandDied { .. } | Event::CommandFailed { .. } => {
                Self::Hearsay(all(vec![index], Part::Cause))
            }
            Event::StepDied(step) => {
                let named = [step.target, step.command].into_iter().flatten();
                Self::Hearsay(all(with_lines_holding(named, lines, index), Part::Cause))
            }
            _ => return None,
        })
    }

    /// Once its event has been applied. A frame is `other_thread`'s, if such a stack is being read.
    pub(crate) fn give_to(self, crash: &mut Printed, other_thread: Option<&mut Stack>, was_taken: bool) {
        let has_room = crash.quoted.len() < MAX_QUOTED_LINES;
        match self {
            Self::Frame(line) => {
                if let Some(frame) = other_thread.unwrap_or(&mut crash.stack).frames.last_mut() {
                    frame.quoted.get_or_insert(line);
                }
            }
            Self::Lines(lines) if was_taken && has_room => crash.quoted.extend(lines),
            Self::Description(lines) if has_room => crash.quoted.extend(lines),
            Self::Hearsay(lines)
                if has_room && !crash.has_dump && crash.compiler.tool().is_none_or(|_| crash.is_silent) =>
            {
                crash.quoted.extend(lines);
            }
            _ => {}
        }
    }
}

fn of_message(message: &Message, lines: &[Line], index: usize) -> Vec<usize> {
    let text = message.text.as_deref().unwrap_or_default();
    let mut near =
        lines[index.saturating_sub(message.lines_above)..].iter().take(message.lines_above + 1 + LINES_BELOW);
    // GCC's message is made of a complaint and an error, which stand apart.
    let pieces = match near.any(|line| line.text.contains(text)) {
        true => vec![text],
        false => text.split(": ").filter(|piece| piece.len() >= MIN_PIECE_LENGTH).collect(),
    };
    let pass = message.running_pass.as_ref().map(|pass| format!("pass: {pass}"));
    let pieces =
        pieces.into_iter().chain([&pass, &message.path, &message.function].into_iter().flatten().map(String::as_str));
    let mut indices = with_lines_holding(pieces, lines, index);
    let is_part = |&at: &usize| lines[at].text.len() >= MIN_PIECE_LENGTH && text.contains(lines[at].text.trim());
    indices.extend((index + 1..lines.len()).take(LINES_BELOW).filter(is_part));
    let near = index.saturating_sub(1)..lines.len().min(index + LINES_BELOW);
    indices.extend(near.filter(|&at| COMPANIONS.iter().any(|words| lines[at].text.contains(words))));
    // Where GCC has left out its usual words, only its request for a report shows a reader that it crashed.
    if message.compiler == Compiler::Gcc && !lines[index].text.contains("ompiler error") {
        indices.extend((index..lines.len()).take(LINES_ABOVE).find(|&at| lines[at].text.contains("a full bug report")));
    }
    if text.starts_with("Cannot select") {
        indices.extend((index + 1..lines.len()).take_while(|&at| NODE.is_match(&lines[at].text)).take(MAX_NODES));
    }
    indices
}

/// `index`, and for each of `pieces` the nearest line that has it.
fn with_lines_holding<'a>(pieces: impl Iterator<Item = &'a str>, lines: &[Line], index: usize) -> Vec<usize> {
    let near = (index..lines.len()).take(LINES_BELOW + 1).chain((0..index).rev().take(LINES_ABOVE));
    let holding =
        |piece: &str| near.clone().filter(|&at| lines[at].text.contains(piece)).min_by_key(|at| at.abs_diff(index));
    pieces.filter_map(holding).chain([index]).collect()
}
