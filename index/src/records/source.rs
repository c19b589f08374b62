//! Where a store's issues come from, and how much of a tracker that is.

use jiff::Timestamp;
use kb_crash::Compiler;
use serde::{Deserialize, Serialize};

/// A place that issues were imported from, and how far the import got.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Identifies it, and is shown to users. Nothing is ever read out of it.
    pub name: String,
    /// What it is.
    pub kind: SourceKind,
    /// When an import last ran to its end.
    pub synced_at: Option<Timestamp>,
    /// Belongs to the importer.
    pub cursor: serde_json::Value,
    /// The environment variable whose token the user chose to send there. Never exported.
    #[serde(skip)]
    pub token_variable: Option<String>,
    /// The export that brought it, with the issues that its cursor has passed.
    #[serde(skip)]
    pub loaded_from: Option<String>,
}

/// The kinds of [`Source`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SourceKind {
    /// A repository on a GitHub server.
    Github {
        /// `owner/name`
        repository: String,
        /// The server's API.
        api_url: String,
        /// Only some labels or dates were asked for.
        is_filtered: bool,
        /// The repository as its issues' ids name it, once one has arrived. A mirror gives upstream's, a fork its own.
        tracker: Option<String>,
    },
    /// A pipermail archive.
    Mail {
        /// Its address.
        url: String,
        /// Only some months were asked for.
        is_filtered: bool,
    },
    /// All imported files together. Nothing says how much of a tracker they hold.
    Files,
    /// An export at a URL. No export passes this on: only the user chooses which files a sync loads.
    Export,
    /// A clone on this machine, which is read for its fixes. No export passes this on.
    Git {
        /// The repository, as its issues' ids name it.
        repository: String,
        /// Its whole path.
        folder: String,
    },
    /// A tracker's crashes as an export brought them, with no cursor.
    Crashes {
        /// The repository, as its issues' ids name it.
        tracker: String,
        /// The export's maker had imported it with no filter.
        is_whole: bool,
    },
    /// A kind from a later kb. It is kept as it is, so that a new kind needs no new format.
    #[serde(untagged)]
    Unknown(serde_json::Value),
}

impl Source {
    /// A source that has never been imported.
    pub fn new(name: String, kind: SourceKind) -> Self {
        Self { name, kind, synced_at: None, cursor: serde_json::Value::Null, token_variable: None, loaded_from: None }
    }

    /// The repository whose issues it brings, as their ids name it.
    pub fn tracker(&self) -> Option<&str> {
        match &self.kind {
            SourceKind::Github { tracker, .. } => tracker.as_deref(),
            SourceKind::Crashes { tracker, .. } => Some(tracker),
            SourceKind::Mail { url, .. } => {
                let list = url.trim_end_matches('/').rsplit('/').next();
                let mut compilers = Compiler::ALL.into_iter().map(Compiler::info);
                compilers
                    .find(|compiler| compiler.mailing_list.as_deref() == list)
                    .map(|compiler| compiler.tracker.as_str())
            }
            SourceKind::Files | SourceKind::Export | SourceKind::Git { .. } | SourceKind::Unknown(_) => None,
        }
    }

    /// Whether it has brought every crash that `tracker` had when it was last synced.
    pub fn covers(&self, tracker: &str) -> bool {
        self.is_of(tracker) && self.has_no_filter() && self.synced_at.is_some()
    }

    /// Whether this has nothing that `whole`, a source with no filter, does not bring too.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        use SourceKind::{Crashes, Github, Mail};
        match (&self.kind, &whole.kind) {
            (
                Github { repository, api_url, is_filtered: true, .. },
                Github { repository: other, api_url: other_url, is_filtered: false, .. },
            ) => repository.eq_ignore_ascii_case(other) && api_url == other_url,
            (Mail { url, is_filtered: true }, Mail { url: other_url, is_filtered: false }) => url == other_url,
            (Crashes { tracker, .. }, Github { .. }) => whole.covers(tracker),
            _ => false,
        }
    }

    /// Whether there is a server to ask, or a clone to read.
    pub fn is_syncable(&self) -> bool {
        matches!(self.kind, SourceKind::Github { .. } | SourceKind::Mail { .. }) || self.is_users_choice()
    }

    /// Whether only the user may choose it, since a sync would load or read whatever it names.
    pub(crate) fn is_users_choice(&self) -> bool {
        matches!(self.kind, SourceKind::Export | SourceKind::Git { .. })
    }

    pub(crate) fn is_of(&self, tracker: &str) -> bool {
        self.tracker().is_some_and(|own| own.eq_ignore_ascii_case(tracker))
    }

    /// What is said of this source where only its crashes go: its age and reach. It has no address, which may be a
    /// private mirror's, and no cursor, from which a sync would skip the issues that were left out.
    pub(crate) fn as_crashes_of(&self, tracker: &str) -> Self {
        let kind =
            SourceKind::Crashes { tracker: tracker.to_owned(), is_whole: self.is_of(tracker) && self.has_no_filter() };
        Self { synced_at: self.synced_at, ..Self::new(format!("crashes of {tracker}"), kind) }
    }

    fn has_no_filter(&self) -> bool {
        match self.kind {
            SourceKind::Github { is_filtered, .. } | SourceKind::Mail { is_filtered, .. } => !is_filtered,
            SourceKind::Crashes { is_whole, .. } => is_whole,
            SourceKind::Files | SourceKind::Export | SourceKind::Git { .. } | SourceKind::Unknown(_) => false,
        }
    }
}
