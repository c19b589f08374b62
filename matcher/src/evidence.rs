//! What two crashes share and where they part, as values. Their sentences are the caller's to make.

use kb_crash::Crash;

use crate::features::{Feature, Features};
use crate::profile::Profile;
use crate::same::{self, Sameness};
use crate::stacks::Agreement;
use crate::verdict::Doubt;
use crate::weights::{Model, WEIGHTS};

/// Why a match is where it is.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// What agrees and what differs, the message first.
    pub findings: Vec<Finding>,
    /// Innermost first.
    pub shared_frames: Vec<String>,
    /// Each measure's share of the score, largest first. The sizes sum to 1; those against are negative.
    pub shares: Vec<(&'static str, f32)>,
}

/// One thing that the log and the issue share, or in which they differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// Both have one message.
    SameMessage {
        /// What sort it is.
        kind: MessageKind,
        /// Many unrelated callers raise it.
        is_generic: bool,
        /// How many issues have it.
        spread: Option<Spread>,
    },
    /// Their messages have most words in common.
    SimilarMessage(MessageKind),
    /// The issue has this message instead.
    OtherMessage(MessageKind, String),
    /// The issue has this message, and the log has none.
    MessageOnlyInIssue(MessageKind, String),
    /// The log has a message, and the issue has none.
    MessageOnlyInLog(MessageKind),
    /// Both crash in one pass.
    SamePass,
    /// The issue crashes in this pass instead.
    OtherPass(String),
    /// Their stacks have functions in common.
    SharedFrames {
        /// The innermost of them.
        first: String,
        /// How many there are.
        shared: usize,
        /// How many of them are the log's top frames, with no other between.
        from_top: usize,
        /// How many functions the log names.
        named: usize,
    },
    /// The issue crashes in this function, which the log should have shown.
    OtherTopFrame(String),
    /// The log names functions, and the issue does not.
    NoFramesInIssue,
    /// Both ran the same machine code to the same place.
    SameAddresses,
    /// One message, about other types or, in rustc, raised in another file.
    OtherTypes,
    /// A backend ran for another architecture.
    OtherTarget,
    /// Another program crashed.
    OtherTool,
    /// The issue has no log to compare.
    NoCrashInIssue,
    /// The issue's title has these rare words of the log, the most telling first.
    WordsInTitle(Vec<String>),
    /// Nothing agrees but some words.
    WordsInText,
    /// This holds the chance below `known`.
    Doubt(Doubt),
}

/// What sort of message a crash has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageKind {
    /// A failed assertion.
    Assertion,
    /// A verifier's complaint.
    Complaint,
    /// Any other.
    Other,
}

/// How common a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    /// The issues that have it.
    pub issues: u32,
    /// The issues that could.
    pub issues_with_crash: u32,
}

/// Two logs set against each other.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// Whether they show one crash.
    pub sameness: Sameness,
    /// Why, with the first as the log and the second as the issue.
    pub evidence: Evidence,
}

/// Compares two crashes, from the same compiler or from different releases. Their order does not
/// change the [`Sameness`].
pub fn compare(first: &Crash, second: &Crash) -> Comparison {
    let ((a, names), b) = (Profile::with_names(first), Profile::of(second));
    Comparison {
        sameness: same::sameness(&a, &b),
        evidence: Evidence::new(&a, &names, Some(&b), &Features::evenly(&a, &b), &WEIGHTS.same, None),
    }
}

impl Finding {
    /// Whether it speaks for the match.
    pub fn agrees(&self) -> bool {
        use Finding::*;
        matches!(
            self,
            SameMessage { .. }
                | SimilarMessage(_)
                | SamePass
                | SharedFrames { .. }
                | SameAddresses
                | WordsInTitle(_)
                | WordsInText
        )
    }
}

impl MessageKind {
    fn of(profile: &Profile) -> Self {
        if profile.from_verifier {
            Self::Complaint
        } else if profile.is_assertion {
            Self::Assertion
        } else {
            Self::Other
        }
    }
}

