//! The answer for one log or several: a summary if there is more than one crash, and then each crash.

use kb_crash::Crash;
use kb_index::{Coverage, Filter, KnowledgeBase};
use kb_matcher::Verdict;
use maud::{Markup, html};

use super::cards::{crash_facts, match_card, similar_heading, state};
use super::links::Links;
use super::{breakable, capitalised, drafts, remark, sentence};
use crate::groups;
use crate::logs::Log;
use crate::lookup::{self, Assessment};
use crate::output::{coverage, fix, pattern, prose, trial};
use crate::web::Refusal;
use crate::web::uploads::PASTED;

const MATCHES: usize = 5;
const MAX_ISSUES_IN_FULL: usize = 20;
const MAX_HEADLINE_LENGTH: usize = 160;

/// One of the different crashes.
struct AnsweredCrash {
    crash: Crash,
    assessment: Assessment,
    /// Which logs or lines show it.
    place: String,
}

/// The page's title and content. `logs` show at least one crash.
pub(super) fn of(knowledge: &KnowledgeBase, logs: &[Log], troubles: &[String]) -> Result<(String, Markup), Refusal> {
    let findings = match logs {
        [log] => in_one_log(knowledge, log)?,
        _ => in_several_logs(knowledge, logs)?,
    };
    let (links, is_alone) = (Links::new(knowledge), findings.len() == 1);
    let title = match &findings[..] {
        [only] => heading(&only.assessment).to_owned(),
        all => prose::tally(all.iter().map(|finding| &finding.assessment)),
    };
    let section = |(index, finding)| section(knowledge, finding, index, is_alone, &links);
    let sections: Vec<Markup> =
        findings.iter().take(MAX_ISSUES_IN_FULL).enumerate().map(section).collect::<Result<_, _>>()?;
    let content = html! {
        @if !is_alone { h1 { (title) } }
        @if logs.len() > 1 { p.hint { "From " (prose::count(logs.len() as u64, "log")) ", grouped by bug." } }
        @if !troubles.is_empty() { div.cause { @for trouble in troubles { p { (remark(trouble)) } } } }
        @if !is_alone { (summary(&findings, &links)) }
        @if findings.len() > MAX_ISSUES_IN_FULL {
            p.caveat { "The first " (MAX_ISSUES_IN_FULL) " follow in full, and " (findings.len() - MAX_ISSUES_IN_FULL) " are left out. " code { "kb match" } " shows them all." }
        }
        @for section in sections { (section) }
    };
    Ok((title, content))
}

fn in_one_log(knowledge: &KnowledgeBase, log: &Log) -> Result<Vec<AnsweredCrash>, Refusal> {
    let assessments = lookup::assess(knowledge, log, &Filter::default(), MATCHES)?;
    let finding = |lookup::Distinct { index, occurrences }| {
        let crash: Crash = log.crashes()[index].clone();
        let times = if occurrences > 1 { format!(", {occurrences} times") } else { String::new() };
        let place = format!("{}, line {}{times}", log.name, crash.line);
        AnsweredCrash { crash, assessment: assessments[index].clone(), place }
    };
    Ok(lookup::distinct(log).into_iter().map(finding).collect())
}

fn in_several_logs(knowledge: &KnowledgeBase, logs: &[Log]) -> Result<Vec<AnsweredCrash>, Refusal> {
    let mut bugs = groups::of(logs, Some(knowledge), MATCHES)?;
    // Text beside a file is what the user did last.
    bugs.sort_by_key(|bug| !bug.logs.contains(PASTED));
    let finding = |bug: groups::Bug<'_>| {
        let names = Vec::from_iter(bug.logs).join(", ");
        let place = if bug.times > 1 { format!("{names} ({} times)", bug.times) } else { names };
        Some(AnsweredCrash { crash: bug.crash, assessment: bug.assessment?, place })
    };
    Ok(bugs.into_iter().filter_map(finding).collect())
}

