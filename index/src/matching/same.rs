//! Whether two logs show one crash, judged with no store.

use kb_crash::Crash;

use super::features::{Feature, Features};
use super::rarity::Weighed;
use super::weights::{Model, WEIGHTS};
use super::{Evidence, stacks, verdict};
use crate::index::Profile;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    pub is_same: bool,
    /// One of the logs says too little to tell.
    pub is_thin: bool,
    pub evidence: Evidence,
}

/// Compares two crashes, from the same compiler or from different releases. Symmetric.
pub fn compare(first: &Crash, second: &Crash) -> Comparison {
    let ((a, _), (b, _)) = (Profile::of(first), Profile::of(second));
    let is_same = chance(&a, &b, &WEIGHTS.same) >= WEIGHTS.same.threshold;
    let features = Features::between(&Weighed::evenly(&a), &Weighed::evenly(&b));
    Comparison {
        is_same,
        is_thin: !is_same && (says_too_little(&a) || says_too_little(&b)),
        evidence: Evidence::new(first, Some(&b), &features, &WEIGHTS.same, None),
    }
}

/// Between logs, a generic message counts when the pass is known too.
pub(super) fn says_too_little(profile: &Profile) -> bool {
    verdict::is_thin(profile) && (profile.message.is_none() || profile.pass.is_none())
}

/// The chance that both show one bug.
pub(super) fn chance(a: &Profile, b: &Profile, model: &Model) -> f32 {
    match settled(a, b) {
        Some(is_same) => f32::from(u8::from(is_same)),
        None => model.chance(&features(a, b)),
    }
}

/// The answer, where it takes no model.
pub(super) fn settled(a: &Profile, b: &Profile) -> Option<bool> {
    let contradicts = a.message.is_some() && b.message.is_some() && a.message != b.message;
    if stacks::is_same_path(a, b) {
        return Some(!contradicts && (a.pass == b.pass || a.pass.is_none() || b.pass.is_none()));
    }
    if says_too_little(a) || says_too_little(b) {
        return Some(false);
    }
    let is_identical = (a.message, a.detail, a.pass, &a.slots) == (b.message, b.detail, b.pass, &b.slots);
    if is_identical && a.slots.first().is_none_or(|top| top.is_named()) {
        return Some(true);
    }
    (contradicts && features(a, b)[Feature::OtherMessage] > 0.6).then_some(false)
}

/// The same whichever log comes first.
pub(super) fn features(a: &Profile, b: &Profile) -> Features {
    let (a, b) = (Weighed::evenly(a), Weighed::evenly(b));
    let (mut features, reverse) = (Features::between(&a, &b), Features::between(&b, &a));
    for &feature in Feature::ALL {
        features[feature] = features[feature].midpoint(reverse[feature]);
    }
    features
}
