//! The sources and their age, and what the issues crash on.

use std::sync::Arc;

use axum::extract::State;
use indicatif::HumanCount;
use maud::{Markup, html};

use super::Page;
use super::links::{Links, search_path};
use crate::output::prose;
use crate::web::App;
use crate::web::charts::Bar;

const NONE_OPEN: &str = "No open issue shows one.";

pub(in crate::web) async fn page(State(app): State<Arc<App>>) -> Page {
    app.work(|edition| {
        let (stats, charts) = (edition.knowledge.stats()?, edition.charts()?);
        let unknown = Some(("state unknown", stats.issues.saturating_sub(stats.open + stats.closed))).filter(|(_, count)| *count > 0);
        let content = html! {
            h1 { "Overview" }
            dl.figures {
                @for (label, count) in [("issues", stats.issues), ("open", stats.open), ("closed", stats.closed)].into_iter().chain(unknown) {
                    div { dt { (label) } dd { (HumanCount(count)) } }
                }
            }
            p.hint { (HumanCount(stats.issues_with_crash)) " of them show a crash." }
            h2 { "Where the issues come from" }
            ul.sources {
                @for source in edition.knowledge.sources() { li { code { (Links::new(&edition.knowledge).text(&source.name, None)) } span { (prose::age(source)) } } }
                @if edition.knowledge.sources().is_empty() { li { @if edition.knowledge.is_starter() { "The built-in starter set" } @else { "Crashes added with kb add" } } }
            }
            (chart("The most-reported crashes", &charts.patterns, "No crash was reported twice."))
            div.charts {
                (chart("Passes with the most open crashes", &charts.passes, NONE_OPEN))
                (chart("Assertions with the most open crashes", &charts.assertions, NONE_OPEN))
            }
        };
        super::page("Overview", "Overview", &edition.knowledge, content)
    })
    .await
}

/// The bars are SVG because the security policy forbids inline styles.
fn chart(heading: &str, bars: &[Bar], if_empty: &str) -> Markup {
    let most = bars.first().map_or(1, |bar| bar.issues);
    html! {
        section {
            h2 { (heading) }
            @if bars.is_empty() { p.hint { (if_empty) } }
            ol.chart {
                @for Bar { name, query, issues: count } in bars {
                    li {
                        a href=(search_path(query)) title=(name) {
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
