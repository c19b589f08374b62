//! Imports a GitHub tracker through GraphQL.

pub(crate) mod api;
mod client;
mod cursor;
mod queries;
mod reply;
pub(crate) mod token;
mod tracker;
mod walk;

use kb_index::Writer;
use tokio::runtime::Runtime;

pub(crate) use cursor::Cursor;
pub use tracker::Tracker;
pub(crate) use tracker::rest_url;

use crate::error::Result;
use crate::http::{self, Network, Retrier};
use crate::progress::Observer;
use crate::sources::Purpose;
use client::Client;
use token::Consent;
use walk::Walk;

/// A tracker and the token for it.
pub struct Github<'a> {
    tracker: Tracker,
    purpose: Purpose,
    client: Client<'a>,
    runtime: Runtime,
}

impl<'a> Github<'a> {
    /// Checks the arguments and finds a token, without touching the network or a store.
    pub fn new(tracker: Tracker, network: Network, observer: Observer<'a>) -> Result<Self> {
        Self::with_consent(tracker, Consent::Given, network, observer)
    }

    /// Fetches what the store lacks.
    pub fn import(&self, writer: &mut Writer) -> Result<()> {
        self.runtime.block_on(Walk::new(&self.tracker, &self.client, writer)?.run(self.purpose))
    }

    pub(crate) fn remembered(
        cursor: Cursor,
        token_variable: Option<&str>,
        network: Network,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let github = Self::with_consent(cursor.tracker, Consent::Remembered(token_variable), network, observer)?;
        Ok(Self { purpose: Purpose::Sync, ..github })
    }

    fn with_consent(
        mut tracker: Tracker,
        consent: Consent<'_>,
        network: Network,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let api = tracker.normalise()?;
        let token = token::find(&api, consent)?;
        let runtime = http::runtime()?;
        let client = runtime
            .block_on(async { Client::new(&api, &tracker.repository, token, Retrier::new(network, observer)) })?;
        Ok(Self { tracker, purpose: Purpose::Import, client, runtime })
    }
}
