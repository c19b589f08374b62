//! Whether another release would help the log's owner.
//!
//! A run of the reproducer counts for more than a commit in a tag, and that for more than a closing date.

use kb_crash::Version;

use crate::fix::{Backport, Closing, Landing, Release};
use crate::runs::{Outcome, RunSummary};

/// Whether the log's compiler has an issue's fix, and which release has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixOutlook {
    /// The reproducer crashed an earlier release, and this one, which is later than the compiler, compiles it.
    GoneIn(Release),
    /// The reproducer crashed an earlier release, and this one refuses it with an ordinary error.
    NowAnError(Release),
    /// The reproducer crashes this release, the newest that was tried, and no later one is known to have a fix.
    StillCrashes(Release),
    /// The compiler lacks the commit, and this is the next release that has it.
    FixedIn(Release),
    /// The commit landed, or the issue was closed, after the compiler branched.
    FixedLater {
        /// The first release to branch after that.
        major: u16,
    },
    /// Closed after the compiler branched, and picked into a release that had branched already.
    Backported {
        /// That release. Its later point releases have the fix.
        major: u16,
        /// Otherwise it was only asked for.
        is_merged: bool,
    },
    /// The compiler has the fix: this is a regression or another bug.
    FixedEarlier,
}

/// All that is known of an issue's fix.
#[derive(Clone, Copy)]
pub(crate) struct FixEvidence<'a> {
    pub(crate) runs: &'a [RunSummary],
    pub(crate) landing: Option<&'a Landing>,
    pub(crate) closing: Option<Closing>,
}

impl FixOutlook {
    /// `None` when nothing can be said.
    pub(crate) fn of(version: Version, evidence: FixEvidence<'_>) -> Option<Self> {
        version.compiler.info().releases.as_ref()?;
        let ours = Release(version.numbers);
        let on_record = evidence.on_record(version);
        let Some((run, release)) = RunSummary::deciding(evidence.runs).and_then(|run| Some((run, run.release()?)))
        else {
            return on_record;
        };
        let crashed = RunSummary::last_crash(evidence.runs)?.release()?;
        // A fix that is in a release which crashed has not fixed it.
        let for_crashed = evidence.on_record(Version::release(version.compiler, crashed.0));
        let on_record = on_record.filter(|_| for_crashed != Some(Self::FixedEarlier));
        // Nor does a backport help that was made to an earlier branch than the crash's.
        let on_record = if crashed > ours && on_record.is_some() { for_crashed } else { on_record };
        match (run.outcome, on_record) {
            (Outcome::Clean, Some(Self::FixedIn(tagged))) if tagged <= release => on_record,
            (Outcome::Clean, _) if release > ours => Some(Self::GoneIn(release)),
            (Outcome::Clean, _) => on_record.filter(|outlook| *outlook == Self::FixedEarlier),
            (Outcome::Error, _) if release > ours => Some(Self::NowAnError(release)),
            (Outcome::Crash, None) if release.major() >= ours.major() => Some(Self::StillCrashes(release)),
            _ => on_record,
        }
    }

    /// The earliest major release that is known to have the fix, if the log's compiler lacks it.
    pub fn major_to_try(self) -> Option<u16> {
        match self {
            Self::GoneIn(release) | Self::FixedIn(release) => Some(release.major()),
            Self::FixedLater { major } | Self::Backported { major, is_merged: true } => Some(major),
            Self::Backported { major, is_merged: false } => Some(major + 1),
            Self::NowAnError(_) | Self::StillCrashes(_) | Self::FixedEarlier => None,
        }
    }

    /// The very release, if a tag or a run shows which.
    pub fn release_to_try(self) -> Option<Release> {
        match self {
            Self::GoneIn(release) | Self::FixedIn(release) => Some(release),
            _ => None,
        }
    }
}

