//! The results of one `kb replay`, for people.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use kb_index::{Issue, IssueId};
use kb_matcher::Outcome;
use kb_runner::{Conclusion, Replay};

use super::replay::{command, compiler, detail, words_for};
use super::terminal::{BOLD, field, paint};
use super::{answer, prose};

/// Up to this many issues are each shown in full.
const MAX_ISSUES_IN_FULL: usize = 10;
const CELL_WIDTH: usize = 19;

#[derive(Default)]
pub struct ReplaySummary {
    rows: Vec<Row>,
}

struct Row {
    issue: kb_index::Summary,
    group: Heading,
    details: Vec<(&'static str, String)>,
    compiler: Option<String>,
    version: Option<String>,
    was_stored: bool,
    has_unfetched_link: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Heading {
    Ran(Conclusion),
    NoTool(String),
    NoReproducer,
}

impl ReplaySummary {
    pub fn add(&mut self, issue: &Issue, replayed: Replay) {
        let group = match &replayed {
            Replay::Ran(run) | Replay::Stored(run) => Heading::Ran(Conclusion::of(issue, run)),
            Replay::NoTool(tool) => Heading::NoTool(tool.clone()),
            Replay::NoReproducer => Heading::NoReproducer,
        };
        let run = replayed.run();
        let details = run.map(|run| {
            let label = match run.outcome {
                Outcome::Crash => "crash",
                Outcome::Clean => "compiled",
                Outcome::Error | Outcome::Timeout => "error",
            };
            vec![
                ("compiler", compiler(run)),
                ("command", prose::shorten(&command(run), 400)),
                (label, detail(run).unwrap_or_default()),
            ]
        });
        let lacks_code = matches!(group, Heading::NoReproducer | Heading::Ran(Conclusion::Error));
        self.rows.push(Row {
            issue: issue.summary.clone(),
            group,
            details: details.unwrap_or_default(),
            compiler: run.map(compiler),
            version: run.and_then(|run| run.build.version.clone()),
            was_stored: matches!(replayed, Replay::Stored(_)),
            has_unfetched_link: lacks_code && !kb_importers::unfetched_links(issue).is_empty(),
        });
    }

    /// The issues that a triager can act on, group by group, and then every group's size.
    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut groups: BTreeMap<&Heading, Vec<&Row>> = BTreeMap::new();
        self.rows.iter().for_each(|row| groups.entry(&row.group).or_default().push(row));
        let is_few = self.rows.len() <= MAX_ISSUES_IN_FULL;
        for (group, rows) in
            groups.iter().filter(|(group, _)| is_few || ***group <= Heading::Ran(Conclusion::NoLongerCrashes))
        {
            writeln!(out, "{}", paint(BOLD, group.text()))?;
            for row in rows {
                writeln!(out, "  {}", answer::issue_line(&row.issue))?;
                row.details.iter().filter(|_| is_few).try_for_each(|(label, value)| field(out, 4, label, value))?;
            }
            writeln!(out)?;
        }
        if self.rows.len() > 1 {
            let compilers: BTreeSet<&String> = self.rows.iter().filter_map(|row| row.compiler.as_ref()).collect();
            let with = if compilers.is_empty() {
                String::new()
            } else {
                format!(", with {}", prose::list(&Vec::from_iter(compilers), 8))
            };
            writeln!(out, "{}{}", prose::count(self.rows.len() as u64, "issue"), super::terminal::safe(&with))?;
            groups.iter().try_for_each(|(group, rows)| writeln!(out, "  {:>6}  {}", rows.len(), group.text()))?;
        }
        let count = |holds: fn(&Row) -> bool| self.rows.iter().filter(|row| holds(row)).count() as u64;
        if let stored @ 1.. = count(|row| row.was_stored) {
            writeln!(
                out,
                "{} not run again: the build and the reproducer are the same",
                prose::count(stored, "issue")
            )?;
        }
        if let linked @ 1.. = count(|row| row.has_unfetched_link) {
            writeln!(
                out,
                "--fetch would follow the Compiler Explorer links of {} that could not be compiled",
                prose::count(linked, "issue")
            )?;
        }
        Ok(())
    }
}

/// One row for each issue, and one column for each of `summaries`, which are of the same issues on different releases.
pub fn print_by_release(summaries: &[ReplaySummary], out: &mut dyn Write) -> io::Result<()> {
    let mut by_issue: BTreeMap<&IssueId, Vec<&Row>> = BTreeMap::new();
    for row in summaries.iter().flat_map(|summary| &summary.rows) {
        by_issue.entry(&row.issue.id).or_default().push(row);
    }
    let id_width = by_issue.keys().map(|id| id.as_str().len()).max().unwrap_or(0);
    let mut line = |id: &str, cells: Vec<String>| {
        let cells: String = cells.iter().map(|cell| format!("  {cell:CELL_WIDTH$}")).collect();
        writeln!(out, "{id:id_width$}{}", super::terminal::safe(cells.trim_end()))
    };
    let release =
        |summary: &ReplaySummary| summary.rows.iter().find_map(|row| row.version.clone()).unwrap_or("?".to_owned());
    line("", summaries.iter().map(release).collect())?;
    by_issue.retain(|_, rows| rows.iter().any(|row| row.group != Heading::NoReproducer));
    for (id, rows) in &by_issue {
        line(id.as_str(), rows.iter().map(|row| row.group.name()).collect())?;
    }
    writeln!(out)?;
    let seen: BTreeSet<&Heading> = by_issue.values().flatten().map(|row| &row.group).collect();
    seen.iter().try_for_each(|heading| writeln!(out, "{:CELL_WIDTH$}  {}", heading.name(), heading.text()))?;
    let without_code = summaries.first().map_or(0, |summary| summary.rows.len()) - by_issue.len();
    if without_code > 0 {
        writeln!(out, "no reproducer found in {}", prose::count(without_code as u64, "issue"))?;
    }
    Ok(())
}

impl Heading {
    fn name(&self) -> String {
        match self {
            Self::Ran(conclusion) => words_for(*conclusion).0.to_owned(),
            Self::NoTool(tool) => format!("no {tool}"),
            Self::NoReproducer => "no reproducer".to_owned(),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Ran(conclusion) => words_for(*conclusion).1.to_owned(),
            Self::NoTool(tool) => format!("needs {tool}, which was not found"),
            Self::NoReproducer => "no reproducer found".to_owned(),
        }
    }
}
