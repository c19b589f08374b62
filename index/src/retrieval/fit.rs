//! Looks labelled logs up in stores, and fits the matcher's weights to what is found.

use kb_matcher::fit::Case;
use kb_matcher::{Judgement, Profile};
use rayon::prelude::*;
use serde::Deserialize;

use super::Corpus;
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
    fit_on(std::slice::from_ref(knowledge), queries, table)
}

/// The same on several stores. The first sets the thresholds; the others should have runs, or be small.
pub fn fit_on(stores: &[KnowledgeBase], queries: &[Query], table: &str) -> Result<(String, String), Error> {
    let mut cases = Vec::new();
    for (store, knowledge) in stores.iter().enumerate() {
        let asked = queries.par_iter().filter(|query| store == 0 || query.set != "clusters");
        let found = asked.map(|query| {
            let mut is_reported = false;
            for &number in &query.right {
                is_reported |= !knowledge.store().ids_numbered(number)?.is_empty();
            }
            knowledge.reading(|snapshot| Ok(Case { store, is_reported, ..case(snapshot, query)? }))
        });
        cases.extend(found.collect::<Result<Vec<_>, _>>()?);
    }
    kb_matcher::fit::fit(&cases, table).map_err(Error::Query)
}

fn case(snapshot: &Snapshot, labelled: &Query) -> Result<Case<IssueId>, Error> {
    let crash = kb_crash::read(&labelled.log).crashes.into_iter().next().unwrap_or_default();
    let (corpus, query) = (Corpus::of(snapshot), kb_matcher::Query::new(&crash, snapshot)?);
    let found = match labelled.set.as_str() {
        "clusters" => Candidates::default(),
        _ => Candidates::find(corpus, &query, &Filter::default(), Judgement::DECIDING)?,
    };
    let mut candidates = Vec::new();
    for (candidate, issue) in found.measured.into_iter().zip(&found.issues) {
        let family = snapshot.duplicates(issue.head())?;
        let mut numbers = family.iter().chain([&issue.head().summary]).filter_map(|member| member.id.number());
        candidates.push((candidate, numbers.any(|number| labelled.right.contains(&number))));
    }
    let (set, bug) = (labelled.set.clone(), labelled.bug.clone());
    Ok(Case { store: 0, set, bug, is_reported: false, profile: Profile::of(&crash), candidates })
}
