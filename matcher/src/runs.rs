//! Runs of an issue's reproducer, and what they show of its fix.

use serde::{Deserialize, Serialize};

use crate::fix::Release;

/// One compiler's try at an issue's reproducer, as far as matching needs it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSummary {
    /// Such as `clang`.
    pub tool: String,
    /// Such as `19.1.7`.
    pub version: Option<String>,
    /// That build checks assertions.
    pub has_assertions: bool,
    /// Which of the issue's sources and commands it was, if that was recorded.
    pub reproducer: Option<u64>,
    /// How it ended.
    pub outcome: Outcome,
    /// Its complaint, if it refused the code itself.
    pub error: Option<String>,
}

/// How a run of a compiler ended. The serde names are part of the store's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The compiler crashed.
    Crash,
    /// It compiled the reproducer.
    Clean,
    /// It refused the reproducer or the command, or ran into kb's limit on memory or output.
    Error,
    /// It ran into kb's limit on time.
    Timeout,
}

impl Outcome {
    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Clean => "clean",
            Self::Error => "error",
            Self::Timeout => "timeout",
        }
    }

    /// The major releases on which some of `runs` ended so.
    pub(crate) fn majors_in(self, runs: &[RunSummary]) -> impl Iterator<Item = u16> {
        let versions = runs.iter().filter(move |run| run.outcome == self).filter_map(|run| run.version.as_deref());
        versions.filter_map(|version| version.split('.').next()?.parse().ok())
    }
}

impl RunSummary {
    /// The compiler's version.
    pub fn release(&self) -> Option<Release> {
        Release::parse(self.version.as_deref()?)
    }

    /// Whether this is a later release of the tool that made `crash`, with the same input, and would have shown that crash too.
    pub fn follows(&self, crash: &Self) -> bool {
        let is_later = crash.release().zip(self.release()).is_some_and(|(theirs, ours)| theirs < ours);
        let is_same_input = self.reproducer.zip(crash.reproducer).is_none_or(|(ours, theirs)| ours == theirs);
        is_later && is_same_input && self.tool == crash.tool && (self.has_assertions || !crash.has_assertions)
    }

    /// The newest release that the reproducer crashed.
    pub fn last_crash(runs: &[Self]) -> Option<&Self> {
        let crashes = runs.iter().filter(|run| run.outcome == Outcome::Crash && run.release().is_some());
        crashes.max_by_key(|run| (run.release(), !run.has_assertions))
    }

    /// The first of `own`, the runs of the user's input on releases after theirs, that does not end as the issue's reproducer
    /// does on the same major release.
    pub fn first_unlike<'a>(own: &'a [Self], issues: &[Self]) -> Option<&'a Self> {
        let major = |run: &Self| run.release().map(Release::major);
        own.iter().find(|ours| {
            let mut alike = issues.iter().filter(|theirs| major(theirs) == major(ours));
            alike.any(|theirs| match (ours.outcome, theirs.outcome) {
                (Outcome::Clean, Outcome::Crash) => ours.has_assertions || !theirs.has_assertions,
                // That a reproducer compiles shows nothing unless it crashed before.
                (Outcome::Crash, Outcome::Clean) => {
                    Self::last_crash(issues).is_some_and(|crash| theirs.follows(crash))
                        && (theirs.has_assertions || !ours.has_assertions)
                }
                _ => false,
            })
        })
    }

    /// The run that says how the bug stands: the first to compile since the last crash, or else the newest to refuse the
    /// code, or else that crash. `None` if nothing crashed, since compiling then shows nothing.
    pub fn deciding(runs: &[Self]) -> Option<&Self> {
        let crash = Self::last_crash(runs)?;
        let since = || runs.iter().filter(|run| run.follows(crash));
        let first_clean = since().filter(|run| run.outcome == Outcome::Clean).min_by_key(|run| run.release());
        let last_error = since().filter(|run| run.error.is_some()).max_by_key(|run| run.release());
        first_clean.or(last_error).or(Some(crash))
    }
}
