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

/// The index of each crash that is no repeat, with how often it occurs.
pub fn distinct(log: &Log) -> Vec<(usize, usize)> {
    let mut counts = std::collections::BTreeMap::new();
    for first in log.first_occurrences() {
        *counts.entry(first).or_default() += 1;
    }
    counts.into_iter().collect()
}