fn heading(assessment: &Assessment) -> &'static str {
    match assessment.answer.verdict {
        Verdict::Known => "A known bug",
        Verdict::Related => "A related bug is on file",
        Verdict::Thin => "Too little to tell",
        Verdict::Unsure => "Not found so far",
        Verdict::New => "Looks new",
    }
}

fn summary(findings: &[AnsweredCrash], links: &Links<'_>) -> Markup {
    html! {
        ol.summary {
            @for (index, AnsweredCrash { crash, assessment, place }) in findings.iter().enumerate() {
                @let headline = breakable(&prose::shorten(&crash.headline(), MAX_HEADLINE_LENGTH));
                @let verdict = assessment.answer.verdict;
                li {
                    span.state.(assessment.answer.verdict.as_str()) { (assessment.answer.verdict.as_str()) }
                    div {
                        @if index < MAX_ISSUES_IN_FULL { a href=(format!("#crash-{index}")) { (headline) } } @else { (headline) }
                        p.meta {
                            span { "In " (place) }
                            @if let Some(found) = assessment.answer.matches.first().filter(|_| matches!(verdict, Verdict::Known | Verdict::Related)) {
                                (links.id(&found.issue.id)) (state(&found.issue))
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The server runs nothing, so it can only give the command.
fn way_out(crash: &Crash, index: usize) -> Markup {
    html! {
        h2 { "Get the build going" }
        @if let Some(command) = trial::command_for(crash) {
            p.hint { "On the machine where it crashed, this looks for an option or a release that builds the file. It comes from the log, so read it first." }
            div.draft { (drafts::copyable("Command", &command, &format!("try-{index}"), None)) }
        } @else {
            p.hint { "On the machine where it crashed, " code { "kb try -- COMMAND" } " runs your compile command, and looks for an option or a release that builds the file." }
        }
    }
}

fn section(
    knowledge: &KnowledgeBase,
    AnsweredCrash { crash, assessment, place }: &AnsweredCrash,
    index: usize,
    is_alone: bool,
    links: &Links<'_>,
) -> Result<Markup, Refusal> {
    let answer = &assessment.answer;
    let shown = answer.worth_reading();
    let theirs = shown.iter().map(|found| knowledge.matched_crash(found)).collect::<Result<Vec<_>, _>>()?;
    let known = answer.known();
    let meaning = std::iter::once(prose::meaning(assessment))
        .chain(known.and_then(|found| Some(format!("is it fixed? {}", capitalised(&fix::outlook(crash, found)?)))));
    let next_step = drafts::next_step(knowledge, crash, assessment, index)?;
    Ok(html! {
        section.crash id=(format!("crash-{index}")) {
            div.verdict.(assessment.answer.verdict.as_str()) {
                @if is_alone { h1 { (heading(assessment)) } } @else { h2 { (index + 1) ". " (heading(assessment)) } }
                p { @for line in meaning { (links.text(&sentence(&line), None)) " " } }
                @for (label, text) in pattern::lines(answer) { p.advice { (links.text(&sentence(&format!("{label}{} {text}", if label == "reported" { "" } else { ":" })), None)) } }
                @for advice in prose::advice(crash, answer) { p.advice { (links.text(&sentence(&advice), None)) } }
                @if let (Coverage::Nothing | Coverage::Part, Some(warning)) = (answer.coverage, coverage::warning(assessment)) { p.advice { (remark(&warning)) } }
                p.advice { "In " (place) "." }
            }
            h2 { "Your crash" }
            (crash_facts(crash, true))
            @if answer.has_nothing_close() { (next_step) }
            (way_out(crash, index))
            @if !shown.is_empty() { (similar_heading()) }
            @for (found, theirs) in shown.iter().zip(&theirs) { (match_card(crash, found, theirs.as_ref(), true, links)) }
            @if !answer.has_nothing_close() { (next_step) }
        }
    })
}
