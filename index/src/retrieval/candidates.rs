//! Proposes the issues that have most of a query's terms.
//!
//! Weights are summed term by term over tantivy's postings. Unlike BM25 they do not depend on segment
//! statistics, so the same store always gives the same candidates.

use std::sync::Arc;

use kb_matcher::{Candidate, Judgement, Overlap, Query, Standing, Term};
use tantivy::DocAddress;

use super::Corpus;
use super::filter::Filter;
use crate::derived::{Record, Snapshot, TEXT, TITLE, clues};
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

struct Found {
    document: DocAddress,
    /// Breaks ties: the order of documents differs from one build of the index to the next.
    key: u64,
    overlap: Overlap,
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
        let mut found = highest_overlaps(snapshot, query, filter, count)?.into_iter();
        for Found { document, overlap, .. } in found.by_ref().take(Judgement::DECIDING) {
            candidates.add(corpus, query, filter, snapshot.load(document)?, overlap)?;
        }
        let mut from_starter = 0;
        for (built_in, overlap) in starter.map(|starter| starter.overlapping(query)).unwrap_or_default() {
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

fn highest_overlaps(snapshot: &Snapshot, query: &Query, filter: &Filter, count: usize) -> Result<Vec<Found>> {
    let required = filter.required_clues(snapshot)?;
    let terms: Vec<_> = query.wanted().iter().map(|wanted| (index_term(&wanted.term), wanted)).collect();
    let (mut best, mut overlaps) = (Vec::new(), Vec::new());
    let mut floor = f32::MIN_POSITIVE;
    for (ordinal, segment) in (0..).zip(snapshot.searcher().segment_readers()) {
        overlaps.clear();
        overlaps.resize(segment.max_doc() as usize, Overlap::default());
        for (term, wanted) in &terms {
            Snapshot::each_holder(segment, term, |document| overlaps[document as usize].add(wanted))?;
        }
        let mut requirements_met = vec![0; if required.is_empty() { 0 } else { overlaps.len() }];
        for &clue in &required {
            Snapshot::each_holder(segment, &clues::term(clue), |document| requirements_met[document as usize] += 1)?;
        }
        for (document, &overlap) in (0..).zip(&overlaps) {
            if overlap.total() >= floor
                && requirements_met.get(document as usize).is_none_or(|&met| met == required.len())
            {
                let document = DocAddress::new(ordinal, document);
                best.push(Found { document, key: snapshot.key(document), overlap });
                if best.len() >= 4 * count {
                    floor = keep_best(&mut best, count);
                }
            }
        }
    }
    keep_best(&mut best, count);
    Ok(best)
}

fn index_term(term: &Term) -> tantivy::Term {
    match term {
        Term::Clue(clue) => clues::term(*clue),
        Term::Word(word) => tantivy::Term::from_field_text(TEXT, word),
        Term::TitleWord(word) => tantivy::Term::from_field_text(TITLE, word),
    }
}

/// Returns the lowest total that was kept.
fn keep_best(best: &mut Vec<Found>, count: usize) -> f32 {
    best.sort_unstable_by(|a, b| b.overlap.total().total_cmp(&a.overlap.total()).then(a.key.cmp(&b.key)));
    best.truncate(count);
    best.last().map_or(0.0, |last| last.overlap.total())
}
