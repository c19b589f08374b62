//! Matches against issues that were fetched for one crash, as if they were in the store.

use kb_crash::Crash;
use kb_matcher::{Judgement, Query};

use super::candidates::Candidates;
use super::filter::Filter;
use crate::error::Result;
use crate::store::Store;
use crate::{Answer, IssueId, KnowledgeBase, Report};

impl KnowledgeBase {
    /// A knowledge base in memory that is good for one answer: `fetched`, and the stored issues that are
    /// nearest to `crash`. What is fetched of a stored issue updates it there, and the store stays as it is.
    pub fn joined_with(&self, fetched: Vec<Report>, crash: &Crash, filter: &Filter, limit: usize) -> Result<Self> {
        let mut ids: Vec<IssueId> = self.matching(|snapshot, _| {
            let corpus = self.corpus(snapshot, None);
            let count = limit.clamp(Judgement::DECIDING, Answer::MOST_MATCHES);
            let nearest = Candidates::find(corpus, &Query::new(crash, &corpus)?, filter, count)?.issues;
            let mut ids: Vec<IssueId> = fetched.iter().map(|report| report.id.clone()).collect();
            ids.extend(nearest.into_iter().map(|issue| issue.record.summary.id));
            let mut families = Vec::new();
            for record in ids.iter().filter_map(|id| snapshot.record(id).transpose()) {
                let record = record?;
                let head = snapshot.survivor(&record)?.unwrap_or(record);
                families.extend(snapshot.duplicates(&head)?.into_iter().map(|duplicate| duplicate.id));
                families.push(head.summary.id.clone());
            }
            Ok([ids, families].concat())
        })?;
        ids.sort();
        ids.dedup();
        let mut sample = Store::in_memory()?;
        self.own_store().copy_issues(&ids, &mut sample)?;
        sample.save(fetched, None)?;
        self.with_sample(sample)
    }
}
