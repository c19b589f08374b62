//! Sends one GraphQL query until it gets a usable answer, whatever GitHub does in between.
//!
//! octocrab's own `graphql()` drops partial data and headers, so its raw `_post` is used.

use std::cell::Cell;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use jiff::Timestamp;
use octocrab::Octocrab;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::token::{self, Token};
use crate::error::{Error, Result};
use crate::http::{self, Failure, Retrier};
use crate::issue_json::{Connection, IssueJson};

const LARGEST_RESPONSE_MIB: usize = 128;
/// A page that was made smaller grows again after this many good answers.
const SUCCESSES_BEFORE_GROWING: u32 = 8;
/// Enterprise Server releases from before 2025 lack this field.
const NEWER_FIELD: &str = "duplicateOf { url }";

pub(super) struct Client<'a> {
    octocrab: Octocrab,
    endpoint: Url,
    token: Token,
    repository: String,
    pub(super) retrier: Retrier<'a>,
    /// Set when an answer says that the quota is spent.
    pause: Cell<Option<Duration>>,
    secondary_limits: Cell<u32>,
    lacks_newer_field: Cell<bool>,
}

/// How many items to ask for at once.
pub(super) struct PageSize {
    largest: u32,
    now: Cell<u32>,
    successes: Cell<u32>,
}

