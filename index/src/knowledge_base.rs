//! Answers from a store as it was when opened. Never creates one.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};

use crate::derived::{Indexer, MOST_PROFILES, Record, Snapshot, clues, upkeep};
use crate::error::{Error, Result, catching_panics};

use crate::retrieval::Corpus;
use crate::starter::Starter;
use crate::store::{Lock, Store};
use crate::{Issue, IssueId, LeftOut, Note, Scope, Source, State, Summary, export, starter};

/// A store and its index, safe to share between threads.
pub struct KnowledgeBase {
    /// An empty one in memory, if the folder has none.
    own: Indexed,
    /// What is searched and shown while `own` is empty. Matching does without, so it is made on demand.
    starter_as_store: OnceLock<Indexed>,
    folder: PathBuf,
    /// The store's edition when this was opened.
    edition: (String, i64),
    sources: Vec<Source>,
    is_empty: bool,
    uses_starter: bool,
    is_behind: bool,
    /// If `own` is only a sample for one crash, the index of the store that it was joined with.
    sampled_from: Option<Arc<Snapshot>>,
}

struct Indexed {
    /// An empty one is made only if it is asked something, which a first match is spared.
    store: OnceLock<Mutex<Store>>,
    /// Replaced only if reading it fails.
    snapshot: Mutex<Arc<Snapshot>>,
}

impl Indexed {
    fn new(store: Store, snapshot: Snapshot) -> Self {
        Self { store: Mutex::new(store).into(), snapshot: Mutex::new(Arc::new(snapshot)) }
    }

    fn empty() -> Result<Self> {
        Ok(Self { store: OnceLock::new(), snapshot: Mutex::new(Arc::new(Snapshot::empty()?)) })
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        let empty = || Mutex::new(Store::in_memory().expect("an empty store needs no disk"));
        self.store.get_or_init(empty).lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// What a store holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// All issues.
    pub issues: u64,
    /// Those whose text shows a crash.
    pub issues_with_crash: u64,
    /// The crashes in them, repeats included.
    pub crashes: u64,
    /// Issues known to be open.
    pub open: u64,
    /// Issues known to be closed.
    pub closed: u64,
    /// Notes, on any issue.
    pub notes: u64,
    /// Where the issues came from.
    pub sources: Vec<Source>,
}

impl KnowledgeBase {
    /// Opens the store in `folder`, which may be missing. Matches draw on the built-in starter set too.
    /// A stale index is brought up to date first; `on_rebuild` is told if that will take long.
    pub fn open(folder: &Path, on_rebuild: &dyn Fn()) -> Result<Self> {
        let told = Once::new();
        let on_rebuild = &|| told.call_once(on_rebuild);
        let store = match Store::open(folder, on_rebuild)? {
            Some(store) if !store.is_empty()? => store,
            _ => return Ok(Self::new(Indexed::empty()?, folder)),
        };
        let edition = if store.is_copy() { Self::edition_in(folder)?.unwrap_or_default() } else { store.edition()? };
        // Read first, so that they never speak of issues that the index lacks.
        let sources = store.sources()?;
        let snapshot = upkeep::current(folder, &store, on_rebuild)?;
        let is_behind = *snapshot.position() != store.position()?;
        Ok(Self { edition, sources, is_empty: false, is_behind, ..Self::new(Indexed::new(store, snapshot), folder) })
    }

    fn new(own: Indexed, folder: &Path) -> Self {
        Self {
            own,
            starter_as_store: OnceLock::new(),
            folder: folder.to_owned(),
            edition: Default::default(),
            sources: Vec::new(),
            is_empty: true,
            uses_starter: true,
            is_behind: false,
            sampled_from: None,
        }
    }

    /// One that answers from `sample`, and goes by this one for what is common.
    pub(crate) fn with_sample(&self, sample: Store) -> Result<Self> {
        let snapshot = Indexer::in_memory(&sample)?;
        Ok(Self {
            own: Indexed::new(sample, snapshot),
            starter_as_store: OnceLock::new(),
            folder: self.folder.clone(),
            edition: self.edition.clone(),
            sources: self.sources.clone(),
            is_empty: false,
            sampled_from: Some(self.own.snapshot()),
            ..*self
        })
    }

    /// Leaves the starter set out of every answer.
    pub fn without_starter(self) -> Self {
        Self { uses_starter: false, ..self }
    }

    /// Opens the folder again, for newer answers.
    pub fn reopen(&self) -> Result<Self> {
        Ok(Self { uses_starter: self.uses_starter, ..Self::open(&self.folder, &|| ())? })
    }

    /// Whether `folder` holds a store, even an empty one.
    pub fn exists(folder: &Path) -> Result<bool> {
        Store::exists(folder)
    }

    /// Whether `file`, a path with no links in it, is or may become part of the store in `folder`.
    pub fn owns(folder: &Path, file: &Path) -> bool {
        folder.canonicalize().is_ok_and(|folder| Store::owns(&folder, file) || upkeep::owns(&folder, file))
    }

    /// Writes the store in `folder` as one compressed file; `name` is for error messages. Returns `None`, having written
    /// nothing, if the store is empty.
    pub fn export(
        folder: &Path,
        scope: &Scope,
        output: impl Write,
        name: &Path,
        on_wait: &dyn Fn(&str),
    ) -> Result<Option<LeftOut>> {
        let Some(store) = Store::open(folder, &|| ())? else { return Ok(None) };
        // Cursors must not run ahead of the reports. A read-only store has no writer to keep out.
        let _lock = match Lock::acquire(folder, "kb export", on_wait) {
            Err(Error::ReadOnly(_)) => None,
            other => Some(other?),
        };
        if store.is_empty()? {
            return Ok(None);
        }
        export::write(&store, scope, output, name).map(Some)
    }

