//! A commit that fixes an issue or merges a pull request, as a clone shows it.

use jiff::Timestamp;
use kb_matcher::Landing;
use serde::{Deserialize, Serialize};

use super::{Fact, IssueId, Summary};

/// A commit, with the releases that have it. The serde names are part of the store's format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixCommit {
    /// The repository, as its issues' ids name it.
    pub repository: String,
    /// On the main branch, if it is there. For one that was landed again, that of the last try.
    pub hash: String,
    /// The pull request that it was merged from.
    pub pull_request: Option<u64>,
    /// Where it has got to.
    #[serde(flatten)]
    pub landing: Landing,
}

/// What a clone shows.
#[derive(Debug, Default)]
pub struct History {
    /// The issues that a commit's message says it fixes.
    pub fixes: Vec<(IssueId, FixCommit)>,
    /// The pull requests, which a tracker or a comment may name as a fix. GitHub numbers them along with its issues.
    pub pull_requests: Vec<(IssueId, FixCommit)>,
}

impl FixCommit {
    pub(crate) const OF_ISSUE: &str = "fix";
    pub(crate) const OF_PULL_REQUEST: &str = "pull-request";

    /// Its page.
    pub fn url(&self) -> Option<String> {
        let issue = IssueId::tracker(&self.repository, 1)?.default_url()?;
        Some(format!("{}/commit/{}", issue.split_once("/issues/")?.0, self.hash))
    }

    pub(crate) fn to_fact(&self, id: IssueId, kind: &str, learned_at: Timestamp) -> Fact {
        Fact::new(id, kind, self.repository.to_ascii_lowercase(), learned_at, self)
    }
}

impl Summary {
    /// The pull request that its tracker or its thread names as its fix.
    pub(crate) fn closing_pull_request(&self) -> Option<IssueId> {
        let (repository, number) = self.status.fix.as_deref()?.rsplit_once("/pull/")?;
        IssueId::parse(&format!("{repository}/issues/{number}"))
    }
}
