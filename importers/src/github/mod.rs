//! Imports a GitHub tracker through GraphQL, one page at a time and oldest issue first.
//!
//! A run walks every issue updated since the last complete run began. Each page is stored with
//! the cursor after it, so a run that is killed resumes where it stopped.

mod client;
mod token;

use jiff::{SignedDuration, Timestamp};
use kb_index::{IssueId, Origin, Report, Source, Writer};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::runtime::Runtime;
use url::Url;

use crate::error::{Error, Result};
use crate::http::{self, Retrier};
use crate::issue_json::{IssueJson, List};
use crate::{Event, Network, Observer, sync};
use client::{Client, PageSize};
use token::Consent;

const PUBLIC_API: &str = "https://api.github.com/";
/// Larger pages have been seen to lose timeline items without a word.
const ISSUES_PER_PAGE: u32 = 25;
const COMMENTS_PER_PAGE: u32 = 100;
/// GitHub locks an issue at 2,500 comments.
const MOST_COMMENTS: usize = 10_000;
/// An update can take a while to show in listings.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);

/// Which issues to import.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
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

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cursor {
    tracker: Tracker,
    /// Everything updated before this is stored.
    complete_until: Option<Timestamp>,
    run: Option<Run>,
}

/// An unfinished walk.
#[derive(Clone, Serialize, Deserialize)]
struct Run {
    started_at: Timestamp,
    after: Option<String>,
    done: u64,
    latest_update: Option<Timestamp>,
}

/// A tracker and the token for it.
pub struct Github<'a> {
    tracker: Tracker,
    client: Client<'a>,
    runtime: Runtime,
}

impl<'a> Github<'a> {
    /// Checks the arguments and finds a token, without touching the network or a store.
    pub fn new(tracker: Tracker, network: Network, observer: Observer<'a>) -> Result<Self> {
        Self::with_consent(tracker, Consent::Given, network, observer)
    }

    pub(crate) fn remembered(
        cursor: Cursor,
        token_variable: Option<&str>,
        network: Network,
        observer: Observer<'a>,
    ) -> Result<Self> {
        Self::with_consent(cursor.tracker, Consent::Remembered(token_variable), network, observer)
    }

    fn with_consent(
        mut tracker: Tracker,
        consent: Consent<'_>,
        network: Network,
        observer: Observer<'a>,
    ) -> Result<Self> {
        tracker.repository =
            tracker.repository.trim_start_matches("https://github.com/").trim_end_matches('/').to_owned();
        if IssueId::tracker(&tracker.repository, 1).is_none() {
            return Err(Error::Argument(format!(
                "{:?} is not a repository\n  give OWNER/REPO, such as llvm/llvm-project",
                tracker.repository
            )));
        }
        let api = api_url(tracker.api_url.as_deref())?;
        tracker.api_url = Some(api.to_string());
        tracker.labels.sort();
        let token = token::find(&api, consent)?;
        let runtime = http::runtime()?;
        let client = runtime
            .block_on(async { Client::new(&api, &tracker.repository, token, Retrier::new(network, observer)) })?;
        Ok(Self { tracker, client, runtime })
    }

    /// Fetches what the store lacks.
    pub fn import(&self, writer: &mut Writer) -> Result<()> {
        let observer = self.client.retrier.observer;
        let mut source = sync::source_named(writer, self.source_name())?;
        source.token_variable = self.client.token_variable().map(str::to_owned);
        let mut cursor = match sync::Cursor::of(&source) {
            Some(sync::Cursor::Github(cursor)) => Cursor { tracker: self.tracker.clone(), ..cursor },
            _ => Cursor { tracker: self.tracker.clone(), complete_until: None, run: None },
        };
        observer(Event::Stage(&source.name));
        let size = PageSize::new(ISSUES_PER_PAGE);
        loop {
            let reports = self.runtime.block_on(self.next_page(&mut cursor, &size))?;
            if cursor.run.is_none() {
                source.synced_at = Some(Timestamp::now());
            }
            sync::Cursor::Github(cursor.clone()).store_in(&mut source);
            writer.save(reports, Some(&source))?;
            writer.publish()?;
            if cursor.run.is_none() {
                return self.retire_filtered(writer, &source);
            }
        }
    }

