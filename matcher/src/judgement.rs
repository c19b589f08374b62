//! From measured candidates to an answer: their order, their chances, the verdict and the evidence.

use std::collections::BTreeSet;

use kb_crash::Crash;

use crate::candidate::Candidate;
use crate::clue::Clue;
use crate::evidence::{Evidence, Finding, Spread};
use crate::features::{Feature, Features};
use crate::fix::Release;
use crate::outlook::FixOutlook;
use crate::pattern::{self, Hole, Membership, Pattern};
use crate::profile::Profile;
use crate::query::Query;
use crate::rank::{Ranked, rank, scored};
use crate::runs::{Outcome, RunSummary};
use crate::same;
use crate::verdict::{Doubt, Lead, Verdict};
use crate::weights::WEIGHTS;

/// From here up a match is more likely right than wrong, as advice to upgrade needs.
const LIKELY: f32 = 0.5;

/// What the candidates amount to.
#[derive(Clone, Debug)]
pub struct Judgement {
    /// Whether the first match is the crash's bug.
    pub verdict: Verdict,
    /// Best first, one for each family.
    pub matches: Vec<Placed>,
    /// The candidates that show the crash. `None` unless it, or at least its message, has likely been seen.
    pub pattern: Option<Pattern>,
    /// How many of the first matches are worth reading. The rest are noise.
    pub worth_reading: usize,
}

/// One candidate's place in an answer.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Its index among the candidates.
    pub candidate: usize,
    /// The index of its profile that fits best.
    pub sighting: usize,
    /// The chance that it is the right issue.
    pub chance: f32,
    /// Whether the crashed compiler can hold its fix. Left out beside a weak match, where it would mislead.
    pub outlook: Option<FixOutlook>,
    doubt: Option<Doubt>,
    features: Features,
    profile: Option<Profile>,
}

impl Doubt {
    /// What runs of the user's own input say against a match. `own` are those on releases after theirs, and a crash among them
    /// is the same as theirs. `issues` are the runs of the match's reproducer.
    pub fn from_own_runs(own: &[RunSummary], issues: &[RunSummary], outlook: Option<FixOutlook>) -> Option<Self> {
        let has_fix = |release: Release| match outlook {
            Some(FixOutlook::GoneIn(first) | FixOutlook::FixedIn(first)) => release >= first,
            Some(FixOutlook::FixedLater { major }) => release.major() >= major,
            Some(FixOutlook::Backported { major, .. }) => release.major() > major,
            _ => false,
        };
        let despite_fix = || own.iter().find(|run| run.outcome == Outcome::Crash && run.release().is_some_and(has_fix));
        let run = RunSummary::first_unlike(own, issues).or_else(despite_fix)?;
        Some(if run.outcome == Outcome::Crash {
            Self::CrashesOn(run.release()?)
        } else {
            Self::CompilesOn(run.release()?)
        })
    }

    /// What is left of `chance` after such a doubt. One bug can go either way with another input, so its odds fall to a
    /// quarter, and not to nothing. That figure is a judgement, and was not fitted.
    pub fn lowered(chance: f32) -> f32 {
        (chance / (4.0 - 3.0 * chance)).min(WEIGHTS.doubted)
    }
}

impl Judgement {
    /// This many candidates, those with the highest overlap, are enough to decide the verdict.
    pub const DECIDING: usize = 80;

    /// The clues of the issues that may be of the best candidate's pattern. Each is needed to tell whether that is one bug,
    /// and to find its home. There are none if the candidate fits too badly to matter.
    pub fn pattern_clues<I: Ord>(query: &Query, candidates: &[Candidate<I>]) -> BTreeSet<Clue> {
        let ranked = scored(candidates.iter().enumerate(), &WEIGHTS.rank);
        let Some(best) = ranked.iter().min_by(|a, b| a.order(b)) else { return BTreeSet::new() };
        let at_best = Lead::weigh(query, best, best, None, None, &WEIGHTS);
        let matters = at_best.chance >= WEIGHTS.chance_for(&query.profile).related;
        let membership = Membership::of(query, best).filter(|_| matters);
        membership.map(|membership| membership.clues(&ranked)).unwrap_or_default()
    }
}

