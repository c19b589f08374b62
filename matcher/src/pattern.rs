//! A pattern is one crash, however many issues show it. This says which issues those are, whether they are one bug, and
//! which of them to go to.

use std::collections::BTreeSet;

use crate::candidate::Progress;
use crate::clue::Clue;
use crate::features::Feature;
use crate::outlook::FixOutlook;
use crate::profile::{INNER_FRAMES, Profile};
use crate::query::Query;
use crate::rank::Ranked;
use crate::same;

/// A crash that only resembles the best candidate's is of its pattern if it fits the log nearly as well: within these log odds.
const MAX_GAP_OF_MEMBER: f32 = 2.0;
/// In a hole the best fit leads, unless a livelier issue is this close.
const MAX_GAP_OF_LEAD: f32 = 0.5;

/// The issues that show the best candidate's crash.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// Indices of candidates, one for each family. The pattern's home comes first.
    pub members: Vec<usize>,
    /// What shows that separate bugs end in this crash. Their number alone does not.
    pub hole: Option<Hole>,
}

/// Why a pattern is a hole that separate bugs fall into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// It is a verifier's or a like check's, whose stack is the same whoever did the damage.
    CatchAll,
    /// The user has said that two of its issues are different bugs.
    Dismissed,
    /// Somebody has added this crash to several of them.
    AddedTwice,
    /// Its issues were fixed on different days.
    FixDays,
    /// They end in different messages.
    Messages,
    /// A backend fails on different opcodes or types in them.
    Opcodes,
    /// They crash in different passes.
    Passes,
    /// They crash in the backends of different targets.
    Targets,
    /// Different functions lead to their crashes.
    Callers,
}

/// The test for being of one pattern with the candidate that fits a log best.
pub(crate) struct Membership<'a, 'r, I> {
    log: &'a Profile,
    best: &'r Ranked<'a, I>,
    crash: &'a Profile,
    agrees_with_log: bool,
    /// The best candidate is then that issue itself, which nothing fits nearly as well.
    is_log_an_issues: bool,
    /// A specific message that is all that the log and the best candidate are seen to share. It is then the pattern.
    shared_message: Option<Clue>,
}

impl<'a, 'r, I> Membership<'a, 'r, I> {
    /// `None` if the best candidate shows no crash.
    pub(crate) fn of(query: &'a Query, best: &'r Ranked<'a, I>) -> Option<Self> {
        let (log, crash) = (&query.profile, best.profile()?);
        let agrees_with_log = disagreement(log, crash).is_none();
        let are_stacks_compared = log.named_frames() > 0 || crash.named_frames() == 0;
        let is_logs_crash = agrees_with_log && are_stacks_compared && is_one_crash(log, crash);
        let shared_message = log.message.filter(|_| !is_logs_crash && !log.is_generic && log.message == crash.message);
        Some(Self { log, best, crash, agrees_with_log, is_log_an_issues: query.is_of_issue, shared_message })
    }

    pub(crate) fn admits(&self, other: &Ranked<'_, I>) -> bool {
        let Some(theirs) = other.profile() else { return false };
        if other.index == self.best.index || (self.shared_message.is_some() && theirs.message == self.shared_message) {
            return true;
        }
        // Within one build, addresses tell apart crashes that look alike.
        if self.best.features.has(Feature::RunAgrees) && !other.features.has(Feature::RunAgrees) && theirs.is_run {
            return false;
        }
        let fits_as_well = other.score > self.best.score - MAX_GAP_OF_MEMBER;
        // Many bugs have the same few frames at the top, so without a message the rest must be alike too.
        let is_alike = match have_one_top(self.crash, theirs) {
            true => fits_as_well || theirs.has_specific_message() || self.crash.is_same_crash(theirs),
            false => {
                (fits_as_well || self.is_log_an_issues)
                    && (self.crash.is_same_crash(theirs) || self.log.is_same_crash(theirs))
            }
        };
        is_alike && !(self.agrees_with_log && disagreement(self.log, theirs).is_some())
    }

    /// The clues of the pattern's other issues, of which only a few have been candidates so far.
    pub(crate) fn clues(&self, ranked: &[Ranked<'_, I>]) -> BTreeSet<Clue> {
        let members = ranked.iter().filter(|other| self.admits(other));
        members.filter_map(|member| member.profile()?.pattern_clue()).chain(self.shared_message).collect()
    }
}

impl Pattern {
    /// `members` has the best fit first.
    pub(crate) fn of<I: Ord>(mut members: Vec<&Ranked<'_, I>>) -> Self {
        let (hole, best_score) = (hole(&members), members.first().map_or(0.0, |best| best.score));
        members.sort_by_key(|member| {
            let standing = &member.candidate.standing;
            let fits_worse = hole.is_some() && member.score < best_score - MAX_GAP_OF_LEAD;
            // Of live issues the oldest is taken, and of closed ones the best fit.
            let age = (standing.progress < Progress::Closed).then_some(&standing.family);
            (standing.progress == Progress::Duplicate, fits_worse, Fitness::of(member), age)
        });
        Self { members: members.iter().map(|member| member.index).collect(), hole }
    }
}

/// How good a home an issue is, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fitness {
    Open,
    HasFixThatUserLacks,
    MayBeOpen,
    Closed,
    HasFixThatUserHas,
}

