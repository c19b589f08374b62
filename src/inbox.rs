//! What a triager needs to decide on a likely duplicate. The command line and the server both go through here.

use kb_index::{Error, Issue, KnowledgeBase, Pair};
use kb_matcher::Evidence;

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

    /// Beside two issues, "the issue" could be either.
    pub fn differing(&self) -> Vec<String> {
        let differing = self.evidence.findings.iter().filter(|finding| !finding.agrees());
        differing.map(|finding| findings::sentence_about(self.pair.twin.id.as_str(), finding)).collect()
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
        let reasons: Vec<String> =
            findings::agreeing(&self.evidence).iter().map(|reason| markdown::code(reason)).collect();
        let mut comment = format!("This looks like a duplicate of {original}: {}.", reasons.join(", "));
        if self.pair.is_twin_fixed() {
            let fix = fix::url(twin).as_deref().and_then(markdown::web_url).map(|url| format!(" by <{url}>"));
            comment +=
                &format!(" That one was fixed{}. Does this still crash with a newer build?", fix.unwrap_or_default());
        }
        comment
    }
}
