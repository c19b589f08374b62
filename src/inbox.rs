//! What a triager needs to decide on a likely duplicate. The command line and the server both go through here.

use std::sync::LazyLock;

use kb_index::{Error, Issue, KnowledgeBase, Pair};
use kb_matcher::{Doubt, Evidence, Finding};
use regex::Regex;

use crate::output::{findings, fix, markdown, prose, replay};

/// Below this, a pair is more likely two bugs than one.
pub const MIN_CHANCE: f32 = 0.5;

/// A note on the issues that no date can select, if there are any.
pub fn undated(knowledge: &KnowledgeBase) -> Result<Option<String>, Error> {
    let count = knowledge.search("is:crash -created:*..*", 0, 1)?.total as u64;
    Ok((count > 0).then(|| format!("left out: {} with a crash but no date", prose::count(count, "issue"))))
}

pub struct ExplainedPair<'a> {
    pub pair: &'a Pair,
    pub evidence: Evidence,
    /// The one to close and the one to keep, with their runs.
    pub issues: Vec<Issue>,
}

impl<'a> ExplainedPair<'a> {
    pub fn new(pair: &'a Pair, knowledge: &KnowledgeBase) -> Result<Self, Error> {
        let issues = [&pair.issue.id, &pair.twin.id].into_iter().filter_map(|id| knowledge.issue(id).transpose());
        Ok(Self { pair, evidence: knowledge.pair_evidence(pair)?, issues: issues.collect::<Result<_, _>>()? })
    }

    pub fn agreeing(&self) -> Vec<String> {
        self.sentences(true)
    }

    pub fn differing(&self) -> Vec<String> {
        self.sentences(false)
    }

    /// Here there are two issues, and no log or compiler of the reader's. Addresses mean nothing to a tracker's readers.
    fn sentences(&self, agreeing: bool) -> Vec<String> {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b0x[0-9a-f]{6,}").expect("a fixed pattern"));
        let (issue, twin) = (&self.pair.issue.id, &self.pair.twin.id);
        let names_frames = self.evidence.findings.iter().any(|finding| matches!(finding, Finding::SharedFrames { .. }));
        let sentence = |finding: &Finding| match finding {
            Finding::SameAddresses => (!names_frames).then(|| "same stack in the same build".to_owned()),
            Finding::WordsInTitle(_) => {
                Some(findings::sentence(finding).replacen("its title", &format!("the title of {twin}"), 1))
            }
            Finding::Doubt(Doubt::AlreadyFixed) => {
                Some(format!("unsure, because {twin} was closed before the compiler of {issue} was made"))
            }
            _ => Some(ADDRESS.replace_all(&findings::sentence_about(twin.as_str(), finding), "0x…").into_owned()),
        };
        self.evidence.findings.iter().filter(|finding| finding.agrees() == agreeing).filter_map(sentence).collect()
    }

    /// A line for each thing that either's reproducer was seen to do.
    pub fn runs(&self) -> Vec<String> {
        let lines = |issue: &'_ Issue| {
            let id = issue.summary.id.clone();
            replay::runs_by_conclusion(issue).into_iter().map(move |line| format!("{id} with {line}"))
        };
        self.issues.iter().flat_map(lines).collect()
    }

    /// Markdown for the issue that would be closed. It mentions nobody, and does not mark it as a duplicate.
    pub fn comment(&self) -> String {
        let Pair { issue, twin, .. } = self.pair;
        let original = match twin.id.number().filter(|_| twin.id.repository() == issue.id.repository()) {
            Some(number) => format!("#{number}"),
            None => markdown::link(twin),
        };
        let reasons: Vec<String> = self.agreeing().iter().map(|reason| markdown::code(reason)).collect();
        let mut comment = format!("This looks like a duplicate of {original}: {}.", reasons.join(", "));
        if self.pair.is_twin_fixed() {
            let fix = fix::url(twin).as_deref().and_then(markdown::web_url).map(|url| format!(" by <{url}>"));
            comment +=
                &format!(" That one was fixed{}. Does this still crash with a newer build?", fix.unwrap_or_default());
        }
        comment
    }
}
