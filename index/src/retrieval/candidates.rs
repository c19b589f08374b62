//! Proposes the issues that have most of a query's terms.
//!
//! Weights are summed term by term over tantivy's postings. Unlike BM25 they do not depend on segment
//! statistics, so the same store always gives the same candidates.

use std::sync::Arc;

use jiff::tz::TimeZone;
use kb_matcher::{Candidate, Overlap, Query, Standing, Term};
use tantivy::DocAddress;

use super::filter::Filter;
use crate::derived::{Record, Snapshot, TEXT, TITLE, clues};
use crate::error::Result;
use crate::{IssueId, Summary};

/// The issues for one query, highest overlap first. The two lists run side by side.
#[derive(Default)]
pub(super) struct Candidates {
    pub(super) measured: Vec<Candidate<IssueId>>,
    pub(super) issues: Vec<Proposed>,
}

pub(super) struct Proposed {
    /// Its profiles have gone to the matcher.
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
    pub(super) fn find(snapshot: &Snapshot, query: &Query, filter: &Filter, count: usize) -> Result<Self> {
        let mut candidates = Self::default();
        for Found { document, overlap, .. } in highest_overlaps(snapshot, query, filter, count)? {
            let mut record = snapshot.load(document)?;
            let profiles = std::mem::take(&mut record.profiles);
            let survivor = snapshot.survivor(&record)?.filter(|survivor| filter.admits(&survivor.summary));
            let issue = Proposed { record, survivor };
            let Summary { id: family, status, .. } = &issue.head().summary;
            let mut standing = Standing::new(issue.record.summary.id.clone(), family.clone());
            standing.fixed_on =
                status.closed_at.filter(|_| status.is_fixed()).map(|time| TimeZone::UTC.to_datetime(time).date());
            candidates.measured.push(Candidate::new(query, standing, profiles, overlap, snapshot)?);
            candidates.issues.push(issue);
        }
        Ok(candidates)
    }

    pub(super) fn retain(self, keeps: impl Fn(&Summary) -> bool) -> Self {
        let (measured, issues) =
            self.measured.into_iter().zip(self.issues).filter(|(_, issue)| keeps(&issue.head().summary)).unzip();
        Self { measured, issues }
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
