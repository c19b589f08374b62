//! Answers from a store as it was when opened. Never creates one.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::index::{Clue, Indexer, Snapshot};
use crate::store::{Lock, Store};
use crate::{Issue, IssueId, Note, Source, State, Summary, export, starter};

/// A store and its index, safe to share between threads.
pub struct KnowledgeBase {
    store: Mutex<Store>,
    pub(crate) snapshot: Snapshot,
    folder: PathBuf,
    is_starter: bool,
    is_behind: bool,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    pub issues: u64,
    pub issues_with_crash: u64,
    pub crashes: u64,
    pub open: u64,
    pub closed: u64,
    pub notes: u64,
    pub sources: Vec<Source>,
}

/// What the open issues crash on, most frequent first, with the number of issues.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Overview {
    pub passes: Vec<(String, u64)>,
    pub assertions: Vec<(String, u64)>,
}

impl KnowledgeBase {
    /// Opens the store in `folder`, or the starter set while that is missing or empty.
    /// A stale index is brought up to date first; `on_rebuild` is told if that will take long.
    pub fn open(folder: &Path, on_rebuild: &dyn Fn()) -> Result<Self> {
        let (store, is_starter) = match Store::open(folder)? {
            Some(store) if !store.is_empty()? => (store, false),
            _ => (starter::store()?, true),
        };
        let (snapshot, is_behind) = if is_starter {
            (Indexer::in_memory(&store)?, false)
        } else {
            current_snapshot(folder, &store, on_rebuild)?
        };
        Ok(Self { store: Mutex::new(store), snapshot, folder: folder.to_owned(), is_starter, is_behind })
    }

    /// Writes the whole store as one compressed file; `name` is for error messages.
    /// Returns `false`, having written nothing, if there is nothing to export.
    pub fn export(folder: &Path, output: impl Write, name: &Path, on_wait: &dyn Fn(&str)) -> Result<bool> {
        let Some(store) = Store::open(folder)? else { return Ok(false) };
        // Cursors must not run ahead of the reports. A read-only store has no writer to keep out.
        let _lock = match Lock::acquire(folder, "kb export", on_wait) {
            Err(Error::ReadOnly(_)) => None,
            other => Some(other?),
        };
        if store.is_empty()? {
            return Ok(false);
        }
        export::write(&store, output, name).map(|()| true)
    }

    /// The answers come from the built-in starter set, not from a store.
    pub fn is_starter(&self) -> bool {
        self.is_starter
    }

    /// An import was running when this was opened, and had stored more than is searchable.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Whether opening again would give newer answers.
    pub fn is_outdated(&self) -> Result<bool> {
        let Some(store) = Store::open(&self.folder)? else { return Ok(!self.is_starter) };
        Ok(if self.is_starter { !store.is_empty()? } else { store.position()? != *self.snapshot.position() })
    }

    pub fn issue_count(&self) -> u64 {
        self.snapshot.issues()
    }

    /// Finds an issue by id, URL, or a bare number that only one repository has.
    pub fn find(&self, reference: &str) -> Result<Option<Issue>> {
        if let Some(id) = IssueId::parse(reference) {
            return self.issue(&id);
        }
        let Ok(number) = reference.trim().trim_start_matches('#').parse() else {
            return self
                .snapshot
                .record_with(Clue::url(reference))?
                .filter(|record| record.summary.url.as_deref() == Some(reference))
                .map_or(Ok(None), |record| self.issue(&record.summary.id));
        };
        let ids = self.store().ids_numbered(number)?;
        match ids.as_slice() {
            [] => Ok(None),
            [id] => self.issue(id),
            _ => Err(Error::Ambiguous(
                reference.to_owned(),
                ids.iter().map(IssueId::as_str).collect::<Vec<_>>().join(", "),
            )),
        }
    }

    pub fn issue(&self, id: &IssueId) -> Result<Option<Issue>> {
        self.store().issue(id)
    }

    pub fn notes(&self, id: &IssueId) -> Result<Vec<Note>> {
        self.store().notes(Some(id))
    }

    pub fn sources(&self) -> Result<Vec<Source>> {
        self.store().sources()
    }

    /// The issues folded into this one, directly or through others.
    pub fn duplicates(&self, id: &IssueId) -> Result<Vec<Summary>> {
        self.snapshot.record(id)?.map_or(Ok(Vec::new()), |record| self.snapshot.duplicates(&record))
    }

    pub fn stats(&self) -> Result<Stats> {
        let (mut issues_with_crash, mut crashes) = (0, 0);
        self.snapshot
            .each_crash_count(|_, count| (issues_with_crash, crashes) = (issues_with_crash + 1, crashes + count))?;
        let notes = self.store().notes(None)?.len() as u64;
        Ok(Stats {
            issues: self.issue_count(),
            issues_with_crash,
            crashes,
            open: self.snapshot.documents_with(Clue::state(State::Open))?.len() as u64,
            closed: self.snapshot.documents_with(Clue::state(State::Closed))?.len() as u64,
            notes,
            sources: self.sources()?,
        })
    }

    /// Reads every open issue's record, so keep the result.
    pub fn overview(&self, rows: usize) -> Result<Overview> {
        let mut counts: [BTreeMap<Clue, (String, u64)>; 2] = Default::default();
        for document in self.snapshot.documents_with(Clue::state(State::Open))? {
            let profiles = self.snapshot.load(document)?.profiles;
            let passes = profiles.iter().filter_map(|profile| profile.pass.zip(profile.pass_name.clone()));
            let assertions = profiles
                .iter()
                .filter(|profile| profile.is_assertion)
                .filter_map(|profile| profile.message.zip(profile.message_text.clone()));
            for (counts, found) in counts.iter_mut().zip([passes.collect::<BTreeMap<_, _>>(), assertions.collect()]) {
                for (clue, name) in found {
                    counts.entry(clue).or_insert((name, 0)).1 += 1;
                }
            }
        }
        let [passes, assertions] = counts.map(|counts| {
            let mut counts: Vec<_> = counts.into_values().collect();
            counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
            counts.truncate(rows);
            counts
        });
        Ok(Overview { passes, assertions })
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A usable index, and whether it lags behind a running writer.
fn current_snapshot(folder: &Path, store: &Store, on_rebuild: &dyn Fn()) -> Result<(Snapshot, bool)> {
    let mut has_told = false;
    loop {
        let snapshot = Snapshot::open(folder).ok();
        let position = store.position()?;
        let snapshot = match snapshot.filter(|snapshot| snapshot.can_follow(&position) && snapshot.is_complete()) {
            Some(snapshot) if *snapshot.position() == position => return Ok((snapshot, false)),
            other => other.filter(|snapshot| snapshot.issues() > 0),
        };
        let lock = Lock::try_acquire(folder, "a rebuild of the index");
        if snapshot.is_none() && !std::mem::replace(&mut has_told, true) {
            on_rebuild();
        }
        match (lock, snapshot) {
            (Ok(Some(lock)), _) => {
                return match Indexer::open(folder, store, &lock).and_then(Indexer::finish) {
                    Ok(()) => Ok((Snapshot::open(folder)?, false)),
                    Err(Error::ReadOnly(_) | Error::Write { .. }) => Ok((Indexer::in_memory(store)?, false)),
                    Err(other) => Err(other),
                };
            }
            (Ok(None), Some(snapshot)) => return Ok((snapshot, true)),
            // Half an index would call known crashes new, so wait for whoever is building it.
            (Ok(None), None) => std::thread::sleep(Duration::from_millis(50)),
            (Err(_), _) => return Ok((Indexer::in_memory(store)?, false)),
        }
    }
}
