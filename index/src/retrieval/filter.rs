//! Which issues take part in a match.

use kb_matcher::Clue;

use crate::derived::{Snapshot, clues};
use crate::error::Result;
use crate::records::format_1;
use crate::{IssueId, State, Summary};

/// Narrows the issues that a crash is matched against.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only issues in this state.
    pub state: Option<State>,
    /// Only issues of this repository, as their ids name it.
    pub repository: Option<String>,
    /// Not this issue or its duplicates, as when the crash is its own.
    pub without: Option<IssueId>,
}

impl Filter {
    pub(super) fn required_clues(&self, snapshot: &Snapshot) -> Result<Vec<Clue>> {
        let repository = self.repository.as_deref().map(|name| snapshot.repository_clue(name)).transpose()?;
        Ok(self.state.map(clues::state).into_iter().chain(repository).collect())
    }

    pub(super) fn admits(&self, issue: &Summary) -> bool {
        let former_id = || issue.url.as_deref().filter(|_| issue.id.has_host()).map(format_1::former_id);
        let is_in = |name: &String| {
            let has_name = |id: &IssueId| name.eq_ignore_ascii_case(id.repository());
            has_name(&issue.id) || former_id().is_some_and(|id| has_name(&id))
        };
        self.state.is_none_or(|state| state == issue.status.state) && self.repository.as_ref().is_none_or(is_in)
    }
}
