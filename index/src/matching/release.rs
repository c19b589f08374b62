//! Sets an issue's closing date against the branch date of the log's compiler.

use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use kb_crash::Crash;

use crate::Status;

/// Branch days vary by about a week, and an issue is not always closed on the day of its fix.
const UNCERTAIN_DAYS: i32 = 21;
/// Since LLVM 4, even majors branch in late January and odd ones in late July.
const FIRST_REGULAR_MAJOR: i16 = 4;
const YEAR_OF_FIRST_REGULAR_MAJOR: i16 = 2017;
const BRANCH_DAY: i8 = 22;

/// Whether the log's compiler can hold an issue's fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FixOutlook {
    /// Closed after the compiler branched. `major` is the first release to branch clearly later.
    FixedLater { major: u16, branches_on: Date },
    /// Closed before the compiler branched: this is a regression or another bug.
    FixedEarlier { closed_on: Date },
}

impl FixOutlook {
    /// `None` when a date is unknown, or the two are close.
    pub(super) fn of(crash: &Crash, status: &Status) -> Option<Self> {
        let closed_on = status.closed_at.filter(|_| status.is_fixed())?.to_zoned(TimeZone::UTC).date();
        let (earliest, latest) = source_dates(crash.version.as_deref()?)?;
        let days_after = |branch: Date| (closed_on - branch).get_days();
        if days_after(earliest) < -UNCERTAIN_DAYS {
            return Some(Self::FixedEarlier { closed_on });
        }
        let major = (FIRST_REGULAR_MAJOR..200).find(|&major| days_after(branch_date(major)) < -UNCERTAIN_DAYS)?;
        (days_after(latest) > UNCERTAIN_DAYS)
            .then(|| Self::FixedLater { major: major.cast_unsigned(), branches_on: branch_date(major) })
    }
}

/// Between which days a compiler of this version left the main branch.
fn source_dates(version: &str) -> Option<(Date, Date)> {
    let mut numbers = version.trim_end_matches("git").split('.').map(|number| number.parse::<i16>().ok());
    let (major, minor, patch) = (numbers.next()??, numbers.next().flatten(), numbers.next().flatten());
    if major < FIRST_REGULAR_MAJOR {
        return Some((date(2003, 1, 1), branch_date(FIRST_REGULAR_MAJOR)));
    }
    // Snapshots of main carry the next release's major, as x.0.0.
    let is_release = minor > Some(0) || patch > Some(0);
    Some((branch_date(if is_release { major } else { major - 1 }), branch_date(major)))
}

fn branch_date(major: i16) -> Date {
    let halves = major - FIRST_REGULAR_MAJOR;
    date(YEAR_OF_FIRST_REGULAR_MAJOR + halves.div_euclid(2), if halves % 2 == 0 { 1 } else { 7 }, BRANCH_DAY)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::State;

    fn outlook(version: &str, closed: &str) -> Option<FixOutlook> {
        let mut crash = Crash::default();
        crash.version = Some(version.to_owned());
        let closed_at = Some(format!("{closed}T12:00:00Z").parse().unwrap());
        FixOutlook::of(&crash, &Status { state: State::Closed, closed_at, ..Status::default() })
    }

    #[test]
    fn closing_dates_are_set_against_branches() {
        assert_eq!(
            (branch_date(14), branch_date(17), branch_date(22)),
            (date(2022, 1, 22), date(2023, 7, 22), date(2026, 1, 22))
        );
        assert!(matches!(outlook("17.0.6", "2024-03-10"), Some(FixOutlook::FixedLater { major: 19, .. })));
        assert!(matches!(outlook("19.1.7", "2024-03-10"), Some(FixOutlook::FixedEarlier { .. })));
        assert_eq!(outlook("19.0.0git", "2024-03-10"), None);
        assert_eq!(outlook("18.1.8", "2024-01-30"), None);
    }
}
