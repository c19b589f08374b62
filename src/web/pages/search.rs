//! Search, with the command line's filters.

use std::sync::Arc;

use axum::extract::{Query, State};
use maud::html;
use serde::Deserialize;

use super::{Page, issue_heading, search_path};
use crate::output::prose;
use crate::web::App;

const HITS_PER_PAGE: usize = 20;
const LAST_PAGE: usize = kb_index::Page::DEEPEST_HIT / HITS_PER_PAGE;
const EXAMPLES: [(&str, &str); 8] = [
    ("llvm::Value::getType", "code, as it stands"),
    ("\"does not dominate\"", "an exact phrase"),
    ("pass:instcombine", "a pass, under any of its names"),
    ("frame:SelectionDAG::Legalize", "a function or class on the stack"),
    ("assert:isValueDependent", "words of the crash message"),
    ("target:riscv is:open", "a target; open or closed issues"),
    ("label:crash is:closed", "a label"),
    ("repo:llvm/llvm-project is:crash", "a repository; issues that show a crash"),
];

#[derive(Deserialize)]
pub(in crate::web) struct Parameters {
    #[serde(default)]
    q: String,
    page: Option<usize>,
}

pub(in crate::web) async fn page(State(app): State<Arc<App>>, Query(parameters): Query<Parameters>) -> Page {
    app.work(move |edition| {
        let (query, number) = (parameters.q.trim(), parameters.page.unwrap_or(1).clamp(1, LAST_PAGE));
        let found = edition.knowledge.search(query, (number - 1) * HITS_PER_PAGE, HITS_PER_PAGE)?;
        let pages = found.total.div_ceil(HITS_PER_PAGE).min(LAST_PAGE);
        let content = html! {
            h1 { "Search" }
            form.search role="search" action="/search" {
                label.hidden for="q" { "Query" }
                input #q type="search" name="q" value=(query) autofocus[query.is_empty()] placeholder="Words, code, or filters such as pass:sroa";
                button.primary type="submit" { "Search" }
            }
            @if !query.is_empty() {
                p.hint { @if found.total == 0 { "Nothing found." } @else { (prose::count(found.total as u64, "issue")) @if found.is_partial { " with some of the words; none has them all" } } }
            }
            @for hit in &found.hits {
                article.card {
                    (issue_heading(&hit.issue))
                    p.snippet { @for (text, is_marked) in hit.snippet.pieces() { @if is_marked { mark { (text) } } @else { (text) } } }
                }
            }
            @if number == LAST_PAGE && found.total > kb_index::Page::DEEPEST_HIT { p.caveat { (super::sentence(&prose::hit_limit())) } }
            @if pages > 1 {
                nav.paging aria-label="Pages" {
                    @if number > 1 { a.button rel="prev" href=(search_path(query, number - 1)) { "Previous" } }
                    span { "Page " (number) " of " (pages) }
                    @if number < pages { a.button rel="next" href=(search_path(query, number + 1)) { "Next" } }
                }
            }
            @if found.total == 0 {
                h2 { "What you can ask for" }
                ul.examples { @for (example, meaning) in EXAMPLES { li { a href=(search_path(example, 1)) { code { (example) } } span { (meaning) } } } }
            }
        };
        super::page(if query.is_empty() { "Search" } else { query }, "Search", &edition.knowledge, content)
    })
    .await
}
