//! Matches a whole log. The command line and the server both go through here.

use kb_index::{Answer, Error, Filter, KnowledgeBase};
use rayon::prelude::*;

use crate::logs::Log;

/// The answer for each of the log's crashes. One that repeats is looked up once.
pub fn answers(knowledge: &KnowledgeBase, log: &Log, filter: &Filter, limit: usize) -> Result<Vec<Answer>, Error> {
    let firsts = log.first_occurrences();
    let answer = |(index, crash)| (firsts[index] == index).then(|| knowledge.answer(crash, filter, limit)).transpose();
    let answers: Result<Vec<Option<Answer>>, Error> = match log.crashes() {
        [only] => answer((0, only)).map(|answer| vec![answer]),
        all => all.par_iter().enumerate().map(answer).collect(),
    };
    answers.map(|answers| firsts.iter().filter_map(|&first| answers[first].clone()).collect())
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
