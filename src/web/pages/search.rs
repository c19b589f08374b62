//! Search, with the command line's filters.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use kb_index::{IssueId, KnowledgeBase, Snippet};
use maud::{Markup, html};
use serde::Deserialize;

use super::cards::issue_heading_with;
use super::links::{Links, issue_path, outside_link, path_with, search_path};
use super::paging::{PER_PAGE, Paging};
use super::remark;
use crate::output::prose;
use crate::web::{App, Refusal};

const SYNTAX: &str = "What you can ask for";
const EXAMPLES: [(&str, &str); 17] = [
    ("llvm::Value::getType", "code, as it stands"),
    ("\"does not dominate\"", "an exact phrase"),
    ("vectorizer -hang", "without a word"),
    ("sroa OR mem2reg", "either word"),
    ("Legal*", "any word that starts so"),
    ("hang in:title", "in the title only"),
    ("created:>2025-06 sort:created-desc", "by the date it was filed, newest first"),
    ("closed:2023..2024", "by the date it was closed"),
    ("state:unknown", "issues of which kb does not know whether they are open"),
    ("author:NAME", "who filed it"),
    ("pattern:1a2b3c4d", "the reports of one crash, as the overview links them"),
    ("pass:instcombine", "a pass, under any of its names"),
    ("frame:SelectionDAG::Legalize", "a function or class on the stack"),
    ("assert:isValueDependent", "words of the crash message"),
    ("target:riscv is:open", "a target; open or closed issues"),
    ("label:crash is:closed", "a label"),
    ("repo:llvm/llvm-project is:crash", "a repository; issues that show a crash"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::web) struct Parameters {
    q: String,
    page: String,
}

pub(in crate::web) async fn page(
    State(app): State<Arc<App>>,
    Query(parameters): Query<Parameters>,
) -> Result<Response, Refusal> {
    app.work(move |edition| {
        let (knowledge, query) = (&edition.knowledge, parameters.q.trim());
        // A bare number may as well be a line or a width, so it is searched for, and its issue comes first.
        let names_issue = query.contains(['#', '/']) && !query.contains(char::is_whitespace);
        if let Some(Ok(Some(issue))) = names_issue.then(|| knowledge.find(query)) {
            return Ok(Redirect::to(&issue_path(&issue.summary.id)).into_response());
        }
        let (status, content) = match results(knowledge, query, &parameters.page) {
            Ok(results) => (StatusCode::OK, html! { (form(query, None)) (results) }),
            Err(Refusal { status: StatusCode::BAD_REQUEST, reason }) => {
                (StatusCode::BAD_REQUEST, html! { (form(query, Some(&reason))) h2 { (SYNTAX) } (examples()) })
            }
            Err(refusal) => return Err(refusal),
        };
        let title = if query.is_empty() { "Search" } else { query };
        Ok((status, super::page(title, "Search", knowledge, html! { h1 { "Search" } (content) })?).into_response())
    })
    .await
}

/// `cause` says why the query was refused.
pub(super) fn form(query: &str, cause: Option<&str>) -> Markup {
    html! {
        // Restored on Back, a later query would stand above an earlier one's results.
        form.search role="search" action="/search" autocomplete="off" {
            label.hidden for="q" { "Query" }
            input #q type="search" name="q" value=(query) autofocus[query.is_empty() || cause.is_some()]
                aria-invalid=[cause.map(|_| "true")] aria-describedby=[cause.map(|_| "cause")]
                placeholder="Words, code, an issue, or pass:sroa";
            button.primary type="submit" { "Search" }
        }
        @if let Some(cause) = cause { p #cause.cause role="alert" { (remark(cause)) } }
    }
}

/// The way on from an issue that is not stored.
pub(super) fn tracker_offer(reference: &str) -> Markup {
    html! { @if let Some(url) = IssueId::typed(reference).and_then(|id| id.default_url()) { " Try its tracker: " (outside_link(&url)) } }
}

fn results(knowledge: &KnowledgeBase, query: &str, page: &str) -> Result<Markup, Refusal> {
    let total = knowledge.search(query, 0, 0)?.total;
    let paging = Paging::new(page, total.min(kb_index::Page::MAX_HITS));
    let (found, links) = (knowledge.search(query, paging.offset(), PER_PAGE)?, Links::new(knowledge));
    Ok(html! {
        @if total > 0 { details.syntax { summary { (SYNTAX) } (examples()) } }
        @if !query.is_empty() {
            p.hint #total {
                @if total == 0 { "Nothing found." (tracker_offer(query)) } @else { (prose::count(total as u64, "issue")) }
                @if found.is_partial && total > 0 { " with some of the words; none has them all" }
            }
        }
        @for one in &found.remarks { p.hint { (remark(&prose::search_remark(one))) } }
        @for hit in &found.hits {
            article.card {
                (issue_heading_with(&hit.issue, marked(&hit.title, |text| html! { (text) })))
                p.snippet { (snippet(&hit.snippet, &links)) }
            }
        }
        @if paging.is_last() && total > kb_index::Page::MAX_HITS { p.caveat { (remark(&prose::hit_limit())) } }
        (paging.links(|number| path_with("/search", ("q", query), number)))
        @if total == 0 { h2 { (SYNTAX) } (examples()) }
    })
}

/// An address that a mark or the snippet's edge may have cut is no link.
fn snippet(snippet: &Snippet, links: &Links<'_>) -> Markup {
    marked(snippet, |text| {
        let (whole_words, rest) = text.split_at(text.rfind(' ').unwrap_or_default());
        let (start, whole_words) = whole_words.split_at(whole_words.find(' ').unwrap_or(whole_words.len()));
        html! { (start) (links.text(whole_words, None)) (rest) }
    })
}

fn marked(snippet: &Snippet, unmarked: impl Fn(&str) -> Markup) -> Markup {
    html! { @for (text, is_marked) in snippet.pieces() { @if is_marked { mark { (text) } } @else { (unmarked(text)) } } }
}

fn examples() -> Markup {
    html! {

        ul.examples { @for (example, meaning) in EXAMPLES { li { a href=(search_path(example)) { code { (example) } } span { (meaning) } } } }
    }
}
