//! Walks a tracker's issues, one page at a time and oldest first.
//!
//! A run covers every issue updated since the last complete run began. Each page is stored with
//! the cursor after it, so a run that is killed resumes where it stopped. An issue that GitHub cannot
//! serve goes into the cursor by itself, so that it holds up no other.

use jiff::{SignedDuration, Timestamp};
use kb_index::{Gap, GapCause, Origin, Report, Source, Writer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, PageSize};
use super::queries;
use super::reply::Reply;
use super::tracker::Tracker;
use crate::error::{Error, Result};
use crate::issue_json::{IssueJson, List};
use crate::progress::Event;
use crate::sources::{self, Cursor as _, Occasion};

/// Larger pages have been seen to lose timeline items without a word.
const ISSUES_PER_PAGE: u32 = 25;
const COMMENTS_PER_PAGE: u32 = 100;
/// GitHub locks an issue at 2,500 comments.
const MOST_COMMENTS: usize = 10_000;
/// An update can take a while to show in listings.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);
/// After this many, it is the server that fails and not the issues.
const MOST_SKIPS_IN_A_ROW: u32 = 5;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub(super) tracker: Tracker,
    /// Everything updated before this is stored, or in `skipped`.
    complete_until: Option<Timestamp>,
    run: Option<Run>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
}

/// An unfinished walk.
#[derive(Clone, Serialize, Deserialize)]
struct Run {
    started_at: Timestamp,
    after: Option<String>,
    done: u64,
    latest_update: Option<Timestamp>,
}

/// An issue to try again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Skipped {
    Number(u64),
    /// GitHub would not even name it. These are the variables of the page that it comes first in.
    FirstIn(Value),
}

pub(super) struct Walk<'a, 'b> {
    client: &'a Client<'b>,
    writer: &'a mut Writer,
    source: Source,
    cursor: Cursor,
    skips_in_a_row: u32,
    /// Of the issue before the page that is being fetched.
    last_number: Option<u64>,
}

impl sources::Cursor for Cursor {
    const KIND: &str = "github";
}

impl<'a, 'b> Walk<'a, 'b> {
    pub(super) fn new(tracker: &Tracker, client: &'a Client<'b>, writer: &'a mut Writer) -> Result<Self> {
        let mut source = sources::named(writer, tracker.source_name())?;
        source.token_variable = client.token_variable().map(str::to_owned);
        let cursor = match Cursor::of(&source) {
            Some(earlier) => Cursor { tracker: tracker.clone(), ..earlier },
            None => Cursor { tracker: tracker.clone(), complete_until: None, run: None, skipped: Vec::new() },
        };
        Ok(Self { client, writer, source, cursor, skips_in_a_row: 0, last_number: None })
    }

