//! Whose code failed, and what `data/compilers.toml` says of each such compiler. Other crates ask here, and name none.

use std::sync::LazyLock;

use jiff::civil::{Date, Weekday, date};
use serde::{Deserialize, Serialize};

use crate::tables;

static TABLE: LazyLock<Table> = LazyLock::new(|| tables::parse(include_str!("../data/compilers.toml")));

/// No release is looked for past this one.
const MAX_MAJOR: u16 = 200;

/// A code base with a tracker of its own. A crash is only ever the same as another in the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Compiler {
    /// LLVM, or any tool built on it. So is rustc when it dies inside LLVM.
    #[default]
    Llvm,
    /// GCC, for any language.
    Gcc,
    /// rustc's own code.
    Rustc,
}

#[derive(Deserialize)]
struct Table {
    compiler: [CompilerInfo; Compiler::ALL.len()],
}

/// One compiler's row in the table.
#[derive(Deserialize)]
pub struct CompilerInfo {
    /// As people write it.
    pub name: String,
    /// Its [`Crash::tool`](crate::Crash::tool), if it has only one. Its tracker also takes that tool's crashes in other code.
    pub tool: Option<String>,
    /// Even its release builds check themselves. So most crashes have a message, and many reports share one.
    #[serde(default)]
    pub always_checks: bool,
    /// Its repository, as its issues' ids name it.
    pub tracker: String,
    /// Where its older issues were.
    #[serde(default)]
    pub former_trackers: Vec<String>,
    /// What the tracker runs on.
    pub site: Site,
    /// The list that gets each new issue.
    pub mailing_list: Option<String>,
    /// What fetches its issues.
    pub import_command: String,
    /// How the addresses start, without their scheme, at which its logs ask for a report to this tracker.
    pub report_pages: Vec<String>,
    /// How a report is laid out.
    pub form: ReportForm,
    /// What a link to its form for a new issue fills in, beside the title and the text.
    #[serde(default)]
    pub form_fields: Vec<(String, String)>,
    /// `None` if kb gives no advice on its releases.
    pub releases: Option<Releases>,
    /// How to get a better log.
    pub hints: Hints,
}

/// A kind of tracker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Site {
    /// github.com, which `--online` can search.
    Github,
    /// A Bugzilla, which shows text as it is.
    Bugzilla,
}

/// A layout of a bug report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReportForm {
    /// The version, the target, the crash and the reproducer.
    Markdown,
    /// The same with no markup.
    PlainText,
    /// The sections of rust-lang/rust's template for an internal error.
    IceTemplate,
}

/// What to tell a user whose log does not say enough.
#[derive(Deserialize)]
pub struct Hints {
    /// How to find the pass that did what a verifier complains of.
    pub verifier: Option<String>,
    /// For a compiler that printed nothing.
    pub silent: Option<String>,
    /// For a log that names no function, if the usual advice on symbols does not apply.
    pub thin: Option<String>,
    /// Otherwise `thin` is only for a failed check.
    #[serde(default)]
    pub thin_holds_for_signals: bool,
}

/// When each major release leaves the main branch, and so which fixes it can hold. There is one in January and one in July.
#[derive(Deserialize)]
pub struct Releases {
    /// The first that kept to this plan.
    pub(crate) first_major: u16,
    first_listed_major: u16,
    branches: Vec<Date>,
}

impl Compiler {
    /// In the order of the table.
    pub const ALL: [Self; 3] = [Self::Llvm, Self::Gcc, Self::Rustc];

    /// Its row in the table.
    pub fn info(self) -> &'static CompilerInfo {
        &TABLE.compiler[self as usize]
    }

    /// The compiler whose own tracker `repository` is or was.
    pub fn of_tracker(repository: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|compiler| compiler.trackers().any(|own| own.eq_ignore_ascii_case(repository)))
    }

    /// Its tracker, and then its former ones.
    pub fn trackers(self) -> impl Iterator<Item = &'static str> {
        std::iter::once(&self.info().tracker).chain(&self.info().former_trackers).map(String::as_str)
    }

    /// As in [`CompilerInfo::tool`].
    pub fn tool(self) -> Option<&'static str> {
        self.info().tool.as_deref()
    }
}

impl Releases {
    /// The first release to branch after `day`.
    pub fn first_after(&self, day: Date) -> Option<u16> {
        (self.first_major..MAX_MAJOR).find(|&major| self.branch_day(major) > day)
    }

    /// To about a week.
    pub fn branch_day(&self, major: u16) -> Date {
        let half_years = major.min(MAX_MAJOR).cast_signed() - self.first_listed_major.cast_signed();
        if let Some(&listed) = usize::try_from(half_years).ok().and_then(|index| self.branches.get(index)) {
            return listed;
        }
        let month =
            date(self.branches[0].year() + half_years.div_euclid(2), if half_years % 2 == 0 { 1 } else { 7 }, 1);
        month.nth_weekday_of_month(2, Weekday::Tuesday).unwrap_or(month)
    }
}
