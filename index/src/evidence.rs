//! The matcher's evidence in the shape that this crate has always given it.

use kb_crash::Crash;
use kb_matcher::{Finding, Sameness};

/// Why a match is where it is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Evidence {
    /// What agrees and what differs. The `kb` crate puts these into sentences.
    pub findings: Vec<Finding>,
    /// A label for each finding that speaks for the match, such as `same pass`.
    pub agrees: Vec<String>,
    /// A label for each finding that speaks against it.
    pub differs: Vec<String>,
    /// Innermost first.
    pub shared_frames: Vec<String>,
    /// Each piece's share of the score, largest first. The sizes sum to 1; those against are negative.
    pub shares: Vec<(&'static str, f32)>,
}

/// Two logs set against each other.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// They show one crash.
    pub is_same: bool,
    /// One of the logs says too little to tell.
    pub is_thin: bool,
    /// Why.
    pub evidence: Evidence,
}

/// Compares two crashes, from the same compiler or from different releases. Symmetric.
pub fn compare(first: &Crash, second: &Crash) -> Comparison {
    let kb_matcher::Comparison { sameness, evidence, .. } = kb_matcher::compare(first, second);
    Comparison {
        is_same: sameness.is_same(),
        is_thin: sameness == Sameness::CannotTell,
        evidence: Evidence::new(evidence),
    }
}

impl Evidence {
    pub(crate) fn new(kb_matcher::Evidence { findings, shared_frames, shares, .. }: kb_matcher::Evidence) -> Self {
        let labels = |agrees: bool| findings.iter().filter(|finding| finding.agrees() == agrees).map(label).collect();
        Self { agrees: labels(true), differs: labels(false), findings, shared_frames, shares }
    }
}

/// The variant's name in lower-case words, so that a new finding needs nothing here.
fn label(finding: &Finding) -> String {
    let name = format!("{finding:?}");
    let spaced =
        |letter: char| letter.is_ascii_uppercase().then_some(' ').into_iter().chain([letter.to_ascii_lowercase()]);
    name.chars().take_while(char::is_ascii_alphabetic).flat_map(spaced).skip(1).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_finding_has_a_label() {
        let crash = |message: &str| kb_crash::read(&format!("LLVM ERROR: {message}\n")).crashes.remove(0);
        assert_eq!(super::compare(&crash("too wide"), &crash("too wide")).evidence.agrees, ["same message"]);
        assert_eq!(super::compare(&crash("too wide"), &crash("no room")).evidence.differs, ["other message"]);
    }
}