pub(super) struct Reply {
    pub(super) repository: Repository,
    pub(super) time: Timestamp,
    /// What GitHub said it left out.
    pub(super) complaint: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Repository {
    pub(super) issues: Option<Connection<IssueJson>>,
    pub(super) issue: Option<IssueJson>,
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

impl PageSize {
    pub(super) fn new(largest: u32) -> Self {
        Self { largest, now: Cell::new(largest), successes: Cell::new(0) }
    }

    fn shrink(&self) {
        self.now.set((self.now.get() / 2).max(1));
        self.successes.set(0);
    }

    fn note_success(&self) {
        self.successes.set(self.successes.get() + 1);
        if self.successes.get() >= SUCCESSES_BEFORE_GROWING.min(2 * self.now.get()) {
            self.now.set((self.now.get() * 2).min(self.largest));
            self.successes.set(0);
        }
    }
}

impl<'a> Client<'a> {
    /// Must be called within the runtime.
    pub(super) fn new(api: &Url, repository: &str, token: Token, retrier: Retrier<'a>) -> Result<Self> {
        let unusable =
            |error: &dyn std::error::Error| Error::Argument(format!("cannot use {api}: {}", http::causes(error)));
        // A redirect could carry the token elsewhere, and GraphQL has no use for one.
        let transport = retrier.network.client(Policy::none())?;
        let builder =
            Octocrab::builder().base_uri(api.origin().ascii_serialization()).map_err(|error| unusable(&error))?;
        let octocrab = builder
            .personal_token(token.secret.clone())
            .build_with_reqwest(transport)
            .map_err(|error| unusable(&error))?;
        let endpoint = api.join("graphql").map_err(|error| unusable(&error))?;
        let (pause, secondary_limits, lacks_newer_field) = Default::default();
        Ok(Self {
            octocrab,
            endpoint,
            token,
            repository: repository.to_owned(),
            retrier,
            pause,
            secondary_limits,
            lacks_newer_field,
        })
    }

    pub(super) fn token_variable(&self) -> Option<&str> {
        self.token.variable
    }

    pub(super) async fn ask(&self, query: &str, mut variables: Value, size: &PageSize) -> Result<Reply> {
        if let Some(pause) = self.pause.take() {
            self.retrier.wait("GitHub's hourly quota is spent", pause).await;
        }
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        (variables["owner"], variables["name"]) = (json!(owner), json!(name));
        if let Some(variables) = variables.as_object_mut() {
            variables.retain(|_, value| !value.is_null());
        }
        let reply = self.retrier.run(&self.endpoint, || self.attempt(query, variables.clone(), size)).await?;
        size.note_success();
        self.secondary_limits.set(0);
        Ok(reply)
    }

    async fn attempt(&self, query: &str, mut variables: Value, size: &PageSize) -> std::result::Result<Reply, Failure> {
        variables["n"] = json!(size.now.get());
        let query = if self.lacks_newer_field.get() { query.replace(NEWER_FIELD, "") } else { query.to_owned() };
        let outcome = match self.post(&json!({ "query": query, "variables": variables })).await {
            Ok((status, headers, body)) => self.judge(status, &headers, &body, size.now.get()),
            Err(failure) => Err(failure),
        };
        // Anything but a limit may be a query that took too long.
        if matches!(outcome, Err(Failure::Passing { wait: None, .. })) {
            size.shrink();
        }
        outcome
    }

    async fn post(&self, request: &Value) -> std::result::Result<(StatusCode, HeaderMap, Vec<u8>), Failure> {
        let transport = |error: &octocrab::Error| match error {
            octocrab::Error::Reqwest { source, .. } => Failure::transport(source),
            other => match std::iter::successors(Some(other as &dyn std::error::Error), |error| error.source())
                .find_map(|error| error.downcast_ref())
            {
                Some(source) => Failure::transport(source),
                None => Failure::passing(http::causes(other)),
            },
        };
        let (head, body) = self
            .octocrab
            ._post(self.endpoint.path(), Some(request))
            .await
            .map_err(|error| transport(&error))?
            .into_parts();
        let body = Limited::new(body, LARGEST_RESPONSE_MIB << 20).collect().await.map_err(|error| {
            match error.downcast_ref::<LengthLimitError>() {
                Some(_) => Failure::passing(format!("the response is over the limit of {LARGEST_RESPONSE_MIB} MiB")),
                None => Failure::passing(http::causes(&*error)),
            }
        })?;
        Ok((head.status, head.headers, body.to_bytes().into()))
    }

    fn judge(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        body: &[u8],
        page_size: u32,
    ) -> std::result::Result<Reply, Failure> {
        let parsed = serde_json::from_slice::<Envelope>(body);
        let syntax = parsed.as_ref().err().map(ToString::to_string);
        let Envelope { data, errors, message } = parsed.unwrap_or_default();
        let errors = errors.unwrap_or_default();
        let has_error =
            |kinds: &[&str]| errors.iter().any(|error| error.kind.as_deref().is_some_and(|kind| kinds.contains(&kind)));
        let said = message
            .or_else(|| errors.iter().find_map(|error| error.message.clone()))
            .or(syntax.filter(|_| status.is_success()));
        let said: String = said
            .unwrap_or_else(|| format!("HTTP {status}"))
            .replace(&self.token.secret, "(the token)")
            .chars()
            .take(300)
            .collect();
        let (limit, repository) = data.map_or((None, None), |data| (data.rate_limit, data.repository));
        let reset = quota_reset(headers, limit.as_ref());

        let is_refusal = matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS);
        let names_limit = ["rate limit", "abuse"].iter().any(|words| said.to_ascii_lowercase().contains(words));
        let told_wait = http::retry_after(headers).or(reset);
        if has_error(&["RATE_LIMITED", "RATE_LIMIT"])
            || status == StatusCode::TOO_MANY_REQUESTS
            || (is_refusal && told_wait.is_some())
            || (names_limit && repository.is_none())
        {
            let doublings = self.secondary_limits.replace(self.secondary_limits.get() + 1).min(5);
            let wait = told_wait.unwrap_or(self.retrier.network.retry_delay * (60 << doublings));
            return Err(Failure::Passing { reason: "GitHub's rate limit".to_owned(), wait: Some(wait) });
        }
        let unexpected = |reason| Failure::Final(Error::Unexpected { url: self.endpoint.to_string(), reason });
        if status == StatusCode::UNAUTHORIZED
            || is_refusal
            || (repository.is_none() && has_error(&["FORBIDDEN", "INSUFFICIENT_SCOPES"]))
        {
            let origin = self.token.variable.unwrap_or("`gh auth token`").to_owned();
            return Err(Failure::Final(Error::BadToken {
                host: token::host_of(&self.endpoint).to_owned(),
                origin,
                reason: said,
            }));
        }
        if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT {
            return Err(Failure::Passing { reason: format!("HTTP {status}"), wait: http::retry_after(headers) });
        }
        if !status.is_success() {
            return Err(unexpected(said));
        }
        let Some(repository) = repository else {
            return Err(match () {
                () if has_error(&["NOT_FOUND"]) => Failure::Final(Error::UnknownRepository(self.repository.clone())),
                () if said.contains("duplicateOf") && !self.lacks_newer_field.replace(true) => {
                    Failure::Passing { reason: said, wait: Some(Duration::ZERO) }
                }
                () if said.contains("doesn't exist on type") => unexpected(said),
                () => Failure::passing(said),
            });
        };
        // What this token may not see stays hidden however often it is asked for.
        let is_lasting = |error: &GraphqlError| matches!(error.kind.as_deref(), Some("NOT_FOUND" | "FORBIDDEN"));
        let is_empty = repository.issues.as_ref().is_none_or(|issues| issues.nodes.is_none())
            && repository.issue.is_none()
            && !has_error(&["NOT_FOUND"]);
        if is_empty || (page_size > 1 && !errors.iter().all(is_lasting)) {
            return Err(Failure::passing(said));
        }
        self.pause.set(reset);
        Ok(Reply { repository, time: http::server_time(headers), complaint: Some(said).filter(|_| !errors.is_empty()) })
    }
}

/// How long until the quota returns, if it is spent.
fn quota_reset(headers: &HeaderMap, limit: Option<&RateLimit>) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let in_headers = number("x-ratelimit-reset")
        .filter(|_| number("x-ratelimit-remaining") == Some(0))
        .and_then(|seconds| Timestamp::from_second(seconds).ok());
    let reset = in_headers.or_else(|| limit.filter(|limit| limit.remaining == Some(0))?.reset_at)?;
    Some(http::until(reset, headers))
}
