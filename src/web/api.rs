//! The JSON API, in the shapes of `--json`.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use kb_index::Filter;
use serde::Deserialize;
use serde_json::json;

use super::{App, Refusal, uploads};
use crate::lookup;
use crate::output::json::{self, HitJson, IssueJson, LogJson, StatsJson};
use crate::output::prose;

const MAX_RESULTS: usize = 50;

type Reply = Result<Response, Refusal>;

#[derive(Deserialize)]
pub(super) struct MatchParameters {
    limit: Option<usize>,
    state: Option<kb_index::State>,
    repo: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct SearchParameters {
    q: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
}

pub(super) async fn match_log(
    State(app): State<Arc<App>>,
    Query(parameters): Query<MatchParameters>,
    body: Bytes,
) -> Reply {
    let mut filter = Filter::default();
    (filter.state, filter.repository) = (parameters.state, parameters.repo);
    app.work(move |edition| {
        let (log, limit) = (uploads::one_log(&body)?, parameters.limit.unwrap_or(5).min(MAX_RESULTS));
        let answers = lookup::assess(&edition.knowledge, &log, &filter, limit)?;
        Ok(reply(&LogJson::new(&log, &answers).with_limits(result_limit(parameters.limit))))
    })
    .await
}

pub(super) async fn search(State(app): State<Arc<App>>, Query(parameters): Query<SearchParameters>) -> Reply {
    let query =
        parameters.q.ok_or_else(|| Refusal::new(axum::http::StatusCode::BAD_REQUEST, "give the query as ?q="))?;
    app.work(move |edition| {
        let page = edition.knowledge.search(
            &query,
            parameters.offset.unwrap_or(0),
            parameters.limit.unwrap_or(10).min(MAX_RESULTS),
        )?;
        let hits: Vec<_> = page.hits.iter().map(HitJson::new).collect();
        let remarks = Vec::from_iter(page.remarks.iter().map(prose::search_remark));
        let limits: Vec<String> =
            result_limit(parameters.limit).into_iter().chain(page.is_past_limit.then(prose::hit_limit)).collect();
        let (total, partial) = (page.total, page.is_partial);
        Ok(reply(&json!({ "total": total, "partial": partial, "hits": hits, "limits": limits, "remarks": remarks })))
    })
    .await
}

pub(super) async fn issue(State(app): State<Arc<App>>, Path(path): Path<String>) -> Reply {
    app.work(move |edition| {
        let issue = edition.issue(&path)?;
        let (duplicates, notes) =
            (edition.knowledge.duplicates(&issue.summary.id)?, edition.knowledge.notes(&issue.summary.id)?);
        Ok(reply(&IssueJson::new(&issue, &issue.crashes(), &duplicates, &notes)))
    })
    .await
}

pub(super) async fn stats(State(app): State<Arc<App>>) -> Reply {
    app.work(|edition| Ok(reply(&StatsJson::new(&edition.knowledge)?))).await
}

pub(super) async fn health(State(app): State<Arc<App>>) -> Reply {
    app.work(|_| Ok(reply(&json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") })))).await
}

pub(super) fn reply(value: &impl serde::Serialize) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], json::text(value).unwrap_or_default()).into_response()
}

fn result_limit(asked_for: Option<usize>) -> Option<String> {
    (asked_for > Some(MAX_RESULTS)).then(|| format!("`limit` is over the limit of {MAX_RESULTS} results in a response"))
}
