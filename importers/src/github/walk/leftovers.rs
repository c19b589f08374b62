//! Asks again for single issues that a listing has passed: those that were skipped, and the store's gaps.

use kb_index::{Gap, GapCause, Origin, Report};
use serde_json::json;

use super::{Fetched, MAX_SKIPS_IN_A_ROW, Walk};
use crate::error::{Error, Result};
use crate::github::client::PageSize;
use crate::github::cursor::Skipped;
use crate::github::queries::{Detail, Order, Query};
use crate::github::reply::Reply;
use crate::progress::Event;
use crate::sources::Purpose;

impl Walk<'_, '_> {
    pub(super) async fn try_again(&mut self, skipped: Skipped) -> Result<()> {
        let Some(index) = self.cursor.skipped.iter().position(|other| *other == skipped) else { return Ok(()) };
        self.cursor.skipped.remove(index);
        // That it fails again says nothing of the server.
        self.skips_in_a_row = 0;
        let (query, variables) = match &skipped {
            Skipped::Number(number) => (Query::Issue, json!({ "number": number })),
            Skipped::FirstIn(variables) => (Query::Issues(Order::OldestFirst, Detail::Whole), variables.clone()),
            Skipped::NewestIn(variables) => (Query::Issues(Order::NewestFirst, Detail::Whole), variables.clone()),
        };
        let reply = self.client.ask_once(query, &variables).await;
        let reports = self.reports_or_skip(reply, skipped).await?;
        self.commit(reports)
    }

    pub(super) fn should_fill(&self, gap: &Gap, purpose: Purpose) -> bool {
        // The ids' host may differ from the API's, as behind a mirror.
        let (name, path) =
            (self.cursor.tracker.repository.to_ascii_lowercase(), gap.issue.repository().to_ascii_lowercase());
        let is_ours = path == name || path.ends_with(&format!("/{name}"));
        is_ours && gap.origin == Origin::Github && (purpose == Purpose::Import || gap.cause != GapCause::Forgotten)
    }

    pub(super) async fn fill(&mut self, gap: &Gap) -> Result<()> {
        let Some(number) = gap.issue.number() else { return Ok(()) };
        let reply = self.ask(Query::Issue, &json!({ "number": number }), &PageSize::new(1)).await;
        let mut reports = self.reports_or_skip(reply, Skipped::Number(number)).await?;
        let fetched = reports.len();
        let is_wanted = |report: &Report| gap.cause != GapCause::Forgotten || self.cursor.tracker.admits(report);
        reports.retain(|Fetched { report, .. }| report.id == gap.issue && is_wanted(report));
        // It is another host's, or another filter's.
        let is_for_another_source = reports.len() < fetched;
        self.commit(reports)?;
        if is_for_another_source { Ok(()) } else { Ok(self.writer.close_gap(gap)?) }
    }

    pub(super) async fn reports_or_skip(&mut self, reply: Result<Reply>, asked_for: Skipped) -> Result<Vec<Fetched>> {
        match reply {
            Ok(mut reply) => {
                self.skips_in_a_row = 0;
                self.take_reports(&mut reply, asked_for).await
            }
            Err(Error::Unavailable { reason, .. }) if self.skips_in_a_row < MAX_SKIPS_IN_A_ROW => {
                self.skips_in_a_row += 1;
                self.skip(asked_for, &reason);
                Ok(Vec::new())
            }
            Err(other) => Err(other),
        }
    }

    pub(super) fn skip(&mut self, skipped: Skipped, reason: &str) {
        if self.cursor.skipped.contains(&skipped) {
            return;
        }
        let repository = &self.cursor.tracker.repository;
        let name = match (&skipped, self.last_number) {
            (Skipped::Number(number), _) => format!("{repository}#{number}"),
            (_, Some(last)) => format!("the issue listed after {repository}#{last}"),
            (_, None) => format!("an issue of {repository}"),
        };
        self.tell(Event::Warning(&format!(
            "GitHub cannot serve {name} ({reason}); it was skipped, and `kb sync` will try it again"
        )));
        self.cursor.skipped.push(skipped);
    }
}
