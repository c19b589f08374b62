//! Fetches the code behind Compiler Explorer's short links.

use std::sync::LazyLock;

use kb_index::{Issue, IssueId, KnowledgeBase, Pane, ShortLink, Writer};
use regex::Regex;
use reqwest::redirect::Policy;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::{Error, Result};
use crate::http::{self, Failure, Network, Retrier};
use crate::progress::{Event, Observer};

/// Where short links are looked up, unless another server is named.
pub const DEFAULT_EXPLORER: &str = "https://godbolt.org/";
const MAX_LINKS_OF_AN_ISSUE: usize = 4;
const MAX_PANES: usize = 8;
const MAX_REPLY_MIB: u64 = 4;

/// `https://gcc.godbolt.org/z/c9aGGfGTo`. Only the id is taken: an issue never chooses the server.
static SHORT_LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"https?://(?:[a-z0-9-]+\.)*(?:godbolt\.org|godbo\.lt|compiler-explorer\.com)/z/([A-Za-z0-9_-]{4,32})")
        .expect("valid")
});

#[derive(Deserialize)]
struct LinkJson {
    sessions: Vec<Session>,
    /// Projects of several files. Their compilers are those of their files' sessions.
    #[serde(default)]
    trees: Vec<Compilers>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Session {
    language: Option<String>,
    source: Option<String>,
    compilers: Vec<CompilerJson>,
    executors: Vec<Executor>,
    conformanceview: Option<View>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum View {
    Open(Compilers),
    /// `false`
    Closed(IgnoredAny),
}

#[derive(Deserialize)]
struct Executor {
    compiler: CompilerJson,
}

#[derive(Deserialize)]
struct Compilers {
    #[serde(default)]
    compilers: Vec<CompilerJson>,
}

#[derive(Clone, Default, Deserialize)]
struct CompilerJson {
    /// A name, or in old links a number.
    #[serde(default)]
    id: serde_json::Value,
    options: Option<String>,
}

/// The ids of an issue's short links that have not been fetched.
pub fn unfetched_links(issue: &Issue) -> Vec<String> {
    let mut ids: Vec<String> = Vec::new();
    for found in std::iter::once(&issue.body).chain(&issue.comments).flat_map(|text| SHORT_LINK.captures_iter(text)) {
        if ids.len() < MAX_LINKS_OF_AN_ISSUE && ids.iter().all(|id| *id != found[1]) {
            ids.push(found[1].to_owned());
        }
    }
    ids.retain(|id| issue.short_links.iter().all(|link| link.id != *id));
    ids
}

/// Asks the Compiler Explorer at `url` for these issues' links, one at a time, and stores what they hold.
pub fn fetch_short_links(
    knowledge: &KnowledgeBase,
    writer: &mut Writer,
    issues: &[IssueId],
    url: &str,
    network: Network,
    observer: Observer<'_>,
) -> Result<()> {
    let (base, client) = (http::base_url(url)?, network.client(Policy::none())?);
    let (retrier, runtime) = (Retrier::new(network, observer), http::runtime()?);
    for (done, id) in (1..).zip(issues) {
        for link in knowledge.issue(id)?.as_ref().map(unfetched_links).unwrap_or_default() {
            let url =
                base.join(&format!("api/shortlinkinfo/{link}")).map_err(|error| Error::Argument(error.to_string()))?;
            let ask = || async {
                let Some(response) = http::get(&client, &url).await? else { return Ok(Vec::new()) };
                let mut body = Vec::new();
                http::read_body(response, MAX_REPLY_MIB, |piece| std::io::Write::write_all(&mut body, piece)).await?;
                let unexpected =
                    |error: serde_json::Error| Error::Unexpected { url: http::shown(&url), reason: error.to_string() };
                serde_json::from_slice(&body).map(panes).map_err(|error| Failure::Final(unexpected(error)))
            };
            match runtime.block_on(retrier.run(&url, ask)) {
                Ok(panes) => writer.add_short_link(id, &ShortLink { id: link, panes })?,
                Err(Error::Unexpected { url, reason }) => {
                    observer(Event::Warning(&format!("{id}: skipped {url}: {reason}")))
                }
                Err(other) => return Err(other),
            }
        }
        observer(Event::Counted { done, total: issues.len() as u64 });
    }
    Ok(())
}

fn panes(reply: LinkJson) -> Vec<Pane> {
    let of_trees: Vec<CompilerJson> = reply.trees.into_iter().flat_map(|tree| tree.compilers).collect();
    let of_session = |session: Session| {
        let mut compilers = session.compilers;
        compilers.extend(session.executors.into_iter().map(|executor| executor.compiler));
        if let Some(View::Open(view)) = session.conformanceview {
            compilers.extend(view.compilers);
        }
        if compilers.is_empty() {
            compilers.push(of_trees.first().cloned().unwrap_or_default());
        }
        let source = session.source.filter(|source| source.len() <= Pane::MAX_SOURCE_BYTES);
        compilers.into_iter().filter_map(move |CompilerJson { id, options }| {
            let (language, compiler) =
                (session.language.clone().unwrap_or_default(), id.as_str().unwrap_or_default().to_owned());
            Some(Pane { language, source: source.clone()?, compiler, options: options.unwrap_or_default() })
        })
    };
    reply.sessions.into_iter().flat_map(of_session).take(MAX_PANES).collect()
}
