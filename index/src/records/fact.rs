//! What a store knows beside reports. Each kind is kept apart, so that no import can overwrite it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AddedLog, IssueId, Origin, Run};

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

/// An issue whose comments an importer has yet to fetch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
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

    /// Whether it is an export that was loaded from a URL. No export passes such a source on: only the user
    /// chooses which files a sync loads.
    pub fn is_snapshot(&self) -> bool {
        self.cursor.get("snapshot").is_some()
    }

    /// If this stands for only the crashes of another source, that source's name.
    pub fn crashes_of(&self) -> Option<&str> {
        self.name.strip_suffix(Self::ONLY_CRASHES)
    }

    /// What an export of crashes says of this source: its age, and no cursor, from which a sync would
    /// skip the issues that were left out.
    pub(crate) fn for_crashes(&self) -> Self {
        let name = format!("{}{}", self.crashes_of().unwrap_or(&self.name), Self::ONLY_CRASHES);
        Self { synced_at: self.synced_at, ..Self::new(name) }
    }

    const ONLY_CRASHES: &str = " --crashes";
}

impl Fact {
    /// Whether it adds a crash to its issue, so that the index must follow it.
    pub(crate) fn is_matched_against(&self) -> bool {
        [Run::KIND, AddedLog::KIND].contains(&self.kind.as_str())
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

impl Unfinished {
    pub(crate) const KIND: &str = "unfinished";

    /// An issue that `source` has listed.
    pub fn new(issue: IssueId, source: String, handle: Option<String>, is_about_crash: bool) -> Self {
        Self { issue, source, handle, is_about_crash }
    }

    pub(crate) fn to_fact(&self) -> Fact {
        let (issue, kind, key) = (self.issue.clone(), Self::KIND.to_owned(), self.source.to_ascii_lowercase());
        Fact { issue, kind, key, learned_at: Timestamp::now(), data: serde_json::json!(self) }
    }
}
