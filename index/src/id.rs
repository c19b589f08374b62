//! Issue ids: `llvm/llvm-project#75428`, `llvm-bugzilla#22700` or `local#3fa9c1d2e4b5`.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const BUGZILLA: &str = "llvm-bugzilla";
const LOCAL: &str = "local";
pub(crate) const LLVM: &str = "llvm/llvm-project";

/// Compared without regard to case, as GitHub does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct IssueId(String);

impl IssueId {
    /// `None` unless `repository` is `owner/name`.
    pub fn tracker(repository: &str, number: u64) -> Option<Self> {
        // The archive kept Bugzilla's numbers.
        if repository == "llvm/llvm-bugzilla-archive" {
            return Some(Self::bugzilla(number));
        }
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let (owner, name) = repository.split_once('/')?;
        (is_name(owner) && is_name(name)).then(|| Self(format!("{repository}#{number}")))
    }

    pub fn bugzilla(number: u64) -> Self {
        Self(format!("{BUGZILLA}#{number}"))
    }

    /// The id of a report with no tracker. The same words give the same id, however they are spaced.
    pub fn local(content: &str) -> Self {
        let words: String = content.split_whitespace().collect();
        Self(format!("{LOCAL}#{:012x}", xxh3_64(words.as_bytes()) >> 16))
    }

    /// Reads an id, or the URL of an issue on GitHub or LLVM's Bugzilla.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let Some((_, address)) = text.split_once("://") else {
            return match text.split_once('#')? {
                (LOCAL, name) => (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric()))
                    .then(|| Self(text.to_owned())),
                (BUGZILLA, number) => number.parse().ok().map(Self::bugzilla),
                (repository, number) => Self::tracker(repository, number.parse().ok()?),
            };
        };
        let number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        if let Some((before, after)) = address.split_once("/issues/") {
            let mut folders = before.rsplit('/');
            let (name, owner, _host) = (folders.next()?, folders.next()?, folders.next()?);
            return Self::tracker(&format!("{owner}/{name}"), number(after)?);
        }
        let (_, bug) = address.split_once("show_bug.cgi?id=").or_else(|| address.split_once("llvm.org/bz"))?;
        address.split('/').next()?.ends_with("llvm.org").then_some(Self::bugzilla(number(bug)?))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `owner/name`, `llvm-bugzilla` or `local`.
    pub fn repository(&self) -> &str {
        self.0.split('#').next().unwrap_or_default()
    }

    pub fn is_local(&self) -> bool {
        self.repository() == LOCAL
    }

    pub(crate) fn is_bugzilla(&self) -> bool {
        self.repository() == BUGZILLA
    }

    pub(crate) fn number(&self) -> Option<u64> {
        self.0.rsplit('#').next().filter(|_| !self.is_local())?.parse().ok()
    }

    pub(crate) fn default_url(&self) -> Option<String> {
        let number = self.number()?;
        Some(match self.repository() {
            BUGZILLA => format!("https://bugs.llvm.org/show_bug.cgi?id={number}"),
            repository => format!("https://github.com/{repository}/issues/{number}"),
        })
    }

    /// Stands for the id in the index.
    pub(crate) fn key(&self) -> u64 {
        xxh3_64(self.0.to_ascii_lowercase().as_bytes())
    }
}

impl TryFrom<String> for IssueId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:?} is not an issue id"))
    }
}

impl PartialEq for IssueId {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for IssueId {}

/// By repository, then oldest first.
impl Ord for IssueId {
    fn cmp(&self, other: &Self) -> Ordering {
        fn lower(text: &str) -> impl Iterator<Item = u8> {
            text.bytes().map(|byte| byte.to_ascii_lowercase())
        }
        lower(self.repository())
            .cmp(lower(other.repository()))
            .then(self.0.len().cmp(&other.0.len()))
            .then_with(|| lower(&self.0).cmp(lower(&other.0)))
    }
}

impl PartialOrd for IssueId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for IssueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
