//! The web page and the JSON API. Read-only: no request changes the store, and no pasted text
//! outlives its response or is logged.

mod api;
mod app;
mod charts;
mod guard;
mod pages;
mod refusal;
mod uploads;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, StatusCode, header};
use axum::routing::{get, post};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use kb_index::KnowledgeBase;
use tokio::sync::Semaphore;
use tower_http::limit::RequestBodyLimitLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::TimeoutLayer;

use app::App;
use refusal::{MAX_BODY_MIB, Refusal};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const MAX_REQUEST_TIME: Duration = Duration::from_secs(30);
/// How long a client may go on sending after its last response.
const MAX_LINGER_TIME: Duration = Duration::from_secs(2);
const MAX_CONNECTIONS: usize = 512;
/// Also how long an idle connection is kept.
const MAX_HEADER_WAIT: Duration = Duration::from_secs(10);
/// Bounds a client that never reads its response.
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(300);

/// Serves until the process is stopped.
pub fn serve(listener: std::net::TcpListener, knowledge: KnowledgeBase, extra_hosts: Vec<String>) -> io::Result<()> {
    let allowed_hosts = listener.local_addr()?.ip().is_loopback().then_some(extra_hosts);
    let app = Arc::new(App::new(knowledge, allowed_hosts));
    listener.set_nonblocking(true)?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().max_blocking_threads(app::workers()).enable_all().build()?;
    runtime.block_on(async { accept(tokio::net::TcpListener::from_std(listener)?, router(app)).await })
}

fn router(app: Arc<App>) -> Router {
    let asset = |kind: &'static str, content: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=600")], content) })
    };
    let with_header = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    Router::new()
        .route("/", get(pages::matching::form))
        .route("/match", get(pages::matching::form).post(pages::matching::submit))
        .route("/example", get(pages::matching::example))
        .route("/search", get(pages::search::page))
        .route("/issues/{*id}", get(pages::issue::page))
        .route("/duplicates", get(pages::duplicates::page))
        .route("/overview", get(pages::overview::page))
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("style.css")))
        .route("/app.js", asset("text/javascript; charset=utf-8", include_str!("app.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
        .route("/api/match", post(api::match_log))
        .route("/api/search", get(api::search))
        .route("/api/issues/{*id}", get(api::issue))
        .route("/api/stats", get(api::stats))
        .route("/api/health", get(api::health))
        .fallback(|| async { Refusal::new(StatusCode::NOT_FOUND, "there is nothing at this address") })
        .layer(DefaultBodyLimit::disable())
        .layer(RequestBodyLimitLayer::new(MAX_BODY_MIB << 20))
        .layer(TimeoutLayer::with_status_code(StatusCode::SERVICE_UNAVAILABLE, MAX_REQUEST_TIME))
        .layer(axum::middleware::from_fn_with_state(app.clone(), guard::guard))
        .layer(with_header(header::CONTENT_SECURITY_POLICY, POLICY))
        .layer(with_header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(with_header(header::REFERRER_POLICY, "no-referrer"))
        .layer(with_header(header::CACHE_CONTROL, "no-store"))
        .with_state(app)
}

/// axum's own loop bounds neither connections nor the wait for headers.
async fn accept(listener: tokio::net::TcpListener, router: Router) -> io::Result<()> {
    let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let permit = connections.clone().acquire_owned().await.map_err(io::Error::other)?;
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; some will come free.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let router = router.clone();
        tokio::spawn(async move {
            converse(stream, router).await;
            drop(permit);
        });
    }
}

async fn converse(mut stream: tokio::net::TcpStream, router: Router) {
    _ = stream.set_nodelay(true);
    {
        let mut builder = hyper::server::conn::http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(MAX_HEADER_WAIT);
        let mut connection =
            std::pin::pin!(builder.serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router)));
        if tokio::time::timeout(MAX_CONNECTION_TIME, connection.as_mut()).await.is_err() {
            connection.as_mut().graceful_shutdown();
            _ = tokio::time::timeout(MAX_REQUEST_TIME, connection).await;
        }
    }
    // Closing on a client that is still sending resets the connection, and it never sees the 413.
    _ = tokio::time::timeout(MAX_LINGER_TIME, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
