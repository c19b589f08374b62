//! Decides whether the best candidate is the crash's bug.
//!
//! A wrong `known` loses a bug report, so a fitted model is not enough: fixed rules, which hold
//! in a store of any size, can each withhold it.

use std::collections::BTreeSet;

use crate::features::{Feature, Features, saturate};
use crate::profile::Profile;
use crate::rank::Ranked;
use crate::same;
use crate::stacks::Agreement;
use crate::weights::Weights;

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

pub(crate) struct Decision {
    pub(crate) verdict: Verdict,
    /// Every candidate that shows the same crash as the first, that one included, if there are several.
    pub(crate) shared_by: Vec<usize>,
}

/// The first candidate, seen beside the others.
pub(crate) struct Leader<'a, 'b, I> {
    /// It, and then the other issues that show its crash.
    twins: Vec<&'b Ranked<'a, I>>,
    /// Its own, and how far ahead it is.
    pub(crate) features: Features,
    is_specific: bool,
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

pub(crate) fn decide<I>(ours: &Profile, ranked: &[Ranked<'_, I>], weights: &Weights) -> Decision {
    // A verifier's complaint is worth looking up, although it never proves anything.
    let is_thin = ours.is_thin() && !ours.from_verifier;
    let otherwise = Decision { verdict: if is_thin { Verdict::Thin } else { Verdict::New }, shared_by: Vec::new() };
    let Some(leader) = Leader::of(ours, ranked) else { return otherwise };
    let is_only_copy = leader.twins.len() == 1 && is_identical(&leader.features);
    let verdict = if leader.may_be_known() && (weights.known.accepts(&leader.features) || is_only_copy) {
        Verdict::Known
    } else if !is_thin && is_worth_reading(&leader.features, weights) {
        Verdict::Related
    } else {
        return otherwise;
    };
    let is_shared = leader.twins.len() > 1 && (leader.is_specific || leader.features.has(Feature::SameMessage));
    Decision { verdict, shared_by: leader.twins.iter().filter(|_| is_shared).map(|twin| twin.index).collect() }
}

impl<'a, 'b, I> Leader<'a, 'b, I> {
    pub(crate) fn of(ours: &Profile, ranked: &'b [Ranked<'a, I>]) -> Option<Self> {
        let first = ranked.first()?;
        let shows_its_crash = |other: &&Ranked<'_, I>| {
            other.index == first.index
                || first.profile().zip(other.profile()).is_some_and(|(a, b)| same::sameness(a, b).is_same())
        };
        let (twins, others): (Vec<_>, Vec<_>) = ranked.iter().partition(shows_its_crash);
        let rival = others.first().map_or(UNREPORTED_SCORE, |other| other.score().max(UNREPORTED_SCORE));
        let scores = ranked.iter().map(Ranked::score).chain([UNREPORTED_SCORE]);
        let mut features = first.features;
        features[Feature::LeadOverOther] = saturate((first.score() - rival).max(0.0) / 2.0);
        features[Feature::Share] = 1.0 / scores.map(|score| (score - first.score()).exp()).sum::<f32>();
        Some(Self {
            twins,
            features,
            is_specific: first.profile().is_some_and(|theirs| is_specific(ours, theirs, &features)),
        })
    }

    /// Whether the fixed rules allow `known`.
    pub(crate) fn may_be_known(&self) -> bool {
        let fix_days: BTreeSet<_> = self.twins.iter().filter_map(|twin| twin.candidate.standing.fixed_on).collect();
        let is_several_bugs = fix_days.len() >= SEPARATE_FIXES || self.twins.len() >= SEPARATE_ISSUES;
        self.is_specific && !is_several_bugs && !self.features.has(Feature::FixedBefore)
    }
}

/// The same message and, frame for frame, the same stack.
fn is_identical(features: &Features) -> bool {
    let has_same_stack = features[Feature::LogFrames].min(features[Feature::IssueFrames]) > 0.99;
    let differences = [Feature::OtherPass, Feature::OtherDetail, Feature::OtherActivity];
    features.has(Feature::SameMessage)
        && has_same_stack
        && !differences.into_iter().any(|difference| features.has(difference))
}

