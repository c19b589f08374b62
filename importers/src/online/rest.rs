//! Asks GitHub's REST API, within its limits. Nothing is retried: somebody is waiting, and has an
//! offline answer to fall back on.

use std::collections::VecDeque;

use std::time::{Duration, Instant};

use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use url::Url;

use crate::github::api::{Api, Response};
use crate::github::token;
use crate::http::{self, Failure, Network};
use crate::progress::{Event, Observer};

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
    base: Url,
    /// There is none on a machine without CA certificates.
    api: OrTrouble<Api>,
    pub(super) has_token: bool,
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
    /// Must be called within the runtime.
    pub(super) fn new(base: Url, network: Network, observer: Observer<'a>) -> Self {
        let token = token::if_there_is_one(&base);
        let (api, has_token) =
            (Api::new(&base, token.as_deref(), network).map_err(|error| error.to_string()), token.is_some());
        Self { base, api, has_token, network, observer, search: Quota::default(), core: Quota::default() }
    }

    /// The error is a plain sentence, in kb's own words: a server's might echo the token.
    pub(super) async fn get<T: DeserializeOwned>(&mut self, route: &str, resource: Resource) -> OrTrouble<T> {
        let mut outcome = self.send(route, resource).await;
        // An organisation refuses some tokens even for what anybody may read.
        let is_refused = |response: &Response| {
            response.status == StatusCode::UNAUTHORIZED
                || (response.status == StatusCode::FORBIDDEN && !is_limited(response))
        };
        if outcome.as_ref().is_ok_and(is_refused) && std::mem::take(&mut self.has_token) {
            self.api = Api::new(&self.base, None, self.network).map_err(|error| error.to_string());
            (self.observer)(Event::Warning("GitHub refused the token; searching without it"));
            outcome = self.send(route, resource).await;
        }
        let response = outcome?;
        let status = response.status;
        let trouble = match status {
            StatusCode::OK => {
                return serde_json::from_slice(&response.body).map_err(|_| "the answer is not GitHub's".to_owned());
            }
            StatusCode::UNPROCESSABLE_ENTITY => return Err("GitHub refused the search (HTTP 422)".to_owned()),
            StatusCode::NOT_FOUND | StatusCode::GONE if resource == Resource::Core => {
                return Err("GitHub no longer has the issue".to_owned());
            }
            _ if is_limited(&response) => self.rate_limit(),
            _ => format!("{} answered HTTP {status}", self.base.origin().ascii_serialization()),
        };
        Err(self.quota(resource).stop.insert(trouble).clone())
    }

    async fn send(&mut self, route: &str, resource: Resource) -> OrTrouble<Response> {
        self.wait_for_turn(resource).await?;
        tracing::debug!("fetching {route}");
        let exchange = tokio::time::timeout(self.network.timeout, self.api.as_ref()?.send(route, None)).await;
        match exchange.unwrap_or_else(|_| Err(Failure::passing("the request timed out"))) {
            Ok(response) => {
                self.quota(resource).spent_until =
                    http::quota_returns_in(&response.headers).map(|wait| Instant::now() + wait);
                Ok(response)
            }
            Err(Failure::Final(error)) => Err(error.to_string().lines().next().unwrap_or_default().to_owned()),
            Err(Failure::Passing { reason, .. } | Failure::Unreachable(reason)) => {
                let trouble = format!("{} cannot be reached ({reason})", self.base.origin().ascii_serialization());
                (self.search.stop, self.core.stop) = (Some(trouble.clone()), Some(trouble.clone()));
                Err(trouble)
            }
        }
    }

    async fn wait_for_turn(&mut self, resource: Resource) -> OrTrouble<()> {
        let a_minute = match resource {
            Resource::Search if self.has_token => SEARCHES_A_MINUTE_WITH_TOKEN,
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
        let remedy = if self.has_token { "" } else { "; a token in GH_TOKEN raises it" };
        format!("GitHub's rate limit is reached{remedy}")
    }

    fn quota(&mut self, resource: Resource) -> &mut Quota {
        if resource == Resource::Search { &mut self.search } else { &mut self.core }
    }
}

fn is_limited(Response { status, headers, body }: &Response) -> bool {
    *status == StatusCode::TOO_MANY_REQUESTS
        || http::retry_after(headers).or(http::quota_returns_in(headers)).is_some()
        || String::from_utf8_lossy(body).to_ascii_lowercase().contains("rate limit")
}

pub(super) type OrTrouble<T> = std::result::Result<T, String>;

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
