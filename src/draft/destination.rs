//! Where a crash is to be reported. A vendor builds its own address into its compiler.

use std::sync::LazyLock;

use kb_crash::{Compiler, Crash};
use kb_index::IssueId;
use serde::Deserialize;
use url::Url;

use crate::online::{GCC_TRACKER, LLVM_TRACKER, RUST_TRACKER};
use crate::output::markdown;

/// What rustc's own link to its template asks for.
const RUST_FORM: [(&str, &str); 2] = [("labels", "C-bug, I-ICE, T-compiler"), ("template", "ice.md")];
/// GitHub refuses URLs of about 8,192 bytes and more.
const LONGEST_URL: usize = 8000;

static VENDORS: LazyLock<Vendors> = LazyLock::new(|| {
    toml::from_str(include_str!("../../data/vendors.toml")).expect("data/vendors.toml fits these types")
});

#[derive(Deserialize)]
struct Vendors {
    vendor: Vec<Vendor>,
}

#[derive(Deserialize)]
struct Vendor {
    #[serde(default)]
    marks: Vec<String>,
    #[serde(default)]
    tools: Vec<String>,
    url: String,
}

pub(super) enum Destination {
    /// As in an issue's id. Its form can be filled in through a link.
    Github(String),
    GccBugzilla,
    Elsewhere(Url),
}

impl Destination {
    /// `repository` is the user's own choice.
    pub(super) fn of(crash: &Crash, repository: Option<&str>) -> Self {
        if let Some(repository) = repository {
            return Self::Github(repository.to_owned());
        }
        let has_mark = |mark: &String| crash.version_line.as_ref().is_some_and(|line| line.contains(mark));
        let vendor = VENDORS.vendor.iter().find(|vendor| {
            vendor.marks.iter().any(has_mark) || crash.tool.as_ref().is_some_and(|tool| vendor.tools.contains(tool))
        });
        let mut addresses = crash.report_to.iter().chain(vendor.map(|vendor| &vendor.url));
        let Some(url) = addresses.find_map(|address| markdown::web_url(address)) else {
            return if crash.compiler == Compiler::Gcc {
                Self::GccBugzilla
            } else {
                Self::Github(LLVM_TRACKER.to_owned())
            };
        };
        let path: Vec<&str> = url.path_segments().into_iter().flatten().collect();
        match (url.host_str(), &path[..]) {
            // Releases up to 13 name the Bugzilla, which is closed.
            (Some("llvm.org" | "www.llvm.org" | "bugs.llvm.org"), _) => Self::Github(LLVM_TRACKER.to_owned()),
            (Some("gcc.gnu.org"), _) => Self::GccBugzilla,
            // Old releases name a page about reporting.
            (Some("github.com"), ["rust-lang" | "mozilla", "rust", ..])
            | (Some("doc.rust-lang.org" | "static.rust-lang.org"), _) => Self::Github(RUST_TRACKER.to_owned()),
            (Some("github.com"), [owner, name, "issues" | "", ..] | [owner, name]) => {
                Self::Github(format!("{owner}/{name}"))
            }
            _ => Self::Elsewhere(url),
        }
    }

    /// The page on which to file, prefilled where that can be done with the first of `bodies` that fits.
    pub(super) fn link(&self, title: &str, bodies: impl Iterator<Item = String>) -> String {
        let (page, fields, [title_field, body_field]) = match self {
            Self::Elsewhere(url) => return url.to_string(),
            Self::GccBugzilla => {
                (format!("https://{GCC_TRACKER}/enter_bug.cgi"), &[("product", "gcc")][..], ["short_desc", "comment"])
            }
            Self::Github(repository) => {
                let host = if repository.matches('/').count() == 1 { "github.com/" } else { "" };
                let fields = if repository == RUST_TRACKER { &RUST_FORM[..] } else { &[] };
                (format!("https://{host}{repository}/issues/new"), fields, ["title", "body"])
            }
        };
        let link = |body: String| {
            let query = url::form_urlencoded::Serializer::new(String::new())
                .append_pair(title_field, title)
                .extend_pairs(fields)
                .append_pair(body_field, &body)
                .finish();
            format!("{page}?{query}")
        };
        bodies.map(link).find(|url| url.len() <= LONGEST_URL).unwrap_or_else(|| link(String::new()))
    }

    /// Whether readers there can see `id`. Any other tracker in the store may be a private one.
    pub(super) fn may_name(&self, id: &IssueId) -> bool {
        let is_here = matches!(self, Self::Github(repository) if repository.eq_ignore_ascii_case(id.repository()));
        is_here || id.repository().starts_with("llvm/") || id.compiler().is_some()
    }
}
