//! Which issues of which GitHub server to import.

use jiff::Timestamp;
use kb_index::{IssueId, Report, SourceKind};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::error::{Error, Result};
use crate::http;

const PUBLIC_API: &str = "https://api.github.com/";

/// Which issues to import.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tracker {
    /// `owner/name`
    pub repository: String,
    /// GraphQL is at `api_url/graphql`. By default github.com's, or `GH_HOST`'s.
    pub api_url: Option<String>,
    /// Only issues with one of these.
    pub labels: Vec<String>,
    /// Only issues updated since.
    pub since: Option<Timestamp>,
}

impl Tracker {
    /// Checks it, and spells it the same however the user did. Returns the API's address.
    pub(super) fn normalise(&mut self) -> Result<Url> {
        self.repository = self.repository.trim_start_matches("https://github.com/").trim_end_matches('/').to_owned();
        if IssueId::tracker(&self.repository, 1).is_none() || self.repository.matches('/').count() != 1 {
            return Err(Error::Argument(format!(
                "{:?} is not a repository\n  give OWNER/REPO, such as llvm/llvm-project",
                self.repository
            )));
        }
        let api = api_url(self.api_url.as_deref())?;
        self.api_url = Some(api.to_string());
        self.labels.sort();
        Ok(api)
    }

    pub(super) fn is_filtered(&self) -> bool {
        !self.labels.is_empty() || self.since.is_some()
    }

    /// Whether a listing with these filters would have `report`.
    pub(super) fn admits(&self, report: &Report) -> bool {
        let has = |wanted: &String| report.labels.iter().flatten().any(|label| label.eq_ignore_ascii_case(wanted));
        (self.labels.is_empty() || self.labels.iter().any(has)) && report.updated_at >= self.since
    }

    pub(super) fn source_kind(&self) -> SourceKind {
        let (repository, api_url) = (self.repository.clone(), self.api_url.clone().unwrap_or_default());
        SourceKind::Github { repository, api_url, is_filtered: self.is_filtered(), tracker: None }
    }

    /// A filtered import has a cursor of its own, so it never makes a full one skip anything.
    pub(super) fn source_name(&self) -> String {
        let host = self.api_url.iter().filter(|url| *url != PUBLIC_API).map(|url| format!(" at {url}"));
        let labels = self.labels.iter().map(|label| format!(" --label {label}"));
        let since = self.since.iter().map(|since| format!(" --since {since}"));
        format!("github {}{}", self.repository, host.chain(labels).chain(since).collect::<String>())
    }
}

/// Where the REST API of the same server is.
pub(crate) fn rest_url(given: Option<&str>) -> Result<Url> {
    let mut url = api_url(given)?;
    if let Some(path) = url.path().ends_with("/api/").then(|| format!("{}v3/", url.path())) {
        url.set_path(&path);
    }
    Ok(url)
}

fn api_url(given: Option<&str>) -> Result<Url> {
    let configured = std::env::var("GH_HOST").ok().filter(|host| !host.is_empty() && host != "github.com");
    let configured = configured.map(|host| {
        if host.ends_with(".ghe.com") { format!("https://api.{host}") } else { format!("https://{host}/api") }
    });
    let text = given.or(configured.as_deref()).unwrap_or(PUBLIC_API).trim_end_matches('/');
    // Enterprise Server has REST at `/api/v3` and GraphQL at `/api/graphql`.
    let text = text.trim_end_matches("/graphql");
    http::base_url(text.strip_suffix("/v3").filter(|rest| rest.ends_with("/api")).unwrap_or(text))
}
