//! Changes a knowledge base: the store first, then the index that follows it.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::index::{Indexer, Snapshot};
use crate::store::{Lock, Outcome, Store};
use crate::{IssueId, Note, Report, Source};

/// A store up to this size is checked page by page before each write, in a few milliseconds.
const LARGEST_CHECKED_STORE: u64 = 32 << 20;

/// The only writer of a store, for as long as it lives.
pub struct Writer {
    store: Store,
    indexer: Indexer,
    folder: PathBuf,
    outcomes: FxHashMap<u64, Outcome>,
    _lock: Lock,
}

/// How many issues an import touched, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    pub new: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub with_crash: u64,
}

impl Writer {
    /// Opens or creates the store. While another writer has it, tells `on_wait` who, and waits.
    /// `purpose` is what this writer is called in turn.
    pub fn open(folder: &Path, purpose: &str, on_wait: &dyn Fn(&str)) -> Result<Self> {
        Self::start(folder, purpose, on_wait, false)
    }

    /// Checks the whole store, and derives its index anew. Returns the number of issues.
    pub fn rebuild(folder: &Path, on_wait: &dyn Fn(&str)) -> Result<u64> {
        Self::start(folder, "kb rebuild", on_wait, true)?.finish()?;
        Ok(Snapshot::open(folder)?.issues())
    }

    fn start(folder: &Path, purpose: &str, on_wait: &dyn Fn(&str), rebuilds: bool) -> Result<Self> {
        if let Some(store) = Store::open(folder)?.filter(|store| rebuilds || store.bytes() <= LARGEST_CHECKED_STORE) {
            store.check()?;
        }
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, &error))?;
        let lock = Lock::acquire(folder, purpose, on_wait)?;
        let store = Store::open_or_create(folder, &lock)?;
        let indexer =
            if rebuilds { Indexer::rebuild(folder, &store, &lock)? } else { Indexer::open(folder, &store, &lock)? };
        Ok(Self { store, indexer, folder: folder.to_owned(), outcomes: FxHashMap::default(), _lock: lock })
    }

    /// Stores a page of reports and its source's cursor in one transaction.
    pub fn save(&mut self, reports: Vec<Report>, source: Option<&Source>) -> Result<()> {
        for (id, outcome) in self.store.save(reports, source)? {
            self.outcomes.entry(id.key()).and_modify(|earlier| *earlier = outcome.max(*earlier)).or_insert(outcome);
        }
        self.indexer.catch_up(&self.store)
    }

    /// Lets readers see everything saved so far. Otherwise that happens every few seconds.
    pub fn publish(&mut self) -> Result<()> {
        self.indexer.commit()
    }

    /// Whether anything saved through this writer was news.
    pub fn has_changed(&self) -> bool {
        self.outcomes.values().any(|outcome| *outcome != Outcome::Unchanged)
    }

    /// Whether a report with this [`Report::part`] is stored.
    pub fn has_part(&self, part: &str) -> Result<bool> {
        self.store.has_part(part)
    }

    pub fn sources(&self) -> Result<Vec<Source>> {
        self.store.sources()
    }

    /// Stops syncing a source; its issues stay. Says whether there was one of that name.
    pub fn remove_source(&mut self, name: &str) -> Result<bool> {
        self.store.remove_source(name)
    }

    pub fn add_note(&mut self, issue: IssueId, text: String) -> Result<()> {
        self.restore_note(&Note { issue, text, created_at: Timestamp::now() })
    }

    /// Adds a note from an export.
    pub fn restore_note(&mut self, note: &Note) -> Result<()> {
        self.store.add_note(note)
    }

    /// Returns how many there were.
    pub fn remove_notes(&mut self, id: &IssueId) -> Result<usize> {
        self.store.remove_notes(id)
    }

    /// Removes an issue and its notes.
    pub fn remove_issue(&mut self, id: &IssueId) -> Result<()> {
        self.store.remove_issue(id)?;
        self.indexer.catch_up(&self.store)
    }

    /// Publishes everything, and counts what was saved.
    pub fn finish(self) -> Result<Tally> {
        self.indexer.finish()?;
        let count = |wanted| self.outcomes.values().filter(|outcome| **outcome == wanted).count() as u64;
        let mut with_crash = 0;
        Snapshot::open(&self.folder)?
            .each_crash_count(|key, _| with_crash += u64::from(self.outcomes.contains_key(&key)))?;
        Ok(Tally {
            new: count(Outcome::New),
            updated: count(Outcome::Updated),
            unchanged: count(Outcome::Unchanged),
            with_crash,
        })
    }
}
