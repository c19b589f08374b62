//! What the network importers share: the client, bounded retries and bounded bodies.

use std::cell::Cell;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode};
use url::{Host, Url};

use crate::error::{Error, Result};
use crate::progress::{Event, Observer};

pub(crate) const USER_AGENT: &str = concat!("kb/", env!("CARGO_PKG_VERSION"), " (LLVM crash knowledge base)");
const MAX_RETRIES: usize = 7;
/// A server that has never answered is more likely misspelt than down.
const MAX_RETRIES_BEFORE_CONTACT: usize = 2;
/// GitHub's quota is hourly, so nothing asks for longer in good faith.
const MAX_WAIT: Duration = Duration::from_secs(65 * 60);

/// How patient to be with a server.
#[derive(Clone, Copy, Debug)]
pub struct Network {
    /// For a connection, and for each silence while reading.
    pub timeout: Duration,
    /// Before the first retry; it doubles each time.
    pub retry_delay: Duration,
}

/// Why one attempt failed.
pub(crate) enum Failure {
    /// Worth another attempt, after `wait` if the server named a time.
    Passing {
        reason: String,
        wait: Option<Duration>,
    },
    Unreachable(String),
    Final(Error),
}

pub(crate) struct Retrier<'a> {
    pub(crate) network: Network,
    pub(crate) observer: Observer<'a>,
    has_contact: Cell<bool>,
}

impl Network {
    /// Waits `timeout` for a server, and `retry_delay` before asking again.
    pub fn new(timeout: Duration, retry_delay: Duration) -> Self {
        Self { timeout, retry_delay }
    }

    /// Proxy variables are honoured.
    pub(crate) fn client(self, redirects: Policy) -> Result<Client> {
        self.build(Client::builder().redirect(redirects))
    }

    /// A client that cannot carry a token for `api` anywhere else: it follows no redirect, and
    /// gives plain HTTP to no proxy on another machine.
    pub(crate) fn client_for_token(self, api: &Url) -> Result<Client> {
        let is_remote = |proxy: String| {
            let url = if proxy.contains("://") { Url::parse(&proxy) } else { Url::parse(&format!("http://{proxy}")) };
            !url.is_ok_and(|url| is_loopback(&url))
        };
        let proxies = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"].map(|name| std::env::var(name).ok());
        let mut proxies = proxies.into_iter().flatten().peekable();
        // With no variable set, the system's own settings might name one.
        let has_local_proxy = proxies.peek().is_some() && !proxies.any(is_remote);
        let builder = Client::builder().redirect(Policy::none());
        self.build(if api.scheme() == "https" || has_local_proxy { builder } else { builder.no_proxy() })
    }

    fn build(self, builder: ClientBuilder) -> Result<Client> {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds and needs no CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = builder.user_agent(USER_AGENT).connect_timeout(self.timeout).read_timeout(self.timeout);
        builder.build().map_err(|error| Error::Argument(format!("cannot set up the network: {}", causes(&error))))
    }
}

impl Failure {
    pub(crate) fn passing(reason: impl Into<String>) -> Self {
        Self::Passing { reason: reason.into(), wait: None }
    }

    pub(crate) fn into_error(self, url: &Url) -> Error {
        match self {
            Self::Passing { reason, .. } | Self::Unreachable(reason) => Error::Unavailable { url: shown(url), reason },
            Self::Final(error) => error,
        }
    }

    pub(crate) fn transport(error: &(dyn std::error::Error + 'static)) -> Self {
        let mut causes_of_it = std::iter::successors(Some(error), |error| error.source());
        let of_client = causes_of_it.find_map(|cause| cause.downcast_ref::<reqwest::Error>());
        match of_client.map_or((false, false), |error| (error.is_connect(), error.is_timeout())) {
            (true, _) => Self::Unreachable(causes(error)),
            (_, true) => Self::passing("the request timed out"),
            _ => Self::passing(causes(error)),
        }
    }
}

impl<'a> Retrier<'a> {
    pub(crate) fn new(network: Network, observer: Observer<'a>) -> Self {
        Self { network, observer, has_contact: Cell::new(false) }
    }

