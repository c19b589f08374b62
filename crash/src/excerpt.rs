//! Cuts a crash's own lines out of a build's output, which may hold anything.
//!
//! The reader decides: a line that does not look like part of a crash stays only if the crash reads differently
//! without it. That keeps a message below its heading and the rest of a wrapped frame, in any dialect.

use std::ops::Range;

use crate::text::clean;
use crate::{Crash, dialect};

/// As far as the reader looks above a crash, and more than the longest stack that it keeps.
const LINES_BEFORE: usize = 200;
const LINES_AFTER: usize = 1500;

/// The lines of `log` that show `crash`, which was read from it.
pub fn excerpt(log: &str, crash: &Crash) -> String {
    let lines: Vec<&str> = log.split_inclusive('\n').collect();
    let first = (crash.line as usize).saturating_sub(1);
    let near = first.saturating_sub(LINES_BEFORE)..first + LINES_AFTER;
    let mut cut = Cut { is_kept: (0..lines.len()).map(|index| near.contains(&index)).collect(), lines, crash };
    if !cut.reads_the_same() {
        cut.is_kept.fill(true);
    }
    // What follows the crash goes first, since other crashes there would slow down every later reading.
    let ends: Vec<usize> = cut.kept().filter(|&index| index >= first).collect();
    let end = ends.partition_point(|&end| !cut.reads_the_same_without(end..cut.lines.len()));
    cut.drop_unneeded(&ends[end..]);
    let above: Vec<usize> = cut.kept().filter(|&index| index < first).collect();
    cut.drop_unneeded(&above);
    let strangers: Vec<usize> = cut.kept().filter(|&index| !looks_like_crash(cut.lines[index])).collect();
    cut.drop_unneeded(&strangers);
    cut.text_without(0..0)
}

struct Cut<'a> {
    lines: Vec<&'a str>,
    is_kept: Vec<bool>,
    crash: &'a Crash,
}

impl Cut<'_> {
    /// Tries all at once, and then each half.
    fn drop_unneeded(&mut self, indices: &[usize]) {
        indices.iter().for_each(|&index| self.is_kept[index] = false);
        if indices.is_empty() || self.reads_the_same() {
            return;
        }
        indices.iter().for_each(|&index| self.is_kept[index] = true);
        if indices.len() > 1 {
            let (upper, lower) = indices.split_at(indices.len() / 2);
            self.drop_unneeded(upper);
            self.drop_unneeded(lower);
        }
    }

    fn reads_the_same(&self) -> bool {
        self.reads_the_same_without(0..0)
    }

    fn reads_the_same_without(&self, left_out: Range<usize>) -> bool {
        let Crash { line, folder, other_inputs, .. } = self.crash;
        // What the build tool says around a crash is no part of it.
        let in_its_place =
            |read: Crash| Crash { line: *line, folder: folder.clone(), other_inputs: other_inputs.clone(), ..read };
        crate::read(&self.text_without(left_out)).crashes.into_iter().any(|read| in_its_place(read) == *self.crash)
    }

    fn text_without(&self, left_out: Range<usize>) -> String {
        self.kept().filter(|index| !left_out.contains(index)).map(|index| self.lines[index]).collect()
    }

    fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.lines.len()).filter(|&index| self.is_kept[index])
    }
}

/// Such a line may say nothing today, as the signal handler's frames do, and something to a later reader.
fn looks_like_crash(line: &str) -> bool {
    let mut cleaned = Vec::new();
    clean::push_lines(0, line.trim_end().as_bytes(), &mut cleaned);
    cleaned.iter().any(|line| dialect::margin(&line.text).is_some())
}