impl Evidence {
    pub(crate) fn new(
        ours: &Profile,
        names: &[Option<&str>],
        theirs: Option<&Profile>,
        features: &Features,
        model: &Model,
        spread: Option<Spread>,
    ) -> Self {
        let mut evidence = Self { shares: shares(features, model), ..Self::default() };
        match theirs {
            Some(theirs) => evidence.compare(ours, names, theirs, features, spread),
            None => evidence.findings.push(Finding::NoCrashInIssue),
        }
        let has_words = features.has(Feature::Words) || features.has(Feature::OptionWords);
        if features.has_telling_title() {
            evidence.findings.push(Finding::WordsInTitle(Vec::new()));
        } else if has_words && !evidence.findings.iter().any(Finding::agrees) {
            evidence.findings.push(Finding::WordsInText);
        }
        evidence
    }

    fn compare(
        &mut self,
        ours: &Profile,
        names: &[Option<&str>],
        theirs: &Profile,
        features: &Features,
        spread: Option<Spread>,
    ) {
        self.findings.extend(about_messages(ours, theirs, features, spread));
        self.findings.extend(match &theirs.pass_name {
            Some(_) if ours.pass == theirs.pass => Some(Finding::SamePass),
            Some(name) if features.has(Feature::OtherPass) => Some(Finding::OtherPass(name.clone())),
            _ => None,
        });

        let is_machinery = ours.ends_in_machinery() || theirs.ends_in_machinery();
        let stack = if is_machinery { Agreement::default() } else { Agreement::evenly(ours, theirs) };
        self.shared_frames = stack.pairs.iter().filter_map(|pair| names[pair.ours]).map(str::to_owned).collect();
        self.findings.extend(self.shared_frames.first().map(|first| Finding::SharedFrames {
            first: first.clone(),
            shared: self.shared_frames.len(),
            from_top:
                names.iter().flatten().zip(&self.shared_frames).take_while(|(name, shared)| *name == shared).count(),
            named: ours.named_frames(),
        }));
        self.findings.extend(match &theirs.top_name {
            Some(name) if stack.theirs.unexplained >= 0.5 => Some(Finding::OtherTopFrame(name.clone())),
            None if ours.named_frames() > 0 && !is_machinery => Some(Finding::NoFramesInIssue),
            _ => None,
        });
        let plain = [
            (Feature::SameBinary, Finding::SameAddresses),
            (Feature::OtherDetail, Finding::OtherTypes),
            (Feature::OtherTarget, Finding::OtherTarget),
            (Feature::OtherTool, Finding::OtherTool),
        ];
        self.findings
            .extend(plain.into_iter().filter_map(|(feature, finding)| features.has(feature).then_some(finding)));
    }
}

fn about_messages(ours: &Profile, theirs: &Profile, features: &Features, spread: Option<Spread>) -> Option<Finding> {
    let (our_kind, their_kind) = (MessageKind::of(ours), MessageKind::of(theirs));
    Some(match (&ours.message_text, theirs.message_text.clone()) {
        (Some(_), Some(_)) if ours.message == theirs.message => {
            Finding::SameMessage { kind: our_kind, is_generic: ours.is_generic && !ours.from_verifier, spread }
        }
        (Some(_), Some(_)) if !features.has_contradicting_message() && !ours.has_other_opcode(theirs) => {
            Finding::SimilarMessage(our_kind)
        }
        (Some(_), Some(text)) => Finding::OtherMessage(their_kind, text),
        (None, Some(text)) => Finding::MessageOnlyInIssue(their_kind, text),
        (Some(_), None) => Finding::MessageOnlyInLog(our_kind),
        (None, None) => return None,
    })
}

fn shares(features: &Features, model: &Model) -> Vec<(&'static str, f32)> {
    let pieces = model
        .used
        .iter()
        // These are the same for every candidate.
        .filter(|feature| ![Feature::Bias, Feature::LogRarity].contains(feature))
        .map(|&feature| (feature.name(), features[feature] * model.weights[feature]));
    let mut shares: Vec<_> = pieces.filter(|(_, value)| value.abs() > 1e-3).collect();
    let total: f32 = shares.iter().map(|(_, value)| value.abs()).sum();
    shares.iter_mut().for_each(|(_, value)| *value /= total);
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}
