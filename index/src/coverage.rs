//! How much of a tracker a knowledge base has. That nothing close was found shows something only if it has all of it.

use kb_crash::Compiler;

use crate::collection::Collection;
use crate::derived::clues;
use crate::error::Result;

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
        let trackers: Vec<&str> =
            filter.repository.as_deref().map_or_else(|| compiler.trackers().collect(), |named| vec![named]);
        if filter.state.is_none()
            && trackers.iter().any(|tracker| self.sources().iter().any(|source| source.covers(tracker)))
        {
            return Ok(Coverage::Whole);
        }
        let has_some = |issues: &dyn Collection| {
            trackers
                .iter()
                .try_fold(false, |has, tracker| Ok(has || issues.issues_with(clues::repository(tracker))? > 0))
        };
        Ok(if self.stored.as_ref().map_or(Ok(false), |stored| stored.read(|view| has_some(view)))? {
            Coverage::Part
        } else if self.starter_runs().map_or(Ok(false), has_some)? {
            Coverage::Starter
        } else {
            Coverage::Nothing
        })
    }
}
