//! `kb report`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use kb_crash::{Crash, Scanner};
use kb_index::{Filter, KnowledgeBase, Match};
use kb_matcher::Verdict;
use serde_json::json;

use super::online::{self, OnlineOptions, Warnings};
use super::{Context, Exit};
use crate::draft::{Draft, DraftOptions, Plan};
use crate::logs::Log;
use crate::lookup::{self, Assessment};
use crate::output::json::CoverageJson;
use crate::output::terminal::{self, BOLD, field, paint, safe};
use crate::output::{answer, coverage, fix, json, markdown, prose};

const MATCHES: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb report crash.log
  kb report --online crash.log  search all of GitHub's issues first
  kb report --new crash.log     draft an issue although the crash looks known

The draft is printed; nothing is ever posted. Exits with 1 if the log shows no crash.")]
pub struct Options {
    /// The log, or -
    log: PathBuf,
    /// Draft a new issue even if the crash is known or fixed, or the log says little
    #[arg(long)]
    new: bool,
    /// The repository to file in [default: where the log says to report]
    #[arg(long, value_name = "OWNER/REPO", value_parser = parse_repository)]
    repo: Option<String>,
    #[command(flatten)]
    online: OnlineOptions,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let log = Log::open_one(&options.log, Scanner::quoting())?;
    if log.crashes().is_empty() {
        terminal::note(&format!("{}: {}", log.name, log.absence()));
        return Ok(Exit::NotFound);
    }
    let knowledge = context.knowledge()?;
    let user = crate::draft::own_user_name();
    let chosen = DraftOptions { is_new: options.new, repository: options.repo.as_deref(), user: user.as_deref() };
    let distinct = lookup::distinct(&log);
    let (mut online, mut warnings) = (options.online.start()?, Warnings::default());
    for (position, &lookup::Distinct { index, .. }) in distinct.iter().enumerate() {
        let crash = &log.crashes()[index];
        let assessment = match &mut online {
            Some(online) => online.assess(&knowledge, crash, &Filter::default(), MATCHES)?,
            None => Assessment::offline(&knowledge, crash, &Filter::default(), MATCHES)?,
        };
        let plan = Plan::of(crash, &assessment.answer, chosen);
        if context.json {
            warnings.say(std::slice::from_ref(&assessment), online::to_stderr)?;
            json::line(out, &to_json(crash, &assessment, &plan, &knowledge, chosen)?)?;
            continue;
        }
        warnings.say(std::slice::from_ref(&assessment), |warning| answer::warning(out, warning))?;
        if distinct.len() > 1 {
            let heading = format!("=== Crash {} of {}, at line {}", position + 1, distinct.len(), crash.line);
            writeln!(out, "{}{}\n", if position > 0 { "\n" } else { "" }, paint(BOLD, heading))?;
        }
        print_coverage(out, &log, crash, &assessment, &plan)?;
        print(out, crash, &assessment, &plan, &knowledge, chosen)?;
    }
    if !context.json {
        warnings.close(&knowledge, out)?;
    }
    Ok(Exit::Found)
}

fn print_coverage(
    out: &mut dyn Write,
    log: &Log,
    crash: &Crash,
    assessment: &Assessment,
    plan: &Plan<'_>,
) -> Result<()> {
    let lines = coverage::lines("report", log, crash, assessment);
    if assessment.is_partial() && matches!(plan, Plan::File(_)) {
        writeln!(out, "{}", paint(BOLD, "Do not file this yet: it may well be known."))?;
    }
    lines.iter().try_for_each(|(label, value)| field(out, 2, label, value))?;
    Ok(if lines.is_empty() { Ok(()) } else { writeln!(out) }?)
}

