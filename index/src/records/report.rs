//! What one source says about one issue.

use jiff::Timestamp;
use kb_matcher::Progress;
use serde::{Deserialize, Serialize};

use super::IssueId;

/// What one source says about an issue. `None` means that it does not say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The issue that it is about.
    pub id: IssueId,
    /// The kind of source.
    pub origin: Origin,
    /// Tells apart several reports from one origin, such as the mails about one bug. A part other
    /// than `""` adds its comments to the issue's, where the whole issue's report replaces them.
    #[serde(default)]
    pub part: String,
    /// The issue's page.
    pub url: Option<String>,
    /// The issue's title.
    pub title: Option<String>,
    /// The opening text, as Markdown.
    pub body: Option<String>,
    /// Each comment's text, oldest first.
    pub comments: Option<Vec<String>>,
    /// The names of its labels.
    pub labels: Option<Vec<String>>,
    /// The reporter's account.
    pub author: Option<String>,
    /// When it was filed.
    pub created_at: Option<Timestamp>,
    /// When it last changed, by the source's clock. Of two reports, the later one wins.
    pub updated_at: Option<Timestamp>,
    /// Open or closed, and why.
    #[serde(default)]
    pub status: Status,
    /// When a store first took it in. Set only where `updated_at` cannot put it in order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) learned_at: Option<Timestamp>,
    /// The export that it came with. `None` if the user imported or added it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) loaded_from: Option<String>,
}

/// Where a report came from, least trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// A mailing list.
    Mail = 0,
    /// A saved page or a text file.
    Text = 1,
    /// `gh issue list --json`, a CSV table and the like.
    Json = 2,
    /// The tracker's own API.
    Github = 3,
    /// The user's own log, title and URL, from `kb add`. No import replaces them.
    User = 4,
}

/// The tracker's decision on an issue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// Open or closed.
    pub state: State,
    /// Why it is in that state.
    pub resolution: Option<Resolution>,
    /// When it was last closed.
    pub closed_at: Option<Timestamp>,
    /// URL of the commit or pull request that closed it.
    pub fix: Option<String>,
    /// The issue that it repeats.
    pub duplicate_of: Option<IssueId>,
    /// A duplicate mark was taken back, which overrules what the comments say.
    pub is_unmarked: bool,
}

/// Whether an issue is still being worked on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// Not dealt with yet.
    Open,
    /// Dealt with, by a fix or otherwise.
    Closed,
    /// No source says.
    #[default]
    Unknown,
}

/// Why an issue is in its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resolution {
    /// Fixed.
    Completed,
    /// Closed without a fix.
    NotPlanned,
    /// Closed because another issue has the same bug.
    Duplicate,
    /// Open again after it was closed.
    Reopened,
}

impl State {
    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Closed => "closed",
            Self::Unknown => "unknown",
        }
    }
}

impl Status {
    pub(crate) fn progress(&self) -> Progress {
        let is_duplicate = self.resolution == Some(Resolution::Duplicate) || self.duplicate_of.is_some();
        match self.state {
            State::Open => Progress::Open,
            _ if is_duplicate => Progress::Duplicate,
            State::Unknown => Progress::Unknown,
            State::Closed => Progress::Closed,
        }
    }

    /// Closed, and not as a duplicate or as unwanted.
    pub fn is_fixed(&self) -> bool {
        self.state == State::Closed
            && self.duplicate_of.is_none()
            && matches!(self.resolution, None | Some(Resolution::Completed))
    }
}

impl Report {
    /// A report that says nothing yet.
    pub fn new(id: IssueId, origin: Origin) -> Self {
        Self {
            id,
            origin,
            part: String::new(),
            url: None,
            title: None,
            body: None,
            comments: None,
            labels: None,
            author: None,
            created_at: None,
            updated_at: None,
            status: Status::default(),
            learned_at: None,
            loaded_from: None,
        }
    }

    /// Whether its title, labels or body show a crash or speak of one.
    pub fn is_about_crash(&self) -> bool {
        let mut texts = self.title.iter().chain(self.labels.iter().flatten()).chain(&self.body);
        texts.any(|text| kb_crash::speaks_of_crash(text) || !kb_crash::read(text).crashes.is_empty())
    }

    /// Whether it is somebody's own word, and not a tracker's.
    pub(crate) fn is_personal(&self) -> bool {
        self.origin == Origin::User || self.id.is_local()
    }

    /// Whether a missing resolution, closing date, fix or original means that there is none. A bare
    /// list of states does not erase how a still closed issue was closed, and nor does an import's first pass.
    pub(super) fn has_whole_status(&self) -> bool {
        (self.origin == Origin::Github && self.comments.is_some()) || self.status.state == State::Open
    }

    /// llvmbot repeats the whole body in a comment, to notify a team.
    pub(crate) fn drop_echoes(&mut self) {
        if let Some(comments) = &mut self.comments {
            comments.retain(|comment| {
                !(comment.trim_start().starts_with("@llvm/issue-subscribers-") && comment.contains("<details>"))
            });
        }
    }
}
