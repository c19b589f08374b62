//! What stops an import. Each message names the cause and the way out.

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] kb_index::Error),
    /// GitHub needs a token, and none was found.
    #[error(
        "{host} needs a token to import issues\n  set {variable}, or run `gh auth login`; `kb import mail` needs no token"
    )]
    NoToken {
        /// The server.
        host: String,
        /// Where to put a token.
        variable: &'static str,
    },
    /// GitHub refused the token.
    #[error(
        "{host} refused the token from {origin}: {reason}\n  check that it has not expired and may read the repository, or run `gh auth login`"
    )]
    BadToken {
        /// The server.
        host: String,
        /// Where the token came from.
        origin: String,
        /// What went wrong.
        reason: String,
    },
    /// The repository does not exist, or the token cannot see it.
    #[error("the repository {0} was not found\n  check the spelling (OWNER/REPO), and that the token may read it")]
    UnknownRepository(String),
    /// A server failed every retry.
    #[error("gave up on {url}: {reason}\n  what has arrived is stored; run the same command again to resume")]
    Unavailable {
        /// What was asked for.
        url: String,
        /// What went wrong.
        reason: String,
    },
    /// A server's answer is not what its kind of server gives.
    #[error("{url} answered unexpectedly: {reason}\n  check the URL")]
    Unexpected {
        /// What was asked for.
        url: String,
        /// What went wrong.
        reason: String,
    },
    /// Something between here and GitHub refused a request.
    #[error(
        "a proxy or a firewall refused {url} (HTTP {status}); the answer is not GitHub's\n  check HTTPS_PROXY and NO_PROXY, or ask whoever runs your network"
    )]
    Intercepted {
        /// What was asked for.
        url: String,
        /// The HTTP status.
        status: u16,
    },
    /// A server refused a request.
    #[error(
        "{url} refused the request (HTTP {status})\n  the server may be turning robots away; try again later, or from another network"
    )]
    Refused {
        /// What was asked for.
        url: String,
        /// The HTTP status.
        status: u16,
    },

    /// What the caller gave cannot be used.
    #[error("{0}")]
    Argument(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
