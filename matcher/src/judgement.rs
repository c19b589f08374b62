//! From measured candidates to an answer: their order, their chances, the verdict and the evidence.

use kb_crash::Crash;

use crate::candidate::Candidate;
use crate::clue::Clue;
use crate::evidence::{Evidence, Finding, Spread};
use crate::features::{Feature, Features};
use crate::outlook::FixOutlook;
use crate::profile::Profile;
use crate::query::Query;
use crate::rank::rank;
use crate::rarity::Counts;
use crate::same;
use crate::verdict::{self, Doubt, Estimate, Verdict};
use crate::weights::WEIGHTS;

/// Advice to upgrade needs a match that is more likely right than wrong.
const MIN_CHANCE_FOR_OUTLOOK: f32 = 0.5;

/// What the candidates amount to.
#[derive(Clone, Debug)]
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
    /// The chance that it is the right issue.
    pub chance: f32,
    /// Whether the crashed compiler can hold its fix. Left out beside a weak match, where it would mislead.
    pub outlook: Option<FixOutlook>,
    doubt: Option<Doubt>,
    features: Features,
    profile: Option<Profile>,
}

impl Judgement {
    /// This many candidates, those with the highest overlap, are enough to decide the verdict.
    pub const DECIDING: usize = 80;

    /// From this chance up, a match is worth reading. Below it is noise.
    pub fn min_related_chance() -> f32 {
        WEIGHTS.verdict.related
    }
}

/// Judges `candidates`, and lists up to `limit`. The first `deciding` of them set the verdict, and the rest only
/// lengthen the list.
pub fn judge<I: Ord>(query: &Query, candidates: &[Candidate<I>], deciding: usize, limit: usize) -> Judgement {
    let ours = &query.profile;
    let chances_among =
        |count| verdict::chances(ours, rank(candidates.iter().enumerate().take(count), &WEIGHTS.rank), &WEIGHTS);
    let mut all = chances_among(deciding);
    let verdict = Verdict::of(ours, all.first(), &WEIGHTS);
    let is_shared = all.first().is_some_and(|first| {
        let features = first.ranked.features;
        let is_specific = first.ranked.profile().is_some_and(|theirs| same::is_specific(ours, theirs, features));
        first.ranked.voucher().is_none()
            && first.is_twin
            && first.chance >= WEIGHTS.verdict.related
            && (is_specific || features.has(Feature::SameMessage))
    });
    let mut shared_by: Vec<usize> =
        all.iter().filter(|one| is_shared && one.is_twin).map(|twin| twin.ranked.index).collect();
    if shared_by.len() == 1 {
        shared_by.clear();
    }
    if let Some(most) = all.first().map(|first| first.chance).filter(|_| candidates.len() > deciding) {
        let families: std::collections::BTreeSet<&I> =
            all.iter().map(|one| &one.ranked.candidate.standing.family).collect();
        let further = chances_among(candidates.len())
            .into_iter()
            .filter(|one| !families.contains(&one.ranked.candidate.standing.family));
        all.extend(further.map(|one| Estimate { chance: one.chance.min(most), ..one }));
        all.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    }
    Judgement { verdict, matches: all.iter().take(limit).map(Placed::new).collect(), shared_by }
}

/// The candidates that show the same crash as `query`, and one that belongs to a single bug. Best first.
pub fn twins<I: Ord>(query: &Query, candidates: &[Candidate<I>]) -> Vec<Placed> {
    let ours = &query.profile;
    let mut twins = verdict::chances(ours, rank(candidates.iter().enumerate(), &WEIGHTS.rank), &WEIGHTS);
    twins.retain(|Estimate { ranked, .. }| {
        ranked.profile().is_some_and(|theirs| {
            same::is_specific(ours, theirs, ranked.features) && same::sameness(ours, theirs).is_same()
        })
    });
    twins.iter().map(Placed::new).collect()
}

impl Placed {
    /// Why each of `matches` is there. `crash` is the one that was looked up.
    pub fn evidence<C: Counts + ?Sized>(
        matches: &[Self],
        crash: &Crash,
        counts: &C,
    ) -> Result<Vec<Evidence>, C::Error> {
        let (ours, names) = Profile::with_names(crash);
        let issues_with_crash = counts.with_clue(Clue::crash())?;
        let explain = |placed: &Self| {
            let theirs = placed.profile.as_ref();
            let with_message = theirs.and_then(|theirs| theirs.message).map(|message| counts.with_clue(message));
            let spread = with_message.transpose()?.map(|issues| Spread { issues, issues_with_crash });
            let mut evidence = Evidence::new(&ours, &names, theirs, &placed.features, &WEIGHTS.rank, spread);
            evidence.findings.extend(placed.doubt.map(Finding::Doubt));
            Ok(evidence)
        };
        matches.iter().map(explain).collect()
    }

    /// Whether its sighting is the same crash as the one that was looked up.
    pub fn is_same_crash(&self, query: &Query) -> bool {
        self.profile.as_ref().is_some_and(|theirs| same::sameness(&query.profile, theirs).is_same())
    }

    fn new<I>(Estimate { ranked, chance, doubt, .. }: &Estimate<'_, I>) -> Self {
        // `FixedEarlier` lowers the chance by itself and advises nothing, so it is shown from a lower chance than the others.
        let is_told = |outlook: &FixOutlook| match outlook {
            FixOutlook::FixedEarlier { .. } => *chance >= WEIGHTS.verdict.related,
            _ => *chance >= MIN_CHANCE_FOR_OUTLOOK,
        };
        Self {
            candidate: ranked.index,
            sighting: ranked.sighting,
            chance: *chance,
            outlook: ranked.candidate.outlook.filter(is_told),
            doubt: *doubt,
            features: *ranked.features,
            profile: ranked.profile().cloned(),
        }
    }
}
