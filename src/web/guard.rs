//! What kb itself checks of every request: its host, and that there is room for it. Whatever is
//! refused, here or by any layer within, leaves as JSON or as a page.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::refusal::rejection;
use super::{App, Refusal, pages};

pub(super) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let is_api = request.uri().path().starts_with("/api");
    let is_matching = request.uri().path() == "/match";
    let mut response = admit(&app, request, next).await.into_response();
    let is_page =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    if !is_page && (response.status().is_client_error() || response.status().is_server_error()) {
        let Refusal { status, reason } =
            response.extensions_mut().remove().unwrap_or_else(|| rejection(response.status()));
        let allowed = response.headers_mut().remove(header::ALLOW);
        response = if is_api {
            (status, super::api::reply(&serde_json::json!({ "error": reason }))).into_response()
        } else {
            (status, pages::refusal(status, &reason, is_matching)).into_response()
        };
        response.headers_mut().extend(allowed.map(|methods| (header::ALLOW, methods)));
    }
    if response.status() == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("2"));
    }
    response
}

async fn admit(app: &App, request: Request, next: Next) -> Result<Response, Refusal> {
    let host = request.headers().get(header::HOST).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // A page elsewhere can point its own name at 127.0.0.1, but cannot change the Host header.
    if app.allowed_hosts.as_ref().is_some_and(|extra| !is_own_host(host, extra)) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "this server answers only to localhost; kb serve --allow-host adds a name",
        ));
    }
    let busy = |_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the server is busy; try again in a moment");
    let _permit = app.requests.try_acquire().map_err(busy)?;
    Ok(next.run(request).await)
}

fn is_own_host(header: &str, extra: &[String]) -> bool {
    let Some(authority) = header.parse::<Authority>().ok().filter(|_| !header.contains('@')) else { return false };
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        || extra.iter().any(|name| name.eq_ignore_ascii_case(host))
}
