//! What only the index can tell of a search: whether a doubtful filter is text, and what the search has left out or let in.

use kb_matcher::Clue;
use tantivy::collector::Count;

use super::conditions::{Condition, Remark, Search};
use super::filters;
use crate::State;
use crate::derived::{IndexView, clues};
use crate::error::Result;

impl Search {
    /// `name:value` is text if some issue has that text, and an issue's title is never refused.
    pub(super) fn checked(text: &str, view: &IndexView) -> Result<Self> {
        let refusal = match Self::parse(text) {
            Ok(search) => match search.unknown_filter(view)? {
                None => return Ok(search),
                Some(name) => filters::unknown(name),
            },
            Err(refusal) => refusal,
        };
        let as_title = Self { as_title: Some(clues::title(text)), ..Self::default() };
        if view.searcher().search(&as_title.to_tantivy(true), &Count)? > 0 { Ok(as_title) } else { Err(refusal) }
    }

    pub(super) fn all_remarks(&self, view: &IndexView) -> Result<Vec<Remark>> {
        let count = |conditions: Vec<Condition>| {
            view.searcher().search(&Self { conditions, as_title: None, ..self.clone() }.to_tantivy(true), &Count)
        };
        let mut remarks = self.remarks.clone();
        remarks.extend(self.doubtful_filters.iter().map(|(name, _)| Remark::NoSuchFilter(name.clone())));
        let undated = Vec::from_iter(self.conditions.iter().map(undated));
        if undated != self.conditions {
            remarks.extend(Some(count(undated)?).filter(|issues| *issues > 0).map(Remark::Undated));
        }
        for (name, as_written) in &self.long_names {
            let loosely =
                [Condition::Clue(Clue::frame(name)), Condition::Not(Box::new(Condition::Text(as_written.clone())))];
            let hits = count([&self.conditions[..], &loosely].concat())?;
            remarks.extend((hits > 0).then(|| Remark::LooseName(name.clone(), hits)));
        }
        remarks.dedup();
        Ok(remarks)
    }

    /// A capital marks a log's own words, as in `Error:x`.
    fn unknown_filter(&self, view: &IndexView) -> Result<Option<&str>> {
        for (name, phrase) in self.doubtful_filters.iter().filter(|(name, _)| !name.contains(char::is_uppercase)) {
            if view.searcher().search(&phrase.to_tantivy(), &Count)? == 0 {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

/// For a condition on a date, that the date is missing.
fn undated(condition: &Condition) -> Condition {
    let never = |at: fn(std::ops::Range<i64>) -> Condition| Condition::Not(Box::new(at(i64::MIN..i64::MAX)));
    match condition {
        Condition::Created(_) => never(Condition::Created),
        Condition::Closed(_) => {
            Condition::All(vec![Condition::Clue(clues::state(State::Closed)), never(Condition::Closed)])
        }
        other => other.clone(),
    }
}
