//! Finds stored issues that show the same crash and that the tracker has not linked, and points each at its pattern's home.
//!
//! Each pattern is looked up once, like any log, so no pairs are enumerated.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kb_matcher::{Candidate, Clue, Evidence, Hole, Overlap, Placed, Profile, Progress, Query};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::candidates::{Candidates, Proposed};
use crate::corpus::Corpus;
use crate::derived::IndexView;
use crate::error::Result;
use crate::match_record::Record;
use crate::{IssueId, KnowledgeBase, Sighting, State, Summary};

const CANDIDATES: usize = 12;
/// An issue is set against this many homes, since the user may have dismissed the best.
const HOMES_TRIED: usize = 8;

/// Which pairs are wanted.
#[derive(Clone, Debug, Default)]
pub struct DupeFilter {
    /// Only this issue's, open or closed.
    pub of: Option<IssueId>,
    /// Also pairs of two closed issues.
    pub includes_closed: bool,
    /// Only open issues, each with a twin that is fixed.
    pub only_fixed: bool,
    /// Only pairs whose newer issue was filed then or later.
    pub since: Option<Timestamp>,
}

/// Two issues that are likely one bug.
#[derive(Clone, Debug)]
pub struct Pair {
    /// The one to close: the newer, or the one still open.
    pub issue: Summary,
    /// The one to keep: the home of their pattern. The home's own twin is an issue that was closed.
    pub twin: Summary,
    /// From 0 to 1; orders the pairs.
    pub score: f32,
    /// The issue that shows `issue`'s crash, and where.
    looked_up: (IssueId, Sighting),
    found: Placed,
    /// When the newer of the two was filed, in seconds since 1970.
    filed_at: Option<i64>,
}

impl Pair {
    /// `issue` is open although `twin` has been fixed.
    pub fn is_twin_fixed(&self) -> bool {
        self.issue.status.state == State::Open && self.twin.status.is_fixed()
    }

    fn tie_breaker(&self) -> (&IssueId, &IssueId, &IssueId, usize) {
        (&self.issue.id, &self.twin.id, &self.looked_up.0, self.looked_up.1.number)
    }
}

impl KnowledgeBase {
    /// The pairs that nobody has linked or dismissed, most confident first.
    pub fn likely_duplicates(&self, filter: &DupeFilter) -> Result<Vec<Pair>> {
        let dismissals = self.dismissals()?;
        self.browsed()?.read(|view| {
            let corpus = &Corpus::new(vec![view], None).with_decisions(dismissals, &self.fixes);
            let own = filter.of.as_ref().map(|id| corpus.record(id)).transpose()?.flatten();
            let patterns = match &filter.of {
                Some(_) => own.iter().flat_map(|record| pattern_clues(record)).collect(),
                None => filter.patterns(view)?,
            };
            let found = patterns.into_par_iter().map(|pattern| filter.pairs_with(pattern, corpus));
            let mut pairs: Vec<Pair> = found.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
            if let Some(own) = own {
                let head = &corpus.survivor(&own)?.unwrap_or(own).summary.id;
                pairs.retain(|pair| [&pair.issue.id, &pair.twin.id].contains(&head));
            }
            pairs.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.tie_breaker().cmp(&b.tie_breaker())));
            let mut seen = FxHashSet::default();
            pairs.retain(|pair| seen.insert((pair.issue.id.key(), pair.twin.id.key())));
            Ok(pairs)
        })
    }

    /// Why the two are paired, with `issue` as the log. This loads and reads that issue's text.
    pub fn pair_evidence(&self, pair: &Pair) -> Result<Evidence> {
        let (id, sighting) = &pair.looked_up;
        let Some(crash) = self.issue(id)?.and_then(|issue| issue.crash_of(sighting)) else {
            return Ok(Evidence::default());
        };
        let mut evidence = self.browsed()?.read(|view| {
            let spread = |message| Corpus::new(vec![view], None).spread(message);
            Placed::evidence(std::slice::from_ref(&pair.found), &crash, spread)
        })?;
        Ok(evidence.pop().unwrap_or_default())
    }
}

/// An issue of a pattern.
#[derive(Clone, Copy)]
struct Member<'a> {
    issue: &'a Proposed,
    measured: &'a Candidate<IssueId>,
}

impl<'a> Member<'a> {
    fn head(self) -> &'a Record {
        self.issue.head()
    }
}

