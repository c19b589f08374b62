//! Answers from a store as it was when opened. Never creates one.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};

use crate::collection::Collection;
use crate::corpus::Corpus;
use crate::derived::{IndexView, clues, upkeep};
use crate::dismissals::Dismissals;
use crate::error::{Error, Result};
use crate::fixes::Fixes;
use crate::indexed::IndexedStore;
use crate::store::{Lock, Store};
use crate::{
    Fetched, Issue, IssueId, LeftOut, Note, Report, Scope, Source, SourceKind, State, Summary, export, starter,
};

/// A store and its index, safe to share between threads.
pub struct KnowledgeBase {
    /// `None` if the folder has no issues.
    pub(crate) stored: Option<IndexedStore>,
    /// What is searched and shown in its place. Matching does without, so it is made on demand.
    stand_in: OnceLock<IndexedStore>,
    pub(crate) dismissals: OnceLock<Dismissals>,
    pub(crate) fixes: Fixes,
    pub(crate) starter: StarterSet,
    folder: PathBuf,
    /// The store's edition when this was opened.
    edition: (String, i64),
    sources: Vec<Source>,
    is_behind: bool,
}

/// Whether answers draw on the issues that are built into kb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StarterSet {
    /// They do.
    Used,
    /// They come from the store alone.
    LeftOut,
}

/// What a store holds.
#[derive(Clone, Debug, Default)]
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
}

impl KnowledgeBase {
    /// Opens the store in `folder`, which may be missing. A stale index is brought up to date first; `on_rebuild` is told
    /// if that will take long.
    pub fn open(folder: &Path, starter: StarterSet, on_rebuild: &dyn Fn()) -> Result<Self> {
        let told = Once::new();
        let on_rebuild = &|| told.call_once(on_rebuild);
        let (stand_in, dismissals, fixes, edition, sources) = Default::default();
        let empty = Self {
            stored: None,
            stand_in,
            dismissals,
            fixes,
            starter,
            folder: folder.to_owned(),
            edition,
            sources,
            is_behind: false,
        };
        let Some(store) = Store::open(folder, on_rebuild)? else { return Ok(empty) };
        let fixes = Fixes::open(folder, &store)?;
        if store.is_empty()? {
            let mut sources = store.sources()?;
            sources.retain(|source| matches!(source.kind, SourceKind::Git { .. }));
            return Ok(Self { fixes, sources, ..empty });
        }
        let edition = if store.is_copy() { Self::edition_in(folder)?.unwrap_or_default() } else { store.edition()? };
        // Read first, so that they never speak of issues that the index lacks.
        let sources = store.sources()?;
        let view = upkeep::current(folder, &store, on_rebuild)?;
        let is_behind = *view.position() != store.position()?;
        Ok(Self {
            stored: Some(IndexedStore::new(store, view, folder.to_owned())),
            fixes,
            edition,
            sources,
            is_behind,
            ..empty
        })
    }

    /// Opens the folder again, for newer answers.
    pub fn reopen(&self) -> Result<Self> {
        Self::open(&self.folder, self.starter, &|| ())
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
        self.stored.is_none() && self.starter == StarterSet::Used
    }

    /// How many issues the starter set has, unless it is left out.
    pub fn starter_issues(&self) -> Option<u64> {
        self.starter_runs().map(|starter| starter.issues().into())
    }

    /// An import was running when this was opened, and had stored more than is searchable.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Whether opening again would give newer answers.
    pub fn is_outdated(&self) -> Result<bool> {
        let Some(stored) = &self.stored else {
            let has_news = |store: Store| Ok(!store.is_empty()? || (self.fixes.is_empty() && Fixes::are_in(&store)?));
            return Store::open_as_it_is(&self.folder)?.map_or(Ok(false), has_news);
        };
        Ok(self.is_behind
            || Self::edition_in(&self.folder)?.as_ref() != Some(&self.edition)
            || !stored.view().is_untouched())
    }

    /// How many issues can be found.
    pub fn issue_count(&self) -> u64 {
        self.stored.as_ref().map(|stored| stored.view().issues().into()).or_else(|| self.starter_issues()).unwrap_or(0)
    }

