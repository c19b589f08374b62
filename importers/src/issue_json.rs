//! An issue as trackers write it in JSON: GitHub's GraphQL shape, which `gh issue list --json`
//! flattens, its REST shape, and GitLab's. Any key may be missing or null, and enums are strings so
//! that new values pass.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use kb_index::{IssueId, Origin, Report, Resolution, State, Status};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// Why a record has no id. Any tracker has an issue 7, and a guess could replace LLVM's.
pub(crate) const NEEDS_REPOSITORY: &str =
    "it has a number and no URL; say whose number that is with --repo, such as --repo llvm/llvm-project";

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IssueJson {
    #[serde(default, deserialize_with = "whole_number")]
    pub(crate) number: Option<u64>,
    /// A string in GraphQL, and anything elsewhere.
    #[serde(default)]
    id: serde_json::Value,
    url: Option<String>,
    #[serde(rename = "html_url", alias = "web_url", alias = "webUrl")]
    page_url: Option<String>,
    /// GitLab's number.
    #[serde(default, deserialize_with = "whole_number")]
    iid: Option<u64>,
    /// GitLab's body.
    description: Option<String>,
    /// GitLab's comments.
    notes: Option<List<Comment>>,
    /// Only in a comment or an event from GitHub's REST API.
    #[serde(rename = "issue_url")]
    issue_url: Option<String>,
    /// Only in a note from GitLab's API, which does not say on which server it is.
    #[serde(rename = "noteable_iid")]
    noteable_iid: Option<IgnoredAny>,
    #[serde(rename = "_links")]
    links: Option<GitlabLinks>,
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
    Count(u64),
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
    Object {
        #[serde(alias = "note")]
        body: Option<String>,
    },
    Text(String),
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a name")]
enum Named {
    Object {
        #[serde(alias = "username")]
        login: Option<String>,
        name: Option<String>,
    },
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
}

#[derive(Debug, Deserialize)]
struct GitlabLinks {
    /// An API address, which names no project's path.
    closed_as_duplicate_of: Option<String>,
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
    pub(crate) fn into_text(self) -> Option<String> {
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
        let is_of_one = |url: &String| url.contains("/pull/") || url.contains("/merge_requests/");
        self.pull_request.is_some() || self.url.iter().chain(&self.page_url).any(is_of_one)
    }

    pub(crate) fn node_id(&self) -> Option<String> {
        self.id.as_str().map(str::to_owned)
    }

    pub(crate) fn has_no_comments(&self) -> bool {
        matches!(self.comments, Some(List::Count(0)))
    }

    /// Whether it has none of the keys by which an issue is known.
    pub(crate) fn is_nameless(&self) -> bool {
        let texts = [&self.url, &self.page_url, &self.title, &self.body];
        self.number.is_none() && self.iid.is_none() && texts.iter().all(|text| text.is_none())
    }

    /// `repository` is that of an issue that has a number and no URL.
    pub(crate) fn into_report(mut self, origin: Origin, repository: Option<&str>) -> Result<Report, String> {
        if self.noteable_iid.is_some() {
            return Err("it is a GitLab note, which does not name its issue's URL".to_owned());
        }
        let url = self.page_url.take().or(self.url.take()).filter(|url| !url.is_empty());
        let is_comment =
            |url: &String| ["#issuecomment-", "/issues/comments/", "#note_"].iter().any(|mark| url.contains(mark));
        if self.title.is_none() && (self.issue_url.is_some() || url.as_ref().is_some_and(is_comment)) {
            return self.into_comment(url, origin);
        }
        // GitLab's issue 7 must not replace LLVM's.
        let number = self.number.or(self.iid.filter(|_| takes_any_number(repository)));
        let body = self.body.take().or(self.description.take());
        let words = if url.is_none() {
            [self.title.as_deref(), body.as_deref()].map(Option::unwrap_or_default).concat()
        } else {
            String::new()
        };
        let mut report = Report::new(id_of(url.as_deref(), number, repository, &words)?, origin);
        if report.id.is_local() && self.title.is_none() && body.is_none() {
            return Err("it is no issue: it has no title or body, and its URL is not an issue's".to_owned());
        }
        report.url = url.or_else(|| own_trackers_url(&report.id));
        report.status = self.status(&report)?;
        (report.title, report.body) = (self.title, body);
        (report.created_at, report.updated_at) = (time(self.created_at)?, time(self.updated_at)?);
        report.author = self.author.and_then(Named::into_name);
        report.labels = List::items(self.labels).map(|labels| labels.filter_map(Named::into_name).collect());
        report.comments =
            List::items(self.comments.or(self.notes)).map(|comments| comments.filter_map(Comment::into_text).collect());
        Ok(report)
    }

    /// A comment adds to its issue. Its author, dates and text are not the issue's.
    fn into_comment(self, url: Option<String>, origin: Origin) -> Result<Report, String> {
        let id = url.iter().chain(&self.issue_url).find_map(|url| IssueId::parse(url));
        let mut report = Report::new(id.ok_or("it is a comment that does not name its issue")?, origin);
        let text = self.body.ok_or("it is an event or an empty comment, not an issue")?;
        let own_number = url.as_deref().and_then(|url| url.rsplit(['-', '_', '/']).next());
        report.part = format!("comment {:0>20}", own_number.unwrap_or(IssueId::local(&text).as_str()));
        (report.created_at, report.updated_at) = (time(self.created_at)?, time(self.updated_at)?);
        report.comments = Some(vec![text]);
        Ok(report)
    }

    /// `MarkedAsDuplicateEvent` is not read: it stands on originals as well as on duplicates.
    fn status(&mut self, report: &Report) -> Result<Status, String> {
        let mut status = Status::default();
        status.state = self.state.as_deref().map_or(State::Unknown, state);
        status.resolution = self.state_reason.as_deref().and_then(|reason| resolution(reason, status.state));
        let mut closer = None;
        for item in List::items(self.timeline_items.take()).into_iter().flatten() {
            match item.kind.as_deref() {
                Some("ClosedEvent") => closer = item.closer,
                // At worst this keeps a duplicate from being folded.
                Some("UnmarkedAsDuplicateEvent") => status.is_unmarked = true,
                _ => {}
            }
        }
        if status.state == State::Open {
            return Ok(status);
        }
        if self.links.as_ref().is_some_and(|links| links.closed_as_duplicate_of.is_some()) {
            status.resolution = Some(Resolution::Duplicate);
        }
        status.duplicate_of = self.duplicate_of.take().and_then(Link::issue);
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

/// Whether another kind of tracker's number, such as GitLab's or Bugzilla's, may be an issue's in `repository`.
pub(crate) fn takes_any_number(repository: Option<&str>) -> bool {
    repository.is_some_and(|repository| repository != "llvm/llvm-project")
}

/// A record that the user has said is from a compiler's own tracker shows so by its URL, as the tracker's own do.
pub(crate) fn own_trackers_url(id: &IssueId) -> Option<String> {
    id.compiler().and(id.default_url())
}

/// From the URL, else from the number, else made of the record's `words`.
pub(crate) fn id_of(
    url: Option<&str>,
    number: Option<u64>,
    repository: Option<&str>,
    words: &str,
) -> Result<IssueId, String> {
    match (url, number) {
        (Some(url), _) => Ok(IssueId::parse(url).unwrap_or_else(|| IssueId::local(url))),
        (None, Some(number)) => {
            let repository = repository.ok_or(NEEDS_REPOSITORY)?;
            IssueId::tracker(repository, number).ok_or_else(|| format!("{repository:?} is not OWNER/REPO"))
        }
        (None, None) if words.is_empty() => Err("it has no number, url, title or body".to_owned()),
        (None, None) => Ok(IssueId::local(words)),
    }
}

/// As any common tracker words it.
pub(crate) fn state(word: &str) -> State {
    match word.trim_matches([' ', '.']).to_ascii_lowercase().as_str() {
        "open" | "opened" | "new" | "reopened" | "assigned" | "confirmed" | "unconfirmed" | "in progress"
        | "in_progress" | "to do" => State::Open,
        "closed" | "resolved" | "verified" | "done" | "rejected" => State::Closed,
        _ => State::Unknown,
    }
}

/// As any common tracker words it.
pub(crate) fn resolution(word: &str, state: State) -> Option<Resolution> {
    match word.to_ascii_lowercase().as_str() {
        "" | "---" => None,
        "completed" | "fixed" | "done" => Some(Resolution::Completed),
        "duplicate" => Some(Resolution::Duplicate),
        "reopened" => Some(Resolution::Reopened),
        // An unknown reason for closing is not taken for a fix.
        _ => Some(Resolution::NotPlanned).filter(|_| state == State::Closed),
    }
}

/// A time with no zone is taken as UTC. `gh` writes year 1, or nothing, for one that is not set.
pub(crate) fn time(text: Option<String>) -> Result<Option<Timestamp>, String> {
    const JIRA_FORM: &str = "%d/%b/%y %I:%M %p";
    let Some(text) = text.filter(|text| !text.is_empty() && !text.starts_with("0001-")) else { return Ok(None) };
    // Spreadsheets write `2024/3/5 9:11` and `2024.03.05`.
    let with_year_first = |time: &str| {
        let time = time.replacen(['/', '.'], "-", 2);
        let forms = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "%Y-%m-%d"];
        let has_year = time.bytes().take_while(u8::is_ascii_digit).count() == 4;
        forms.iter().filter(|_| has_year).find_map(|form| DateTime::strptime(form, &time).ok())
    };
    let without_zone = || {
        let time = text.trim_end_matches(" UTC");
        let time = time
            .parse()
            .ok()
            .or_else(|| with_year_first(time))
            .map_or_else(|| DateTime::strptime(JIRA_FORM, time), Ok)?;
        TimeZone::UTC.to_timestamp(time)
    };
    let time = text.parse().or_else(|_| text.replacen('/', "-", 2).parse()).or_else(|_| without_zone());
    time.map(Some).map_err(|_| format!("{text:?} is not a time like 2024-03-05T18:11:12Z"))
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
