//! Matches a whole log. The command line and the server both go through here.

use std::sync::Arc;

use kb_crash::{Compiler, Crash, ForeignSign};
use kb_index::{Answer, Coverage, Error, Fetched, Filter, KnowledgeBase, Match};
use kb_matcher::Verdict;
use rayon::prelude::*;

use crate::logs::Log;

/// An answer, and what it rests on.
#[derive(Clone)]
pub struct Assessment {
    pub answer: Answer,
    /// Whose tracker the answer's coverage is of.
    pub compiler: Compiler,
    /// How many issues the starter set has, unless it is left out.
    pub starter_issues: Option<u64>,
    pub online: Option<Arc<Lookup>>,
}

/// What was asked online for one crash.
#[derive(Default)]
pub struct Lookup {
    pub repository: String,
    /// The terms of each search, and how many issues it found.
    pub searches: Vec<(String, Option<u64>)>,
    /// Why issues may be missing.
    pub trouble: Option<String>,
    /// Why some of the crash's words were not searched for.
    pub withheld_for: Option<ForeignSign>,
    /// Only issues in one state were wanted.
    pub is_filtered: bool,
    pub fetched: Fetched,
}

impl Lookup {
    /// Whether finding nothing close shows that there is nothing. No hit at all may only be how GitHub splits words.
    fn is_conclusive(&self) -> bool {
        self.trouble.is_none() && self.withheld_for.is_none() && !self.fetched.is_empty() && !self.is_filtered
    }
}

impl Assessment {
    pub fn offline(knowledge: &KnowledgeBase, crash: &Crash, filter: &Filter, limit: usize) -> Result<Self, Error> {
        let answer = knowledge.answer(crash, filter, limit)?;
        Ok(Self { answer, compiler: crash.compiler, starter_issues: knowledge.starter_issues(), online: None })
    }

    /// Whoever asks for `--online` does not trust the store alone, so the lookup decides between `new` and `unsure`.
    pub fn online(
        knowledge: &KnowledgeBase,
        lookup: Arc<Lookup>,
        crash: &Crash,
        filter: &Filter,
        limit: usize,
    ) -> Result<Self, Error> {
        let mut answer = knowledge.answer_with(&lookup.fetched, crash, filter, limit)?;
        if answer.has_nothing_close() {
            answer.verdict = if lookup.is_conclusive() { Verdict::New } else { Verdict::Unsure };
        }
        Ok(Self { answer, compiler: crash.compiler, starter_issues: knowledge.starter_issues(), online: Some(lookup) })
    }

    /// GitHub's search answered in full.
    pub fn has_searched_tracker(&self) -> bool {
        self.online.as_ref().is_some_and(|lookup| lookup.trouble.is_none())
    }

    /// Issues that the user would expect to have been searched may not have been.
    pub fn is_partial(&self) -> bool {
        self.online.as_ref().map_or(self.answer.coverage != Coverage::Whole, |lookup| !lookup.is_conclusive())
    }

    /// The issue's crash that matched. `knowledge` is what was asked.
    pub fn matched_crash(&self, knowledge: &KnowledgeBase, found: &Match) -> Result<Option<Crash>, Error> {
        match self.online.as_ref().and_then(|lookup| lookup.fetched.crash(&found.seen_in, found.sighting.as_ref()?)) {
            None => knowledge.matched_crash(found),
            fetched => Ok(fetched),
        }
    }
}

/// The offline assessment of each of the log's crashes. One that repeats is looked up once.
pub fn assess(knowledge: &KnowledgeBase, log: &Log, filter: &Filter, limit: usize) -> Result<Vec<Assessment>, Error> {
    let assess = |one: &Distinct| Assessment::offline(knowledge, &log.crashes()[one.index], filter, limit);
    let assessed: Result<Vec<_>, _> = match &distinct(log)[..] {
        [only] => assess(only).map(|assessment| vec![assessment]),
        all => all.par_iter().map(assess).collect(),
    };
    assessed.map(|assessed| with_repeats(log, &assessed))
}

/// From one assessment for each of the log's [`distinct`] crashes, one for each of its crashes.
pub fn with_repeats(log: &Log, assessed: &[Assessment]) -> Vec<Assessment> {
    let distinct = distinct(log);
    let assessment_of = |first: &usize| assessed[distinct.partition_point(|one| one.index < *first)].clone();
    log.first_occurrences().iter().map(assessment_of).collect()
}

/// A crash of a log that is no repeat of an earlier one.
#[derive(Clone, Copy)]
pub struct Distinct {
    /// Among all the log's crashes.
    pub index: usize,
    pub occurrences: usize,
}

pub fn distinct(log: &Log) -> Vec<Distinct> {
    let mut counts = std::collections::BTreeMap::new();
    for &first in log.first_occurrences() {
        *counts.entry(first).or_default() += 1;
    }
    counts.into_iter().map(|(index, occurrences)| Distinct { index, occurrences }).collect()
}