fn to_json(
    crash: &Crash,
    assessment @ Assessment { answer, .. }: &Assessment,
    plan: &Plan<'_>,
    knowledge: &KnowledgeBase,
    chosen: DraftOptions<'_>,
) -> Result<serde_json::Value> {
    let known = answer.known().filter(|_| !chosen.is_new);
    let (kind, title, body, url) = match plan {
        Plan::File(draft) => ("issue", draft.title.clone(), draft.body.clone(), draft.url.clone()),
        Plan::Comment(found) => {
            let draft = Draft::comment(crash, found, assessment.matched_crash(knowledge, found)?.as_ref(), chosen.user);
            ("comment", None, draft.body, draft.url)
        }
        Plan::Advise { .. } => ("advice", None, String::new(), known.and_then(|found| found.issue.url.clone())),
    };
    let advice = match plan {
        Plan::Advise { steps, .. } => steps.clone(),
        Plan::File(draft) => prose::advice(crash, answer).into_iter().chain(draft.where_to_file()).collect(),
        Plan::Comment(_) => prose::advice(crash, answer),
    };
    let advice: Vec<String> = advice.into_iter().chain(coverage::warning(assessment)).collect();
    Ok(json::joined(
        json!({
            "verdict": answer.verdict.as_str(), "kind": kind, "id": known.map(Match::live_id),
            "title": title, "body": body, "url": url, "line": crash.line, "advice": advice,
        }),
        &CoverageJson::new(crash, assessment),
    ))
}

fn print(
    out: &mut dyn Write,
    crash: &Crash,
    assessment @ Assessment { answer, .. }: &Assessment,
    plan: &Plan<'_>,
    knowledge: &KnowledgeBase,
    chosen: DraftOptions<'_>,
) -> Result<()> {
    let known = answer.known();
    let mut notes = prose::advice(crash, answer);
    match plan {
        Plan::File(draft) => {
            writeln!(out, "Title: {}\n\n{}", markdown::code(draft.title.as_deref().unwrap_or_default()), draft.body)?;
            let lead = if assessment.is_partial() { "For when you have searched, the form" } else { "File it at" };
            let place = draft.url.as_ref().map(|url| format!("{lead}: {url}")).or_else(|| draft.where_to_file());
            writeln!(out, "---\n{}", safe(&place.unwrap_or_default()))?;
            notes.extend((answer.verdict == Verdict::Related).then(|| prose::meaning(assessment)));
            notes.extend(
                crash
                    .reproducers
                    .iter()
                    .map(|path| {
                        format!("attach {path}; read it first, since it may hold your source, folders and command line")
                    })
                    .take(1),
            );
        }
        Plan::Comment(found) => {
            let draft = Draft::comment(crash, found, assessment.matched_crash(knowledge, found)?.as_ref(), chosen.user);
            let known_as = prose::live_issue(found);
            let state = if found.is_closed_duplicate() {
                String::new()
            } else {
                format!(" ({})", prose::state(&found.issue.status))
            };
            writeln!(out, "Known as {known_as}{state}. A comment for it:\n\n{}", draft.body)?;
            draft.url.iter().try_for_each(|url| writeln!(out, "---\nPost it at: {}", safe(url)))?;
        }
        Plan::Advise { heading, steps } => {
            writeln!(out, "{}", paint(BOLD, heading))?;
            field(out, 2, "crash", &crash.headline())?;
            steps.iter().try_for_each(|advice| field(out, 2, "", advice))?;
            field(out, 2, "issue", known.and_then(|found| found.issue.url.as_deref()).unwrap_or_default())?;
            field(out, 2, "fix", &known.and_then(|found| fix::url(&found.issue)).unwrap_or_default())?;
            field(out, 2, "or", "`kb report --new` drafts an issue all the same")?;
            notes.clear();
        }
    }
    out.flush()?;
    notes.extend(
        known.iter().flat_map(|found| &found.notes).map(|note| {
            if note.loaded_from.is_some() { prose::note(note) } else { format!("your note: {}", note.text) }
        }),
    );
    notes.iter().for_each(|note| terminal::note(note));
    Ok(())
}

fn parse_repository(text: &str) -> Result<String, &'static str> {
    kb_index::IssueId::tracker(text, 1).map(|_| text.to_owned()).ok_or("give OWNER/REPO")
}
