//! Chooses the issues that matching needs.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::derived::Record;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::{Issue, IssueId};

/// What decides whether one issue is needed.
struct Links {
    /// Its own, and that of the Bugzilla bug that it was.
    ids: Vec<IssueId>,
    is_about_crash: bool,
    original: Option<IssueId>,
    absorbed: Vec<IssueId>,
}

/// The issues that show a crash or name one, and those that they were closed as duplicates of.
pub(crate) fn about_crashes(store: &Store) -> Result<BTreeSet<IssueId>> {
    let (mut all, mut change) = (Vec::new(), 0);
    loop {
        let mut changed = store.changed_after(change)?;
        let Some(last) = changed.last() else { break };
        change = last.change;
        let read = changed
            .par_iter_mut()
            .filter_map(|changed| changed.take_issue().map(|issue| issue.map(Links::of)).transpose());
        all.extend(read.collect::<rusqlite::Result<Vec<_>>>().map_err(|error| Error::sqlite(store.path(), &error))?);
    }
    let (mut chosen, mut originals) = (BTreeSet::new(), BTreeSet::new());
    loop {
        let is_needed = |links: &mut Links| {
            links.is_about_crash
                || links.ids.iter().any(|id| originals.contains(id))
                || links.absorbed.iter().any(|id| chosen.contains(id))
        };
        let needed: Vec<Links> = all.extract_if(.., is_needed).collect();
        if needed.is_empty() {
            return Ok(chosen);
        }
        for links in needed {
            chosen.extend(links.ids);
            originals.extend(links.original);
        }
    }
}

impl Links {
    fn of(issue: Issue) -> Self {
        let is_about_crash = !issue.runs.is_empty()
            || [&issue.summary.title, &issue.body]
                .into_iter()
                .chain(&issue.labels)
                .any(|text| kb_crash::speaks_of_crash(text))
            || !issue.sightings().is_empty();
        let Record { summary, alias, absorbed, .. } = Record::new(issue, Vec::new());
        let ids = [summary.id].into_iter().chain(alias).collect();
        Self { ids, is_about_crash, original: summary.status.duplicate_of, absorbed }
    }
}
