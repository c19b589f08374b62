//! The second and third pass of a first import: the comments and fixes of the issues that it has listed.
//!
//! The store keeps which issues are unfinished, so that the cursor stays small.

use kb_index::{IssueId, Unfinished};
use serde_json::json;

use super::{Fetched, ISSUES_PER_PAGE, MAX_SKIPS_IN_A_ROW, Walk};
use crate::error::{Error, Result};
use crate::github::client::PageSize;
use crate::github::cursor::Skipped;
use crate::github::queries::{Detail, Order, Query};
use crate::progress::Event;

impl Walk<'_, '_> {
    /// The issues are marked first: a kill in between then only has the page fetched again.
    pub(super) fn commit_bodies(&mut self, fetched: Vec<Fetched>) -> Result<()> {
        let unfinished = |Fetched { report, node }: &Fetched| {
            Unfinished::new(report.id.clone(), self.source.name.clone(), node.clone(), report.is_about_crash())
        };
        let unfinished: Vec<Unfinished> = fetched.iter().map(unfinished).collect();
        self.writer.add_unfinished(&unfinished)?;
        self.unfinished.extend(unfinished.into_iter().map(|one| (one.issue.clone(), one)));
        self.save(fetched)
    }

    pub(super) async fn finish_issues(&mut self) -> Result<()> {
        let size = PageSize::new(ISSUES_PER_PAGE);
        for (is_about_crash, stage) in [(true, "2 of 3 (comments on crashes)"), (false, "3 of 3 (other comments)")] {
            let newest_first = self.unfinished.values().rev();
            let issues: Vec<Unfinished> =
                newest_first.filter(|one| one.is_about_crash == is_about_crash).cloned().collect();
            if !issues.is_empty() {
                self.tell(Event::Stage(&format!("{}, pass {stage}", self.source.name)));
            }
            let mut done = 0;
            while done < issues.len() {
                done += self.finish_some(&issues[done..], &size).await?;
                self.tell(Event::Counted { done: done as u64, total: issues.len() as u64 });
            }
        }
        Ok(())
    }

    /// Fetches the first few of `issues`, and returns how many.
    async fn finish_some(&mut self, issues: &[Unfinished], size: &PageSize) -> Result<usize> {
        let number = issues[0].issue.number().unwrap_or_default();
        let nodes: Vec<&str> =
            issues.iter().take(ISSUES_PER_PAGE as usize).map_while(|one| one.handle.as_deref()).collect();
        let reply = if nodes.is_empty() {
            self.ask(Query::Issue, &json!({ "number": number }), &PageSize::new(1)).await
        } else {
            self.ask(Query::Nodes, &json!({ "ids": nodes }), size).await
        };
        let reply = match reply {
            Err(error @ Error::Unavailable { .. }) if !self.is_server_up().await => return Err(error),
            other => other,
        };
        let answered = reply.as_ref().ok().and_then(|reply| reply.repository.nodes.as_ref()).map_or(1, Vec::len);
        let asked: Vec<IssueId> = issues.iter().take(answered.max(1)).map(|one| one.issue.clone()).collect();
        let mut fetched = self.reports_or_skip(reply, Skipped::Number(number)).await?;
        // One that was moved to another repository is not this import's.
        fetched.retain(|one| asked.contains(&one.report.id));
        self.save(fetched)?;
        self.mark_finished(&asked)?;
        Ok(asked.len())
    }

    /// Tells an issue that cannot be served from a server that serves nothing.
    async fn is_server_up(&self) -> bool {
        let least = Query::Issues(Order::NewestFirst, Detail::Nothing);
        self.skips_in_a_row < MAX_SKIPS_IN_A_ROW && self.client.ask_once(least, &json!({})).await.is_ok()
    }

    pub(super) fn mark_finished(&mut self, ids: &[IssueId]) -> Result<()> {
        let finished: Vec<Unfinished> = ids.iter().filter_map(|id| self.unfinished.remove(id)).collect();
        Ok(self.writer.remove_unfinished(&finished)?)
    }
}
