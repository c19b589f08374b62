//! Proposes the issues that have most of a query's terms, and has the matcher measure each.

use std::sync::Arc;

use kb_matcher::{Candidate, Judgement, Overlap, Profile, Query, Standing};

use rustc_hash::FxHashSet;

use crate::corpus::Corpus;
use crate::error::Result;
use crate::match_record::{Link, Record};
use crate::{Filter, IssueId};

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
    /// The `IssueId::key` of each that has been looked at.
    keys: FxHashSet<u64>,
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

    /// Has the matcher measure `profiles`, which are some of its own.
    pub(super) fn measure(
        &self,
        profiles: Vec<Profile>,
        corpus: &Corpus<'_>,
        query: &Query,
        overlap: Overlap,
    ) -> Result<Candidate<IssueId>> {
        let (Record { summary: own, subject, runs, .. }, head) = (&self.record, &self.head().summary);
        let standing = Standing {
            id: own.id.clone(),
            family: head.id.clone(),
            landing: head.commit.as_ref().map(|commit| commit.landing.clone()),
            closing: self.head().closing,
            differs_from: corpus.dismissals.others_than(&head.id).to_vec(),
            progress: head.status.progress(),
            tracker: head.id.compiler(),
        };
        Candidate::new(query, standing, profiles, subject, runs, overlap, corpus)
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
        candidates.add_rest_of_pattern(corpus, query, filter)?;
        candidates.deciding = candidates.issues.len();
        Candidate::compare_families(query, &mut candidates.measured);
        for (record, overlap) in nearest {
            if !candidates.keys.contains(&record.summary.id.key()) {
                candidates.add(corpus, query, filter, record, overlap)?;
            }
        }
        Ok(candidates)
    }

    /// The issues that are `known` to show the query's crash, the `count` nearest, and the rest of the pattern. Those
    /// with the keys in `left_out` are none.
    pub(super) fn find_among(
        known: &[Record],
        left_out: FxHashSet<u64>,
        corpus: &Corpus<'_>,
        query: &Query,
        count: usize,
    ) -> Result<Self> {
        let (mut candidates, filter) = (Self { keys: left_out, ..Self::default() }, &Filter::default());
        let nearest = corpus.nearest(query, filter, count)?.into_iter().map(|(record, _)| record);
        for record in known.iter().rev().cloned().chain(nearest) {
            if !candidates.keys.contains(&record.summary.id.key()) {
                candidates.add(corpus, query, filter, record, Overlap::default())?;
            }
        }
        candidates.add_rest_of_pattern(corpus, query, filter)?;
        Ok(candidates)
    }

    /// Retrieval lets only a few issues of each pattern through, and all of the leading one's are needed.
    fn add_rest_of_pattern(&mut self, corpus: &Corpus<'_>, query: &Query, filter: &Filter) -> Result<()> {
        for clue in Judgement::pattern_clues(query, &self.measured) {
            for record in corpus.with_clue(clue, &|key| !self.keys.contains(&key))? {
                if filter.admits(&record.summary) {
                    self.add(corpus, query, filter, record, Overlap::default())?;
                }
            }
        }
        Ok(())
    }

    fn add_from_runs(&mut self, corpus: &Corpus<'_>, query: &Query, filter: &Filter) -> Result<()> {
        let Some(runs) = corpus.runs else { return Ok(()) };
        let (mut taken, mut best) = (0, None);
        for found in runs.nearest(query, filter, MAX_FROM_RUNS)? {
            let (of_runs, overlap) = found?;
            if taken == MAX_FROM_RUNS || overlap.total() <= *best.get_or_insert(overlap.total()) * MIN_SHARE_OF_BEST {
                break;
            }
            if self.keys.contains(&of_runs.summary.id.key()) {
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
        self.keys.insert(record.summary.id.key());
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
        let mut survivor = match corpus.survivor(&record)? {
            None => in_runs(record.summary.status.duplicate_of.as_ref())?,
            survivor => survivor,
        };
        if !corpus.fixes.is_empty() {
            for Record { summary, alias, .. } in
                std::iter::once(&mut record).chain(survivor.as_mut().map(Arc::make_mut))
            {
                corpus.fixes.apply(summary, alias.as_ref())?;
            }
        }
        let profiles = std::mem::take(&mut record.profiles);
        let issue = Proposed { record, survivor: survivor.filter(|survivor| filter.admits(&survivor.summary)) };
        let ids = [&issue.record.summary.id, &issue.head().summary.id];
        if filter.without.as_ref().is_none_or(|left_out| !ids.contains(&left_out)) {
            self.measured.push(issue.measure(profiles, corpus, query, overlap)?);
            self.issues.push(issue);
        }
        Ok(())
    }
}
