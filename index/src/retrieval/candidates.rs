//! Proposes the issues that have most of a query's terms, and has the matcher measure each.

use std::sync::Arc;

use kb_matcher::{Candidate, Judgement, Overlap, Query, Standing};

use crate::corpus::Corpus;
use crate::error::Result;
use crate::match_record::{Link, Record};
use crate::{Filter, IssueId, Summary};

/// Up to this many issues are added because of the corpus's runs. Each needs `MIN_SHARE_OF_BEST` of the highest overlap there.
const MAX_FROM_RUNS: usize = 20;
const MIN_SHARE_OF_BEST: f32 = 1.0 / 3.0;

/// The issues for one query. The two lists run side by side.
#[derive(Default)]
pub(crate) struct Candidates {
    pub(crate) measured: Vec<Candidate<IssueId>>,
    pub(crate) issues: Vec<Proposed>,
    /// How many of them, from the first, are found whatever number is asked for.
    pub(super) deciding: usize,
}

pub(crate) struct Proposed {
    /// With the sightings from the corpus's runs after its own. Its profiles have gone to the matcher.
    pub(super) record: Record,
    /// The issue that it was closed as a duplicate of.
    survivor: Option<Arc<Record>>,
}

impl Proposed {
    /// The issue under which this one is shown.
    pub(crate) fn head(&self) -> &Record {
        self.survivor.as_deref().unwrap_or(&self.record)
    }
}

impl Candidates {
    pub(crate) fn find(corpus: &Corpus<'_>, query: &Query, filter: &Filter, count: usize) -> Result<Self> {
        let mut candidates = Self::default();
        let mut nearest = corpus.nearest(query, filter, count)?.into_iter();
        for (record, overlap) in nearest.by_ref().take(Judgement::DECIDING) {
            candidates.add(corpus, query, filter, record, overlap)?;
        }
        candidates.add_from_runs(corpus, query, filter)?;
        candidates.deciding = candidates.issues.len();
        Candidate::compare_families(query, &mut candidates.measured);
        for (record, overlap) in nearest {
            candidates.add(corpus, query, filter, record, overlap)?;
        }
        Ok(candidates)
    }

    pub(super) fn retain(self, keeps: impl Fn(&Summary) -> bool) -> Self {
        let (measured, issues): (Vec<_>, Vec<_>) =
            self.measured.into_iter().zip(self.issues).filter(|(_, issue)| keeps(&issue.head().summary)).unzip();
        Self { deciding: issues.len(), measured, issues }
    }

    fn add_from_runs(&mut self, corpus: &Corpus<'_>, query: &Query, filter: &Filter) -> Result<()> {
        let Some(runs) = corpus.runs else { return Ok(()) };
        let (mut taken, mut best) = (0, None);
        for found in runs.nearest(query, filter, MAX_FROM_RUNS)? {
            let (of_runs, overlap) = found?;
            if taken == MAX_FROM_RUNS || overlap.total() <= *best.get_or_insert(overlap.total()) * MIN_SHARE_OF_BEST {
                break;
            }
            if self.issues.iter().any(|earlier| earlier.record.summary.id == of_runs.summary.id) {
                taken += 1;
                continue;
            }
            let record = match corpus.record(&of_runs.summary.id)? {
                Some(whole) => Arc::unwrap_or_clone(whole),
                None => Record { profiles: Vec::new(), sightings: Vec::new(), runs: Vec::new(), ..of_runs },
            };
            if filter.admits(&record.summary) {
                taken += 1;
                self.add(corpus, query, filter, record, overlap)?;
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        corpus: &Corpus<'_>,
        query: &Query,
        filter: &Filter,
        mut record: Record,
        overlap: Overlap,
    ) -> Result<()> {
        let in_runs = |id: Option<&IssueId>| match corpus.runs.zip(id) {
            Some((runs, id)) => runs.linked(Link::Id, id).map(|mut records| records.pop()),
            None => Ok(None),
        };
        if let Some(further) = in_runs(Some(&record.summary.id))?.map(Arc::unwrap_or_clone) {
            record.profiles.extend(further.profiles);
            record.sightings.extend(further.sightings);
            // The user's own run of a release comes first.
            record.runs.extend(further.runs);
        }
        let survivor = match corpus.survivor(&record)? {
            None => in_runs(record.summary.status.duplicate_of.as_ref())?,
            survivor => survivor,
        };
        let profiles = std::mem::take(&mut record.profiles);
        let issue = Proposed { record, survivor: survivor.filter(|survivor| filter.admits(&survivor.summary)) };
        let (id, Record { summary: head, fix, .. }) = (&issue.record.summary.id, issue.head());
        if filter.without.as_ref().is_some_and(|left_out| [id, &head.id].contains(&left_out)) {
            return Ok(());
        }
        let standing = Standing { id: id.clone(), family: head.id.clone(), fix: *fix, tracker: head.id.compiler() };
        self.measured.push(Candidate::new(query, standing, profiles, &issue.record.runs, overlap, corpus)?);
        self.issues.push(issue);
        Ok(())
    }
}
