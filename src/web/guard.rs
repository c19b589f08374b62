//! What every request passes through: the host check, the bounds, and the security headers.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{App, LARGEST_BODY_MIB, Refusal, pages};

pub(super) const LONGEST_REQUEST: Duration = Duration::from_secs(30);

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(super) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let is_api = request.uri().path().starts_with("/api");
    let mut response = admit(&app, request, next).await.into_response();
    if response.status().is_client_error() || response.status().is_server_error() {
        let Refusal { status, reason } =
            response.extensions_mut().remove().unwrap_or_else(|| rejection(response.status()));
        let allowed = response.headers_mut().remove(header::ALLOW);
        response = if is_api {
            (status, super::api::reply(&serde_json::json!({ "error": reason }))).into_response()
        } else {
            (status, pages::refusal(status, &reason)).into_response()
        };
        response.headers_mut().extend(allowed.map(|methods| (header::ALLOW, methods)));
    }
    let is_busy = response.status() == StatusCode::SERVICE_UNAVAILABLE;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.extend(is_busy.then(|| (header::RETRY_AFTER, HeaderValue::from_static("2"))));
    response
}

async fn admit(app: &App, request: Request, next: Next) -> Result<Response, Refusal> {
    let [host, length] = [header::HOST, header::CONTENT_LENGTH]
        .map(|name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default());
    // A page elsewhere can point its own name at 127.0.0.1, but cannot change the Host header.
    if app.allowed_hosts.as_ref().is_some_and(|extra| !is_own_host(host, extra)) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "this server answers only to localhost; kb serve --allow-host adds a name",
        ));
    }
    let busy = |reason| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, reason);
    let _permit = app.requests.try_acquire().map_err(|_| busy("the server is busy; try again in a moment"))?;
    if length.parse().is_ok_and(|length: u64| length > (LARGEST_BODY_MIB as u64) << 20) {
        discard(request).await;
        return Err(rejection(StatusCode::PAYLOAD_TOO_LARGE));
    }
    tokio::time::timeout(LONGEST_REQUEST, next.run(request))
        .await
        .map_err(|_| busy("the request took too long; try again, or send less"))
}

/// Closing on a client that is still sending resets the connection, and it never sees the 413.
async fn discard(request: Request) {
    use axum::body::HttpBody;
    if request.headers().contains_key(header::EXPECT) {
        return;
    }
    let mut body = std::pin::pin!(request.into_body());
    let drain =
        async { while let Some(Ok(_)) = std::future::poll_fn(|context| body.as_mut().poll_frame(context)).await {} };
    _ = tokio::time::timeout(Duration::from_secs(2), drain).await;
}

fn is_own_host(header: &str, extra: &[String]) -> bool {
    let Some(authority) = header.parse::<Authority>().ok().filter(|_| !header.contains('@')) else { return false };
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        || extra.iter().any(|name| name.eq_ignore_ascii_case(host))
}

/// Words for the errors that axum raises itself.
pub(super) fn rejection(status: StatusCode) -> Refusal {
    Refusal::new(
        status,
        match status {
            StatusCode::PAYLOAD_TOO_LARGE => format!(
                "the log is over the limit of {LARGEST_BODY_MIB} MiB; send the part around the crash, or compress it"
            ),
            StatusCode::METHOD_NOT_ALLOWED => "this address does not take that method".to_owned(),
            _ => "the request or one of its parameters is malformed".to_owned(),
        },
    )
}