    pub(crate) async fn run<T, F: Future<Output = std::result::Result<T, Failure>>>(
        &self,
        url: &Url,
        attempt: impl FnMut() -> F,
    ) -> Result<T> {
        let delay = self.network.retry_delay;
        let backoff =
            ExponentialBuilder::new().with_min_delay(delay).with_max_delay(delay * 60).with_max_times(MAX_RETRIES);
        let mut attempts = 0;
        let outcome = attempt
            .retry(backoff)
            .when(|failure| {
                attempts += 1;
                match failure {
                    Failure::Passing { .. } => true,
                    Failure::Unreachable(_) => self.has_contact.get() || attempts <= MAX_RETRIES_BEFORE_CONTACT,
                    Failure::Final(_) => false,
                }
            })
            .adjust(|failure, planned| match failure {
                Failure::Passing { wait: Some(wait), .. } => planned.map(|_| (*wait).min(MAX_WAIT)),
                _ => planned,
            })
            .notify(|failure, duration| {
                if let Failure::Passing { reason, .. } | Failure::Unreachable(reason) = failure {
                    (self.observer)(Event::Waiting { reason, duration });
                }
            })
            .await;
        self.has_contact.set(self.has_contact.get() || outcome.is_ok());
        outcome.map_err(|failure| failure.into_error(url))
    }

    pub(crate) async fn wait(&self, reason: &str, duration: Duration) {
        let duration = duration.min(MAX_WAIT);
        (self.observer)(Event::Waiting { reason, duration });
        tokio::time::sleep(duration).await;
    }
}

/// Starts a GET. `None` means that the server has nothing there.
pub(crate) async fn get(client: &Client, url: &Url) -> std::result::Result<Option<Response>, Failure> {
    Ok(send(client.get(url.clone()), url).await?.filter(|response| response.status().is_success()))
}

/// Like [`get`], for a request with headers of its own. A 304 is an answer too.
pub(crate) async fn send(request: RequestBuilder, url: &Url) -> std::result::Result<Option<Response>, Failure> {
    tracing::debug!("fetching {}", shown(url));
    let response = request.send().await.map_err(|error| Failure::transport(&error))?;
    let (status, wait) = (response.status(), retry_after(response.headers()));
    match status {
        _ if status.is_success() || status == StatusCode::NOT_MODIFIED => Ok(Some(response)),
        _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS || wait.is_some() => {
            Err(Failure::Passing { reason: format!("HTTP {status}"), wait })
        }
        // A redirect that is not followed leads out of bounds.
        _ if status.is_redirection() => Ok(None),
        StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
        _ => Err(Failure::Final(Error::Refused { url: shown(url), status: status.as_u16() })),
    }
}

/// Gives `take` each piece of the body, up to `max_mib` MiB in all.
pub(crate) async fn read_body(
    mut response: Response,
    max_mib: u64,
    mut take: impl FnMut(&[u8]) -> std::io::Result<()>,
) -> std::result::Result<(), Failure> {
    let url = shown(response.url());
    let refuse = |reason| Failure::Final(Error::Unexpected { url: url.clone(), reason });
    let mut length = 0;
    while let Some(piece) = response.chunk().await.map_err(|error| Failure::transport(&error))? {
        length += piece.len() as u64;
        if length.max(response.content_length().unwrap_or(0)) > max_mib << 20 {
            return Err(refuse(format!("the response is over the limit of {max_mib} MiB")));
        }
        take(&piece).map_err(|error| Failure::Final(Error::Argument(format!("cannot save the download: {error}"))))?;
    }
    Ok(())
}

pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?;
    value.parse().map(Duration::from_secs).ok().or_else(|| Some(until(http_date(value)?, headers)))
}

/// How long until GitHub's quota returns, if its headers say that it is spent.
pub(crate) fn quota_returns_in(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
    Some(until(Timestamp::from_second(reset).ok()?, headers))
}

/// The server's clock where it gave one: ours may be wrong.
pub(crate) fn server_time(headers: &HeaderMap) -> Timestamp {
    headers.get("date").and_then(|date| http_date(date.to_str().ok()?)).unwrap_or_else(Timestamp::now)
}

pub(crate) fn until(time: Timestamp, headers: &HeaderMap) -> Duration {
    Duration::try_from(time.duration_since(server_time(headers))).unwrap_or_default() + Duration::from_secs(1)
}

fn http_date(text: &str) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()
}

/// An http(s) URL to be remembered, which therefore may hold no password.
pub(crate) fn base_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| Error::Argument("the URL must start with http:// or https://".to_owned()))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::Argument("the URL may not hold a user name or password, because it is stored".to_owned()));
    }
    url.set_path(&format!("{}/", url.path().trim_end_matches("index.html").trim_end_matches('/')));
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(Host::Domain("localhost")),
    }
}

/// Without credentials or a query, which may hold a signed token.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub(crate) fn causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map_or_else(String::new, ToString::to_string)
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Error::Argument(format!("cannot set up the network: {error}")))
}