impl FixEvidence<'_> {
    /// What the clone says, or else the tracker.
    fn on_record(self, version: Version) -> Option<FixOutlook> {
        let releases = version.compiler.info().releases.as_ref()?;
        if let Some(landing) = self.landing {
            if landing.is_in(version)? {
                return Some(FixOutlook::FixedEarlier);
            }
            let tagged = landing.releases.iter().find(|release| release.0 > version.numbers);
            let untagged = releases.first_after(landing.landed_on).filter(|_| !landing.is_off_main);
            let untagged = untagged.map(|major| FixOutlook::FixedLater { major: major.max(version.major() + 1) });
            return tagged.copied().map(FixOutlook::FixedIn).or(untagged);
        }
        let Closing { closed_on, backport, .. } = self.closing?;
        if version.has_main_of(closed_on)? {
            return Some(FixOutlook::FixedEarlier);
        }
        let major = releases.first_after(closed_on)?;
        Some(match backport {
            Some(backport) => FixOutlook::Backported { major: major - 1, is_merged: backport == Backport::Merged },
            None => FixOutlook::FixedLater { major },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::FixOutlook::*;
    use super::Outcome::{Clean as Compiled, Crash as Crashed, Error as Refused};
    use super::*;

    fn release(text: &str) -> Release {
        Release::parse(text).unwrap()
    }

    fn closed(day: &str, backport: Option<Backport>) -> Option<Closing> {
        Some(Closing { closed_on: day.parse().unwrap(), dates_a_fix: true, backport })
    }

    /// It landed after 19 branched.
    fn landed(releases: &[&str]) -> Landing {
        Landing {
            landed_on: "2024-10-01".parse().unwrap(),
            releases: releases.iter().map(|text| release(text)).collect(),
            is_in_later_releases: releases.contains(&"20.1.0"),
            is_off_main: false,
        }
    }

    fn outlook(
        version: &str,
        closing: Option<Closing>,
        landing: Option<&Landing>,
        runs: &[(&str, Outcome)],
    ) -> Option<FixOutlook> {
        let run = |&(version, outcome): &(&str, Outcome)| RunSummary {
            tool: "clang".into(),
            version: Some(version.to_owned()),
            has_assertions: version.ends_with("+asserts"),
            reproducer: None,
            outcome,
            error: (outcome == Refused).then(|| "error: no".to_owned()),
        };
        let runs = &Vec::from_iter(runs.iter().map(run));
        FixOutlook::of(Version::parse(Default::default(), version)?, FixEvidence { runs, landing, closing })
    }

    #[test]
    fn closing_dates_are_set_against_branches() {
        let by_date = |version, day| outlook(version, closed(day, None), None, &[]);
        assert_eq!(by_date("17.0.6", "2024-03-10"), Some(FixedLater { major: 19 }));
        assert_eq!(by_date("19.1.7", "2024-03-10"), Some(FixedEarlier));
        assert_eq!([by_date("19.0.0git", "2024-03-10"), by_date("18.1.8", "2024-01-26")], [None, None]);
        let first_with_fix = |day| by_date("19.1.7", day).unwrap().major_to_try();
        assert_eq!(["2025-07-10", "2025-07-18"].map(first_with_fix), [Some(21), Some(22)]);
    }

    #[test]
    fn only_a_merged_backport_names_the_earlier_release() {
        let to_try = |how| outlook("17.0.6", closed("2024-03-10", Some(how)), None, &[]).unwrap().major_to_try();
        assert_eq!([Backport::Merged, Backport::Requested].map(to_try), [Some(18), Some(19)]);
    }

    #[test]
    fn tags_beat_dates() {
        let landing = landed(&["19.1.2", "20.1.0"]);
        for (version, expected) in [
            ("17.0.6", Some(FixedIn(release("19.1.2")))),
            ("19.1.1", Some(FixedIn(release("19.1.2")))),
            ("19.0.0git", Some(FixedIn(release("19.1.2")))),
            ("19.1.2", Some(FixedEarlier)),
            ("21.0.0git", Some(FixedEarlier)),
            ("19.1", None),
            ("19", None),
            ("20.0.0git", None),
        ] {
            assert_eq!(outlook(version, closed("2026-02-01", None), Some(&landing), &[]), expected, "{version}");
        }
    }

    #[test]
    fn a_commit_in_no_tag_goes_by_its_day_unless_it_was_reverted() {
        let with = |version, landing| outlook(version, closed("2024-10-01", None), Some(&landing), &[]);
        assert_eq!(with("19.1.7", landed(&[])), Some(FixedLater { major: 20 }));
        assert_eq!(with("21.1.0", landed(&["19.1.2"])), Some(FixedEarlier));
        assert_eq!(with("19.1.7", Landing { is_off_main: true, ..landed(&[]) }), None);
    }

    #[test]
    fn runs_beat_dates() {
        let with = |closing, runs| outlook("16.0.6", closing, None, runs);
        let gone = [("16.0.6", Crashed), ("19.1.7", Refused), ("21.1.8", Compiled), ("22.1.8", Compiled)];
        assert_eq!(with(None, &gone), Some(GoneIn(release("21.1.8"))));
        assert_eq!(with(closed("2026-02-01", None), &gone), Some(GoneIn(release("21.1.8"))));
        assert_eq!(with(closed("2024-03-10", None), &gone[..2]), Some(NowAnError(release("19.1.7"))));
        assert_eq!(with(closed("2020-02-01", None), &gone[..1]), Some(StillCrashes(release("16.0.6"))));
        assert_eq!(with(closed("2024-03-10", None), &gone[..1]), Some(FixedLater { major: 19 }));
        for closing in [None, closed("2024-03-10", None)] {
            assert_eq!(with(closing, &[("22.1.8", Crashed)]), Some(StillCrashes(release("22.1.8"))));
        }
    }

    #[test]
    fn compiling_counts_only_after_a_crash_that_the_build_would_show() {
        assert_eq!(outlook("16.0.6", None, None, &[("19.1.7", Compiled)]), None);
        let unchecked = [("14.0.6+asserts", Crashed), ("19.1.7", Compiled)];
        assert_eq!(outlook("16.0.6", None, None, &unchecked), None);
        let gone_before = [("16.0.6", Crashed), ("19.1.7", Compiled), ("22.1.8", Compiled)];
        assert_eq!(outlook("21.1.0", None, None, &gone_before), None);
    }

    #[test]
    fn runs_beat_tags() {
        let with = |landing, runs| outlook("18.1.8", None, Some(&landing), runs);
        let gone = [("19.1.1", Crashed), ("21.1.8", Compiled)];
        assert_eq!(with(landed(&["19.1.2", "20.1.0"]), &gone), Some(FixedIn(release("19.1.2"))));
        assert_eq!(with(landed(&["19.1.0", "20.1.0"]), &gone), Some(GoneIn(release("21.1.8"))));
        assert_eq!(with(landed(&["20.1.0"]), &[("22.1.8", Crashed)]), Some(StillCrashes(release("22.1.8"))));
    }
}