    /// The issue with this id, now or before its move from Bugzilla.
    pub fn issue(&self, id: &IssueId) -> Result<Option<Issue>> {
        let issue = self.browsed()?.store().issue(id, None)?;
        self.fixes.applied_to(issue)
    }

    /// The notes on one issue, oldest first.
    pub fn notes(&self, id: &IssueId) -> Result<Vec<Note>> {
        self.notes_on_all([id])
    }

    /// Where the issues came from.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The issues folded into this one, directly or through others.
    pub fn duplicates(&self, id: &IssueId) -> Result<Vec<Summary>> {
        self.browsed()?.read(|view| {
            let corpus = Corpus::new(vec![view], None);
            let duplicates = corpus.record(id)?.map_or(Ok(Vec::new()), |record| corpus.duplicates(&record))?;
            Ok(duplicates.iter().map(|duplicate| duplicate.summary.clone()).collect())
        })
    }

    /// Counts what can be searched: the store, or the starter set while that is empty.
    pub fn stats(&self) -> Result<Stats> {
        let notes = self.browsed()?.store().all_notes()?.len() as u64;
        self.browsed()?.read(|view| {
            let in_state = |state| view.documents_with(clues::state(state)).map(|documents| documents.len() as u64);
            let (open, closed) = (in_state(State::Open)?, in_state(State::Closed)?);
            let (mut issues_with_crash, mut crashes) = (0, 0);
            view.each_crash_count(|_, count| (issues_with_crash, crashes) = (issues_with_crash + 1, crashes + count))?;
            Ok(Stats { issues: view.issues().into(), issues_with_crash, crashes, open, closed, notes })
        })
    }

    /// Adds `reports` to `fetched`. What one says of a stored issue updates that issue there, and only there.
    pub fn add_fetched(&self, fetched: &mut Fetched, reports: Vec<Report>) -> Result<()> {
        let mut issues = Vec::new();
        for mut report in reports {
            report.drop_echoes();
            let (id, notes) = (report.id.clone(), self.notes(&report.id)?);
            let issue = match &self.stored {
                Some(stored) => stored.store().issue(&id, Some(report))?,
                None => Issue::merge(id, vec![report]),
            };
            issues.extend(issue.map(|issue| (issue, notes)));
        }
        fetched.extend(issues);
        Ok(())
    }

    pub(crate) fn notes_on_all<'a>(&self, ids: impl IntoIterator<Item = &'a IssueId>) -> Result<Vec<Note>> {
        match self.stored.as_ref().map(IndexedStore::store) {
            // Most stores have none, and then an answer need not ask about each of its issues.
            Some(store) if store.has_notes()? => {
                Ok(ids.into_iter().map(|id| store.notes_on(id)).collect::<Result<Vec<_>>>()?.concat())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// What is searched and shown: the store, or while that is empty the starter set, if it is used.
    pub(crate) fn browsed(&self) -> Result<&IndexedStore> {
        if let Some(indexed) = self.stored.as_ref().or(self.stand_in.get()) {
            return Ok(indexed);
        }
        let stand_in = IndexedStore::in_memory(if self.is_starter() { starter::store() } else { Store::in_memory() }?)?;
        Ok(self.stand_in.get_or_init(|| stand_in))
    }

    /// Runs `read` on all that is matched against: `fetched`, the store, and the starter set.
    pub(crate) fn with_corpus<T>(&self, fetched: &Fetched, read: impl Fn(&Corpus<'_>) -> Result<T>) -> Result<T> {
        let dismissals = self.dismissals()?;
        let read = |stored: Option<&IndexView>| {
            let fetched = (!fetched.is_empty()).then_some(&fetched.index as &dyn Collection);
            let issues = fetched.into_iter().chain(stored.map(|view| view as &dyn Collection));
            read(&Corpus::new(issues.collect(), self.starter_runs()).with_decisions(dismissals, &self.fixes))
        };
        match &self.stored {
            Some(stored) => stored.read(|view| read(Some(view))),
            None => read(None),
        }
    }

    pub(crate) fn starter_runs(&self) -> Option<&'static dyn Collection> {
        (self.starter == StarterSet::Used).then(|| &*starter::INDEX as &dyn Collection)
    }

    fn edition_in(folder: &Path) -> Result<Option<(String, i64)>> {
        Store::open_as_it_is(folder)?.map(|store| store.edition()).transpose()
    }
}
