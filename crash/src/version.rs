//! A compiler's version, and when its source left the main branch.

use std::ops::RangeInclusive;

use jiff::ToSpan;
use jiff::civil::{Date, date};

use crate::tables::TOOLS;
use crate::{Compiler, Crash};

/// Some branch days are known only to within a week.
const UNCERTAIN_DAYS: i32 = 7;

/// A version of one compiler. Those of the same compiler sort oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// Whose numbering it is.
    pub compiler: Compiler,
    /// The major, minor and patch numbers. A missing one is 0.
    pub numbers: [u16; 3],
    /// A vendor cut it from the main branch, whatever its numbers say.
    is_from_main: bool,
    /// A number is missing, or it is a release candidate.
    is_vague: bool,
}

impl Version {
    /// Reads `19.1.7`, `20.0.0git`, `1.75.0-nightly` or `16`.
    pub fn parse(compiler: Compiler, text: &str) -> Option<Self> {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).map_while(|number| number.parse().ok());
        let (major, minor, patch) = (numbers.next()?, numbers.next(), numbers.next());
        let is_vague = patch.is_none() || text.contains("rc");
        Some(Self { is_vague, ..Self::release(compiler, [major, minor.unwrap_or(0), patch.unwrap_or(0)]) })
    }

    /// The version with just these numbers.
    pub fn release(compiler: Compiler, numbers: [u16; 3]) -> Self {
        Self { compiler, numbers, is_from_main: false, is_vague: false }
    }

    /// Whether it was built from the main branch, which carries the next release's major as x.0.0.
    pub fn is_of_main(self) -> bool {
        self.is_from_main || (self.numbers[1..] == [0, 0] && !self.is_vague)
    }

    /// Whether its numbers name one release's tag.
    pub fn is_exact_release(self) -> bool {
        !self.is_of_main() && !self.is_vague
    }

    /// Whether it has what the main branch had on `day`. `None` if it left that branch at about that time.
    pub fn has_main_of(self, day: Date) -> Option<bool> {
        let source = self.source_dates()?;
        if day.saturating_add(UNCERTAIN_DAYS.days()) < *source.start() {
            return Some(true);
        }
        (day.saturating_sub(UNCERTAIN_DAYS.days()) > *source.end()).then_some(false)
    }

    /// Its first number.
    pub fn major(self) -> u16 {
        self.numbers[0]
    }

    /// Between which days its source left the main branch. `None` if the table lacks the compiler's releases.
    pub fn source_dates(self) -> Option<RangeInclusive<Date>> {
        let (releases, [major, minor, patch]) = (self.compiler.info().releases.as_ref()?, self.numbers);
        if major < releases.first_major {
            return Some(date(2003, 1, 1)..=releases.branch_day(releases.first_major));
        }

        let is_release = (minor > 0 || patch > 0) && !self.is_from_main;
        Some(releases.branch_day(if is_release { major } else { major - 1 })..=releases.branch_day(major))
    }
}

impl Crash {
    /// The first number of [`Crash::version`].
    pub fn major(&self) -> Option<u16> {
        Version::parse(Compiler::Llvm, self.version.as_deref()?).map(Version::major)
    }

    /// The version of [`Crash::compiler`].
    pub fn compiler_version(&self) -> Option<Version> {
        let line = self.version_line.as_deref().unwrap_or_default();
        let text = match self.compiler {
            Compiler::Llvm => self.version.as_deref()?,
            // A packager's own number stands in parentheses.
            Compiler::Gcc | Compiler::Rustc => {
                let mut words = line.split(')').flat_map(|part| part.split('(').next().unwrap_or(part).split(' '));
                words.find(|word| {
                    word.starts_with(|c: char| c.is_ascii_digit())
                        && (word.contains('.') || line.strip_prefix("gcc ") == Some(word))
                })?
            }
        };
        Some(Version { is_from_main: TOOLS.vendors_of_main.matches(line), ..Version::parse(self.compiler, text)? })
    }

    /// The compiler whose program crashed, and so in whose tracker its user would look. It is not
    /// [`Crash::compiler`] when rustc dies inside LLVM.
    pub fn host(&self) -> Compiler {
        let is_host = |compiler: &Compiler| self.tool.is_some() && compiler.tool() == self.tool.as_deref();
        Compiler::ALL.into_iter().find(is_host).unwrap_or(self.compiler)
    }

    /// Whether its program is one that prints no stack when it dies.
    pub fn tool_prints_no_stack(&self) -> bool {
        self.tool.as_deref().is_some_and(|tool| TOOLS.without_stack_dump.matches(tool))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_has_one_date_and_a_build_of_main_a_half_year() {
        let dates = |version| Version::parse(Compiler::Llvm, version).unwrap().source_dates();
        assert_eq!(dates("17.0.6"), Some(date(2023, 7, 25)..=date(2023, 7, 25)));
        assert_eq!(dates("22.0.0git"), Some(date(2025, 7, 15)..=date(2026, 1, 13)));
        assert_eq!(dates("24.1.0"), Some(date(2027, 1, 12)..=date(2027, 1, 12)));
        assert_eq!(dates("5.0.1"), Some(date(2017, 7, 11)..=date(2017, 7, 11)));
        let log = "Stack dump:\n0. Program arguments: clang\nAndroid (1, based on r4) clang version 17.0.2 (x)\n";
        let android = crate::read(log).crashes[0].compiler_version().unwrap();
        assert_eq!(android.source_dates(), Some(date(2023, 1, 24)..=date(2023, 7, 25)));
        assert_eq!(Compiler::Llvm.info().releases.as_ref().unwrap().first_after(date(2024, 3, 10)), Some(19));
    }

    #[test]
    fn gccs_and_rustcs_versions_are_read_and_ordered() {
        for (compiler, lines) in [
            (
                Compiler::Gcc,
                ["GNU C++17 (Ubuntu 20.1-1) version 9.4.0 (x86_64-linux-gnu)", "gcc version 12.2.0 (Debian 1.0)"],
            ),
            (Compiler::Rustc, ["rustc 1.9.0 (e4e8b6668 2016-05-18)", "rustc 1.75.0-nightly (0f44eb32f 2023-11-09)"]),
        ] {
            let [older, newer] = lines.map(|line| {
                Crash { compiler, version_line: Some(line.to_owned()), ..Crash::default() }.compiler_version().unwrap()
            });
            assert!(older < newer && newer.source_dates().is_none(), "{older:?} {newer:?}");
        }
    }
}
