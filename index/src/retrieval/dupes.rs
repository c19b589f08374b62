//! Finds stored issues that show the same crash and that the tracker has not linked.
//!
//! Each issue's crashes are looked up in the index like any log, so no pairs are enumerated.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kb_matcher::{Clue, Evidence, Placed, Query};
use rayon::prelude::*;

use super::candidates::Candidates;
use crate::corpus::Corpus;
use crate::derived::IndexView;
use crate::error::Result;
use crate::match_record::Record;
use crate::records::Dismissal;
use crate::{Filter, IssueId, KnowledgeBase, Resolution, Sighting, State, Summary};

const CANDIDATES: usize = 12;

/// Which pairs are wanted.
#[derive(Clone, Debug, Default)]
pub struct DupeFilter {
    /// Only this issue's, open or closed.
    pub of: Option<IssueId>,
    /// Also pairs of two closed issues.
    pub includes_closed: bool,
    /// Only pairs whose newer issue was filed then or later.
    pub since: Option<Timestamp>,
}

/// Two issues that are likely one bug.
#[derive(Clone, Debug)]
pub struct Pair {
    /// The one to close: the newer, or the one still open.
    pub issue: Summary,
    /// The one to keep.
    pub twin: Summary,
    /// From 0 to 1; orders the pairs.
    pub score: f32,
    /// The issue whose crash was looked up, and where that crash was seen.
    looked_up: (IssueId, Sighting),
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
    /// The pairs that nobody has linked or dismissed, most confident first.
    pub fn likely_duplicates(&self, DupeFilter { of, includes_closed, since }: &DupeFilter) -> Result<Vec<Pair>> {
        let is_wanted = |issue: &Summary| of.is_some() || *includes_closed || issue.status.state != State::Closed;
        let is_recent = |filed_at: Option<i64>| filed_at >= since.map(Timestamp::as_second);
        self.browsed()?.read(|view| {
            let corpus = &Corpus::new(vec![view], None);
            let mut pairs = match (of, since) {
                (Some(id), _) => corpus.record(id)?.map_or(Ok(Vec::new()), |record| self.twins_of(corpus, &record))?,
                (None, None) => self.twins_of_each(view, corpus, |record| is_wanted(&record.summary))?,
                (None, Some(_)) => {
                    let from_newer = self.twins_of_each(view, corpus, |record| is_recent(record.created_at))?;
                    // A pair's score is the better of its two directions.
                    let ends: BTreeSet<&IssueId> =
                        from_newer.iter().flat_map(|pair| [&pair.issue.id, &pair.twin.id]).collect();
                    let is_older_end = |record: &Record| {
                        !is_recent(record.created_at) && is_wanted(&record.summary) && ends.contains(&record.summary.id)
                    };
                    let from_older = self.twins_of_each(view, corpus, is_older_end)?;
                    [from_newer, from_older].concat()
                }
            };
            pairs.retain(|pair| is_wanted(&pair.issue) && is_recent(pair.filed_at));
            self.undismissed_in_order(corpus, pairs)
        })
    }

    /// The pairs that a user has said are different bugs.
    pub fn dismissed(&self) -> Result<Vec<[IssueId; 2]>> {
        let Some(stored) = &self.stored else { return Ok(Vec::new()) };
        let all: Vec<Dismissal> = stored.store().facts_as(Dismissal::KIND)?;
        Ok(all.into_iter().filter(|one| one.is_dismissed).map(|one| one.issues).collect())
    }

