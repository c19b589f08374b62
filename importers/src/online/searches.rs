//! Which searches to make for a crash.
//!
//! Each is a few quoted terms that must all occur. No operator is used: what `OR` binds differs between
//! GitHub's two search engines.

use kb_crash::PublicWords;

/// GitHub refuses more than 256 characters, and a search has up to four terms.
const MAX_TERM_LENGTH: usize = 60;

/// The terms of one search.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Search(Vec<String>);

/// The searches for one crash.
pub(super) struct SearchPlan {
    /// Most telling first.
    pub(super) searches: Vec<Search>,
    /// To follow the first, if that finds more than one page holds.
    pub(super) narrower: Option<Search>,
}

impl SearchPlan {
    pub(super) fn of(PublicWords { functions, message, pass, .. }: PublicWords) -> Self {
        let frames = |from: usize, count: usize| functions.iter().skip(from).take(count);
        // An issue's assertions build may have stopped above the top frame, so its callers get searches too.
        let all = [
            Search::of(frames(0, 1).chain(&message)),
            Search::of(frames(1, 2)),
            Search::of(&message),
            Search::of(frames(3, 2)),
            Search::of(&pass),
            Search::of(frames(0, 1)),
        ];
        let mut searches = Vec::new();
        for search in all.into_iter().flatten() {
            if !searches.contains(&search) {
                searches.push(search);
            }
        }
        let narrower = Search::of(frames(0, 4 - message.len()).chain(&message));
        Self { narrower: narrower.filter(|narrower| !searches.contains(narrower)), searches }
    }
}

impl Search {
    fn of<'a>(terms: impl IntoIterator<Item = &'a String>) -> Option<Self> {
        let terms: Vec<String> = terms.into_iter().filter_map(|term| quotable(term)).collect();
        (!terms.is_empty()).then_some(Self(terms))
    }

    /// `"foldWidget" "has no width"`
    pub(super) fn terms(&self) -> String {
        self.0.iter().map(|term| format!("\"{term}\"")).collect::<Vec<_>>().join(" ")
    }

    /// Whether `text` alone would be found.
    pub(super) fn finds(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        self.0.iter().flat_map(|term| term.split([' ', ':'])).all(|word| text.contains(&word.to_ascii_lowercase()))
    }
}

/// Nothing escapes a quote, and part of a word finds nothing. `None` if no word is left.
fn quotable(term: &str) -> Option<String> {
    let mut kept = String::new();
    for word in term.split(|c: char| !c.is_ascii_graphic() || c == '"' || c == '\\').filter(|word| !word.is_empty()) {
        if kept.len() + word.len() >= MAX_TERM_LENGTH {
            break;
        }
        kept.extend([if kept.is_empty() { "" } else { " " }, word]);
    }
    kept.contains(|c: char| c.is_ascii_alphabetic()).then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_search_is_longer_than_github_takes_or_leaves_its_quotes() {
        let name = "a".repeat(MAX_TERM_LENGTH - 2);
        let frames: String = (0..6).map(|n| format!("#{n} 0x00007f000000{n}010 llvm::{name}{n}()\n")).collect();
        let condition = format!("f(\"x\\\" repo:a/b\") {}", "word ".repeat(99));
        let log = format!("opt: a/G.cpp:1: void llvm::cast(): Assertion `{condition}' failed.\nStack dump:\n{frames}");
        let plan = SearchPlan::of(kb_crash::read(&log).crashes[0].public_words(|_| true));
        assert!(plan.narrower.is_some() && plan.searches.len() >= 3);
        for search in plan.searches.iter().chain(&plan.narrower) {
            let terms = search.terms();
            assert!(terms.len() <= 256 && terms.matches('"').count() == 2 * search.0.len(), "{terms}");
        }
    }
}
