//! How an issue, a crash and a match look, on any page.

use kb_crash::Crash;
use kb_index::{Match, Summary};
use maud::{Markup, html};

use super::links::{Links, issue_path, outside_link};
use super::{breakable, sentence};
use crate::output::prose::StackRow;
use crate::output::{findings, fix, prose, replay};

const MAX_FACT_LENGTH: usize = 600;

pub(super) fn state(issue: &Summary) -> Markup {
    html! { span.state.(issue.status.state.as_str()) { (prose::state(&issue.status)) } }
}

/// An issue's title, state and id, leading to its page.
pub(super) fn issue_heading(issue: &Summary) -> Markup {
    issue_heading_with(issue, html! { (issue.title) })
}

pub(super) fn issue_heading_with(issue: &Summary, title: Markup) -> Markup {
    html! {
        h3 { a href=(issue_path(&issue.id)) { @if issue.title.is_empty() { (issue.id) } @else { (title) } } }
        p.meta { (state(issue)) " " a.id href=(issue_path(&issue.id)) { (issue.id) } }
    }
}

pub(super) fn similar_heading() -> Markup {
    html! {
        h2 { "Similar issues" }
        p.hint { "The number beside each is kb's estimate of the chance, from 0 to 1, that it is the same bug." }
    }
}

/// What was read from a crash, with its whole stack one click away.
pub(super) fn crash_facts(crash: &Crash, is_users: bool) -> Markup {
    html! {
        dl.facts {
            @for (label, value) in prose::facts(crash).into_iter().chain([("stack", prose::stack_summary(crash))]) {
                @let label = if label == prose::YOUR_CODE && !is_users { "compiling" } else { label };
                @if !value.is_empty() { dt { (label) } dd { code { (breakable(&prose::shorten(&value, MAX_FACT_LENGTH))) } } }
            }
        }
        @if !crash.frames.is_empty() {
            details {
                summary { "Backtrace, " (prose::count(crash.frames.len() as u64, "frame")) }
                ol.frames start="0" { @for frame in &crash.frames { li { (prose::frame(frame)) } } }
            }
        }
    }
}

/// Only if the crash `is_users` is there a "your compiler" to speak of.
pub(super) fn match_card(
    crash: &Crash,
    found: &Match,
    theirs: Option<&Crash>,
    is_users: bool,
    links: &Links<'_>,
) -> Markup {
    let rows = theirs.map(|theirs| prose::stack_rows(crash, theirs)).unwrap_or_default();
    let hidden = theirs.and_then(|theirs| prose::hidden_frames(crash, theirs, &rows));
    html! {
        article.card.scored {
            span.score { (format!("{:.2}", found.score)) }
            (issue_heading(&found.issue))
            dl.facts {
                @for (label, items) in [("agrees", findings::agreeing(&found.evidence)), ("differs", findings::differing(&found.evidence))] {
                    @if !items.is_empty() { dt.(label) { (label) } dd { (links.text(&items.join("; "), None)) } }
                }
                @if let Some(seen) = findings::sighting(found) { dt { "seen" } dd { (links.text(&seen, None)) } }
                @if let Some(run) = replay::on_your_compiler(crash, found).filter(|_| is_users) { dt { "replay" } dd { (run) } }
                @if let Some(url) = &found.issue.url { dt { "tracker" } dd { (outside_link(url)) } }
                @for (label, text) in fix::lines(is_users.then_some(crash), found) { dt { (label) } dd { (links.text(&text, Some(&found.issue.id))) } }
                @if !found.duplicates.is_empty() { dt { "duplicates" } dd { @for id in &found.duplicates { (links.id(id)) " " } } }
                @for note in &found.notes { dt { "note" } dd.note { (links.text(&prose::note(note), Some(&found.issue.id))) } }
            }
            details {
                summary { "Compare the stacks" }
                @if rows.is_empty() { p.hint { "There are no two stacks to compare." } } @else {
                    table.stacks {
                        thead { tr { th scope="col" { "This crash" } th.mark scope="col" { span.hidden { "Shared" } } th scope="col" { (links.id(&found.seen_in)) } } }
                        tbody {
                            @for StackRow { ours: left, theirs: right, is_shared } in rows {
                                tr.shared[is_shared] { td { (breakable(&left.map(prose::frame).unwrap_or_default())) } td.mark { @if is_shared { "=" } } td { (breakable(&right.map(prose::frame).unwrap_or_default())) } }
                            }
                        }
                    }
                }
                @if let Some(hidden) = hidden { p.hint { (sentence(&hidden)) } }
                p.hint { "Share of the score: " (found.evidence.shares.iter().map(|(name, share)| format!("{name} {:+.0}%", share * 100.0)).collect::<Vec<_>>().join(", ")) }
            }
        }
    }
}
