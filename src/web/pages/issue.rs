//! One issue: its crashes, reproducer, runs, notes, duplicates and similar issues.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use kb_crash::Crash;
use kb_index::{Filter, Issue, IssueId, KnowledgeBase};
use kb_matcher::Group;
use kb_runner::Reproducer;
use maud::{Markup, html};

use super::cards::{crash_facts, issue_heading, match_card, similar_heading, state};
use super::links::{Links, outside_link, search_path};
use super::{Page, remark, search};
use crate::output::{findings, fix, prose, replay};
use crate::web::app::reference_in;
use crate::web::{App, Refusal};

const SIMILAR: usize = 4;
const MAX_CRASHES_SHOWN: usize = 100;
const MAX_SIGHTINGS_SHOWN: usize = 12;

pub(in crate::web) async fn page(State(app): State<Arc<App>>, Path(path): Path<String>) -> Result<Response, Refusal> {
    app.work(move |edition| match edition.issue(&path) {
        Ok(issue) => Ok(stored(&edition.knowledge, &issue)?.into_response()),
        Err(Refusal { status: StatusCode::NOT_FOUND, .. }) => {
            Ok((StatusCode::NOT_FOUND, missing(&edition.knowledge, &reference_in(&path))?).into_response())
        }
        Err(refusal) => Err(refusal),
    })
    .await
}

/// No redirect: anyone could then lend this server's name to any address.
fn missing(knowledge: &KnowledgeBase, reference: &str) -> Page {
    let content = html! {
        h1 { "Not stored here" }
        p.lead { (reference) " is not in the store." (search::tracker_offer(reference)) }
        (search::form("", None))
    };
    super::page("Not stored here", "", knowledge, content)
}

fn stored(knowledge: &KnowledgeBase, issue: &Issue) -> Page {
    let (summary, links) = (&issue.summary, Links::new(knowledge));
    let linked = |text: &str| links.text(text, Some(&summary.id));
    let (duplicates, notes) = (knowledge.duplicates(&summary.id)?, knowledge.notes(&summary.id)?);
    let crashes = different_crashes(issue);
    let similar = similar(knowledge, &summary.id, &crashes, &links)?;
    let content = html! {
        h1.title { (linked(&summary.title)) }
        p.meta {
            (state(summary)) " " span { (summary.id) }
            @for label in &issue.labels { " " a.label href=(search_path(&format!("label:\"{label}\""))) { (label) } }
        }
        dl.facts {
            @if let Some(url) = &summary.url { dt { "tracker" } dd { (outside_link(url)) } }
            @if let Some(time) = issue.created_at { dt { "opened" } dd { (time.strftime("%F")) } }
            @if let Some(fixed) = fix::by_commit(summary) { dt { "fixed" } dd { (fixed) } }
            @if let Some(url) = fix::url(summary) { dt { "fix" } dd { (linked(&url)) } }
            @if let Some(original) = &summary.status.duplicate_of { dt { "duplicate of" } dd { (links.id(original)) } }
            @for note in &notes { dt { "note" } dd.note { (linked(&prose::note(note))) } }
        }
        @if !crashes.is_empty() { h2 { @if crashes.len() > 1 { (crashes.len()) " different crashes" } @else { "The crash" } } }
        @for (crash, sightings) in crashes.iter().take(MAX_CRASHES_SHOWN) {
            div.card {
                (crash_facts(crash, false))
                p.hint {
                    "Seen " (sightings[..sightings.len().min(MAX_SIGHTINGS_SHOWN)].join("; "))
                    @if sightings.len() > MAX_SIGHTINGS_SHOWN { "; and in " (sightings.len() - MAX_SIGHTINGS_SHOWN) " more" } "."
                }
            }
        }
        @if crashes.len() > MAX_CRASHES_SHOWN { p.caveat { (crashes.len() - MAX_CRASHES_SHOWN) " more are left out. " code { "kb show" } " gives them all." } }
        @if issue.is_past_crash_limit() { p.caveat { (prose::crash_limit(&summary.id)) "." } }
        (reproducer(issue))
        @if !duplicates.is_empty() { h2 { "Duplicates" } }
        @for duplicate in &duplicates { article.card { (issue_heading(duplicate)) } }
        @if !similar.is_empty() { (similar_heading()) }
        @for card in &similar { (card) }
        @if !issue.body.is_empty() || !issue.comments.is_empty() { h2 { "Discussion" } }
        @if !issue.body.is_empty() { details.card open[crashes.is_empty()] { summary { "The report" } pre { (linked(&issue.body)) } } }
        @if !issue.comments.is_empty() {
            details.card { summary { (prose::count(issue.comments.len() as u64, "comment")) } @for comment in &issue.comments { pre { (linked(comment)) } } }
        }
    };
    super::page(summary.id.as_str(), "", knowledge, content)
}

/// Each with the places where it was seen.
fn different_crashes(issue: &Issue) -> Vec<(Crash, Vec<String>)> {
    let (crashes, sightings): (Vec<Crash>, Vec<_>) = issue.sightings().into_iter().unzip();
    let mut groups = kb_matcher::cluster(&Vec::from_iter(&crashes));
    groups.sort_by_key(|group| group.members.iter().min().copied());
    let with_places = |mut group: Group| {
        let crash = crashes[group.members[0]].clone();
        group.members.sort_unstable();
        let mut places =
            Vec::from_iter(group.members.iter().map(|&member| findings::sighting_in(&sightings[member], None)));
        places.dedup();
        (crash, places)
    };
    groups.into_iter().map(with_places).collect()
}

/// The matches of the crash that says most.
fn similar(
    knowledge: &KnowledgeBase,
    id: &IssueId,
    crashes: &[(Crash, Vec<String>)],
    links: &Links<'_>,
) -> Result<Vec<Markup>, Refusal> {
    let says = |crash: &&Crash| (crash.frames.iter().any(|frame| frame.function.is_some()), crash.message.is_some());
    let Some(crash) = crashes.iter().map(|(crash, _)| crash).rev().max_by_key(says) else { return Ok(Vec::new()) };
    let others = Filter { without: Some(id.clone()), ..Filter::default() };
    let mut cards = Vec::new();
    for found in knowledge.answer(crash, &others, SIMILAR)?.close_matches() {
        cards.push(match_card(crash, found, knowledge.matched_crash(found)?.as_ref(), false, links));
    }
    Ok(cards)
}

/// The likeliest one, and what each compiler did. Nothing is run here.
fn reproducer(issue: &Issue) -> Markup {
    let reproducer = Reproducer::all_in(issue).into_iter().next();
    html! {
        @if reproducer.is_some() || !issue.runs.is_empty() { h2 { "Reproducer" } }
        @if let Some(reproducer) = &reproducer {
            details.card open[reproducer.code().lines().count() <= 30] {
                summary { code { (shlex::try_join(reproducer.command().iter().map(String::as_str)).unwrap_or_default()) } }
                pre { (reproducer.code()) }
            }
            @if issue.runs.is_empty() { p.hint { (remark(&format!("it has not been run; `kb replay {}` tries it with your compiler", issue.summary.id))) } }
        }
        @if !issue.runs.is_empty() {
            table.runs {
                thead { tr { th scope="col" { "Compiler" } th scope="col" { "Result" } } }
                tbody { @for run in &issue.runs { tr { th scope="row" { (replay::compiler(run)) } td { (replay::run_result(issue, run)) } } } }
            }
        }
    }
}
