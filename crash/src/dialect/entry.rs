//! The numbered entries under `Stack dump:`, which say what the compiler was doing.

use crate::event::DumpEntry;
use crate::layout::leading_number;

/// Phrases that only a stack dump entry holds, so it is known even when the header was cut off.
pub(super) const TELLTALES: [&str; 4] = ["Program arguments:", "Running pass ", "parser at ", "current parser token"];

/// `3.  Running pass 'SROA' on function '@f'`
pub(crate) fn parse(line: &str) -> Option<DumpEntry<'_>> {
    let (number, rest) = leading_number(line.trim_start())?;
    let text = rest.strip_prefix('.')?.strip_prefix([' ', '\t'])?.trim();
    // A frame follows at once when printing the entry crashed too.
    let text = text.split(" #0 0x").next().unwrap_or(text);
    let is_certain = TELLTALES.iter().any(|telltale| text.contains(telltale));
    let command = text.strip_prefix("Program arguments:").map(str::trim);
    Some(DumpEntry { number, text: command.unwrap_or(text), is_command: command.is_some(), is_certain })
}

/// Where an entry starts in `before`, the text before its telltale.
pub(super) fn start_in(before: &str) -> Option<usize> {
    let numbered = before.trim_end().trim_end_matches("<eof>").trim_end().strip_suffix('.')?;
    let start = numbered.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    (start < numbered.len()).then_some(start)
}

/// What the compiler was doing, innermost first, apart from running passes and entering namespaces.
pub(crate) fn activities(entries: &[String]) -> Vec<&str> {
    let all = entries.iter().rev().filter(|entry| !entry.starts_with("Running pass")).map(|entry| activity(entry));
    all.filter(|activity| *activity != "parsing namespace").collect()
}

/// The activity without the user's file, position and names: `parsing function body`.
fn activity(entry: &str) -> &str {
    if let Some((query, _)) = entry.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        return query;
    }
    let after_place = entry
        .match_indices(": ")
        .map(|(at, _)| at)
        .find(|&at| entry[..at].ends_with(|c: char| c.is_ascii_digit() || c == '>'));
    let text = after_place.map_or(entry, |at| &entry[at + 2..]);
    // Punctuation and check names come from the language or the tool, not from the user.
    let is_fixed = text
        .strip_prefix("current parser token '")
        .is_some_and(|token| !token.starts_with(|c: char| c.is_alphanumeric() || "_\"".contains(c)));
    if is_fixed || text.starts_with("ASTMatcher: ") {
        return text;
    }
    text.split(['\'', '"', '(']).next().unwrap_or(text).trim()
}
