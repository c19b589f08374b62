//! What a clone and a tracker say of an issue's fix.

use std::fmt;

use jiff::civil::Date;
use kb_crash::{Compiler, Version};
use serde::{Deserialize, Serialize};

/// The major, minor and patch numbers of a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Release(pub [u16; 3]);

/// Where the commit that fixes an issue has got to. The serde names are part of the store's format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    /// The day on which it was last applied to the main branch.
    pub landed_on: Date,
    /// The first release with it on each branch, oldest first.
    pub releases: Vec<Release>,
    /// Every release after the last of those has it too.
    pub is_in_later_releases: bool,
    /// The main branch has reverted it, or never had it.
    pub is_off_main: bool,
}

/// That an issue was closed, and not as a duplicate or as unwanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closing {
    /// When.
    pub closed_on: Date,
    /// Something says that it was fixed, and nothing that it was seen again. A bare date only orders matches.
    pub dates_a_fix: bool,
    /// Whether the fix went to the release branch of the day too.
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

impl Release {
    /// Reads `19.1.7`. A missing number is 0.
    pub fn parse(text: &str) -> Option<Self> {
        Version::parse(Compiler::default(), text).map(|version| Self(version.numbers))
    }

    /// Its first number.
    pub fn major(self) -> u16 {
        self.0[0]
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

impl Landing {
    /// Whether `version` has the commit. `None` if that cannot be told, as for a build of main from about then.
    pub(crate) fn is_in(&self, version: Version) -> Option<bool> {
        let ours = Release(version.numbers);
        let is_past_all = self.releases.last().is_none_or(|last| last.major() < ours.major());
        if is_past_all {
            return match (self.is_in_later_releases, self.is_off_main) {
                (true, _) => Some(true),
                (false, true) => None,
                // The clone may be older than this version.
                (false, false) => version.has_main_of(self.landed_on),
            };
        }
        match self.releases.iter().find(|release| release.major() == ours.major()) {
            Some(&first) if version.is_exact_release() => Some(first <= ours),
            Some(_) => version.has_main_of(self.landed_on).filter(|&has| has || version.is_of_main()),
            None => Some(false),
        }
    }
}
