//! What to do about a crash: the same report, comment or advice that `kb report` gives.

use kb_crash::Crash;
use kb_index::KnowledgeBase;

use maud::{Markup, html};

use super::remark;
use crate::draft::{Draft, DraftOptions, Plan};
use crate::lookup::Assessment;
use crate::output::{coverage, markdown, prose};
use crate::web::Refusal;

/// Nothing, where the verdict's own advice is all there is to say. `index` tells the page's drafts apart.
pub(super) fn next_step(
    knowledge: &KnowledgeBase,
    crash: &Crash,
    assessment: &Assessment,
    index: usize,
) -> Result<Markup, Refusal> {
    Ok(match Plan::of(crash, &assessment.answer, DraftOptions::default()) {
        Plan::Comment(found) => {
            let draft = Draft::comment(crash, found, knowledge.matched_crash(found)?.as_ref(), None);
            html! { h2 { "Add a comment, if you have something new" } (form(&draft, index)) }
        }
        Plan::File(draft) if assessment.is_partial() => html! {
            h2 { "Search the whole tracker first" }
            @if let Some(link) = coverage::search_link(crash, assessment) {
                p { a.button.primary href=(link) rel="noreferrer" { "Search the tracker for this crash" } }
            }
            details { summary { "A draft, for when that finds nothing" } (form(&draft, index)) }
        },
        Plan::File(draft) => html! {
            h2 { @if assessment.answer.has_nothing_close() { "Report it" } @else { "If it is none of these, report it" } }
            (form(&draft, index))
        },
        Plan::Advise { heading, steps } if steps != prose::advice(crash, &assessment.answer) => {
            html! { h2 { (heading) } @for line in &steps { p { (remark(line)) } } }
        }
        Plan::Advise { .. } => Markup::default(),
    })
}

fn form(draft: &Draft, index: usize) -> Markup {
    let title_id = format!("title-{index}");
    let destination = match (&draft.title, draft.is_prefilled) {
        (None, _) => "Open the issue",
        (_, true) => "Open a prefilled report",
        (_, false) => "Open the tracker",
    };
    html! {
        div.card.draft {
            @if let Some(title) = &draft.title {
                label for=(title_id) { "Title" }
                input id=(title_id) type="text" readonly value=(title);
            }
            (copyable(if draft.title.is_some() { "Report" } else { "Comment" }, &draft.body, &format!("body-{index}"), draft.url.as_deref().map(|url| (destination, url))))
            @if let Some(place) = draft.where_to_file() { p { (place) } }
            p.hint { "Folders and most options are left out; file and function names are not. Nothing is posted until you submit it." }
        }
    }
}

/// A text, a button to copy it, and a link to where it goes.
pub(super) fn copyable(label: &str, text: &str, id: &str, link: Option<(&str, &str)>) -> Markup {
    let is_one_line = text.lines().count() == 1;
    html! {
        label for=(id) { (label) }
        textarea id=(id) rows=(if is_one_line { 3 } else { 12 }) wrap=[(!is_one_line).then_some("off")] readonly { (text) }
        div.actions {
            @if let Some((words, Some(url))) = link.map(|(words, url)| (words, markdown::web_url(url))) {
                a.button.primary href=(url) rel="noreferrer" { (words) }
            }
            button type="button" data-copy=(id) hidden { "Copy the " (label.to_lowercase()) }
        }
    }
}
