//! Frames in a layout that has no reader: a run of lines that name the compiler's functions.
//!
//! Source code, diagnostics, link errors and profiles name them too, and are told by their own marks.

use std::cell::OnceCell;
use std::sync::LazyLock;

use regex::Regex;

use super::raw::{RawFrame, leading_address};
use crate::line::Line;
use crate::{brackets, function, symbol, wording};

const MIN_FRAMES_IN_A_ROW: usize = 3;
/// Unnamed frames, a host's frames and source locations can stand between two of the compiler's.
const REACH: usize = 8;
const LINES_TO_HEADING: usize = 60;
/// A smaller number is an offset.
const LOWEST_ADDRESS: u64 = 1 << 20;
const MAX_LINE_LENGTH: usize = 4096;
const NO_FRAME: [&str; 16] = [
    "error",
    "warning:",
    "note:",
    "undefined",
    "Undefined",
    "unresolved",
    "referenced",
    "multiple definition",
    "required from",
    "ssertion",
    " = ",
    "//",
    "return ",
    "% ",
    ">>> ",
    "duplicate symbol",
];

/// A mangled name, or a qualified one.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b_?_Z[NL]\w+|\?\w+@[\w@$?]+|(?:\(anonymous namespace\)|\b[A-Za-z_]\w*)::[A-Za-z_~(]")
        .expect("a fixed pattern")
});

struct Named<'a> {
    symbol: &'a str,
    is_compilers: bool,
}

/// A cheap test for the line that starts a closer look.
pub(crate) fn may_be_frame(line: &str) -> bool {
    named(line).is_some_and(|named| named.is_compilers)
}

/// Reads the lines of one window. Each is asked about by many of its neighbours, so the answers are kept.
pub(crate) struct Reader<'a> {
    lines: &'a [Line],
    are_of_run: Vec<OnceCell<bool>>,
    are_headings: Vec<OnceCell<bool>>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(lines: &'a [Line]) -> Self {
        Self { lines, are_of_run: vec![OnceCell::new(); lines.len()], are_headings: vec![OnceCell::new(); lines.len()] }
    }

    pub(crate) fn read(&self, index: usize) -> Option<RawFrame<'a>> {
        let text = |index: usize| self.lines[index].text.as_str();
        let line = text(index);
        let Named { symbol, is_compilers } = named(line)?;
        let is_of_run = |&other: &usize| {
            *self.are_of_run[other].get_or_init(|| !super::looks_like_frame(text(other)) && may_be_frame(text(other)))
        };
        let above = (index.saturating_sub(REACH)..index).filter(is_of_run).count();
        let below = (index + 1..self.lines.len()).take(REACH).filter(is_of_run).count();
        // A host's frames above the compiler's are its signal handler's.
        let is_private =
            || symbol.contains("anonymous namespace") || symbol.contains("_GLOBAL__N") || symbol.starts_with("_ZL");
        if above + below + usize::from(is_compilers) < MIN_FRAMES_IN_A_ROW
            || !(is_compilers || above > 0 || is_private())
        {
            return None;
        }
        let numbers = line.match_indices("0x").filter_map(|(at, _)| leading_address(&line[at..]));
        let address = numbers.map(|(number, _)| number).find(|&number| number >= LOWEST_ADDRESS);
        let is_heading = |other: usize| *self.are_headings[other].get_or_init(|| wording::heads_a_stack(text(other)));
        let is_stack = address.is_some() || (index.saturating_sub(LINES_TO_HEADING)..index).any(is_heading);
        is_stack.then_some(RawFrame { symbol, address, ..RawFrame::default() })
    }
}

fn named(line: &str) -> Option<Named<'_>> {
    if line.len() > MAX_LINE_LENGTH || !(line.contains("::") || line.contains("_Z") || line.contains("@@")) {
        return None;
    }
    let found = NAME.find(line)?;
    let (before, rest) = line.split_at(found.start());
    let is_code = line.trim_end().ends_with([';', '{', ',']) && !line.contains("0x")
        || before.ends_with(['\'', '.', '&', '*', '<'])
        || before.contains(" | ") && rest.contains(';');
    // `nm` gives a letter for the kind of symbol.
    let is_listing = matches!(before.as_bytes(), [.., b' ', b'T' | b't' | b'U' | b'W', b' '])
        || before.starts_with(['+', '-']) && !before.contains("0x");
    let is_marked = NO_FRAME.iter().any(|mark| before.contains(mark))
        || rest.contains("referenced from")
        || rest.contains("ssertion `");
    if is_code || is_listing || is_marked {
        return None;
    }
    let symbol = if found.as_str().contains("::") { up_to_end_of_name(rest) } else { found.as_str() };
    let name = symbol::function_name(symbol).ok()??;
    Some(Named { symbol, is_compilers: function::is_in_compiler_namespace(&name) })
}

/// With no parameters to end it, a name would run on into the words after it. A return type may come first.
fn up_to_end_of_name(text: &str) -> &str {
    let mut rest = text;
    while let Some(at) = rest.find([' ', '<', '(']) {
        rest = match &rest[at..] {
            group if group.starts_with('<') || group.starts_with("(anonymous") => brackets::after_group(group),
            parameters if parameters.starts_with('(') => return text,
            space if NAME.find(space).is_some_and(|next| next.start() == 1) => &space[1..],
            end => return &text[..text.len() - end.len()],
        };
    }
    text
}
