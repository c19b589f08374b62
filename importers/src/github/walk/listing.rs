//! Lists every issue that was updated since the last complete listing began.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{Fetched, ISSUES_PER_PAGE, MAX_SKIPS_IN_A_ROW, Walk};
use crate::error::{Error, Result};
use crate::github::client::PageSize;
use crate::github::cursor::{Cursor, Pass, Skipped};
use crate::github::queries::{Detail, Order, Query};
use crate::github::reply::Reply;
use crate::progress::Event;

const BODIES_PER_PAGE: u32 = 100;
/// An update can take a while to show in listings.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);

impl Walk<'_, '_> {
    pub(super) async fn list(&mut self) -> Result<()> {
        let order = self.cursor.order();
        let (detail, size, stage) = match order {
            Order::NewestFirst => (Detail::Body, BODIES_PER_PAGE, ", pass 1 of 3 (reports, newest first)"),
            Order::OldestFirst => (Detail::Whole, ISSUES_PER_PAGE, ""),
        };
        self.tell(Event::Stage(&format!("{}{stage}", self.source.name)));
        let size = PageSize::new(size);
        loop {
            let fetched = self.next_page(order, detail, &size).await?;
            if detail == Detail::Body {
                self.commit_bodies(fetched)?;
            } else {
                self.commit(fetched)?;
            }
            if self.cursor.run.is_none() {
                return Ok(());
            }
        }
    }

    /// Fetches a page and moves the cursor past it.
    async fn next_page(&mut self, order: Order, detail: Detail, size: &PageSize) -> Result<Vec<Fetched>> {
        let Cursor { tracker, complete_until, run, .. } = &self.cursor;
        let variables = json!({
            "after": run.as_ref().and_then(|run| run.after.as_ref()),
            "since": (*complete_until).max(tracker.since).map(|time| time.strftime("%FT%TZ").to_string()),
            "labels": Some(&tracker.labels).filter(|labels| !labels.is_empty()),
        });
        let (reply, reports) = match self.ask(Query::Issues(order, detail), &variables, size).await {
            Ok(mut reply) => {
                let reports = self.take_reports(&mut reply, Skipped::first_in(order, &variables)).await?;
                (reply, reports)
            }
            Err(Error::Unavailable { url, reason }) if size.is_one() && self.skips_in_a_row < MAX_SKIPS_IN_A_ROW => (
                self.step_past(order, &variables, &reason).await.ok_or(Error::Unavailable { url, reason })?,
                Vec::new(),
            ),
            Err(other) => return Err(other),
        };
        self.skips_in_a_row = if reports.is_empty() { self.skips_in_a_row + 1 } else { 0 };
        self.advance(order, &reply, &reports)?;
        self.last_number =
            reports.last().and_then(|last| last.report.id.number()).filter(|_| self.cursor.run.is_some());
        Ok(reports)
    }

    fn advance(&mut self, order: Order, reply: &Reply, reports: &[Fetched]) -> Result<()> {
        let url = self.cursor.tracker.api_url.clone().unwrap_or_default();
        let stuck = |reason: &str| Error::Unexpected { url: url.clone(), reason: reason.to_owned() };
        let page = reply.repository.issues.as_ref().filter(|page| page.page_info.is_some());
        let page = page.ok_or_else(|| stuck("it sent no page of issues"))?;
        let next = page.next_cursor().map(str::to_owned);
        let mut run = self.cursor.run.take().unwrap_or(Pass {
            started_at: reply.time,
            order,
            after: None,
            done: 0,
            latest_update: None,
        });
        if next.is_some() && next == run.after {
            return Err(stuck("it sent the same page again"));
        }
        run.done += reports.len() as u64;
        run.latest_update = reports.iter().map(|one| one.report.updated_at).fold(run.latest_update, Option::max);
        self.tell(Event::Counted { done: run.done, total: page.total_count.unwrap_or(0).max(run.done) });
        if next.is_some() {
            self.cursor.run = Some(Pass { after: next, ..run });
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
    pub(super) async fn step_past(&mut self, order: Order, variables: &Value, reason: &str) -> Option<Reply> {
        let reply = match self.client.ask_once(Query::Issues(order, Detail::Number), variables).await {
            Ok(reply) => reply,
            Err(_) => self.client.ask_once(Query::Issues(order, Detail::Nothing), variables).await.ok()?,
        };
        let page = reply.repository.issues.as_ref()?;
        if page.nodes.as_ref().is_none_or(|nodes| !nodes.is_empty()) {
            let number = page.nodes.iter().flatten().flatten().find_map(|issue| issue.number);
            self.skip(number.map_or_else(|| Skipped::first_in(order, variables), Skipped::Number), reason);
        }
        Some(reply)
    }
}
