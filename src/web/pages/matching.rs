//! The main job: paste a log, read the verdict.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request, State};
use axum::http::header;
use kb_crash::Crash;
use kb_index::{Filter, KnowledgeBase, Match, Verdict};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Page, breakable, facts, issue_heading, issue_path, outside_link, page, sentence};
use crate::draft::{Draft, Plan, Wishes};
use crate::lookup::{self, Assessment};
use crate::output::prose::StackRow;
use crate::output::{findings, prose, replay};
use crate::web::app::Edition;
use crate::web::refusal::rejection;
use crate::web::{App, Refusal};

const EXAMPLE: &[u8] = include_bytes!("../../../data/examples/crash.log");
const MATCHES: usize = 5;
const MOST_CRASHES_SHOWN: usize = 10;

#[derive(Deserialize)]
struct Pasted {
    log: String,
}

pub(in crate::web) async fn form(State(app): State<Arc<App>>) -> Page {
    app.work(|edition| {
        let content = html! {
            h1 { "Is this crash known?" }
            p.lead { "Paste the output of a crashed LLVM-based compiler. kb compares it with " (prose::count(edition.knowledge.issue_count(), "issue")) " and says whether the bug is known, why, and whether it is fixed." }
            (log_form(true))
        };
        page("Is this crash known?", "Match", &edition.knowledge, content)
    })
    .await
}

pub(in crate::web) async fn submit(State(app): State<Arc<App>>, request: Request) -> Page {
    let log = submitted_log(request).await?;
    app.work(move |edition| results(edition, &log)).await
}

pub(in crate::web) async fn example(State(app): State<Arc<App>>) -> Page {
    app.work(|edition| results(edition, EXAMPLE)).await
}

/// A chosen file wins over pasted text.
async fn submitted_log(request: Request) -> Result<Bytes, Refusal> {
    if !request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        return Ok(axum::Form::<Pasted>::from_request(request, &())
            .await
            .map_err(|error| rejection(error.status()))?
            .0
            .log
            .into());
    }
    let mut form = Multipart::from_request(request, &()).await.map_err(|error| rejection(error.status()))?;
    let mut log = Bytes::new();
    while let Some(field) = form.next_field().await.map_err(|error| rejection(error.status()))? {
        let is_file = field.name() == Some("file");
        let bytes = field.bytes().await.map_err(|error| rejection(error.status()))?;
        if !bytes.is_empty() && (is_file || log.is_empty()) {
            log = bytes;
        }
    }
    Ok(log)
}

fn log_form(is_main: bool) -> Markup {
    html! {
        form #match method="post" action="/match" enctype="multipart/form-data" {
            label.hidden for="log" { "Crash log" }
            textarea #log name="log" rows=(if is_main { 14 } else { 5 }) spellcheck="false" wrap="off" autofocus[is_main] placeholder="Paste a crash log or a whole build log, or drop a file here" {}
            div.actions {
                button.primary type="submit" { "Match" }
                label { "or a file " input #file type="file" name="file"; }
                a href="/example" { "Try an example log" }
            }
            p.hint { "What you send is matched and forgotten: it is neither stored nor logged." }
        }
    }
}

fn results(edition: &Edition, bytes: &[u8]) -> Page {
    let (log, answers) = edition.match_log(bytes, &Filter::default(), MATCHES)?;
    let distinct = lookup::distinct(&log);
    let sections = distinct.iter().take(MOST_CRASHES_SHOWN).map(|&lookup::Distinct { index, occurrences: times }| {
        let place = (log.crashes().len() > 1)
            .then(|| format!("Line {}, seen {}", log.crashes()[index].line, prose::count(times as u64, "time")));
        crash_section(&edition.knowledge, &log.crashes()[index], &answers[index], index, place)
    });
    let sections = sections.collect::<Result<Vec<_>, _>>()?;
    let content = html! {
        @if sections.is_empty() { div.verdict.thin { h1 { "No crash" } p { (sentence(log.absence().trim_start_matches("no crash: "))) } } }
        @if distinct.len() > 1 { p.caveat { (prose::tally(distinct.iter().map(|one| &answers[one.index]))) "." } }
        @for section in &sections { (section) }
        @if distinct.len() > sections.len() { p.caveat { "The log has " (distinct.len()) " different crashes, and these are the first. " code { "kb cluster" } " groups them all." } }
        @for limit in &log.reading.limits { p.caveat { (sentence(&limit.to_string())) } }
        h2 { "Match another log" }
        (log_form(false))
    };
    page(answers.first().map_or("no crash", prose::verdict), "Match", &edition.knowledge, content)
}

