//! Issues that were fetched for one crash. They are matched as if they were in the store, which stays as it is.

use std::collections::BTreeMap;

use kb_crash::Crash;
use kb_matcher::{Term, words};

use crate::derived::document::{searched_clues, searched_texts};
use crate::match_record::Record;
use crate::memory::MemoryIndex;
use crate::records::{Issue, IssueId, Note, Place, Sighting};

/// The hits of an online search, each joined with what the store has of that issue.
#[derive(Default)]
pub struct Fetched {
    /// By `IssueId::key`, which breaks ties among candidates as it does in the store's index.
    issues: BTreeMap<u64, Indexed>,
    pub(crate) index: MemoryIndex<'static>,
}

struct Indexed {
    issue: Issue,
    record: Record,
    terms: Vec<Term>,
}

impl Fetched {
    /// Whether it has no issue.
    pub fn is_empty(&self) -> bool {
        self.issues.is_empty()
    }

    /// The crash of this sighting of an issue, if that is one of these.
    pub fn crash(&self, id: &IssueId, sighting: &Sighting) -> Option<Crash> {
        self.issues.get(&id.key()).filter(|_| sighting.place != Place::Starter)?.issue.crash_of(sighting)
    }

    /// Adds these issues, or replaces them.
    pub(crate) fn extend(&mut self, issues: Vec<(Issue, Vec<Note>)>) {
        for (issue, notes) in issues {
            let crashes = issue.distinct_crashes();
            let mut terms: Vec<Term> = searched_clues(&issue, &crashes).into_iter().map(Term::Clue).collect();
            terms.extend(searched_texts(&issue, &notes, &crashes).iter().flat_map(|text| words(text)).map(Term::Word));
            terms.extend(words(&issue.summary.title).map(Term::TitleWord));
            let record = Record::new(&issue, crashes.distinct);
            self.issues.insert(issue.summary.id.key(), Indexed { issue, record, terms });
        }
        self.index = MemoryIndex::new(self.issues.values().map(|one| (&one.record, &one.terms[..])));
    }
}
