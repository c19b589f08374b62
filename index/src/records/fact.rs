//! What a store knows beside reports. Each kind is kept apart, so that no import can overwrite it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{IssueId, Origin};

/// A remark on an issue, such as a workaround.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The issue that it is on.
    pub issue: IssueId,
    /// As the user wrote it.
    pub text: String,
    /// When it was first written.
    pub created_at: Timestamp,
    /// The export that it came with. `None` if it is the user's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loaded_from: Option<String>,
}

/// Anything else that is known of an issue, as a store and an export keep it.
///
/// Of two facts with one issue, kind and key, the user's own holds, and else the one learned later. The issue need not be
/// stored. A kind that this kb does not know is kept and exported as it is, so a new kind needs no new format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub(crate) issue: IssueId,
    pub(crate) kind: String,
    pub(crate) key: String,
    pub(crate) learned_at: Timestamp,
    pub(crate) data: serde_json::Value,
    /// The export that it came with. `None` if it is the user's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) loaded_from: Option<String>,
}

/// An issue that its source's cursor has passed, and that must be asked for again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    /// The issue to ask for.
    pub issue: IssueId,
    /// The kind of source that has it.
    pub origin: Origin,
    /// The dates of the reports that were stored, by which a mail archive's months are found.
    pub dates: Vec<Timestamp>,
    /// Why the store lacks it.
    pub cause: GapCause,
}

/// An issue whose comments an importer has yet to fetch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unfinished {
    /// The issue.
    pub issue: IssueId,
    /// The name of the source that listed it.
    pub source: String,
    /// What that source calls it.
    pub handle: Option<String>,
    /// These are fetched first.
    pub is_about_crash: bool,
}

/// Why there is a [`Gap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapCause {
    /// The user removed it. An import brings it back, and a sync does not.
    Forgotten,
    /// Its stored duplicate link may point the wrong way.
    DoubtfulLink,
}

impl Fact {
    pub(super) const RUN: &str = "run";
    pub(super) const ADDED_LOG: &str = "log";

    pub(crate) fn new(issue: IssueId, kind: &str, key: String, learned_at: Timestamp, data: &impl Serialize) -> Self {
        Self { issue, kind: kind.to_owned(), key, learned_at, data: serde_json::json!(data), loaded_from: None }
    }

    /// Whether it is part of an importer's place in a source, which means something only beside that source's cursor.
    pub(crate) fn is_bookkeeping(&self) -> bool {
        [Gap::KIND, Unfinished::KIND].contains(&self.kind.as_str())
    }

    /// Whether it adds a crash to its issue, so that the index must follow it.
    pub(crate) fn is_matched_against(&self) -> bool {
        [Self::RUN, Self::ADDED_LOG].contains(&self.kind.as_str())
    }
}

impl Gap {
    pub(crate) const KIND: &str = "gap";

    pub(crate) fn to_fact(&self, learned_at: Timestamp) -> Fact {
        let key = serde_json::json!(self.origin).as_str().unwrap_or_default().to_owned();
        Fact::new(self.issue.clone(), Self::KIND, key, learned_at, self)
    }
}

impl Unfinished {
    pub(crate) const KIND: &str = "unfinished";

    /// An issue that `source` has listed.
    pub fn new(issue: IssueId, source: String, handle: Option<String>, is_about_crash: bool) -> Self {
        Self { issue, source, handle, is_about_crash }
    }

    pub(crate) fn to_fact(&self) -> Fact {
        Fact::new(self.issue.clone(), Self::KIND, self.source.to_ascii_lowercase(), Timestamp::now(), self)
    }
}
