//! The pages, and the parts that they share. maud escapes every value; nothing here is pre-escaped.

pub(super) mod issue;
pub(super) mod matching;
pub(super) mod overview;
pub(super) mod search;

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::Html;
use kb_crash::Crash;
use kb_index::{IssueId, KnowledgeBase, Summary};
use maud::{DOCTYPE, Markup, html};
use regex::Regex;

use super::Refusal;
use crate::output::coverage::{self, Caveat};
use crate::output::{markdown, prose, terminal};

type Page = Result<Html<String>, Refusal>;

pub(super) fn refusal(status: StatusCode, reason: &str) -> Html<String> {
    let title = status.canonical_reason().unwrap_or("Error");
    layout(
        title,
        "",
        &[],
        html! { h1 { (title) } p.lead { (sentence(reason)) } p { a href="/" { "Back to matching" } } },
    )
}

fn page(title: &str, section: &str, knowledge: &KnowledgeBase, content: Markup) -> Page {
    Ok(layout(title, section, &coverage::caveats(knowledge)?, content))
}

fn layout(title: &str, section: &str, caveats: &[Caveat], content: Markup) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · kb" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/style.css";
                script src="/app.js" defer {}
            }
            body {
                a.skip href="#content" { "Skip to content" }
                header {
                    nav aria-label="Site" {
                        a.brand href="/" { "kb" }
                        @for (name, path) in [("Match", "/"), ("Search", "/search"), ("Overview", "/overview")] {
                            a href=(path) aria-current=[(name == section).then_some("page")] { (name) }
                        }
                    }
                }
                main #content {
                    (content)
                    @for caveat in caveats {
                        p.caveat {
                            @for (index, piece) in sentence(&caveat.to_string().replace("\n  ", "; ")).split('`').enumerate() {
                                @if index % 2 == 1 { code { (piece) } } @else { (piece) }
                            }
                        }
                    }
                }
            }
        }
    };
    Html(without_controls(&document.into_string()))
}

/// Escaping leaves colour codes, and characters that make text read backwards. Taking them out of
/// the finished page cannot make markup, since none of them is `<`, `&` or a quote.
fn without_controls(html: &str) -> String {
    /// `ESC[1;31m`
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("a fixed pattern"));
    COLOUR.replace_all(html, "").replace(|c| terminal::is_hazard(c) && c != '\n' && c != '\t', "")
}

fn sentence(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}

/// Lets a long C++ name wrap after a `::` rather than inside a word.
fn breakable(text: &str) -> Markup {
    html! { @for piece in text.split_inclusive("::") { (piece) @if piece.ends_with("::") { wbr; } } }
}

fn issue_path(id: &IssueId) -> String {
    format!("/issues/{}", id.as_str().replace('#', "/"))
}

fn search_path(query: &str, page: usize) -> String {
    let mut parameters = url::form_urlencoded::Serializer::new(String::new());
    parameters.append_pair("q", query).extend_pairs((page > 1).then(|| ("page", page.to_string())));
    format!("/search?{}", parameters.finish())
}

/// A link if `url` is a web address, and plain text otherwise.
fn outside_link(url: &str) -> Markup {
    html! { @if let Some(target) = markdown::web_url(url) { a href=(target) rel="noreferrer nofollow" { (url) } } @else { (url) } }
}

fn state(issue: &Summary) -> Markup {
    html! { span.state.(issue.status.state.as_str()) { (prose::state(&issue.status)) } }
}

/// An issue's title, state and id, leading to its page.
fn issue_heading(issue: &Summary) -> Markup {
    html! {
        h3 { a href=(issue_path(&issue.id)) { @if issue.title.is_empty() { (issue.id) } @else { (issue.title) } } }
        p.meta { (state(issue)) " " span { (issue.id) } }
    }
}

fn facts(crash: &Crash) -> Markup {
    html! {
        dl.facts {
            @for (label, value) in prose::facts(crash).into_iter().chain([("stack", prose::stack_summary(crash))]) {
                @if !value.is_empty() { dt { (label) } dd { code { (breakable(&prose::shorten(&value, 600))) } } }
            }
        }
    }
}