    pub(super) async fn run(mut self, occasion: Occasion) -> Result<()> {
        self.tell(Event::Stage(&self.source.name));
        if occasion == Occasion::Import {
            self.check_labels().await?;
        }
        let (overdue, size) = (self.cursor.skipped.clone(), PageSize::new(ISSUES_PER_PAGE));
        loop {
            let reports = self.next_page(&size).await?;
            if self.cursor.run.is_none() {
                self.source.synced_at = Some(Timestamp::now());
                self.commit(reports)?;
                break;
            }
            self.commit(reports)?;
        }
        for skipped in overdue {
            self.try_again(skipped).await?;
        }
        for gap in self.writer.gaps()? {
            if self.should_fill(&gap, occasion) {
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
                .ask(queries::LABEL, &json!({ "label": label }), &PageSize::new(1))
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

    /// Fetches a page and moves the cursor past it.
    async fn next_page(&mut self, size: &PageSize) -> Result<Vec<Report>> {
        let Cursor { tracker, complete_until, run, .. } = &self.cursor;
        let variables = json!({
            "after": run.as_ref().and_then(|run| run.after.as_ref()),
            "since": (*complete_until).max(tracker.since).map(|time| time.strftime("%FT%TZ").to_string()),
            "labels": Some(&tracker.labels).filter(|labels| !labels.is_empty()),
        });
        let (reply, reports) = match self.client.ask(queries::ISSUES, &variables, size).await {
            Ok(mut reply) => {
                let reports = self.take_reports(&mut reply, Skipped::FirstIn(variables.clone())).await?;
                (reply, reports)
            }
            Err(Error::Unavailable { url, reason }) if size.is_one() && self.skips_in_a_row < MOST_SKIPS_IN_A_ROW => {
                (self.step_past(&variables, &reason).await.ok_or(Error::Unavailable { url, reason })?, Vec::new())
            }
            Err(other) => return Err(other),
        };
        self.skips_in_a_row = if reports.is_empty() { self.skips_in_a_row + 1 } else { 0 };
        self.advance(&reply, &reports)?;
        Ok(reports)
    }

    fn advance(&mut self, reply: &Reply, reports: &[Report]) -> Result<()> {
        let url = self.cursor.tracker.api_url.clone().unwrap_or_default();
        let stuck = |reason: &str| Error::Unexpected { url: url.clone(), reason: reason.to_owned() };
        let page = reply.repository.issues.as_ref().filter(|page| page.page_info.is_some());
        let page = page.ok_or_else(|| stuck("it sent no page of issues"))?;
        let next = page.next_cursor().map(str::to_owned);
        let mut run =
            self.cursor.run.take().unwrap_or(Run { started_at: reply.time, after: None, done: 0, latest_update: None });
        if next.is_some() && next == run.after {
            return Err(stuck("it sent the same page again"));
        }
        run.done += reports.len() as u64;
        run.latest_update = reports.iter().map(|report| report.updated_at).fold(run.latest_update, Option::max);
        self.tell(Event::Counted { done: run.done, total: page.total_count.unwrap_or(0).max(run.done) });
        if next.is_some() {
            self.cursor.run = Some(Run { after: next, ..run });
        } else if let Some(latest) = run.latest_update {
            // Never past the newest update seen, so that no clock has to be right.
            let seen_until = latest.checked_add(SignedDuration::from_secs(1)).unwrap_or(latest);
            self.cursor.complete_until =
                Some(seen_until.min(run.started_at.checked_sub(OVERLAP).unwrap_or(run.started_at)));
        }
        Ok(())
    }

    /// Asks for less and less of the first issue of a page, to learn the cursor after it.
    /// `None` if the server answers nothing at all.
    async fn step_past(&mut self, variables: &Value, reason: &str) -> Option<Reply> {
        let reply = match self.client.ask_once(queries::NEXT, variables).await {
            Ok(reply) => reply,
            Err(_) => self.client.ask_once(&queries::NEXT.replace("nodes { number }", ""), variables).await.ok()?,
        };
        let page = reply.repository.issues.as_ref()?;
        if page.nodes.as_ref().is_none_or(|nodes| !nodes.is_empty()) {
            let number = page.nodes.iter().flatten().flatten().find_map(|issue| issue.number);
            self.skip(number.map_or_else(|| Skipped::FirstIn(variables.clone()), Skipped::Number), reason);
        }
        Some(reply)
    }

    /// The issues in `reply`, with all their comments. `asked_for` says how to ask for its first again.
    async fn take_reports(&mut self, reply: &mut Reply, asked_for: Skipped) -> Result<Vec<Report>> {
        let listed = reply.repository.issues.as_mut().and_then(|page| page.nodes.take());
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
            Some(omission) => match (issues.first().and_then(|issue| issue.number), asked_for) {
                (Some(number), _) | (None, Skipped::Number(number)) => {
                    self.skip(Skipped::Number(number), &omission.message)
                }
                (None, Skipped::FirstIn(variables)) => {
                    if self.step_past(&variables, &omission.message).await.is_none() {
                        self.skip(Skipped::FirstIn(variables), &omission.message);
                    }
                }
            },
            None => {}
        }
        let mut reports = Vec::new();
        for mut issue in issues {
            self.complete_comments(&mut issue).await?;
            let place = format!("{}#{}", self.cursor.tracker.repository, issue.number.unwrap_or_default());
            match issue.into_report(Origin::Github, &self.cursor.tracker.repository) {
                Ok(report) => reports.push(report),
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
            let reply =
                match self.client.ask(queries::COMMENTS, &json!({ "number": number, "after": after }), &size).await {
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
            if all.len() > MOST_COMMENTS {
                let repository = &self.cursor.tracker.repository;
                self.tell(Event::Warning(&format!(
                    "{repository}#{number} is over the limit of {MOST_COMMENTS} comments; the rest were left out"
                )));
                break;
            }
            comments.page_info = more.page_info.filter(|_| !is_stuck);
        }
        Ok(())
    }

    async fn try_again(&mut self, skipped: Skipped) -> Result<()> {
        let Some(index) = self.cursor.skipped.iter().position(|other| *other == skipped) else { return Ok(()) };
        self.cursor.skipped.remove(index);
        // That it fails again says nothing of the server.
        self.skips_in_a_row = 0;
        let reply = match &skipped {
            Skipped::Number(number) => self.client.ask_once(queries::ISSUE, &json!({ "number": number })).await,
            Skipped::FirstIn(variables) => self.client.ask_once(queries::ISSUES, variables).await,
        };
        let reports = self.reports_or_skip(reply, skipped).await?;
        self.commit(reports)
    }

    fn should_fill(&self, gap: &Gap, occasion: Occasion) -> bool {
        // The ids' host may differ from the API's, as behind a mirror.
        let (name, path) =
            (self.cursor.tracker.repository.to_ascii_lowercase(), gap.issue.repository().to_ascii_lowercase());
        let is_ours = path == name || path.ends_with(&format!("/{name}"));
        is_ours && gap.origin == Origin::Github && (occasion == Occasion::Import || gap.cause != GapCause::Forgotten)
    }

    async fn fill(&mut self, gap: &Gap) -> Result<()> {
        let Some(number) = gap.issue.number() else { return Ok(()) };
        let reply = self.client.ask(queries::ISSUE, &json!({ "number": number }), &PageSize::new(1)).await;
        let mut reports = self.reports_or_skip(reply, Skipped::Number(number)).await?;
        let fetched = reports.len();
        let is_wanted = |report: &Report| gap.cause != GapCause::Forgotten || self.cursor.tracker.admits(report);
        reports.retain(|report| report.id == gap.issue && is_wanted(report));
        // It is another host's, or another filter's.
        let is_for_another_source = reports.len() < fetched;
        self.commit(reports)?;
        if is_for_another_source { Ok(()) } else { Ok(self.writer.close_gap(gap)?) }
    }

    async fn reports_or_skip(&mut self, reply: Result<Reply>, asked_for: Skipped) -> Result<Vec<Report>> {
        match reply {
            Ok(mut reply) => {
                self.skips_in_a_row = 0;
                self.take_reports(&mut reply, asked_for).await
            }
            Err(Error::Unavailable { reason, .. }) if self.skips_in_a_row < MOST_SKIPS_IN_A_ROW => {
                self.skips_in_a_row += 1;
                self.skip(asked_for, &reason);
                Ok(Vec::new())
            }
            Err(other) => Err(other),
        }
    }

    fn skip(&mut self, skipped: Skipped, reason: &str) {
        if self.cursor.skipped.contains(&skipped) {
            return;
        }
        let repository = &self.cursor.tracker.repository;
        let name = match (&skipped, self.last_number) {
            (Skipped::Number(number), _) => format!("{repository}#{number}"),
            (Skipped::FirstIn(_), Some(last)) => format!("the issue after {repository}#{last}"),
            (Skipped::FirstIn(_), None) => format!("an issue of {repository}"),
        };
        self.tell(Event::Warning(&format!(
            "GitHub cannot serve {name} ({reason}); it was skipped, and `kb sync` will try it again"
        )));
        self.cursor.skipped.push(skipped);
    }

    fn commit(&mut self, reports: Vec<Report>) -> Result<()> {
        self.last_number = reports.last().and_then(|report| report.id.number()).filter(|_| self.cursor.run.is_some());
        self.cursor.store_in(&mut self.source);
        self.writer.save(reports, Some(&self.source))?;
        Ok(self.writer.publish()?)
    }

    fn tell(&self, event: Event<'_>) {
        (self.client.retrier.observer)(event);
    }
}
