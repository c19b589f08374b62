//! Joins issues to the commits that fix them.
//!
//! That is done for each answer, so a clone's fixes hold for issues that arrive later, for those that a search of the
//! tracker brings, and for the starter set.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::error::Result;
use crate::records::{FixCommit, History, links};
use crate::store::Store;
use crate::{Issue, IssueId, Resolution, Source, Summary, Writer};

/// The commits in a store. `None` if it has none, as most have, and then nothing is looked up.
#[derive(Default)]
pub(crate) struct Fixes(Option<Mutex<Lookup>>);

struct Lookup {
    store: Store,
    /// By kind and `IssueId::key`. A batch of logs meets the same issues again and again.
    seen: FxHashMap<(&'static str, u64), Option<FixCommit>>,
}

impl Fixes {
    pub(crate) const NONE: &Self = &Self(None);

    /// `store` is the one in `folder`.
    pub(crate) fn open(folder: &Path, store: &Store) -> Result<Self> {
        let own_connection = if Self::are_in(store)? { Store::open(folder, &|| ())? } else { None };
        Ok(Self(own_connection.map(|store| Mutex::new(Lookup { store, seen: FxHashMap::default() }))))
    }

    pub(crate) fn are_in(store: &Store) -> Result<bool> {
        Ok(store.has_facts(FixCommit::OF_ISSUE)? || store.has_facts(FixCommit::OF_PULL_REQUEST)?)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Gives `issue` its commit, if there is one. `alias` is the Bugzilla bug that it was.
    pub(crate) fn apply(&self, issue: &mut Summary, alias: Option<&IssueId>) -> Result<()> {
        // Whoever reopened it found that the commit was not enough.
        let Some(lookup) = self.0.as_ref().filter(|_| issue.status.resolution != Some(Resolution::Reopened)) else {
            return Ok(());
        };
        let mut lookup = lookup.lock().unwrap_or_else(PoisonError::into_inner);
        let mut commits = Vec::new();
        for id in std::iter::once(&issue.id).chain(alias) {
            commits.extend(lookup.commit(FixCommit::OF_ISSUE, id)?);
        }
        if let Some(pull_request) = issue.closing_pull_request() {
            commits.extend(lookup.commit(FixCommit::OF_PULL_REQUEST, &pull_request)?);
        }
        // Of several the last that stands, since the others may have mended only a part.
        issue.commit = commits
            .into_iter()
            .min_by_key(|FixCommit { landing, .. }| (landing.is_off_main, std::cmp::Reverse(landing.landed_on)));
        Ok(())
    }

    pub(crate) fn applied_to(&self, issue: Option<Issue>) -> Result<Option<Issue>> {
        let Some(mut issue) = issue else { return Ok(None) };
        let alias = links::migrated_from(&issue.summary.id, &issue.body);
        self.apply(&mut issue.summary, alias.as_ref()).map(|()| Some(issue))
    }
}

impl Lookup {
    fn commit(&mut self, kind: &'static str, id: &IssueId) -> Result<Option<FixCommit>> {
        if let Some(seen) = self.seen.get(&(kind, id.key())) {
            return Ok(seen.clone());
        }
        let commit = self.store.facts_on(id, kind)?.iter().find_map(|fact| FixCommit::deserialize(&fact.data).ok());
        self.seen.insert((kind, id.key()), commit.clone());
        Ok(commit)
    }
}

impl Writer {
    /// Stores what a clone of `repository` shows, in place of what an earlier reading did, and then `source`.
    pub fn save_history(&mut self, repository: &str, history: &History, source: &Source) -> Result<()> {
        let (key, now) = (repository.to_ascii_lowercase(), Timestamp::now());
        for (kind, commits) in
            [(FixCommit::OF_ISSUE, &history.fixes), (FixCommit::OF_PULL_REQUEST, &history.pull_requests)]
        {
            let facts = commits.iter().map(|(id, commit)| commit.to_fact(id.clone(), kind, now));
            self.store.replace_own_facts(kind, &key, facts)?;
        }
        self.save(Vec::new(), Some(source))
    }
}
