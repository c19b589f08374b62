//! What a user has decided: that a log is an issue's, or that two issues are different bugs.

use jiff::Timestamp;
use kb_crash::Crash;
use serde::{Deserialize, Serialize};

use super::{Fact, IssueId};

/// As far as the reader looks above a crash, and more than the longest stack that it keeps.
const LINES_BEFORE: u64 = 200;
const LINES_AFTER: u64 = 1500;

/// A crash that the user says is an issue's. Its text is kept, so that a later kb reads it anew.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AddedLog {
    text: String,
    /// Where the crash starts: the text may show others.
    line: u64,
}

/// One that was taken back stays, so that an older export cannot bring it into force again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Dismissal {
    pub(crate) issues: [IssueId; 2],
    pub(crate) is_dismissed: bool,
}

impl AddedLog {
    pub(crate) const KIND: &str = "log";

    /// Keeps only the part of a long log that holds `crash`, if that reads the same.
    pub(crate) fn around(crash: &Crash, log: &str) -> Self {
        let skipped = crash.line.saturating_sub(LINES_BEFORE);
        let lines = log.split_inclusive('\n').skip(skipped as usize).take((LINES_BEFORE + LINES_AFTER) as usize);
        let part = Self { text: lines.collect(), line: crash.line - skipped };
        let reads_the_same = part.crash().is_some_and(|mut read| {
            read.line = crash.line;
            read == *crash
        });
        if reads_the_same { part } else { Self { text: log.to_owned(), line: crash.line } }
    }

    pub(crate) fn crash(&self) -> Option<Crash> {
        kb_crash::read(&self.text).crashes.into_iter().min_by_key(|crash| crash.line.abs_diff(self.line))
    }

    pub(crate) fn to_fact(&self, issue: IssueId) -> Fact {
        let key = format!("{} {}", IssueId::local(&self.text), self.line);
        Fact { issue, kind: Self::KIND.to_owned(), key, learned_at: Timestamp::now(), data: serde_json::json!(self) }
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
        Fact { issue, kind: Self::KIND.to_owned(), key, learned_at: Timestamp::now(), data: serde_json::json!(self) }
    }
}
