//! Issue ids: `llvm/llvm-project#75428`, `git.example.com/cc/tools/dsp#3`, `llvm-bugzilla#22700`
//! or `local#3fa9c1d2e4b5`.
//!
//! An id holds its tracker's host and full path, so that a fork's #7 is not upstream's. Only
//! github.com goes without saying.

use std::cmp::Ordering;
use std::fmt;

use kb_crash::Compiler;
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

const LLVM_BUGZILLA: &str = "llvm-bugzilla";
const LOCAL: &str = "local";

/// Names one issue of one tracker. Compared without regard to case, as GitHub does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct IssueId(String);

impl IssueId {
    /// `None` unless `repository` is `owner/name` on github.com, or a host and a path elsewhere.
    pub fn tracker(repository: &str, number: u64) -> Option<Self> {
        let repository = repository.strip_prefix("github.com/").filter(|rest| rest.contains('/')).unwrap_or(repository);
        // The archive kept Bugzilla's numbers.
        if repository == "llvm/llvm-bugzilla-archive" {
            return Some(Self::bugzilla(number));
        }
        let is_name = |name: &str, marks: &[u8]| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
        };
        let (host_or_owner, path) = repository.split_once('/')?;
        let is_valid = is_name(host_or_owner, b"-_.:") && path.split('/').all(|name| is_name(name, b"-_.~+"));
        is_valid.then(|| Self(format!("{repository}#{number}")))
    }

    /// A bug in LLVM's former Bugzilla.
    pub fn bugzilla(number: u64) -> Self {
        Self(format!("{LLVM_BUGZILLA}#{number}"))
    }

    /// The id of a report with no tracker. The same words give the same id, however they are spaced.
    pub fn local(content: &str) -> Self {
        let words: String = content.split_whitespace().collect();
        Self(format!("{LOCAL}#{:012x}", xxh3_64(words.as_bytes()) >> 16))
    }

    /// Reads an id, or the URL of an issue on GitHub, GitLab, Gitea or a Bugzilla.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if text.contains("://") {
            return Self::from_url(&Url::parse(text).ok()?);
        }
        match text.split_once('#')? {
            (LOCAL, name) => (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric()))
                .then(|| Self(text.to_owned())),
            (LLVM_BUGZILLA, number) => number.parse().ok().map(Self::bugzilla),
            (repository, number) => Self::tracker(repository, number.parse().ok()?),
        }
    }

    /// Like [`Self::parse`], for what a person has typed or pasted: also an address without its scheme, and kb's own page.
    pub fn typed(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches(['<', '(']).trim_end_matches(['>', ')', '/']);
        let own_page = || {
            let (repository, name) = text.split_once("/issues/")?.1.split(['?', '#']).next()?.rsplit_once('/')?;
            Self::parse(&format!("{repository}#{name}"))
        };
        let on_site = |site: &str| Self::from_url(&Url::parse(&format!("https://{site}{text}")).ok()?);
        let has_host = text.split('/').next().is_some_and(|first| first.contains(['.', ':']));
        let without_scheme = || on_site(if has_host { "" } else { "github.com/" }).filter(|_| !text.contains("://"));
        without_scheme().or_else(|| Self::parse(text)).or_else(own_page)
    }

    /// The id as it is printed.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// All before the `#`: `owner/name`, a host and a path, `llvm-bugzilla` or `local`.
    pub fn repository(&self) -> &str {
        // The `#` is near the end, and a search that is set up for long texts would be slower.
        &self.0[..self.0.bytes().rposition(|byte| byte == b'#').unwrap_or_default()]
    }

    /// The issue's number in its tracker. A local report has none.
    pub fn number(&self) -> Option<u64> {
        self.0.rsplit('#').next().filter(|_| !self.is_local())?.parse().ok()
    }

    /// Whether this is a report that no tracker has.
    pub fn is_local(&self) -> bool {
        self.repository() == LOCAL
    }

    /// The compiler whose own tracker this issue is in.
    pub fn compiler(&self) -> Option<Compiler> {
        Compiler::of_tracker(self.repository())
    }

    /// Whether it is in the tracker that the Bugzilla's bugs were moved to.
    pub(super) fn is_in_bugzillas_successor(&self) -> bool {
        !self.is_llvm_bugzilla() && self.compiler() == Compiler::of_tracker(LLVM_BUGZILLA)
    }

    pub(crate) fn is_llvm_bugzilla(&self) -> bool {
        self.repository() == LLVM_BUGZILLA
    }

    /// Whether the id starts with a host. A GitHub account's name has no dot or colon.
    pub(super) fn has_host(&self) -> bool {
        self.repository().split_once('/').is_some_and(|(first, rest)| first.contains(['.', ':']) || rest.contains('/'))
    }

    /// Another issue of the same tracker.
    pub(super) fn sibling(&self, number: u64) -> Option<Self> {
        if self.is_llvm_bugzilla() { Some(Self::bugzilla(number)) } else { Self::tracker(self.repository(), number) }
    }

    /// Where its tracker would show it. A stored issue has its real address in [`Summary::url`](crate::Summary::url).
    pub fn default_url(&self) -> Option<String> {
        let number = self.number()?;
        Some(match self.repository() {
            LLVM_BUGZILLA => format!("https://bugs.llvm.org/show_bug.cgi?id={number}"),
            repository if self.has_host() && repository.ends_with("/bugzilla") => {
                format!("https://{repository}/show_bug.cgi?id={number}")
            }
            repository if self.has_host() => format!("https://{repository}/issues/{number}"),
            repository => format!("https://github.com/{repository}/issues/{number}"),
        })
    }

    /// Stands for the id in the index.
    pub(crate) fn key(&self) -> u64 {
        xxh3_64(self.0.to_ascii_lowercase().as_bytes())
    }

    fn from_url(url: &Url) -> Option<Self> {
        let name = url.host_str()?.trim_start_matches("www.");
        let host = url.port().map_or_else(|| name.to_owned(), |port| format!("{name}:{port}"));
        let is_llvm = name == "llvm.org" || name.ends_with(".llvm.org");
        if let Some(folder) = url.path().strip_suffix("/show_bug.cgi") {
            let number = leading_number(&url.query_pairs().find(|(key, _)| key == "id")?.1)?;
            let folder = if folder.is_empty() { "/bugzilla" } else { folder };
            return if is_llvm {
                Some(Self::bugzilla(number))
            } else {
                Self::tracker(&format!("{host}{folder}"), number)
            };
        }
        if is_llvm && let Some(number) = url.path().strip_prefix("/bz") {
            return leading_number(number).map(Self::bugzilla);
        }
        let (path, number) =
            ["/-/issues/", "/-/work_items/", "/issues/"].iter().find_map(|mark| url.path().rsplit_once(mark))?;
        // An API's address names the same issue as its page does.
        let (host, path) = match (host.strip_prefix("api."), path.strip_prefix("/repos")) {
            (Some(site), Some(path)) => (site, path),
            _ => (
                &*host,
                ["/api/v3/repos", "/api/v1/repos"].iter().find_map(|api| path.strip_prefix(api)).unwrap_or(path),
            ),
        };
        let has_owner_and_name = path.matches('/').count() >= 2;
        Self::tracker(&format!("{host}{path}"), leading_number(number)?).filter(|_| has_owner_and_name)
    }
}

