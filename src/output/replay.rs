//! What runs of reproducers came to, in words and in JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use jiff::Timestamp;
use kb_crash::Crash;
use kb_importers::replay::{self, Replayed};
use kb_index::{Answer, Conclusion, Issue, IssueId, KnowledgeBase, Match, Outcome, Place, Run, Verdict};
use kb_matcher::Finding;
use serde::Serialize;

use super::terminal::{BOLD, field, paint};
use super::{answer, prose};

/// Up to this many issues are each shown in full.
const MOST_IN_FULL: usize = 10;

/// The results of one `kb replay`, for people.
#[derive(Default)]
pub struct Summary {
    rows: Vec<Row>,
}

struct Row {
    issue: kb_index::Summary,
    group: Group,
    details: Vec<(&'static str, String)>,
    compiler: Option<String>,
    was_stored: bool,
    has_unfetched_link: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Ran(Conclusion),
    NoTool(String),
    NoReproducer,
}

#[derive(Serialize)]
pub struct ReplayJson<'a> {
    id: &'a IssueId,
    #[serde(flatten)]
    run: RunJson<'a>,
    /// The run was in the store already.
    skipped: bool,
}

#[derive(Default, Serialize)]
pub struct RunJson<'a> {
    outcome: &'static str,
    compiler: Option<String>,
    command: Option<String>,
    same_crash: Option<bool>,
    conclusion: Option<&'static str>,
    detail: Option<String>,
    build: Option<&'a str>,
    ran_at: Option<Timestamp>,
    source: Option<&'a str>,
}

impl Summary {
    pub fn add(&mut self, issue: &Issue, replayed: Replayed) {
        let group = match &replayed {
            Replayed::Ran(run) | Replayed::Stored(run) => Group::Ran(issue.conclusion(run)),
            Replayed::NoTool(tool) => Group::NoTool(tool.clone()),
            _ => Group::NoReproducer,
        };
        let run = run_of(&replayed);
        let details = run.map(|run| {
            let label = if run.outcome == Outcome::Crash { "crash" } else { "error" };
            vec![
                ("compiler", compiler(run)),
                ("command", prose::shorten(&command(run), 400)),
                (label, detail(run).unwrap_or_default()),
            ]
        });
        let lacks_code = matches!(group, Group::NoReproducer | Group::Ran(Conclusion::Error));
        self.rows.push(Row {
            issue: issue.summary.clone(),
            group,
            details: details.unwrap_or_default(),
            compiler: run.map(compiler),
            was_stored: matches!(replayed, Replayed::Stored(_)),
            has_unfetched_link: lacks_code && !replay::unfetched_links(issue).is_empty(),
        });
    }

