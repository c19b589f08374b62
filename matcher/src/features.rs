//! The pieces of evidence on which two crashes are compared, each a number near 0 to 1.

use std::ops::{Index, IndexMut};

use crate::clue::Clue;
use crate::profile::{MAX_ADDRESSES, Profile};
use crate::rarity::{Rarities, Weighed};
use crate::stacks::{self, Agreement};

/// Further out, a path depends on the code around the bug.
const INNER_ADDRESSES: usize = 5;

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
    SharedRarity "rare frames shared",
    /// Many bugs fault in one accessor, so the top frame counts for little unless its callers agree too.
    OtherCallers "same top frame, other callers",
    /// One stack is an endless recursion, and the other is not.
    OneIsEndless "stack overflow on one side only",
    /// One crash is a check's, whose stack is the same whatever went wrong, and the other is not.
    OneIsMachinery "general check on one side only",
    IssueIsCheck "issue shows a check",
    NoCrash "issue shows no crash",
    NoStack "issue names no frames",
    /// Each further crash in an issue is another chance to agree with the log by accident.
    ManyCrashes "issue shows many crashes",
    OtherLanguage "code in another language",
    AllActivities "same activities throughout",
    /// This describes the log alone. A log with many rare frames can earn more from agreement, and it offsets that.
    LogRarity "log names rare frames",
    ExportedMissing "issue has frames that log would name",
    LogUnshared "log has rare frames of its own",
    OptionsMissing "issue has rare options",
    PartsInTitle "name parts in title",

    SeenLater "issue is of a later release",
    RegressedLater "regression of a later release",
    SameBackend "issue is about this backend",
    OtherBackend "issue is about another backend",
    SameOpcode "same opcode",
 OtherOpcode "other opcode",

    SameCatchAll "message of a general check",

    AddressDepth "many same addresses",
    Run "run of the reproducer",
    /// The reproducer was run on the log's release, where the addresses should agree, and none does.
    RunDiffers "run of this release differs",
    /// A run of the reproducer has the log's return addresses: the same path through the same binary.
    RunAgrees "run has the same addresses",
    CompilesHere "reproducer does not crash this release",
    CrashesOtherwiseHere "reproducer crashes this release elsewhere",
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
    /// These three are 0 unless the compiler always checks itself. `Candidate::compare_families` explains the first two.
    NotEarliest "not the first with this message",
    FewerDuplicates "fewer duplicates than another with this message",

    OwnTitleWords "words in title, from GCC or rustc",
    /// These three are inputs of the second model alone. First, the best candidate's log odds against its best rival.
    Odds "odds against the best rival",
    Hole "separate bugs end in this crash",

    /// The fewer issues there are, the likelier it is that a crash which only resembles one of them has its own elsewhere.
    SmallStore "few issues, and none with this very crash",
}

impl Feature {
    pub(crate) fn is_for_checking_compilers(self) -> bool {
        matches!(self, Self::NotEarliest | Self::FewerDuplicates | Self::OwnTitleWords)
    }

    /// The weights that it may have. The fit keeps to them, so that more agreement never lowers a
    /// chance, and an explanation never says that a difference helped.
    pub(crate) fn allowed_weights(self) -> std::ops::RangeInclusive<f32> {
        use Feature::*;
        match self {
            Bias | LogRarity | IssueIsCheck | NoCrash | NoStack | Run => f32::MIN..=f32::MAX,
            LogTopMissing | IssueTopMissing | DepthGap | OtherMessage | MessageMissing | MessageExtra | OtherDetail
            | OtherPass | OtherTool | OtherTarget | OtherActivity | FixedBefore | BlindTop | OtherCallers
            | OneIsEndless | OneIsMachinery | ManyCrashes | RegressedLater | OtherBackend | SameCatchAll
            | OtherOpcode | OptionsMissing | SeenLater | RunDiffers | CompilesHere | CrashesOtherwiseHere | Hole
            | SmallStore | OtherLanguage | ExportedMissing | LogUnshared | NotEarliest | FewerDuplicates => {
                f32::MIN..=0.0
            }
            _ => 0.0..=f32::MAX,
        }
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
        self.0.iter().zip(&weights.0).map(|(value, weight)| value * weight).sum()
    }

