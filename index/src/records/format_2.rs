//! Gives the sources of a format 1 or 2 store or export their kind, which those formats left to the cursor and the name.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use url::{Host, Url};

use super::{Source, SourceKind};

const PUBLIC_API: &str = "https://api.github.com/";

/// A source as those formats have it.
#[derive(Deserialize)]
pub(crate) struct OldSource {
    pub(crate) name: String,
    pub(crate) synced_at: Option<Timestamp>,
    pub(crate) cursor: Value,
}

impl OldSource {
    pub(crate) fn upgrade(self) -> Source {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let kind = if let Some(github) = self.cursor.get("github").map(|cursor| &cursor["tracker"]) {
            let repository = text(&github["repository"]).unwrap_or_default();
            let api_url = text(&github["api_url"]).unwrap_or_else(|| PUBLIC_API.to_owned());
            let is_filtered =
                !github["since"].is_null() || github["labels"].as_array().is_some_and(|labels| !labels.is_empty());
            SourceKind::Github { tracker: Some(tracker_of(&repository, &api_url)), repository, api_url, is_filtered }
        } else if let Some(mail) = self.cursor.get("mail") {
            SourceKind::Mail { url: text(&mail["url"]).unwrap_or_default(), is_filtered: !mail["since"].is_null() }
        } else if self.cursor.get("snapshot").is_some() {
            SourceKind::Export
        } else {
            self.name.strip_suffix(" --crashes").and_then(crashes_of).unwrap_or(SourceKind::Files)
        };
        Source { synced_at: self.synced_at, cursor: self.cursor, ..Source::new(self.name, kind) }
    }
}

/// From `github OWNER/REPO[ at URL][ --FILTER]` or `mail URL[ --FILTER]`.
fn crashes_of(name: &str) -> Option<SourceKind> {
    let (place, is_whole) = name.split_once(" --").map_or((name, true), |(place, _)| (place, false));
    let tracker = match place.split(' ').collect::<Vec<_>>()[..] {
        ["github", repository] => repository.to_owned(),
        ["github", repository, "at", api_url] => tracker_of(repository, api_url),
        ["mail", url] => Source::new(String::new(), SourceKind::Mail { url: url.to_owned(), is_filtered: false })
            .tracker()?
            .to_owned(),
        _ => return None,
    };
    Some(SourceKind::Crashes { tracker, is_whole })
}

/// A server on this machine is taken for a proxy of github.com. The next issue to arrive from any server settles it.
fn tracker_of(repository: &str, api_url: &str) -> String {
    let url = Url::parse(api_url).ok();
    match url.as_ref().and_then(Url::host) {
        Some(Host::Domain("api.github.com" | "localhost")) => repository.to_owned(),
        Some(Host::Ipv4(address)) if address.is_loopback() => repository.to_owned(),
        host => {
            format!("{}/{repository}", host.map(|host| host.to_string()).unwrap_or_default().trim_start_matches("api."))
        }
    }
}
