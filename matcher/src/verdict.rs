//! One number decides: the chance that a candidate is the crash's bug. It orders the matches, and two
//! thresholds on the first one's make the verdict.

use std::collections::BTreeSet;

use crate::features::{Feature, Features};
use crate::profile::Profile;
use crate::rank::Ranked;
use crate::same;
use crate::weights::Weights;

/// This many issues with one crash, fixed on different days, show that it is not one bug's.
const SEPARATE_FIXES: usize = 2;
/// As do this many issues that nobody has linked.
const SEPARATE_ISSUES: usize = 5;
/// Only this many of the best candidates are tested for showing the same crash as the first.
const MAX_TWIN_RANK: usize = 12;
/// Log odds are capped here, since the fit has too few examples above it.
const MAX_LOG_ODDS: f32 = 8.0;

/// Two bugs can leave the very same log.
const MAX_CHANCE: f32 = 0.99;

/// What kb makes of a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Very likely this bug.
    Known,
    /// Worth reading first.
    Related,
    /// Nothing close.
    New,
    /// Nothing close, but only part of the tracker was searched. Whoever chose the candidates says this in place of `New`.
    Unsure,
    /// The log says too little to tell.
    Thin,
}

/// Why a chance is held below `known`, however well the rest agrees. A wrong `known` loses a bug
/// report, and the labelled logs have too few of these cases to learn them from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// A verifier's stack is the same whoever broke the code.
    CatchAll,
    /// What the two crashes share is common to many bugs.
    NothingSpecific,
    /// Separate bugs are known to end in this crash.
    SeveralBugs,
    /// The compiler is newer than the issue's fix.
    AlreadyFixed,
}

/// A candidate with its chance, which depends on the others too.
pub(crate) struct Estimate<'a, I> {
    pub(crate) ranked: Ranked<'a, I>,
    /// What the second model was given.
    pub(crate) inputs: Features,
    pub(crate) chance: f32,
    /// What lowered `chance`, if anything did.
    pub(crate) doubt: Option<Doubt>,
    /// It is the best-scoring candidate, or shows the same crash as that one.
    pub(crate) is_twin: bool,
}

impl Verdict {
    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Known => "known",
            Self::Related => "related",
            Self::New => "new",
            Self::Unsure => "unsure",
            Self::Thin => "thin",
        }
    }

    /// On a crash whose likeliest candidate is `first`.
    pub(crate) fn of<I>(ours: &Profile, first: Option<&Estimate<'_, I>>, weights: &Weights) -> Self {
        // A verifier's complaint is worth looking up, although it never proves anything.
        let has_same_addresses = first.is_some_and(|first| first.ranked.features.has(Feature::SameBinary));
        let is_thin = ours.is_thin() && !ours.from_verifier && !has_same_addresses;
        match first.map_or(0.0, |first| first.chance) {
            chance if chance >= weights.verdict.known => Self::Known,
            _ if is_thin => Self::Thin,
            chance if chance >= weights.verdict.related => Self::Related,
            _ => Self::New,
        }
    }
}

/// Gives each of `ranked` its chance, and puts the likeliest first.
///
/// Each competes with the others and with "nobody has reported it", whose score is 0. The first and
/// its twins do not compete: they may all be right.
pub(crate) fn chances<'a, I>(ours: &Profile, ranked: Vec<Ranked<'a, I>>, weights: &Weights) -> Vec<Estimate<'a, I>> {
    let (first, run_agrees) = (ranked.first(), |one: &Ranked<'_, I>| one.features.has(Feature::RunAgrees));
    let shows_its_crash = |other: &Ranked<'_, I>| {
        // Within one build, addresses tell apart crashes that look alike.
        let is_told_apart = first.is_some_and(run_agrees) && !run_agrees(other);
        let profiles = first.and_then(Ranked::profile).zip(other.profile());
        !is_told_apart && profiles.is_some_and(|(a, b)| same::sameness(a, b).is_same())
    };
    let are_twins: Vec<bool> = ranked
        .iter()
        .enumerate()
        .map(|(place, other)| place == 0 || (place < MAX_TWIN_RANK && shows_its_crash(other)))
        .collect();
    let group = |of_twins: bool| {
        ranked.iter().zip(&are_twins).filter(move |(_, is_twin)| **is_twin == of_twins).map(|(one, _)| one)
    };
    // Summed as odds, not as their logarithms.
    let mass = |of_twins: bool| group(of_twins).map(|one| f64::from(one.score).exp()).sum::<f64>();
    let (twins, twins_mass, others_mass) = (group(true).count(), mass(true), mass(false));
    let fix_days: BTreeSet<_> =
        group(true).filter_map(|twin| twin.candidate.standing.fix).map(|fix| fix.closed_on).collect();
    let is_several_bugs = fix_days.len() >= SEPARATE_FIXES || twins >= SEPARATE_ISSUES;

    // A user who has given one crash to two issues has settled nothing.
    let voucher = first.and_then(Ranked::voucher);
    let is_settled = voucher.is_some() && ranked.iter().filter(|one| one.voucher() == voucher).count() == 1;

    let estimate = |(ranked, is_twin): (Ranked<'a, I>, bool)| {
        let rivals =
            if is_twin { others_mass } else { twins_mass + (others_mass - f64::from(ranked.score).exp()).max(0.0) };
        let odds = ranked.score - rivals.ln_1p() as f32;
        let mut inputs = *ranked.features;
        inputs[Feature::Odds] = odds.min(MAX_LOG_ODDS);
        inputs[Feature::Crowd] = if is_twin { (twins as f32).ln() } else { 0.0 };
        if is_settled && ranked.voucher() == voucher {
            return Estimate { ranked, inputs, chance: MAX_CHANCE, doubt: None, is_twin };
        }
        let most = if is_settled { weights.verdict.doubted } else { MAX_CHANCE };
        let mut chance = weights.chance.chance(&inputs).min(most);
        // Each further report makes its crash's clues commoner, and so lowers the model's chance. But a specific crash that so
        // many issues show has been seen before, whichever of them is its bug.
        let is_logs_crash = |theirs: &Profile| {
            same::is_specific(ours, theirs, ranked.features) && same::sameness(ours, theirs).is_same()
        };
        if is_twin && twins >= SEPARATE_ISSUES && ranked.profile().is_some_and(is_logs_crash) {
            chance = chance.max(weights.verdict.related);
        }
        // All that it shares with the log is the machinery that reports such a failure.
        if ranked.profile().is_some_and(|theirs| ours.has_other_opcode(theirs)) {
            chance *= weights.verdict.related;
        }
        let doubt =
            (chance > weights.verdict.doubted).then(|| doubt(ours, &ranked, is_twin && is_several_bugs)).flatten();
        Estimate {
            ranked,
            inputs,
            chance: if doubt.is_some() { weights.verdict.doubted } else { chance },
            doubt,
            is_twin,
        }
    };
    let mut all: Vec<Estimate<'a, I>> = ranked.into_iter().zip(are_twins).map(estimate).collect();
    all.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    all
}