/// A pass, a target and options add up to a fair score, yet say nothing by themselves.
fn is_worth_reading(features: &Features, weights: &Weights) -> bool {
    let shares_code = features.has(Feature::LogFrames) || features.has(Feature::SameBinary);
    let shares_words =
        features.has(Feature::SameMessage) || features[Feature::SimilarMessage] > 0.5 || features.has_telling_title();
    let message_is_enough = features[Feature::SameMessage] > 0.6 || features.has(Feature::MessageAlone);
    message_is_enough || ((shares_code || shares_words) && weights.score.accepts(features))
}

/// Whether the crashes agree on something that belongs to one bug, and contradict each other nowhere.
pub(crate) fn is_specific(ours: &Profile, theirs: &Profile, features: &Features) -> bool {
    // A verifier's stack is the same whoever broke the code.
    if ours.is_catch_all || theirs.is_catch_all || features.has_contradicting_message() {
        return false;
    }
    if features.has(Feature::SameBinary) {
        return true;
    }
    let stacks = Agreement::evenly(ours, theirs);
    if !features.has(Feature::SameMessage) {
        stacks.share_top_frame()
    } else if ours.is_generic {
        stacks.share_top_frame() && stacks.have_no_unexplained_callers()
    } else {
        let lacks_a_stack = ours.named_frames() == 0 || theirs.named_frames() == 0;
        lacks_a_stack || !stacks.pairs.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Issues, Log, STACK};

    const CAST: &str = "isa<To>(Val) && \"cast<Ty>() argument of incompatible type!\"";

    fn bug() -> Log {
        Log::of(&STACK).asserting("Width > 0")
    }

    fn verdict(log: Log, issues: &[(Log, Option<&'static str>)]) -> Verdict {
        Issues(issues.to_vec()).judge(&log.built(2)).verdict
    }

    #[test]
    fn the_same_crash_is_known_another_is_new_and_a_nameless_one_is_thin() {
        let issues = [(bug(), None)];
        assert_eq!(verdict(bug(), &issues), Verdict::Known);
        assert_eq!(verdict(Log::of(&["llvm::A::x", "llvm::A::y"]), &issues), Verdict::New);
        assert_eq!(verdict(Log::of(&["", ""]), &issues), Verdict::Thin);
        assert_eq!(verdict(bug(), &[]), Verdict::New);
    }

    #[test]
    fn a_generic_assertion_needs_its_caller() {
        let issues = [(Log::of(&STACK).asserting(CAST), None)];
        assert_eq!(verdict(Log::of(&STACK).asserting(CAST), &issues), Verdict::Known);
        assert_ne!(
            verdict(Log::of(&["llvm::A::x", STACK[1], STACK[2], STACK[3]]).asserting(CAST), &issues),
            Verdict::Known
        );
    }

    #[test]
    fn each_rule_withholds_known_from_an_otherwise_perfect_match() {
        let complaint = || bug().with(|crash| crash.from_verifier = true);
        assert_ne!(verdict(complaint(), &[(complaint(), None)]), Verdict::Known);
        assert_eq!(verdict(bug(), &[(bug(), Some("2024-01-01")), (bug(), Some("2025-01-01"))]), Verdict::Related);
        assert_ne!(verdict(bug(), &vec![(bug(), None); 5]), Verdict::Known);
        let newer = bug().with(|crash| crash.version = Some("20.1.0".to_owned()));
        assert_eq!(verdict(newer, &[(bug(), Some("2024-01-01"))]), Verdict::Related);
        assert_ne!(verdict(Log::of(&STACK).asserting("Depth < Limit"), &[(bug(), None)]), Verdict::Known);
    }

    #[test]
    fn issues_that_show_one_crash_are_all_named() {
        let issues = Issues(vec![(bug(), None), (Log::of(&["llvm::A::x"]), None), (bug(), None)]);
        assert_eq!(issues.judge(&bug().built(2)).shared_by, [0, 2]);
    }
}
