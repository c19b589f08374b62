//! The main job: the form, and what becomes of what it sends.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use kb_index::KnowledgeBase;
use maud::{Markup, html};

use super::{Page, page, remark, results, sentence};
use crate::logs::Log;
use crate::web::refusal::{MAX_BODY_MIB, rejection};
use crate::web::uploads::{MAX_LOGS, Submission};
use crate::web::{App, Refusal};

const EXAMPLE: &[u8] = include_bytes!("../../../data/examples/crash.log");
const TITLE: &str = "Is this crash known?";
/// With `no-store`, Back would lead to the browser's error page. Only the sender's own browser keeps it.
const KEPT_FOR_BACK: &str = "private, no-cache";

pub(in crate::web) async fn form(State(app): State<Arc<App>>) -> Page {
    app.work(|edition| page(TITLE, "Match", &edition.knowledge, front(&[], ""))).await
}

pub(in crate::web) async fn submit(State(app): State<Arc<App>>, request: Request) -> Result<Response, Refusal> {
    let submission = Submission::receive(request).await?;
    let response = app.work(move |edition| respond(&edition.knowledge, &submission)).await?;
    Ok(([(header::CACHE_CONTROL, KEPT_FOR_BACK)], response).into_response())
}

pub(in crate::web) async fn example(State(app): State<Arc<App>>) -> Result<Response, Refusal> {
    app.work(|edition| respond(&edition.knowledge, &Submission::of_file("the example", EXAMPLE))).await
}

fn respond(knowledge: &KnowledgeBase, submission: &Submission) -> Result<Response, Refusal> {
    let again = |status, causes: &[String]| {
        Ok((status, page(TITLE, "Match", knowledge, front(causes, submission.text()))?).into_response())
    };
    let logs = match submission.logs() {
        Ok(logs) if logs.is_empty() => return again(StatusCode::OK, &["paste a log, or choose a file".to_owned()]),
        Ok(logs) => logs,
        Err(Refusal { status, reason }) => return again(status, &[reason]),
    };
    let troubles: Vec<String> = logs.iter().flat_map(troubles).collect();
    if logs.iter().all(|log| log.crashes().is_empty()) {
        let is_unreadable = logs.iter().all(|log| log.error.is_some());
        return again(if is_unreadable { StatusCode::BAD_REQUEST } else { StatusCode::OK }, &troubles);
    }
    let (title, answer) = results::of(knowledge, &logs, &troubles)?;
    let content = html! { (answer) h2 { "Match another log" } (log_form(&[], "", false)) };
    Ok(page(&title, "Match", knowledge, content)?.into_response())
}

/// Why a log shows no crash, or may show too few.
fn troubles(log: &Log) -> Vec<String> {
    let absence = log.crashes().is_empty().then(|| log.absence().to_owned());
    let cause = log.error.as_ref().map(ToString::to_string).or(absence);
    let limits = log.reading.limits.iter().map(ToString::to_string);
    cause.into_iter().chain(limits).map(|trouble| format!("in {}: {trouble}", log.name)).collect()
}

/// `causes` say why `pasted` got no answer.
pub(super) fn front(causes: &[String], pasted: &str) -> Markup {
    html! {
        h1 { (TITLE) }
        p.lead { "Paste the output of a crashed compiler. kb says whether the bug has been reported, why it thinks so, and whether it is fixed." }
        (log_form(causes, pasted, true))
    }
}

fn log_form(causes: &[String], pasted: &str, is_main: bool) -> Markup {
    let too_large = sentence(&rejection(StatusCode::PAYLOAD_TOO_LARGE).reason);
    html! {
        form #match method="post" action="/match" enctype="multipart/form-data"
            data-most-bytes=(MAX_BODY_MIB << 20) data-most-logs=(MAX_LOGS) data-too-large=(too_large) {
            div #cause.cause role="alert" hidden[causes.is_empty()] { @for cause in causes { p { (remark(cause)) } } }
            label.hidden for="log" { "Crash log" }
            // A parser drops the first line break of a text box.
            textarea #log name="log" rows=(if is_main { 14 } else { 5 }) spellcheck="false" wrap="off" autofocus[is_main]
                aria-describedby="cause" placeholder="Paste a crash log or a whole build log, or drop files or a folder here" {
                @if !pasted.is_empty() { "\n" (pasted) }
            }
            div.actions {
                button.primary type="submit" { "Match" }
                // Restored on Back, an earlier file would be sent again unseen.
                label { "or files " input #file type="file" name="file" multiple autocomplete="off"; }
                a href="/example" { "Try an example log" }
            }
            p.hint { "What you send is matched and forgotten: the server neither stores nor logs it." }
        }
    }
}
