//! Sends one GraphQL query until it gets a usable answer, whatever GitHub does in between.
//!
//! A limit may come as HTTP 200 and an answer may be partial, so `reply` reads each one.

use std::cell::Cell;
use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use super::api::Api;
use super::queries::{Query, Schema};
use super::reply::{Meaning, Reply};
use super::token::{self, Token};
use crate::error::{Error, Result};
use crate::http::{Failure, Retrier};
use crate::progress::Event;

/// A page that was made smaller grows again after this many good answers.
const SUCCESSES_BEFORE_GROWING: u32 = 8;

pub(super) struct Client<'a> {
    api: Api,
    endpoint: Url,
    token: Token,
    repository: String,
    pub(super) retrier: Retrier<'a>,
    /// Set when an answer says that the quota is spent.
    pause: Cell<Option<Duration>>,
    limits_in_a_row: Cell<u32>,
    /// The newest that this server has not refused.
    schema: Cell<Schema>,
}

/// How many items to ask for at once.
pub(super) struct PageSize {
    largest: u32,
    now: Cell<u32>,
    successes: Cell<u32>,
}

impl PageSize {
    pub(super) fn new(largest: u32) -> Self {
        Self { largest, now: Cell::new(largest), successes: Cell::new(0) }
    }

    pub(super) fn is_one(&self) -> bool {
        self.now.get() == 1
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
        Ok(Self {
            api: Api::new(api, Some(&token.secret), retrier.network)?,
            endpoint: api.join("graphql").map_err(|error| Error::Argument(format!("cannot use {api}: {error}")))?,
            token,
            repository: repository.to_owned(),
            retrier,
            pause: Cell::default(),
            limits_in_a_row: Cell::default(),
            schema: Cell::new(Schema::Current),
        })
    }

    pub(super) fn token_variable(&self) -> Option<&str> {
        self.token.variable
    }

    /// Retries, with smaller pages or with fewer of `ids`. A page of one is returned even if part of it is left out.
    pub(super) async fn ask(&self, query: Query, variables: &Value, size: &PageSize) -> Result<Reply> {
        let reply = self.retrier.run(&self.endpoint, || self.attempt(query, variables, size)).await?;
        size.note_success();
        Ok(reply)
    }

    /// For one item that has already failed every retry.
    pub(super) async fn ask_once(&self, query: Query, variables: &Value) -> Result<Reply> {
        self.attempt(query, variables, &PageSize::new(1)).await.map_err(|failure| failure.into_error(&self.endpoint))
    }

    async fn attempt(&self, query: Query, variables: &Value, size: &PageSize) -> std::result::Result<Reply, Failure> {
        if let Some(pause) = self.pause.take() {
            self.retrier.wait("GitHub's hourly quota is spent", pause).await;
        }
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let mut all_variables = json!({ "owner": owner, "name": name, "n": size.now.get() });
        for (name, value) in variables.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            all_variables[name] = value.clone();
        }
        if let Some(direction) = query.direction() {
            all_variables["direction"] = direction.into();
        }
        if let Some(ids) = all_variables.get_mut("ids").and_then(Value::as_array_mut) {
            ids.truncate(size.now.get() as usize);
        }
        let outcome = loop {
            tracing::debug!("asking {} with {all_variables}", self.endpoint);
            let response = self
                .api
                .send("/graphql", Some(&json!({ "query": query.text(self.schema.get()), "variables": all_variables })))
                .await;
            match response.map(|response| response.meaning(&self.token.secret)) {
                Ok(Meaning::InvalidQuery(_)) if self.assume_older_schema() => {}
                meaning => break meaning.and_then(|meaning| self.accept(meaning, size)),
            }
        };
        // Anything but a limit may be a query that took too long.
        if matches!(outcome, Err(Failure::Passing { wait: None, .. })) {
            size.shrink();
        }
        outcome
    }

    /// Says whether there is one.
    fn assume_older_schema(&self) -> bool {
        let Some((older, lost)) = self.schema.get().previous() else { return false };
        (self.retrier.observer)(Event::Warning(&format!(
            "this server's schema is an older one; importing without {lost}"
        )));
        self.schema.set(older);
        true
    }

    fn accept(&self, meaning: Meaning, size: &PageSize) -> std::result::Result<Reply, Failure> {
        let (url, host) = (self.endpoint.to_string(), token::host_of(&self.endpoint).to_owned());
        let error = match meaning {
            Meaning::Answer(reply) => return self.accept_if_whole(*reply, size),
            Meaning::Failed { reason, wait } => return Err(Failure::Passing { reason, wait }),
            Meaning::RateLimited(told_wait) => {
                let doublings = self.limits_in_a_row.replace(self.limits_in_a_row.get() + 1).min(5);
                let wait = told_wait.unwrap_or(self.retrier.network.retry_delay * (60 << doublings));
                return Err(Failure::Passing { reason: "GitHub's rate limit".to_owned(), wait: Some(wait) });
            }
            Meaning::TokenRefused(reason) => {
                Error::BadToken { host, origin: self.token.variable.unwrap_or("`gh auth token`").to_owned(), reason }
            }
            Meaning::Intercepted(status) => Error::Intercepted { url, status: status.as_u16() },
            Meaning::NoSuchRepository => Error::UnknownRepository(self.repository.clone()),
            Meaning::InvalidQuery(reason) | Meaning::Unexpected(reason) => Error::Unexpected { url, reason },
        };
        Err(Failure::Final(error))
    }

    fn accept_if_whole(&self, reply: Reply, size: &PageSize) -> std::result::Result<Reply, Failure> {
        self.pause.set(reply.quota_returns_in);
        self.limits_in_a_row.set(0);
        match &reply.omission {
            Some(omission) if omission.is_lasting => Ok(reply),
            Some(omission) if reply.repository.is_empty() || !size.is_one() => Err(Failure::passing(&omission.message)),
            None if reply.repository.is_empty() => Err(Failure::passing("the answer is empty")),
            _ => Ok(reply),
        }
    }
}
