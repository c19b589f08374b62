//! One number decides: the chance that the crash is the bug of the best-fitting pattern. Two thresholds on it make the
//! verdict. A pattern is as good as its best issue and competes only with the best other one, so more reports of a crash
//! never lower its chance.

use std::collections::BTreeMap;

use crate::features::{Feature, Features, flag};
use crate::fix::Release;
use crate::pattern::{self, Hole, Membership, Pattern};
use crate::profile::Profile;
use crate::query::Query;
use crate::rank::Ranked;
use crate::same;
use crate::weights::Weights;

/// Log odds are capped here, since the fit has too few examples above it.
const MAX_LOG_ODDS: f32 = 8.0;
/// Two bugs can leave the very same log.
const MAX_CHANCE: f32 = 0.99;
/// Each further issue of a pattern that is listed already loses these log odds, so that other patterns get a place.
const COST_OF_REPEAT: f32 = 2.0;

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
    /// Separate bugs end in this crash.
    Hole(Hole),
    /// What the two crashes share is common to many bugs.
    NothingSpecific,
    /// The log and the issue differ in their pass, target, opcode or innermost callers.
    Differs,
    /// The compiler is newer than the issue's fix.
    AlreadyFixed,
    /// The compiler always checks itself, as GCC and rustc do. On rustc's tracker, no agreement between two logs shows one bug
    /// nine times in ten.
    CheckedCompiler,
    /// The user's input compiles on this release, which the issue's reproducer crashes.
    CompilesOn(Release),
    /// The user's input crashes this release, which has the issue's fix.
    CrashesOn(Release),
}

/// The issue that an answer leads with: the home of the best-fitting pattern.
pub(crate) struct Lead<'r, 'a, I> {
    pub(crate) home: &'r Ranked<'a, I>,
    /// `None` if the best candidate shows no crash.
    pub(crate) pattern: Option<Pattern>,
    /// What the second model was given.
    pub(crate) inputs: Features,
    pub(crate) chance: f32,
    /// What lowered `chance`, if anything did.
    pub(crate) doubt: Option<Doubt>,
    /// The log shows the pattern's crash, which has therefore been seen, whichever bug it is.
    pub(crate) is_seen: bool,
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

    pub(crate) fn of<I>(log: &Profile, lead: Option<&Lead<'_, '_, I>>, weights: &Weights) -> Self {
        // A verifier's complaint is worth looking up, although it never proves anything.
        let has_same_addresses = lead.is_some_and(|lead| lead.home.features.has(Feature::SameBinary));
        let is_thin = log.is_thin() && !log.from_verifier && !has_same_addresses;
        let model = weights.chance_for(log);
        match lead.map_or(0.0, |lead| lead.chance) {
            chance if chance >= model.known => Self::Known,
            _ if is_thin => Self::Thin,
            chance if chance >= model.related => Self::Related,
            _ => Self::New,
        }
    }
}

