//! From measured candidates to an answer: their order, their chances, the verdict and the evidence.

use kb_crash::Crash;

use crate::candidate::Candidate;
use crate::clue::Clue;
use crate::evidence::{Evidence, Spread};
use crate::features::Features;
use crate::outlook::FixOutlook;
use crate::profile::Profile;
use crate::query::Query;
use crate::rank::{Ranked, rank};
use crate::rarity::Counts;
use crate::same;
use crate::verdict::{self, Verdict};
use crate::weights::WEIGHTS;

/// What the candidates amount to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    /// Whether the first match is the crash's bug.
    pub verdict: Verdict,
    /// Best first, one for each family.
    pub matches: Vec<Placed>,
    /// The candidates that all show the first match's crash; empty if it is that one's alone.
    pub shared_by: Vec<usize>,
}

/// One candidate's place in an answer.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Its index among the candidates.
    pub candidate: usize,
    /// The index of its profile that fits best.
    pub sighting: usize,
    /// From 0 to 1: how often evidence this strong meant the right issue.
    pub chance: f32,
    /// Whether the crashed compiler can hold its fix. Left out beside a weak match, where it would mislead.
    pub outlook: Option<FixOutlook>,
    features: Features,
    profile: Option<Profile>,
}

impl Judgement {
    /// This many candidates, those with the highest overlap, decide the verdict.
    pub const DECIDING: usize = 60;
}

/// Judges `candidates`, which come in the order of their overlap. Those past [`Judgement::DECIDING`]
/// only lengthen the list.
pub fn judge<I: Ord>(query: &Query, candidates: &[Candidate<I>]) -> Judgement {
    let mut ranked = rank(candidates.iter().enumerate().take(Judgement::DECIDING), &WEIGHTS.rank);
    let decision = verdict::decide(&query.profile, &ranked, &WEIGHTS);
    for further in rank(candidates.iter().enumerate().skip(Judgement::DECIDING), &WEIGHTS.rank) {
        if ranked.iter().all(|other| other.candidate.standing.family != further.candidate.standing.family) {
            ranked.push(further);
        }
    }
    if let Some(rest) = ranked.get_mut(1..) {
        rest.sort_by(|a, b| b.score().total_cmp(&a.score()));
    }
    let mut matches: Vec<Placed> = ranked.iter().map(Placed::new).collect();
    if let Some(first) = matches.first_mut().filter(|_| decision.verdict == Verdict::Known) {
        first.outlook = ranked[0].candidate.outlook;
    }
    Judgement { verdict: decision.verdict, matches, shared_by: decision.shared_by }
}

/// The candidates that show the same crash as `query`, and one that belongs to a single bug. Best first.
pub fn twins<I: Ord>(query: &Query, candidates: &[Candidate<I>]) -> Vec<Placed> {
    let ours = &query.profile;
    let mut twins = rank(candidates.iter().enumerate(), &WEIGHTS.rank);
    twins.retain(|other| {
        other.profile().is_some_and(|theirs| {
            verdict::is_specific(ours, theirs, &other.features) && same::sameness(ours, theirs).is_same()
        })
    });
    // A crash that many issues show is more often several bugs than one.
    let crowding = 1.0 / (twins.len() as f32).powf(0.25);
    twins.iter().map(Placed::new).map(|placed| Placed { chance: placed.chance * crowding, ..placed }).collect()
}

impl Placed {
    /// Why it is there. `crash` is the one that was looked up.
    pub fn evidence<C: Counts>(&self, crash: &Crash, counts: &C) -> Result<Evidence, C::Error> {
        let spread = match self.profile.as_ref().and_then(|theirs| theirs.message) {
            Some(message) => {
                Some(Spread { issues: counts.with_clue(message)?, issues_with_crash: counts.with_clue(Clue::crash())? })
            }
            None => None,
        };
        Ok(Evidence::new(crash, self.profile.as_ref(), &self.features, &WEIGHTS.rank, spread))
    }

    /// Whether its sighting is the same crash as the one that was looked up.
    pub fn is_same_crash(&self, query: &Query) -> bool {
        self.profile.as_ref().is_some_and(|theirs| same::sameness(&query.profile, theirs).is_same())
    }

    fn new<I>(ranked: &Ranked<'_, I>) -> Self {
        Self {
            candidate: ranked.index,
            sighting: ranked.sighting,
            chance: WEIGHTS.score.chance(&ranked.features),
            outlook: ranked.candidate.outlook.filter(|_| WEIGHTS.score.accepts(&ranked.features)),
            features: ranked.features,
            profile: ranked.profile().cloned(),
        }
    }
}
