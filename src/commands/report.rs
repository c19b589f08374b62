//! `kb report`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use kb_index::{Filter, Verdict};
use serde_json::json;

use super::{Context, Status};
use crate::draft::{self, Draft};
use crate::logs::Log;
use crate::lookup;
use crate::output::terminal::{self, safe};
use crate::output::{json, markdown, prose};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb report crash.log
  kb report --new crash.log     draft an issue although the crash looks known

The draft is printed; nothing is ever posted. Exits with 1 if the log shows no crash.")]
pub struct Options {
    /// The log, or -
    log: PathBuf,
    /// Draft a new issue even if the crash is known
    #[arg(long)]
    new: bool,
    /// The repository to file in
    #[arg(long, value_name = "OWNER/REPO", default_value = draft::DEFAULT_REPOSITORY, value_parser = parse_repository)]
    repo: String,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Status> {
    let log = Log::open_one(&options.log)?;
    let Some(crash) = log.crashes().first() else {
        terminal::note(&format!("{}: {}", log.name, log.absence()));
        return Ok(Status::NotFound);
    };
    let knowledge = context.knowledge()?;
    let answer = knowledge.answer(crash, &Filter::default(), 5)?;
    let user = ["USER", "USERNAME"].iter().find_map(|variable| std::env::var(variable).ok());
    let known = answer.matches.first().filter(|_| answer.verdict == Verdict::Known && !options.new);
    let draft = match known {
        Some(found) => Draft::comment(crash, found, knowledge.matched_crash(found)?.as_ref(), user.as_deref()),
        None => Draft::issue(crash, &answer, &options.repo, user.as_deref()),
    };

    if context.json {
        let kind = if known.is_some() { "comment" } else { "issue" };
        let row = json!({ "verdict": answer.verdict.as_str(), "kind": kind, "id": known.map(|found| &found.issue.id), "title": draft.title, "body": draft.body, "url": draft.url });
        json::line(out, &row)?;
        return Ok(Status::Found);
    }
    match (&draft.title, known) {
        (Some(title), _) => writeln!(out, "Title: {}\n", markdown::code(title))?,
        (None, Some(found)) => {
            writeln!(out, "Known as {} ({}). A comment for it:\n", found.issue.id, prose::state(&found.issue.status))?
        }
        (None, None) => {}
    }
    writeln!(out, "{}", draft.body)?;
    if let Some(url) = &draft.url {
        writeln!(out, "---\n{}: {}", if known.is_some() { "Post it at" } else { "File it at" }, safe(url))?;
    }
    out.flush()?;

    let mut notes = prose::advice(crash, &answer);
    notes.extend(known.and_then(|found| prose::outlook(crash, found)));
    notes.extend(known.iter().flat_map(|found| &found.notes).map(|note| format!("your note: {}", note.text)));
    notes.extend((answer.verdict == Verdict::Related).then(|| prose::meaning(&answer)));
    notes.extend(
        (lookup::distinct(&log).len() > 1)
            .then(|| "the log shows several different crashes, and this draft is for the first".to_owned()),
    );
    notes.iter().for_each(|note| terminal::note(note));
    super::close_with_caveats(&knowledge, out)?;
    Ok(Status::Found)
}

fn parse_repository(text: &str) -> Result<String, &'static str> {
    kb_index::IssueId::tracker(text, 1).map(|_| text.to_owned()).ok_or("give OWNER/REPO")
}
