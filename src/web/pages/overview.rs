//! The sources and their age, and what the open issues crash on.

use std::sync::Arc;

use axum::extract::State;
use indicatif::HumanCount;
use maud::{Markup, html};

use super::{Page, search_path};
use crate::output::prose;
use crate::web::App;

pub(in crate::web) async fn page(State(app): State<Arc<App>>) -> Page {
    app.work(|edition| {
        let (stats, overview) = (edition.knowledge.stats()?, edition.overview()?);
        let content = html! {
            h1 { "Overview" }
            dl.figures {
                @for (label, count) in [("issues", stats.issues), ("show a crash", stats.issues_with_crash), ("open", stats.open), ("closed", stats.closed)] {
                    div { dt { (label) } dd { (HumanCount(count)) } }
                }
            }
            h2 { "Sources" }
            ul.sources {
                @for source in &stats.sources { li { code { (source.name) } span { (prose::age(source)) } } }
                @if stats.sources.is_empty() { li { @if edition.knowledge.is_starter() { "The built-in starter set" } @else { "Crashes added with kb add" } } }
            }
            div.charts { (chart("Passes", "pass", &overview.passes)) (chart("Assertions", "assert", &overview.assertions)) }
        };
        super::page("Overview", "Overview", &edition.knowledge, content)
    })
    .await
}

/// The bars are SVG because the security policy forbids inline styles.
fn chart(subject: &str, filter: &str, rows: &[(String, u64)]) -> Markup {
    let most = rows.first().map_or(1, |(_, count)| *count);
    html! {
        section {
            h2 { (subject) " with the most open crashes" }
            @if rows.is_empty() { p.hint { "No open issue shows one." } }
            ol.chart {
                @for (name, count) in rows {
                    li {
                        a href=(search_path(&format!("{filter}:\"{}\" is:open", name.replace('"', " ")), 1)) title=(name) {
                            span.name { (name) }
                            span.count { (count) }
                            svg aria-hidden="true" { rect width=(format!("{}%", count * 100 / most)) height="100%" rx="3" {} }
                        }
                    }
                }
            }
        }
    }
}
