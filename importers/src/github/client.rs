//! Sends one GraphQL query until it gets a usable answer, whatever GitHub does in between.
//!
//! A limit may come as HTTP 200 and an answer may be partial, so `reply` reads each one.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use url::Url;

use super::queries;
use super::reply::{Meaning, Reply, Response};
use super::token::{self, Token};
use crate::error::{Error, Result};
use crate::http::{self, Failure, Retrier};
use crate::progress::Event;

const MAX_RESPONSE_MIB: usize = 128;
/// A page that was made smaller grows again after this many good answers.
const SUCCESSES_BEFORE_GROWING: u32 = 8;

pub(super) struct Client<'a> {
    transport: reqwest::Client,
    endpoint: Url,
    token: Token,
    repository: String,
    pub(super) retrier: Retrier<'a>,
    /// Set when an answer says that the quota is spent.
    pause: Cell<Option<Duration>>,
    limits_in_a_row: Cell<u32>,
    /// What this server's schema has turned out to lack.
    missing_fields: RefCell<Vec<&'static str>>,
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
        let unusable =
            |error: &dyn std::error::Error| Error::Argument(format!("cannot use {api}: {}", http::causes(error)));
        Ok(Self {
            transport: retrier.network.client_for_token(api)?,
            endpoint: api.join("graphql").map_err(|error| unusable(&error))?,
            token,
            repository: repository.to_owned(),
            retrier,
            pause: Cell::default(),
            limits_in_a_row: Cell::default(),
            missing_fields: RefCell::default(),
        })
    }

    pub(super) fn token_variable(&self) -> Option<&str> {
        self.token.variable
    }

    /// Retries, with smaller pages or with fewer of `ids`. A page of one is returned even if part of it is left out.
    pub(super) async fn ask(&self, query: &str, variables: &Value, size: &PageSize) -> Result<Reply> {
        let reply = self.retrier.run(&self.endpoint, || self.attempt(query, variables, size)).await?;
        size.note_success();
        Ok(reply)
    }

    /// For one item that has already failed every retry.
    pub(super) async fn ask_once(&self, query: &str, variables: &Value) -> Result<Reply> {
        self.attempt(query, variables, &PageSize::new(1)).await.map_err(|failure| failure.into_error(&self.endpoint))
    }

    async fn attempt(&self, query: &str, variables: &Value, size: &PageSize) -> std::result::Result<Reply, Failure> {
        if let Some(pause) = self.pause.take() {
            self.retrier.wait("GitHub's hourly quota is spent", pause).await;
        }
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let mut all_variables = json!({ "owner": owner, "name": name, "n": size.now.get() });
        for (name, value) in variables.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            all_variables[name] = value.clone();
        }
        if let Some(ids) = all_variables.get_mut("ids").and_then(Value::as_array_mut) {
            ids.truncate(size.now.get() as usize);
        }
        let outcome = loop {
            let query = queries::without(&self.missing_fields.borrow(), query);
            tracing::debug!("asking {} with {all_variables}", self.endpoint);
            let response = self.post(&json!({ "query": query, "variables": all_variables })).await;
            match response.map(|response| response.meaning(&self.token.secret)) {
                Ok(Meaning::InvalidQuery(messages)) if self.give_up_fields(&messages, &query) => {}
                meaning => break meaning.and_then(|meaning| self.accept(meaning, size)),
            }
        };
        // Anything but a limit may be a query that took too long.
        if matches!(outcome, Err(Failure::Passing { wait: None, .. })) {
            size.shrink();
        }
        outcome
    }

    async fn post(&self, request: &Value) -> std::result::Result<Response, Failure> {
        let post = self.transport.post(self.endpoint.clone()).bearer_auth(&self.token.secret);
        let sent = post.header(CONTENT_TYPE, "application/json").body(request.to_string()).send().await;
        let response = sent.map_err(|error| Failure::transport(&error))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body =
            Limited::new(reqwest::Body::from(response), MAX_RESPONSE_MIB << 20).collect().await.map_err(|error| {
                match error.downcast_ref::<LengthLimitError>() {
                    Some(_) => Failure::passing(format!("the response is over the limit of {MAX_RESPONSE_MIB} MiB")),
                    None => Failure::passing(http::causes(&*error)),
                }
            })?;
        Ok(Response { status, headers, body: body.to_bytes().into() })
    }

    /// Says whether there was anything to give up.
    fn give_up_fields(&self, messages: &[String], query: &str) -> bool {
        let mut fields: Vec<_> =
            messages.iter().filter_map(|message| queries::field_blamed_by(message, query)).collect();
        fields.dedup();
        for field in &fields {
            (self.retrier.observer)(Event::Warning(&format!(
                "this server's schema lacks part of `{field}`; importing without it"
            )));
        }
        self.missing_fields.borrow_mut().extend(&fields);
        !fields.is_empty()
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
            Meaning::InvalidQuery(messages) => {
                Error::Unexpected { url, reason: messages.into_iter().next().unwrap_or_default() }
            }
            Meaning::Unexpected(reason) => Error::Unexpected { url, reason },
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
