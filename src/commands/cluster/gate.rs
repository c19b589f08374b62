//! `kb cluster --baseline` and `--write-baseline`

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kb_crash::Limit;
use kb_index::{Answer, Filter, IssueId, KnowledgeBase};
use rayon::prelude::*;
use serde_json::json;

use super::{Context, Exit, Options};
use crate::baseline::{AcceptedBug, Added, Baseline};
use crate::groups::{self, Bug};
use crate::logs::Log;
use crate::output::groups::{TABLE_HEAD, print, print_row, to_json};
use crate::output::terminal::{self, BOLD, field, paint, safe};
use crate::output::{json, markdown, prose};

const THIN: &str = "the log names no function, so it is recognised only in the very same build; `kb match` says how to get a better one";

/// Today's groups, set against a baseline.
struct Standings<'a> {
    new: Vec<&'a Bug<'a>>,
    still_there: Vec<(&'a Bug<'a>, &'a AcceptedBug)>,
    gone: Vec<&'a AcceptedBug>,
}

pub(super) fn write(path: &Path, options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let mut baseline = Baseline::read_or_start(path)?;
    let logs = read_logs(&options.logs, path)?;
    if !logs.iter().all(is_whole) {
        bail!("not every log could be read, so {} was left as it is", path.display());
    }
    let (mut added, mut left_out) = (0, Vec::new());
    for bug in groups::of(&logs, None, 0)? {
        match baseline.add(&bug.crashes)? {
            Added::NewEntry => added += 1,
            Added::ToEarlierEntry => {}
            Added::Nothing => left_out.extend(bug.logs),
        }
    }
    let entries = baseline.entries.len() as u64;
    baseline.write(path)?;
    if context.json {
        json::line(
            out,
            &json!({ "file": path.to_string_lossy(), "added": added, "entries": entries, "left_out": left_out }),
        )?;
    } else {
        writeln!(
            out,
            "added {} to {}, which has {entries}",
            prose::count(added, "crash"),
            safe(&path.to_string_lossy())
        )?;
    }
    out.flush()?;
    if !left_out.is_empty() {
        terminal::warning(&format!(
            "left out, and so still failing: {}\n  with no stack and no word of what was compiled, a crash cannot be told from any other; `kb match` says how to get a better log",
            prose::list(&left_out, 5)
        ));
    }
    Ok(Exit::Found)
}

pub(super) fn check(path: &Path, options: &Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let baseline = Baseline::read(path)?;
    let logs = read_logs(&options.logs, path)?;
    // Without the store the gate is only stricter, so its trouble does not fail a build by itself.
    let knowledge =
        context.knowledge().inspect_err(|error| terminal::warning(&format!("no issues are looked up: {error}")));
    let bugs = groups::of(&logs, knowledge.as_ref().ok(), 1)?;
    let mut comparison = Standings::of(&bugs, &baseline, knowledge.as_ref().ok())?;
    let (has_new, has_failed) = (!comparison.new.is_empty(), !logs.iter().all(is_whole));
    let outcome = format!(
        "{}: {} new, {} still there, {} gone",
        if has_failed {
            "Not every log could be read"
        } else if has_new {
            "Failed"
        } else {
            "Passed"
        },
        comparison.new.len(),
        comparison.still_there.len(),
        comparison.gone.len()
    );
    let summary = groups::summary(&logs, &bugs);
    if options.new {
        (comparison.still_there, comparison.gone) = (Vec::new(), Vec::new());
    }
    if context.json {
        comparison.print_json(out)?;
        out.flush()?;
        terminal::note(&format!("{summary}\n{outcome}"));
    } else if options.markdown {
        writeln!(out, "### {outcome}\n\n{summary}")?;
        comparison.print_markdown(out)?;
    } else {
        comparison.print(out)?;
        writeln!(out, "{summary}\n{}", paint(BOLD, outcome))?;
    }
    out.flush()?;
    let killed: Vec<&String> = logs.iter().filter(|log| log.reading.killed).map(|log| &log.name).collect();
    if !killed.is_empty() {
        terminal::warning(&format!(
            "a compiler was killed, which is no crash and fails nothing here: {}",
            prose::list(&killed, 5)
        ));
    }
    Ok(Exit::of(!has_new, has_failed))
}

/// A folder or an archive with no log in it means that nothing was checked, which must not look like a pass.
fn read_logs(paths: &[PathBuf], baseline: &Path) -> Result<Vec<Log>> {
    let logs = super::read(paths, Some(baseline))?;
    let found = logs.iter().filter(|log| !log.holds_no_file || log.error.is_some());
    let with_logs: HashSet<&Path> = found.flat_map(|log| Path::new(&log.name).ancestors()).collect();
    let is_baseline =
        |path: &Path| path.canonicalize().is_ok_and(|path| baseline.canonicalize().is_ok_and(|own| own == path));
    let is_empty = |path: &&PathBuf| !with_logs.contains(Path::new(&path.display().to_string()));
    if let Some(empty) = paths.iter().filter(is_empty).find(|path| with_logs.is_empty() || !is_baseline(path)) {
        bail!(
            "{} holds no logs, so nothing was checked\n  hidden files and folders are read only when they are named",
            safe(&empty.to_string_lossy())
        );
    }
    Ok(logs)
}

/// Past the limit on crashes, the rest of a log is not read.
fn is_whole(log: &Log) -> bool {
    log.error.is_none() && !log.reading.limits.contains(&Limit::Crashes)
}

