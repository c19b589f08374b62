//! What a run says about its issue. It is worked out when asked for, because the issue's text may change.

use jiff::tz::TimeZone;
use kb_crash::{Crash, Version};
use kb_index::{Issue, Run};
use kb_matcher::{Outcome, Sameness};

/// What a triager may conclude from a [`Run`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conclusion {
    /// It crashes as the issue shows.
    SameCrash,
    /// It crashes, and the two logs cannot tell whether in the same way.
    SomeCrash,
    /// It crashes somewhere else.
    OtherCrash,
    /// It compiles, although it crashed an older release, or with the issue's own command on a compiler that would have shown the bug.
    NoLongerCrashes,
    /// It compiles, but the issue shows a check that this build leaves out.
    CompilesUnchecked,
    /// It compiles, but the bug may have come in after this compiler.
    CompilesOnOlder,
    /// It compiles, but kb had to guess the command.
    CompilesWithGuess,
    /// It compiles, but kb had to leave out part of the issue's command or input.
    CompilesInPart,
    /// It gives an error. For invalid code that is the fix, and otherwise the reproducer is incomplete.
    Error,
    /// It did not finish in time.
    Timeout,
}

impl Conclusion {
    /// Whether the run's crash is the issue's. `None` if there was none, or the logs cannot tell.
    pub fn is_same_crash(self) -> Option<bool> {
        match self {
            Self::SameCrash => Some(true),
            Self::OtherCrash => Some(false),
            _ => None,
        }
    }

    /// What `run`, a run of `issue`'s reproducer, says about it.
    pub fn of(issue: &Issue, run: &Run) -> Self {
        match run.outcome {
            Outcome::Error => Self::Error,
            Outcome::Timeout => Self::Timeout,
            Outcome::Crash => run.crash().map_or(Self::SomeCrash, |crash| compare(&crash, &issue.crashes())),
            Outcome::Clean => Self::of_clean(issue, run),
        }
    }

    fn of_clean(issue: &Issue, run: &Run) -> Self {
        let is_older_crash = |other: &&Run| other.outcome == Outcome::Crash && run.summary().follows(&other.summary());
        if issue.own_runs().iter().any(is_older_crash) {
            return Self::NoLongerCrashes;
        }
        let reported = issue.crashes();
        // An assertion is often quoted apart from its stack, which alone reads as a plain fault.
        let mut texts = issue.texts().chain([issue.summary.title.as_str()]);
        let mentions_check =
            texts.any(|text| text.to_ascii_lowercase().contains("assert") || text.contains("UNREACHABLE"));
        let shows_release_crash =
            !reported.is_empty() && !reported.iter().any(Crash::is_failed_check) && !mentions_check;
        if !run.build.has_assertions && !shows_release_crash {
            return Self::CompilesUnchecked;
        }

        let filed_on = issue.created_at.map(|time| TimeZone::UTC.to_datetime(time).date());
        let reported_dates = reported.iter().filter_map(|crash| Some(*crash.compiler_version()?.source_dates()?.end()));
        let first_seen = reported_dates.chain(filed_on).min();
        let is_new_enough = run
            .build
            .version()
            .and_then(Version::source_dates)
            .zip(first_seen)
            .is_some_and(|(ours, seen)| *ours.end() >= seen);
        match (is_new_enough, run.is_guessed) {
            (false, _) => Self::CompilesOnOlder,
            (true, true) => Self::CompilesWithGuess,
            (true, false) if !run.left_out.is_empty() => Self::CompilesInPart,
            (true, false) => Self::NoLongerCrashes,
        }
    }
}

fn compare(ours: &Crash, reported: &[Crash]) -> Conclusion {
    let against = |theirs: &Crash| {
        let comparison = kb_matcher::compare(ours, theirs);
        // A release build runs on past a failed check, and dies nearby.
        let may_have_run_on =
            theirs.is_failed_check() && !ours.is_failed_check() && !comparison.evidence.shared_frames.is_empty();
        match comparison.sameness {
            Sameness::Same => Conclusion::SameCrash,
            Sameness::Different if !may_have_run_on => Conclusion::OtherCrash,
            _ => Conclusion::SomeCrash,
        }
    };
    reported.iter().map(against).min().unwrap_or(Conclusion::SomeCrash)
}
