//! One issue: its crashes, notes, duplicates and nearest issues.

use std::sync::Arc;

use axum::extract::{Path, State};
use kb_index::Filter;
use maud::html;

use super::matching::match_card;
use super::{Page, facts, issue_heading, issue_path, outside_link, search_path, state};
use crate::output::{prose, replay};
use crate::web::App;

const NEAREST: usize = 4;
const MOST_CRASHES_SHOWN: usize = 10;

pub(in crate::web) async fn page(State(app): State<Arc<App>>, Path(path): Path<String>) -> Page {
    app.work(move |edition| {
        let (knowledge, issue) = (&edition.knowledge, edition.issue(&path)?);
        let summary = &issue.summary;
        let (duplicates, notes) = (knowledge.duplicates(&summary.id)?, knowledge.notes(&summary.id)?);
        let mut crashes = issue.crashes();
        let mut is_first = kb_matcher::first_occurrences(&crashes).into_iter().enumerate().map(|(index, first)| index == first);
        crashes.retain(|_| is_first.next() == Some(true));
        let mut nearest = Vec::new();
        if let Some(crash) = crashes.iter().rev().max_by_key(|crash| (crash.frames.iter().any(|frame| frame.function.is_some()), crash.message.is_some())) {
            let mut others = Filter::default();
            others.without = Some(summary.id.clone());
            for mut found in knowledge.answer(crash, &others, NEAREST)?.worth_reading().iter().cloned() {
                // There is no "your compiler" on this page.
                found.outlook = None;
                nearest.push(match_card(crash, &found, knowledge.matched_crash(&found)?.as_ref()));
            }
        }
        let content = html! {
            h1.title { (summary.title) }
            p.meta {
                (state(summary)) " " span { (summary.id) }
                @for label in &issue.labels { " " a.label href=(search_path(&format!("label:\"{label}\""), 1)) { (label) } }
            }
            dl.facts {
                @if let Some(url) = &summary.url { dt { "tracker" } dd { (outside_link(url)) } }
                @if let Some(time) = issue.created_at { dt { "opened" } dd { (time.strftime("%F")) } }
                @if let Some(fix) = &summary.status.fix { dt { "fix" } dd { (outside_link(fix)) } }
                @if let Some(original) = &summary.status.duplicate_of { dt { "duplicate of" } dd { a href=(issue_path(original)) { (original) } } }
                @for run in &issue.runs { dt { "replay" } dd { (replay::run_line(&issue, run)) } }
                @for note in &notes { dt { "note" } dd.note { (note.text) } }
            }
            @if !crashes.is_empty() { h2 { "Crashes" } }
            @for crash in crashes.iter().take(MOST_CRASHES_SHOWN) {
                div.card {
                    (facts(crash))
                    @if !crash.frames.is_empty() {
                        details { summary { "All " (prose::count(crash.frames.len() as u64, "frame")) } ol.frames start="0" { @for frame in &crash.frames { li { (prose::frame(frame)) } } } }
                    }
                }
            }
            @if crashes.len() > MOST_CRASHES_SHOWN { p.caveat { "These are the first " (MOST_CRASHES_SHOWN) " of " (crashes.len()) " different crashes." } }
            @if issue.is_past_crash_limit() { p.caveat { (prose::crash_limit(&summary.id)) "." } }
            @if !duplicates.is_empty() { h2 { "Duplicates" } }
            @for duplicate in &duplicates { article.card { (issue_heading(duplicate)) } }
            @if !nearest.is_empty() { h2 { "Nearest issues" } }
            @for card in &nearest { (card) }
            h2 { "Text" }
            details.card open[crashes.is_empty()] { summary { "The report" } pre { (issue.body) } }
            @if !issue.comments.is_empty() {
                details.card { summary { (prose::count(issue.comments.len() as u64, "comment")) } @for comment in &issue.comments { pre { (comment) } } }
            }
        };
        super::page(summary.id.as_str(), "", knowledge, content)
    })
    .await
}
