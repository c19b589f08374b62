//! The pages, and the parts that they share. maud escapes every value; nothing here is pre-escaped.

mod cards;
mod drafts;
pub(super) mod duplicates;
pub(super) mod issue;
mod links;
pub(super) mod matching;
pub(super) mod overview;
mod paging;
mod results;
pub(super) mod search;

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::Html;
use kb_index::KnowledgeBase;
use maud::{DOCTYPE, Markup, html};
use regex::Regex;

use super::Refusal;
use crate::caveats::{self, Caveat};
use crate::output::terminal;

const SECTIONS: [(&str, &str); 4] =
    [("Match", "/"), ("Search", "/search"), ("Duplicates", "/duplicates"), ("Overview", "/overview")];

type Page = Result<Html<String>, Refusal>;

/// For what no page has caught itself.
pub(super) fn refusal(status: StatusCode, reason: &str, is_matching: bool) -> Html<String> {
    let title = status.canonical_reason().unwrap_or("Error");
    let content = if is_matching {
        matching::front(&[reason.to_owned()], "")
    } else {
        html! { h1 { (title) } p.lead { (remark(reason)) } (search::form("", None)) }
    };
    layout(title, "", &[], content)
}

fn page(title: &str, section: &str, knowledge: &KnowledgeBase, content: Markup) -> Page {
    Ok(layout(title, section, &caveats::of(knowledge)?, content))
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
                        @for (name, path) in SECTIONS {
                            a href=(path) aria-current=[(name == section).then_some("page")] { (name) }
                        }
                    }
                }
                main #content {
                    @for caveat in caveats { p.warning { (remark(&caveat.to_string())) } }
                    (content)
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
    capitalised(text) + "."
}

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// A sentence written for the terminal, with its commands as code.
fn remark(text: &str) -> Markup {
    html! {
        @for (index, piece) in sentence(&text.replace("\n  ", "; ")).split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

/// Lets a long C++ name wrap after a `::` rather than inside a word.
fn breakable(text: &str) -> Markup {
    html! { @for piece in text.split_inclusive("::") { (piece) @if piece.ends_with("::") { wbr; } } }
}
