//! Decides whether the best candidate is the crash's bug.
//!
//! A wrong `known` loses a bug report, so a fitted model is not enough: fixed rules, which hold
//! in a store of any size, can each withhold it.

use super::features::{Feature, Features, saturate};
use super::rank::Ranked;
use super::rarity::Weighed;
use super::stacks::Agreement;
use super::weights::Weights;
use crate::IssueId;
use crate::index::Profile;

/// This many issues with one signature, fixed on different days, show that it is not one bug's.
const SEPARATE_FIXES: usize = 2;
/// As do this many issues that nobody has linked.
const SEPARATE_ISSUES: usize = 5;

/// "Nobody has reported it" competes as a candidate with this score, about what the best wrong
/// issue gets among thousands. So an issue gains nothing from being alone in a small store.
const UNREPORTED_SCORE: f32 = 7.0;

/// What kb makes of a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Very likely this bug.
    Known,
    /// Worth reading first.
    Related,
    /// Nothing close.
    New,
    /// The log says too little to tell.
    Thin,
}

pub(super) struct Decision {
    pub(super) verdict: Verdict,
    /// Every issue that shows the same crash as the first, that one included, if there are several.
    pub(super) twins: Vec<IssueId>,
    /// The fixed rules allow `known`.
    #[cfg_attr(not(feature = "fit"), expect(dead_code))]
    pub(super) is_eligible: bool,
    /// What the `known` model was given.
    #[cfg_attr(not(feature = "fit"), expect(dead_code))]
    pub(super) features: Features,
}

impl Verdict {
    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Known => "known",
            Self::Related => "related",
            Self::New => "new",
            Self::Thin => "thin",
        }
    }
}

/// Neither a specific message nor a specific frame.
pub(super) fn is_thin(profile: &Profile) -> bool {
    profile.named_slots() == 0 && (profile.message.is_none() || profile.is_generic)
}

pub(super) fn decide(ours: &Profile, ranked: &[Ranked<'_>], weights: &Weights) -> Decision {
    // A verifier's complaint is worth looking up, although it never proves anything.
    let is_thin = is_thin(ours) && !ours.from_verifier;
    let fallback = if is_thin { Verdict::Thin } else { Verdict::New };
    let Some(first) = ranked.first() else {
        return Decision { verdict: fallback, twins: Vec::new(), is_eligible: false, features: Features::default() };
    };
    let (twins, others): (Vec<&Ranked<'_>>, Vec<_>) = ranked[1..].iter().partition(|other| are_twins(first, other));
    let rival = others.first().map_or(UNREPORTED_SCORE, |other| other.score().max(UNREPORTED_SCORE));
    let scores = ranked.iter().map(Ranked::score).chain([UNREPORTED_SCORE]);
    let mut features = first.features;
    features[Feature::LeadOverOther] = saturate((first.score() - rival).max(0.0) / 2.0);
    features[Feature::Share] = 1.0 / scores.map(|score| (score - first.score()).exp()).sum::<f32>();

    let family: Vec<_> = std::iter::once(first).chain(twins).map(|twin| &twin.candidate.head().summary).collect();
    let mut fix_days: Vec<_> = family
        .iter()
        .filter(|issue| issue.status.is_fixed())
        .filter_map(|issue| issue.status.closed_at)
        .map(|time| time.as_second() / 86_400)
        .collect();
    fix_days.sort_unstable();
    fix_days.dedup();
    let is_specific = first.profile().is_some_and(|theirs| is_specific(ours, theirs, &features));
    let is_eligible = is_specific
        && features[Feature::FixedBefore] == 0.0
        && fix_days.len() < SEPARATE_FIXES
        && family.len() < SEPARATE_ISSUES;
    let verdict = if is_eligible && (weights.known.accepts(&features) || (family.len() == 1 && is_identical(&features)))
    {
        Verdict::Known
    } else if !is_thin && is_worth_reading(&features, weights) {
        Verdict::Related
    } else {
        fallback
    };
    let is_shared = family.len() > 1
        && (is_specific || features[Feature::SameMessage] > 0.0)
        && matches!(verdict, Verdict::Known | Verdict::Related);
    let twins = family.iter().filter(|_| is_shared).map(|issue| issue.id.clone()).collect();
    Decision { verdict, twins, is_eligible, features }
}

/// The same message and, frame for frame, the same stack.
fn is_identical(features: &Features) -> bool {
    let differences = [Feature::OtherPass, Feature::OtherDetail, Feature::OtherActivity];
    features[Feature::SameMessage] > 0.0
        && features[Feature::LogFrames].min(features[Feature::IssueFrames]) > 0.99
        && differences.iter().all(|&difference| features[difference] == 0.0)
}

/// A pass, a target and options add up to a fair score, yet say nothing by themselves.
fn is_worth_reading(features: &Features, weights: &Weights) -> bool {
    let has_substance = features[Feature::LogFrames] + features[Feature::SameBinary] > 0.0
        || features[Feature::SimilarMessage] > 0.5
        || features[Feature::TitleWords] > 0.4;
    features[Feature::SameMessage] > 0.6
        || features[Feature::MessageAlone] > 0.0
        || ((has_substance || features[Feature::SameMessage] > 0.0) && weights.score.accepts(features))
}

/// Whether the crashes agree on something that belongs to one bug, and contradict each other nowhere.
pub(super) fn is_specific(ours: &Profile, theirs: &Profile, features: &Features) -> bool {
    // A verifier's stack is the same whoever broke the code.
    if ours.is_catch_all || theirs.is_catch_all || features[Feature::OtherMessage] > 0.6 {
        return false;
    }
    if features[Feature::SameBinary] > 0.0 {
        return true;
    }
    let stack = Agreement::of(&Weighed::evenly(ours), &Weighed::evenly(theirs));
    let has_same_top = !stack.pairs.is_empty() && (stack.ours.unexplained < 1.0 || stack.theirs.unexplained < 1.0);
    let has_both_stacks = ours.named_slots() > 0 && theirs.named_slots() > 0;
    match (features[Feature::SameMessage] > 0.0, ours.is_generic) {
        (true, false) => !has_both_stacks || !stack.pairs.is_empty(),
        (true, true) => has_same_top && stack.ours.unexplained + stack.theirs.unexplained < 1.0,
        (false, _) => has_same_top,
    }
}

/// Whether two issues show the same crash as each other.
fn are_twins(first: &Ranked<'_>, other: &Ranked<'_>) -> bool {
    let (Some(a), Some(b)) = (first.profile(), other.profile()) else { return false };
    if a.message != b.message || a.pass.zip(b.pass).is_some_and(|(a, b)| a != b) || is_thin(a) && a.message.is_none() {
        return false;
    }
    let stack = Agreement::of(&Weighed::evenly(a), &Weighed::evenly(b));
    let has_no_stack = a.named_slots() == 0 || b.named_slots() == 0;
    (has_no_stack && a.message.is_some() && (!a.is_generic || a.named_slots() + b.named_slots() == 0))
        || stack.ours.shared.min(stack.theirs.shared) > 0.8
}