    pub(crate) fn add_scaled(&mut self, other: &Self, factor: f32) {
        self.0.iter_mut().zip(&other.0).for_each(|(value, other)| *value += factor * other);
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

    /// For a crash that ends in a general check. All such have one stack, so it is no evidence, by name or by address.
    pub(crate) fn leave_out_stacks(&mut self) {
        use Feature::*;
        for of_stacks in [
            LogFrames,
            IssueFrames,
            WholeStack,
            SharedRarity,
            OtherCallers,
            ExportedMissing,
            LogUnshared,
            LogTopMissing,
            IssueTopMissing,
            BlindTop,
            NoStack,
            AddressDepth,
            SameBinary,
            RunAgrees,
            RunDiffers,
        ] {
            self[of_stacks] = 0.0;
        }
        self[MessageAlone] = flag(self.has(SameMessage));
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

        let other_activity = other(log.activities.first().copied(), issue.activities.first().copied());

        let missing_options =
            issue.options.iter().zip(&theirs.rarity.options).filter(|(option, _)| !log.options.contains(option));
        let missing_options: f32 = missing_options.map(|(_, rarity)| rarity * rarity).sum();
        let releases_later =
            log.major.zip(issue.major).map_or(0.0, |(ours, theirs)| f32::from(theirs) - f32::from(ours));
        let equal_addresses = stacks::equal_addresses(log, issue);
        let is_same_path = stacks::is_same_path(log, issue);
        let has_same_top = stack.pairs.first().is_some_and(|pair| (pair.ours, pair.theirs) == (0, 0));
        let shared_rarity: f32 = stack.pairs.iter().map(|pair| ours.rarity.frames[pair.ours].powi(3)).sum();
        let is_run_of_this_release = issue.is_run && log.major.is_some() && log.major == issue.major;

        let mut features = Self::default();
        for (feature, value) in [
            (Bias, 1.0),
            (LogFrames, stack.ours.shared),
            (IssueFrames, stack.theirs.shared),
            (WholeStack, stack.whole),
            (BlindTop, saturate(stack.ours.above as f32 / 2.0)),
            (SharedRarity, saturate(shared_rarity / 2.0)),
            (OtherCallers, flag(has_same_top) * (1.0 - stack.alike)),
            (OneIsEndless, flag(log.is_endless != issue.is_endless && has_stack(issue))),
            (OneIsMachinery, flag(log.ends_in_machinery() != issue.ends_in_machinery())),
            (SameOpcode, same(log.opcode, issue.opcode)),
            (OtherOpcode, other(log.opcode, issue.opcode)),
            (SameCatchAll, same(log.message, issue.message) * flag(log.is_catch_all)),
            (AllActivities, flag(log.activities == issue.activities) * saturate(same_activities as f32 / 2.0)),
            (LogRarity, saturate(stacks::summed_rarity(ours))),
            (ExportedMissing, saturate(stack.theirs.lost)),
            (LogUnshared, saturate(stack.ours.lost)),
            (IssueIsCheck, flag(issue.is_check)),
            (NoStack, flag(!has_stack(issue))),
            (OptionsMissing, flag(log.has_command) * saturate(missing_options)),
            (SeenLater, saturate(releases_later.max(0.0) / 3.0)),
            (AddressDepth, equal_addresses as f32 / MAX_ADDRESSES as f32),
            (Run, flag(issue.is_run)),
            (RunAgrees, flag(issue.is_run && (is_same_path || equal_addresses >= INNER_ADDRESSES))),
            (RunDiffers, flag(is_run_of_this_release && equal_addresses == 0)),
            (LogTopMissing, saturate(stack.ours.unexplained)),
            (IssueTopMissing, saturate(stack.theirs.unexplained)),
            (DepthGap, saturate(depth_gap as f32)),
            (SameBinary, flag(is_same_path)),
            (SameMessage, same(log.message, issue.message) * ours.rarity.message),
            (SimilarMessage, other(log.message, issue.message) * similarity),
            (OtherMessage, other(log.message, issue.message) * (1.0 - similarity * similarity)),
            (MessageMissing, flag(log.message.is_some() && issue.message.is_none())),
            (MessageExtra, flag(log.message.is_none() && issue.message.is_some())),
            (SameDetail, same(log.message, issue.message) * same(log.detail, issue.detail)),
            (OtherDetail, same(log.message, issue.message) * other(log.detail, issue.detail)),
            (SamePass, same(log.pass, issue.pass) * ours.rarity.pass),
            (OtherPass, other(log.pass, issue.pass)),
            // A pass fails alike in a compiler and in the tool that tests it.
            (OtherTool, other(log.tool, issue.tool) * flag(log.pass.is_none() || issue.pass.is_none())),
            (SameTarget, same(log.architecture, issue.architecture) * in_backend),
            (OtherTarget, other(log.architecture, issue.architecture) * in_backend),
            (Activity, same_activities as f32 / all_activities as f32),
            (OtherActivity, other_activity),
            (Options, shared_options / (all_options + 0.3)),
            (MessageAlone, same(log.message, issue.message) * flag(!has_stack(log) || !has_stack(issue))),
        ] {
            features[feature] = value;
        }
        // These suggest that the two took different paths through the compiler, and equal addresses prove that they did not.
        if features.has(RunAgrees) {
            for hint in [OptionsMissing, OtherCallers, LogUnshared] {
                features[hint] = 0.0;
            }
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