impl DupeFilter {
    /// The patterns that may have a wanted pair, when no one issue is asked about.
    fn patterns(&self, view: &IndexView) -> Result<BTreeSet<Clue>> {
        let of_each = view.documents_with(Clue::crash())?.into_par_iter().map(|document| {
            let record = view.load(document)?;
            Ok(Vec::from_iter(pattern_clues(&record).filter(|_| self.may_have_pair(&record))))
        });
        Ok(of_each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The pairs of the issues that have this [`Profile::pattern_clue`]. They may be of several patterns, if they part further out.
    fn pairs_with(&self, clue: Clue, corpus: &Corpus<'_>) -> Result<Vec<Pair>> {
        let mut waiting = corpus.with_clue(clue, &|_| true)?;
        // A pattern is looked up by its oldest issue, so that it is the same whichever of them is asked about.
        waiting.sort_by(|a, b| b.summary.id.cmp(&a.summary.id));
        let (mut pairs, mut placed) = (Vec::new(), FxHashSet::default());
        while waiting.iter().any(|record| self.may_have_pair(record))
            && let Some(oldest) = waiting.last()
        {
            let crash = oldest.profiles.iter().find(|profile| profile.pattern_clue() == Some(clue));
            let (query, key) = (Query::by_clues(crash.cloned().unwrap_or_default(), corpus)?, oldest.summary.id.key());
            let candidates = Candidates::find_among(&waiting, placed.clone(), corpus, &query, CANDIDATES)?;
            placed.insert(key);
            if let Some(pattern) = kb_matcher::pattern(&query, &candidates.measured) {
                let member =
                    |&index: &usize| Member { issue: &candidates.issues[index], measured: &candidates.measured[index] };
                let members: Vec<Member<'_>> = pattern.members.iter().map(member).collect();
                pairs.extend(self.pairs_in(&members, pattern.hole, clue, corpus)?);
                let families: BTreeSet<&IssueId> = members.iter().map(|member| &member.head().summary.id).collect();
                let of_pattern = candidates.issues.iter().filter(|issue| families.contains(&issue.head().summary.id));
                placed.extend(of_pattern.map(|issue| issue.record.summary.id.key()));
            }
            waiting.retain(|record| !placed.contains(&record.summary.id.key()));
        }
        Ok(pairs)
    }

    /// Points the `members` of one pattern, which was found by `clue`, at its home.
    fn pairs_in(
        &self,
        members: &[Member<'_>],
        hole: Option<Hole>,
        clue: Clue,
        corpus: &Corpus<'_>,
    ) -> Result<Vec<Pair>> {
        // Closing an issue for a closed duplicate would close the only live report.
        let mut homes = members.to_vec();
        homes.retain(|home| home.head().summary.status.progress() != Progress::Duplicate);
        homes.retain(|home| !self.only_fixed || home.head().summary.status.is_fixed());
        homes.sort_by_key(|home| keeping_order(&home.head().summary));

        let mut pairs = Vec::new();
        for member in members.iter().filter(|member| self.may_close(&member.head().summary)) {
            let crashes = || member.measured.profiles().zip(&member.issue.record.sightings);
            // When all patterns are looked up, a member whose crash only resembles this one has a turn of its own.
            let has_own_turn = self.of.is_none() && self.since.is_none();
            let its_crash = crashes().find(|(profile, _)| profile.pattern_clue() == Some(clue));
            let Some((profile, sighting)) = its_crash.or(crashes().next().filter(|_| !has_own_turn)) else { continue };
            let (issue, query) = (member.head(), Query::by_clues(profile.clone(), corpus)?);
            for home in homes_for(&issue.summary, &homes, corpus) {
                let measured = home.issue.measure(
                    home.measured.profiles().cloned().collect(),
                    corpus,
                    &query,
                    Overlap::default(),
                )?;
                let Some(found) = kb_matcher::twin(&query, &measured, hole) else { continue };
                pairs.push(Pair {
                    issue: issue.summary.clone(),
                    twin: home.head().summary.clone(),
                    score: found.chance,
                    looked_up: (member.issue.record.summary.id.clone(), sighting.clone()),
                    found,
                    filed_at: issue.created_at.max(home.head().created_at),
                });
                break;
            }
        }
        pairs.retain(|pair| self.is_recent(pair.filed_at) && (!self.only_fixed || pair.is_twin_fixed()));
        Ok(pairs)
    }

    /// A recent issue that is closed may be the fix of an old one.
    fn may_have_pair(&self, issue: &Record) -> bool {
        if self.since.is_some() && self.of.is_none() {
            self.is_recent(issue.created_at)
        } else {
            self.may_close(&issue.summary)
        }
    }

    fn may_close(&self, issue: &Summary) -> bool {
        self.of.is_some() || self.includes_closed || issue.status.state != State::Closed
    }

    fn is_recent(&self, filed_at: Option<i64>) -> bool {
        filed_at >= self.since.map(Timestamp::as_second)
    }
}

/// Those of `homes` that `issue` may be closed for, the best first. The oldest live issue has only closed ones.
fn homes_for<'a>(issue: &Summary, homes: &[Member<'a>], corpus: &Corpus<'_>) -> Vec<Member<'a>> {
    let is_live = |issue: &Summary| issue.status.state != State::Closed;
    let may_be_kept = |home: &Summary| {
        let outranks = keeping_order(home) < keeping_order(issue) && !(issue.status.is_fixed() && is_live(home));
        let may_have_fixed_it = is_live(issue) && !is_live(home);

        (outranks || may_have_fixed_it) && !corpus.dismissals.others_than(&issue.id).contains(&home.id)
    };
    homes.iter().copied().filter(|home| may_be_kept(&home.head().summary)).take(HOMES_TRIED).collect()
}

/// The issue that is best kept is the least. One whose state is unknown is not given up for a newer one.
fn keeping_order(issue: &Summary) -> (Progress, bool, &IssueId) {
    (issue.status.progress().max(Progress::Unknown), !issue.status.is_fixed(), &issue.id)
}

fn pattern_clues(record: &Record) -> impl Iterator<Item = Clue> {
    record.profiles.iter().filter_map(Profile::pattern_clue)
}
