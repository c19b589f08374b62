//! What runs of reproducers came to, in words and in JSON.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kb_crash::Crash;
use kb_index::{Issue, IssueId, Match, Place, Run};
use kb_matcher::{Finding, Outcome};
use kb_runner::{Conclusion, Replay};
use serde::Serialize;

use super::prose;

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
    left_out: &'a [String],
    build: Option<&'a str>,
    ran_at: Option<Timestamp>,
    source: Option<&'a str>,
}

impl<'a> ReplayJson<'a> {
    pub fn new(issue: &'a Issue, replayed: &'a Replay) -> Self {
        let run = match replayed {
            Replay::Ran(run) | Replay::Stored(run) => RunJson::new(issue, run),
            Replay::NoTool(tool) => RunJson { outcome: "no-tool", detail: Some(tool.clone()), ..RunJson::default() },
            Replay::NoReproducer => RunJson { outcome: "no-reproducer", ..RunJson::default() },
        };
        Self { id: &issue.summary.id, run, skipped: matches!(replayed, Replay::Stored(_)) }
    }
}

impl<'a> RunJson<'a> {
    pub fn new(issue: &Issue, run: &'a Run) -> Self {
        let conclusion = Conclusion::of(issue, run);
        Self {
            outcome: run.outcome.as_str(),
            compiler: Some(compiler(run)),
            command: Some(command(run)),
            same_crash: conclusion.is_same_crash(),
            conclusion: Some(words_for(conclusion).0),
            detail: detail(run),
            left_out: &run.left_out,
            build: Some(&run.build.digest),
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
    format!("{}{detail}{source}", words_for(Conclusion::of(issue, run)).1)
}

/// `clang 16.0.6, clang 19.1.7: still crashes`
pub fn runs_by_conclusion(issue: &Issue) -> Vec<String> {
    let mut compilers: BTreeMap<Conclusion, Vec<String>> = BTreeMap::new();
    issue.runs.iter().for_each(|run| compilers.entry(Conclusion::of(issue, run)).or_default().push(compiler(run)));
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
        let how = if found.is_same_crash { "crashed the same way" } else { "crashed differently" };
        let compiler = prose::compiler_named(sighting.tool.as_deref(), sighting.version.as_deref());
        return Some(if sighting.place == Place::Starter {
            format!("its reproducer {how} when kb's authors ran it with {compiler}; nothing ran on your machine")
        } else {
            format!("its reproducer {how} in a stored run with {compiler}, which is your version")
        });
    }
    let run = found.runs.iter().find(|run| is_your_version(crash, run.version.as_deref()))?;
    let compiler = prose::compiler_named(Some(&run.tool), run.version.as_deref());
    let how = match run.outcome {
        Outcome::Clean => "compiled",
        Outcome::Crash => "crashed differently",
        Outcome::Error | Outcome::Timeout => return None,
    };
    Some(format!("its reproducer {how} in a stored run with {compiler}, which is your version"))
}

/// A log may give only `19` or `19.1` of `19.1.7`.
pub fn is_your_version(crash: &Crash, version: Option<&str>) -> bool {
    let (Some(yours), Some(version)) = (crash.version.as_deref(), version) else { return false };
    version.strip_prefix(yours).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Its name in JSON, and in a sentence.
pub(super) fn words_for(conclusion: Conclusion) -> (&'static str, &'static str) {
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
        Conclusion::CompilesInPart => ("left-out", "compiles, which proves nothing: kb had to leave something out"),
        Conclusion::Timeout => ("timeout", "ran out of time"),
        Conclusion::Error => ("error", "gives an error, not a crash"),
    }
}

pub fn compiler(run: &Run) -> String {
    format!("{} {}", run.build.tool, run.build.version.as_deref().unwrap_or_default()).trim_end().to_owned()
}

pub(super) fn command(run: &Run) -> String {
    shlex::try_join(run.command.iter().map(String::as_str)).unwrap_or_default()
}

/// The crash's headline, the error, or what a run that compiled did without.
pub(super) fn detail(run: &Run) -> Option<String> {
    match run.outcome {
        Outcome::Crash => run.crash().map(|crash| crash.headline()),
        Outcome::Clean if !run.left_out.is_empty() => Some(format!("without {}", run.left_out.join(", "))),
        _ => Some(run.log.clone()).filter(|log| !log.is_empty()),
    }
}
