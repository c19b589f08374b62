//! Chooses what goes into an export that will be published: what matching needs, as far as it is known to be public.

use std::collections::{BTreeMap, BTreeSet};

use kb_crash::{Crash, LogSize, Names};
use kb_matcher::Outcome;
use rayon::prelude::*;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::records::{AddedLog, links};
use crate::store::Store;
use crate::{Fact, FixCommit, Issue, IssueId, Origin, Report, Run, Source, SourceKind};

/// What stayed out of an export because it is not known to be public.
#[derive(Clone, Debug, Default)]
pub struct LeftOut {
    /// The issues of other trackers, by repository.
    pub repositories: BTreeMap<String, u64>,
    /// Added crashes and imported files, which no tracker has.
    pub local_issues: u64,
    /// Records under a public issue's id that do not show that they are from its tracker, such as a saved page.
    pub unproven_records: u64,
    /// Notes.
    pub notes: u64,
    /// Logs that were given to an issue.
    pub added_logs: u64,
    /// Runs of published issues whose compiler is not a stock one.
    pub runs: u64,
}

pub(super) struct Selection<'a> {
    named: &'a [String],
    chosen: BTreeSet<IssueId>,
    /// The chosen issues that had a record left out. A run may have taken its code or its command from that.
    incomplete: BTreeSet<IssueId>,
    /// Those that a public issue names as its fix.
    pull_requests: BTreeSet<IssueId>,
    pub(super) left_out: LeftOut,
}

/// What decides whether matching needs an issue.
struct Relations {
    /// Its own, and that of the Bugzilla bug that it was.
    ids: Vec<IssueId>,
    is_about_crash: bool,
    original: Option<IssueId>,
    absorbed: Vec<IssueId>,
    pull_request: Option<IssueId>,
}

impl<'a> Selection<'a> {
    /// Fails if the store has no issue of a `named` repository.
    pub(super) fn of(store: &Store, named: &'a [String]) -> Result<Self> {
        let (chosen, incomplete, pull_requests, left_out) = Default::default();
        let mut selection = Self { named, chosen, incomplete, pull_requests, left_out };
        let mut all = Relations::of_all(store)?;
        if let Some(name) = named.iter().find(|name| !all.iter().any(|links| is_in(&links.ids[0], name))) {
            return Err(Error::UnknownRepository(name.clone()));
        }
        all.retain(|Relations { ids, .. }| {
            let is_public = ids[0].compiler().is_some() || selection.is_named(&ids[0]);
            if ids[0].is_local() {
                selection.left_out.local_issues += 1;
            } else if !is_public {
                *selection.left_out.repositories.entry(ids[0].repository().to_owned()).or_default() += 1;
            }
            is_public
        });
        selection.pull_requests = all.iter().filter_map(|links| links.pull_request.clone()).collect();
        selection.chosen = about_crashes(all);
        Ok(selection)
    }

    pub(super) fn admit(&mut self, report: &Report) -> bool {
        if !self.chosen.contains(&report.id) {
            return false;
        }
        // A mail and a single comment got their id from the tracker's address. A bare number shows nothing.
        let names_its_tracker = report.origin == Origin::Mail || !report.part.is_empty() || report.url.is_some();
        let is_public = !report.is_personal() && (names_its_tracker || self.is_named(&report.id));
        if !is_public {
            self.left_out.unproven_records += 1;
            self.incomplete.insert(report.id.clone());
        }
        is_public
    }

    pub(super) fn public_facts(&mut self, facts: Vec<Fact>) -> Vec<Fact> {
        self.left_out.added_logs = facts.iter().filter(|fact| fact.kind == AddedLog::KIND).count() as u64;
        let runs: Vec<&Fact> =
            facts.iter().filter(|fact| fact.kind == Run::KIND && self.chosen.contains(&fact.issue)).collect();
        let rebuilt = |fact: &&Fact| Some(public_run(Run::deserialize(&fact.data).ok()?)?.to_fact(fact.issue.clone()));
        let mut public: Vec<Fact> =
            runs.par_iter().filter(|fact| !self.incomplete.contains(&fact.issue)).filter_map(rebuilt).collect();
        self.left_out.runs = (runs.len() - public.len()) as u64;
        public.extend(
            facts.iter().filter(|fact| self.is_public_fix(fact)).map(|fact| Fact { loaded_from: None, ..fact.clone() }),
        );
        public
    }