impl<'r, 'a, I: Ord> Lead<'r, 'a, I> {
    /// `None` if nothing is `ranked`.
    pub(crate) fn of(query: &'a Query, ranked: &'r [Ranked<'a, I>], weights: &Weights) -> Option<Self> {
        let (best, others) = ranked.split_first()?;
        let membership = Membership::of(query, best);
        let (members, rivals): (Vec<_>, Vec<_>) =
            others.iter().partition(|other| membership.as_ref().is_some_and(|membership| membership.admits(other)));
        let pattern = membership.map(|_| Pattern::of([vec![best], members].concat()));
        let (home, hole) = pattern.as_ref().map_or((best.index, None), |pattern| (pattern.members[0], pattern.hole));
        let home = ranked.iter().find(|one| one.index == home)?;
        let lead = Self::weigh(query, best, home, rivals.first().copied(), hole, weights);

        // A user who has given one crash to two issues has settled nothing.
        let is_settled = best.voucher().is_some() && others.iter().all(|other| other.voucher() != best.voucher());
        Some(match is_settled {
            true => Self { home: best, pattern, chance: MAX_CHANCE, doubt: None, ..lead },
            false => Self { pattern, ..lead },
        })
    }

    /// `best` and `home` are of one pattern, and `rival` is the best of any other.
    pub(crate) fn weigh(
        query: &Query,
        best: &Ranked<'_, I>,
        home: &'r Ranked<'a, I>,
        rival: Option<&Ranked<'_, I>>,
        hole: Option<Hole>,
        weights: &Weights,
    ) -> Self {
        let (log, model) = (&query.profile, weights.chance_for(&query.profile));
        let is_one_crash = best.profile().is_some_and(|theirs| pattern::is_one_crash(log, theirs));
        // "Nobody has reported it" is a rival too, with a score of 0.
        let against = rival.map_or(0.0, |rival| f64::from(rival.score).exp().ln_1p() as f32);
        let mut inputs = *best.features;
        inputs[Feature::Odds] = (best.score - against).min(MAX_LOG_ODDS);
        inputs[Feature::Hole] = flag(hole.is_some());

        inputs[Feature::SmallStore] = query.smallness * flag(!is_one_crash);

        let doubt = doubt(log, best, home, hole);
        let has_its_complaint = log.has_complaint && best.features.has(Feature::SameMessage);
        let is_seen = has_its_complaint
            || (is_one_crash && !log.is_thin() && !matches!(doubt, Some(Doubt::NothingSpecific | Doubt::Differs)));
        let chance = model.chance(&inputs).clamp(if is_seen { model.related } else { 0.0 }, MAX_CHANCE);
        let doubt = doubt.filter(|_| chance > weights.doubted);
        Self { home, pattern: None, inputs, chance: doubt.map_or(chance, |_| weights.doubted), doubt, is_seen }
    }

    /// The other candidates, the likeliest first, each with its share of the chance that the lead leaves. Only the
    /// candidates before the index `deciding` compete for it, so that a longer list changes no chance.
    pub(crate) fn others(&self, ranked: &'r [Ranked<'a, I>], deciding: usize) -> Vec<(&'r Ranked<'a, I>, f32)> {
        let pattern_of = |one: &Ranked<'_, I>| one.profile().and_then(Profile::pattern_clue);
        let mut listed = BTreeMap::from([(pattern_of(self.home), 1.0)]);

        let mut others: Vec<(&Ranked<'a, I>, f64)> = Vec::new();
        for other in
            ranked.iter().filter(|other| other.candidate.standing.family != self.home.candidate.standing.family)
        {
            let pattern = pattern_of(other);
            let earlier: &mut f32 = listed.entry(pattern).or_default();
            others.push((other, f64::from(other.score - COST_OF_REPEAT * *earlier * flag(pattern.is_some())).exp()));
            *earlier += 1.0;
        }
        others.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let all: f64 =
            1.0 + others.iter().filter(|(other, _)| other.index < deciding).map(|(_, odds)| odds).sum::<f64>();
        let chance = |odds: f64| ((1.0 - self.chance) * (odds / all).min(1.0) as f32).min(self.chance);
        others.into_iter().map(|(other, odds)| (other, chance(odds))).collect()
    }
}

fn doubt<I>(log: &Profile, best: &Ranked<'_, I>, home: &Ranked<'_, I>, hole: Option<Hole>) -> Option<Doubt> {
    let Some(theirs) = best.profile() else { return Some(Doubt::NothingSpecific) };
    // rustc may also die inside LLVM.
    let host = home.candidate.standing.tracker.filter(|&tracker| log.may_be_filed_with(tracker));
    let is_of_checked_compiler = host.into_iter().chain([log.compiler]).any(|compiler| compiler.info().always_checks);
    if log.is_catch_all || theirs.is_catch_all {
        Some(Doubt::Hole(Hole::CatchAll))
    } else if !same::is_specific(log, theirs, best.features) {
        Some(Doubt::NothingSpecific)
    } else if pattern::disagreement(log, theirs).is_some() {
        Some(Doubt::Differs)
    } else {
        hole.map(Doubt::Hole)
            .or(home.features.has(Feature::FixedBefore).then_some(Doubt::AlreadyFixed))
            .or(is_of_checked_compiler.then_some(Doubt::CheckedCompiler))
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

        let newer = bug().with(|crash| crash.version = Some("20.1.0".to_owned()));
        assert_eq!(verdict(newer, &[(bug(), Some("2024-01-01"))]), Verdict::Related);
        assert_ne!(verdict(Log::of(&STACK).asserting("Depth < Limit"), &[(bug(), None)]), Verdict::Known);
    }

    #[test]
    fn further_reports_never_lower_the_chance() {
        for log in [bug(), Log::of(&STACK)] {
            let chance =
                |reports| Issues(vec![(log.clone(), None); reports]).judge(&log.clone().built(2)).matches[0].chance;
            assert_eq!([chance(2), chance(100)], [chance(1); 2]);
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
        assert_eq!(issues.judge(&bug().built(2)).pattern.unwrap().members, [0, 2]);
    }
}
