//! Proposes the issues that have most of a query's terms.
//!
//! Weights are summed term by term over tantivy's postings. Unlike BM25 they do not depend on segment
//! statistics, so the same store always gives the same candidates.

use std::ops::Range;
use std::sync::Arc;

use kb_matcher::{Candidate, Judgement, Overlap, Query, Standing, Term};
use tantivy::{DocAddress, DocId};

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
    total: f32,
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
    let (mut best, mut totals, mut holders): (Vec<Found>, Vec<f32>, Vec<DocId>) = Default::default();
    for (ordinal, segment) in (0..).zip(snapshot.searcher().segment_readers()) {
        totals.clear();
        totals.resize(segment.max_doc() as usize, 0.0);
        holders.clear();
        let mut ranges = Vec::with_capacity(terms.len());
        for (term, wanted) in &terms {
            let start = holders.len();
            Snapshot::each_holder(segment, term, |document| holders.push(document))?;
            holders[start..].iter().for_each(|&document| totals[document as usize] += wanted.weight);
            ranges.push(start..holders.len());
        }
        for &clue in &required {
            let all = std::mem::replace(&mut totals, vec![0.0; segment.max_doc() as usize]);
            Snapshot::each_holder(segment, &clues::term(clue), |document| {
                totals[document as usize] = all[document as usize]
            })?;
        }
        let floor = best.get(count.saturating_sub(1)).map_or(f32::MIN_POSITIVE, |last| last.total);
        best.extend(highest(&totals, floor, count).into_iter().map(|(total, document)| {
            let document = DocAddress::new(ordinal, document);
            Found { document, key: snapshot.key(document), total, overlap: Overlap::default() }
        }));
        best.sort_unstable_by(|a, b| b.total.total_cmp(&a.total).then(a.key.cmp(&b.key)));
        best.truncate(count);
        // Only these few need to know which terms make up their total.
        for Found { document, overlap, .. } in best.iter_mut().filter(|found| found.document.segment_ord == ordinal) {
            let is_held = |range: &Range<usize>| holders[range.clone()].binary_search(&document.doc_id).is_ok();
            terms
                .iter()
                .zip(&ranges)
                .filter(|(_, range)| is_held(range))
                .for_each(|((_, wanted), _)| overlap.add(wanted));
        }
    }
    Ok(best)
}

/// The documents with the `count` highest totals from `floor` up, and any that tie with the last.
fn highest(totals: &[f32], mut floor: f32, count: usize) -> Vec<(f32, DocId)> {
    let raise_floor = |found: &mut Vec<(f32, DocId)>| {
        let floor = found.select_nth_unstable_by(count.saturating_sub(1), |a, b| b.0.total_cmp(&a.0)).1.0;
        found.retain(|&(total, _)| total >= floor);
        floor
    };
    let (mut found, mut room) = (Vec::new(), 4 * count);
    for (document, &total) in (0..).zip(totals) {
        if total >= floor {
            found.push((total, document));
            if found.len() > room {
                floor = raise_floor(&mut found);
                room = room.max(2 * found.len());
            }
        }
    }
    if found.len() > count {
        raise_floor(&mut found);
    }
    found
}

fn index_term(term: &Term) -> tantivy::Term {
    match term {
        Term::Clue(clue) => clues::term(*clue),
        Term::Word(word) => tantivy::Term::from_field_text(TEXT, word),
        Term::TitleWord(word) => tantivy::Term::from_field_text(TITLE, word),
    }
}
