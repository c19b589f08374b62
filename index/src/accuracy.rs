//! Looks labelled logs up in stores, to measure the matcher or to fit its weights.

use kb_matcher::fit::Case;
use kb_matcher::{Judgement, Outcome, Profile, Query};
use rayon::prelude::*;
use serde::Deserialize;

use crate::corpus::Corpus;
use crate::error::Result;
use crate::retrieval::Candidates;
use crate::starter::StarterIssue;
use crate::{Filter, IssueId, KnowledgeBase, Run, Writer};

/// Every fifth issue of the starter set is left out of the store, to stand for a bug that nobody has reported.
const ONE_UNSEEN_IN: usize = 5;

/// A log, and which issues are its bug.
#[derive(Deserialize)]
pub struct LabelledLog {
    /// As in [`Case::set`].
    pub set: String,
    /// Any name. One bug's logs are never on both sides of a cross-validation.
    pub bug: String,
    /// The numbers of the issues that count as right.
    pub right: Vec<u64>,
    /// The text.
    pub log: String,
}

/// Looks each log up in each store.
pub fn cases(stores: &[KnowledgeBase], logs: &[LabelledLog]) -> Result<Vec<Case<IssueId>>> {
    let mut cases = Vec::new();
    for (store, knowledge) in stores.iter().enumerate() {
        let indexed = knowledge.browsed()?;
        let asked = logs.par_iter().filter(|labelled| store == 0 || labelled.set != "clusters");
        let found = asked.map(|labelled| {
            let mut is_reported = false;
            for &number in &labelled.right {
                is_reported |= !indexed.store().ids_numbered(number)?.is_empty();
            }
            indexed.read(|view| Ok(Case { store, is_reported, ..case(&Corpus::new(vec![view], None), labelled)? }))
        });
        cases.extend(found.collect::<Result<Vec<_>>>()?);
    }
    Ok(cases)
}

/// Fills a store from the starter set, and returns logs to ask it with. An issue whose reproducer crashed several
/// releases shows the log of one and is asked for with another's. Some issues are left out, as bugs that nobody has reported.
pub fn from_starter_set(mut writer: Writer) -> Result<Vec<LabelledLog>> {
    let (mut reports, mut logs) = (Vec::new(), Vec::new());
    for (place, mut issue) in StarterIssue::all().enumerate() {
        issue.runs.retain(|run| run.outcome == Outcome::Crash);
        let (bug, right) = (issue.report.id.to_string(), Vec::from_iter(issue.report.id.number()));
        let labelled = |set: &str, run: &Run| LabelledLog {
            set: set.to_owned(),
            bug: bug.clone(),
            right: right.clone(),
            log: format!("{}{}\n", run.log, run.build.version_line),
        };
        logs.extend(issue.runs.iter().map(|run| labelled("clusters", run)));
        if place % ONE_UNSEEN_IN == 0 {
            logs.extend(issue.runs.first().map(|run| labelled("unseen", run)));
            continue;
        }
        if issue.runs.len() > 1 {
            logs.push(labelled("project", &issue.runs.remove(place % issue.runs.len())));
        }
        // Its title was made from one of the runs, perhaps the one that is asked with.
        reports.push(crate::Report { title: None, ..issue.report_with_log() });
    }
    writer.save(reports, None)?;
    writer.finish().map(|_| logs)
}

fn case(corpus: &Corpus<'_>, labelled: &LabelledLog) -> Result<Case<IssueId>> {
    let crash = kb_crash::read(&labelled.log).crashes.into_iter().next().unwrap_or_default();
    let found = match labelled.set.as_str() {
        "clusters" => Candidates::default(),
        _ => Candidates::find(corpus, &Query::new(&crash, corpus)?, &Filter::default(), Judgement::DECIDING)?,
    };
    let mut candidates = Vec::new();
    for (candidate, issue) in found.measured.into_iter().zip(&found.issues) {
        let family = corpus.duplicates(issue.head())?;
        let mut numbers = family.iter().chain([&issue.head().summary]).filter_map(|member| member.id.number());
        candidates.push((candidate, numbers.any(|number| labelled.right.contains(&number))));
    }
    let (set, bug) = (labelled.set.clone(), labelled.bug.clone());
    Ok(Case { store: 0, set, bug, is_reported: false, profile: Profile::of(&crash), candidates })
}
