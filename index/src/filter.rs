//! Which issues take part in a match.

use crate::{IssueId, State, Summary};

/// Narrows the issues that a crash is matched against.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only issues in this state.
    pub state: Option<State>,
    /// Only issues of this repository, as their ids name it.
    pub repository: Option<String>,
    /// Not this issue or its duplicates, as when the crash is its own.
    pub without: Option<IssueId>,
}

impl Filter {
    pub(crate) fn admits(&self, issue: &Summary) -> bool {
        self.state.is_none_or(|state| state == issue.status.state)
            && self.repository.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(issue.id.repository()))
    }
}
