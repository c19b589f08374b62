//! What stops an import. Each message names the cause and the way out.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Store(#[from] kb_index::Error),
    #[error(
        "{host} needs a token to import issues\n  set {variable}, or run `gh auth login`; `kb import mail` needs no token"
    )]
    NoToken { host: String, variable: &'static str },
    #[error(
        "{host} refused the token from {origin}: {reason}\n  check that it has not expired and may read the repository, or run `gh auth login`"
    )]
    BadToken { host: String, origin: String, reason: String },
    #[error("the repository {0} was not found\n  check the spelling (OWNER/REPO), and that the token may read it")]
    UnknownRepository(String),
    #[error("gave up on {url}: {reason}\n  what has arrived is stored; run the same command again to resume")]
    Unavailable { url: String, reason: String },
    #[error("{url} answered unexpectedly: {reason}\n  check the URL")]
    Unexpected { url: String, reason: String },
    #[error(
        "a proxy or a firewall refused {url} (HTTP {status}); the answer is not GitHub's\n  check HTTPS_PROXY and NO_PROXY, or ask whoever runs your network"
    )]
    Intercepted { url: String, status: u16 },
    #[error(
        "{url} refused the request (HTTP {status})\n  the server may be turning robots away; try again later, or from another network"
    )]
    Refused { url: String, status: u16 },
    #[error("{0}")]
    Argument(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
