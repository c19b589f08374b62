//! What a store knows beside reports. Each kind is kept apart, so that no import can overwrite it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{IssueId, Origin};

/// A user's own remark on an issue, such as a workaround.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The issue that it is on.
    pub issue: IssueId,
    /// As the user wrote it.
    pub text: String,
    /// When it was first written.
    pub created_at: Timestamp,
}

/// A place that issues were imported from, and how far the import got.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// Identifies it, and is shown to users.
    pub name: String,
    /// When an import last ran to its end.
    pub synced_at: Option<Timestamp>,
    /// Belongs to the importer.
    pub cursor: serde_json::Value,
    /// The environment variable whose token the user chose to send there. Never exported.
    #[serde(skip)]
    pub token_variable: Option<String>,
}

/// Anything else that is known of an issue, as a store and an export keep it.
///
/// Of two facts with one issue, kind and key, the one learned later holds. A kind that this kb
/// does not know is kept and exported as it is, so a new kind needs no new format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub(crate) issue: IssueId,
    pub(crate) kind: String,
    pub(crate) key: String,
    pub(crate) learned_at: Timestamp,
    pub(crate) data: serde_json::Value,
}

/// An issue that its source's cursor has passed, and that must be asked for again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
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

/// Why there is a [`Gap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GapCause {
    /// The user removed it. An import brings it back, and a sync does not.
    Forgotten,
    /// Its stored duplicate link may point the wrong way.
    DoubtfulLink,
}

impl Source {
    /// A source that has never been imported.
    pub fn new(name: String) -> Self {
        Self { name, synced_at: None, cursor: serde_json::Value::Null, token_variable: None }
    }
}

impl Gap {
    pub(crate) const KIND: &str = "gap";

    pub(crate) fn to_fact(&self, learned_at: Timestamp) -> Fact {
        let data = serde_json::json!(self);
        let key = data["origin"].as_str().unwrap_or_default().to_owned();
        Fact { issue: self.issue.clone(), kind: Self::KIND.to_owned(), key, learned_at, data }
    }
}
