//! Where a crash is to be reported. A vendor builds its own address into its compiler.

use std::sync::LazyLock;

use kb_crash::{Compiler, Crash, Site};
use kb_index::IssueId;
use serde::Deserialize;
use url::Url;

use crate::output::markdown;

/// GitHub refuses URLs of about 8,192 bytes and more.
const MAX_URL_LENGTH: usize = 8000;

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
    Tracker(String),
    Elsewhere(Url),
    /// The log's words, or a file of instructions.
    Described(String),
}

impl Destination {
    /// `repository` is the user's own choice.
    pub(super) fn of(crash: &Crash, repository: Option<&str>) -> Self {
        if let Some(repository) = repository {
            return Self::Tracker(repository.to_owned());
        }
        let has_mark = |mark: &String| crash.version_line.as_ref().is_some_and(|line| line.contains(mark));
        let vendor = VENDORS.vendor.iter().find(|vendor| {
            vendor.marks.iter().any(has_mark) || crash.tool.as_ref().is_some_and(|tool| vendor.tools.contains(tool))
        });
        let mut addresses = crash.report_to.iter().chain(vendor.map(|vendor| &vendor.url));
        let upstream = |compiler: Compiler| Self::Tracker(compiler.info().tracker.clone());
        let Some(url) = addresses.find_map(|address| markdown::web_url(address)) else {
            return crash.report_to.clone().map_or_else(|| upstream(crash.host()), Self::Described);
        };
        let page = format!("{}{}/", url.host_str().unwrap_or_default(), url.path());
        let is_asked_for =
            |compiler: &Compiler| compiler.info().report_pages.iter().any(|start| page.starts_with(start));
        if let Some(compiler) = Compiler::ALL.into_iter().find(is_asked_for) {
            return upstream(compiler);
        }
        let path: Vec<&str> = url.path_segments().into_iter().flatten().collect();
        match (url.host_str(), &path[..]) {
            (Some("github.com"), [owner, name, "issues" | "", ..] | [owner, name]) => {
                Self::Tracker(format!("{owner}/{name}"))
            }
            _ => Self::Elsewhere(url),
        }
    }

    /// The page on which to file, prefilled where that can be done with the first of `bodies` that fits.
    pub(super) fn link(&self, title: &str, bodies: impl Iterator<Item = String>) -> Option<String> {
        let repository = match self {
            Self::Elsewhere(url) => return Some(url.to_string()),
            Self::Described(_) => return None,
            Self::Tracker(repository) => repository,
        };
        let compiler = Compiler::of_tracker(repository).map(Compiler::info);
        let fields = compiler.map_or(&[][..], |compiler| &compiler.form_fields);
        let (page, [title_field, body_field]) = if compiler.is_some_and(|compiler| compiler.site == Site::Bugzilla) {
            (format!("https://{repository}/enter_bug.cgi"), ["short_desc", "comment"])
        } else {
            let host = if repository.matches('/').count() == 1 { "github.com/" } else { "" };
            (format!("https://{host}{repository}/issues/new"), ["title", "body"])
        };
        let link = |body: String| {
            let query = url::form_urlencoded::Serializer::new(String::new())
                .append_pair(title_field, title)
                .extend_pairs(fields)
                .append_pair(body_field, &body)
                .finish();
            format!("{page}?{query}")
        };
        bodies.map(link).find(|url| url.len() <= MAX_URL_LENGTH).or_else(|| Some(link(String::new())))
    }

    /// Whether readers there can see `id`. Any other tracker in the store may be a private one.
    pub(super) fn may_name(&self, id: &IssueId) -> bool {
        let is_here = matches!(self, Self::Tracker(repository) if repository.eq_ignore_ascii_case(id.repository()));
        is_here || id.repository().starts_with("llvm/") || id.compiler().is_some()
    }
}