fn crash_section(
    knowledge: &KnowledgeBase,
    crash: &Crash,
    assessment @ Assessment { answer, .. }: &Assessment,
    index: usize,
    place: Option<String>,
) -> Result<Markup, Refusal> {
    let shown = answer.worth_reading();
    let theirs = shown.iter().map(|found| knowledge.matched_crash(found)).collect::<Result<Vec<_>, _>>()?;
    let known = answer.matches.first().filter(|_| answer.verdict == Verdict::Known);
    let report = html! { @if let Plan::File(draft) = Plan::of(crash, answer, Wishes::default()) { (report(&draft, answer.verdict, index)) } };
    Ok(html! {
        section.crash {
            div.verdict.(answer.verdict.as_str()) {
                h1 { (prose::verdict(assessment)) }
                p { (sentence(&prose::meaning(assessment))) @if let Some(outlook) = known.and_then(|found| prose::outlook(crash, found)) { " " (sentence(&outlook)) } }
                @for advice in prose::advice(crash, answer) { p.advice { (sentence(&advice)) } }
                @if let Some(place) = place { p.advice { (place) } }
            }
            h2 { "What kb read" }
            (facts(crash))
            @if answer.verdict == Verdict::New { (report) }
            @if !shown.is_empty() { h2 { "Nearest issues" } }
            @for (found, theirs) in shown.iter().zip(&theirs) { (match_card(crash, found, theirs.as_ref())) }
            @if answer.verdict != Verdict::New { (report) }
        }
    })
}

pub(super) fn match_card(crash: &Crash, found: &Match, theirs: Option<&Crash>) -> Markup {
    let rows = theirs.map(|theirs| prose::stack_rows(crash, theirs)).unwrap_or_default();
    html! {
        article.card.scored {
            span.score title="The chance that this is the bug" { (format!("{:.2}", found.score)) }
            (issue_heading(&found.issue))
            dl.facts {
                @for (label, items) in [("agrees", findings::agreeing(&found.evidence)), ("differs", findings::differing(&found.evidence))] {
                    @if !items.is_empty() { dt.(label) { (label) } dd { (breakable(&items.join("; "))) } }
                }
                @if let Some(seen) = findings::sighting(found) { dt { "seen" } dd { (seen) } }
                @if let Some(run) = replay::on_your_compiler(crash, found) { dt { "replay" } dd { (run) } }
                @if let Some(url) = &found.issue.url { dt { "tracker" } dd { (outside_link(url)) } }
                @if let Some(fix) = &found.issue.status.fix { dt { "fix" } dd { (outside_link(fix)) } }
                @if let Some(outlook) = prose::outlook(crash, found) { dt { "version" } dd { (outlook) } }
                @if !found.duplicates.is_empty() { dt { "duplicates" } dd { @for id in found.duplicates.iter().take(20) { a href=(issue_path(id)) { (id) } " " } } }
                @for note in &found.notes { dt { "note" } dd.note { (note.text) } }
            }
            details {
                summary { "Compare the stacks" }
                @if rows.is_empty() { p.hint { "There are no two stacks to compare." } } @else {
                    table.stacks {
                        thead { tr { th scope="col" { "This crash" } th.mark scope="col" { span.hidden { "Shared" } } th scope="col" { (found.seen_in) } } }
                        tbody {
                            @for StackRow { ours: left, theirs: right, is_shared } in rows {
                                tr.shared[is_shared] { td { (breakable(&left.map(prose::frame).unwrap_or_default())) } td.mark { @if is_shared { "=" } } td { (breakable(&right.map(prose::frame).unwrap_or_default())) } }
                            }
                        }
                    }
                }
                p.hint { "Share of the score: " (found.evidence.shares.iter().map(|(name, share)| format!("{name} {:+.0}%", share * 100.0)).collect::<Vec<_>>().join(", ")) }
            }
        }
    }
}

fn report(draft: &Draft, verdict: Verdict, index: usize) -> Markup {
    let (title_id, body_id) = (format!("title-{index}"), format!("body-{index}"));
    html! {
        h2 { @if verdict == Verdict::New { "Report it" } @else { "If it is none of these, report it" } }
        div.card.draft {
            label for=(title_id) { "Title" }
            input id=(title_id) type="text" readonly value=[&draft.title];
            label for=(body_id) { "Report" }
            textarea id=(body_id) rows="12" wrap="off" readonly { (draft.body) }
            div.actions {
                @if let Some(url) = &draft.url { a.button.primary href=(url) rel="noreferrer" { @if draft.is_prefilled { "Open a prefilled issue on GitHub" } @else { "Open the tracker that the log names" } } }
                button type="button" data-copy=(body_id) hidden { "Copy the report" }
            }
            p.hint { "Folders and most options are left out; file and function names are not. Nothing is posted until you submit it." }
        }
    }
}
