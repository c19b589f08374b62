//! Finds stored issues that show the same crash and that the tracker has not linked.
//!
//! Each issue's crashes are looked up in the index like any log, so no pairs are enumerated.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kb_matcher::{Clue, Placed, Query};
use rayon::prelude::*;

use super::Corpus;
use super::candidates::Candidates;
use super::filter::Filter;
use crate::derived::{Record, Snapshot};
use crate::error::Result;
use crate::records::Dismissal;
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
    compared_with: IssueId,
    /// When the newer of the two was filed, in seconds since 1970.
    filed_at: Option<i64>,
}

impl Pair {
    /// `issue` is open although `twin` has been fixed.
    pub fn is_twin_fixed(&self) -> bool {
        self.issue.status.state == State::Open && self.twin.status.is_fixed()
    }

    /// The one that the pair's evidence speaks of as the issue, the other being its log.
    pub fn compared_with(&self) -> &IssueId {
        &self.compared_with
    }
}

impl KnowledgeBase {
    /// Likely duplicates of one issue, or among all, most confident first. Among all, pairs of
    /// two closed issues are left out unless `includes_closed`.
    pub fn likely_duplicates(&self, of: Option<&IssueId>, includes_closed: bool) -> Result<Vec<Pair>> {
        let is_wanted = |issue: &Summary| of.is_some() || includes_closed || issue.status.state != State::Closed;
        let mut pairs = self.reading(|snapshot| match of {
            Some(id) => snapshot.record(id)?.map_or(Ok(Vec::new()), |record| self.twins_of(snapshot, &record)),
            None => self.twins_of_each(snapshot, |record| is_wanted(&record.summary)),
        })?;
        pairs.retain(|pair| is_wanted(&pair.issue));
        self.undismissed_in_order(pairs)
    }

    /// Those of [`Self::likely_duplicates`] whose newer issue was filed at `since` or later.
    pub fn likely_duplicates_since(
        &self,
        of: Option<&IssueId>,
        includes_closed: bool,
        since: Timestamp,
    ) -> Result<Vec<Pair>> {
        let is_new = |filed_at: Option<i64>| filed_at >= Some(since.as_second());
        let mut pairs = match of {
            Some(_) => self.likely_duplicates(of, includes_closed)?,
            None => self.reading(|snapshot| {
                let is_wanted = |issue: &Summary| includes_closed || issue.status.state != State::Closed;
                let mut pairs = self.twins_of_each(snapshot, |record| is_new(record.created_at))?;
                // A pair's score is the better of its two directions.
                let ends: BTreeSet<&IssueId> = pairs.iter().flat_map(|pair| [&pair.issue.id, &pair.twin.id]).collect();
                let is_older_end = |record: &Record| {
                    !is_new(record.created_at) && is_wanted(&record.summary) && ends.contains(&record.summary.id)
                };
                let from_older_ends = self.twins_of_each(snapshot, is_older_end)?;
                pairs.extend(from_older_ends);
                pairs.retain(|pair| is_wanted(&pair.issue));
                Ok(pairs)
            })?,
        };
        pairs.retain(|pair| is_new(pair.filed_at));
        self.undismissed_in_order(pairs)
    }

    /// The pairs that a user has said are different bugs.
    pub fn dismissed(&self) -> Result<Vec<[IssueId; 2]>> {
        let all: Vec<Dismissal> = self.own_store().facts_as(Dismissal::KIND)?;
        Ok(all.into_iter().filter(|one| one.is_dismissed).map(|one| one.issues).collect())
    }

    fn undismissed_in_order(&self, mut pairs: Vec<Pair>) -> Result<Vec<Pair>> {
        // Either may have been folded into another since.
        let head_of = |id: &IssueId| {
            self.reading(|snapshot| {
                let Some(record) = snapshot.record(id)? else { return Ok(id.key()) };
                Ok(snapshot.survivor(&record)?.unwrap_or(record).summary.id.key())
            })
        };
        let mut seen = rustc_hash::FxHashSet::default();
        for [a, b] in self.dismissed()? {
            let (a, b) = (head_of(&a)?, head_of(&b)?);
            seen.extend([(a, b), (b, a)]);
        }
        pairs.sort_by(|a, b| {
            b.score
                .total_cmp(&a.score)
                .then_with(|| (&a.issue.id, &a.twin.id, &a.looked_up).cmp(&(&b.issue.id, &b.twin.id, &b.looked_up)))
        });
        pairs.retain(|pair| seen.insert((pair.issue.id.key(), pair.twin.id.key())));
        Ok(pairs)
    }

    /// Why the two are paired. This loads and reads an issue's text.
    pub fn pair_evidence(&self, pair: &Pair) -> Result<Evidence> {
        let (id, index) = &pair.looked_up;
        let Some(crash) = self.distinct_crash(id, *index)? else { return Ok(Evidence::default()) };
        let mut evidence =
            self.reading(|snapshot| Placed::evidence(std::slice::from_ref(&pair.found), &crash, snapshot))?;
        Ok(evidence.pop().map(Evidence::new).unwrap_or_default())
    }

    fn twins_of_each(&self, snapshot: &Snapshot, is_looked_up: impl Fn(&Record) -> bool + Sync) -> Result<Vec<Pair>> {
        let found = snapshot.documents_with(Clue::crash())?.into_par_iter().map(|document| {
            let record = snapshot.load(document)?;
            if is_looked_up(&record) { self.twins_of(snapshot, &record) } else { Ok(Vec::new()) }
        });
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    fn twins_of(&self, snapshot: &Snapshot, record: &Record) -> Result<Vec<Pair>> {
        let survivor = snapshot.survivor(record)?;
        let Record { summary: head, created_at, .. } = survivor.as_deref().unwrap_or(record);
        let unlinked = |query: &Query| {
            Candidates::find(Corpus::of(snapshot), query, &Filter::default(), CANDIDATES)
                .map(|all| all.retain(|other| !are_linked(head, other)))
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
                let other = candidates.issues[found.candidate].head();
                let mut ends = [head.clone(), other.summary.clone()];
                ends.sort_by_key(|end| (end.status.state == State::Closed, std::cmp::Reverse(end.id.clone())));
                let [issue, twin] = ends;
                pairs.push(Pair {
                    issue,
                    twin,
                    score: found.chance,
                    looked_up: (record.summary.id.clone(), index),
                    found,
                    compared_with: other.summary.id.clone(),
                    filed_at: other.created_at.max(*created_at),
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