fn doubt<I>(ours: &Profile, ranked: &Ranked<'_, I>, is_several_bugs: bool) -> Option<Doubt> {
    let Some(theirs) = ranked.profile() else { return Some(Doubt::NothingSpecific) };
    let doubts = [
        (Doubt::CatchAll, ours.is_catch_all || theirs.is_catch_all),
        (Doubt::NothingSpecific, !same::is_specific(ours, theirs, ranked.features)),
        (Doubt::SeveralBugs, is_several_bugs),
        (Doubt::AlreadyFixed, ranked.features.has(Feature::FixedBefore)),
    ];
    doubts.into_iter().find_map(|(doubt, holds)| holds.then_some(doubt))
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
    fn a_generic_assertion_under_unnamed_frames_is_never_known() {
        for stack in [&["", "", "", ""], &["", "", STACK[2], STACK[3]]] {
            let log = Log::of(stack).asserting(CAST);
            assert_ne!(Issues(vec![(log.clone(), None)]).judge(&log).verdict, Verdict::Known, "{stack:?}");
        }
    }

    #[test]
    fn more_agreement_never_lowers_the_chance() {
        let chance = |log: Log| Issues(vec![(bug(), None)]).judge(&log.built(2)).matches[0].chance;
        let sharing = |frames: usize| {
            let mut stack = ["llvm::A::w", "llvm::A::x", "llvm::A::y", "llvm::A::z"];
            stack[..frames].copy_from_slice(&STACK[..frames]);
            Log::of(&stack)
        };
        for frames in 1..=4 {
            assert!(chance(sharing(frames)) >= chance(sharing(frames - 1)), "{frames}");
            assert!(chance(sharing(frames).asserting("Width > 0")) >= chance(sharing(frames)), "{frames}");
        }
    }

    #[test]
    fn each_rule_withholds_known_from_an_otherwise_perfect_match() {
        let complaint = || bug().with(|crash| crash.from_verifier = true);
        assert_eq!(verdict(complaint(), &[(complaint(), None)]), Verdict::Related);
        assert_eq!(verdict(bug(), &[(bug(), Some("2024-01-01")), (bug(), Some("2025-01-01"))]), Verdict::Related);
        assert_eq!(verdict(bug(), &vec![(bug(), None); 5]), Verdict::Related);
        let newer = bug().with(|crash| crash.version = Some("20.1.0".to_owned()));
        assert_eq!(verdict(newer, &[(bug(), Some("2024-01-01"))]), Verdict::Related);
        assert_ne!(verdict(Log::of(&STACK).asserting("Depth < Limit"), &[(bug(), None)]), Verdict::Known);
    }

    #[test]
    fn a_much_reported_crash_is_not_new() {
        for log in [bug(), Log::of(&STACK)] {
            assert_eq!(verdict(log.clone(), &vec![(log, None); 100]), Verdict::Related);
        }
    }

    #[test]
    fn another_opcode_under_the_same_stack_is_another_bug() {
        let unselected = |opcode: &str| {
            Log::of(&STACK).with(|crash| {
                (crash.kind, crash.message) =
                    (kb_crash::Kind::FatalError, Some(format!("Cannot select: t9: f64 = {opcode} t2")))
            })
        };
        let issues = Issues(vec![(unselected("fexp"), None)]);
        assert_eq!(
            ["fexp", "fcanonicalize"].map(|opcode| issues.judge(&unselected(opcode)).verdict),
            [Verdict::Known, Verdict::New]
        );
    }

    #[test]
    fn issues_that_show_one_crash_are_all_named() {
        let issues = Issues(vec![(bug(), None), (Log::of(&["llvm::A::x"]), None), (bug(), None)]);
        assert_eq!(issues.judge(&bug().built(2)).shared_by, [0, 2]);
    }
}
