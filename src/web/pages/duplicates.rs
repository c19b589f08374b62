//! The triage inbox, as `kb dupes --since` gives it.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use maud::{Markup, html};
use serde::Deserialize;

use super::cards::issue_heading;
use super::links::{Links, path_with};
use super::paging::{PER_PAGE, Paging};
use super::{drafts, remark};
use crate::dates;
use crate::inbox::{self, ExplainedPair};
use crate::output::prose;
use crate::web::app::Edition;
use crate::web::{App, Refusal};

const USUAL_DAYS: i64 = 30;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::web) struct Parameters {
    /// Empty for all time.
    since: Option<String>,
    page: String,
}

pub(in crate::web) async fn page(
    State(app): State<Arc<App>>,
    Query(parameters): Query<Parameters>,
) -> Result<Response, Refusal> {
    app.work(move |edition| {
        let typed = parameters.since.map_or_else(|| usual_start(edition), Ok)?;
        let since = Some(typed.trim()).filter(|typed| !typed.is_empty()).map(dates::date_or_age).transpose();
        let (status, list) = match since {
            Ok(since) => (StatusCode::OK, list(edition, since.map(start_of_day), &typed, &parameters.page)?),
            Err(cause) => (StatusCode::BAD_REQUEST, html! { p.cause role="alert" { (remark(&cause)) } }),
        };
        let content = html! {
            h1 { "Likely duplicates" }
            p.lead { "Open issues that crash like another one, and that nobody has linked. Different bugs can crash alike, so read both." }
            form.since action="/duplicates" autocomplete="off" {
                label for="since" { "Filed since" }
                input #since type="text" name="since" value=(typed) placeholder="2025-06-01 or 7d";
                button.primary type="submit" { "Show" }
                a href="/duplicates?since=" { "Any time" }
            }
            (list)
        };
        Ok((status, super::page("Likely duplicates", "Duplicates", &edition.knowledge, content)?).into_response())
    })
    .await
}

/// A month before the newest issue, or any time if that month has no pair.
fn usual_start(edition: &Edition) -> Result<String, Refusal> {
    let knowledge = &edition.knowledge;
    let newest = knowledge.search("sort:created-desc", 0, 1)?.hits.pop();
    let filed =
        newest.map(|hit| knowledge.issue(&hit.issue.id)).transpose()?.flatten().and_then(|issue| issue.created_at);
    let Some(start) = filed.map(|time| start_of_day(time.saturating_sub((USUAL_DAYS * 24).hours()).unwrap_or(time)))
    else {
        return Ok(String::new());
    };
    Ok(if edition.inbox(Some(start))?.pairs.is_empty() { String::new() } else { start.strftime("%F").to_string() })
}

/// `7d` then means the same all day, and its pairs are found once.
fn start_of_day(time: Timestamp) -> Timestamp {
    time.to_zoned(TimeZone::UTC).start_of_day().map_or(time, |start| start.timestamp())
}

fn list(edition: &Edition, since: Option<Timestamp>, typed: &str, page: &str) -> Result<Markup, Refusal> {
    let (knowledge, inbox) = (&edition.knowledge, edition.inbox(since)?);
    let (paging, links) = (Paging::new(page, inbox.pairs.len()), Links::new(knowledge));
    let shown = inbox.pairs.iter().skip(paging.offset()).take(PER_PAGE);
    let cases: Vec<ExplainedPair<'_>> =
        shown.map(|pair| ExplainedPair::new(pair, knowledge)).collect::<Result<_, _>>()?;
    let undated = since.map(|_| inbox::undated(knowledge)).transpose()?.flatten();
    Ok(html! {
        p.hint #total {
            (prose::count(inbox.pairs.len() as u64, "pair"))
            @if let Some(since) = since { " among the issues filed since " (since.strftime("%-d %B %Y")) ". " } @else { " among the issues of any date. " }
            @if !inbox.pairs.is_empty() { "The number beside each is kb's estimate of the chance, from 0 to 1, that the two are one bug. " }
            @if let Some(note) = undated { (remark(&note)) }
        }
        @for (index, case) in cases.iter().enumerate() { (card(case, index, &links)) }
        (paging.links(|number| path_with("/duplicates", ("since", typed), number)))
    })
}

fn card(case: &ExplainedPair<'_>, index: usize, links: &Links<'_>) -> Markup {
    let (issue, twin) = (&case.pair.issue, &case.pair.twin);
    html! {
        article.card.scored.draft {
            span.score { (format!("{:.2}", case.pair.score)) }
            (issue_heading(issue))
            p.hint { @if case.pair.is_twin_fixed() { "looks like this one, which is fixed:" } @else { "looks like:" } }
            (issue_heading(twin))
            dl.facts {
                @for (label, items) in [("agrees", case.agreeing()), ("differs", case.differing())] {
                    @if !items.is_empty() { dt.(label) { (label) } dd { (links.text(&items.join("; "), None)) } }
                }
                @for run in case.runs() { dt { "replay" } dd { (links.text(&run, None)) } }
            }
            details {
                summary { "Comment, or dismiss" }
                (drafts::copyable("Comment", &case.comment(), &format!("body-{index}"), issue.url.as_deref().map(|url| ("Open the issue", url))))
                p.hint { "If they are two bugs: " code { "kb dupes " (issue.id) " --dismiss " (twin.id) } }
            }
        }
    }
}
