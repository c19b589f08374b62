//! The whole path from a crash to its verdict and matches.

use kb_crash::Crash;

use super::rank::{self, Ranked};
use super::rarity::Weighed;
use super::weights::WEIGHTS;
use super::{Evidence, FixOutlook, Verdict, verdict};
use crate::error::Result;
use crate::index::{Clue, Profile, Record, Snapshot};
use crate::{IssueId, KnowledgeBase, Note, State, Summary};

pub(super) const CANDIDATES: usize = 60;

/// Narrows the issues that a crash is matched against.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    pub state: Option<State>,
    pub repository: Option<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    pub verdict: Verdict,
    /// The nearest issues, best first, under any verdict.
    pub matches: Vec<Match>,
    /// Separate issues that all show the first match's crash; empty if it is that issue's alone.
    pub shared_by: Vec<IssueId>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Match {
    pub issue: Summary,
    /// From 0 to 1: how often evidence this strong meant the right issue.
    pub score: f32,
    /// Issues that the tracker folded into this one.
    pub duplicates: Vec<IssueId>,
    /// The issue that shows the matching crash: this one, or one of its duplicates.
    pub seen_in: IssueId,
    pub evidence: Evidence,
    pub outlook: Option<FixOutlook>,
    /// Notes on the issue and on its duplicates.
    pub notes: Vec<Note>,
    /// Which of `seen_in`'s distinct crashes matched.
    crash: usize,
}

impl Answer {
    /// No answer has more matches, whatever limit is asked for.
    pub const MOST_MATCHES: usize = 1000;
}

impl Filter {
    pub(super) fn admits(&self, issue: &Summary) -> bool {
        let is_named = |name: &str, id: &IssueId| name.eq_ignore_ascii_case(id.repository());
        let former = issue.url.as_deref().filter(|_| issue.id.has_host()).map(crate::records::format_1::former_id);
        self.state.is_none_or(|state| state == issue.status.state)
            && self
                .repository
                .as_ref()
                .is_none_or(|name| is_named(name, &issue.id) || former.is_some_and(|id| is_named(name, &id)))
    }
}

impl KnowledgeBase {
    /// The verdict on `crash`, and up to `limit` matches. The verdict does not depend on `limit`.
    pub fn answer(&self, crash: &Crash, filter: &Filter, limit: usize) -> Result<Answer> {
        self.reading(|snapshot| self.answer_from(snapshot, crash, filter, limit))
    }

    fn answer_from(&self, snapshot: &Snapshot, crash: &Crash, filter: &Filter, limit: usize) -> Result<Answer> {
        let (profile, _) = Profile::of(crash);
        let ours = Weighed::by_store(&profile, snapshot)?;
        let candidates =
            rank::candidates(snapshot, &ours, Some(crash), filter, limit.clamp(CANDIDATES, Answer::MOST_MATCHES))?;
        let mut ranked = rank::rank(candidates.iter().take(CANDIDATES), &WEIGHTS.rank);
        let decision = verdict::decide(&profile, &ranked, &WEIGHTS);
        let further = rank::rank(candidates.iter().skip(CANDIDATES), &WEIGHTS.rank);
        for other in further {
            if ranked.iter().all(|ranked| ranked.candidate.head().summary.id != other.candidate.head().summary.id) {
                ranked.push(other);
            }
        }
        if let Some(rest) = ranked.get_mut(1..) {
            rest.sort_by(|a, b| b.score().total_cmp(&a.score()));
        }
        let matches = ranked
            .iter()
            .take(limit)
            .enumerate()
            .map(|(index, ranked)| {
                self.describe(snapshot, crash, &profile, ranked, index == 0 && decision.verdict == Verdict::Known)
            })
            .collect::<Result<_>>()?;
        Ok(Answer { verdict: decision.verdict, matches, shared_by: decision.twins })
    }

    /// The issue's crash that matched. This loads and reads the issue's text.
    pub fn matched_crash(&self, found: &Match) -> Result<Option<Crash>> {
        self.distinct_crash(&found.seen_in, found.crash)
    }

    pub(super) fn distinct_crash(&self, id: &IssueId, index: usize) -> Result<Option<Crash>> {
        Ok(self
            .issue(id)?
            .and_then(|issue| Record::crashes(&issue).distinct.into_iter().nth(index))
            .map(|(crash, _)| crash))
    }

    pub(super) fn message_spread(snapshot: &Snapshot, profile: &Profile) -> Result<Option<(u32, u32)>> {
        profile
            .message
            .map(|message| Ok((snapshot.clue_frequency(message)?, snapshot.clue_frequency(Clue::crash())?)))
            .transpose()
    }

    fn describe(
        &self,
        snapshot: &Snapshot,
        crash: &Crash,
        profile: &Profile,
        ranked: &Ranked<'_>,
        is_known: bool,
    ) -> Result<Match> {
        let head = ranked.candidate.head();
        let duplicates: Vec<IssueId> = snapshot.duplicates(head)?.into_iter().map(|duplicate| duplicate.id).collect();
        let notes = std::iter::once(&head.summary.id)
            .chain(&duplicates)
            .map(|id| self.notes(id))
            .collect::<Result<Vec<_>>>()?;
        Ok(Match {
            issue: head.summary.clone(),
            score: WEIGHTS.score.chance(&ranked.features),
            duplicates,
            seen_in: ranked.candidate.record.summary.id.clone(),
            evidence: Evidence::new(
                crash,
                ranked.profile(),
                &ranked.features,
                &WEIGHTS.rank,
                Self::message_spread(snapshot, profile)?,
            ),
            // "Try 19" would mislead beside an issue that is unlikely to be the bug.
            outlook: FixOutlook::of(crash, &head.summary.status)
                .filter(|_| is_known || WEIGHTS.score.accepts(&ranked.features)),
            notes: notes.concat(),
            crash: ranked.crash,
        })
    }
}
