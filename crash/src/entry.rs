//! The numbered entries under `Stack dump:`, which say what the compiler was doing.

use crate::frame::leading_number;

/// Phrases that only a stack dump entry holds, so it is known even when the header was cut off.
pub(crate) const TELLTALES: [&str; 4] = ["Program arguments:", "Running pass ", "parser at ", "current parser token"];

/// `3.  Running pass 'SROA' on function '@f'` as its number and text.
pub(crate) fn parse(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = leading_number(line.trim_start())?;
    let text = rest.strip_prefix('.')?.strip_prefix([' ', '\t'])?.trim();
    // A frame follows at once when printing the entry crashed too.
    Some((number, text.split(" #0 0x").next().unwrap_or(text)))
}

/// Where the entry starts whose text starts at `at`.
pub(crate) fn start_before(line: &str, at: usize) -> Option<usize> {
    let numbered = line[..at].trim_end().trim_end_matches("<eof>").trim_end().strip_suffix('.')?;
    let start = numbered.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    (start < numbered.len()).then_some(start)
}

/// The activity without the user's file, position and names: `parsing function body`.
pub(crate) fn activity(entry: &str) -> &str {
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
