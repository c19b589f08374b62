//! `kb cluster`

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use kb_crash::Crash;
use kb_index::{Answer, Filter, Group, KnowledgeBase, Match, Verdict};
use rayon::prelude::*;
use serde_json::json;

use super::{Context, Status};
use crate::logs::{self, Log};
use crate::lookup;
use crate::output::json::{self, MatchJson};
use crate::output::terminal::{self, BOLD, field, paint, safe};
use crate::output::{answer, markdown, prose};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb cluster logs/
  kb cluster --new logs/          only the bugs that nobody has reported
  kb cluster --markdown logs/ >> \"$GITHUB_STEP_SUMMARY\"")]
pub struct Options {
    /// Files, folders, or -
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// Only groups that are not known
    #[arg(long)]
    new: bool,
    /// Print Markdown, as for a CI job's summary
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

/// One bug, and the logs that show it.
struct Bug<'a> {
    /// The crash that says most, with the newest version seen.
    crash: Crash,
    signature: String,
    logs: BTreeSet<&'a str>,
    smallest: &'a str,
    versions: Vec<&'a str>,
    answer: Answer,
}

pub fn run(options: &Options, context: &Context, out: &mut dyn Write) -> Result<Status> {
    let mut logs: Vec<Log> = Vec::new();
    logs::each(
        &options.logs,
        |_| (),
        |log, ()| {
            log.report_trouble();
            logs.push(log);
            Ok(())
        },
    )?;
    logs.sort_by(|a, b| a.name.cmp(&b.name));
    logs.dedup_by(|a, b| a.name == b.name);
    let (owners, crashes): (Vec<&Log>, Vec<&Crash>) = logs
        .iter()
        .flat_map(|log| lookup::distinct(log).into_iter().map(move |first| (log, &log.crashes()[first.index])))
        .unzip();

    let knowledge = context.knowledge()?;
    let mut bugs = kb_index::cluster(&crashes)
        .par_iter()
        .map(|group| Bug::new(group, &owners, &crashes, &knowledge))
        .collect::<Result<Vec<_>>>()?;
    let order = |bug: &Bug<'_>| (std::cmp::Reverse(bug.logs.len()), bug.answer.verdict == Verdict::Thin);
    bugs.sort_by(|a, b| (order(a), &a.signature, &a.logs).cmp(&(order(b), &b.signature, &b.logs)));
    let summary = summary(&logs, &bugs);
    bugs.retain(|bug| !options.new || bug.answer.verdict != Verdict::Known);

    if context.json {
        bugs.iter().try_for_each(|bug| json::line(out, &bug.to_json()))?;
        out.flush()?;
        terminal::note(&summary);
    } else if options.markdown {
        writeln!(out, "{summary}\n\n| Logs | Crash | Versions | Verdict | Smallest example |\n|---|---|---|---|---|")?;
        bugs.iter().try_for_each(|bug| bug.print_row(out))?;
    } else {
        bugs.iter().try_for_each(|bug| bug.print(out))?;
        writeln!(out, "{summary}")?;
    }
    if !crashes.is_empty() {
        super::close_with_caveats(&knowledge, out)?;
    }
    Ok(Status::of(true, logs.iter().any(|log| log.error.is_some())))
}

fn summary(logs: &[Log], bugs: &[Bug<'_>]) -> String {
    let without_crash =
        |holds: fn(&Log) -> bool| logs.iter().filter(|log| log.crashes().is_empty() && holds(log)).count();
    let with_verdict = |verdict| bugs.iter().filter(|bug| bug.answer.verdict == verdict).count();
    format!(
        "{}: {} with a crash, in {} ({} known, {} thin); {} with no crash, {} killed, {} unreadable",
        prose::count(logs.len() as u64, "log"),
        indicatif::HumanCount((logs.len() - without_crash(|_| true)) as u64),
        prose::count(bugs.len() as u64, "group"),
        with_verdict(Verdict::Known),
        with_verdict(Verdict::Thin),
        without_crash(|log| log.error.is_none() && !log.reading.killed),
        without_crash(|log| log.error.is_none() && log.reading.killed),
        without_crash(|log| log.error.is_some()),
    )
}

impl<'a> Bug<'a> {
    fn new(group: &Group, owners: &[&'a Log], crashes: &[&'a Crash], knowledge: &KnowledgeBase) -> Result<Self> {
        let logs = || group.members.iter().map(|&member| owners[member]);
        let mut versions: Vec<&str> =
            group.members.iter().filter_map(|&member| crashes[member].version.as_deref()).collect();
        versions.sort_by_key(|version| {
            (version.split('.').map(|number| number.parse::<u32>().ok()).collect::<Vec<_>>(), *version)
        });
        versions.dedup();
        // A fix that predates any of these compilers has not fixed the group.
        let mut crash = crashes[group.members[0]].clone();
        crash.version = versions.last().map(|&newest| newest.to_owned());
        Ok(Self {
            answer: knowledge.answer(&crash, &Filter::default(), 1)?,
            signature: crash.signature(),
            crash,
            logs: logs().map(|log| log.name.as_str()).collect(),
            smallest: logs().min_by_key(|log| (log.bytes, &log.name)).map_or("", |log| &log.name),
            versions,
        })
    }

    /// The match worth naming.
    fn issue(&self) -> Option<&Match> {
        self.answer.matches.first().filter(|_| matches!(self.answer.verdict, Verdict::Known | Verdict::Related))
    }

    fn to_json(&self) -> serde_json::Value {
        let issue = |verdict| {
            self.issue().filter(|_| self.answer.verdict == verdict).map(|found| MatchJson::new(&self.crash, found))
        };
        json!({
            "signature": self.signature, "count": self.logs.len(), "title": self.crash.headline(), "logs": self.logs,
            "example": self.smallest, "versions": self.versions, "verdict": self.answer.verdict.as_str(),
            "known": issue(Verdict::Known), "related": issue(Verdict::Related),
        })
    }

    fn print(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let verdict = paint(terminal::verdict_style(self.answer.verdict), self.answer.verdict.as_str());
        writeln!(
            out,
            "{}  {verdict}  {}",
            paint(BOLD, prose::count(self.logs.len() as u64, "log")),
            safe(&self.crash.headline())
        )?;
        if let Some(found) = self.issue() {
            writeln!(out, "  {}{}", paint(terminal::DIM, "issue     "), answer::issue_line(&found.issue))?;
            field(out, 2, "", found.issue.url.as_deref().unwrap_or_default())?;
            field(out, 2, "", &prose::outlook(&self.crash, found).unwrap_or_default())?;
            found.notes.iter().try_for_each(|note| field(out, 2, "note", &note.text))?;
        }
        field(out, 2, "signature", &self.signature)?;
        field(out, 2, "versions", &self.versions.join(", "))?;
        field(out, 2, "smallest", self.smallest)?;
        field(
            out,
            2,
            "others",
            &prose::list(&self.logs.iter().filter(|name| **name != self.smallest).collect::<Vec<_>>(), 3),
        )?;
        writeln!(out)
    }

    fn print_row(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let issue = self
            .issue()
            .map(|found| format!(": {}, {}", markdown::link(&found.issue), prose::state(&found.issue.status)))
            .unwrap_or_default();
        let (crash, versions) = (markdown::cell(&self.crash.headline()), self.versions.join(", "));
        writeln!(
            out,
            "| {} | {crash}<br>`{}` | {versions} | {}{issue} | {} |",
            self.logs.len(),
            self.signature,
            self.answer.verdict.as_str(),
            markdown::cell(self.smallest)
        )
    }
}
