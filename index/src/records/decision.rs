//! What a user has decided: that a log is an issue's, or that two issues are different bugs.

use jiff::Timestamp;
use kb_crash::Crash;
use serde::{Deserialize, Serialize};

use super::{Fact, IssueId};

/// A crash that the user says is an issue's. Its text is kept, so that a later kb reads it anew.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AddedLog {
    text: String,
    /// Where the crash starts: the text may show others.
    line: u64,
    #[serde(skip)]
    pub(super) loaded_from: Option<String>,
}

/// A dismissal that was undone is still stored, so that an older export cannot bring it into force again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Dismissal {
    pub(crate) issues: [IssueId; 2],
    pub(crate) is_dismissed: bool,
}

impl AddedLog {
    pub(crate) const KIND: &str = Fact::ADDED_LOG;

    /// Keeps only the lines of `log` that show `crash`.
    pub(crate) fn of(crash: &Crash, log: &str) -> Self {
        let text = kb_crash::excerpt(log, crash);
        let mut read = kb_crash::read(&text).crashes.into_iter();
        let line = read.find(|read| read.signature() == crash.signature()).map_or(1, |read| read.line);
        Self { text, line, loaded_from: None }
    }

    pub(crate) fn crash(&self) -> Option<Crash> {
        kb_crash::read(&self.text).crashes.into_iter().min_by_key(|crash| crash.line.abs_diff(self.line))
    }

    pub(crate) fn to_fact(&self, issue: IssueId) -> Fact {
        let key = format!("{} {}", IssueId::local(&self.text), self.line);
        Fact::new(issue, Self::KIND, key, Timestamp::now(), self)
    }
}

impl Dismissal {
    pub(crate) const KIND: &str = "dismissal";

    pub(crate) fn new(mut issues: [IssueId; 2], is_dismissed: bool) -> Self {
        issues.sort();
        Self { issues, is_dismissed }
    }

    pub(crate) fn to_fact(&self) -> Fact {
        let (issue, key) = (self.issues[0].clone(), self.issues[1].as_str().to_ascii_lowercase());
        Fact::new(issue, Self::KIND, key, Timestamp::now(), self)
    }
}
