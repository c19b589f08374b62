//! Matches a whole log. The command line and the server both go through here.

use kb_index::{Answer, Error, Filter, KnowledgeBase};

use crate::logs::Log;

/// The answer for each of the log's crashes. One that repeats is looked up once.
pub fn answers(knowledge: &KnowledgeBase, log: &Log, filter: &Filter, limit: usize) -> Result<Vec<Answer>, Error> {
    let mut answers: Vec<Answer> = Vec::new();
    for (crash, first) in log.crashes().iter().zip(log.first_occurrences()) {
        answers.push(answers.get(first).cloned().map_or_else(|| knowledge.answer(crash, filter, limit), Ok)?);
    }
    Ok(answers)
}

/// The index of each crash that is no repeat, with how often it occurs.
pub fn distinct(log: &Log) -> Vec<(usize, usize)> {
    let mut counts = std::collections::BTreeMap::new();
    for first in log.first_occurrences() {
        *counts.entry(first).or_default() += 1;
    }
    counts.into_iter().collect()
}
