//! The whole path from a crash to its verdict and matches.

use kb_crash::Crash;
use kb_matcher::{Doubt, Evidence, Finding, FixOutlook, Judgement, Placed, Progress, Query, RunSummary, Verdict};

use super::candidates::Candidates;
use super::pattern::Pattern;
use crate::error::Result;
use crate::{Coverage, Fetched, Filter, IssueId, KnowledgeBase, Note, Place, Sighting, Summary, starter};

/// What kb makes of one crash.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Whether the first match is its bug.
    pub verdict: Verdict,
    /// The nearest issues, best first, under any verdict.
    pub matches: Vec<Match>,
    /// The issues that show the crash. `None` unless it, or at least its message, has likely been seen.
    pub pattern: Option<Pattern>,
    /// How much of the tracker was searched. Unless it is all, the verdict is never [`Verdict::New`].
    pub coverage: Coverage,
    worth_reading: usize,
}

/// An issue that may be a crash's bug.
#[derive(Clone, Debug)]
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
    pub runs: Vec<RunSummary>,
    /// What agrees and what differs.
    pub evidence: Evidence,
    /// Whether the crashed compiler can hold the issue's fix.
    pub outlook: Option<FixOutlook>,
    /// It is more likely right than wrong, so its fix is worth telling of.
    pub is_likely: bool,
    /// A sentence of the thread that names an option as a way round the bug. Nobody has checked it.
    pub workaround: Option<String>,
    /// Notes on the issue and on its duplicates.
    pub notes: Vec<Note>,
}

impl Match {
    /// Whether the issue was closed in favour of another, which is not at hand or not even named.
    pub fn is_closed_duplicate(&self) -> bool {
        self.issue.status.progress() == Progress::Duplicate
    }

    /// The issue at which the bug is dealt with, as far as that is known.
    pub fn live_id(&self) -> &IssueId {
        self.issue.status.duplicate_of.as_ref().filter(|_| self.is_closed_duplicate()).unwrap_or(&self.issue.id)
    }
}

impl Answer {
    /// No answer has more matches, whatever limit is asked for.
    pub const MAX_MATCHES: usize = 1000;

    /// Lowers the chance of each match that the user's own input speaks against, and drops its advice. `own` are that input's runs
    /// on later releases; a crash among them is the same crash.
    pub fn weigh_own_runs(&mut self, own: &[RunSummary]) {
        for (place, found) in self.matches.iter_mut().enumerate() {
            let Some(doubt) = Doubt::from_own_runs(own, &found.runs, found.outlook) else { continue };
            found.evidence.findings.push(Finding::Doubt(doubt));
            (found.score, found.outlook, found.is_likely) = (Doubt::lowered(found.score), None, false);
            if place == 0 && self.verdict == Verdict::Known {
                self.verdict = Verdict::Related;
            }
        }
        self.matches[..self.worth_reading].sort_by(|a, b| b.score.total_cmp(&a.score));
    }

    /// The first match, if the verdict is [`Verdict::Known`].
    pub fn known(&self) -> Option<&Match> {
        self.matches.first().filter(|_| self.verdict == Verdict::Known)
    }

    /// Whether the verdict is [`Verdict::New`] or [`Verdict::Unsure`].
    pub fn has_nothing_close(&self) -> bool {
        matches!(self.verdict, Verdict::New | Verdict::Unsure)
    }

    /// The matches that are likely enough to be worth reading. There are none under [`Verdict::New`].
    pub fn worth_reading(&self) -> &[Match] {
        &self.matches[..self.worth_reading]
    }

    /// The matches that are worth reading, and then the others that are of the crash's pattern.
    pub fn close_matches(&self) -> impl Iterator<Item = &Match> {
        let (likely, others) = self.matches.split_at(self.worth_reading);
        let is_of_pattern =
            |found: &&Match| self.pattern.iter().any(|pattern| pattern.separate.contains(&found.issue.id));
        likely.iter().chain(others.iter().filter(is_of_pattern))
    }
}

impl KnowledgeBase {
    /// The verdict on `crash`, and up to `limit` matches. The verdict does not depend on `limit`.
    pub fn answer(&self, crash: &Crash, filter: &Filter, limit: usize) -> Result<Answer> {
        self.answer_with(&Fetched::default(), crash, filter, limit)
    }

    /// Like [`Self::answer`], as if the store had the `fetched` issues too.
    pub fn answer_with(&self, fetched: &Fetched, crash: &Crash, filter: &Filter, limit: usize) -> Result<Answer> {
        let coverage = self.coverage(crash.compiler, filter)?;
        self.with_corpus(fetched, |corpus| {
            let query = Query::new(crash, corpus)?;
            let query =
                if coverage == Coverage::Whole || !fetched.is_empty() { query.of_whole_tracker() } else { query };
            let count = limit.clamp(Judgement::DECIDING, Answer::MAX_MATCHES);
            let Candidates { measured, issues, deciding, .. } = Candidates::find(corpus, &query, filter, count)?;
            let Judgement { verdict, matches: placed, pattern, worth_reading } =
                kb_matcher::judge(&query, &measured, deciding, limit);
            // The hits of a search cannot say how common a message is.
            let spread = |message| if fetched.is_empty() { corpus.spread(message) } else { Ok(None) };
            let mut matches = Vec::new();
            for (placed, mut evidence) in placed.iter().zip(Placed::evidence(&placed, crash, spread)?) {
                let (record, head) = (&issues[placed.candidate].record, issues[placed.candidate].head());
                query.name_title_words(&mut evidence, &record.summary.title);
                let duplicates: Vec<IssueId> =
                    corpus.duplicates(head)?.iter().map(|duplicate| duplicate.summary.id.clone()).collect();
                matches.push(Match {
                    issue: head.summary.clone(),
                    score: placed.chance,
                    seen_in: record.summary.id.clone(),
                    sighting: record.sightings.get(placed.sighting).cloned(),
                    is_same_crash: placed.is_same_crash(&query),
                    runs: record.runs.clone(),
                    evidence,
                    outlook: placed.outlook,
                    is_likely: placed.is_likely(),
                    workaround: head.workaround.clone().or(record.workaround.clone()).filter(|_| placed.is_likely()),
                    notes: self.notes_on_all(std::iter::once(&head.summary.id).chain(&duplicates))?,
                    duplicates,
                });
            }
            Ok(Answer {
                verdict: if verdict == Verdict::New && coverage != Coverage::Whole { Verdict::Unsure } else { verdict },
                coverage,
                matches,
                pattern: pattern.map(|pattern| Pattern::of(&pattern, &issues, corpus)).transpose()?,
                worth_reading,
            })
        })
    }

    /// The issue's crash that matched. This loads and reads the issue's text.
    pub fn matched_crash(&self, found: &Match) -> Result<Option<Crash>> {
        let Some(sighting) = &found.sighting else { return Ok(None) };
        let issue = if sighting.place == Place::Starter {
            starter::find(found.seen_in.as_str())
        } else {
            self.issue(&found.seen_in)?
        };
        Ok(issue.and_then(|issue| issue.crash_of(sighting)))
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

        let base = KnowledgeBase::open(folder.path(), crate::StarterSet::LeftOut, &|| ()).unwrap();
        writer.add_note(id, "Use -O1".to_owned()).unwrap();
        let answer = base.answer(&kb_crash::read(log).crashes[0], &Filter::default(), 1).unwrap();
        assert_eq!(Vec::from_iter(answer.matches[0].notes.iter().map(|note| note.text.as_str())), ["Use -O1"]);
    }
}