    /// The issues that a triager can act on, group by group, and then every group's size.
    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut groups: BTreeMap<&Group, Vec<&Row>> = BTreeMap::new();
        self.rows.iter().for_each(|row| groups.entry(&row.group).or_default().push(row));
        let is_few = self.rows.len() <= MOST_IN_FULL;
        for (group, rows) in
            groups.iter().filter(|(group, _)| is_few || ***group <= Group::Ran(Conclusion::NoLongerCrashes))
        {
            writeln!(out, "{}", paint(BOLD, group.heading()))?;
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
            groups.iter().try_for_each(|(group, rows)| writeln!(out, "  {:>6}  {}", rows.len(), group.heading()))?;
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

impl Group {
    fn heading(&self) -> String {
        match self {
            Self::Ran(conclusion) => words_for(*conclusion).1.to_owned(),
            Self::NoTool(tool) => format!("needs {tool}, which was not found"),
            Self::NoReproducer => "no reproducer found".to_owned(),
        }
    }
}

impl<'a> ReplayJson<'a> {
    pub fn new(issue: &'a Issue, replayed: &'a Replayed) -> Self {
        let run = match replayed {
            Replayed::Ran(run) | Replayed::Stored(run) => RunJson::new(issue, run),
            Replayed::NoTool(tool) => RunJson { outcome: "no-tool", detail: Some(tool.clone()), ..RunJson::default() },
            _ => RunJson { outcome: "no-reproducer", ..RunJson::default() },
        };
        Self { id: &issue.summary.id, run, skipped: matches!(replayed, Replayed::Stored(_)) }
    }
}

impl<'a> RunJson<'a> {
    pub fn new(issue: &Issue, run: &'a Run) -> Self {
        let conclusion = issue.conclusion(run);
        Self {
            outcome: run.outcome.as_str(),
            compiler: Some(compiler(run)),
            command: Some(command(run)),
            same_crash: conclusion.is_same_crash(),
            conclusion: Some(words_for(conclusion).0),
            detail: detail(run),
            build: Some(&run.compiler.build),
            ran_at: Some(run.ran_at),
            source: run.loaded_from.as_deref(),
        }
    }
}

/// `clang 19.1.7: still crashes ([clang] Crash in Sema::BuildUsingShadowDecl)`
pub fn run_line(issue: &Issue, run: &Run) -> String {
    format!("{}: {}", compiler(run), run_result(issue, run))
}

pub fn run_result(issue: &Issue, run: &Run) -> String {
    let detail = detail(run).map(|detail| format!(" ({detail})")).unwrap_or_default();
    let source = run.loaded_from.as_ref().map(|source| format!("; from {source}")).unwrap_or_default();
    format!("{}{detail}{source}", words_for(issue.conclusion(run)).1)
}

/// `clang 16.0.6, clang 19.1.7: still crashes`
pub fn runs_by_conclusion(issue: &Issue) -> Vec<String> {
    let mut compilers: BTreeMap<Conclusion, Vec<String>> = BTreeMap::new();
    issue.runs.iter().for_each(|run| compilers.entry(issue.conclusion(run)).or_default().push(compiler(run)));
    compilers
        .into_iter()
        .map(|(conclusion, names)| format!("{}: {}", prose::list(&names, 8), words_for(conclusion).1))
        .collect()
}

/// What the match's reproducer does on the compiler that printed `crash`.
pub fn on_your_compiler(crash: &Crash, found: &Match) -> Option<String> {
    let is_same_build = found.evidence.findings.contains(&Finding::SameAddresses);
    let counted = found.sighting.as_ref().filter(|sighting| matches!(sighting.place, Place::Replay | Place::Starter));
    if let Some(sighting) =
        counted.filter(|sighting| is_same_build || is_your_version(crash, sighting.version.as_deref()))
    {
        let how = if found.is_same_crash { "the same way" } else { "differently" };
        let compiler = prose::compiler_named(sighting.tool.as_deref(), sighting.version.as_deref());
        return Some(format!("this issue's reproducer crashes {how} on your {compiler}"));
    }
    let run = found.runs.iter().find(|run| is_your_version(crash, run.version.as_deref()))?;
    let compiler = prose::compiler_named(Some(&run.tool), run.version.as_deref());
    match run.outcome {
        Outcome::Clean => Some(format!("this issue's reproducer compiles on your {compiler}")),
        Outcome::Crash => Some(format!("this issue's reproducer crashes differently on your {compiler}")),
        _ => None,
    }
}

/// The command that would check an uncertain answer, if the log's compiler is on this machine.
pub fn suggestion(
    crash: &Crash,
    answer: &Answer,
    knowledge: &KnowledgeBase,
) -> Result<Option<String>, kb_index::Error> {
    let is_uncertain = answer.verdict != Verdict::Known && !knowledge.is_starter();
    let Some(folder) = is_uncertain.then(|| replay::folder_of_compiler(crash)).flatten() else { return Ok(None) };
    let mut words = vec!["kb", "replay", "--llvm", folder.to_str().unwrap_or_default()];
    let without_ids = words.len();
    for found in &answer.matches {
        let is_untried = |issue: Issue| {
            let has_code = !replay::Reproducer::all_in(&issue).is_empty();
            has_code && issue.runs.iter().all(|run| !is_your_version(crash, run.compiler.version.as_deref()))
        };
        if knowledge.issue(&found.seen_in)?.is_some_and(is_untried) {
            words.push(found.seen_in.as_str());
        }
    }
    Ok((words.len() > without_ids).then(|| shlex::try_join(words).ok()).flatten())
}

/// A log may give only `19` or `19.1` of `19.1.7`.
fn is_your_version(crash: &Crash, version: Option<&str>) -> bool {
    let (Some(yours), Some(version)) = (crash.version.as_deref(), version) else { return false };
    version.strip_prefix(yours).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Its name in JSON, and in a sentence.
fn words_for(conclusion: Conclusion) -> (&'static str, &'static str) {
    match conclusion {
        Conclusion::SameCrash => ("still-crashes", "still crashes"),
        Conclusion::SomeCrash => ("crashes", "still crashes; the logs cannot tell if in the same way"),
        Conclusion::OtherCrash => ("crashes-differently", "crashes differently"),
        Conclusion::NoLongerCrashes => ("no-longer-crashes", "no longer crashes"),
        Conclusion::CompilesUnchecked => {
            ("needs-assertions", "compiles, which proves nothing: it takes a build with assertions")
        }
        Conclusion::CompilesOnOlder => {
            ("older-compiler", "compiles, which proves nothing: the compiler may be older than the bug")
        }
        Conclusion::CompilesWithGuess => {
            ("guessed-command", "compiles, which proves nothing: kb had to guess the command")
        }
        Conclusion::Timeout => ("timeout", "ran out of time"),
        _ => ("error", "gives an error, not a crash"),
    }
}

fn run_of(replayed: &Replayed) -> Option<&Run> {
    match replayed {
        Replayed::Ran(run) | Replayed::Stored(run) => Some(run),
        _ => None,
    }
}

pub fn compiler(run: &Run) -> String {
    format!("{} {}", run.compiler.tool, run.compiler.version.as_deref().unwrap_or_default()).trim_end().to_owned()
}

fn command(run: &Run) -> String {
    shlex::try_join(run.command.iter().map(String::as_str)).unwrap_or_default()
}

/// The crash's headline, or the error.
fn detail(run: &Run) -> Option<String> {
    match run.outcome {
        Outcome::Crash => run.crash().map(|crash| crash.headline()),
        _ => Some(run.log.clone()).filter(|log| !log.is_empty()),
    }
}
