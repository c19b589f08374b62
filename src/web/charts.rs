//! The overview's bars. Each is a search, and its length is what that search finds.

use kb_index::{Error, KnowledgeBase, SharedClue};

const BARS: usize = 12;

pub(super) struct Charts {
    pub(super) patterns: Vec<Bar>,
    pub(super) passes: Vec<Bar>,
    pub(super) assertions: Vec<Bar>,
}

pub(super) struct Bar {
    pub(super) name: String,
    pub(super) query: String,
    pub(super) issues: usize,
}

impl Charts {
    pub(super) fn of(knowledge: &KnowledgeBase) -> Result<Self, Error> {
        let overview = knowledge.overview(2 * BARS)?;
        let of_pattern =
            |SharedClue { clue, name, issues }| Bar { name, query: format!("pattern:{clue}"), issues: issues as usize };
        Ok(Self {
            patterns: overview.patterns.into_iter().take(BARS).map(of_pattern).collect(),
            passes: bars(knowledge, "pass", overview.passes)?,
            assertions: bars(knowledge, "assert", overview.assertions)?,
        })
    }
}

fn bars(knowledge: &KnowledgeBase, filter: &str, rows: Vec<SharedClue>) -> Result<Vec<Bar>, Error> {
    let mut bars = Vec::new();
    for SharedClue { name, .. } in rows {
        let whole = name.replace('"', " ");
        // A long name is stored cut short, perhaps within a word.
        let without_last_word = whole.trim_end_matches('.').trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        for value in [&whole, without_last_word] {
            let query = format!("{filter}:\"{}\" is:open", value.trim());
            let found = knowledge.search(&query, 0, 0)?;
            if found.total > 0 && !found.is_partial {
                bars.push(Bar { name, query, issues: found.total });
                break;
            }
        }
    }
    bars.sort_by_key(|bar| std::cmp::Reverse(bar.issues));
    bars.truncate(BARS);
    Ok(bars)
}
