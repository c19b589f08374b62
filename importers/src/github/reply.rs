//! Says what one response of the GraphQL API amounts to. Limits and errors can come with any status.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::Deserialize;

use super::api::Response;
use crate::http;
use crate::issue_json::{Connection, IssueJson};

const MAX_MESSAGE_LENGTH: usize = 300;

pub(super) enum Meaning {
    Answer(Box<Reply>),
    /// With the wait, if GitHub named one.
    RateLimited(Option<Duration>),
    TokenRefused(String),
    /// Something in between answered, and not in JSON.
    Intercepted(StatusCode),
    NoSuchRepository,
    /// The schema lacks something.
    InvalidQuery(String),
    /// A timeout, a 5xx or an empty answer. A smaller page may work.
    Failed {
        reason: String,
        wait: Option<Duration>,
    },
    Unexpected(String),
}

pub(super) struct Reply {
    pub(super) repository: Repository,
    /// By the server's clock.
    pub(super) time: Timestamp,
    /// How long until the hourly quota returns, if this request spent the last of it.
    pub(super) quota_returns_in: Option<Duration>,
    pub(super) omission: Option<Omission>,
}

/// What GitHub said it left out of an answer.
pub(super) struct Omission {
    pub(super) message: String,
    /// What is deleted, or hidden from this token, stays so however often it is asked for.
    pub(super) is_lasting: bool,
}

#[derive(Deserialize)]
pub(super) struct Repository {
    pub(super) issues: Option<Connection<IssueJson>>,
    pub(super) issue: Option<IssueJson>,
    /// Issues that were asked for by id, which stand beside the repository in an answer.
    #[serde(skip)]
    pub(super) nodes: Option<Vec<Option<IssueJson>>>,
    /// Null if the label that was asked for does not exist.
    #[serde(default = "not_asked_for")]
    pub(super) label: serde_json::Value,
}

#[derive(Default, Deserialize)]
struct Envelope {
    data: Option<Data>,
    errors: Option<Vec<GraphqlError>>,
    message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    rate_limit: Option<RateLimit>,
    repository: Option<Repository>,
    nodes: Option<Vec<Option<IssueJson>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RateLimit {
    remaining: Option<i64>,
    reset_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct GraphqlError {
    #[serde(rename = "type")]
    kind: Option<String>,
    message: Option<String>,
}

impl Response {
    /// `token` is cut out of any message that echoes it.
    pub(super) fn meaning(&self, token: &str) -> Meaning {
        let Self { status, headers, body } = self;
        let parsed = serde_json::from_slice::<Envelope>(body);
        let syntax_error = parsed.as_ref().err().map(ToString::to_string);
        let Envelope { data, errors, message } = parsed.unwrap_or_default();
        let errors = errors.unwrap_or_default();
        let has_error = |kinds: &[&str]| errors.iter().any(|error| error.is_any_of(kinds));
        let messages: Vec<String> =
            message.into_iter().chain(errors.iter().filter_map(|error| error.message.clone())).collect();
        let said = messages.first().or(syntax_error.as_ref().filter(|_| status.is_success()));
        let said = said.map_or_else(|| format!("HTTP {status}"), |said| said.replace(token, "(the token)"));
        let said: String = said.chars().take(MAX_MESSAGE_LENGTH).collect();
        let (limit, repository) = data.map_or((None, None), |data| {
            let of_nodes = |nodes| Repository { issues: None, issue: None, nodes: Some(nodes), label: not_asked_for() };
            (data.rate_limit, data.nodes.map(of_nodes).or(data.repository))
        });
        let quota_returns_in = quota_reset(headers, limit.as_ref());
        let told_wait = http::retry_after(headers).or(quota_returns_in);

        let names_limit = ["rate limit", "abuse"].iter().any(|words| said.to_ascii_lowercase().contains(words));
        let is_limited = has_error(&["RATE_LIMITED", "RATE_LIMIT"])
            || *status == StatusCode::TOO_MANY_REQUESTS
            || (*status == StatusCode::FORBIDDEN && told_wait.is_some())
            || (names_limit && repository.is_none());
        let is_refusal = matches!(*status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        if is_limited {
            Meaning::RateLimited(told_wait)
        } else if (is_refusal && syntax_error.is_some()) || *status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            Meaning::Intercepted(*status)
        } else if is_refusal || (repository.is_none() && has_error(&["FORBIDDEN", "INSUFFICIENT_SCOPES"])) {
            Meaning::TokenRefused(said)
        } else if status.is_server_error() || *status == StatusCode::REQUEST_TIMEOUT {
            Meaning::Failed { reason: format!("HTTP {status}"), wait: http::retry_after(headers) }
        } else if let Some(repository) = repository.filter(|_| status.is_success()) {
            let is_lasting = errors.iter().all(|error| error.is_any_of(&["NOT_FOUND", "FORBIDDEN"]));
            let omission = (!errors.is_empty()).then_some(Omission { message: said, is_lasting });
            Meaning::Answer(Box::new(Reply {
                repository,
                time: http::server_time(headers),
                quota_returns_in,
                omission,
            }))
        } else if messages.iter().any(|message| is_about_schema(message)) {
            Meaning::InvalidQuery(said)
        } else if !status.is_success() {
            Meaning::Unexpected(said)
        } else if has_error(&["NOT_FOUND"]) {
            Meaning::NoSuchRepository
        } else {
            Meaning::Failed { reason: said, wait: None }
        }
    }
}

impl Repository {
    /// Whether nothing that was asked for is there.
    pub(super) fn is_empty(&self) -> bool {
        let has_page = self.issues.as_ref().is_some_and(|page| page.page_info.is_some());
        !has_page
            && self.issue.is_none()
            && self.nodes.as_ref().is_none_or(Vec::is_empty)
            && self.label == not_asked_for()
    }
}

impl GraphqlError {
    fn is_any_of(&self, kinds: &[&str]) -> bool {
        self.kind.as_deref().is_some_and(|kind| kinds.contains(&kind))
    }
}

fn is_about_schema(message: &str) -> bool {
    [
        "doesn't exist on type",
        "doesn't accept argument",
        "has an invalid value",
        "No such type",
        "Cannot query field",
        "Unknown argument",
    ]
    .iter()
    .any(|words| message.contains(words))
}

fn not_asked_for() -> serde_json::Value {
    true.into()
}

/// How long until the quota returns, if it is spent.
fn quota_reset(headers: &HeaderMap, limit: Option<&RateLimit>) -> Option<Duration> {
    let in_body = || Some(http::until(limit.filter(|limit| limit.remaining == Some(0))?.reset_at?, headers));
    http::quota_returns_in(headers).or_else(in_body)
}
