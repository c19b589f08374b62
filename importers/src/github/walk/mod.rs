//! Brings a store level with a tracker.
//!
//! A first import takes three passes, so that matching works early: every report, newest first; the
//! comments on crashes; the other comments. A later one lists what has changed, whole. Each page is stored
//! with the cursor after it, so a run that is killed resumes where it stopped. An issue that GitHub cannot
//! serve goes into the cursor by itself, so that it holds up no other.

mod leftovers;
mod listing;
mod threads;

use std::collections::BTreeMap;

use jiff::Timestamp;
use kb_index::{IssueId, Origin, Report, Source, SourceKind, Unfinished, Writer};
use serde_json::{Value, json};

use super::client::{Client, PageSize};
use super::cursor::{Cursor, Skipped};
use super::queries::Query;
use super::reply::Reply;
use super::tracker::Tracker;
use crate::error::{Error, Result};
use crate::issue_json::{IssueJson, List};
use crate::progress::Event;
use crate::sources::{self, Cursor as _, Publisher, Purpose};

/// Larger pages have been seen to lose timeline items without a word.
const ISSUES_PER_PAGE: u32 = 25;
const COMMENTS_PER_PAGE: u32 = 100;
/// GitHub locks an issue at 2,500 comments.
const MAX_COMMENTS: usize = 10_000;
/// After this many, it is the server that fails and not the issues.
const MAX_SKIPS_IN_A_ROW: u32 = 5;

pub(super) struct Walk<'a, 'b> {
    client: &'a Client<'b>,
    writer: &'a mut Writer,
    source: Source,
    cursor: Cursor,
    /// This source's issues that lack their comments.
    unfinished: BTreeMap<IssueId, Unfinished>,
    publisher: Publisher,
    skips_in_a_row: u32,
    /// Of the issue before the page that is being fetched.
    last_number: Option<u64>,
}

/// An issue, and GitHub's own id for it.
struct Fetched {
    report: Report,
    node: Option<String>,
}

impl<'a, 'b> Walk<'a, 'b> {
    pub(super) fn new(tracker: &Tracker, client: &'a Client<'b>, writer: &'a mut Writer) -> Result<Self> {
        let mut source = sources::named(writer, tracker.source_name(), tracker.source_kind())?;
        source.token_variable = client.token_variable().map(str::to_owned);
        let cursor = match Cursor::of(&source) {
            Some(earlier) => Cursor { tracker: tracker.clone(), ..earlier },
            None => Cursor { tracker: tracker.clone(), complete_until: None, run: None, skipped: Vec::new() },
        };
        // An import with no filter finishes what those with one have begun.
        let mut ours = writer.sources()?;
        ours.retain(|other| other.is_part_of(&source));
        let is_ours =
            |one: &Unfinished| ours.iter().chain([&source]).any(|own| own.name.eq_ignore_ascii_case(&one.source));
        let unfinished = writer.unfinished()?.into_iter().filter(is_ours).map(|one| (one.issue.clone(), one)).collect();
        Ok(Self {
            client,
            writer,
            source,
            cursor,
            unfinished,
            publisher: Publisher::new(),
            skips_in_a_row: 0,
            last_number: None,
        })
    }

    pub(super) async fn run(mut self, purpose: Purpose) -> Result<()> {
        if purpose == Purpose::Import {
            self.check_labels().await?;
        }
        let overdue = self.cursor.skipped.clone();
        self.list().await?;
        self.finish_issues().await?;
        self.source.synced_at = Some(Timestamp::now());
        self.save(Vec::new())?;
        for skipped in overdue {
            self.try_again(skipped).await?;
        }
        for gap in self.writer.gaps()? {
            if self.should_fill(&gap, purpose) {
                self.fill(&gap).await?;
            }
        }
        if self.cursor.tracker.is_filtered() { Ok(()) } else { sources::drop_filtered(self.writer, &self.source) }
    }

    /// A label that does not exist matches nothing, and GitHub does not say so.
    async fn check_labels(&self) -> Result<()> {
        let Tracker { repository, labels, .. } = &self.cursor.tracker;
        for label in labels {
            if self
                .client
                .ask(Query::Label, &json!({ "label": label }), &PageSize::new(1))
                .await?
                .repository
                .label
                .is_null()
            {
                return Err(Error::Argument(format!(
                    "{repository} has no label {label:?}\n  check the spelling: `gh label list -R {repository}` lists them"
                )));
            }
        }
        Ok(())
    }

