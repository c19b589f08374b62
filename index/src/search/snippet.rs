//! Picks the stretch of an issue that best shows why it was found.

use std::ops::Range;

use crate::{Issue, Note};

const LENGTH: usize = 200;
const LEAD_IN: usize = 50;

/// One line of text, with the query's words marked.
#[derive(Clone, Debug, Default)]
pub struct Snippet {
    /// With its white space collapsed.
    pub text: String,
    /// Byte ranges of `text`, in order.
    pub highlights: Vec<Range<usize>>,
}

impl Snippet {
    pub(super) fn of(issue: &Issue, notes: &[Note], wanted: &[String]) -> Self {
        let mut best = (0, issue.body.as_str(), 0);
        for text in issue.texts().chain(notes.iter().map(|note| note.text.as_str())) {
            let found: Vec<(usize, usize)> =
                marks(text, wanted).map(|(range, word)| (range.start, word)).take(2000).collect();
            for (index, &(start, _)) in found.iter().enumerate() {
                let mut near: Vec<usize> = found[index..]
                    .iter()
                    .take_while(|(at, _)| at - start < LENGTH - LEAD_IN)
                    .map(|&(_, word)| word)
                    .collect();
                // Words that follow each other as in the query are worth more than scattered ones.
                let in_order = near.windows(2).take_while(|pair| pair[1] == pair[0] + 1).count();
                near.sort_unstable();
                near.dedup();
                if near.len() + in_order > best.0 {
                    best = (near.len() + in_order, text, start);
                }
            }
        }
        let (_, source, at) = best;
        let earliest = source.floor_char_boundary(at.saturating_sub(LEAD_IN));
        let lead_in = &source[earliest..at];
        let start = earliest + lead_in.rfind('\n').or_else(|| lead_in.find(' ').filter(|_| earliest > 0)).unwrap_or(0);
        let end = source.floor_char_boundary(start + LENGTH);
        let mut text =
            source[start..end].split_whitespace().filter(|word| !word.starts_with("```")).collect::<Vec<_>>().join(" ");
        if end < source.len() {
            text.push('…');
        }
        Self::marking(text, wanted)
    }

    pub(super) fn marking(text: String, wanted: &[String]) -> Self {
        let highlights = marks(&text, wanted).map(|(range, _)| range).collect();
        Self { text, highlights }
    }

    /// The text in order, each piece with whether it is highlighted.
    pub fn pieces(&self) -> Vec<(&str, bool)> {
        let mut pieces = Vec::new();
        let mut at = 0;
        for range in &self.highlights {
            pieces.extend([(&self.text[at..range.start], false), (&self.text[range.clone()], true)]);
            at = range.end;
        }
        pieces.push((&self.text[at..], false));
        pieces
    }
}

fn marks(text: &str, wanted: &[String]) -> impl Iterator<Item = (Range<usize>, usize)> {
    let fits = |word: &str, wanted: &String| match wanted.strip_suffix('*') {
        Some(start) => word.get(..start.len()).is_some_and(|word| word.eq_ignore_ascii_case(start)),
        None => word.eq_ignore_ascii_case(wanted),
    };
    kb_matcher::word_ranges(text)
        .filter_map(move |range| Some((range.clone(), wanted.iter().position(|one| fits(&text[range.clone()], one))?)))
}