    /// For each published tracker, how much of it the store had, and when.
    pub(super) fn public_sources(&self, sources: &[Source]) -> Vec<Source> {
        let trackers: BTreeSet<&str> =
            self.chosen.iter().filter(|id| !id.is_llvm_bugzilla()).map(IssueId::repository).collect();
        let best_source = |tracker: &str| {
            let candidates = sources.iter().filter(|source| source.is_of(tracker) || source.kind == SourceKind::Files);
            Some(
                candidates
                    .max_by_key(|source| (source.covers(tracker), source.is_of(tracker), source.synced_at))?
                    .as_crashes_of(tracker),
            )
        };
        trackers.into_iter().filter_map(best_source).collect()
    }

    /// Those of issues that are not published go too, for the starter set's sake. A fork's commits stay out.
    fn is_public_fix(&self, fact: &Fact) -> bool {
        let is_needed = fact.kind == FixCommit::OF_ISSUE
            || (fact.kind == FixCommit::OF_PULL_REQUEST && self.pull_requests.contains(&fact.issue));
        let is_public = |id: &IssueId| id.compiler().is_some() || self.is_named(id);
        is_needed && is_public(&fact.issue) && IssueId::tracker(&fact.key, 1).as_ref().is_some_and(is_public)
    }

    fn is_named(&self, id: &IssueId) -> bool {
        self.named.iter().any(|name| is_in(id, name))
    }
}

fn is_in(id: &IssueId, repository: &str) -> bool {
    !id.is_local() && id.repository().eq_ignore_ascii_case(repository)
}

/// `None` unless the compiler is a stock one. Even that may have read private headers, through its configuration or the
/// system's folders. So an error loses its text, and a crash keeps the compiler's own words and kb's own command.
fn public_run(run: Run) -> Option<Run> {
    let mut crash = run.crash().unwrap_or_default();
    crash.tool.get_or_insert_with(|| run.build.tool.clone());
    crash.version_line = Some(run.build.version_line.clone());
    if crash.foreign_sign().is_some() {
        return None;
    }
    let log = if run.outcome == Outcome::Crash && !run.log.is_empty() {
        public_log(&crash, &run.command)
    } else {
        String::new()
    };
    Some(Run { log, ..run })
}

fn public_log(crash: &Crash, command: &[String]) -> String {
    let mut public = crash.shareable(Names::Dropped);
    public.command = public.command.map(|_| command.join(" "));
    let target = public.target.as_ref().map(|target| format!("Target: {target}\n\n")).unwrap_or_default();
    format!("{target}{}\n", public.to_log(LogSize::Whole))
}

/// The issues that show a crash or name one, and those that they were closed as duplicates of.
fn about_crashes(mut all: Vec<Relations>) -> BTreeSet<IssueId> {
    let (mut chosen, mut originals) = (BTreeSet::new(), BTreeSet::new());
    loop {
        let is_needed = |links: &mut Relations| {
            links.is_about_crash
                || links.ids.iter().any(|id| originals.contains(id))
                || links.absorbed.iter().any(|id| chosen.contains(id))
        };
        let needed: Vec<Relations> = all.extract_if(.., is_needed).collect();
        if needed.is_empty() {
            return chosen;
        }
        for links in needed {
            chosen.extend(links.ids);
            originals.extend(links.original);
        }
    }
}

impl Relations {
    fn of_all(store: &Store) -> Result<Vec<Self>> {
        let (mut all, mut change) = (Vec::new(), 0);
        loop {
            let mut changed = store.changed_after(change)?;
            let Some(last) = changed.last() else { return Ok(all) };
            change = last.change;
            let read = changed
                .par_iter_mut()
                .filter_map(|changed| changed.take_issue().map(|issue| issue.map(Self::of)).transpose());
            all.extend(
                read.collect::<rusqlite::Result<Vec<_>>>().map_err(|error| Error::sqlite(store.path(), &error))?,
            );
        }
    }

    fn of(mut issue: Issue) -> Self {
        // That somebody gave it a log is their own affair.
        issue.added_logs.clear();
        let mut texts = [&issue.summary.title, &issue.body].into_iter().chain(&issue.labels);
        let is_about_crash = !issue.runs.is_empty()
            || texts.any(|text| kb_crash::speaks_of_crash(text))
            || !issue.sightings().is_empty();
        let (pull_request, id) = (issue.summary.closing_pull_request(), issue.summary.id);
        Self {
            pull_request,
            absorbed: links::stated_duplicates(&id, &issue.comments),
            ids: [Some(id.clone()), links::migrated_from(&id, &issue.body)].into_iter().flatten().collect(),
            is_about_crash,
            original: issue.summary.status.duplicate_of,
        }
    }
}
