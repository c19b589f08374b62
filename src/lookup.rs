//! Matches a whole log. The command line and the server both go through here.

use std::sync::Arc;

use kb_crash::Crash;
use kb_index::{Answer, Error, Filter, KnowledgeBase, Verdict};
use rayon::prelude::*;

use crate::logs::Log;
use crate::online::Lookup;

/// An answer, and what it rests on.
#[derive(Clone)]
pub struct Assessment {
    pub answer: Answer,
    /// The size of the starter set, if the store has no tracker's issues.
    pub starter_alone: Option<u64>,
    pub online: Option<Arc<Lookup>>,
}

/// How much of the tracker an answer has seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The starter set alone, which has this many issues.
    Starter(u64),
    Store,
    /// GitHub's search answered in full.
    Tracker,
}

impl Assessment {
    pub fn offline(knowledge: &KnowledgeBase, crash: &Crash, filter: &Filter, limit: usize) -> Result<Self, Error> {
        let answer = knowledge.answer(crash, filter, limit)?;
        Ok(Self { answer, starter_alone: starter_alone(knowledge)?, online: None })
    }

    pub fn coverage(&self) -> Coverage {
        match (&self.online, self.starter_alone) {
            (Some(lookup), _) if lookup.trouble.is_none() => Coverage::Tracker,
            (_, Some(issues)) => Coverage::Starter(issues),
            (_, None) => Coverage::Store,
        }
    }

    /// Issues that the user would expect to have been searched were not.
    pub fn is_partial(&self) -> bool {
        match self.coverage() {
            Coverage::Starter(_) => true,
            Coverage::Store => self.online.is_some(),
            Coverage::Tracker => false,
        }
    }

    /// Nothing close was found, and that shows little.
    pub fn is_unsure(&self) -> bool {
        self.answer.verdict == Verdict::New && self.is_partial()
    }

    /// What holds the matches' issues. `stored` is what was asked.
    pub fn knowledge<'a>(&'a self, stored: &'a KnowledgeBase) -> &'a KnowledgeBase {
        self.online.as_ref().and_then(|lookup| lookup.joined.as_ref()).unwrap_or(stored)
    }
}

pub fn starter_alone(knowledge: &KnowledgeBase) -> Result<Option<u64>, Error> {
    Ok(knowledge.lacks_tracker()?.then(|| knowledge.starter_issues()).flatten())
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
