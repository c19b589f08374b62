//! Looks labelled logs up in stores, to measure the matcher or to fit its weights.

use kb_crash::Crash;
use kb_matcher::fit::Case;
use kb_matcher::{Judgement, Outcome, Query};
use rayon::prelude::*;
use serde::Deserialize;

use crate::corpus::Corpus;
use crate::error::Result;
use crate::retrieval::Candidates;
use crate::starter::StarterIssue;
use crate::{Fetched, Filter, IssueId, KnowledgeBase, Run, Writer};

/// Every fifth issue of the starter set is left out of the store, to stand for a bug that nobody has reported. A fold says
/// which fifth.
pub const FOLDS: usize = 5;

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

/// Looks each log up in `knowledge`, whose number among the stores is `store`.
pub fn cases(store: usize, knowledge: &KnowledgeBase, logs: &[LabelledLog]) -> Result<Vec<Case<IssueId>>> {
    let found = logs.par_iter().map(|labelled| {
        let mut is_reported = false;
        for &number in &labelled.right {
            is_reported |= !knowledge.browsed()?.store().ids_numbered(number)?.is_empty();
        }
        knowledge.with_corpus(&Fetched::default(), |corpus| Ok(Case { store, is_reported, ..case(corpus, labelled)? }))
    });
    found.collect()
}

/// Fills a store from the starter set, and returns logs to ask it with. An issue whose reproducer crashed several
/// releases shows the log of one and is asked for with another's. Some issues are left out, as bugs that nobody has reported.
/// An issue is right if its own reproducer left the very same log on that release.
pub fn from_starter_set(mut writer: Writer, fold: usize) -> Result<Vec<LabelledLog>> {
    let (mut reports, mut logs) = (Vec::new(), Vec::new());
    let runs_of = |issue: StarterIssue| issue.runs.into_iter().map(move |run| (issue.report.id.number(), run));
    let (owners, crashes): (Vec<u64>, Vec<Crash>) =
        StarterIssue::all().flat_map(runs_of).filter_map(|(number, run)| Some((number?, run.crash()?))).unzip();
    let firsts = kb_matcher::first_occurrences(&crashes);
    let with_same_log = |run: &Run| {
        let crash = run.crash();
        let own = crashes.iter().position(|other| Some(other) == crash.as_ref() && !other.frames.is_empty());
        let same = firsts.iter().zip(&owners).filter(|(first, _)| own.is_some_and(|own| firsts[own] == **first));
        Vec::from_iter(same.map(|(_, &owner)| owner))
    };
    for (place, mut issue) in (fold..).zip(StarterIssue::all()) {
        issue.runs.retain(|run| run.outcome == Outcome::Crash);
        let (bug, number) = (issue.report.id.to_string(), issue.report.id.number());
        let labelled = |set: &str, run: &Run| LabelledLog {
            set: set.to_owned(),
            bug: bug.clone(),
            right: number.into_iter().chain(with_same_log(run)).collect(),
            log: format!("{}{}\n", run.log, run.build.version_line),
        };
        logs.extend(issue.runs.iter().map(|run| labelled("clusters", run)));
        if place % FOLDS == 0 {
            logs.extend(
                issue
                    .runs
                    .first()
                    .map(|run| labelled("unseen", run))
                    .filter(|log| log.right.iter().all(|&right| Some(right) == number)),
            );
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
    let query = Query::new(&crash, corpus)?;
    let found = match labelled.set.as_str() {
        "clusters" => Candidates::default(),
        _ => Candidates::find(corpus, &query, &Filter::default(), Judgement::DECIDING)?,
    };
    let mut candidates = Vec::new();
    for (candidate, issue) in found.measured.into_iter().zip(&found.issues) {
        let family = corpus.duplicates(issue.head())?;
        let mut numbers =
            family.iter().map(|member| &**member).chain([issue.head()]).filter_map(|member| member.summary.id.number());
        candidates.push((candidate, numbers.any(|number| labelled.right.contains(&number))));
    }
    let (set, bug) = (labelled.set.clone(), labelled.bug.clone());
    Ok(Case { store: 0, set, bug, is_reported: false, query, candidates })
}