    /// Fetches a page and moves `cursor` past it.
    async fn next_page(&self, cursor: &mut Cursor, size: &PageSize) -> Result<Vec<Report>> {
        let observer = self.client.retrier.observer;
        let after = cursor.run.as_ref().and_then(|run| run.after.clone());
        let since = cursor.complete_until.max(self.tracker.since).map(|time| time.strftime("%FT%TZ").to_string());
        let labels = Some(&self.tracker.labels).filter(|labels| !labels.is_empty());
        let reply = self
            .client
            .ask(include_str!("issues.graphql"), json!({ "after": after, "since": since, "labels": labels }), size)
            .await?;
        let stuck = |reason: &str| Error::Unexpected {
            url: self.tracker.api_url.clone().unwrap_or_default(),
            reason: reason.to_owned(),
        };
        let issues = reply
            .repository
            .issues
            .filter(|issues| issues.page_info.is_some())
            .ok_or_else(|| stuck("it sent no page of issues"))?;
        let next = issues.next_cursor().map(str::to_owned);
        if next.is_some() && next == after {
            return Err(stuck("it sent the same page again"));
        }
        if let Some(complaint) = reply.complaint {
            observer(Event::Warning(&format!("GitHub left out part of a page: {complaint}")));
        }

        let mut run =
            cursor.run.take().unwrap_or(Run { started_at: reply.time, after: None, done: 0, latest_update: None });
        let mut reports = Vec::new();
        for mut issue in issues.nodes.into_iter().flatten().flatten() {
            self.complete_comments(&mut issue).await?;
            let place = format!("{}#{}", self.tracker.repository, issue.number.unwrap_or_default());
            match issue.into_report(Origin::Github, &self.tracker.repository) {
                Ok(report) => reports.push(report),
                Err(reason) => observer(Event::Failed { place: &place, reason: &reason }),
            }
        }
        run.done += reports.len() as u64;
        run.latest_update = reports.iter().map(|report| report.updated_at).fold(run.latest_update, Option::max);
        observer(Event::Counted { done: run.done, total: issues.total_count.unwrap_or(0).max(run.done) });
        if next.is_some() {
            cursor.run = Some(Run { after: next, ..run });
        } else if let Some(latest) = run.latest_update {
            // Never past the newest update seen, so that no clock has to be right.
            let seen_until = latest.checked_add(SignedDuration::from_secs(1)).unwrap_or(latest);
            cursor.complete_until = Some(seen_until.min(run.started_at.checked_sub(OVERLAP).unwrap_or(run.started_at)));
        }
        Ok(reports)
    }

    async fn complete_comments(&self, issue: &mut IssueJson) -> Result<()> {
        let (Some(List::Connection(comments)), Some(number)) = (&mut issue.comments, issue.number) else {
            return Ok(());
        };
        let size = PageSize::new(COMMENTS_PER_PAGE);
        while let Some(after) = comments.next_cursor().map(str::to_owned) {
            let reply = self
                .client
                .ask(include_str!("comments.graphql"), json!({ "number": number, "after": after }), &size)
                .await?;
            // The issue may have been deleted or moved since its page was sent.
            let Some(List::Connection(more)) = reply.repository.issue.and_then(|issue| issue.comments) else { break };
            let all = comments.nodes.get_or_insert_default();
            let is_last = more.next_cursor() == Some(&after) || all.len() > MOST_COMMENTS;
            all.extend(more.nodes.into_iter().flatten());
            comments.page_info = more.page_info.filter(|_| !is_last);
        }
        Ok(())
    }

    /// A filtered import has a cursor of its own, so it never makes a full one skip anything.
    fn source_name(&self) -> String {
        let Tracker { repository, api_url, labels, since } = &self.tracker;
        let host = api_url.iter().filter(|url| *url != PUBLIC_API).map(|url| format!(" at {url}"));
        let filters = labels
            .iter()
            .map(|label| format!(" --label {label}"))
            .chain(since.iter().map(|since| format!(" --since {since}")));
        format!("github {repository}{}", host.chain(filters).collect::<String>())
    }

    fn retire_filtered(&self, writer: &mut Writer, source: &Source) -> Result<()> {
        if self.tracker.labels.is_empty() && self.tracker.since.is_none() {
            sync::drop_filtered(writer, source)
        } else {
            Ok(())
        }
    }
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
