//! The whole path from a crash to its verdict and matches.

use kb_crash::Crash;
use kb_matcher::{Finding, FixOutlook, Judgement, Placed, Query, Trial, TrialResult, Verdict};
use serde::{Deserialize, Serialize};

use super::Corpus;
use super::candidates::{Candidates, Proposed};
use super::filter::Filter;
use crate::derived::Record;
use crate::error::Result;
use crate::starter::Starter;
use crate::{Coverage, Evidence, IssueId, KnowledgeBase, Note, Outcome, Place, Run, Sighting, Summary};

/// What kb makes of one crash.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// Whether the first match is its bug.
    pub verdict: Verdict,
    /// The nearest issues, best first, under any verdict.
    pub matches: Vec<Match>,
    /// Separate issues that all show the first match's crash; empty if it is that issue's alone.
    pub shared_by: Vec<IssueId>,
    /// How much of the tracker was searched. Unless it is all, the verdict is never [`Verdict::New`].
    pub coverage: Coverage,
}

/// An issue that may be a crash's bug.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Match {
    /// The issue, or the one that it was closed as a duplicate of.
    pub issue: Summary,
    /// The chance that it is the right issue.
    pub score: f32,
    /// Issues that the tracker folded into this one.
    pub duplicates: Vec<IssueId>,
    /// The issue that shows the matching crash: this one, or one of its duplicates.
    pub seen_in: IssueId,
    /// Which of that issue's crashes counted. `None` if it shows none.
    pub sighting: Option<Sighting>,
    /// Whether that crash is the same as the one that was looked up, which separate bugs' may be.
    pub is_same_crash: bool,
    /// How that issue's reproducer fared, newest compiler first.
    pub runs: Vec<Replayed>,
    /// What agrees and what differs.
    pub evidence: Evidence,
    /// Whether the crashed compiler can hold the issue's fix.
    pub outlook: Option<FixOutlook>,
    /// Notes on the issue and on its duplicates.
    pub notes: Vec<Note>,
    /// The sighting's place among `seen_in`'s distinct crashes in the store, or among those in the starter set.
    crash: usize,
}

/// A [`Run`] in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replayed {
    /// Such as `clang`.
    pub tool: String,
    /// Such as `19.1.7`.
    pub version: Option<String>,
    /// How it ended.
    pub outcome: Outcome,
}

impl Replayed {
    pub(crate) fn of(run: &Run) -> Self {
        Self { tool: run.compiler.tool.clone(), version: run.compiler.version.clone(), outcome: run.outcome }
    }

    pub(super) fn trial(&self) -> Option<Trial> {
        let result = match self.outcome {
            Outcome::Crash => TrialResult::Crashed,
            Outcome::Clean => TrialResult::Compiled,
            Outcome::Error | Outcome::Timeout => TrialResult::Failed,
        };
        Some(Trial { major: self.version.as_deref()?.split('.').next()?.parse().ok()?, result })
    }
}

impl Answer {
    /// No answer has more matches, whatever limit is asked for.
    pub const MOST_MATCHES: usize = 1000;

    /// Whether the verdict is [`Verdict::New`] or [`Verdict::Unsure`].
    pub fn has_nothing_close(&self) -> bool {
        matches!(self.verdict, Verdict::New | Verdict::Unsure)
    }

    /// The matches that are likely enough to be worth reading. There are none under [`Verdict::New`].
    pub fn worth_reading(&self) -> &[Match] {
        &self.matches[..self.matches.partition_point(|found| found.score >= Judgement::least_related_chance())]
    }
}

impl KnowledgeBase {
    /// The verdict on `crash`, and up to `limit` matches. The verdict does not depend on `limit`.
    pub fn answer(&self, crash: &Crash, filter: &Filter, limit: usize) -> Result<Answer> {
        let coverage = self.coverage(crash.compiler, filter)?;
        self.matching(|snapshot, starter| {
            let corpus = self.corpus(snapshot, starter);
            let query = Query::new(crash, &corpus)?;
            let candidates =
                Candidates::find(corpus, &query, filter, limit.clamp(Judgement::DECIDING, Answer::MOST_MATCHES))?;
            let judgement = kb_matcher::judge(&query, &candidates.measured, candidates.deciding, limit);
            let evidence = Placed::evidence(&judgement.matches, crash, &corpus)?;
            let has_notes = self.has_notes()?;
            let describe = |(placed, evidence): (&Placed, _)| {
                self.describe(corpus, &query, placed, evidence, &candidates.issues[placed.candidate], has_notes)
            };
            Ok(Answer {
                verdict: match judgement.verdict {
                    Verdict::New if coverage != Coverage::Whole => Verdict::Unsure,
                    other => other,
                },
                coverage,
                matches: judgement.matches.iter().zip(evidence).map(describe).collect::<Result<_>>()?,
                shared_by: judgement
                    .shared_by
                    .iter()
                    .map(|&twin| candidates.issues[twin].head().summary.id.clone())
                    .collect(),
            })
        })
    }

