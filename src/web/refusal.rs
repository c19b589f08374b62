//! A request that gets no answer, and why. The guard renders it as JSON or as a page.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::output::terminal;

pub(super) const MAX_BODY_MIB: usize = 8;

#[derive(Clone)]
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) reason: String,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into() }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self), ()).into_response()
    }
}

impl From<kb_index::Error> for Refusal {
    fn from(error: kb_index::Error) -> Self {
        if matches!(
            error,
            kb_index::Error::Query(_) | kb_index::Error::Ambiguous(..) | kb_index::Error::SharedUrl { .. }
        ) {
            return Self::new(StatusCode::BAD_REQUEST, error.to_string().replace("\n  ", "; "));
        }
        // The details name the server's files, so they are for its operator alone.
        terminal::error(&error.to_string());
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the store cannot be read at the moment")
    }
}

/// Words for the errors that axum and tower-http raise themselves.
pub(super) fn rejection(status: StatusCode) -> Refusal {
    Refusal::new(
        status,
        match status {
            StatusCode::PAYLOAD_TOO_LARGE => format!(
                "the log is over the limit of {MAX_BODY_MIB} MiB; send the part around the crash, or compress it"
            ),
            StatusCode::SERVICE_UNAVAILABLE => "the request took too long; try again, or send less".to_owned(),
            StatusCode::METHOD_NOT_ALLOWED => "this address does not take that method".to_owned(),
            _ => "the request or one of its parameters is malformed".to_owned(),
        },
    )
}
