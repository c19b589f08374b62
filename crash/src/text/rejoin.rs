//! Puts wrapped lines back together.
//!
//! A terminal breaks at a fixed column, even inside a word; the column is learned from the log.
//! Mail clients, debuggers and people break at spaces; there a line that is visibly unfinished
//! takes in those that follow.

use rustc_hash::FxHashMap;

use crate::line::Line;
use crate::{dialect, layout};

const NARROWEST_TERMINAL: usize = 60;
const MAX_CONTINUATIONS: usize = 12;

pub(crate) fn rejoin(lines: Vec<Line>) -> Vec<Line> {
    let starts: Vec<bool> = lines
        .iter()
        .map(|line| {
            dialect::margin(&line.text).is_some() || layout::looks_like_frame(&line.text) || is_in_box(&line.text)
        })
        .collect();
    let column = wrap_column(&lines, &starts);
    let mut joined: Vec<Line> = Vec::with_capacity(lines.len());
    let mut continuations = 0;
    let mut unjoined_length = 0;
    let mut last_width = 0;
    let mut after_blank = false;
    for (mut line, starts_anew) in lines.into_iter().zip(starts) {
        let previous_width = std::mem::replace(&mut last_width, line.text.len());
        let text = line.text.trim();
        if text.is_empty() {
            after_blank = true;
            continue;
        }
        let follows_blank = std::mem::take(&mut after_blank);
        if let Some(previous) = joined.last_mut().filter(|_| !starts_anew && !text.starts_with("```")) {
            if column == Some(previous_width) && previous.text.len() < crate::limits::LINE_BYTES {
                previous.text.push_str(&line.text);
                continue;
            }
            if continuations < MAX_CONTINUATIONS && continues(previous.text.trim(), text, follows_blank) {
                previous.text.truncate(previous.text.trim_end().len());
                if continuations == 0 {
                    unjoined_length = previous.text.len();
                }
                previous.text.push(' ');
                previous.text.push_str(text);
                continuations += 1;
                continue;
            }
        }
        if continuations > 0 {
            undo_false_join(&mut joined, unjoined_length);
        }
        if follows_blank {
            joined.push(Line { number: line.number, text: String::new() });
        }
        // The last column of a wrapped row may be a space that the next row needs.
        if column != Some(last_width) {
            line.text.truncate(line.text.trim_end().len());
        }
        joined.push(line);
        continuations = 0;
    }
    if continuations > 0 {
        undo_false_join(&mut joined, unjoined_length);
    }
    joined
}

/// An assertion that never closes was cut short, and what it took in is the build's other output.
fn undo_false_join(joined: &mut [Line], length: usize) {
    if let Some(last) = joined.last_mut().filter(|last| dialect::is_unclosed_assertion(&last.text)) {
        last.text.truncate(length);
    }
}

/// The rows of GNAT's box have one width, and are not cut.
fn is_in_box(line: &str) -> bool {
    [" |", "==+"].iter().any(|end| line.trim_end().ends_with(end))
}

/// The width at which rows keep being cut and which no line of the crash exceeds.
fn wrap_column(lines: &[Line], starts: &[bool]) -> Option<usize> {
    let mut cuts: FxHashMap<usize, usize> = FxHashMap::default();
    let mut in_crash_line = false;
    for (index, pair) in lines.windows(2).enumerate() {
        let (row, next) = (&pair[0].text, &pair[1].text);
        in_crash_line = starts[index] || row.contains("ssertion") || (in_crash_line && row.len() >= NARROWEST_TERMINAL);
        let repeats = index >= 2 && lines[index - 2].text == *row;
        let next_could_be_its_rest = !starts[index + 1] && !next.trim().is_empty() && !next.starts_with("  ");
        if in_crash_line && row.len() >= NARROWEST_TERMINAL && next_could_be_its_rest && !repeats {
            *cuts.entry(row.len()).or_default() += 1;
        }
    }
    let (column, count) =
        cuts.iter().map(|(&width, &count)| (width, count)).max_by_key(|&(width, count)| (count, width))?;
    // Word wrapping gives many different widths just below its margin.
    let is_ragged = count * 2 <= cuts.iter().filter(|&(&width, _)| width + 12 > column).map(|(_, count)| count).sum();
    let has_longer = lines.iter().zip(starts).any(|(line, &start)| {
        start && line.text.len() > column && !line.text.contains('\t') && !line.text.contains("submit a bug")
    });
    (count >= 2 && !is_ragged && !has_longer).then_some(column)
}

fn continues(line: &str, next: &str, follows_blank: bool) -> bool {
    if layout::looks_like_frame(line) {
        return !follows_blank && layout::continues(line, next);
    }
    dialect::continues(line, next, follows_blank)
}
