//! When each LLVM release left the main branch, and so which fixes it can hold.

use std::ops::RangeInclusive;

use jiff::civil::{Date, Weekday, date};

use crate::Crash;
use crate::tables::TOOLS;

/// From LLVM 10 on. Those before branched about then in January and July, and later ones do so on the
/// second Tuesday.
const BRANCHES: [Date; 14] = [
    date(2020, 1, 15),
    date(2020, 7, 15),
    date(2021, 1, 26),
    date(2021, 7, 27),
    date(2022, 2, 1),
    date(2022, 7, 26),
    date(2023, 1, 24),
    date(2023, 7, 25),
    date(2024, 1, 23),
    date(2024, 7, 23),
    date(2025, 1, 28),
    date(2025, 7, 15),
    date(2026, 1, 13),
    date(2026, 7, 14),
];
const FIRST_LISTED_MAJOR: u16 = 10;
const FIRST_REGULAR_MAJOR: u16 = 4;
const YEAR_OF_FIRST_REGULAR_MAJOR: i16 = 2017;
const LAST_MAJOR: u16 = 200;

/// A major release of LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Release {
    /// Such as 19.
    pub major: u16,
    /// When it leaves the main branch, to about a week.
    pub branches_on: Date,
}

impl Release {
    /// The first release to branch after `day`.
    pub fn first_after(day: Date) -> Option<Self> {
        (FIRST_REGULAR_MAJOR..LAST_MAJOR).map(Self::numbered).find(|release| release.branches_on > day)
    }

    /// The release with this major version.
    pub fn numbered(major: u16) -> Self {
        let halves = major.min(LAST_MAJOR).cast_signed() - FIRST_REGULAR_MAJOR.cast_signed();
        let month = if halves % 2 == 0 { 1 } else { 7 };
        let month = date(YEAR_OF_FIRST_REGULAR_MAJOR + halves.div_euclid(2), month, 1);
        let listed = major.checked_sub(FIRST_LISTED_MAJOR).and_then(|index| BRANCHES.get(usize::from(index)).copied());
        Self { major, branches_on: listed.or(month.nth_weekday_of_month(2, Weekday::Tuesday).ok()).unwrap_or(month) }
    }
}

impl Crash {
    /// The first number of [`Crash::version`].
    pub fn major(&self) -> Option<u16> {
        self.version.as_deref()?.split('.').next()?.parse().ok()
    }

    /// Between which days the compiler's source left the main branch.
    pub fn source_dates(&self) -> Option<RangeInclusive<Date>> {
        let mut numbers =
            self.version.as_deref()?.trim_end_matches("git").split('.').map(|number| number.parse::<u16>().ok());
        let (major, minor, patch) = (numbers.next()??, numbers.next().flatten(), numbers.next().flatten());
        let branch = |major| Release::numbered(major).branches_on;
        if major < FIRST_REGULAR_MAJOR {
            return Some(date(2003, 1, 1)..=branch(FIRST_REGULAR_MAJOR));
        }
        // Snapshots of main carry the next release's major, as x.0.0.
        let is_vendors_snapshot = self.version_line.as_deref().is_some_and(|line| TOOLS.snapshot_vendors.matches(line));
        let is_release = (minor > Some(0) || patch > Some(0)) && !is_vendors_snapshot;
        Some(branch(if is_release { major } else { major - 1 })..=branch(major))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_has_one_date_and_a_snapshot_a_half_year() {
        let dates = |version: &str| Crash { version: Some(version.to_owned()), ..Crash::default() }.source_dates();
        assert_eq!(dates("17.0.6"), Some(date(2023, 7, 25)..=date(2023, 7, 25)));
        assert_eq!(dates("22.0.0git"), Some(date(2025, 7, 15)..=date(2026, 1, 13)));
        assert_eq!(dates("24.1.0"), Some(date(2027, 1, 12)..=date(2027, 1, 12)));
        let log = "Stack dump:\n0. Program arguments: clang\nAndroid (1, based on r4) clang version 17.0.2 (x)\n";
        assert_eq!(crate::read(log).crashes[0].source_dates(), Some(date(2023, 1, 24)..=date(2023, 7, 25)));
        assert_eq!(Release::first_after(date(2024, 3, 10)).map(|release| release.major), Some(19));
    }
}