    /// The store is empty, so the answers come from the built-in starter set alone.
    pub fn is_starter(&self) -> bool {
        self.is_empty && self.uses_starter
    }

    /// How many issues the starter set has, unless it is left out.
    pub fn starter_issues(&self) -> Option<u64> {
        self.starter().map(|starter| starter.len() as u64)
    }

    /// An import was running when this was opened, and had stored more than is searchable.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Whether opening again would give newer answers.
    pub fn is_outdated(&self) -> Result<bool> {
        if self.is_empty {
            return Store::open_as_it_is(&self.folder)?.map_or(Ok(false), |store| Ok(!store.is_empty()?));
        }
        Ok(self.is_behind
            || Self::edition_in(&self.folder)?.as_ref() != Some(&self.edition)
            || !self.own.snapshot().is_untouched())
    }

    /// How many issues can be found.
    pub fn issue_count(&self) -> u64 {
        self.starter_issues().filter(|_| self.is_empty).unwrap_or_else(|| self.own.snapshot().issues())
    }

    /// The issue with this id, now or before its move from Bugzilla.
    pub fn issue(&self, id: &IssueId) -> Result<Option<Issue>> {
        self.store().issue(id)
    }

    /// Most stores have none, and then an answer need not ask about each of its issues.
    pub(crate) fn has_notes(&self) -> Result<bool> {
        Ok(!self.is_empty && self.own.store().has_notes()?)
    }

    /// The notes on one issue, oldest first.
    pub fn notes(&self, id: &IssueId) -> Result<Vec<Note>> {
        self.own.store().notes_on(id)
    }

    /// Where the issues came from.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The issues folded into this one, directly or through others.
    pub fn duplicates(&self, id: &IssueId) -> Result<Vec<Summary>> {
        self.reading(|snapshot| snapshot.record(id)?.map_or(Ok(Vec::new()), |record| snapshot.duplicates(&record)))
    }

    /// Counts what can be searched: the store, or the starter set while that is empty.
    pub fn stats(&self) -> Result<Stats> {
        self.reading(|snapshot| self.count(snapshot))
    }

    /// Counts what the store itself holds.
    pub fn own_stats(&self) -> Result<Stats> {
        self.matching(|snapshot, _| self.count(snapshot))
    }

    fn count(&self, snapshot: &Snapshot) -> Result<Stats> {
        let notes = self.own.store().all_notes()?.len() as u64;
        let sources = self.sources.clone();
        let (mut issues_with_crash, mut crashes) = (0, 0);
        snapshot
            .each_crash_count(|_, count| (issues_with_crash, crashes) = (issues_with_crash + 1, crashes + count))?;
        Ok(Stats {
            issues: snapshot.issues(),
            issues_with_crash,
            crashes,
            open: snapshot.documents_with(clues::state(State::Open))?.len() as u64,
            closed: snapshot.documents_with(clues::state(State::Closed))?.len() as u64,
            notes,
            sources,
        })
    }

    /// Runs `read` on the index that is searched and shown.
    pub(crate) fn reading<T>(&self, read: impl Fn(&Snapshot) -> Result<T>) -> Result<T> {
        if self.is_starter() { read(&self.shown().snapshot()) } else { self.matching(|snapshot, _| read(snapshot)) }
    }

    /// Runs `read` on the store's own index and the starter set. If that fails or panics, rebuilds the
    /// index and runs it once more.
    pub(crate) fn matching<T>(&self, read: impl Fn(&Snapshot, Option<Starter>) -> Result<T>) -> Result<T> {
        let failed = self.own.snapshot();
        let reason = match catching_panics(|| read(&failed, self.starter())) {
            Err(Error::Index(reason)) if !self.is_empty && self.sampled_from.is_none() => reason,
            other => return other,
        };
        let mut current = self.own.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have met the same damage first.
        if Arc::ptr_eq(&current, &failed) {
            tracing::warn!("the search index is damaged ({reason}), and is being rebuilt from the store");
            *current = Arc::new(upkeep::rebuilt(&self.folder, &mut self.own.store())?);
        }
        let rebuilt = current.clone();
        drop(current);
        catching_panics(|| read(&rebuilt, self.starter()))
    }

    pub(crate) fn store(&self) -> MutexGuard<'_, Store> {
        self.shown().store()
    }

    pub(crate) fn own_store(&self) -> MutexGuard<'_, Store> {
        self.own.store()
    }

    pub(crate) fn corpus<'a>(&'a self, snapshot: &'a Snapshot, starter: Option<Starter>) -> Corpus<'a> {
        Corpus { snapshot, starter, sampled_from: self.sampled_from.as_deref() }
    }

    pub(crate) fn starter(&self) -> Option<Starter> {
        self.uses_starter.then_some(Starter)
    }

    fn shown(&self) -> &Indexed {
        let index_starter = || {
            let store = starter::store()?;
            Indexer::in_memory(&store).map(|snapshot| Indexed::new(store, snapshot))
        };
        if !self.is_starter() {
            return &self.own;
        }
        self.starter_as_store.get_or_init(|| index_starter().expect("the starter set is valid, and needs no disk"))
    }

    fn edition_in(folder: &Path) -> Result<Option<(String, i64)>> {
        Store::open_as_it_is(folder)?.map(|store| store.edition()).transpose()
    }
}

impl Issue {
    /// Matching uses this many of an issue's different crashes.
    pub const MOST_MATCHED_CRASHES: usize = MOST_PROFILES;

    /// Whether it shows more different crashes than matching uses.
    pub fn is_past_crash_limit(&self) -> bool {
        Record::crashes(self).is_past_limit
    }
}
