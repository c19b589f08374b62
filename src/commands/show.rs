//! `kb show`

use std::io::Write;

use anyhow::Result;

use super::{Context, Exit};
use crate::output::json::{self, IssueJson};
use crate::output::terminal::{self, DIM, field, paint, safe};
use crate::output::{answer, fix, prose, replay};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb show llvm/llvm-project#75428
  kb show 75428")]
pub struct Options {
    /// An id, a URL, or a number
    id: String,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let knowledge = context.knowledge()?;
    let Some(issue) = knowledge.find(&options.id)? else {
        terminal::note(&format!("{} is not in the store", options.id));
        super::close_with_caveats(&knowledge, out)?;
        return Ok(Exit::NotFound);
    };
    let summary = &issue.summary;
    let (crashes, duplicates, notes) =
        (issue.crashes(), knowledge.duplicates(&summary.id)?, knowledge.notes(&summary.id)?);
    if let Err(shared @ kb_index::Error::SharedUrl { .. }) = knowledge.find_only(&options.id) {
        terminal::note(&shared.to_string());
    }
    if context.json {
        json::line(out, &IssueJson::new(&issue, &crashes, &duplicates, &notes))?;
        return Ok(Exit::Found);
    }
    writeln!(out, "{}", answer::issue_line(summary))?;
    let opened = issue
        .created_at
        .map(|time| time.strftime("%F").to_string())
        .into_iter()
        .chain(issue.author.iter().map(|author| format!("by {author}")));
    let mut headlines: Vec<String> = crashes.iter().map(kb_crash::Crash::headline).collect();
    headlines.dedup();
    let added = issue.added_sightings();
    for (label, values) in [
        ("url", Vec::from_iter(summary.url.clone())),
        ("from", Vec::from_iter(issue.loaded_from.clone())),
        ("opened", vec![opened.collect::<Vec<_>>().join(" ")]),
        ("labels", vec![issue.labels.join(", ")]),
        ("fixed", Vec::from_iter(fix::by_commit(summary))),
        ("fix", Vec::from_iter(fix::url(summary))),
        ("dupe of", summary.status.duplicate_of.iter().map(ToString::to_string).collect()),
        ("dupes", vec![prose::list(&duplicates.iter().map(|duplicate| &duplicate.id).collect::<Vec<_>>(), 50)]),
        ("crash", headlines),
        (
            "your log",
            added.iter().filter(|(_, seen)| seen.loaded_from.is_none()).map(|(crash, _)| crash.headline()).collect(),
        ),
        (
            "log",
            added
                .iter()
                .filter_map(|(crash, seen)| Some(format!("from {}: {}", seen.loaded_from.as_ref()?, crash.headline())))
                .collect(),
        ),
        ("replay", issue.runs.iter().map(|run| replay::run_line(&issue, run)).collect()),
        ("note", notes.iter().map(prose::note).collect()),
    ] {
        values.iter().try_for_each(|value| field(out, 2, label, value))?;
    }
    for (number, text) in std::iter::once(&issue.body).chain(&issue.comments).enumerate() {
        writeln!(out)?;
        if number > 0 {
            writeln!(out, "{}", paint(DIM, format!("--- comment {number}")))?;
        }
        text.lines().try_for_each(|line| writeln!(out, "{}", safe(&line.replace('\t', "    "))))?;
    }
    if issue.is_past_crash_limit() {
        out.flush()?;
        terminal::warning(&prose::crash_limit(&summary.id));
    }
    if knowledge.is_starter() {
        super::close_with_caveats(&knowledge, out)?;
    }
    Ok(Exit::Found)
}