/// The same for every way to write the address of one page.
pub(crate) fn page_of(url: &str) -> String {
    match IssueId::typed(url) {
        Some(id) => id.as_str().to_ascii_lowercase(),
        None => url.split_once("://").map_or(url, |(_, rest)| rest).trim().trim_end_matches('/').to_owned(),
    }
}

fn leading_number(text: &str) -> Option<u64> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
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
        let (ours, theirs) = (self.repository(), other.repository());
        // The usual case: they differ only in digits, which have no case to fold.
        if ours == theirs && !self.is_local() {
            return (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0));
        }
        lower(ours)
            .cmp(lower(theirs))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_holds_its_host_and_full_path() {
        for (url, id) in [
            ("https://github.com/llvm/llvm-project/issues/7#issuecomment-1", Some("llvm/llvm-project#7")),
            ("http://WWW.GitHub.com/llvm/llvm-project/issues/7/", Some("llvm/llvm-project#7")),
            ("https://api.github.com/repos/llvm/llvm-project/issues/7", Some("llvm/llvm-project#7")),
            ("https://git.example.com/llvm/llvm-project/issues/7", Some("git.example.com/llvm/llvm-project#7")),
            ("https://git.example.com/api/v3/repos/a/b/issues/7", Some("git.example.com/a/b#7")),
            ("http://forge:3000/a/b/issues/7", Some("forge:3000/a/b#7")),
            ("https://gitlab.example.com/cc/tools/dsp/-/issues/3", Some("gitlab.example.com/cc/tools/dsp#3")),
            ("https://gitlab.example.com/os/tools/dsp/-/work_items/3", Some("gitlab.example.com/os/tools/dsp#3")),
            ("https://bugs.llvm.org/show_bug.cgi?id=500#c2", Some("llvm-bugzilla#500")),
            ("https://llvm.org/bz500", Some("llvm-bugzilla#500")),
            ("https://gcc.gnu.org/bugzilla/show_bug.cgi?id=500", Some("gcc.gnu.org/bugzilla#500")),
            ("https://notllvm.org/show_bug.cgi?id=500", Some("notllvm.org/bugzilla#500")),
            ("https://redmine.example.com/issues/7", None),
            ("https://github.com/llvm/llvm-project/issues/new", None),
        ] {
            let parsed = IssueId::parse(url);
            assert_eq!(parsed.as_ref().map(IssueId::as_str), id, "{url}");
            assert_eq!(id.and_then(IssueId::parse), parsed, "{url}");
        }
    }
}
