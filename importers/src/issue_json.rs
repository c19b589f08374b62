//! An issue as GitHub writes it in JSON: GraphQL's shape, which `gh issue list --json` flattens,
//! and REST's. Any key may be missing or null, and enums are strings so that new values pass.

use jiff::Timestamp;
use kb_index::{IssueId, Origin, Report, Resolution, State, Status};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IssueJson {
    #[serde(default, deserialize_with = "whole_number")]
    pub(crate) number: Option<u64>,
    url: Option<String>,
    #[serde(rename = "html_url")]
    html_url: Option<String>,
    title: Option<String>,
    body: Option<String>,
    state: Option<String>,
    #[serde(alias = "state_reason")]
    state_reason: Option<String>,
    #[serde(alias = "created_at")]
    created_at: Option<String>,
    #[serde(alias = "updated_at")]
    updated_at: Option<String>,
    #[serde(alias = "closed_at")]
    closed_at: Option<String>,
    #[serde(alias = "user")]
    author: Option<Named>,
    labels: Option<List<Named>>,
    pub(crate) comments: Option<List<Comment>>,
    duplicate_of: Option<Link>,
    closed_by_pull_requests_references: Option<List<Link>>,
    timeline_items: Option<List<TimelineItem>>,
    #[serde(rename = "pull_request")]
    pull_request: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a list")]
pub(crate) enum List<T> {
    Plain(Vec<Option<T>>),
    Connection(Connection<T>),
    /// REST gives only the number of comments.
    Count(#[expect(dead_code)] u64),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Connection<T> {
    pub(crate) nodes: Option<Vec<Option<T>>>,
    pub(crate) page_info: Option<PageInfo>,
    pub(crate) total_count: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a comment")]
pub(crate) enum Comment {
    Object { body: Option<String> },
    Text(String),
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a name")]
enum Named {
    Object { login: Option<String>, name: Option<String> },
    Text(String),
}

#[derive(Debug, Deserialize)]
struct Link {
    url: Option<String>,
    oid: Option<String>,
    merged: Option<bool>,
}

#[derive(Debug, Deserialize)]
struct TimelineItem {
    #[serde(rename = "__typename")]
    kind: Option<String>,
    closer: Option<Link>,
    canonical: Option<Link>,
    duplicate: Option<Link>,
}

impl<T> Connection<T> {
    pub(crate) fn next_cursor(&self) -> Option<&str> {
        self.page_info.as_ref().filter(|page| page.has_next_page)?.end_cursor.as_deref()
    }
}

impl<T> List<T> {
    fn items(list: Option<Self>) -> Option<impl DoubleEndedIterator<Item = T>> {
        let items = match list? {
            Self::Plain(items) => items,
            Self::Connection(connection) => connection.nodes?,
            Self::Count(_) => return None,
        };
        Some(items.into_iter().flatten())
    }
}

impl Comment {
    fn into_text(self) -> Option<String> {
        match self {
            Self::Object { body } => body,
            Self::Text(text) => Some(text),
        }
    }
}

impl Named {
    fn into_name(self) -> Option<String> {
        match self {
            Self::Object { login, name } => login.or(name),
            Self::Text(name) => Some(name),
        }
    }
}

impl Link {
    fn issue(self) -> Option<IssueId> {
        IssueId::parse(&self.url?)
    }
}

impl IssueJson {
    pub(crate) fn is_pull_request(&self) -> bool {
        self.pull_request.is_some() || self.url.as_ref().is_some_and(|url| url.contains("/pull/"))
    }

    /// `repository` is assumed for an issue that has a number and no URL.
    pub(crate) fn into_report(mut self, origin: Origin, repository: &str) -> Result<Report, String> {
        let url = self.html_url.take().or(self.url.take()).filter(|url| !url.is_empty());
        let id = match (&url, self.number) {
            (Some(url), _) => IssueId::parse(url).unwrap_or_else(|| IssueId::local(url)),
            (None, Some(number)) => {
                IssueId::tracker(repository, number).ok_or_else(|| format!("{repository:?} is not OWNER/REPO"))?
            }
            (None, None) if self.title.is_none() && self.body.is_none() => {
                return Err("it has no number, url, title or body".to_owned());
            }
            (None, None) => {
                IssueId::local(&[self.title.as_deref(), self.body.as_deref()].map(Option::unwrap_or_default).concat())
            }
        };
        let mut report = Report::new(id, origin);
        report.url = url;
        report.status = self.status(&report)?;
        (report.title, report.body) = (self.title, self.body);
        (report.created_at, report.updated_at) = (time(self.created_at)?, time(self.updated_at)?);
        report.author = self.author.and_then(Named::into_name);
        report.labels = List::items(self.labels).map(|labels| labels.filter_map(Named::into_name).collect());
        report.comments = List::items(self.comments).map(|comments| comments.filter_map(Comment::into_text).collect());
        Ok(report)
    }

    fn status(&mut self, report: &Report) -> Result<Status, String> {
        let lower = |text: &Option<String>| text.as_deref().unwrap_or_default().to_ascii_lowercase();
        let mut status = Status::default();
        status.state = match lower(&self.state).as_str() {
            "open" => State::Open,
            "closed" => State::Closed,
            _ => State::Unknown,
        };
        status.resolution = match lower(&self.state_reason).as_str() {
            "" => None,
            "completed" => Some(Resolution::Completed),
            "duplicate" => Some(Resolution::Duplicate),
            "reopened" => Some(Resolution::Reopened),
            // Whatever a reason that GitHub adds may mean, it is not known to be a fix.
            _ => Some(Resolution::NotPlanned).filter(|_| status.state == State::Closed),
        };
        let mut closer = None;
        for item in List::items(self.timeline_items.take()).into_iter().flatten() {
            match item.kind.as_deref() {
                Some("ClosedEvent") => closer = item.closer,
                // The two sides have been seen swapped.
                Some("MarkedAsDuplicateEvent") => {
                    let mut sides = [item.canonical, item.duplicate].into_iter().filter_map(|side| side?.issue());
                    (status.duplicate_of, status.is_unmarked) = (sides.find(|side| *side != report.id), false);
                }
                Some("UnmarkedAsDuplicateEvent") => (status.duplicate_of, status.is_unmarked) = (None, true),
                _ => {}
            }
        }
        if status.state == State::Open {
            status.duplicate_of.take_if(|_| status.resolution == Some(Resolution::Reopened));
            return Ok(status);
        }
        status.duplicate_of = self.duplicate_of.take().and_then(Link::issue).or(status.duplicate_of);
        status.closed_at = time(self.closed_at.take())?;
        let home = report
            .url
            .as_deref()
            .and_then(|url| url.split_once("/issues/"))
            .map_or_else(|| format!("https://github.com/{}", report.id.repository()), |(home, _)| home.to_owned());
        let mut pulls = List::items(self.closed_by_pull_requests_references.take()).into_iter().flatten();
        let closer = closer.and_then(|link| link.url.or_else(|| Some(format!("{home}/commit/{}", link.oid?))));
        status.fix = closer
            .or_else(|| pulls.rfind(|pull| pull.merged != Some(false))?.url)
            .filter(|_| status.state == State::Closed);
        Ok(status)
    }
}

/// `gh` writes year 1, or nothing, for a date that is not set.
fn time(text: Option<String>) -> Result<Option<Timestamp>, String> {
    let text = text.filter(|text| !text.is_empty() && !text.starts_with("0001-"));
    text.map(|text| text.parse().map_err(|_| format!("{text:?} is not a time like 2024-03-05T18:11:12Z"))).transpose()
}

/// Data frames write 12 as `12.0` or `"12"`.
fn whole_number<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    let parse = |value: serde_json::Value| {
        let text = value.to_string();
        text.trim_matches('"')
            .trim_end_matches(".0")
            .parse()
            .map_err(|_| serde::de::Error::custom("its number is not a whole number"))
    };
    Option::deserialize(input)?.map(parse).transpose()
}
