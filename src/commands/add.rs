//! `kb add`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use kb_crash::Crash;
use kb_index::{Filter, Issue, IssueId, Origin, Report, Summary};
use kb_matcher::Verdict;
use rayon::prelude::*;
use serde_json::json;

use super::{Context, Exit};
use crate::logs;
use crate::output::terminal::{self, safe};
use crate::output::{json, markdown, prose};

const MAX_LOG_MIB: u64 = 16;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb add crash.log --to 75428     this log is that issue's crash, so the next like it is known
  kb add crash.log --title 'Our DSP backend on i128' --url https://bugs.example.com/77 --note 'Build with -O1'")]
pub struct Options {
    /// The log, or -
    log: PathBuf,
    /// [default: made from the crash]
    #[arg(long)]
    title: Option<String>,
    /// Where your team tracks it
    #[arg(long)]
    url: Option<String>,
    /// A workaround, shown with every match
    #[arg(long)]
    note: Option<String>,
    /// The stored issue whose crash this is: an id, a URL or a number
    #[arg(long, value_name = "ID", conflicts_with_all = ["title", "url"])]
    to: Option<String>,
    /// Which crash, if the log has different ones: its line, as `kb extract` gives it
    #[arg(long, value_name = "N", requires = "to")]
    line: Option<u64>,
}

pub fn run(options: Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let name = options.log.display();
    let text = logs::whole_text(&options.log, MAX_LOG_MIB).with_context(|| name.to_string())?;
    let crashes = kb_crash::read(&text).crashes;
    let Some(crash) = crashes.first() else { bail!("{name}: no compiler crash found, so there is nothing to add") };
    if let Some(reference) = &options.to {
        let crash = chosen(&crashes, options.line).with_context(|| name.to_string())?;
        return add_to_issue(reference, &text, crash, options.note, context, out);
    }
    if options.url.as_deref().is_some_and(|url| markdown::web_url(url).is_none()) {
        bail!("--url must start with http:// or https://");
    }

    let knowledge = context.knowledge()?;
    let id = IssueId::local(&text);
    let earlier = knowledge.issue(&id)?.filter(|issue| issue.loaded_from.is_none());
    // What an earlier `kb add` stored stays as it is.
    let body = (!earlier.as_ref().is_some_and(Issue::was_added)).then(|| excerpts(&text, &crashes));
    let title = options.title.clone().or(earlier.map(|issue| issue.summary.title)).unwrap_or_else(|| crash.headline());
    let mut report = Report::new(id.clone(), Origin::User);
    (report.title, report.url, report.body) = (options.title, options.url, body);
    let mut writer = context.writer("kb add")?;
    writer.save(vec![report], None)?;
    options.note.map_or(Ok(()), |note| writer.add_note(id.clone(), note))?;
    super::finish(writer)?;

    if context.json {
        json::line(out, &json!({ "id": id, "title": title }))?;
    } else {
        writeln!(out, "added {id}  {}", safe(&title))?;
    }
    Ok(Exit::Found)
}

/// The lines of each different crash, and nothing else of the build's output.
fn excerpts(log: &str, crashes: &[Crash]) -> String {
    let firsts = kb_matcher::first_occurrences(crashes).into_iter().enumerate().filter(|(index, first)| index == first);
    // One more than matching uses, so that an issue over the limit is still reported as such.
    let distinct: Vec<&Crash> = firsts.map(|(index, _)| &crashes[index]).take(Issue::MAX_MATCHED_CRASHES + 1).collect();
    let excerpts: Vec<String> = distinct.par_iter().map(|crash| kb_crash::excerpt(log, crash)).collect();
    let signatures = |crashes: Vec<&Crash>| crashes.into_iter().map(Crash::signature).collect::<Vec<_>>();
    let close_together = excerpts.join("\n");
    let stay_apart = signatures(kb_crash::read(&close_together).crashes.iter().collect()) == signatures(distinct);
    if stay_apart { close_together } else { excerpts.join(logs::BETWEEN_LOGS) }
}

/// A wrong choice would make another bug `known`, so nothing is guessed.
fn chosen(crashes: &[Crash], line: Option<u64>) -> Result<&Crash> {
    let groups = kb_matcher::cluster(&crashes.iter().collect::<Vec<_>>());
    let mut lines: Vec<u64> = groups.iter().map(|group| crashes[group.members[0]].line).collect();
    lines.sort_unstable();
    let listed = prose::list(&lines, 10);
    let line = match (line, &lines[..]) {
        (Some(line), _) | (None, &[line]) => line,
        (None, _) => bail!("it has different crashes, at lines {listed}\n  choose one with --line"),
    };
    let crash = crashes.iter().find(|crash| crash.line == line);
    let crash = crash.with_context(|| format!("no crash starts at line {line}\n  there is one at {listed}"))?;
    if !kb_matcher::compare(crash, crash).sameness.is_same() {
        bail!("it says too little to be recognised again\n  `kb match` tells how to get a log that says more");
    }
    Ok(crash)
}

fn add_to_issue(
    reference: &str,
    log: &str,
    crash: &Crash,
    note: Option<String>,
    context: &Context,
    out: &mut dyn Write,
) -> Result<Exit> {
    let Summary { id, title, .. } = context.stored_issue(reference)?.summary;
    let mut writer = context.writer("kb add")?;
    writer.add_log(&id, log, crash)?;
    note.map_or(Ok(()), |note| writer.add_note(id.clone(), note))?;
    super::finish(writer)?;
    if context.json {
        json::line(out, &json!({ "id": id, "title": title }))?;
    } else {
        writeln!(out, "added the log to {id}  {}\n`kb forget --logs '{id}'` takes that back", safe(&title))?;
    }
    let answer = context.knowledge()?.answer(crash, &Filter::default(), 1)?;
    if answer.verdict != Verdict::Known {
        out.flush()?;
        terminal::warning("the same crash was added to another issue too, so it is known as neither");
    }
    Ok(Exit::Found)
}
