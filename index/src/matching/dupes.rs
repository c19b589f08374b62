//! Finds stored issues that show the same crash and that the tracker has not linked.
//!
//! Each issue's crashes are looked up in the index like any log, so no pairs are enumerated.

use kb_crash::Crash;
use rayon::prelude::*;

use super::features::Features;
use super::rank::{Candidate, Ranked};
use super::rarity::Weighed;
use super::weights::WEIGHTS;
use super::{Evidence, Filter, rank, same, verdict};
use crate::error::Result;
use crate::index::{Clue, Profile, Record, Snapshot};
use crate::{IssueId, KnowledgeBase, State, Summary};

const CANDIDATES: usize = 12;

/// Two issues that are likely one bug.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pair {
    /// The one to close: the newer, or the one still open.
    pub issue: Summary,
    pub twin: Summary,
    /// From 0 to 1; orders the pairs.
    pub score: f32,
    /// The crashes that were compared, each an issue and the index of its distinct crash.
    crashes: [(IssueId, usize); 2],
    features: Features,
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
        self.reading(|snapshot| self.pairs_in(snapshot, of, includes_closed))
    }

    fn pairs_in(&self, snapshot: &Snapshot, of: Option<&IssueId>, includes_closed: bool) -> Result<Vec<Pair>> {
        let mut pairs: Vec<Pair> = match of {
            Some(id) => snapshot.record(id)?.map_or(Ok(Vec::new()), |record| self.twins_of(snapshot, &record))?,
            None => {
                let found = snapshot.documents_with(Clue::crash())?.into_par_iter().map(|document| {
                    let record = snapshot.load(document)?;
                    if includes_closed || record.summary.status.state != State::Closed {
                        self.twins_of(snapshot, &record)
                    } else {
                        Ok(Vec::new())
                    }
                });
                found.collect::<Result<Vec<_>>>()?.concat()
            }
        };
        pairs.retain(|pair| of.is_some() || includes_closed || pair.issue.status.state != State::Closed);
        pairs.sort_by(|a, b| {
            b.score
                .total_cmp(&a.score)
                .then_with(|| (&a.issue.id, &a.twin.id, &a.crashes).cmp(&(&b.issue.id, &b.twin.id, &b.crashes)))
        });
        let mut seen = rustc_hash::FxHashSet::default();
        pairs.retain(|pair| seen.insert((pair.issue.id.key(), pair.twin.id.key())));
        Ok(pairs)
    }

    /// Why the two are paired. This loads and reads an issue's text.
    pub fn pair_evidence(&self, pair: &Pair) -> Result<Evidence> {
        self.reading(|snapshot| self.evidence_in(snapshot, pair))
    }

    fn evidence_in(&self, snapshot: &Snapshot, pair: &Pair) -> Result<Evidence> {
        let [(our_id, ours), (their_id, theirs)] = &pair.crashes;
        let (Some(crash), Some(record)) = (self.distinct_crash(our_id, *ours)?, snapshot.record(their_id)?) else {
            return Ok(Evidence::default());
        };
        let profile = record.profiles.get(*theirs);
        let spread = profile.map(|profile| Self::message_spread(snapshot, profile)).transpose()?.flatten();
        Ok(Evidence::new(&crash, profile, &pair.features, &WEIGHTS.rank, spread))
    }

    fn twins_of(&self, snapshot: &Snapshot, record: &Record) -> Result<Vec<Pair>> {
        let head =
            snapshot.survivor(record)?.map_or_else(|| record.summary.clone(), |survivor| survivor.summary.clone());
        let mut pairs = Vec::new();
        for (index, profile) in record.profiles.iter().enumerate() {
            let ours = Weighed::by_store(profile, snapshot)?;
            let look_up =
                |crash: Option<&Crash>| rank::candidates(snapshot, &ours, crash, &Filter::default(), CANDIDATES);
            // Words sharpen the score but mean loading the issue, and most issues have no twin.
            if twins_among(&look_up(None)?, profile, &head).is_empty() {
                continue;
            }
            let crash = self.distinct_crash(&record.summary.id, index)?;
            let candidates = look_up(crash.as_ref())?;
            let found = twins_among(&candidates, profile, &head);
            // A crash that many issues show is more often several bugs than one.
            let crowding = 1.0 / (found.len() as f32).powf(0.25);
            for other in &found {
                let mut ends = [
                    (head.clone(), (record.summary.id.clone(), index)),
                    (other.candidate.head().summary.clone(), (other.candidate.record.summary.id.clone(), other.crash)),
                ];
                ends.sort_by(|(a, _), (b, _)| {
                    (a.status.state == State::Closed).cmp(&(b.status.state == State::Closed)).then(b.id.cmp(&a.id))
                });
                let [(issue, ours), (twin, theirs)] = ends;
                pairs.push(Pair {
                    issue,
                    twin,
                    score: WEIGHTS.score.chance(&other.features) * crowding,
                    crashes: [ours, theirs],
                    features: other.features,
                });
            }
        }
        Ok(pairs)
    }
}

fn twins_among<'a>(candidates: &'a [Candidate], ours: &Profile, head: &Summary) -> Vec<Ranked<'a>> {
    let others = candidates
        .iter()
        .filter(|other| other.head().summary.id != head.id && !are_linked(head, &other.head().summary));
    let is_twin = |other: &Ranked<'_>| {
        other.profile().is_some_and(|theirs| {
            verdict::is_specific(ours, theirs, &other.features)
                && same::chance(ours, theirs, &WEIGHTS.same) >= WEIGHTS.same.threshold
        })
    };
    rank::rank(others, &WEIGHTS.rank).into_iter().filter(is_twin).collect()
}

/// Both were folded into the same issue, which is not stored.
fn are_linked(a: &Summary, b: &Summary) -> bool {
    a.status.duplicate_of.is_some() && a.status.duplicate_of == b.status.duplicate_of
}
