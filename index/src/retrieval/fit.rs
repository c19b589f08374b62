//! Looks labelled logs up in a store, and fits the matcher's weights to what is found.

use kb_matcher::fit::Case;
use kb_matcher::{Judgement, Profile};
use rayon::prelude::*;
use serde::Deserialize;

use super::candidates::Candidates;
use super::filter::Filter;
use crate::derived::Snapshot;
use crate::{Error, IssueId, KnowledgeBase};

/// A labelled log.
#[derive(Deserialize)]
pub struct Query {
    /// `clusters` logs teach `same`; all others teach ranking and verdicts.
    set: String,
    bug: String,
    /// The numbers of the issues that count as right.
    right: Vec<u64>,
    log: String,
}

/// Returns `table` with fitted weights, and a report of cross-validated figures.
pub fn fit(knowledge: &KnowledgeBase, queries: &[Query], table: &str) -> Result<(String, String), Error> {
    let cases = queries.par_iter().map(|query| knowledge.reading(|snapshot| case(snapshot, query)));
    kb_matcher::fit::fit(&cases.collect::<Result<Vec<_>, _>>()?, table).map_err(Error::Query)
}

fn case(snapshot: &Snapshot, labelled: &Query) -> Result<Case<IssueId>, Error> {
    let crash = kb_crash::read(&labelled.log).crashes.into_iter().next().unwrap_or_default();
    let found = match labelled.set.as_str() {
        "clusters" => Candidates::default(),
        _ => Candidates::find(
            snapshot,
            &kb_matcher::Query::new(&crash, snapshot)?,
            &Filter::default(),
            Judgement::DECIDING,
        )?,
    };
    let mut candidates = Vec::new();
    for (candidate, issue) in found.measured.into_iter().zip(&found.issues) {
        let family = snapshot.duplicates(issue.head())?;
        let mut numbers = family.iter().chain([&issue.head().summary]).filter_map(|member| member.id.number());
        candidates.push((candidate, numbers.any(|number| labelled.right.contains(&number))));
    }
    let (set, bug) = (labelled.set.clone(), labelled.bug.clone());
    Ok(Case { set, bug, is_reported: !labelled.right.is_empty(), profile: Profile::of(&crash), candidates })
}
