//! How much of a tracker a knowledge base has. That nothing close was found shows something only if it has all of it.

use kb_crash::Compiler;
use kb_matcher::Counts;

use crate::derived::clues;
use crate::error::Result;
use crate::records::TRACKERS;
use crate::{Filter, KnowledgeBase};

/// How much of the tracker in which a crash's bug would be filed was searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// None of it.
    Nothing,
    /// The built-in starter set alone.
    Starter,
    /// Some stored issues: from files, from an import with a filter or from one that has not finished.
    Part,
    /// An import with no filter ran to its end, here or where a loaded export was made.
    Whole,
}

impl KnowledgeBase {
    /// How much of `compiler`'s tracker, or of the filter's repository, an answer draws on.
    pub fn coverage(&self, compiler: Compiler, filter: &Filter) -> Result<Coverage> {
        let own_trackers = TRACKERS.iter().filter(|(_, owner)| *owner == compiler).map(|&(tracker, _)| tracker);
        let trackers: Vec<&str> =
            filter.repository.as_deref().map_or_else(|| own_trackers.collect(), |named| vec![named]);
        if filter.state.is_none()
            && trackers.iter().any(|tracker| self.sources().iter().any(|source| source.covers(tracker)))
        {
            return Ok(Coverage::Whole);
        }
        let stored = self.matching(|snapshot, _| {
            trackers.iter().map(|tracker| snapshot.with_clue(clues::repository(tracker))).sum::<Result<u32>>()
        })?;
        let has_starter = self.starter().is_some_and(|starter| trackers.iter().any(|tracker| starter.is_of(tracker)));
        Ok(match (stored, has_starter) {
            (1.., _) => Coverage::Part,
            (0, true) => Coverage::Starter,
            (0, false) => Coverage::Nothing,
        })
    }
}