impl Fitness {
    fn of<I>(member: &Ranked<'_, I>) -> Self {
        match (member.candidate.standing.progress, member.candidate.likely_outlook) {
            (Progress::Open, _) => Self::Open,
            (Progress::Unknown, _) => Self::MayBeOpen,
            (_, Some(FixOutlook::FixedEarlier)) => Self::HasFixThatUserHas,
            (_, Some(outlook)) if outlook.major_to_try().is_some() || matches!(outlook, FixOutlook::NowAnError(_)) => {
                Self::HasFixThatUserLacks
            }
            _ => Self::Closed,
        }
    }
}

fn hole<I: Ord>(members: &[&Ranked<'_, I>]) -> Option<Hole> {
    let crashes: Vec<&Profile> = members.iter().filter_map(|member| member.profile()).collect();
    if crashes.iter().any(|crash| crash.is_catch_all) {
        return Some(Hole::CatchAll);
    }
    let standings = || members.iter().map(|member| &member.candidate.standing);
    let is_member = |family: &I| standings().any(|standing| standing.family == *family);
    if standings().flat_map(|standing| &standing.differs_from).any(is_member) {
        return Some(Hole::Dismissed);
    }
    let voucher = members.first().and_then(|best| best.voucher());
    if voucher.is_some() && members.iter().filter(|member| member.voucher() == voucher).count() > 1 {
        return Some(Hole::AddedTwice);
    }
    let landing_days: BTreeSet<_> = standings().filter_map(|one| Some(one.landing.as_ref()?.landed_on)).collect();
    let closing_days: BTreeSet<_> = standings().filter_map(|one| Some(one.closing?.closed_on)).collect();
    let have_one_commit =
        landing_days.len() == 1 && standings().all(|one| one.landing.is_some() || one.closing.is_none());
    if landing_days.len() > 1 || (closing_days.len() > 1 && !have_one_commit) {
        return Some(Hole::FixDays);
    }
    // Each is set against the first and against its neighbour, so that the cost is linear.
    crashes
        .array_windows()
        .find_map(|[previous, crash]| disagreement(crashes[0], crash).or(disagreement(previous, crash)))
}

/// Whether two crashes are the same, if perhaps reached by other outer frames.
pub(crate) fn is_one_crash(a: &Profile, b: &Profile) -> bool {
    have_one_top(a, b) || a.is_same_crash(b)
}

/// Whether they have the same message, pass and inner frames, and those say where they crash.
fn have_one_top(a: &Profile, b: &Profile) -> bool {
    let is_placed = |crash: &Profile| {
        let inner = crash.frames.get(..INNER_FRAMES).unwrap_or(&crash.frames);
        crash.has_specific_message() || (!inner.is_empty() && inner.iter().all(|frame| frame.is_named()))
    };
    let is_equal = a.compiler == b.compiler && a.pattern_clue().is_some() && a.pattern_clue() == b.pattern_clue();
    is_equal && ((is_placed(a) && is_placed(b)) || a.frames == b.frames)
}

/// What shows that two crashes are not one bug's, however alike they are otherwise.
pub(crate) fn disagreement(a: &Profile, b: &Profile) -> Option<Hole> {
    let differ =
        |ours: Option<Clue>, theirs: Option<Clue>| ours.zip(theirs).is_some_and(|(ours, theirs)| ours != theirs);
    if differ(a.opcode, b.opcode) || (a.opcode.is_some() && a.opcode == b.opcode && differ(a.detail, b.detail)) {
        return Some(Hole::Opcodes);
    }
    if differ(a.message, b.message) && same::features(a, b).has_contradicting_message() {
        return Some(Hole::Messages);
    }
    if a.is_in_backend && b.is_in_backend && differ(a.architecture, b.architecture) {
        return Some(Hole::Targets);
    }
    if differ(a.pass, b.pass) {
        return Some(Hole::Passes);
    }
    // A frame that only one side lacks may have been inlined there.
    let have_other_callers = !a.ends_in_machinery() && lacks_inner_frame(a, b) && lacks_inner_frame(b, a);
    have_other_callers.then_some(Hole::Callers)
}

/// Whether `other` has an inner frame that `own` would have named, and does not have.
fn lacks_inner_frame(own: &Profile, other: &Profile) -> bool {
    let names_all = own.frames.iter().all(|frame| frame.is_named());
    let mut inner = other.frames.iter().filter(|frame| frame.is_named() && !frame.is_inlined()).take(INNER_FRAMES);
    inner.any(|frame| (names_all || frame.is_exported()) && !own.frames.iter().any(|own| own.is_same_function(*frame)))
}
