//! Finds stored issues that show the same crash and that the tracker has not linked.
//!
//! Each issue's crashes are looked up in the index like any log, so no pairs are enumerated.

use kb_matcher::{Clue, Placed, Query};
use rayon::prelude::*;

use super::Corpus;
use super::candidates::Candidates;
use super::filter::Filter;
use crate::derived::{Record, Snapshot};
use crate::error::Result;
use crate::{Evidence, IssueId, KnowledgeBase, State, Summary};

const CANDIDATES: usize = 12;

/// Two issues that are likely one bug.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pair {
    /// The one to close: the newer, or the one still open.
    pub issue: Summary,
    /// The one to keep.
    pub twin: Summary,
    /// From 0 to 1; orders the pairs.
    pub score: f32,
    /// The issue whose crash was looked up, and that crash's place among its distinct ones.
    looked_up: (IssueId, usize),
    found: Placed,
}

impl Pair {
    /// `issue` is open although `twin` has been fixed.
    pub fn is_twin_fixed(&self) -> bool {
        self.issue.status.state == State::Open && self.twin.status.is_fixed()
    }
}

impl KnowledgeBase {
    /// Likely duplicates of one issue, or among all, most confident first. Among all, pairs of
    /// two closed issues are left out unless `includes_closed`.
    pub fn likely_duplicates(&self, of: Option<&IssueId>, includes_closed: bool) -> Result<Vec<Pair>> {
        let is_wanted = |issue: &Summary| of.is_some() || includes_closed || issue.status.state != State::Closed;
        let mut pairs = self.reading(|snapshot| match of {
            Some(id) => snapshot.record(id)?.map_or(Ok(Vec::new()), |record| self.twins_of(snapshot, &record)),
            None => {
                let found = snapshot.documents_with(Clue::crash())?.into_par_iter().map(|document| {
                    let record = snapshot.load(document)?;
                    if is_wanted(&record.summary) { self.twins_of(snapshot, &record) } else { Ok(Vec::new()) }
                });
                Ok(found.collect::<Result<Vec<_>>>()?.concat())
            }
        })?;
        pairs.retain(|pair| is_wanted(&pair.issue));
        pairs.sort_by(|a, b| {
            b.score
                .total_cmp(&a.score)
                .then_with(|| (&a.issue.id, &a.twin.id, &a.looked_up).cmp(&(&b.issue.id, &b.twin.id, &b.looked_up)))
        });
        let mut seen = rustc_hash::FxHashSet::default();
        pairs.retain(|pair| seen.insert((pair.issue.id.key(), pair.twin.id.key())));
        Ok(pairs)
    }

    /// Why the two are paired. This loads and reads an issue's text.
    pub fn pair_evidence(&self, pair: &Pair) -> Result<Evidence> {
        let (id, index) = &pair.looked_up;
        let Some(crash) = self.distinct_crash(id, *index)? else { return Ok(Evidence::default()) };
        self.reading(|snapshot| pair.found.evidence(&crash, snapshot)).map(Evidence::new)
    }

    fn twins_of(&self, snapshot: &Snapshot, record: &Record) -> Result<Vec<Pair>> {
        let head =
            snapshot.survivor(record)?.map_or_else(|| record.summary.clone(), |survivor| survivor.summary.clone());
        let unlinked = |query: &Query| {
            Candidates::find(Corpus::of(snapshot), query, &Filter::default(), CANDIDATES)
                .map(|all| all.retain(|other| !are_linked(&head, other)))
        };
        let mut pairs = Vec::new();
        for (index, profile) in record.profiles.iter().enumerate() {
            // Words sharpen the score but mean loading the issue, and most issues have no twin.
            let quick = Query::by_clues(profile.clone(), snapshot)?;
            if kb_matcher::twins(&quick, &unlinked(&quick)?.measured).is_empty() {
                continue;
            }
            let Some(crash) = self.distinct_crash(&record.summary.id, index)? else { continue };
            let query = Query::new(&crash, snapshot)?;
            let candidates = unlinked(&query)?;
            for found in kb_matcher::twins(&query, &candidates.measured) {
                let mut ends = [head.clone(), candidates.issues[found.candidate].head().summary.clone()];
                ends.sort_by_key(|end| (end.status.state == State::Closed, std::cmp::Reverse(end.id.clone())));
                let [issue, twin] = ends;
                pairs.push(Pair {
                    issue,
                    twin,
                    score: found.chance,
                    looked_up: (record.summary.id.clone(), index),
                    found,
                });
            }
        }
        Ok(pairs)
    }
}

/// They are one issue, or both were folded into one that is not stored.
fn are_linked(a: &Summary, b: &Summary) -> bool {
    a.id == b.id || (a.status.duplicate_of.is_some() && a.status.duplicate_of == b.status.duplicate_of)
}
