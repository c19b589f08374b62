//! Whether two crashes are the same. This is the only answer to that question: comparing two logs,
//! grouping many, folding a log's repeats and finding an issue's twins all ask here.

use std::borrow::Borrow;
use std::collections::HashMap;

use kb_crash::Crash;

use crate::features::{Feature, Features};
use crate::profile::Profile;
use crate::stacks::{self, Agreement};
use crate::weights::{Model, WEIGHTS};

/// Whether two logs show one crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sameness {
    /// They do, perhaps in different builds.
    Same,
    /// They do not.
    Different,
    /// One of them says too little to tell.
    CannotTell,
}

impl Sameness {
    /// Whether it is [`Self::Same`].
    pub fn is_same(self) -> bool {
        self == Self::Same
    }
}

/// For each crash, the index of the first that it only repeats: one that is identical, and from the same
/// build. A crash that is merely [`Sameness::Same`] may still have another issue.
pub fn first_occurrences(crashes: &[impl Borrow<Crash>]) -> Vec<usize> {
    if crashes.len() < 2 {
        return vec![0; crashes.len()];
    }
    let profiles: Vec<Profile> = crashes.iter().map(|crash| Profile::of(crash.borrow())).collect();
    let mut firsts = HashMap::new();
    let first = |(index, profile): (usize, _)| {
        let crash: &Crash = crashes[index].borrow();
        let build = (Profile::build(profile), crash.kind, &crash.version, &crash.target);
        *firsts.entry((Profile::identity(profile), build)).or_insert(index)
    };
    profiles.iter().enumerate().map(first).collect()
}

pub(crate) fn sameness(a: &Profile, b: &Profile) -> Sameness {
    if chance(a, b, &WEIGHTS.same) >= WEIGHTS.same.threshold {
        Sameness::Same
    } else if (says_too_little(a) || says_too_little(b)) && (a.compiler == b.compiler || a.tool == b.tool) {
        Sameness::CannotTell
    } else {
        Sameness::Different
    }
}

/// Between logs, a generic message counts when the pass is known too.
pub(crate) fn says_too_little(profile: &Profile) -> bool {
    profile.is_thin() && (profile.message.is_none() || profile.pass.is_none())
}

/// The chance that both show one bug.
pub(crate) fn chance(a: &Profile, b: &Profile, model: &Model) -> f32 {
    match settled(a, b) {
        Some(is_same) => f32::from(u8::from(is_same)),
        None => model.chance(&features(a, b)),
    }
}

/// The answer, where it takes no model.
pub(crate) fn settled(a: &Profile, b: &Profile) -> Option<bool> {
    if a.compiler != b.compiler {
        return Some(false);
    }
    let has_other_message = a.message.zip(b.message).is_some_and(|(a, b)| a != b);
    if stacks::is_same_path(a, b) {
        let has_other_pass = a.pass.zip(b.pass).is_some_and(|(a, b)| a != b);
        return Some(!has_other_message && !has_other_pass);
    }
    if says_too_little(a) || says_too_little(b) {
        return Some(false);
    }
    // An unnamed top frame could be any function.
    if a.identity() == b.identity() && a.frames.first().is_none_or(|top| top.is_named()) {
        return Some(true);
    }
    (has_other_message && features(a, b).has_contradicting_message()).then_some(false)
}

/// The same whichever log comes first.
pub(crate) fn features(a: &Profile, b: &Profile) -> Features {
    let (mut features, reverse) = (Features::evenly(a, b), Features::evenly(b, a));
    for &feature in Feature::ALL {
        features[feature] = features[feature].midpoint(reverse[feature]);
    }
    features
}

/// Somebody has said that `theirs` is its issue's crash. Whether that settles `ours` too. It does not reach a later compiler that should have
/// the fix.
pub(crate) fn voucher_holds_for(ours: &Profile, theirs: &Profile, features: &Features) -> bool {
    let is_that_crash = || {
        settled(ours, theirs).unwrap_or_else(|| sameness(ours, theirs).is_same() && is_specific(ours, theirs, features))
    };
    !(features.has(Feature::FixedBefore) && ours.major > theirs.major) && is_that_crash()
}

/// Whether the crashes agree on something that belongs to one bug, and contradict each other nowhere.
pub(crate) fn is_specific(ours: &Profile, theirs: &Profile, features: &Features) -> bool {
    if ours.is_catch_all || theirs.is_catch_all || features.has_contradicting_message() {
        return false;
    }
    // A generic assertion, such as `cast<Ty>()`'s, says nothing unless the stack names its caller.
    let hides_caller = |profile: &Profile| {
        profile.is_generic && profile.frames.iter().find(|frame| !frame.is_inlined()).is_none_or(|top| !top.is_named())
    };
    if ours.is_assertion && hides_caller(ours) {
        return false;
    }
    if features.has(Feature::SameBinary) {
        return true;
    }
    let stacks = Agreement::evenly(ours, theirs);
    if !features.has(Feature::SameMessage) {
        stacks.share_top_frame()
    } else if ours.is_generic {
        !hides_caller(ours) && !hides_caller(theirs) && stacks.share_top_frame() && stacks.have_no_unexplained_callers()
    } else {
        let lacks_a_stack = ours.named_frames() == 0 || theirs.named_frames() == 0;
        lacks_a_stack || !stacks.pairs.is_empty()
    }
}

impl Profile {
    /// What [`compare`](crate::compare) says of the two crashes, without its evidence.
    pub fn is_same_crash(&self, other: &Self) -> bool {
        sameness(self, other).is_same()
    }

    /// Equal for identical crashes.
    fn identity(&self) -> impl Eq + std::hash::Hash {
        (self.message, self.detail, self.pass, &self.frames)
    }

    /// Equal for one path through one binary.
    fn build(&self) -> impl Eq + std::hash::Hash {
        (self.tool, &self.addresses)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Log, STACK};

    #[test]
    fn one_crash_is_the_same_across_builds_and_another_is_not() {
        let first = Log::of(&STACK).asserting("Width > 0");
        for (other, expected) in [
            (Log::of(&STACK).asserting("Width > 0").built(2), Sameness::Same),
            (Log::of(&STACK).asserting("Depth < Limit").built(2), Sameness::Different),
            (Log::of(&["A::x", "A::y", "A::z"]).built(2), Sameness::Different),
            (Log::of(&["", "", "", ""]).built(2), Sameness::CannotTell),
        ] {
            let (a, b) = (first.profile(), other.profile());
            assert_eq!([sameness(&a, &b), sameness(&b, &a)], [expected; 2], "{other:?}");
        }
    }

    #[test]
    fn addresses_alone_tell_within_one_build() {
        let stripped = Log::of(&STACK).stripped();
        assert_eq!(sameness(&stripped.profile(), &Log::of(&STACK).profile()), Sameness::Same);
        assert_eq!(sameness(&stripped.profile(), &Log::of(&STACK).built(2).profile()), Sameness::CannotTell);
    }

    #[test]
    fn only_an_identical_crash_of_the_same_build_is_a_repeat() {
        let stuck =
            |node: &str| kb_crash::read(&format!("LLVM ERROR: Cannot select: t9: {node} t2\n")).crashes.remove(0);
        let crashes = [
            stuck("v8i16 = ctlz"),
            stuck("f128 = ctlz"),
            Log::of(&STACK).crash(),
            stuck("v8i16 = ctlz"),
            Log::of(&STACK).built(2).crash(),
        ];
        assert_eq!(first_occurrences(&crashes), [0, 1, 2, 0, 4]);
    }
}
