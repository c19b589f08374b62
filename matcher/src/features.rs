//! The pieces of evidence on which two crashes are compared, each a number near 0 to 1.

use std::ops::{Index, IndexMut};

use crate::clue::Clue;
use crate::profile::Profile;
use crate::rarity::{Rarities, Weighed};
use crate::stacks::{self, Agreement};

macro_rules! features {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Feature { $($(#[$doc])* $variant,)* }

        impl Feature {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As in `data/weights.toml` and in `--explain`.
            pub(crate) fn name(self) -> &'static str {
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
    pub(crate) fn counts_against(self) -> bool {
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
pub(crate) struct Features([f32; Feature::ALL.len()]);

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
    pub(crate) fn dot(&self, weights: &Self) -> f32 {
        self.0.iter().zip(weights.0).map(|(value, weight)| value * weight).sum()
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self[feature] > 0.0
    }

    /// Both have a message, and one is no rewording of the other.
    pub(crate) fn has_contradicting_message(&self) -> bool {
        self[Feature::OtherMessage] > 0.6
    }

    pub(crate) fn has_telling_title(&self) -> bool {
        self[Feature::TitleWords] > 0.4
    }

    /// With every clue as telling as any other.
    pub(crate) fn evenly(ours: &Profile, theirs: &Profile) -> Self {
        Self::between(Rarities::even(ours).of(ours), Rarities::even(theirs).of(theirs))
    }

    /// Everything that two crashes say about each other.
    pub(crate) fn between(ours: Weighed<'_>, theirs: Weighed<'_>) -> Self {
        use Feature::*;
        let (log, issue) = (ours.profile, theirs.profile);
        let stack = Agreement::of(ours, theirs);
        let same = |a: Option<Clue>, b: Option<Clue>| flag(a.is_some() && a == b);
        let other = |a: Option<Clue>, b: Option<Clue>| flag(a.is_some() && b.is_some() && a != b);
        let similarity = overlap(&log.message_words, &issue.message_words);
        let shared_options =
            log.options.iter().zip(&ours.rarity.options).filter(|(option, _)| issue.options.contains(option));
        let shared_options: f32 = shared_options.map(|(_, rarity)| rarity * rarity).sum();
        let all_options: f32 = ours.rarity.options.iter().map(|rarity| rarity * rarity).sum();
        let same_activities = log.activities.iter().zip(&issue.activities).take_while(|(a, b)| a == b).count();
        // A target only matters once a backend is running.
        let in_backend = flag(log.pass.is_some() || issue.pass.is_some());

        let has_stack = |profile: &Profile| profile.frames.iter().any(|frame| frame.is_named() && !frame.is_inlined());
        let depth_gap = if stack.pairs.is_empty() { 0 } else { stack.ours.above.abs_diff(stack.theirs.above) };
        let all_activities = log.activities.len().max(issue.activities.len()).max(1);

        let mut features = Self::default();
        for (feature, value) in [
            (Bias, 1.0),
            (LogFrames, stack.ours.shared),
            (IssueFrames, stack.theirs.shared),
            (WholeStack, stack.whole),
            (
                RareFrame,
                stack.pairs.iter().take(3).map(|pair| ours.rarity.frames[pair.ours]).fold(0.0, f32::max).powi(4),
            ),
            (BlindTop, saturate(stack.ours.above as f32 / 2.0)),
            (BothAssert, flag(log.is_assertion && issue.is_assertion)),
            (LogTopMissing, saturate(stack.ours.unexplained)),
            (IssueTopMissing, saturate(stack.theirs.unexplained)),
            (DepthGap, saturate(depth_gap as f32)),
            (SameBinary, flag(stacks::is_same_path(log, issue))),
            (SameMessage, same(log.message, issue.message) * ours.rarity.message),
            (SimilarMessage, other(log.message, issue.message) * similarity),
            (OtherMessage, other(log.message, issue.message) * (1.0 - similarity * similarity)),
            (MessageMissing, flag(log.message.is_some() && issue.message.is_none())),
            (MessageExtra, flag(log.message.is_none() && issue.message.is_some())),
            (SameDetail, same(log.message, issue.message) * same(log.detail, issue.detail)),
            (OtherDetail, same(log.message, issue.message) * other(log.detail, issue.detail)),
            (SamePass, same(log.pass, issue.pass) * ours.rarity.pass),
            (OtherPass, other(log.pass, issue.pass)),
            (OtherTool, other(log.tool, issue.tool)),
            (SameTarget, same(log.architecture, issue.architecture) * in_backend),
            (OtherTarget, other(log.architecture, issue.architecture) * in_backend),
            (Activity, same_activities as f32 / all_activities as f32),
            (OtherActivity, other(log.activities.first().copied(), issue.activities.first().copied())),
            (Options, shared_options / (all_options + 0.3)),
            (MessageAlone, same(log.message, issue.message) * flag(!has_stack(log) || !has_stack(issue))),
        ] {
            features[feature] = value;
        }
        features
    }
}

pub(crate) fn flag(holds: bool) -> f32 {
    f32::from(u8::from(holds))
}

/// Maps 0..∞ onto 0..1, so that one long stack cannot outweigh everything else.
pub(crate) fn saturate(value: f32) -> f32 {
    value / (1.0 + value)
}

/// Jaccard's index of two sorted sets.
fn overlap(a: &[Clue], b: &[Clue]) -> f32 {
    let shared = a.iter().filter(|clue| b.binary_search(clue).is_ok()).count();
    shared as f32 / (a.len() + b.len() - shared).max(1) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Log, STACK};

    fn held(ours: &Log, theirs: &Log, among: &[Feature]) -> Vec<Feature> {
        let features = Features::evenly(&ours.profile(), &theirs.profile());
        among.iter().copied().filter(|&feature| features.has(feature)).collect()
    }

    #[test]
    fn messages_are_the_same_similar_other_or_on_one_side_only() {
        use Feature::*;
        let among = [SameMessage, SimilarMessage, OtherMessage, MessageMissing, MessageExtra, MessageAlone];
        let (bare, with) = (Log::of(&STACK), |message| Log::of(&STACK).asserting(message));
        assert_eq!(held(&with("the width is zero"), &with("the width is zero"), &among), [SameMessage]);
        assert_eq!(
            held(&with("the width is zero"), &with("the width was zero"), &among),
            [SimilarMessage, OtherMessage]
        );
        assert_eq!(held(&with("Width"), &with("Depth"), &among), [OtherMessage]);
        assert_eq!(
            [held(&with("Width"), &bare, &among), held(&bare, &with("Width"), &among)],
            [[MessageMissing], [MessageExtra]]
        );
        assert_eq!(held(&with("Width"), &Log::of(&[]).asserting("Width"), &among), [SameMessage, MessageAlone]);
    }

    #[test]
    fn a_target_counts_only_in_a_pass_and_by_its_family() {
        let log = |target: &str, pass: Option<&str>| {
            Log::of(&STACK)
                .with(|crash| (crash.target, crash.pass) = (Some(target.to_owned()), pass.map(str::to_owned)))
        };
        let among = [Feature::SameTarget, Feature::OtherTarget];
        assert_eq!(held(&log("x86_64-linux", None), &log("riscv64", None), &among), []);
        assert_eq!(held(&log("x86_64-linux", Some("gvn")), &log("riscv64", None), &among), [Feature::OtherTarget]);
        assert_eq!(held(&log("x86_64-linux", Some("gvn")), &log("i686-windows", None), &among), [Feature::SameTarget]);
    }
}