/// Judges `candidates`, and lists up to `limit`. The first `deciding` of them set the verdict, and the rest only
/// lengthen the list.
pub fn judge<I: Ord>(query: &Query, candidates: &[Candidate<I>], deciding: usize, limit: usize) -> Judgement {
    let ranked_among = |count| rank(candidates.iter().enumerate().take(count), &WEIGHTS.rank);
    let (ranked, related) = (ranked_among(deciding), WEIGHTS.chance_for(&query.profile).related);
    let lead = Lead::of(query, &ranked, &WEIGHTS);
    let verdict = Verdict::of(&query.profile, lead.as_ref(), &WEIGHTS);
    let Some(lead) = lead else { return Judgement { verdict, matches: Vec::new(), pattern: None, worth_reading: 0 } };

    let all = (candidates.len() > deciding).then(|| ranked_among(candidates.len()));
    let others = lead.others(all.as_ref().unwrap_or(&ranked), deciding).into_iter();
    let others = others.map(|(other, chance)| Placed::new(other, chance, None, related));
    let first = Placed::new(lead.home, lead.chance, lead.doubt, related);
    let matches: Vec<Placed> = std::iter::once(first).chain(others).take(limit).collect();
    let has_its_message = !query.profile.is_generic && lead.home.features.has(Feature::SameMessage);
    let is_its_pattern = matches!(verdict, Verdict::Known | Verdict::Related)
        && (lead.is_seen || has_its_message || lead.chance >= LIKELY);
    let worth_reading = matches.partition_point(|placed| placed.chance >= related);
    Judgement { verdict, matches, pattern: lead.pattern.filter(|_| is_its_pattern), worth_reading }
}

/// The pattern of the candidate that fits `query` best, however well that is.
pub fn pattern<I: Ord>(query: &Query, candidates: &[Candidate<I>]) -> Option<Pattern> {
    Lead::of(query, &rank(candidates.iter().enumerate(), &WEIGHTS.rank), &WEIGHTS)?.pattern
}

/// `candidate` as a match for another issue's crash, if it shows the same one and that belongs to a single bug. `hole` is
/// their pattern's.
pub fn twin<I: Ord>(query: &Query, candidate: &Candidate<I>, hole: Option<Hole>) -> Option<Placed> {
    let (ours, ranked) = (&query.profile, rank(std::iter::once((0, candidate)), &WEIGHTS.rank).pop()?);
    let is_twin = |theirs: &Profile| {
        same::is_specific(ours, theirs, ranked.features)
            && pattern::is_one_crash(ours, theirs)
            && pattern::disagreement(ours, theirs).is_none()
    };
    ranked.profile().is_some_and(is_twin).then(|| {
        let Lead { chance, doubt, .. } = Lead::weigh(query, &ranked, &ranked, None, hole, &WEIGHTS);
        Placed::new(&ranked, chance, doubt, WEIGHTS.chance_for(ours).related)
    })
}

impl Placed {
    /// Whether it is more likely right than wrong.
    pub fn is_likely(&self) -> bool {
        self.chance >= LIKELY
    }

    /// Why each of `matches` is there. `crash` is the one that was looked up, and `spread` says how common a message is.
    pub fn evidence<E>(
        matches: &[Self],
        crash: &Crash,
        spread: impl Fn(Clue) -> Result<Option<Spread>, E>,
    ) -> Result<Vec<Evidence>, E> {
        let (ours, names) = Profile::with_names(crash);
        let spread = ours.message.map(spread).transpose()?.flatten();
        let explain = |placed: &Self| {
            let theirs = placed.profile.as_ref();
            let mut evidence = Evidence::new(&ours, &names, theirs, &placed.features, &WEIGHTS.rank, spread);
            evidence.findings.extend(placed.doubt.map(Finding::Doubt));
            evidence
        };
        Ok(matches.iter().map(explain).collect())
    }

    /// Whether its sighting is the same crash as the one that was looked up.
    pub fn is_same_crash(&self, query: &Query) -> bool {
        self.profile.as_ref().is_some_and(|theirs| same::sameness(&query.profile, theirs).is_same())
    }

    fn new<I>(ranked: &Ranked<'_, I>, chance: f32, doubt: Option<Doubt>, related: f32) -> Self {
        // `FixedEarlier` lowers the chance by itself and advises nothing, so it is shown from a lower chance than the others.
        let is_told = |outlook: &FixOutlook| match outlook {
            FixOutlook::FixedEarlier => chance >= related,
            _ => chance >= LIKELY,
        };
        Self {
            candidate: ranked.index,
            sighting: ranked.sighting,
            chance,
            outlook: ranked.candidate.outlook.filter(is_told),
            doubt,
            features: *ranked.features,
            profile: ranked.profile().cloned(),
        }
    }
}