    /// The issues in `reply`, with all their comments. `asked_for` says how to ask for its first again.
    async fn take_reports(&mut self, reply: &mut Reply, asked_for: Skipped) -> Result<Vec<Fetched>> {
        let listed =
            reply.repository.issues.as_mut().and_then(|page| page.nodes.take()).or(reply.repository.nodes.take());
        let issues: Vec<IssueJson> =
            listed.into_iter().flatten().flatten().chain(reply.repository.issue.take()).collect();
        self.cursor
            .skipped
            .retain(|skipped| issues.iter().all(|issue| issue.number.map(Skipped::Number).as_ref() != Some(skipped)));
        match &reply.omission {
            Some(omission) if omission.is_lasting => {
                self.tell(Event::Warning(&format!("GitHub left out part of a page: {}", omission.message)))
            }
            // The client has narrowed it down to one issue.
            Some(omission) => {
                let named = issues.first().and_then(|issue| issue.number).map_or(asked_for, Skipped::Number);
                let is_stepped_past = match named.page() {
                    Some((order, variables)) => self.step_past(order, variables, &omission.message).await.is_some(),
                    None => false,
                };
                if !is_stepped_past {
                    self.skip(named, &omission.message);
                }
            }
            None => {}
        }
        let mut reports = Vec::new();
        for mut issue in issues {
            self.complete_comments(&mut issue).await?;
            let place = format!("{}#{}", self.cursor.tracker.repository, issue.number.unwrap_or_default());
            let node = issue.node_id();
            match issue.into_report(Origin::Github, Some(&self.cursor.tracker.repository)) {
                Ok(report) => reports.push(Fetched { report, node }),
                Err(reason) => self.tell(Event::Failed { place: &place, reason: &reason }),
            }
        }
        Ok(reports)
    }

    async fn complete_comments(&mut self, issue: &mut IssueJson) -> Result<()> {
        let (Some(List::Connection(comments)), Some(number)) = (&mut issue.comments, issue.number) else {
            return Ok(());
        };
        let size = PageSize::new(COMMENTS_PER_PAGE);
        while let Some(after) = comments.next_cursor().map(str::to_owned) {
            let reply = match self.ask(Query::Comments, &json!({ "number": number, "after": after }), &size).await {
                Err(Error::Unavailable { reason, .. }) if size.is_one() => {
                    self.skip(Skipped::Number(number), &reason);
                    break;
                }
                other => other?,
            };
            if let Some(omission) = reply.omission.filter(|omission| !omission.is_lasting) {
                self.skip(Skipped::Number(number), &omission.message);
            }
            // The issue may have been deleted or moved since its page was sent.
            let Some(List::Connection(more)) = reply.repository.issue.and_then(|issue| issue.comments) else { break };
            let is_stuck = more.next_cursor() == Some(&after);
            let all = comments.nodes.get_or_insert_default();
            all.extend(more.nodes.into_iter().flatten());
            if all.len() > MAX_COMMENTS {
                let repository = &self.cursor.tracker.repository;
                self.tell(Event::Warning(&format!(
                    "{repository}#{number} is over the limit of {MAX_COMMENTS} comments; the rest were left out"
                )));
                break;
            }
            comments.page_info = more.page_info.filter(|_| !is_stuck);
        }
        Ok(())
    }

    async fn ask(&mut self, query: Query, variables: &Value, size: &PageSize) -> Result<Reply> {
        self.publisher.publish_while_awaiting(self.writer, self.client.ask(query, variables, size)).await
    }

    /// Stores whole issues.
    fn commit(&mut self, fetched: Vec<Fetched>) -> Result<()> {
        let ids: Vec<IssueId> = fetched.iter().map(|one| one.report.id.clone()).collect();
        self.save(fetched)?;
        self.mark_finished(&ids)
    }

    fn save(&mut self, fetched: Vec<Fetched>) -> Result<()> {
        self.cursor.store_in(&mut self.source);
        if let (SourceKind::Github { tracker, .. }, Some(first)) = (&mut self.source.kind, fetched.first()) {
            *tracker = Some(first.report.id.repository().to_owned());
        }
        Ok(self.writer.save(fetched.into_iter().map(|one| one.report).collect(), Some(&self.source))?)
    }

    fn tell(&self, event: Event<'_>) {
        (self.client.retrier.observer)(event);
    }
}
