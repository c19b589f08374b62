//! What the sources say (a [`Report`] each), and the one [`Issue`] that they add up to.
//!
//! Every source's report is kept, and the issue is a pure function of them. That is why the
//! order of imports does not matter. The serde names here are the store's and the export's format.

use jiff::Timestamp;
use kb_crash::Crash;
use serde::{Deserialize, Serialize};

use crate::{IssueId, links};

/// Where a report came from, least trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Origin {
    Mail = 0,
    /// A saved page, a text file or `kb add`.
    Text = 1,
    /// `gh issue list --json` and the like.
    Json = 2,
    Github = 3,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Open,
    Closed,
    #[default]
    Unknown,
}

/// Why an issue is in its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Resolution {
    Completed,
    NotPlanned,
    Duplicate,
    Reopened,
}

/// The tracker's decision on an issue. Its parts are only ever taken together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Status {
    pub state: State,
    pub resolution: Option<Resolution>,
    pub closed_at: Option<Timestamp>,
    /// URL of the commit or pull request that closed it.
    pub fix: Option<String>,
    pub duplicate_of: Option<IssueId>,
    /// A duplicate mark was taken back, which overrules what the comments say.
    pub is_unmarked: bool,
}

/// What one source says about an issue. `None` means that it does not say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub id: IssueId,
    pub origin: Origin,
    /// Tells apart several reports from one origin, such as the mails about one bug.
    #[serde(default)]
    pub part: String,
    pub url: Option<String>,
    pub title: Option<String>,
    pub body: Option<String>,
    pub comments: Option<Vec<String>>,
    pub labels: Option<Vec<String>>,
    pub author: Option<String>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    #[serde(default)]
    pub status: Status,
}

/// What a list of issues shows of each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    pub id: IssueId,
    pub url: Option<String>,
    pub title: String,
    pub status: Status,
}

/// Everything known about an issue.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Issue {
    pub summary: Summary,
    pub body: String,
    pub comments: Vec<String>,
    pub labels: Vec<String>,
    pub author: Option<String>,
    pub created_at: Option<Timestamp>,
}

/// A user's own remark on an issue, such as a workaround.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    pub issue: IssueId,
    pub text: String,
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
    /// Closed, and not as a duplicate or as unwanted.
    pub fn is_fixed(&self) -> bool {
        self.state == State::Closed
            && self.duplicate_of.is_none()
            && matches!(self.resolution, None | Some(Resolution::Completed))
    }
}

impl Source {
    pub fn new(name: String) -> Self {
        Self { name, synced_at: None, cursor: serde_json::Value::Null, token_variable: None }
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
        }
    }

    /// This report, with what it does not say taken from `other`.
    pub(crate) fn or(self, other: Self) -> Self {
        let keeps_status = self.status.state != State::Unknown || self.status.duplicate_of.is_some();
        let mut status = if keeps_status { self.status } else { other.status.clone() };
        // A list of states alone does not erase when and how a still closed issue was closed.
        if status.state == State::Closed && other.status.state == State::Closed && self.origin != Origin::Github {
            status.resolution = status.resolution.or(other.status.resolution);
            status.closed_at = status.closed_at.or(other.status.closed_at);
            status.fix = status.fix.or(other.status.fix);
            status.duplicate_of = status.duplicate_of.or(other.status.duplicate_of);
        }
        Self {
            url: self.url.or(other.url),
            title: self.title.or(other.title),
            body: self.body.or(other.body),
            comments: self.comments.or(other.comments),
            labels: self.labels.or(other.labels),
            author: self.author.or(other.author),
            created_at: self.created_at.or(other.created_at),
            updated_at: self.updated_at.or(other.updated_at),
            status,
            ..self
        }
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

impl Issue {
    /// The tracker's word wins, and the later of two trackers' words; others fill the gaps.
    pub(crate) fn merge(id: IssueId, reports: Vec<Report>) -> Option<Self> {
        let (mut mails, mut others): (Vec<_>, Vec<_>) =
            reports.into_iter().partition(|report| report.origin == Origin::Mail);
        others
            .sort_by_key(|report| std::cmp::Reverse((report.origin >= Origin::Json, report.updated_at, report.origin)));
        mails.sort_by(|a, b| {
            (a.created_at.is_none(), a.updated_at, &a.part).cmp(&(b.created_at.is_none(), b.updated_at, &b.part))
        });
        let mut mailed: Vec<String> =
            mails.iter_mut().flat_map(|mail| mail.comments.take().unwrap_or_default()).collect();
        mailed.dedup();
        let merged = others.into_iter().chain(mails).reduce(Report::or)?;

        let (comments, labels) = (merged.comments.unwrap_or(mailed), merged.labels.unwrap_or_default());
        let mut status = merged.status;
        if status.duplicate_of.is_none() && !status.is_unmarked && status.resolution != Some(Resolution::Reopened) {
            status.duplicate_of = links::stated_original(&id, &comments);
        }
        status.duplicate_of.take_if(|original| *original == id);
        // LLVM closes everything as completed, and says otherwise with a label.
        let has_label = |names: &[&str]| labels.iter().any(|label| names.contains(&label.as_str()));
        if status.is_fixed() && status.fix.is_none() && has_label(&["duplicate"]) {
            status.resolution = Some(Resolution::Duplicate);
        } else if status.is_fixed()
            && status.fix.is_none()
            && has_label(&["wontfix", "invalid", "obsolete", "worksforme", "incomplete"])
        {
            status.resolution = Some(Resolution::NotPlanned);
        }
        let url = merged.url.filter(|_| merged.id == id).or_else(|| id.default_url());
        Some(Self {
            summary: Summary { id, url, title: merged.title.unwrap_or_default(), status },
            body: merged.body.unwrap_or_default(),
            comments,
            labels,
            author: merged.author,
            created_at: merged.created_at,
        })
    }

    /// The body, then each comment.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.body).chain(&self.comments).map(String::as_str)
    }

    /// Every crash in the body and the comments.
    pub fn crashes(&self) -> Vec<Crash> {
        self.texts().flat_map(|text| kb_crash::read(text).crashes).collect()
    }
}
