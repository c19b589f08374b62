//! Asks GitHub's REST API, within its limits. Nothing is retried: somebody is waiting, and has an
//! offline answer to fall back on.

use std::collections::VecDeque;
use std::io::Write;
use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Client, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use crate::error::Result;
use crate::github::token;
use crate::http::{self, Failure, Network};
use crate::progress::{Event, Observer};

const MAX_RESPONSE_MIB: u64 = 64;
/// A little over, since GitHub's minute starts when it gets a request.
const MINUTE: Duration = Duration::from_secs(62);
const SEARCHES_A_MINUTE: usize = 10;
const SEARCHES_A_MINUTE_WITH_TOKEN: usize = 30;

/// GitHub counts searches apart from all other requests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Resource {
    Search,
    Core,
}

pub(super) struct Rest<'a> {
    pub(super) api: Url,
    client: Client,
    token: Option<String>,
    network: Network,
    observer: Observer<'a>,
    search: Quota,
    core: Quota,
}

/// What has been spent of one resource.
#[derive(Default)]
struct Quota {
    sent_at: VecDeque<Instant>,
    /// GitHub's word, since other programs at this address spend it too.
    spent_until: Option<Instant>,
    /// Why nothing more is asked in this run.
    stop: Option<String>,
}

impl<'a> Rest<'a> {
    pub(super) fn new(api: Url, network: Network, observer: Observer<'a>) -> Result<Self> {
        let token = token::if_there_is_one(&api);
        let client = network.client_for_token(&api)?;
        Ok(Self { api, client, token, network, observer, search: Quota::default(), core: Quota::default() })
    }

    pub(super) fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// The error is a plain sentence, in kb's own words: a server's might echo the token.
    pub(super) async fn get<T: DeserializeOwned>(&mut self, url: &Url, resource: Resource) -> Outcome<T> {
        let mut outcome = self.send(url, resource).await;
        if matches!(outcome, Ok((StatusCode::UNAUTHORIZED, ..))) && self.token.take().is_some() {
            (self.observer)(Event::Warning("GitHub refused the token; searching without it"));
            outcome = self.send(url, resource).await;
        }
        let (status, headers, body) = outcome?;
        let is_limited = status == StatusCode::TOO_MANY_REQUESTS
            || http::retry_after(&headers).or(http::quota_returns_in(&headers)).is_some()
            || String::from_utf8_lossy(&body).to_ascii_lowercase().contains("rate limit");
        let trouble = match status {
            StatusCode::OK => {
                return serde_json::from_slice(&body).map_err(|_| "the answer is not GitHub's".to_owned());
            }
            StatusCode::UNPROCESSABLE_ENTITY => return Err("GitHub refused the search (HTTP 422)".to_owned()),
            StatusCode::NOT_FOUND | StatusCode::GONE if resource == Resource::Core => {
                return Err("GitHub no longer has the issue".to_owned());
            }
            _ if is_limited => self.rate_limit(),
            _ => format!("{} answered HTTP {status}", self.api.origin().ascii_serialization()),
        };
        Err(self.quota(resource).stop.insert(trouble).clone())
    }

    async fn send(&mut self, url: &Url, resource: Resource) -> Outcome<(StatusCode, HeaderMap, Vec<u8>)> {
        self.wait_for_turn(resource).await?;
        tracing::debug!("fetching {url}");
        let mut request = self.client.get(url.clone()).header(ACCEPT, "application/vnd.github+json");
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let exchange = async {
            let response = request.timeout(self.network.timeout).send().await;
            let response = response.map_err(|error| Failure::transport(&error))?;
            let (status, headers, mut body) = (response.status(), response.headers().clone(), Vec::new());
            http::read_body(response, MAX_RESPONSE_MIB, |piece| body.write_all(piece)).await?;
            Ok((status, headers, body))
        };
        match exchange.await {
            Ok((status, headers, body)) => {
                self.quota(resource).spent_until = http::quota_returns_in(&headers).map(|wait| Instant::now() + wait);
                Ok((status, headers, body))
            }
            Err(Failure::Final(error)) => Err(error.to_string().lines().next().unwrap_or_default().to_owned()),
            Err(Failure::Passing { reason, .. } | Failure::Unreachable(reason)) => {
                let trouble = format!("{} cannot be reached ({reason})", self.api.origin().ascii_serialization());
                (self.search.stop, self.core.stop) = (Some(trouble.clone()), Some(trouble.clone()));
                Err(trouble)
            }
        }
    }

    async fn wait_for_turn(&mut self, resource: Resource) -> Outcome<()> {
        let a_minute = match resource {
            Resource::Search if self.has_token() => SEARCHES_A_MINUTE_WITH_TOKEN,
            Resource::Search => SEARCHES_A_MINUTE,
            Resource::Core => usize::MAX,
        };
        self.quota(resource).stop.clone().map_or(Ok(()), Err)?;
        let duration = self.quota(resource).wait(Instant::now(), a_minute);
        if duration > MINUTE {
            return Err(self.rate_limit());
        }
        if !duration.is_zero() {
            (self.observer)(Event::Waiting { reason: "GitHub's rate limit", duration });
            tokio::time::sleep(duration).await;
        }
        self.quota(resource).sent_at.push_front(Instant::now());
        Ok(())
    }

    fn rate_limit(&self) -> String {
        let remedy = if self.has_token() { "" } else { "; a token in GH_TOKEN raises it" };
        format!("GitHub's rate limit is reached{remedy}")
    }

    fn quota(&mut self, resource: Resource) -> &mut Quota {
        if resource == Resource::Search { &mut self.search } else { &mut self.core }
    }
}

pub(super) type Outcome<T> = std::result::Result<T, String>;

impl Quota {
    /// How long from `now` until the next request may go.
    fn wait(&self, now: Instant, a_minute: usize) -> Duration {
        let by_own_count = self.sent_at.get(a_minute - 1).map(|oldest| *oldest + MINUTE);
        by_own_count.max(self.spent_until).map_or(Duration::ZERO, |turn| turn.saturating_duration_since(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_eleventh_search_waits_until_the_first_is_a_minute_old() {
        let (start, mut quota) = (Instant::now(), Quota::default());
        let at = |seconds| start + Duration::from_secs(seconds);
        for second in 0..10 {
            assert_eq!(quota.wait(at(second), SEARCHES_A_MINUTE), Duration::ZERO);
            quota.sent_at.push_front(at(second));
        }
        assert_eq!(quota.wait(at(10), SEARCHES_A_MINUTE), MINUTE - Duration::from_secs(10));
        assert_eq!(quota.wait(at(10), SEARCHES_A_MINUTE_WITH_TOKEN), Duration::ZERO);
        quota.spent_until = Some(at(15));
        assert_eq!(quota.wait(at(10), SEARCHES_A_MINUTE_WITH_TOKEN), Duration::from_secs(5));
    }
}