    fn undismissed_in_order(&self, corpus: &Corpus<'_>, mut pairs: Vec<Pair>) -> Result<Vec<Pair>> {
        // Either may have been folded into another since.
        let head_of = |id: &IssueId| -> Result<u64> {
            let Some(record) = corpus.record(id)? else { return Ok(id.key()) };
            Ok(corpus.survivor(&record)?.unwrap_or(record).summary.id.key())
        };
        let mut seen = rustc_hash::FxHashSet::default();
        for [a, b] in self.dismissed()? {
            let (a, b) = (head_of(&a)?, head_of(&b)?);
            seen.extend([(a, b), (b, a)]);
        }
        let order = |pair: &Pair| {
            (pair.issue.id.clone(), pair.twin.id.clone(), pair.looked_up.0.clone(), pair.looked_up.1.number)
        };
        pairs.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| order(a).cmp(&order(b))));
        pairs.retain(|pair| seen.insert((pair.issue.id.key(), pair.twin.id.key())));
        Ok(pairs)
    }

    /// Why the two are paired. This loads and reads an issue's text.
    pub fn pair_evidence(&self, pair: &Pair) -> Result<Evidence> {
        let (id, sighting) = &pair.looked_up;
        let Some(crash) = self.issue(id)?.and_then(|issue| issue.crash_of(sighting)) else {
            return Ok(Evidence::default());
        };
        let mut evidence =
            self.browsed()?.read(|view| Placed::evidence(std::slice::from_ref(&pair.found), &crash, view))?;
        Ok(evidence.pop().unwrap_or_default())
    }

    fn twins_of_each(
        &self,
        view: &IndexView,
        corpus: &Corpus<'_>,
        is_looked_up: impl Fn(&Record) -> bool + Sync,
    ) -> Result<Vec<Pair>> {
        let found = view.documents_with(Clue::crash())?.into_par_iter().map(|document| {
            let record = view.load(document)?;
            if is_looked_up(&record) { self.twins_of(corpus, &record) } else { Ok(Vec::new()) }
        });
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    fn twins_of(&self, corpus: &Corpus<'_>, record: &Record) -> Result<Vec<Pair>> {
        let survivor = corpus.survivor(record)?;
        let Record { summary: head, created_at, .. } = survivor.as_deref().unwrap_or(record);
        let unlinked = |query: &Query| {
            Candidates::find(corpus, query, &Filter::default(), CANDIDATES)
                .map(|all| all.retain(|other| !are_linked(head, other)))
        };
        let mut pairs = Vec::new();
        for (profile, sighting) in record.profiles.iter().zip(&record.sightings) {
            // Words sharpen the score but mean loading the issue, and most issues have no twin.
            let quick = Query::by_clues(profile.clone(), corpus)?;
            if kb_matcher::twins(&quick, &unlinked(&quick)?.measured).is_empty() {
                continue;
            }
            let Some(crash) = self.issue(&record.summary.id)?.and_then(|issue| issue.crash_of(sighting)) else {
                continue;
            };
            let query = Query::new(&crash, corpus)?;
            let candidates = unlinked(&query)?;
            for found in kb_matcher::twins(&query, &candidates.measured) {
                let other = candidates.issues[found.candidate].head();
                let mut ends = [head.clone(), other.summary.clone()];
                ends.sort_by_key(|end| {
                    (!is_closed_duplicate(end), end.status.state == State::Closed, std::cmp::Reverse(end.id.clone()))
                });
                let [issue, twin] = ends;
                if is_closed_duplicate(&twin) {
                    continue;
                }
                pairs.push(Pair {
                    issue,
                    twin,
                    score: found.chance,
                    looked_up: (record.summary.id.clone(), sighting.clone()),
                    found,
                    compared_with: other.summary.id.clone(),
                    filed_at: other.created_at.max(*created_at),
                });
            }
        }
        Ok(pairs)
    }
}

/// Its original is unknown or not stored. It is never the one to keep: that would close the only live report.
fn is_closed_duplicate(Summary { status, .. }: &Summary) -> bool {
    status.state == State::Closed && (status.resolution == Some(Resolution::Duplicate) || status.duplicate_of.is_some())
}

/// They are one issue, or both were folded into one that is not stored.
fn are_linked(a: &Summary, b: &Summary) -> bool {
    a.id == b.id || (a.status.duplicate_of.is_some() && a.status.duplicate_of == b.status.duplicate_of)
}