fn entries_by_known_issue(baseline: &Baseline, knowledge: &KnowledgeBase) -> Result<BTreeMap<IssueId, Vec<usize>>> {
    let answers_to =
        |entry: &AcceptedBug| entry.crashes().map(|crash| knowledge.answer(crash, &Filter::default(), 1)).collect();
    let answers: Vec<Vec<Answer>> = baseline.entries.par_iter().map(answers_to).collect::<Result<_, _>>()?;
    let mut entries: BTreeMap<IssueId, Vec<usize>> = BTreeMap::new();
    for (index, answers) in answers.iter().enumerate() {
        for found in answers.iter().filter_map(Answer::known) {
            entries.entry(found.issue.id.clone()).or_default().push(index);
        }
    }
    Ok(entries)
}

impl<'a> Standings<'a> {
    fn of(bugs: &'a [Bug<'a>], baseline: &'a Baseline, knowledge: Option<&KnowledgeBase>) -> Result<Self> {
        let mut entries_of: Vec<Vec<usize>> = bugs.par_iter().map(|bug| baseline.entries_of(&bug.crashes)).collect();
        // Another release may crash on one bug in quite another way.
        let issue_of = |bug: &'a Bug<'a>| Some(&bug.assessment.as_ref()?.answer.known()?.issue.id);
        let may_be_accepted =
            bugs.iter().zip(&entries_of).any(|(bug, entries)| entries.is_empty() && issue_of(bug).is_some());
        if let Some(knowledge) = knowledge.filter(|_| may_be_accepted) {
            let by_issue = entries_by_known_issue(baseline, knowledge)?;
            for (bug, entries) in bugs.iter().zip(&mut entries_of).filter(|(_, entries)| entries.is_empty()) {
                entries.extend(issue_of(bug).and_then(|issue| by_issue.get(issue)).into_iter().flatten());
            }
        }
        let (mut new, mut still_there) = (Vec::new(), Vec::new());
        let mut gone: Vec<Option<&AcceptedBug>> = baseline.entries.iter().map(Some).collect();
        for (bug, entries) in bugs.iter().zip(entries_of) {
            match entries.first() {
                Some(&first) => still_there.push((bug, &baseline.entries[first])),
                None => new.push(bug),
            }
            entries.into_iter().for_each(|index| gone[index] = None);
        }
        Ok(Self { new, still_there, gone: gone.into_iter().flatten().collect() })
    }

    fn print_json(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let standing = |word: &str, entry: Option<&AcceptedBug>| {
            let (reason, issue) = entry.map_or((None, None), |entry| (entry.reason.clone(), entry.issue.clone()));
            json!({ "baseline": word, "reason": reason, "issue": issue })
        };
        let new = self.new.iter().map(|bug| json::joined(to_json(bug), &standing("new", None)));
        let still_there =
            self.still_there.iter().map(|(bug, entry)| json::joined(to_json(bug), &standing("present", Some(entry))));
        let gone = self.gone.iter().map(|entry| {
            let group = json!({
                "signature": entry.signature(), "count": 0, "title": entry.title, "logs": [], "example": null,
                "versions": [], "verdict": null, "known": null, "related": null,
            });
            json::joined(group, &standing("gone", Some(entry)))
        });
        new.chain(still_there).chain(gone).try_for_each(|row| json::line(out, &row))
    }

    fn print(&self, out: &mut dyn Write) -> std::io::Result<()> {
        // What fails the build comes last, where a job's log is opened.
        for (position, entry) in self.gone.iter().enumerate() {
            heading(out, position, "Gone, or not built this time")?;
            writeln!(out, "{}", safe(&entry.title))?;
            remarks(entry).iter().try_for_each(|(label, text)| field(out, 2, label, text))?;
            writeln!(out)?;
        }
        for (position, (bug, entry)) in self.still_there.iter().enumerate() {
            heading(out, position, "Still there")?;
            print(out, bug, &remarks(entry))?;
        }
        for (position, bug) in self.new.iter().enumerate() {
            heading(out, position, "New: not in the baseline")?;
            print(out, bug, &Vec::from_iter(bug.is_thin.then_some(("hint", THIN))))?;
        }
        Ok(())
    }

    fn print_markdown(&self, out: &mut dyn Write) -> std::io::Result<()> {
        if !self.new.is_empty() {
            writeln!(out, "\n#### New: not in the baseline\n\n{TABLE_HEAD}")?;
        }
        self.new
            .iter()
            .try_for_each(|bug| print_row(out, bug, &Vec::from_iter(bug.is_thin.then_some(("hint", THIN)))))?;
        if !self.still_there.is_empty() {
            writeln!(out, "\n#### Still there\n\n{TABLE_HEAD}")?;
        }
        self.still_there.iter().try_for_each(|(bug, entry)| print_row(out, bug, &remarks(entry)))?;
        if !self.gone.is_empty() {
            writeln!(out, "\n#### Gone, or not built this time\n")?;
        }
        self.gone.iter().try_for_each(|entry| writeln!(out, "- {}", markdown::code(&entry.title)))
    }
}

fn heading(out: &mut dyn Write, position: usize, text: &str) -> std::io::Result<()> {
    if position == 0 { writeln!(out, "{}\n", paint(BOLD.underline(), text)) } else { Ok(()) }
}

fn remarks(entry: &AcceptedBug) -> Vec<(&'static str, &str)> {
    [("reason", &entry.reason), ("tracked", &entry.issue)]
        .into_iter()
        .filter_map(|(label, text)| Some((label, text.as_deref()?)))
        .collect()
}
