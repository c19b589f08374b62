//! When each LLVM release left the main branch, and so which fixes it can hold.

use std::ops::RangeInclusive;

use jiff::civil::{Date, date};

use crate::Crash;

/// Since LLVM 4, even majors branch in late January and odd ones in late July.
const FIRST_REGULAR_MAJOR: u16 = 4;
const YEAR_OF_FIRST_REGULAR_MAJOR: i16 = 2017;
const BRANCH_DAY: i8 = 22;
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

    fn numbered(major: u16) -> Self {
        let halves = major.min(LAST_MAJOR).cast_signed() - FIRST_REGULAR_MAJOR.cast_signed();
        let month = if halves % 2 == 0 { 1 } else { 7 };
        Self { major, branches_on: date(YEAR_OF_FIRST_REGULAR_MAJOR + halves.div_euclid(2), month, BRANCH_DAY) }
    }
}

impl Crash {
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
        let is_release = minor > Some(0) || patch > Some(0);
        Some(branch(if is_release { major } else { major - 1 })..=branch(major))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_has_one_date_and_a_snapshot_a_half_year() {
        let dates = |version: &str| Crash { version: Some(version.to_owned()), ..Crash::default() }.source_dates();
        assert_eq!(dates("17.0.6"), Some(date(2023, 7, 22)..=date(2023, 7, 22)));
        assert_eq!(dates("22.0.0git"), Some(date(2025, 7, 22)..=date(2026, 1, 22)));
        assert_eq!(Release::first_after(date(2024, 3, 10)).map(|release| release.major), Some(19));
    }
}
