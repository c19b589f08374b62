//! Sets the day of an issue's fix against the days on which the log's compiler left the main branch.

use std::ops::RangeInclusive;

use jiff::ToSpan;
use jiff::civil::Date;
use kb_crash::Release;

/// Branch days vary by about a week, and an issue is not always closed on the day of its fix.
const UNCERTAIN_DAYS: i32 = 21;

/// Whether the log's compiler can hold an issue's fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FixOutlook {
    /// Closed after the compiler branched.
    FixedLater {
        /// The first release to branch clearly later.
        major: u16,
        /// When that release branches.
        branches_on: Date,
    },
    /// Closed before the compiler branched: this is a regression or another bug.
    FixedEarlier {
        /// When it was closed.
        closed_on: Date,
    },
}

impl FixOutlook {
    /// `None` when the two are close.
    pub(crate) fn of(source: &RangeInclusive<Date>, closed_on: Date) -> Option<Self> {
        let (surely_before, surely_after) =
            (closed_on.saturating_sub(UNCERTAIN_DAYS.days()), closed_on.saturating_add(UNCERTAIN_DAYS.days()));
        if surely_after < *source.start() {
            return Some(Self::FixedEarlier { closed_on });
        }
        let Release { major, branches_on, .. } = Release::first_after(surely_after)?;
        (surely_before > *source.end()).then_some(Self::FixedLater { major, branches_on })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outlook(version: &str, closed_on: &str) -> Option<FixOutlook> {
        let mut crash = kb_crash::Crash::default();
        crash.version = Some(version.to_owned());
        FixOutlook::of(&crash.source_dates().unwrap(), closed_on.parse().unwrap())
    }

    #[test]
    fn closing_dates_are_set_against_branches() {
        assert!(matches!(outlook("17.0.6", "2024-03-10"), Some(FixOutlook::FixedLater { major: 19, .. })));
        assert!(matches!(outlook("19.1.7", "2024-03-10"), Some(FixOutlook::FixedEarlier { .. })));
        assert_eq!(outlook("19.0.0git", "2024-03-10"), None);
        assert_eq!(outlook("18.1.8", "2024-01-30"), None);
    }
}
