//! The pieces of evidence on which two crashes are compared, each a number near 0 to 1.

use std::ops::{Index, IndexMut};

use super::rarity::Weighed;
use super::stacks::{self, Agreement};
use crate::index::{Clue, Profile, Slot};

macro_rules! features {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Feature { $($(#[$doc])* $variant,)* }

        impl Feature {
            pub(super) const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As in `data/weights.txt` and in `--explain`.
            pub(super) fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

features! {
    Bias "bias",
    LogFrames "log frames in issue",
    IssueFrames "issue frames in log",
    WholeStack "whole stack agrees",
    RareFrame "rare shared frame",
    /// An assertion is a checkpoint that several bugs reach, and it ranks them all high.
    BothAssert "both are assertions",
    LogTopMissing "log top not in issue",
    IssueTopMissing "issue top not in log",
    DepthGap "other depth",
    /// Frames at the top of the log that the issue does not confirm, as when they have no names.
    BlindTop "top of log unconfirmed",
    SameBinary "same addresses",
    SameMessage "same message",
    SimilarMessage "similar message",
    OtherMessage "other message",
    MessageMissing "message not in issue",
    MessageExtra "message not in log",
    SameDetail "same types",
    OtherDetail "other types",
    SamePass "same pass",
    OtherPass "other pass",
    OtherTool "other tool",
    SameTarget "same target",
    OtherTarget "other target",
    Activity "same activity",
    OtherActivity "other activity",
    Options "same options",
    Words "words in text",
    TitleWords "words in title",
    OptionWords "options in text",
    MessageAlone "message is all there is",
    FixedBefore "fixed before this compiler",
    /// The ranking's own score.
    Rank "rank score",
    /// Its lead over the next issue that shows a different crash.
    LeadOverOther "lead over other crashes",
    /// Its share of the candidates' scores, as probabilities.
    Share "share of candidates",
}

impl Feature {
    /// Whether it counts against a match. The fit keeps each weight's sign to that, so that an
    /// explanation never says that a difference helped.
    #[cfg(feature = "fit")]
    pub(super) fn counts_against(self) -> bool {
        use Feature::*;
        matches!(
            self,
            LogTopMissing
                | IssueTopMissing
                | DepthGap
                | OtherMessage
                | MessageMissing
                | MessageExtra
                | OtherDetail
                | OtherPass
                | OtherTool
                | OtherTarget
                | OtherActivity
                | FixedBefore
                | BothAssert
                | BlindTop
        )
    }
}

/// A value for every feature: measures, or the weights that multiply them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Features([f32; Feature::ALL.len()]);

impl Default for Features {
    fn default() -> Self {
        Self([0.0; Feature::ALL.len()])
    }
}

impl Index<Feature> for Features {
    type Output = f32;

    fn index(&self, feature: Feature) -> &f32 {
        &self.0[feature as usize]
    }
}

impl IndexMut<Feature> for Features {
    fn index_mut(&mut self, feature: Feature) -> &mut f32 {
        &mut self.0[feature as usize]
    }
}

impl Features {
    pub(super) fn dot(&self, weights: &Self) -> f32 {
        self.0.iter().zip(weights.0).map(|(value, weight)| value * weight).sum()
    }

    /// Everything that two crashes say about each other.
    pub(super) fn between(ours: &Weighed<'_>, theirs: &Weighed<'_>) -> Self {
        use Feature::*;
        let (log, issue) = (ours.profile, theirs.profile);
        let stack = Agreement::of(ours, theirs);
        let same = |a: Option<Clue>, b: Option<Clue>| flag(a.is_some() && a == b);
        let other = |a: Option<Clue>, b: Option<Clue>| flag(a.is_some() && b.is_some() && a != b);
        let similarity = overlap(&log.message_words, &issue.message_words);
        let shared_options = log.options.iter().zip(&ours.options).filter(|(option, _)| issue.options.contains(option));
        let shared_options: f32 = shared_options.map(|(_, rarity)| rarity * rarity).sum();
        let all_options: f32 = ours.options.iter().map(|rarity| rarity * rarity).sum();
        let same_activities = log.activities.iter().zip(&issue.activities).take_while(|(a, b)| a == b).count();
        // A target only matters once a backend is running.
        let in_backend = flag(log.pass.is_some() || issue.pass.is_some());

        let has_stack =
            |profile: &Profile| profile.slots.iter().any(|slot| matches!(slot, Slot::Named { is_inlined: false, .. }));

        let mut features = Self::default();
        for (feature, value) in [
            (Bias, 1.0),
            (LogFrames, stack.ours.shared),
            (IssueFrames, stack.theirs.shared),
            (WholeStack, stack.whole),
            (RareFrame, stack.pairs.iter().take(3).map(|&(slot, _)| ours.slots[slot]).fold(0.0, f32::max).powi(4)),
            (BlindTop, saturate(stack.ours.above as f32 / 2.0)),
            (BothAssert, flag(log.is_assertion && issue.is_assertion)),
            (LogTopMissing, saturate(stack.ours.unexplained)),
            (IssueTopMissing, saturate(stack.theirs.unexplained)),
            (
                DepthGap,
                if stack.pairs.is_empty() {
                    0.0
                } else {
                    saturate(stack.ours.above.abs_diff(stack.theirs.above) as f32)
                },
            ),
            (SameBinary, flag(stacks::is_same_path(log, issue))),
            (SameMessage, same(log.message, issue.message) * ours.message),
            (SimilarMessage, other(log.message, issue.message) * similarity),
            (OtherMessage, other(log.message, issue.message) * (1.0 - similarity * similarity)),
            (MessageMissing, flag(log.message.is_some() && issue.message.is_none())),
            (MessageExtra, flag(log.message.is_none() && issue.message.is_some())),
            (SameDetail, same(log.message, issue.message) * same(log.detail, issue.detail)),
            (OtherDetail, same(log.message, issue.message) * other(log.detail, issue.detail)),
            (SamePass, same(log.pass, issue.pass) * ours.pass),
            (OtherPass, other(log.pass, issue.pass)),
            (OtherTool, other(log.tool, issue.tool)),
            (SameTarget, same(log.architecture, issue.architecture) * in_backend),
            (OtherTarget, other(log.architecture, issue.architecture) * in_backend),
            (
                Activity,
                if same_activities == 0 {
                    0.0
                } else {
                    same_activities as f32 / log.activities.len().max(issue.activities.len()) as f32
                },
            ),
            (OtherActivity, other(log.activities.first().copied(), issue.activities.first().copied())),
            (Options, shared_options / (all_options + 0.3)),
            (MessageAlone, same(log.message, issue.message) * flag(!has_stack(log) || !has_stack(issue))),
        ] {
            features[feature] = value;
        }
        features
    }
}

pub(super) fn flag(holds: bool) -> f32 {
    f32::from(u8::from(holds))
}

/// Maps 0..∞ onto 0..1, so that one long stack cannot outweigh everything else.
pub(super) fn saturate(value: f32) -> f32 {
    value / (1.0 + value)
}

/// Jaccard's index of two sorted sets.
fn overlap(a: &[Clue], b: &[Clue]) -> f32 {
    let shared = a.iter().filter(|clue| b.binary_search(clue).is_ok()).count();
    shared as f32 / (a.len() + b.len() - shared).max(1) as f32
}
