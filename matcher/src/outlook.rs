//! Whether the log's compiler can hold an issue's fix, from the fix's date and from runs of the reproducer.

use jiff::ToSpan;
use jiff::civil::Date;
use kb_crash::Version;
use serde::{Deserialize, Serialize};

/// Some branch days are known only to within a week.
const UNCERTAIN_DAYS: i32 = 7;

/// Whether the log's compiler can hold an issue's fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixOutlook {
    /// Closed after the compiler branched.
    FixedLater {
        /// The first release to branch after that.
        major: u16,
    },
    /// Closed before the compiler branched: this is a regression or another bug.
    FixedEarlier {
        /// When it was closed.
        closed_on: Date,
    },
    /// Closed after the compiler branched, and picked into a release that had branched already.
    Backported {
        /// That release. Its later point releases have the fix.
        major: u16,
        /// Otherwise it was only asked for.
        is_merged: bool,
    },
    /// The reproducer crashed an earlier release, and this later one compiles it.
    GoneIn {
        /// The first release that was seen to.
        major: u16,
    },
    /// Closed as fixed, yet the reproducer crashes a release that branched after that.
    StillCrashes {
        /// The latest such release.
        major: u16,
    },
}

/// What the tracker says of an issue's fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    /// When the issue was closed.
    pub closed_on: Date,
    /// Whether it went to the release branch of the day too.
    pub backport: Option<Backport>,
}

/// How far a backport got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backport {
    /// Somebody asked for it.
    Requested,
    /// It is in the release branch.
    Merged,
}

/// One compiler's try at an issue's reproducer, as far as matching needs it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSummary {
    /// Such as `clang`.
    pub tool: String,
    /// Such as `19.1.7`.
    pub version: Option<String>,
    /// How it ended.
    pub outcome: Outcome,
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

impl FixOutlook {
    /// `None` when nothing can be said.
    pub(crate) fn of(version: Version, fix: Option<Fix>, runs: &[RunSummary]) -> Option<Self> {
        let (releases, ours) = (version.compiler.info().releases.as_ref()?, version.major());
        let last_crash = Outcome::Crash.majors_in(runs).max();
        // Compiling shows something only after a release build has crashed.
        let gone_in =
            Outcome::Clean.majors_in(runs).filter(|&major| last_crash.is_some_and(|last| major > last.max(ours))).min();
        let by_runs = gone_in.map(|major| Self::GoneIn { major });
        let Some(Fix { closed_on, backport }) = fix else { return by_runs };
        let (major, source) = (releases.first_after(closed_on)?, version.source_dates()?);
        if let Some(last) = last_crash.filter(|&last| last >= major && last >= ours) {
            return by_runs.or(Some(Self::StillCrashes { major: last }));
        }
        if gone_in.is_some_and(|gone_in| gone_in < major) {
            return by_runs;
        }
        if closed_on.saturating_add(UNCERTAIN_DAYS.days()) < *source.start() {
            return Some(Self::FixedEarlier { closed_on });
        }
        if closed_on.saturating_sub(UNCERTAIN_DAYS.days()) <= *source.end() {
            return by_runs;
        }
        Some(match backport.filter(|_| last_crash != Some(major - 1) || ours == major - 1) {
            Some(backport) => Self::Backported { major: major - 1, is_merged: backport == Backport::Merged },
            None => Self::FixedLater { major },
        })
    }

    /// The earliest release that is known to have the fix, if the log's compiler is older.
    pub fn release_to_try(self) -> Option<u16> {
        match self {
            Self::FixedLater { major, .. } | Self::GoneIn { major } | Self::Backported { major, is_merged: true } => {
                Some(major)
            }
            Self::Backported { major, is_merged: false } => Some(major + 1),
            Self::FixedEarlier { .. } | Self::StillCrashes { .. } => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::{Clean as Compiled, Crash as Crashed, Error as Failed};
    use super::*;

    fn outlook(
        version: &str,
        closed_on: &str,
        backport: Option<Backport>,
        runs: &[(u16, Outcome)],
    ) -> Option<FixOutlook> {
        let fix = closed_on.parse().ok().map(|closed_on| Fix { closed_on, backport });
        let run = |&(major, outcome): &(u16, Outcome)| RunSummary {
            tool: "clang".into(),
            version: Some(format!("{major}.1.0")),
            outcome,
        };
        FixOutlook::of(Version::parse(Default::default(), version)?, fix, &Vec::from_iter(runs.iter().map(run)))
    }

    #[test]
    fn closing_dates_are_set_against_branches() {
        let by_date = |version, closed_on| outlook(version, closed_on, None, &[]);
        assert!(matches!(by_date("17.0.6", "2024-03-10"), Some(FixOutlook::FixedLater { major: 19, .. })));
        assert!(matches!(by_date("19.1.7", "2024-03-10"), Some(FixOutlook::FixedEarlier { .. })));
        assert_eq!([by_date("19.0.0git", "2024-03-10"), by_date("18.1.8", "2024-01-26")], [None, None]);
        let first_with_fix = |closed_on| by_date("19.1.7", closed_on).unwrap().release_to_try();
        assert_eq!(["2025-07-10", "2025-07-18"].map(first_with_fix), [Some(21), Some(22)]);
    }

    #[test]
    fn only_a_merged_backport_names_the_earlier_release() {
        let to_try = |backport| outlook("17.0.6", "2024-03-10", Some(backport), &[]).unwrap().release_to_try();
        assert_eq!([Backport::Merged, Backport::Requested].map(to_try), [Some(18), Some(19)]);
    }

    #[test]
    fn runs_beat_dates() {
        let with = |closed_on, runs| outlook("16.0.6", closed_on, None, runs);
        assert_eq!(
            with("open", &[(16, Crashed), (19, Failed), (21, Compiled)]),
            Some(FixOutlook::GoneIn { major: 21 })
        );
        assert_eq!(with("2026-02-01", &[(16, Crashed), (19, Compiled)]), Some(FixOutlook::GoneIn { major: 19 }));
        assert_eq!(with("2020-02-01", &[(16, Crashed)]), Some(FixOutlook::StillCrashes { major: 16 }));
        assert_eq!(with("2024-03-10", &[(21, Crashed)]), Some(FixOutlook::StillCrashes { major: 21 }));
        assert_eq!(with("open", &[(19, Compiled)]), None);
    }
}
