//! Matches a whole log. The command line and the server both go through here.

use std::sync::Arc;

use kb_crash::{Compiler, Crash};
use kb_index::{Answer, Coverage, Error, Filter, KnowledgeBase, Verdict};
use rayon::prelude::*;

use crate::logs::Log;
use crate::online::Lookup;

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

impl Assessment {
    pub fn offline(knowledge: &KnowledgeBase, crash: &Crash, filter: &Filter, limit: usize) -> Result<Self, Error> {
        let answer = knowledge.answer(crash, filter, limit)?;
        Ok(Self { answer, compiler: crash.compiler, starter_issues: knowledge.starter_issues(), online: None })
    }

    /// Whoever asks for `--online` does not trust the store alone, so the lookup decides between `new` and `unsure`.
    pub fn with_lookup(mut self, lookup: Lookup) -> Self {
        self.online = Some(Arc::new(lookup));
        if self.answer.has_nothing_close() {
            self.answer.verdict = if self.is_partial() { Verdict::Unsure } else { Verdict::New };
        }
        self
    }

    /// GitHub's search answered in full.
    pub fn has_searched_tracker(&self) -> bool {
        self.online.as_ref().is_some_and(|lookup| lookup.trouble.is_none())
    }

    /// Issues that the user would expect to have been searched may not have been.
    pub fn is_partial(&self) -> bool {
        self.online.as_ref().map_or(self.answer.coverage != Coverage::Whole, |lookup| !lookup.is_conclusive())
    }

    /// What holds the matches' issues. `stored` is what was asked.
    pub fn knowledge<'a>(&'a self, stored: &'a KnowledgeBase) -> &'a KnowledgeBase {
        self.online.as_ref().and_then(|lookup| lookup.joined.as_ref()).unwrap_or(stored)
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
