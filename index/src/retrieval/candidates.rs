//! Proposes the issues that have most of a query's terms, from the store and from the starter set.

use std::sync::Arc;

use kb_matcher::{Candidate, Judgement, Overlap, Query, Standing};

use super::Corpus;
use super::filter::Filter;
use super::overlaps::{self, Found};
use crate::derived::Record;
use crate::error::Result;
use crate::{IssueId, Replayed, Summary};

/// Beside the store's own.
const FROM_STARTER: usize = 20;

/// The issues for one query. The two lists run side by side.
#[derive(Default)]
pub(super) struct Candidates {
    pub(super) measured: Vec<Candidate<IssueId>>,
    pub(super) issues: Vec<Proposed>,
    /// How many of them, from the first, are found whatever number is asked for.
    pub(super) deciding: usize,
}

pub(super) struct Proposed {
    /// With the starter set's sightings after its own. Its profiles have gone to the matcher.
    pub(super) record: Record,
    /// The issue that it was closed as a duplicate of.
    survivor: Option<Arc<Record>>,
}

impl Proposed {
    /// The issue under which this one is shown.
    pub(super) fn head(&self) -> &Record {
        self.survivor.as_deref().unwrap_or(&self.record)
    }
}

impl Candidates {
    pub(super) fn find(corpus: Corpus<'_>, query: &Query, filter: &Filter, count: usize) -> Result<Self> {
        let Corpus { snapshot, starter, .. } = corpus;
        let mut candidates = Self::default();
        let mut found = overlaps::highest(snapshot, query, &filter.required_clues(snapshot)?, count)?.into_iter();
        for Found { document, overlap, .. } in found.by_ref().take(Judgement::DECIDING) {
            candidates.add(corpus, query, filter, snapshot.load(document)?, overlap)?;
        }
        let mut from_starter = 0;
        for (built_in, overlap) in starter.into_iter().flat_map(|starter| starter.overlapping(query)) {
            if from_starter == FROM_STARTER {
                break;
            }
            if candidates.issues.iter().any(|earlier| earlier.record.summary.id == built_in.summary.id) {
                from_starter += 1;
                continue;
            }
            // The store's title and state win.
            let stored = snapshot.record(&built_in.summary.id)?.map(Arc::unwrap_or_clone);
            let record = stored.unwrap_or_else(|| Record {
                summary: built_in.summary.clone(),
                fix: built_in.fix,
                created_at: built_in.created_at,
                profiles: Vec::new(),
                sightings: Vec::new(),
                runs: Vec::new(),
                alias: None,
                absorbed: Vec::new(),
            });
            if filter.admits(&record.summary) {
                from_starter += 1;
                candidates.add(corpus, query, filter, record, overlap)?;
            }
        }
        candidates.deciding = candidates.issues.len();
        Candidate::set_side_by_side(&mut candidates.measured);
        for Found { document, overlap, .. } in found {
            candidates.add(corpus, query, filter, snapshot.load(document)?, overlap)?;
        }
        Ok(candidates)
    }

    pub(super) fn retain(self, keeps: impl Fn(&Summary) -> bool) -> Self {
        let (measured, issues): (Vec<_>, Vec<_>) =
            self.measured.into_iter().zip(self.issues).filter(|(_, issue)| keeps(&issue.head().summary)).unzip();
        Self { deciding: issues.len(), measured, issues }
    }

    fn add(
        &mut self,
        corpus: Corpus<'_>,
        query: &Query,
        filter: &Filter,
        mut record: Record,
        overlap: Overlap,
    ) -> Result<()> {
        let built_in = |id: &IssueId| corpus.starter?.record(id);
        let mut profiles = std::mem::take(&mut record.profiles);
        if let Some(built_in) = built_in(&record.summary.id) {
            profiles.extend_from_slice(&built_in.profiles);
            record.sightings.extend_from_slice(&built_in.sightings);
            // The user's own run of a release comes first.
            record.runs.extend_from_slice(&built_in.runs);
        }
        let built_in_original = || built_in(record.summary.status.duplicate_of.as_ref()?).cloned().map(Arc::new);
        let survivor = corpus.snapshot.survivor(&record)?.or_else(built_in_original);
        let issue = Proposed { record, survivor: survivor.filter(|survivor| filter.admits(&survivor.summary)) };
        if [&issue.record, issue.head()].iter().any(|record| filter.without.as_ref() == Some(&record.summary.id)) {
            return Ok(());
        }
        let mut standing = Standing::new(issue.record.summary.id.clone(), issue.head().summary.id.clone());
        standing.tracker = issue.head().summary.id.compiler();
        standing.fix = issue.head().fix;
        standing.trials = issue.record.runs.iter().filter_map(Replayed::trial).collect();
        self.measured.push(Candidate::new(query, standing, profiles, overlap, &corpus)?);
        self.issues.push(issue);
        Ok(())
    }
}
