//! Puts into words what two crashes share and where they part.

use kb_crash::Crash;

use super::features::{Feature, Features};
use super::rarity::Weighed;
use super::stacks::Agreement;
use super::weights::Model;
use crate::index::Profile;

/// Why a match is where it is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Evidence {
    pub agrees: Vec<String>,
    pub differs: Vec<String>,
    /// Innermost first.
    pub shared_frames: Vec<String>,
    /// Each piece's share of the score, largest first. The sizes sum to 1; those against are negative.
    pub shares: Vec<(&'static str, f32)>,
}

impl Evidence {
    /// `message_spread` is how many issues have the message, of how many with a crash.
    pub(super) fn new(
        crash: &Crash,
        theirs: Option<&Profile>,
        features: &Features,
        model: &Model,
        message_spread: Option<(u32, u32)>,
    ) -> Self {
        let mut evidence = Self { shares: shares(features, model), ..Self::default() };
        match theirs {
            Some(theirs) => evidence.compare(crash, theirs, features, message_spread),
            None => evidence.differs.push("the issue shows no crash log".to_owned()),
        }
        if features[Feature::TitleWords] > 0.4 {
            evidence.agrees.push("its title has rare words of the log".to_owned());
        } else if evidence.agrees.is_empty() && features[Feature::Words] + features[Feature::OptionWords] > 0.0 {
            evidence.agrees.push("some words in common".to_owned());
        }
        evidence
    }

    fn compare(&mut self, crash: &Crash, theirs: &Profile, features: &Features, message_spread: Option<(u32, u32)>) {
        let (ours, names) = Profile::of(crash);
        let holds = |feature| features[feature] > 0.0;
        let noun = |profile: &Profile| match (profile.from_verifier, profile.is_assertion) {
            (true, _) => "verifier complaint",
            (_, true) => "assertion",
            _ => "message",
        };
        match (&ours.message_text, &theirs.message_text) {
            (Some(_), Some(_)) if ours.message == theirs.message => {
                let generic = if ours.is_generic && !ours.from_verifier { "generic " } else { "" };
                let spread =
                    message_spread.map(|(holders, all)| format!(" (in {holders} of {all} issues with a crash)"));
                self.agrees.push(format!("same {generic}{}{}", noun(&ours), spread.unwrap_or_default()));
            }
            (Some(_), Some(_)) if features[Feature::OtherMessage] < 0.6 => {
                self.agrees.push(format!("similar {}", noun(&ours)))
            }
            (Some(_), Some(text)) => self.differs.push(format!("another {}: {text}", noun(theirs))),
            (None, Some(text)) if theirs.is_assertion => {
                self.differs.push(format!("the issue's build asserts: {text}"))
            }
            (None, Some(text)) => self.differs.push(format!("the issue has a {}: {text}", noun(theirs))),
            (Some(_), None) => self.differs.push(format!("the issue shows no {}", noun(&ours))),
            (None, None) => {}
        }
        match &theirs.pass_name {
            Some(_) if ours.pass == theirs.pass => self.agrees.push("same pass".to_owned()),
            Some(name) if holds(Feature::OtherPass) => self.differs.push(format!("another pass: {name}")),
            _ => {}
        }

        let stack = Agreement::of(&Weighed::evenly(&ours), &Weighed::evenly(theirs));
        self.shared_frames = stack.pairs.iter().filter_map(|&(slot, _)| names[slot]).map(str::to_owned).collect();
        let from_top =
            names.iter().flatten().zip(&self.shared_frames).take_while(|(name, shared)| *name == shared).count();
        match (self.shared_frames.as_slice(), from_top) {
            ([], _) => {}
            ([only], 1) => self.agrees.push(format!("same top frame {only}")),
            ([only], _) => self.agrees.push(format!("one shared frame, {only}")),
            ([first, ..], 2..) => self.agrees.push(format!("top {from_top} named frames agree, from {first}")),
            (all @ [first, ..], _) => {
                self.agrees.push(format!("{} of {} named frames agree, from {first}", all.len(), ours.named_slots()))
            }
        }
        match &theirs.top_name {
            Some(name) if stack.theirs.unexplained >= 0.5 => self.differs.push(format!("the issue crashes in {name}")),
            None if ours.named_slots() > 0 => self.differs.push("the issue names no frames".to_owned()),
            _ => {}
        }
        if holds(Feature::SameBinary) {
            self.agrees.push("same addresses in the same binary".to_owned());
        }
        for (feature, text) in [
            (Feature::OtherDetail, "other types"),
            (Feature::OtherTarget, "another target"),
            (Feature::OtherTool, "another tool"),
        ] {
            if holds(feature) {
                self.differs.push(text.to_owned());
            }
        }
    }
}

fn shares(features: &Features, model: &Model) -> Vec<(&'static str, f32)> {
    let pieces = model
        .used
        .iter()
        .filter(|&&feature| feature != Feature::Bias)
        .map(|&feature| (feature.name(), features[feature] * model.weights[feature]));
    let mut shares: Vec<_> = pieces.filter(|(_, value)| value.abs() > 1e-3).collect();
    let total: f32 = shares.iter().map(|(_, value)| value.abs()).sum();
    shares.iter_mut().for_each(|(_, value)| *value /= total);
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}