    /// The issue's crash that matched. This loads and reads the issue's text.
    pub fn matched_crash(&self, found: &Match) -> Result<Option<Crash>> {
        if found.sighting.as_ref().is_none_or(|sighting| sighting.place != Place::Starter) {
            return self.distinct_crash(&found.seen_in, found.crash);
        }
        let distinct = Starter.issue(&found.seen_in).map(|issue| Record::crashes(&issue).distinct).unwrap_or_default();
        let mut runs = distinct.into_iter().filter(|distinct| distinct.sighting.place == Place::Replay);
        Ok(runs.nth(found.crash).map(|distinct| distinct.crash))
    }

    pub(super) fn distinct_crash(&self, id: &IssueId, index: usize) -> Result<Option<Crash>> {
        Ok(self
            .issue(id)?
            .and_then(|issue| Record::crashes(&issue).distinct.into_iter().nth(index))
            .map(|distinct| distinct.crash))
    }

    fn describe(
        &self,
        corpus: Corpus<'_>,
        query: &Query,
        placed: &Placed,
        mut evidence: kb_matcher::Evidence,
        issue: &Proposed,
        has_notes: bool,
    ) -> Result<Match> {
        let head = issue.head();
        let duplicates: Vec<IssueId> =
            corpus.snapshot.duplicates(head)?.into_iter().map(|duplicate| duplicate.id).collect();
        let notes = std::iter::once(&head.summary.id)
            .chain(&duplicates)
            .filter(|_| has_notes)
            .map(|id| self.notes(id))
            .collect::<Result<Vec<_>>>()?;
        let sightings = &issue.record.sightings;
        let first_built_in = sightings.iter().position(|sighting| sighting.place == Place::Starter);
        // A sample cannot say how common a message is.
        for finding in evidence.findings.iter_mut().filter(|_| corpus.sampled_from.is_some()) {
            if let Finding::SameMessage { spread, .. } = finding {
                *spread = None;
            }
        }
        Ok(Match {
            issue: head.summary.clone(),
            score: placed.chance,
            duplicates,
            seen_in: issue.record.summary.id.clone(),
            sighting: sightings.get(placed.sighting).cloned(),
            is_same_crash: placed.is_same_crash(query),
            runs: issue.record.runs.clone(),
            evidence: Evidence::new(evidence),
            outlook: placed.outlook,
            notes: notes.concat(),
            crash: placed.sighting - first_built_in.filter(|&first| first <= placed.sighting).unwrap_or(0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Origin, Report, Writer};

    #[test]
    fn an_answer_has_a_stores_first_note_although_it_came_after_opening() {
        let log = "opt: Loads.cpp:12: void llvm::hoist(llvm::Value *): Assertion `isSafeToHoist(V)' failed.\n";
        let (folder, id) = (tempfile::tempdir().unwrap(), IssueId::tracker("llvm/llvm-project", 1).unwrap());
        let mut report = Report::new(id.clone(), Origin::Json);
        report.body = Some(log.to_owned());
        let mut writer = Writer::open(folder.path(), "a test", &|_| ()).unwrap();
        writer.save(vec![report], None).and_then(|()| writer.publish()).unwrap();

        let base = KnowledgeBase::open(folder.path(), &|| ()).unwrap().without_starter();
        writer.add_note(id, "Use -O1".to_owned()).unwrap();
        let answer = base.answer(&kb_crash::read(log).crashes[0], &Filter::default(), 1).unwrap();
        assert_eq!(Vec::from_iter(answer.matches[0].notes.iter().map(|note| note.text.as_str())), ["Use -O1"]);
    }
}
