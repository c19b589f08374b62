//! Matches a whole log. The command line and the server both go through here.

use std::sync::Arc;

use kb_crash::{Compiler, Crash};
use kb_index::{Answer, Error, Filter, KnowledgeBase, Verdict};
use rayon::prelude::*;

use crate::logs::Log;
use crate::online::Lookup;

/// An answer, and what it rests on.
#[derive(Clone)]
pub struct Assessment {
    pub answer: Answer,
    /// What was there to search without going online.
    pub stored: Coverage,
    pub online: Option<Arc<Lookup>>,
}

/// How much of the tracker an answer has seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The starter set alone, which has this many issues.
    Starter(u64),
    /// Nothing of this compiler's tracker, for which there is no starter set.
    Nothing(Compiler),
    Store,
    /// GitHub's search answered in full.
    Tracker,
}

impl Assessment {
    pub fn offline(knowledge: &KnowledgeBase, crash: &Crash, filter: &Filter, limit: usize) -> Result<Self, Error> {
        let answer = knowledge.answer(crash, filter, limit)?;
        Ok(Self { answer, stored: Coverage::stored(knowledge, crash.compiler)?, online: None })
    }

    pub fn coverage(&self) -> Coverage {
        if self.online.as_ref().is_some_and(|lookup| lookup.trouble.is_none()) {
            Coverage::Tracker
        } else {
            self.stored
        }
    }

    /// Issues that the user would expect to have been searched were not.
    pub fn is_partial(&self) -> bool {
        match self.coverage() {
            Coverage::Starter(_) | Coverage::Nothing(_) => true,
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

impl Coverage {
    pub fn stored(knowledge: &KnowledgeBase, compiler: Compiler) -> Result<Self, Error> {
        Ok(match compiler {
            _ if knowledge.has_tracker_of(compiler)? => Self::Store,
            Compiler::Llvm => knowledge.starter_issues().map_or(Self::Store, Self::Starter),
            other => Self::Nothing(other),
        })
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
